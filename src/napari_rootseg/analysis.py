"""One image: its settings, the model's answer, the user's corrections, and the result that follows from them."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from psygnal import Signal

from napari_rootseg.engine.result import Result
from napari_rootseg.errors import RootsegError
from napari_rootseg.io.companions import latest_companion
from napari_rootseg.io.corrections import SUFFIX as CORRECTIONS_SUFFIX
from napari_rootseg.io.corrections import Correction, read_corrections, write_corrections
from napari_rootseg.io.files import keep_earlier
from napari_rootseg.io.reading import ReadOptions
from napari_rootseg.io.stack import Stack
from napari_rootseg.io.volume import Volume
from napari_rootseg.nuclei import correcting
from napari_rootseg.nuclei.measure.scheme import Scheme
from napari_rootseg.nuclei.result import NucleiDetection
from napari_rootseg.options import CheckedOptions
from napari_rootseg.progress import Progress, silent
from napari_rootseg.results.loading import read_anything
from napari_rootseg.results.saving import save_result
from napari_rootseg.roots import corrections as root_corrections
from napari_rootseg.roots.result import RootSegmentation
from napari_rootseg.roots.tree.tracing import Tracing
from napari_rootseg.task import Prepared, RunContext, Task
from napari_rootseg.tasks import task_named

Corrections = tuple[Correction, ...]


class Analysis:
    """Every number that is shown or saved for an image comes from `result`. A correction is on the disk before that.

    Attributes
    ----------
    task : Task or None
        The one that was run last.
    result : NucleiDetection, RootSegmentation or None
        With the corrections. Its `uncorrected` is the model's own answer.
    changed : psygnal.Signal
        Sent when the result or the corrections have changed.
    """

    changed = Signal()

    def __init__(self, stack: Stack, channel: int | None = None, task: Task[Any] | None = None) -> None:
        self.stack = stack
        self.task = task
        self.result: Any = None
        self._channel = channel
        self._volumes: dict[str, Volume] = {}
        self._undoing: list[Corrections] = []
        self._redoing: list[Corrections] = []

    @property
    def corrections(self) -> Corrections:
        """As they are stored now. A result that came from another computer brings its own."""
        if self.task is None:
            return ()
        stored = read_corrections(self.stack, self.volume_for(self.task), self.task.name)
        if stored is None:
            return self.result.corrections if self.result else ()
        return stored

    @property
    def can_undo(self) -> bool:
        return bool(self._undoing or self.corrections)

    @property
    def can_redo(self) -> bool:
        return bool(self._redoing)

    def volume_for(self, task: Task[Any]) -> Volume:
        if task.unit not in self._volumes:
            self._volumes[task.unit] = task.with_unit(self.stack).volume(self._channel)
        return self._volumes[task.unit]

    def run(self, task: str, *, progress: Progress = silent, **settings: Any) -> Any:
        """Find "roots" or "nuclei", and return the result. The settings are the flags of that command."""
        chosen = task_named(task)
        self.adopt(self.prepare(chosen, chosen.settings.checked(**settings)).run(progress, RunContext()))
        return self.result

    def prepare(self, task: Task[Any], settings: CheckedOptions, others: ReadOptions | None = None) -> Prepared:
        """Return a run for any thread, which changes nothing here. `adopt` takes its result."""
        volume = self.volume_for(task)
        prepared = task.prepare(task.with_unit(self.stack), volume, settings, others or ReadOptions())
        corrections = read_corrections(self.stack, volume, task.name) or ()
        return Prepared(
            lambda progress, context: prepared.run(progress, context).with_corrections(corrections),
            lambda: (prepared.depends_on(), corrections),
        )

    def adopt(self, result: Result) -> None:
        """Make a new or a reopened result of this image the current one."""
        task = task_named(result.task)
        stored = read_corrections(self.stack, result.source, task.name)
        if task is not self.task:
            self._undoing.clear()
            self._redoing.clear()
        self.task = task
        self._volumes[task.unit] = result.source
        self.result = result if stored is None else result.with_corrections(stored)
        self.changed.emit()

    def set_threshold(self, threshold: float) -> None:
        """The network does not run again."""
        self.adopt(self._require(Result).whole_at(threshold))

    def save(self, directory: Path | str, format: str = "tiff") -> Path:
        """Write the result as `save_result` does, and return its folder."""
        return save_result(self._require(Result), directory, format)

    def correct(self, change: Callable[[Corrections], Iterable[Correction]]) -> None:
        """`change` takes the stored corrections, which another program may have added to, and returns the new ones."""
        before = self.corrections
        if (after := tuple(change(before))) != before:
            self._store(after)
            self._undoing.append(before)
            self._redoing.clear()
            self.changed.emit()

    def start_again(self) -> None:
        """Drop all corrections. Their file is kept, as `STEM.corrections.earlier.json`."""
        if self.corrections:
            if path := latest_companion(self.stack, CORRECTIONS_SUFFIX):
                keep_earlier(path)
            self._store(())
            self.changed.emit()
        self._undoing.clear()
        self._redoing.clear()

    def undo(self) -> None:
        """Take back the last correction, even one of an earlier day."""
        if self.can_undo:
            current = self.corrections
            self._store(self._undoing[-1] if self._undoing else current[:-1])
            del self._undoing[-1:]
            self._redoing.append(current)
            self.changed.emit()

    def redo(self) -> None:
        if self._redoing:
            current = self.corrections
            self._store(self._redoing[-1])
            self._redoing.pop()
            self._undoing.append(current)
            self.changed.emit()

    def add_nucleus(self, point: Sequence[float]) -> None:
        """Add the body at (t, z, y, x), in voxels, or a sphere if none shows. A nucleus there stays as it is."""
        self._correct_nuclei(correcting.adding, point)

    def remove_nucleus(self, *points: Sequence[float]) -> None:
        """Remove the nucleus at each (t, z, y, x), in voxels."""
        self._correct_nuclei(correcting.removing, points)

    def split_nucleus(self, *points: Sequence[float]) -> None:
        """Halve the nucleus at one point, or divide it between several."""
        self._correct_nuclei(correcting.splitting, points)

    def merge_nuclei(self, *points: Sequence[float]) -> None:
        self._correct_nuclei(correcting.merging, points)

    def set_class(self, name: str, *points: Sequence[float], is_member: bool = True) -> None:
        """Put the nuclei at the points into a class, or out of it, whatever its gate says."""
        (name,) = Scheme().with_class(name).classes
        verdicts = correcting.class_verdicts(self._require(NucleiDetection), points, name, is_member)
        self.correct(lambda earlier: correcting.classing(earlier, verdicts))

    def link_nuclei(self, first: Sequence[float], second: Sequence[float]) -> None:
        """In the lineages, make the later one follow from the earlier. A second such link makes a division."""
        self._correct_nuclei(correcting.linking, (first, second))

    def unlink_nucleus(self, point: Sequence[float]) -> None:
        """In the lineages, make it follow from none."""
        self._correct_nuclei(correcting.linking, (point,))

    def set_scheme(self, scheme: Scheme) -> None:
        """Use these classes, gates and zones, and store them for all the images of this folder."""
        result = self._require(NucleiDetection)
        scheme.save_beside(self.stack)
        self.adopt(result.measured(scheme))

    def delete_root(self, point: Sequence[float]) -> None:
        """Delete the root at (z, y, x), in mm, with its laterals."""
        tracing, scan = self._tree()
        node = root_corrections.node_at(tracing, _in_mm(point), scan)
        self.correct(lambda earlier: (*earlier, root_corrections.deletion(tracing, node, scan)))

    def add_root(self, start: Sequence[float], tip: Sequence[float]) -> None:
        """Add a root along the brightest path from `start`, on its parent, to `tip`. Both are (z, y, x) in mm."""
        tracing, scan = self._tree()
        if len(tracing.attached().points):
            root_corrections.node_at(tracing.attached(), _in_mm(start), scan)
        self.correct(lambda earlier: (*earlier, root_corrections.addition(_in_mm(start), _in_mm(tip), scan)))

    def _store(self, corrections: Corrections) -> None:
        assert self.task is not None
        result = self.result and self.result.with_corrections(corrections)
        write_corrections(self.stack, self.volume_for(self.task), self.task.name, corrections)
        self.result = result

    def _correct_nuclei(self, make: Callable[[NucleiDetection, Any], list[Correction]], points: Any) -> None:
        result = self._require(NucleiDetection)
        self.correct(lambda earlier: make(result.with_corrections(earlier), points))

    def _tree(self) -> tuple[Tracing, Volume]:
        result = self._require(RootSegmentation)
        return result.tree, result.source

    def _require[Kind: Result](self, kind: type[Kind]) -> Kind:
        if not isinstance(self.result, kind):
            wanted = f'run("{kind.task}")' if hasattr(kind, "task") else "run"
            raise RootsegError(f"{self.stack.source}: there is no such result yet. Call {wanted} first.")
        return self.result


def open_analysis(path: Path | str, **read_options: Any) -> Analysis:
    """Open a stack, with the corrections that are stored beside it, or a result folder.

    The options are those of `read_volume`.
    """
    options = ReadOptions.from_keywords(read_options)
    if read_options:
        raise TypeError(f"open_analysis() got an unexpected keyword argument {next(iter(read_options))!r}")
    stack, result = read_anything(Path(path), options, any_scene=False)
    analysis = Analysis(stack, result.source.channel if result else options.channel)
    if result:
        analysis.adopt(result)
    return analysis


def _in_mm(point: Sequence[float]) -> np.ndarray:
    if np.shape(point) != (3,) or not np.isfinite(point).all():
        raise RootsegError(f"A place in a scan is three numbers, z, y and x in mm, but {point} was given.")
    return np.array(point, float)

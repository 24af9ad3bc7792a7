"""What the results of all tasks have in common."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import ClassVar, Self

from napari_rootseg.engine.model import HIGHEST_THRESHOLD, LOWEST_THRESHOLD, Model, checked_threshold
from napari_rootseg.errors import RootsegError
from napari_rootseg.io.corrections import Correction
from napari_rootseg.io.fingerprints import file_content
from napari_rootseg.io.volume import Shape, Volume


@dataclass(frozen=True)
class Run:
    """How a result was made. `files` has the path and the hash of each further file that was read, by its role.

    A result that was read from its folder has a `saved_threshold`, and lacks the `model`.
    """

    model_name: str
    model_sha256: str
    device: str
    tile: Shape | None
    seconds: float
    files: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    saved_threshold: float | None = None
    model: Model | None = field(default=None, repr=False)


@dataclass(frozen=True, eq=False)
class Result:
    """`task` names the task that reports it. All that it gives has its `corrections`, but for `uncorrected`."""

    task: ClassVar[str]

    source: Volume
    run: Run
    threshold: float
    corrections: tuple[Correction, ...] = field(default=(), kw_only=True)

    @property
    def uncorrected(self) -> Self:
        """The model's own answer."""
        return self._answer if self.correction_count else self

    @cached_property
    def _answer(self) -> Self:
        return self.with_corrections(())

    @property
    def correction_count(self) -> int:
        return len(self.corrections)

    def with_corrections(self, corrections: tuple[Correction, ...]) -> Self:
        return self if corrections == self.corrections else replace(self, corrections=corrections)

    def whole_at(self, threshold: float) -> Self:
        """Like `at_threshold`, but nothing is left to be made again."""
        return self.at_threshold(threshold)

    @property
    def flags(self) -> tuple[str, ...]:
        """A sentence for each reason not to trust the result."""
        return ()

    @property
    def threshold_range(self) -> tuple[float, float]:
        """A saved result lacks what lay under its threshold."""
        return self.run.saved_threshold or LOWEST_THRESHOLD, HIGHEST_THRESHOLD

    def made_with(self, role: str, path: Path) -> Self:
        """Return this result with a record of another file that it depends on."""
        files = {**self.run.files, role: {"path": str(path.resolve()), "sha256": file_content(path) or ""}}
        return replace(self, run=replace(self.run, files=files))

    def at_threshold(self, threshold: float) -> Self:
        """Return this result with another threshold, from 0.05 to 0.95. The network does not run again."""
        threshold, (lowest, highest) = checked_threshold(threshold), self.threshold_range
        if not lowest <= threshold <= highest:
            raise RootsegError(
                f"{self.source.source}: its result was saved at the threshold {lowest:g}, and lacks what "
                f"{threshold:g} needs. Run the image again."
            )
        return replace(self, threshold=threshold)

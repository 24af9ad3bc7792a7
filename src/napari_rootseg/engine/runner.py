"""Running the pieces of a job, which are its blocks and time points. The same pieces run on a cluster."""

import time
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from napari_rootseg.engine.model import Model
from napari_rootseg.engine.result import Result, Run
from napari_rootseg.io.volume import Shape, Volume
from napari_rootseg.progress import Progress, nth

if TYPE_CHECKING:
    from napari_rootseg.engine.engine import Engine

type Work[Item, Outcome] = Callable[[Volume, Engine, Item, Progress], Outcome]
Preview = Callable[[Result], None]
"""Called now and then with the part of a result that is finished."""

_PREVIEW_FRACTION = 0.02  # Previews may take so much of the time.


class Runner:
    """Runs pieces in this process, one after the other."""

    def __init__(self, model: Model, device: str = "auto", tile: Shape | None = None) -> None:
        self.model = model
        self._device = device
        self._tile = tile
        self._started = time.perf_counter()
        self._used_device = device
        self._engine: Engine | None = None

    def map[Item, Outcome](
        self, work: Work[Item, Outcome], volume: Volume, items: Sequence[Item], progress: Progress
    ) -> Iterator[tuple[int, Outcome]]:
        """Yield the index of each item with its outcome, in any order."""
        from napari_rootseg.engine.engine import Engine

        self._engine = self._engine or Engine(self.model, self._device, self._tile)
        self._used_device = str(self._engine.device.target)
        for index, item in enumerate(items):
            yield index, work(volume, self._engine, item, nth(progress, index, len(items)))

    def all[Item, Outcome](
        self, work: Work[Item, Outcome], volume: Volume, items: Sequence[Item], progress: Progress
    ) -> list[Outcome]:
        outcomes = dict(self.map(work, volume, items, progress))
        return [outcomes[index] for index in range(len(items))]

    def record(self) -> Run:
        """Describe the run so far."""
        seconds = time.perf_counter() - self._started
        return Run(self.model.name, self.model.sha256, self._used_device, self._tile, seconds, model=self.model)


def gathered[Outcome](
    outcomes: Iterator[tuple[int, Outcome]],
    count: int,
    result: Callable[[dict[int, Outcome]], Any],
    preview: Preview | None,
) -> Any:
    """Return the `result` of all `count` outcomes. On the way, `preview` gets that of those that are done."""
    done = {}
    next_preview = 0.0
    for index, outcome in outcomes:
        done[index] = outcome
        if preview and len(done) < count and (started := time.perf_counter()) >= next_preview:
            preview(result(done))
            next_preview = started + (time.perf_counter() - started) / _PREVIEW_FRACTION
    return result(done)


def starting_at(first: int, count: int) -> list[int]:
    """Return all time points, from `first` on and then the earlier ones."""
    return [(first + step) % count for step in range(count)]

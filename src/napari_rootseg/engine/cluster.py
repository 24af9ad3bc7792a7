"""Running pieces on the workers of a Dask scheduler. Each reads the file itself, and loads the model once."""

import functools
import threading
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from distributed import Client, KilledWorker

from napari_rootseg.engine.model import Model
from napari_rootseg.engine.runner import Runner, Work
from napari_rootseg.errors import RootsegError, explained
from napari_rootseg.io.reading import ReadOptions
from napari_rootseg.io.volume import Shape, Volume
from napari_rootseg.progress import Progress, silent

_CONNECT_SECONDS, _POLL_SECONDS = 10, 0.2

_one_at_a_time = threading.Lock()  # A piece uses all of a worker's cores, and most of its memory.
_engines: dict[tuple[Any, ...], Any] = {}


def connect(address: str) -> Client:
    with explained(f"The scheduler {address}", "can't be reached", "Check its address.", OSError, ValueError):
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)


class ClusterRunner(Runner):
    def __init__(self, client: Client, model: Model, device: str = "auto", tile: Shape | None = None) -> None:
        super().__init__(model, device, tile)
        # A task, unlike scattered data, is made again when the worker that held it dies.
        self._client = client
        self._shared_model = client.submit(_same, model, key=f"model-{time.time_ns()}")

    def map[Item, Outcome](
        self, work: Work[Item, Outcome], volume: Volume, items: Sequence[Item], progress: Progress
    ) -> Iterator[tuple[int, Outcome]]:
        assert volume.path is not None
        source = (volume.path.absolute(), ReadOptions.of(volume), self._started)
        waiting = {
            self._client.submit(
                _run, work, source, self._shared_model, self._device, self._tile, item, pure=False
            ): index
            for index, item in enumerate(items)
        }
        try:
            while waiting:
                progress(1 - len(waiting) / len(items))
                time.sleep(_POLL_SECONDS)
                for future in [future for future in waiting if future.done()]:
                    self._used_device, outcome = future.result()
                    yield waiting.pop(future), outcome
        except KilledWorker as error:
            raise RootsegError(f"{volume.source}: workers keep dying on it. Give each 4 GB of memory.") from error
        finally:
            self._client.cancel(list(waiting))


def _same(model: Model) -> Model:
    return model


def _run(work: Work, source: tuple[Path, ReadOptions, float], model: Model, device: str, tile: Any, item: Any) -> Any:
    from napari_rootseg.engine.engine import Engine

    with _one_at_a_time:
        if (key := (model.sha256, model.description.model_dump_json(), device, tile)) not in _engines:
            _engines[key] = Engine(model, device, tile)
        return str(_engines[key].device.target), work(_volume(*source), _engines[key], item, silent)


@functools.lru_cache(maxsize=2)
def _volume(path: Path, read_options: ReadOptions, _run_started: float) -> Volume:
    """A file is opened once for each run, because it may change between them."""
    return read_options.volume(path)

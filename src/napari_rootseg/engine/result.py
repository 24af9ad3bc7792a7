"""What the results of all tasks have in common."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

from napari_rootseg.engine.model import checked_threshold
from napari_rootseg.io.volume import Shape, Volume


@dataclass(frozen=True)
class Run:
    """How a result was made."""

    model_name: str
    model_sha256: str
    device: str
    tile: Shape | None
    seconds: float


@dataclass(frozen=True, eq=False)
class Result:
    """`task` names the task that reports it."""

    task: ClassVar[str]

    source: Volume
    run: Run
    threshold: float

    @property
    def flags(self) -> tuple[str, ...]:
        """A sentence for each reason not to trust the result."""
        return ()

    def at_threshold(self, threshold: float) -> Self:
        """Return this result with another threshold, from 0.05 to 0.95. The network does not run again."""
        return replace(self, threshold=checked_threshold(threshold))

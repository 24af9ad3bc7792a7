"""What a job learns from."""

from enum import StrEnum
from pathlib import Path

from pydantic import BaseModel

from napari_rootseg.io.reading import read_layout, read_stack
from napari_rootseg.io.stack import Overrides, Stack
from napari_rootseg.io.volume import Triple, Unit


class Kind(StrEnum):
    POINTS = "points"
    MASK = "mask"
    SCRIBBLES = "scribbles"
    TRACING = "tracing"
    SOIL = "soil"


class Source(BaseModel, frozen=True, extra="forbid"):
    """An image, what to learn from it, and the user's corrections to it. What is left out is looked for beside it."""

    image: Path
    kind: Kind | None = None
    truth: Path | None = None
    axes: str | None = None
    spacing: Triple | None = None
    unit: Unit | None = None
    channel: int | None = None
    scene: str | None = None
    raw: str | None = None

    def like(self, other: "Source") -> "Source":
        """Take from `other` the channel, and the geometry that this image's file doesn't state."""
        layout = read_layout(self.image, self.scene, self.raw)
        taken = (
            (["axes"] if not layout.is_complete else [])
            + (["spacing", "unit"] if not layout.spacing else [])
            + (["channel"] if "C" in layout.axes else [])
        )
        return self.model_copy(update={name: getattr(other, name) for name in taken})

    def with_truth(self, kind: Kind, truth: Path | None, stack: Stack) -> "Source":
        """Also state the geometry that `stack` has now."""
        volume = stack.volume(self.channel)
        geometry = {
            "axes": stack.layout.axes,
            "spacing": volume.spacing,
            "unit": volume.unit,
            "channel": volume.channel,
        }
        return self.model_copy(update={"kind": kind, "truth": truth, **geometry})

    def stack(self) -> Stack:
        return read_stack(self.image, self.scene, self.raw).corrected(Overrides(self.axes, self.spacing, self.unit))

"""Handing the image in the viewer, and what is drawn on it, to a training job."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from napari_rootseg.io.files import safe_name
from napari_rootseg.io.stack import Stack
from napari_rootseg.io.volume import Volume
from napari_rootseg.io.writing import write_tiff
from napari_rootseg.nuclei.annotations.locations import Files
from napari_rootseg.nuclei.marks import Annotations
from napari_rootseg.nuclei.tuning.corrected import with_corrections
from napari_rootseg.nuclei.tuning.sources import write_points
from napari_rootseg.roots.tree.export import write_tracing
from napari_rootseg.roots.tree.tracing import Tracing
from napari_rootseg.roots.tuning.sources import SUFFIXES
from napari_rootseg.training.sources import Kind, Source


@dataclass(frozen=True, eq=False)
class Shown:
    """`truth` is None where it lies beside the image's file, or is not needed. It holds nothing of napari's."""

    stack: Stack
    volume: Volume
    kind: Kind
    truth: Annotations | Volume | Tracing | None

    def source(self, folder: Path) -> Source:
        """Write what has no file into `folder`."""
        volume = self.volume
        stem = safe_name(self.stack.name)
        truth = None
        if isinstance(self.truth, Annotations):
            truth = write_points(with_corrections(self.truth, self.stack, volume), self.stack, Files(folder, stem))
        elif isinstance(self.truth, Volume):
            labels = self.truth.data if self.kind is Kind.SCRIBBLES else self.truth.data != 0
            write_tiff(
                truth := folder / f"{stem}{SUFFIXES[self.kind]}",
                replace(self.truth, data=labels.clip(0, 255).astype(np.uint8)),
            )
        elif self.truth is not None:
            write_tracing(truth := folder / f"{stem}.rsml", self.truth)
        if volume.path is None:
            write_tiff(image := folder / f"{stem}.tif", volume)
            return Source(image=image, kind=self.kind, truth=truth, spacing=volume.spacing, unit=volume.unit)
        geometry = {"axes": volume.file_axes, "spacing": volume.spacing, "unit": volume.unit, "channel": volume.channel}
        return Source.model_validate(
            {
                "image": volume.path,
                "kind": self.kind,
                "truth": truth,
                "scene": volume.scene,
                "raw": volume.raw,
                **geometry,
            }
        )

"""The options of measuring nuclei."""

from pathlib import Path
from typing import Annotated

from pydantic import field_validator

from napari_rootseg.io.stack import Stack
from napari_rootseg.nuclei.events.edits import EventEdits
from napari_rootseg.nuclei.measure.scheme import Scheme
from napari_rootseg.options import CheckedOptions, Flag, option


class MeasureOptions(CheckedOptions, frozen=True):
    panel = "Measures and classes"

    shell: float = option(0.2, "Shell, diameters", "How thick the shell around each nucleus is.", ge=0.05, le=1)
    fading: bool = option(
        False, "Fit the fading", "Correct it in each stack, for channels that have no recorded value."
    )
    lineages: bool = option(False, "Lineages", "Track nuclei that last, through their divisions.")


class SchemeOptions(CheckedOptions, frozen=True):
    """What is otherwise set in the dock, and kept beside the images."""

    panel = MeasureOptions.panel

    classes: Annotated[Path | None, Flag("FILE.json")] = option(
        None, "Classes", "Gates and zones. By default experiment.classes.json, beside each stack."
    )
    gate: Annotated[list[str] | None, Flag("NAME:COLUMN>VALUE")] = option(
        None, "Gate", 'A class, like "EdU+:signal_1>300". Join conditions with &, and repeat the flag for more classes.'
    )
    zones: Annotated[str | None, Flag("NAME:START,...")] = option(
        None, "Zones", 'Where each starts along the root, like "meristem:0,elongation:250".'
    )
    axis: Annotated[str | None, Flag("Z,Y,X:Z,Y,X")] = option(
        None, "Axis", "The root's tip and one or more places up the root, in voxels at t = 0."
    )
    quiescent_centre: Annotated[str | None, Flag("Z,Y,X")] = option(None, "Quiescent centre", "In voxels at t = 0.")

    @field_validator("gate", mode="before")
    @classmethod
    def _listed(cls, gates: object) -> object:
        return [gates] if isinstance(gates, str) else gates

    def scheme_for(self, stack: Stack) -> Scheme:
        stored = Scheme.read(self.classes) if self.classes else Scheme.beside(stack)
        return (stored or Scheme()).with_typed(self.gate or (), self.zones)

    def edits_for(self, stack: Stack) -> EventEdits:
        return EventEdits.load(stack).with_typed(self.axis, self.quiescent_centre)

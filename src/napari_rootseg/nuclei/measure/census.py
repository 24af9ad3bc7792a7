"""All that is known of each nucleus of a stack: its measures, its place in the root, its classes and its lineage."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.spatial import KDTree

from napari_rootseg.errors import RootsegError
from napari_rootseg.io.corrections import Correction
from napari_rootseg.io.volume import Volume
from napari_rootseg.nuclei.corrections.kinds import IN_CLASS, NOT_IN_CLASS
from napari_rootseg.nuclei.detect.candidates import Candidates
from napari_rootseg.nuclei.events.timeline import Timeline
from napari_rootseg.nuclei.lineages.lineage import Lineage
from napari_rootseg.nuclei.lineages.tracking import track
from napari_rootseg.nuclei.measure.examples import gate_from_examples
from napari_rootseg.nuclei.measure.options import MeasureOptions
from napari_rootseg.nuclei.measure.populations import FEWEST, Populations, find_populations
from napari_rootseg.nuclei.measure.regions import Columns, measure_frame
from napari_rootseg.nuclei.measure.scheme import Gate, Scheme, Signal
from napari_rootseg.progress import Progress, silent

CLASS_PREFIX = "class_"
_NEIGHBOURS = 6


@dataclass(frozen=True, eq=False)
class Census:
    """Every array has a row for each of the `timeline`'s points.

    Attributes
    ----------
    frames
        The labels of each time point, in the order of its rows.
    measures
        What was read from the image.
    tracked
        The row that each follows from, or -1, as the tracker has it. None unless the options ask for lineages.
    """

    timeline: Timeline
    frames: Sequence[Candidates]
    measures: Columns
    options: MeasureOptions
    scheme: Scheme = field(default_factory=Scheme)
    corrections: tuple[Correction, ...] = ()
    tracked: np.ndarray | None = None

    @classmethod
    def of(
        cls,
        timeline: Timeline,
        frames: Sequence[Candidates],
        options: MeasureOptions,
        progress: Progress = silent,
    ) -> Self:
        volume = timeline.stack
        parts = []
        for t, frame in enumerate(frames):
            parts.append(_measured(frame, volume, t, timeline.diameter, options.shell))
            progress((t + 1) / len(frames))
        rows = np.argsort(np.argsort(timeline.times, kind="stable"))
        measures = {name: np.concatenate([part[name] for part in parts])[rows] for name in parts[0]}
        tracked = track(timeline) if options.lineages and volume.frame_count > 1 else None
        return cls(timeline, frames, measures, options, tracked=tracked)

    def under(self, scheme: Scheme, corrections: tuple[Correction, ...]) -> Self:
        """Nothing is read from the image again."""
        return replace(self, scheme=scheme, corrections=corrections)

    @property
    def volume(self) -> Volume:
        return self.timeline.stack

    @property
    def channels(self) -> list[int]:
        return list(self.volume.channels_at(0))

    @property
    def depths(self) -> np.ndarray:
        return self.timeline.coords[:, 0]

    @cached_property
    def signals(self) -> dict[int, Signal]:
        """How each channel is corrected."""
        signals = {}
        for channel in self.channels:
            values = self.measures[f"mean_{channel}"]
            if channel in self.scheme.signals:
                signals[channel] = self.scheme.signals[channel]
            elif self.options.fading and len(np.unique(values[np.isfinite(values)])) >= FEWEST:
                signals[channel] = find_populations(values, None, self.depths).signal
            else:
                signals[channel] = Signal()
        return signals

    @cached_property
    def numbers(self) -> Columns:
        """The columns that a gate may be on."""
        searched = self.measures[f"mean_{self.volume.channel or 0}"]
        signals = {
            f"signal_{channel}": signal.of(self.measures[f"mean_{channel}"], searched, self.depths)
            for channel, signal in self.signals.items()
        }
        return self.timeline.point_columns() | {f"depth_{self.volume.unit}": self.depths} | self.measures | signals

    @cached_property
    def by_hand(self) -> dict[str, dict[int, bool]]:
        """For each class, whether each row that the user has judged is in it."""
        verdicts = [each for each in self.corrections if each.kind in (IN_CLASS, NOT_IN_CLASS)]
        judged: dict[str, dict[int, bool]] = {}
        for verdict, row in zip(verdicts, self.timeline.rows_at([each.points[0] for each in verdicts]), strict=True):
            if row >= 0:
                judged.setdefault(verdict.name, {})[int(row)] = verdict.kind == IN_CLASS
        return judged

    @cached_property
    def classes(self) -> dict[str, np.ndarray]:
        """Which nuclei are in each. One whose gate needs a column that this stack lacks is left out."""
        classes = {}
        for name, gates in (self.scheme.classes | dict.fromkeys(self.by_hand, ()) | self.scheme.classes).items():
            if not self._lacking(gates):
                is_member = np.full(len(self.depths), bool(gates))
                for gate in gates:
                    is_member &= gate.passes(self.numbers)
                judged = self.by_hand.get(name, {})
                is_member[list(judged)] = list(judged.values())
                classes[name] = is_member
        return classes

    @property
    def flags(self) -> tuple[str, ...]:
        flags = [
            f"The class {name} is not counted, as this stack has no {' or '.join(lacking)}."
            for name, gates in self.scheme.classes.items()
            if (lacking := self._lacking(gates))
        ]
        if self.scheme.from_quiescent_centre and self.timeline.axes and self.timeline.edits.quiescent_centre is None:
            flags.append("No zones are counted, as they start at the quiescent centre, which is not set in this stack.")
        return tuple(flags)

    @cached_property
    def along(self) -> np.ndarray:
        """The distance by which zones and profiles go."""
        return self.timeline.distances[:, 0] - self.origins[self.timeline.times]

    @property
    def origins(self) -> np.ndarray:
        """For each time point, how far from the tip `along` starts."""
        is_moved = self.scheme.from_quiescent_centre
        return self.timeline.quiescent_centres if is_moved else np.zeros(self.volume.frame_count)

    @cached_property
    def zones(self) -> np.ndarray:
        """The name of each one's zone, if any. A zone that starts at the tip holds what lies just before it too."""
        starts = np.array(list(self.scheme.zones.values()))
        along = self.along if self.scheme.from_quiescent_centre else np.maximum(self.along, 0)
        return np.array(["", *self.scheme.zones])[np.where(np.isnan(along), 0, np.searchsorted(starts, along, "right"))]

    @cached_property
    def lineage(self) -> Lineage | None:
        return None if self.tracked is None else Lineage.of(self.timeline, self.tracked, self.corrections)

    @cached_property
    def columns(self) -> Columns:
        """Those of `points.csv` that follow the place, the score and the label."""
        zones = {"zone": self.zones} if self.scheme.zones else {}
        classes = {CLASS_PREFIX + name: is_member for name, is_member in self.classes.items()}
        return self.numbers | zones | classes | (self.lineage.point_columns() if self.lineage else {})

    def with_examples_learnt(self, name: str) -> Scheme:
        judged = self.by_hand.get(name, {})
        rows = np.array(list(judged), int)
        is_member = np.array(list(judged.values()), bool)
        return self.scheme.with_class(name, gate_from_examples(self.numbers, rows[is_member], rows[~is_member]))

    def _lacking(self, gates: Sequence[Gate]) -> list[str]:
        return [name for gate in gates for name in gate.weights if name not in self.numbers]


def propose_gate(censuses: Sequence[Census], name: str, channel: int) -> tuple[Scheme, Populations]:
    """Return the first one's scheme with a class of the nuclei that are bright in `channel`, judged by all together."""
    for census in censuses:
        if channel not in census.channels:
            raise RootsegError(f"{census.volume.source}: it has no channel {channel}.")
    searched = censuses[0].volume.channel or 0
    means, references = (
        np.concatenate([each.measures[f"mean_{at}"] for each in censuses]) for at in (channel, searched)
    )
    depths = np.concatenate([each.depths for each in censuses])
    found = find_populations(means, None if channel == searched else references, depths)
    scheme = censuses[0].scheme.with_signal(channel, found.signal)
    return scheme.with_class(name, Gate.on(f"signal_{channel}", found.threshold)), found


def _measured(nuclei: Candidates, volume: Volume, t: int, diameter: float, shell: float) -> Columns:
    def measure() -> Columns:
        coords = nuclei.all_centres() * volume.spacing
        distances = KDTree(coords).query(coords, _NEIGHBOURS + 1)[0][:, 1:]
        distances[np.isinf(distances)] = np.nan
        sizes = nuclei.moments[:, 0]
        means = nuclei.moments[:, 4:] / np.where(sizes > 0, sizes, np.nan)[:, None]
        return {
            f"volume_{volume.unit}3": sizes * np.prod(volume.spacing),
            **{f"mean_intensity_{at}": each for at, each in zip(volume.channels_at(t), means.T, strict=True)},
            f"nearest_neighbour_{volume.unit}": distances[:, 0],
            f"six_neighbours_{volume.unit}": distances.mean(1),
            **measure_frame(nuclei, volume, t, diameter, shell),
        }

    return nuclei.remembered("measures", (volume, diameter, shell), measure)

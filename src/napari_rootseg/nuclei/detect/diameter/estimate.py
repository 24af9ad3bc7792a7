"""One diameter for all time points of a stack."""

from typing import Any

import numpy as np

from napari_rootseg.engine.engine import Engine
from napari_rootseg.engine.runner import Runner
from napari_rootseg.io.volume import Triple, Volume
from napari_rootseg.nuclei.detect.diameter.brightest_part import diameter_in_brightest_part
from napari_rootseg.nuclei.detect.diameter.sightings import Sampler
from napari_rootseg.nuclei.detect.inputs import is_local
from napari_rootseg.nuclei.detect.upright import upright
from napari_rootseg.progress import Progress, nth, portion

_PROBED_FRAMES = 3
_ALIKE, _SETTLED = 0.3, 0.2  # Differences between logarithms of diameters.
_MOST_REFINEMENTS = 2
_SMALLER_KIND, _SMALLEST_SEEN = (0.27, 0.5), 0.6  # Shares of the diameter.
_PLAIN, _FEWEST_OF_A_KIND, _LEAST_FRACTION = 0.6, 6, 0.2  # One nucleus is sighted at two or three scales.


def estimate_with(runner: Runner, volume: Volume, progress: Progress) -> float | None:
    return runner.all(_as_piece, volume, [None], progress)[0]


def _as_piece(volume: Volume, engine: Engine, _item: None, progress: Progress) -> float | None:
    return estimate_diameter(volume, engine, progress)


def estimate_diameter(volume: Volume, engine: Engine, progress: Progress) -> float | None:
    """Return the median diameter of a sphere of a nucleus's volume, or None if no nucleus is seen at any scale."""
    volume = upright(volume)
    measure = diameter_in_frame if is_local(engine.architecture) else diameter_in_brightest_part
    spread = np.linspace(0, volume.frame_count - 1, _PROBED_FRAMES).round().astype(int).tolist()
    estimates: list[float] = []
    # Further time points are looked at only while nothing has been found.
    for index, t in enumerate(dict.fromkeys([*spread, *range(volume.frame_count)])):
        if estimates and t not in spread:
            break
        fraction = nth(progress, index, len(set(spread))) if t in spread else portion(progress, 1, 1)
        if (estimate := measure(volume.view(t), volume.spacing, engine, fraction)) is not None:
            estimates.append(estimate)
    # Rounded as it is shown, so that typing it in repeats the run.
    return float(f"{np.median(estimates):.3g}") if estimates else None


def diameter_in_frame(frame: Any, spacing: Triple, engine: Engine, progress: Progress) -> float | None:
    sampler = Sampler(frame, spacing, engine)
    everywhere = sampler.at_every_scale(portion(progress, 0, 0.8))
    if not len(everywhere):
        return None
    diameter = _best_supported(everywhere, np.multiply(frame.shape, spacing)[1:].min())
    for _ in range(_MOST_REFINEMENTS):
        if not len(nuclei := sampler.at(diameter)):
            break
        tried = diameter
        diameter = float(np.median(nuclei["diameter"]))
        if abs(np.log(diameter / tried)) < _SETTLED:
            break
    return _with_room_for_smaller(diameter, everywhere)


def _with_room_for_smaller(diameter: float, sightings: np.ndarray) -> float:
    """The network sees further above its grid's diameter than below, so a second, smaller kind of nucleus lowers it."""
    fractions = sightings["diameter"][sightings["score"] >= _PLAIN] / diameter
    small = fractions[(fractions > _SMALLER_KIND[0]) & (fractions < _SMALLER_KIND[1])]
    if len(small) < max(_FEWEST_OF_A_KIND, _LEAST_FRACTION * np.count_nonzero(fractions >= _SMALLER_KIND[1])):
        return diameter
    return diameter * float(np.median(small)) / _SMALLEST_SEEN


def _best_supported(sightings: np.ndarray, field: float) -> float:
    """Specks outnumber nuclei, so wider bodies count more. But one that fills the `field` is rather a whole organ."""
    widths = sightings["diameter"]
    logs = np.log(sightings["diameter"])
    weights = sightings["score"] ** 4 * np.sqrt(widths) * np.maximum(1 - widths / field, 0.1) ** 2
    choices = np.arange(logs.min(), logs.max() + 0.05, 0.05)
    support = np.exp(-(((choices[:, None] - logs) / _ALIKE) ** 2) / 2) @ weights
    return float(np.exp(choices[support.argmax()]))

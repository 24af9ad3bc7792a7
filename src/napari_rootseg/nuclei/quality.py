"""Reasons not to trust a count of nuclei, in the user's words."""

import math
from collections.abc import Sequence

import numpy as np

from napari_rootseg.io.intensity import sampled_rows
from napari_rootseg.io.volume import SYMBOLS, Volume
from napari_rootseg.nuclei.detect.candidates import Candidates
from napari_rootseg.nuclei.voxels import sphere_diameter

_FEWEST_PIXELS, _FEWEST_SLICES = 3.5, 1.5
_MOST_SATURATED, _FEWEST_LEVELS = 0.25, 3  # A share of the nuclei's voxels. An image with fewer levels is a mask.
_AGREEING, _MOST_STRAYS = 1.45, 0.05
_NEAR, _MOST_NEAR, _FEWEST_NEAR = 0.15, 0.3, 3
_CHECK_DIAMETER = "Check the diameter, or let it be estimated."


def saturated_fraction(volume: Volume, t: int) -> float:
    """Return the share of a time point's voxels that have its highest value."""
    rows = sampled_rows(volume.at(t))
    is_highest = rows == np.nanmax(rows)
    return float(is_highest.mean()) if len(np.unique(rows[:, :, ::3])) >= _FEWEST_LEVELS else 0


def flags_of(
    volume: Volume, frames: Sequence[Candidates], threshold: float, given: float | None, saturated: float
) -> tuple[str, ...]:
    """`given` is the user's diameter, and `saturated` the `saturated_fraction` of the fullest time point."""
    counts = [frame.voxel_counts(threshold) for frame in frames]
    sizes = np.concatenate(counts)
    flags = []
    if _is_undecided(np.concatenate([frame.scores[frame.in_tissue] for frame in frames]), threshold):
        flags.append("Many bodies score close to the threshold, so the count depends on it. Look at the faintest ones.")
    if not len(sizes):
        if given:
            flags.append(f"Nothing is about {given:g} {SYMBOLS[volume.unit]} wide. {_CHECK_DIAMETER}")
        return tuple(flags)
    strays = sum(frame.stray_count(threshold) for frame in frames)
    if strays > _MOST_STRAYS * len(sizes):
        outside = f"Of {len(sizes):,} nuclei in all, {strays:,} {'lies' if strays == 1 else 'lie'} outside the tissue"
        flags.append(f"{outside}, and may be debris. Set Only in tissue, or give --tissue-only, to leave that out.")
    measured = float(sphere_diameter(np.median(sizes) * math.prod(volume.spacing)))
    _, pixel, step = sorted(volume.spacing)
    if measured < _FEWEST_PIXELS * pixel or measured < _FEWEST_SLICES * step:
        across = f"{measured / pixel:.1f} pixels wide and {measured / step:.1f} slices thick"
        flags.append(f"The nuclei are only {across}, so neighbours may be merged. Use smaller voxels.")
    if saturated * math.prod(volume.shape) > _MOST_SATURATED * max(each.sum() for each in counts):
        flags.append("The nuclei are saturated, so their intensities are too low and neighbours may be merged.")
    if given and not 1 / _AGREEING < measured / given < _AGREEING:
        both = f"{measured:.3g} {SYMBOLS[volume.unit]}, not {given:g}"
        flags.append(f"What was found measures {both}. {_CHECK_DIAMETER}")
    return tuple(flags)


def _is_undecided(scores: np.ndarray, threshold: float) -> bool:
    near = np.count_nonzero(np.abs(scores - threshold) < _NEAR)
    return near >= _FEWEST_NEAR and near > _MOST_NEAR * np.count_nonzero(scores >= threshold)

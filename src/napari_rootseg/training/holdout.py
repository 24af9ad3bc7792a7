"""Setting annotated data aside for validation: whole files, else whole time points, else one end of the volume."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from napari_rootseg.training.options import Options

HELD_OUT_FRACTION = 0.25
_MOST_HELD_OUT = 0.5
_VOXELS_A_MINUTE = (1e7, 1e6)  # For training and for validation. Preparing them takes a laptop a tenth of the minute.
_MOST_VOXELS = 1e8


@dataclass(frozen=True)
class AnnotatedFrame:
    """One time point of one file, and how much is annotated in it."""

    file: int
    t: int
    amount: float


def held_out_frames(parts: Sequence[AnnotatedFrame], least_amount: float) -> tuple[list[AnnotatedFrame], str]:
    """Return the parts to hold out, and what they are. There are none if each choice leaves one side too little."""
    total = sum(part.amount for part in parts)
    for kind, key in (("file", lambda part: part.file), ("time point", lambda part: (part.file, part.t))):
        amounts: Counter[object] = Counter()
        for part in parts:
            amounts[key(part)] += part.amount  # type: ignore[assignment]
        chosen = set()
        amount = 0.0
        wanted = max(HELD_OUT_FRACTION * total, least_amount)
        for group in sorted(
            amounts, key=lambda group: (amounts[group] < min(least_amount, 0.8 * wanted), abs(amounts[group] - wanted))
        ):
            is_wanted = amount < max(0.8 * HELD_OUT_FRACTION * total, least_amount)
            if is_wanted and 0 < amounts[group] <= _MOST_HELD_OUT * total - amount:
                chosen.add(group)
                amount += amounts[group]
        if chosen and amount >= min(least_amount, HELD_OUT_FRACTION * total):
            return [
                part for part in parts if key(part) in chosen
            ], f"{len(chosen)} {kind}{'s' if len(chosen) > 1 else ''}"
    return [], "one end of the volume"


def cut_between(coords: np.ndarray, voxel: Sequence[float]) -> tuple[int, int]:
    """Return an axis, and the index on it from which a quarter of the (n, 3) voxel `coords` lie."""
    axis = int(np.argmax(coords.std(0) * voxel))
    ordered = np.sort(coords[:, axis])
    kept = min(round((1 - HELD_OUT_FRACTION) * len(ordered)), len(ordered) - 1)
    return axis, int(np.ceil(ordered[max(kept - 1, 0) : kept + 1].mean()))


def within_budget[T](
    parts: Sequence[AnnotatedFrame],
    set_aside: Sequence[AnnotatedFrame],
    prepare: Callable[[AnnotatedFrame], tuple[T, int]],
    options: Options,
) -> tuple[list[T], list[T], tuple[str, ...]]:
    """Prepare as many parts for training and for validation as the job has time and memory for, the fullest first.

    `prepare` returns a part's volume and its voxels. The third result tells the user what was left out.
    """
    prepared: tuple[list[T], list[T]] = [], []
    training = [part for part in parts if part not in set_aside]
    for volumes, group, voxels_a_minute in zip(prepared, (training, set_aside), _VOXELS_A_MINUTE, strict=True):
        voxels_left = min(voxels_a_minute * options.minutes, _MOST_VOXELS)
        for part in sorted(group, key=lambda part: -part.amount):
            if voxels_left > 0:
                volume, voxels = prepare(part)
                volumes.append(volume)
                voxels_left -= voxels
    used = sum(map(len, prepared))
    remark = f"There was time or memory for only {used} of the {len(parts)} annotated volumes."
    return *prepared, (remark,) * (used < len(parts))

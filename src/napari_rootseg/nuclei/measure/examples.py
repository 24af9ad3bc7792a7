"""A gate that follows from a few examples of a class."""

import re
from collections.abc import Mapping

import numpy as np

from napari_rootseg.errors import RootsegError
from napari_rootseg.nuclei.measure.scheme import Gate

FEWEST = 3
_FEATURES = re.compile(r"signal_\d+|volume_\w+|(long|short)_axis_\w+|sphericity|ratio_\d+")
_ROUNDS = 20


def gate_from_examples(columns: Mapping[str, np.ndarray], members: np.ndarray, others: np.ndarray) -> Gate:
    """`members` and `others` are rows. Without any `others`, most nuclei are taken to be none.

    The examples choose the measures that matter. The unlabelled nuclei then settle their weights and the threshold.
    """
    if len(members) < FEWEST:
        raise RootsegError(f"Put at least {FEWEST} nuclei into the class by hand first, and some out of it.")
    names = [name for name, values in columns.items() if _FEATURES.fullmatch(name) and _is_usable(values)]
    table = np.column_stack([columns[name] for name in names] or [np.empty((len(members), 0))])
    table = np.where(np.isfinite(table), table, np.nanmedian(table, axis=0))
    rest = others if len(others) >= FEWEST else np.delete(np.arange(len(table)), members)
    scores = np.abs(_t_values(table[members], table[rest], table.std(0))) if names and len(rest) else np.zeros(1)
    if scores.max() < 2:
        raise RootsegError("No measure tells these examples from the others. Give more, or set the class by hand.")
    chosen = np.flatnonzero(scores >= max(2, 0.7 * scores.max()))
    table = table[:, chosen]
    inside, outside = table[members], table[rest]
    for _ in range(_ROUNDS):
        weights, threshold = _discriminant(inside, outside)
        is_member = table @ weights > threshold
        is_member[members] = True
        is_member[others] = False
        if is_member.all():
            break
        inside, outside = table[is_member], table[~is_member]
    return Gate(weights=dict(zip(np.take(names, chosen).tolist(), weights.tolist(), strict=True)), low=threshold)


def _is_usable(values: np.ndarray) -> bool:
    return bool(np.isfinite(values).mean() > 0.95 and np.nanstd(values) > 0)


def _t_values(first: np.ndarray, second: np.ndarray, overall: np.ndarray) -> np.ndarray:
    """A few examples may be alike by chance, so their spread is pulled towards that of all."""
    spread = np.sqrt((first.var(0) + second.var(0) + overall**2) / 3)
    return (first.mean(0) - second.mean(0)) / spread / np.sqrt(1 / len(first) + 1 / len(second))


def _discriminant(inside: np.ndarray, outside: np.ndarray) -> tuple[np.ndarray, float]:
    """Fisher's, with the threshold at which both classes are equally likely."""
    residuals = np.vstack([inside - inside.mean(0), outside - outside.mean(0)])
    covariance = residuals.T @ residuals / len(residuals)
    difference = inside.mean(0) - outside.mean(0)
    weights = np.linalg.solve(
        covariance + np.diag(0.05 * covariance.diagonal() + 1e-6 * difference**2 + 1e-30), difference
    )
    middle = weights @ (inside.mean(0) + outside.mean(0)) / 2
    return weights, float(middle + np.log(len(outside) / len(inside)))

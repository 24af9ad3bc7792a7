"""Precision, recall and F1. In a table, a score that has nothing to be a fraction of is None, never 0 or 1."""

import math
from typing import Any

import numpy as np

TRUE_POSITIVE, FALSE_POSITIVE, FALSE_NEGATIVE = 1, 2, 3

Row = dict[str, Any]


def f1_score(found_right: Any, found: Any, true_found: Any, true: Any) -> Any:
    """Take numbers or arrays. Finding nothing where there is nothing scores 1.

    With a tolerance, the right part of what was found need not be as large as the found part of the truth.
    """
    weights = np.asarray(found_right * true + true_found * found, float)
    score = 2 * found_right * true_found / np.where(weights > 0, weights, 1)
    return np.where(found + true == 0, 1, score)[()]


def f1_of_counts(tp: Any, errors: Any) -> Any:
    """With one-to-one matches, it makes no difference whether an error is a false find or a miss."""
    return f1_score(tp, tp + errors, tp, tp)


def rates(found_right: float, found: float, true_found: float, true: float) -> Row:
    scores = {
        "precision": found_right / found if found else None,
        "recall": true_found / true if true else None,
        "f1": f1_score(found_right, found, true_found, true) if found or true else None,
    }
    return {name: None if value is None else round(float(value), 6) for name, value in scores.items()}


def tally(tp: int, fp: int, fn: int) -> Row:
    return {"tp": int(tp), "fp": int(fp), "fn": int(fn), **rates(tp, tp + fp, tp, tp + fn)}


def rounded(value: Any) -> Any:
    """Return a float with six digits, or None for NaN. Anything else stays as it is."""
    if not isinstance(value, float):
        return value
    return None if math.isnan(value) else float(f"{value:.6g}")


def rows_of(columns: dict[str, np.ndarray]) -> list[Row]:
    values = ([rounded(value) for value in column.tolist()] for column in columns.values())
    return [dict(zip(columns, row, strict=True)) for row in zip(*values, strict=True)]

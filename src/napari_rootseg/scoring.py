"""Precision, recall and F1. A score that has nothing to be a share of is None, never 0 or 1."""

import math
from typing import Any

TRUE_POSITIVE, FALSE_POSITIVE, FALSE_NEGATIVE = 1, 2, 3

Row = dict[str, Any]


def rates(found_right: float, found: float, true_found: float, true: float) -> Row:
    """With a tolerance, the right part of what was found need not be as large as the found part of the truth."""
    precision, recall = found_right / found if found else None, true_found / true if true else None
    f1 = 2 * precision * recall / (precision + recall) if precision and recall else 0 if found or true else None
    scores = {"precision": precision, "recall": recall, "f1": f1}
    return {name: None if value is None else round(float(value), 6) for name, value in scores.items()}


def tally(tp: int, fp: int, fn: int) -> Row:
    return {"tp": int(tp), "fp": int(fp), "fn": int(fn), **rates(tp, tp + fp, tp, tp + fn)}


def rounded(value: Any) -> Any:
    """Return a float with six digits, or None for NaN. Anything else stays as it is."""
    if not isinstance(value, float):
        return value
    return None if math.isnan(value) else float(f"{value:.6g}")

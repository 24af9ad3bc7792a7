"""The scores of results against their truth: means over files, plots, and their files."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np
from scipy.special import stdtrit

from napari_rootseg.io import catalogue
from napari_rootseg.io.files import replacing, rows_csv, unused_path, write_text
from napari_rootseg.io.reading import ReadOptions
from napari_rootseg.io.volume import Triple
from napari_rootseg.scoring import Row

_AVERAGED = ("precision", "recall", "f1", "error")
_AXIS_LABELS = {"steps": "Tolerance, steps", "tolerance_mm": "Tolerance, mm"}


@dataclass(frozen=True)
class Rules:
    """`tolerance` is in the image's unit for points, and in mm for roots. `read_options` is that of the image."""

    tolerance: float | None = None
    paper_rule: bool = False
    steps: int = 2
    exclude: Sequence[tuple[Triple, Triple]] = ()
    read_options: ReadOptions = field(default_factory=ReadOptions)


@dataclass(frozen=True)
class Scorecard:
    """`rows` splits the `scores` by time point or order. `curve` runs over thresholds or tolerances."""

    kind: str
    scores: Row
    rows: list[Row]
    curve: list[Row]
    notes: list[str]
    file: str = ""
    model: str = ""


def kind_of(path: Path) -> Literal["tracing", "mask", "points"]:
    if path.suffix.lower() == ".rsml":
        return "tracing"
    return "mask" if catalogue.suffix(path) or path.is_dir() else "points"


def mean_rows(cards: Sequence[Scorecard]) -> list[Row]:
    """Return each model's mean scores over files, with 95% intervals by Student's t. Models are also paired by file."""
    rows = []
    for kind in dict.fromkeys(card.kind for card in cards):
        by_model: dict[str, dict[str, Row]] = {}
        for card in (card for card in cards if card.kind == kind):
            by_model.setdefault(card.model, {})[card.file] = card.scores
        first, *others = by_model
        for name in [name for name in next(iter(by_model[first].values())) if any(part in name for part in _AVERAGED)]:
            values = {
                model: {file: scores[name] for file, scores in files.items() if scores.get(name) is not None}
                for model, files in by_model.items()
            }
            rows += [_mean_row(model, name, values[model].values()) for model in values]
            for other in others:
                gains = [value - values[first][file] for file, value in values[other].items() if file in values[first]]
                rows.append(_mean_row(f"{other} minus {first}", name, gains))
    return rows


def plot_curves(axes: Any, cards: Iterable[Scorecard]) -> None:
    for card in (card for card in cards if card.curve):
        x, y = ("recall", "precision") if card.kind == "points" else (next(iter(card.curve[0])), "f1")
        values = np.array([(row[x], row[y]) for row in card.curve], float)
        axes.plot(
            *values.T, ".-", label=f"{card.file}: {card.model}".strip(": ").replace("$", r"\$").lstrip("_") or "found"
        )
        axes.set(xlabel=_AXIS_LABELS.get(x, x.capitalize()), ylabel=y.capitalize())
    if 1 < len(axes.lines) <= 8:
        axes.legend()


def export_cards(cards: Sequence[Scorecard], directory: Path) -> Path:
    """Write tables and plots into a new folder of `directory`, and return that."""
    from matplotlib.figure import Figure

    folder = unused_path(directory, "comparison")
    for name, rows_of in (
        ("scores", lambda card: [card.scores]),
        ("details", lambda card: card.rows),
        ("curve", lambda card: card.curve),
    ):
        rows = [{"file": card.file, "model": card.model, **row} for card in cards for row in rows_of(card)]
        write_text(folder / f"{name}.csv", rows_csv(rows))
    write_text(folder / "means.csv", rows_csv(mean_rows(cards)))
    figure = Figure((5, 4), layout="constrained")
    plot_curves(figure.subplots(), cards)
    for suffix in ("png", "svg"):
        with replacing(folder / f"curve.{suffix}") as draft:
            figure.savefig(draft, format=suffix, dpi=200)
    return folder


def _mean_row(model: str, score: str, values: Iterable[float]) -> Row:
    sample = np.array(list(values), float)
    row: Row = {"model": model, "score": score, "files": len(sample), **dict.fromkeys(("mean", "low_95", "high_95"))}
    if len(sample):
        row["mean"] = round(float(sample.mean()), 6)
    if len(sample) > 1:
        margin = float(stdtrit(len(sample) - 1, 0.975) * sample.std(ddof=1) / np.sqrt(len(sample)))
        row |= {"low_95": round(row["mean"] - margin, 6), "high_95": round(row["mean"] + margin, 6)}
    return row

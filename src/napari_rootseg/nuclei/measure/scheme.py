"""The classes, gates and zones of an experiment. They are kept in `experiment.classes.json`, beside its images."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Self

import numpy as np
from pydantic import BaseModel, StringConstraints, field_validator

from napari_rootseg.errors import RootsegError, explained
from napari_rootseg.io.companions import latest_companion, write_companion
from napari_rootseg.io.files import write_text
from napari_rootseg.io.stack import Stack

FORMAT_VERSION = 1
LONGEST_NAME = 40
_STEM = "experiment"
_SUFFIX = ".classes.json"
_CONDITION = re.compile(r"\s*(\w+)\s*([<>])=?\s*(\S+)\s*")

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=LONGEST_NAME)]


class _Frozen(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    pass


class Gate(_Frozen, frozen=True):
    """A nucleus passes if the sum of its columns, times their `weights`, is above `low` and at most `high`."""

    weights: dict[str, float]
    low: float | None = None
    high: float | None = None

    @classmethod
    def on(cls, column: str, low: float | None = None, high: float | None = None) -> Self:
        return cls(weights={column: 1}, low=low, high=high)

    @property
    def column(self) -> str | None:
        """The one that it is on, unless it weighs several."""
        return next(iter(self.weights)) if list(self.weights.values()) == [1] else None

    def passes(self, columns: Mapping[str, np.ndarray]) -> np.ndarray:
        values = np.sum([weight * columns[name] for name, weight in self.weights.items()], axis=0)
        low = -np.inf if self.low is None else self.low
        return (values > low) & (values <= (np.inf if self.high is None else self.high))

    def __str__(self) -> str:
        if self.column is None:
            return f"learnt from examples ({', '.join(self.weights)})"
        limits = (f"{sign} {at:.4g}" for sign, at in ((">", self.low), ("≤", self.high)) if at is not None)
        return f"{self.column} {' and '.join(limits)}"


class Signal(_Frozen, frozen=True):
    """A channel's signal is its mean, less `bleed` times that of the searched channel, times exp(`fading` x depth)."""

    fading: float = 0
    bleed: float = 0

    def of(self, mean: np.ndarray, searched: np.ndarray, depth: np.ndarray) -> np.ndarray:
        return (mean - self.bleed * searched) * np.exp(self.fading * depth)


class Scheme(_Frozen, frozen=True):
    """A nucleus may be in several classes.

    Attributes
    ----------
    classes
        By name, the gates that a member passes. A class without any is set by hand.
    signals
        By channel.
    zones
        By name, the distance at which each starts. It ends where the next starts.
    from_quiescent_centre
        Whether zones and profiles are measured from that, and not from the tip.
    """

    format_version: int = FORMAT_VERSION
    classes: dict[Name, tuple[Gate, ...]] = {}
    signals: dict[int, Signal] = {}
    zones: dict[Name, float] = {}
    from_quiescent_centre: bool = False

    @field_validator("zones")
    @classmethod
    def _in_order(cls, zones: dict[str, float]) -> dict[str, float]:
        return dict(sorted(zones.items(), key=lambda zone: zone[1]))

    @staticmethod
    def path_beside(stack: Stack) -> Path | None:
        return latest_companion(_experiment(stack), _SUFFIX)

    @classmethod
    def beside(cls, stack: Stack) -> Self | None:
        path = cls.path_beside(stack)
        return cls.read(path) if path else None

    @classmethod
    def read(cls, path: Path | str) -> Self:
        remedy = "Restore it, or update napari-rootseg if a newer release saved it, or move it away to start again."
        with explained(path, "can't be read", remedy, OSError, ValueError):
            scheme = cls.model_validate_json(Path(path).read_bytes())
        if scheme.format_version > FORMAT_VERSION:
            raise RootsegError(f"{path}: a newer release saved these classes. Update napari-rootseg to use them.")
        return scheme

    def save_beside(self, stack: Stack) -> None:
        write_companion(_experiment(stack), _SUFFIX, self.write)

    def write(self, path: Path | str) -> None:
        write_text(Path(path), self.model_dump_json(indent=1) + "\n")

    def changed(self, **fields: object) -> Self:
        with explained("The classes and zones", "can't be set", f"Names have 1 to {LONGEST_NAME} letters.", ValueError):
            return self.model_validate(dict(self) | fields)

    def with_class(self, name: str, *gates: Gate) -> Self:
        return self.changed(classes=self.classes | {name.strip(): gates})

    def with_signal(self, channel: int, signal: Signal) -> Self:
        return self.changed(signals=self.signals | {channel: signal})

    def with_typed(self, gates: Sequence[str], zones: str | None) -> Self:
        """Take gates like "EdU+:signal_1>300", and zones like "meristem:0,elongation:250"."""
        scheme = self
        for text in gates:
            with explained(f"--gate {text}", "is not a gate", 'Write it like "EdU+:signal_1>300".', ValueError):
                name, conditions = text.rsplit(":", 1)
                scheme = scheme.with_class(name, *map(_typed_gate, conditions.split("&")))
        if zones:
            with explained(f"--zones {zones}", "are no zones", 'Write "meristem:0,elongation:250".', ValueError):
                starts = (zone.rsplit(":", 1) for zone in zones.split(","))
                scheme = scheme.changed(zones={name: float(start) for name, start in starts})
        return scheme


def _typed_gate(text: str) -> Gate:
    if (parts := _CONDITION.fullmatch(text)) is None:
        raise ValueError(f"{text} is no condition")
    column, sign, limit = parts.groups()
    return Gate.on(column, **{"low" if sign == ">" else "high": float(limit.replace(",", "."))})


def _experiment(stack: Stack) -> Stack:
    """A stand-in for all the stacks of its folder."""
    return replace(stack, name=_STEM, path=stack.path.absolute().with_name(_STEM)) if stack.path else stack

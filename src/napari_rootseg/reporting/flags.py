"""A result's flags: the reasons not to trust it, each a sentence."""

from collections.abc import Iterable, Mapping
from typing import Any

_SEPARATOR = " | "


def flag_figures(flags: Iterable[str]) -> dict[str, object]:
    return {"flags": _SEPARATOR.join(flags)}


def stored_flags(figures: Mapping[str, Any]) -> tuple[str, ...]:
    """Take the figures of a saved result. Those of release 0.2.0 have no flags."""
    return tuple(filter(None, figures.get("flags", "").split(_SEPARATOR)))


def warnings(flags: Iterable[str]) -> list[str]:
    return [f"Warning: {flag}" for flag in flags]

"""How long work reports progress, and how it is stopped."""

from collections.abc import Callable

Progress = Callable[[float], None]
"""Called with the share done, from 0 to 1. An exception raised in it stops the work."""


def silent(done: float) -> None:
    """Ignore progress."""


def portion(progress: Progress, start: float, stop: float) -> Progress:
    """Return the callback for a step that takes `progress` from `start` to `stop`."""
    return lambda done: progress(start + done * (stop - start))


def nth(progress: Progress, index: int, count: int) -> Progress:
    """Return the callback for one of `count` equal steps."""
    return portion(progress, index / count, (index + 1) / count)

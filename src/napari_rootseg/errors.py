"""The one exception that users see."""

from collections.abc import Iterator
from contextlib import contextmanager


class RootsegError(Exception):
    """Something that the user can put right. The text names the file, the cause and the remedy."""


@contextmanager
def explained(subject: object, problem: str, remedy: str, *causes: type[Exception]) -> Iterator[None]:
    """Turn a library's exceptions of the types `causes` into a `RootsegError`."""
    try:
        yield
    except RootsegError:
        raise
    except causes as error:
        detail = getattr(error, "strerror", None) or str(error).strip() or type(error).__name__
        # ITK starts with the place in its own source, and ends with the cause.
        raise RootsegError(f"{subject}: {problem} ({detail.strip().splitlines()[-1]}). {remedy}") from error

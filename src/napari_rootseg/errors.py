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
        detail = getattr(error, "strerror", None) or str(error) or type(error).__name__
        raise RootsegError(f"{subject}: {problem} ({detail}). {remedy}") from error

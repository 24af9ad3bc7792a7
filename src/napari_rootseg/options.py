"""Options that are declared once, with a title, a description and limits."""

from typing import Any, Self

from pydantic import BaseModel, Field, ValidationError

from napari_rootseg.errors import RootsegError


def option(default: Any, title: str, description: str, **limits: Any) -> Any:
    return Field(default, title=title, description=description, **limits)


class CheckedOptions(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    @classmethod
    def checked(cls, **values: Any) -> Self:
        try:
            return cls(**values)
        except ValidationError as error:
            problem = error.errors()[0]
            raise RootsegError(
                f"The option {problem['loc'][0]} can't be {problem['input']}: {problem['msg']}."
            ) from None

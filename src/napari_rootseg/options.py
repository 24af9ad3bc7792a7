"""Options that are declared once, with a title, a description and limits."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from pydantic import BaseModel, Field, ValidationError

from napari_rootseg.errors import RootsegError


def option(default: Any, title: str, description: str, **limits: Any) -> Any:
    return Field(default, title=title, description=description, **limits)


@dataclass(frozen=True)
class Flag:
    """How an option shows on the command line, where that doesn't follow from its type. It goes into `Annotated`."""

    metavar: str | None = None
    panel: str | None = None
    typed_as: Any = None


class CheckedOptions(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """`panel` is the heading, in a command's help, of the options that a class adds."""

    panel: ClassVar[str | None] = None

    @classmethod
    def panel_of(cls, name: str) -> str | None:
        groups = (each for each in reversed(cls.__mro__) if issubclass(each, CheckedOptions))
        return vars(next(each for each in groups if name in each.model_fields)).get("panel")

    @classmethod
    def among(cls, values: Mapping[str, Any]) -> Self:
        """Take its own options from `values`, which may hold others."""
        return cls.checked(**{name: value for name, value in values.items() if name in cls.model_fields})

    def part[Group: CheckedOptions](self, group: type[Group]) -> Group:
        """Return the options that one of its base classes declares."""
        return group.among(dict(self))

    @classmethod
    def checked(cls, **values: Any) -> Self:
        try:
            return cls(**values)
        except ValidationError as error:
            problem = error.errors()[0]
            raise RootsegError(
                f"The option {problem['loc'][0]} can't be {problem['input']}: {problem['msg']}."
            ) from None

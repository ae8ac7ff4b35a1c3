"""What settings are declared with: their descriptions, their ranges, and the keys of those that can change."""

from dataclasses import MISSING, Field, dataclass, field, fields, make_dataclass
from typing import Any, ClassVar, Literal, TypeVar

Vector = tuple[float, float, float]
ZERO: Vector = (0.0, 0.0, 0.0)
MAX_FRAME = 1_048_574
MAX_LENGTH = 1e7


@dataclass(frozen=True)
class Choice:
    value: str
    number: int
    label: str
    description: str
    only: Literal["", "liquid", "gas"] = ""


@dataclass(frozen=True)
class About:
    """What a person needs to know about a setting. The range holds for each component of a vector."""

    label: str
    description: str
    unit: str = ""
    minimum: float | None = None
    maximum: float | None = None
    choices: tuple[Choice, ...] = ()
    only: Literal["", "liquid", "gas", "flip", "sph"] = ""
    """The kind of fluid or the solver that it is for, if not for all."""
    advanced: bool = False
    keyable: bool = False
    """Whether it can change during a shot."""


def setting(default: Any, label: str, description: str, **details: Any) -> Any:
    return field(default=default, metadata={"about": About(label, description, **details)})


def about(setting_field: Field[Any]) -> About:
    return setting_field.metadata["about"]


def point(default: Any, label: str, description: str, **details: Any) -> Any:
    return setting(default, label, description, unit="m", minimum=-MAX_LENGTH, maximum=MAX_LENGTH, **details)


def angles(default: Any, description: str, **details: Any) -> Any:
    return setting(default, "Rotation", description, unit="°", minimum=-1e7, maximum=1e7, **details)


def velocity_setting(default: Any, description: str, **details: Any) -> Any:
    return setting(default, "Velocity", description, unit="m/s", minimum=-1000.0, maximum=1000.0, **details)


def method(label: str, description: str, *choices: tuple[str, str, str]) -> Any:
    """The first choice is the default. A .blend stores a choice's place, so new ones go at the end."""
    numbered = tuple(Choice(value, number, name, text) for number, (value, name, text) in enumerate(choices))
    return setting(choices[0][0], label, description, choices=numbered, advanced=True)


def amount(default: Any, label: str, description: str, maximum: float, **details: Any) -> Any:
    """Of gas, and keyable, unless the details say otherwise."""
    return setting(
        default, label, description, **{"minimum": 0.0, "maximum": maximum, "only": "gas", "keyable": True, **details}
    )


def number(default: Any, label: str, description: str, minimum: float = 0.0, **details: Any) -> Any:
    return setting(default, label, description, **{"minimum": minimum, "maximum": 1e6, "keyable": True, **details})


@dataclass(frozen=True, kw_only=True)
class Table:
    """A table of the scene file."""

    __pydantic_config__: ClassVar[dict[str, Any]] = {"extra": "forbid", "allow_inf_nan": False}
    Key: ClassVar[Any]
    """If the table is `keyed`, the class of its keys."""


Kind = TypeVar("Kind", bound=type[Table])


def keyable(table: Any) -> list[Field[Any]]:
    return [one for one in fields(table) if "about" in one.metadata and about(one).keyable]


def keys() -> Any:
    return setting((), "Keys", "Values that change over time")


def keyed(table: Kind) -> Kind:
    """Make the `Key` of a table that has `keys`: a frame, and any of the settings that are keyable."""
    frame = setting(MISSING, "Frame", "The frame of this key", minimum=-MAX_FRAME, maximum=MAX_FRAME)
    values = [(one.name, one.type | None, field(default=None, metadata=one.metadata)) for one in keyable(table)]  # type: ignore[operator]
    table.Key = make_dataclass("Key", [("frame", int, frame), *values], bases=(Table,), frozen=True, kw_only=True)
    table.Key.__module__, table.Key.__qualname__ = table.__module__, f"{table.__name__}.Key"
    table.__annotations__["keys"] = table.__dataclass_fields__["keys"].type = tuple[table.Key, ...]  # type: ignore[name-defined]
    return table

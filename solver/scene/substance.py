"""What a liquid is made of: the settings that [liquid] has, and that an emitter can have in their place."""

from dataclasses import dataclass, field, fields, make_dataclass, replace
from typing import TYPE_CHECKING, Any, TypeAlias

from .schema import Table, about, number, setting

ROOM_TEMPERATURE = 20.0


def of_heat(default: float, label: str, description: str, unit: str = "°C", **details: Any) -> Any:
    limits = {"minimum": -273.0 if unit == "°C" else 0.0, "maximum": 5000.0}
    return number(default, label, description, **{"unit": unit, "only": "flip", "advanced": True, **limits, **details})


@dataclass(frozen=True, kw_only=True)
class Substance(Table):
    preset: str = setting("", "Preset", "The name of a real liquid, which gives all that this table leaves out")
    viscosity: float = number(
        0.0,
        "Viscosity",
        "How thick the liquid is: water has 0.001, olive oil 0.08, honey 10 and lava 1000",
        unit="Pa·s",
    )
    yield_stress: float = number(
        0.0,
        "Yield Stress",
        "Below this stress the liquid stands: ketchup has 20, and toothpaste 200",
        unit="Pa",
        only="flip",
    )
    density: float = setting(
        1000.0, "Density", "The liquid's mass per volume", unit="kg/m³", minimum=1.0, maximum=1e5, advanced=True
    )
    thinning: float = number(
        0.0,
        "Shear Thinning",
        "How much thinner it gets when it flows fast. The Viscosity holds at a shear rate of 1 a second",
        maximum=0.95,
        only="flip",
        advanced=True,
    )
    friction_angle: float = number(
        0.0,
        "Friction Angle",
        "Makes it a heap of grains, with slopes this steep: dry sand has 32",
        unit="°",
        maximum=70.0,
        only="flip",
        advanced=True,
    )
    temperature: float = of_heat(ROOM_TEMPERATURE, "Temperature", "That of new liquid")
    melting_point: float = of_heat(0.0, "Melting Point", "From here on all of it is liquid", keyable=False)
    melting_range: float = of_heat(
        1.0,
        "Melting Range",
        "It thickens over this much below the Melting Point, and is then solid",
        "K",
        keyable=False,
    )
    latent_heat: float = of_heat(
        80.0, "Latent Heat", "Melting takes as much heat as warming by this much", "K", keyable=False
    )


@dataclass(frozen=True, kw_only=True)
class _Own(Table):
    preset: str = setting("", "Preset", "The name of a real liquid, in place of the domain's")
    mixes: bool = setting(False, "Mixes", "It mixes with the domain's liquid. Otherwise a surface keeps them apart")


def _left_to_the_domain() -> type:
    """What an emitter does not give is None."""
    given = [
        (one.name, float | None, field(default=None, metadata={"about": replace(about(one), keyable=False)}))
        for one in fields(Substance)[1:]
    ]
    table = make_dataclass("OwnLiquid", given, bases=(_Own,), frozen=True, kw_only=True)
    table.__module__ = __name__
    return table


if TYPE_CHECKING:
    OwnLiquid: TypeAlias = Any
else:
    OwnLiquid = _left_to_the_domain()

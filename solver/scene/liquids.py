"""The liquids of a scene. Number 0 is the domain's, and the others are those of emitters, in the order of their
first. A head is the last."""

from dataclasses import fields, replace
from typing import Any

import numpy as np

from .keys import ever, values_of
from .settings import Liquid, Scene
from .substance import OwnLiquid, Substance

MOST_LIQUIDS = 16
# In Pa·s.
_COATING = 0.02
# Wet foam, which is two thirds gas and flows like syrup.
_HEAD = OwnLiquid(preset="head", density=300.0, viscosity=0.5, yield_stress=0.0, thinning=0.0, friction_angle=0.0)
OF_DRINKS = ("fizz", "head", "head_life")
OF_HEAT = (
    *("temperature", "melting_point", "melting_range", "latent_heat"),
    *("air_temperature", "heat_speed", "conduction", "air_exchange"),
)


def own_liquids(scene: Scene) -> list[Any]:
    return [*dict.fromkeys(emitter.liquid for emitter in scene.emitter if emitter.liquid), *[_HEAD] * has_head(scene)]


def has_head(scene: Scene) -> bool:
    return scene.domain.solver == "flip" and ever(scene.liquid, "head")


def liquid_numbers(scene: Scene) -> list[int]:
    """For each emitter."""
    own = own_liquids(scene)
    return [1 + own.index(emitter.liquid) if emitter.liquid else 0 for emitter in scene.emitter]


def phases(scene: Scene) -> list[int]:
    """For each liquid, the first that it mixes with."""
    return [0, *(0 if own.mixes else number for number, own in enumerate(own_liquids(scene), 1))]


def _given(own: Any) -> dict[str, Any]:
    return {one.name: getattr(own, one.name) for one in fields(Substance)[1:] if getattr(own, one.name) is not None}


def values_in(scene: Scene, name: str) -> list[float]:
    """All that a setting ever has, in any liquid."""
    return [*values_of(scene.liquid, name), *(_given(own)[name] for own in own_liquids(scene) if name in _given(own))]


def has_heat(scene: Scene) -> bool:
    """Whether anything is warmer than anything else, or too cold to be liquid."""
    if scene.domain.solver != "flip":
        return False
    walls = [value for one in scene.collider if ever(one, "heat_contact") for value in values_of(one, "temperature")]
    every = {*values_in(scene, "temperature"), *values_of(scene.liquid, "air_temperature"), *walls}
    return len(every) > 1 or min(every) < max(values_in(scene, "melting_point"))


def is_thick(scene: Scene) -> bool:
    """Whether any liquid ever resists being sheared."""
    names = ("viscosity", "yield_stress", "friction_angle") if scene.domain.solver == "flip" else ("viscosity",)
    return any(any(values_in(scene, name)) for name in names) or has_heat(scene)


def coats(scene: Scene) -> bool:
    """Whether the liquids leave films on colliders. Those of thinner ones are too thin to see."""
    own = (one.viscosity for one in own_liquids(scene) if one.viscosity is not None)
    least = min([max(values_of(scene.liquid, "viscosity")), *own])
    is_coating = least * enlargement(scene) ** 1.5 >= _COATING and not any(values_in(scene, "friction_angle"))
    return scene.domain.solver == "flip" and is_coating


def enlargement(scene: Scene) -> float:
    """The scene's size over that which it is meant to have."""
    longest = float(np.subtract(scene.domain.max, scene.domain.min).max())
    return longest / scene.liquid.real_size if scene.liquid.real_size else 1.0


def liquids_now(scene: Scene, now: Liquid) -> list[Liquid]:
    """Each liquid's settings, from the domain's in a frame."""
    liquids, scale = [now, *(replace(now, **_given(own)) for own in own_liquids(scene))], enlargement(scene)
    return [enlarged(liquid, scale) for liquid in liquids] if scale != 1 else liquids


def enlarged(liquid: Liquid, scale: float) -> Liquid:
    """The liquid that moves in a larger scene as this one does in its own. Gravity stays, so by Froude's similarity
    stresses grow with the scale, and times with its root."""
    pace = scale**0.5
    return replace(
        liquid,
        viscosity=liquid.viscosity * scale * pace ** (1 - liquid.thinning),
        yield_stress=liquid.yield_stress * scale,
        surface_tension=liquid.surface_tension * scale**2,
        conduction=liquid.conduction * scale * pace,
        air_exchange=liquid.air_exchange * pace,
    )

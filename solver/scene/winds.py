"""The wind that gas stands in: that of its settings, with gusts, and that of the Wind fields which fill all space."""

import math
from dataclasses import replace

import numpy as np

from .motion import euler_matrix
from .object_settings import Force
from .settings import Gas

# In seconds: how long the slow gusts last, and the quick ones.
_GUSTS = 2.0, 0.6


def moves_air(force: Force) -> bool:
    """A Wind with Flow brings air to a speed, so it can act on all of it. Other fields would drive it without end."""
    return force.type == "wind" and force.flow > 0


def is_uniform(force: Force) -> bool:
    limited = force.power or force.max_distance < Force.max_distance or force.inside or force.z_direction != "both"
    radially = force.falloff != "sphere" and (force.radial_power or force.radial_max < Force.radial_max)
    return moves_air(force) and not (limited or radially)


def with_wind(gas: Gas, forces: tuple[Force, ...], time: float, seed: int) -> tuple[Gas, tuple[Force, ...]]:
    """The settings with the whole wind at this time, and the forces that are not part of it."""
    wind = np.array(gas.wind)
    if uniform := [force for force in forces if is_uniform(force)]:
        pushes = sum(force.strength * euler_matrix(force.rotation)[:, 2] for force in uniform)
        wind = wind + pushes / sum(force.flow for force in uniform)
    if gas.gusts:
        along, across = 0.7 * _wander(time / _GUSTS[0], 2 * seed) + 0.3 * _wander(time / _GUSTS[1], 2 * seed + 1)
        wind = wind + gas.gusts * (along * wind + 0.5 * across * np.cross([0, 0, 1], wind))
    return replace(gas, wind=tuple(wind.tolist())), tuple(force for force in forces if not is_uniform(force))


def _wander(time: float, seed: int) -> np.ndarray:
    """Two numbers from -1 to 1 that change smoothly."""
    tick, share = divmod(time, 1)
    before, after = (np.random.RandomState([seed, int(tick + k) % 2**32]).uniform(-1, 1, 2) for k in range(2))
    return before + (after - before) * (1 - math.cos(math.pi * share)) / 2

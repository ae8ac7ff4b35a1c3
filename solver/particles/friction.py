"""What a collider's friction, from 0 to 1, means for the liquid beside it."""

import quadrants as qd

from ..runtime.kernels import Vec3, func
from ..scene.object_settings import NATURAL_FRICTION

FILM_FRICTION = 0.4
"""Coulomb's coefficient for drops and thin films."""
DRAG = 0.05


@func
def viscous_grip(friction: float) -> float:
    """How firmly a thick liquid clings, from not at all to no slip."""
    return qd.min(friction / NATURAL_FRICTION, 1.0) ** 3


@func
def wall_drag(friction: float, speed: float, time_per_depth: float) -> float:
    """The speed that roughness takes from a layer, by a quadratic law whose coefficient has no bound at friction 1."""
    roughness = qd.max(friction - NATURAL_FRICTION, 0.0) / qd.max(1.0 - friction, 1e-3)
    rate = DRAG * roughness**2 * speed * time_per_depth
    return speed * rate / (1.0 + rate)


@func
def gripped(velocity: Vec3, normal: Vec3, wall_velocity: Vec3, grip: float) -> Vec3:
    """Up to `grip` comes off the speed along the wall."""
    sliding = velocity - wall_velocity
    sliding -= normal * normal.dot(sliding)
    return velocity - sliding * qd.min(grip / qd.max(sliding.norm(), 1e-12), 1.0)

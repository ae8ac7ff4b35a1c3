"""The damping of a bob by the waves that it sends out. No kernels.

In open water those waves carry a bob's energy off within a few swings. A domain's walls slip, and throw them back for
minutes. So a body that pierces the surface is given the damping of open water, against the rise and fall of the liquid
round it. By Haskind's relation that is, for a density of 1,

    B = k ω (A χ)² / 2

where A is the area of the water line, ω and k belong to the body's own bob, and χ is the share of a still swell's lift
that so short a wave has: e^(−k draught) / (1 + k radius).
"""

import numpy as np

from .body import RigidBody
from .buoyancy import level_directions
from .probe import Findings

# Of a floating disc, in its radii: the depth of liquid that bobs with it.
_ADDED_DEPTH = 0.55
_RING_POINTS = 64
_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))


def water_line(body: RigidBody, found: Findings, up: np.ndarray) -> float:
    """Its area, which is what the wet surface shows from below less what it shows from above."""
    return max(float(-(body.areas * found.wetness) @ body.along(body.normals, up)), 0.0)


def surroundings(body: RigidBody, area: float, up: np.ndarray) -> np.ndarray:
    """Points in the liquid round a body, out to twice its size and at the depth of its keel."""
    numbers = np.arange(_RING_POINTS)[:, None]
    directions = level_directions(up, _GOLDEN_ANGLE * numbers)
    distances = (np.sqrt(area / np.pi) + 1) * np.sqrt(1 + 3 * numbers / _RING_POINTS)
    return body.centre + distances * directions + (body.along(body.probes, up).min() - 0.5) * up


def damp_bob(body: RigidBody, area: float, around: Findings, gravity: np.ndarray, time: float, coupled: float) -> None:
    """Slow the body, and never speed it up. `coupled` is the share of its added mass that the solver gives it."""
    if not around.wetness.any():
        return
    strength, radius = float(np.linalg.norm(gravity)), np.sqrt(area / np.pi)
    up, draught = -gravity / strength, body.mass / area
    wavenumber = 1 / (draught + _ADDED_DEPTH * radius)
    lift = area * np.exp(-wavenumber * draught) / (1 + wavenumber * radius)
    damping = wavenumber * np.sqrt(strength * wavenumber) * lift**2 / 2
    rise = body.twist[:3] @ up
    swell = np.clip(np.average(around.flow @ up, weights=around.wetness), min(rise, 0.0), max(rise, 0.0))
    inertia = body.mass + coupled * _ADDED_DEPTH * radius * area
    body.twist[:3] -= up * (rise - swell) * inertia * -np.expm1(-damping * time / inertia) / body.mass

"""The damping of a bob by the waves that it sends out. No kernels.

In open water those waves carry a bob's energy off within a few swings. A domain's walls slip, and throw them back for
minutes. So a body that pierces the surface is given the damping of open water, against the rise and fall of the liquid
round it. By Haskind's relation that is, for a density of 1,

    B = k ω (A χ)² / 2

where A is the area of the water line, ω and k belong to the body's own bob, and χ is the share of a still swell's lift
that so short a wave has: e^(−k draught) / (1 + k radius). Rocking is damped likewise, by half of that for
each area that rises or falls, since its waves go two ways and not all round.
"""

import numpy as np

from .body import RigidBody
from .buoyancy import level_directions
from .probe import Findings

# Of a floating disc, in its radii: the depth of liquid that bobs with it, and that rocks with it.
_ADDED_DEPTH, _ROCKED_DEPTH = 0.55, 0.23
_RING_POINTS = 64
_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))


def water_line(body: RigidBody, found: Findings, up: np.ndarray) -> float:
    """Its area, which is what the wet surface shows from below less what it shows from above."""
    return max(float(_shown(body, found, up).sum()), 0.0)


def _shown(body: RigidBody, found: Findings, up: np.ndarray) -> np.ndarray:
    return -body.areas * found.wetness * body.along(body.normals, up)


def ring_round(body: RigidBody, area: float, up: np.ndarray) -> np.ndarray:
    """Points in the liquid round a body, out to twice its size and at the depth of its keel."""
    numbers = np.arange(_RING_POINTS)[:, None]
    directions = level_directions(up, _GOLDEN_ANGLE * numbers)
    distances = (np.sqrt(area / np.pi) + 1) * np.sqrt(1 + 3 * numbers / _RING_POINTS)
    return body.centre + distances * directions + (body.along(body.probes, up).min() - 0.5) * up


def damp(
    body: RigidBody,
    found: Findings,
    area: float,
    ring: np.ndarray,
    around: Findings,
    gravity: np.ndarray,
    time: float,
    coupled: float,
) -> None:
    """Slow the body's bob and rocking, given what was `found` on it, its water line's `area`, and what is `around` it
    on a `ring`. `coupled` is the share of its added mass that the solver gives it."""
    if not around.wetness.any():
        return
    strength = float(np.linalg.norm(gravity))
    up = -gravity / strength
    radius, draught = np.sqrt(area / np.pi), body.mass / area
    wavenumber = 1 / (draught + _ADDED_DEPTH * radius)
    lift = area * np.exp(-wavenumber * draught) / (1 + wavenumber * radius)
    damping = time * wavenumber * np.sqrt(strength * wavenumber) * lift**2 / 2
    rises = around.flow @ up
    swell = np.average(rises, weights=around.wetness)
    added = coupled * radius
    body.twist[:3] -= up * _braking(body.twist[:3] @ up, swell, damping, body.mass, added * _ADDED_DEPTH * area)

    levers, ring_levers = np.cross(body.arms, up), np.cross(ring - body.centre, up)
    moments, axes = np.linalg.eigh((levers.T * _shown(body, found, up)) @ levers)
    for moment, axis in zip(moments[1:], axes.T[1:], strict=True):
        if moment > 0:
            arms, inertia = ring_levers @ axis, axis @ body.inertia[3:, 3:] @ axis
            roll = around.wetness @ (arms * (rises - swell)) / max(around.wetness @ arms**2, 1e-9)
            rocking = damping * moment / area / 2, inertia, added * _ROCKED_DEPTH * moment
            body.twist[3:] -= axis * _braking(body.twist[3:] @ axis, roll, *rocking)


def _braking(speed: float, swell: float, damping: float, inertia: float, added: float) -> float:
    """What a body loses of a speed, of which the pressure then passes the `added` inertia's share on to the liquid.
    It is never sped up."""
    slip = speed - np.clip(swell, min(speed, 0.0), max(speed, 0.0))
    return slip * (inertia + added) * -np.expm1(-damping / (inertia + added)) / inertia

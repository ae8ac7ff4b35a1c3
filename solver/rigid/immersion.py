"""What liquid does to a body besides the pressure that is solved for. Each method changes the body's twist."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ..colliders.solids import Solids
from ..particles.storage import Particles
from . import buoyancy, radiation, surroundings
from .body import RigidBody, velocity_rows
from .probe import STANDOFF, Findings, probe

# Skin friction, and the drag by which small waves carry a bob's energy off.
_DRAG, _RIPPLE_DRAG = 0.02, 0.02
# A paste bears this many times its yield stress under a flat punch (Prandtl 1920).
_PUNCH = 2 + np.pi
# Each round multiplies the slip of what stands by its load over its strength.
_STICKING_ROUNDS = 24
# Over the body's mass: a grip beyond which the solve would only lose digits.
_FIRMEST = 1e8


@dataclass(frozen=True)
class Resistance:
    """Of the liquid at some points, in cells and seconds. Stresses are over the density."""

    viscosity: np.ndarray
    thinning: np.ndarray
    strength: np.ndarray
    friction: np.ndarray
    pressure: np.ndarray

    def bearing(self, own_weight: float) -> np.ndarray:
        """The yield stress. Grains under a footing bear Nq − 1 times the pressure beside it (Reissner 1924), to which
        those that it pushes aside add their `own_weight`."""
        factor = np.exp(np.pi * self.friction) * (self.friction + np.hypot(1, self.friction)) ** 2 - 1
        return self.strength + factor / _PUNCH * (self.pressure + own_weight)


Resisting = float | Callable[[np.ndarray], Resistance]
"""A viscosity, if that is all and is the same everywhere."""


class Immersion:
    def __init__(self, solids: Solids, liquid: Particles, *, is_sph: bool) -> None:
        self._solids, self._liquid, self._is_sph = solids, liquid, is_sph

    def float_up(
        self, body: RigidBody, walls: list[surroundings.Wall], wetness: np.ndarray, gravity: np.ndarray, time: float
    ) -> float:
        """Add the lift that the pressure lacks. Returns the weight that rests on particles."""
        # What the pressure lacks is known only once it has pushed.
        if body.is_new or not (strength := float(np.linalg.norm(gravity))):
            return 0.0
        up = -gravity / strength
        gap, dry = surroundings.least_gaps(walls).min(), 1 - wetness
        hidden = dry * surroundings.faces_wall(body, walls)
        share = max(buoyancy.smallness(body), float(buoyancy.grounding(gap)))
        void = buoyancy.hidden_underside(body, hidden, up)
        is_cushioned = self._is_sph and gap < buoyancy.CUSHION
        sinks = self._is_sph and not is_cushioned and buoyancy.should_sink(body, dry - hidden)
        speed = float(np.linalg.norm(body.twist[:3] - time * gravity))
        jammed = (
            buoyancy.jamming(body, speed, strength, up) if sinks or (self._is_sph and body.mass < body.volume) else 0.0
        )
        level = self._level_round(body, walls, up) if share or void or jammed or is_cushioned else None
        if level:
            jammed *= sinks or buoyancy.is_too_deep(body, level, up)
            share = max(share, jammed, void * buoyancy.sealing(body, level, up))
        if level and share:
            deepest = float(self._solids.grid.extent @ np.abs(up))
            buoyancy.lift(body, level, gravity, share, time, deepest, sinks=sinks)
        return buoyancy.cushioned(body, level, gravity) if is_cushioned else 0.0

    def _level_round(self, body: RigidBody, walls: list[surroundings.Wall], up: np.ndarray) -> buoyancy.Level | None:
        points, is_walled = buoyancy.columns(body, up), surroundings.is_walled(walls, buoyancy.column_directions(up))
        level = buoyancy.level_of(points, self._look(body, body.centre + points.reshape(-1, 3)), is_walled, up)
        if level and len(body.hold):
            return replace(level, flooded=self._look(body, body.centre + body.hold @ body.turn.T).wetness.mean())
        return level

    def _look(self, body: RigidBody, points: np.ndarray) -> Findings:
        """The liquid at some points."""
        return probe(self._solids, self._liquid, points, 0 * points, body.rest.number, 0.0)

    def radiate(self, body: RigidBody, found: Findings, gravity: np.ndarray, time: float) -> None:
        if gravity.any():
            up = -gravity / np.linalg.norm(gravity)
            if area := radiation.water_line(body, found, up):
                ring = radiation.ring_round(body, area, up)
                radiation.damp(
                    body, found, area, ring, self._look(body, ring), gravity, time, 1 - buoyancy.smallness(body)
                )

    def drag(self, body: RigidBody, found: Findings, gravity: float, liquid: Resisting, time: float) -> None:
        """Implicit, so that no liquid is too thick.

        It acts on the twist that pressure and contacts will leave. The body's fall until then is no slip, and
        would be braked where it is wet: that would lift it, and turn one that is wet on one side.
        """
        inertia = body.inertia
        expected = np.linalg.solve(inertia, time * (body.pushed + body.borne))
        twist = body.twist + expected
        rows = velocity_rows(body.arms)
        normals, adhesion, dragged = body.normals @ body.turn.T, min(2 * body.rest.friction, 1), twist
        local = liquid(body.centre + body.arms + STANDOFF * normals) if callable(liquid) else None
        strength = local.bearing(gravity * np.cbrt(body.volume) / 4) if local else np.zeros(len(rows))
        for _ in range(_STICKING_ROUNDS if strength.any() else 1):
            way = found.flow - rows @ dragged
            slip = np.linalg.norm(way, axis=1) + 1e-6
            viscosity = local.viscosity * (slip / STANDOFF) ** -local.thinning if local else liquid
            grip = adhesion * (_DRAG * slip + _RIPPLE_DRAG * np.sqrt(gravity) + np.asarray(viscosity) / STANDOFF)
            grip += strength * (adhesion + (_PUNCH - adhesion) * np.abs((way * normals).sum(axis=1)) / slip) / slip
            impulses = np.minimum(time * body.areas * found.wetness * grip, _FIRMEST * body.mass)
            weighted = (rows * impulses[:, None, None]).reshape(-1, 6).T
            momentum = inertia @ twist + weighted @ found.flow.ravel()
            dragged = np.linalg.solve(inertia + weighted @ rows.reshape(-1, 6), momentum)
        body.twist = dragged - expected

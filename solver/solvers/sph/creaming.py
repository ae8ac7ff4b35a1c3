"""Liquids of nearly one density find their order by trading particles.

Under pressure SPH's particles pack, and bear a small shear: more than the buoyancy of oil in water. So a particle and a
heavier one above it swap all that they carry, as often as makes the lighter liquid rise like drops a cell wide
(flip/creaming.py). Each liquid keeps its number of particles.
"""

import numpy as np
import quadrants as qd

from ...particles.neighbours import Neighbours
from ...particles.storage import ParticleArrays, Particles
from ...runtime.kernels import Ints, Vec3, both, func, hash3, kernel, make_room, zeros
from ...runtime.timing import timed
from ..liquid.mixture import Liquids, drop_slip, number_of

# In cells: how far apart a pair may be, and the height that a particle gains if it trades with each of those above it
# in proportion to their steepness.
REACH, GAIN = 0.75, 1.35


class Creaming:
    def __init__(self, particles: Particles, liquids: Liquids) -> None:
        self._particles, self._liquids, self._partner = particles, liquids, zeros(qd.i32, 1)

    @timed("mixture")
    def trade(self, lists: Neighbours, gravity: np.ndarray, dt: float, substep: int) -> None:
        """Among the `now` particles. The first extra is the solver's, and stays."""
        particles = self._particles
        make_room(self._partner, particles.count)
        _trade(self._liquids, particles.now, particles.count, lists, self._partner, gravity * dt**2, dt, substep % 4099)


@func
def _chance(liquids: Liquids, own: int, other: int, offset: Vec3, fall: Vec3, dt: float) -> float:
    """The same from either side."""
    excess = 2.0 * (liquids.density[own] - liquids.density[other]) / (liquids.density[own] + liquids.density[other])
    spread = 0.5 * dt * (liquids.laws[own].x + liquids.laws[other].x)
    return drop_slip(excess, fall, spread) * fall.dot(offset.normalized(1e-9)) / GAIN


@kernel
def _trade(
    liquids: Liquids,
    particles: ParticleArrays,
    count: int,
    lists: Neighbours,
    partner: Ints,
    fall: Vec3,
    dt: float,
    seed: int,
) -> None:
    """Both of a pair draw the same lot, and trade if it is the best of each."""
    for i in range(count):
        own, chosen, best = number_of(liquids, particles, i), i, 1.0
        for entry in range(lists.span[i][0], lists.span[i][1]):
            other = lists.other[entry]
            theirs, offset = number_of(liquids, particles, other), particles.position[other] - particles.position[i]
            if both(liquids.phase[theirs] != liquids.phase[own], offset.norm_sqr() < REACH**2):
                chance = _chance(liquids, own, theirs, offset, fall, dt)
                lot = 0.5 + 0.5 * hash3((qd.min(i, other) + 7919 * qd.abs(i - other) + 65537 * seed) & 0x3FFFFFFF).x
                if both(chance > 0.0, lot < best * chance):
                    chosen, best = other, lot / chance
        partner[i] = chosen
    for i in range(count):
        other = partner[i]
        for place in range(1, qd.select(both(other > i, partner[other] == i), liquids.stride, 0)):
            mine, theirs = liquids.stride * i + place, liquids.stride * other + place
            kept = particles.extra[mine]
            particles.extra[mine] = particles.extra[theirs]
            particles.extra[theirs] = kept

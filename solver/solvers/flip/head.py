"""A drink's head: a light, thick liquid of its own, which is born where the drink is checked, and bursts in time.

A particle that loses speed gives foam in proportion. So a pour makes a share of its own volume that goes by how hard it
lands, on any grid. The foam rises as any lighter liquid does (creaming.py), piles up, and may run over.
"""

import math

import numpy as np
import quadrants as qd

from ...grid.layout import Grid, cell_at, index_of
from ...particles.coverage import GONE
from ...particles.storage import ParticleArrays
from ...runtime.kernels import Ints, Static, Vec3, both, hash3, kernel, ramp
from ...runtime.timing import timed
from ...scene.liquids import enlargement
from ..liquid.body import Liquid
from ..liquid.mixture import NUMBER, Liquids, number_of
from ..projection.step import Step

# At a Head of 1, the foam's volume over the drink's, for each m/s that is lost. Slower drink than this makes none.
YIELD, GENTLE = 0.25, 0.2
# The shares of foam in a cell between which its drink stops making more.
SATURATED = (0.3, 0.6)


class Head:
    def __init__(self, liquid: Liquid, full: Ints) -> None:
        """Nothing is born in cells that are `full`."""
        self._liquid, self._full, scale = liquid, full, enlargement(liquid.scene)
        self._second = math.sqrt(scale)
        self._speed = self._second / liquid.space.cell_size
        """The scene's seconds in a real one, and its cells a second in a real m/s."""

    @timed("head")
    def exchange(self, step: Step) -> int:
        """Among the `next` particles. Returns how many have burst."""
        liquid, settings = self._liquid, self._liquid.inputs.liquid
        particles, liquids, seed = liquid.particles, liquid.mixture.liquids, (step.number * 7919) % 1_000_003
        given = particles.grid, liquids, self._full, particles.count
        rates = step.delta_v, YIELD * settings.head / self._speed, GENTLE * self._speed, seed, particles.extras
        count = particles.count
        particles.add(lambda *room: _foam_up(*given, *room, *rates))
        share = -np.expm1(-step.dt / (settings.head_life * self._second))
        return _burst(liquids, particles.next, count, float(share), seed + 1)

    def count(self) -> int:
        particles = self._liquid.particles
        return _count(self._liquid.mixture.liquids, particles.now, particles.count)


@kernel
def _foam_up(
    grid: Grid,
    liquids: Liquids,
    full: Ints,
    count: int,
    before: ParticleArrays,
    after: ParticleArrays,
    first: int,
    delta_v: Vec3,
    gain: float,
    gentle: float,
    seed: int,
    extras: Static,
) -> int:
    """Add particles from `first` on, as far as there is room, and return how many there would then be. Speed that
    gravity takes is no loss."""
    total, foam = first, liquids.count - 1
    for i in range(count):
        velocity, cell = before.velocity[i], index_of(grid, cell_at(grid, before.position[i]))
        loss = qd.min(velocity.norm(), (velocity + delta_v).norm()) - qd.max(after.velocity[i].norm(), gentle)
        if both(loss > 0.0, both(liquids.phase[number_of(liquids, before, i)] == 0, full[cell] == 0)):
            room = ramp(liquids.shares[foam * grid.size + cell], SATURATED[1], SATURATED[0])
            if 0.5 + 0.5 * hash3(i + seed).x < gain * loss * room:
                child = qd.atomic_add(total, 1)
                if child < before.position.shape[0]:
                    before.position[child], after.velocity[child] = before.position[i], after.velocity[i]
                    after.position[child] = qd.math.mix(before.position[i], after.position[i], 0.5)
                    for k in qd.static(range(extras)):
                        after.extra[extras * child + k] = after.extra[extras * i + k]
                    after.extra[extras * child + liquids.place][NUMBER] = foam
    return total


@kernel
def _burst(liquids: Liquids, particles: ParticleArrays, count: int, share: float, seed: int) -> int:
    """A share of the foam. Two draws resolve the small one of a single substep."""
    burst = 0
    for i in range(count):
        if number_of(liquids, particles, i) == liquids.count - 1:  # noqa: SIM102  (`and` has no short cut)
            if (0.5 + 0.5 * hash3(i + seed).yz).max() < qd.sqrt(share):
                particles.position[i] = GONE
                burst += 1
    return burst


@kernel
def _count(liquids: Liquids, particles: ParticleArrays, count: int) -> int:
    total = 0
    for i in range(count):
        total += qd.select(number_of(liquids, particles, i) == liquids.count - 1, 1, 0)
    return total

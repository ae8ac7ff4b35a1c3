"""Liquids that do not mix come apart within a cell too, where they share one velocity.

A particle in the minority stands for a drop, which rises or sinks through the rest at its terminal speed, as in a
mixture model (Manninen, Taivassalo and Kallio 1996). The rest makes way when the density is evened out.
"""

import quadrants as qd

from ...grid.layout import Grid, block_at, cell_at, centre_stencil, corner_weight, index_of
from ...particles.storage import ParticleArrays, Particles
from ...runtime.kernels import Vec3, kernel, ramp
from ...runtime.timing import timed
from ..liquid.mixture import Liquids, drop_slip, number_of
from ..projection.fields import Fields


@timed("mixture")
def cream(particles: Particles, liquids: Liquids, fields: Fields, gravity: Vec3, dt: float) -> None:
    """Move the particles' `next` places."""
    _cream(particles.grid, liquids, fields, particles.now, particles.next, particles.count, gravity * dt**2)


@kernel
def _cream(
    grid: Grid, liquids: Liquids, fields: Fields, before: ParticleArrays, after: ParticleArrays, count: int, fall: Vec3
) -> None:
    """`fall` is gravity times the substep squared."""
    for i in range(count):
        point, own = before.position[i], number_of(liquids, before, i)
        cell = index_of(grid, cell_at(grid, point))
        if liquids.shares[own * grid.size + cell] < 0.9 * fields.volume[cell]:
            base, fraction = centre_stencil(grid, point)
            around, alike, others, mass = block_at(grid, cell, base - cell_at(grid, point)), 0.0, 1e-9, 0.0
            for number in range(liquids.count):
                share = 0.0
                for corner in qd.static(range(8)):
                    share += corner_weight(fraction, corner) * liquids.shares[number * grid.size + around[corner]]
                if liquids.phase[number] == liquids.phase[own]:
                    alike += share
                else:
                    others, mass = others + share, mass + share * liquids.density[number]
            excess = (liquids.density[own] * others - mass) / qd.max(mass, 1e-9)
            slip = drop_slip(excess, fall, fields.spread[cell])
            after.position[i] = after.position[i] + ramp(others / (alike + others), 0.5, 0.65) * slip * fall

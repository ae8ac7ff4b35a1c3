"""A thread of thick liquid gets thinner as it is drawn out.

Under a cell's width it has no pressure to do that. Its particles would keep their places across it, and fray into
beads. So there they draw together by as much as the flow parts them.
"""

import quadrants as qd

from ...grid.layout import Grid, cell_at, face_of, index_of, shifted
from ...particles.storage import ParticleArrays, Particles
from ...runtime.kernels import Int3, Ints, Vec3, kernel, ramp
from ...runtime.timing import timed
from ..projection.fields import KNOWN, VELOCITY, Fields

# In cells: how far a particle's neighbours count.
REACH = 1.4
# A particle sees only part of the way to the thread's middle.
GAIN = 2.0
LEAST_SPREAD = 0.2
"""Thinner liquid does break into drops."""


@timed("viscosity")
def neck(particles: Particles, fields: Fields, near: Ints, dt: float) -> None:
    """Move the particles' `next` places, except `near` walls, where a film would gather into lumps."""
    _neck(particles.grid, fields, near, particles.start, particles.now, particles.next, particles.count, dt)


@kernel
def _neck(
    grid: Grid,
    fields: Fields,
    near: Ints,
    start: Ints,
    before: ParticleArrays,
    after: ParticleArrays,
    count: int,
    dt: float,
) -> None:
    for i in range(count):
        point = before.position[i]
        cell, parting = index_of(grid, cell_at(grid, point)), 0.0
        share = ramp(fields.fill[cell], 0.6, 0.45) * ramp(fields.spread[cell], LEAST_SPREAD, 2.0) * (near[cell] == 0)
        for axis in range(qd.select(share > 0.0, 3, 0)):
            low, high = fields.faces[face_of(grid, cell, axis, 0)], fields.faces[face_of(grid, cell, axis, 1)]
            parting += low[KNOWN] * high[KNOWN] * (high[VELOCITY] - low[VELOCITY]) * dt
        way, weights = Vec3(0.0), 1e-6
        for row in range(qd.select(parting > 1e-4, 9, 0)):
            middle = shifted(grid, cell, Int3(0, row % 3 - 1, row // 3 - 1))
            for other in range(start[middle - 1], start[middle + 2]):
                offset = before.position[other] - point
                weight = qd.max(1.0 - offset.norm_sqr() / REACH**2, 0.0)
                way, weights = way + weight * offset, weights + weight
        after.position[i] = after.position[i] + qd.math.clamp(GAIN * share * parting, 0.0, 0.7) * way / weights

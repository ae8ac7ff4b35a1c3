"""Surface tension gathers liquid that is too thin for the grid into rims, strings and drops.

The grid's tension fades out under a cell's width, and would leave a torn sheet as a cloud of specks. A free edge of a
sheet goes back at √(2 tension / (density thickness)) (Taylor 1959, Culick 1960). So at that speed a thin particle goes
towards those round it, if they lie to one side. Within a whole sheet they do not.
"""

import math

import numpy as np
import quadrants as qd

from ...grid.layout import Grid, cell_at, index_of
from ...particles.storage import ParticleArrays
from ...runtime.kernels import Floats, Int3, Ints, Vec3, kernel, ramp
from ...runtime.timing import timed
from ..liquid.body import Liquid

# In cells: how far a particle's neighbours count, and by how much their middle may be off in a whole sheet.
REACH, EVEN = 2.4, 0.3
# The fills between which the grid takes over, and the thickness in cells of a sheet of single particles.
THIN, THICKNESS = (0.2, 0.4), 0.25
# The neighbours' weights: a sheet that is THIN has the first. The outermost particles of a drop that the grid can round
# have a low fill too, but more than the second.
FEW = (19.0, 30.0)
# Tension over gravity, in cells. Under the first a particle is a larger drop than tension could hold together.
CAPILLARY = (0.05, 0.5)


@timed("tension")
def bead(liquid: Liquid, fill: Floats, dt: float) -> None:
    """Move the particles' `next` places, except near colliders, which thin liquid wets. Thick liquid goes no faster
    than tension / viscosity, and what stands does not go at all."""
    particles, tension, near, mixture = liquid.particles, liquid.tension, liquid.solids.cut_cells.near, liquid.mixture
    share = float(np.interp(tension / max(liquid.acceleration, 1e-9), CAPILLARY, (0, 1)))
    if share and not (mixture.has_heat or any(one.yield_stress or one.friction_angle for one in mixture.settings)):
        way = share * dt / (math.sqrt(THICKNESS / (2 * tension)) + float(mixture.viscosities.min()) / tension)
        _bead(particles.grid, fill, near, particles.start, particles.now, particles.next, particles.count, way)


@kernel
def _bead(
    grid: Grid,
    fill: Floats,
    near: Ints,
    start: Ints,
    before: ParticleArrays,
    after: ParticleArrays,
    count: int,
    farthest: float,
) -> None:
    for i in range(count):
        point = before.position[i]
        cell = index_of(grid, cell_at(grid, point))
        share = ramp(fill[cell], THIN[1], THIN[0]) * (near[cell] == 0)
        if share > 0.0:
            way, weights, low, high = Vec3(0.0), 1e-6, cell_at(grid, point - 2.0), cell_at(grid, point + 2.0)
            for z, y in qd.ndrange((low.z, high.z + 1), (low.y, high.y + 1)):
                first, last = index_of(grid, Int3(low.x, y, z)), index_of(grid, Int3(high.x, y, z))
                for other in range(start[first], start[last + 1]):
                    offset = before.position[other] - point
                    weight = qd.max(1.0 - offset.norm_sqr() / REACH**2, 0.0) ** 2
                    way, weights = way + weight * offset, weights + weight
            share *= ramp(weights, FEW[1], FEW[0])
            length = qd.math.clamp(way.norm() / weights - EVEN, 0.0, farthest)
            after.position[i] = after.position[i] + share * length * way.normalized(1e-9)

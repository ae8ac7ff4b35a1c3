"""How a thick liquid's particles stay on a collider that it wets.

The grid gives all particles in a cell beside a wall nearly one velocity, so they would slide off together and leave it
bare. In truth what touches the wall does not move, so the lowest particle of each patch stays. And a film has no
pressure to hold it together.
"""

import quadrants as qd

from ...colliders.cut_cells import (
    CutCells,
    nearest_wall,
    wall_foot,
    wall_friction,
    wall_normal,
    wall_owner,
    wall_velocity,
)
from ...grid.layout import Grid, cell_at, index_of, shifted
from ...particles.films import Depths, film_at
from ...particles.friction import viscous_grip
from ...particles.storage import ParticleArrays
from ...runtime.kernels import Int3, Ints, Vec3, func, kernel, ramp
from ..projection.fields import Fields

# A film passes into liquid that has a pressure between these depths in cells, and these volumes of a cell.
FILM, LAYER = 0.6, 1.0
SPARSE, DENSE = 0.4, 0.7
# In cells: the radius of a patch, the greatest height from which its particle is taken, and where that is laid.
PATCH, WITHIN, LAID = 0.65, 0.9, 0.06


@func
def _is_lowest(grid: Grid, start: Ints, particles: ParticleArrays, i: int, outwards: Vec3) -> bool:
    """Of two that are level, as those of a fill are, the first counts as lower."""
    point, is_lowest, row = particles.position[i], True, 0
    while is_lowest and row < 9:
        middle = shifted(grid, index_of(grid, cell_at(grid, point)), (Int3(0, row, row // 3) + 1) % 3 - 1)
        for other in range(start[middle - 1], start[middle + 2]):
            offset = particles.position[other] - point
            rise = outwards.dot(offset)
            if offset.norm_sqr() - rise**2 < PATCH**2 and -WITHIN < rise < qd.select(other < i, 1e-4, -1e-4):
                is_lowest = False
        row += 1
    return is_lowest


@kernel
def cling(
    grid: Grid,
    fields: Fields,
    cut_cells: CutCells,
    depths: Depths,
    start: Ints,
    before: ParticleArrays,
    after: ParticleArrays,
    count: int,
    dt: float,
) -> None:
    """Change the particles' places `after`."""
    for i in range(count):
        point, target = before.position[i], after.position[i]
        cell = index_of(grid, cell_at(grid, point))
        if cut_cells.near[cell]:
            if fields.volume[cell] < DENSE:
                height, normal, depth = film_at(grid, cut_cells, depths, point)
                hold = ramp(depth, LAYER, FILM) * ramp(fields.volume[cell], DENSE, SPARSE)
                target -= 0.5 * hold * qd.max(height - qd.max(depth, 4.0 * LAID), 0.0) * normal
            wall = nearest_wall(grid, cut_cells, point)
            if wall >= 0:
                outwards = wall_normal(cut_cells, wall)
                over = outwards.dot(point - wall_foot(cut_cells, wall))
                outwards, over = qd.select(over < 0.0, -outwards, outwards), qd.abs(over)
                grip = viscous_grip(wall_friction(cut_cells, wall)) * ramp(fields.spread[cell], 0.02, 0.3)
                if depths.wetted[wall_owner(cut_cells, wall)] and over < WITHIN and grip > 0.0:  # noqa: SIM102
                    if _is_lowest(grid, start, before, i, outwards):
                        # It sinks no faster than it would have slid, so that what stands keeps its shape.
                        held = point + dt * wall_velocity(cut_cells, wall)
                        held -= qd.math.clamp(over - LAID, 0.0, (target - held).norm()) * outwards
                        target = qd.math.mix(target, held, grip)
            after.position[i] = target

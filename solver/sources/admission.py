"""Where there is room for a new particle."""

import quadrants as qd

from ..colliders.cut_cells import BURIED, CutCells, side_of
from ..colliders.triangles import Triangles
from ..grid.layout import Grid, cell_at, index_of, is_inner
from ..particles.storage import ParticleArrays
from ..runtime.kernels import Int3, Ints, Static, Vec3, Vec3s, both, func

CLEARANCE = 0.4
"""In cells. Liquid is laid on no site that has a particle this near: less than the lattice's spacing of a half, and
about as far as any point in liquid is from a particle."""


@func
def is_clear(grid: Grid, start: Ints, present: Vec3s, point: Vec3, clearance: float) -> bool:
    clear = True
    if clearance > 0.0:
        low, high = cell_at(grid, point - clearance), cell_at(grid, point + clearance)
        for z, y in qd.ndrange((low.z, high.z + 1), (low.y, high.y + 1)):
            for other in range(start[index_of(grid, Int3(low.x, y, z))], start[index_of(grid, Int3(high.x, y, z)) + 1]):
                if (present[other] - point).norm_sqr() < clearance * clearance:
                    clear = False
    return clear


@func
def has_room(
    grid: Grid, triangles: Triangles, cut_cells: CutCells, start: Ints, full: Ints, point: Vec3, crowd: int
) -> int:
    """-1 in a solid or outside the tiles, 0 in a cell that is `full` or has a `crowd` of particles, and else 1."""
    cell, answer = cell_at(grid, point), -1
    index = index_of(grid, cell)
    if is_inner(grid, index) and side_of(grid, triangles, cut_cells, cell, point) & ~BURIED:
        answer = qd.select(both(full[index] == 0, start[index + 1] - start[index] < crowd), 1, 0)
    return answer


@func
def bear(
    born: ParticleArrays,
    moved: ParticleArrays,
    particle: int,
    origin: Vec3,
    place: Vec3,
    velocity: Vec3,
    extras: Static,
) -> None:
    born.position[particle], moved.position[particle], moved.velocity[particle] = origin, place, velocity
    for k in qd.static(range(extras)):
        moved.extra[particle * extras + k] = Vec3(0.0)

"""Which cells a particle near a wall may exchange anything with.

Its *sight* is a bit for each of the eight cells round it that stands for its own side of the wall. Side and sight
are kept in the particles' `slots`, and only for particles in cells that are near a wall.
"""

import numpy as np

from ..colliders.passages import Passages
from ..colliders.sides import WHOLE, Sides, carried, side_of
from ..colliders.solids import Solids
from ..colliders.triangles import Triangles
from ..grid.layout import Grid, cell_at, cell_of, centre_stencil, corner_offset, index_of, shifted
from ..grid.scan import share, shares
from ..runtime.kernels import Int2s, Ints, Static, Vec3, Vec3s, func, kernel
from ..runtime.timing import timed
from .storage import Particles


def look_around(particles: Particles, solids: Solids, substep: int, gravity: np.ndarray) -> None:
    """Find the particles' sides, let the cells that walls divide choose theirs, and find the particles' sights."""
    if solids.present:
        _place(particles, solids, substep)
    solids.open_passages(substep, gravity)
    if solids.present:
        _look(particles, solids)


@func
def sight_of(grid: Grid, near: Static, slots: Static, particle: int, point: Vec3) -> int:
    sight = WHOLE
    if near[index_of(grid, cell_at(grid, point))]:
        sight = slots[particle][1]
    return sight


@timed("collide")
def _place(particles: Particles, solids: Solids, substep: int) -> None:
    position, passages = particles.now.position, solids.passages
    _find_sides(
        solids.grid, solids.triangles, solids.sides, passages, substep, position, particles.start, particles.slots
    )


@timed("collide")
def _look(particles: Particles, solids: Solids) -> None:
    _find_sights(
        solids.grid, solids.sides.near, solids.passages, particles.now.position, particles.start, particles.slots
    )


@kernel
def _find_sides(
    grid: Grid,
    triangles: Triangles,
    sides: Sides,
    passages: Passages,
    substep: int,
    position: Vec3s,
    start: Ints,
    slots: Int2s,
) -> None:
    for number in range(shares(grid.size)):
        begin, end = share(number, grid.size)
        for index in range(begin, end):
            if sides.near[index]:
                reached = 0
                for i in range(start[index], start[index + 1]):
                    side = side_of(grid, triangles, sides, cell_of(grid, index), position[i])
                    slots[i][0] = side
                    reached |= side
                passages.occupied[index] = reached
                for corner in range(8):
                    if (reached >> corner) & 1:
                        passages.wet[shifted(grid, index, corner_offset(corner))] = substep


@kernel
def _find_sights(grid: Grid, near: Ints, passages: Passages, position: Vec3s, start: Ints, slots: Int2s) -> None:
    for number in range(shares(grid.size)):
        begin, end = share(number, grid.size)
        for index in range(begin, end):
            if near[index]:
                for i in range(start[index], start[index + 1]):
                    base, _fraction = centre_stencil(grid, position[i])
                    sight = 0
                    for corner in range(8):
                        offset = base + corner_offset(corner) - cell_of(grid, index)
                        if carried(slots[i][0] & WHOLE, offset) & passages.side[shifted(grid, index, offset)]:
                            sight |= 1 << corner
                    slots[i][1] = sight

"""Which cells a particle near a wall may exchange anything with.

Its *visibility* mask has a bit for each of the eight cells round it that stands for its own side of the wall. Side and
mask are kept in the particles' `slots`, and only for particles in cells that are near a wall.
"""

import numpy as np

from ..colliders.cut_cells import WHOLE, CutCells, carried, side_of
from ..colliders.face_fractions import FaceFractions
from ..colliders.solids import Solids
from ..colliders.triangles import Triangles
from ..grid.layout import Grid, cell_at, cell_of, centre_stencil, corner_offset, index_of, shifted
from ..grid.scan import share, shares
from ..runtime.kernels import Int2s, Ints, Static, Vec3, Vec3s, func, kernel
from ..runtime.timing import timed
from .storage import Particles


def find_visibility(particles: Particles, solids: Solids, substep: int, gravity: np.ndarray) -> None:
    """Find the particles' sides, let the cells that walls divide choose theirs, and find the particles' masks."""
    if solids.present:
        _place(particles, solids, substep)
    solids.update_fractions(substep, gravity)
    if solids.present:
        _look(particles, solids)


@func
def visibility_of(grid: Grid, near: Static, slots: Static, particle: int, point: Vec3) -> int:
    visibility = WHOLE
    if near[index_of(grid, cell_at(grid, point))]:
        visibility = slots[particle][1]
    return visibility


@func
def visibility_at(grid: Grid, sides: Static, cell: int, side: int, point: Vec3) -> int:
    """The mask of a point that is on a side of a cell, given the `sides` that the cells stand for."""
    base, _fraction = centre_stencil(grid, point)
    visibility = 0
    for corner in range(8):
        offset = base + corner_offset(corner) - cell_of(grid, cell)
        if carried(side & WHOLE, offset) & sides[shifted(grid, cell, offset)]:
            visibility |= 1 << corner
    return visibility


@timed("collide")
def _place(particles: Particles, solids: Solids, substep: int) -> None:
    position, fractions = particles.now.position, solids.fractions
    _find_sides(
        solids.grid, solids.triangles, solids.cut_cells, fractions, substep, position, particles.start, particles.slots
    )


@timed("collide")
def _look(particles: Particles, solids: Solids) -> None:
    _find_masks(
        solids.grid, solids.cut_cells.near, solids.fractions, particles.now.position, particles.start, particles.slots
    )


@kernel
def _find_sides(
    grid: Grid,
    triangles: Triangles,
    cut_cells: CutCells,
    fractions: FaceFractions,
    substep: int,
    position: Vec3s,
    start: Ints,
    slots: Int2s,
) -> None:
    for number in range(shares(grid.size)):
        begin, end = share(number, grid.size)
        for index in range(begin, end):
            if cut_cells.near[index]:
                reached = 0
                for i in range(start[index], start[index + 1]):
                    side = side_of(grid, triangles, cut_cells, cell_of(grid, index), position[i])
                    slots[i][0] = side
                    reached |= side
                fractions.occupied[index] = reached
                for corner in range(8):
                    if (reached >> corner) & 1:
                        fractions.wet[shifted(grid, index, corner_offset(corner))] = substep


@kernel
def _find_masks(grid: Grid, near: Ints, fractions: FaceFractions, position: Vec3s, start: Ints, slots: Int2s) -> None:
    for number in range(shares(grid.size)):
        begin, end = share(number, grid.size)
        for index in range(begin, end):
            if near[index]:
                for i in range(start[index], start[index + 1]):
                    slots[i][1] = visibility_at(grid, fractions.side, index, slots[i][0], position[i])

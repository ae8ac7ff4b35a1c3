"""Which cells a particle near a wall may exchange anything with.

Its *visibility* mask has a bit for each of the eight cells round it that stands for its own side of the wall. Side and
mask are kept in the particles' `masks`, and only for particles in cells that are near a wall.

With liquid on both sides of a thin wall, a cut cell stands for only one. No pressure holds up the particles on the
other, so a floor would gather any number of them. Those that do not fit there are marked as SURPLUS.
"""

import numpy as np
import quadrants as qd

from ..colliders.cut_cells import WHOLE, CutCells, carried, half_cell_side, side_of
from ..colliders.face_fractions import FaceFractions
from ..colliders.solids import Solids
from ..colliders.triangles import Triangles
from ..grid.layout import Grid, cell_at, cell_of, centre_stencil, corner_offset, corner_weight, index_of, shifted
from ..grid.scan import share, shares
from ..runtime.kernels import Ints, Static, Vec3, Vec3s, func, kernel
from ..runtime.timing import timed
from .storage import Particles

SURPLUS = 256
"""A further bit of the mask."""
# The lower bits hold the side, or BURIED.
_MASK_SHIFT = 16


def find_visibility(particles: Particles, solids: Solids, substep: int, gravity: np.ndarray) -> None:
    """Find the particles' sides, let the cells that walls divide choose theirs, and find the particles' masks.

    The cells' choice also brings the solids' face fractions up to date, which P2G and the pressure solve read.
    Wet corners are stamped with the `substep`, by which the search for trapped air knows them.
    """
    if solids.present:
        _place(particles, solids, substep)
    solids.update_fractions(substep, gravity)
    if solids.present:
        _look(particles, solids)


@func
def visibility_of(grid: Grid, near: Static, masks: Static, particle: int, point: Vec3) -> int:
    visibility = WHOLE
    if near[index_of(grid, cell_at(grid, point))]:
        visibility = masks[particle] >> _MASK_SHIFT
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
        solids.grid, solids.triangles, solids.cut_cells, fractions, substep, position, particles.start, particles.masks
    )


@timed("collide")
def _look(particles: Particles, solids: Solids) -> None:
    _find_masks(
        solids.grid, solids.cut_cells, solids.fractions, particles.now.position, particles.start, particles.masks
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
    masks: Ints,
) -> None:
    for number in range(shares(grid.size)):
        begin, end = share(number, grid.size)
        for index in range(begin, end):
            if cut_cells.near[index]:
                reached = 0
                for i in range(start[index], start[index + 1]):
                    side = side_of(grid, triangles, cut_cells, cell_of(grid, index), position[i])
                    masks[i] = side
                    reached |= side
                fractions.occupied[index] = reached
                for corner in range(8):
                    if (reached >> corner) & 1:
                        fractions.wet[shifted(grid, index, corner_offset(corner))] = substep


@func
def _room(cut_cells: CutCells, cell: int, side: int) -> int:
    """How many particles a fill would put on a side of a cut cell, and at least two."""
    room = 0
    for corner in qd.static(range(8)):
        room += qd.select(half_cell_side(cut_cells, cell, corner) == side, 1, 0)
    return qd.max(room, 2)


@func
def towards_visible(grid: Grid, point: Vec3, side: int, visibility: int) -> Vec3:
    """The way from a point to the centres of the cells that it sees, weighted as in interpolation. If it sees none, to
    the corners of its own side, from where it will."""
    _base, fraction = centre_stencil(grid, point)
    way, weights, mask = Vec3(0.0), 1e-9, visibility
    if visibility & WHOLE == 0:
        fraction, mask = point - cell_at(grid, point), side
    for corner in range(8):
        weight = corner_weight(fraction, corner) * ((mask >> corner) & 1)
        way, weights = way + weight * (corner_offset(corner) - fraction), weights + weight
    return way / weights


@kernel
def _find_masks(
    grid: Grid, cut_cells: CutCells, fractions: FaceFractions, position: Vec3s, start: Ints, masks: Ints
) -> None:
    for number in range(shares(grid.size)):
        begin, end = share(number, grid.size)
        for index in range(begin, end):
            if cut_cells.near[index]:
                hidden = 0
                for i in range(start[index], start[index + 1]):
                    side = masks[i] & WHOLE
                    visibility = visibility_at(grid, fractions.side, index, side, position[i])
                    if side != 0 and side & fractions.side[index] == 0:
                        hidden += 1
                        visibility |= qd.select(hidden > _room(cut_cells, index, side), SURPLUS, 0)
                    masks[i] = masks[i] | visibility << _MASK_SHIFT

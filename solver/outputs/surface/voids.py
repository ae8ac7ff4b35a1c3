"""Drawing as liquid the voids that no air has got into.

Particles lag behind a fast paddle, and overshoot a pipe's lip. The pressure solve counts the gaps as liquid
(solvers/projection/air.py), and a surface made from the particles alone would show them as bubbles.
"""

import quadrants as qd

from ...colliders.cut_cells import OPEN, SOLID, CutCells, carried, lattice_side
from ...grid.layout import Grid, cell_of, corner_offset, counts, index_of, is_deep, shifted
from ...grid.scan import share, shares
from ...runtime.kernels import Floats, Int3, Ints, Static, both, either, func, kernel
from ...scene.limits import PARTICLES_PER_CELL
from .lattice import POINTS

REACH = 3
"""In cells: how far air can have come in the latest substep."""


@func
def _is_far_from_air(grid: Grid, sides: Ints, pressure: Floats, place: Int3) -> bool:
    """Whether all cells round a place were liquid or solid, and some were liquid."""
    low, high = qd.max(place - REACH, 0), qd.min(place + REACH + 1, counts(grid))
    has_air, has_liquid = False, False
    for z, y in qd.ndrange((low.z, high.z), (low.y, high.y)):
        row = index_of(grid, Int3(low.x, y, z))
        for cell in range(row, row + high.x - low.x):
            has_air = either(has_air, both(sides[cell] != 0, pressure[cell] == 0.0))
            has_liquid = either(has_liquid, pressure[cell] != 0.0)
        if has_air:
            break
    return both(has_liquid, not has_air)


@func
def _leads_into_the_open(grid: Grid, cut_cells: CutCells, cell: int, side: int) -> bool:
    """A side that does not may be the dry inside of a thin pipe."""
    leads = both(cut_cells.kind[cell] == OPEN, side != 0)
    for face in range(6):
        offset = (2 * (face & 1) - 1) * corner_offset(1 << (face >> 1))
        leads = either(leads, both(carried(side, offset) != 0, cut_cells.kind[shifted(grid, cell, offset)] == OPEN))
    return leads


@kernel
def fill_voids(
    grid: Grid,
    cut_cells: CutCells,
    sides: Ints,
    pressure: Floats,
    start: Ints,
    full: Ints,
    density: Floats,
    crowd: Floats,
    has_deep: Static,
) -> None:
    """Set the lattice's `density` in the voids, and the `crowd` round them. `sides` and `pressure` are those of the
    latest substep, which is zero wherever there was no liquid. If that `has_deep` cells, those that are `full` are
    no voids."""
    for number in range(shares(grid.size - 1)):
        first, last = share(number, grid.size - 1)
        for cell in range(first, last):
            was_wet = either(pressure[cell] != 0.0, both(sides[cell] == 0, cut_cells.kind[cell] != SOLID))
            is_bare = both(2 * (start[cell + 1] - start[cell]) < PARTICLES_PER_CELL, is_deep(grid, cell))
            if qd.static(has_deep):
                is_bare = both(is_bare, full[cell] == 0)
            if both(was_wet, is_bare):  # noqa: SIM102  (`and` has no short cut)
                if _is_far_from_air(grid, sides, pressure, cell_of(grid, cell)):
                    for corner in range(POINTS):
                        side = lattice_side(grid, cut_cells, 2 * cell_of(grid, cell) + corner_offset(corner))
                        if _leads_into_the_open(grid, cut_cells, cell, side):
                            density[POINTS * cell + corner] = 1.0
                    for z, y, x in qd.ndrange((-1, 2), (-1, 2), (-1, 2)):
                        near = qd.math.clamp(cell_of(grid, cell) + Int3(x, y, z), 0, counts(grid) - 1)
                        qd.atomic_max(crowd[index_of(grid, near)], 27.0 * PARTICLES_PER_CELL)

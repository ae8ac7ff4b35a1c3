"""How a thick liquid moves where it is a film on a collider, and thinner than a cell.

A film of depth h drains at g h² / 3 over its viscosity. The grid sees nothing thinner than its cells, and would let
every film run as fast as one of that depth. So a film counts as thicker, by the square of their ratio. Nor has it a
pressure to hold it together, so its particles are held on the wall.
"""

import quadrants as qd

from ...colliders.cut_cells import CutCells
from ...grid.layout import Grid, cell_of
from ...particles.films import DEEPEST, Depths, film_at
from ...runtime.kernels import Floats, func, kernel, ramp
from .fields import Fields

# In cells: the least depth that particles can tell.
THINNEST = 0.05


@func
def _slowing(depth: float) -> float:
    """It ends well before the greatest depth that is measured, which deep liquid may fall short of by chance."""
    return 1.0 + ramp(depth, 0.8 * DEEPEST, 0.6 * DEEPEST) / qd.max(depth, THINNEST) ** 2


@kernel
def thicken_films(grid: Grid, fields: Fields, cut_cells: CutCells, depths: Depths, thickness: Floats) -> None:
    """`thickness` is the logarithm of each cell's viscosity."""
    for i in range(fields.active.count[0]):
        cell = fields.active.cells[i]
        if cut_cells.near[cell] and fields.volume[cell] > 0.0:
            height, normal, depth = film_at(grid, cut_cells, depths, cell_of(grid, cell) + 0.5)
            if normal.any():
                # Liquid that merely comes near a wall is no film on it.
                is_film = ramp(fields.volume[cell] * ramp(height, depth, depth + 0.5), 0.35, 0.2)
                thickness[cell] = thickness[cell] + is_film * qd.log(_slowing(depth))

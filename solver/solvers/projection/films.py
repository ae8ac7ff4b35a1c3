"""How a thick liquid moves where it is a film on a collider, and thinner than a cell.

A film of depth h drains at g h² / 3 over its viscosity. The grid sees nothing thinner than its cells, and would let
every film run as fast as one of that depth. So a film counts as thicker, by the square of their ratio. Nor has it a
pressure to hold it together, so its particles are held on the wall.
"""

import quadrants as qd

from ...colliders.cut_cells import CutCells
from ...grid.layout import Grid, cell_at, cell_of, index_of
from ...particles.films import Depths, film_at
from ...particles.storage import ParticleArrays
from ...runtime.kernels import Floats, func, kernel, ramp
from .fields import Fields

# Depths in cells. The last of a film stays, since with fewer particles it would have holes. From the second on, the
# grid resolves a layer.
THINNEST, RESOLVED = 0.15, 1.4
# A film passes into liquid that has a pressure between these depths, and these fills.
FILM, LAYER = 0.6, 1.0
SPARSE, DENSE = 0.4, 0.7


@func
def _slowing(depth: float) -> float:
    return 1.0 + ramp(depth, RESOLVED, 0.0) / (depth**2 * ramp(depth, THINNEST, 2.0 * THINNEST) + 1e-4)


@kernel
def thicken_films(grid: Grid, fields: Fields, cut_cells: CutCells, depths: Depths, thickness: Floats) -> None:
    """`thickness` is the logarithm of each cell's viscosity."""
    for i in range(fields.active.count[0]):
        cell = fields.active.cells[i]
        if cut_cells.near[cell] and fields.volume[cell] > 0.0:
            height, normal, depth = film_at(grid, cut_cells, depths, cell_of(grid, cell) + 0.5)
            if normal.any():
                # Liquid that merely comes near a wall is no film on it.
                is_film = ramp(fields.volume[cell] * ramp(height, depth, depth + 0.5), DENSE * 0.5, 0.2)
                thickness[cell] = thickness[cell] + is_film * qd.log(_slowing(depth))


@kernel
def cling(
    grid: Grid,
    fields: Fields,
    cut_cells: CutCells,
    depths: Depths,
    before: ParticleArrays,
    after: ParticleArrays,
    count: int,
) -> None:
    """Bring the particles that have left a film back into it."""
    for i in range(count):
        point = before.position[i]
        cell = index_of(grid, cell_at(grid, point))
        if cut_cells.near[cell] and fields.volume[cell] < DENSE:
            height, normal, depth = film_at(grid, cut_cells, depths, point)
            hold = ramp(depth, LAYER, FILM) * ramp(fields.volume[cell], DENSE, SPARSE)
            after.position[i] = after.position[i] - 0.5 * hold * qd.max(height - qd.max(depth, THINNEST), 0.0) * normal

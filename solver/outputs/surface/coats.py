"""Films as whole, smooth coats.

A film has too few particles for a smooth density, and is thinner than the lattice. So it is put into the field by its
height over the wall, as deep as the lattice needs, and its vertices are then lowered to its true depth.
"""

import quadrants as qd

from ...colliders.cut_cells import CutCells, lattice_side
from ...colliders.triangles import Triangles
from ...grid.layout import Grid, cell_at, cell_of, corner_offset, index_of
from ...particles.films import EDGE, Depths, film_at
from ...runtime.kernels import kernel, ramp
from .crossings import from_walls
from .field import Field, off_contour
from .lattice import POINTS
from .mesh import FREE, VERTICES, Mesh, count_of

# Depths in cells: the least that is drawn, and the least that the lattice holds.
THINNEST, ON_LATTICE = 0.13, 0.7
# The field's rise over a cell, as at the surface of deep liquid.
SLOPE = 0.8


@kernel
def add_coats(grid: Grid, triangles: Triangles, cut_cells: CutCells, depths: Depths, field: Field) -> None:
    for i in range(field.cells.count[0]):
        cell = field.cells.cells[i]
        for member in range(qd.select(cut_cells.near[cell], POINTS, 0)):
            point, place = POINTS * cell + member, 2 * cell_of(grid, cell) + corner_offset(member)
            if field.value[point] < 0.4 and lattice_side(grid, cut_cells, place):
                _height, _normal, depth = film_at(grid, cut_cells, depths, 0.5 * place + 0.25)
                if depth > 0.0:
                    height = from_walls(grid, triangles, 0.5 * place + 0.25).norm()
                    coat = qd.min(SLOPE * (qd.math.clamp(depth, ON_LATTICE, 1.0) - height), 4.0 * (depth - EDGE))
                    is_film = ramp(depth, 1.1, 0.7) * ramp(field.peak[point], 1.0, 0.85) * ramp(height, 1.5, 1.2)
                    field.value[point] = off_contour(qd.math.mix(qd.max(field.value[point], coat), coat, is_film))
                    # So that no drop is drawn here, and the coat is smoothed as a pool is.
                    if height < 1.2:
                        field.peak[point] = 1.0


@kernel
def lower_coats(grid: Grid, triangles: Triangles, cut_cells: CutCells, depths: Depths, mesh: Mesh) -> None:
    for i in range(count_of(mesh, VERTICES)):
        point = mesh.position[i]
        if mesh.role[i] == FREE and cut_cells.near[index_of(grid, cell_at(grid, point))]:
            _height, _normal, depth = film_at(grid, cut_cells, depths, point)
            way = from_walls(grid, triangles, point)
            height, normal = way.norm(), way.normalized(1e-6)
            excess = ON_LATTICE - qd.math.clamp(depth, THINNEST, ON_LATTICE)
            share = ramp(height, 0.0, ON_LATTICE) * ramp(height, 2.0 * ON_LATTICE, 1.2 * ON_LATTICE)
            mesh.position[i] = point - ramp(depth, 0.0, 0.5 * EDGE) * share * excess * normal

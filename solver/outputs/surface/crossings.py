"""Whether a wall lies between two places that are close together."""

import quadrants as qd

from ...colliders.cut_cells import OPEN, CutCells
from ...colliders.triangles import END, NO_HIT, NONE, Triangles, cast
from ...grid.layout import Grid, cell_at, index_of
from ...runtime.kernels import Int3, Vec3, both, func


@func
def first_crossing(grid: Grid, triangles: Triangles, source: Vec3, target: Vec3) -> tuple[float, int]:
    """Where a short segment first crosses a triangle, and which."""
    low, high = cell_at(grid, qd.min(source, target)), cell_at(grid, qd.max(source, target))
    earliest, found = NO_HIT, NONE
    for z, y, x in qd.ndrange((low.z, high.z + 1), (low.y, high.y + 1), (low.x, high.x + 1)):
        share, _last, triangle = cast(triangles, index_of(grid, Int3(x, y, z)), source, target)
        if share < earliest:
            earliest, found = share, triangle
    return earliest, found


@func
def is_poked(grid: Grid, triangles: Triangles, cut_cells: CutCells, point: Vec3) -> bool:
    """Whether a wall reaches into a point's cell without parting its corners, as the edge of a turned tank does. Sides
    then tell nothing, and only a ray does."""
    cell = index_of(grid, cell_at(grid, point))
    return both(triangles.head[cell] != END, cut_cells.kind[cell] == OPEN)

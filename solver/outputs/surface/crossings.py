"""Whether a wall lies between two places that are close together, and how near one is."""

import quadrants as qd

from ...colliders.cut_cells import OPEN, CutCells
from ...colliders.triangles import END, NO_HIT, NONE, Triangles, at_start, cast, over_triangle, unit_normal
from ...grid.layout import Grid, cell_at, index_of, shifted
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


@func
def _from_segment(point: Vec3, a: Vec3, b: Vec3) -> Vec3:
    return point - a - (b - a) * qd.math.clamp((point - a).dot(b - a) / ((b - a).norm_sqr() + 1e-12), 0.0, 1.0)


@func
def from_walls(grid: Grid, triangles: Triangles, point: Vec3) -> Vec3:
    """The way to a point from the nearest wall in the cells round it. With none it is two cells long."""
    home, shortest = cell_at(grid, point), Vec3(0.0, 0.0, 2.0)
    for turn in range(27):
        offset = (Int3(turn, turn // 3, turn // 9) + 1) % 3 - 1
        if qd.max(qd.abs(point - home - offset - 0.5) - 0.5, 0.0).norm_sqr() < shortest.norm_sqr():
            entry = triangles.head[shifted(grid, index_of(grid, home), offset)]
            while entry != END:
                a, b, c = at_start(triangles, triangles.entries[entry][0])
                entry, normal = triangles.entries[entry][1], unit_normal(a, b, c)
                way = normal * normal.dot(point - a)
                if way.norm_sqr() < shortest.norm_sqr():
                    if not over_triangle(point, a, b, c, 0.0):
                        way = _from_segment(point, a, b)
                        for other in qd.static(range(2)):
                            found = _from_segment(point, c, b if qd.static(other) else a)
                            way = qd.select(found.norm_sqr() < way.norm_sqr(), found, way)
                    shortest = qd.select(way.norm_sqr() < shortest.norm_sqr(), way, shortest)
    return shortest

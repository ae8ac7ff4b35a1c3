"""Marching cubes (Lorensen and Cline 1987) on the lattice of half-size cells, over a list of the grid's cells.

Every point inside the surface must lie in a listed cell. A vertex belongs to the inside end of its edge, and a cube to
its first inside corner, so the surface is closed wherever the list ends.
"""

from dataclasses import dataclass

import quadrants as qd

from ...grid.layout import Grid, cell_of, corner_offset, index_of
from ...grid.scan import CellList, make_sums, scan, share, shares
from ...grid.tiling import Tiling
from ...runtime.kernels import Floats, Int3, Int3s, Ints, Vec3, Vec3s, both, func, kernel, uploaded
from ...runtime.tally import Tally, note, noted
from .cases import ROW, case_table
from .lattice import POINTS, moved, point_at
from .mesh import TRIANGLES, VERTICES


@dataclass(frozen=True)
class Cubes:
    cases: Ints
    first_vertex: Ints
    first_triangle: Ints
    """Both over the list, and one further."""
    edges: Int3s
    """Over the grid's cells that have vertices: the first of them, and then a bit for each edge that has one. The four
    lower points have six bits each in one number, and the four upper points in the other."""
    sums: Ints
    totals: Tally


def make_cubes(tiling: Tiling, totals: Tally) -> Cubes:
    cases = uploaded(qd.i32, case_table().ravel())
    return Cubes(cases, tiling.array(qd.i32), tiling.array(qd.i32), tiling.array(Int3), make_sums(), totals)


@func
def _crossed_edges(grid: Grid, values: Floats, level: float, point: int) -> int:
    """A bit for each neighbour that is outside, in the order -x, -y, -z, +x, +y, +z."""
    crossed = 0
    for high, axis in qd.static(qd.ndrange(2, 3)):
        neighbour = values[moved(grid, point, (2 * high - 1) * corner_offset(1 << axis))]
        crossed |= qd.select(neighbour > level, 0, 1 << (3 * high + axis))
    return crossed


@func
def _own_case(grid: Grid, values: Floats, level: float, point: int, corner: int) -> int:
    """The inside corners of the cube that has an inside point at `corner`, or 0 if an earlier one owns it."""
    case, lowest = 0, moved(grid, point, -corner_offset(corner))
    for other in qd.static(range(8)):
        case |= qd.select(values[moved(grid, lowest, corner_offset(other))] > level, 1 << other, 0)
    return qd.select(case & ((1 << corner) - 1), 0, case)


@func
def _near_surface(grid: Grid, values: Floats, level: float, first: int) -> bool:
    """Whether the 4×4×4 points round a cell lie on both sides."""
    least, most = values[first], values[first]
    for z in range(-1, 3):
        for y, x in qd.static(qd.ndrange((-1, 3), (-1, 3))):
            value = values[moved(grid, first, Int3(0, y, z)) + POINTS * (x >> 1) + (x & 1)]
            least, most = qd.min(least, value), qd.max(most, value)
    return least <= level < most


@kernel
def count_surface(grid: Grid, values: Floats, level: float, cells: CellList, cubes: Cubes) -> None:
    """Note how many VERTICES and TRIANGLES the surface round all values above `level` has, and number them."""
    for number in range(shares(cells.count[0])):
        begin, end = share(number, cells.count[0])
        for i in range(begin, end):
            first = POINTS * cells.cells[i]
            lower, upper, triangles = 0, 0, 0
            for member in range(qd.select(_near_surface(grid, values, level, first), 8, 0)):
                point = first + member
                if values[point] > level:
                    crossed = _crossed_edges(grid, values, level, point)
                    lower |= qd.select(member < 4, crossed << 6 * (member & 3), 0)
                    upper |= qd.select(member < 4, 0, crossed << 6 * (member & 3))
                    for corner in range((crossed & 7) + 1):
                        if corner & ~crossed == 0:
                            triangles += cubes.cases[ROW * _own_case(grid, values, level, point, corner)]
            cubes.first_vertex[i], cubes.first_triangle[i] = qd.math.popcnt(lower) + qd.math.popcnt(upper), triangles
            if lower | upper:
                cubes.edges[cells.cells[i]] = Int3(0, lower, upper)
    _number(cubes.first_vertex, cells, cubes, VERTICES)
    _number(cubes.first_triangle, cells, cubes, TRIANGLES)


@func
def _number(counts: Ints, cells: CellList, cubes: Cubes, which: int) -> None:
    scan(counts, cells.count[0] + 1, cubes.sums)
    note(cubes.totals, which, counts[cells.count[0]])


@func
def _vertex_on(grid: Grid, cubes: Cubes, lowest: Int3, name: int) -> int:
    """The number of a cube's vertex, from its name in the table of cases."""
    point, axis = lowest + corner_offset(name), name >> 3
    first, lower, upper = cubes.edges[index_of(grid, point >> 1)]
    before = (1 << 6 * (point.x & 1) + 12 * (point.y & 1) + 3 * (1 - (name >> axis & 1)) + axis) - 1
    return (
        first
        + qd.math.popcnt(lower & qd.select(point.z & 1, -1, before))
        + qd.math.popcnt(upper & before) * (point.z & 1)
    )


@kernel
def march(
    grid: Grid,
    values: Floats,
    level: float,
    cells: CellList,
    cubes: Cubes,
    vertices: Vec3s,
    triangles: Int3s,
) -> None:
    """After `count_surface`, if there is room: write the vertices, in the lattice's indices, and the triangles,
    anticlockwise from outside."""
    fits = both(
        noted(cubes.totals, VERTICES) <= vertices.shape[0], noted(cubes.totals, TRIANGLES) <= triangles.shape[0]
    )
    listed = qd.select(fits, cells.count[0], 0)
    for i in range(listed):
        cell, vertex = cells.cells[i], cubes.first_vertex[i]
        if cubes.first_vertex[i + 1] > vertex:
            cubes.edges[cell].x = vertex
            for member in range(8):
                point = 2 * cell_of(grid, cell) + corner_offset(member)
                crossed = qd.select(member < 4, cubes.edges[cell].y, cubes.edges[cell].z) >> 6 * (member & 3) & 63
                while crossed:
                    edge = qd.math.popcnt(~crossed & (crossed - 1))
                    step = qd.select(edge < 3, -corner_offset(1 << edge), corner_offset(1 << edge >> 3))
                    inside, outside = values[point_at(grid, point)], values[point_at(grid, point + step)]
                    vertices[vertex] = Vec3(point) + step * ((inside - level) / (inside - outside))
                    vertex, crossed = vertex + 1, crossed & (crossed - 1)
    for i in range(listed):
        triangle = cubes.first_triangle[i]
        for member in range(qd.select(cubes.first_triangle[i + 1] > triangle, 8, 0)):
            point = 2 * cell_of(grid, cells.cells[i]) + corner_offset(member)
            if values[point_at(grid, point)] > level:
                crossed = _crossed_edges(grid, values, level, point_at(grid, point))
                for corner in range((crossed & 7) + 1):
                    if corner & ~crossed == 0:
                        row = ROW * _own_case(grid, values, level, point_at(grid, point), corner)
                        for k in range(cubes.cases[row]):
                            for end in qd.static(range(3)):
                                name = cubes.cases[row + 1 + 3 * k + end]
                                triangles[triangle][end] = _vertex_on(grid, cubes, point - corner_offset(corner), name)
                            triangle += 1

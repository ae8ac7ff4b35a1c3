"""The colliders' triangles, listed by the cells that they touch during a substep, and what hits them."""

from dataclasses import dataclass

import quadrants as qd

from ..grid.layout import BORDER, TILE, Grid, index_of
from ..runtime.kernels import Floats, Int2s, Int3, Int4s, Ints, Vec3, Vec3s, both, either, func

BLOCKS = 1
"""The triangle stops fluid. Caps do not."""
ENCLOSES = 2
"""The triangle bounds a solid, and faces outwards."""
FLOATS = 4
OWNER = 8

NONE = -1
END = 0
"""Of a list of entries. Being zero, it takes no memory in cells that have none."""
NO_HIT = 2.0
MARGIN = 0.06


@dataclass(frozen=True)
class Triangles:
    start: Vec3s
    end: Vec3s
    """The vertices, at the start and the end of the substep."""
    corners: Int4s
    """Three vertices; and BLOCKS, ENCLOSES, FLOATS and OWNER times the number of its collider."""
    friction: Floats
    """For each collider."""
    head: Ints
    """Each cell's first entry, or END."""
    entries: Int2s
    """A triangle and the cell's next entry. Those of moving triangles come before those of still ones."""
    busy: Ints
    """In each tile's first cell: whether a triangle is in the tile, or has been. In its second: the same for the 27
    tiles round it."""


@func
def tile_of(grid: Grid, cell: Int3) -> int:
    """The first cell of the tile that holds a cell."""
    return index_of(grid, ((cell + BORDER) & -Int3(TILE)) - BORDER)


@func
def owner_of(triangles: Triangles, triangle: int) -> int:
    return triangles.corners[triangle][3] // OWNER


@func
def at_start(triangles: Triangles, triangle: int) -> tuple[Vec3, Vec3, Vec3]:
    corners = triangles.corners[triangle]
    return triangles.start[corners[0]], triangles.start[corners[1]], triangles.start[corners[2]]


@func
def at_end(triangles: Triangles, triangle: int) -> tuple[Vec3, Vec3, Vec3]:
    corners = triangles.corners[triangle]
    return triangles.end[corners[0]], triangles.end[corners[1]], triangles.end[corners[2]]


@func
def unit_normal(a: Vec3, b: Vec3, c: Vec3) -> Vec3:
    return (b - a).cross(c - a).normalized(1e-20)


@func
def over_triangle(point: Vec3, a: Vec3, b: Vec3, c: Vec3, slack: float) -> bool:
    """Whether a point lies over a triangle whose edges have moved out by `slack`, and by more than rounding."""
    normal = (b - a).cross(c - a)
    area = normal.norm_sqr()
    over = area > 1e-16
    corners = [a, b, c]
    for k in qd.static(range(3)):
        edge, offset = corners[(k + 1) % 3] - corners[k], point - corners[k]
        depth = edge.cross(offset).dot(normal)
        close = depth * depth <= (slack * slack + 1e-13 * offset.norm_sqr()) * area * edge.norm_sqr()
        over = both(over, either(depth >= 0.0, close))
    return over


@func
def barycentric(point: Vec3, a: Vec3, b: Vec3, c: Vec3) -> Vec3:
    normal = (b - a).cross(c - a)
    weights = Vec3(0.0, (point - a).cross(c - a).dot(normal), (b - a).cross(point - a).dot(normal))
    weights /= qd.max(normal.norm_sqr(), 1e-20)
    weights[0] = 1.0 - weights.sum()
    return weights


@func
def crossing(triangles: Triangles, triangle: int, source: Vec3, target: Vec3) -> tuple[float, bool]:
    """Where a segment crosses a triangle, from 0 to 1 or NO_HIT, and whether it comes from the front."""
    a, b, c = at_start(triangles, triangle)
    normal, found = (b - a).cross(c - a), NO_HIT
    before, after = normal.dot(source - a), normal.dot(target - a)
    if (before > 0.0) != (after > 0.0):
        share = before / (before - after)
        if over_triangle(source + share * (target - source), a, b, c, 2e-4):
            found = share
    return found, before > 0.0


@func
def cast(triangles: Triangles, cell: int, source: Vec3, target: Vec3) -> tuple[float, float, int]:
    """Where a segment first and last crosses a cell's triangles, from 0 to 1 or NO_HIT, and the first triangle."""
    first, last, found = NO_HIT, 0.0, NONE
    entry = triangles.head[cell]
    while entry != END:
        triangle = triangles.entries[entry][0]
        entry = triangles.entries[entry][1]
        share, _from_front = crossing(triangles, triangle, source, target)
        if share != NO_HIT:
            last = qd.max(last, share)
            if share < first:
                first, found = share, triangle
    return first, last, found


@func
def nearest(triangles: Triangles, cell: int, point: Vec3) -> tuple[int, Vec3]:
    """The nearest of a cell's triangles, and roughly the weights of its nearest point."""
    found, found_weights, least = NONE, Vec3(0.0), 1e30
    entry = triangles.head[cell]
    while entry != END:
        triangle = triangles.entries[entry][0]
        entry = triangles.entries[entry][1]
        a, b, c = at_start(triangles, triangle)
        weights = qd.max(barycentric(point, a, b, c), 0.0)
        weights /= weights.sum()
        distance = (weights[0] * a + weights[1] * b + weights[2] * c - point).norm_sqr()
        if over_triangle(point, a, b, c, 0.9):
            distance = qd.min(distance, unit_normal(a, b, c).dot(point - a) ** 2 + 0.5)
        if distance < least:
            found, found_weights, least = triangle, weights, distance
    return found, found_weights


@func
def travel_at(triangles: Triangles, triangle: int, weights: Vec3) -> Vec3:
    """How far a point of a triangle goes in the substep."""
    a, b, c = at_start(triangles, triangle)
    d, e, f = at_end(triangles, triangle)
    return weights[0] * (d - a) + weights[1] * (e - b) + weights[2] * (f - c)

"""The colliders' triangles, listed by the cells that they touch during a substep, and what hits them."""

from dataclasses import dataclass

import quadrants as qd

from ..grid.layout import Grid, counts, index_of
from ..kernels import Floats, Int2, Int2s, Int3, Int4s, Ints, Vec3, Vec3s, both, either, func, kernel, update

BLOCKS = 1
"""The triangle stops fluid. Caps do not."""
ENCLOSES = 2
"""The triangle bounds a solid, and faces outwards."""
OWNER = 4

NONE = -1
NO_HIT = 2.0
MARGIN = 0.06
BLOCK_SHIFT = 2


@dataclass(frozen=True)
class Triangles:
    start: Vec3s
    end: Vec3s
    """The vertices, at the start and the end of the substep."""
    corners: Int4s
    """Three vertices; and BLOCKS, ENCLOSES and OWNER times the number of its collider."""
    friction: Floats
    """For each collider."""
    head: Ints
    """Each cell's first entry, or NONE."""
    entries: Int2s
    """A triangle and the cell's next entry. Those of moving triangles come before those of still ones."""
    busy: Ints
    """For blocks of 4×4×4 cells, whether a triangle is in them, or has been."""


@func
def block_index(grid: Grid, block: Int3) -> int:
    blocks = (counts(grid) >> BLOCK_SHIFT) + 1
    return block.x + blocks.x * (block.y + blocks.y * block.z)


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
def cast(triangles: Triangles, cell: int, source: Vec3, target: Vec3) -> tuple[float, float, int]:
    """Where a segment first and last crosses a cell's triangles, from 0 to 1 or NO_HIT, and the first triangle."""
    first, last, found = NO_HIT, 0.0, NONE
    entry = triangles.head[cell]
    while entry != NONE:
        triangle = triangles.entries[entry][0]
        entry = triangles.entries[entry][1]
        a, b, c = at_start(triangles, triangle)
        normal = (b - a).cross(c - a)
        before, after = normal.dot(source - a), normal.dot(target - a)
        if (before > 0.0) != (after > 0.0):
            share = before / (before - after)
            if over_triangle(source + share * (target - source), a, b, c, 2e-4):
                last = qd.max(last, share)
                if share < first:
                    first, found = share, triangle
    return first, last, found


@func
def nearest(triangles: Triangles, cell: int, point: Vec3) -> tuple[int, Vec3]:
    """The nearest of a cell's triangles, and roughly the weights of its nearest point."""
    found, found_weights, least = NONE, Vec3(0.0), 1e30
    entry = triangles.head[cell]
    while entry != NONE:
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
def _turned(vector: Vec3, axis: int) -> Vec3:
    """The components in the order that puts `axis` last."""
    return qd.select(axis == 2, vector, qd.select(axis == 0, vector.yzx, vector.zxy))


@func
def _unturned(vector: Int3, axis: int) -> Int3:
    return qd.select(axis == 2, vector, qd.select(axis == 0, vector.zxy, vector.yzx))


@kernel
def enter(grid: Grid, triangles: Triangles, first: int, last: int, used: int, dirty: Ints) -> int:
    """List triangles in the cells that they sweep, from entry `used` on. Returns the entries needed in all."""
    needed = used
    for triangle in range(first, last):
        a, b, c = at_start(triangles, triangle)
        d, e, f = at_end(triangles, triangle)
        if triangles.corners[triangle][3] & BLOCKS and (b - a).cross(c - a).norm_sqr() > 1e-16:
            facing = qd.abs(unit_normal(a, b, c))
            axis = qd.select(facing.z == facing.max(), 2, qd.select(facing.y == facing.max(), 1, 0))
            a, b, c = _turned(a, axis), _turned(b, axis), _turned(c, axis)
            d, e, f = _turned(d, axis), _turned(e, axis), _turned(f, axis)
            before, after = unit_normal(a, b, c), unit_normal(d, e, f)
            # The high edges of the last cells belong to the border, so it takes triangles too.
            limit = _turned(qd.cast(counts(grid), qd.f32), axis)
            low = qd.cast(qd.math.clamp(qd.min(a, b, c, d, e, f) - MARGIN, 0.0, limit + 1.0), qd.i32)
            high = qd.cast(qd.math.clamp(qd.max(a, b, c, d, e, f) + MARGIN + 1.0, 0.0, limit + 1.0), qd.i32)
            travel = qd.sqrt(qd.max((d - a).norm_sqr(), (e - b).norm_sqr(), (f - c).norm_sqr()))
            thickness = 0.5 * qd.max(qd.abs(before).sum(), qd.abs(after).sum()) + MARGIN
            thickness += (after - before).norm() * travel
            for x in range(low.x, high.x):
                for y in range(low.y, high.y):
                    bottom, top = low.z, high.z
                    steepest = qd.min(qd.abs(before.z), after.z * qd.math.sign(before.z))
                    if steepest > 0.3:
                        foot = Vec3(x + 0.5, y + 0.5, 0.5)
                        one, other = before.dot(a - foot) / before.z, after.dot(d - foot) / after.z
                        bottom = qd.max(bottom, qd.ceil(qd.max(qd.min(one, other) - thickness / steepest, 0.0), qd.i32))
                        top = qd.floor(qd.min(qd.max(one, other) + thickness / steepest + 1.0, high.z), qd.i32)
                    for z in range(bottom, top):
                        if over_triangle(Vec3(x, y, z) + 0.5, a, b, c, 0.93 + travel):
                            cell = _unturned(Int3(x, y, z), axis)
                            index = index_of(grid, cell)
                            entry = qd.atomic_add(needed, 1)
                            if entry < triangles.entries.shape[0]:
                                triangles.entries[entry] = Int2(
                                    triangle, qd.atomic_exchange(triangles.head[index], entry)
                                )
                                triangles.busy[block_index(grid, cell >> BLOCK_SHIFT)] = 1
                                dirty[index] = 1
    return needed


@kernel
def withdraw(grid: Grid, triangles: Triangles, kept: int, dirty: Ints) -> None:
    """Take the entries from `kept` on out of the cells' lists."""
    for cell in range(grid.size):
        while triangles.head[cell] >= kept:
            triangles.head[cell] = triangles.entries[triangles.head[cell]][1]
            dirty[cell] = 1


@kernel
def mark_inside(grid: Grid, triangles: Triangles, first: int, last: int, bit: int, tally: Ints, inside: Ints) -> None:
    """Set `bit` of `inside` on the grid's corners that these triangles enclose. `tally` is zero before and after.

    Winding numbers are counted along each of the three axes, in ten bits each. A line that grazes an edge may count
    wrongly, so two of the three decide.
    """
    for triangle in range(first, last):
        if triangles.corners[triangle][3] & ENCLOSES:
            for axis in range(3):
                a, b, c = at_start(triangles, triangle)
                a, b, c = _turned(a, axis), _turned(b, axis), _turned(c, axis)
                limit = _turned(qd.cast(counts(grid), qd.f32), axis) + 1.0
                low = qd.ceil(qd.math.clamp(qd.min(a, b, c), 0.0, limit), qd.i32)
                high = qd.ceil(qd.math.clamp(qd.max(a, b, c), 0.0, limit), qd.i32)
                for x in range(low.x, high.x):
                    for y in range(low.y, high.y):
                        line = qd.Vector([x, y])
                        u, v, w = a.xy - line, b.xy - line, c.xy - line
                        weights = Vec3(v.cross(w), w.cross(u), u.cross(v))
                        if weights.min() > 0.0 or weights.max() < 0.0:
                            height = weights.dot(Vec3(a.z, b.z, c.z)) / weights.sum()
                            if height <= limit.z - 1.0:
                                node = _unturned(Int3(x, y, qd.ceil(qd.max(height, 0.0), qd.i32)), axis)
                                qd.atomic_add(
                                    tally[index_of(grid, node)], qd.select(weights.x < 0.0, 1, -1) << (10 * axis)
                                )
    for axis in qd.static(range(3)):
        for y, x in qd.ndrange(counts(grid)[(axis + 2) % 3] + 1, counts(grid)[(axis + 1) % 3] + 1):
            winding = 0
            for z in range(counts(grid)[axis] + 1):
                node = index_of(grid, _unturned(Int3(x, y, z), axis))
                # Each axis takes its count off the bottom, and leaves the votes so far on top.
                packed = tally[node]
                own = ((packed + 512) & 1023) - 512
                winding += own
                rest = ((packed - own) >> 10) + (qd.select(winding > 0, 1, 0) << (20 - 10 * axis))
                if qd.static(axis == 2):
                    update(inside, node, (inside[node] & ~bit) | qd.select(rest >= 2, bit, 0))
                    rest = 0
                update(tally, node, rest)

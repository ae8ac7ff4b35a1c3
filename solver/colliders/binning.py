"""Listing the colliders' triangles in the cells that they sweep, and finding the grid's corners that they enclose.

Both walk the columns of cells over a triangle's bounding box. A large triangle is shared among many threads: a floor
would keep one busy for so long that Windows resets the driver.
"""

import quadrants as qd

from ..grid.layout import Grid, counts, index_of
from ..grid.scan import make_sums, prefix_sum
from ..runtime.kernels import Array, Int2, Int3, Ints, Vec3, func, grown, kernel, update, zeros
from .triangles import (
    BLOCK_SHIFT,
    BLOCKS,
    ENCLOSES,
    MARGIN,
    Triangles,
    at_end,
    at_start,
    block_index,
    over_triangle,
    unit_normal,
)

_COLUMNS_A_THREAD = 256


class Threads:
    """Shares out the triangles."""

    def __init__(self) -> None:
        self._starts, self._sums = zeros(qd.i32, 1), make_sums()

    def plan(self, grid: Grid, triangles: Triangles, first: int, last: int) -> Array:
        """The first thread of each triangle from `first` on. One more element holds the number of threads."""
        self._starts = grown(self._starts, qd.i32, last - first + 1)
        _count_threads(grid, triangles, first, last, self._starts)
        prefix_sum(self._starts, last - first + 1, self._sums)
        return self._starts


@kernel
def _count_threads(grid: Grid, triangles: Triangles, first: int, last: int, threads: Ints) -> None:
    for triangle in range(first, last):
        a, b, c = at_start(triangles, triangle)
        d, e, f = at_end(triangles, triangle)
        limit = qd.cast(counts(grid), qd.f32)
        low, high = qd.min(a, b, c, d, e, f), qd.max(a, b, c, d, e, f)
        sides = qd.math.clamp(high, 0.0, limit) - qd.math.clamp(low, 0.0, limit) + 2.0
        threads[triangle - first] = qd.ceil((sides * sides.yzx).max() / _COLUMNS_A_THREAD, qd.i32)


@func
def _owner(starts: Ints, count: int, thread: int) -> int:
    """Which of `count` triangles a thread works on."""
    low, high = 0, count
    while high - low > 1:
        middle = (low + high) >> 1
        low, high = qd.select(starts[middle] <= thread, middle, low), qd.select(starts[middle] <= thread, high, middle)
    return low


@func
def _columns(starts: Ints, owner: int, thread: int, low: Int3, high: Int3) -> tuple[int, int]:
    """A thread's range among the columns of a box, which are numbered with y fastest."""
    total, threads = (high.x - low.x) * (high.y - low.y), starts[owner + 1] - starts[owner]
    each, part = qd.raw_div(total + threads - 1, threads), thread - starts[owner]
    return part * each, qd.min((part + 1) * each, total)


@func
def _column_at(column: int, low: Int3, high: Int3) -> tuple[int, int]:
    row = qd.raw_div(column, high.y - low.y)
    return low.x + row, low.y + column - row * (high.y - low.y)


@func
def _turned(vector: Vec3, axis: int) -> Vec3:
    """The components in the order that puts `axis` last."""
    return qd.select(axis == 2, vector, qd.select(axis == 0, vector.yzx, vector.zxy))


@func
def _unturned(vector: Int3, axis: int) -> Int3:
    return qd.select(axis == 2, vector, qd.select(axis == 0, vector.zxy, vector.yzx))


@kernel
def enter(grid: Grid, triangles: Triangles, first: int, last: int, starts: Ints, used: int, dirty: Ints) -> int:
    """List triangles in the cells that they sweep, from entry `used` on. Returns the entries needed in all."""
    needed = used
    for thread in range(starts[last - first]):
        triangle = first + _owner(starts, last - first, thread)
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
            begin, end = _columns(starts, triangle - first, thread, low, high)
            for column in range(begin, end):
                x, y = _column_at(column, low, high)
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
                            triangles.entries[entry] = Int2(triangle, qd.atomic_exchange(triangles.head[index], entry))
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
def mark_inside(
    grid: Grid, triangles: Triangles, first: int, last: int, starts: Ints, bit: int, tally: Ints, inside: Ints
) -> None:
    """Set `bit` of `inside` on the grid's corners that these triangles enclose. `tally` is zero before and after.

    Winding numbers are counted along each of the three axes, in ten bits each. A line that grazes an edge may count
    wrongly, so two of the three decide.
    """
    for thread in range(starts[last - first]):
        triangle = first + _owner(starts, last - first, thread)
        if triangles.corners[triangle][3] & ENCLOSES:
            for axis in range(3):
                a, b, c = at_start(triangles, triangle)
                a, b, c = _turned(a, axis), _turned(b, axis), _turned(c, axis)
                limit = _turned(qd.cast(counts(grid), qd.f32), axis) + 1.0
                low = qd.ceil(qd.math.clamp(qd.min(a, b, c), 0.0, limit), qd.i32)
                high = qd.ceil(qd.math.clamp(qd.max(a, b, c), 0.0, limit), qd.i32)
                begin, end = _columns(starts, triangle - first, thread, low, high)
                for column in range(begin, end):
                    x, y = _column_at(column, low, high)
                    line = qd.Vector([x, y])
                    u, v, w = a.xy - line, b.xy - line, c.xy - line
                    weights = Vec3(v.cross(w), w.cross(u), u.cross(v))
                    if weights.min() > 0.0 or weights.max() < 0.0:
                        height = weights.dot(Vec3(a.z, b.z, c.z)) / weights.sum()
                        if height <= limit.z - 1.0:
                            node = _unturned(Int3(x, y, qd.ceil(qd.max(height, 0.0), qd.i32)), axis)
                            qd.atomic_add(tally[index_of(grid, node)], qd.select(weights.x < 0.0, 1, -1) << (10 * axis))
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

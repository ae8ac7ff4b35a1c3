"""Listing the colliders' triangles in the cells that they sweep, and finding the grid's corners that they enclose.

Both walk the columns of cells over the part of a triangle's bounding box that is near the tiles. A large triangle is
shared among many threads: a floor would keep one busy for so long that Windows resets the driver.
"""

import numpy as np
import quadrants as qd

from ..grid.layout import BORDER, FIRST_CELL, TILE, Grid, cell_of, counts, index_of, segment_count
from ..grid.scan import make_sums, prefix_sum
from ..grid.tiling import Tiling
from ..runtime.kernels import Array, Int2, Int3, Int3s, Ints, Vec3, func, grown, kernel, update, uploaded, zeros
from .triangles import (
    BLOCKS,
    ENCLOSES,
    END,
    MARGIN,
    Triangles,
    at_end,
    at_start,
    over_triangle,
    tile_of,
    unit_normal,
)

_COLUMNS_A_THREAD = 256


class Threads:
    """Shares out the triangles."""

    def __init__(self) -> None:
        self._starts, self._sums = zeros(qd.i32, 1), make_sums()

    def plan(self, grid: Grid, triangles: Triangles, first: int, last: int) -> Array:
        """The first thread of each triangle from `first` on. One more element holds the number of threads."""
        self._starts = grown(self._starts, last - first + 1)
        _count_threads(grid, triangles, first, last, self._starts)
        prefix_sum(self._starts, last - first + 1, self._sums)
        return self._starts


@kernel
def _count_threads(grid: Grid, triangles: Triangles, first: int, last: int, threads: Ints) -> None:
    for triangle in range(first, last):
        a, b, c = at_start(triangles, triangle)
        d, e, f = at_end(triangles, triangle)
        least, most = _window(grid, 2)
        low, high = qd.min(a, b, c, d, e, f), qd.max(a, b, c, d, e, f)
        sides = qd.math.clamp(high, least, most) - qd.math.clamp(low, least, most) + 2.0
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


@func
def _window(grid: Grid, axis: int) -> tuple[Vec3, Vec3]:
    """The box of cells that take triangles, turned. The high edges of the last cells belong to the border."""
    least, most = qd.max(grid.bounds[0], 0), qd.min(grid.bounds[1], counts(grid) + 1)
    return _turned(qd.cast(least, qd.f32), axis), _turned(qd.cast(most, qd.f32), axis)


@kernel
def enter(
    grid: Grid, triangles: Triangles, first: int, last: int, starts: Ints, used: Int2, record: Ints, dirty: Ints
) -> Int2:
    """List triangles in the cells that they sweep, and give each of those a `record` (cut_cells.py) if it has none.

    Takes how many entries and records are `used`, and returns how many are needed in all.
    """
    needed, records = used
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
            least, most = _window(grid, axis)
            low = qd.cast(qd.math.clamp(qd.min(a, b, c, d, e, f) - MARGIN, least, most), qd.i32)
            high = qd.cast(qd.math.clamp(qd.max(a, b, c, d, e, f) + MARGIN + 1.0, least, most), qd.i32)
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
                    cell = _unturned(Int3(x, y, z), axis)
                    index = index_of(grid, cell)
                    if index >= FIRST_CELL and over_triangle(Vec3(x, y, z) + 0.5, a, b, c, 0.93 + travel):
                        entry = qd.atomic_add(needed, 1)
                        if entry < triangles.entries.shape[0]:
                            following = qd.atomic_exchange(triangles.head[index], entry)
                            triangles.entries[entry] = Int2(triangle, following)
                            if following == END:  # noqa: SIM102  (`and` has no short cut)
                                if record[index] == 0:
                                    record[index] = qd.atomic_add(records, 1)
                            triangles.busy[tile_of(grid, cell)] = 1
                            dirty[index] = 1
    for segment in range(segment_count(grid)):
        if triangles.busy[8 * segment]:
            for z, y, x in qd.ndrange((-1, 2), (-1, 2), (-1, 2)):
                cell = qd.math.clamp(cell_of(grid, 8 * segment) + Int3(x, y, z) * Int3(TILE), 0, counts(grid))
                if tile_of(grid, cell) >= FIRST_CELL:
                    triangles.busy[tile_of(grid, cell) + 1] = 1
    return Int2(needed, records)


@kernel
def withdraw(grid: Grid, triangles: Triangles, kept: int, dirty: Ints) -> None:
    """Take the entries from `kept` on out of the cells' lists."""
    for cell in range(grid.size):
        entry = triangles.head[cell]
        if entry >= kept:
            while entry >= kept:
                entry = triangles.entries[entry][1]
            triangles.head[cell], dirty[cell] = entry, 1


def lines_of_tiles(tiling: Tiling) -> Array:
    """For each axis in turn: all tiles' first cells, turned, and sorted by y, x and z."""
    corners = tiling.directory.corners
    turned = [np.roll(corners, 2 - axis, axis=1) for axis in range(3)]
    return uploaded(Int3, np.vstack([own[np.lexsort(own.T[[2, 0, 1]])] for own in turned]))


@func
def _next_stored(grid: Grid, lines: Int3s, axis: int, node: Int3) -> int:
    """The index of a turned corner, or of the next one along its line that exists; or else one in the void."""
    index = index_of(grid, _unturned(node, axis))
    if index < FIRST_CELL:
        tiles, size = lines.shape[0] // 3, qd.cast(_turned(Vec3(TILE), axis), qd.i32)
        corner, low, high = ((node + BORDER) & -size) - BORDER, axis * tiles, (axis + 1) * tiles
        while low < high:
            middle = (low + high) >> 1
            apart = lines[middle] - corner
            is_before = qd.select(apart.y != 0, apart.y, qd.select(apart.x != 0, apart.x, apart.z)) < 0
            low, high = qd.select(is_before, middle + 1, low), qd.select(is_before, high, middle)
        if low < (axis + 1) * tiles:  # noqa: SIM102  (`and` has no short cut)
            if (lines[low].xy == corner.xy).all():
                found = _unturned(Int3(node.xy, lines[low].z), axis)
                index = qd.select((found <= counts(grid)).all(), index_of(grid, found), index)
    return index


@kernel
def mark_inside(
    grid: Grid,
    lines: Int3s,
    triangles: Triangles,
    first: int,
    last: int,
    starts: Ints,
    bit: int,
    tally: Ints,
    inside: Ints,
) -> None:
    """Set `bit` of `inside` on the grid's corners that these triangles enclose. `tally` is zero before and after.

    Winding numbers are counted along each of the three axes, in ten bits each. A line that grazes an edge may count
    wrongly, so two of the three decide. What a line crosses in empty space is counted where it next meets a tile.
    """
    for thread in range(starts[last - first]):
        triangle = first + _owner(starts, last - first, thread)
        if triangles.corners[triangle][3] & ENCLOSES:
            for axis in range(3):
                a, b, c = at_start(triangles, triangle)
                a, b, c = _turned(a, axis), _turned(b, axis), _turned(c, axis)
                least, most = _window(grid, axis)
                low = qd.ceil(qd.math.clamp(qd.min(a, b, c), least, most), qd.i32)
                high = qd.ceil(qd.math.clamp(qd.max(a, b, c), least, most), qd.i32)
                begin, end = _columns(starts, triangle - first, thread, low, high)
                for column in range(begin, end):
                    x, y = _column_at(column, low, high)
                    line = qd.Vector([x, y])
                    u, v, w = a.xy - line, b.xy - line, c.xy - line
                    weights = Vec3(v.cross(w), w.cross(u), u.cross(v))
                    if weights.min() > 0.0 or weights.max() < 0.0:
                        height = weights.dot(Vec3(a.z, b.z, c.z)) / weights.sum()
                        if height <= most.z - 1.0:
                            node = _next_stored(grid, lines, axis, Int3(x, y, qd.ceil(qd.max(height, least.z), qd.i32)))
                            if node >= FIRST_CELL:
                                qd.atomic_add(tally[node], qd.select(weights.x < 0.0, 1, -1) << (10 * axis))
    for axis in qd.static(range(3)):
        for thread in range(lines.shape[0] // 3 * TILE[(axis + 1) % 3] * TILE[(axis + 2) % 3]):
            width, depth, length = qd.static(TILE[(axis + 1) % 3], TILE[(axis + 2) % 3], TILE[axis])
            begin, end = axis * (lines.shape[0] // 3), (axis + 1) * (lines.shape[0] // 3)
            tile, limit = begin + thread // (width * depth), qd.cast(_turned(Vec3(counts(grid)), axis), qd.i32)
            line, winding = lines[tile].xy, 0
            x, y = line + Int2(thread % width, thread // width % depth)
            begins = tile == begin or (lines[qd.max(tile - 1, begin)].xy != line).any()
            if begins and qd.min(x, y, limit.x - x, limit.y - y) >= 0:
                while tile < end and (lines[qd.min(tile, end - 1)].xy == line).all():
                    for z in range(qd.max(lines[tile].z, 0), qd.min(lines[tile].z + length, limit.z + 1)):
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
                    tile += 1

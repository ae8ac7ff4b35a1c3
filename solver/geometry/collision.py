"""Stopping a point at the walls. The test is on the moving triangles themselves, so no wall is too thin or too fast."""

import quadrants as qd

from ..grid.layout import Grid, cell_at, corner_offset, counts, extents, in_grid, index_of, is_open, strides
from ..kernels import Int3, Vec3, func
from .sides import OPEN, Sides
from .triangles import (
    BLOCK_SHIFT,
    NO_HIT,
    NONE,
    Triangles,
    at_end,
    at_start,
    barycentric,
    block_index,
    over_triangle,
    unit_normal,
)

SKIN = 0.02
"""How far from a wall a point is put, in cells."""
DEFLECTIONS = 4


@func
def confine(grid: Grid, point: Vec3, velocity: Vec3) -> tuple[Vec3, Vec3]:
    """Stop a point at the domain's closed walls."""
    held, slowed = point, velocity
    for axis in qd.static(range(3)):
        if point[axis] < SKIN and not is_open(grid, axis, 0):
            held[axis], slowed[axis] = SKIN, qd.max(velocity[axis], 0.0)
        if point[axis] > extents(grid)[axis] - SKIN and not is_open(grid, axis, 1):
            held[axis], slowed[axis] = extents(grid)[axis] - SKIN, qd.min(velocity[axis], 0.0)
    return held, slowed


@func
def may_hit(grid: Grid, triangles: Triangles, source: Vec3, target: Vec3) -> bool:
    low = cell_at(grid, qd.min(source, target)) >> BLOCK_SHIFT
    high = cell_at(grid, qd.max(source, target)) >> BLOCK_SHIFT
    busy = qd.select((high - low).max() > 1, 1, 0)
    for corner in qd.static(range(8)):
        busy |= triangles.busy[block_index(grid, qd.select(corner_offset(corner) == 1, high, low))]
    return busy != 0


@func
def _meets(triangles: Triangles, triangle: int, source: Vec3, target: Vec3) -> float:
    """When, from 0 to 1, a point on its way meets a triangle on its own way; NO_HIT if it stays clear."""
    a, b, c = at_start(triangles, triangle)
    d, e, f = at_end(triangles, triangle)
    normal = (e - d).cross(f - d)
    before, after = (b - a).cross(c - a).dot(source - a), normal.dot(target - d)
    when = NO_HIT
    if (before > 0.0) != (after > 0.0):
        early, late = 0.0, 1.0
        when = before / (before - after)
        # The height over a moving triangle is cubic in time: a few steps of false position find its zero.
        for _ in range(qd.select((a != d).any() | (b != e).any() | (c != f).any(), 5, 0)):
            u, v, w = qd.math.mix(a, d, when), qd.math.mix(b, e, when), qd.math.mix(c, f, when)
            height = (v - u).cross(w - u).dot(qd.math.mix(source, target, when) - u)
            if (height > 0.0) == (before > 0.0):
                early, before = when, height
            else:
                late, after = when, height
            when = early + (late - early) * before / (before - after)
    elif after * after < 0.25 * SKIN * SKIN * normal.norm_sqr():
        when = 1.0
    if when != NO_HIT:
        u, v, w = qd.math.mix(a, d, when), qd.math.mix(b, e, when), qd.math.mix(c, f, when)
        if not over_triangle(qd.math.mix(source, target, when), u, v, w, 0.25 * SKIN):
            when = NO_HIT
    return when


@func
def _first_met(grid: Grid, triangles: Triangles, source: Vec3, target: Vec3) -> int:
    """The first triangle that a point meets, from a walk through the cells on its way."""
    cell, last = cell_at(grid, source), cell_at(grid, target)
    per_cell = 1.0 / qd.max(qd.abs(target - source), 1e-9)
    heading = qd.select(target > source, 1, -1)
    leaves = qd.abs(cell + (heading + 1) // 2 - source) * per_cell
    found, earliest = NONE, NO_HIT
    for _ in range(qd.abs(last - cell).sum() + 1):
        entry = triangles.head[index_of(grid, cell)]
        while entry != NONE:
            triangle = triangles.entries[entry][0]
            entry = triangles.entries[entry][1]
            when = _meets(triangles, triangle, source, target)
            if when < earliest:
                found, earliest = triangle, when
        leaves = qd.select(cell == last, 1e30, leaves)
        if earliest <= leaves.min():
            break
        step = corner_offset(qd.select(leaves.x == leaves.min(), 1, qd.select(leaves.y == leaves.min(), 2, 4)))
        cell += step * heading
        leaves += step * per_cell
    return found


@func
def deflect(
    grid: Grid, triangles: Triangles, source: Vec3, target: Vec3, velocity: Vec3, per_second: float
) -> tuple[Vec3, Vec3]:
    """Where a point ends up that slides along the walls it meets, and its velocity there."""
    point, moving = target, velocity
    for attempt in range(DEFLECTIONS + 1):
        triangle = _first_met(grid, triangles, source, point)
        if triangle == NONE:
            break
        a, b, c = at_start(triangles, triangle)
        d, e, f = at_end(triangles, triangle)
        height, weights = unit_normal(a, b, c).dot(source - a), barycentric(source, a, b, c)
        normal = unit_normal(d, e, f) * qd.select(height > 0.0, 1.0, -1.0)
        travel = (d - a) + weights[1] * ((e - b) - (d - a)) + weights[2] * ((f - c) - (d - a))
        moving -= normal * qd.min(normal.dot(moving - travel * per_second), 0.0)
        point += normal * (SKIN - normal.dot(point - d))
        if attempt == DEFLECTIONS:
            # Wedged. It keeps its place relative to the wall, which is known to be safe.
            point = source + travel + qd.abs(height) * normal - height * unit_normal(a, b, c)
        point, moving = confine(grid, point, moving)
    return point, moving


@func
def way_out(grid: Grid, sides: Sides, point: Vec3) -> Vec3:
    """The same place in the nearest open cell, for a point that a solid has closed over; else the point itself."""
    cell, found, least = cell_at(grid, point), point, 1e30
    for distance in range(1, counts(grid).max()):
        for z, y, x in qd.ndrange((-1, 2), (-1, 2), (-1, 2)):
            offset = distance * Int3(x, y, z)
            if in_grid(grid, cell + offset) and sides.kind[index_of(grid, cell) + offset.dot(strides(grid))] == OPEN:
                remoteness = (offset + 0.5 + cell - point).norm()
                if remoteness < least:
                    found, least = point + offset, remoteness
        if least < distance + 1:
            break
    return found

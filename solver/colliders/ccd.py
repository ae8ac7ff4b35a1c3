"""Stopping a point at the walls. The test is on the moving triangles themselves, so no wall is too thin or too fast."""

import quadrants as qd

from ..grid.layout import BORDER, TILE, Grid, cell_at, corner_offset, extents, in_grid, index_of, is_inner, is_open
from ..runtime.kernels import Int3, Vec2, Vec3, Vec4, both, either, func
from .cut_cells import OPEN, CutCells
from .triangles import (
    ENCLOSES,
    END,
    NO_HIT,
    NONE,
    Triangles,
    at_end,
    at_start,
    barycentric,
    crossing,
    over_triangle,
    owner_of,
    tile_of,
    unit_normal,
)

SKIN = 0.02
"""How far from a wall a point is put, in cells."""
DEFLECTIONS = 4
ESCAPES = 56
GOLDEN_ANGLE = 2.39996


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
    busy = 0
    if either(triangles.busy[tile_of(grid, cell_at(grid, source)) + 1], qd.abs(target - source).max() >= TILE[2]):
        low = (cell_at(grid, qd.min(source, target)) + BORDER) // Int3(TILE)
        high = (cell_at(grid, qd.max(source, target)) + BORDER) // Int3(TILE)
        for z in range(low.z, high.z + 1):
            for y in range(low.y, high.y + 1):
                for x in range(low.x, high.x + 1):
                    busy |= triangles.busy[index_of(grid, Int3(x, y, z) * Int3(TILE) - BORDER)]
    return busy != 0


@func
def _cubic(terms: Vec4, time: float) -> float:
    return terms[0] + time * (terms[1] + time * (terms[2] + time * terms[3]))


@func
def _turning_points(terms: Vec4) -> Vec2:
    """The times from 0 to 1, in order, between which a cubic only rises or only falls."""
    times = Vec2(1.0)
    discriminant = terms[2] * terms[2] - 3.0 * terms[3] * terms[1]
    if discriminant > 0.0:
        q = -terms[2] - qd.select(terms[2] < 0.0, -1.0, 1.0) * qd.sqrt(discriminant)
        times = Vec2(terms[1] / q, 1.0)
        if qd.abs(3.0 * terms[3]) > qd.abs(q):
            times[1] = q / (3.0 * terms[3])
    return qd.math.clamp(Vec2(times.min(), times.max()), 0.0, 1.0)


@func
def _meets(triangles: Triangles, triangle: int, source: Vec3, target: Vec3, clearance: float) -> tuple[float, float]:
    """When, from 0 to 1, a point first meets a triangle as both move, or NO_HIT; and a height on the side it came from.

    Its height over the triangle's plane is a cubic in time. Sliding along a turning wall it can cross that plane
    twice, so each zero is tried.
    """
    a, b, c = at_start(triangles, triangle)
    d, e, f = at_end(triangles, triangle)
    u, v, w = b - a, c - a, source - a
    du, dv, dw = e - d - u, f - d - v, target - d - w
    first, second, third = u.cross(v), u.cross(dv) + du.cross(v), du.cross(dv)
    terms = Vec4(first.dot(w), first.dot(dw) + second.dot(w), second.dot(dw) + third.dot(w), third.dot(dw))
    last, grazing = terms.sum(), clearance * (first + second + third).norm()
    when, height = NO_HIT, terms[0]
    if terms[0] * last <= 0.0 or qd.min(qd.abs(terms[0]), qd.abs(last)) < qd.abs(terms[2]) + qd.abs(terms[3]) + grazing:
        turns, late = _turning_points(terms), 0.0
        for stretch in range(4):
            early, height = late, _cubic(terms, late)
            late = qd.select(stretch == 0, turns[0], qd.select(stretch == 1, turns[1], 1.0))
            # The last try is for a point that ends too close to the plane.
            time, found = 1.0, both(stretch == 3, qd.abs(last) < grazing)
            if (height > 0.0) != (_cubic(terms, late) > 0.0):
                span = late - early
                for _ in range(14):
                    span *= 0.5
                    early += qd.select((_cubic(terms, early + span) > 0.0) == (height > 0.0), span, 0.0)
                time, found = early, True
            if found and over_triangle(w + time * dw, Vec3(0.0), u + time * du, v + time * dv, 0.25 * SKIN):
                when = time
                break
    return when, height


@func
def first_met(grid: Grid, triangles: Triangles, source: Vec3, target: Vec3, clearance: float) -> tuple[int, float]:
    """The first triangle that a point meets or ends within `clearance` of, and 1 if from its front or else -1."""
    cell, last = cell_at(grid, source), cell_at(grid, target)
    per_cell = 1.0 / qd.max(qd.abs(target - source), 1e-9)
    heading = qd.select(target > source, 1, -1)
    leaves = qd.abs(cell + (heading + 1) // 2 - source) * per_cell
    found, earliest, facing = NONE, NO_HIT, 1.0
    for _ in range(qd.abs(last - cell).sum() + 1):
        entry = triangles.head[index_of(grid, cell)]
        while entry != END:
            triangle = triangles.entries[entry][0]
            entry = triangles.entries[entry][1]
            when, height = _meets(triangles, triangle, source, target, clearance)
            if when < earliest:
                found, earliest, facing = triangle, when, qd.select(height > 0.0, 1.0, -1.0)
        leaves = qd.select(cell == last, 1e30, leaves)
        if earliest <= leaves.min():
            break
        step = corner_offset(qd.select(leaves.x == leaves.min(), 1, qd.select(leaves.y == leaves.min(), 2, 4)))
        cell += step * heading
        leaves += step * per_cell
    return found, facing


@func
def _sideways(normal: Vec3, number: int) -> Vec3:
    """A spiral of ways along a wall, whose length doubles every eight. Every other one rises, as a bowl does."""
    tangent = normal.cross(qd.select(qd.abs(normal.x) < 0.7, Vec3(1.0, 0.0, 0.0), Vec3(0.0, 1.0, 0.0))).normalized(1e-9)
    angle, length = GOLDEN_ANGLE * number, 0.1 * qd.exp(number * qd.log(2.0) / 8.0)
    return length * (qd.cos(angle) * tangent + qd.sin(angle) * normal.cross(tangent) + 0.2 * (number & 1) * normal)


@func
def deflect(
    grid: Grid, triangles: Triangles, source: Vec3, target: Vec3, velocity: Vec3, per_second: float
) -> tuple[Vec3, Vec3]:
    """Where a point ends up that slides along the walls it meets, and its velocity there.

    One that is wedged tries to keep its place on the fastest and on the slowest of those walls, and then ever longer
    ways out sideways. With no way out it stays with the slowest, so that only what closes in can overtake it.
    """
    point, moving = target, velocity
    with_slowest, with_fastest, slowest, fastest, across = source, source, 1e30, -1.0, Vec3(0.0, 0.0, 1.0)
    for attempt in range(DEFLECTIONS + 3 + ESCAPES):
        triangle, facing = first_met(grid, triangles, source, point, qd.select(attempt > DEFLECTIONS, 0.05, 0.5) * SKIN)
        if triangle == NONE:
            break
        a, b, c = at_start(triangles, triangle)
        d, e, f = at_end(triangles, triangle)
        height, weights = unit_normal(a, b, c).dot(source - a), barycentric(source, a, b, c)
        normal = unit_normal(d, e, f) * facing
        travel = (d - a) + weights[1] * ((e - b) - (d - a)) + weights[2] * ((f - c) - (d - a))
        carried = source + travel + height * (facing * normal - unit_normal(a, b, c))
        if travel.norm_sqr() < slowest:
            with_slowest, slowest, across = carried, travel.norm_sqr(), normal
        if travel.norm_sqr() > fastest:
            with_fastest, fastest = carried, travel.norm_sqr()
        if attempt <= DEFLECTIONS:
            moving -= normal * qd.min(normal.dot(moving - travel * per_second), 0.0)
        escape = attempt - DEFLECTIONS - 2
        if attempt < DEFLECTIONS:
            point += normal * qd.max(SKIN - normal.dot(point - d), 0.5 * SKIN)
        elif escape == -1:
            point = with_fastest
        elif escape == -2 or escape == ESCAPES:
            point = with_slowest
        else:
            point = with_slowest + _sideways(across, escape)
        point, moving = confine(grid, point, moving)
    return point, moving


@func
def _only_leaves(grid: Grid, triangles: Triangles, source: Vec3, step: Int3, steps: int) -> bool:
    """Whether a way begins by leaving a solid, and then passes through no other collider."""
    target, left, entered, pierced = source + steps * step, 0, 0, False
    earliest, enters_first = NO_HIT, True
    for visit in range(8 * steps):
        cell = cell_at(grid, source) + step * (corner_offset(visit) + (visit >> 3))
        entry = triangles.head[index_of(grid, cell)]
        while entry != END:
            triangle = triangles.entries[entry][0]
            entry = triangles.entries[entry][1]
            share, from_front = crossing(triangles, triangle, source, target)
            if share != NO_HIT:
                owner = 1 << (owner_of(triangles, triangle) % 31)
                left, entered = left | owner, entered | qd.select(from_front, owner, 0)
                if share < earliest:
                    earliest, enters_first = share, from_front
                pierced = either(pierced, triangles.corners[triangle][3] & ENCLOSES == 0)
    return not (pierced or enters_first) and (entered == 0 or left & (left - 1) == 0)


@func
def way_out(grid: Grid, triangles: Triangles, cut_cells: CutCells, point: Vec3) -> Vec3:
    """For a point that a solid has closed over: the same place in the nearest open cell that it can reach.

    One that only seems buried, in a crevice whose cell has all its corners in solids, finds none and stays.
    """
    cell, found, least, nearest = cell_at(grid, point), point, 1e30, 1e30
    for distance in range(1, (grid.bounds[1] - grid.bounds[0]).max()):
        for z, y, x in qd.ndrange((-1, 2), (-1, 2), (-1, 2)):
            offset = distance * Int3(x, y, z)
            other = index_of(grid, qd.select(in_grid(grid, cell + offset), cell + offset, Int3(-1)))
            if is_inner(grid, other) and cut_cells.kind[other] == OPEN:
                remoteness = (offset + 0.5 + cell - point).norm()
                nearest = qd.min(nearest, remoteness)
                if remoteness < least:  # noqa: SIM102  (`and` has no short cut)
                    if _only_leaves(grid, triangles, point, Int3(x, y, z), distance):
                        found, least = point + offset, remoteness
        if qd.min(least, 3.0 * nearest + 2.0) < distance + 1:
            break
    return found

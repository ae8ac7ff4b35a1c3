"""The velocity carrying itself: semi-Lagrangian (Stam 1999), or MacCormack (Selle et al. 2008), limited."""

import quadrants as qd

from ..geometry.collision import may_hit
from ..geometry.solids import Solids
from ..geometry.triangles import Triangles
from ..grid.layout import Grid, cell_of, corner_offset, counts, in_grid, index_of, is_open, neighbour, strides, wraps
from ..kernels import Floats, Int3, Static, Vec2, Vec3, func, kernel
from ..timing import timed
from .fields import Fields
from .walls import Walls, fill_border


@timed("advect")
def trace(solids: Solids, fields: Fields, walls: Walls, dt: float) -> None:
    """Find where the gas in each cell comes from and goes to in dt, at its present velocity."""
    grid = solids.grid
    fill_border(grid, walls, fields.velocity, grid.axes)
    _trace(grid, solids.triangles, solids.passages.aperture, fields, dt, solids.present, grid.axes)


@timed("advect")
def advect(grid: Grid, fields: Fields, walls: Walls, aperture: Floats, *, corrected: bool, cubic: bool) -> None:
    """Move the velocity along the latest trace."""
    fill_border(grid, walls, fields.velocity, grid.axes)
    _fetch(grid, fields, aperture, grid.axes, cubic)
    fill_border(grid, walls, fields.advected, grid.axes)
    _correct(grid, fields, aperture, corrected, grid.axes, cubic)


@func
def stencil(grid: Grid, place: Vec3, axes: Static) -> tuple[int, Vec3]:
    """The lowest of the values round a place, which is in units of their own indices, and its fractions."""
    held, limit = place, qd.cast(counts(grid), qd.f32)
    if grid.wrapped:
        held -= qd.floor(held / limit) * limit * corner_offset(grid.wrapped)
    held = qd.math.clamp(held + 1.0, 0.0, limit + 0.999)
    base = qd.cast(held, qd.i32)
    if qd.static(axes == 2):
        base.z = 1
    return grid.origin + (base - 1).dot(strides(grid)), held - base


@func
def interpolate(grid: Grid, values: Static, first: int, fraction: Vec3, axes: Static) -> tuple[float, float, float]:
    """Linear interpolation, and the least and the greatest of the values that went into it."""
    a, b = values[first], values[first + 1]
    c, d = values[first + grid.stride_y], values[first + grid.stride_y + 1]
    least, greatest = qd.min(a, b, c, d), qd.max(a, b, c, d)
    if qd.static(axes == 3):
        above = first + grid.stride_z
        e, f, g, h = values[above], values[above + 1], values[above + grid.stride_y], values[above + grid.stride_y + 1]
        least, greatest = qd.min(least, e, f, g, h), qd.max(greatest, e, f, g, h)
        a, b, c, d = (
            a + (e - a) * fraction.z,
            b + (f - b) * fraction.z,
            c + (g - c) * fraction.z,
            d + (h - d) * fraction.z,
        )
    a, b = a + (c - a) * fraction.y, b + (d - b) * fraction.y
    return a + (b - a) * fraction.x, least, greatest


@func
def _lagrange(fraction: float, node: int) -> float:
    """The weight of node -1, 0, 1 or 2 in the cubic through all four."""
    weight = 1.0
    for other in qd.static(range(-1, 3)):
        weight *= qd.select(other == node, 1.0, (fraction - other) / qd.select(other == node, 1, node - other))
    return weight


@func
def _sample(
    grid: Grid, values: Floats, axis: int, place: Vec3, axes: Static, cubic: Static
) -> tuple[float, float, float]:
    first, fraction = stencil(grid, place, axes)
    first += axis * grid.size
    value, least, greatest = interpolate(grid, values, first, fraction, axes)
    if qd.static(cubic):
        value = 0.0
        for z, y in qd.ndrange((2 - axes, 2 * axes - 3), (-1, 3)):
            weight = _lagrange(fraction.y, y) * qd.select(axes == 3, _lagrange(fraction.z, z), 1.0)
            for x in qd.static(range(-1, 3)):
                value += weight * _lagrange(fraction.x, x) * values[first + Int3(x, y, z).dot(strides(grid))]
    return value, least, greatest


@func
def centre_velocity(grid: Grid, velocity: Floats, cell: int, axes: Static) -> Vec3:
    centre = Vec3(0.0)
    for axis in qd.static(range(axes)):
        face = axis * grid.size + cell
        centre[axis] = 0.5 * (velocity[face] + velocity[face + strides(grid)[axis]])
    return centre


@func
def _up_to_walls(grid: Grid, aperture: Floats, start: int, offset: Vec3) -> Vec3:
    """Shorten an offset from a cell's centre, axis by axis, so that it ends no further than the last open centre."""
    cell, shortened = start, offset
    for axis in qd.static(range(3)):
        high = qd.select(offset[axis] > 0.0, 1, 0)
        for step in range(qd.ceil(qd.abs(offset[axis]), qd.i32)):
            if aperture[axis * grid.size + cell + high * strides(grid)[axis]] == 0.0:
                shortened[axis] = (2 * high - 1) * step
                break
            following = neighbour(grid, cell, axis, high)
            if not in_grid(grid, cell_of(grid, following)):
                break
            cell = qd.select(step + 0.5 < qd.abs(offset[axis]), following, cell)
    return shortened


@func
def _simulated(grid: Grid, fill: Floats, place: Vec3, offset: Vec3) -> float:
    """1 if the furthest cell that a sample at an offset reads is simulated, or hardly counts."""
    cell = qd.cast(place + qd.math.sign(offset) * qd.ceil(qd.abs(offset) - 0.05), qd.i32)
    held = qd.math.clamp(cell, 0, counts(grid) - 1)
    for axis in qd.static(range(3)):
        if is_open(grid, axis, cell[axis] > 0) and not wraps(grid, axis):
            held[axis] = qd.math.clamp(cell[axis], -1, counts(grid)[axis])
    return fill[index_of(grid, held)]


@kernel
def _trace(
    grid: Grid, triangles: Triangles, aperture: Floats, fields: Fields, dt: float, colliders: int, axes: Static
) -> None:
    for i in range(fields.active.count[0]):
        cell = fields.active.cells[i]
        if fields.fill[cell] > 0.0:
            own, place = centre_velocity(grid, fields.velocity, cell, axes), qd.cast(cell_of(grid, cell), qd.f32)
            back = Vec3(0.0)
            for axis in qd.static(range(axes)):
                middle = place - 0.5 * dt * own + 0.5 * corner_offset(1 << axis)
                value, _least, _greatest = _sample(grid, fields.velocity, axis, middle, axes, False)
                back[axis] = -dt * value
            # The two ways curve alike, so the way ahead needs no second sample.
            forth = back + 2.0 * dt * own
            reach = qd.max(qd.abs(back), qd.abs(forth)) + 1.0
            if colliders and may_hit(grid, triangles, place + 0.5 - reach, place + 0.5 + reach):
                back, forth = _up_to_walls(grid, aperture, cell, back), _up_to_walls(grid, aperture, cell, forth)
            fields.back[cell], fields.forth[cell] = back, forth
            fields.trust[cell] = qd.min(
                _simulated(grid, fields.fill, place, back), _simulated(grid, fields.fill, place, forth)
            )


@func
def on_face(grid: Grid, fill: Floats, values: Static, cell: int, axis: Static) -> Vec3:
    """The mean of a vector over the simulated cells on both sides of a cell's low face."""
    below = neighbour(grid, cell, axis, 0)
    return (fill[cell] * values[cell] + fill[below] * values[below]) / qd.max(fill[cell] + fill[below], 1.0)


@kernel
def _fetch(grid: Grid, fields: Fields, aperture: Floats, axes: Static, cubic: Static) -> None:
    for i in range(fields.active.count[0]):
        cell = fields.active.cells[i]
        place = qd.cast(cell_of(grid, cell), qd.f32)
        for axis in qd.static(range(axes)):
            face = axis * grid.size + cell
            source = place + on_face(grid, fields.fill, fields.back, cell, axis)
            value, least, greatest = _sample(grid, fields.velocity, axis, source, axes, cubic)
            # Air that comes in from outside starts at rest, and it takes energy to get it moving (Bernoulli).
            inwards = fields.velocity[face] * (fields.fill[cell] - fields.fill[neighbour(grid, cell, axis, 0)])
            if inwards > 0.0:
                value = fields.velocity[face] / (1.0 + qd.abs((source - place)[axis]))
                least, greatest = value, value
            fields.advected[face] = qd.select(aperture[face] > 0.0, value, fields.velocity[face])
            fields.bounds[face] = Vec2(least, greatest)


@kernel
def _correct(grid: Grid, fields: Fields, aperture: Floats, corrected: int, axes: Static, cubic: Static) -> None:
    """Going there and back again shows twice the error of going there, unless the way leaves what is simulated."""
    for i in range(fields.active.count[0]):
        cell = fields.active.cells[i]
        place = qd.cast(cell_of(grid, cell), qd.f32)
        for axis in qd.static(range(axes)):
            face = axis * grid.size + cell
            if aperture[face] > 0.0:
                value = fields.advected[face]
                if corrected and qd.min(fields.trust[cell], fields.trust[neighbour(grid, cell, axis, 0)]) > 0.0:
                    target = place + on_face(grid, fields.fill, fields.forth, cell, axis)
                    returned, _least, _greatest = _sample(grid, fields.advected, axis, target, axes, cubic)
                    value += 0.5 * (fields.velocity[face] - returned)
                fields.velocity[face] = qd.math.clamp(value, fields.bounds[face].x, fields.bounds[face].y)

"""Foam among itself: it spreads where it is piled up, gathers into rafts where it is thin, and opens where water wells
up from below. And how much of the surface it covers."""

import quadrants as qd

from ...grid.layout import (
    Grid,
    block_at,
    cell_at,
    cell_of,
    centre_stencil,
    corner_offset,
    corner_weight,
    in_domain,
    index_of,
    inner_span,
    segment_count,
    shifted,
)
from ...particles.coverage import GONE
from ...particles.storage import ParticleArrays
from ...runtime.kernels import Floats, Int3, Ints, Vec2, Vec2s, Vec3, Vec3s, both, func, hash3, kernel, ramp, update
from .drift import AGE, BUBBLE, FOAM, KIND, LIFE, MISTY, SPRAY, WIDTH, kind_at
from .survey import Survey, liquid_at

# The layers of foam that lie side by side without pushing.
PACKED = 1.2
# In m/s, at most.
SPREADING, GATHERING, WELLING = 1.2, 0.02, 0.2
# The share of a thin layer that interpolation finds on it, on average.
ACROSS = 2 / 3
# In m and s: how far apart water wells up, and how often.
BOIL, BOIL_PERIOD = 0.9, 5.0
# Sparse foam wears this much faster, and dense foam this much slower. What is piled up is crushed.
EROSION = 0.5
# In m: the depth over which bubbles fade from sight.
CLEARNESS = 0.5


@func
def area_of(points: ParticleArrays, i: int) -> float:
    """It shrinks before it bursts."""
    return points.extra[2 * i + 1][WIDTH] ** 2 * ramp(points.extra[2 * i][LIFE], 0.0, 0.2)


@kernel
def sort_out(
    grid: Grid,
    survey: Survey,
    points: ParticleArrays,
    count: int,
    start: Ints,
    layers: Floats,
    clouds: Vec2s,
    down: Vec3,
    metre: float,
) -> None:
    """Note each point's KIND, and each cell's area of foam. `clouds` get its area of bubbles, and near the surface that
    of all those which show from there."""
    for i in range(count):
        fill, _gradient, _flow = liquid_at(grid, survey, points.position[i])
        points.extra[2 * i + 1][KIND] = kind_at(fill)
        # Mist that has settled is foam like any other.
        if both(kind_at(fill) != SPRAY, points.extra[2 * i][AGE] > 0.3):
            points.extra[2 * i + 1][MISTY] = 0.0
    for cell in range(grid.size - 1):
        total = Vec2(0.0)
        for i in range(start[cell], start[cell + 1]):
            total += qd.select(points.extra[2 * i + 1][KIND] == Vec2(FOAM, BUBBLE), area_of(points, i), 0.0)
        update(layers, cell, total.x)
        update(clouds, cell, Vec2(total.y, 0.0))
    for segment in range(segment_count(grid)):
        first, last = inner_span(grid, segment)
        for cell in range(first, last):
            if 0.0 < survey.fill[cell] < 0.95:
                seen = 0.0
                for depth in range(qd.cast(qd.min(2.0 * CLEARNESS * metre + 2.0, 24.0), qd.i32)):
                    below = cell_at(grid, cell_of(grid, cell) + 0.5 + depth * down)
                    seen += clouds[index_of(grid, below)].x * qd.exp(-depth / (CLEARNESS * metre + 1.0))
                    if survey.room[index_of(grid, below)] < 8.0 or not in_domain(grid, below + 0.5 + down):
                        break
                clouds[cell].y = seen


@func
def _welling(place: Vec2, time: float) -> Vec2:
    """Away from the nearest boils, of which each square of the plane has one that comes and goes."""
    push, square = Vec2(0.0), qd.floor(place - 0.5, qd.i32)
    for corner in qd.static(range(4)):
        own = square + corner_offset(corner).xy
        chance = hash3((own.x & 1023) + 1031 * (own.y & 1023))
        away = place - (own + 0.5 + 0.3 * chance.xy)
        strength = qd.max(qd.sin(6.283 * (time / BOIL_PERIOD + chance.z)), 0.0)
        push += strength * away.normalized(1e-6) * ramp(away.norm(), 0.7, 0.0)
    return push


@kernel
def jostle(
    grid: Grid,
    survey: Survey,
    layers: Floats,
    before: ParticleArrays,
    after: ParticleArrays,
    count: int,
    origin: Vec2,
    metre: float,
    time: float,
    wear: float,
    dt: float,
) -> None:
    """Add to the way that foam has drifted. The grid lies at the `origin`. `wear` is the share of life that passes."""
    for i in range(count):
        point = before.position[i]
        after.extra[2 * i + 1] = before.extra[2 * i + 1]
        if both(before.extra[2 * i + 1][KIND] == FOAM, after.position[i].x != GONE):
            base, fraction = centre_stencil(grid, point)
            cells, thickness, rise = block_at(grid, index_of(grid, base), Int3(0)), 0.0, Vec3(0.0)
            for corner in qd.static(range(8)):
                shares = qd.select(corner_offset(corner) == 1, fraction, 1.0 - fraction)
                thickness += corner_weight(fraction, corner) * layers[cells[corner]] / ACROSS
                rise += (2 * corner_offset(corner) - 1) * shares.yzx * shares.zxy * layers[cells[corner]] / ACROSS
            pull = qd.math.mix(GATHERING, -SPREADING, ramp(thickness, 0.7 * PACKED, 2.5 * PACKED))
            boil = qd.math.clamp(BOIL * metre, 3.0, 12.0)
            way = pull * rise / qd.max(rise.norm(), 0.5) + WELLING * Vec3(
                _welling((point.xy + origin) / boil, time), 0.0
            )
            way *= qd.min(dt * metre, 0.5 / SPREADING)
            _fill, gradient, _flow = liquid_at(grid, survey, point)
            normal = gradient.normalized(1e-6)
            after.position[i] = after.position[i] + way - normal * normal.dot(way)
            piled = qd.math.clamp(0.5 * thickness - PACKED, 0.0, 5.0)
            after.extra[2 * i][LIFE] -= wear * (EROSION * (1.0 - 2.0 * ramp(thickness, 0.0, PACKED)) + piled)


@kernel
def cover(
    grid: Grid,
    survey: Survey,
    clouds: Vec2s,
    points: ParticleArrays,
    start: Ints,
    places: Vec3s,
    count: int,
    covers: Vec3s,
) -> None:
    """The shares of the surface at some places that foam and spray cover, and that bubbles cloud. They lie at random,
    so n layers cover 1 − exp(−n). And how far spray stands for the surface there."""
    for vertex in range(count):
        place, layers = places[vertex], Vec2(0.0)
        cell = index_of(grid, cell_at(grid, place))
        for row in range(9):
            middle = shifted(grid, cell, Int3(0, row % 3 - 1, row // 3 - 1))
            for i in range(start[middle - 1], start[middle + 2]):
                distance = (points.position[i] - place).norm_sqr()
                if both(distance < 1.0, points.extra[2 * i + 1][KIND] != BUBBLE):
                    layers.x += area_of(points, i) * (1.0 - distance) ** 2 * 3.0 / 3.1416
        base, fraction = centre_stencil(grid, place)
        cells = block_at(grid, index_of(grid, base), Int3(0))
        for corner in qd.static(range(8)):
            layers.y += corner_weight(fraction, corner) * clouds[cells[corner]].y
        covers[vertex] = Vec3(1.0 - qd.exp(-layers), survey.torn[cell])


@kernel
def from_above(grid: Grid, layers: Floats, columns: Floats) -> None:
    for column in range(grid.nx * grid.ny):
        total = 0.0
        for z in range(grid.nz):
            total += layers[index_of(grid, Int3(column % grid.nx, column // grid.nx, z))]
        columns[column] = total

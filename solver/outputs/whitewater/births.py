"""Where a liquid takes in air.

What is made is an area of foam a second. A line along which liquid plunges, or slides past a wall, makes its length
times the speed; a falling curtain, a share of its own area. The cells on a line are as many as it is long, so the sum
does not depend on their size.
"""

import quadrants as qd

from ...colliders.cut_cells import CUT, OPEN, CutCells, wall_velocity
from ...grid.layout import Grid, cell_at, cell_of, in_domain, index_of, inner_span, is_inner, segment_count, shifted
from ...runtime.kernels import Floats, Int3, Vec2, Vec3, both, func, kernel, ramp, update
from .survey import Survey, is_joined

# In m/s. Surface tension heals whatever is slower than the slowest ripple. A wall, and the air, tear nothing slower.
RIPPLE_SPEED, WALL_SPEED, AIR_SPEED = 0.23, 1.0, 2.5
# Over √(g h): the steepest wave that the grid holds has less shear between its cells.
BREAKING = 0.3
# Over √(g d): the rise of the surface at which a wave spills fully, and at which it goes on doing so once it has foam.
ONSET, LASTING = 0.6, 0.28
# In cells: the most for that d.
DEEPEST = 64
# The foam's area over that which a line sweeps; and over that of a curtain or a hull, for each metre that it goes.
PLUNGING, SLIDING, FALLING, PLANING = 0.8, 0.6, 1.0, 0.4
# The same for the line along which a wall pushes into the surface, and along which a jet does. These make spray.
PLOUGHING, SPLASHING = 10.0, 2.0
# The same for the front of a wave that spills, for each metre that it rises.
SPILLING = 6.0
# In m² a second: the spray that a cubic metre of liquid sheds once it is torn off.
SHEDDING = 80.0


@func
def _spilling(
    grid: Grid, cut_cells: CutCells, survey: Survey, layers: Floats, cell: int, gravity: Vec3, metre: float, bed: float
) -> float:
    """How fast the surface rises, if a wave breaks here for lack of depth d. Its roller is smaller than most cells, so
    it is known by a steep front that rises at a good share of √(g d) (Kennedy et al. 2000)."""
    inwards, down, foam = Vec3(0.0), gravity.normalized(1e-9), 0.0
    for number in range(27):
        offset = Int3(number % 3, number // 3 % 3, number // 9) - 1
        other = shifted(grid, cell, offset)
        if both(is_inner(grid, other), is_joined(survey, cell, other, offset)):
            inwards += (survey.fill[other] - survey.fill[cell]) * offset * (8 >> qd.abs(offset).sum())
            foam += layers[other] / 9
    full = qd.math.mix(ONSET, LASTING, ramp(foam, 0.05, 0.3))
    level = inwards.normalized(1e-6).dot(down)
    rising = -survey.motion[cell].xyz.dot(inwards.normalized(1e-6)) / qd.max(level, 0.5)
    share = ramp(level, 0.99, 0.96) * ramp(level, 0.2, 0.5) * ramp(rising / metre, RIPPLE_SPEED, 2.0 * RIPPLE_SPEED)
    depth, deepest = 1, qd.select(share > 0.0, (rising / (0.6 * full)) ** 2 / (gravity.norm() + 1e-9), 0.0)
    while depth < qd.min(deepest, DEEPEST):
        below = cell_of(grid, cell) + 0.5 + depth * down
        if not in_domain(grid, below):
            depth += qd.cast(qd.min(bed, DEEPEST), qd.i32)
            break
        if cut_cells.kind[index_of(grid, cell_at(grid, below))] != OPEN:
            break
        depth += 1
    froude = rising / qd.sqrt(gravity.norm() * depth + 1e-9)
    return rising * share * ramp(froude / full, 0.6, 1.0) * qd.select(depth < DEEPEST, 1.0, 0.0)


@func
def _extremes(grid: Grid, survey: Survey, cell: int) -> Vec2:
    """The least and the most fill round a cut cell, on its own side."""
    driest, wettest = 1.0, survey.fill[cell]
    for number in range(27):
        offset = Int3(number % 3, number // 3 % 3, number // 9) - 1
        other = shifted(grid, cell, offset)
        if both(is_inner(grid, other), is_joined(survey, cell, other, offset)):
            driest = qd.min(driest, qd.select(survey.room[other] > 4.0, survey.fill[other], 1.0))
            wettest = qd.max(wettest, survey.fill[other])
    return Vec2(driest, wettest)


@kernel
def find_births(
    grid: Grid,
    cut_cells: CutCells,
    survey: Survey,
    layers: Floats,
    gravity: Vec3,
    scale: float,
    metre: float,
    bed: float,
) -> None:
    """Air is trapped where liquid near the surface runs into or shears past other liquid (Ihmsen et al. 2012).

    `scale` is √(g h), and `metre` the cells in one. A sea's `bed` lies so far under the domain."""
    for segment in range(segment_count(grid)):
        first, last = inner_span(grid, segment)
        for cell in range(first, last):
            own, births, torn = survey.motion[cell], Vec2(0.0), 0.0
            # In a cell that a wall divides, the liquid on one side may be at rest.
            if both(0.0 < survey.fill[cell] < 0.97, cut_cells.kind[cell] != CUT):
                closing, weights, driest, wettest = 0.0, 1e-6, 1.0, survey.fill[cell]
                for other in range(27):
                    offset = Int3(other % 3, other // 3 % 3, other // 9) - 1
                    index = shifted(grid, cell, offset)
                    if both(other != 13, both(is_inner(grid, index), cut_cells.kind[index] == OPEN)):
                        relative, weight = (
                            own.xyz - survey.motion[index].xyz,
                            survey.motion[index].w / offset.norm_sqr(),
                        )
                        closing += weight * 0.5 * (relative.norm() + relative.dot(offset.normalized()))
                        weights += weight
                        driest, wettest = qd.min(driest, survey.fill[index]), qd.max(wettest, survey.fill[index])
                # One drop that lands stirs its own cell as much as a jet does, and the cells round it hardly at all.
                impact = closing / weights + qd.min(survey.rms_velocity[cell], closing / weights)
                # A break that is faster than this is several cells wide, and they share it.
                plunging = qd.math.clamp(impact - qd.max(BREAKING * scale, RIPPLE_SPEED * metre), 0.0, BREAKING * scale)
                falling = qd.max(qd.abs(own.xyz.dot(gravity.normalized(1e-9))) - AIR_SPEED * metre, 0.0)
                rate = PLUNGING * plunging + FALLING * falling / metre * ramp(
                    impact / (own.xyz.norm() + 1e-6), 0.02, 0.05
                )
                spilling = _spilling(grid, cut_cells, survey, layers, cell, gravity, metre, bed)
                rate += SPILLING * spilling / metre
                births = Vec2(rate * (1.0 - ramp(driest, 0.4, 0.8)), qd.max(2.0 * impact, falling, 2.0 * spilling))
                torn = ramp(wettest, 0.3, 0.15)
            if both(survey.fill[cell] > 0.0, cut_cells.kind[cell] == CUT):
                # A cell under the flare of a hull is full, and has the air only beside it.
                extremes = _extremes(grid, survey, cell)
                births.x = qd.max(ramp(survey.fill[cell], 0.95, 0.7), ramp(extremes.x, 0.55, 0.35))
                torn = ramp(extremes.y, 0.3, 0.15)
            update(survey.births, cell, births)
            update(survey.torn, cell, torn * ramp(1.0 / metre, 0.02, 0.04))


@func
def at_wall(
    cut_cells: CutCells, survey: Survey, cell: int, velocity: Vec3, normal: Vec3, down: Vec3, metre: float
) -> Vec3:
    """As the survey's `births`: at a water line, of which a flat, still floor has none, and under a fast hull. Then
    the share that is the sheet of spray from a bow, which is thinner than most cells. `normal` points at the liquid."""
    wall = wall_velocity(cut_cells, cell)
    slip, ploughing = (velocity - wall).norm(), qd.max(wall.dot(normal) - WALL_SPEED * metre, 0.0)
    moving = ramp(wall.norm(), 0.0, slip + 1e-6)
    upright = qd.max(ramp(qd.abs(normal.dot(down)), 0.9, 0.7), moving)
    at_line = survey.births[cell].x
    sliding = SLIDING * qd.max(slip - WALL_SPEED * metre, 0.0) * upright * at_line
    sheet = PLOUGHING * qd.min(ploughing, slip) * at_line
    area = sliding + sheet + PLANING * moving * qd.max(slip / metre - AIR_SPEED, 0.0)
    return Vec3(area, 0.5 * slip, sheet / (area + 1e-6))

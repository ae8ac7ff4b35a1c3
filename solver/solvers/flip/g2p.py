"""From the grid to particles, and moving them.

FLIP adds the grid's change to each particle's own velocity, blended with the grid's velocity (Zhu and Bridson 2005).
APIC takes the grid's velocity and its gradient (Jiang et al. 2015).
"""

import quadrants as qd

from ...colliders.cut_cells import WHOLE, CutCells, nearest_wall, wall_friction, wall_normal, wall_velocity
from ...colliders.solids import Solids
from ...grid.layout import (
    Grid,
    cell_at,
    cell_of,
    centre_stencil,
    corner_offset,
    corner_weight,
    counts,
    extents,
    face_of,
    index_of,
    is_open,
)
from ...linear.poisson import FULL
from ...particles.friction import FILM_FRICTION, gripped, viscous_grip
from ...particles.storage import ParticleArrays, Particles
from ...particles.visibility import SURPLUS, towards_visible, visibility_of
from ...runtime.kernels import Ints, Static, Vec3, Vec4, both, func, hash3, kernel, ramp, update
from ...runtime.timing import timed
from ..projection.fields import CHANGE, KNOWN, SHIFT, VELOCITY, Fields
from ..projection.interpolation import downstream, interpolate, limited, mean_of

# The share of a particle's difference from the grid that fades while that difference carries it one cell.
EDDY_DAMPING = 0.3
STRAY = 0.15
PACKED = 1.3
# A film thinner than this, in cells, is held back by the floor. Drops would otherwise skate about for ever.
FILM = 0.2
TRICKLE = 0.3
# Viscosity damps motion within a cell by about this many times the spread. Only a fifth of that motion may go in a
# substep, or honey would lose its spin with it.
VISCOUS_DAMPING, MOST_DAMPING = 30.0, 0.2
# In radians a substep.
GENTLE_TURN = 0.5


@timed("to_particles")
def grid_to_particles(
    particles: Particles, fields: Fields, solids: Solids, delta_v: Vec3, damping: float, dt: float, affine: bool
) -> None:
    """G2P and advection in one pass: write the particles' new velocities and positions to `next`.

    `damping` is the FLIP blend, a rate per second.
    """
    grid, count, extras = particles.grid, particles.count, particles.extras * affine
    _advance(
        grid,
        fields,
        solids.cut_cells,
        particles.now,
        particles.next,
        particles.masks,
        count,
        delta_v,
        damping,
        dt,
        extras,
    )


@func
def _fill_at(grid: Grid, fields: Fields, point: Vec3) -> float:
    base, fraction = centre_stencil(grid, point)
    total = 0.0
    for corner in range(8):
        total += corner_weight(fraction, corner) * fields.fill[index_of(grid, base + corner_offset(corner))]
    return total


@func
def _wall_near(grid: Grid, cut_cells: CutCells, point: Vec3) -> tuple[Vec3, Vec3, float]:
    """The normal, the velocity and the grip of the wall in the nearest cut cell round a point, or else zeros."""
    normal, velocity, grip, cell = Vec3(0.0), Vec3(0.0), 0.0, nearest_wall(grid, cut_cells, point)
    if cell >= 0:
        normal, velocity, grip = (
            wall_normal(cut_cells, cell),
            wall_velocity(cut_cells, cell),
            viscous_grip(wall_friction(cut_cells, cell)),
        )
    return normal, velocity, grip


@func
def _floor_under(grid: Grid, cut_cells: CutCells, point: Vec3, known: Vec3, down: Vec3) -> tuple[Vec3, Vec3, float]:
    """The same for a wall that a particle lies on, which may be the domain's."""
    normal, velocity, grip = Vec3(0.0), Vec3(0.0), 0.0
    if known.min() < 0.999 and cut_cells.near[index_of(grid, cell_at(grid, point))]:
        normal, velocity, grip = _wall_near(grid, cut_cells, point)
    for axis in qd.static(range(3)):
        height = qd.select(down[axis] < 0.0, point[axis], extents(grid)[axis] - point[axis])
        if height < 0.5 and qd.abs(down[axis]) > qd.abs(normal.dot(down)) and not is_open(grid, axis, down[axis] > 0.0):
            normal, velocity, grip = qd.cast(corner_offset(1 << axis), qd.f32), Vec3(0.0), 1.0
    return normal, velocity, grip


@func
def _lost_in_turning(velocity: Vec3, change: Vec3, delta_v: Vec3) -> Vec3:
    """A wall that turns liquid does no work, but a projection shortens the velocity by the cosine of the angle.

    In a pipe's bend that would act as friction. A sharp turn is an impact, whose loss is real.
    """
    squared = velocity.norm_sqr() + 1e-12
    turn = qd.min(change.cross(velocity).norm_sqr(), (change - delta_v).cross(velocity).norm_sqr()) / squared / squared
    return 0.5 * qd.select(turn < GENTLE_TURN**2, turn, 0.0) * velocity


@func
def _bend(grid: Grid, fields: Fields, cut_cells: CutCells, cell: int, dt: float) -> Vec3:
    """The midpoint rule's u(x + u dt/2) - u(x), within the liquid and away from walls.

    It is of second order, so a cell's particles share it. Each one's own would take a third of their time.
    """
    velocity, bend = Vec3(0.0), Vec3(0.0)
    if both(fields.fill[cell] >= FULL, cut_cells.near[cell] == 0):
        for axis, high in qd.static(qd.ndrange(3, 2)):
            velocity[axis] += 0.5 * fields.faces[face_of(grid, cell, axis, high)][VELOCITY]
        middle = qd.math.clamp(cell_of(grid, cell) + 0.5 + 0.5 * dt * velocity, 0.0, qd.cast(counts(grid), qd.f32))
        ahead = index_of(grid, cell_at(grid, middle))
        if both(fields.fill[ahead] >= FULL, cut_cells.near[ahead] == 0):
            for axis in qd.static(range(3)):
                total, _slope = interpolate(grid, fields.faces, ahead, middle, WHOLE, axis, False)
                bend[axis] = total[VELOCITY] - total[KNOWN] * velocity[axis]
    return bend


@kernel
def _advance(
    grid: Grid,
    fields: Fields,
    cut_cells: CutCells,
    before: ParticleArrays,
    after: ParticleArrays,
    masks: Ints,
    count: int,
    delta_v: Vec3,
    damping: float,
    dt: float,
    extras: Static,
) -> None:
    """`extras` is 0 for FLIP, and for APIC how many the particles have."""
    affine = qd.static(extras > 0)
    for i in range(fields.active.count[0]):
        update(fields.bend, fields.active.cells[i], _bend(grid, fields, cut_cells, fields.active.cells[i], dt))
    for i in range(count):
        point, own = before.position[i], before.velocity[i]
        cell = index_of(grid, cell_at(grid, point))
        visibility = visibility_of(grid, cut_cells.near, masks, i, point)
        # What a particle does apart from the grid, a thick liquid does not let it.
        freedom = 1.0 / (1.0 + VISCOUS_DAMPING * fields.spread[cell])
        velocity, change, shift, known = Vec3(0.0), Vec3(0.0), Vec3(0.0), Vec3(0.0)
        for axis in qd.static(range(3)):
            total, slope = interpolate(grid, fields.faces, cell, point, visibility, axis, affine)
            known[axis] = total[KNOWN]
            # A particle that sees no face flies freely.
            mean = mean_of(total, Vec4(own[axis] + delta_v[axis], delta_v[axis], 0.0, 0.0))
            velocity[axis], change[axis], shift[axis] = mean[VELOCITY], mean[CHANGE], mean[SHIFT]
            if qd.static(affine):
                after.extra[extras * i + axis] = slope

        travel = velocity
        if both(cut_cells.near[cell] != 0, fields.liquid_mask[cell] >= FULL):
            normal, wall_motion, _grip = _wall_near(grid, cut_cells, point)
            # Faces behind a wall count as liquid that slides along it.
            blocked = (1.0 - known) * normal
            velocity -= blocked * normal.dot(velocity - wall_motion)
            change -= blocked * normal.dot(change)
            shift -= blocked * normal.dot(shift)
            travel = velocity
            regained = _lost_in_turning(velocity - wall_motion, change, delta_v) * qd.select(normal.any(), 1.0, 0.0)
            velocity, change = velocity + regained, change + regained
        elif both(visibility == WHOLE, fields.fill[cell] >= FULL):
            # No more than the pressure's push. In flight the core would else pull away from the surface's particles.
            bend, pressed = fields.bend[cell], change - delta_v
            travel += bend * qd.sqrt(qd.min(pressed.norm_sqr() / (bend.norm_sqr() + 1e-12), 1.0))

        if fields.fill[cell] < FULL and visibility == WHOLE:
            # Pressure also holds up a stray just above the surface. This lets it sink in, without a splash.
            travel -= freedom * (change - delta_v) * (1.0 - ramp(_fill_at(grid, fields, point), STRAY, 2.0 * STRAY))

        shift = downstream(shift, dt * travel, fields.pressure[cell])
        if visibility & SURPLUS:
            shift = towards_visible(grid, point, masks[i], visibility)
            # One that sees nothing is in free flight, and must not be held where it is.
            travel = qd.select(visibility & WHOLE, 0.0, travel)
        if fields.fill[cell] > PACKED:
            # No smooth field can part particles that have been pressed onto one spot, as in a corner.
            shift += 0.4 * ramp(fields.fill[cell], PACKED, 2.0 * PACKED) * hash3(i) / (1.0 + 1e-3 * fields.spread[cell])

        if qd.static(not affine):
            difference = own + change - velocity
            viscous = qd.min(VISCOUS_DAMPING * fields.spread[cell], MOST_DAMPING)
            velocity += difference / (1.0 + viscous + dt * (damping + EDDY_DAMPING * difference.norm()))
        thinness = 1.0 - ramp(fields.volume[cell], FILM, 2.0 * FILM)
        if thinness > 0.0:
            normal, wall_motion, grip = _floor_under(grid, cut_cells, point, known, delta_v)
            grip *= FILM_FRICTION * thinness * qd.abs(normal.dot(delta_v))
            velocity, travel = (
                gripped(velocity, normal, wall_motion, grip),
                gripped(travel, normal, wall_motion, grip),
            )
            # What friction holds on a slope still trickles down it, unless it is the edge of a pool.
            downhill = normal.norm_sqr() * delta_v - normal * normal.dot(delta_v)
            below = index_of(grid, cell_at(grid, point + 2.0 * downhill.normalized(1e-9)))
            trickle = TRICKLE * freedom * thinness * (1.0 - ramp(fields.volume[below], 0.5 * FILM, FILM))
            travel += trickle * downhill * qd.rsqrt(delta_v.norm() * dt + 1e-12)
        after.velocity[i] = velocity
        after.position[i] = point + dt * travel + limited(shift)

"""Whitewater's new points. Each stands for a square of foam, whose WIDTH goes by the speed that made it."""

import quadrants as qd

from ...colliders.cut_cells import CUT, CutCells, wall_foot, wall_normal, wall_velocity
from ...grid.layout import Grid, cell_at, index_of
from ...particles.storage import ParticleArrays
from ...runtime.kernels import Floats, Vec3, both, hash3, kernel, ramp
from ...scene.limits import PARTICLES_PER_CELL
from .births import AIR_SPEED, SHEDDING, SPLASHING, WALL_SPEED, at_wall
from .survey import Survey

# In seconds: a point's width over the speed. And in cells the least and the most, for the count's and the cover's sake.
GRAIN, FINEST, COARSEST = 0.015, 0.15, 0.35
# Of the points.
BUBBLES, SPRAY = 0.25, 0.4
# Spray is finer, so a point of it has this share of the width.
FINER = 0.65
# Over the life of foam. Drops that land take little air down.
SPRAY_LIFE = 0.2
# The share of spray that is mist, if the speed that makes it is over so many m/s.
MIST, MIST_SPEED = 0.2, 2.5
# The layers of foam on which new foam mostly bursts.
SATURATED = 1.5


@kernel
def spawn(
    grid: Grid,
    cut_cells: CutCells,
    survey: Survey,
    layers: Floats,
    liquid: ParticleArrays,
    count: int,
    born: ParticleArrays,
    moved: ParticleArrays,
    first: int,
    down: Vec3,
    metre: float,
    amount: float,
    seconds: float,
    seed: int,
) -> int:
    """Add points from `first` on, as far as there is room, and return how many there would then be.

    They are strewn round their parent and along its way from the source, so that frames leave no bands."""
    total = first
    for i in range(count):
        point, velocity = liquid.position[i], liquid.velocity[i]
        cell = index_of(grid, cell_at(grid, point))
        births, way, outwards = Vec3(survey.births[cell], 0.0), -seconds * velocity, Vec3(0.0)
        if cut_cells.kind[cell] == CUT:
            normal = wall_normal(cut_cells, cell)
            normal *= qd.math.sign(normal.dot(point - wall_foot(cut_cells, cell)))
            births = at_wall(cut_cells, survey, cell, velocity, normal, down, metre)
            # The wall is as large however few particles lie beside it.
            births.x *= PARTICLES_PER_CELL / qd.max(survey.motion[cell].w, 1.0)
            way = seconds * (velocity - wall_velocity(cut_cells, cell))
            # A bow throws its spray aside, and not ahead.
            ahead = wall_velocity(cut_cells, cell).normalized((WALL_SPEED * metre) ** 2)
            outwards = (normal - down * down.dot(normal) - ahead * ahead.dot(normal)).normalized(0.02)
            velocity -= 0.6 * births.z * ahead * ahead.dot(velocity)
        shedding = qd.select(cut_cells.near[cell], 0.0, survey.torn[cell] * ramp(velocity.norm(), 0.0, metre))
        if shedding > 0.5:
            births, way = Vec3(births.x + SHEDDING * shedding / metre, metre, 1.0), -seconds * velocity
        if births.x > 0.0:
            width = qd.math.clamp(GRAIN * births.y, FINEST, COARSEST)
            # Bubbles go down however much foam there is.
            share = BUBBLES + (1.0 - BUBBLES) * qd.exp(-layers[cell] / (amount * SATURATED + 1e-6))
            # Nor does foam stay beside a wall that moves.
            share = qd.max(
                share, 0.7 * ramp(wall_velocity(cut_cells, cell).norm(), 0.0, AIR_SPEED * metre) * outwards.norm()
            )
            # Spray glances off a pool, however much foam that has.
            below = index_of(grid, cell_at(grid, point + 2.0 * down))
            plunge = qd.max((velocity - survey.motion[below].xyz).dot(down), 0.0) * ramp(survey.fill[below], 0.7, 0.9)
            plunge *= qd.select(cut_cells.kind[cell] == CUT, 0.0, ramp(plunge / metre, 0.5 * AIR_SPEED, AIR_SPEED))
            rebound = velocity - ramp(plunge, 0.0, metre) * down * qd.max(velocity.dot(down), 0.0)
            made = share * births.x + SPLASHING * plunge
            births.z = (share * births.x * births.z + SPLASHING * plunge) / made
            area = amount * seconds * made / PARTICLES_PER_CELL
            children = qd.cast(area / width**2 + 0.5 + 0.499 * hash3(i + seed).x, qd.i32)
            place = qd.atomic_add(total, children)
            for child in range(qd.min(children, born.position.shape[0] - place)):
                spread, random = hash3(i + seed + 1009 * child + 1), 0.5 + 0.5 * hash3(i + 2 * seed + 757 * child + 2)
                lots = 0.5 + 0.5 * hash3(i + 3 * seed + 331 * child + 3)
                fate = share * lots.x
                fate = qd.min(fate, BUBBLES) + (1.0 - BUBBLES) * ramp(fate, BUBBLES, share + 1e-6)
                fate = qd.select(lots.y <= births.z, 1.0 - SPRAY * fate * qd.select(shedding > 0.5, 0.5, 1.0), fate)
                sunk = qd.min(2.0, 0.15 * births.y) * ramp(fate, BUBBLES, 0.0)
                thrown = (0.45 + 0.35 * outwards.norm()) * births.y * qd.sqrt(ramp(fate, 1.0 - SPRAY, 1.0))
                born.position[place + child] = point
                moved.position[place + child] = (
                    point + 0.35 * spread + sunk * down + random.x * way * (6.0 / qd.max(way.norm(), 6.0))
                )
                spread *= qd.min(1.0, 1.0 / (spread.norm() + 1e-6))
                moved.velocity[place + child] = (
                    qd.select(thrown > 0.0, rebound, velocity)
                    + (0.1 * births.y + 0.6 * thrown) * spread
                    + thrown * (1.3 * outwards - down)
                )
                is_fast = qd.max(births.y, (velocity - wall_velocity(cut_cells, cell)).norm()) > MIST_SPEED * metre
                is_mist = both(is_fast, both(thrown > 0.0, random.z < MIST))
                life = (0.15 + 2.5 * random.y**2) * qd.select(thrown > 0.0, SPRAY_LIFE, 1.0)
                moved.extra[2 * (place + child)] = Vec3(0.0, life + qd.select(thrown > 0.0, 0.1, 0.0), random.z)
                moved.extra[2 * (place + child) + 1] = Vec3(
                    width * qd.select(thrown > 0.0, FINER, 1.0), 0.0, qd.select(is_mist, 1.0, 0.0)
                )
    return total

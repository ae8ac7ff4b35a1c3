"""The rim, in which the tank's water is drawn towards the sea's (Jacobsen, Fuhrman and Fredsøe 2012).

The velocity and the height relax at the same rate. A wave that runs into the rim then keeps the ratio between the two,
and dies without an echo.
"""

from dataclasses import dataclass

import quadrants as qd

from ...colliders.cut_cells import CutCells
from ...grid.layout import (
    Grid,
    beside,
    block_at,
    cell_at,
    cell_of,
    centre_stencil,
    corner_offset,
    corner_weight,
    index_of,
    inner_span,
    is_inner,
    segment_count,
)
from ...linear.poisson import FULL, surface_distance
from ...particles.coverage import GONE
from ...particles.deep import Deep
from ...particles.storage import ParticleArrays
from ...runtime.kernels import Floats, Int3, Ints, Static, Vec3, Vec3s, both, func, hash3, kernel
from ...scene.limits import PARTICLES_PER_CELL
from ...sources.admission import bear
from .flow import ABOVE, Flow, column_of

UNKNOWN = -1.0
# In cells: a lattice of particles cannot get its level any nearer.
NEAR_ENOUGH = 0.07
# The most particles that a column gains or loses in a substep.
MOST_AT_ONCE = 16


@dataclass(frozen=True)
class Levels:
    """Over columns."""

    found: Floats
    """The height of the tank's surface. It is UNKNOWN beside a collider."""
    owed: Floats
    """The part of a particle that is still to be added."""
    due: Ints
    """How many particles this substep adds."""


@kernel
def relax_particles(grid: Grid, flow: Flow, source: Vec3s, moved: ParticleArrays, count: int, dt: float) -> None:
    """A velocity belongs to the middle of the particle's way."""
    for i in range(count):
        point = 0.5 * (source[i] + moved.position[i])
        column = column_of(grid, cell_at(grid, point))
        if both(flow.rate[column] > 0.0, both(point.z < flow.height[column] + ABOVE, moved.position[i].x != GONE)):
            base, fraction = centre_stencil(grid, point)
            cells, wanted = block_at(grid, index_of(grid, base), Int3(0)), Vec3(0.0)
            for corner in qd.static(range(8)):
                wanted += corner_weight(fraction, corner) * flow.velocity[cells[corner]]
            moved.velocity[i] = qd.math.mix(wanted, moved.velocity[i], qd.exp(-dt * flow.rate[column]))


@kernel
def relax_deep(grid: Grid, flow: Flow, deep: Deep, dt: float) -> None:
    for segment in range(segment_count(grid)):
        first, last = inner_span(grid, segment)
        for cell in range(first, last):
            rate = flow.rate[column_of(grid, cell_of(grid, cell))]
            if both(deep.full[cell] != 0, rate > 0.0):
                kept = qd.exp(-dt * rate)
                deep.motion[cell] = qd.math.mix(flow.velocity[cell], deep.motion[cell], kept)
                for axis in qd.static(range(3)):
                    below = beside(grid, cell, axis, -1)
                    wanted = 0.5 * (flow.velocity[cell] + flow.velocity[qd.select(is_inner(grid, below), below, cell)])
                    face = axis * grid.size + cell
                    deep.velocity[face] = qd.math.mix(wanted[axis], deep.velocity[face], kept)


@func
def _surface_of(grid: Grid, fill: Floats, near: Ints, x: int, y: int, guess: float) -> float:
    """The one that is next to a guess, where the pressure solve has it."""
    z = qd.math.clamp(qd.cast(guess, qd.i32), 0, grid.nz - 1)
    cell = index_of(grid, Int3(x, y, z))
    while z > 0 and fill[cell] < FULL and not near[cell]:
        z -= 1
        cell = index_of(grid, Int3(x, y, z))
    while z < grid.nz - 1 and qd.min(fill[cell], fill[beside(grid, cell, 2, 1)]) >= FULL:
        z, cell = z + 1, beside(grid, cell, 2, 1)
    height = z + 0.5 + surface_distance(qd.min(fill[cell], 1.0), fill[beside(grid, cell, 2, 1)])
    return qd.select(near[cell], UNKNOWN, qd.select(fill[cell] < FULL, fill[cell], height))


@func
def _drop_highest(grid: Grid, start: Ints, source: Vec3s, target: Vec3s, top: Int3) -> int:
    """Of the particles in a cell and the two below it. Returns whether there was one."""
    highest, found = -1.0, -1
    for z in range(qd.max(top.z - 2, 0), top.z + 1):
        cell = index_of(grid, Int3(top.x, top.y, z))
        for i in range(start[cell], start[cell + 1]):
            if both(source[i].z > highest, target[i].x != GONE):
                highest, found = source[i].z, i
    if found >= 0:
        target[found] = Vec3(GONE)
    return qd.select(found >= 0, 1, 0)


@kernel
def lower_levels(
    grid: Grid,
    flow: Flow,
    levels: Levels,
    fill: Floats,
    cut_cells: CutCells,
    start: Ints,
    source: Vec3s,
    target: Vec3s,
    dt: float,
) -> int:
    """Find the levels, drop the particles that are too many, and note those that are `due`. Returns how many went."""
    dropped = 0
    for column in range(grid.nx * grid.ny):
        x, y = column % grid.nx, column // grid.nx
        found, due = _surface_of(grid, fill, cut_cells.near, x, y, flow.height[column]), 0
        if both(flow.rate[column] > 0.0, both(found != UNKNOWN, flow.height[column] > flow.ground[column])):
            lack = flow.height[column] - found
            lack -= qd.math.clamp(lack, -NEAR_ENOUGH, NEAR_ENOUGH)
            owed = levels.owed[column] + PARTICLES_PER_CELL * lack * (1.0 - qd.exp(-dt * flow.rate[column]))
            due = qd.round(owed, qd.i32)
            levels.owed[column] = owed - due
            for _ in range(qd.min(-due, MOST_AT_ONCE)):
                top = Int3(x, y, qd.min(qd.cast(found + 0.5, qd.i32), grid.nz - 1))
                dropped += _drop_highest(grid, start, source, target, top)
        levels.found[column], levels.due[column] = found, qd.math.clamp(due, 0, MOST_AT_ONCE)
    return dropped


@kernel
def raise_levels(
    grid: Grid,
    flow: Flow,
    levels: Levels,
    born: ParticleArrays,
    moved: ParticleArrays,
    first: int,
    seed: int,
    dt: float,
    extras: Static,
) -> int:
    """Add the particles that are `due` from `first` on, as far as there is room. Returns how many there would be."""
    total = first
    for column in range(grid.nx * grid.ny):
        for k in range(levels.due[column]):
            site = corner_offset((qd.cast(2.0 * hash3(column + seed).x + 2.0, qd.i32) + k) & 3)
            point = Int3(column % grid.nx, column // grid.nx, 0) + 0.25 + 0.5 * site
            point.z = qd.min(levels.found[column] + (k + 0.5) / PARTICLES_PER_CELL, grid.nz - 0.1)
            particle = qd.atomic_add(total, 1)
            if particle < born.position.shape[0]:
                velocity = flow.velocity[index_of(grid, cell_at(grid, point))]
                bear(born, moved, particle, point, point + dt * velocity, velocity, extras)
    return total

"""Adding the emitters' particles, except where there is no room for them."""

import numpy as np
import quadrants as qd

from ..geometry.collision import SKIN, confine
from ..geometry.emission import Births, Source
from ..geometry.sides import BURIED, Sides, side_of
from ..geometry.solids import Solids
from ..geometry.triangles import Triangles
from ..grid.layout import Grid, cell_at, extents, index_of
from ..kernels import Array, Ints, Static, Vec3, kernel
from ..scene.limits import PARTICLES_PER_CELL
from ..timing import timed
from .storage import ParticleArrays, Particles

_AT_ONCE = 500_000


@timed("emit")
def fill(particles: Particles, sources: list[Source], solids: Solids, full: Array) -> tuple[list[int], float]:
    """Add the fills that are due, except where liquid is already. Returns each source's count, and the top speed."""
    taken = np.empty(0, np.int64)
    made, top_speed = [], 0.0
    for source in sources:
        before = particles.count
        if source.fill_is_due:
            points, velocity = source.fill()
            top_speed = max(top_speed, float(np.abs(velocity).max(initial=0.0)))
            if sum(other.emitter.mode == "fill" for other in sources) > 1:
                keys = points @ np.array([1, 1 << 16, 1 << 32])
                new = ~np.isin(keys, taken)
                points, velocity, taken = points[new], velocity[new], np.concatenate([taken, keys[new]])
            particles.reserve(particles.count + len(points))
            for start in range(0, len(points), _AT_ONCE):
                part = slice(start, start + _AT_ONCE)
                nothing = np.zeros(points[part].shape, np.float32)
                births = Births((points[part] + 0.5) / 2, velocity[part], nothing, nothing)
                _add(particles, births, solids, full, PARTICLES_PER_CELL // 2)
        made.append(particles.count - before)
    return made, top_speed


@timed("emit")
def pour(
    particles: Particles,
    sources: list[Source],
    solids: Solids,
    full: Array,
    start: float,
    end: float,
    gravity: np.ndarray,
) -> list[int]:
    """Add what the inflows make between two phases: in `now` where it is born, and in `next` where it has got to.

    An inflow under water adds to the liquid that is there, which then makes way. `full` marks cells that cannot.
    """
    made = []
    for source in sources:
        before = particles.count
        if births := source.pour(start, end, gravity):
            _add(particles, births, solids, full, 5 * PARTICLES_PER_CELL)
        made.append(particles.count - before)
    return made


def _add(particles: Particles, births: Births, solids: Solids, full: Array, crowd: int) -> None:
    if len(births.way):
        rows = np.hstack([births.position, births.velocity, births.leeway, births.way], dtype=np.float32)
        particles.reserve(particles.count + len(rows))
        particles.count = _admit(
            solids.grid,
            solids.triangles,
            solids.sides,
            rows,
            particles.start,
            full,
            crowd,
            particles.now,
            particles.next,
            particles.count,
            particles.extras,
        )


@kernel
def _admit(
    grid: Grid,
    triangles: Triangles,
    sides: Sides,
    rows: qd.types.NDArray,
    start: Ints,
    full: Ints,
    crowd: int,
    born: ParticleArrays,
    moved: ParticleArrays,
    count: int,
    extras: Static,
) -> int:
    total = count
    for i in range(rows.shape[0]):
        middle, velocity, leeway = [Vec3(rows[i, k], rows[i, k + 1], rows[i, k + 2]) for k in qd.static((0, 3, 6))]
        steps = qd.min(qd.cast(2.0 * leeway.norm() + 0.99, qd.i32), 256)
        for attempt in range(2 * steps + 1):
            point = middle + leeway * ((attempt + 1) >> 1) * qd.select(attempt & 1, 0.98, -0.98) / qd.max(steps, 1)
            if point.min() > -SKIN and (extents(grid) - point).min() > -SKIN:
                point, _velocity = confine(grid, point, velocity)
                cell = cell_at(grid, point)
                if side_of(grid, triangles, sides, cell, point) & ~BURIED:
                    index = index_of(grid, cell)
                    if full[index] == 0 and start[index + 1] - start[index] < crowd:
                        particle = qd.atomic_add(total, 1)
                        born.position[particle] = point
                        moved.position[particle] = point + Vec3(rows[i, 9], rows[i, 10], rows[i, 11])
                        moved.velocity[particle] = velocity
                        for k in qd.static(range(extras)):
                            moved.extra[particle * extras + k] = Vec3(0.0)
                    break
    return total

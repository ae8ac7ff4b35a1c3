"""Keeping particles on their own side of every wall."""

from ..colliders.ccd import confine, deflect, may_hit, way_out
from ..colliders.cut_cells import BURIED, CutCells
from ..colliders.solids import Solids
from ..colliders.triangles import Triangles
from ..grid.layout import Grid, cell_at, index_of
from ..runtime.kernels import Ints, Vec3, Vec3s, repeatable
from ..runtime.tally import Tally
from ..runtime.timing import timed
from .coverage import GONE
from .holdups import ready
from .storage import ParticleArrays, Particles


@timed("collide")
def collide(particles: Particles, solids: Solids, placed: int, dt: float) -> None:
    """Stop each particle at the walls on its way from `now` to `next`: a stage for `Particles.land`.

    The first `placed` particles have their side in `masks`. Those that a solid has closed over, as when it is pressed
    against the floor, are moved out of it.
    """
    source = particles.now.position
    _collide(
        solids.grid,
        solids.triangles,
        solids.cut_cells,
        source,
        particles.next,
        particles.masks,
        particles.count,
        particles.holdups,
        placed,
        1 / dt,
    )


@repeatable
def _collide(
    grid: Grid,
    triangles: Triangles,
    cut_cells: CutCells,
    source: Vec3s,
    moved: ParticleArrays,
    masks: Ints,
    count: int,
    holdups: Tally,
    placed: int,
    per_second: float,
) -> None:
    for i in range(ready(holdups, count)):
        start = source[i]
        point, velocity = confine(grid, moved.position[i], moved.velocity[i])
        freed = start
        if i < placed and cut_cells.near[index_of(grid, cell_at(grid, start))] and masks[i] & BURIED:
            freed = way_out(grid, triangles, cut_cells, start)
        if moved.position[i].x == GONE:
            point = Vec3(GONE)
        elif (freed != start).any():
            point, velocity = confine(grid, freed, velocity)
        elif may_hit(grid, triangles, start, point):
            point, velocity = deflect(grid, triangles, start, point, velocity, per_second)
        moved.position[i], moved.velocity[i] = point, velocity

"""Adding the emitters' particles, except where there is no room for them."""

from collections.abc import Iterator

import numpy as np
import quadrants as qd

from ..colliders.ccd import SKIN, confine
from ..colliders.cut_cells import CutCells
from ..colliders.solids import Solids
from ..colliders.triangles import Triangles
from ..grid.layout import Grid, extents
from ..mesh import lattice
from ..particles.storage import ParticleArrays, Particles
from ..runtime.kernels import Array, Ints, Static, Vec3, Vec3s, kernel
from ..runtime.timing import timed
from ..scene.limits import PARTICLES_PER_CELL
from .admission import CLEARANCE, bear, has_room, is_clear
from .emission import Births, Sites, Source
from .hulls import outside_hulls

_AT_ONCE = 500_000


@timed("emit")
def due_fills(sources: list[Source], solids: Solids) -> list[Sites | None]:
    """For each source."""
    obstacles, extent = [obstacle for obstacle, _ in solids.placed], solids.grid.extent
    return list(_apart([outside_hulls(one.fill(), obstacles, extent) if one.fill_is_due else None for one in sources]))


@timed("emit")
def fill(particles: Particles, sites: Sites | None, solids: Solids, full: Array) -> int:
    """Add to particles that are held, except where liquid is already. Returns how many."""
    return _lay(particles, sites, solids, full, PARTICLES_PER_CELL // 2, held=True)


@timed("emit")
def trail(
    particles: Particles, sources: list[Source], solids: Solids, full: Array, start: float, end: float
) -> list[int]:
    """Keep the still inflows full between two phases. Their liquid takes vacant places, so none has to make way."""
    offers = _apart([source.trail(start, end) for source in sources])
    return [_lay(particles, sites, solids, full, PARTICLES_PER_CELL, held=False) for sites in offers]


@timed("emit")
def pour(
    particles: Particles,
    sources: list[Source],
    solids: Solids,
    full: Array,
    start: float,
    end: float,
    gravities: list[np.ndarray],
) -> list[int]:
    """Add what the inflows make between two phases: in `now` where it is born, and in `next` where it has got to.

    An inflow under water adds to the liquid that is there, which then makes way. `full` marks cells that cannot.
    One that leaves a trail adds nothing where liquid is.
    """
    made = []
    for source, gravity in zip(sources, gravities, strict=True):
        births, avoided = source.pour(start, end, gravity), particles.now.position if any(source.stillness) else None
        if births:
            solids.tiling.cover(births.position, births.velocity)
        made.append(_add(particles, births, solids, full, 5 * PARTICLES_PER_CELL, avoided) if births else 0)
    return made


def _apart(offers: list[Sites | None]) -> Iterator[Sites | None]:
    """Each source's sites, without those of the sources before it."""
    taken: list[np.ndarray] = []
    for sites in offers:
        new = ~np.isin(sites.keys, np.concatenate(taken)) if sites and taken else slice(None)
        yield sites and Sites(sites.keys[new], sites.velocity[new])
        taken += [sites.keys] if sites else []


def _lay(particles: Particles, sites: Sites | None, solids: Solids, full: Array, crowd: int, *, held: bool) -> int:
    """Put particles on the sites that are vacant. Those that are there already are in `next` if they are `held`."""
    if not sites:
        return 0
    particles.reserve(particles.count + len(sites.keys))
    made, present = 0, (particles.next if held else particles.now).position
    shape = lattice.shape_of(solids.grid.extent)
    if not solids.tiling.is_whole:
        # Of a row of sites every eighth and both ends are enough.
        x, follows = sites.keys % shape[0], np.diff(sites.keys, prepend=-2, append=-2) == 1
        is_inside = follows[:-1] & follows[1:] & (x % 8 > 0) & (x < shape[0] - 1)
        solids.tiling.cover((lattice.points_of(sites.keys[~is_inside], shape) + 0.5) / 2, sites.velocity[~is_inside])
    for start in range(0, len(sites.keys), _AT_ONCE):
        part = slice(start, start + _AT_ONCE)
        points = lattice.points_of(sites.keys[part], shape)
        nothing = np.zeros(points.shape, np.float32)
        births = Births((points + 0.5) / 2, sites.velocity[part], nothing, nothing)
        made += _add(particles, births, solids, full, crowd, present)
    return made


def _add(
    particles: Particles, births: Births, solids: Solids, full: Array, crowd: int, avoided: Array | None = None
) -> int:
    """Admit births to cells with fewer than `crowd` particles, and clear of the sorted positions `avoided`."""
    before = particles.count
    if len(births.way):
        rows = np.hstack([births.position, births.velocity, births.leeway, births.way], dtype=np.float32)
        particles.reserve(particles.count + len(rows))
        particles.count = _admit(
            solids.grid,
            solids.triangles,
            solids.cut_cells,
            rows,
            particles.start,
            full,
            crowd,
            particles.now.position if avoided is None else avoided,
            0.0 if avoided is None else CLEARANCE,
            particles.now,
            particles.next,
            particles.count,
            particles.extras,
        )
    return particles.count - before


@kernel
def _admit(
    grid: Grid,
    triangles: Triangles,
    cut_cells: CutCells,
    rows: qd.types.NDArray,
    start: Ints,
    full: Ints,
    crowd: int,
    present: Vec3s,
    clearance: float,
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
                room = has_room(grid, triangles, cut_cells, start, full, point, crowd)
                if room >= 0:
                    if room and is_clear(grid, start, present, point, clearance):
                        place = point + Vec3(rows[i, 9], rows[i, 10], rows[i, 11])
                        bear(born, moved, qd.atomic_add(total, 1), point, place, velocity, extras)
                    break
    return total

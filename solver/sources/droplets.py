"""Liquid from points. It is laid on the vacant sites of the lattice within each point's capsule (capsules.py)."""

import quadrants as qd

from ..colliders.cut_cells import CutCells
from ..colliders.solids import Solids
from ..colliders.triangles import Triangles
from ..grid.layout import Grid, cell_at, counts, in_domain, index_of, is_inner
from ..grid.tiling import FURTHEST_AHEAD, Tiling
from ..particles.storage import ParticleArrays, Particles
from ..runtime.kernels import (
    Array,
    Int3,
    Int4,
    Int4s,
    Ints,
    Static,
    Vec3,
    Vec3s,
    Vec4s,
    func,
    hash3,
    kernel,
    make_room,
    zeros,
)
from ..runtime.timing import timed
from ..scene.limits import PARTICLES_PER_CELL
from .admission import CLEARANCE, bear, has_room, is_clear
from .capsules import AMOUNTS, COLOUR, MOTION, ROWS, Capsules
from .sweeping import UploadedCapsules, lattice_box, radius_of, rows_of_slab, share_along, swept

# In cells. A thinner trail could pass between the sites.
_THINNEST = 0.44


class Droplets:
    """One emitter's."""

    def __init__(self, tiling: Tiling, colour: int) -> None:
        """`colour` is the place of that extra, or -1."""
        self._uploaded, self._colour = UploadedCapsules(), colour
        self._claims = tiling.array(qd.i32)
        """Over cells: a bit for each site that a capsule has taken. It is zero except within `lay`."""
        self._sites, self._covered = zeros(Int4, 1), 0

    @timed("emit")
    def lay(
        self,
        particles: Particles,
        capsules: Capsules,
        solids: Solids,
        full: Array,
        span: tuple[float, float],
        seconds: float,
    ) -> int:
        """Add what is given between two phases of a frame of that length, in `now` where it is born and in `next` where
        it has got to. Returns how many particles that is. If no time passes the particles must be held."""
        tiling, grid, before = solids.tiling, solids.grid, particles.count
        if self._uploaded.take(capsules) or self._covered != tiling.version:
            ahead = min(float(abs(capsules.velocities).max()) * seconds, FURTHEST_AHEAD)
            if not tiling.is_whole:
                tiling.cover_boxes(capsules.low, capsules.high, capsules.low - ahead, capsules.high + ahead)
            self._covered = tiling.version
        rows, parts = self._uploaded.rows, self._uploaded.count
        present = (particles.now if span[1] > span[0] else particles.next).position
        while True:
            found = _claim(grid, rows, parts, *span, seconds, particles.start, present, self._claims, self._sites)
            if found <= self._sites.shape[0]:
                break
            make_room(self._sites, found)
        if found:
            particles.reserve(before + found)
            walls = grid, solids.triangles, solids.cut_cells, particles.start, full
            arrays = particles.now, particles.next, before, self._colour, particles.extras
            particles.count = _lay(*walls, rows, self._sites, found, *span, seconds, *arrays)
        return particles.count - before


@func
def _carried(rows: Vec4s, part: int, start: float, end: float, seconds: float) -> tuple[Vec3, Vec3, Vec3, Vec3, bool]:
    """Where a part's oldest and newest liquid is born, where each is at the end, and whether there is any."""
    one, other, acts = swept(rows, part, start, end)
    pace = seconds * rows[ROWS * part + MOTION].xyz
    return one.xyz, other.xyz, one.xyz + (end - one.w) * pace, other.xyz + (end - other.w) * pace, acts


@kernel
def _claim(
    grid: Grid,
    rows: Vec4s,
    parts: int,
    start: float,
    end: float,
    seconds: float,
    first: Ints,
    present: Vec3s,
    claims: Ints,
    sites: Int4s,
) -> int:
    """List the sites that no particle is about to reach, each with one of its parts. Returns how many there are."""
    found = 0
    for part in range(parts):
        _one, _other, tail, head, acts = _carried(rows, part, start, end, seconds)
        way, weight = (end - start) * seconds * rows[ROWS * part + MOTION].xyz, rows[ROWS * part + AMOUNTS].x
        # However small a point is, it has the site nearest to it.
        radius, nearest = radius_of(rows, part), qd.floor(2.0 * head, qd.i32)
        radius = qd.max(radius, qd.select((head - tail).norm() > 0.25, _THINNEST, 0.0))
        low, size = lattice_box(tail, head, qd.max(radius, 0.26), 2.0, 2 * counts(grid))
        begin, finish = rows_of_slab(rows, part, size)
        for row in range(begin, qd.select(acts, finish, begin)):
            for x in range(size.x):
                site = low + Int3(x, row % size.y, row // size.y)
                point = 0.5 * site + 0.25
                off = point - qd.math.mix(tail, head, share_along(tail, head, point))
                if off.norm_sqr() < radius * radius or (site == nearest).all():
                    cell, bit = index_of(grid, site >> 1), 1 << (site & 1).dot(Int3(1, 2, 4))
                    is_wanted = weight >= 1.0 or 0.5 + 0.5 * hash3(site.dot(Int3(1, 211, 7919))).x < weight
                    was_at = qd.select(is_inner(grid, index_of(grid, cell_at(grid, point - way))), point - way, point)
                    if is_wanted and is_inner(grid, cell):  # noqa: SIM102  (`and` has no short cut)
                        if is_clear(grid, first, present, was_at, CLEARANCE):  # noqa: SIM102
                            if qd.atomic_or(claims[cell], bit) & bit == 0:
                                place = qd.atomic_add(found, 1)
                                if place < sites.shape[0]:
                                    sites[place] = Int4(site, part)
    for place in range(qd.select(found <= sites.shape[0], found, 0)):
        claims[index_of(grid, sites[place].xyz >> 1)] = 0
    for cell in range(qd.select(found <= sites.shape[0], 0, grid.size)):
        if claims[cell]:
            claims[cell] = 0
    return found


@kernel
def _lay(
    grid: Grid,
    triangles: Triangles,
    cut_cells: CutCells,
    first: Ints,
    full: Ints,
    rows: Vec4s,
    sites: Int4s,
    found: int,
    start: float,
    end: float,
    seconds: float,
    born: ParticleArrays,
    moved: ParticleArrays,
    count: int,
    colour: int,
    extras: Static,
) -> int:
    total = count
    for place in range(found):
        part, point = sites[place].w, 0.5 * sites[place].xyz + 0.25
        one, other, tail, head, _acts = _carried(rows, part, start, end, seconds)
        origin = point + qd.math.mix(one - tail, other - head, share_along(tail, head, point))
        if in_domain(grid, origin):  # noqa: SIM102  (`and` has no short cut)
            if has_room(grid, triangles, cut_cells, first, full, origin, 2 * PARTICLES_PER_CELL) == 1:
                particle = qd.atomic_add(total, 1)
                bear(born, moved, particle, origin, point, rows[ROWS * part + MOTION].xyz, extras)
                if colour >= 0:
                    moved.extra[particle * extras + colour] = rows[ROWS * part + COLOUR].xyz
    return total

"""For each particle, the others within reach of it, at most one cell, that no wall hides."""

import math
from dataclasses import dataclass
from functools import partial

import quadrants as qd

from ..colliders.ccd import first_met
from ..colliders.cut_cells import WHOLE, CutCells, carried, side_of
from ..colliders.solids import Solids
from ..colliders.triangles import NONE, Triangles
from ..errors import SpindriftError
from ..grid.layout import Grid, cell_at, index_of
from ..grid.scan import piece_of, shares
from ..runtime import lookahead
from ..runtime.kernels import Floats, Int2, Int2s, Int3, Ints, Static, Vec3, Vec3s, both, func, kernel, make_room, zeros
from ..runtime.tally import Tally, note
from ..runtime.timing import timed
from ..scene.limits import MAX_SPH_PARTICLES, PARTICLES_PER_CELL
from .holdups import UNFINISHED
from .storage import Particles

MOST = 127
"""Four times what a particle has at rest. Any more are left out."""


@dataclass(frozen=True)
class Neighbours:
    span: Int2s
    """For each particle, its first entry and the end of its entries."""
    other: Ints
    slope: Floats
    """For each entry: the neighbour, and room for what depends on its distance."""


class NeighbourSearch:
    """A thread lists a run of particles, in room for `_budget` entries each, which grows when that is too little."""

    def __init__(self, particles: Particles, solids: Solids, reach: float) -> None:
        self.lists = Neighbours(zeros(Int2, 1), zeros(qd.i32, 1), zeros(qd.f32, 1))
        self._particles, self._solids, self._reach = particles, solids, reach
        self._budget = self._at_rest = math.ceil(PARTICLES_PER_CELL * 4 / 3 * math.pi * reach**3)
        self._needed = particles.tiling.tallies.take()

    @timed("neighbours")
    def update(self) -> None:
        """Also leaves in the `masks` the side of each particle that is near a wall."""
        self._search(self._particles.count)

    def _search(self, count: int) -> None:
        particles, solids, lists, budget = self._particles, self._solids, self.lists, self._budget
        if count > MAX_SPH_PARTICLES or count * budget >= 1 << 31:
            raise SpindriftError(f"The liquid has grown past SPH's limit of {MAX_SPH_PARTICLES:,} particles")
        make_room(lists.span, count)
        make_room(lists.other, count * budget)
        make_room(lists.slope, count * budget)
        walls = solids.grid, solids.triangles, solids.cut_cells
        places = particles.now.position, particles.start, particles.masks
        _search(*walls, solids.present, *places, lists, count, budget, self._reach, self._needed, particles.holdups)
        lookahead.hope(self._has_overflowed, partial(self._search, count))

    def _has_overflowed(self) -> bool:
        """Also sets the next search's budget."""
        needed, budget = self._needed.count(), self._budget
        self._budget = max(needed + 2, self._at_rest, budget - 1)
        return needed > budget


@func
def row_near(grid: Grid, start: Static, point: Vec3, row: int, reach: float) -> tuple[int, int]:
    """The sorted particles in one of the nine rows of cells round a point, less those cells that are out of reach."""
    cell = cell_at(grid, point)
    offset, within = Int3(0, (0x24924 >> (2 * row)) & 3, (0x2A540 >> (2 * row)) & 3) - Int3(0, 1, 1), point - cell
    gap = qd.abs(offset) * qd.select(offset > 0, 1.0 - within, within)
    left, middle = reach * reach - gap.norm_sqr(), index_of(grid, cell + offset)
    first = start[middle - qd.select(within.x**2 < left, 1, 0)]
    return first, qd.select(left > 0.0, start[middle + qd.select((1.0 - within.x) ** 2 < left, 2, 1)], first)


@func
def _find_sides(
    grid: Grid, triangles: Triangles, cut_cells: CutCells, position: Vec3s, masks: Ints, count: int
) -> None:
    for i in range(count):
        cell, side = cell_at(grid, position[i]), WHOLE
        if cut_cells.near[index_of(grid, cell)]:
            side = side_of(grid, triangles, cut_cells, cell, position[i])
        masks[i] = side


@func
def _in_sight(grid: Grid, triangles: Triangles, position: Vec3s, masks: Ints, one: int, other: int) -> bool:
    """Sides that share a corner settle it. The rest takes a ray, cast the same way for both particles."""
    apart = cell_at(grid, position[other]) - cell_at(grid, position[one])
    seen = carried(masks[one] & WHOLE, apart) & masks[other] != 0
    if not seen:
        triangle, _facing = first_met(grid, triangles, position[qd.min(one, other)], position[qd.max(one, other)], 0.0)
        seen = triangle == NONE
    return seen


@kernel
def _search(
    grid: Grid,
    triangles: Triangles,
    cut_cells: CutCells,
    has_walls: int,
    position: Vec3s,
    start: Ints,
    masks: Ints,
    lists: Neighbours,
    count: int,
    budget: int,
    reach: float,
    tally: Tally,
    holdups: Tally,
) -> None:
    """Notes the budget that the most crowded run needs."""
    _find_sides(grid, triangles, cut_cells, position, masks, count * has_walls)
    needed = 0
    for number in range(shares(count)):
        begin, end = piece_of(number, count)
        entry = begin * budget
        for i in range(begin, end):
            point, own = position[i], entry
            beside_wall = cut_cells.near[index_of(grid, cell_at(grid, point))]
            for row in range(9):
                first, last = row_near(grid, start, point, row, reach)
                while first < last:
                    # A bit for each candidate, which a CPU tests four at a time.
                    near = 0
                    for k in range(qd.min(last - first, 31)):
                        near |= qd.select((position[first + k] - point).norm_sqr() < reach * reach, 1 << k, 0)
                    while near:
                        bit = 31 - qd.math.clz(near)
                        near ^= 1 << bit
                        wanted = both(first + bit != i, entry - own < MOST)
                        if beside_wall and wanted:
                            wanted = _in_sight(grid, triangles, position, masks, i, first + bit)
                        if wanted:
                            lists.other[qd.min(entry, end * budget - 1)] = first + bit
                            entry += 1
                    first += 31
            lists.span[i] = Int2(own, entry)
        if end > begin:
            qd.atomic_max(needed, (entry - begin * budget + end - begin - 1) // (end - begin))
    note(tally, 0, needed)
    note(holdups, UNFINISHED, qd.select(needed > budget, 1, 0))

"""Which cells are simulated: those round the voxels in use, and those where the air still moves fast.

They go by blocks of 4×4×4, whose marks are stored in their first cells.
"""

import math

import numpy as np
import quadrants as qd

from ...colliders.solids import Solids
from ...grid import boxes
from ...grid.layout import (
    FIRST_CELL,
    Grid,
    beside,
    cell_of,
    corner_offset,
    counts,
    index_of,
    inner_span,
    is_deep,
    segment_count,
)
from ...grid.runs import count, list_runs, span
from ...grid.tiling import Tiling
from ...linear.poisson import PressureSolver
from ...runtime import kernels
from ...runtime.kernels import Floats, Int3, Int3s, Ints, both, func, kernel, update, zeros
from ...runtime.tally import Tally, note
from ...runtime.timing import timed
from .advect import centre_velocity
from .fields import Fields
from .voxels import BLOCK, MARGIN, SIDE, Tiles, Voxels, voxels_per_cell
from .walls import join_wrapped_faces

# Air that passes through the ambient air at this share of the top speed is simulated even with nothing in it.
_DRAUGHT = 0.15
_CHANGED, _MARKED, _CRAMPED, _ACTIVE = range(4)


class Region:
    def __init__(self, tiling: Tiling, fields: Fields, *, everywhere: bool) -> None:
        self._tiling, self._fields, self.everywhere = tiling, fields, everywhere
        if everywhere:
            tiling.add_all()
        self._seeds, self._marks = tiling.array(qd.i32, kept=True), tiling.array(qd.i32)
        self._is_active = tiling.array(qd.f32)
        self._walls_version, self._has_changed, self._tally = 0, True, tiling.tallies.take(4)
        self.share = float(everywhere)
        """Of the domain, that is simulated."""
        tiling.on_change(self.list_active)

    @property
    def active(self) -> int:
        """How many cells the fields' `active` has."""
        return self._tally.count(_ACTIVE)

    @timed("tiles")
    def follow_gas(self, voxels: Voxels, top_speed: float, *, is_blown: bool) -> None:
        """Choose the cells. The ambient air is at rest, unless the gas `is_blown`."""
        if not self.everywhere:
            draught = _DRAUGHT * top_speed
            marking = (
                self._tiling.grid,
                self._fields,
                voxels.tiles,
                draught,
                is_blown,
                self._seeds,
                self._marks,
                self._tally,
            )
            _mark(*marking)
            self._has_changed |= self._tally.count(_CHANGED) + self._tally.count(_CRAMPED) > 0
            if self._tally.count(_CRAMPED):
                self._tiling.add(self._tiles_needed())
                _mark(*marking)
            self.share = self._tally.count(_MARKED) / math.prod(-(-self._tiling.cells // BLOCK))

    @timed("tiles")
    def follow_walls(self, solids: Solids, solver: PressureSolver) -> None:
        """Set the fields' `fill` and `active`, and the pressure equation, if the region or the walls have changed."""
        grid, fields = solids.grid, self._fields
        if self._has_changed or self._walls_version != solids.version:
            self._walls_version, self._has_changed = solids.version, False
            if grid.wrapped:
                join_wrapped_faces(grid, solids.fractions.aperture)
            _activate(grid, fields, solids.fractions.side, self._marks, self.everywhere)
            self.list_active()
            solver.assemble(solids.fractions.aperture, fields.fill)

    def list_active(self) -> None:
        """Make `active` the cells that own a face of one with `fill`, and leave ambient air in those that were."""
        grid, fields = self._tiling.grid, self._fields
        _mark_active(grid, fields, self._is_active, self._tally)
        list_runs(self._is_active, 0.5, grid.size, fields.active)

    @timed("tiles")
    def trim(self, kept: list[np.ndarray]) -> None:
        """Drop the grid's tiles that the gas has left, as of the latest update, unless they are to be `kept`."""
        if not self.everywhere:
            self._tiling.trim(boxes.joined(self._tiles_needed(), *kept))

    def _tiles_needed(self) -> np.ndarray:
        grid = self._tiling.grid
        blocks = zeros(Int3, grid.size // BLOCK**3 + 1)
        first = kernels.read(blocks, _list_seeds(grid, self._seeds, blocks))
        return self._tiling.tiles_round(first, first + BLOCK - 1, MARGIN)


@func
def _block_of(grid: Grid, cell: Int3) -> int:
    return index_of(grid, qd.math.clamp(cell, 0, counts(grid) - 1) & -BLOCK)


@func
def _blocks_in(grid: Grid, segment: int) -> tuple[int, int]:
    """The first block that begins in a segment, and how many do. They follow each other at steps of BLOCK."""
    first, last = inner_span(grid, segment)
    x, y, z = cell_of(grid, first)
    first += -x & BLOCK - 1
    return first, qd.select((y | z) & BLOCK - 1, 0, (last - first + BLOCK - 1) // BLOCK)


@kernel
def _mark(
    grid: Grid, fields: Fields, tiles: Tiles, draught: float, is_blown: int, seeds: Ints, marks: Ints, tally: Tally
) -> None:
    """Mark the blocks with a tile of voxels or a draught, and those beside them.

    Notes how many changed, how many are marked, and how many seeds lack the room for that.
    """
    changed, marked, cramped = 0, 0, 0
    for segment in range(segment_count(grid)):
        first, blocks = _blocks_in(grid, segment)
        for k in range(blocks):
            update(seeds, first + BLOCK * k, 0)
    for tile in range(1, tiles.count[0]):
        # It is at most two blocks wide, and touches no more than those at its corners.
        for corner in range(8):
            cell = (tiles.place[tile] + (SIDE - 1) * corner_offset(corner)) // voxels_per_cell(tiles)
            if _block_of(grid, cell) >= FIRST_CELL:
                seeds[_block_of(grid, cell)] = 1
    for run in range(count(fields.active)):
        first, last = span(fields.active, run)
        for cell in range(first, last):
            velocity = centre_velocity(grid, fields.velocity, first, cell, 3)
            if is_blown:
                velocity -= centre_velocity(grid, fields.ambient, first, cell, 3)
            if both(fields.fill[cell] > 0.0, qd.abs(velocity).max() > draught):
                seeds[_block_of(grid, cell_of(grid, cell))] = 1
    for segment in range(segment_count(grid)):
        first, blocks = _blocks_in(grid, segment)
        for k in range(blocks):
            block = first + BLOCK * k
            place, mark = cell_of(grid, block), seeds[block]
            for face in range(6):
                mark |= seeds[_block_of(grid, place + (2 * (face & 1) - 1) * BLOCK * corner_offset(1 << (face >> 1)))]
            for corner in range(8 * seeds[block]):
                furthest = qd.math.clamp(place - BLOCK + (3 * BLOCK - 1) * corner_offset(corner), 0, counts(grid) - 1)
                if not is_deep(grid, index_of(grid, furthest)):
                    cramped += 1
            changed += mark ^ marks[block]
            marked += mark
            update(marks, block, mark)
    note(tally, _CHANGED, changed)
    note(tally, _MARKED, marked)
    note(tally, _CRAMPED, cramped)


@kernel
def _list_seeds(grid: Grid, seeds: Ints, listed: Int3s) -> int:
    total = 0
    for cell in range(FIRST_CELL, grid.size):
        if seeds[cell]:
            listed[qd.atomic_add(total, 1)] = cell_of(grid, cell)
    return total


@kernel
def _activate(grid: Grid, fields: Fields, side: Ints, marks: Ints, everywhere: int) -> None:
    for segment in range(segment_count(grid)):
        first, last = inner_span(grid, segment)
        for cell in range(first, last):
            simulated = both(everywhere | marks[_block_of(grid, cell_of(grid, cell))] != 0, side[cell] != 0)
            update(fields.fill, cell, qd.select(both(simulated, is_deep(grid, cell)), 1.0, 0.0))


@kernel
def _mark_active(grid: Grid, fields: Fields, is_active: Floats, tally: Tally) -> None:
    active = 0
    for cell in range(FIRST_CELL, grid.size):
        own = fields.fill[cell]
        above = qd.select(grid.nz > 1, fields.fill[beside(grid, cell, 2, -1)], 0.0)
        mark = qd.max(own, fields.fill[cell - 1], fields.fill[beside(grid, cell, 1, -1)], above)
        update(is_active, cell, mark)
        active += qd.select(mark > 0.5, 1, 0)
        update(fields.pressure, cell, own * fields.pressure[cell])
    note(tally, _ACTIVE, active)
    for run in range(count(fields.active)):
        first, last = span(fields.active, run)
        for cell in range(first, last):
            if is_active[cell] == 0.0:
                fields.curl[cell], fields.trust[cell], fields.added[cell] = qd.Vector.zero(qd.f32, 4), 0.0, 0.0
                for axis in qd.static(range(3)):
                    face = axis * grid.size + cell
                    fields.velocity[face], fields.advected[face] = fields.ambient[face], fields.ambient[face]

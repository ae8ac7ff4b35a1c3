"""Which cells are simulated: those round the voxels in use, and those where the air still moves fast."""

import math

import quadrants as qd

from ...colliders.solids import Solids
from ...grid.layout import Grid, cell_of, corner_offset, counts, index_of
from ...grid.runs import count, list_runs, span
from ...linear.poisson import PressureSolver
from ...runtime.kernels import Int2, Int3, Ints, func, kernel, update, zeros
from ...runtime.timing import timed
from .advect import centre_velocity
from .fields import Fields
from .voxels import Tiles, Voxels, locate, voxel_counts
from .walls import join_wrapped_faces

BLOCK_BITS = 2
# Air that moves at this share of the top speed is simulated even with nothing in it.
_DRAUGHT = 0.15


class Region:
    def __init__(self, grid: Grid, *, everywhere: bool) -> None:
        self._everywhere = everywhere
        blocks = math.prod((cells - 1 >> BLOCK_BITS) + 1 for cells in (grid.nx, grid.ny, grid.nz))
        self._seeds, self._marks = zeros(qd.i32, blocks), zeros(qd.i32, blocks)
        if everywhere:
            self._marks.fill(1)
        self._walls_version = -1
        self.share = float(everywhere)
        """Of the domain, that is simulated."""

    @timed("tiles")
    def update(self, fields: Fields, voxels: Voxels, solids: Solids, solver: PressureSolver, top_speed: float) -> None:
        """Set the fields' `fill` and `active`, and the pressure equation, if the region or the walls have changed."""
        grid, changed = solids.grid, 0
        if not self._everywhere:
            changed, marked = _mark(grid, fields, voxels.tiles, _DRAUGHT * top_speed, self._seeds, self._marks)
            self.share = int(marked) / self._marks.shape[0]
        if changed or self._walls_version != solids.version:
            self._walls_version = solids.version
            if grid.wrapped:
                join_wrapped_faces(grid, solids.passages.aperture)
            _activate(grid, fields, solids.passages.side, self._marks)
            list_runs(fields.added, 0.5, grid.size, fields.active)
            solver.assemble(solids.passages.aperture, fields.fill)

    def recall(self, grid: Grid, fields: Fields) -> None:
        """Make the cells of a loaded `fill` the active ones, until the next update."""
        list_runs(fields.fill, 0.5, grid.size, fields.active)


@func
def _block_counts(grid: Grid) -> Int3:
    return ((counts(grid) - 1) >> BLOCK_BITS) + 1


@func
def _block_of(grid: Grid, cell: Int3) -> int:
    across, block = _block_counts(grid), qd.math.clamp(cell, 0, counts(grid) - 1) >> BLOCK_BITS
    return block.x + across.x * (block.y + across.y * block.z)


@func
def _first_cell(grid: Grid, block: int) -> Int3:
    across = _block_counts(grid)
    return Int3(block % across.x, block // across.x % across.y, block // (across.x * across.y)) << BLOCK_BITS


@kernel
def _mark(grid: Grid, fields: Fields, tiles: Tiles, draught: float, seeds: Ints, marks: Ints) -> Int2:
    """Mark the blocks with a tile or a draught, and those beside them. Returns how many changed, and are marked."""
    changed, marked = 0, 0
    for block in range(seeds.shape[0]):
        # A block is at most two tiles wide, and touches no more than those at its corners.
        first, found = _first_cell(grid, block) * tiles.detail, 0
        for corner in qd.static(range(8)):
            voxel = qd.min(first + corner_offset(corner) * ((tiles.detail << BLOCK_BITS) - 1), voxel_counts(tiles) - 1)
            found |= locate(tiles, voxel) >> 9
        seeds[block] = found
    for run in range(count(fields.active)):
        first, last = span(fields.active, run)
        for cell in range(first, last):
            if fields.fill[cell] > 0.0 and qd.abs(centre_velocity(grid, fields.velocity, cell, 3)).max() > draught:
                seeds[_block_of(grid, cell_of(grid, cell))] = 1
    for block in range(marks.shape[0]):
        found = seeds[block]
        for axis, high in qd.static(qd.ndrange(3, 2)):
            step = (2 * high - 1) * (corner_offset(1 << axis) << BLOCK_BITS)
            found |= seeds[_block_of(grid, _first_cell(grid, block) + step)]
        mark = qd.select(found, 1, 0)
        changed += mark ^ marks[block]
        marked += mark
        marks[block] = mark
    return Int2(changed, marked)


@kernel
def _activate(grid: Grid, fields: Fields, side: Ints, marks: Ints) -> None:
    """Leaves in `added` a 1 for each active cell."""
    for z, y in qd.ndrange(grid.nz, grid.ny):
        row, blocks = index_of(grid, Int3(0, y, z)), _block_of(grid, Int3(0, y, z))
        for x in range(grid.nx):
            simulated = marks[blocks + (x >> BLOCK_BITS)] != 0 and side[row + x] != 0
            update(fields.fill, row + x, qd.select(simulated, 1.0, 0.0))
    for cell in range(grid.origin, grid.size - grid.stride_z):
        own = fields.fill[cell]
        above = qd.select(grid.nz > 1, fields.fill[cell - grid.stride_z], 0.0)
        update(fields.added, cell, qd.max(own, fields.fill[cell - 1], fields.fill[cell - grid.stride_y], above))
        update(fields.pressure, cell, own * fields.pressure[cell])
    for run in range(count(fields.active)):
        first, last = span(fields.active, run)
        for cell in range(first, last):
            if fields.added[cell] == 0.0:
                fields.curl[cell], fields.trust[cell] = qd.Vector.zero(qd.f32, 4), 0.0
                for axis in qd.static(range(3)):
                    fields.velocity[axis * grid.size + cell], fields.advected[axis * grid.size + cell] = 0.0, 0.0

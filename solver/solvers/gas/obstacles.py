"""Keeping the gas on its own side of walls, also of those that move.

Gas is on both sides of every wall, so a divided cell stands for the side that its centre is on. When a wall passes
the centre the cell changes sides, and its content is handed to a neighbour that has not.
"""

import quadrants as qd

from ...colliders.ccd import first_met
from ...colliders.cut_cells import CUT, WHOLE, CutCells, carried, side_of
from ...colliders.face_fractions import FaceFractions
from ...colliders.solids import Solids
from ...colliders.triangles import END, NONE, Triangles
from ...grid.layout import Grid, cell_of, corner_offset, in_grid, index_of
from ...grid.scan import share, shares
from ...runtime.kernels import Ints, Vec4, Vec4s, kernel, update
from .voxels import Tiles, Voxels, locate, stored, voxel_of, voxels_per_cell

PASSED = 256


class Obstacles:
    def __init__(self, solids: Solids) -> None:
        self._solids = solids
        self._former = solids.tiling.array(qd.i32, kept=True)
        """Each cell's side in the latest substep, with PASSED if a wall went over its centre. It is stored XOR WHOLE,
        so that open air takes no memory."""
        self._version = -1
        solids.tiling.on_change(self._choose_sides)

    def move(self, voxels: Voxels, start: float, end: float) -> None:
        """Put the walls where they are at one phase of the frame, on their way to another."""
        solids, grid = self._solids, self._solids.grid
        solids.move(start, end)
        if solids.version != self._version:
            self._version = solids.version
            self._choose_sides()
            for layer in voxels.layers():
                _hand_over(grid, voxels.tiles, solids.fractions.side, self._former, getattr(voxels, layer))
            _remember(grid, solids.triangles, solids.fractions.side, self._former, solids.moving and end > start)

    def _choose_sides(self) -> None:
        choose_sides(self._solids)


def choose_sides(solids: Solids) -> None:
    _claim_centres(solids.grid, solids.triangles, solids.cut_cells, solids.fractions)
    solids.update_fractions(1, None)


@kernel
def _claim_centres(grid: Grid, triangles: Triangles, cut_cells: CutCells, fractions: FaceFractions) -> None:
    for number in range(shares(grid.size)):
        begin, end = share(number, grid.size)
        for index in range(begin, end):
            if cut_cells.kind[index] == CUT:
                cell = cell_of(grid, index)
                fractions.occupied[index] = side_of(grid, triangles, cut_cells, cell, cell + 0.5) & WHOLE


@kernel
def _remember(grid: Grid, triangles: Triangles, side: Ints, former: Ints, moving: int) -> None:
    for number in range(shares(grid.size)):
        begin, end = share(number, grid.size)
        for index in range(begin, end):
            passed = 0
            if moving and triangles.head[index] != END:
                centre = cell_of(grid, index) + 0.5
                triangle, _facing = first_met(grid, triangles, centre, centre, 0.0)
                passed = qd.select(triangle == NONE, 0, PASSED)
            update(former, index, (side[index] | passed) ^ WHOLE)


@kernel
def _hand_over(grid: Grid, tiles: Tiles, side: Ints, former: Ints, layer: Vec4s) -> None:
    first, last = stored(tiles)
    for index in range(first, last):
        if layer[index].xyz.sum() > 0.0:
            voxel, block = voxel_of(tiles, index), voxels_per_cell(tiles)
            owner = voxel // block
            cell = index_of(grid, owner)
            own = former[cell] ^ WHOLE
            if own & PASSED or (own != 0 and own & side[cell] == 0):
                for direction in range(6):
                    offset = corner_offset(1 << (direction >> 1)) * (2 * (direction & 1) - 1)
                    other, target = index_of(grid, owner + offset), locate(tiles, voxel + offset * block)
                    theirs = former[other] ^ WHOLE
                    stays = in_grid(grid, owner + offset) and theirs < PASSED and theirs & side[other] != 0
                    if stays and target >= first and carried(own & WHOLE, offset) & theirs:
                        qd.atomic_add(layer[target], layer[index])
                        break
                layer[index] = Vec4(0.0)

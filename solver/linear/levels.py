"""The pressure equation on ever coarser grids, by aggregation (Shao, Huang and Michels 2022).

The equation is a network of conductances: the `off_diagonal` ones between neighbouring cells, and the `dirichlet` term
from a cell to zero pressure. A coarse cell gathers 2×2×2 fine ones and adds up theirs, so a wall or a free surface is
still there on every level. The sums are halved because the distances double.

All coarse levels lie in one grid, above each other along z, so that one kernel can go through them.
"""

from dataclasses import dataclass

import numpy as np
import quadrants as qd

from ..grid.directory import TILE_CELLS
from ..grid.layout import (
    BORDER,
    FIRST_CELL,
    TILE,
    Grid,
    cell_of,
    corner_offset,
    face_of,
    index_of,
    inner_span,
    shifted,
)
from ..grid.runs import Runs, count, list_runs, make_runs
from ..grid.tiling import Tiling
from ..runtime import kernels
from ..runtime.kernels import Floats, Int2, Int2s, Int3, Int4, Int4s, Ints, Static, either, func, kernel, update, zeros

FEWEST_LEVELS = 4


@dataclass(frozen=True)
class Level:
    """The finest level, or all the others."""

    grid: Grid
    unknowns: Runs
    off_diagonal: Floats
    """Over faces. Only those of unknowns are current."""
    dirichlet: Floats
    mass: Floats
    """If the equation has any: the part of that term which belongs to a cell's volume, and so is not halved."""
    inverse: Floats
    """One over the diagonal, and zero outside the unknowns."""
    rhs: Floats
    result: Floats
    scratch: Floats


@dataclass(frozen=True)
class Stack:
    """Where the levels are, over their depths. The finest has depth 0."""

    boxes: Int4s
    """The cells along each axis, and the z of the first."""
    segments: Ints
    """The first, for the coarse ones. The next level's is the end."""
    runs: Int2s
    """The range of its unknowns' runs."""


class Levels:
    def __init__(self, tiling: Tiling, *, has_mass: bool = False) -> None:
        deepest = max(int(tiling.cells.max() - 1).bit_length(), FEWEST_LEVELS)
        cells = -(-tiling.cells >> np.arange(deepest + 1)[:, None])
        heights = -(-(cells[1:, 2] + BORDER) // TILE[2]) * TILE[2]
        self._floors = np.concatenate([[0, 0], np.cumsum(heights)])
        self._tiling, self._version, self._has_mass = tiling, 0, has_mass
        self._coarse_tiling = Tiling([*cells[1, :2], self._floors[-1]], wrapped=tiling.grid.wrapped)
        self.finest, self.coarse = _make_level(tiling, has_mass), _make_level(self._coarse_tiling, has_mass)
        placed = kernels.uploaded(Int4, np.column_stack([cells, self._floors[:-1]]))
        self.stack = Stack(placed, zeros(qd.i32, deepest + 2), zeros(Int2, deepest + 2))
        self.sizes: list[int] = []
        """The cells that each level stores, down to the first on which the tiles are about two cells wide."""

    def coarsen(self) -> None:
        """Derive every level's equation from the finest."""
        if self._version != self._tiling.version:
            self._follow_tiles()
        for depth in range(1, len(self.sizes)):
            _aggregate(self.coarse if depth > 1 else self.finest, self.coarse, self.stack, depth, self._has_mass)
        list_runs(self.coarse.inverse, 1e-30, self.coarse.grid.size, self.coarse.unknowns)
        _find_runs(self.finest.unknowns, self.coarse.unknowns, self.stack, len(self.sizes))

    def _follow_tiles(self) -> None:
        finest, coarse = self._tiling, self._coarse_tiling
        self._version, count, (low, high) = finest.version, FEWEST_LEVELS, finest.bounds
        while ((high - 1 >> count - 1) - (low >> count - 1)).max() >= 2:
            count += 1
        first, last = (np.clip(cells, 0, finest.cells - 1) for cells in finest.directory.stretches())
        floors = np.outer(self._floors, [0, 0, 1])
        # Every cell with a child must be an inner one.
        lows, highs = (
            np.vstack([(ends >> depth) + floors[depth] for depth in range(1, count)]) for ends in (first, last)
        )
        coarse.take(coarse.tiles_round(lows, highs, BORDER))
        tiles = np.searchsorted(coarse.directory.places[:, 2], self._floors[: count + 1] // TILE[2])
        kernels.write(self.stack.segments, (FIRST_CELL + TILE_CELLS * tiles) // TILE[0])
        self.sizes = [finest.grid.size, *(TILE_CELLS * np.diff(tiles[1:])).tolist()]


def _make_level(tiling: Tiling, has_mass: bool) -> Level:
    arrays = (tiling.array(qd.f32, per_cell) for per_cell in (3, 1, int(has_mass), 1, 1, 1, 1))
    return Level(tiling.grid, make_runs(tiling), *arrays)


@func
def inverse_of(diagonal: float) -> float:
    """An unknown that is joined to nothing stays an unknown, and is left alone."""
    return qd.select(diagonal > 1e-6, 1.0 / qd.max(diagonal, 1e-6), 1e-20)


@func
def floor_of(box: Int4) -> Int3:
    """A level's first cell in its grid."""
    return Int3(0, 0, box.w)


@kernel
def _aggregate(fine: Level, coarse: Level, stack: Stack, depth: int, has_mass: Static) -> None:
    for segment in range(stack.segments[depth], stack.segments[depth + 1]):
        fine_box, box = stack.boxes[depth - 1], stack.boxes[depth]
        begin, end = inner_span(coarse.grid, segment)
        for parent in range(begin, end):
            place = 2 * (cell_of(coarse.grid, parent) - floor_of(box))
            if qd.min(place, fine_box.xyz - 1 - place).min() >= 0:
                _gather_conductances(fine, coarse, fine_box, place, parent, has_mass)


@func
def _gather_conductances(
    fine: Level, coarse: Level, fine_box: Int4, place: Int3, parent: int, has_mass: Static
) -> None:
    """`place` is that of the parent's first child, within the fine level."""
    eldest, unknown, dirichlet, mass = index_of(fine.grid, place + floor_of(fine_box)), 0.0, 0.0, 0.0
    low, high = qd.Vector.zero(qd.f32, 3), qd.Vector.zero(qd.f32, 3)
    for corner in qd.static(range(8)):
        unknown += fine.inverse[shifted(fine.grid, eldest, corner_offset(corner))]
    for corner in range(qd.select(unknown > 0.0, 8, 0)):
        offset = corner_offset(corner)
        child = shifted(fine.grid, eldest, offset)
        if fine.inverse[child] > 0.0:
            dirichlet += 0.5 * fine.dirichlet[child]
            if qd.static(has_mass):
                mass += fine.mass[child]
            for axis in qd.static(range(3)):
                below, above = [fine.off_diagonal[face_of(fine.grid, child, axis, way)] for way in qd.static((0, 1))]
                low[axis] += qd.select(offset[axis] == 0, 0.5 * below, 0.0)
                is_last = either(offset[axis] == 1, place[axis] == fine_box[axis] - 1)
                high[axis] += qd.select(is_last, 0.5 * above, 0.0)
    inverse = 0.0
    if unknown > 0.0:
        if qd.static(has_mass):
            dirichlet, coarse.mass[parent] = dirichlet + 0.5 * mass, mass
        inverse = inverse_of(dirichlet + low.sum() + high.sum())
        coarse.dirichlet[parent] = dirichlet
        for axis in qd.static(range(3)):
            coarse.off_diagonal[face_of(coarse.grid, parent, axis, 0)] = low[axis]
            coarse.off_diagonal[face_of(coarse.grid, parent, axis, 1)] = high[axis]
    update(coarse.inverse, parent, inverse)


@kernel
def _find_runs(finest: Runs, coarse: Runs, stack: Stack, levels: int) -> None:
    for end in range(2 * levels):
        depth, low, high = end >> 1, 0, count(coarse)
        while low < high:
            middle = (low + high) >> 1
            is_before = coarse.starts.cells[middle] < TILE[0] * stack.segments[depth + (end & 1)]
            low, high = qd.select(is_before, middle + 1, low), qd.select(is_before, high, middle)
        stack.runs[depth][end & 1] = qd.select(depth, low, (end & 1) * count(finest))

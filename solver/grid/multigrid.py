"""A multigrid V-cycle for the pressure equation, by aggregation (Shao, Huang and Michels 2022).

The equation is a network of conductances: `links` between neighbouring cells, and `ground` from a cell to zero
pressure. A coarse cell gathers 2×2×2 fine ones and adds up theirs, so a wall or a free surface is still there on
every level. The sums are halved because the distances double.
"""

from dataclasses import dataclass
from itertools import pairwise

import quadrants as qd

from ..kernels import Floats, Static, func, kernel, zeros
from .layout import Grid, cell_of, corner_offset, counts, index_of, make_grid, neighbour, strides
from .scan import CellList, list_cells, make_list

# Two Jacobi sweeps with these weights make the Chebyshev polynomial that damps the eigenvalues from 1/3 to 2, which
# are those that the next level cannot see.
FIRST_WEIGHT = 0.5695
SECOND_WEIGHT = 1.732


@dataclass(frozen=True)
class Level:
    grid: Grid
    unknowns: CellList
    links: Floats
    """Over faces. Only those of unknowns are current."""
    ground: Floats
    inverse: Floats
    """One over the diagonal, and zero outside the unknowns."""
    source: Floats
    result: Floats
    scratch: Floats


def make_levels(grid: Grid) -> list[Level]:
    grids = [grid]
    while max(cells := (grids[-1].nx, grids[-1].ny, grids[-1].nz)) > 2:
        grids.append(make_grid([(count + 1) // 2 for count in cells], wrapped=grid.wrapped))
    return [
        Level(own, make_list(own.size), zeros(qd.f32, 3 * own.size), *(zeros(qd.f32, own.size) for _ in range(5)))
        for own in grids
    ]


def coarsen(levels: list[Level]) -> None:
    """Derive every level's equation from the finest."""
    for fine, coarse in pairwise(levels):
        _aggregate(fine, coarse)
        list_cells(coarse.inverse, 1e-30, coarse.grid.size, coarse.unknowns)


def cycle(levels: list[Level]) -> None:
    """Set the finest level's `result` to roughly solve for its `source`. This is linear, symmetric and positive."""
    pairs = list(pairwise(levels))
    for fine, coarse in pairs:
        _descend(fine, coarse)
    _relax_coarsest(levels[-1])
    for fine, coarse in reversed(pairs):
        _ascend(fine, coarse)


@func
def inverse_of(diagonal: float) -> float:
    """An unknown that is joined to nothing stays an unknown, and is left alone."""
    return qd.select(diagonal > 1e-6, 1.0 / qd.max(diagonal, 1e-6), 1e-20)


@func
def outflow(level: Level, values: Static, cell: int) -> float:
    """One row of the matrix times `values`. Differences come first, so a large even pressure loses no digits."""
    own = values[cell]
    total = level.ground[cell] * own
    if level.grid.wrapped:
        for axis, high in qd.static(qd.ndrange(3, 2)):
            face = axis * level.grid.size + cell + high * strides(level.grid)[axis]
            total += level.links[face] * (own - values[neighbour(level.grid, cell, axis, high)])
    else:
        for axis in qd.static(range(3)):
            if axis < 2 or level.grid.nz > 1:
                stride, face = strides(level.grid)[axis], axis * level.grid.size + cell
                total += level.links[face] * (own - values[cell - stride])
                total += level.links[face + stride] * (own - values[cell + stride])
    return total


@func
def _sweep(level: Level, before: Static, after: Static, weight: float) -> None:
    for i in range(level.unknowns.count[0]):
        cell = level.unknowns.cells[i]
        after[cell] = before[cell] + weight * level.inverse[cell] * (level.source[cell] - outflow(level, before, cell))


@func
def _relax_from_zero(level: Level) -> None:
    for i in range(level.unknowns.count[0]):
        cell = level.unknowns.cells[i]
        level.scratch[cell] = FIRST_WEIGHT * level.inverse[cell] * level.source[cell]
    _sweep(level, level.scratch, level.result, SECOND_WEIGHT)


@kernel
def _relax_coarsest(level: Level) -> None:
    _relax_from_zero(level)
    _sweep(level, level.result, level.scratch, FIRST_WEIGHT)
    _sweep(level, level.scratch, level.result, SECOND_WEIGHT)


@kernel
def _descend(fine: Level, coarse: Level) -> None:
    _relax_from_zero(fine)
    for i in range(coarse.unknowns.count[0]):
        parent = coarse.unknowns.cells[i]
        first = index_of(fine.grid, 2 * cell_of(coarse.grid, parent))
        residual = 0.0
        for corner in range(qd.select(fine.grid.nz > 1, 8, 4)):
            child = first + corner_offset(corner).dot(strides(fine.grid))
            if fine.inverse[child] > 0.0:
                residual += fine.source[child] - outflow(fine, fine.result, child)
        coarse.source[parent] = residual


@kernel
def _ascend(fine: Level, coarse: Level) -> None:
    for i in range(coarse.unknowns.count[0]):
        parent = coarse.unknowns.cells[i]
        first = index_of(fine.grid, 2 * cell_of(coarse.grid, parent))
        correction = coarse.result[parent]
        for corner in qd.static(range(8)):
            if corner < 4 or fine.grid.nz > 1:
                child = first + corner_offset(corner).dot(strides(fine.grid))
                fine.result[child] = qd.select(fine.inverse[child] > 0.0, fine.result[child] + correction, 0.0)
    _sweep(fine, fine.result, fine.scratch, FIRST_WEIGHT)
    _sweep(fine, fine.scratch, fine.result, SECOND_WEIGHT)


@kernel
def _aggregate(fine: Level, coarse: Level) -> None:
    for z, y, x in qd.ndrange(coarse.grid.nz, coarse.grid.ny, coarse.grid.nx):
        parent = index_of(coarse.grid, qd.Vector([x, y, z]))
        first = index_of(fine.grid, 2 * qd.Vector([x, y, z]))
        ground, children = 0.0, 0
        low, high = qd.Vector.zero(qd.f32, 3), qd.Vector.zero(qd.f32, 3)
        for corner in range(8):
            offset = corner_offset(corner)
            child = first + offset.dot(strides(fine.grid))
            if fine.inverse[child] > 0.0:
                children += 1
                ground += 0.5 * fine.ground[child]
                for axis in qd.static(range(3)):
                    face, last = (
                        axis * fine.grid.size + child,
                        2 * qd.Vector([x, y, z])[axis] == counts(fine.grid)[axis] - 1,
                    )
                    low[axis] += qd.select(offset[axis] == 0, 0.5 * fine.links[face], 0.0)
                    high[axis] += qd.select(
                        offset[axis] == 1 or last, 0.5 * fine.links[face + strides(fine.grid)[axis]], 0.0
                    )
        inverse = 0.0
        if children > 0:
            inverse = inverse_of(ground + low.sum() + high.sum())
            coarse.ground[parent] = ground
            for axis in qd.static(range(3)):
                coarse.links[axis * coarse.grid.size + parent] = low[axis]
                coarse.links[axis * coarse.grid.size + parent + strides(coarse.grid)[axis]] = high[axis]
        coarse.inverse[parent] = inverse

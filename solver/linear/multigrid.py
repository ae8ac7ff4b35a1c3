"""A multigrid V-cycle for the pressure equation, by aggregation (Shao, Huang and Michels 2022).

The equation is a network of conductances: `links` between neighbouring cells, and `ground` from a cell to zero
pressure. A coarse cell gathers 2×2×2 fine ones and adds up theirs, so a wall or a free surface is still there on
every level. The sums are halved because the distances double.
"""

from dataclasses import dataclass
from itertools import pairwise

import quadrants as qd

from ..grid.layout import Grid, cell_of, corner_offset, counts, index_of, make_grid, neighbour, strides
from ..grid.runs import Runs, buffer, count, list_runs, make_runs, span, store
from ..runtime.kernels import Floats, Int3, Static, func, kernel, update, zeros

# By the number of axes. Two Jacobi sweeps with these weights make the Chebyshev polynomial that damps the eigenvalues
# from 1/axes to 2, which are those that the next level cannot see.
FIRST_WEIGHT = {2: 0.5617, 3: 0.5695}
SECOND_WEIGHT = {2: 1.390, 3: 1.732}


@dataclass(frozen=True)
class Level:
    grid: Grid
    unknowns: Runs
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
        Level(own, make_runs(own.size), zeros(qd.f32, 3 * own.size), *(zeros(qd.f32, own.size) for _ in range(5)))
        for own in grids
    ]


def coarsen(levels: list[Level]) -> None:
    """Derive every level's equation from the finest."""
    for fine, coarse in pairwise(levels):
        _aggregate(fine, coarse)
        list_runs(coarse.inverse, 1e-30, coarse.grid.size, coarse.unknowns)


def cycle(levels: list[Level]) -> None:
    """Set the finest level's `result` to roughly solve for its `source`. This is linear, symmetric and positive."""
    pairs, form = list(pairwise(levels)), levels[0].grid.form
    for fine, coarse in pairs:
        _descend(fine, coarse, *form)
    _relax_coarsest(levels[-1], *form)
    for fine, coarse in reversed(pairs):
        _ascend(fine, coarse, *form)


@func
def inverse_of(diagonal: float) -> float:
    """An unknown that is joined to nothing stays an unknown, and is left alone."""
    return qd.select(diagonal > 1e-6, 1.0 / qd.max(diagonal, 1e-6), 1e-20)


@func
def _link(level: Level, cell: int, axis: Static, high: Static) -> float:
    return level.links[axis * level.grid.size + cell + high * strides(level.grid)[axis]]


@func
def outflow(level: Level, values: Static, cell: int, axes: Static, wrapped: Static) -> float:
    """One row of the matrix times `values`. Differences come first, so a large even pressure loses no digits."""
    own = values[cell]
    total = level.ground[cell] * own
    for axis, high in qd.static(qd.ndrange(axes, 2)):
        total += _link(level, cell, axis, high) * (own - values[neighbour(level.grid, cell, axis, high, wrapped)])
    return total


@func
def _relax_from_zero(level: Level, axes: Static, wrapped: Static) -> None:
    """Both sweeps in one pass: the first needs no neighbours."""
    for run in range(count(level.unknowns)):
        first, last = span(level.unknowns, run)
        results, one, other = buffer(), qd.static(FIRST_WEIGHT[axes]), qd.static(SECOND_WEIGHT[axes])
        for cell in range(first, last):
            around = 0.0
            for axis, high in qd.static(qd.ndrange(axes, 2)):
                beside = neighbour(level.grid, cell, axis, high, wrapped)
                around += _link(level, cell, axis, high) * level.inverse[beside] * level.source[beside]
            own = (one + other - one * other) * level.source[cell]
            results[cell - first] = level.inverse[cell] * (own + one * other * around)
        store(results, level.result, first, last)


@func
def _sweep(level: Level, before: Static, after: Static, weight: float, axes: Static, wrapped: Static) -> None:
    for run in range(count(level.unknowns)):
        first, last = span(level.unknowns, run)
        results = buffer()
        for cell in range(first, last):
            total = level.source[cell]
            for axis, high in qd.static(qd.ndrange(axes, 2)):
                total += _link(level, cell, axis, high) * before[neighbour(level.grid, cell, axis, high, wrapped)]
            results[cell - first] = before[cell] + weight * (level.inverse[cell] * total - before[cell])
        store(results, after, first, last)


@func
def _relax(level: Level, axes: Static, wrapped: Static) -> None:
    _sweep(level, level.result, level.scratch, FIRST_WEIGHT[axes], axes, wrapped)
    _sweep(level, level.scratch, level.result, SECOND_WEIGHT[axes], axes, wrapped)


@kernel
def _relax_coarsest(level: Level, axes: Static, wrapped: Static) -> None:
    _relax_from_zero(level, axes, wrapped)
    _relax(level, axes, wrapped)


@kernel
def _descend(fine: Level, coarse: Level, axes: Static, wrapped: Static) -> None:
    _relax_from_zero(fine, axes, wrapped)
    for run in range(count(fine.unknowns)):
        first, last = span(fine.unknowns, run)
        residuals = buffer()
        for cell in range(first, last):
            residuals[cell - first] = fine.source[cell] - outflow(fine, fine.result, cell, axes, wrapped)
        store(residuals, fine.scratch, first, last)
    for run in range(count(coarse.unknowns)):
        first, last = span(coarse.unknowns, run)
        sums, eldest = buffer(), index_of(fine.grid, 2 * cell_of(coarse.grid, first))
        for k in range(last - first):
            total = 0.0
            for corner in qd.static(range(1 << axes)):
                child = eldest + 2 * k + corner_offset(corner).dot(strides(fine.grid))
                total += qd.select(fine.inverse[child] > 0.0, fine.scratch[child], 0.0)
            sums[k] = total
        store(sums, coarse.source, first, last)


@kernel
def _ascend(fine: Level, coarse: Level, axes: Static, wrapped: Static) -> None:
    for run in range(count(fine.unknowns)):
        first, last = span(fine.unknowns, run)
        place = cell_of(fine.grid, first)
        results, row = buffer(), index_of(coarse.grid, Int3(0, place.y >> 1, place.z >> 1))
        for k in range(last - first):
            results[k] = fine.result[first + k] + coarse.result[row + ((place.x + k) >> 1)]
        store(results, fine.result, first, last)
    _relax(fine, axes, wrapped)


@kernel
def _aggregate(fine: Level, coarse: Level) -> None:
    for z, y, x in qd.ndrange(coarse.grid.nz, coarse.grid.ny, coarse.grid.nx):
        parent = index_of(coarse.grid, qd.Vector([x, y, z]))
        first = index_of(fine.grid, 2 * qd.Vector([x, y, z]))
        ground, children = 0.0, 0
        low, high = qd.Vector.zero(qd.f32, 3), qd.Vector.zero(qd.f32, 3)
        unknown = 0.0
        for corner in qd.static(range(8)):
            unknown += fine.inverse[first + corner_offset(corner).dot(strides(fine.grid))]
        for corner in range(qd.select(unknown > 0.0, 8, 0)):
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
        update(coarse.inverse, parent, inverse)

"""A multigrid V-cycle for the pressure equation, by aggregation (Shao, Huang and Michels 2022).

The equation is a network of conductances: the `off_diagonal` ones between neighbouring cells, and the `dirichlet` term
from a cell to zero pressure. A coarse cell gathers 2×2×2 fine ones and adds up theirs, so a wall or a free surface is
still there on every level. The sums are halved because the distances double.
"""

from dataclasses import dataclass
from itertools import pairwise

import quadrants as qd

from ..grid.layout import (
    BORDER,
    TILE,
    Grid,
    cell_of,
    corner_offset,
    counts,
    face_of,
    index_of,
    inner_span,
    neighbour,
    segment_count,
    shifted,
    step_along,
)
from ..grid.runs import Runs, buffer, count, list_runs, make_runs, span, store
from ..grid.tiling import Tiling
from ..runtime.kernels import Floats, Static, either, func, kernel, update

# By the number of axes. Two Jacobi sweeps with these weights make the Chebyshev polynomial that damps the eigenvalues
# from 1/axes to 2, which are those that the next level cannot see.
FIRST_WEIGHT = {2: 0.5617, 3: 0.5695}
SECOND_WEIGHT = {2: 1.390, 3: 1.732}


@dataclass(frozen=True)
class Level:
    grid: Grid
    unknowns: Runs
    off_diagonal: Floats
    """Over faces. Only those of unknowns are current."""
    dirichlet: Floats
    inverse: Floats
    """One over the diagonal, and zero outside the unknowns."""
    rhs: Floats
    result: Floats
    scratch: Floats


def _make_level(tiling: Tiling) -> Level:
    arrays = (tiling.array(qd.f32, per_cell) for per_cell in (3, 1, 1, 1, 1, 1))
    return Level(tiling.grid, make_runs(tiling), *arrays)


class Multigrid:
    def __init__(self, tiling: Tiling) -> None:
        self._tilings, self._all, self._version = [tiling], [_make_level(tiling)], 0
        self.levels = self._all[:1]
        """From the finest to the first on which the tiles are about two cells wide."""

    def coarsen(self) -> None:
        """Derive every level's equation from the finest."""
        if self._version != self._tilings[0].version:
            self._follow_tiles()
        for fine, coarse in pairwise(self.levels):
            _aggregate(fine, coarse)
            list_runs(coarse.inverse, 1e-30, coarse.grid.size, coarse.unknowns)

    def _follow_tiles(self) -> None:
        finest = self._tilings[0]
        self._version, depth, (low, high) = finest.version, 1, finest.bounds
        first = finest.directory.places * TILE - BORDER
        while ((high - 1 >> depth - 1) - (low >> depth - 1)).max() >= 2:
            if depth == len(self._all):
                self._tilings.append(Tiling((self._tilings[-1].cells + 1) // 2, wrapped=finest.grid.wrapped))
                self._all.append(_make_level(self._tilings[-1]))
            tiling = self._tilings[depth]
            # Every cell with a child must be an inner one.
            keys = tiling.tiles_round(first >> depth, first + TILE - 1 >> depth, BORDER)
            tiling.trim(keys)
            tiling.add(keys)
            depth += 1
        self.levels = self._all[:depth]


def cycle(levels: list[Level]) -> None:
    """Set the finest level's `result` to roughly solve for its `rhs`. This is linear, symmetric and positive."""
    pairs, form = list(pairwise(levels)), levels[0].grid.form
    for fine, coarse in pairs:
        _restrict(fine, coarse, *form)
    _relax_coarsest(levels[-1], *form)
    for fine, coarse in reversed(pairs):
        _prolong(fine, coarse, *form)


@func
def inverse_of(diagonal: float) -> float:
    """An unknown that is joined to nothing stays an unknown, and is left alone."""
    return qd.select(diagonal > 1e-6, 1.0 / qd.max(diagonal, 1e-6), 1e-20)


@func
def _off_diagonal(level: Level, first: int, cell: int, axis: Static, high: Static) -> float:
    return level.off_diagonal[axis * level.grid.size + cell + step_along(level.grid, first, axis, high)]


@func
def apply_matrix(level: Level, values: Static, first: int, cell: int, axes: Static, wrapped: Static) -> float:
    """One row of the matrix times `values`. Differences come first, so a large even pressure loses no digits."""
    own = values[cell]
    total = level.dirichlet[cell] * own
    for axis, high in qd.static(qd.ndrange(axes, 2)):
        other = neighbour(level.grid, first, cell, axis, high, wrapped)
        total += _off_diagonal(level, first, cell, axis, high) * (own - values[other])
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
                beside = neighbour(level.grid, first, cell, axis, high, wrapped)
                around += _off_diagonal(level, first, cell, axis, high) * level.inverse[beside] * level.rhs[beside]
            own = (one + other - one * other) * level.rhs[cell]
            results[cell - first] = level.inverse[cell] * (own + one * other * around)
        store(results, level.result, first, last)


@func
def _sweep(level: Level, before: Static, after: Static, weight: float, axes: Static, wrapped: Static) -> None:
    for run in range(count(level.unknowns)):
        first, last = span(level.unknowns, run)
        results = buffer()
        for cell in range(first, last):
            total = level.rhs[cell]
            for axis, high in qd.static(qd.ndrange(axes, 2)):
                beside = neighbour(level.grid, first, cell, axis, high, wrapped)
                total += _off_diagonal(level, first, cell, axis, high) * before[beside]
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
def _restrict(fine: Level, coarse: Level, axes: Static, wrapped: Static) -> None:
    _relax_from_zero(fine, axes, wrapped)
    for run in range(count(fine.unknowns)):
        first, last = span(fine.unknowns, run)
        residuals = buffer()
        for cell in range(first, last):
            residuals[cell - first] = fine.rhs[cell] - apply_matrix(fine, fine.result, first, cell, axes, wrapped)
        store(residuals, fine.scratch, first, last)
    for run in range(count(coarse.unknowns)):
        first, last = span(coarse.unknowns, run)
        sums, eldest = buffer(), index_of(fine.grid, 2 * cell_of(coarse.grid, first))
        for k in range(last - first):
            total = 0.0
            for corner in qd.static(range(1 << axes)):
                child = shifted(fine.grid, eldest, corner_offset(corner)) + 2 * k
                total += qd.select(fine.inverse[child] > 0.0, fine.scratch[child], 0.0)
            sums[k] = total
        store(sums, coarse.rhs, first, last)


@kernel
def _prolong(fine: Level, coarse: Level, axes: Static, wrapped: Static) -> None:
    for run in range(count(fine.unknowns)):
        first, last = span(fine.unknowns, run)
        place = cell_of(fine.grid, first)
        results, parent = buffer(), index_of(coarse.grid, place >> 1)
        for k in range(last - first):
            results[k] = fine.result[first + k] + coarse.result[parent + (((place.x & 1) + k) >> 1)]
        store(results, fine.result, first, last)
    _relax(fine, axes, wrapped)


@kernel
def _aggregate(fine: Level, coarse: Level) -> None:
    for segment in range(segment_count(coarse.grid)):
        begin, end = inner_span(coarse.grid, segment)
        for parent in range(begin, end):
            place = 2 * cell_of(coarse.grid, parent)
            eldest, unknown, dirichlet = index_of(fine.grid, place), 0.0, 0.0
            low, high = qd.Vector.zero(qd.f32, 3), qd.Vector.zero(qd.f32, 3)
            for corner in qd.static(range(8)):
                unknown += fine.inverse[shifted(fine.grid, eldest, corner_offset(corner))]
            for corner in range(qd.select(unknown > 0.0, 8, 0)):
                offset = corner_offset(corner)
                child = shifted(fine.grid, eldest, offset)
                if fine.inverse[child] > 0.0:
                    dirichlet += 0.5 * fine.dirichlet[child]
                    for axis in qd.static(range(3)):
                        below, above = [
                            fine.off_diagonal[face_of(fine.grid, child, axis, way)] for way in qd.static((0, 1))
                        ]
                        low[axis] += qd.select(offset[axis] == 0, 0.5 * below, 0.0)
                        is_last = either(offset[axis] == 1, place[axis] == counts(fine.grid)[axis] - 1)
                        high[axis] += qd.select(is_last, 0.5 * above, 0.0)
            inverse = 0.0
            if unknown > 0.0:
                inverse = inverse_of(dirichlet + low.sum() + high.sum())
                coarse.dirichlet[parent] = dirichlet
                for axis in qd.static(range(3)):
                    coarse.off_diagonal[face_of(coarse.grid, parent, axis, 0)] = low[axis]
                    coarse.off_diagonal[face_of(coarse.grid, parent, axis, 1)] = high[axis]
            update(coarse.inverse, parent, inverse)

"""A multigrid V-cycle over the `levels` of the pressure equation: relax, restrict the residual to the next level, solve
there likewise, prolong that correction, and relax again. It is linear, symmetric and positive, as PCG needs.

Small levels would cost more to launch than to relax. So one team (runtime/team.py) goes through all of them.
"""

import quadrants as qd

from ..grid.layout import cell_of, corner_offset, index_of, shifted, step_along, step_round
from ..grid.runs import buffer, span, store
from ..runtime import team
from ..runtime.kernels import Floats, Int3, Int4, Static, func, kernel, on_cpu
from ..runtime.tally import noted
from . import pcg
from .iterations import GOING
from .levels import FEWEST_LEVELS, Level, Levels, Stack, floor_of
from .pcg import Vectors

# By the number of axes. Two Jacobi sweeps with these weights make the Chebyshev polynomial that damps the eigenvalues
# from 1/axes to 2, which are those that the next level cannot see.
FIRST_WEIGHT = {2: 0.5617, 3: 0.5695}
SECOND_WEIGHT = {2: 1.390, 3: 1.732}
# A CPU would not share a level of fewer cells among its threads anyway.
_SMALL = 32_768


def cycle(levels: Levels, vectors: Vectors, *, multiplies: bool = True) -> None:
    """While a solve is going: set the finest level's `result` to roughly solve for its `rhs`. If it `multiplies`, set
    the vectors' `product` to the matrix times that; otherwise that is left undefined."""
    finest, coarse, stack, form = levels.finest, levels.coarse, levels.stack, levels.finest.grid.form
    if not on_cpu():
        _whole_cycle(finest, coarse, stack, vectors, len(levels.sizes), vectors.product, 0.0, False, *form)
        return
    # Each kernel here serves all large levels, which keeps their compiling short.
    large = [finest] + [coarse] * sum(size > _SMALL for size in levels.sizes[1:-1])
    for depth, fine in enumerate(large):
        _restrict_level(fine, coarse, stack, depth, *form)
    _cycle_small_levels(coarse, stack, len(large), len(levels.sizes), *form)
    for depth, fine in reversed(list(enumerate(large))):
        _prolong_level(fine, coarse, stack, depth, *form)
    if multiplies:
        _multiply_finest(finest, stack, vectors.product, *form)


def iterate(levels: Levels, vectors: Vectors, solution: Floats, tolerance: float) -> None:
    """A `cycle` and PCG's step, which on a GPU are one launch."""
    if on_cpu():
        cycle(levels, vectors)
        pcg.step(vectors, solution, tolerance)
    else:
        matrices = levels.finest, levels.coarse, levels.stack
        _whole_cycle(*matrices, vectors, len(levels.sizes), solution, tolerance, True, *levels.finest.grid.form)


@kernel
def _whole_cycle(
    finest: Level,
    coarse: Level,
    stack: Stack,
    vectors: Vectors,
    levels: int,
    solution: Floats,
    tolerance: float,
    advances: Static,
    axes: Static,
    wrapped: Static,
) -> None:
    going = noted(vectors.progress, GOING)
    works = [team.share(going * stack.runs[depth], 0, 1) for depth in qd.static(range(FEWEST_LEVELS))]
    _restrict(finest, coarse, stack, 0, works[0], works[1], False, axes, wrapped)
    for depth in qd.static(range(1, FEWEST_LEVELS - 1)):
        _restrict(coarse, coarse, stack, depth, works[depth], works[depth + 1], False, axes, wrapped)
    _cycle_in_team(coarse, stack, FEWEST_LEVELS - 1, going * levels, axes, wrapped)
    for depth in qd.static(range(FEWEST_LEVELS - 2, 0, -1)):
        _prolong(coarse, coarse, stack, depth, works[depth], True, False, axes, wrapped)
    _prolong(finest, coarse, stack, 0, works[0], True, False, axes, wrapped)
    _multiply(finest, stack, works[0].y, vectors.product, axes, wrapped)
    if qd.static(advances):
        pcg.advance(vectors, solution, tolerance, 1, pcg.OPERATOR, solution)


@kernel
def _restrict_level(fine: Level, coarse: Level, stack: Stack, depth: int, axes: Static, wrapped: Static) -> None:
    work, coarse_work = team.share(stack.runs[depth], 0, 1), team.share(stack.runs[depth + 1], 0, 1)
    _restrict(fine, coarse, stack, depth, work, coarse_work, False, axes, wrapped)


@kernel
def _prolong_level(fine: Level, coarse: Level, stack: Stack, depth: int, axes: Static, wrapped: Static) -> None:
    _prolong(fine, coarse, stack, depth, team.share(stack.runs[depth], 0, 1), True, False, axes, wrapped)


@kernel
def _multiply_finest(finest: Level, stack: Stack, product: Floats, axes: Static, wrapped: Static) -> None:
    _multiply(finest, stack, stack.runs[0].y, product, axes, wrapped)


@kernel
def _cycle_small_levels(coarse: Level, stack: Stack, first: int, levels: int, axes: Static, wrapped: Static) -> None:
    _cycle_in_team(coarse, stack, first, levels, axes, wrapped)


@func
def _cycle_in_team(level: Level, stack: Stack, first: int, levels: int, axes: Static, wrapped: Static) -> None:
    """From the `first` depth to the last of the `levels`, which is only relaxed, and back."""
    members, meets = qd.static(team.size(), not on_cpu())
    qd.loop_config(block_dim=members, serialize=qd.static(on_cpu()))
    for member in range(members):
        for depth in range(first, levels):
            below = qd.select(depth + 1 < levels, stack.runs[depth + 1], 0)
            work, coarse_work = team.share(stack.runs[depth], member, members), team.share(below, member, members)
            _restrict(level, level, stack, depth, work, coarse_work, meets, axes, wrapped)
        for height in range(levels - first):
            depth = levels - 1 - height
            _prolong(
                level,
                level,
                stack,
                depth,
                team.share(stack.runs[depth], member, members),
                height > 0,
                meets,
                axes,
                wrapped,
            )


@func
def _meet(meets: Static) -> None:
    if qd.static(meets):
        team.meet()


@func
def _link(level: Level, box: Int4, first: int, cell: int, axis: Static, high: Static, wrapped: Static) -> Static:
    """The conductance to a neighbour of a cell in the run that begins at `first`, and that neighbour."""
    step = step_along(level.grid, first, axis, 2 * high - 1)
    conductance = level.off_diagonal[axis * level.grid.size + cell + high * step]
    if qd.static(wrapped):
        step = step_round(level.grid, box, first, cell, axis, high, step)
    return conductance, cell + step


@func
def apply_matrix(
    level: Level, box: Int4, values: Static, first: int, cell: int, axes: Static, wrapped: Static
) -> float:
    """One row of the matrix times `values`. Differences come first, so a large even pressure loses no digits."""
    own = values[cell]
    total = level.dirichlet[cell] * own
    for axis, high in qd.static(qd.ndrange(axes, 2)):
        conductance, other = _link(level, box, first, cell, axis, high, wrapped)
        total += conductance * (own - values[other])
    return total


@func
def _multiply(finest: Level, stack: Stack, runs: int, product: Floats, axes: Static, wrapped: Static) -> None:
    for run in range(runs):
        first, last = span(finest.unknowns, run)
        flows, box = buffer(), stack.boxes[0]
        for cell in range(first, last):
            flows[cell - first] = apply_matrix(finest, box, finest.result, first, cell, axes, wrapped)
        store(flows, product, first, last)


@func
def _restrict(
    fine: Level,
    coarse: Level,
    stack: Stack,
    depth: int,
    work: Int3,
    coarse_work: Int3,
    meets: Static,
    axes: Static,
    wrapped: Static,
) -> None:
    """Relax from zero, with both sweeps in one pass since the first needs no neighbours, and hand the residual down."""
    for turn in range(work.y):
        first, last = span(fine.unknowns, work.x + turn * work.z)
        results, box = buffer(), stack.boxes[depth]
        one, other = qd.static(FIRST_WEIGHT[axes], SECOND_WEIGHT[axes])
        for cell in range(first, last):
            around = 0.0
            for axis, high in qd.static(qd.ndrange(axes, 2)):
                conductance, beside = _link(fine, box, first, cell, axis, high, wrapped)
                around += conductance * fine.inverse[beside] * fine.rhs[beside]
            own = (one + other - one * other) * fine.rhs[cell]
            results[cell - first] = fine.inverse[cell] * (own + one * other * around)
        store(results, fine.result, first, last)
    _meet(meets)
    for turn in range(work.y):
        first, last = span(fine.unknowns, work.x + turn * work.z)
        residuals, box = buffer(), stack.boxes[depth]
        for cell in range(first, last):
            residuals[cell - first] = fine.rhs[cell] - apply_matrix(fine, box, fine.result, first, cell, axes, wrapped)
        store(residuals, fine.scratch, first, last)
    _meet(meets)
    for turn in range(coarse_work.y):
        first, last = span(coarse.unknowns, coarse_work.x + turn * coarse_work.z)
        place = 2 * (cell_of(coarse.grid, first) - floor_of(stack.boxes[depth + 1]))
        sums, eldest = buffer(), index_of(fine.grid, place + floor_of(stack.boxes[depth]))
        for k in range(last - first):
            total = 0.0
            for corner in qd.static(range(1 << axes)):
                child = shifted(fine.grid, eldest, corner_offset(corner)) + 2 * k
                total += qd.select(fine.inverse[child] > 0.0, fine.scratch[child], 0.0)
            sums[k] = total
        store(sums, coarse.rhs, first, last)
    _meet(meets)


@func
def _prolong(
    fine: Level,
    coarse: Level,
    stack: Stack,
    depth: int,
    work: Int3,
    has_coarse: bool,
    meets: Static,
    axes: Static,
    wrapped: Static,
) -> None:
    """Add the next level's result, and relax."""
    for turn in range(qd.select(has_coarse, work.y, 0)):
        first, last = span(fine.unknowns, work.x + turn * work.z)
        place = cell_of(fine.grid, first) - floor_of(stack.boxes[depth])
        results, parent = buffer(), index_of(coarse.grid, (place >> 1) + floor_of(stack.boxes[depth + 1]))
        for k in range(last - first):
            results[k] = fine.result[first + k] + coarse.result[parent + (((place.x & 1) + k) >> 1)]
        store(results, fine.result, first, last)
    _meet(meets)
    _sweep(fine, stack, depth, work, fine.result, fine.scratch, FIRST_WEIGHT[axes], axes, wrapped)
    _meet(meets)
    _sweep(fine, stack, depth, work, fine.scratch, fine.result, SECOND_WEIGHT[axes], axes, wrapped)
    _meet(meets)


@func
def _sweep(
    level: Level,
    stack: Stack,
    depth: int,
    work: Int3,
    before: Static,
    after: Static,
    weight: float,
    axes: Static,
    wrapped: Static,
) -> None:
    for turn in range(work.y):
        first, last = span(level.unknowns, work.x + turn * work.z)
        results, box = buffer(), stack.boxes[depth]
        for cell in range(first, last):
            total = level.rhs[cell]
            for axis, high in qd.static(qd.ndrange(axes, 2)):
                conductance, beside = _link(level, box, first, cell, axis, high, wrapped)
                total += conductance * before[beside]
            results[cell - first] = before[cell] + weight * (level.inverse[cell] * total - before[cell])
        store(results, after, first, last)

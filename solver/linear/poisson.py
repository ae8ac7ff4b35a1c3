"""The Poisson equation for the pressure, by preconditioned conjugate gradients (PCG) with multigrid (McAdams, Sifakis
and Teran 2010). For each fluid cell i, over its faces with the open fractions w and the neighbours j behind them:

    Σ w (p_i - p_j) = -Σ w u·n

Solids enter as the open fraction of each face (Batty, Bertails and Bridson 2007), and the free surface as zero
pressure at its true place between two cells (Gibou et al. 2002). Pressure is scaled so that its difference across a
face is the change in velocity.
"""

from functools import partial
from typing import Protocol

import quadrants as qd

from ..grid.layout import Grid, counts, neighbour, step_along
from ..grid.runs import Runs, buffer, count, largest, list_runs, span, store
from ..grid.tiling import Tiling
from ..grid.union_find import AIR
from ..runtime.kernels import Array, Floats, Int4, Ints, Static, Vec3, func, kernel
from . import multigrid, pcg, sealed
from .convergence import Convergence
from .iterations import Iterations
from .levels import Level, Levels, inverse_of
from .multigrid import apply_matrix
from .pcg import Vectors

FULL = 0.5
"""A cell with at least this fill is fluid."""
SHALLOWEST = 1e-3
_MOST_ITERATIONS = 100


class Yielding(Protocol):
    """What gives way to the pressure, and in doing so compresses cells: rigid bodies (rigid/coupling.py), or trapped
    air with the bodies in it (solvers/projection/pockets.py)."""

    def load(self, pressure: Array, rates: Array) -> None:
        """Add to the rates at which cells are compressed all that it does under this pressure."""

    def stiffen(self, pressure: Array, product: Array) -> None:
        """Add its term of the matrix times a pressure."""


class PressureSolver:
    def __init__(self, tiling: Tiling) -> None:
        self._levels, self._iterations = Levels(tiling), Iterations(tiling.tallies)
        self.equation = finest = self._levels.finest
        self.regions = sealed.make_regions(tiling)
        self.rhs = tiling.array(qd.f32, kept=True)
        """What should flow out of each fluid cell. Solves leave it, and a gas reads its latest in the next substep."""
        # The V-cycle takes the residual as its right-hand side.
        arrays = [finest.rhs, finest.result, *(tiling.array(qd.f32) for _ in range(3))]
        self._vectors = pcg.make_vectors(finest.unknowns, arrays, self._iterations.progress)
        self._sealed: int | None = None

    @property
    def fluid(self) -> Runs:
        return self.equation.unknowns

    @property
    def convergence(self) -> Convergence:
        """Of the latest solve."""
        return self._iterations.convergence

    @property
    def sealed(self) -> int:
        """How many regions touch no air."""
        if self._sealed is None:
            self._sealed = self.regions.sealed.count()
        return self._sealed

    def assemble(self, aperture: Array, fill: Array, *, same_regions: bool = False) -> None:
        """Set up the equation from the open fraction of each face and the fluid's share of each cell.

        The sealed regions are the same as before if only cells outside them have become air.
        """
        finest = self.equation
        _forget(finest, self.regions.root, not same_regions)
        list_runs(fill, FULL, finest.grid.size, finest.unknowns)
        _assemble(finest, aperture, fill, *finest.grid.form)
        if not same_regions:
            sealed.find_sealed(finest, self.regions, *finest.grid.form)
            self._sealed = None
        self._levels.coarsen()

    def solve(
        self, pressure: Array, tolerance: float, yielding: Yielding | None = None, *, keeps_guess: bool = False
    ) -> None:
        """Improve `pressure`, which holds a first guess, until the residual is `tolerance` of the right-hand side."""
        self._begin(pressure, keeps_guess=keeps_guess)
        if yielding:
            yielding.load(pressure, self._vectors.residual)
            sealed.leak(self.equation, self.regions, pressure, self._vectors.residual, -1.0)
        self._iterations.solve(partial(self._iterate, pressure, yielding), tolerance, _MOST_ITERATIONS)

    def improve(self, pressure: Array, tolerance: float, most: int) -> None:
        """The same in at `most` a few iterations, however far they get."""
        self._begin(pressure, keeps_guess=False)
        self._iterations.launch(partial(self._iterate, pressure, None), tolerance, most)

    def _begin(self, pressure: Array, *, keeps_guess: bool) -> None:
        if self.regions.sealed.may_count() if self._sealed is None else self._sealed:
            sealed.balance(self.equation, self.regions, self.rhs)
        _begin(self.equation, self.rhs, pressure, self._vectors, keeps_guess, *self.equation.grid.form)

    def _iterate(self, pressure: Array, yielding: Yielding | None, tolerance: float) -> None:
        if yielding:
            multigrid.cycle(self._levels, self._vectors)
            yielding.stiffen(self._vectors.preconditioned, self._vectors.product)
            sealed.leak(self.equation, self.regions, self._vectors.preconditioned, self._vectors.product, 1.0)
            pcg.step(self._vectors, pressure, tolerance)
        else:
            multigrid.iterate(self._levels, self._vectors, pressure, tolerance)


@func
def _from_surface(fill: float) -> float:
    """How far a cell's centre is from a flat surface that gives it this tent-weighted fill, up to one cell."""
    return 1.0 - qd.sqrt(qd.max(1.0 - 2.0 * qd.abs(fill - FULL), 0.0))


@func
def surface_distance(inside: float, outside: float) -> float:
    """How far the surface lies from a fluid cell's centre towards its neighbour's, given their fills.

    The depth is kept off zero, and not the ratio: that would push sideways wherever a level passes through centres.
    """
    depth = qd.max(_from_surface(inside), SHALLOWEST)
    return depth / (depth + _from_surface(outside))


@func
def pressure_drop(pressures: Vec3, low_fill: float, high_fill: float) -> float:
    """What a face's velocity gains, from the pressures of the cell below, the cell above, and the air in either."""
    low, high, air = pressures
    drop = low - high
    if high_fill < FULL:
        drop = (low - air) / surface_distance(low_fill, high_fill)
    elif low_fill < FULL:
        drop = (air - high) / surface_distance(high_fill, low_fill)
    return drop


@kernel
def negative_divergence(
    grid: Grid, fluid: Runs, aperture: Floats, velocity: Floats, added: Floats, rhs: Floats, axes: Static
) -> None:
    """Set `rhs` to what flows into each fluid cell, plus what is `added` there."""
    for run in range(count(fluid)):
        first, last = span(fluid, run)
        totals = buffer()
        for cell in range(first, last):
            total = added[cell]
            for axis in qd.static(range(axes)):
                low = axis * grid.size + cell
                high = low + step_along(grid, first, axis, 1)
                total += aperture[low] * velocity[low] - aperture[high] * velocity[high]
            totals[cell - first] = total
        store(totals, rhs, first, last)


@kernel
def _forget(level: Level, root: Ints, regions_too: int) -> None:
    for run in range(count(level.unknowns)):
        first, last = span(level.unknowns, run)
        for cell in range(first, last):
            level.inverse[cell] = 0.0
            if regions_too:
                root[cell] = AIR


@kernel
def _assemble(level: Level, aperture: Floats, fill: Floats, axes: Static, wrapped: Static) -> None:
    for run in range(count(level.unknowns)):
        first, last = span(level.unknowns, run)
        for cell in range(first, last):
            dirichlet, linked = 0.0, 0.0
            for axis, high in qd.static(qd.ndrange(axes, 2)):
                face = axis * level.grid.size + cell + step_along(level.grid, first, axis, high)
                link, beyond = aperture[face], fill[neighbour(level.grid, first, cell, axis, high, wrapped)]
                if beyond < FULL:
                    dirichlet += link / surface_distance(fill[cell], beyond)
                    link = 0.0
                level.off_diagonal[face] = link
                linked += link
            level.dirichlet[cell] = dirichlet
            level.inverse[cell] = inverse_of(dirichlet + linked)


@kernel
def _begin(
    level: Level, rhs: Floats, pressure: Floats, vectors: Vectors, keeps: int, axes: Static, wrapped: Static
) -> None:
    """Set the first residual. A guess that is no help is dropped, unless it `keeps`."""
    largest_rhs, largest_residual = 0.0, 0.0
    for run in range(count(level.unknowns)):
        first, last = span(level.unknowns, run)
        given, residuals, box = buffer(), buffer(), Int4(counts(level.grid), 0)
        for cell in range(first, last):
            given[cell - first] = rhs[cell]
            residuals[cell - first] = rhs[cell] - apply_matrix(level, box, pressure, first, cell, axes, wrapped)
        store(residuals, vectors.residual, first, last)
        qd.atomic_max(largest_rhs, largest(given, last - first))
        qd.atomic_max(largest_residual, largest(residuals, last - first))
    pcg.begin(vectors, largest_rhs)
    for run in range(qd.select(largest_residual > largest_rhs and not keeps, count(level.unknowns), 0)):
        first, last = span(level.unknowns, run)
        for cell in range(first, last):
            pressure[cell], vectors.residual[cell] = 0.0, rhs[cell]

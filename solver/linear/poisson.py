"""The Poisson equation for the pressure, by preconditioned conjugate gradients (PCG) with multigrid (McAdams, Sifakis
and Teran 2010). For each fluid cell i, over its faces with the open fractions w and the neighbours j behind them:

    Σ w (p_i - p_j) = -Σ w u·n

Solids enter as the open fraction of each face (Batty, Bertails and Bridson 2007), and the free surface as zero
pressure at its true place between two cells (Gibou et al. 2002). Pressure is scaled so that its difference across a
face is the change in velocity.
"""

from typing import Protocol

import quadrants as qd

from ..grid.layout import Grid, neighbour, step_along
from ..grid.runs import Runs, buffer, count, largest, list_runs, span, store
from ..grid.tiling import Tiling
from ..grid.union_find import AIR
from ..runtime.kernels import Array, Floats, Ints, Static, Vec3, func, kernel, zeros
from . import multigrid, sealed
from .convergence import Convergence
from .multigrid import Level, apply_matrix, inverse_of

FULL = 0.5
"""A cell with at least this fill is fluid."""
SHALLOWEST = 1e-3

R_DOT_Z, P_DOT_AP, LARGEST_RHS = range(3)


class Bodies(Protocol):
    """What yields to the pressure, and in doing so compresses cells (rigid/coupling.py)."""

    def respond(self, impulses: Array) -> float: ...

    def compress(self, rates: Array, factor: float = 1.0) -> None: ...


class TrappedAir(Bodies, Protocol):
    """It also has a pressure of its own (solvers/projection/pockets.py)."""

    def load(self, pressure: Array, rates: Array) -> None: ...


class PressureSolver:
    def __init__(self, tiling: Tiling) -> None:
        self._multigrid = multigrid.Multigrid(tiling)
        self.regions = sealed.make_regions(tiling)
        self.rhs = tiling.array(qd.f32, kept=True)
        """What should flow out of each fluid cell."""
        self._direction = tiling.array(qd.f32)
        self._scalars = zeros(qd.f32, 3)
        self.sealed = 0
        """How many regions touch no air."""

    @property
    def levels(self) -> list[Level]:
        return self._multigrid.levels

    @property
    def fluid(self) -> Runs:
        return self.levels[0].unknowns

    def assemble(self, aperture: Array, fill: Array, *, same_regions: bool = False) -> None:
        """Set up the equation from the open fraction of each face and the fluid's share of each cell.

        The sealed regions are the same as before if only cells outside them have become air.
        """
        finest = self.levels[0]
        _forget(finest, self.regions.root, not same_regions)
        list_runs(fill, FULL, finest.grid.size, finest.unknowns)
        _assemble(finest, aperture, fill, *finest.grid.form)
        if not same_regions:
            self.sealed = sealed.find_sealed(finest, self.regions, *finest.grid.form)
        self._multigrid.coarsen()

    def solve(
        self,
        pressure: Array,
        tolerance: float,
        *,
        least: int = 1,
        most: int = 100,
        bodies: Bodies | None = None,
        air: TrappedAir | None = None,
    ) -> Convergence:
        """Improve `pressure`, which holds a first guess, until the residual is `tolerance` of the right-hand side."""
        finest, form = self.levels[0], self.levels[0].grid.form
        if self.sealed:
            sealed.balance(finest, self.regions, self.rhs)
        residual = _begin(finest, self.rhs, pressure, self._scalars, air is not None, *form)
        if air:
            air.load(pressure, finest.rhs)
            residual = 1.0
        if bodies:
            bodies.respond(pressure)
            bodies.compress(finest.rhs)
            residual = 1.0
        iterations = 0
        while iterations < most and residual > (tolerance if iterations >= least else 1e-7):
            multigrid.cycle(self.levels)
            _update_direction(finest, self._direction, self._scalars, iterations > 0, *form)
            yielding = 0.0
            for coupled in filter(None, (bodies, air)):
                yielding += coupled.respond(self._direction)
                coupled.compress(finest.scratch, -1.0)
            residual = _update_solution(finest, pressure, self._direction, self._scalars, yielding)
            iterations += 1
        return Convergence(iterations, residual)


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
    level: Level, rhs: Floats, pressure: Floats, scalars: Floats, keeps: int, axes: Static, wrapped: Static
) -> float:
    """Put the first residual in the level's `rhs`. A guess that is no help is dropped, unless it `keeps`."""
    largest_rhs, largest_residual = 0.0, 0.0
    for run in range(count(level.unknowns)):
        first, last = span(level.unknowns, run)
        given, residuals = buffer(), buffer()
        for cell in range(first, last):
            given[cell - first] = rhs[cell]
            residuals[cell - first] = rhs[cell] - apply_matrix(level, pressure, first, cell, axes, wrapped)
        store(residuals, level.rhs, first, last)
        qd.atomic_max(largest_rhs, largest(given, last - first))
        qd.atomic_max(largest_residual, largest(residuals, last - first))
    for run in range(qd.select(largest_residual > largest_rhs and not keeps, count(level.unknowns), 0)):
        first, last = span(level.unknowns, run)
        for cell in range(first, last):
            pressure[cell], level.rhs[cell] = 0.0, rhs[cell]
    scalars[LARGEST_RHS] = qd.max(largest_rhs, 1e-12)
    return qd.min(largest_residual, largest_rhs) / scalars[LARGEST_RHS]


@kernel
def _update_direction(
    level: Level, direction: Floats, scalars: Floats, continues: int, axes: Static, wrapped: Static
) -> None:
    """p = z + beta p, with beta = r·z / the previous r·z, r in `rhs` and z in `result`. Leaves Ap in `scratch`."""
    r_dot_z, p_dot_ap = 0.0, 0.0
    for run in range(count(level.unknowns)):
        first, last = span(level.unknowns, run)
        total = 0.0
        for cell in range(first, last):
            total += level.rhs[cell] * level.result[cell]
        r_dot_z += total
    beta = qd.select(continues, r_dot_z / qd.max(scalars[R_DOT_Z], 1e-36), 0.0)
    scalars[R_DOT_Z] = r_dot_z
    for run in range(count(level.unknowns)):
        first, last = span(level.unknowns, run)
        directions = buffer()
        for cell in range(first, last):
            directions[cell - first] = level.result[cell] + beta * direction[cell]
        store(directions, direction, first, last)
    for run in range(count(level.unknowns)):
        first, last = span(level.unknowns, run)
        flows, total = buffer(), 0.0
        for cell in range(first, last):
            flow = apply_matrix(level, direction, first, cell, axes, wrapped)
            flows[cell - first] = flow
            total += flow * direction[cell]
        store(flows, level.scratch, first, last)
        p_dot_ap += total
    scalars[P_DOT_AP] = p_dot_ap


@kernel
def _update_solution(level: Level, pressure: Floats, direction: Floats, scalars: Floats, yielding: float) -> float:
    """x += alpha p and r -= alpha Ap, for alpha = r·z / p·Ap. Returns the residual. Bodies add `yielding` to p·Ap."""
    p_dot_ap, worst = scalars[P_DOT_AP] + yielding, 0.0
    # In a sealed region the direction can be an even pressure, which changes nothing however far it goes.
    alpha = qd.select(p_dot_ap > 1e-6 * qd.abs(scalars[R_DOT_Z]), scalars[R_DOT_Z] / qd.max(p_dot_ap, 1e-36), 0.0)
    for run in range(count(level.unknowns)):
        first, last = span(level.unknowns, run)
        pressures, residuals = buffer(), buffer()
        for cell in range(first, last):
            pressures[cell - first] = pressure[cell] + alpha * direction[cell]
            residuals[cell - first] = level.rhs[cell] - alpha * level.scratch[cell]
        store(pressures, pressure, first, last)
        store(residuals, level.rhs, first, last)
        qd.atomic_max(worst, largest(residuals, last - first))
    return worst / scalars[LARGEST_RHS]

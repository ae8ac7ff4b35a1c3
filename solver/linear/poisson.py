"""The pressure equation, by conjugate gradients with a multigrid preconditioner (McAdams, Sifakis and Teran 2010).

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
from .multigrid import Level, inverse_of, outflow

FULL = 0.5
"""A cell with at least this fill is fluid."""
SHALLOWEST = 1e-3

ALIGNMENT, CURVATURE, SOURCE = range(3)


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
        self.source = tiling.array(qd.f32, kept=True)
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
        """Improve `pressure`, which holds a first guess, until the residual is `tolerance` of the source."""
        finest, form = self.levels[0], self.levels[0].grid.form
        if self.sealed:
            sealed.balance(finest, self.regions, self.source)
        residual = _begin(finest, self.source, pressure, self._scalars, air is not None, *form)
        if air:
            air.load(pressure, finest.source)
            residual = 1.0
        if bodies:
            bodies.respond(pressure)
            bodies.compress(finest.source)
            residual = 1.0
        iterations = 0
        while iterations < most and residual > (tolerance if iterations >= least else 1e-7):
            multigrid.cycle(self.levels)
            _aim(finest, self._direction, self._scalars, iterations > 0, *form)
            yielding = 0.0
            for coupled in filter(None, (bodies, air)):
                yielding += coupled.respond(self._direction)
                coupled.compress(finest.scratch, -1.0)
            residual = _step(finest, pressure, self._direction, self._scalars, yielding)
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
def measure_inflow(
    grid: Grid, fluid: Runs, aperture: Floats, velocity: Floats, added: Floats, source: Floats, axes: Static
) -> None:
    """Set `source` to what flows into each fluid cell, plus what is `added` there."""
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
        store(totals, source, first, last)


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
            ground, linked = 0.0, 0.0
            for axis, high in qd.static(qd.ndrange(axes, 2)):
                face = axis * level.grid.size + cell + step_along(level.grid, first, axis, high)
                link, beyond = aperture[face], fill[neighbour(level.grid, first, cell, axis, high, wrapped)]
                if beyond < FULL:
                    ground += link / surface_distance(fill[cell], beyond)
                    link = 0.0
                level.links[face] = link
                linked += link
            level.ground[cell] = ground
            level.inverse[cell] = inverse_of(ground + linked)


@kernel
def _begin(
    level: Level, source: Floats, pressure: Floats, scalars: Floats, keeps: int, axes: Static, wrapped: Static
) -> float:
    """Put the first residual in the level's `source`. A guess that is no help is dropped, unless it `keeps`."""
    largest_source, largest_residual = 0.0, 0.0
    for run in range(count(level.unknowns)):
        first, last = span(level.unknowns, run)
        sources, residuals = buffer(), buffer()
        for cell in range(first, last):
            sources[cell - first] = source[cell]
            residuals[cell - first] = source[cell] - outflow(level, pressure, first, cell, axes, wrapped)
        store(residuals, level.source, first, last)
        qd.atomic_max(largest_source, largest(sources, last - first))
        qd.atomic_max(largest_residual, largest(residuals, last - first))
    for run in range(qd.select(largest_residual > largest_source and not keeps, count(level.unknowns), 0)):
        first, last = span(level.unknowns, run)
        for cell in range(first, last):
            pressure[cell], level.source[cell] = 0.0, source[cell]
    scalars[SOURCE] = qd.max(largest_source, 1e-12)
    return qd.min(largest_residual, largest_source) / scalars[SOURCE]


@kernel
def _aim(level: Level, direction: Floats, scalars: Floats, continues: int, axes: Static, wrapped: Static) -> None:
    """The next direction of conjugate gradients, from the residual in `source` and the preconditioner's `result`."""
    alignment, curvature = 0.0, 0.0
    for run in range(count(level.unknowns)):
        first, last = span(level.unknowns, run)
        total = 0.0
        for cell in range(first, last):
            total += level.source[cell] * level.result[cell]
        alignment += total
    kept = qd.select(continues, alignment / qd.max(scalars[ALIGNMENT], 1e-36), 0.0)
    scalars[ALIGNMENT] = alignment
    for run in range(count(level.unknowns)):
        first, last = span(level.unknowns, run)
        directions = buffer()
        for cell in range(first, last):
            directions[cell - first] = level.result[cell] + kept * direction[cell]
        store(directions, direction, first, last)
    for run in range(count(level.unknowns)):
        first, last = span(level.unknowns, run)
        flows, total = buffer(), 0.0
        for cell in range(first, last):
            flow = outflow(level, direction, first, cell, axes, wrapped)
            flows[cell - first] = flow
            total += flow * direction[cell]
        store(flows, level.scratch, first, last)
        curvature += total
    scalars[CURVATURE] = curvature


@kernel
def _step(level: Level, pressure: Floats, direction: Floats, scalars: Floats, yielding: float) -> float:
    """Go along the direction, and return the residual. `yielding` is what bodies add to the curvature."""
    curvature, worst = scalars[CURVATURE] + yielding, 0.0
    # In a sealed region the direction can be an even pressure, which changes nothing however far it goes.
    step = qd.select(curvature > 1e-6 * qd.abs(scalars[ALIGNMENT]), scalars[ALIGNMENT] / qd.max(curvature, 1e-36), 0.0)
    for run in range(count(level.unknowns)):
        first, last = span(level.unknowns, run)
        pressures, residuals = buffer(), buffer()
        for cell in range(first, last):
            pressures[cell - first] = pressure[cell] + step * direction[cell]
            residuals[cell - first] = level.source[cell] - step * level.scratch[cell]
        store(pressures, pressure, first, last)
        store(residuals, level.source, first, last)
        qd.atomic_max(worst, largest(residuals, last - first))
    return worst / scalars[SOURCE]

"""The pressure equation, by conjugate gradients with a multigrid preconditioner (McAdams, Sifakis and Teran 2010).

Solids enter as the open fraction of each face (Batty, Bertails and Bridson 2007), and the free surface as zero
pressure at its true place between two cells (Gibou et al. 2002). Pressure is scaled so that its difference across a
face is the change in velocity.
"""

from dataclasses import dataclass

import quadrants as qd

from ..kernels import Array, Floats, Ints, Static, func, kernel, zeros
from . import multigrid, sealed
from .layout import Grid, neighbour, strides
from .multigrid import Level, inverse_of, outflow
from .scan import CellList, list_cells

FULL = 0.5
"""A cell with at least this fill is fluid."""
SHALLOWEST = 1e-3

ALIGNMENT, SOURCE = range(2)


@dataclass(frozen=True)
class Convergence:
    iterations: int
    residual: float
    """The largest residual over the largest source."""


class PressureSolver:
    def __init__(self, grid: Grid) -> None:
        self.levels = multigrid.make_levels(grid)
        self.regions = sealed.make_regions(grid)
        self.source = zeros(qd.f32, grid.size)
        """What should flow out of each fluid cell."""
        self._direction = zeros(qd.f32, grid.size)
        self._scalars = zeros(qd.f32, 2)
        self.sealed = 0
        """How many regions touch no air."""

    @property
    def fluid(self) -> CellList:
        return self.levels[0].unknowns

    def assemble(self, aperture: Array, fill: Array) -> None:
        """Set up the equation from the open fraction of each face and the fluid's share of each cell."""
        finest = self.levels[0]
        _forget(finest, self.regions.root)
        list_cells(fill, FULL, finest.grid.size, finest.unknowns)
        _assemble(finest, aperture, fill)
        self.sealed = sealed.find_sealed(finest, self.regions)
        multigrid.coarsen(self.levels)

    def solve(self, pressure: Array, tolerance: float, *, least: int = 1, most: int = 100) -> Convergence:
        """Improve `pressure`, which holds a first guess, until the residual is `tolerance` of the source."""
        finest = self.levels[0]
        if self.sealed:
            sealed.balance(finest, self.regions, self.source)
        residual = _begin(finest, self.source, pressure, self._scalars)
        iterations = 0
        while iterations < most and residual > (tolerance if iterations >= least else 1e-7):
            multigrid.cycle(self.levels)
            residual = _iterate(finest, pressure, self._direction, self._scalars, iterations > 0)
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
def pressure_drop(pressure: Static, fill: Static, low: int, high: int) -> float:
    """What the pressure adds to the velocity on the face between two cells, of which at least one is fluid."""
    drop = pressure[low] - pressure[high]
    if fill[high] < FULL:
        drop = pressure[low] / surface_distance(fill[low], fill[high])
    elif fill[low] < FULL:
        drop = -pressure[high] / surface_distance(fill[high], fill[low])
    return drop


@kernel
def measure_inflow(
    grid: Grid, fluid: CellList, aperture: Floats, velocity: Floats, added: Floats, source: Floats
) -> None:
    """Set `source` to what flows into each fluid cell, plus what is `added` there."""
    for i in range(fluid.count[0]):
        cell = fluid.cells[i]
        total = added[cell]
        for axis in qd.static(range(3)):
            low = axis * grid.size + cell
            high = low + strides(grid)[axis]
            total += aperture[low] * velocity[low] - aperture[high] * velocity[high]
        source[cell] = total


@kernel
def _forget(level: Level, root: Ints) -> None:
    for i in range(level.unknowns.count[0]):
        level.inverse[level.unknowns.cells[i]] = 0.0
        root[level.unknowns.cells[i]] = sealed.AIR


@kernel
def _assemble(level: Level, aperture: Floats, fill: Floats) -> None:
    for i in range(level.unknowns.count[0]):
        cell = level.unknowns.cells[i]
        ground, linked = 0.0, 0.0
        for axis, high in qd.static(qd.ndrange(3, 2)):
            stride = strides(level.grid)[axis]
            face, beyond = axis * level.grid.size + cell + high * stride, fill[neighbour(level.grid, cell, axis, high)]
            link = aperture[face]
            if beyond < FULL:
                ground += link / surface_distance(fill[cell], beyond)
                link = 0.0
            level.links[face] = link
            linked += link
        level.ground[cell] = ground
        level.inverse[cell] = inverse_of(ground + linked)


@kernel
def _begin(level: Level, source: Floats, pressure: Floats, scalars: Floats) -> float:
    """Put the first residual in the level's `source`. A guess that is no help is dropped."""
    largest_source, largest_residual = 0.0, 0.0
    for i in range(level.unknowns.count[0]):
        cell = level.unknowns.cells[i]
        residual = source[cell] - outflow(level, pressure, cell)
        level.source[cell] = residual
        qd.atomic_max(largest_source, qd.abs(source[cell]))
        qd.atomic_max(largest_residual, qd.abs(residual))
    for i in range(qd.select(largest_residual > largest_source, level.unknowns.count[0], 0)):
        cell = level.unknowns.cells[i]
        pressure[cell] = 0.0
        level.source[cell] = source[cell]
    scalars[SOURCE] = qd.max(largest_source, 1e-12)
    return qd.min(largest_residual, largest_source) / scalars[SOURCE]


@kernel
def _iterate(level: Level, pressure: Floats, direction: Floats, scalars: Floats, continues: int) -> float:
    """One step of conjugate gradients, from the residual in `source` and the preconditioner's `result`."""
    alignment, curvature, largest = 0.0, 0.0, 0.0
    for i in range(level.unknowns.count[0]):
        cell = level.unknowns.cells[i]
        alignment += level.source[cell] * level.result[cell]
    kept = qd.select(continues, alignment / qd.max(scalars[ALIGNMENT], 1e-36), 0.0)
    scalars[ALIGNMENT] = alignment
    for i in range(level.unknowns.count[0]):
        cell = level.unknowns.cells[i]
        direction[cell] = level.result[cell] + kept * direction[cell]
    for i in range(level.unknowns.count[0]):
        cell = level.unknowns.cells[i]
        flow = outflow(level, direction, cell)
        level.scratch[cell] = flow
        curvature += flow * direction[cell]
    step = alignment / qd.max(curvature, 1e-36)
    for i in range(level.unknowns.count[0]):
        cell = level.unknowns.cells[i]
        pressure[cell] = pressure[cell] + step * direction[cell]
        residual = level.source[cell] - step * level.scratch[cell]
        level.source[cell] = residual
        qd.atomic_max(largest, qd.abs(residual))
    return largest / scalars[SOURCE]

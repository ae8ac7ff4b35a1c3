"""A preconditioner for strong viscosity: a multigrid cycle for each component of the velocity.

Without the terms that couple the components, each has an equation like the pressure's: a network of conductances, with
the mass and the walls' drag as its way to zero. By Korn's inequality that is close to the whole, except for the few
ways in which a body can turn and bend, which conjugate gradients then find.
"""

import quadrants as qd

from ...grid.layout import Grid, beside
from ...grid.runs import count, list_runs, span
from ...grid.tiling import Tiling
from ...linear import multigrid, pcg
from ...linear.levels import Level, Levels
from ...linear.pcg import Vectors
from ...runtime.kernels import Floats, kernel
from .stresses import System


class Blocks:
    def __init__(self, tiling: Tiling) -> None:
        self._grid, self._levels = tiling.grid, [Levels(tiling, has_mass=True) for _ in range(3)]

    def assemble(self, system: System) -> None:
        for axis, levels in enumerate(self._levels):
            _assemble(self._grid, system, levels.finest, axis)
            list_runs(levels.finest.inverse, 1e-30, self._grid.size, levels.finest.unknowns)
            levels.coarsen()

    def precondition(self, vectors: Vectors) -> None:
        """From their residual."""
        for axis, levels in enumerate(self._levels):
            first = axis * self._grid.size
            _copy(levels.finest, vectors, vectors.residual, first, levels.finest.rhs, 0)
            multigrid.cycle(levels, vectors, multiplies=False)
            _copy(levels.finest, vectors, levels.finest.result, 0, vectors.preconditioned, first)


@kernel
def _assemble(grid: Grid, system: System, level: Level, axis: int) -> None:
    for run in range(count(level.unknowns)):
        first, last = span(level.unknowns, run)
        for cell in range(first, last):
            level.inverse[cell] = 0.0
    for run in range(count(system.cells)):
        first, last = span(system.cells, run)
        for cell in range(first, last):
            face = axis * grid.size + cell
            if system.mass[face] > 0.0:
                dirichlet = system.diagonal[face]
                for along, high in qd.static(qd.ndrange(3, 2)):
                    other = beside(grid, cell, along, 2 * high - 1)
                    lower, upper = qd.select(high, cell, other), qd.select(high, other, cell)
                    place = qd.select(along == axis, axis * grid.size + lower, (6 - axis - along) * grid.size + upper)
                    link, is_joined = system.weight[place], system.mass[axis * grid.size + other] > 0.0
                    dirichlet += qd.select(is_joined, 0.0, link)
                    if qd.static(not high):
                        level.off_diagonal[along * grid.size + cell] = qd.select(is_joined, link, 0.0)
                    elif not is_joined:
                        level.off_diagonal[along * grid.size + other] = 0.0
                level.dirichlet[cell], level.mass[cell] = dirichlet, system.mass[face]
                level.inverse[cell] = system.inverse[face]


@kernel
def _copy(level: Level, vectors: Vectors, source: Floats, begin: int, target: Floats, offset: int) -> None:
    for run in range(qd.select(pcg.runs_left(vectors), count(level.unknowns), 0)):
        first, last = span(level.unknowns, run)
        for cell in range(first, last):
            target[offset + cell] = source[begin + cell]

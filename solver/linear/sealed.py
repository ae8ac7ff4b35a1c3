"""Regions of fluid that touch no air, such as a full tank.

Their pressure has no zero, and no flow can change their volume. The equation has a solution only if a region's
right-hand side adds up to zero, so its mean is taken away.

A region of a few cells, as in the crack between a floating body and a wall, is sealed only because the grid is coarse.
It would hold the whole body, with a pressure so high that the solve can diverge. So such a region leaks a little.
"""

from dataclasses import dataclass

import quadrants as qd

from ..grid.layout import neighbour
from ..grid.runs import count, span
from ..grid.tiling import Tiling
from ..grid.union_find import AIR, find, unite
from ..runtime.kernels import Floats, Ints, Static, Vec2, Vec2s, kernel
from ..runtime.tally import Tally, note, noted
from .levels import Level

LEAK = 0.05
"""The conductance to zero pressure of a region of one cell. It falls with the size, so a real vessel is tight."""


@dataclass(frozen=True)
class Regions:
    root: Ints
    """For each unknown, the lowest cell of its sealed region, or AIR."""
    totals: Vec2s
    sealed: Tally


def make_regions(tiling: Tiling) -> Regions:
    return Regions(tiling.array(qd.i32), tiling.array(Vec2), tiling.tallies.take())


@kernel
def find_sealed(level: Level, regions: Regions, axes: Static, wrapped: Static) -> None:
    """Label the regions, and count those that are sealed."""
    for run in range(count(level.unknowns)):
        first, last = span(level.unknowns, run)
        for cell in range(first, last):
            parent = cell
            for axis in qd.static(range(axes)):
                if level.off_diagonal[axis * level.grid.size + cell] > 0.0:
                    parent = qd.min(parent, neighbour(level.grid, first, cell, axis, 0, wrapped))
            regions.root[cell] = qd.select(level.dirichlet[cell] > 0.0, AIR, parent)
    for run in range(count(level.unknowns)):
        first, last = span(level.unknowns, run)
        for cell in range(first, last):
            regions.root[cell] = find(regions.root, cell)
    for run in range(count(level.unknowns)):
        first, last = span(level.unknowns, run)
        for cell in range(first, last):
            for axis in qd.static(range(axes)):
                if level.off_diagonal[axis * level.grid.size + cell] > 0.0:
                    unite(regions.root, cell, neighbour(level.grid, first, cell, axis, 0, wrapped))
    sealed = 0
    for run in range(count(level.unknowns)):
        first, last = span(level.unknowns, run)
        for cell in range(first, last):
            found = find(regions.root, cell)
            regions.root[cell] = found
            sealed += qd.select(found == cell, 1, 0)
    note(regions.sealed, 0, sealed)


@kernel
def balance(level: Level, regions: Regions, rhs: Floats) -> None:
    """Make each sealed region's right-hand side add up to zero."""
    runs = qd.select(noted(regions.sealed, 0), count(level.unknowns), 0)
    for run in range(runs):
        first, last = span(level.unknowns, run)
        for cell in range(first, last):
            if regions.root[cell] == cell:
                regions.totals[cell] = Vec2(0.0)
    for run in range(runs):
        first, last = span(level.unknowns, run)
        total = Vec2(0.0)
        for cell in range(first, last):
            total += Vec2(rhs[cell], 1.0)
            if cell + 1 == last or regions.root[cell + 1] != regions.root[cell]:
                if regions.root[cell] != AIR:
                    qd.atomic_add(regions.totals[regions.root[cell]], total)
                total = Vec2(0.0)
    for run in range(runs):
        first, last = span(level.unknowns, run)
        for cell in range(first, last):
            if regions.root[cell] != AIR:
                total = regions.totals[regions.root[cell]]
                rhs[cell] = rhs[cell] - total.x / total.y


@kernel
def leak(level: Level, regions: Regions, pressure: Floats, outflow: Floats, factor: float) -> None:
    """After `balance`. An unknown that is joined to nothing is left alone."""
    for run in range(qd.select(noted(regions.sealed, 0), count(level.unknowns), 0)):
        first, last = span(level.unknowns, run)
        for cell in range(first, last):
            if regions.root[cell] != AIR and level.inverse[cell] > 1e-10:
                cells = regions.totals[regions.root[cell]].y
                outflow[cell] = outflow[cell] + factor * LEAK / cells**2 * pressure[cell]

"""Regions of fluid that touch no air, such as a full tank.

Their pressure has no zero, and no flow can change their volume. The equation has a solution only if a region's sources
add up to zero, so their mean is taken away. Regions are found by a union-find that needs only an atomic minimum
(Komura 2015).
"""

from dataclasses import dataclass

import quadrants as qd

from ..kernels import Floats, Ints, Static, Vec2, Vec2s, func, kernel, zeros
from .layout import Grid, neighbour
from .multigrid import Level

# A cell of the border, and the lowest index: it stands for the air.
AIR = 0


@dataclass(frozen=True)
class Regions:
    root: Ints
    """For each unknown, the lowest cell of its sealed region, or AIR."""
    totals: Vec2s


def make_regions(grid: Grid) -> Regions:
    return Regions(zeros(qd.i32, grid.size), zeros(Vec2, grid.size))


@func
def _find(root: Static, cell: int) -> int:
    found = cell
    while root[found] != found:
        found = root[found]
    return found


@kernel
def find_sealed(level: Level, regions: Regions) -> int:
    """Label the regions, and return how many are sealed."""
    for i in range(level.unknowns.count[0]):
        cell = level.unknowns.cells[i]
        parent = cell
        for axis in qd.static(range(3)):
            if level.links[axis * level.grid.size + cell] > 0.0:
                parent = qd.min(parent, neighbour(level.grid, cell, axis, 0))
        regions.root[cell] = qd.select(level.ground[cell] > 0.0, AIR, parent)
    for i in range(level.unknowns.count[0]):
        cell = level.unknowns.cells[i]
        regions.root[cell] = _find(regions.root, cell)
    for i in range(level.unknowns.count[0]):
        cell = level.unknowns.cells[i]
        for axis in qd.static(range(3)):
            if level.links[axis * level.grid.size + cell] > 0.0:
                one, other = _find(regions.root, cell), _find(regions.root, neighbour(level.grid, cell, axis, 0))
                while one != other:
                    high, low = qd.max(one, other), qd.min(one, other)
                    previous = qd.atomic_min(regions.root[high], low)
                    one, other = qd.select(previous == high, low, previous), low
    sealed = 0
    for i in range(level.unknowns.count[0]):
        cell = level.unknowns.cells[i]
        found = _find(regions.root, cell)
        regions.root[cell] = found
        sealed += qd.select(found == cell, 1, 0)
    return sealed


@kernel
def balance(level: Level, regions: Regions, source: Floats) -> None:
    """Make each sealed region's source add up to zero."""
    for i in range(level.unknowns.count[0]):
        regions.totals[level.unknowns.cells[i]] = Vec2(0.0)
    for i in range(level.unknowns.count[0]):
        cell = level.unknowns.cells[i]
        if regions.root[cell] != AIR:
            qd.atomic_add(regions.totals[regions.root[cell]], Vec2(source[cell], 1.0))
    for i in range(level.unknowns.count[0]):
        cell = level.unknowns.cells[i]
        if regions.root[cell] != AIR:
            total = regions.totals[regions.root[cell]]
            source[cell] = source[cell] - total.x / total.y

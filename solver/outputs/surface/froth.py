"""Where a drink's head is drawn.

Foam that is still on its way up would look like curds, and drink that has not yet drained from it like holes. So the
foam's share of the two is smoothed over a few cells before their surfaces are cut apart.
"""

import quadrants as qd

from ...grid.layout import Grid, beside, inner_span, segment_count
from ...grid.tiling import Tiling
from ...runtime.kernels import Floats, Static, Vec2, Vec2s, func, kernel, update

# Pairs of rounds, which spread a point over two cells to each side.
_ROUNDS = 7


class Froth:
    def __init__(self, tiling: Tiling, foam: int) -> None:
        """`foam` is the head's number among the liquids."""
        self._grid, self._foam, self._arrays = tiling.grid, foam, (tiling.array(Vec2), tiling.array(Vec2))

    def even_out(self, shares: Floats) -> None:
        """`shares` are each liquid's volume over the cells."""
        _take(self._grid, shares, self._foam, *self._arrays)
        for _ in range(_ROUNDS):
            _spread_twice(self._grid, *self._arrays)
        _give_back(self._grid, shares, self._foam, self._arrays[0])


@kernel
def _take(grid: Grid, shares: Floats, foam: int, volumes: Vec2s, scratch: Vec2s) -> None:
    for cell in range(grid.size):
        update(volumes, cell, Vec2(shares[cell], shares[foam * grid.size + cell]))
        update(scratch, cell, Vec2(0.0))


@func
def _spread(grid: Grid, source: Static, target: Static) -> None:
    for segment in range(segment_count(grid)):
        first, last = inner_span(grid, segment)
        for cell in range(first, last):
            total = source[cell]
            for axis in qd.static(range(3)):
                total += source[beside(grid, cell, axis, -1)] + source[beside(grid, cell, axis, 1)]
            update(target, cell, total / 7.0)


@kernel
def _spread_twice(grid: Grid, volumes: Vec2s, scratch: Vec2s) -> None:
    _spread(grid, volumes, scratch)
    _spread(grid, scratch, volumes)


@kernel
def _give_back(grid: Grid, shares: Floats, foam: int, volumes: Vec2s) -> None:
    for cell in range(grid.size):
        parts = (shares[cell] + shares[foam * grid.size + cell]) * volumes[cell] / qd.max(volumes[cell].sum(), 1e-20)
        update(shares, cell, parts.x)
        update(shares, foam * grid.size + cell, parts.y)

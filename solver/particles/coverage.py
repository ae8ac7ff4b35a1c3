"""The tiles that particles need."""

import numpy as np
import quadrants as qd

from ..grid import boxes
from ..grid.layout import BORDER, DEPTH, TILE, Grid, cell_at, counts, in_domain, index_of, is_deep
from ..grid.scan import PIECES, piece
from ..grid.tiling import FURTHEST_AHEAD, SPARE, Tiling
from ..runtime import kernels
from ..runtime.kernels import Array, Int3, Int3s, Vec3s, both, either, func, kernel, repeatable, zeros
from ..runtime.tally import Tally, note
from .holdups import STRAYS, ready

GONE = -1e9
"""A coordinate that takes a particle out of the domain, so that the next sort drops it."""
# In cells. Only a solver that has blown up moves a particle further at once.
_LONGEST_WAY = 48.0


def tiles_needed(tiling: Tiling, source: Array, target: Array, velocity: Array, count: int) -> np.ndarray:
    """For particles on their way from one place to another, and for some time after that."""
    room = count // 8 + PIECES
    while True:
        ends = zeros(Int3, 2 * room)
        found = _list_boxes(tiling.grid, source, target, velocity, count, tiling.foresight, ends)
        if found <= room:
            rows = kernels.read(ends, 2 * found)
            return boxes.tiles_in(rows[::2], rows[1::2], tiling.across)
        room = found


@repeatable
def count_strays(grid: Grid, source: Vec3s, target: Vec3s, count: int, holdups: Tally) -> None:
    """Note how many ways may leave the tiles, or end too near to empty space."""
    strays = 0
    for i in range(ready(holdups, count)):
        start, end = cell_at(grid, source[i]), cell_at(grid, target[i])
        is_safe = both(is_deep(grid, index_of(grid, start)), is_deep(grid, index_of(grid, end)))
        if either(not is_safe, qd.abs(end - start).max() > 2 * DEPTH):  # noqa: SIM102  (`and` has no short cut)
            if target[i].x != GONE:
                strays += 1
    note(holdups, STRAYS, strays)


@func
def _tile_at(grid: Grid, cell: Int3) -> Int3:
    return qd.math.clamp(cell + BORDER, 0, counts(grid) + 2 * BORDER - 1) // Int3(TILE)


@kernel
def _list_boxes(
    grid: Grid, source: Vec3s, target: Vec3s, velocity: Vec3s, count: int, seconds: float, ends: Int3s
) -> int:
    """The first and last tile of each particle's box, unless the box before it holds that. Returns how many."""
    found = 0
    for number in range(PIECES):
        begin, end = piece(number, count)
        low, high = Int3(0), Int3(-1)
        for i in range(begin, end):
            if in_domain(grid, source[i]):
                reached = source[i] + qd.math.clamp(target[i] - source[i], -_LONGEST_WAY, _LONGEST_WAY)
                reached = qd.select(target[i].x != GONE, reached, source[i])
                ahead = reached + qd.math.clamp(seconds * velocity[i], -FURTHEST_AHEAD, FURTHEST_AHEAD)
                first = _tile_at(grid, cell_at(grid, qd.min(source[i], reached, ahead)) - DEPTH - SPARE)
                last = _tile_at(grid, cell_at(grid, qd.max(source[i], reached, ahead)) + DEPTH + SPARE)
                if qd.max(low - first, last - high).max() > 0:
                    low, high, box = first, last, qd.atomic_add(found, 1)
                    if 2 * box < ends.shape[0]:
                        ends[2 * box], ends[2 * box + 1] = first, last
    return found

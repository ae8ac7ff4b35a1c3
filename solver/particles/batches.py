"""How particles add to the grid without two threads writing one place.

A GPU takes a particle a thread and adds atomically. On a CPU that is five times slower than plain adds, so there the
sorted particles go in batches of a few rows of cells, in six passes; the batches of one pass are so far apart that
nothing within a cell of one is within a cell of another. A kernel that scatters has this form:

    for item in range(items):
        first, last = batch(grid, start, phase, item, exclusive)
        for particle in range(first, last):
            accumulate(array, index, value, exclusive)
"""

from collections.abc import Iterator

import quadrants as qd

from ..grid.layout import Grid, index_of
from ..runtime.kernels import Int3, Static, func, on_cpu
from .storage import Particles

ROWS = 2
# A CPU thread takes at least 512 iterations of a loop, so only every so many hold a batch.
SPACING = 32


def passes(particles: Particles) -> Iterator[tuple[int, int, bool]]:
    """The `items`, `phase` and `exclusive` of each launch."""
    if on_cpu():
        across, up = -(-particles.grid.ny // (2 * ROWS)), -(-particles.grid.nz // 3)
        yield from ((across * up * SPACING, phase, True) for phase in range(6))
    else:
        yield particles.count, 0, False


@func
def batch(grid: Grid, start: Static, phase: int, item: int, exclusive: Static) -> tuple[int, int]:
    first, last = item, item + 1
    if qd.static(exclusive):
        last = first
        if item % SPACING == 0:
            across, up = (grid.ny + 2 * ROWS - 1) // (2 * ROWS), (grid.nz + 2) // 3
            # A thread takes a run of items. Each run visits all heights and widths, wherever the fluid is.
            layer = (item // SPACING) % up
            band = (item // SPACING // up + layer) % across
            y, z = ROWS * (2 * band + phase % 2), 3 * layer + phase // 2
            if y < grid.ny and z < grid.nz:
                first, last = start[index_of(grid, Int3(0, y, z))], start[index_of(grid, Int3(0, y + ROWS, z))]
    return first, last

"""How particles add to the grid without two threads writing one place.

A GPU takes a particle a thread and adds atomically. On a CPU that is five times slower than plain adds, so there the
sorted particles go pencil by pencil (grid/layout.py), in four passes; the pencils of one pass are so far apart that
nothing within two cells of one is within two cells of another. A kernel that scatters has this form:

    for item in range(items):
        first, last = batch(pencils, start, item, exclusive)
        for particle in range(first, last):
            accumulate(array, index, value, exclusive)
"""

from collections.abc import Iterator

import numpy as np
import quadrants as qd

from ..grid.layout import BORDER, TILE
from ..grid.tiling import Tiling
from ..runtime.kernels import Array, Int2, Static, func, on_cpu, uploaded

# A CPU thread takes at least 512 iterations of a loop, so only every so many hold a batch.
SPACING = 128


class Batches:
    def __init__(self, tiling: Tiling) -> None:
        self._tiling, self._version = tiling, 0

    def passes(self, particles: int) -> Iterator[tuple[int, Array, bool]]:
        """The `items`, `pencils` and `exclusive` of each launch."""
        if self._version != self._tiling.version:
            self._version = self._tiling.version
            self._passes = [(len(spans), uploaded(Int2, spans)) for spans in self._spans()]
        if on_cpu():
            yield from ((count * SPACING, pencils, True) for count, pencils in self._passes)
        else:
            yield particles, self._passes[0][1], False

    def _spans(self) -> list[np.ndarray]:
        """For each pass, its pencils' first cells and their ends."""
        directory = self._tiling.directory
        if not on_cpu():
            return [np.empty((0, 2))]
        # A thread takes a run of items. Each run visits all heights and widths, wherever the fluid is.
        heads = directory.heads[np.argsort(np.arange(len(directory.heads)) * (5**0.5 - 1) / 2 % 1)]
        colours = directory.places[heads] % 2 @ [0, 1, 2]
        rows = np.array([0, TILE[1] * TILE[2]])
        if self._tiling.grid.axes == 2:
            heads, colours = (own[directory.places[heads, 2] == 0] for own in (heads, colours))
            rows = directory.layer_rows * BORDER + np.array([0, TILE[1]])
        spans = directory.first[heads, None] + np.outer(directory.row[heads], rows)
        return [spans[colours == colour] for colour in range(4)]


@func
def batch(pencils: Static, start: Static, item: int, exclusive: Static) -> tuple[int, int]:
    first, last = item, item + 1
    if qd.static(exclusive):
        last = first
        if item % SPACING == 0:
            first, last = start[pencils[item // SPACING].x], start[pencils[item // SPACING].y]
    return first, last

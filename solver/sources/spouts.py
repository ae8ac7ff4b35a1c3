"""The cells where inflows come out. A thick liquid is held there at the inflow's velocity, as a pipe would hold it.

Otherwise the weight of a thread of honey would tear each substep's liquid away from the next.
"""

import numpy as np
import quadrants as qd

from ..grid.layout import Grid, cell_at, in_domain, index_of
from ..runtime.kernels import Vec3, Vec4, Vec4s, kernel, zeros
from .emission import Source

# The drag in such a cell, over the kinematic viscosity.
GRIP = 4.0


class Spouts:
    def __init__(self, grid: Grid) -> None:
        self._grid = grid
        self.drag = zeros(Vec4, grid.size)
        """Over cells: GRIP times the inflow's velocity, and GRIP."""
        self._marked: list[np.ndarray] = []

    def update(self, sources: list[Source], start: float, end: float) -> None:
        for rows in self._marked:
            _mark(self._grid, rows, self.drag, 0.0)
        self._marked = [spout for source in sources if (spout := source.spout(start, end)) is not None]
        for rows in self._marked:
            _mark(self._grid, rows, self.drag, GRIP)


@kernel
def _mark(grid: Grid, rows: qd.types.NDArray, drag: Vec4s, grip: float) -> None:
    for i in range(rows.shape[0]):
        point, velocity = [Vec3(rows[i, k], rows[i, k + 1], rows[i, k + 2]) for k in qd.static((0, 3))]
        if in_domain(grid, point):
            drag[index_of(grid, cell_at(grid, point))] = grip * Vec4(velocity, 1.0)

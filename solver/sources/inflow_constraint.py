"""The cells where inflows come out. A thick liquid is held there at the inflow's velocity, as a pipe would hold it.

Otherwise the weight of a thread of honey would tear each substep's liquid away from the next.
"""

import numpy as np
import quadrants as qd

from ..grid.layout import Grid, cell_at, in_domain, index_of, is_inner
from ..grid.tiling import Tiling
from ..runtime.kernels import Vec3, Vec4, Vec4s, kernel
from .emission import Source

# The drag in such a cell, over the kinematic viscosity.
GRIP = 4.0


class InflowConstraint:
    def __init__(self, tiling: Tiling) -> None:
        self._grid = tiling.grid
        self.drag = tiling.array(Vec4, kept=True)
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
        cell = index_of(grid, cell_at(grid, point))
        if in_domain(grid, point) and is_inner(grid, cell):
            drag[cell] = grip * Vec4(velocity, 1.0)

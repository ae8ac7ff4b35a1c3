"""A wind that is the same everywhere. The air that is not simulated has its velocity, and so has what comes in."""

import numpy as np
import quadrants as qd

from ...grid.layout import FIRST_CELL, Grid, beside
from ...runtime.kernels import Floats, Vec3, kernel
from .fields import Fields
from .flow import Flow
from .walls import fill_border


class Wind:
    def __init__(self, flow: Flow) -> None:
        self._flow, self.velocity = flow, np.zeros(3)
        """In cells a second."""
        grid = flow.grid
        self._passes = np.array([axis < grid.axes and bool(grid.open_sides >> 2 * axis & 3) for axis in range(3)])
        flow.tiling.on_change(self.restore)

    def blow(self, velocity: np.ndarray) -> None:
        """A change reaches all the air at once. No wind blows from one closed side to another."""
        change, self.velocity = self._passes * velocity - self.velocity, self._passes * velocity
        if change.any():
            self._set(change)

    def restore(self, velocity: np.ndarray | None = None) -> None:
        """Give the wind to the air round the simulated cells, which have it already."""
        self.velocity = self.velocity if velocity is None else velocity
        if self.velocity.any():
            self._set(np.zeros(3))

    def _set(self, change: np.ndarray) -> None:
        flow = self._flow
        _blow(flow.grid, flow.fields, flow.solids.fractions.aperture, self.velocity, change)
        fill_border(flow.grid, flow.walls, flow.fields.velocity, flow.grid.axes)


@kernel
def _blow(grid: Grid, fields: Fields, aperture: Floats, wind: Vec3, change: Vec3) -> None:
    """The cells that do not exist get it too, since the way back of the outermost may end there."""
    for cell in range(grid.size):
        for axis in qd.static(range(3)):
            face, simulated = axis * grid.size + cell, 0.0
            if cell >= FIRST_CELL:
                simulated = fields.fill[cell] + fields.fill[beside(grid, cell, axis, -1)]
            fields.ambient[face] = wind[axis]
            if simulated == 0.0:
                fields.velocity[face], fields.advected[face] = wind[axis], wind[axis]
            elif aperture[face] > 0.0:
                fields.velocity[face] = fields.velocity[face] + change[axis]

"""Where inflows made liquid in the latest substep."""

import numpy as np

from ..grid.layout import Grid, cell_at
from ..particles.storage import Particles
from ..runtime import kernels
from ..runtime.kernels import Int3, Int3s, Vec3s, grown, kernel, zeros
from ..scene.limits import PARTICLES_PER_CELL


class Newborn:
    def __init__(self) -> None:
        self.cells = zeros(Int3, 1)
        self.count = 0
        self.rate = 0.0
        """The volume a second that each stands for."""

    def note(self, particles: Particles, first: int, dt: float) -> None:
        """Take the particles from `first` on, before they are sorted."""
        self.count, self.rate = particles.count - first, 1 / (PARTICLES_PER_CELL * dt)
        if self.count:
            self.cells = grown(self.cells, self.count)
            _locate(particles.grid, particles.now.position, first, self.count, self.cells)

    def save(self) -> dict[str, np.ndarray]:
        if not self.count:
            return {}
        return {"newborn_cells": kernels.read(self.cells, self.count), "newborn_rate": np.array(self.rate)}

    def load(self, state: dict[str, np.ndarray], grid: Grid) -> None:
        if (cells := state.get("newborn_cells")) is not None:
            self.cells = kernels.uploaded(Int3, np.clip(cells, 0, (grid.nx - 1, grid.ny - 1, grid.nz - 1)))
            self.count, self.rate = len(cells), float(state["newborn_rate"])


@kernel
def _locate(grid: Grid, position: Vec3s, first: int, count: int, cells: Int3s) -> None:
    for i in range(count):
        cells[i] = cell_at(grid, position[first + i])

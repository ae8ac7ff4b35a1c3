"""Where inflows made liquid in the latest substep."""

from ..grid.layout import Grid, cell_at
from ..particles.storage import Particles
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


@kernel
def _locate(grid: Grid, position: Vec3s, first: int, count: int, cells: Int3s) -> None:
    for i in range(count):
        cells[i] = cell_at(grid, position[first + i])

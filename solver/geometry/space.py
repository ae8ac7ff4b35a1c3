"""Grid space, in which all kernels work: the domain's corner is the origin and a cell is one unit long."""

from dataclasses import dataclass

import numpy as np

from ..scene.limits import count_cells
from ..scene.motion import affine, euler_matrix
from ..scene.settings import Domain


@dataclass(frozen=True)
class Space:
    cells: tuple[int, int, int]
    extent: np.ndarray
    """Where the far walls are. They may cut through the last cells."""
    cell_size: float
    to_world: np.ndarray
    to_grid: np.ndarray

    @classmethod
    def of(cls, domain: Domain) -> "Space":
        size = np.subtract(domain.max, domain.min)
        cell_size = float(size.max()) / domain.resolution
        cells = count_cells(size.tolist(), domain.resolution)
        rotation = euler_matrix(domain.rotation)
        to_world = affine(rotation * cell_size, np.add(domain.min, domain.max) / 2 - rotation @ size / 2)
        return cls(cells, np.minimum(size / cell_size, cells), cell_size, to_world, np.linalg.inv(to_world))

    def vectors_to_grid(self, vectors: np.ndarray) -> np.ndarray:
        return vectors @ self.to_grid[:3, :3].T

    def holds(self, points: np.ndarray) -> np.ndarray:
        return np.all((points >= 0) & (points <= self.extent), axis=1)

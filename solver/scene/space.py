"""Grid space, in which all kernels work: the domain's corner is the origin and a cell is one unit long."""

from dataclasses import dataclass, replace

import numpy as np

from .frames import Points
from .limits import count_cells, count_gas_cells, flat_axis, resolution_of
from .motion import affine, euler_matrix
from .settings import Domain


@dataclass(frozen=True)
class Space:
    cells: tuple[int, int, int]
    extent: np.ndarray
    """Where the far walls are. They may cut through the last cells."""
    cell_size: float
    to_world: np.ndarray
    to_grid: np.ndarray
    side_names: tuple[str, ...]
    """What the settings call the grid's sides -x, +x, -y, +y, -z and +z."""

    @classmethod
    def of(cls, domain: Domain) -> "Space":
        size, resolution = np.subtract(domain.max, domain.min), resolution_of(vars(domain))
        cell_size, order = float(size.max()) / resolution, [0, 1, 2]
        if domain.solver == "gas":
            # A flat grid is thin in z, so that its rows stay long.
            order.sort(key=lambda axis: axis == flat_axis(size.tolist(), resolution))
            cells = np.array(count_gas_cells(size.tolist(), resolution))[order]
            extent = cells.astype(float)
        else:
            cells = np.array(count_cells(size.tolist(), resolution))
            extent = np.minimum(size / cell_size, cells)
        first, second = np.eye(3)[order[:2]]
        linear = euler_matrix(domain.rotation) @ np.column_stack([first, second, np.cross(first, second)]) * cell_size
        to_world = affine(linear, np.add(domain.min, domain.max) / 2 - linear @ extent / 2)
        names = tuple(f"{'xyz'[axis]}_{end}" for axis in order for end in ("min", "max"))
        return cls(tuple(cells.tolist()), extent, cell_size, to_world, np.linalg.inv(to_world), names)

    def vectors_to_grid(self, vectors: np.ndarray) -> np.ndarray:
        return vectors @ self.to_grid[:3, :3].T

    def move(self, cells: np.ndarray) -> None:
        """Along the grid's x and y, for all who hold this space."""
        self.to_world[:3, 3] += self.to_world[:3, :2] @ cells
        self.to_grid[:2, 3] -= cells

    def points_to_world(self, points: Points) -> Points:
        linear, origin = self.to_world[:3, :3].T.astype(np.float32), self.to_world[:3, 3].astype(np.float32)
        return replace(points, positions=points.positions @ linear + origin, velocities=points.velocities @ linear)

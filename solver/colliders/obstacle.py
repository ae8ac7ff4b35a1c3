"""A collider during one frame, in grid space. No kernels."""

from dataclasses import dataclass

import numpy as np

from ..mesh.bodies import Body

# The sine by which an upright face may lean over, and the cells within which one lies on a wall of the domain.
_UPRIGHT, _TOUCHING = 0.01, 0.01


@dataclass(frozen=True)
class Obstacle:
    name: str
    number: int
    """Among the scene's colliders."""
    key: str
    """Its name in a checkpoint."""
    friction: float
    density: float | None
    """If it floats."""
    body: Body
    signs: np.ndarray
    """For each closed triangle 1 if a solid is behind it, -1 if one is in front, and else 0."""
    course: np.ndarray | None = None
    """If it is driven: the transforms to where its animation has it at the start and the end of the frame."""

    @property
    def rows(self) -> np.ndarray:
        """Each triangle's vertices, with solids facing outwards, and whether it blocks and whether it encloses."""
        shells = self.body.shells
        closed = np.where(self.signs[:, None] < 0, shells.triangles[:, ::-1], shells.triangles)
        rows = np.column_stack([closed, np.arange(len(closed)) < shells.real, self.signs != 0])
        return np.vstack([rows, np.column_stack([shells.sheets, np.tile([1, 0], (len(shells.sheets), 1))])])

    @property
    def solid(self) -> np.ndarray:
        """The triangles that bound solids, facing outwards."""
        rows = self.rows
        return rows[rows[:, 4] == 1, :3]


@dataclass(frozen=True)
class Seam:
    """A collider that jumps at the end of a frame, or gets another mesh."""

    before: Obstacle
    after: Obstacle


def has_underside(obstacle: Obstacle, gravity: np.ndarray, extent: np.ndarray) -> bool:
    """Whether a face that looks down reaches into a domain. A sheet looks both ways, and without gravity all do."""
    rows = obstacle.rows
    a, b, c = corners = obstacle.body.at(0.0)[rows[:, :3].T]
    normals = np.cross(b - a, c - a)
    is_up = normals @ gravity < _UPRIGHT * np.linalg.norm(normals, axis=1) * np.linalg.norm(gravity)
    is_within = (corners.max(axis=0) > _TOUCHING).all(axis=1) & (corners.min(axis=0) < extent - _TOUCHING).all(axis=1)
    return bool((is_within & normals.any(axis=1) & ~(is_up & (rows[:, 4] == 1))).any())

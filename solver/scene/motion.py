"""Transforms, and meshes that move during a frame."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np


def euler_matrix(degrees: Sequence[float] | np.ndarray) -> np.ndarray:
    """The 3×3 rotation about X, then Y, then Z."""
    x, y, z = (rotation_by(axis * angle) for axis, angle in zip(np.eye(3), np.radians(degrees), strict=True))
    return z @ y @ x


def affine(linear: np.ndarray, translation: Sequence[float] | np.ndarray) -> np.ndarray:
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = linear, translation
    return matrix


def transform(matrix: np.ndarray, points: np.ndarray) -> np.ndarray:
    return points @ matrix[:3, :3].T + matrix[:3, 3]


def nearest_rotation(linear: np.ndarray) -> np.ndarray:
    left, _, right = np.linalg.svd(linear)
    left[:, 2] *= np.sign(np.linalg.det(left @ right))
    return left @ right


def turn_between(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The shortest turn from one transform to another, as an axis whose length is the angle."""
    whole = nearest_rotation(second[:3, :3] @ first[:3, :3].T)
    axis = np.array([whole[2, 1] - whole[1, 2], whole[0, 2] - whole[2, 0], whole[1, 0] - whole[0, 1]]) / 2
    sine = float(np.linalg.norm(axis))
    return axis / max(sine, 1e-12) * np.arctan2(sine, (np.trace(whole) - 1) / 2)


def blend_matrices(first: np.ndarray, second: np.ndarray, share: float) -> np.ndarray:
    """Turn the short way from one transform to the other. Blending the entries would shrink what spins."""
    if share <= 0 or np.array_equal(first, second):
        return first
    if share >= 1:
        return second
    turn = turn_between(first, second)
    unturned = (1 - share) * first[:3, :3] + share * rotation_by(turn).T @ second[:3, :3]
    return affine(rotation_by(share * turn) @ unturned, (1 - share) * first[:3, 3] + share * second[:3, 3])


def locate(times: np.ndarray, time: float) -> tuple[int, int, float]:
    """The samples before and after a time, and how far it lies between them. The ends hold."""
    place = float(np.interp(time, times, np.arange(len(times))))
    before = int(place)
    return before, before + (place > before), place - before


def rotation_by(rotation: np.ndarray) -> np.ndarray:
    """Rodrigues' formula, for an axis whose length is the angle."""
    angle = float(np.linalg.norm(rotation))
    x, y, z = (rotation / max(angle, 1e-30)).tolist()
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    return np.eye(3) + np.sin(angle) * cross + (1 - np.cos(angle)) * cross @ cross


@dataclass(frozen=True)
class MovingMesh:
    """A mesh during one frame, sampled at `phases` that rise from 0 to 1.

    Every vertex has an unbroken path. A cut, or a change of topology, falls after the frame's last moment.
    Arrays that have not changed since the frame before are the same objects, which is how work is saved.
    """

    triangles: np.ndarray
    phases: np.ndarray
    matrices: tuple[np.ndarray, ...]
    vertices: tuple[np.ndarray, ...]
    """In local space."""
    free: bool = False
    """Whether it may be put elsewhere at any time, as one that floats is."""
    born: np.ndarray | None = None
    """For each vertex, whether its piece was not there in the frame before."""
    landing: "MovingMesh | None" = None
    """If the frame ends in a cut, the same vertices at rest where it puts them."""
    successor: "MovingMesh | None" = None
    """If the frame ends in a change of topology, the mesh that takes over, at rest."""

    @classmethod
    def at_rest(cls, vertices: np.ndarray, triangles: np.ndarray, matrix: np.ndarray) -> "MovingMesh":
        return cls(triangles, np.array([0.0, 1.0]), (matrix, matrix), (vertices, vertices))

    @cached_property
    def still(self) -> bool:
        return self.rests_as(self)

    @property
    def held(self) -> "MovingMesh":
        """At rest where it starts."""
        return self if self.still else self.at_rest(self.vertices[0], self.triangles, self.matrices[0])

    def rests_as(self, other: "MovingMesh") -> bool:
        """Whether this mesh stays throughout as `other` starts."""
        return (
            not self.free
            and self.triangles is other.triangles
            and all(vertices is other.vertices[0] for vertices in self.vertices)
            and all((matrix == other.matrices[0]).all() for matrix in self.matrices)
        )

    def at(self, phase: float, chosen: np.ndarray | slice = slice(None)) -> np.ndarray:
        """The positions of the chosen vertices."""
        before, after, share = locate(self.phases, phase)
        local = self.vertices[before][chosen]
        if self.vertices[after] is not self.vertices[before]:
            local = local + share * (self.vertices[after][chosen] - local)
        return transform(blend_matrices(self.matrices[before], self.matrices[after], share), local)

    def transformed(self, matrix: np.ndarray) -> "MovingMesh":
        landing, successor = (mesh and mesh.transformed(matrix) for mesh in (self.landing, self.successor))
        return replace(
            self, matrices=tuple(matrix @ own for own in self.matrices), landing=landing, successor=successor
        )

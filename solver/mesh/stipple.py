"""Points that are fixed on a mesh, evenly spaced. Only the parts that come into a box get any. No kernels."""

from dataclasses import dataclass, field

import numpy as np

from ..scene.motion import MovingMesh

SPACING = 0.5
"""In cells."""
# In cells: triangles are halved until no edge is longer, and each such patch gets all its points at once.
_PATCH = 8.0
# So many times as many are drawn as will be kept.
_SURPLUS = 3
# The steps of the R2 sequence, which fills a square evenly (Roberts 2018).
_STEPS = np.array([0.7548776662, 0.5698402910])


@dataclass
class Stipple:
    patch_faces: np.ndarray
    patches: np.ndarray
    """The parts without points yet: each one's triangle, and the barycentric weights of its three corners."""
    faces: np.ndarray = field(default_factory=lambda: np.empty(0, np.int32))
    weights: np.ndarray = field(default_factory=lambda: np.empty((0, 3), np.float32))
    """Likewise for each point."""

    @classmethod
    def bare(cls, triangles: int) -> "Stipple":
        return cls(np.arange(triangles, dtype=np.int32), np.tile(np.eye(3, dtype=np.float32), (triangles, 1, 1)))

    def at(self, mesh: MovingMesh, phase: float) -> tuple[np.ndarray, np.ndarray]:
        """The points' places, and their triangles' unit normals."""
        corners = mesh.at(phase, mesh.triangles[self.faces].ravel()).reshape(-1, 3, 3)
        return np.einsum("nc,ncx->nx", self.weights, corners), _unit(_normals(corners))

    def grow(self, mesh: MovingMesh, box: np.ndarray) -> None:
        """Add the points of all that is in the box, from one corner to the other, at any time of the mesh's frame."""
        poses = [mesh.at(phase) for phase in ((0.0,) if mesh.still else (0.0, 1.0))]
        faces, patches, waiting = self.patch_faces, self.patches, []
        while len(faces):
            corners = np.concatenate([patches @ pose[mesh.triangles[faces]] for pose in poses], axis=1)
            is_in = ((corners.max(axis=1) >= box[0]) & (corners.min(axis=1) <= box[1])).all(axis=1)
            waiting.append((faces[~is_in], patches[~is_in]))
            faces, patches, corners = faces[is_in], patches[is_in], corners[is_in, -3:]
            opposite = np.linalg.norm(np.roll(corners, 1, axis=1) - np.roll(corners, 2, axis=1), axis=2)
            is_small = opposite.max(axis=1) <= _PATCH
            self._scatter(faces[is_small], patches[is_small], corners[is_small])
            faces, patches = (
                np.tile(faces[~is_small], 2),
                _halves(patches[~is_small], opposite[~is_small].argmax(axis=1)),
            )
        if waiting:
            self.patch_faces, self.patches = map(np.concatenate, zip(*waiting, strict=True))

    def _scatter(self, faces: np.ndarray, patches: np.ndarray, corners: np.ndarray) -> None:
        """By area. Of those that share a little cube and face the same way, one is kept."""
        normals = _normals(corners)
        ends = np.cumsum(np.linalg.norm(normals, axis=1)) / 2 * _SURPLUS / SPACING**2
        drawn = np.arange(np.ceil(ends[-1]) if len(ends) else 0)
        patch, square = np.searchsorted(ends, drawn, "right"), (drawn[:, None] * _STEPS + 0.5) % 1
        square = np.where(square.sum(axis=1, keepdims=True) > 1, 1 - square, square)
        weights = np.column_stack([square, 1 - square.sum(axis=1)])
        places = np.einsum("nc,ncx->nx", weights, corners[patch])
        kept = np.unique(8 * cube_keys(places / SPACING) + (normals[patch] > 0) @ [1, 2, 4], return_index=True)[1]
        self.faces = np.append(self.faces, faces[patch[kept]])
        self.weights = np.vstack(
            [self.weights, np.einsum("nc,ncx->nx", weights[kept], patches[patch[kept]])], dtype="f4"
        )


def cube_keys(places: np.ndarray) -> np.ndarray:
    """A number for the unit cube that holds each."""
    return (np.floor(places).astype(np.int64) % 2**19) @ (2 ** (19 * np.arange(3, dtype=np.int64)))


def _normals(corners: np.ndarray) -> np.ndarray:
    return np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-30)


def _halves(patches: np.ndarray, apex: np.ndarray) -> np.ndarray:
    """Split from a corner to the middle of the opposite edge. The halves keep their winding."""
    a, b, c = (patches[np.arange(len(patches)), (apex + turn) % 3] for turn in range(3))
    return np.vstack([np.stack([a, b, (b + c) / 2], axis=1), np.stack([a, (b + c) / 2, c], axis=1)])

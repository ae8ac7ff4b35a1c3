"""The size of an emitter, as far as its flames and its smoke are concerned."""

import numpy as np

from .pieces import area_vectors


def thickness(vertices: np.ndarray, triangles: np.ndarray) -> float:
    """Four times the area over the rim, of the shape as seen from its broadest side.

    That is the width of a ball, a disc or a square, and twice that of a stick or of the strokes of a letter.
    """
    places, welded = np.unique(vertices, axis=0, return_inverse=True)
    triangles = welded.ravel()[triangles]
    normals = area_vectors(places, triangles)
    if not (areas := np.linalg.norm(normals, axis=1)).any():
        return 0.0
    # With a slight leaning, a cube is seen along one of its axes.
    spread = normals.T @ (normals / np.maximum(areas, 1e-30)[:, None]) + np.diag([0, 1e-4, 2e-4]) * areas.sum()
    view = np.linalg.eigh(spread)[1][:, 2]
    seen = normals @ view
    seen *= 1 if seen.sum() >= 0 else -1
    faces = triangles[faces_us := seen > 0.02 * areas]
    sides, uses = np.unique(
        np.sort(np.stack([faces, np.roll(faces, 1, 1)], -1).reshape(-1, 2)), axis=0, return_counts=True
    )
    rim = np.linalg.norm(np.cross(np.subtract(*places[sides[uses % 2 == 1].T]), view), axis=1).sum()
    return float(4 * seen[faces_us].sum() / rim) if rim else float(np.sqrt(areas.sum()))

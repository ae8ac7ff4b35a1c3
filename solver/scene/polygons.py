"""Cutting faces with any number of corners into triangles that cover them and nothing else."""

import numpy as np


def triangulate(vertices: np.ndarray, corners: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The triangles (m×3) of faces that take `counts` vertex numbers each from `corners`. They keep their winding."""
    starts, triangles = np.cumsum(counts) - counts, [np.empty((0, 3), corners.dtype)]
    for count in np.unique(counts[counts >= 3]):
        faces = corners[starts[counts == count, None] + np.arange(count)]
        fans = faces[:, [(0, corner, corner + 1) for corner in range(1, count - 1)]]
        if count == 3:
            triangles.append(fans[:, 0])
            continue
        # A fan is right if none of its triangles is folded back over the others.
        spokes = vertices[faces[:, 1:]] - vertices[faces[:, :1]]
        areas = np.cross(spokes[:, :-1], spokes[:, 1:])
        normals = areas.sum(axis=1)
        is_fan = (np.einsum("ftk,fk->ft", areas, normals) > 0).all(axis=1) | ~normals.any(axis=1)
        triangles.append(fans[is_fan].reshape(-1, 3))
        triangles += [
            face[_clip_ears(vertices[face], normal)]
            for face, normal in zip(faces[~is_fan], normals[~is_fan], strict=True)
        ]
    return np.concatenate(triangles)


def _clip_ears(outline: np.ndarray, normal: np.ndarray) -> np.ndarray:
    from mapbox_earcut import triangulate_float64

    axis = int(np.abs(normal).argmax())
    flat = np.ascontiguousarray(outline[:, [(axis + 1) % 3, (axis + 2) % 3]])
    # Earcut's triangles run anticlockwise, whichever way the outline does.
    ears = triangulate_float64(flat, np.array([len(flat)], np.uint32)).reshape(-1, 3)
    return ears if normal[axis] > 0 else ears[:, ::-1]


def proper(triangles: np.ndarray) -> np.ndarray:
    """Which triangles have three different vertices."""
    a, b, c = triangles.T
    return (a != b) & (b != c) & (c != a)

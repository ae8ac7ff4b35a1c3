"""The connected pieces of a mesh, and their measures."""

import numpy as np


def components(count: int, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """For each node of a graph with edges from `first` to `second`, the lowest node that it is connected to."""
    root = np.arange(count, dtype=np.int64)
    while len(first):
        np.minimum.at(root, np.maximum(first, second), np.minimum(first, second))
        while not np.array_equal(higher := root[root], root):
            root = higher
        first, second = root[first], root[second]
        first, second = first[first != second], second[first != second]
    return root


def pieces_of(count: int, triangles: np.ndarray) -> np.ndarray:
    """For each of a mesh's vertices, its piece. Pieces are numbered from 0 without gaps."""
    root = components(count, triangles[:, :2].ravel(), triangles[:, 1:].ravel())
    return (np.cumsum(root == np.arange(count)) - 1)[root]


def boxes_of(points: np.ndarray, piece: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The lowest and the highest corner of each piece."""
    order = np.argsort(piece, kind="stable")
    starts = np.flatnonzero(np.diff(piece[order], prepend=-1))
    return np.minimum.reduceat(points[order], starts), np.maximum.reduceat(points[order], starts)


def area_vectors(vertices: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    a, b, c = vertices[triangles].transpose(1, 0, 2)
    return np.cross(b - a, c - a) / 2

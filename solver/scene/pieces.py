"""The connected pieces of a mesh."""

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

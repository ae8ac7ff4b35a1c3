"""Marching cubes (Lorensen and Cline 1987) in NumPy.

The table of cases is derived, not listed. On each face of a cube the contour's segments follow from that face's corners
alone, so neighbouring cubes agree and the surface is closed. Where only opposite corners of a face are inside, they are
joined, which keeps thin sheets whole.
"""

from functools import cache
from itertools import pairwise

import numpy as np

Edge = tuple[int, int]
"""Its lower corner, whose bits are its offsets along the array's axes, and its axis."""

_MOST_TRIANGLES = 5


def _edge(one: int, other: int) -> Edge:
    return min(one, other), (one ^ other).bit_length() - 1


def _faces() -> list[list[int]]:
    """The corners of each, anticlockwise from outside."""
    faces = []
    for axis in range(3):
        u, v = 1 << (axis + 1) % 3, 1 << (axis + 2) % 3
        faces += [[0, v, u + v, u], [(1 << axis) + corner for corner in (0, u, u + v, v)]]
    return faces


def _loops(case: int) -> list[list[Edge]]:
    following = {}
    for face in _faces():
        sides = list(zip(face, face[1:] + face[:1], strict=True))
        crossings = [(_edge(a, b), case >> a & 1) for a, b in sides if (case >> a ^ case >> b) & 1]
        for (edge, leaves), (after, _) in zip(crossings, crossings[1:] + crossings[:1], strict=True):
            if leaves:
                following[edge] = after
    loops = []
    while following:
        loops.append(loop := [next(iter(following))])
        while (edge := following.pop(loop[-1])) != loop[0]:
            loop.append(edge)
    return loops


def _share_a_face(one: Edge, other: Edge) -> bool:
    return any(not (one[0] ^ other[0]) >> axis & 1 for axis in {0, 1, 2} - {one[1], other[1]})


def _fan(loop: list[Edge]) -> list[tuple[Edge, Edge, Edge]]:
    """From a vertex whose diagonals lie in no face, where the neighbour might draw the same."""
    turns = (loop[start:] + loop[:start] for start in range(len(loop)))
    apex, *rest = next(turn for turn in turns if not any(_share_a_face(turn[0], edge) for edge in turn[2:-1]))
    return [(apex, one, other) for one, other in pairwise(rest)]


@cache
def _table() -> tuple[np.ndarray, np.ndarray]:
    """For each case, how many triangles it has, and the edges that their vertices lie on."""
    counts, edges = np.zeros(256, np.intp), np.zeros((256, _MOST_TRIANGLES, 3, 2), np.intp)
    for case in range(1, 255):
        triangles = [triangle for loop in _loops(case) for triangle in _fan(loop)]
        counts[case], edges[case, : len(triangles)] = len(triangles), triangles
    return counts, edges


def marching_cubes(values: np.ndarray, level: float) -> tuple[np.ndarray, np.ndarray]:
    """The surface round all values above `level`, none of which may lie on the array's border.

    Vertices are in indices. Triangles are clockwise from outside, and so anticlockwise once the axes are reversed.
    """
    flat, strides = values.ravel(), np.array([values.shape[1] * values.shape[2], values.shape[2], 1])
    inside = case = (flat > level).view(np.uint8)
    for axis, stride in enumerate(strides):
        case = case[:-stride] + case[stride:] * np.uint8(1 << (1 << axis))
    cubes = np.flatnonzero(case - np.uint8(1) < 254)
    case = case[cubes]

    # Each cube owns the three edges at its first corner. Only entries that are written take memory.
    numbers, vertices, count = np.empty((len(inside), 3), np.int32), [], 0
    for axis, stride in enumerate(strides):
        starts = cubes[(case ^ case >> (1 << axis)) & 1 == 1]
        numbers[starts, axis] = np.arange(count, count := count + len(starts))
        places = np.column_stack(np.unravel_index(starts, values.shape)).astype(np.float32)
        places[:, axis] += (level - flat[starts]) / (flat[starts + stride] - flat[starts])
        vertices.append(places)

    counts, edges = _table()
    offsets = 3 * ((edges[..., :1] >> np.arange(3) & 1) @ strides) + edges[..., 1]
    cube, triangle = np.nonzero(np.arange(_MOST_TRIANGLES) < counts[case, None])
    return np.concatenate(vertices), numbers.ravel()[3 * cubes[cube, None] + offsets[case[cube], triangle]]

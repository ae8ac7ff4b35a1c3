"""The cases of marching cubes.

The table is derived, not listed. On each face of a cube the contour's segments follow from that face's corners alone,
so neighbouring cubes agree and the surface is closed. Where only opposite corners of a face are inside, they are
joined, which keeps thin sheets whole.
"""

from itertools import pairwise

import numpy as np

Edge = tuple[int, int]
"""Its lower corner, whose bits are its offsets along x, y and z, and its axis."""

ROW = 16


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


def case_table() -> np.ndarray:
    """A row for each set of inside corners: how many triangles it has, then their vertices, anticlockwise from outside.

    A vertex is named by its edge's inside corner, plus eight times the edge's axis.
    """
    table = np.zeros((256, ROW), np.int32)
    for case in range(1, 255):
        edges = [edge for loop in _loops(case) for triangle in _fan(loop) for edge in reversed(triangle)]
        vertices = [8 * axis + corner + (0 if case >> corner & 1 else 1 << axis) for corner, axis in edges]
        table[case, : 1 + len(vertices)] = len(vertices) // 3, *vertices
    return table

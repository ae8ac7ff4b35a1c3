"""Following a surface whose triangles are made anew, by its geometry alone."""

from functools import cached_property
from typing import Any

import numpy as np
from mathutils.bvhtree import BVHTree
from mathutils.kdtree import KDTree

from ...solver.scene.motion import rotation_by
from ...solver.scene.pieces import area_vectors, boxes_of, pieces_of

# Only the largest pieces are registered. The others are taken to move as their centres do.
_REGISTERED = 12
_SAMPLES = 200
_ITERATIONS = 12


def _edge_keys(triangles: np.ndarray) -> np.ndarray:
    first, second = triangles.astype(np.int64), np.roll(triangles, 1, axis=1).astype(np.int64)
    return np.minimum(first, second) << 32 | np.maximum(first, second)


def is_recut(before: np.ndarray, old: np.ndarray, after: np.ndarray, new: np.ndarray) -> bool:
    """Whether the `old` triangles, with their vertices moved from `before` to `after`, cover what the `new` ones do."""
    was, now = (np.linalg.norm(at[old] - at[np.roll(old, 1, axis=1)], axis=2) for at in (before, after))
    if not len(old) or (np.abs(now - was) > 0.5 * was + 0.1 * np.median(was)).any():
        return False
    edges = _edge_keys(old), _edge_keys(new)
    # With `return_index` the sort is a stable one. NumPy's vectorised argsort crashes in an emulated Blender.
    keys, _, numbers = np.unique(np.concatenate(edges).ravel(), return_index=True, return_inverse=True)
    sides = np.split(numbers.reshape(-1, 3), [len(old)])
    uses = [np.bincount(own.ravel(), minlength=len(keys)) for own in sides]
    lost, gained = (
        np.linalg.norm(area_vectors(after, triangles[(other[own] == 0).any(axis=1)]), axis=1).sum()
        for triangles, own, other in zip((old, new), sides, uses[::-1], strict=True)
    )
    same_rim = np.array_equal(uses[0] % 2, uses[1] % 2)
    return same_rim and abs(lost - gained) <= 0.1 * gained


def point_tree(points: np.ndarray) -> Any:
    tree = KDTree(len(points))
    for number, point in enumerate(points.tolist()):
        tree.insert(point, number)
    tree.balance()
    return tree


class Surface:
    """Triangles, and their connected pieces."""

    def __init__(self, vertices: np.ndarray, triangles: np.ndarray) -> None:
        self.vertices, self.triangles = vertices.astype(float), triangles
        self.piece = pieces_of(len(vertices), triangles)
        self._area_vectors = area_vectors(self.vertices, triangles)
        self._areas, self._owner = np.linalg.norm(self._area_vectors, axis=1), self.piece[triangles[:, 0]]
        self._middles = self.vertices[triangles].mean(axis=1)
        low, high = boxes_of(self.vertices, self.piece)
        self.sizes = np.linalg.norm(high - low, axis=1)
        self.areas = np.bincount(self._owner, self._areas, len(low))
        moments = np.column_stack([np.bincount(self._owner, self._areas * x, len(low)) for x in self._middles.T])
        self.centres = np.divide(moments, self.areas[:, None], out=low, where=self.areas[:, None] > 0)

    @cached_property
    def _tree(self) -> Any:
        return BVHTree.FromPolygons(self.vertices.tolist(), self.triangles.tolist(), all_triangles=True)

    def _vertex_normals(self) -> np.ndarray:
        count, corners = len(self.vertices), self.triangles.ravel()
        sums = np.column_stack([np.bincount(corners, np.repeat(x, 3), count) for x in self._area_vectors.T])
        return sums / np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 1e-30)

    def _nearest(self, points: np.ndarray, normals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The nearest points and their triangles. The far face of a thin wall is passed over for the one behind it."""
        found = [self._tree.find_nearest(point) for point in points.tolist()]
        places, triangles = np.array([hit[0][:] for hit in found]), np.array([hit[2] for hit in found])
        facing = self._normals(triangles)
        gap = 1e-5 * np.abs(self.vertices).max()
        for wrong in np.flatnonzero(np.einsum("ij,ij->i", facing, normals) < -0.5):
            place, normal, triangle, depth = self._tree.ray_cast(places[wrong] - gap * facing[wrong], -facing[wrong])
            thin = place and depth < 0.1 * self.sizes[self._owner[triangle]]
            if thin and normals[wrong] @ normal[:] > 0.5:
                places[wrong], triangles[wrong] = place, triangle
        return places, triangles

    def _normals(self, triangles: np.ndarray) -> np.ndarray:
        return self._area_vectors[triangles] / np.maximum(self._areas[triangles, None], 1e-30)

    def partners(self, later: "Surface") -> np.ndarray:
        """For each piece, the one of a later surface that is most like it in place and size, or -1. None has two."""
        partners, free = np.full(len(self.areas), -1), later.areas > 0
        widths, later_widths = np.sqrt(self.areas), np.sqrt(later.areas)
        # Pieces that went far find their partners once the others are paired.
        for _ in range(2):
            offered = np.flatnonzero(free)
            tree = point_tree(later.centres[offered])
            pairs = [
                (distance + abs(widths[piece] - later_widths[offered[number]]), piece, offered[number])
                for piece in np.flatnonzero((partners < 0) & (self.areas > 0))
                for _, number, distance in tree.find_n(self.centres[piece], 4)
            ]
            for _, piece, other in sorted(pairs):
                if partners[piece] < 0 and free[other] and 0.5 < widths[piece] / later_widths[other] < 2:
                    partners[piece], free[other] = other, False
        return partners

    def carried_to(self, later: "Surface", partners: np.ndarray) -> np.ndarray:
        """The vertices, with each piece moved rigidly onto its partner."""
        shifts = np.where(partners[:, None] >= 0, later.centres[partners] - self.centres, 0.0)
        moved = self.vertices + shifts[self.piece]
        for piece in np.argsort(-self.areas, kind="stable")[:_REGISTERED]:
            if partners[piece] >= 0:
                turn, shift = self._register(piece, later, shifts[piece])
                own = self.piece == piece
                moved[own] = (self.vertices[own] - self.centres[piece]) @ turn.T + self.centres[piece] + shift
        return moved

    def _register(self, piece: int, later: "Surface", shift: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A piece's turn about its centre, and its shift: iterative closest points, to planes (Chen and Medioni 1992).

        The sum of the distances is made least, not that of their squares, so that what was added or cut away counts
        for little.
        """
        own = np.flatnonzero(self._owner == piece)
        shares = (np.arange(_SAMPLES) + 0.5) / _SAMPLES * self.areas[piece]
        picked, counts = np.unique(own[np.searchsorted(np.cumsum(self._areas[own]), shares)], return_counts=True)
        centre, size = self.centres[piece], self.sizes[piece]
        arms, normals = self._middles[picked] - centre, self._normals(picked)

        def misfit(offset: np.ndarray) -> float:
            points = centre + arms + offset
            return float(counts @ np.linalg.norm(later._nearest(points, normals)[0] - points, axis=1))

        # A centre also moves when something is cut from a piece that stays where it is.
        turn, shift = np.eye(3), min(np.zeros(3), shift, key=misfit)
        for _ in range(_ITERATIONS):
            turned = arms @ turn.T
            places, triangles = later._nearest(centre + turned + shift, normals @ turn.T)
            facing = later._normals(triangles)
            gaps = np.einsum("ij,ij->i", places - centre - turned - shift, facing)
            weights = np.sqrt(counts / np.maximum(np.abs(gaps), 1e-3 * size))
            rows = np.hstack([np.cross(turned, facing) / size, facing])
            # What the shape cannot show, such as a ball's spin, is left at nothing.
            step = np.linalg.lstsq(rows * weights[:, None], gaps * weights, rcond=0.03)[0]
            turn, shift = rotation_by(step[:3] / size) @ turn, shift + step[3:]
            if np.abs(step).max() < 1e-4 * size:
                break
        return turn, shift

    def laid_on(self, later: "Surface", moved: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Moved vertices at the nearest points of a later surface, and which of its pieces they have reached.

        Those that have nothing near, for the size of their piece, stay as they are.
        """
        places, triangles = later._nearest(moved, Surface(moved, self.triangles)._vertex_normals())
        near = np.linalg.norm(places - moved, axis=1) <= 0.25 * self.sizes[self.piece]
        reached = np.bincount(later._owner[triangles[near]], minlength=len(later.areas)) > 0
        return np.where(near[:, None], places, moved), reached

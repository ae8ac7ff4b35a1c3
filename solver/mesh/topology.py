"""Making sense of ordinary meshes: doubled, split, inside out, open, or several in one.

Nothing here trusts the mesh's normals. Faces that meet two to an edge form a patch, which is turned to face one way;
a patch with holes can be capped; and a closed patch faces outwards when its volume is positive.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..scene.pieces import area_vectors, components, pieces_of
from ..scene.polygons import proper

_WELD_STEPS = 2**20
# Volume over area^1.5 is 0.09 for a sphere and 0.02 for a tube 80 radii long.
FLATNESS = 0.012


@dataclass(frozen=True)
class Shells:
    """Outward triangles that enclose volume. Those from `real` on are caps, which are not part of the mesh."""

    triangles: np.ndarray
    shell: np.ndarray
    """Each triangle's shell."""
    real: int
    sheets: np.ndarray
    """The triangles that enclose nothing."""

    @cached_property
    def piece(self) -> np.ndarray:
        """For each vertex, the connected piece that it belongs to."""
        triangles = np.vstack([self.triangles, self.sheets])
        return pieces_of(triangles.max(initial=-1) + 1, triangles)

    def boxes(self, vertices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The lowest and the highest corner of each piece."""
        order = np.argsort(self.piece, kind="stable")
        firsts = np.flatnonzero(np.diff(self.piece[order], prepend=-1))
        return np.minimum.reduceat(vertices[order], firsts), np.maximum.reduceat(vertices[order], firsts)


def weld(poses: list[np.ndarray], triangles: np.ndarray) -> np.ndarray:
    """For each vertex, the vertex that stands for all those which share its place in every pose."""
    merged = np.arange(len(poses[0]))
    used = np.flatnonzero(np.bincount(triangles.ravel(), minlength=len(merged)))
    if len(used):
        groups = np.zeros(len(used), np.int64)
        for pose in poses:
            points = pose[used] - pose[used].min(axis=0)
            steps = np.rint(points * (_WELD_STEPS / max(points.max(), 1e-30))).astype(np.int64)
            places = np.unique(steps @ np.array([1, 1 << 21, 1 << 42]), return_inverse=True)[1]
            _, first, groups = np.unique(groups * len(used) + places, return_index=True, return_inverse=True)
        merged[used] = used[first[groups]]
    return merged


def cluster(vertices: np.ndarray, triangles: np.ndarray, size: float) -> np.ndarray:
    """For each vertex, the one that stands for its connected neighbours in a voxel (Rossignac and Borrel 1993).

    Merging vertices cannot open a hole. Only connected ones merge, so the two sides of a thin wall stay apart.
    """
    first, second = edges(triangles)
    voxels = np.floor(vertices / size)
    together = (voxels[first] == voxels[second]).all(axis=1)
    group = components(len(vertices), first[together], second[together])
    members = np.bincount(group)[group]
    offset = np.sum([(part - np.bincount(group, part)[group] / members) ** 2 for part in vertices.T], axis=0)
    order = np.lexsort((offset, group))
    return order[np.searchsorted(group[order], group)]


def distinct(triangles: np.ndarray) -> np.ndarray:
    """Proper triangles, each once whichever way it faces."""
    triangles = triangles[proper(triangles)].astype(np.int64)
    corners = np.sort(triangles, axis=1)
    order = np.lexsort(corners.T)
    repeated = np.zeros(len(triangles), bool)
    repeated[order[1:]] = (corners[order[1:]] == corners[order[:-1]]).all(axis=1)
    return triangles[~repeated]


def find_shells(vertices: np.ndarray, triangles: np.ndarray, *, cap_holes: bool) -> Shells:
    """Sort distinct, welded triangles into closed shells and sheets.

    With `cap_holes` an open patch encloses what it would with its holes closed, unless it is nearly flat. Without,
    only patches that are closed, alone or together (two rooms that share a wall), enclose anything.
    """
    if not len(triangles):
        return Shells(triangles, np.zeros(0, int), 0, triangles)
    edge = edge_numbers(triangles)
    patch, turned = find_patches(triangles, edge)
    closed = np.ones(len(triangles), bool) if cap_holes else _without_loose_patches(edge, patch)
    caps, cap_patch = _cap(turned[closed], patch[closed])

    whole, owner = np.vstack([turned[closed], caps]), np.concatenate([patch[closed], cap_patch])
    areas = area_vectors(vertices, whole)
    heights = vertices[whole[:, 0]] - vertices[triangles[owner, 0]]
    volume = np.bincount(owner, np.einsum("ij,ij->i", areas, heights) / 3, len(triangles))
    area = np.bincount(owner, np.linalg.norm(areas, axis=1), len(triangles))
    capped = np.bincount(cap_patch, minlength=len(triangles)) > 0
    encloses = np.abs(volume) > np.where(capped & cap_holes, FLATNESS, 1e-9) * area**1.5
    whole = np.where(volume[owner, None] < 0, whole[:, ::-1], whole)

    on_edge = np.repeat(closed, 3)
    shell = components(len(triangles) + len(edge), np.repeat(patch, 3)[on_edge], len(triangles) + edge[on_edge])
    kept = encloses[owner]
    solid = closed & encloses[patch]
    return Shells(whole[kept], shell[owner[kept]], int(solid.sum()), turned[~solid])


def edges(triangles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return triangles.ravel(), np.roll(triangles, -1, axis=1).ravel()


def edge_numbers(triangles: np.ndarray) -> np.ndarray:
    """For each of `edges`, a number that it shares with those between the same two vertices."""
    first, second = edges(triangles.astype(np.int64))
    return np.unique(np.minimum(first, second) << 32 | np.maximum(first, second), return_inverse=True)[1]


def find_patches(triangles: np.ndarray, edge: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each triangle's patch, named by its first triangle, and the triangles turned to face as that one does."""
    rising = np.less(*edges(triangles))
    shared = np.flatnonzero(np.bincount(edge)[edge] == 2)
    one, other = shared[np.argsort(edge[shared], kind="stable")].reshape(-1, 2).T
    # A graph of the fronts and backs of triangles. Neighbours that agree run along their edge in opposite directions.
    front, joined = 2 * (one // 3), 2 * (other // 3) + (rising[one] == rising[other])
    side = components(2 * len(edge) // 3, np.concatenate([front, front + 1]), np.concatenate([joined, joined ^ 1]))
    return side[::2] // 2, np.where(side[::2, None] % 2 == 1, triangles[:, ::-1], triangles)


def _without_loose_patches(edge: np.ndarray, patch: np.ndarray) -> np.ndarray:
    """Which triangles remain when patches with a free edge are taken away, again and again."""
    kept = np.ones(len(patch), bool)
    while True:
        on_edge = np.repeat(kept, 3)
        free = on_edge & (np.bincount(edge, on_edge)[edge] == 1)
        if not free.any():
            return kept
        kept &= ~np.isin(patch, patch[np.flatnonzero(free) // 3])


def _cap(triangles: np.ndarray, patch: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Fans that close each hole of each patch, and their patches."""
    first, second = edges(triangles)
    count = int(first.max(initial=0)) + 1
    nodes, numbered = np.unique(np.repeat(patch, 3) * count + first, return_inverse=True)
    first, second = edges(numbered.reshape(-1, 3))
    rim = ~np.isin(first * len(nodes) + second, second * len(nodes) + first)
    first, second = first[rim], second[rim]
    hub = components(len(nodes), first, second)[first]
    fans = np.stack([second, first, hub], axis=1)
    fans = fans[proper(fans)]
    return nodes[fans] % count, nodes[fans[:, 0]] // count

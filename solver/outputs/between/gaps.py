"""How far the vertices of one surface are from another. All in grid space."""

from dataclasses import dataclass

import numpy as np
import quadrants as qd

from ...runtime import kernels
from ...runtime.kernels import (
    Int2,
    Int3,
    Int3s,
    Ints,
    Vec2,
    Vec2s,
    Vec3,
    Vec3s,
    both,
    either,
    func,
    kernel,
    uploaded,
    zeros,
)

REACH = 1.5
"""In cells: how far the other surface is looked for."""


@dataclass(frozen=True)
class Gaps:
    lengths: np.ndarray
    """Along the vertices' normals. They fade to zero where the other surface is out of reach."""
    is_found: np.ndarray
    nearest: np.ndarray
    """The other surface's nearest vertex, whichever way it faces, or -1 if none is in reach."""


class Target:
    """A surface whose vertices are sorted into rows along x, each as wide as the REACH."""

    def __init__(self, positions: np.ndarray, triangles: np.ndarray) -> None:
        self.positions, self.normals = positions, normals_of(positions, triangles)
        self._low = positions.min(axis=0)
        places = (positions - self._low) / REACH
        self._across = across = places.max(axis=0).astype(int) + 1
        rows = places[:, 1].astype(int) + across[1] * places[:, 2].astype(int)
        self._order = order = np.argsort(across[0] * rows + places[:, 0].astype(float))
        starts = np.searchsorted(rows[order], np.arange(across[1] * across[2] + 1))
        self._arrays = *(uploaded(Vec3, part[order]) for part in (places, self.normals)), uploaded(qd.i32, starts)

    def gaps_from(self, positions: np.ndarray, normals: np.ndarray) -> Gaps:
        count = len(positions)
        places, found, nearest = (
            uploaded(Vec3, (positions - self._low) / REACH),
            zeros(Vec2, count),
            zeros(qd.i32, count),
        )
        _find_gaps(places, uploaded(Vec3, normals), *self._arrays, self._across[1:], count, found, nearest)
        lengths, weights = kernels.read(found, count).T
        return Gaps(REACH * lengths, weights > 0.05, np.append(self._order, -1)[kernels.read(nearest, count)])


def normals_of(positions: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """The vertices', weighted by their triangles' areas."""
    normals = zeros(Vec3, len(positions))
    _find_normals(uploaded(Vec3, positions), uploaded(Int3, triangles), len(positions), len(triangles), normals)
    return kernels.read(normals, len(positions))


@kernel
def _find_normals(positions: Vec3s, triangles: Int3s, vertices: int, count: int, normals: Vec3s) -> None:
    qd.loop_config(serialize=qd.static(kernels.on_cpu()))
    for i in range(count):
        a, b, c = triangles[i]
        area = (positions[b] - positions[a]).cross(positions[c] - positions[a])
        for k in qd.static(range(3)):
            kernels.accumulate(normals, triangles[i][k], area, qd.static(kernels.on_cpu()))
    for i in range(vertices):
        normals[i] = normals[i] / qd.max(normals[i].norm(), 1e-18)


@func
def _first_from(others: Vec3s, begin: int, end: int, x: float) -> int:
    low, high = begin, end
    while low < high:
        middle = (low + high) >> 1
        if others[middle].x < x:
            low = middle + 1
        else:
            high = middle
    return low


@kernel
def _find_gaps(
    places: Vec3s,
    normals: Vec3s,
    others: Vec3s,
    their_normals: Vec3s,
    starts: Ints,
    across: Int2,
    count: int,
    found: Vec2s,
    nearest: Ints,
) -> None:
    """In units of the reach. `starts` is over the rows.

    Only vertices count that face the same way, so that a sheet's two sides stay apart. The mean of both normals
    makes the gap zero between two meshes of one curved surface.
    """
    for i in range(count):
        point, normal, total, closest, least = places[i], normals[i], Vec2(0.0), -1, 1.0
        own = qd.floor(point, qd.i32)
        for row in range(9):
            y, z = own.y + row % 3 - 1, own.z + row // 3 - 1
            beside = qd.max(qd.abs(Vec2(y, z) + 0.5 - point.yz) - 0.5, 0.0).norm_sqr()
            if both(beside < 1.0, not either(qd.min(y, z) < 0, either(y >= across.x, z >= across.y))):
                begin, end, half = starts[y + across.x * z], starts[y + across.x * z + 1], qd.sqrt(1.0 - beside)
                for other in range(_first_from(others, begin, end, point.x - half), end):
                    if others[other].x > point.x + half:
                        break
                    offset, theirs = others[other] - point, their_normals[other]
                    gap, apart = 0.5 * offset.dot(normal + theirs), offset.norm_sqr()
                    aside = qd.max(1.0 - 3.0 * (apart - gap * gap), 0.0)
                    weight = (aside * qd.max(1.0 - apart, 0.0) * qd.max(normal.dot(theirs), 0.0)) ** 2
                    total += weight * Vec2(gap, 1.0)
                    closest, least = qd.select(apart < least, other, closest), qd.min(apart, least)
        found[i], nearest[i] = Vec2(total.x / (total.y + 0.02), total.y), closest

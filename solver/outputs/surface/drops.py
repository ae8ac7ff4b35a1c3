"""Lone particles, which are too small for marching cubes: each is an icosahedron of its own volume."""

from itertools import combinations

import numpy as np
import quadrants as qd

from ...particles.storage import ParticleArrays
from ...runtime.kernels import Ints, Vec3, both, func, kernel
from ...runtime.tally import Tally, note
from ...scene.limits import PARTICLES_PER_CELL
from .field import FAINTEST, Field
from .smoothing import FREE, Mesh

CORNERS = 12
_GOLDEN = (1 + 5**0.5) / 2


def _icosahedron() -> tuple[np.ndarray, np.ndarray]:
    """With a particle's volume. Its faces are the triples of corners that are all one edge apart."""
    corners = np.array([np.roll([0, a, b * _GOLDEN], turn) for turn in range(3) for a in (1, -1) for b in (1, -1)])
    joined = corners @ corners.T > 1
    faces = np.array([(a, b, c) for a, b, c in combinations(range(CORNERS), 3) if joined[[a, b, c], [b, c, a]].all()])
    volumes = np.linalg.det(corners[faces]) / 6
    faces = np.where(volumes[:, None] > 0, faces, faces[:, ::-1]).astype(np.int32)
    return corners / np.cbrt(PARTICLES_PER_CELL * np.abs(volumes).sum()), faces


_OFFSETS, _FACES = _icosahedron()
OFFSETS = tuple(map(tuple, _OFFSETS.tolist()))


def drop_triangles(first_vertex: int, drops: int) -> np.ndarray:
    return (first_vertex + CORNERS * np.arange(drops, dtype=np.int32)[:, None, None] + _FACES).reshape(-1, 3)


@func
def _is_lone(field: Field, home: int) -> bool:
    return both(field.peak[home] <= FAINTEST, field.value[home] < 0.0)


@kernel
def count_drops(field: Field, homes: Ints, count: int, tally: Tally) -> None:
    """`homes` are the particles' points of the lattice."""
    drops = 0
    for i in range(count):
        drops += qd.select(_is_lone(field, homes[i]), 1, 0)
    note(tally, 0, drops)


@kernel
def add_drops(field: Field, homes: Ints, particles: ParticleArrays, count: int, mesh: Mesh, first_vertex: int) -> None:
    vertices = first_vertex
    for i in range(count):
        if _is_lone(field, homes[i]):
            first = qd.atomic_add(vertices, CORNERS)
            for corner in qd.static(range(CORNERS)):
                vertex, offset = first + corner, Vec3(OFFSETS[corner])
                mesh.position[vertex], mesh.anchor[vertex] = particles.position[i] + offset, particles.position[i]
                mesh.velocity[vertex], mesh.role[vertex] = particles.velocity[i], FREE

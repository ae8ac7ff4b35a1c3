"""Lone particles, which are too small for marching cubes: each is an icosahedron of its own volume."""

from itertools import combinations

import numpy as np
import quadrants as qd

from ...particles.storage import ParticleArrays
from ...runtime.kernels import Int2s, Vec3, kernel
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


@kernel
def find_drops(field: Field, slots: Int2s, count: int, tally: Tally) -> None:
    """Number the lone particles in their `slots`, and count them."""
    drops = 0
    for i in range(count):
        number = -1
        if field.peak[slots[i][0]] <= FAINTEST and field.value[slots[i][0]] < 0.0:
            number = qd.atomic_add(drops, 1)
        slots[i][1] = number
    note(tally, 0, drops)


@kernel
def add_drops(particles: ParticleArrays, slots: Int2s, count: int, mesh: Mesh, first_vertex: int) -> None:
    for i in range(count):
        if slots[i][1] >= 0:
            for corner in qd.static(range(CORNERS)):
                vertex, offset = first_vertex + CORNERS * slots[i][1] + corner, Vec3(OFFSETS[corner])
                mesh.position[vertex], mesh.anchor[vertex] = particles.position[i] + offset, particles.position[i]
                mesh.velocity[vertex], mesh.role[vertex] = particles.velocity[i], FREE

"""Lone particles, which are too small for marching cubes: each is an icosahedron of its own volume."""

from itertools import combinations

import numpy as np
import quadrants as qd

from ...particles.storage import ParticleArrays
from ...runtime.kernels import Int3, Ints, Vec3, both, func, kernel
from ...runtime.tally import Tally, note, noted
from ...scene.limits import PARTICLES_PER_CELL
from .field import FAINTEST, Field
from .mesh import DROP_TRIANGLES, DROP_VERTICES, DROPS, FREE, TRIANGLES, VERTICES, Mesh, count_of

_GOLDEN = (1 + 5**0.5) / 2


def _icosahedron() -> tuple[np.ndarray, np.ndarray]:
    """With a particle's volume. Its faces are the triples of corners that are all one edge apart."""
    corners = np.array([np.roll([0, a, b * _GOLDEN], turn) for turn in range(3) for a in (1, -1) for b in (1, -1)])
    joined = corners @ corners.T > 1
    triples = combinations(range(DROP_VERTICES), 3)
    faces = np.array([(a, b, c) for a, b, c in triples if joined[[a, b, c], [b, c, a]].all()])
    volumes = np.linalg.det(corners[faces]) / 6
    faces = np.where(volumes[:, None] > 0, faces, faces[:, ::-1]).astype(np.int32)
    return corners / np.cbrt(PARTICLES_PER_CELL * np.abs(volumes).sum()), faces


OFFSETS, FACES = (tuple(map(tuple, rows.tolist())) for rows in _icosahedron())


@func
def _is_lone(field: Field, home: int) -> bool:
    return both(field.peak[home] <= FAINTEST, field.value[home] < 0.0)


@kernel
def count_drops(field: Field, homes: Ints, count: int, tally: Tally) -> None:
    """`homes` are the particles' points of the lattice."""
    drops = 0
    for i in range(count):
        drops += qd.select(_is_lone(field, homes[i]), 1, 0)
    note(tally, DROPS, drops)


@kernel
def add_drops(field: Field, homes: Ints, particles: ParticleArrays, count: int, mesh: Mesh) -> None:
    drops = 0
    for i in range(qd.select(count_of(mesh, DROPS), count, 0)):
        if _is_lone(field, homes[i]):
            drop = qd.atomic_add(drops, 1)
            first = noted(mesh.counts, VERTICES) + DROP_VERTICES * drop
            first_triangle = noted(mesh.counts, TRIANGLES) + DROP_TRIANGLES * drop
            point, velocity = particles.position[i], particles.velocity[i]
            for corner in qd.static(range(DROP_VERTICES)):
                mesh.position[first + corner] = point + Vec3(OFFSETS[corner])
            for vertex in range(first, first + DROP_VERTICES):
                mesh.anchor[vertex], mesh.velocity[vertex], mesh.role[vertex] = point, velocity, FREE
            for face in qd.static(range(DROP_TRIANGLES)):
                mesh.triangles[first_triangle + face] = first + Int3(FACES[face])

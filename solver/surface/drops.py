"""Lone particles, which are too small for marching cubes: each is an octahedron of its own volume."""

import numpy as np
import quadrants as qd

from ..kernels import Int2s, Vec3, kernel
from ..particles.storage import ParticleArrays
from ..scene.limits import PARTICLES_PER_CELL
from .field import FAINTEST, Field
from .smoothing import FREE, Mesh

RADIUS = (0.75 / PARTICLES_PER_CELL) ** (1 / 3)
CORNERS = 6
_FACES = np.array([[0, 2, 4], [2, 1, 4], [1, 3, 4], [3, 0, 4], [2, 0, 5], [1, 2, 5], [3, 1, 5], [0, 3, 5]], np.int32)


def drop_triangles(first_vertex: int, drops: int) -> np.ndarray:
    return (first_vertex + CORNERS * np.arange(drops, dtype=np.int32)[:, None, None] + _FACES).reshape(-1, 3)


@kernel
def find_drops(field: Field, slots: Int2s, count: int) -> int:
    """Number the lone particles in their `slots`, and return how many there are."""
    drops = 0
    for i in range(count):
        number = -1
        if field.peak[slots[i][0]] <= FAINTEST:
            number = qd.atomic_add(drops, 1)
        slots[i][1] = number
    return drops


@kernel
def add_drops(particles: ParticleArrays, slots: Int2s, count: int, mesh: Mesh, first_vertex: int) -> None:
    for i in range(count):
        if slots[i][1] >= 0:
            for corner in qd.static(range(CORNERS)):
                vertex, offset = first_vertex + CORNERS * slots[i][1] + corner, Vec3(0.0)
                offset[corner // 2] = RADIUS * (1 - 2 * (corner % 2))
                mesh.position[vertex], mesh.anchor[vertex] = particles.position[i] + offset, particles.position[i]
                mesh.velocity[vertex], mesh.role[vertex] = particles.velocity[i], FREE

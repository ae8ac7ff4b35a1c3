"""Smoothing a mesh without shrinking it.

Neighbours are averaged, more where the liquid is deep so that pools go flat and thin features survive (after Löschner
et al. 2023). What that took away is then smoothed in turn and given back, which restores the volume of curved parts
but not the noise. No vertex moves far, so that thin liquid cannot be smoothed away.
"""

import quadrants as qd

from ...runtime.kernels import Static, Vec3, both, func, in_a_launch, kernel
from .mesh import CONTACT, FREE, MOST_NEIGHBOURS, TRIANGLES, VERTICES, WALL, Mesh, count_of

# In cells, at a rate of 1.
FARTHEST = 0.35
# The share of its distance from the line of contact that a wall's next vertex keeps, and the cosine of a flat wall.
HEM, SAME_WALL = 0.15, 0.99
_ROUNDS_AT_ONCE = 5


def smooth(mesh: Mesh, rounds: int) -> None:
    """Move the free surface and its line of contact with the walls; each round is two passes."""
    _connect(mesh)
    if rounds:
        _average_often(mesh, rounds)
        _measure_loss(mesh)
        _average_often(mesh, rounds)
        _give_back(mesh)


def _average_often(mesh: Mesh, rounds: int) -> None:
    """Smooth what is in `one`."""
    for left in range(rounds, 0, -in_a_launch(_ROUNDS_AT_ONCE)):
        _average_rounds(mesh, left)


@func
def _add_neighbour(mesh: Mesh, vertex: int, neighbour: int) -> None:
    slot = qd.atomic_add(mesh.degree[vertex], 1)
    if slot < MOST_NEIGHBOURS:
        mesh.neighbours[vertex * MOST_NEIGHBOURS + slot] = neighbour


@func
def _mean_of_neighbours(mesh: Mesh, vertex: int) -> Vec3:
    total, degree = Vec3(0.0), qd.min(mesh.degree[vertex], MOST_NEIGHBOURS)
    for k in range(degree):
        total += mesh.position[mesh.neighbours[vertex * MOST_NEIGHBOURS + k]]
    return total / degree


@kernel
def hem(mesh: Mesh) -> None:
    """Draw a wall's next vertices close to its line of contact, after `smooth`.

    Smooth shading bends the wall's normals as far as those vertices, which lie on the lattice's steps: a sawtooth.
    """
    vertices, count = count_of(mesh, VERTICES), count_of(mesh, TRIANGLES)
    for i in range(count):
        for k in qd.static(range(3)):
            vertex, neighbour = mesh.triangles[i][k], mesh.triangles[i][(k + 1) % 3]
            is_next = both(mesh.role[vertex] == WALL, mesh.role[neighbour] == CONTACT)
            if both(is_next, mesh.normal[vertex].dot(mesh.normal[neighbour]) > SAME_WALL):
                _add_neighbour(mesh, vertex, neighbour)
    # Where two walls meet, the vertices stay in the corner.
    for i in range(count):
        for k in qd.static(range(3)):
            vertex, neighbour = mesh.triangles[i][k], mesh.triangles[i][(k + 1) % 3]
            if both(mesh.role[vertex] == WALL, mesh.normal[vertex].dot(mesh.normal[neighbour]) < 0.5):
                mesh.degree[vertex] = 0
    for i in range(vertices):
        if both(mesh.role[i] == WALL, mesh.degree[i] > 0):
            mesh.position[i] = qd.math.mix(_mean_of_neighbours(mesh, i), mesh.position[i], HEM)


@kernel
def _connect(mesh: Mesh) -> None:
    """List each vertex's neighbours, and put its position in `one`."""
    vertices, count = count_of(mesh, VERTICES), count_of(mesh, TRIANGLES)
    for i in range(vertices):
        mesh.degree[i] = 0
    for i in range(count):
        for k in qd.static(range(3)):
            vertex, neighbour = mesh.triangles[i][k], mesh.triangles[i][(k + 1) % 3]
            if mesh.role[vertex] == FREE or mesh.role[neighbour] == FREE:
                _add_neighbour(mesh, vertex, neighbour)
    # Marching cubes bevels the edge where the liquid meets a wall. The wall's last vertices rise to fill it.
    for i in range(vertices):
        mesh.degree[i] = qd.min(mesh.degree[i], MOST_NEIGHBOURS)
        if mesh.role[i] == WALL and mesh.degree[i] > 0:
            mean = _mean_of_neighbours(mesh, i)
            mesh.position[i] = mean - mesh.normal[i] * mesh.normal[i].dot(mean - mesh.position[i])
            mesh.role[i] = CONTACT
        mesh.one[i] = mesh.position[i]


@kernel
def _average_rounds(mesh: Mesh, rounds: int) -> None:
    vertices = [
        qd.select(k < rounds, count_of(mesh, VERTICES), 0) for k in qd.static(range(in_a_launch(_ROUNDS_AT_ONCE)))
    ]
    for k in qd.static(range(len(vertices))):
        _average(mesh, vertices[k], mesh.one, mesh.other)
        _average(mesh, vertices[k], mesh.other, mesh.one)


@func
def _average(mesh: Mesh, vertices: int, source: Static, target: Static) -> None:
    for i in range(vertices):
        own, total = source[i], Vec3(0.0)
        for k in range(mesh.degree[i]):
            total += source[mesh.neighbours[i * MOST_NEIGHBOURS + k]] - own
        step = total * (mesh.rate[i] / qd.max(mesh.degree[i], 1))
        target[i] = own + step - mesh.normal[i] * mesh.normal[i].dot(step)


@kernel
def _measure_loss(mesh: Mesh) -> None:
    for i in range(count_of(mesh, VERTICES)):
        lost = mesh.position[i] - mesh.one[i]
        mesh.one[i], mesh.taken[i] = lost, lost


@kernel
def _give_back(mesh: Mesh) -> None:
    for i in range(count_of(mesh, VERTICES)):
        moved, limit = mesh.one[i] - mesh.taken[i], FARTHEST * mesh.rate[i]
        mesh.position[i] = mesh.position[i] + moved * (limit / qd.max(moved.norm(), limit))

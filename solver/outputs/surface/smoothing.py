"""Smoothing a mesh without shrinking it.

Neighbours are averaged, more where the liquid is deep so that pools go flat and thin features survive (after Löschner
et al. 2023). What that took away is then smoothed in turn and given back, which restores the volume of curved parts
but not the noise. No vertex moves far, so that thin liquid cannot be smoothed away.
"""

from dataclasses import dataclass

import quadrants as qd

from ...runtime.kernels import Floats, Int3s, Ints, Static, Vec3, Vec3s, both, func, kernel

MOST_NEIGHBOURS = 10
# In cells, at a rate of 1.
FARTHEST = 0.35
# The share of its distance from the line of contact that a wall's next vertex keeps, and the cosine of a flat wall.
HEM, SAME_WALL = 0.15, 0.99
FREE, CONTACT, WALL = range(3)


@dataclass(frozen=True)
class Mesh:
    position: Vec3s
    velocity: Vec3s
    anchor: Vec3s
    """A point in the liquid from which the vertex can be seen."""
    role: Ints
    """FREE, on a WALL, or on a wall and in CONTACT with the free surface."""
    normal: Vec3s
    """Of the wall, away from the liquid; zero for a free vertex."""
    rate: Floats
    """From 0 to 1: how fast the vertex follows its neighbours."""
    degree: Ints
    neighbours: Ints
    one: Vec3s
    other: Vec3s
    taken: Vec3s


def smooth(mesh: Mesh, vertices: int, triangles: Int3s, count: int, rounds: int) -> None:
    """Move the free surface and its line of contact with the walls; each round is two passes."""
    _connect(mesh, vertices, triangles, count)
    for gives_back in (False, True) if rounds else ():
        _turn(mesh, vertices, gives_back)
        for _ in range(rounds):
            _average_twice(mesh, vertices)
    if rounds:
        _give_back(mesh, vertices)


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
def hem(mesh: Mesh, vertices: int, triangles: Int3s, count: int) -> None:
    """Draw a wall's next vertices close to its line of contact, after `smooth`.

    Smooth shading bends the wall's normals as far as those vertices, which lie on the lattice's steps: a sawtooth.
    """
    for i in range(count):
        for k in qd.static(range(3)):
            vertex, neighbour = triangles[i][k], triangles[i][(k + 1) % 3]
            is_next = both(mesh.role[vertex] == WALL, mesh.role[neighbour] == CONTACT)
            if both(is_next, mesh.normal[vertex].dot(mesh.normal[neighbour]) > SAME_WALL):
                _add_neighbour(mesh, vertex, neighbour)
    # Where two walls meet, the vertices stay in the corner.
    for i in range(count):
        for k in qd.static(range(3)):
            vertex, neighbour = triangles[i][k], triangles[i][(k + 1) % 3]
            if both(mesh.role[vertex] == WALL, mesh.normal[vertex].dot(mesh.normal[neighbour]) < 0.5):
                mesh.degree[vertex] = 0
    for i in range(vertices):
        if both(mesh.role[i] == WALL, mesh.degree[i] > 0):
            mesh.position[i] = qd.math.mix(_mean_of_neighbours(mesh, i), mesh.position[i], HEM)


@kernel
def _connect(mesh: Mesh, vertices: int, triangles: Int3s, count: int) -> None:
    for i in range(vertices):
        mesh.degree[i] = 0
    for i in range(count):
        for k in qd.static(range(3)):
            vertex, neighbour = triangles[i][k], triangles[i][(k + 1) % 3]
            if mesh.role[vertex] == FREE or mesh.role[neighbour] == FREE:
                _add_neighbour(mesh, vertex, neighbour)
    # Marching cubes bevels the edge where the liquid meets a wall. The wall's last vertices rise to fill it.
    for i in range(vertices):
        mesh.degree[i] = qd.min(mesh.degree[i], MOST_NEIGHBOURS)
        if mesh.role[i] == WALL and mesh.degree[i] > 0:
            mean = _mean_of_neighbours(mesh, i)
            mesh.position[i] = mean - mesh.normal[i] * mesh.normal[i].dot(mean - mesh.position[i])
            mesh.role[i] = CONTACT


@kernel
def _average_twice(mesh: Mesh, vertices: int) -> None:
    _average(mesh, vertices, mesh.one, mesh.other)
    _average(mesh, vertices, mesh.other, mesh.one)


@func
def _average(mesh: Mesh, vertices: int, source: Static, target: Static) -> None:
    for i in range(vertices):
        own, total = source[i], Vec3(0.0)
        for k in range(mesh.degree[i]):
            total += source[mesh.neighbours[i * MOST_NEIGHBOURS + k]] - own
        step = total * (mesh.rate[i] / qd.max(mesh.degree[i], 1))
        target[i] = own + step - mesh.normal[i] * mesh.normal[i].dot(step)


@kernel
def _turn(mesh: Mesh, vertices: int, gives_back: int) -> None:
    """Put in `one` what is smoothed next: first the positions, and then what smoothing took from them."""
    for i in range(vertices):
        original = mesh.position[i]
        if gives_back:
            original -= mesh.one[i]
            mesh.taken[i] = original
        mesh.one[i] = original


@kernel
def _give_back(mesh: Mesh, vertices: int) -> None:
    for i in range(vertices):
        moved, limit = mesh.one[i] - mesh.taken[i], FARTHEST * mesh.rate[i]
        mesh.position[i] = mesh.position[i] + moved * (limit / qd.max(moved.norm(), limit))

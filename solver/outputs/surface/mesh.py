"""The surface on the device. Its counts stay there, so that a GPU is only asked once all of it is made."""

from dataclasses import dataclass

import quadrants as qd

from ...runtime.kernels import Floats, Int3, Int3s, Ints, Vec3, Vec3s, both, func, zeros
from ...runtime.tally import Tally, noted

VERTICES, TRIANGLES, DROPS = range(3)
FREE, CONTACT, WALL = range(3)
MOST_NEIGHBOURS = 10
DROP_VERTICES, DROP_TRIANGLES = 12, 20


@dataclass(frozen=True)
class Mesh:
    counts: Tally
    """The VERTICES and TRIANGLES of marching cubes, and the DROPS, whose own come after those."""
    triangles: Int3s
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
    """What smoothing goes back and forth between, and what it has taken from the positions."""


def make_mesh(counts: Tally, vertices: int, triangles: int) -> Mesh:
    vectors = ("position", "velocity", "anchor", "normal", "one", "other", "taken")
    return Mesh(
        counts,
        zeros(Int3, triangles),
        **{name: zeros(Vec3, vertices) for name in vectors},
        role=zeros(qd.i32, vertices),
        rate=zeros(qd.f32, vertices),
        degree=zeros(qd.i32, vertices),
        neighbours=zeros(qd.i32, vertices * MOST_NEIGHBOURS),
    )


def totals(counts: Tally) -> tuple[int, int]:
    """The vertices and the triangles, with the drops'."""
    drops = counts.count(DROPS)
    return counts.count(VERTICES) + DROP_VERTICES * drops, counts.count(TRIANGLES) + DROP_TRIANGLES * drops


@func
def count_of(mesh: Mesh, which: int) -> int:
    """One of the counts, or zero if the arrays are too short for the surface."""
    drops = noted(mesh.counts, DROPS)
    vertices = noted(mesh.counts, VERTICES) + DROP_VERTICES * drops
    triangles = noted(mesh.counts, TRIANGLES) + DROP_TRIANGLES * drops
    fits = both(vertices <= mesh.position.shape[0], triangles <= mesh.triangles.shape[0])
    return qd.select(fits, noted(mesh.counts, which), 0)


@func
def all_vertices(mesh: Mesh) -> int:
    return count_of(mesh, VERTICES) + DROP_VERTICES * count_of(mesh, DROPS)

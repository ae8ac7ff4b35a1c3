"""Meshes with holes and cracks that are set to Solid."""

import numpy as np
import pytest
from meshes import ball, bowl, cuboid, cup, joined, lathe, littered, recorded, sieve, sphere
from spindrift.mesh.mending import mended
from spindrift.mesh.topology import area_vectors, distinct, edges, find_shells, weld
from validation.running import Run, box, last_of


def solid(mesh):
    """The volume and the area of the solid that is made of a mesh, which must be watertight."""
    vertices, triangles = mesh
    shells = find_shells(vertices, distinct(weld([vertices], triangles)[triangles]), cap_holes=False)
    shells = mended(vertices, shells, up=np.array([0, 0, 1]))
    first, second = edges(shells.triangles)
    assert sorted(zip(first, second, strict=True)) == sorted(zip(second, first, strict=True))
    assert shells.real == len(shells.triangles)
    vectors = area_vectors(vertices, shells.triangles)
    return np.vdot(vectors, vertices[shells.triangles[:, 0]]) / 3, np.linalg.norm(vectors, axis=1).sum()


def without(mesh, missing):
    return mesh[0], mesh[1][~missing(*mesh[0][mesh[1]].mean(axis=1).T)]


BALL = ball(10, 40)
ANGLES = np.linspace(0, 2 * np.pi, 25) % (2 * np.pi)
RING = lathe(np.column_stack([10 + 3 * np.cos(ANGLES), 3 * np.sin(ANGLES)]), 96)


@pytest.mark.parametrize(
    ("mesh", "missing"),
    [
        (BALL, lambda x, y, z: z > 9.3),
        (BALL, lambda x, y, z: np.abs(x) > 9.5),
        (BALL, lambda x, y, z: np.random.default_rng(0).random(len(x)) < 0.15),
        (BALL, lambda x, y, z: np.abs(z - 0.4) < 0.4),
        (RING, lambda x, y, z: (z > 2.9) & (x < 8)),
        (cup(10, 20, wall=1), lambda x, y, z: (x > 10.6) & (np.abs(y) < 1.5) & (z > 10) & (z < 19)),
    ],
    ids=["top", "sides", "riddled", "halved", "long crack", "thick cup"],
)
def test_holes_and_cracks_are_closed_along_the_surface(mesh, missing):
    holed = without(mesh, missing)
    assert len(holed[1]) < len(mesh[1])
    assert solid(littered(holed)) == pytest.approx(solid(mesh), rel=0.04)


def test_faces_that_do_not_quite_meet_enclose_a_solid():
    faces = [cuboid(*(np.roll([at, side, side], axis) for side in (0.1, 11.9))) for axis in range(3) for at in (0, 12)]
    assert solid(joined(*faces)) == pytest.approx((12**3, 6 * 12**2), rel=0.02)


def test_a_shape_without_a_base_is_solid():
    house = without(cuboid([0, 0, 0], [4, 5, 6]), lambda x, y, z: z == 0)
    assert solid(joined(house, sphere([20, 0, 0], 1)))[0] == pytest.approx(120 + 4.19, rel=0.001)


def landscape():
    vertices, triangles = sieve(40, 10)
    return vertices + np.outer(np.sin(vertices[:, 0] / 5) * np.sin(vertices[:, 1] / 7), [0, 0, 6]), triangles


@pytest.mark.parametrize("mesh", [cup(5, 10), cup(3, 24), bowl(8), lathe([(2, 0), (2, 30)]), sieve(9, 2), landscape()])
def test_what_has_a_mouth_stays_open(mesh):
    assert solid(mesh) == (0, 0)


@pytest.mark.slow
@pytest.mark.usefixtures("device")
def test_a_holed_solid_keeps_liquid_out_and_one_on_auto_does_not(tank, tmp_path):
    scan = without(sphere([0.5, 0.5, 0.4], 0.3), lambda x, y, z: x > 0.78)
    for interior, displaced in (("solid", 4 / 3 * np.pi * 0.3**3), ("auto", 0)):
        collider = recorded(tmp_path, scan, interior=interior)
        run = Run(tank([1, 1, 1], 16, 2, exact=True, emitter=[box([0, 0, 0], [1, 1, 0.75])], collider=[collider]))
        assert run.volume(last_of(run.particles())) == pytest.approx(0.75 - displaced, abs=0.005)

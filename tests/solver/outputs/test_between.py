"""Liquid between two frames, on shapes whose answer is known. A cell is one metre, and frames are a second apart."""

import numpy as np
import pytest
import trimesh
from skimage.measure import marching_cubes
from spindrift.outputs.between.points import carried
from spindrift.outputs.between.surfaces import Frame, Pair
from spindrift.scene.frames import Points
from spindrift.scene.settings import Domain
from spindrift.scene.space import Space

pytestmark = pytest.mark.usefixtures("device")
SPACE = Space.of(Domain(min=(0, 0, 0), max=(32, 32, 32), resolution=32))
PLACES = np.moveaxis(np.indices((64, 64, 64)), 0, -1) / 2
SHARES = np.linspace(0, 1, 9)


def frame(depths, velocity=(0, 0, 0), red=0.0):
    positions, triangles = marching_cubes(depths, 1e-3, spacing=(0.5,) * 3, gradient_direction="ascent")[:2]
    velocities, named = np.tile(np.float32(velocity), (len(positions), 1)), {"red": np.full(len(positions), red, "f")}
    return Frame(Points(positions.astype(np.float32), velocities, triangles, named), 1.0, SPACE)


def ball(centre, radius):
    return radius - np.linalg.norm(PLACES - centre, axis=-1)


def sheet(height, hole):
    away = np.linalg.norm(PLACES[..., :2] - 16, axis=-1)
    return np.minimum.reduce([0.6 - np.abs((PLACES - (16, 16, height)) @ (0.2, 0.1, 1)), 12 - away, away - hole])


def solid(points):
    mesh = trimesh.Trimesh(points.positions, points.triangles, process=False)
    assert mesh.is_watertight and mesh.is_winding_consistent
    return mesh


def test_a_hole_wears_gradually_through_a_tilted_sheet_that_moves_and_changes_colour():
    pair = Pair(frame(sheet(10, -5), (0, 0, 6)), frame(sheet(16, 7), (0, 0, 6), red=1), SPACE, follow=True)
    moments = [pair.at(share, 0.5) for share in SHARES]
    steps = -np.diff([solid(one).volume for one in moments])
    assert steps.sum() == pytest.approx(1.2 * np.pi * 7**2, rel=0.05)
    assert steps.min() > 0 and steps.max() < 2 * steps.mean()
    assert [solid(one).center_mass[2] for one in moments] == pytest.approx(10 + 6 * SHARES, abs=0.05)
    assert [np.median(one.attributes["red"]) for one in moments] == pytest.approx(SHARES)
    assert np.vstack([one.velocities for one in moments]) - [0, 0, 3] == pytest.approx(0, abs=1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_any_two_splashes_have_a_closed_surface_between_them_that_begins_and_ends_as_they_do(seed):
    random = np.random.default_rng(seed)
    first, second = (
        frame(np.maximum.reduce([ball(random.uniform(8, 24, 3), random.uniform(1, 6)) for _ in range(8)]))
        for _ in range(2)
    )
    pair = Pair(first, second, SPACE, follow=False)
    volumes = [solid(pair.at(share, 1.0)).volume for share in (0, 0.3, 0.5, 1)]
    start, end = solid(first.points).volume, solid(second.points).volume
    assert pair.are_unlike and [volumes[0], volumes[-1]] == pytest.approx([start, end], rel=0.03)
    assert volumes == pytest.approx(start + np.array([0, 0.3, 0.5, 1]) * (end - start), rel=0.15)


def test_a_smooth_shape_keeps_its_mesh_and_goes_straight():
    first, second = frame(ball((10, 16, 16), 5), (8, 0, 0)), frame(ball((18, 16, 16), 5), (8, 0, 0))
    found = Pair(first, second, SPACE, follow=True).at(0.25, 1.0)
    assert (found.triangles == first.triangles).all()
    assert found.positions - (2, 0, 0) == pytest.approx(first.positions, abs=0.02)


def test_spray_that_is_born_between_two_frames_grows_in_over_the_whole_time():
    def spray(*ages):
        still = np.zeros((len(ages), 3))
        return Points(still, still, None, {"age": np.array(ages), "radius": np.ones(len(ages))})

    radii = [carried(spray(0), spray(1, 0, 0), share, 1.0, 1.0).attributes["radius"] for share in SHARES]
    assert [np.square(own).sum() for own in radii] == pytest.approx(1 + 2 * SHARES)


def test_liquid_that_appears_from_nothing_shows_from_halfway():
    none = Frame(Points(np.zeros((0, 3), "f"), np.zeros((0, 3), "f"), np.zeros((0, 3), int), {}), 1.0, SPACE)
    pair = Pair(none, frame(ball((16, 16, 16), 3), (4, 0, 0)), SPACE, follow=True)
    assert len(pair.at(0.25, 1.0).positions) == 0
    assert solid(pair.at(0.75, 1.0)).center_mass == pytest.approx([15, 16, 16], abs=0.01)

"""Motion and mesh cleaning, which need no kernels."""

from pathlib import Path

import numpy as np
import pytest
from meshes import bowl, cuboid, cup, flipped, joined, littered, recorded, sphere, split
from spindrift.mesh import columns
from spindrift.mesh.bodies import prepare, volume
from spindrift.mesh.topology import components
from spindrift.scene.job import Job
from spindrift.scene.load import parse_scene
from spindrift.scene.motion import MovingMesh, affine, blend_matrices, euler_matrix


def body_of(mesh, is_collider=True):
    moving = MovingMesh(mesh[1], np.array([0.0, 1.0]), (np.eye(4),) * 2, (mesh[0],) * 2)
    return prepare(moving, None, is_collider=is_collider)


def track_of(collider):
    scene = {"domain": {"min": [0, 0, 0], "max": [1, 1, 1]}, "collider": [collider]}
    return Job(parse_scene(scene), Path()).colliders[0]


@pytest.mark.parametrize("seed", range(5))
def test_components_equal_a_search(seed):
    first, second = np.random.default_rng(seed).integers(0, 60, (2, 50))
    reach = np.eye(60, dtype=bool)
    reach[first, second] = reach[second, first] = True
    for _ in range(6):
        reach = reach @ reach
    assert np.array_equal(components(60, first, second), reach.argmax(axis=1))


@pytest.mark.parametrize("mess", [flipped, split, littered, lambda mesh: joined(mesh, flipped(mesh))])
def test_a_messy_closed_mesh_encloses_its_volume(mess):
    assert volume(body_of(mess(cuboid([0, 0, 0], [1, 2, 3])))) == pytest.approx(6)


def test_two_boxes_that_share_a_face_are_both_solid():
    assert volume(body_of(joined(cuboid([0, 0, 0], [1, 1, 1]), cuboid([1, 0, 0], [2, 1, 1])))) == pytest.approx(2)


@pytest.mark.parametrize("mesh", [bowl(1), cup(1, 2)])
def test_an_open_collider_encloses_nothing_and_an_open_emitter_does(mesh):
    assert volume(body_of(mesh)) == 0
    assert volume(body_of(mesh, is_collider=False)) > 3


@pytest.mark.parametrize("seed", range(5))
def test_points_are_inside_the_union_of_overlapping_shells(seed):
    centres = np.random.default_rng(seed).uniform(0, 12, (3, 3))
    body = body_of(littered(joined(*(sphere(centre, 5) for centre in centres)), seed))
    marked = columns.inside(body.at(0), body.shells.triangles, np.full(3, 12)).ravel()
    distance = np.linalg.norm(np.indices((12, 12, 12)).reshape(3, -1, 1).T - centres[:, None], axis=2).min(axis=0)
    assert marked[distance < 4.97].all()
    assert not marked[distance > 5].any()


def test_blades_keep_their_length_at_90_degrees_a_frame():
    keys = [{"frame": 1, "rotation": [0, 0, 0]}, {"frame": 5, "rotation": [0, 0, 360]}]
    mesh = track_of({"box": {"min": [-1, 0, 0], "max": [1, 0, 0.1]}, "keys": keys}).mesh(2)
    for phase in np.linspace(0, 1, 11):
        assert np.linalg.norm(mesh.at(phase)[:, :2], axis=1) == pytest.approx(1)


def test_a_mirrored_and_stretched_transform_turns_evenly():
    first, middle, last = (affine(euler_matrix([0, angle, 0]) * [-1, 2, 3], [angle, 0, 0]) for angle in (0, 60, 120))
    assert blend_matrices(first, last, 0.5) == pytest.approx(middle)


def test_a_mesh_whose_topology_changes_holds_its_shape_through_the_frame(tmp_path):
    track = track_of(recorded(tmp_path, cuboid([0, 0, 0], [1, 1, 1]), sphere(np.zeros(3), 1)))
    assert track.mesh(1).still
    assert len(track.mesh(1).triangles) == 12 < len(track.mesh(2).triangles)


def test_pieces_that_start_joined_and_fly_apart_are_followed(tmp_path):
    poses = [joined(cuboid([0, 0, 0], [1, 1, 1]), cuboid([1 + gap, 0, 0], [2 + gap, 1, 1])) for gap in (0, 0, 1)]
    track = track_of(recorded(tmp_path, *poses))
    body = prepare(track.mesh(2), prepare(track.mesh(1), None, is_collider=True), is_collider=True)
    assert set(body.at(1.0)[:, 0]) == {0, 1, 2, 3}

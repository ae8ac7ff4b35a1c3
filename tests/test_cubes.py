"""Marching cubes."""

import numpy as np
import pytest
import trimesh
from skimage import measure
from spindrift.surface.cubes import marching_cubes


def surface(values):
    vertices, triangles = marching_cubes(values.astype(np.float32), 0.0)
    return trimesh.Trimesh(vertices[:, ::-1], triangles, process=False)


def test_a_ball_has_its_volume_and_faces_outwards():
    distances = np.linalg.norm(np.moveaxis(np.indices((30, 32, 34)), 0, -1) - 14.3, axis=-1)
    ball = surface(12 - distances)
    assert ball.volume == pytest.approx(4 / 3 * np.pi * 12**3, rel=0.01) and ball.euler_number == 2


def test_the_surface_of_noise_is_closed_and_manifold():
    noise = surface(np.pad(np.random.default_rng(0).normal(size=(20, 21, 22)), 1, constant_values=-1))
    assert noise.is_watertight and noise.is_winding_consistent and noise.referenced_vertices.all()


@pytest.mark.parametrize("seed", range(3))
def test_a_smooth_field_gives_scikit_images_vertices_and_volume(seed):
    waves = np.random.default_rng(seed).normal(0, 0.3, (6, 3))
    values = np.pad(np.sin(np.moveaxis(np.indices((30, 31, 32)), 0, -1) @ waves.T).sum(axis=-1), 1, constant_values=-1)
    vertices, triangles, _, _ = measure.marching_cubes(values.astype(np.float32), 0.0)
    ours, theirs = surface(values), trimesh.Trimesh(vertices[:, ::-1], triangles, process=False)
    assert ours.volume == pytest.approx(theirs.volume, rel=2e-3)
    assert theirs.kdtree.query(ours.vertices)[0].max() < 1e-4

"""Marching cubes."""

import numpy as np
import pytest
import quadrants as qd
import trimesh
from skimage import measure
from spindrift.grid.scan import list_cells, make_cell_list
from spindrift.grid.tiling import Tiling
from spindrift.outputs.surface.cubes import count_surface, make_cubes, march
from spindrift.outputs.surface.mesh import TRIANGLES, VERTICES
from spindrift.runtime import kernels

pytestmark = pytest.mark.usefixtures("device")


def on_device(tiling, volume):
    """From [x, y, z, each cell's values]."""
    flat, array = np.zeros((tiling.grid.size, volume.shape[3]), np.float32), tiling.array(qd.f32, volume.shape[3])
    flat[tiling.box()] = volume
    array.from_numpy(flat.ravel())
    return array


def surface(values):
    """Only the cells that hold an inside point are listed."""
    tiling = Tiling([n // 2 for n in values.shape])
    grid, cells, cubes = tiling.grid, make_cell_list(tiling), make_cubes(tiling, tiling.tallies.take(2))
    by_cell = values.reshape(grid.nx, 2, grid.ny, 2, grid.nz, 2).transpose(0, 2, 4, 5, 3, 1).reshape(*tiling.cells, 8)
    list_cells(on_device(tiling, by_cell.max(axis=3, keepdims=True) > 0), 0.5, grid.size, cells)
    contour = grid, on_device(tiling, by_cell), 0.0, cells, cubes
    count_surface(*contour)
    counts = cubes.totals.count(VERTICES), cubes.totals.count(TRIANGLES)
    arrays = kernels.zeros(kernels.Vec3, counts[0]), kernels.zeros(kernels.Int3, counts[1])
    march(*contour, *arrays)
    return trimesh.Trimesh(*map(kernels.read, arrays, counts), process=False)


def test_a_ball_has_its_volume_and_faces_outwards():
    distances = np.linalg.norm(np.moveaxis(np.indices((30, 32, 34)), 0, -1) - 14.3, axis=-1)
    ball = surface(12 - distances)
    assert ball.volume == pytest.approx(4 / 3 * np.pi * 12**3, rel=0.01) and ball.euler_number == 2


def test_the_surface_of_noise_is_closed_and_manifold_also_at_the_border():
    noise = surface(np.random.default_rng(0).normal(size=(20, 22, 24)))
    assert noise.is_watertight and noise.is_winding_consistent and noise.referenced_vertices.all()


@pytest.mark.parametrize("seed", range(3))
def test_a_smooth_field_gives_scikit_images_vertices_and_volume(seed):
    waves = np.random.default_rng(seed).normal(0, 0.3, (6, 3))
    values = np.pad(np.sin(np.moveaxis(np.indices((30, 32, 34)), 0, -1) @ waves.T).sum(axis=-1), 1, constant_values=-1)
    vertices, triangles, _, _ = measure.marching_cubes(values.astype(np.float32), 0.0)
    ours, theirs = surface(values), trimesh.Trimesh(vertices, triangles[:, ::-1], process=False)
    assert ours.volume == pytest.approx(theirs.volume, rel=2e-3)
    assert theirs.kdtree.query(ours.vertices)[0].max() < 1e-4


def test_a_field_with_nothing_inside_has_no_surface():
    assert surface(np.full((4, 4, 4), -1.0)).is_empty

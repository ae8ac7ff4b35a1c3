"""Our VDB and PNG files. OpenVDB's own reader checks the former in tests/blender."""

import struct

import numpy as np
import pytest
from PIL import Image
from spindrift.cache.png import write_png
from spindrift.cache.vdb import read_vdb, write_vdb
from spindrift.errors import InputError
from spindrift.scene.frames import Volume
from spindrift.solvers.gas import output
from validation.gas import gas_tank, set_velocity
from validation.running import Run, last_of


def random_volume(random, name, leaves, *shape):
    origins = np.unique(8 * random.integers(0, random.choice([3, 40, 1500]), (leaves, 3)), axis=0)
    active = random.random((len(origins), 512)) < 0.4
    values = random.normal(size=(len(origins), 512, *shape)).astype(np.float16).astype(np.float32)
    return Volume(name, np.vstack([random.normal(size=(3, 4)), [0, 0, 0, 1]]), origins, values, active)


@pytest.mark.parametrize("seed", range(5))
def test_volumes_are_read_as_written(tmp_path, seed):
    random = np.random.default_rng(seed)
    volumes = [
        random_volume(random, "density", 30),
        random_volume(random, "velocity", 9, 3),
        random_volume(random, "color", 0, 3),
    ]
    write_vdb(tmp_path / "a.vdb", volumes)
    for written, read in zip(volumes, read_vdb(tmp_path / "a.vdb").values(), strict=True):
        order = np.lexsort(read.origins.T[::-1])
        assert (read.name, read.to_world.tolist()) == (written.name, written.to_world.tolist())
        assert np.array_equal(read.origins[order], written.origins)
        assert np.array_equal(read.active[order], written.active)
        assert np.array_equal(read.values[order][written.active], written.values[written.active])


def test_a_file_that_is_cut_short_is_named(tmp_path):
    random = np.random.default_rng(0)
    write_vdb(tmp_path / "a.vdb", [random_volume(random, "density", 5)])
    whole = (tmp_path / "a.vdb").read_bytes()
    for length in random.integers(0, len(whole), 20):
        (tmp_path / "a.vdb").write_bytes(whole[:length])
        with pytest.raises(InputError, match=r"a\.vdb"):
            read_vdb(tmp_path / "a.vdb")


def test_pillow_reads_our_png(tmp_path):
    pixels = np.random.default_rng(0).integers(0, 256, (5, 7, 4), np.uint8)
    write_png(tmp_path / "a.png", pixels[::-1])
    assert np.array_equal(np.array(Image.open(tmp_path / "a.png")), pixels[::-1])


def test_a_vector_grid_says_how_it_transforms(tmp_path):
    random = np.random.default_rng(0)
    for name, kind in (("velocity", b"contravariant relative"), ("color", b"invariant")):
        write_vdb(tmp_path / "a.vdb", [random_volume(random, name, 1, 3)])
        assert b"vector_type\6\0\0\0string" + struct.pack("<I", len(kind)) + kind in (tmp_path / "a.vdb").read_bytes()


def test_one_voxel_of_still_gas_moves_so_that_cycles_keeps_the_grid(tmp_path):
    still = random_volume(np.random.default_rng(0), "velocity", 3, 3)
    still.values[still.active] = 0
    write_vdb(tmp_path / "a.vdb", [still])
    values = read_vdb(tmp_path / "a.vdb")["velocity"].values
    assert np.count_nonzero(values) == 1 and 0.01 < values.max() < 0.03


def test_the_velocity_has_the_voxels_of_the_density_and_is_exact_for_a_linear_flow(device):
    emitter = {"sphere": {"center": [0.5, 0.5, 0.5], "radius": 0.2}}
    run = Run(gas_tank([1, 1, 1], 12, 1, gas={"detail": 3}, emitter=[emitter]))
    last_of(run.outputs())
    gas, slopes = run.solver, np.array([[0.0, 1, 2], [3, 1, 0], [-2, 0.5, 1]])
    centres = np.moveaxis(np.indices((12, 12, 12)), 0, -1) + 0.5
    set_velocity(run, [(centres - 0.5 * np.eye(3)[axis]) @ slopes[axis] for axis in range(3)])
    density, velocity = output.volumes(
        gas.voxels, gas.solids, gas.fields.velocity, gas.space, ["density", "velocity"], 0.0, None
    )
    assert np.array_equal(velocity.to_world, density.to_world) and np.array_equal(velocity.origins, density.origins)
    assert velocity.active[density.active].all()
    voxels = (density.origins[:, None] + np.indices((8, 8, 8)).reshape(3, -1).T[:, ::-1])[density.active]
    np.testing.assert_allclose(velocity.values[density.active], (voxels + 0.5) / 3 @ slopes.T / 12, atol=1e-4)

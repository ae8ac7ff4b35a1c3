"""Our VDB and PNG files. OpenVDB's own reader checks the former in tests/blender."""

import numpy as np
import pytest
from PIL import Image
from spindrift.cache.png import write_png
from spindrift.cache.vdb import read_vdb, write_vdb
from spindrift.errors import InputError
from spindrift.scene.frames import Volume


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

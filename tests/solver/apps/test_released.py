"""Bakes that release 0.1.0 made, of three frames each. tests/blender/inside/released.py opens their .blend."""

import shutil
import subprocess
import sys

import numpy as np
import pytest
from blenders import CHECKOUT
from PIL import Image
from spindrift.cache.folder import BakeFolder
from spindrift.cache.ply import read_ply
from spindrift.cache.vdb import read_vdb
from validation.running import enclosed_volume

pytestmark = pytest.mark.slow

AMOUNTS = {
    "Liquid": lambda bake, frame: enclosed_volume(read_ply(bake.frame_file("surface", frame))),
    "Sph": lambda bake, frame: enclosed_volume(read_ply(bake.frame_file("surface", frame))),
    "Gas": lambda bake, frame: read_vdb(bake.frame_file("volume", frame))["density"].values.sum(),
    "Canvas": lambda bake, frame: np.array(Image.open(bake.frame_file("image", frame)))[..., 3].mean(),
}


@pytest.mark.parametrize("name", AMOUNTS)
def test_a_released_bake_resumes_with_all_its_fluid(tmp_path, name):
    shutil.unpack_archive(CHECKOUT / "tests" / "released" / "0.1.0.zip", tmp_path)
    bake = BakeFolder(next(tmp_path.glob(f"spindrift_cache/{name}_*/bake.json")).parent)
    before = {path: path.read_bytes() for path in bake.frame_files(3)}
    command = [sys.executable, "-m", "spindrift", "bake", bake.job, "-o", bake.path, "--resume", "--frames=1-4"]
    subprocess.run(command, check=True)
    assert bake.read_record().frames == [entry["frame"] for entry in bake.read_stats()] == [1, 2, 3, 4]
    assert all(path.read_bytes() == content for path, content in before.items())
    earlier, later = (AMOUNTS[name](bake, frame) for frame in (3, 4))
    # That release drew so small a body of liquid with little over half of its volume.
    true, kept = (entry.get("volume", earlier) for entry in bake.read_stats()[2:])
    assert kept == true and 0.9 * earlier < later < 1.1 * true
    assert AMOUNTS[name](bake, 4) > 0

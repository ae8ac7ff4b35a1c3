"""Our VDB files, as OpenVDB's own reader sees them."""

import importlib
from itertools import product
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from mathutils import Euler, Matrix
from studio import module, near

# Several leaves of one node, several nodes of one root node, and several root nodes on both sides of zero.
ORIGINS = np.array([(4096, 0, -8), (0, 0, 0), (0, 8, 0), (8, 0, 16), (136, 256, 0), (-8, -4104, 8200), (-8, -8, -8)])
TO_WORLD = np.array(Matrix.LocRotScale((1.5, -2, 0.25), Euler((0.3, -0.7, 1.1)), (0.02, 0.02, 0.02)))


def written_and_read(folder: Path, *volumes: tuple[str, np.ndarray, np.ndarray, np.ndarray]) -> dict[str, Any]:
    bpy.utils.expose_bundled_modules()
    make, path = module("solver.scene.frames").Volume, folder / "grids.vdb"
    module("solver.cache.vdb").write_vdb(path, [make(name, TO_WORLD, *arrays) for name, *arrays in volumes])
    return {grid.name: grid for grid in importlib.import_module("openvdb").readAll(str(path))[0]}


def test_openvdb_reads_the_values_and_transforms_that_were_written(folder: Path) -> None:
    random = np.random.default_rng(1)
    active = random.random((len(ORIGINS), 512)) < 0.6
    active[1], active[2] = True, False
    written = {"density": random.random(active.shape) * 5, "velocity": random.normal(size=(*active.shape, 3)) * 30}
    grids = written_and_read(folder, *((name, ORIGINS, values, active) for name, values in written.items()))
    assert {name: grid.valueTypeName for name, grid in grids.items()} == {"density": "float", "velocity": "vec3s"}
    assert grids["velocity"].vectorType == "contravariant relative"
    for name, grid in grids.items():
        assert grid.activeVoxelCount() == active.sum()
        for index in ((0, 0, 0), (100, 0, 0), (0, 100, 0), (0, 0, 100)):
            near(grid.transform.indexToWorld(index), (TO_WORLD @ (*index, 1))[:3], 1e-9)
        reader = grid.getConstAccessor()
        for origin, values, mask in zip(ORIGINS, written[name], active, strict=True):
            found = [reader.probeValue((origin + place[::-1]).tolist()) for place in product(range(8), repeat=3)]
            assert [is_on for _, is_on in found] == mask.tolist()
            read = np.array([value for value, _ in found])
            assert np.array_equal(read[mask], values[mask].astype(np.float16)) and not read[~mask].any()


def test_openvdb_reads_empty_grids_and_the_one_after_them(folder: Path) -> None:
    grids = written_and_read(
        folder,
        ("density", ORIGINS[:0], np.zeros((0, 512)), np.zeros((0, 512), bool)),
        ("color", ORIGINS[:0], np.zeros((0, 512, 3)), np.zeros((0, 512), bool)),
        ("flame", ORIGINS[:1], np.ones((1, 512)), np.zeros((1, 512), bool)),
        ("temperature", ORIGINS[:1], np.ones((1, 512)), np.ones((1, 512), bool)),
    )
    counts = {name: grid.activeVoxelCount() for name, grid in grids.items()}
    assert counts == {"density": 0, "color": 0, "flame": 0, "temperature": 512}
    assert grids["color"].vectorType == "invariant"
    assert grids["color"].valueTypeName == "vec3s" and grids["temperature"].evalMinMax() == (1, 1)

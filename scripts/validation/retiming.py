"""How like a slow simulation a retimed bake is, and how smooth a loop's joint."""

import tempfile
from pathlib import Path

import numpy as np
import spindrift
from spindrift.cache.folder import BakeFolder
from spindrift.cache.ply import read_ply
from spindrift.cache.vdb import read_vdb
from spindrift.mesh import columns

from .running import Table, box, tank

SCENES: dict[str, Table] = {
    "flip": {"emitter": [box([0, 0, 0], [0.35, 1, 0.6])]},
    "gas": {
        "emitter": [{"sphere": {"center": [0.3, 0.5, 0.3], "radius": 0.15}, "velocity": [1.5, 0, 0.5], "noise": 0}]
    },
}
STEADY: dict[str, Table] = {
    "flip": {
        "emitter": [box([0.42, 0.42, 0.1], [0.58, 0.58, 0.2], mode="inflow", velocity=[0.3, 0, 3.2], spread=8)],
        "outflow": [box([0, 0, 0], [1, 1, 0.08])],
    },
    "gas": {"emitter": [{"sphere": {"center": [0.5, 0.5, 0.15], "radius": 0.1}, "mode": "inflow"}]},
}


def lattices(path: Path, across: int) -> np.ndarray:
    """For each frame of a bake in the unit cube: how much fluid each point of a lattice has."""
    folder, found = BakeFolder(path), []
    for frame in folder.read_record().frames:
        if folder.frame_file("surface", frame).exists():
            surface = read_ply(folder.frame_file("surface", frame))
            found.append(columns.inside(surface.positions * across - 0.5, surface.triangles, np.full(3, across)))
        else:
            found.append(read_vdb(folder.frame_file("volume", frame))["density"].dense([across] * 3))
    return np.array(found, float)


def _changes(frames: np.ndarray) -> np.ndarray:
    return np.abs(np.diff(frames, axis=0)).sum(axis=(1, 2, 3))


def _baked(tables: Table, solver: str, resolution: int, frames: int, folder: Path, **domain: float) -> Path:
    scene = tank([1, 1, 1], resolution, frames, domain={"solver": solver, **domain}, **tables)
    spindrift.bake(spindrift.parse_scene(scene), folder, device="cpu")
    return folder


def quarter_speed(solver: str, resolution: int) -> dict[str, float]:
    """`error`: the difference from a bake at a quarter speed in the frames between, over the amount of fluid.
    `whole`: the same in the frames that were simulated both times. `jolt`: the largest change from one frame to the
    next, over the mean of the four round it. `pulse`: how far the mean square of the density strays from its course."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        slow = lattices(
            _baked(SCENES[solver], solver, resolution, 33, folder / "slow", time_scale=0.25), 2 * resolution
        )
        spindrift.retime(_baked(SCENES[solver], solver, resolution, 9, folder / "fast"), folder / "retimed", speed=0.25)
        retimed = lattices(folder / "retimed", 2 * resolution)
    errors = np.abs(retimed - slow).sum(axis=(1, 2, 3)) / slow.sum(axis=(1, 2, 3))
    changes, squares = _changes(retimed)[8:].reshape(-1, 4), np.square(retimed).sum(axis=(1, 2, 3))[4:]
    course = np.interp(range(len(squares)), range(0, len(squares), 4), squares[::4])
    return {
        "error": float(errors[2::4].mean()),
        "whole": float(errors[::4].mean()),
        "jolt": float((changes.max(axis=1) / changes.mean(axis=1)).max()),
        "pulse": float(np.abs(squares / course - 1).max()),
    }


def joint(solver: str, resolution: int) -> dict[str, float]:
    """A loop's change across its `joint`, and its largest change while it `fades`, over the largest in the source."""
    with tempfile.TemporaryDirectory() as scratch:
        source = _baked(STEADY[solver], solver, resolution, 36, Path(scratch, "source"), preroll=1.5)
        spindrift.loop(source, Path(scratch, "loop"), start=1, length=24, overlap=12, frames=(1, 48))
        usual, changes = (
            _changes(lattices(source, 2 * resolution)),
            _changes(lattices(Path(scratch, "loop"), 2 * resolution)),
        )
    return {"joint": float(changes[23] / usual.max()), "fades": float(changes[24:36].max() / usual.max())}

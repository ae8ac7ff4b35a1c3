"""Up-res against the bake that it follows, and presets against themselves at another resolution."""

import tempfile
from pathlib import Path

import numpy as np
import spindrift
from spindrift.cache.vdb import read_vdb

from .gas import gas_tank
from .running import Run, smoke


def _halved(grid: np.ndarray) -> np.ndarray:
    return grid.reshape(np.column_stack([np.array(grid.shape) // 2, [2] * 3]).ravel()).mean(axis=(1, 3, 5))


def _doubled(grid: np.ndarray) -> np.ndarray:
    """By linear interpolation."""
    for axis in range(3):
        grid = grid.repeat(2, axis)
        grid = (np.roll(grid, 1, axis) + 2 * grid + np.roll(grid, -1, axis)) / 4
    return grid


def _roughness(grid: np.ndarray) -> float:
    return float(sum((np.diff(grid, 2, axis) ** 2).sum() for axis in range(3)))


def upres(resolution: int, frames: int = 40) -> dict[str, float]:
    """A plume round a ball, at the worst of its later frames: the error in mass, in the centre in coarse cells, and
    cell by cell as a share of the mass. "structure" is the fine grid's roughness over the enlarged coarse one's."""
    vent, ball = (
        {"sphere": {"center": [1, 1, 0.4], "radius": 0.25}, "mode": "inflow"},
        {"center": [1, 1, 1.4], "radius": 0.3},
    )
    scene, rows = gas_tank([2, 2, 4], resolution, frames, emitter=[vent], collider=[{"sphere": ball}]), []
    with tempfile.TemporaryDirectory() as folder:
        spindrift.bake(spindrift.parse_scene(scene), folder)
        run = Run(scene | {"domain": scene["domain"] | {"resolution": 2 * resolution, "upres_from": folder}})
        shape = run.solver.voxels.counts
        for frame, outputs in enumerate(run.outputs(), 1):
            if frame % (frames // 4) == 0:
                fine = outputs.volumes[0].dense(shape)
                coarse = read_vdb(Path(folder) / f"volume_{frame:04}.vdb")["density"].dense(shape // 2)
                old, new = _halved(coarse), _halved(_halved(fine))
                centres = [(np.indices(old.shape) * one).sum(axis=(1, 2, 3)) / one.sum() for one in (old, new)]
                mass, cells = abs(new.sum() / old.sum() - 1), np.abs(new - old).sum() / old.sum()
                structure = _roughness(fine) / _roughness(_doubled(coarse))
                rows.append([mass, np.linalg.norm(centres[1] - centres[0]), cells, -structure])
    return dict(zip(("mass", "place", "cells", "structure"), np.abs(np.array(rows).max(axis=0)).tolist(), strict=True))


def reaches(preset: str, resolution: int, frames: int) -> np.ndarray:
    """For each frame, the distance from the emitter within which 95% of a preset's smoke is, or of its flame."""
    found = []
    for outputs in Run({"preset": preset, "frames": [1, frames], "domain": {"resolution": resolution}}).outputs():
        flames = [
            one.voxels()
            for one in outputs.volumes
            if one.name == "flame" and "burst" not in preset and "explosion" not in preset
        ]
        places, amounts = flames[0] if flames else smoke(outputs)
        distances = np.linalg.norm(places, axis=1)
        order = np.argsort(distances)
        found.append(np.interp(0.95, np.cumsum(amounts[order]) / amounts.sum(), distances[order]))
    return np.array(found)


def preset_sizes(preset: str, coarse: int = 64, fine: int = 192, frames: int = 24) -> dict[str, float]:
    """How far a preset reaches at one resolution, as its error from that at another, in the first half of the frames
    and in the second."""
    low, high = (reaches(preset, resolution, frames).reshape(2, -1).mean(axis=1) for resolution in (coarse, fine))
    return dict(zip(("early", "late"), (low / high - 1).tolist(), strict=True))

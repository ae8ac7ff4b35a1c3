"""Cases of liquid in pipes and vessels, for either liquid solver. Each returns its measurements by name."""

import tempfile
from pathlib import Path

import numpy as np
from spindrift.scene.recording import RecordingWriter
from spindrift.scene.shapes import Mesh

from .liquid import GRAVITY
from .running import Run, Table, box, last_of, tank

_SIDES = 12


def tube(path: np.ndarray, radius: float, *, capped: bool = False) -> Mesh:
    """A single-sided pipe of twelve sides along a path in the XZ plane."""
    ahead, radii = np.gradient(path, axis=0), np.full(len(path), radius)
    across = np.cross(ahead / np.linalg.norm(ahead, axis=1, keepdims=True), [0, 1, 0])
    if capped:
        path, across = (np.vstack([rows[:1], rows, rows[-1:]]) for rows in (path, across))
        radii = np.pad(radii, 1)
    angles = np.linspace(0, 2 * np.pi, _SIDES, endpoint=False)[:, None]
    rings = path[:, None] + radii[:, None, None] * (np.cos(angles) * [0, 1, 0] + np.sin(angles) * across[:, None])
    own = np.arange(_SIDES * (len(path) - 1))
    beside = own - own % _SIDES + (own + 1) % _SIDES
    quads = np.column_stack([own, beside, beside + _SIDES, own + _SIDES])
    return rings.reshape(-1, 3), np.vstack([quads[:, :3], quads[:, [0, 2, 3]]])


def _recorded(folder: Path, mesh: Mesh) -> Table:
    writer = RecordingWriter(folder)
    writer.add(1, np.eye(4), mesh)
    writer.close()
    return {"recording": str(folder)}


def siphon(resolution: int, solver: str, seconds: float = 2) -> dict[str, float]:
    """A full hose 24 cm wide leads from a tank to 0.7 m below its level. What it passes, in m³; the error in that
    against Bernoulli's equation with Borda's loss at the mouth; and the share of its arch that stays full."""
    turn = np.linspace(0, np.pi, 13)
    arch = np.column_stack([-0.3 * np.cos(turn), 0 * turn, 1.35 + 0.3 * np.sin(turn)])
    path, low, high = np.vstack([[-0.3, 0, 0.88], arch, [0.3, 0, 0.6]]), [-0.95, -0.45, 0.7], [-0.05, 0.45, 1.4]
    sides = [(0, low), (0, high), (1, low), (1, high), (2, low)]
    walls = [box(*(np.where(np.arange(3) == axis, at, end).tolist() for end in (low, high))) for axis, at in sides]
    with tempfile.TemporaryDirectory() as folder:
        hose, water = (_recorded(Path(folder, str(full)), tube(path, 0.12, capped=full)) for full in (False, True))
        tables: Table = {"collider": [*walls, hose], "emitter": [water, box(low, [-0.05, 0.45, 1.3])]}
        domain = {"min": [-1, -0.5, 0], "solver": solver}
        run = Run(tank([1, 0.5, 2], resolution, round(24 * seconds) + 1, domain=domain, **tables))
        first, *_, last = (points.positions[:, 2] for points in run.particles())
    area, length = 3 * 0.12**2, np.linalg.norm(np.diff(path, axis=0), axis=1).sum()
    speed = expected = 0.0
    for _ in range(1000):
        speed += seconds / 1000 * (GRAVITY * (0.7 - expected / (0.81 - area)) - speed**2) / length
        expected += seconds / 1000 * speed * area
    passed = float((last < 0.6).sum() * run.cell_size**3 / 8)
    return {"passed": passed, "error": passed / expected - 1, "arch": float((last > 1.4).sum() / (first > 1.4).sum())}


def hole(resolution: int, solver: str, cells: float, place: float = 0.5) -> dict[str, float]:
    """The error in what a square hole that many cells wide lets through a sheet in a second, under 25 cm of water,
    against Torricelli's law with a discharge coefficient of 0.61."""
    width = cells / resolution
    low, high = place - width / 2, place + width / 2
    parts = [(-1, -1, low, 2), (high, -1, 2, 2), (low, -1, high, low), (low, high, high, 2)]
    plate = [box([x, y, 0.51], [u, v, 0.51]) for x, y, u, v in parts]
    tables: Table = {"emitter": [box([0, 0, 0.51], [1, 1, 0.76])], "collider": plate, "domain": {"solver": solver}}
    run = Run(tank([1, 1, 1], resolution, 25, **tables))
    passed = (last_of(run.particles()).positions[:, 2] < 0.51).sum() * run.cell_size**3 / 8
    return {"error": float(passed / (0.61 * width**2 * np.sqrt(2 * GRAVITY * 0.25)) - 1)}

"""Cases of surface tension, for either liquid solver. Each returns its measurements by name."""

from typing import Any

import numpy as np
from spindrift.mesh.topology import components

from .running import Run, Table, box, last_of, tank

WATER = {"surface_tension": 0.072}


def weightless(resolution: int, frames: int, fps: float, shape: Table, solver: str, **tables: Any) -> Run:
    """Water in the middle of a domain 4 cm wide."""
    tables = {"emitter": [shape], "liquid": WATER, "domain": {"solver": solver}, **tables}
    return Run(tank([0.04] * 3, resolution, frames, fps=fps, gravity=[0, 0, 0], **tables))


def oscillating_drop(resolution: int, solver: str, **tables: Any) -> dict[str, float]:
    """The error in the period of a drop of radius 1 cm that starts a fifth too long, against Rayleigh's."""
    drop = {"sphere": {"center": [0.02] * 3, "radius": 0.01}, "scale": [1.2**-0.5, 1.2**-0.5, 1.2]}
    run = weightless(resolution, 50, 100, drop, solver, **tables)
    frames = list(run.particles())
    swing = np.array([points.positions.var(axis=0) @ [-1, -1, 2] for points in frames])
    # It is flattest for the second time after one and a half periods.
    low = np.flatnonzero((swing[1:-1] < swing[:-2]) & (swing[1:-1] <= swing[2:]) & (swing[1:-1] < 0)) + 1
    times = low + (swing[low - 1] - swing[low + 1]) / (swing[low - 1] - 2 * swing[low] + swing[low + 1]) / 2
    period = 2 * np.pi * np.sqrt(1000 * run.volume(frames[0]) / (4 / 3 * np.pi) / (8 * 0.072))
    measured = np.append(times[times > times[0] + 10], np.inf)[0] / 100 / 1.5
    return {"period": float(measured / period - 1), "kept": float(swing[low[0] :].max() / swing[0])}


def rounded_cube(resolution: int, solver: str, **tables: Any) -> dict[str, float]:
    """How much a cube's farthest point lies further out than its nearest, after 1.5 s. At first that is 0.73."""
    run = weightless(resolution, 37, 24, box([0.0125] * 3, [0.0275] * 3), solver, **tables)
    centre = last_of(run.particles()).positions.mean(axis=0)
    radii = np.linalg.norm(run.surface().positions - centre, axis=1)
    return {"roundness": float(radii.max() / radii.min() - 1), "drift": float(np.linalg.norm(centre - 0.02))}


def pieces(run: Run) -> np.ndarray:
    """The volumes that the surface's separate parts enclose."""
    surface = run.surface()
    corners = surface.triangles
    part = components(len(surface.positions), corners[:, :2].ravel(), corners[:, 1:].ravel())[corners[:, 0]]
    a, b, c = surface.positions.astype(float)[corners].transpose(1, 0, 2)
    volumes = np.bincount(part, np.einsum("ij,ij->i", a, np.cross(b, c)) / 6)
    return volumes[np.unique(part)]


def tap(resolution: int, solver: str) -> dict[str, float]:
    """A stream 3 mm wide falls 12 cm. Counts the parts of at least 20 mm³, which is a ball wider than the stream.

    Drops come and go by chance, so that is the most in any of the last six frames.
    """
    nozzle = {"sphere": {"center": [0.01, 0.01, 0.115], "radius": 0.0015}, "mode": "inflow", "velocity": [0, 0, -0.25]}
    domain = {"solver": solver, "walls": {"z_min": "open"}}
    run = Run(tank([0.02, 0.02, 0.12], resolution, 12, emitter=[nozzle], liquid=WATER, domain=domain))
    *_, volumes = frames = [pieces(run) for frame in run.steps() if frame > 6]
    most = max((parts > 2e-8).sum() for parts in frames)
    return {"drops": float(most), "spray": float(volumes[volumes < 5e-9].sum() / volumes.sum())}


def wetted_radius(resolution: int, adhesion: float, solver: str) -> float:
    """The RMS radius, over that at the start, of a drop of radius 3 mm that has lain on a collider for 0.25 s."""
    drop = {"sphere": {"center": [0.012, 0.012, 0.005], "radius": 0.003}}
    floor = box([-1, -1, -1], [1, 1, 0.002])
    tables: Table = {"liquid": {**WATER, "viscosity": 0.01, "adhesion": adhesion}}
    run = Run(
        tank(
            [0.024, 0.024, 0.012], resolution, 7, emitter=[drop], collider=[floor], domain={"solver": solver}, **tables
        )
    )
    first, *_, last = (np.sqrt(points.positions[:, :2].var(axis=0).sum()) for points in run.particles())
    return float(last / first)

"""Narrow-band FLIP against FLIP with all its particles."""

import numpy as np
from spindrift.runtime import kernels

from .running import Run, Table, box, enclosed_volume, tank


def slosh_scene(depth: int, frames: int, band: str, width: float = 0.25) -> Table:
    """Water 1 m and that many cells deep, in a tank 1.6 m long. Its surface starts tilted by 12 cm each way."""
    tilt = np.arctan(0.15)
    water = box(
        [-1, -1, -1], [2.6, 2, 1], rotation=[0, np.degrees(tilt), 0], position=[-np.sin(tilt), 0, 1 - np.cos(tilt)]
    )
    return tank([1.6, width, 1.3], round(1.6 * depth), frames, emitter=[water], liquid={"narrow_band": band})


def _energy_and_volume(run: Run) -> tuple[float, float]:
    """The energy is that beyond the same volume's at rest, in J for a density of 1."""
    liquid, surface = run.solver.liquid, run.surface()
    speeds = np.sum(liquid.points().velocities ** 2) / 8
    if deep := liquid.particles.deep:
        speeds += np.sum(kernels.read(deep.motion)[kernels.read(deep.inside) != 0] ** 2) * run.cell_size**2
    corners, volume = surface.positions.astype(float)[surface.triangles], enclosed_volume(surface)
    moment = np.linalg.det(corners) @ corners[..., 2].sum(axis=1) / 24
    floor = np.prod(run.job.scene.domain.max[:2])
    return 9.81 * (moment - volume**2 / floor / 2) + speeds * run.cell_size**3 / 2, volume


def slosh(depth: int, periods: int = 6) -> dict[str, float]:
    """The energy's greatest rise from one period to the next, and how far it ends from that with all particles, both
    over the first; and the most by which the surface's volume changes. A period is 35 frames."""
    found = {}
    for band in ("auto", "never"):
        run = Run(slosh_scene(depth, 35 * periods, band))
        found[band] = np.array([_energy_and_volume(run) for frame in run.steps() if frame % 5 == 0])
        assert bool(run.solver.band) == (band == "auto")
    energies, whole = (found[band][:, 0].reshape(-1, 7).mean(axis=1) for band in found)
    return {
        "rise": float(max(np.diff(energies).max(), 0) / energies[0]),
        "energy": float(energies[-1] / energies[0] - whole[-1] / whole[0]),
        "volume": float(np.abs(found["auto"][:, 1] / found["auto"][0, 1] - 1).max()),
    }

"""The cases that only SPH has. Each returns its measurements by name, in SI units or as fractions."""

from typing import Any

import numpy as np
from spindrift.runtime import kernels

from .liquid import GRAVITY
from .running import Run, Table, box, last_of, tank

SPH = {"solver": "sph"}


def still_column(resolution: int, **sph: Any) -> dict[str, float]:
    """A column 0.6 m deep and 0.4 m wide, over its second second: the error in how fast the pressure rises with
    depth and in the mean pressure, the mean compression and the RMS speed."""
    tables: Table = {"domain": SPH, "sph": sph, "output": {"surface": False, "particles": True}}
    run = Run(tank([0.4, 0.4, 0.8], resolution, 49, emitter=[box([0, 0, 0], [0.4, 0.4, 0.6])], **tables))
    rows = []
    for points in (outputs.particles for outputs in run.outputs()):
        count, height, pressure = len(points.positions), points.positions[:, 2], points.attributes["pressure"] / 1000
        compression = np.maximum(run.solver.state.density.to_numpy()[:count] - 1, 0).mean()
        speed = np.sqrt(np.mean(np.sum(points.velocities**2, axis=1)))
        slope, mean = -np.polyfit(height, pressure, 1)[0] / GRAVITY, pressure.mean() / (GRAVITY * 0.3)
        rows.append([slope - 1, mean - 1, compression, speed])
    return dict(zip(("gradient", "pressure", "compression", "speed"), np.mean(rows[24:], axis=0).tolist(), strict=True))


def stretched_patch(*, corrected: bool) -> dict[str, float]:
    """A weightless cube that is pulled apart: the share of its particles that end within 0.4 spacings of another."""
    sph = {"pressure": "wcsph", "kernel": "cubic", "free_surface": "tension", "tensile_correction": corrected}
    cube = box([0.3125] * 3, [0.6875] * 3)
    run = Run(tank([1, 1, 1], 16, 9, emitter=[cube], gravity=[0, 0, 0], domain=SPH, sph=sph))
    next(frames := run.particles())
    particles = run.solver.liquid.particles
    place = kernels.read(particles.now.position, particles.count) - 8
    # Spinning stretches it steadily, as in the usual test of a square patch.
    kernels.write(particles.now.velocity, np.cross([0, 0, 4], place))
    run.solver.history.sound_speed = 10 * 4 * 3 * 2**0.5
    positions = last_of(frames).positions / (run.cell_size / 2)
    distances = np.linalg.norm(positions[:, None] - positions, axis=2) + 9 * np.eye(len(positions))
    return {"clumped": float(np.mean(distances.min(axis=1) < 0.4))}

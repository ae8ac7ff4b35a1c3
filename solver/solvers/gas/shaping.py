"""Disturbance and shredding: random pushes that break up smooth caps, and tear flames into tongues.

Their pattern has a size in metres and changes with simulated time, so the resolution and the substeps do not alter it.
"""

import math

import numpy as np
import quadrants as qd

from ...grid.layout import Grid, cell_of
from ...grid.noise import PERIOD, WAVELENGTH, noise_at
from ...grid.runs import count, span
from ...runtime.kernels import Array, Static, Vec3, Vec3s, Vec4, Vec4s, kernel, ramp
from ...runtime.timing import timed
from ...scene.settings import STANDARD_GRAVITY, Gas
from .advect import centre_velocity
from .fields import Fields
from .forces import mean_content
from .voxels import DENSITY, FUEL, HEAT, Tiles, Voxels, near_tiles

_OCTAVES = 3
# In cells: the grid cannot show smaller lumps.
_SMALLEST = 1.5


@timed("forces")
def disturb(
    grid: Grid, fields: Fields, voxels: Voxels, noise: Array, gas: Gas, span: tuple[float, float], cell_size: float
) -> None:
    """Add to the fields' `force`. The `span` is the substep's start and length."""
    (time, dt), lifetime = span, math.sqrt(gas.disturbance_size / STANDARD_GRAVITY)
    size = max(gas.disturbance_size / cell_size, _SMALLEST)
    shift = np.random.RandomState(int(time / lifetime) % 2**32).uniform(0, PERIOD, 3)
    weights = np.clip(size / 2.0 ** np.arange(_OCTAVES) / _SMALLEST - 0.5, 0, 1) / 1.5 ** np.arange(_OCTAVES)
    rates = np.minimum(np.array([gas.disturbance, gas.shredding]) / lifetime, 0.5 / dt)
    pattern = noise, np.append(shift, WAVELENGTH / (2 * size)), weights / np.linalg.norm(weights)
    _disturb(grid, fields, voxels.tiles, voxels.content, *pattern, *rates.tolist(), gas.ignition, dt, grid.axes)


@kernel
def _disturb(
    grid: Grid,
    fields: Fields,
    tiles: Tiles,
    content: Vec4s,
    noise: Vec3s,
    frame: Vec4,
    weights: Vec3,
    disturbance: float,
    shredding: float,
    ignition: float,
    dt: float,
    axes: Static,
) -> None:
    """Both turn the gas's motion through the air, and keep its speed. So they add no energy, and still gas rests."""
    for run in range(count(fields.active)):
        first, last = span(fields.active, run)
        start = cell_of(grid, first)
        for cell in range(first, qd.select(near_tiles(tiles, start, last - first), last, first)):
            place = cell_of(grid, cell)
            mean = mean_content(tiles, content, place, ignition)
            seen = mean[DENSITY] + mean[HEAT]
            rate = disturbance * ramp(seen, 0.001, 0.02) * (1.0 - ramp(seen, 0.2, 1.0)) + shredding * mean[FUEL]
            if rate * fields.fill[cell] > 0.0:
                lumps = Vec3(0.0)
                for octave in qd.static(range(_OCTAVES)):
                    if weights[octave] > 0.0:
                        lumps += weights[octave] * noise_at(noise, frame.xyz + (1 << octave) * frame.w * (place + 0.5))
                velocity = centre_velocity(grid, fields.velocity, first, cell, axes)
                velocity -= centre_velocity(grid, fields.ambient, first, cell, axes)
                turned = velocity + rate * dt * velocity.norm() * lumps
                change = turned * velocity.norm() / (turned.norm() + 1e-9) - velocity
                for axis in qd.static(range(axes)):
                    index = axis * grid.size + cell
                    fields.force[index] = fields.force[index] + change[axis] / dt

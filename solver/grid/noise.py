"""Smooth noise that repeats, in a table that is the same on every machine."""

import numpy as np
import quadrants as qd

from ..runtime import kernels
from ..runtime.kernels import Array, Int3, Vec3, Vec3s, func, zeros
from .layout import corner_offset, corner_weight

PERIOD = 32
WAVELENGTH = 8.0
"""Of the strongest waves, in entries of the table."""


def make_noise(seed: int = 0) -> Array:
    """Three independent channels, each with a standard deviation of 1."""
    white = np.random.RandomState(1 + seed).standard_normal((3, PERIOD, PERIOD, PERIOD))
    waves = np.linalg.norm(np.meshgrid(*[np.fft.fftfreq(PERIOD)] * 3, indexing="ij"), axis=0) * WAVELENGTH
    band = np.fft.ifftn(np.fft.fftn(white, axes=(1, 2, 3)) * waves**2 * np.exp(-2 * waves**2), axes=(1, 2, 3)).real
    table = zeros(Vec3, PERIOD**3)
    kernels.write(table, band.reshape(3, -1).T / band.std())
    return table


@func
def noise_at(table: Vec3s, place: Vec3) -> Vec3:
    base = qd.floor(place, qd.i32)
    total = Vec3(0.0)
    for corner in qd.static(range(8)):
        entry = ((base + corner_offset(corner)) & (PERIOD - 1)).dot(Int3(1, PERIOD, PERIOD * PERIOD))
        total += corner_weight(place - base, corner) * table[entry]
    return total

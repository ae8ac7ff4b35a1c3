"""Stable Fluids (Stam 1999) as tutorials write it in NumPy: the benchmark's peer for flat domains."""

import time

import numpy as np


def _project(u: np.ndarray, v: np.ndarray) -> None:
    divergence, pressure = (u[2:, 1:-1] - u[:-2, 1:-1] + v[1:-1, 2:] - v[1:-1, :-2]) / 2, np.zeros_like(u)
    for _ in range(30):
        around = pressure[2:, 1:-1] + pressure[:-2, 1:-1] + pressure[1:-1, 2:] + pressure[1:-1, :-2]
        pressure[1:-1, 1:-1] = (around - divergence) / 4
    u[1:-1, 1:-1] -= (pressure[2:, 1:-1] - pressure[:-2, 1:-1]) / 2
    v[1:-1, 1:-1] -= (pressure[1:-1, 2:] - pressure[1:-1, :-2]) / 2


def _advect(fields: list[np.ndarray], u: np.ndarray, v: np.ndarray) -> list[np.ndarray]:
    x, y = (
        np.clip(place - speed, 0, len(u) - 1.001)
        for place, speed in zip(np.indices(u.shape, u.dtype), (u, v), strict=True)
    )
    i, j, s, t = x.astype(int), y.astype(int), x % 1, y % 1
    return [
        (1 - s) * ((1 - t) * f[i, j] + t * f[i, j + 1]) + s * ((1 - t) * f[i + 1, j] + t * f[i + 1, j + 1])
        for f in fields
    ]


def seconds_per_step(cells: int, steps: int = 40) -> float:
    """With a velocity and three dyes, in 32-bit floats."""
    fields = [np.zeros((cells, cells), np.float32) for _ in range(5)]
    jet = np.s_[9 * cells // 20 : 11 * cells // 20, cells // 10 : cells // 5]
    start = time.perf_counter()
    for _ in range(steps):
        for field in fields[1:]:
            field[jet] = 3
        _project(*fields[:2])
        fields = _advect(fields, *fields[:2])
    return (time.perf_counter() - start) / steps

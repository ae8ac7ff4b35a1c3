"""Landscapes for whoever has none. Water stands at z = 0. `metre` is the scene's units in one."""

import numpy as np

Mesh = tuple[np.ndarray, np.ndarray]


def _lumps(x: np.ndarray, y: np.ndarray, size: float, seed: int) -> np.ndarray:
    """Smooth noise of about ±1."""
    angles, phases, sizes = np.random.RandomState(seed).uniform(0, 2 * np.pi, (3, 8, 1, 1))
    return np.sin((x * np.cos(angles) + y * np.sin(angles)) * (3 + sizes) / size + phases).sum(axis=0) / 3


def _mesh(x: np.ndarray, y: np.ndarray, z: np.ndarray, metre: float) -> Mesh:
    first = np.arange(x.size).reshape(x.shape)[:-1, :-1].ravel()
    faces = first[:, None] + [0, x.shape[1], x.shape[1] + 1, 1]
    return metre * np.column_stack([x.ravel(), y.ravel(), z.ravel()]), faces


def beach(metre: float) -> Mesh:
    x, y = np.meshgrid(np.linspace(-60, 40, 101), 9 * np.sinh(np.linspace(-4.2, 4.2, 121)), indexing="ij")
    return _mesh(x, y, np.maximum(x, 0.4 * x - 22) / 13 + 0.09 * _lumps(x, y, 14, 1) + 0.02 * _lumps(x, y, 4, 2), metre)


def river(metre: float) -> Mesh:
    x, y = np.meshgrid(np.linspace(-9, 9, 181), np.linspace(-6, 6, 121), indexing="ij")
    z = 1.0 - 1.6 * np.exp(-(((y - 0.5 * np.sin(x / 3)) / 3.2) ** 4)) + 0.05 * _lumps(x, y, 1.5, 3)
    for east, north, radius, height in np.random.RandomState(4).uniform(
        (-4.5, -2.2, 0.3, 0.4), (3, 2.2, 0.6, 0.95), (11, 4)
    ):
        z = np.maximum(
            z, -0.6 + height * (1 - (np.hypot(x - east, y - north) / radius) ** 4) + 0.04 * _lumps(x, y, 0.7, 5)
        )
    return _mesh(x, y, z, metre)


def cliff(metre: float) -> Mesh:
    """Its rows are closest on the face, which then gets its ledges from the side."""
    across, y = np.meshgrid(np.linspace(-3.45, 2.6, 150), np.linspace(-4.5, 4.5, 130), indexing="ij")
    edge = 0.41 * np.sinh(across) - 0.2
    x = edge + 1.2 - np.exp(-((edge / 1.6) ** 2)) * (0.04 * y**2 + 0.2 * _lumps(0 * y, y, 2.2, 6))
    ledges = 2.9 / (1 + np.exp(-14 * edge)) + 1.3 / (1 + np.exp(-12 * (edge + 0.5)))
    banks = (1 - np.exp(-((y / 1.7) ** 4))) * 0.8 / (1 + np.exp(-9 * edge))
    basin = 1.4 / (1 + np.exp(-4 * (np.hypot(np.minimum(x + 1.3, 0) / 0.95, y) - 3.7)))
    z = np.maximum(ledges + banks, basin) - 1.0 + 0.06 * _lumps(x, y, 1.1, 7) + 0.025 * _lumps(x, y, 0.45, 8)
    crags = sum(0.09 * size * np.abs(_lumps(y, 1.8 * z, 2 * size, 9)) for size in (1.6, 0.7, 0.3))
    return _mesh(x - crags * np.exp(-((edge / 0.8) ** 2)), y, z, metre)

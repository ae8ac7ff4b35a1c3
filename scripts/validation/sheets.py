"""Cases of sheets, and of a surface in slow motion. Each returns its measurements by name."""

import numpy as np
from spindrift.mesh.topology import area_vectors
from spindrift.scene.frames import Points

from .running import Run, box, enclosed_volume, tank

_CELLS = 40


def surface_of(cells: np.ndarray, velocity: tuple[float, ...] = (0, 0, 0)) -> Points:
    """Of particles at these places in a grid whose cells are 1 m wide."""
    run = Run(tank([_CELLS] * 3, _CELLS, 1, emitter=[box([0, 0, 0], [2, 2, 2])]))
    run.simulate()
    run.solver.liquid.put(cells, np.tile(velocity, (len(cells), 1)), np.empty(0), {})
    return run.surface()


def strewn_disc(density: float, seed: int, radius: float = 12.0) -> tuple[np.ndarray, np.ndarray]:
    """So many particles on a square cell, as a flow leaves them that has stretched a fill. Also the disc's normal."""
    chance, spacing = np.random.default_rng(seed), density**-0.5
    axes = np.linalg.qr(chance.normal(size=(3, 3)))[0]
    flat = spacing * np.mgrid[-40:40, -40:40].reshape(2, -1).T
    flat = flat + chance.uniform(-0.5, 0.5, flat.shape) * spacing
    flat = flat[np.linalg.norm(flat, axis=1) < radius]
    return _CELLS / 2 + np.column_stack([flat, chance.normal(0, 0.1, len(flat))]) @ axes, axes[2]


def sheet(density: float, seed: int = 0) -> dict[str, float]:
    """The share of `strewn_disc` that the surface covers, its number of holes, and the error in its volume."""
    cells, normal = strewn_disc(density, seed)
    surface = surface_of(cells)
    assert surface.triangles is not None
    shadow = np.abs(area_vectors(surface.positions, surface.triangles) @ normal).sum()
    return {
        "cover": float(shadow / 2 / (np.pi * 12**2)),
        "euler": len(surface.positions) - len(surface.triangles) / 2,
        "volume": enclosed_volume(surface) / (len(cells) / 8) - 1,
    }

"""Where the sea's particles are put: under its surface, over the ground, and outside hulls. No kernels."""

import numpy as np

from ...colliders.obstacle import Obstacle
from ...mesh import columns, lattice
from ...scene.tank import Tank, centres
from ...sources.emission import Sites

# Which of a cell's four columns of sites gains a particle first as the surface rises, as [y, x].
_DITHER = np.array([[1, 5], [7, 3]]) / 8


def ground_under(tank: Tank, obstacles: list[Obstacle]) -> np.ndarray:
    """As [y, x]: the height of the open meshes that stand still, dip into the sea and reach the tank's sides.

    They are landscapes. As sheets they have no inside, so the sea would fill the space under them too.
    """
    cells = np.array(tank.space.cells)
    ground = np.full(cells[0] * cells[1], -1.0)
    for obstacle in (one for one in obstacles if one.body.mesh.still and not one.density):
        vertices, rows = obstacle.body.at(0.0), obstacle.rows
        if len(sheets := rows[rows[:, 4] == 0, :3]):
            low, high = vertices[sheets].min(axis=(0, 1)), vertices[sheets].max(axis=(0, 1))
            if low[2] < tank.level and (np.any(low[:2] < 1) or np.any(high[:2] > cells[:2] - 1)):
                found = columns.pierce(vertices - [0.5, 0.5, 0], sheets, cells)
                lowest = np.full(len(ground), np.inf)
                np.minimum.at(lowest, found.column, found.height)
                ground = np.where(np.isfinite(lowest), np.maximum(ground, lowest), ground)
    return ground.reshape(cells[:2]).T


def sites_of_sea(tank: Tank, time: float, ground: np.ndarray, is_filled: np.ndarray) -> Sites:
    """In the columns that `is_filled` marks, as [y, x]. They are at rest."""
    shape = lattice.shape_of(tank.space.extent)
    y, x = np.nonzero(is_filled.repeat(2, axis=0).repeat(2, axis=1))
    heights = tank.heights(time, centres(tank.space.cells[0], 2), centres(tank.space.cells[1], 2))[y, x]
    tops, bottoms = 2 * heights - _DITHER[y & 1, x & 1], 2 * _between(ground)[y, x] - 0.5
    layers = range(min(int(tops.max(initial=0)) + 1, shape[2]))
    keys = np.concatenate([(x + shape[0] * (y + shape[1] * z))[(bottoms < z) & (z < tops)] for z in layers])
    return Sites(keys, np.broadcast_to(np.zeros(3, np.float32), (len(keys), 3)))


def _between(heights: np.ndarray) -> np.ndarray:
    """From the cells' centres to those of their halves."""
    for _ in range(2):
        padded = np.pad(heights, ((1, 1), (0, 0)), "reflect", reflect_type="odd")
        halves = [0.75 * heights + 0.25 * other for other in (padded[:-2], padded[2:])]
        heights = np.stack(halves, axis=1).reshape(-1, heights.shape[1]).T
    return heights

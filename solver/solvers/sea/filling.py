"""Where the sea's particles are put: under its surface, over the ground, and outside hulls. No kernels."""

import numpy as np

from ...colliders.obstacle import Obstacle
from ...mesh import columns, lattice
from ...scene.tank import Tank, halved
from ...sources.emission import Sites

# Which of a cell's four columns of sites gains a particle first as the surface rises, as [y, x].
_DITHER = np.array([[1, 5], [7, 3]]) / 8


def ground_under(tank: Tank, obstacles: list[Obstacle]) -> tuple[np.ndarray, np.ndarray]:
    """As [y, x]: the height of the landscapes, and that of the bed, which includes solids that stand on the floor.

    A landscape is an open mesh that stands still, dips into the sea and ends nowhere in the tank. As a sheet it has no
    inside, so the sea would fill the space under it too. A sheet that water can get round must have water under it.
    """
    cells, sheets = np.array(tank.space.cells), []
    bed = np.full(cells[:2], -np.inf)
    for obstacle in (one for one in obstacles if one.body.mesh.still and not one.density):
        vertices, rows = obstacle.body.at(0.0) - [0.5, 0.5, 0], obstacle.rows
        low, high = vertices.min(axis=0), vertices.max(axis=0)
        if low[2] < tank.level and (np.any(low[:2] < 0.5) or np.any(high[:2] > cells[:2] - 1.5)):
            found = columns.pierce(vertices, rows[:, :3], cells)
            is_sheet, (sheet, bottom, top) = rows[found.triangle, 4] == 0, np.full((3, bed.size), np.nan)
            np.fmin.at(sheet, found.column[is_sheet], found.height[is_sheet])
            np.fmin.at(bottom, found.column, found.height)
            np.fmax.at(top, found.column, found.height)
            bed = np.fmax(bed, np.reshape(np.where(bottom < 1, top, sheet), bed.shape))
            sheets.append(sheet.reshape(bed.shape))
    while True:
        ground = np.fmax.reduce([np.full(bed.shape, -1.0), *sheets])
        if len(sealed := [sheet for sheet in sheets if not _has_gap(sheet, ground)]) == len(sheets):
            return ground.T, bed.T
        sheets = sealed


def _has_gap(sheet: np.ndarray, ground: np.ndarray) -> bool:
    """Whether a sheet ends more than a cell above the floor, or above the other ground beside it."""
    beyond = np.pad(np.where(np.isnan(sheet), np.maximum(ground, 0), np.inf), 1, constant_values=np.inf)
    lowest = np.min([beyond[2:, 1:-1], beyond[:-2, 1:-1], beyond[1:-1, 2:], beyond[1:-1, :-2]], axis=0)
    return bool((sheet > lowest + 1).any())


def sites_of_sea(tank: Tank, time: float, ground: np.ndarray, is_filled: np.ndarray) -> Sites:
    """In the columns that `is_filled` marks, as [y, x]. They are at rest."""
    shape = lattice.shape_of(tank.space.extent)
    y, x = np.nonzero(is_filled.repeat(2, axis=0).repeat(2, axis=1))
    heights = tank.heights(time, fine=True)[y, x]
    tops, bottoms = 2 * heights - _DITHER[y & 1, x & 1], 2 * halved(ground)[y, x] - 0.5
    layers = range(min(int(tops.max(initial=0)) + 1, shape[2]))
    keys = np.concatenate([(x + shape[0] * (y + shape[1] * z))[(bottoms < z) & (z < tops)] for z in layers])
    return Sites(keys, np.broadcast_to(np.zeros(3, np.float32), (len(keys), 3)))

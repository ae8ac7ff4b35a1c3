"""The `scatter` grid: the light of the flames, spread out as soot would spread it."""

import numpy as np
import quadrants as qd

from ...grid.layout import Grid, cell_of
from ...grid.runs import count, span
from ...grid.tiling import Tiling
from ...runtime.kernels import Floats, Vec4, Vec4s, kernel
from .blur import Blur, between_cells
from .fields import Fields
from .forces import mean_content
from .voxels import FUEL, Tiles, Voxels, chosen_voxel, voxel_of, voxels_per_cell


class Scatter:
    def __init__(self, tiling: Tiling, fields: Fields) -> None:
        self._grid, self._fields, self._blur, self._light = (
            tiling.grid,
            fields,
            Blur(tiling, fields),
            tiling.array(Vec4),
        )

    def values(self, voxels: Voxels, aperture: Floats, ignition: float, width: float) -> np.ndarray:
        """By live tile and voxel, from 0 to 1: the mean of a blur that is `width` cells wide and of a narrow one."""
        live, grid, light = voxels.find_live()[0], self._grid, self._light
        rows = np.zeros((2, len(live) * voxels.tile_size), np.float32)
        if len(live):
            _shine(grid, self._fields, voxels.tiles, voxels.content, ignition, light)
            for row, share in zip(rows, (0.35, 0.94), strict=True):
                self._blur.spread(light, aperture, share * width)
                _gather(grid, voxels.tiles, light, live, row)
        return rows.mean(axis=0).reshape(len(live), voxels.tile_size)


@kernel
def _shine(grid: Grid, fields: Fields, tiles: Tiles, content: Vec4s, ignition: float, light: Vec4s) -> None:
    for cell in range(grid.size):
        light[cell] = Vec4(0.0)
    for run in range(count(fields.active)):
        first, last = span(fields.active, run)
        for cell in range(first, last):
            if fields.fill[cell] > 0.0:
                light[cell] = Vec4(
                    mean_content(tiles, content, cell_of(grid, cell), ignition)[FUEL] ** 2, 0.0, 0.0, 0.0
                )


@kernel
def _gather(grid: Grid, tiles: Tiles, light: Vec4s, chosen: qd.types.NDArray, row: qd.types.NDArray) -> None:
    for i in range(row.shape[0]):
        place = (voxel_of(tiles, chosen_voxel(tiles, chosen, i)) + 0.5) / voxels_per_cell(tiles)
        row[i] = between_cells(grid, light, place - 0.5, 3, False).x

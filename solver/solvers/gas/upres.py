"""Up-res: a finer simulation that is held to a coarse bake in all that the coarse one could show.

After each frame both are blurred alike. The difference is added to the velocity, and the ratio scales the content. What
is smaller than the blur is left to the simulation.
"""

import numpy as np
import quadrants as qd

from ...grid.layout import Grid, cell_of, neighbour
from ...grid.leaves import Grids, Leaves, layers_of, leaves_at, places_of, trilinear, uploaded_layer
from ...grid.runs import count, span
from ...grid.tiling import Tiling
from ...runtime.kernels import Floats, Static, Vec3, Vec4, Vec4s, kernel
from ...runtime.timing import timed
from ...scene.space import Space
from .advect import centre_velocity
from .blur import Blur, between_cells
from .fields import Fields
from .forces import mean_content
from .voxels import Tiles, Voxels, stored, voxel_of, voxels_per_cell

# In the coarse bake's cells: the blur's standard deviation.
_BLUR = 1.0
# The most by which a frame scales the content, up or down.
_FACTOR = 2.0


class Upres:
    def __init__(self, tiling: Tiling, fields: Fields, space: Space) -> None:
        self._grid, self._fields, self._space, self._blur = tiling.grid, fields, space, Blur(tiling, fields)
        self._lag, self._amounts = tiling.array(Vec4), tiling.array(Vec4)
        """Over cells: the coarse velocity less the fine, and its weight; the coarse smoke and heat, and the fine."""

    @timed("guides")
    def follow(self, grids: Grids, cell_size: float, voxels: Voxels, aperture: Floats) -> None:
        """The `grids` are the coarse bake's of this frame, and `cell_size` is that bake's."""
        grid, fields = self._grid, self._fields
        grids = {name: grids[name] for name in grids.keys() & {"density", "temperature", "velocity"}}
        layers = layers_of(grids, places := places_of(grids))
        to_voxels = np.linalg.inv(grids["density"].to_world) @ self._space.to_world
        coarse = leaves_at(places), uploaded_layer(layers["scalars"]), uploaded_layer(layers["velocity"])
        frames = np.append(to_voxels[:3, 3], to_voxels[0, 0]), *self._space.to_grid[:3, :3]
        _compare(grid, fields, voxels.tiles, voxels.content, *coarse, *frames, self._lag, self._amounts)
        for values in (self._lag, self._amounts):
            self._blur.spread(values, aperture, _BLUR * cell_size / self._space.cell_size)
        _steer(grid, fields, aperture, self._lag, *grid.form)
        layer = voxels.colour or voxels.spare
        _scale(
            grid, voxels.tiles, self._amounts, "temperature" in grids, voxels.content, layer, voxels.colour is not None
        )


@kernel
def _compare(
    grid: Grid,
    fields: Fields,
    tiles: Tiles,
    content: Vec4s,
    leaves: Leaves,
    scalars: Vec4s,
    velocities: Vec4s,
    frame: Vec4,
    x: Vec3,
    y: Vec3,
    z: Vec3,
    lag: Vec4s,
    amounts: Vec4s,
) -> None:
    """The `frame` is the shift and the scale from cells to coarse voxels. `x`, `y` and `z` take a vector to cells."""
    for cell in range(grid.size):
        lag[cell], amounts[cell] = Vec4(0.0), Vec4(0.0)
    for run in range(count(fields.active)):
        first, last = span(fields.active, run)
        for cell in range(first, last):
            if fields.fill[cell] > 0.0:
                point = frame.xyz + frame.w * (cell_of(grid, cell) + 0.5)
                flow, own = trilinear(leaves, velocities, point), centre_velocity(grid, fields.velocity, first, cell, 3)
                lag[cell] = Vec4(Vec3(x.dot(flow.xyz), y.dot(flow.xyz), z.dot(flow.xyz)) - flow.w * own, flow.w)
                fine = mean_content(tiles, content, cell_of(grid, cell), 0.0)
                amounts[cell] = Vec4(trilinear(leaves, scalars, point).xy, fine.xy)


@kernel
def _steer(grid: Grid, fields: Fields, aperture: Floats, lag: Vec4s, axes: Static, wrapped: Static) -> None:
    for run in range(count(fields.active)):
        first, last = span(fields.active, run)
        for cell in range(first, last):
            for axis in qd.static(range(axes)):
                face, total = axis * grid.size + cell, lag[cell] + lag[neighbour(grid, first, cell, axis, 0, wrapped)]
                if aperture[face] > 0.0:
                    fields.velocity[face] = fields.velocity[face] + total[axis] / qd.max(total.w, 1.0)


@kernel
def _scale(
    grid: Grid, tiles: Tiles, amounts: Vec4s, has_heat: int, content: Vec4s, colour: Vec4s, coloured: int
) -> None:
    """Fuel goes with heat, so that a flame's life stays."""
    first, last = stored(tiles)
    for index in range(first, last):
        if content[index].xyz.max() > 0.0:
            place = (voxel_of(tiles, index) + 0.5) / voxels_per_cell(tiles)
            near = between_cells(grid, amounts, place - 0.5, 3, False) + 1e-4
            smoke, heat = qd.math.clamp(near.xy / near.zw, 1.0 / _FACTOR, _FACTOR)
            heat = qd.select(has_heat, heat, 1.0)
            content[index] = content[index] * Vec4(smoke, heat, heat, 1.0)
            if coloured:
                colour[index] = colour[index] * smoke

"""The voxels as volumes, or as an image if the grid is flat."""

import numpy as np
import quadrants as qd

from ..geometry.passages import Passages
from ..geometry.sides import CUT, Sides, byte_of
from ..geometry.solids import Solids
from ..geometry.space import Space
from ..grid.layout import Grid, in_grid, index_of
from ..kernels import Floats, Int3, Vec3, Vec4s, kernel
from ..scene.frames import Volume
from ..scene.motion import affine
from ..scene.shading import shade_image
from .advect import centre_velocity
from .emit import beyond_wall
from .voxels import DENSITY, FUEL, SIDE, Tiles, Voxels, chosen_voxel, put_row, voxel_of, voxels_per_cell

# Less than this is left out of the files.
_INVISIBLE = 1e-3


def _read(voxels: Voxels, solids: Solids, names: list[str]) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """The tiles' first voxels, and at least the named channels, by tile and voxel."""
    live = voxels.find_live()

    def shown(layer: Vec4s, width: int) -> np.ndarray:
        rows = np.empty((len(live) * voxels.tile_size, width), np.float32)
        if len(live):
            _show(solids.grid, voxels.tiles, solids.sides, solids.passages, layer, live, rows)
        return rows.reshape(len(live), voxels.tile_size, width)

    content = shown(voxels.content, 3 if "flame" in names else 2 if "temperature" in names else 1)
    channels = dict(zip(("density", "temperature"), np.moveaxis(content, -1, 0), strict=False))
    if "flame" in names:
        channels["flame"] = np.sqrt(np.where(content[..., FUEL] > _INVISIBLE, np.minimum(content[..., FUEL], 1), 0))
    if voxels.colour is not None:
        channels["color"] = np.minimum(shown(voxels.colour, 3) / np.maximum(content[..., DENSITY, None], 1e-9), 1)
    return voxels.tiles.place.to_numpy()[live], channels


def volumes(voxels: Voxels, solids: Solids, velocity: Floats, space: Space, names: list[str]) -> list[Volume]:
    origins, channels = _read(voxels, solids, names)
    detail, made = voxels.tiles.detail, []
    for name in names:
        if name == "velocity":
            made.append(_velocity(solids.grid, velocity, space, origins, detail))
            continue
        # Colour reaches further than density, or the edges would be interpolated towards black.
        active = channels[name] > _INVISIBLE if name != "color" else channels["density"] > 0.01 * _INVISIBLE
        to_world = space.to_world @ affine(np.eye(3) / detail, np.full(3, 0.5 / detail))
        made.append(Volume(name, to_world, origins, channels[name], active))
    return made


def _velocity(grid: Grid, velocity: Floats, space: Space, origins: np.ndarray, detail: int) -> Volume:
    """On the coarse grid, in the tiles of 8×8×8 cells that reach what is seen."""
    corners = (origins[:, None] + (SIDE - 1) * np.indices((2, 2, 2)).reshape(3, -1).T) // (SIDE * detail)
    reached = np.zeros(np.array(space.cells) // SIDE + 2, bool)
    reached[*corners.T] = True
    first = np.ascontiguousarray(SIDE * np.argwhere(reached), np.int32)
    values = np.empty((len(first), SIDE**3, 3), np.float32)
    if len(first):
        _gather_velocity(grid, velocity, first, *space.to_world[:3, :3].T, values.reshape(-1, 3))
    x, y, z = (first[:, axis, None] + np.arange(SIDE) < space.cells[axis] for axis in range(3))
    inside = (z[:, :, None, None] & y[:, None, :, None] & x[:, None, None]).reshape(len(first), SIDE**3)
    return Volume("velocity", space.to_world @ affine(np.eye(3), np.full(3, 0.5)), first, values, inside)


def image(voxels: Voxels, solids: Solids) -> np.ndarray:
    """RGBA bytes, top row first."""
    origins, channels = _read(voxels, solids, ["flame"])
    pixels = np.zeros((voxels.across[1], voxels.across[0], SIDE, SIDE, 4), np.uint8)
    shaded = shade_image(channels["density"], channels["flame"], channels.get("color"))
    pixels[origins[:, 1] // SIDE, origins[:, 0] // SIDE] = shaded.reshape(-1, SIDE, SIDE, 4)
    whole = pixels.transpose(0, 2, 1, 3, 4).reshape(SIDE * voxels.across[1], -1, 4)
    return whole[: voxels.counts[1], : voxels.counts[0]][::-1]


@kernel
def _show(
    grid: Grid,
    tiles: Tiles,
    sides: Sides,
    passages: Passages,
    layer: Vec4s,
    chosen: qd.types.NDArray,
    rows: qd.types.NDArray,
) -> None:
    """A cell that a thin wall divides shows all its content on its own side."""
    for row in range(rows.shape[0]):
        index = chosen_voxel(tiles, chosen, row)
        voxel, values = voxel_of(tiles, index), qd.max(layer[index], 0.0)
        if values.max() > 0.0 and tiles.detail > 1:
            cell = index_of(grid, qd.cast((voxel + 0.5) / voxels_per_cell(tiles), qd.i32))
            if sides.kind[cell] == CUT:
                kept = 8
                for corner in range(8):
                    side = byte_of(sides.of_lattice[cell], corner)
                    kept -= qd.select(side != 0 and side & passages.side[cell] == 0, 1, 0)
                values *= qd.select(beyond_wall(grid, tiles, sides, passages, voxel), 0.0, 8.0 / qd.max(kept, 2))
        put_row(rows, row, values)


@kernel
def _gather_velocity(
    grid: Grid, velocity: Floats, first: qd.types.NDArray, x: Vec3, y: Vec3, z: Vec3, values: qd.types.NDArray
) -> None:
    """`x`, `y` and `z` are the grid's axes in the world."""
    for index in range(values.shape[0]):
        tile = index >> 9
        cell = Int3(first[tile, 0], first[tile, 1], first[tile, 2]) + Int3(
            index & 7, (index >> 3) & 7, (index >> 6) & 7
        )
        found = Vec3(0.0)
        if in_grid(grid, cell):
            found = centre_velocity(grid, velocity, index_of(grid, cell), 3)
        for k in qd.static(range(3)):
            values[index, k] = found.dot(Vec3(x[k], y[k], z[k]))

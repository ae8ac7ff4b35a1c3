"""The voxels as volumes, or as an image if the grid is flat."""

import numpy as np
import quadrants as qd

from ..geometry.passages import Passages
from ..geometry.sides import CUT, Sides, byte_of
from ..geometry.solids import Solids
from ..geometry.space import Space
from ..grid.layout import Grid, in_grid, index_of
from ..kernels import Floats, Int3, Vec4, Vec4s, kernel
from ..scene.frames import Volume
from ..scene.motion import affine
from ..scene.shading import shade_image
from .advect import centre_velocity
from .emit import beyond_wall
from .voxels import DENSITY, FUEL, HEAT, SIDE, Tiles, Voxels, stored, voxel_of, voxels_per_cell

# Less than this is left out of the files.
_INVISIBLE = 1e-3


def _read(voxels: Voxels, solids: Solids) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """The tiles' first voxels, and each channel by tile and voxel."""
    layers, live = [], voxels.find_live()
    for layer in voxels.layers():
        _show(solids.grid, voxels.tiles, solids.sides, solids.passages, getattr(voxels, layer), voxels.spare)
        layers.append(voxels.read(voxels.spare, live))
    content = layers[0]
    channels = {"density": content[..., DENSITY], "temperature": content[..., HEAT]}
    channels["flame"] = np.sqrt(np.where(content[..., FUEL] > _INVISIBLE, np.minimum(content[..., FUEL], 1), 0))
    if len(layers) > 1:
        channels["color"] = np.minimum(layers[1][..., :3] / np.maximum(content[..., DENSITY, None], 1e-9), 1)
    return voxels.tiles.place.to_numpy()[live], channels


def volumes(voxels: Voxels, solids: Solids, velocity: Floats, space: Space, names: list[str]) -> list[Volume]:
    origins, channels = _read(voxels, solids)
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
    first = np.ascontiguousarray(SIDE * np.unique(corners.reshape(-1, 3), axis=0), np.int32)
    values = np.empty((len(first) * SIDE**3, 4), np.float32)
    if len(first):
        _gather_velocity(grid, velocity, first, values)
    leaves = values.reshape(len(first), SIDE**3, 4)
    world = leaves[..., :3] @ space.to_world[:3, :3].T.astype(np.float32)
    return Volume("velocity", space.to_world @ affine(np.eye(3), np.full(3, 0.5)), first, world, leaves[..., 3] > 0)


def image(voxels: Voxels, solids: Solids) -> np.ndarray:
    """RGBA bytes, top row first."""
    origins, channels = _read(voxels, solids)
    pixels = np.zeros((voxels.across[1], voxels.across[0], SIDE, SIDE, 4), np.uint8)
    shaded = shade_image(channels["density"], channels["flame"], channels.get("color"))
    pixels[origins[:, 1] // SIDE, origins[:, 0] // SIDE] = shaded.reshape(-1, SIDE, SIDE, 4)
    whole = pixels.transpose(0, 2, 1, 3, 4).reshape(SIDE * voxels.across[1], -1, 4)
    return whole[: voxels.counts[1], : voxels.counts[0]][::-1]


@kernel
def _show(grid: Grid, tiles: Tiles, sides: Sides, passages: Passages, layer: Vec4s, shown: Vec4s) -> None:
    """A cell that a thin wall divides shows all its content on its own side."""
    first, last = stored(tiles)
    for index in range(first, last):
        voxel, values = voxel_of(tiles, index), qd.max(layer[index], 0.0)
        if values.max() > 0.0 and tiles.detail > 1:
            cell = index_of(grid, voxel // voxels_per_cell(tiles))
            if sides.kind[cell] == CUT:
                kept = 8
                for corner in range(8):
                    side = byte_of(sides.of_lattice[cell], corner)
                    kept -= qd.select(side != 0 and side & passages.side[cell] == 0, 1, 0)
                values *= qd.select(beyond_wall(grid, tiles, sides, passages, voxel), 0.0, 8.0 / qd.max(kept, 2))
        shown[index] = values


@kernel
def _gather_velocity(grid: Grid, velocity: Floats, first: qd.types.NDArray, values: qd.types.NDArray) -> None:
    for index in range(values.shape[0]):
        tile = index >> 9
        cell = Int3(first[tile, 0], first[tile, 1], first[tile, 2]) + Int3(
            index & 7, (index >> 3) & 7, (index >> 6) & 7
        )
        found = Vec4(0.0)
        if in_grid(grid, cell):
            found = Vec4(centre_velocity(grid, velocity, index_of(grid, cell), 3), 1.0)
        for k in qd.static(range(4)):
            values[index, k] = found[k]

"""The voxels as volumes, or as an image if the grid is flat."""

import numpy as np
import quadrants as qd

from ...colliders.cut_cells import CUT, CutCells, half_cell_side
from ...colliders.face_fractions import FaceFractions
from ...colliders.solids import Solids
from ...grid.layout import Grid, corner_offset, counts, index_of
from ...runtime.kernels import Floats, Int3, Vec3, Vec4s, kernel
from ...scene.frames import Volume
from ...scene.motion import affine
from ...scene.shading import shade_image
from ...scene.space import Space
from .combustion import COOLEST
from .emit import beyond_wall
from .sampling import across, stencil
from .voxels import DENSITY, FUEL, HEAT, SIDE, Tiles, Voxels, chosen_voxel, put_row, voxel_of, voxels_per_cell

# Less than this is left out of the files.
_INVISIBLE = 1e-3
STEPS = tuple(range(SIDE))


def _read(
    voxels: Voxels, solids: Solids, names: list[str], ignition: float
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """The tiles' first voxels, and at least the named channels, by tile and voxel."""
    live, origins = voxels.find_live()

    def shown(layer: Vec4s, width: int) -> np.ndarray:
        rows = np.empty((len(live) * voxels.tile_size, width), np.float32)
        if len(live):
            _show(solids.grid, voxels.tiles, solids.cut_cells, solids.fractions, layer, live, rows)
        return rows.reshape(len(live), voxels.tile_size, width)

    content = shown(voxels.content, 3 if "flame" in names else 2 if "temperature" in names else 1)
    channels = dict(zip(("density", "temperature"), np.moveaxis(content, -1, 0), strict=False))
    if "flame" in names:
        heat = content[..., HEAT]
        channels["flame"] = np.minimum(content[..., FUEL] / np.maximum(heat, COOLEST), 1) * (heat >= ignition)
    if voxels.colour is not None:
        channels["color"] = np.minimum(shown(voxels.colour, 3) / np.maximum(content[..., DENSITY, None], 1e-9), 1)
    return origins, channels


def volumes(
    voxels: Voxels,
    solids: Solids,
    velocity: Floats,
    space: Space,
    names: list[str],
    ignition: float,
    scatter: np.ndarray | None,
) -> list[Volume]:
    """All have the same voxels and transform, since Unreal reads a file's grids into one texture by their indices."""
    origins, channels = _read(voxels, solids, names, ignition)
    if scatter is not None:
        channels["scatter"] = scatter * (channels["density"] > _INVISIBLE)
    detail, made = voxels.tiles.detail, []
    to_world = space.to_world @ affine(np.eye(3) / detail, np.full(3, 0.5 / detail))
    for name in names:
        if name == "velocity":
            # Motion blur reads it beside the gas too, so it fills whole tiles.
            made.append(Volume(name, to_world, origins, *_velocity(voxels, solids, velocity, space, origins)))
            continue
        # Colour reaches further than density, or the edges would be interpolated towards black.
        active = channels[name] > _INVISIBLE if name != "color" else channels["density"] > 0.01 * _INVISIBLE
        made.append(Volume(name, to_world, origins, channels[name], active))
    return made


def _velocity(
    voxels: Voxels, solids: Solids, velocity: Floats, space: Space, origins: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """At each voxel of these tiles, and whether the voxel lies in the domain."""
    first, values = np.ascontiguousarray(origins, np.int32), np.empty((len(origins), SIDE**3, 3), np.float32)
    if len(first):
        _gather_velocity(solids.grid, voxels.tiles, velocity, first, *space.to_world[:3, :3].T, values.reshape(-1, 3))
    x, y, z = (first[:, axis, None] + np.arange(SIDE) < voxels.counts[axis] for axis in range(3))
    return values, (z[:, :, None, None] & y[:, None, :, None] & x[:, None, None]).reshape(len(first), SIDE**3)


def image(voxels: Voxels, solids: Solids, ignition: float) -> np.ndarray:
    """RGBA bytes, top row first."""
    origins, channels = _read(voxels, solids, ["flame"], ignition)
    pixels = np.zeros((voxels.across[1], voxels.across[0], SIDE, SIDE, 4), np.uint8)
    shaded = shade_image(channels["density"], channels["flame"], channels.get("color"))
    pixels[origins[:, 1] // SIDE, origins[:, 0] // SIDE] = shaded.reshape(-1, SIDE, SIDE, 4)
    whole = pixels.transpose(0, 2, 1, 3, 4).reshape(SIDE * voxels.across[1], -1, 4)
    return whole[: voxels.counts[1], : voxels.counts[0]][::-1]


@kernel
def _show(
    grid: Grid,
    tiles: Tiles,
    cut_cells: CutCells,
    fractions: FaceFractions,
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
            if cut_cells.kind[cell] == CUT:
                kept = 8
                for corner in range(8):
                    side = half_cell_side(cut_cells, cell, corner)
                    kept -= qd.select(side != 0 and side & fractions.side[cell] == 0, 1, 0)
                values *= qd.select(beyond_wall(grid, tiles, cut_cells, fractions, voxel), 0.0, 8.0 / qd.max(kept, 2))
        put_row(rows, row, values)


@kernel
def _gather_velocity(
    grid: Grid,
    tiles: Tiles,
    velocity: Floats,
    first: qd.types.NDArray,
    x: Vec3,
    y: Vec3,
    z: Vec3,
    values: qd.types.NDArray,
) -> None:
    """Trilinear between the faces. `x`, `y` and `z` are the grid's axes in the world."""
    for row in range(64 * first.shape[0]):
        tile = row >> 6
        voxel = Int3(first[tile, 0], first[tile, 1] + (row & 7), first[tile, 2] + ((row >> 3) & 7))
        found, line = qd.Matrix.zero(qd.f32, 3, SIDE), qd.Vector.zero(qd.f32, SIDE + 2)
        for axis in range(3):
            # From the first cell's centre, and no further out than the outermost centres.
            own, width = corner_offset(1 << axis), 1.0 / tiles.detail
            start, top = (voxel + 0.5) * width - 0.5 + 0.5 * own, counts(grid) - 1.0 + own
            base, fraction = stencil(grid, qd.math.clamp(start, 0.0, top), 3, False)
            places = qd.math.clamp(start.x + width * qd.Vector(STEPS), 0.0, top.x) - base.x
            for k in range(qd.cast(places[SIDE - 1], qd.i32) + 2):
                line[k] = across(grid, velocity, axis * grid.size, index_of(grid, base) + k, fraction, 3)
            for k in qd.static(range(SIDE)):
                left = qd.cast(places[k], qd.i32)
                found[axis, k] = qd.math.mix(line[left], line[left + 1], places[k] - left)
        for k in range(SIDE):
            values[SIDE * row + k, 0], values[SIDE * row + k, 1], values[SIDE * row + k, 2] = (
                found[0, k] * x + found[1, k] * y + found[2, k] * z
            )

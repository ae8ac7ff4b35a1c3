"""Putting smoke, heat and fuel into the voxels, and taking them out."""

import numpy as np
import quadrants as qd

from ...colliders.cut_cells import CUT, CutCells, lattice_side
from ...colliders.face_fractions import FaceFractions
from ...colliders.solids import Solids
from ...grid.layout import Grid, index_of
from ...grid.noise import WAVELENGTH, noise_at
from ...runtime.kernels import Array, Int3, Vec3, Vec3s, Vec4, Vec4s, func, kernel
from ...runtime.timing import timed
from ...scene.frames import GasInput
from ...scene.settings import STANDARD_GRAVITY
from .fields import Fields
from .stamps import Stamp
from .voxels import DENSITY, Tiles, Voxels, locate, voxels_per_cell


@timed("emit")
def emit(
    voxels: Voxels,
    fields: Fields,
    solids: Solids,
    noise: Array,
    gas: GasInput,
    stamp: Stamp,
    velocity: np.ndarray,
    inherited: float,
    time: float,
    cell_size: float,
) -> int:
    """Raise the content of an emitter's voxels to its own, and return how many of them are not in a solid."""
    if not len(stamp.rows):
        return 0
    # The noise has two lumps across the emitter, and changes as fast as a flame of that size flickers.
    scale = WAVELENGTH / max(stamp.size / 2, 3.0)
    shift = np.array([0.37, 0.59, -0.72]) * WAVELENGTH * time * np.sqrt(STANDARD_GRAVITY / (stamp.size * cell_size)) / 2
    return _emit(
        solids.grid,
        voxels.tiles,
        solids.cut_cells,
        solids.fractions,
        stamp.rows,
        voxels.content,
        voxels.spare if voxels.colour is None else voxels.colour,
        fields,
        noise,
        np.array([gas.density, gas.temperature, gas.fuel]),
        gas.color,
        velocity,
        inherited,
        np.append(shift % 1024, scale),
        gas.noise,
    )


@timed("emit")
def erase(voxels: Voxels, stamp: Stamp) -> None:
    if len(stamp.rows):
        for layer in voxels.layers():
            _erase(voxels.tiles, stamp.rows, getattr(voxels, layer))


@func
def beyond_wall(grid: Grid, tiles: Tiles, cut_cells: CutCells, fractions: FaceFractions, voxel: Int3) -> bool:
    """Whether a voxel is in the open, but on the other side of a wall from the cell that it belongs to."""
    block, beyond = voxels_per_cell(tiles), False
    cell = index_of(grid, voxel // block)
    if cut_cells.kind[cell] == CUT and tiles.detail > 1:
        side = lattice_side(grid, cut_cells, (2 * voxel + 1) // block)
        beyond = side != 0 and side & fractions.side[cell] == 0
    return beyond


@kernel
def _emit(
    grid: Grid,
    tiles: Tiles,
    cut_cells: CutCells,
    fractions: FaceFractions,
    rows: qd.types.NDArray,
    content: Vec4s,
    colour: Vec4s,
    fields: Fields,
    noise: Vec3s,
    amounts: Vec3,
    tint: Vec3,
    velocity: Vec3,
    inherited: float,
    noise_frame: Vec4,
    roughness: float,
) -> int:
    made = 0
    for i in range(rows.shape[0]):
        voxel, block = qd.cast(Vec3(rows[i, 0], rows[i, 1], rows[i, 2]), qd.i32), voxels_per_cell(tiles)
        cell, index = index_of(grid, voxel // block), locate(tiles, voxel)
        side = lattice_side(grid, cut_cells, (2 * voxel + 1) // block)
        if side & fractions.side[cell]:
            lumps = noise_at(noise, noise_frame.xyz + noise_frame.w * (voxel + 0.5) / block)
            wanted = Vec4(rows[i, 3] * qd.math.clamp(1.0 + roughness * lumps.x, 0.0, 2.0) * amounts, 0.0)
            before = content[index]
            content[index] = qd.max(before, wanted)
            # The emitter's dye replaces as much of what was there as it covers.
            renewed = qd.min(wanted[DENSITY] / qd.max(before[DENSITY], 1e-9), 1.0)
            colour[index] = (1.0 - renewed) * colour[index] + Vec4(wanted[DENSITY] * tint, 0.0)
            asked = velocity + inherited * Vec3(rows[i, 4], rows[i, 5], rows[i, 6])
            if asked.any():
                asked += 0.3 * roughness * asked.norm() * lumps.yzx
                weight = rows[i, 3] / (block.x * block.y * block.z)
                qd.atomic_add(fields.drive[cell], weight * asked)
                qd.atomic_add(fields.drive_weight[cell], weight)
            made += 1
    return made


@kernel
def _erase(tiles: Tiles, rows: qd.types.NDArray, layer: Vec4s) -> None:
    for i in range(rows.shape[0]):
        index = locate(tiles, qd.cast(Vec3(rows[i, 0], rows[i, 1], rows[i, 2]), qd.i32))
        layer[index] = layer[index] * (1.0 - qd.min(2.0 * rows[i, 3], 1.0))

"""Putting smoke, heat and fuel into the voxels, and taking them out."""

from typing import NamedTuple

import numpy as np
import quadrants as qd

from ...colliders.cut_cells import CUT, CutCells, lattice_side
from ...colliders.face_fractions import FaceFractions
from ...colliders.solids import Solids
from ...grid.layout import Grid, index_of
from ...grid.noise import WAVELENGTH, noise_at
from ...runtime.kernels import Array, Floats, Int3, Ints, Vec3, Vec3s, Vec4, Vec4s, func, kernel
from ...runtime.timing import timed
from ...scene.frames import GasInput
from ...scene.settings import STANDARD_GRAVITY
from .fields import Fields
from .uploads import ROW, UploadedStamp
from .voxels import DENSITY, Tiles, Voxels, locate, voxels_per_cell


class Emission(NamedTuple):
    """What an emitter or a stroke gives in a substep."""

    number: int
    """The emitter's. Strokes share the one after the last."""
    gas: GasInput
    uploaded: UploadedStamp
    velocity: np.ndarray
    inherited: float
    """The share of the emitter's own motion that is added."""


@timed("emit")
def emit(
    voxels: Voxels,
    fields: Fields,
    solids: Solids,
    noise: Array,
    emission: Emission,
    time: float,
    cell_size: float,
    made: Ints,
) -> None:
    """Raise the content of an emitter's voxels to its own. Those that are not in a solid count to `made[number]`.

    Its velocity is only noted, in the fields' `drive`. `Flow.drive` applies it, after advection.
    """
    number, gas, uploaded, velocity, inherited = emission
    if not len((stamp := uploaded.stamp).rows):
        return
    # The noise has two lumps across the emitter, and changes as fast as a flame of that size flickers.
    scale = WAVELENGTH / max(stamp.size / 2, 3.0)
    shift = np.array([0.37, 0.59, -0.72]) * WAVELENGTH * time * np.sqrt(STANDARD_GRAVITY / (stamp.size * cell_size)) / 2
    _emit(
        solids.grid,
        voxels.tiles,
        solids.cut_cells,
        solids.fractions,
        uploaded.rows,
        len(stamp.rows),
        voxels.content,
        voxels.colour or voxels.content,
        fields,
        noise,
        np.array([gas.density, gas.temperature, gas.fuel]),
        gas.color,
        velocity,
        inherited,
        np.append(shift % 1024, scale),
        gas.noise,
        made,
        number,
        voxels.colour is not None,
    )


@timed("emit")
def erase(voxels: Voxels, uploaded: UploadedStamp) -> None:
    if count := len(uploaded.stamp.rows):
        for layer in voxels.layers():
            _erase(voxels.tiles, uploaded.rows, count, getattr(voxels, layer))


@func
def beyond_wall(grid: Grid, tiles: Tiles, cut_cells: CutCells, fractions: FaceFractions, voxel: Int3) -> bool:
    """Whether a voxel is in the open, but on the other side of a wall from the cell that it belongs to."""
    block, beyond = voxels_per_cell(tiles), False
    cell = index_of(grid, voxel // block)
    if cut_cells.kind[cell] == CUT and tiles.detail > 1:
        side = lattice_side(grid, cut_cells, (2 * voxel + 1) // block)
        beyond = side != 0 and side & fractions.side[cell] == 0
    return beyond


@func
def _row(rows: Floats, i: int) -> tuple[Int3, float, Vec3]:
    x, y, z, cover, u, v, w = [rows[ROW * i + k] for k in qd.static(range(ROW))]
    return qd.cast(Vec3(x, y, z), qd.i32), cover, Vec3(u, v, w)


@kernel
def _emit(
    grid: Grid,
    tiles: Tiles,
    cut_cells: CutCells,
    fractions: FaceFractions,
    rows: Floats,
    count: int,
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
    made: Ints,
    number: int,
    is_coloured: int,
) -> None:
    total = 0
    for i in range(count):
        voxel, cover, own_velocity = _row(rows, i)
        block = voxels_per_cell(tiles)
        cell, index = index_of(grid, voxel // block), locate(tiles, voxel)
        side = lattice_side(grid, cut_cells, (2 * voxel + 1) // block)
        if side & fractions.side[cell]:
            lumps = noise_at(noise, noise_frame.xyz + noise_frame.w * (voxel + 0.5) / block)
            wanted = Vec4(cover * qd.math.clamp(1.0 + roughness * lumps.x, 0.0, 2.0) * amounts, 0.0)
            before = content[index]
            content[index] = qd.max(before, wanted)
            if is_coloured:
                # The emitter's dye replaces as much of what was there as it covers.
                renewed = qd.min(wanted[DENSITY] / qd.max(before[DENSITY], 1e-9), 1.0)
                colour[index] = (1.0 - renewed) * colour[index] + Vec4(wanted[DENSITY] * tint, 0.0)
            asked = velocity + inherited * own_velocity
            if asked.any():
                asked += 0.3 * roughness * asked.norm() * lumps.yzx
                weight = cover / (block.x * block.y * block.z)
                qd.atomic_add(fields.drive[cell], weight * asked)
                qd.atomic_add(fields.drive_weight[cell], weight)
            total += 1
    made[number] = made[number] + total


@kernel
def _erase(tiles: Tiles, rows: Floats, count: int, layer: Vec4s) -> None:
    for i in range(count):
        voxel, cover, _velocity = _row(rows, i)
        layer[locate(tiles, voxel)] = layer[locate(tiles, voxel)] * (1.0 - qd.min(2.0 * cover, 1.0))

"""Putting smoke, heat and fuel into the voxels, and taking them out."""

import math
from typing import NamedTuple

import numpy as np
import quadrants as qd

from ...colliders.cut_cells import CUT, CutCells, lattice_side
from ...colliders.face_fractions import FaceFractions
from ...colliders.solids import Solids
from ...grid.layout import Grid, index_of
from ...grid.noise import WAVELENGTH, noise_at
from ...runtime.kernels import Array, Floats, Int3, Ints, Vec3, Vec3s, Vec4, Vec4s, both, func, kernel
from ...runtime.timing import timed
from ...scene.frames import GasInput
from ...scene.settings import STANDARD_GRAVITY
from .fields import Fields
from .uploads import ROW, UploadedStamp
from .voxels import DENSITY, FUEL, HEAT, Tiles, Voxels, locate, stored, voxel_of, voxels_per_cell

# The noise's standard deviation in each direction, for each radian of spread.
_SCATTER = 0.5


class Emission(NamedTuple):
    """What an emitter or a stroke gives in a substep."""

    number: int
    """The emitter's. Strokes share the one after the last."""
    gas: GasInput
    uploaded: UploadedStamp
    velocity: np.ndarray
    spread: float
    """In degrees."""
    is_jet: bool = False
    """Whether it is an inflow with a speed of its own."""
    strengths: Array | None = None
    """Of each row of the stamp, if it catches fire or burns out."""


@timed("emit")
def emit(
    voxels: Voxels,
    fields: Fields,
    solids: Solids,
    noise: Array,
    emission: Emission,
    time: float,
    cell_size: float,
    ignition: float,
    made: Ints,
    *,
    drives: bool = True,
) -> None:
    """Raise the content of an emitter's voxels to its own. Those that are not in a solid count to `made[number]`.

    If it `drives`, its velocity is noted in the fields' `drive`. `Flow.drive` applies it, after advection.
    """
    number, gas, uploaded, velocity, spread, is_jet, strengths = emission
    if not len((stamp := uploaded.stamp).rows):
        return
    _emit(
        solids.grid,
        voxels.tiles,
        solids.cut_cells,
        solids.fractions,
        uploaded.rows,
        len(stamp.rows),
        strengths or uploaded.rows,
        strengths is not None,
        voxels.content,
        voxels.colour or voxels.content,
        fields,
        noise,
        np.array([gas.density, gas.temperature, gas.fuel]),
        gas.color,
        velocity,
        drives,
        (0.2 if is_jet else 0.3) * gas.noise + _SCATTER * math.radians(spread),
        noise_frame(stamp.size, time, cell_size, burns=gas.fuel > 0),
        gas.noise,
        0.0 if strengths else ignition,
        made,
        number,
        voxels.colour is not None,
    )


def noise_frame(size: float, time: float, cell_size: float, *, burns: bool = False) -> np.ndarray:
    """The noise's shift and scale. It has two lumps across an emitter of `size` cells, and four if that `burns`. It
    changes about as fast as a fire of that size puffs, which would otherwise follow the noise."""
    lumps, pace = (4, 0.8) if burns else (2, 0.5)
    shift = np.array([0.37, 0.59, -0.72]) * WAVELENGTH * time * pace * np.sqrt(STANDARD_GRAVITY / (size * cell_size))
    return np.append(shift % 1024, WAVELENGTH / max(size / lumps, 3.0))


@timed("emit")
def swell(voxels: Voxels, fields: Fields, uploaded: UploadedStamp) -> None:
    """Add a stamp's swelling to the fields' `added`, which `find_forces` must have set."""
    if uploaded.stamp.swelling:
        _swell(voxels.tiles, uploaded.rows, len(uploaded.stamp.rows), fields, uploaded.stamp.swelling)


@timed("emit")
def erase(voxels: Voxels, uploaded: UploadedStamp) -> None:
    if count := len(uploaded.stamp.rows):
        for layer in voxels.layers():
            _erase(voxels.tiles, uploaded.rows, count, getattr(voxels, layer))


@timed("emit")
def crop(voxels: Voxels, window: np.ndarray) -> None:
    """Remove all that is not between two corners of the grid."""
    for layer in voxels.layers():
        _crop(voxels.tiles, getattr(voxels, layer), window[0], window[1])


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
def is_open(grid: Grid, tiles: Tiles, cut_cells: CutCells, fractions: FaceFractions, voxel: Int3) -> bool:
    """Whether a voxel is on the side that its cell stands for."""
    block = voxels_per_cell(tiles)
    return lattice_side(grid, cut_cells, (2 * voxel + 1) // block) & fractions.side[index_of(grid, voxel // block)] != 0


@func
def lumps_at(tiles: Tiles, noise: Vec3s, frame: Vec4, voxel: Int3) -> Vec3:
    return noise_at(noise, frame.xyz + frame.w * (voxel + 0.5) / voxels_per_cell(tiles))


@func
def given(amounts: Vec3, lumps: Vec3, roughness: float, ignition: float) -> Vec3:
    """An emitter's density, temperature and fuel as a voxel's content. Fuel that is lit has a flame's heat at least,
    but comes in patches, which rise as separate tongues. Its life has a noise of its own."""
    content = amounts * qd.math.clamp(1.0 + roughness * lumps.x, 0.0, 2.0)
    if both(amounts[FUEL] > 0.0, amounts[HEAT] >= ignition):
        content[HEAT] = qd.max(amounts[HEAT], 1.0) * qd.math.clamp(1.0 + roughness * (0.5 * lumps.x - 0.25), 0.0, 1.0)
        content[FUEL] = content[HEAT] * amounts[FUEL] * qd.math.clamp(1.0 + 0.15 * roughness * lumps.y, 0.3, 1.25)
    return content


@func
def ask_for(tiles: Tiles, fields: Fields, cell: int, cover: float, velocity: Vec3, scatter: float, lumps: Vec3) -> None:
    """Note the velocity of one of a cell's voxels, unless it is zero."""
    if velocity.any():
        block = voxels_per_cell(tiles)
        weight = cover / (block.x * block.y * block.z)
        qd.atomic_add(fields.drive[cell], weight * (velocity + scatter * velocity.norm() * lumps.yzx))
        qd.atomic_add(fields.drive_weight[cell], weight)


@func
def stamp_row(rows: Floats, i: int) -> tuple[Int3, float, Vec3]:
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
    strengths: Floats,
    is_kindling: int,
    content: Vec4s,
    colour: Vec4s,
    fields: Fields,
    noise: Vec3s,
    amounts: Vec3,
    tint: Vec3,
    velocity: Vec3,
    drives: int,
    scatter: float,
    frame: Vec4,
    roughness: float,
    ignition: float,
    made: Ints,
    number: int,
    is_coloured: int,
) -> None:
    total = 0
    for i in range(count):
        voxel, cover, own_velocity = stamp_row(rows, i)
        if is_open(grid, tiles, cut_cells, fractions, voxel):
            lumps, index = lumps_at(tiles, noise, frame, voxel), locate(tiles, voxel)
            wanted = Vec4(cover * given(amounts, lumps, roughness, ignition), 0.0)
            if is_kindling:
                # Weak flames are short before they are cool.
                warmth = qd.min(3.0 * strengths[i], 1.0)
                wanted *= Vec4(strengths[i], warmth, warmth * strengths[i], 0.0)
            before = content[index]
            content[index] = qd.max(before, wanted)
            if is_coloured:
                # The emitter's dye replaces as much of what was there as it covers.
                renewed = qd.min(wanted[DENSITY] / qd.max(before[DENSITY], 1e-9), 1.0)
                colour[index] = (1.0 - renewed) * colour[index] + Vec4(wanted[DENSITY] * tint, 0.0)
            cell = index_of(grid, voxel // voxels_per_cell(tiles))
            ask_for(tiles, fields, cell, cover, drives * (velocity + own_velocity), scatter, lumps)
            total += 1
    made[number] = made[number] + total


@kernel
def _swell(tiles: Tiles, rows: Floats, count: int, fields: Fields, swelling: float) -> None:
    for i in range(count):
        voxel, cover, _velocity = stamp_row(rows, i)
        cell = index_of(tiles.grid, voxel // voxels_per_cell(tiles))
        qd.atomic_add(fields.added[cell], fields.fill[cell] * cover * swelling)


@kernel
def _erase(tiles: Tiles, rows: Floats, count: int, layer: Vec4s) -> None:
    for i in range(count):
        voxel, cover, _velocity = stamp_row(rows, i)
        layer[locate(tiles, voxel)] = layer[locate(tiles, voxel)] * (1.0 - qd.min(2.0 * cover, 1.0))


@kernel
def _crop(tiles: Tiles, layer: Vec4s, low: Vec3, high: Vec3) -> None:
    first, last = stored(tiles)
    for index in range(first, last):
        point = (voxel_of(tiles, index) + 0.5) / voxels_per_cell(tiles)
        if qd.min(point - low, high - point).min() < 0.0:
            layer[index] = Vec4(0.0)

"""The gas's velocity and its scratch, on the grid."""

from dataclasses import dataclass

import numpy as np
import quadrants as qd

from ...grid import boxes
from ...grid.layout import BORDER, Grid, cell_of
from ...grid.runs import Runs, count, make_runs, span
from ...grid.tiling import Tiling
from ...runtime.kernels import Floats, Vec3, Vec3s, Vec4, Vec4s, kernel


@dataclass(frozen=True)
class Fields:
    active: Runs
    """The cells that own a face of a simulated cell."""
    fill: Floats
    """1 in the cells that are simulated. Elsewhere the air has the `ambient` velocity, and is open to the sky."""
    pressure: Floats
    added: Floats
    """The source of divergence: the volume that burning and moving walls add to a cell each second."""
    trust: Floats
    """1 where the way back and the way forth both stay in simulated cells."""
    velocity: Floats
    advected: Floats
    """Over faces. Both hold in their border what the domain's walls imply."""
    undiffused: Floats
    """Over faces, if the gas has a viscosity: the velocity before that acts."""
    ambient: Floats
    """Over faces: the velocity of the air round the gas (solvers/gas/ambient.py)."""
    least: Floats
    greatest: Floats
    """Over faces: the range of the values that `advected` was interpolated from."""
    back: Floats
    forth: Floats
    """Where the gas at a cell's centre came from and where it goes, as offsets; all of x, then y, then z."""
    force: Floats
    """At the cells' centres, stored likewise."""
    curl: Vec4s
    """Near the tiles: the part of the vorticity that is a swirl and not shear, and the size of the whole."""
    drive: Vec3s
    drive_weight: Floats
    """The velocity that emitters ask for, times its weight, and that weight."""


def make_fields(tiling: Tiling, *, is_viscous: bool) -> Fields:
    array, axes = tiling.array, tiling.grid.axes
    return Fields(
        active=make_runs(tiling),
        **{name: array(qd.f32, kept=True) for name in ("fill", "pressure")},
        **{name: array(qd.f32) for name in ("added", "trust", "drive_weight")},
        velocity=array(qd.f32, 3, kept=True),
        advected=array(qd.f32, 3),
        undiffused=array(qd.f32, 3 * is_viscous),
        ambient=array(qd.f32, 3),
        **{name: array(qd.f32, axes) for name in ("least", "greatest", "back", "forth", "force")},
        curl=array(Vec4),
        drive=array(Vec3),
    )


_SAVED = 6


def save_flow(tiling: Tiling, fields: Fields, rhs: Floats, active: int) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """The active `cells`, numbered through the domain and its border with x fastest, and the `flow` of each: its faces'
    velocities, its pressure, source and fill. Also returns their indices."""
    indices = np.empty(active, np.int32)
    in_layer, layers = places = np.empty((2, len(indices)), np.int32)
    flow = np.empty((len(indices), _SAVED), np.float32)
    if len(indices):
        _gather(tiling.grid, fields, rhs, indices, places, flow)
    x, y, z = (tiling.cells + 2 * BORDER).tolist()
    cells = layers.astype(np.int32 if x * y * z < 1 << 31 else np.int64) * (x * y) + in_layer
    return {"cells": cells, "flow": flow}, indices


def load_flow(tiling: Tiling, fields: Fields, rhs: Floats, state: dict[str, np.ndarray]) -> np.ndarray:
    """Into fields that are new. Returns the cells' indices."""
    flow = np.ascontiguousarray(state["flow"], np.float32)
    places = boxes.places_of(state["cells"].ravel().astype(np.int64), tiling.cells + 2 * BORDER) - BORDER
    if flow.shape != (len(places), _SAVED) or np.any((places < 0) | (places > tiling.cells)):
        raise ValueError("the flow does not fit the grid")
    tiling.add(tiling.tiles_round(places, places))
    indices = tiling.indices(places).astype(np.int32)
    if len(indices):
        _scatter(tiling.grid, fields, rhs, indices, flow)
    return indices


@kernel
def _gather(
    grid: Grid, fields: Fields, rhs: Floats, indices: qd.types.NDArray, places: qd.types.NDArray, flow: qd.types.NDArray
) -> None:
    total = 0
    for run in range(count(fields.active)):
        first, last = span(fields.active, run)
        offset = qd.atomic_add(total, last - first) - first
        for cell in range(first, last):
            row = offset + cell
            for axis in qd.static(range(3)):
                flow[row, axis] = fields.velocity[axis * grid.size + cell]
            x, y, z = cell_of(grid, cell) + BORDER
            indices[row], places[0, row], places[1, row] = cell, x + (grid.nx + 2 * BORDER) * y, z
            flow[row, 3], flow[row, 4], flow[row, 5] = fields.pressure[cell], rhs[cell], fields.fill[cell]


@kernel
def _scatter(grid: Grid, fields: Fields, rhs: Floats, cells: qd.types.NDArray, flow: qd.types.NDArray) -> None:
    for row in range(cells.shape[0]):
        cell = cells[row]
        for axis in qd.static(range(3)):
            fields.velocity[axis * grid.size + cell] = flow[row, axis]
        fields.pressure[cell], rhs[cell], fields.fill[cell] = flow[row, 3], flow[row, 4], flow[row, 5]

"""The gas's velocity and its scratch, on the grid."""

from dataclasses import dataclass

import numpy as np
import quadrants as qd

from ...grid.layout import Grid
from ...grid.runs import Runs, count, make_runs, span
from ...runtime.kernels import Floats, Vec3, Vec3s, Vec4, Vec4s, kernel, zeros


@dataclass(frozen=True)
class Fields:
    active: Runs
    """The cells that own a face of a simulated cell."""
    fill: Floats
    """1 in the cells that are simulated. Elsewhere the air is still, and open to the sky."""
    pressure: Floats
    added: Floats
    """The volume that burning and moving walls add to a cell each second."""
    trust: Floats
    """1 where the way back and the way forth both stay in simulated cells."""
    velocity: Floats
    advected: Floats
    """Over faces. Both hold in their border what the domain's walls imply."""
    least: Floats
    greatest: Floats
    """Over faces: the range of the values that `advected` was interpolated from."""
    back: Floats
    forth: Floats
    """Where the gas at a cell's centre came from and where it goes, as offsets; all of x, then y, then z."""
    force: Floats
    """At the cells' centres, stored likewise."""
    curl: Vec4s
    """The vorticity and its size, near the tiles."""
    drive: Vec3s
    drive_weight: Floats
    """The velocity that emitters ask for, times its weight, and that weight."""


def make_fields(grid: Grid) -> Fields:
    size = grid.size
    return Fields(
        active=make_runs(size),
        **{name: zeros(qd.f32, size) for name in ("fill", "pressure", "added", "trust", "drive_weight")},
        **{name: zeros(qd.f32, 3 * size) for name in ("velocity", "advected")},
        **{name: zeros(qd.f32, grid.axes * size) for name in ("least", "greatest", "back", "forth", "force")},
        curl=zeros(Vec4, size),
        drive=zeros(Vec3, size),
    )


_SAVED = 6


def save_flow(grid: Grid, fields: Fields, source: Floats) -> dict[str, np.ndarray]:
    """The active `cells`, and the `flow` of each: its faces' velocities, its pressure, source and fill."""
    cells = np.empty(_count_active(fields), np.int32)
    flow = np.empty((len(cells), _SAVED), np.float32)
    if len(cells):
        _gather(grid, fields, source, cells, flow)
    return {"cells": cells, "flow": flow}


def load_flow(grid: Grid, fields: Fields, source: Floats, state: dict[str, np.ndarray]) -> None:
    """Into fields that are new."""
    cells, flow = np.ascontiguousarray(state["cells"], np.int32), np.ascontiguousarray(state["flow"], np.float32)
    if (
        flow.shape != (*cells.shape, _SAVED)
        or cells.ndim != 1
        or np.any((cells < grid.origin) | (cells >= grid.size - grid.stride_z))
    ):
        raise ValueError("the flow does not fit the grid")
    if cells.size:
        _scatter(grid, fields, source, cells, flow)


@kernel
def _count_active(fields: Fields) -> int:
    total = 0
    for run in range(count(fields.active)):
        first, last = span(fields.active, run)
        total += last - first
    return total


@kernel
def _gather(grid: Grid, fields: Fields, source: Floats, cells: qd.types.NDArray, flow: qd.types.NDArray) -> None:
    total = 0
    for run in range(count(fields.active)):
        first, last = span(fields.active, run)
        offset = qd.atomic_add(total, last - first) - first
        for cell in range(first, last):
            row = offset + cell
            for axis in qd.static(range(3)):
                flow[row, axis] = fields.velocity[axis * grid.size + cell]
            cells[row], flow[row, 3], flow[row, 4], flow[row, 5] = (
                cell,
                fields.pressure[cell],
                source[cell],
                fields.fill[cell],
            )


@kernel
def _scatter(grid: Grid, fields: Fields, source: Floats, cells: qd.types.NDArray, flow: qd.types.NDArray) -> None:
    for row in range(cells.shape[0]):
        cell = cells[row]
        for axis in qd.static(range(3)):
            fields.velocity[axis * grid.size + cell] = flow[row, axis]
        fields.pressure[cell], source[cell], fields.fill[cell] = flow[row, 3], flow[row, 4], flow[row, 5]

"""Guides in gas. They drive the air, and the smoke also drifts through it, since air cannot flow together."""

import quadrants as qd

from ...forces.guides import Guides
from ...forces.steering import Table, count_in, steering
from ...grid.layout import Grid, cell_of, neighbour
from ...grid.runs import count, span
from ...grid.tiling import Tiling
from ...runtime.kernels import Floats, Static, Vec3, Vec3s, Vec4s, kernel
from ...runtime.timing import timed
from .advect import centre_velocity
from .fields import Fields
from .voxels import DENSITY, FUEL, Tiles, Voxels, near_tiles, stored, voxel_of, voxels_per_cell


class Guiding:
    def __init__(self, tiling: Tiling, guides: Guides) -> None:
        self._grid, self._guides = tiling.grid, guides
        self._drift, self._carrying = tiling.array(Vec3), tiling.array(qd.f32, 3)

    @timed("guides")
    def steer(self, fields: Fields, voxels: Voxels, phase: float, dt: float) -> None:
        """Take from the fields' `force` what the guides bear, and add their velocity to the `drive`."""
        guides = self._guides
        timing = phase, guides.per_frame, dt
        _steer(self._grid, fields, voxels.tiles, guides.table, guides.count, *timing, self._drift, self._grid.axes)

    @timed("guides")
    def carrying(self, fields: Fields) -> Floats:
        """Over faces: the velocity of the smoke, with the drift that `steer` has found."""
        _add_drift(self._grid, fields, self._drift, self._carrying, *self._grid.form)
        return self._carrying


def count_smoke(voxels: Voxels, table: Table, number: int, census: Floats) -> None:
    _count(voxels.tiles, voxels.content, table, number, census)


@kernel
def _count(tiles: Tiles, content: Vec4s, table: Table, number: int, census: Floats) -> None:
    first, last = stored(tiles)
    for pair in range(first // 2, last // 2):
        amounts = content[2 * pair] + content[2 * pair + 1]
        if amounts[DENSITY] + amounts[FUEL] > 1e-3:
            point = (voxel_of(tiles, 2 * pair) + Vec3(1.0, 0.5, 0.5)) / voxels_per_cell(tiles)
            count_in(table, number, point, amounts[DENSITY] + amounts[FUEL], census)


@kernel
def _steer(
    grid: Grid,
    fields: Fields,
    tiles: Tiles,
    table: Table,
    guides: int,
    phase: float,
    per_frame: float,
    dt: float,
    drift: Vec3s,
    axes: Static,
) -> None:
    for run in range(count(fields.active)):
        first, last = span(fields.active, run)
        for cell in range(first, last):
            own = Vec3(0.0)
            if fields.fill[cell] > 0.0:  # noqa: SIM102  (`and` has no short cut)
                if near_tiles(tiles, cell_of(grid, cell), 1):
                    point, velocity = (
                        cell_of(grid, cell) + 0.5,
                        centre_velocity(grid, fields.velocity, first, cell, axes),
                    )
                    wanted, share, borne, own = steering(table, guides, point, velocity, phase, per_frame, dt, True)
                    # A face takes the sum of its two cells' weights.
                    fields.drive[cell] = fields.drive[cell] + 0.5 * share * wanted
                    fields.drive_weight[cell] = fields.drive_weight[cell] + 0.5 * share
                    for axis in qd.static(range(axes)):
                        fields.force[axis * grid.size + cell] = (1.0 - borne) * fields.force[axis * grid.size + cell]
            drift[cell] = own


@kernel
def _add_drift(grid: Grid, fields: Fields, drift: Vec3s, carrying: Floats, axes: Static, wrapped: Static) -> None:
    for face in range(axes * grid.size):
        carrying[face] = fields.velocity[face]
    for run in range(count(fields.active)):
        first, last = span(fields.active, run)
        for cell in range(first, last):
            for axis in qd.static(range(axes)):
                below, face = neighbour(grid, first, cell, axis, 0, wrapped), axis * grid.size + cell
                shared = 0.5 * fields.fill[cell] * fields.fill[below]
                carrying[face] = carrying[face] + shared * (drift[cell][axis] + drift[below][axis])

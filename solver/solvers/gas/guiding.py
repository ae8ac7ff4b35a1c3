"""Guides in gas. They drive the air, and the smoke also drifts through it, since air cannot flow together.

Where a guide holds it, the smoke also spreads from where it is dense, with the velocity −D ∇c / c of diffusion. That
keeps its colour and heat with it, and ends at the guide's surface.
"""

import quadrants as qd

from ...forces.guides import Guides
from ...forces.steering import Table, count_in, shelter, steering
from ...grid.layout import Grid, cell_of, corner_offset, index_of, neighbour
from ...grid.runs import count, span
from ...grid.tiling import Tiling
from ...runtime.kernels import Floats, Static, Vec2, Vec2s, Vec3, Vec3s, Vec4, Vec4s, kernel
from ...runtime.timing import timed
from .advect import centre_velocity
from .diffusion import is_closed
from .fields import Fields
from .forces import mean_content
from .voxels import DENSITY, FUEL, Tiles, Voxels, in_voxels, locate, near_tiles, stored, voxel_of, voxels_per_cell

# D dt, in square cells. Diffusion is stable up to a sixth.
_SPREAD = 0.15
# The same in square voxels.
_BLEND = 0.08


class Guiding:
    def __init__(self, tiling: Tiling, guides: Guides) -> None:
        self._grid, self._guides = tiling.grid, guides
        self._drift, self._carrying = tiling.array(Vec3), tiling.array(qd.f32, 3)
        self._held = tiling.array(Vec2)
        """How far a cell is within a shape, from 0 to 1, and its density."""

    @timed("guides")
    def steer(self, fields: Fields, voxels: Voxels, phase: float, dt: float) -> None:
        """Take from the fields' `force` what the guides bear, and add their velocity to the `drive`."""
        guides = self._guides
        given, found = (guides.table, guides.count, phase, guides.per_frame, dt), (self._drift, self._held)
        _steer(self._grid, fields, voxels.tiles, voxels.content, *given, int(guides.gather), *found, self._grid.axes)

    @timed("guides")
    def carrying(self, fields: Fields, dt: float) -> Floats:
        """Over faces: the velocity of the smoke, with the drift that `steer` has found."""
        _add_drift(self._grid, fields, self._drift, self._held, _SPREAD / dt, self._carrying, *self._grid.form)
        return self._carrying

    @timed("guides")
    def blend(self, voxels: Voxels, aperture: Floats) -> None:
        """Blur the voxels within shapes. The drift knows only cells, and would leave their pattern in the smoke."""
        for layer in voxels.layers() if self._guides.gather else ():
            _blend(
                self._grid, voxels.tiles, aperture, self._held, getattr(voxels, layer), voxels.spare, self._grid.axes
            )
            voxels.swap(layer)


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
    content: Vec4s,
    table: Table,
    guides: int,
    phase: float,
    per_frame: float,
    dt: float,
    gather: int,
    drift: Vec3s,
    held: Vec2s,
    axes: Static,
) -> None:
    for run in range(count(fields.active)):
        first, last = span(fields.active, run)
        for cell in range(first, last):
            own, within, density = Vec3(0.0), 0.0, 0.0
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
                    if gather:
                        within = shelter(table, guides, point, phase)
                        density = mean_content(tiles, content, cell_of(grid, cell), 0.0)[DENSITY]
            drift[cell], held[cell] = own, Vec2(within, density)


@kernel
def _add_drift(
    grid: Grid,
    fields: Fields,
    drift: Vec3s,
    held: Vec2s,
    spread: float,
    carrying: Floats,
    axes: Static,
    wrapped: Static,
) -> None:
    for face in range(axes * grid.size):
        carrying[face] = fields.velocity[face]
    for run in range(count(fields.active)):
        first, last = span(fields.active, run)
        for cell in range(first, last):
            for axis in qd.static(range(axes)):
                below, face = neighbour(grid, first, cell, axis, 0, wrapped), axis * grid.size + cell
                drifting = 0.5 * (drift[cell][axis] + drift[below][axis])
                low, before, high, after = held[below].x, held[below].y, held[cell].x, held[cell].y
                excess = 2.0 * (before - after) / (before + after + 1e-3)
                # Empty air that drifted into a shape would press the smoke there into a crust.
                emptiness = qd.math.clamp(qd.select(drifting > 0.0, -high, low) * excess - 1.0, 0.0, 1.0)
                added = (1.0 - emptiness) * drifting + spread * low * high * excess
                carrying[face] = carrying[face] + fields.fill[cell] * fields.fill[below] * added


@kernel
def _blend(grid: Grid, tiles: Tiles, aperture: Floats, held: Vec2s, before: Vec4s, after: Vec4s, axes: Static) -> None:
    first, last = stored(tiles)
    for index in range(first, last):
        voxel, block, own, gain = voxel_of(tiles, index), voxels_per_cell(tiles), before[index], Vec4(0.0)
        within = 0.0
        if in_voxels(tiles, voxel):
            within = held[index_of(grid, voxel // block)].x
        if within > 0.0:
            for axis, high in qd.static(qd.ndrange(axes, 2)):
                other = voxel + (2 * high - 1) * corner_offset(1 << axis)
                if in_voxels(tiles, other) and not is_closed(grid, tiles, aperture, voxel, axis, high):
                    beside = locate(tiles, other)
                    shared = qd.select(beside >= first, qd.min(within, held[index_of(grid, other // block)].x), 0.0)
                    gain += shared * (before[beside] - own)
        after[index] = own + _BLEND * gain

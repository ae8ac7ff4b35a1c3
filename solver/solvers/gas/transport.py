"""Moving the voxels' content with the gas: the flow through their faces, and the rounds of sweeps that it needs."""

import math
from collections.abc import Callable

import quadrants as qd

from ...grid.layout import Grid, beside, cell_of, counts, face_of, index_of, step_along
from ...grid.runs import count, span
from ...grid.tiling import Tiling
from ...linear.convergence import check_stable
from ...runtime.kernels import Floats, Ints, Static, Vec3, Vec3s, Vec4, Vec4s, func, kernel, room_for, zeros
from ...runtime.tally import Tally, note_real
from ...runtime.timing import timed
from .fields import Fields
from .sweep import sweep
from .voxels import SIDE, Tiles, Voxels, near_tiles, on_axis, stored, voxel_counts, voxel_of, voxels_per_cell

# In one sweep: the most voxels that gas may move, and the most of a voxel's air that may leave or enter it.
_COURANT, _STRAIN = 1.9, 0.7
_FARTHEST, _STRAIN_RATE = range(2)


class Transport:
    def __init__(self, tiling: Tiling) -> None:
        self._grid = tiling.grid
        self._profile = tiling.array(Vec3, 3)
        self._dt, self._tally = 0.0, tiling.tallies.take(2)
        self.travel = zeros(qd.f32, 3)
        """Over the voxels' faces: how many voxels the gas moves through each."""

    @timed("transport")
    def plan(self, voxels: Voxels, fields: Fields, velocity: Floats, aperture: Floats, dt: float) -> None:
        """Set `travel` from a velocity over the cells' faces, for dt seconds."""
        grid = self._grid
        if self.travel.shape[0] < 3 * voxels.length:
            self.travel = zeros(qd.f32, 3 * room_for(voxels.length))
        self._dt = dt
        _plan(grid, voxels.tiles, fields, velocity, aperture, self._profile, dt, self.travel, self._tally, grid.axes)

    @timed("transport")
    def rounds(self, voxels: Voxels) -> int:
        """How many the largest `travel` needs."""
        _find_farthest(voxels.tiles, voxels.live, self.travel, self._tally)
        farthest, strain = self._tally.real(_FARTHEST), self._dt * self._tally.real(_STRAIN_RATE)
        check_stable(farthest, strain)
        return math.ceil(max(farthest / _COURANT, strain / _STRAIN))

    @timed("transport")
    def move(self, voxels: Voxels, rounds: int, after_round: Callable[[bool], None], *, burns: bool) -> None:
        """Move the content by `travel`. Tiles that are not `live` hold only traces, which are dropped.

        `after_round` is told whether that was the last.
        """
        for layer in (*voxels.layers(), "spare"):
            _clear_idle(voxels.tiles, voxels.live, getattr(voxels, layer))
        channels = 3 if burns or voxels.colour is not None else 2
        order = list(range(self._grid.axes))
        for left in reversed(range(rounds)):
            for axis in order:
                for layer in voxels.layers():
                    sweep(voxels, layer, self.travel, 1 / rounds, axis, channels, keeps_air=axis != order[-1])
            order.reverse()
            after_round(not left)


@kernel
def _clear_idle(tiles: Tiles, live: Ints, layer: Vec4s) -> None:
    first, last = stored(tiles)
    for row in range(first // SIDE, last // SIDE):
        for index in range(SIDE * row, qd.select(live[SIDE * row >> (6 + tiles.depth_bits)], 0, SIDE * (row + 1))):
            if qd.abs(layer[index]).sum() > 0.0:
                layer[index] = Vec4(0.0)


@kernel
def _find_farthest(tiles: Tiles, live: Ints, travel: Floats, tally: Tally) -> None:
    farthest = 0.0
    first, last = stored(tiles)
    for row in range(first // SIDE, last // SIDE):
        if live[SIDE * row >> (6 + tiles.depth_bits)]:
            own = 0.0
            for axis, k in qd.static(qd.ndrange(3, SIDE)):
                own = qd.max(own, qd.abs(travel[on_axis(travel, axis) + SIDE * row + k]))
            qd.atomic_max(farthest, own)
    note_real(tally, _FARTHEST, farthest)


@func
def _profile(grid: Grid, velocity: Floats, aperture: Floats, first: int, cell: int, axis: Static, axes: Static) -> Vec3:
    """The flow through a face in the component of its own axis, and that flow's slopes in the others."""
    face, fitted = axis * grid.size + cell, Vec3(0.0)
    fitted[axis] = aperture[face] * velocity[face]
    for other in qd.static(range(axes)):
        if qd.static(other != axis):
            up, down = step_along(grid, first, other, 1), step_along(grid, first, other, -1)
            # Beside a wall the next face may lie beyond it.
            if qd.min(aperture[face], aperture[face + down], aperture[face + up]) == 1.0:
                joined = qd.min(aperture[other * grid.size + cell], aperture[other * grid.size + cell + up])
                fitted[other] = 0.5 * joined * (velocity[face + up] - velocity[face + down])
    return fitted


@kernel
def _plan(
    grid: Grid,
    tiles: Tiles,
    fields: Fields,
    velocity: Floats,
    aperture: Floats,
    profile: Vec3s,
    dt: float,
    travel: Floats,
    tally: Tally,
    axes: Static,
) -> None:
    _fit_profiles(grid, tiles, fields, velocity, aperture, profile, tally, axes)
    _refine(grid, tiles, fields.fill, profile, dt, travel, axes)


@func
def _fit_profiles(
    grid: Grid,
    tiles: Tiles,
    fields: Fields,
    velocity: Floats,
    aperture: Floats,
    profile: Vec3s,
    tally: Tally,
    axes: Static,
) -> None:
    """Notes the fastest rate at which a cell is stretched or squeezed along an axis."""
    strain = 0.0
    for run in range(count(fields.active)):
        first, last = span(fields.active, run)
        for cell in range(first, qd.select(near_tiles(tiles, cell_of(grid, first), last - first), last, first)):
            for axis in qd.static(range(axes)):
                profile[axis * grid.size + cell] = _profile(grid, velocity, aperture, first, cell, axis, axes)
                low, high = axis * grid.size + cell, axis * grid.size + cell + step_along(grid, first, axis, 1)
                stretch = aperture[high] * velocity[high] - aperture[low] * velocity[low]
                qd.atomic_max(strain, fields.fill[cell] * qd.abs(stretch))
    note_real(tally, _STRAIN_RATE, strain)


@func
def _polynomials(grid: Grid, profile: Vec3s, cell: int, across: Vec3, axes: Static) -> Static:
    """For each axis, the flow along a row of a cell's voxels as a + b x + c x², where x goes from 0 to 1.

    `across` is where the row's low faces are in y and z, and in x half a voxel's width.
    """
    lows, rises, terms = qd.Matrix.zero(qd.f32, 3, 3), qd.Matrix.zero(qd.f32, 3, 3), qd.Matrix.zero(qd.f32, 3, 3)
    for axis in qd.static(range(axes)):
        own = profile[axis * grid.size + cell]
        lows[axis, :], rises[axis, :] = own, profile[face_of(grid, cell, axis, 1)] - own
    for axis in qd.static(range(axes)):
        at, twist = (
            Vec3(0.0, across.yz) + across.x - 0.5,
            0.5 * (rises[(axis + 1) % 3, axis] + rises[(axis + 2) % 3, axis]),
        )
        at[axis] = 1.0
        if qd.static(axis == 0):
            terms[0, :] = Vec3(lows[0, :].dot(at), rises[0, :].dot(at) + twist, -twist)
        else:
            here = lows[axis, :] + across[axis] * rises[axis, :]
            terms[axis, :] = Vec3(here.dot(at) + twist * across[axis] * (1.0 - across[axis]), here.x, 0.0)
    return terms


@func
def _refine(grid: Grid, tiles: Tiles, fill: Floats, profile: Vec3s, dt: float, travel: Floats, axes: Static) -> None:
    """The flow through the voxels' faces, by an interpolation that adds no divergence (Balsara 2001)."""
    first, last = stored(tiles)
    for row in range(first // SIDE, last // SIDE):
        voxel, block, width = voxel_of(tiles, SIDE * row), voxels_per_cell(tiles), 1.0 / tiles.detail
        room, owner = voxel_counts(tiles) - voxel, qd.cast((voxel + 0.5) / block, qd.i32)
        cell, within = index_of(grid, qd.min(owner, counts(grid))), voxel - owner * block
        terms, live, at_face = qd.Matrix.zero(qd.f32, 3, 3), Vec3(0.0), 0.0
        for k in range(SIDE):
            moves = Vec3(0.0)
            if k <= room.x and room.min() >= 0:
                if k == 0 or within.x == 0:
                    terms = _polynomials(grid, profile, cell, width * Vec3(0.5, within.yz), axes) * (dt * tiles.detail)
                    at_face = qd.max(fill[cell], fill[cell - 1])
                    for axis in qd.static(range(axes)):
                        shared = qd.select(axis > 0 and within[axis] == 0, fill[beside(grid, cell, axis, -1)], 0.0)
                        live[axis] = qd.max(fill[cell], shared)
                x = width * within.x
                moves = Vec3(qd.select(within.x, live.x, at_face), live.yz) * (terms @ Vec3(1.0, x, x * x))
                within.x += 1
                if within.x == block.x:
                    cell, within.x = cell + 1, 0
            for axis in qd.static(range(axes)):
                travel[on_axis(travel, axis) + SIDE * row + k] = moves[axis]

"""Moving the voxels' content with the gas.

What leaves one voxel enters the next, so mass is kept exactly and none crosses a closed face. Each axis is swept in
turn with third-order fluxes that make no new peaks (Leonard 1991). The air is swept along too, and content is taken
per air, which undoes the squeezing that one axis alone would cause (Easter 1993).
"""

import math

import quadrants as qd

from ..grid.layout import Grid, corner_offset, index_of, strides
from ..grid.scan import share, shares
from ..kernels import Floats, Int4, Ints, Static, Vec3, Vec3s, Vec4, Vec4s, func, kernel, zeros
from ..timing import timed
from .fields import Fields
from .voxels import AIR, SIDE, TRACE, Tiles, Voxels, locate, scratch, stored, voxel_counts, voxel_of, voxels_per_cell

_COURANT = 0.95


class Transport:
    def __init__(self, grid: Grid) -> None:
        self._grid = grid
        self._profile = zeros(Vec3, 3 * grid.size)
        self.travel = zeros(Vec4, 1)
        """Over voxels: how many voxels the gas moves through each low face."""

    @timed("transport")
    def plan(self, voxels: Voxels, fields: Fields, aperture: Floats, dt: float) -> None:
        """Set `travel` from the fields' velocity for dt seconds."""
        grid = self._grid
        self.travel = scratch(self.travel, voxels)
        _fit_profiles(grid, fields, aperture, self._profile, grid.axes)
        _refine(grid, voxels.tiles, fields.fill, self._profile, dt, self.travel, grid.axes)
        voxels.find_live()

    @timed("transport")
    def move(self, voxels: Voxels, *, burns: bool) -> None:
        """Move the content by `travel`, in as many rounds as its largest value needs."""
        rounds = math.ceil(_farthest(voxels.tiles, self.travel) / _COURANT)
        for layer in (*voxels.layers(), "spare"):
            _clear_idle(voxels.tiles, voxels.live, getattr(voxels, layer))
        channels = 3 if burns or voxels.colour is not None else 2
        order = list(range(self._grid.axes))
        for _ in range(rounds):
            for axis in order:
                for layer in voxels.layers():
                    before, keeps_air = getattr(voxels, layer), axis != order[-1]
                    _sweep(
                        voxels.tiles,
                        voxels.live,
                        self.travel,
                        1 / rounds,
                        before,
                        voxels.spare,
                        axis,
                        channels,
                        keeps_air,
                    )
                    voxels.swap(layer)
            order.reverse()


@kernel
def _clear_idle(tiles: Tiles, live: Ints, layer: Vec4s) -> None:
    first, last = stored(tiles)
    for index in range(first, last):
        if live[index >> (6 + tiles.depth_bits)] == 0:
            layer[index] = Vec4(0.0)


@kernel
def _farthest(tiles: Tiles, travel: Vec4s) -> float:
    farthest = 0.0
    first, last = stored(tiles)
    for index in range(first, last):
        qd.atomic_max(farthest, qd.abs(travel[index]).max())
    return farthest


@kernel
def _fit_profiles(grid: Grid, fields: Fields, aperture: Floats, profile: Vec3s, axes: Static) -> None:
    """For each face: the flow through it in the component of its own axis, and that flow's slopes in the others."""
    for i in range(fields.active.count[0]):
        cell = fields.active.cells[i]
        for axis in qd.static(range(axes)):
            face, fitted = axis * grid.size + cell, Vec3(0.0)
            fitted[axis] = aperture[face] * fields.velocity[face]
            for other in qd.static(range(axes)):
                if qd.static(other != axis):
                    stride = strides(grid)[other]
                    # Beside a wall the next face may lie beyond it.
                    if qd.min(aperture[face], aperture[face - stride], aperture[face + stride]) == 1.0:
                        joined = qd.min(aperture[other * grid.size + cell], aperture[other * grid.size + cell + stride])
                        fitted[other] = 0.5 * joined * (fields.velocity[face + stride] - fields.velocity[face - stride])
            profile[face] = fitted


@kernel
def _refine(grid: Grid, tiles: Tiles, fill: Floats, profile: Vec3s, dt: float, travel: Vec4s, axes: Static) -> None:
    """The flow through the voxels' faces, by an interpolation that adds no divergence (Balsara 2001)."""
    first, last = stored(tiles)
    for index in range(first, last):
        voxel, block, moves = voxel_of(tiles, index), voxels_per_cell(tiles), Vec4(0.0)
        if (voxel_counts(tiles) - voxel).min() >= 0:
            owner = qd.cast((voxel + 0.5) / block, qd.i32)
            cell, low = index_of(grid, owner), qd.cast(voxel - owner * block, qd.f32) / block
            lows, rises = qd.Matrix.zero(qd.f32, 3, 3), qd.Matrix.zero(qd.f32, 3, 3)
            for axis in qd.static(range(axes)):
                own = profile[axis * grid.size + cell]
                lows[axis, :], rises[axis, :] = own, profile[axis * grid.size + cell + strides(grid)[axis]] - own
            for axis in qd.static(range(axes)):
                at = low + 0.5 / block - 0.5
                at[axis] = 1.0
                twist = rises[(axis + 1) % 3, axis] + rises[(axis + 2) % 3, axis]
                flow = (lows[axis, :] + low[axis] * rises[axis, :]).dot(at) + 0.5 * twist * low[axis] * (
                    1.0 - low[axis]
                )
                live = qd.max(fill[cell], qd.select(low[axis] == 0.0, fill[cell - strides(grid)[axis]], 0.0))
                moves[axis] = live * flow * dt * tiles.detail
        travel[index] = moves


@func
def _per_air(content: Vec4) -> Vec4:
    """The content of a unit of air; AIR itself becomes one over the amount of air."""
    inverse = 1.0 / qd.max(1.0 + content[AIR], 0.05)
    return Vec4(content.xyz * inverse, inverse)


@func
def _flux(behind: Vec4, upwind: Vec4, downwind: Vec4, moves: float, channels: Static) -> Vec4:
    # At the edge of the tiles the flow is cut off and air runs short. No more may leave than there is.
    wanted = qd.abs(moves) * upwind[AIR]
    part, carries = qd.math.clamp(wanted, 1e-6, 1.0), moves
    if wanted > 1.0:
        carries /= wanted
    near, far, reach = (1.0 - part) * (2.0 - part) / 6.0, (1.0 - part * part) / 6.0, 1.0 / part - 1.0
    flux = Vec4(0.0, 0.0, 0.0, moves)
    for k in qd.static(range(channels)):
        ahead, before = downwind[k] - upwind[k], upwind[k] - behind[k]
        rise = qd.min(near * qd.abs(ahead) + far * qd.abs(before), qd.abs(ahead), reach * qd.abs(before))
        flux[k] = carries * (upwind[k] + qd.select(ahead * before > 0.0, qd.select(ahead > 0.0, rise, -rise), 0.0))
    return flux


@func
def _sweep_row(
    travel: Vec4s,
    scale: float,
    before: Vec4s,
    after: Vec4s,
    first: int,
    outer: Int4,
    length: int,
    axis: Static,
    channels: Static,
    air: int,
) -> None:
    """A row of a tile, so that each flux is found once. `outer` are the two voxels before it and the two after."""
    step = 1 << (3 * axis)
    a, b, c = _per_air(before[outer[0]]), _per_air(before[outer[1]]), _per_air(before[first])
    entering = Vec4(0.0)
    for k in range(length + 1):
        here = qd.select(k < length, first + k * step, outer[2])
        d = _per_air(before[qd.select(k + 1 < length, here + step, qd.select(k < length, outer[2], outer[3]))])
        moves = scale * travel[here][axis]
        flux = _flux(a, b, c, moves, channels) if moves > 0.0 else _flux(d, c, b, moves, channels)
        if k > 0:
            after[first + (k - 1) * step] = (before[first + (k - 1) * step] + entering - flux) * Vec4(
                1.0, 1.0, 1.0, air
            )
        a, b, c, entering = b, c, d, flux


@kernel
def _sweep(
    tiles: Tiles,
    live: Ints,
    travel: Vec4s,
    scale: float,
    before: Vec4s,
    after: Vec4s,
    axis: Static,
    channels: Static,
    keeps_air: int,
) -> None:
    for number in range(shares(tiles.count[0] << tiles.depth_bits)):
        begin, end = share(number, tiles.count[0] << tiles.depth_bits)
        # A slab is eight rows side by side, which have the same tiles before and after them.
        for slab in range(qd.max(begin, 1 << tiles.depth_bits), end):
            tile, bits, step = slab >> tiles.depth_bits, 6 + tiles.depth_bits, 1 << (3 * axis)
            corner = qd.select(axis == 2, (tile << 9) + 8 * (slab & 7), 64 * slab)
            sideways = qd.static(1 if axis == 0 else 0)
            voxel, along = voxel_of(tiles, corner), corner_offset(1 << axis)
            room = voxel_counts(tiles) - voxel
            length = qd.min(room[axis], SIDE)
            ends = qd.Vector([locate(tiles, voxel + along * k) for k in [-2, -1, length, length + 1]])
            if live[tile] | live[ends[1] >> bits] | live[ends[2] >> bits]:
                for row in range(SIDE):
                    offset = row << (3 * sideways)
                    first, outer, done = corner + offset, ends + offset, 0
                    if room.min() > 0 and row < room[sideways]:
                        total = before[outer[1]] + before[outer[2]]
                        for k in qd.static(range(SIDE)):
                            total += before[first + k * step]
                        if total.xyz.sum() > 5.0 * TRACE:
                            _sweep_row(travel, scale, before, after, first, outer, length, axis, channels, keeps_air)
                            live[tile], done = 1, length
                    for k in range(done, SIDE):
                        after[first + k * step] = before[first + k * step] * Vec4(1.0, 1.0, 1.0, 0.0)

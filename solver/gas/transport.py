"""Moving the voxels' content with the gas.

What leaves one voxel enters the next, so mass is kept exactly and none crosses a closed face. Each axis is swept in
turn with third-order fluxes that make no new peaks (Leonard 1991). The air is swept along too, and content is taken
per air, which undoes the squeezing that one axis alone would cause (Easter 1993).
"""

import math

import quadrants as qd

from ..grid.layout import Grid, corner_offset, index_of, strides
from ..kernels import Floats, Static, Vec3, Vec3s, Vec4, Vec4s, func, kernel, zeros
from ..timing import timed
from .fields import Fields
from .voxels import AIR, SIDE, Tiles, Voxels, locate, scratch, stored, voxel_counts, voxel_of, voxels_per_cell

_COURANT = 0.9


class Transport:
    def __init__(self, grid: Grid) -> None:
        self._grid = grid
        self._profile = zeros(Vec3, 3 * grid.size)
        self.travel = zeros(Vec4, 1)
        """Over voxels: how many voxels the gas moves through each low face."""

    @timed("transport")
    def follow(self, voxels: Voxels, fields: Fields, aperture: Floats, dt: float) -> None:
        """Move the content with the fields' velocity for dt seconds."""
        self.travel = scratch(self.travel, voxels)
        _fit_profiles(self._grid, fields, aperture, self._profile, self._grid.axes)
        self.sweep(
            voxels, _refine(self._grid, voxels.tiles, fields.fill, self._profile, dt, self.travel, self._grid.axes)
        )

    def sweep(self, voxels: Voxels, farthest: float) -> None:
        """Move the content by `travel`, in as many rounds as its largest value needs."""
        rounds = math.ceil(farthest / _COURANT)
        order = list(range(self._grid.axes))
        for _ in range(rounds):
            for axis in order:
                for layer in voxels.layers():
                    _sweep(
                        voxels.tiles,
                        self.travel,
                        1 / rounds,
                        getattr(voxels, layer),
                        voxels.spare,
                        axis,
                        axis != order[-1],
                    )
                    voxels.swap(layer)
            order.reverse()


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
def _refine(grid: Grid, tiles: Tiles, fill: Floats, profile: Vec3s, dt: float, travel: Vec4s, axes: Static) -> float:
    """The flow through the voxels' faces, by an interpolation that adds no divergence (Balsara 2001)."""
    farthest = 0.0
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
        qd.atomic_max(farthest, qd.abs(moves).max())
    return farthest


@func
def _per_air(content: Vec4) -> Vec4:
    """The content of a unit of air; AIR itself becomes one over the amount of air."""
    inverse = 1.0 / qd.max(1.0 + content[AIR], 0.05)
    return Vec4(content.xyz, 1.0) * inverse


@func
def _flux(behind: Vec4, upwind: Vec4, downwind: Vec4, moves: float) -> Vec4:
    share = qd.math.clamp(qd.abs(moves) * upwind[AIR], 1e-6, 1.0)
    ahead, before = downwind - upwind, upwind - behind
    rise = (1.0 - share) / 6.0 * ((2.0 - share) * ahead + (1.0 + share) * before)
    before *= (1.0 - share) / share
    carried = upwind + qd.math.clamp(rise, qd.min(qd.max(ahead, before), 0.0), qd.max(qd.min(ahead, before), 0.0))
    return moves * Vec4(carried.xyz, 1.0)


@kernel
def _sweep(
    tiles: Tiles, travel: Vec4s, scale: float, before: Vec4s, after: Vec4s, axis: Static, keeps_air: int
) -> None:
    """Each iteration takes one row of a tile, so that a flux is found once for both its voxels."""
    for row in range(8 << tiles.depth_bits, tiles.count << (3 + tiles.depth_bits)):
        step, along = 1 << (3 * axis), corner_offset(1 << axis)
        first = ((row >> (3 * axis)) << (3 * axis + 3)) | (row & (step - 1))
        voxel = voxel_of(tiles, first)
        room = voxel_counts(tiles) - voxel
        inside = qd.select(room.min() > 0, qd.min(room[axis], SIDE), 0)
        # The two voxels before the row and the two after it. They are side by side except across a wrap.
        outer = qd.Vector([locate(tiles, voxel + along * k) for k in [-2, -1, inside, inside + 1]])
        anything = qd.max(qd.abs(before[outer[1]]), qd.abs(before[outer[2]]))
        for k in qd.static(range(SIDE)):
            anything = qd.max(anything, qd.abs(before[first + k * step]))
        if anything.xyz.max() < 1e-7:
            inside = 0
        else:
            a, b, c = _per_air(before[outer[0]]), _per_air(before[outer[1]]), _per_air(before[first])
            entering = Vec4(0.0)
            for k in range(inside + 1):
                here = qd.select(k < inside, first + k * step, outer[2])
                d = _per_air(before[qd.select(k + 1 < inside, here + step, qd.select(k < inside, outer[2], outer[3]))])
                moves = scale * travel[here][axis]
                forwards = moves > 0.0
                flux = _flux(qd.select(forwards, a, d), qd.select(forwards, b, c), qd.select(forwards, c, b), moves)
                if k > 0:
                    moved = before[first + (k - 1) * step] + entering - flux
                    after[first + (k - 1) * step] = Vec4(moved.xyz, moved[AIR] * keeps_air)
                a, b, c, entering = b, c, d, flux
        for k in range(inside, SIDE):
            after[first + k * step] = Vec4(0.0)

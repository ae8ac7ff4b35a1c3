"""One sweep of the voxels' content along one axis.

What leaves one voxel enters the next, so mass is kept exactly and none crosses a closed face. The fluxes are of third
order and make no new peaks (Leonard 1991). The air is swept along too, and content is taken per air, which undoes the
squeezing that one axis alone would cause (Easter 1993).

A thread takes a square patch of voxels: 8×8 on a CPU, where it is copied to local arrays for the sake of SIMD (see
grid/runs.py), and a single voxel on a GPU.
"""

import quadrants as qd

from ...grid.layout import corner_offset
from ...grid.scan import share, shares
from ...runtime.kernels import Floats, Int2, Ints, Static, Vec4, Vec4s, both, either, func, kernel, on_cpu
from .voxels import AIR, SIDE, TRACE, Tiles, Voxels, locate, on_axis, voxel_counts, voxel_of

HALO = 3


def sweep(
    voxels: Voxels, layer: str, travel: Floats, scale: float, axis: int, channels: int, *, keeps_air: bool
) -> None:
    """Move the first `channels` of a layer by `scale` times `travel`, which must then be less than two voxels."""
    before, side = getattr(voxels, layer), SIDE if on_cpu() else 1
    live, woken, after = voxels.live, voxels.woken, voxels.spare
    _sweep(voxels.tiles, live, woken, travel, scale, before, after, float(keeps_air), axis, channels, side)
    voxels.swap(layer)


def _with_air(channels: int) -> list[int]:
    return [*range(channels), AIR]


@func
def _flux(behind: float, upwind: float, downwind: float, leaving: float, air: float) -> float:
    """The content that goes with what is `leaving` of the upwind voxel's `air`."""
    part, ahead, before = leaving / air, downwind - upwind, upwind - behind
    near, far = (1.0 - part) * (2.0 - part) / 6.0, (1.0 - part * part) / 6.0
    rise = leaving * qd.min(near * qd.abs(ahead) + far * qd.abs(before), qd.abs(ahead))
    rise = qd.min(rise, (air - leaving) * qd.abs(before))
    return leaving * upwind + qd.select(ahead * before > 0.0, qd.select(ahead > 0.0, rise, -rise), 0.0)


@func
def _upwind(work: Static, first: int, side: Static, forwards: bool) -> Vec4:
    """From one plane, for the face before `first`: the three voxels that the flow comes from, and the one it enters."""
    a, b, c, d, e, f = [work[first + line * side] for line in qd.static(range(-3, 3))]
    return qd.select(forwards, Vec4(a, b, c, d), Vec4(f, e, d, c))


@func
def _find_fluxes(work: Static, beyond: Static, channels: Static, side: Static) -> None:
    """Unless some flow reaches `beyond` the nearest voxel, which is rare, half of the arithmetic drops out."""
    plane = qd.static(side * (side + 2 * HALO))
    for k in range(HALO * side, (HALO + side + 1) * side):
        moves = work[(8 + AIR) * plane + k]
        air, sign = _upwind(work, (4 + AIR) * plane + k, side, moves > 0.0), qd.select(moves > 0.0, 1.0, -1.0)
        # Once the nearest voxel is empty, the flow takes from the next as much as passes between those two.
        fed = qd.select(moves > 0.0, work[(8 + AIR) * plane + k - side], -work[(8 + AIR) * plane + k + side])
        whole = both(beyond, qd.abs(moves) > air.z)
        rest = qd.select(whole, qd.math.clamp(qd.min(qd.abs(moves) - air.z, fed), 0.0, air.y), qd.abs(moves))
        for channel in qd.static(range(channels)):
            line = _upwind(work, (4 + channel) * plane + k, side, moves > 0.0)
            three = qd.select(whole, line.xyz, line.yzw)
            taken = _flux(three.x, three.y, three.z, rest, qd.select(whole, air.y, air.z))
            taken += qd.select(whole, air.z * line.z, 0.0)
            work[(8 + channel) * plane + k] = sign * taken


@func
def _exchange(work: Static, channels: Static, side: Static) -> None:
    """`work` holds three times four planes, one for each channel: the content, that per air, and the fluxes.

    A plane has the patch's lines across the sweep, and HALO more on each side. The fluxes of AIR are given.
    """
    plane = qd.static(side * (side + 2 * HALO))
    for k in range(plane):
        air = qd.max(1.0 + work[AIR * plane + k], 0.05)
        work[(4 + AIR) * plane + k] = air
        for channel in qd.static(range(channels)):
            work[(4 + channel) * plane + k] = work[channel * plane + k] / air
    beyond = int(side == 1)
    for k in range(HALO * side, qd.static((HALO + side + 1) * side if side > 1 else 0)):
        moves, air = work[(8 + AIR) * plane + k], (4 + AIR) * plane + k
        beyond |= qd.select(either(moves > work[air - side], -moves > work[air]), 1, 0)
    if beyond:
        _find_fluxes(work, True, channels, side)
    elif qd.static(side > 1):
        _find_fluxes(work, False, channels, side)
    for k in range(HALO * side, (HALO + side) * side):
        for channel in qd.static(_with_air(channels)):
            own, flux = channel * plane + k, (8 + channel) * plane + k
            work[own] = work[own] + work[flux] - work[flux + side]


@func
def _find_lines(tiles: Tiles, corner: int, ends: Int2, axis: int, length: int, firsts: Static) -> None:
    """Where each line of a patch and of its halo begins. `ends` are the two lines that touch the patch."""
    for k in range(length + 2 * HALO):
        line, step = k - HALO, 1 << (3 * axis)
        firsts[k] = corner + line * step
        if line < 0 or line >= length:
            firsts[k] = qd.select(line < 0, qd.max(ends.x + (line + 1) * step, 0), ends.y + (line - length) * step)
            if tiles.wrapped or length < SIDE:
                firsts[k] = locate(tiles, voxel_of(tiles, corner) + corner_offset(1 << axis) * line)


@func
def _in_reach(layer: Vec4s, firsts: Static, length: int, sideways: int, channels: Static, side: Static) -> float:
    """The content that could enter a patch from its halo."""
    total = Vec4(0.0)
    for line in range(4):
        first = firsts[HALO - 2 + line + qd.select(line < 2, 0, length)]
        for row in qd.static(range(side)):
            total += layer[first + row * sideways]
    return total.x + total.y + total.z * (channels - 2)


@func
def _fetch(
    layer: Vec4s, firsts: Static, length: int, sideways: int, work: Static, channels: Static, side: Static
) -> float:
    """Copy a patch and its halo into `work`, and return the content that could end up in it."""
    plane, total = qd.static(side * (side + 2 * HALO)), 0.0
    for line in range(length + 2 * HALO):
        values = [layer[firsts[line] + row * sideways] for row in qd.static(range(side))]
        for row in qd.static(range(side)):
            for channel in qd.static(_with_air(channels)):
                work[channel * plane + line * side + row] = values[row][channel]
    for k in range(side, side * (length + 2 * HALO - 1)):
        for channel in qd.static(range(channels)):
            total += work[channel * plane + k]
    return total


@kernel
def _sweep(
    tiles: Tiles,
    live: Ints,
    woken: Ints,
    travel: Floats,
    scale: float,
    before: Vec4s,
    after: Vec4s,
    air: float,
    axis: int,
    channels: Static,
    side: Static,
) -> None:
    """Tiles that are not `live` must be zero in both layers. Those that receive something become live at the end, so
    that no thread's work depends on which came first."""
    plane, trace = qd.static(side * (side + 2 * HALO), 2.0 * side * side * TRACE)
    for number in range(shares((tiles.count[0] << (6 + tiles.depth_bits)) // (side * side))):
        bits, work = 6 + tiles.depth_bits, qd.Vector.zero(qd.f32, 12 * plane)
        begin, end = share(number, (tiles.count[0] << bits) // (side * side))
        step, sideways, along = 1 << (3 * axis), qd.select(axis == 0, SIDE, 1), corner_offset(1 << axis)
        for patch in range(qd.max(begin, (1 << bits) // (side * side)), end):
            corner, firsts = patch * side * side, qd.Vector.zero(qd.i32, side + 2 * HALO)
            if side > 1 and axis == 2:
                corner = (corner >> 9 << 9) + 8 * (patch & 7)
            voxel = voxel_of(tiles, corner)
            room = voxel_counts(tiles) - voxel
            length, width = qd.min(room.dot(along), side), qd.select(axis == 0, room.y, room.x)
            ends, wanted = Int2(locate(tiles, voxel - along), locate(tiles, voxel + along * length)), 0
            # Content comes from up to two voxels away, and the tile between may be empty.
            far = Int2(locate(tiles, voxel - 2 * along), locate(tiles, voxel + along * (length + 1))) >> bits
            near = live[corner >> bits] | live[ends.x >> bits] | live[ends.y >> bits]
            if room.min() > 0 and near | live[far.x] | live[far.y]:
                _find_lines(tiles, corner, ends, axis, length, firsts)
                wanted = live[corner >> bits]
                if not wanted:
                    wanted = qd.select(_in_reach(before, firsts, length, sideways, channels, side) > trace, 1, 0)
            if wanted:
                moved = _fetch(before, firsts, length, sideways, work, channels, side) > trace
                if moved:
                    if not live[corner >> bits]:
                        woken[corner >> bits] = 1
                    for line in range(HALO - 1, length + HALO + 2):
                        first = on_axis(travel, axis) + firsts[line]
                        moves = [travel[first + row * sideways] for row in qd.static(range(side))]
                        for row in qd.static(range(side)):
                            work[(8 + AIR) * plane + line * side + row] = scale * moves[row]
                    _exchange(work, channels, side)
                for line in range(side):
                    for row in qd.static(range(side)):
                        values = Vec4(0.0)
                        for channel in qd.static(_with_air(channels)):
                            values[channel] = work[channel * plane + (line + HALO) * side + row]
                        values[AIR] *= air * moved
                        after[corner + line * step + row * sideways] = values
                if qd.min(length, width) < side:
                    for line, row in qd.ndrange(side, side):
                        if line >= length or row >= width:
                            after[corner + line * step + row * sideways] = Vec4(0.0)
    for tile in range(tiles.count[0]):
        if woken[tile]:
            live[tile], woken[tile] = 1, 0

"""Prefix sums, and lists of the cells that matter.

Most kernels loop over such a list: it skips empty space, splits evenly among CPU threads, and gives a GPU one thread
a cell. A list's length stays on the device.
"""

from dataclasses import dataclass

import quadrants as qd

from ..runtime.kernels import Array, Floats, Ints, Static, both, either, func, kernel, on_cpu, zeros
from .tiling import Tiling

# A CPU thread takes at least 512 iterations of a loop, so this many pieces keep eight threads busy.
PIECES = 4096
_GROUP = 64


@dataclass(frozen=True)
class CellList:
    cells: Ints
    count: Ints
    sums: Ints


def make_list(capacity: int) -> CellList:
    return CellList(zeros(qd.i32, capacity), zeros(qd.i32, 1), make_sums())


def make_cell_list(tiling: Tiling) -> CellList:
    """It is empty again whenever the tiles change."""
    return CellList(tiling.array(qd.i32), tiling.array(qd.i32, 0), make_sums())


def make_sums() -> Array:
    """Scratch for `prefix_sum`."""
    return zeros(qd.i32, PIECES + PIECES // _GROUP)


@func
def piece(number: int, length: int) -> tuple[int, int]:
    size = qd.raw_div(length + PIECES - 1, PIECES)
    return number * size, qd.min(length, (number + 1) * size)


@func
def _sum_pieces(sums: Static) -> None:
    """In groups, so that no thread of a GPU runs long. Their totals are kept after the pieces'."""
    qd.loop_config(serialize=qd.static(on_cpu()))
    for group in range(PIECES // _GROUP):
        total = 0
        for number in range(_GROUP * group, _GROUP * (group + 1)):
            own = sums[number]
            sums[number] = total
            total += own
        sums[PIECES + group] = total
    qd.loop_config(serialize=qd.static(on_cpu()))
    for group in range(PIECES // _GROUP):
        total = 0
        for earlier in range(group):
            total += sums[PIECES + earlier]
        for number in range(_GROUP * group, _GROUP * (group + 1)):
            sums[number] = sums[number] + total


@kernel
def prefix_sum(values: Ints, length: int, sums: Ints) -> None:
    """Replace each value by the sum of those before it."""
    scan(values, length, sums)


@func
def scan(values: Ints, length: int, sums: Ints) -> None:
    """`prefix_sum`, within another kernel."""
    for number in range(PIECES):
        first, last = piece(number, length)
        total = 0
        for i in range(first, last):
            total += values[i]
        sums[number] = total
    _sum_pieces(sums)
    for number in range(PIECES):
        first, last = piece(number, length)
        total = sums[number]
        for i in range(first, last):
            own = values[i]
            values[i] = total
            total += own


@kernel
def list_cells(values: Floats, least: float, length: int, listed: CellList) -> None:
    """List, in order, the indices whose value is at least `least`."""
    list_starts(values, least, length, listed, 1)


@func
def _is_listed(values: Floats, least: float, i: int, stretch: Static) -> bool:
    listed = values[i] >= least
    if qd.static(stretch > 1):
        listed = both(listed, either(i & (stretch - 1) == 0, values[i - 1] < least))
    return listed


@func
def list_starts(values: Floats, least: float, length: int, listed: CellList, stretch: Static) -> None:
    """`list_cells`, but an index that follows a listable one is left out, unless it is a multiple of a power of two."""
    for number in range(PIECES):
        first, last = piece(number, length)
        total = 0
        for i in range(qd.max(first, qd.static(int(stretch > 1))), last):
            total += qd.select(_is_listed(values, least, i, stretch), 1, 0)
        listed.sums[number] = total
    _sum_pieces(listed.sums)
    for number in range(PIECES):
        first, last = piece(number, length)
        total = listed.sums[number]
        if number == PIECES - 1 or listed.sums[qd.min(number + 1, PIECES - 1)] > total:
            for i in range(qd.max(first, qd.static(int(stretch > 1))), last):
                if _is_listed(values, least, i, stretch):
                    listed.cells[total] = i
                    total += 1
        if number == PIECES - 1:
            listed.count[0] = total


@func
def shares(length: int) -> int:
    """With `share`, a loop over indices whose work is uneven. A GPU takes one a thread. A CPU thread takes one run of
    the loop, so that run is made to visit every part of the range."""
    count = length
    if qd.static(on_cpu()):
        count = PIECES
    return count


@func
def piece_of(number: int, length: int) -> tuple[int, int]:
    """In place of `share` where the work is even."""
    first, last = number, number + 1
    if qd.static(on_cpu()):
        first, last = piece(number, length)
    return first, last


@func
def share(number: int, length: int) -> tuple[int, int]:
    first, last = number, number + 1
    if qd.static(on_cpu()):
        # Pieces go in groups of 64, since memory is read much faster in long stretches.
        first, last = piece((number >> 6) * 39 % (PIECES >> 6) * 64 + (number & 63), length)
    return first, last

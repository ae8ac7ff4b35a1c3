"""Capsules on the device (capsules.py), and the points of a lattice that they sweep in a substep."""

import quadrants as qd

from ..runtime import kernels
from ..runtime.kernels import Int3, Static, Vec3, Vec4, Vec4s, both, either, func, make_room, zeros
from .capsules import BEGIN, END, MOTION, ROWS, SLAB, Capsules


class UploadedCapsules:
    def __init__(self) -> None:
        self.rows, self.count = zeros(Vec4, 1), 0
        self._held: Capsules | None = None

    def take(self, capsules: Capsules) -> bool:
        """Returns whether they are new."""
        if is_new := capsules is not self._held:
            self._held, self.count = capsules, len(capsules.rows)
            make_room(self.rows, ROWS * self.count)
            kernels.write(self.rows, capsules.rows.reshape(-1, 4))
        return is_new


@func
def swept(rows: Vec4s, part: int, start: float, end: float) -> tuple[Vec4, Vec4, bool]:
    """A part's places and phases at both ends of its time between two phases, and whether it has any."""
    begin, finish = rows[ROWS * part + BEGIN], rows[ROWS * part + END]
    per_phase = (finish - begin) / qd.max(finish.w - begin.w, 1e-9)
    first, last = qd.max(begin.w, start), qd.min(finish.w, end)
    # One that takes no time belongs to a single substep, and a substep that takes none has all that are there.
    is_now = both(first == last, either(start == end, both(begin.w == finish.w, either(first > start, start == 0.0))))
    return begin + (first - begin.w) * per_phase, begin + (last - begin.w) * per_phase, either(first < last, is_now)


@func
def share_along(one: Vec3, other: Vec3, point: Vec3) -> float:
    """Where the line from one place to another comes nearest to a point."""
    return qd.math.clamp((point - one).dot(other - one) / qd.max((other - one).norm_sqr(), 1e-12), 0.0, 1.0)


@func
def lattice_box(one: Vec3, other: Vec3, reach: float, per_cell: Static, counts: Int3) -> tuple[Int3, Int3]:
    """The first of a lattice's points that may be within reach of a line, and how many follow along each axis."""
    low = qd.math.clamp(qd.ceil((qd.min(one, other) - reach) * per_cell - 0.5), 0, counts)
    high = qd.math.clamp(qd.floor((qd.max(one, other) + reach) * per_cell + 0.5), 0, counts)
    return qd.cast(low, qd.i32), qd.cast(qd.max(high - low, 0), qd.i32)


@func
def rows_of_slab(rows: Vec4s, part: int, size: Int3) -> tuple[int, int]:
    """Of the rows along x of such a box, those that are the part's."""
    slab, slabs = qd.cast(rows[ROWS * part + SLAB].xy, qd.i32)
    each = (size.y * size.z + slabs - 1) // slabs
    return slab * each, qd.min((slab + 1) * each, size.y * size.z)


@func
def radius_of(rows: Vec4s, part: int) -> float:
    return rows[ROWS * part + MOTION].w

"""Reading the projected faces at a particle."""

import quadrants as qd

from ...grid.layout import Grid, block_at, corner_offset, corner_weight
from ...runtime.kernels import Static, Vec3, Vec4, func
from .fields import KNOWN, VELOCITY
from .p2g import face_stencil

_LONGEST_SHIFT = 1.5
"""In cells: how far evening out the density may move a particle in a substep."""


@func
def interpolate(
    grid: Grid, faces: Static, cell: int, point: Vec3, visibility: int, axis: Static, affine: Static
) -> tuple[Vec4, Vec3]:
    """One axis of `faces` at a point in a cell, from those that it sees, and for APIC the gradient of the velocity."""
    lowest, place, shift = face_stencil(grid, point, axis)
    around, total = axis * grid.size + block_at(grid, cell, lowest), Vec4(0.0)
    slope, known_slope = Vec3(0.0), Vec3(0.0)
    for corner in qd.static(range(8)):
        seen = (visibility >> shift >> (corner & ~(1 << axis))) & 1
        values = faces[around[corner]]
        total += corner_weight(place, corner) * seen * values
        if qd.static(affine):
            shares = qd.select(corner_offset(corner) == 1, place, 1.0 - place)
            gradient = (2 * corner_offset(corner) - 1) * shares.yzx * shares.zxy * seen
            slope += gradient * values[VELOCITY]
            known_slope += gradient * values[KNOWN]
    if qd.static(affine):
        slope -= known_slope * total[VELOCITY] / qd.max(total[KNOWN], 1e-4)
    return total, slope


@func
def mean_of(total: Vec4, unknown: Vec4) -> Vec4:
    """What `interpolate` found, over the weight of the faces that are KNOWN. If none is, the `unknown`."""
    return qd.select(total[KNOWN] > 1e-4, total / qd.max(total[KNOWN], 1e-4), unknown)


@func
def limited(shift: Vec3) -> Vec3:
    return shift * (_LONGEST_SHIFT / qd.max(shift.norm(), _LONGEST_SHIFT))


@func
def downstream(shift: Vec3, flow: Vec3, pressure: float) -> Vec3:
    """A shift that does not go against the flow under suction. Gaps in a pipe then fill from its inlet.

    Filled from its outlet too, the pipe would pass less than its velocity says.
    """
    allowed = shift
    if pressure < 0.0:
        allowed -= qd.min(shift.dot(flow), 0.0) / (flow.norm_sqr() + 1e-6) * flow
    return allowed

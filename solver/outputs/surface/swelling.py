"""Giving small bodies of liquid their volume.

Blur draws a level set inwards by about σ² times its curvature. That is nothing to a pool, and most of a drop or a
thread. So round each point the volume within the surface is compared with the particles', and where it falls short the
density is amplified until it does not. The comparison is local, so a stream does not change when it reaches a pool.
"""

import quadrants as qd

from ...grid.layout import Grid, corner_offset, corner_weight, shifted
from ...runtime.kernels import Int3, Vec3, Vec4, both, func, kernel, ramp
from .field import FAINTEST, Field, links_of, off_contour
from .lattice import POINTS, moved

# The shares by which the density may be amplified. The shortfall is measured for each, and interpolated between them.
GAINS = (0.0, 0.25, 0.75, 2.0)
# A shortfall within this share is the measure's own error. Flat surfaces are thus left as they are.
ALLOWANCE = 0.05
# Flat triangles and smoothing also draw a surface in by its curvature, over half as far as the blur does.
LATER_LOSSES = 1.6


@kernel
def swell(grid: Grid, field: Field) -> None:
    _measure(grid, field)
    _amplify(grid, field)


@func
def _density(field: Field, point: int) -> float:
    """Without that of lone particles, which are drawn as drops."""
    return qd.select(field.peak[point] > FAINTEST, field.sharp[point], 0.0)


@func
def _may_swell(field: Field, point: int) -> bool:
    """A point with no density is outside at any gain, and one deep in the liquid is inside."""
    return both(_density(field, point) > 0.0, field.value[point] < 0.3)


@func
def _enclosed(grid: Grid, field: Field, point: int) -> Vec4:
    """For each of the gains, the share of the cube round a lattice point that is within the surface."""
    gains, squared_slope = Vec4(GAINS), Vec4(1e-6)
    own = field.value[point] + gains * _density(field, point)
    for axis in qd.static(range(3)):
        below, above = [moved(grid, point, way * corner_offset(1 << axis)) for way in qd.static((-1, 1))]
        # Liquid is mirrored in a wall.
        below = qd.select((links_of(field, below) >> axis) & 1, below, point)
        above = qd.select((links_of(field, point) >> axis) & 1, above, point)
        rise = field.value[above] - field.value[below] + gains * (field.sharp[above] - field.sharp[below])
        squared_slope += 0.25 * rise * rise
    return qd.math.clamp(0.5 + own * qd.rsqrt(squared_slope), 0.0, 1.0)


@func
def _measure(grid: Grid, field: Field) -> None:
    """Set each cell's `shortfall`: first its own, and then with the cells round it."""
    for i in range(field.cells.count[0]):
        cell, total = field.cells.cells[i], Vec4(0.0)
        for point in range(POINTS * cell, POINTS * (cell + 1)):
            density, enclosed = _density(field, point), Vec4(qd.select(field.value[point] > 0.0, 1.0, 0.0))
            if _may_swell(field, point):
                enclosed = _enclosed(grid, field, point)
            total += (1.0 - ALLOWANCE) * density - enclosed
        for k in qd.static(range(4)):
            field.scratch[POINTS * cell + k] = total[k]
    for i in range(field.cells.count[0]):
        cell, total = field.cells.cells[i], Vec4(0.0)
        for z, y in qd.static(qd.ndrange((-1, 2), (-1, 2))):
            row = shifted(grid, cell, Int3(0, y, z))
            for x in qd.static(range(-1, 2)):
                total += Vec4([field.scratch[POINTS * (row + x) + k] for k in qd.static(range(4))])
        field.shortfall[cell] = total


@func
def gain_at(grid: Grid, field: Field, point: int) -> float:
    """That which leaves no shortfall. It also tells how sharply the surface is curved."""
    lacking, towards, gain = Vec4(0.0), 2 * corner_offset(point) - 1, 0.0
    for corner in qd.static(range(8)):
        cell = shifted(grid, point >> 3, towards * corner_offset(corner))
        lacking += corner_weight(Vec3(0.25), corner) * field.shortfall[cell]
    for k in qd.static(range(3)):
        gain += (GAINS[k + 1] - GAINS[k]) * ramp(lacking[k], 0.0, qd.max(lacking[k] - lacking[k + 1], 1e-6))
    return LATER_LOSSES * gain


@func
def _amplify(grid: Grid, field: Field) -> None:
    for i in range(field.cells.count[0]):
        for point in range(POINTS * field.cells.cells[i], POINTS * (field.cells.cells[i] + 1)):
            if _may_swell(field, point):
                field.value[point] = off_contour(field.value[point] + gain_at(grid, field, point) * field.sharp[point])

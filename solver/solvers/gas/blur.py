"""Blurring values over the simulated cells, but not through walls."""

import math

import quadrants as qd

from ...grid.layout import Grid, index_of, neighbour, step_along
from ...grid.runs import count, span
from ...grid.tiling import Tiling
from ...runtime.kernels import Floats, Static, Vec3, Vec4, Vec4s, func, kernel
from .fields import Fields
from .sampling import across, stencil

_MOST_PASSES = 256


class Blur:
    def __init__(self, tiling: Tiling, fields: Fields) -> None:
        self._grid, self._fields, self._spare = tiling.grid, fields, tiling.array(Vec4)

    def spread(self, values: Vec4s, aperture: Floats, width: float) -> None:
        """In place, to a standard deviation of so many cells. The sum stays the same."""
        grid, passes = self._grid, min(math.ceil(2 * width**2), _MOST_PASSES // 2)
        for _ in range(passes):
            for source, target in ((values, self._spare), (self._spare, values)):
                _exchange(grid, self._fields, aperture, source, target, min(width**2 / passes / 4, 1 / 8), *grid.form)


@kernel
def _exchange(
    grid: Grid,
    fields: Fields,
    aperture: Floats,
    before: Vec4s,
    after: Vec4s,
    rate: float,
    axes: Static,
    wrapped: Static,
) -> None:
    for run in range(count(fields.active)):
        first, last = span(fields.active, run)
        for cell in range(first, last):
            change = Vec4(0.0)
            for axis, high in qd.static(qd.ndrange(axes, 2)):
                other = neighbour(grid, first, cell, axis, high, wrapped)
                face = axis * grid.size + cell + high * step_along(grid, first, axis, 1)
                change += aperture[face] * fields.fill[other] * (before[other] - before[cell])
            after[cell] = fields.fill[cell] * (before[cell] + rate * change)


@func
def between_cells(grid: Grid, values: Vec4s, place: Vec3, axes: Static, wrapped: Static) -> Vec4:
    """At a place that is counted from the first cell's centre."""
    base, fraction = stencil(grid, place, axes, wrapped)
    first = index_of(grid, base)
    left, right = across(grid, values, 0, first, fraction, axes), across(grid, values, 0, first + 1, fraction, axes)
    return qd.math.mix(left, right, fraction.x)

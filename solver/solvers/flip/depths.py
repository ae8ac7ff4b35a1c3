"""Which cells are deep: far from all air, walls and emitters.

The eight cells of a segment are the bits of one number, so widening a set of cells takes an eighth of the work.
"""

import numpy as np
import quadrants as qd

from ...colliders.cut_cells import OPEN, CutCells
from ...grid.layout import Grid, beside, cell_of, counts, extents, inner_span, is_open, segment_count, shifted
from ...grid.tiling import Tiling
from ...linear.poisson import FULL
from ...particles.deep import Deep
from ...runtime import kernels
from ...runtime.kernels import Int3, Ints, Static, Vec3, Vec3s, both, either, func, kernel, update, zeros
from ..projection.fields import Fields

WIDTH = 4
"""In cells: the band is at least this wide, since liquid crosses three in a substep. A cell becomes deep one further
in, so that none goes back and forth."""


class Depths:
    def __init__(self, tiling: Tiling) -> None:
        self._grid, self._masks = tiling.grid, (tiling.array(qd.i32), tiling.array(qd.i32))
        self._boxes, self._box_count = zeros(Vec3, 1), 0

    def keep_shallow(self, corners: np.ndarray) -> None:
        """Each box's lowest and highest."""
        kernels.make_room(self._boxes, len(corners))
        kernels.write(self._boxes, corners)
        self._box_count = len(corners) // 2

    def update(self, deep: Deep, fields: Fields, cut_cells: CutCells, births: Ints) -> None:
        """A cell that becomes deep owes its particles, and takes them in later. One that joins the band has the
        `births` of all that it holds."""
        _update(self._grid, deep, fields, cut_cells, self._boxes, self._box_count, *self._masks, births)


@func
def sites_along(grid: Grid, cell: int) -> Int3:
    """How many sites of the particles' lattice a cell has along each axis: two, unless the domain ends in it."""
    return qd.math.clamp(qd.ceil(2.0 * (extents(grid) - cell_of(grid, cell)) - 0.5, qd.i32), 0, 2)


@func
def sites_in(grid: Grid, cell: int) -> int:
    sites = sites_along(grid, cell)
    return sites.x * sites.y * sites.z


@func
def _is_shallow(grid: Grid, fields: Fields, cut_cells: CutCells, boxes: Vec3s, count: int, cell: int) -> bool:
    place, shallow = cell_of(grid, cell), either(fields.liquid_mask[cell] < FULL, cut_cells.kind[cell] != OPEN)
    for axis, high in qd.static(qd.ndrange(3, 2)):
        shallow = either(shallow, both(is_open(grid, axis, high), place[axis] == high * (counts(grid)[axis] - 1)))
    for box in range(count):
        shallow = either(shallow, qd.min(place + 1 - boxes[2 * box], boxes[2 * box + 1] - place).min() >= 0.0)
    return shallow


@func
def _widened(masks: Static, segment: int, reach: Static) -> int:
    """Along x, from the lowest eight bits of each."""
    window, wide = (masks[segment - 1] & 255) | (masks[segment] & 255) << 8 | (masks[segment + 1] & 255) << 16, 0
    for shift in qd.static(range(8 - reach, 9 + reach)):
        wide |= window >> shift
    return wide & 255


@func
def _widen(grid: Grid, source: Static, target: Static, axis: Static) -> None:
    """The lowest eight bits by WIDTH, and the next eight by one more."""
    for segment in range(1, segment_count(grid) - 1):
        wide = source[segment]
        for way in qd.static((-1, 1)):
            other = 8 * segment
            for distance in qd.static(range(WIDTH + 1)):
                other = beside(grid, other, axis, way)
                wide |= source[other >> 3] & qd.static(0xFFFF if distance < WIDTH else 0xFF00)
        target[segment] = wide


@kernel
def _update(
    grid: Grid,
    deep: Deep,
    fields: Fields,
    cut_cells: CutCells,
    boxes: Vec3s,
    count: int,
    one: Ints,
    other: Ints,
    births: Ints,
) -> None:
    for segment in range(segment_count(grid)):
        first, last = inner_span(grid, segment)
        shallow = 0
        for cell in range(first, last):
            shallow |= qd.select(_is_shallow(grid, fields, cut_cells, boxes, count, cell), 1 << (cell & 7), 0)
        one[segment] = shallow
    for segment in range(1, segment_count(grid) - 1):
        other[segment] = _widened(one, segment, WIDTH) | _widened(one, segment, WIDTH + 1) << 8
    _widen(grid, other, one, 1)
    _widen(grid, one, other, 2)
    for segment in range(segment_count(grid)):
        first, last = inner_span(grid, segment)
        inside = 0
        for cell in range(first, last):
            was = deep.inside[cell]
            now = 1 - ((other[segment] >> ((cell & 7) + 8 * (1 - was))) & 1)
            inside |= now << (cell & 7)
            given = 0
            if now != was:
                owed = deep.excess[cell] + (was - now) * sites_in(grid, cell)
                given = was * qd.round(qd.math.clamp(owed, 0.0, 2.0 * sites_in(grid, cell)), qd.i32)
                deep.inside[cell], deep.excess[cell] = now, owed - given
            update(births, cell, given)
        one[segment] = inside
    for segment in range(segment_count(grid)):
        first, last = inner_span(grid, segment)
        full = 0
        for row in range(qd.select(last > first, 9, 0)):
            full |= _widened(one, shifted(grid, 8 * segment, Int3(0, row % 3 - 1, row // 3 - 1)) >> 3, 1)
        for cell in range(first, last):
            update(deep.full, cell, (full >> (cell & 7)) & 1)

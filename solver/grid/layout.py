"""Where a cell's values are stored: in tiles of 8×4×4 cells, which exist only where they are needed (grid/tiling.py).

The tiles that follow each other along x make a *pencil*, and each of a pencil's 16 rows is stored whole, without the
gaps between its tiles. So the next cell along x is always the next index, as SIMD and sorted particles need. The step
to another row is looked up, and is the same for a whole run of cells. A flat grid has all its tiles, and is stored
layer by layer, so that the layers of its border take no pages.

A cell owns its lowest corner, the three edges that leave that corner, and its three low faces. An array over faces or
edges holds all those of x, then y, then z.

The domain has a border of two cells, and so have the tiles towards empty space. Cells within both are *inner*. Fluid
keeps to *deep* cells, two further in, so that its stencils need no cases. A cell that does not exist has an index in
the VOID, which reads as empty and must not be written to.
"""

from dataclasses import dataclass

import numpy as np
import quadrants as qd

from ..runtime.kernels import Int2s, Int3, Int3s, Int4, Ints, Static, Vec3, both, func

BORDER = 2
DEPTH = 4
"""Of a deep cell: how far it is at least from one that does not exist."""
TILE = (8, 4, 4)
VOID, FIRST_CELL = 8, 24

# A segment is a tile's part of a row. Its record begins with the steps to the nine rows round it, with y fastest.
PLACE, DEPTHS, ROW_LENGTH, INNER_SPAN, RECORD = 9, 12, 13, 14, 16


@dataclass(frozen=True)
class Grid:
    nx: int
    ny: int
    nz: int
    size: int
    """The length of an array over cells. It changes with the tiles."""
    layer_rows: int
    """The rows from one layer of a tile to the next."""
    pencils: Ints
    """Over the tiles' places in y and z: where that pencil begins in the `directory`."""
    directory: Int2s
    """Over a pencil's places in x: the index of the tile's first cell, and the length of its rows."""
    segments: Ints
    """For each: the steps; the PLACE of its first cell; DEPTHS, with a bit for each inner cell and then for each deep
    one; the ROW_LENGTH if it begins a row; and the INNER_SPAN of indices."""
    bounds: Int3s
    """The first cell of the box round the tiles, and the one after its last."""
    extent_x: float
    extent_y: float
    extent_z: float
    open_sides: int
    """A bit for each of -x, +x, -y, +y, -z and +z."""
    wrapped: int
    """A bit for each axis whose two ends are joined. Its sides count as open."""

    @property
    def extent(self) -> np.ndarray:
        return np.array([self.extent_x, self.extent_y, self.extent_z])

    @property
    def axes(self) -> int:
        """2 for a flat grid, through whose two sides nothing flows."""
        return 2 if self.nz == 1 and self.open_sides < 16 else 3

    @property
    def form(self) -> tuple[int, bool]:
        """What kernels are compiled for, as their last arguments: `axes`, and whether any is `wrapped`."""
        return self.axes, self.wrapped != 0


@func
def counts(grid: Grid) -> Int3:
    return Int3(grid.nx, grid.ny, grid.nz)


@func
def extents(grid: Grid) -> Vec3:
    return Vec3(grid.extent_x, grid.extent_y, grid.extent_z)


@func
def index_of(grid: Grid, cell: Int3) -> int:
    x, y, z = cell + BORDER
    first, row = grid.directory[grid.pencils[(y >> 2) + (z >> 2) * ((grid.ny + 2 * BORDER + 3) >> 2)] + (x >> 3)]
    return first + (x & 7) + ((y & 3) + grid.layer_rows * (z & 3)) * row


@func
def flat_index(grid: Grid, x: int, y: int) -> int:
    """`index_of` in a flat grid. It looks nothing up, and so gets SIMD."""
    return FIRST_CELL + (grid.layer_rows * BORDER + y + BORDER) * ((grid.nx + 2 * BORDER + 7) & -8) + x + BORDER


@func
def _record(index: int) -> int:
    return (index >> 3) * RECORD


@func
def cell_of(grid: Grid, index: int) -> Int3:
    place = _record(index) + PLACE
    return Int3(grid.segments[place] + (index & 7), grid.segments[place + 1], grid.segments[place + 2])


@func
def shifted(grid: Grid, index: int, offset: Int3) -> int:
    """By an offset of at most one in y and z."""
    across = offset.y + 3 * offset.z
    return index + offset.x + qd.select(across == 0, 0, grid.segments[_record(index) + 4 + across])


@func
def step_along(grid: Grid, index: int, axis: int, way: int) -> int:
    """What an index gains by a `way` of -1, 0 or 1 along an axis. That of a run's first cell holds for all of them."""
    return qd.select(axis * way == 0, way, grid.segments[_record(index) + 4 + way * (2 * axis - 1)])


@func
def beside(grid: Grid, index: int, axis: int, way: int) -> int:
    return index + step_along(grid, index, axis, way)


@func
def face_of(grid: Grid, cell: int, axis: int, high: int) -> int:
    return axis * grid.size + beside(grid, cell, axis, high)


@func
def is_inner(grid: Grid, index: int) -> bool:
    return (grid.segments[_record(index) + DEPTHS] >> (index & 7)) & 1 == 1


@func
def is_deep(grid: Grid, index: int) -> bool:
    return (grid.segments[_record(index) + DEPTHS] >> (8 + (index & 7))) & 1 == 1


@func
def segment_count(grid: Grid) -> int:
    """With `inner_span`, a loop over the inner cells."""
    return grid.size >> 3


@func
def inner_span(grid: Grid, segment: int) -> tuple[int, int]:
    return grid.segments[segment * RECORD + INNER_SPAN], grid.segments[segment * RECORD + INNER_SPAN + 1]


@func
def row_span(grid: Grid, segment: int) -> tuple[int, int]:
    """The cells of the row that a segment begins, or none."""
    return 8 * segment, 8 * segment + grid.segments[segment * RECORD + ROW_LENGTH]


@func
def cell_at(grid: Grid, point: Vec3) -> Int3:
    """The cell that holds a point, or the nearest."""
    return qd.math.clamp(qd.cast(point, qd.i32), 0, counts(grid) - 1)


@func
def in_grid(grid: Grid, cell: Int3) -> bool:
    return both(cell.min() >= 0, (counts(grid) - cell).min() > 0)


@func
def in_domain(grid: Grid, point: Vec3) -> bool:
    return both(point.min() >= 0.0, (extents(grid) - point).min() >= 0.0)


@func
def is_open(grid: Grid, axis: int, high: int) -> bool:
    return (grid.open_sides >> (2 * axis + high)) & 1 == 1


@func
def wraps(grid: Grid, axis: int) -> int:
    return (grid.wrapped >> axis) & 1


@func
def along(vector: Static, axis: int) -> Static:
    """A component. Indexing by an axis that is not known when compiling would keep the vector in memory."""
    return qd.select(axis == 0, vector.x, qd.select(axis == 1, vector.y, vector.z))


@func
def neighbour(grid: Grid, first: int, cell: int, axis: int, high: int, wrapped: Static) -> int:
    """The cell beside one of the run that begins at `first`, round the back where the grid wraps.

    Without `wrapped` that is known not to happen.
    """
    step = step_along(grid, first, axis, 2 * high - 1)
    if qd.static(wrapped):
        step = step_round(grid, Int4(counts(grid), 0), first, cell, axis, high, step)
    return cell + step


@func
def step_round(grid: Grid, box: Int4, first: int, cell: int, axis: int, high: int, step: int) -> int:
    """A step to a `neighbour`, or that round the back of a box: so many cells along each axis, from a z on."""
    last, start, floor = along(box.xyz, axis) - 1, cell_of(grid, first), Int3(0, 0, box.w)
    around = index_of(grid, qd.select(corner_offset(1 << axis) == 1, floor + (1 - high) * last, start)) - first
    at_end = along(start - floor + Int3(cell - first, 0, 0), axis) == high * last
    return qd.select(both(wraps(grid, axis), at_end), qd.select(axis == 0, (1 - 2 * high) * last, around), step)


@func
def corner_offset(corner: int) -> Int3:
    """The eight corners of a cell, and the eight members of any 2×2×2 block, are numbered x + 2y + 4z."""
    return Int3(corner & 1, (corner >> 1) & 1, (corner >> 2) & 1)


@func
def block_at(grid: Grid, index: int, lowest: Int3) -> Static:
    """The indices of a block of 2×2×2 cells that holds a cell, from the offset to its lowest."""
    first, record = index + lowest.x, _record(index) + 4 + lowest.y + 3 * lowest.z
    rows = [first + grid.segments[record + row] for row in qd.static((0, 1, 3, 4))]
    return qd.Vector([rows[corner >> 1] + (corner & 1) for corner in qd.static(range(8))])


@func
def corner_weight(fraction: Vec3, corner: int) -> float:
    """A corner's weight in trilinear interpolation."""
    shares = qd.select(corner_offset(corner) == 1, fraction, 1.0 - fraction)
    return shares.x * shares.y * shares.z


@func
def centre_stencil(grid: Grid, point: Vec3) -> tuple[Int3, Vec3]:
    """The lowest of the eight cell centres round a point, and the point's place among them.

    Beyond the outermost centres the point is held back, which mirrors every field in the domain's walls.
    """
    held = qd.math.clamp(point - 0.5, 0.0, qd.cast(counts(grid) - 1, qd.f32))
    base = qd.cast(held, qd.i32)
    return base, held - base

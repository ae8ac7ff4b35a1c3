"""Where a cell's values are stored.

Every grid array is flat, with x fastest and a border of two cells, so a neighbour is an index plus a stride. A cell
owns its lowest corner, the three edges that leave that corner, and its three low faces. An array over faces or edges
holds all those of x, then y, then z.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import quadrants as qd

from ..runtime.kernels import Int3, Static, Vec3, both, func
from ..scene.settings import Domain
from ..scene.space import Space
from ..scene.walls import resolve_walls

BORDER = 2


@dataclass(frozen=True)
class Grid:
    nx: int
    ny: int
    nz: int
    stride_y: int
    stride_z: int
    origin: int
    """The index of cell (0, 0, 0)."""
    size: int
    """The length of an array over cells."""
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


def make_grid(
    cells: Sequence[int], extent: Sequence[float] | None = None, open_sides: int = 0, wrapped: int = 0
) -> Grid:
    nx, ny, nz = (int(count) for count in cells)
    stride_y = nx + 2 * BORDER
    stride_z = stride_y * (ny + 2 * BORDER)
    origin, size = BORDER * (1 + stride_y + stride_z), stride_z * (nz + 2 * BORDER)
    x, y, z = (float(side) for side in extent or cells)
    return Grid(nx, ny, nz, stride_y, stride_z, origin, size, x, y, z, open_sides, wrapped)


def grid_of(domain: Domain, space: Space) -> Grid:
    walls = resolve_walls(domain)
    kinds = [walls[name] for name in space.side_names]
    if domain.solver == "gas" and space.cells[2] == 1:
        kinds[4:] = ["closed", "closed"]
    open_sides = sum((kind in ("open", "wrap")) << side for side, kind in enumerate(kinds))
    return make_grid(
        space.cells, space.extent.tolist(), open_sides, sum((kinds[2 * axis] == "wrap") << axis for axis in range(3))
    )


def as_volume(grid: Grid, values: np.ndarray, border: int = 0) -> np.ndarray:
    """A view of a flat array over cells as [x, y, z], with that much of the border."""
    cut = slice(BORDER - border, border - BORDER or None)
    return values.reshape(-1, grid.ny + 2 * BORDER, grid.stride_y)[cut, cut, cut].T


@func
def counts(grid: Grid) -> Int3:
    return Int3(grid.nx, grid.ny, grid.nz)


@func
def strides(grid: Grid) -> Int3:
    return Int3(1, grid.stride_y, grid.stride_z)


@func
def extents(grid: Grid) -> Vec3:
    return Vec3(grid.extent_x, grid.extent_y, grid.extent_z)


@func
def index_of(grid: Grid, cell: Int3) -> int:
    return grid.origin + cell.dot(strides(grid))


@func
def cell_of(grid: Grid, index: int) -> Int3:
    z = qd.raw_div(index, grid.stride_z)
    y = qd.raw_div(index - z * grid.stride_z, grid.stride_y)
    return Int3(index - z * grid.stride_z - y * grid.stride_y, y, z) - BORDER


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
def neighbour(grid: Grid, cell: int, axis: int, high: int, wrapped: Static) -> int:
    """The cell beside a cell, round the back where the grid wraps. Without `wrapped` that is known not to happen."""
    step = (2 * high - 1) * along(strides(grid), axis)
    if qd.static(wrapped):
        last = along(counts(grid), axis) - 1
        if wraps(grid, axis) and along(cell_of(grid, cell), axis) == high * last:
            step *= -last
    return cell + step


@func
def corner_offset(corner: int) -> Int3:
    """The eight corners of a cell, and the eight members of any 2×2×2 block, are numbered x + 2y + 4z."""
    return Int3(corner & 1, (corner >> 1) & 1, (corner >> 2) & 1)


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

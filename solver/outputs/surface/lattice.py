"""The lattice of half-size cells, on which the surface is found. A cell's eight points are stored side by side."""

from ...grid.layout import Grid, corner_offset, index_of, shifted
from ...runtime.kernels import Int3, func

POINTS = 8


@func
def point_at(grid: Grid, place: Int3) -> int:
    return POINTS * index_of(grid, place >> 1) + (place & 1).dot(Int3(1, 2, 4))


@func
def moved(grid: Grid, point: int, offset: Int3) -> int:
    """The point at an offset that ends in a neighbouring cell at the furthest."""
    within = corner_offset(point) + offset
    return POINTS * shifted(grid, point >> 3, within >> 1) + (within & 1).dot(Int3(1, 2, 4))

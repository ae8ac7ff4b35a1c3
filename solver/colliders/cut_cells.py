"""Which side of a wall things are on, however thin the wall is.

A cut cell's corners fall into connected components, joined by the cell's edges that cross no triangle. A *side* is such
a component, as a mask of corners; corners inside a solid are in none. A point is on the side of the corners that it can
see, and two neighbouring cells' sides are the same side if they share a corner.
"""

from dataclasses import dataclass

import quadrants as qd

from ..grid.layout import (
    Grid,
    cell_of,
    centre_stencil,
    corner_offset,
    corner_weight,
    index_of,
    inner_span,
    is_inner,
    segment_count,
    shifted,
)
from ..grid.scan import share, shares
from ..grid.tiling import Tiling
from ..mesh.lattice import NUDGE
from ..runtime.kernels import Floats, Int2, Int2s, Int3, Ints, Vec3, Vec3s, blank, both, func, kernel, make_room, update
from .holes import NO_HOLE, find_hole
from .triangles import (
    END,
    FLOATS,
    NO_HIT,
    NONE,
    Triangles,
    at_start,
    barycentric,
    cast,
    nearest,
    owner_of,
    travel_at,
    unit_normal,
)

WHOLE = 255
"""The side of a cell that no wall divides."""
BURIED = 256
"""In place of a side: the point is inside a solid."""

OPEN, CUT, SOLID = range(3)

UNCUT = 0
REACH_STEPS = 32767
OVERSHOOT = 2e-4
# Walls are held a NUDGE aside. An edge or a ray to a low side of the domain is lifted further, or it would pass
# under a wall that stands there.
_LIFT = 2 * float(NUDGE.max())
# The squared sine of the least angle at which two walls count as meeting, and not as lying on each other.
STEEP = 0.5


@dataclass(frozen=True)
class CutCells:
    inside: Ints
    """Over corners: not zero in a solid."""
    reach: Ints
    """Over edges: UNCUT, or how far the edge is free from its low and its high end, in 15 bits each,
    with a 1 between them."""
    kind: Ints
    near: Ints
    """Whether the cell or one of the 26 round it is not OPEN."""
    hole: Ints
    """In cells with triangles: how much passes a hole or a rim (colliders/holes.py)."""
    record: Ints
    """A cell's place in the arrays below. It gets one with its first triangle; until then it reads as zeros."""
    of_corners: Int2s
    of_lattice: Int2s
    """For CUT cells, a byte each: the sides of the eight corners, and of the centres of the eight half-size cells."""
    normal: Vec3s
    velocity: Vec3s
    foot: Vec3s
    owner: Ints
    friction: Floats
    """For CUT cells and rims, those of the nearest wall. Its foot is its nearest point, and its owner a collider's
    number."""


_RECORD = ("of_corners", "of_lattice", "normal", "velocity", "foot", "owner", "friction")


def make_cut_cells(tiling: Tiling) -> CutCells:
    return blank(
        CutCells,
        reach=tiling.array(qd.i32, 3),
        **{name: tiling.array(qd.i32) for name in ("inside", "kind", "near", "hole", "record")},
    )


def reserve_records(cut_cells: CutCells, count: int) -> None:
    for name in _RECORD:
        make_room(getattr(cut_cells, name), count, keeps=True)


@func
def byte_of(packed: Int2, number: int) -> int:
    return (qd.select(number < 4, packed[0], packed[1]) >> (8 * (number & 3))) & 255


@func
def corner_side(cut_cells: CutCells, cell: int, corner: int) -> int:
    return byte_of(cut_cells.of_corners[cut_cells.record[cell]], corner)


@func
def half_cell_side(cut_cells: CutCells, cell: int, corner: int) -> int:
    return byte_of(cut_cells.of_lattice[cut_cells.record[cell]], corner)


@func
def wall_normal(cut_cells: CutCells, cell: int) -> Vec3:
    return cut_cells.normal[cut_cells.record[cell]]


@func
def wall_velocity(cut_cells: CutCells, cell: int) -> Vec3:
    return cut_cells.velocity[cut_cells.record[cell]]


@func
def wall_foot(cut_cells: CutCells, cell: int) -> Vec3:
    return cut_cells.foot[cut_cells.record[cell]]


@func
def wall_owner(cut_cells: CutCells, cell: int) -> int:
    return cut_cells.owner[cut_cells.record[cell]]


@func
def wall_friction(cut_cells: CutCells, cell: int) -> float:
    return cut_cells.friction[cut_cells.record[cell]]


@func
def nearest_wall(grid: Grid, cut_cells: CutCells, point: Vec3) -> int:
    """The nearest cut cell round a point, or -1."""
    base, fraction = centre_stencil(grid, point)
    found, heaviest = -1, 0.0
    for corner in range(8):
        cell, weight = index_of(grid, base + corner_offset(corner)), corner_weight(fraction, corner)
        if cut_cells.kind[cell] == CUT and weight > heaviest:
            found, heaviest = cell, weight
    return found


@func
def _as_byte(value: int, number: int) -> Int2:
    # The top bit of the last byte is the sign.
    moved = (value - qd.select(number & 3 == 3, 2 * (value & 128), 0)) * (1 << (8 * (number & 3)))
    return qd.select(number < 4, Int2(moved, 0), Int2(0, moved))


@func
def carried(side: int, offset: Int3) -> int:
    """The corners of a side that the cell at `offset` shares, as that cell numbers them."""
    mask = side
    for axis, low_corners in qd.static(((0, 0x55), (1, 0x33), (2, 0x0F))):
        up, down = (mask >> (1 << axis)) & low_corners, (mask & low_corners) << (1 << axis)
        mask = qd.select(offset[axis] > 0, up, qd.select(offset[axis] < 0, down, mask))
    return mask


@func
def lattice_side(grid: Grid, cut_cells: CutCells, point: Int3) -> int:
    """The side of a half-size cell's centre; zero in a solid or beyond the domain."""
    side = 0
    centre = (point + 0.5) * 0.5
    if point.min() >= 0 and centre.x < grid.extent_x and centre.y < grid.extent_y and centre.z < grid.extent_z:
        cell = index_of(grid, point >> 1)
        if cut_cells.kind[cell] == OPEN:
            side = WHOLE
        elif cut_cells.kind[cell] == CUT:
            side = half_cell_side(cut_cells, cell, (point & 1).dot(Int3(1, 2, 4)))
    return side


@func
def _floats(triangles: Triangles, triangle: int) -> bool:
    """Such a body rests a little above the floor, so the gap under it is open from the start."""
    return both(triangle != NONE, triangles.corners[qd.max(triangle, 0)][3] & FLOATS != 0)


@func
def side_of(grid: Grid, triangles: Triangles, cut_cells: CutCells, cell: Int3, point: Vec3) -> int:
    """The side of a point in a cell; BURIED in a solid, and zero in a crevice that hides all the corners."""
    index = index_of(grid, cell)
    side = qd.select(cut_cells.kind[index] == OPEN, WHOLE, BURIED)
    if cut_cells.kind[index] == CUT:
        side = 0
        closest = qd.cast(point - cell > 0.5, qd.i32).dot(Int3(1, 2, 4))
        # Corners in the open are tried first, from the nearest to the farthest.
        for attempt in range(16):
            corner = closest ^ ((0x76534210 >> (4 * (attempt & 7))) & 7)
            own = corner_side(cut_cells, index, corner)
            if (own != 0) == (attempt < 8):
                node, is_seen = cell + corner_offset(corner), True
                for lifted in range(qd.select(both(node.min() == 0, own != 0), 2, 1)):
                    hit, _last, met = cast(triangles, index, point, node + qd.select(node == 0, lifted * _LIFT, 0.0))
                    is_seen = both(is_seen, hit == NO_HIT or (lifted == 1 and _floats(triangles, met)))
                if is_seen:
                    side = qd.select(own != 0, own, BURIED)
                    break
    return side


@func
def _group_corners(grid: Grid, cut_cells: CutCells, cell: int) -> Int2:
    free = 0
    linked = Int3(0)
    for corner in range(8):
        node = shifted(grid, cell, corner_offset(corner))
        free |= qd.select(cut_cells.inside[node] == 0, 1 << corner, 0)
        for axis in qd.static(range(3)):
            if (corner >> axis) & 1 == 0 and cut_cells.reach[axis * grid.size + node] == UNCUT:
                linked[axis] |= 1 << corner
    packed = Int2(0)
    for corner in range(8):
        side, smaller = free & (1 << corner), 0
        while side != smaller:
            smaller = side
            for axis in qd.static(range(3)):
                side |= free & (((side & linked[axis]) << (1 << axis)) | ((side >> (1 << axis)) & linked[axis]))
        packed |= _as_byte(side, corner)
    return packed


@func
def _axes_across(groups: Int2) -> int:
    """A bit for the axis, if any, along which a thin wall parts a cell's two faces."""
    low, high = byte_of(groups, 0), byte_of(groups, 7)
    return qd.select(low + high == WHOLE, qd.cast(low == Int3(0x55, 0x33, 0x0F), qd.i32).dot(Int3(1, 2, 4)), 0)


@func
def _wall_travel(triangles: Triangles, cell: int, point: Vec3, nearest_triangle: int, weights: Vec3) -> Vec3:
    """That of the nearest wall. Where another collider meets it, as a piston does its barrel, it suits both normals."""
    a, b, c = at_start(triangles, nearest_triangle)
    normal, own = unit_normal(a, b, c), travel_at(triangles, nearest_triangle, weights)
    travel, steepest, entry = own, STEEP, triangles.head[cell]
    while entry != END:
        triangle = triangles.entries[entry][0]
        entry = triangles.entries[entry][1]
        if owner_of(triangles, triangle) != owner_of(triangles, nearest_triangle):
            d, e, f = at_start(triangles, triangle)
            other = unit_normal(d, e, f)
            along = other - normal * normal.dot(other)
            if along.norm_sqr() > steepest:
                lacking = other.dot(travel_at(triangles, triangle, barycentric(point, d, e, f)) - own)
                travel, steepest = own + along * lacking / along.norm_sqr(), along.norm_sqr()
    return travel


@kernel
def divide_cells(
    grid: Grid, triangles: Triangles, cut_cells: CutCells, dirty: Ints, per_second: float, holes: int
) -> None:
    """Work out the sides in the `dirty` cells, and clear that mark. `per_second` is one over the substep."""
    for number in range(shares(grid.size)):
        begin, end = share(number, grid.size)
        for index in range(begin, end):
            if dirty[index]:
                lowest = cell_of(grid, index)
                for axis in range(3):
                    along = qd.cast(corner_offset(1 << axis), qd.f32)
                    first, last = NO_HIT, NO_HIT
                    for attempt in range(2):
                        node = lowest + qd.select(lowest == 0, (1 - attempt) * _LIFT * (1.0 - along), 0.0)
                        first, last, met = cast(
                            triangles, index, node - OVERSHOOT * along, node + (1 + OVERSHOOT) * along
                        )
                        if lowest.min() > 0 or not _floats(triangles, met):
                            break
                    reach = qd.cast(first * REACH_STEPS, qd.i32) | (qd.cast((1.0 - last) * REACH_STEPS, qd.i32) << 16)
                    update(
                        cut_cells.reach, axis * grid.size + index, qd.select(first == NO_HIT, UNCUT, reach | 1 << 15)
                    )
    for segment in range(segment_count(grid)):
        begin, end = inner_span(grid, segment)
        for index in range(begin, end):
            if triangles.head[index] == END:
                update(cut_cells.kind, index, qd.select(cut_cells.inside[index] == 0, OPEN, SOLID))
                update(cut_cells.hole, index, NO_HOLE)
    for number in range(shares(grid.size)):
        begin, end = share(number, grid.size)
        for index in range(begin, end):
            if dirty[index] and triangles.head[index] != END and is_inner(grid, index):
                cell, record = cell_of(grid, index), cut_cells.record[index]
                groups = _group_corners(grid, cut_cells, index)
                cut_cells.of_corners[record] = groups
                cut_cells.kind[index] = qd.select(
                    groups.any(), qd.select(byte_of(groups, 0) == WHOLE, OPEN, CUT), SOLID
                )
                if cut_cells.kind[index] == CUT:
                    lattice = Int2(0)
                    for corner in range(8):
                        side = side_of(grid, triangles, cut_cells, cell, cell + 0.25 + 0.5 * corner_offset(corner))
                        lattice |= _as_byte(side & WHOLE, corner)
                    cut_cells.of_lattice[record] = lattice
                is_cut = cut_cells.kind[index] == CUT
                axes = qd.select(is_cut, _axes_across(groups), qd.select(cut_cells.kind[index] == OPEN, 7, 0))
                if holes:
                    cut_cells.hole[index] = find_hole(grid, triangles, index, axes, qd.select(is_cut, 1, 0))
                if is_cut or cut_cells.hole[index] != NO_HOLE:
                    triangle, weights = nearest(triangles, index, cell + 0.5)
                    a, b, c = at_start(triangles, triangle)
                    normal, owner = unit_normal(a, b, c), owner_of(triangles, triangle)
                    cut_cells.normal[record] = normal
                    cut_cells.foot[record] = cell + 0.5 - normal * normal.dot(cell + 0.5 - a)
                    cut_cells.owner[record], cut_cells.friction[record] = owner, triangles.friction[owner]
                    cut_cells.velocity[record] = (
                        _wall_travel(triangles, index, cell + 0.5, triangle, weights) * per_second
                    )
    for index in range(grid.size):
        update(dirty, index, 0)
        update(cut_cells.near, index, 0)
    for index in range(grid.size):
        if cut_cells.kind[index] != OPEN:
            for z, y, x in qd.ndrange((-1, 2), (-1, 2), (-1, 2)):
                cut_cells.near[shifted(grid, index, Int3(x, y, z))] = 1

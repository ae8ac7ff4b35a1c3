"""What the walls leave open for the pressure solve.

A cell has one pressure, so a cell that a wall divides stands for one side only: the side that holds fluid or
lies next to it. If both do, it is the inside of a narrow pipe, or else the larger. With liquid on one side, a
single-sided ramp is thus as smooth as a solid one; with liquid on both, it may show steps, and still lets nothing
through.
"""

from dataclasses import dataclass

import quadrants as qd

from ..grid.layout import (
    Grid,
    beside,
    cell_of,
    corner_offset,
    counts,
    extents,
    face_of,
    in_grid,
    index_of,
    is_inner,
    is_open,
    shifted,
)
from ..grid.scan import share, shares
from ..runtime.kernels import Floats, Int3, Int4, Ints, Vec2, Vec3, Vec4, Vec4s, both, either, func, kernel, update
from ..runtime.tally import Tally, note, noted
from .cut_cells import (
    CUT,
    OPEN,
    REACH_STEPS,
    UNCUT,
    WHOLE,
    CutCells,
    carried,
    corner_side,
    half_cell_side,
    lattice_side,
    wall_foot,
    wall_normal,
    wall_owner,
    wall_velocity,
)
from .holes import open_share

SLIVER = 0.02
# The radius, in cells, up to which a pipe cannot spare the cells that its wall cuts.
WIDEST_BORE = 5.0
# In cells a second: the speed of a wall that only slides along itself, or rests.
_STILL = 0.01
OPEN_LAYERS = (0.125, 0.375, 0.375, 0.125)


@dataclass(frozen=True)
class FaceFractions:
    """They hold from `Solids.update_fractions` until the walls move or the tiles change."""

    side: Ints
    """The side that each cell stands for."""
    occupied: Ints
    """In CUT cells: the corners of the sides that hold fluid."""
    former: Ints
    """In CUT cells: the side of the latest substep, negative if it was air. One that was liquid keeps its claim though
    its particles leave."""
    wet: Ints
    """Over corners: the latest substep in which fluid was on the corner's side, in a cell beside it."""
    aperture: Floats
    """Over faces: the open fraction."""
    capacity: Vec4s
    """The tent-weighted volume round the cell's centre that fluid on its side can fill, in 4 layers, lowest first."""
    displaced: Floats
    """The volume that moving walls push into the cell each second."""


@func
def _is_bore(grid: Grid, cut_cells: CutCells, cell: int, corner: int) -> bool:
    """Whether a corner of a cut cell lies on the hollow side of a tightly curved wall."""
    normal = wall_normal(cut_cells, cell)
    normal *= qd.select(
        normal.dot(cell_of(grid, cell) + corner_offset(corner) - wall_foot(cut_cells, cell)) > 0.0, 1.0, -1.0
    )
    # Towards the hollow side the normals converge: their divergence along the wall is minus the curvature.
    converging, spread = 0.0, 1e-6
    for z, y, x in qd.ndrange((-1, 2), (-1, 2), (-1, 2)):
        other = shifted(grid, cell, Int3(x, y, z))
        if cut_cells.kind[other] == CUT and wall_owner(cut_cells, other) == wall_owner(cut_cells, cell):
            cosine, way = (
                normal.dot(wall_normal(cut_cells, other)),
                wall_foot(cut_cells, other) - wall_foot(cut_cells, cell),
            )
            if qd.abs(cosine) > 0.5:
                converging += (normal - qd.math.sign(cosine) * wall_normal(cut_cells, other)).dot(way)
                spread += 0.5 * way.norm_sqr()
    return converging * WIDEST_BORE > spread


@kernel
def choose_sides(grid: Grid, cut_cells: CutCells, fractions: FaceFractions, substep: int, changes: Tally) -> None:
    """Counts the cells that change sides."""
    changed = 0
    for cell in range(grid.size):
        best = qd.select(cut_cells.kind[cell] == OPEN, WHOLE, 0)
        if cut_cells.kind[cell] == CUT:
            best_score = 0
            for corner in range(8):
                side = corner_side(cut_cells, cell, corner)
                if side & -side == 1 << corner:
                    size, wet = 0, False
                    for other in range(8):
                        member = (side >> other) & 1
                        size += member + qd.select(half_cell_side(cut_cells, cell, other) == side, 8, 0)
                        marked = fractions.wet[shifted(grid, cell, corner_offset(other))] == substep
                        wet = either(wet, both(member == 1, marked))
                    dry = qd.select(side == fractions.side[cell], 1, 0)
                    holds_fluid = either(side & fractions.occupied[cell] != 0, side == fractions.former[cell])
                    score = size + 100 * qd.select(holds_fluid, 3, qd.select(wet, 2, dry))
                    if holds_fluid and fractions.occupied[cell] & WHOLE & ~side != 0:  # noqa: SIM102  (`and` has no short cut)
                        if _is_bore(grid, cut_cells, cell, corner):
                            score += 100
                    if score > best_score:
                        best, best_score = side, score
        if fractions.side[cell] != best:
            fractions.side[cell] = best
            changed += 1
    note(changes, 0, changed)


@func
def _open_area(grid: Grid, cut_cells: CutCells, cell: int, axis: int, shared: int) -> float:
    """The part of a cell's low face that lies on the side of the `shared` corners."""
    u, v = (axis + 1) % 3, (axis + 2) % 3
    # The outline is walked counter-clockwise. Corner (0, 0) is the origin, so closing it adds no area if it is in.
    area, started = 0.0, False
    first, latest = Vec2(0.0), Vec2(0.0)
    for edge in range(4):
        here, there = (0x2310 >> (4 * edge)) & 3, (0x0231 >> (4 * edge)) & 3
        start, end = Vec2(here & 1, here >> 1), Vec2(there & 1, there >> 1)
        lower = qd.min(here, there)
        node = shifted(grid, cell, corner_offset(((lower & 1) << u) | ((lower >> 1) << v)))
        reach = cut_cells.reach[qd.select(edge & 1, v, u) * grid.size + node]
        free = qd.select(reach == UNCUT, 0.5, Vec2(reach & REACH_STEPS, reach >> 16) / REACH_STEPS)
        free = qd.select(edge < 2, free, free.yx)
        for half in range(2):
            corner = qd.select(half == 0, here, there)
            if (shared >> (((corner & 1) << u) | ((corner >> 1) << v))) & 1:
                one = qd.select(half == 0, start, end + (start - end) * free.y)
                other = qd.select(half == 0, start + (end - start) * free.x, end)
                if not started:
                    first, latest, started = one, one, True
                area += latest.cross(one) + one.cross(other)
                latest = other
    area = 0.5 * (area + latest.cross(first))
    return qd.select(area < SLIVER, 0.0, area)


@func
def _shared(grid: Grid, fractions: FaceFractions, cell: int, step: Int3) -> int:
    """The corners of a cell's low face on the side that both it and the cell below stand for."""
    return fractions.side[cell] & carried(fractions.side[shifted(grid, cell, -step)], step)


@func
def _slivers_beside(
    grid: Grid, cut_cells: CutCells, fractions: FaceFractions, cell: int, axis: int
) -> tuple[float, int]:
    """The area that a cell's low face takes over from the four beside it, and a cell that holds their wall, or -1.

    With liquid on both sides of a thin wall, cut cells drop their smaller side. A pipe under water would be narrower to
    the pressure than it is to the particles.
    """
    step, area, wall = corner_offset(1 << axis), 0.0, -1
    own = _shared(grid, fractions, cell, step)
    for direction in range(4):
        offset = (2 * (direction & 1) - 1) * corner_offset(1 << ((axis + 1 + (direction >> 1)) % 3))
        other, touching = shifted(grid, cell, offset), carried(own, offset)
        if cut_cells.kind[other] == CUT and touching != 0 and touching & fractions.side[other] == 0:
            sliver = corner_side(cut_cells, other, qd.math.popcnt((touching & -touching) - 1))
            sliver &= carried(WHOLE, step)
            # One with a single corner is shared by two faces.
            share = qd.min(qd.math.popcnt(touching) / 2, 1.0) * qd.select(sliver == touching, 1.0, 0.0)
            area, wall = area + share * _open_area(grid, cut_cells, other, axis, sliver), other
    return area, wall


@func
def _share_of_face(grid: Grid, cut_cells: CutCells, fractions: FaceFractions, cell: int, axis: int, high: int) -> float:
    """What a hole or a rim in a cell leaves open of one face, or -1 if that is not the face that it opens through.

    That is the face away from the cell's side. A cell at a rim goes with the cut cells round it.
    """
    share, step = open_share(cut_cells.hole[cell], axis), corner_offset(1 << axis)
    if share >= 0.0:
        leaning = 0
        for z, y, x in qd.ndrange((-1, 2), (-1, 2), (-1, 2)):
            offset = Int3(x, y, z)
            other = shifted(grid, cell, offset)
            if (
                offset.dot(step) == 0
                and cut_cells.kind[other] == CUT
                and (cut_cells.kind[cell] == OPEN or other == cell)
            ):
                side = fractions.side[other]
                leaning += qd.math.popcnt(carried(side, step)) - qd.math.popcnt(carried(side, -step))
        share = qd.select(leaning * (2 * high - 1) < 0, share, -1.0)
    return share


@func
def wall_at_face(
    grid: Grid, cut_cells: CutCells, fractions: FaceFractions, cell: int, face: int, fine: int
) -> tuple[float, int]:
    """The open part of one of a cell's six faces, and the cell that holds the wall on the rest, or -1.

    Only if `fine` do holes, rims and slivers count. Slivers can make the open part more than 1.
    """
    axis, high = face >> 1, face & 1
    step = corner_offset(1 << axis)
    beyond, upper, area, wall = beside(grid, cell, axis, 2 * high - 1), beside(grid, cell, axis, high), 1.0, -1
    if fractions.side[cell] & fractions.side[beyond] != WHOLE:
        area = _open_area(grid, cut_cells, upper, axis, _shared(grid, fractions, upper, step))
        wall = qd.select(cut_cells.kind[cell] == CUT, cell, qd.select(cut_cells.kind[beyond] == CUT, beyond, -1))
    if fine and area > 0.0:
        slivers, lining = _slivers_beside(grid, cut_cells, fractions, upper, axis)
        if lining >= 0 and cut_cells.kind[cell] != CUT and area > 0.999:
            # Both faces along the axis go by the wall beside this cell, or what slides past would not cancel.
            own = beside(grid, lining, axis, -high)
            wall = qd.select(cut_cells.kind[own] == CUT, own, lining)
        area += slivers
    if fine and cut_cells.hole[cell] | cut_cells.hole[beyond]:
        for end in range(2):
            own, other, way = qd.select(end, beyond, cell), qd.select(end, cell, beyond), high ^ end
            share = _share_of_face(grid, cut_cells, fractions, own, axis, way)
            if cut_cells.kind[own] == OPEN:
                if 0.0 <= share < area:
                    area, wall = share, own
            elif share > area and carried(fractions.side[other], (1 - 2 * way) * step):
                area = share
    return area, wall


@func
def _room_at(grid: Grid, cut_cells: CutCells, fractions: FaceFractions, point: Int3, cell: Int3, side: int) -> float:
    """How much of a half-size cell lies on a side of a cell near it.

    At a still wall that is all or nothing, as a fill is. At a moving one those steps would pump the liquid, and a
    piston's jet would pulse.
    """
    home, offset = index_of(grid, point >> 1), cell - (point >> 1)
    room = qd.select(carried(lattice_side(grid, cut_cells, point), offset) & side, 1.0, 0.0)
    if cut_cells.kind[home] == CUT:
        normal = wall_normal(cut_cells, home)
        distance = qd.abs(normal.dot(0.5 * point + 0.25 - wall_foot(cut_cells, home)))
        is_swept = both(
            qd.abs(normal.dot(wall_velocity(cut_cells, home))) > _STILL,
            carried(fractions.side[home], offset) & side != 0,
        )
        room = qd.select(is_swept, qd.math.mix(0.5, room, qd.min(4.0 * distance, 1.0)), room)
    return room


@func
def _capacity(grid: Grid, cut_cells: CutCells, fractions: FaceFractions, cell: Int3, up: Int3) -> Vec4:
    """The weight that a full lattice of particles would give the cell, so that new liquid starts at rest."""
    index = index_of(grid, cell)
    total = Vec4(0.0)
    if both(cut_cells.near[index] == 0, (counts(grid) - cell).min() > 2):
        total = Vec4(OPEN_LAYERS)
    elif fractions.side[index] != 0:
        for z, y, x in qd.ndrange((-1, 3), (-1, 3), (-1, 3)):
            point = 2 * cell + Int3(x, y, z)
            held = qd.math.clamp(0.5 * point - 0.25, 0.0, qd.cast(counts(grid) - 1, qd.f32))
            weights, layer = 1.0 - qd.abs(held - cell), (up.dot(2 * Int3(x, y, z) - 1) + 3) >> 1
            room = _room_at(grid, cut_cells, fractions, point, cell, fractions.side[index])
            total += qd.select(Int4(0, 1, 2, 3) == layer, room * weights.x * weights.y * weights.z / 8.0, 0.0)
    return total


@kernel
def open_faces(
    grid: Grid,
    cut_cells: CutCells,
    fractions: FaceFractions,
    changed: Ints,
    changes: Tally,
    due: int,
    everywhere: int,
    up: Int3,
) -> None:
    """Set the apertures, capacities and displaced volumes that follow from the chosen sides, if there were `changes`
    or it is `due` anyway.

    `changed` remembers which cells were near a wall, so that the rest need no visit. Liquid gives an `up`, and
    gets capacities, holes, rims and slivers.
    """
    for number in range(qd.select(due | noted(changes, 0), shares(grid.size), 0)):
        begin, end = share(number, grid.size)
        for index in range(begin, end):
            if everywhere or cut_cells.near[index] or changed[index]:
                update(changed, index, cut_cells.near[index])
                if is_inner(grid, index):
                    cell, displaced = cell_of(grid, index), 0.0
                    width = qd.min(extents(grid) - cell, 1.0)
                    for face in range(6):
                        axis, high = face >> 1, face & 1
                        step, area = corner_offset(1 << axis), qd.select(fractions.side[index] != 0, 1.0, 0.0)
                        if cut_cells.near[index] and fractions.side[index] != 0:
                            area, wall = wall_at_face(grid, cut_cells, fractions, index, face, up.any())
                            if wall >= 0:
                                speed = wall_velocity(cut_cells, wall).dot(step)
                                displaced += (1 - 2 * high) * (1.0 - area) * speed / width.dot(step)
                        # The edge of the tiles is closed, like a wall of the domain.
                        is_side = not in_grid(grid, cell + (2 * high - 1) * step)
                        leads_on = is_inner(grid, beside(grid, index, axis, 2 * high - 1))
                        area = qd.select(either(leads_on, both(is_side, is_open(grid, axis, high))), area, 0.0)
                        across = qd.select(step == 1, Vec3(1.0), width)
                        fractions.aperture[face_of(grid, index, axis, high)] = area * across.x * across.y * across.z
                    update(fractions.displaced, index, displaced * width.x * width.y * width.z)
                    if up.any():
                        fractions.capacity[index] = _capacity(grid, cut_cells, fractions, cell, up)

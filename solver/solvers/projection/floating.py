"""Joining the cells that floating bodies push on to those bodies.

The rows of a closed surface add up to nothing, so an even pressure does not push it. But where a body nearly touches
another wall no cell fits between them, and that patch would bear no pressure: deep water would pin the body to the
wall, and suction would throw it off. So what the rows lack goes to the cells at the rim of the patch.

Cut cells also shave a body's corners off, and a small one would lack a tenth of its lift, or be turned by it. Over the
true surface, with the normal n at x from the centre and at the depth h, ∮ n h = V down and ∮ (x × n) h = 0. The rows
are changed by the least that gives them those sums, so that still liquid pushes exactly as Archimedes says. Where much
of the surface lies against a wall, too little is left to carry that change. Only a surplus of volume, which thin walls
have, is then taken off, and rigid/buoyancy.py makes up what is lacking.

Such corrections of the force act only along gravity. Sideways the cut cells' own sum is exact in still liquid, and any
more would drive the body along.
"""

import numpy as np
import quadrants as qd

from ...colliders.cut_cells import CUT, CutCells, carried, wall_owner
from ...colliders.face_fractions import FaceFractions, wall_at_face
from ...colliders.solids import Solids
from ...colliders.triangles import END, NONE, Triangles, at_start, cast, nearest, owner_of, unit_normal
from ...grid.layout import Grid, cell_of, corner_offset, counts, in_grid, is_inner, shifted
from ...grid.union_find import AIR
from ...linear.levels import Level
from ...rigid.coupling import OUTLINE, Coupling, Entries, add_wrench, join
from ...runtime.kernels import Floats, Int3, Ints, Static, Vec3, Vec4, both, either, func, kernel
from .air import FIRST_POCKET, NO_AIR
from .fields import Fields

# Where an outline keeps its sums: of the rows, and those times h; of the rim's weights, and those times h; and of the
# area times x xᵀ, x and 1.
_ROWS, _DEEP_ROWS, _RIM, _DEEP_RIM, _SPREAD, _MIDDLE, _AREA = 0, 6, 12, 13, 14, 23, 26
# In cells. Across a thinner outline no slope of the pressure can be told.
_THINNEST = 0.1


def join_cells(
    coupling: Coupling, solids: Solids, level: Level, air: Ints, delta_v: Vec3, *, again: bool = False
) -> None:
    """Unless it is done `again` in a substep, this also adds to what the walls displace, and gives the bodies what
    gravity's `delta_v` adds to the pressure between a cell's centre and them."""
    grid, cut_cells, fractions = solids.grid, solids.cut_cells, solids.fractions
    entries = coupling.make_room(_count_near(grid, cut_cells, level.inverse, air))
    _join(grid, level.inverse, air, solids.triangles, cut_cells, fractions, entries, delta_v)
    _close_outlines(grid, entries, fractions.displaced, delta_v, not again)


def partial_impulses(coupling: Coupling, fields: Fields, pockets: Floats, root: Ints, most: float) -> np.ndarray:
    """Bodies × 6: what the pressure up to `most` gives them outside sealed regions, in place of all that is settled.
    `pockets` are the pressures of trapped air."""
    _push_partly(coupling.entries, fields, pockets, root, most)
    return coupling.impulses()


@kernel
def _push_partly(entries: Entries, fields: Fields, pockets: Floats, root: Ints, most: float) -> None:
    for k in range(entries.settled.shape[0]):
        entries.settled[k] = 0.0
    for entry in range(entries.count[0]):
        cell = entries.joins[entry][0]
        if cell < 0:
            if fields.air[-cell] >= FIRST_POCKET:
                add_wrench(entries, entries.settled, entry, -pockets[fields.air[-cell]])
        elif root[cell] == AIR:
            add_wrench(entries, entries.settled, entry, -qd.min(fields.pressure[cell], most))


@kernel
def _count_near(grid: Grid, cut_cells: CutCells, inverse: Floats, air: Ints) -> int:
    near = 0
    for cell in range(grid.size):
        if cut_cells.near[cell]:
            near += qd.select(either(inverse[cell] > 0.0, air[cell] >= FIRST_POCKET), 1, 0)
    return near


@func
def _facing(triangles: Triangles, wall: int, cell: Int3, side: int) -> int:
    """Of the triangles in the cell `wall`, that which a side of a cell faces. A thin plank's two faces can share a
    cell, and so can a hull and its cargo."""
    corners = Vec4(0.0)
    for corner in range(8):
        corners += ((side >> corner) & 1) * Vec4(corner_offset(corner), 1.0)
    point = cell + corners.xyz / corners.w
    triangle, weights = nearest(triangles, wall, point)
    a, b, c = at_start(triangles, triangle)
    _share, _last, hiding = cast(triangles, wall, point, weights.x * a + weights.y * b + weights.z * c)
    return qd.select(hiding == NONE, triangle, hiding)


@func
def _has_a_body(triangles: Triangles, body_of: Ints, cell: int) -> bool:
    """Much quicker than `_facing`."""
    entry = triangles.head[cell]
    while entry != END:
        if body_of[owner_of(triangles, triangles.entries[entry][0])] >= 0:
            break
        entry = triangles.entries[entry][1]
    return entry != END


@func
def _foot(triangles: Triangles, triangle: int, cell: Int3) -> Vec3:
    """The point under a cell's centre."""
    a, b, c = at_start(triangles, triangle)
    normal = unit_normal(a, b, c)
    return cell + 0.5 - normal * normal.dot(cell + 0.5 - a)


@func
def _rim_weight(
    grid: Grid, triangles: Triangles, cut_cells: CutCells, sides: Ints, body_of: Ints, cell: int, body: int
) -> float:
    """1 where another wall is within a cell on this side of the body, and else nearly nothing."""
    place = cell_of(grid, cell)
    at_rim = either(place.min() == 0, (counts(grid) - place).min() == 1)
    for z, y, x in qd.ndrange((-1, 2), (-1, 2), (-1, 2)):
        offset = Int3(x, y, z)
        other = shifted(grid, cell, offset)
        if cut_cells.kind[other] == CUT and carried(sides[cell], offset) & sides[other]:  # noqa: SIM102  (`and` has no short cut)
            if body_of[wall_owner(cut_cells, other)] != body:
                triangle = _facing(triangles, other, place + offset, sides[other])
                at_rim = either(at_rim, body_of[owner_of(triangles, triangle)] != body)
    return qd.select(at_rim, 1.0, 1e-3)


@kernel
def _join(
    grid: Grid,
    inverse: Floats,
    air: Ints,
    triangles: Triangles,
    cut_cells: CutCells,
    fractions: FaceFractions,
    entries: Entries,
    delta_v: Vec3,
) -> None:
    """A row is what `fractions.displaced` makes of a wall's velocity."""
    for k in range(entries.outline.shape[0]):
        entries.outline[k] = 0.0
    for cell in range(grid.size):
        if cut_cells.near[cell] and fractions.side[cell] != 0 and is_inner(grid, cell):
            row, body, foot, area = Vec3(0.0), -1, Vec3(0.0), 0.0
            # A dry gap has no pressure, and is as good as hidden. So is a sliver that is joined to no other cell.
            has_pressure, is_air = inverse[cell] > 1e-10, both(inverse[cell] == 0.0, air[cell] != NO_AIR)
            is_at_a_body = False
            for other in range(qd.select(either(has_pressure, is_air), 27, 0)):
                offset = Int3(other % 3, other // 3 % 3, other // 9) - 1
                if _has_a_body(triangles, entries.body_of, shifted(grid, cell, offset)):
                    is_at_a_body = True
                    break
            for face in range(qd.select(is_at_a_body, 6, 0)):
                step, high = corner_offset(1 << (face >> 1)), face & 1
                opening, wall = wall_at_face(grid, cut_cells, fractions, cell, face, True)
                inner = in_grid(grid, cell_of(grid, cell) + (2 * high - 1) * step)
                if wall >= 0 and inner:
                    triangle = _facing(triangles, wall, cell_of(grid, cell), fractions.side[cell])
                    if entries.body_of[owner_of(triangles, triangle)] >= 0:
                        body, closed = entries.body_of[owner_of(triangles, triangle)], qd.max(1.0 - opening, 1e-6)
                        row += (1 - 2 * high) * (1.0 - opening) * step
                        foot, area = foot + closed * _foot(triangles, triangle, cell_of(grid, cell)), area + closed
            if area > 0.0:
                rim = _rim_weight(grid, triangles, cut_cells, fractions.side, entries.body_of, cell, body)
                _add_to_outline(entries, body, row, foot / area - entries.centres[body], rim, delta_v.normalized(1e-20))
                if has_pressure or air[cell] >= FIRST_POCKET:
                    entry = join(entries, qd.select(has_pressure, cell, -cell), body, row, foot / area)
                    entries.arms[entry].w = rim


@func
def _add_to_outline(entries: Entries, body: int, row: Vec3, arm: Vec3, rim: float, down: Vec3) -> None:
    first, area, moment, depth = OUTLINE * body, qd.abs(row).sum(), arm.cross(row), arm.dot(down)
    both_rows = qd.Vector([row.x, row.y, row.z, moment.x, moment.y, moment.z])
    for k in qd.static(range(6)):
        qd.atomic_add(entries.outline[first + _ROWS + k], both_rows[k])
        qd.atomic_add(entries.outline[first + _DEEP_ROWS + k], both_rows[k] * depth)
    qd.atomic_add(entries.outline[first + _RIM], rim)
    qd.atomic_add(entries.outline[first + _DEEP_RIM], rim * depth)
    for k, axis in qd.static(qd.ndrange(4, 3)):
        qd.atomic_add(entries.outline[first + _SPREAD + 3 * k + axis], area * Vec4(arm, 1.0)[k] * arm[axis])
    qd.atomic_add(entries.outline[first + _AREA], area)


@func
def _sums(entries: Entries, first: int) -> Vec3:
    return Vec3(entries.outline[first], entries.outline[first + 1], entries.outline[first + 2])


@func
def _shaved(entries: Entries, entry: int, down: Vec3) -> Static:
    """What an entry's two rows gain so that the closed outline has its body's volume and centre."""
    body = entries.joins[entry][1]
    first, volume, exposure = OUTLINE * body, entries.volumes[body].x, entries.volumes[body].y
    gained = qd.Vector.zero(qd.f32, 6)
    if volume > 0.0:
        area = qd.max(entries.outline[first + _AREA], 1e-6)
        middle = _sums(entries, first + _MIDDLE) / area
        spread = qd.Matrix.rows([_sums(entries, first + _SPREAD + 3 * k) for k in qd.static(range(3))]) / area
        spread += _THINNEST**2 * qd.Matrix.identity(qd.f32, 3) - middle.outer_product(middle)
        share = down.dot(spread.inverse() @ (entries.arms[entry].xyz - middle)) * qd.abs(entries.rows[2 * entry]).sum()
        rim_depth = entries.outline[first + _DEEP_RIM] / entries.outline[first + _RIM]
        force, torque = [
            _sums(entries, first + _DEEP_ROWS + k) - rim_depth * _sums(entries, first + _ROWS + k)
            for k in qd.static((0, 3))
        ]
        lacking = volume - force.dot(down)
        gained[:3], gained[3:] = qd.min(lacking, exposure * lacking) * down, -exposure * torque
        gained *= share / area
    return gained


@kernel
def _close_outlines(grid: Grid, entries: Entries, displaced: Floats, delta_v: Vec3, is_first: int) -> None:
    for entry in range(entries.count[0]):
        cell, body = qd.abs(entries.joins[entry])
        first, down = OUTLINE * body, delta_v.normalized(1e-20)
        share = entries.arms[entry].w / entries.outline[first + _RIM]
        row, moment, shaved = entries.rows[2 * entry], entries.rows[2 * entry + 1], _shaved(entries, entry, down)
        closed = moment - share * _sums(entries, first + _ROWS + 3) + shaved[3:]
        entries.rows[2 * entry] = row - share * _sums(entries, first + _ROWS) + shaved[:3]
        entries.rows[2 * entry + 1] = Vec3([entries.leverage[3 * body + k].dot(closed) for k in qd.static(range(3))])
        if is_first:
            gained = entries.rows[2 * entry] - row, entries.rows[2 * entry + 1] - moment
            for k in qd.static(range(6)):
                displaced[cell] = displaced[cell] + gained[k // 3][k % 3] * entries.shown[6 * body + k]
            if entries.joins[entry][0] > 0:
                # The pressure is that at the cell's centre, and the wall is a little higher or lower.
                way = cell_of(grid, cell) + 0.5 - entries.centres[body] - entries.arms[entry].xyz
                force = down * down.dot(entries.rows[2 * entry]) * delta_v.dot(way)
                torque = entries.rows[2 * entry + 1] * delta_v.dot(way)
                for k in qd.static(range(3)):
                    qd.atomic_add(entries.settled[6 * body + k], force[k])
                    qd.atomic_add(entries.settled[6 * body + 3 + k], torque[k])

"""Joining the cells that floating bodies push on to those bodies."""

import quadrants as qd

from ...colliders.passages import Passages, wall_at_face
from ...colliders.sides import Sides
from ...colliders.solids import Solids
from ...colliders.triangles import Triangles, at_start, nearest, unit_normal
from ...grid.layout import Grid, cell_of, corner_offset, in_grid
from ...grid.runs import Runs, count, span
from ...linear.multigrid import Level
from ...rigid.coupling import Coupling, Entries, add_wrench, join
from ...runtime.kernels import Floats, Int3, Vec3, Vec4, func, kernel


def join_cells(coupling: Coupling, solids: Solids, level: Level, kick: Vec3) -> None:
    """This also gives the bodies what gravity's `kick` adds to the pressure between a cell's centre and them."""
    grid, fluid = solids.grid, level.unknowns
    entries = coupling.make_room(_count_near(fluid, solids.sides))
    _join(grid, fluid, level.inverse, solids.triangles, solids.sides, solids.passages, entries, kick)


@kernel
def _count_near(fluid: Runs, sides: Sides) -> int:
    near = 0
    for run in range(count(fluid)):
        first, last = span(fluid, run)
        for cell in range(first, last):
            near += sides.near[cell]
    return near


@func
def _foot(triangles: Triangles, wall: int, cell: Int3, side: int) -> Vec3:
    """The point under a cell's centre on the wall that its side faces. A thin plank's two faces can share a cell."""
    corners = Vec4(0.0)
    for corner in range(8):
        corners += ((side >> corner) & 1) * Vec4(corner_offset(corner), 1.0)
    triangle, _weights = nearest(triangles, wall, cell + corners.xyz / corners.w)
    a, b, c = at_start(triangles, triangle)
    normal = unit_normal(a, b, c)
    return cell + 0.5 - normal * normal.dot(cell + 0.5 - a)


@kernel
def _join(
    grid: Grid,
    fluid: Runs,
    inverse: Floats,
    triangles: Triangles,
    sides: Sides,
    passages: Passages,
    entries: Entries,
    kick: Vec3,
) -> None:
    """A row is what `passages.displaced` makes of a wall's velocity."""
    for run in range(count(fluid)):
        first, last = span(fluid, run)
        for cell in range(first, last):
            row, body, foot, area = Vec3(0.0), -1, Vec3(0.0), 0.0
            for face in range(6 * sides.near[cell]):
                step, high = corner_offset(1 << (face >> 1)), face & 1
                opening, wall = wall_at_face(grid, sides, passages, cell, face, True)
                inner = in_grid(grid, cell_of(grid, cell) + (2 * high - 1) * step)
                if wall >= 0 and inner and entries.body_of[sides.owner[qd.max(wall, 0)]] >= 0:
                    closed = 1.0 - opening
                    row += (1 - 2 * high) * closed * step
                    closed = qd.max(closed, 1e-6)
                    body, foot, area = (
                        entries.body_of[sides.owner[wall]],
                        foot + closed * _foot(triangles, wall, cell_of(grid, cell), passages.side[cell]),
                        area + closed,
                    )
            # A sliver that is joined to no other cell has no pressure.
            if area > 0.0 and inverse[cell] > 1e-10:
                entry = join(entries, cell, body, row, foot / area)
                # The pressure is that at the cell's centre, and the wall is a little higher or lower.
                add_wrench(entries, entries.settled, entry, kick.dot(cell_of(grid, cell) + 0.5 - foot / area))

"""Holes and rims in thin walls, which are finer than the cells' corners can tell.

A cell whose corners are joined round a wall's rim would count as wholly open, and one with a hole between its edges as
shut. Rays along an axis measure how much of such a cell lets liquid through.
"""

import quadrants as qd

from ..grid.layout import Grid, along, beside, cell_of
from ..runtime.kernels import Vec2, Vec3, both, func
from .triangles import END, Triangles, at_start

RAYS = 16
_ALL = (1 << RAYS) - 1

NO_HOLE = 0


@func
def _blocked_rays(grid: Grid, triangles: Triangles, cell: int, axis: int) -> int:
    """A bit for each of 4×4 rays through a cell, if a wall in the cell stops it."""
    blocked, entry, origin = 0, triangles.head[cell], qd.cast(cell_of(grid, cell), qd.f32)
    while entry != END and blocked != _ALL:
        corners = at_start(triangles, triangles.entries[entry][0])
        entry = triangles.entries[entry][1]
        a, b, c = [_turned(corners[k] - origin, axis) for k in qd.static(range(3))]
        area = (b - a).xy.cross((c - a).xy)
        for ray in range(qd.select(qd.abs(area) > 1e-9, RAYS, 0)):
            offset = (Vec2(ray & 3, ray >> 2) + 0.5) / 4.0 - a.xy
            u, v = offset.cross((c - a).xy) / area, (b - a).xy.cross(offset) / area
            height = a.z + u * (b.z - a.z) + v * (c.z - a.z)
            blocked |= qd.select(both(qd.min(u, v, 1.0 - u - v) > -1e-4, qd.abs(height - 0.5) < 0.501), 1 << ray, 0)
    return blocked


@func
def _turned(point: Vec3, axis: int) -> Vec3:
    return Vec3(along(point, (axis + 1) % 3), along(point, (axis + 2) % 3), along(point, axis))


@func
def find_hole(grid: Grid, triangles: Triangles, cell: int, axes: int, reach: int) -> int:
    """NO_HOLE, or 1 + the axis among those bits that is most blocked + 4 × the rays that pass along it.

    Rays must also pass `reach` cells before and behind, into which the wall may merely bulge.
    """
    found, fewest = NO_HOLE, RAYS
    for axis in range(3):
        blocked = qd.select((axes >> axis) & 1, 0, _ALL)
        for visit in range(1 + 2 * reach):
            blocked |= _blocked_rays(grid, triangles, beside(grid, cell, axis, visit - 3 * (visit >> 1)), axis)
            if blocked == _ALL:
                break
        passing = RAYS - qd.math.popcnt(blocked)
        if (axes >> axis) & 1 and passing < fewest:
            found, fewest = 1 + axis + 4 * passing, passing
    return found


@func
def open_share(hole: int, axis: int) -> float:
    """The share of a cell that is open along an axis, or -1 if its hole does not run that way."""
    return qd.select(hole & 3 == 1 + axis, (hole >> 2) / RAYS, -1.0)

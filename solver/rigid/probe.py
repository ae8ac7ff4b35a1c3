"""What points on a rigid body find round them: the nearest wall of another collider, and the liquid."""

from dataclasses import dataclass

import numpy as np
import quadrants as qd

from ..colliders.solids import Solids
from ..colliders.triangles import (
    ENCLOSES,
    END,
    NONE,
    Triangles,
    at_start,
    barycentric,
    over_triangle,
    owner_of,
    travel_at,
    unit_normal,
)
from ..grid.layout import Grid, cell_at, in_domain, index_of
from ..particles.storage import Particles
from ..runtime.kernels import Int3, Ints, Vec3, Vec3s, Vec4, func, kernel
from ..scene.limits import PARTICLES_PER_CELL

FAR = 1e6
STANDOFF = 0.8
"""In cells: how far out from a point the liquid is looked at."""
_WET = 5 / 8


@dataclass(frozen=True)
class Findings:
    gap: np.ndarray
    normal: np.ndarray
    """From the wall to the point."""
    travel: np.ndarray
    """How far that wall goes in the substep."""
    owner: np.ndarray
    fill: np.ndarray
    """The particles in the cell, over those of a full one."""
    flow: np.ndarray

    @property
    def wetness(self) -> np.ndarray:
        """From 0 to 1."""
        return np.minimum(self.fill / _WET, 1.0)


def probe(
    solids: Solids, liquid: Particles, points: np.ndarray, normals: np.ndarray, owner: int, reach: float
) -> Findings:
    """Walls further than `reach` have the gap FAR."""
    rows, found = np.hstack([points, normals], dtype=np.float32), np.empty((len(points), 12), np.float32)
    _probe(solids.grid, solids.triangles, liquid.start, liquid.now.velocity, rows, owner, reach, found)
    found = found.astype(float)
    return Findings(found[:, 0], found[:, 1:4], found[:, 4:7], found[:, 7].astype(int), found[:, 8], found[:, 9:])


@func
def _nearest_wall(grid: Grid, triangles: Triangles, point: Vec3, owner: int, reach: float) -> tuple[int, float]:
    """A triangle that the point is over, and the point's height."""
    low, high = cell_at(grid, point - reach), cell_at(grid, point + reach)
    found, least = NONE, reach
    for z, y, x in qd.ndrange((low.z, high.z + 1), (low.y, high.y + 1), (low.x, high.x + 1)):
        entry = triangles.head[index_of(grid, Int3(x, y, z))]
        while entry != END:
            triangle = triangles.entries[entry][0]
            entry = triangles.entries[entry][1]
            if owner_of(triangles, triangle) != owner:
                a, b, c = at_start(triangles, triangle)
                height = unit_normal(a, b, c).dot(point - a)
                if qd.abs(height) < qd.abs(least) and over_triangle(point, a, b, c, 0.02):
                    found, least = triangle, height
    return found, least


@kernel
def _probe(
    grid: Grid,
    triangles: Triangles,
    start: Ints,
    velocity: Vec3s,
    rows: qd.types.NDArray,
    owner: int,
    reach: float,
    found: qd.types.NDArray,
) -> None:
    for i in range(rows.shape[0]):
        point, outwards = [Vec3(rows[i, k], rows[i, k + 1], rows[i, k + 2]) for k in qd.static((0, 3))]
        gap, normal, travel, other = FAR, Vec3(0.0), Vec3(0.0), NONE
        triangle, height = _nearest_wall(grid, triangles, point, owner, reach)
        if triangle != NONE:
            a, b, c = at_start(triangles, triangle)
            # A point behind a solid's face has sunk into it, unless that face looks the same way as the point's own.
            solid = triangles.corners[triangle][3] & ENCLOSES and height > -0.5
            side, weights = qd.select(solid or height > 0.0, 1.0, -1.0), barycentric(point, a, b, c)
            normal = side * unit_normal(a, b, c)
            if normal.dot(outwards) < 0.3 and (solid or triangles.corners[triangle][3] & ENCLOSES == 0):
                gap, other = side * height, owner_of(triangles, triangle)
                travel = travel_at(triangles, triangle, weights)
        liquid = Vec4(0.0)
        if in_domain(grid, point + STANDOFF * outwards):
            cell = index_of(grid, cell_at(grid, point + STANDOFF * outwards))
            for particle in range(start[cell], start[cell + 1]):
                liquid += Vec4(velocity[particle], 1.0)
        flow = liquid.xyz / qd.max(liquid.w, 1.0)
        found[i, 0], found[i, 7], found[i, 8] = gap, other, liquid.w / PARTICLES_PER_CELL
        for k in qd.static(range(3)):
            found[i, 1 + k], found[i, 4 + k], found[i, 9 + k] = normal[k], travel[k], flow[k]

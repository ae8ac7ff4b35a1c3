"""The sea's own surface and velocity on the grid.

At the height z over the mean level, a wave's water moves along it at U cos θ cosh(k(z+d)) / cosh(kd), and upwards at
U sin θ sinh(k(z+d)) / cosh(kd). These are products of a function of x, one of y and one of z, which are tabulated.
Short waves ride on long ones, so in a wind sea z is measured from the surface that they make together (Wheeler 1970).
"""

from dataclasses import dataclass

import numpy as np
import quadrants as qd

from ...grid.layout import Grid, cell_of, inner_span, segment_count
from ...grid.scan import share, shares
from ...grid.tiling import Tiling
from ...runtime import kernels
from ...runtime.kernels import Floats, Int3, Vec2s, Vec3, Vec3s, both, either, func, kernel, update
from ...scene.tank import Tank, centres

# The table's rows in a cell.
ROWS = 8
ABOVE = 2.0
"""In cells: how far over its surface the sea moves particles."""


@dataclass(frozen=True)
class Flow:
    velocity: Vec3s
    """Over cells: at the centres of those in the rim and on the floor."""
    height: Floats
    """Over columns, with x fastest: the sea's surface."""
    ground: Floats
    """Over columns: the height below which there is no sea."""
    openness: Floats
    """The tank's, over columns."""
    rate: Floats
    """Over columns: how fast the tank's water is drawn towards the sea's, in 1/s."""
    along: Vec2s
    across: Vec2s
    """`Tank.phasors`, at the cells' centres."""
    profile: Vec3s
    """Rows × waves: each wave's velocity at its most."""


class SeaFlow:
    def __init__(self, tank: Tank, tiling: Tiling) -> None:
        self._tank, self._grid = tank, tiling.grid
        self._places = centres(self._grid.nx), centres(self._grid.ny)
        self.arrays = kernels.blank(Flow, velocity=tiling.array(Vec3))
        numbers = np.linalg.norm(tank.vectors, axis=1)
        reach = ABOVE + 1 + tank.simulated.amplitudes.sum() / tank.space.cell_size * (tank.sea.spectrum == "regular")
        z = np.minimum(centres(self._grid.nz, ROWS)[:, None] - tank.level, reach)
        rising, falling = np.exp(numbers * z), np.exp(-numbers * (z + 2 * tank.depth))
        speeds = tank.simulated.speeds / tank.space.cell_size / (1 + np.exp(-2 * numbers * tank.depth))
        level = (speeds * (rising + falling) / numbers)[..., None] * tank.vectors
        profile = np.dstack([level, speeds * (rising - falling)])
        kernels.write_all(self.arrays, profile=profile.reshape(-1, 3))

    def set_surface(self, time: float) -> np.ndarray:
        """Returns the `height` too."""
        heights = self._tank.heights(time)
        kernels.write_all(self.arrays, height=heights.ravel())
        return heights

    def set_velocity(self, time: float) -> None:
        """Wherever there is a `rate` or beside it."""
        tank = self._tank
        along, across = (table.ravel().view(float).reshape(-1, 2) for table in tank.phasors(time, *self._places))
        kernels.write_all(self.arrays, along=along, across=across)
        sea = tank.level, tank.depth, float(tank.sea.spectrum == "wind"), tank.current
        _evaluate(self._grid, self.arrays, len(tank.simulated), *sea)


@func
def column_of(grid: Grid, cell: Int3) -> int:
    return cell.x + grid.nx * cell.y


@kernel
def _evaluate(grid: Grid, flow: Flow, waves: int, level: float, depth: float, stretch: float, current: Vec3) -> None:
    for number in range(shares(segment_count(grid))):
        begin, end = share(number, segment_count(grid))
        for segment in range(begin, end):
            first, last = inner_span(grid, segment)
            for cell in range(first, last):
                place = cell_of(grid, cell)
                height, rate = flow.height[column_of(grid, place)], 0.0
                for x, y in qd.static(qd.ndrange((-1, 1), (-1, 1))):
                    near = qd.math.clamp(place + Int3(2 * x + 1, 2 * y + 1, 0), 0, Int3(grid.nx, grid.ny, 1) - 1)
                    rate += flow.rate[column_of(grid, near)]
                if both(either(rate > 0.0, place.z < 2), place.z < height + ABOVE + 2.0):
                    raised = stretch * (height - level)
                    z = level + (place.z + 0.5 - level - raised) * depth / (depth + raised)
                    row, total = qd.math.clamp(qd.cast(ROWS * z, qd.i32), 0, ROWS * grid.nz - 1), Vec3(0.0)
                    for wave in range(waves):
                        one, other = flow.along[place.x * waves + wave], flow.across[place.y * waves + wave]
                        cosine, sine = one.x * other.x - one.y * other.y, one.x * other.y + one.y * other.x
                        total += flow.profile[row * waves + wave] * Vec3(cosine, cosine, sine)
                    update(flow.velocity, cell, current + flow.openness[column_of(grid, place)] * total)

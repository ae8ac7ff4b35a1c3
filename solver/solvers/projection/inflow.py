"""What inflows add to the pressure equation.

A jet in the open carries its liquid away by its own speed. Liquid that is born under the surface, or in trapped air,
must push something aside: that is what drives it through a hose.
"""

import quadrants as qd

from ...grid.layout import Grid, beside, face_of, index_of
from ...linear.poisson import FULL
from ...runtime.kernels import Floats, Int3s, Vec2, kernel
from .air import FIRST_POCKET
from .fields import Fields
from .pockets import Surfaces


@kernel
def add_births(
    grid: Grid,
    cells: Int3s,
    births: int,
    rate: float,
    aperture: Floats,
    fields: Fields,
    rhs: Floats,
    surfaces: Surfaces,
) -> None:
    """Each of the `cells` gains volume at that `rate`."""
    for birth in range(births):
        cell = index_of(grid, cells[birth])
        submerged, air = fields.liquid_mask[cell] >= FULL, fields.air[cell]
        for face in range(qd.select(submerged, 6, 0)):
            other = beside(grid, cell, face >> 1, 2 * (face & 1) - 1)
            if aperture[face_of(grid, cell, face >> 1, face & 1)] > 0.0 and fields.liquid_mask[other] < FULL:
                air = qd.select(submerged, fields.air[other], qd.min(air, fields.air[other]))
                submerged = False
        if submerged:
            qd.atomic_add(rhs[cell], rate)
        elif air >= FIRST_POCKET:
            qd.atomic_add(surfaces.totals[air], Vec2(0.0, rate))

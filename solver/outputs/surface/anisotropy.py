"""Anisotropic kernels (after Yu and Turk 2013): a particle of a sheet or a thread is stretched along it.

That closes the gaps between particles without making the sheet thicker.
"""

import quadrants as qd

from ...grid.layout import Grid
from ...particles.neighbours import row_near
from ...runtime.kernels import Static, Vec3, Vec3s, func, ramp

# In cells: how far a particle is stretched each way, and the share of its distance from the sheet that is taken away.
STRETCH = 0.7
FLATTENING = 0.8


@func
def thinness(around: float) -> float:
    """From the particles in 27 cells, of which a sheet one particle thick has 36."""
    return 1.0 - ramp(around, 48.0, 80.0)


@func
def shape_of(grid: Grid, position: Vec3s, start: Static, point: Vec3, strength: float) -> tuple[Vec3, Static]:
    """A particle's smoothed centre, and a matrix whose columns are the offsets that it is spread to, each way."""
    total, first_moment, second_moment = 0.0, Vec3(0.0), qd.Matrix.zero(qd.f32, 3, 3)
    for row in range(9):
        first, last = row_near(grid, start, point, row, 1.0)
        for other in range(first, last):
            offset = position[other] - point
            weight = qd.max(1.0 - offset.norm_sqr() ** 2, 0.0)
            total += weight
            first_moment += weight * offset
            second_moment += weight * offset.outer_product(offset)
    mean = first_moment / total
    spread = second_moment / total - mean.outer_product(mean)
    # These polynomials take the eigenvalues that are over a sixth of the largest to about 1, and the rest to 0.
    identity, squared = qd.Matrix.identity(qd.f32, 3), spread @ spread
    lacking = identity - spread / ((squared @ squared).norm() ** 0.25 + 1e-6)
    along = identity - (lacking @ lacking) @ (lacking @ lacking)
    along = along @ along @ (3.0 * identity - 2.0 * along)
    share = strength * ramp(total, 1.5, 3.0) * (1.0 - ramp(along.trace(), 2.4, 2.9))
    return point + share * FLATTENING * (mean - along @ mean), share * STRETCH * along

"""How the liquid round a floating body resists it, where that differs from place to place."""

import numpy as np
import quadrants as qd

from ...grid.layout import Grid, cell_at, in_domain, index_of
from ...particles.storage import ParticleArrays, Particles
from ...rigid.immersion import Resistance
from ...runtime.kernels import Floats, Ints, Static, Vec4, kernel, ramp
from .mixture import ENTHALPY, Liquids, Mixture, molten_share, number_of

# In cells² / s²: the yield stress of what has set.
_SOLID = 1e12


def resistance_at(
    particles: Particles, mixture: Mixture, impulse: Floats | None, force_dt: float, points: np.ndarray
) -> Resistance:
    """From the particles in each point's cell. `impulse` is the latest pressure on the grid, times about that time."""
    found = np.zeros((len(points), 6), np.float32)
    given = particles.grid, mixture.liquids, particles.start, particles.now, impulse or mixture.liquids.density
    _look_up(*given, points.astype(np.float32), found, int(bool(impulse)), mixture.has_heat)
    viscosity, thinning, strength, friction, solid, pressure = found.astype(float).T
    return Resistance(viscosity, thinning, strength + _SOLID * solid, friction, np.maximum(pressure, 0) / force_dt)


@kernel
def _look_up(
    grid: Grid,
    liquids: Liquids,
    start: Ints,
    particles: ParticleArrays,
    impulse: Floats,
    points: qd.types.NDArray,
    found: qd.types.NDArray,
    has_pressure: int,
    has_heat: Static,
) -> None:
    for i in range(points.shape[0]):
        point = qd.Vector([points[i, 0], points[i, 1], points[i, 2]])
        if in_domain(grid, point):
            cell, laws, molten = index_of(grid, cell_at(grid, point)), Vec4(0.0), 0.0
            count = qd.max(start[cell + 1] - start[cell], 1)
            for other in range(start[cell], start[cell + 1]):
                number = 0
                if liquids.place >= 0:
                    number = number_of(liquids, particles, other)
                laws += liquids.laws[number]
                if qd.static(has_heat):
                    enthalpy = particles.extra[liquids.stride * other + liquids.place][ENTHALPY]
                    molten += molten_share(liquids.melting[number], enthalpy) - 1.0
            for k in qd.static(range(4)):
                found[i, k] = laws[k] / count
            found[i, 4] = ramp(-molten / count, 0.5, 1.0)
            if has_pressure:
                found[i, 5] = impulse[cell]

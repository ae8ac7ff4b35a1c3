"""The smoothing kernels. Particles are half a cell apart and reach one cell, and the density at rest is 1.

Each kernel includes a particle's volume. It is scaled such that a fill's lattice has exactly the density at rest, and
its gradient such that the lattice measures a linear field exactly.
"""

import numpy as np
import quadrants as qd

from ...runtime.kernels import Static, func

SPACING = 0.5
WENDLAND, CUBIC, POLY6 = range(3)
SHAPES = {"wendland": WENDLAND, "cubic": CUBIC, "poly6": POLY6}
REACHES = (0.95, 1.0, 1.0)
"""How far neighbours are listed. Wendland's last twentieth holds a seventh of them, and 0.001% of the density."""


def _profile(distance: float, shape: Static) -> float:
    rest = max(1.0 - distance, 0.0)
    value = rest**4 * (1.0 + 4.0 * distance)
    if shape == CUBIC:
        value = rest**3 - 4.0 * max(0.5 - distance, 0.0) ** 3
    elif shape == POLY6:
        value = (rest * (1.0 + distance)) ** 3
    return value


def _steepness(distance: float, shape: Static) -> float:
    """How fast the profile falls, over the distance. Poly6 goes with the slope of Spiky (Müller et al. 2003)."""
    rest = max(1.0 - distance, 0.0)
    value = rest**3
    if shape == CUBIC:
        value = (rest**2 - 4.0 * max(0.5 - distance, 0.0) ** 2) / max(distance, 1e-3)
    elif shape == POLY6:
        value = rest**2 / max(distance, 1e-3)
    return value


_LATTICE = SPACING * (np.indices((3, 3, 3)).reshape(3, -1).T - 1)
_DISTANCES = np.linalg.norm(_LATTICE, axis=1).tolist()
WEIGHT_SCALES = tuple(1 / sum(_profile(r, shape) for r in _DISTANCES) for shape in range(3))
SLOPE_SCALES = tuple(3 / sum(_steepness(r, shape) * r**2 for r in _DISTANCES) for shape in range(3))
LATTICE_STIFFNESS = tuple(
    sum((SLOPE_SCALES[shape] * _steepness(r, shape) * r) ** 2 for r in _DISTANCES) for shape in range(3)
)
"""The sum of the squared gradients."""

profile, steepness = func(_profile), func(_steepness)


def layer_share(shape: int) -> float:
    """The share of the density that comes from the next layer of the lattice."""
    return WEIGHT_SCALES[shape] * sum(_profile(distance, shape) for distance in _DISTANCES[:9])


@func
def weight(distance: float, shape: Static) -> float:
    return qd.static(WEIGHT_SCALES[shape]) * profile(distance, shape)


@func
def slope(distance: float, shape: Static) -> float:
    """Times the offset from a particle to its neighbour, this is the kernel's gradient at the particle."""
    return qd.static(SLOPE_SCALES[shape]) * steepness(distance, shape)

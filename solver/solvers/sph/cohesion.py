"""Cohesion between particles (Akinci, Akinci and Teschner 2013), for liquid that is too thin to have a curvature.

In the bulk it would raise the pressure to seven times the surface tension over a cell, under which the particles lock
like a solid. So it fades as the density nears that at rest, and liquid/capillary.py is the model's curvature term.
"""

import math

import quadrants as qd

from ...particles.neighbours import Neighbours
from ...runtime.kernels import Floats, Vec3, Vec3s, kernel, ramp
from .smoothing_kernels import SPACING

# The strength of cohesion whose surface energy is 1.
UNIT = 7040 / 21
# The share of that which thin liquid gets on top of the curvature term, and the densities between which it fades.
SHARE, THIN, THICK = 0.3, 0.7, 0.9


@kernel
def cohere(
    position: Vec3s,
    velocity: Vec3s,
    count: int,
    lists: Neighbours,
    density: Floats,
    impulse: float,
) -> None:
    """Add to `velocity`. `impulse` is the surface tension over the density, times the time."""
    for i in range(count):
        point, own, total = position[i], density[i], Vec3(0.0)
        for entry in range(lists.span[i][0], lists.span[i][1]):
            other = lists.other[entry]
            thinness = 1.0 - ramp(qd.min(own, density[other]), THIN, THICK)
            if thinness > 0.0:
                offset = position[other] - point
                distance = qd.max(offset.norm(), 1e-3)
                spline = ((1.0 - distance) * distance) ** 3
                pull = qd.select(distance > 0.5, spline, 2.0 * spline - 1.0 / 64.0)
                total += thinness * 2.0 / (own + density[other]) * pull * offset / distance
        velocity[i] = velocity[i] + SHARE * UNIT * SPACING**3 * 32.0 / math.pi * impulse * total

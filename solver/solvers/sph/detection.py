"""Which particles are on the free surface, and which way it faces there. Walls count as liquid."""

import quadrants as qd

from ...particles.neighbours import Neighbours
from ...particles.storage import ParticleArrays
from ...runtime.kernels import Floats, Static, Vec3, Vec3s, Vec4, Vec4s, either, func, kernel
from .smoothing_kernels import SPACING
from .state import PRESSURE, State

COLOUR, DEFICIT, DIVERGENCE = range(3)
METHODS = {"colour": COLOUR, "deficit": DEFICIT, "divergence": DIVERGENCE}

# Each is about halfway between its value in the bulk and that on a flat surface.
STEEPEST_INSIDE = 0.45
FEWEST_INSIDE = 22.0
LEAST_DIVERGENCE = 2.6
# The neighbours that a wall stands for.
WALL_NEIGHBOURS = 9.0


@func
def colour_gradient(position: Vec3s, lists: Neighbours, state: State, i: int) -> Vec3:
    """Points into the liquid, and is 1 long on a flat surface."""
    gradient = state.facing[i]
    for entry in range(lists.span[i][0], lists.span[i][1]):
        gradient += lists.slope[entry] * (position[lists.other[entry]] - position[i])
    return gradient


@func
def _divergence(position: Vec3s, lists: Neighbours, i: int) -> float:
    """Of the position, without the walls: 3 in the bulk."""
    divergence = 0.0
    for entry in range(lists.span[i][0], lists.span[i][1]):
        divergence += lists.slope[entry] * (position[lists.other[entry]] - position[i]).norm_sqr()
    return divergence


@kernel
def detect(position: Vec3s, count: int, lists: Neighbours, state: State, found: Vec4s, method: Static) -> None:
    """Set `found` to the outward normal and 1 on the surface, and to zero elsewhere. A lone particle has no normal."""
    for i in range(count):
        gradient, span, wall = colour_gradient(position, lists, state, i), lists.span[i], state.facing[i].norm()
        # In a sheet one particle thick the colour field is level, and only the density tells.
        outside = either(gradient.norm() > STEEPEST_INSIDE, state.density[i] < 0.8)
        if qd.static(method == DEFICIT):
            near = WALL_NEIGHBOURS * wall
            for entry in range(span[0], span[1]):
                # A lattice has neighbours at the very edge of the reach, so they are counted softly.
                near += qd.math.clamp(8.0 * (1.0 - (position[lists.other[entry]] - position[i]).norm()), 0.0, 1.0)
            outside = near < FEWEST_INSIDE
        elif qd.static(method == DIVERGENCE):
            outside = _divergence(position, lists, i) + SPACING * qd.abs(state.facing[i]).sum() < LEAST_DIVERGENCE
        found[i] = qd.select(outside, Vec4(-gradient.normalized(1e-6), 1.0), 0.0)


@kernel
def find_stress(
    particles: ParticleArrays, extras: int, count: int, lists: Neighbours, state: State, found: Floats
) -> None:
    """The pressure that the forces between particles amount to (the virial). The solvers' own is a multiplier, which
    equals it only in the bulk."""
    for i in range(count):
        virial = _divergence(particles.position, lists, i) + 0.5 * SPACING * qd.abs(state.wall[i]).sum()
        found[i] = particles.extra[extras * i][PRESSURE] * virial / 3.0

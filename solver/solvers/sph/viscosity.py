"""Physical viscosity, implicit where it is strong (Weiler et al. 2018). Spinning as a whole is not slowed."""

import math

import quadrants as qd

from ...grid.layout import Grid, cell_at, index_of
from ...particles.neighbours import Neighbours
from ...particles.storage import Particles
from ...runtime.kernels import Static, Vec3, Vec3s, Vec4s, func, grown, kernel, zeros
from ...runtime.timing import timed
from .smoothing_kernels import SPACING
from .state import State

EXPLICIT = 0.02
"""The largest viscosity times substep, in square cells, that needs no solve."""
# A wall half a spacing away, in the Laplacian.
MIRROR = 2 / SPACING**2
# Pairs are weighted by (1 - r²)^1.5, under which a fill's lattice is as thick in every direction as a jumble. With a
# kernel's slope it would shear along its axes at 0.6 of the viscosity. This is the sum of that weight times r².
SECOND_MOMENT = 3 * math.pi**2 / 64 / SPACING**3
_TOLERANCE = 1e-3
_MOST_ITERATIONS = 200


class Viscosity:
    def __init__(self) -> None:
        self._residual, self._direction = zeros(Vec3, 1), zeros(Vec3, 1)

    @timed("viscosity")
    def apply(
        self, particles: Particles, lists: Neighbours, state: State, inflow_constraint: Vec4s, spread: float
    ) -> None:
        """Change the `next` velocity, by conjugate gradients. `spread` is the kinematic viscosity times the time."""
        count, position, velocity = particles.count, particles.now.position, particles.next.velocity
        residual = self._residual = grown(self._residual, Vec3, count)
        direction = self._direction = grown(self._direction, Vec3, count)
        _add_inflow_constraint(particles.grid, position, count, inflow_constraint, state.contact)
        r_dot_r = first = _begin(position, velocity, residual, direction, count, lists, state.contact, spread)
        for _ in range(_MOST_ITERATIONS if spread > EXPLICIT else 1):
            if r_dot_r <= _TOLERANCE**2 * first:
                break
            r_dot_r = _iterate(position, velocity, residual, direction, count, lists, state, spread, r_dot_r)


@kernel
def _add_inflow_constraint(grid: Grid, position: Vec3s, count: int, inflow_constraint: Vec4s, contact: Vec4s) -> None:
    for i in range(count):
        contact[i] = contact[i] + inflow_constraint[index_of(grid, cell_at(grid, position[i]))] / MIRROR


@func
def _resistance(position: Vec3s, velocity: Static, lists: Neighbours, contact: Vec4s, i: int) -> Vec3:
    """Minus the Laplacian, with the walls at rest. Their ghosts mirror the velocity."""
    point, own, span = position[i], velocity[i], lists.span[i]
    total = Vec3(0.0)
    for entry in range(span[0], span[1]):
        other = lists.other[entry]
        offset = position[other] - point
        within = qd.max(1.0 - offset.norm_sqr(), 0.0)
        total += within * qd.sqrt(within) * (own - velocity[other]).dot(offset) / (offset.norm_sqr() + 1e-4) * offset
    return 30.0 / SECOND_MOMENT * total + MIRROR * contact[i].w * own


@kernel
def _begin(
    position: Vec3s,
    velocity: Vec3s,
    residual: Vec3s,
    direction: Vec3s,
    count: int,
    lists: Neighbours,
    contact: Vec4s,
    spread: float,
) -> float:
    r_dot_r = 0.0
    for i in range(count):
        left = spread * (MIRROR * contact[i].xyz - _resistance(position, velocity, lists, contact, i))
        residual[i], direction[i] = left, left
        r_dot_r += left.norm_sqr()
    return r_dot_r


@kernel
def _iterate(
    position: Vec3s,
    velocity: Vec3s,
    residual: Vec3s,
    direction: Vec3s,
    count: int,
    lists: Neighbours,
    state: State,
    spread: float,
    r_dot_r: float,
) -> float:
    p_dot_ap, next_r_dot_r = 0.0, 0.0
    for i in range(count):
        state.trial[i] = direction[i] + spread * _resistance(position, direction, lists, state.contact, i)
        p_dot_ap += state.trial[i].dot(direction[i])
    alpha = r_dot_r / qd.max(p_dot_ap, 1e-36)
    for i in range(count):
        velocity[i] = velocity[i] + alpha * direction[i]
        residual[i] = residual[i] - alpha * state.trial[i]
        next_r_dot_r += residual[i].norm_sqr()
    for i in range(count):
        direction[i] = residual[i] + next_r_dot_r / r_dot_r * direction[i]
    return next_r_dot_r

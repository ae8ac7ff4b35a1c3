"""Physical viscosity, implicit where it is strong (Weiler et al. 2018). Spinning as a whole is not slowed."""

import math
from functools import partial

import quadrants as qd

from ...grid.layout import Grid, cell_at, index_of
from ...grid.runs import list_evenly, make_even_runs
from ...linear import pcg
from ...linear.iterations import Iterations
from ...linear.pcg import Vectors
from ...particles.neighbours import Neighbours
from ...particles.storage import Particles
from ...runtime.kernels import Floats, Vec3, Vec3s, Vec4s, func, kernel, room_for, zeros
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
    """Its vectors hold each particle's x, y and z in turn. They have no preconditioner, since only then does every
    iteration keep the momentum."""

    def __init__(self, particles: Particles) -> None:
        self._particles, self._iterations = particles, Iterations(particles.tiling.tallies)
        self._reserve(1)

    def _reserve(self, length: int) -> None:
        self._change, *arrays = (zeros(qd.f32, length) for _ in range(6))
        self._vectors = pcg.make_vectors(make_even_runs(length), arrays, self._iterations.progress)

    @timed("viscosity")
    def apply(self, lists: Neighbours, state: State, inflow_constraint: Vec4s, spread: float) -> None:
        """Change the `next` velocity. `spread` is the kinematic viscosity times the time."""
        particles, contact = self._particles, state.contact
        count, position, velocity = particles.count, particles.now.position, particles.next.velocity
        if self._change.shape[0] < 3 * count:
            self._reserve(room_for(3 * count))
        _add_inflow_constraint(particles.grid, position, count, inflow_constraint, contact)
        _begin(position, velocity, count, lists, contact, spread, self._vectors, self._change)
        iteration = partial(_iterate, position, count, lists, contact, spread, self._vectors, self._change)
        if spread > EXPLICIT:
            self._iterations.solve(iteration, _TOLERANCE, _MOST_ITERATIONS)
        else:
            iteration(_TOLERANCE)
        _apply(self._change, count, velocity)


@kernel
def _add_inflow_constraint(grid: Grid, position: Vec3s, count: int, inflow_constraint: Vec4s, contact: Vec4s) -> None:
    for i in range(count):
        contact[i] = contact[i] + inflow_constraint[index_of(grid, cell_at(grid, position[i]))] / MIRROR


@func
def _vector(values: Floats, i: int) -> Vec3:
    return Vec3(values[3 * i], values[3 * i + 1], values[3 * i + 2])


@func
def _put(values: Floats, i: int, vector: Vec3) -> None:
    values[3 * i], values[3 * i + 1], values[3 * i + 2] = vector


@func
def _resistance(position: Vec3s, velocity: Floats, lists: Neighbours, contact: Vec4s, i: int) -> Vec3:
    """Minus the Laplacian, with the walls at rest. Their ghosts mirror the velocity."""
    point, own, span = position[i], _vector(velocity, i), lists.span[i]
    total = Vec3(0.0)
    for entry in range(span[0], span[1]):
        other = lists.other[entry]
        offset = position[other] - point
        within = qd.max(1.0 - offset.norm_sqr(), 0.0)
        closing = (own - _vector(velocity, other)).dot(offset) / (offset.norm_sqr() + 1e-4)
        total += within * qd.sqrt(within) * closing * offset
    return 30.0 / SECOND_MOMENT * total + MIRROR * contact[i].w * own


@kernel
def _begin(
    position: Vec3s,
    velocity: Vec3s,
    count: int,
    lists: Neighbours,
    contact: Vec4s,
    spread: float,
    vectors: Vectors,
    change: Floats,
) -> None:
    r_dot_r = 0.0
    list_evenly(vectors.unknowns, 3 * count)
    for i in range(count):
        _put(change, i, velocity[i])
    for i in range(count):
        residual = spread * (MIRROR * contact[i].xyz - _resistance(position, change, lists, contact, i))
        _put(vectors.residual, i, residual)
        _put(vectors.preconditioned, i, residual)
        r_dot_r += residual.norm_sqr()
    for i in range(3 * count):
        change[i] = 0.0
    pcg.begin(vectors, qd.sqrt(r_dot_r))


@kernel
def _iterate(
    position: Vec3s,
    count: int,
    lists: Neighbours,
    contact: Vec4s,
    spread: float,
    vectors: Vectors,
    change: Floats,
    tolerance: float,
) -> None:
    for i in range(qd.select(pcg.runs_left(vectors), count, 0)):
        resistance = _resistance(position, vectors.preconditioned, lists, contact, i)
        _put(vectors.product, i, _vector(vectors.preconditioned, i) + spread * resistance)
    pcg.advance(vectors, change, tolerance, 1, pcg.NONE, change)


@kernel
def _apply(change: Floats, count: int, velocity: Vec3s) -> None:
    for i in range(count):
        velocity[i] = velocity[i] + _vector(change, i)

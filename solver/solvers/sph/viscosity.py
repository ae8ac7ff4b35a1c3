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
from ...runtime.kernels import Floats, Static, Vec3, Vec3s, Vec4s, func, kernel, room_for, zeros
from ...runtime.timing import timed
from .smoothing_kernels import SPACING
from .state import LIGHTNESS, THICKNESS, State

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

    def __init__(self, particles: Particles, is_mixed: bool) -> None:
        self._is_mixed = is_mixed
        self._particles, self._iterations = particles, Iterations(particles.tiling.tallies)
        self._reserve(1)

    def _reserve(self, length: int) -> None:
        self._change, *arrays = (zeros(qd.f32, length) for _ in range(6))
        self._vectors = pcg.make_vectors(make_even_runs(length), arrays, self._iterations.progress)

    @timed("viscosity")
    def apply(self, lists: Neighbours, state: State, inflow_constraint: Vec4s, spread: float) -> None:
        """Change the `next` velocity. `spread` is the highest viscosity, over liquid 0's density, times the time."""
        particles, contact = self._particles, state.contact
        count, position, velocity = particles.count, particles.now.position, particles.next.velocity
        if self._change.shape[0] < 3 * count:
            self._reserve(room_for(3 * count))
        _add_inflow_constraint(particles.grid, position, count, inflow_constraint, contact)
        _begin(position, velocity, count, lists, state, spread, self._vectors, self._change, self._is_mixed)
        iteration = partial(
            _iterate, position, count, lists, state, spread, self._vectors, self._change, self._is_mixed
        )
        if spread > EXPLICIT or self._is_mixed:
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
def _resistance(position: Vec3s, velocity: Floats, lists: Neighbours, state: State, i: int, is_mixed: Static) -> Vec3:
    """Minus the Laplacian, with the walls at rest. Their ghosts mirror the velocity. Two liquids act in series."""
    point, own, span = position[i], _vector(velocity, i), lists.span[i]
    total, thickness = Vec3(0.0), state.matter[i][THICKNESS]
    for entry in range(span[0], span[1]):
        other = lists.other[entry]
        offset = position[other] - point
        within = qd.max(1.0 - offset.norm_sqr(), 0.0)
        closing = (own - _vector(velocity, other)).dot(offset) / (offset.norm_sqr() + 1e-4)
        if qd.static(is_mixed):
            closing *= 2.0 * state.matter[other][THICKNESS] / (thickness + state.matter[other][THICKNESS] + 1e-20)
        total += within * qd.sqrt(within) * closing * offset
    return thickness * (30.0 / SECOND_MOMENT * total + MIRROR * state.contact[i].w * own)


@kernel
def _begin(
    position: Vec3s,
    velocity: Vec3s,
    count: int,
    lists: Neighbours,
    state: State,
    spread: float,
    vectors: Vectors,
    change: Floats,
    is_mixed: Static,
) -> None:
    r_dot_r = 0.0
    list_evenly(vectors.unknowns, 3 * count)
    for i in range(count):
        _put(change, i, velocity[i])
    for i in range(count):
        pull = state.matter[i][THICKNESS] * MIRROR * state.contact[i].xyz
        residual = spread * (pull - _resistance(position, change, lists, state, i, is_mixed))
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
    state: State,
    spread: float,
    vectors: Vectors,
    change: Floats,
    is_mixed: Static,
    tolerance: float,
) -> None:
    for i in range(qd.select(pcg.runs_left(vectors), count, 0)):
        resistance = _resistance(position, vectors.preconditioned, lists, state, i, is_mixed)
        _put(vectors.product, i, _vector(vectors.preconditioned, i) / state.matter[i][LIGHTNESS] + spread * resistance)
    pcg.advance(vectors, change, tolerance, 1, pcg.NONE, change)


@kernel
def _apply(change: Floats, count: int, velocity: Vec3s) -> None:
    for i in range(count):
        velocity[i] = velocity[i] + _vector(change, i)

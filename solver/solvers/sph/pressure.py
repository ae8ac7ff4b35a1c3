"""The pressure solvers.

DFSPH (Bender and Koschier 2017), IISPH (Ihmsen et al. 2014) and PCISPH (Solenthaler and Pajarola 2009) iterate until
the mean compression is small. Pressure is never negative, so a free surface's lack of neighbours does nothing. Their
Jacobi steps are those of Chebyshev's polynomials of the fourth kind (Lottes 2023), which carry pressure as far in
n iterations as plain steps would in about n² / 2.

WCSPH (Becker and Teschner 2007) takes the pressure from the density.
"""

import math
from dataclasses import dataclass

import numpy as np
import quadrants as qd

from ...linear.convergence import Convergence
from ...particles.neighbours import Neighbours
from ...particles.storage import ParticleArrays, Particles
from ...rigid.coupling import Coupling
from ...runtime.kernels import Static, Vec2, Vec3, Vec3s, func, kernel
from ...runtime.timing import timed
from ...scene.limits import PARTICLES_PER_CELL
from ...scene.settings import Sph
from . import wcsph
from .boundary import Boundary
from .floating import join_particles
from .push import compression_rate, push
from .smoothing_kernels import LATTICE_STIFFNESS, SHAPES, weight
from .state import PRESSURE, State
from .walls import extrapolate

_MOST_ITERATIONS = 40
# The largest eigenvalue of the equation over its diagonal. A lattice has 2.1, and a jumble up to 3.7.
_STIFFEST = 4.0
# Each is a value for liquid at rest, and what is added for each cell by which neighbours pass each other in a substep.
# The latest pressure is the first guess, so a deep pool would bounce if all its compression were undone at once.
_UNDONE = (0.05, 12.0)
# The mean size of the density's error, and the size of its mean.
_TOLERANCE = (3e-4, 0.03)
_BIAS = (3e-5, 0.01)
_DIVERGENCE_TOLERANCE = 3.0
# Below this density a particle is at the surface, and may close in on the others.
SUBMERGED = 0.9
GROSS = 1.04

DIVERGENCE, LINEAR, PREDICTED = range(3)
_NO_DELTA_V = np.zeros(3)


@dataclass(frozen=True)
class Step:
    """All in cells and seconds."""

    dt: float
    force_dt: float
    """The time in which forces act."""
    delta_v: np.ndarray
    """What gravity adds to the velocity."""
    most_excess: float
    """The most density over that at rest which is undone in this substep. Liquid born in liquid would else explode."""
    relief: float = 0.0
    """The share of a gross excess that is undone besides, so that an inflow under water makes way at its own pace."""
    most_pressure: float = math.inf
    """The mean pressure beyond which a solve gives up."""
    most_remembered: float = math.inf
    """The highest mean pressure that is a first guess. In a full tank it would otherwise rise for ever."""
    sound_speed: float = 0.0
    least_iterations: int = 1
    agitation: float = 0.0
    """How far neighbours typically move past each other."""

    def level(self, law: tuple[float, float]) -> float:
        return law[0] + law[1] * self.agitation


@dataclass(frozen=True)
class Solved:
    convergence: Convergence
    mean_pressure: float = 0.0
    high_pressure: float = 0.0
    """The mean weighted by the pressure itself: in a pool, two thirds of that at the bottom."""


class _Chebyshev:
    """The weights of the iterations. If the error grows the equation is stiffer than thought, and they start anew."""

    def __init__(self) -> None:
        self._degree, self._stiffest, self._least_error = 1, _STIFFEST, math.inf

    @property
    def weights(self) -> tuple[float, float]:
        """Of the latest change, and of a Jacobi step."""
        twice = 2 * self._degree
        return max(twice - 3, 0) / (twice + 1), 4 * (twice - 1) / (twice + 1) / self._stiffest

    def advance(self, error: float) -> None:
        self._degree += 1
        self._least_error = min(self._least_error, error)
        if error > 1.5 * self._least_error:
            self._degree, self._stiffest, self._least_error = 1, 1.6 * self._stiffest, math.inf


class Pressure:
    """Takes the particles' `next` velocity, and leaves the new one in the state's `trial`."""

    def __init__(self, settings: Sph, particles: Particles, boundary: Boundary) -> None:
        self._settings, self._particles, self._boundary = settings, particles, boundary
        self._shape = SHAPES[settings.kernel]
        self._coupling: Coupling | None = None
        self._mean_pressure = 0.0

    @timed("floating")
    def couple(self, coupling: Coupling | None, state: State) -> None:
        """Let these bodies yield to the solves of this substep."""
        self._coupling = coupling
        if coupling:
            join_particles(coupling, self._particles, self._boundary, self._shape)
            coupling.compress(state.approach, -1.0)
            coupling.settle()

    @timed("pressure")
    def remove_divergence(self, lists: Neighbours, state: State, step: Step) -> int:
        """DFSPH's own solve, which changes the `next` velocity itself. Returns the iterations."""
        particles = self._particles
        _recall(particles.now, particles.extras, particles.count, state, 0.0)
        weights = _Chebyshev()
        for iteration in range(1, _MOST_ITERATIONS + 1):
            velocity = particles.next.velocity if iteration == 1 else state.trial
            error, _, _ = self._improve(lists, state, velocity, step, weights, DIVERGENCE)
            if error < _DIVERGENCE_TOLERANCE * step.level(_TOLERANCE):
                break
            self._push(lists, state, _NO_DELTA_V, state.trial)
        self._push(lists, state, _NO_DELTA_V, particles.next.velocity)
        if self._coupling:
            self._coupling.settle()
        return iteration

    @timed("pressure")
    def guess(self, state: State, step: Step) -> None:
        """Set the impulse to that of the latest pressure."""
        particles = self._particles
        _recall(particles.now, particles.extras, particles.count, state, step.force_dt)

    @timed("pressure")
    def solve(self, lists: Neighbours, state: State, step: Step) -> Solved:
        particles, method = self._particles, self._settings.pressure
        if method == "wcsph":
            convergence = self._weakly(lists, state, step)
        else:
            kept = min(step.most_remembered / max(self._mean_pressure, 1e-30), 1.0)
            _recall(particles.now, particles.extras, particles.count, state, kept * step.force_dt)
            convergence = self._iterate(lists, state, step, PREDICTED if method == "pcisph" else LINEAR)
        if self._coupling:
            self._coupling.settle()
        total, squares = map(
            float, _remember(particles.now, particles.extras, particles.count, state, 1 / step.force_dt)
        )
        self._mean_pressure = total / particles.count / step.force_dt
        return Solved(convergence, self._mean_pressure, squares / (total or 1) / step.force_dt)

    @timed("pressure")
    def make_room(self, lists: Neighbours, state: State, step: Step) -> None:
        """A solve that no later one remembers, and to which nothing yields."""
        self._coupling = None
        _recall(self._particles.now, self._particles.extras, self._particles.count, state, 0.0)
        self._iterate(lists, state, step, LINEAR)

    def _iterate(self, lists: Neighbours, state: State, step: Step, goal: int) -> Convergence:
        weights = _Chebyshev()
        for iteration in range(1, _MOST_ITERATIONS + 1):
            self._push(lists, state, step.delta_v, state.trial)
            error, bias, impulse = self._improve(lists, state, state.trial, step, weights, goal)
            hopeless = impulse > step.most_pressure * step.force_dt and iteration > 3
            converged = error < step.level(_TOLERANCE) and abs(bias) < step.level(_BIAS)
            if hopeless or (converged and iteration >= step.least_iterations):
                break
        return Convergence(iteration, error)

    def _weakly(self, lists: Neighbours, state: State, step: Step) -> Convergence:
        particles, settings = self._particles, self._settings
        compression = wcsph.find_pressure(particles, lists, state, settings, step.dt, step.force_dt, step.sound_speed)
        self._push(lists, state, step.delta_v, state.trial)
        if settings.free_surface == "tension" and settings.tensile_correction:
            wcsph.keep_apart(particles.now.position, particles.count, lists, state, self._shape)
        return Convergence(1, compression)

    def _push(self, lists: Neighbours, state: State, delta_v: np.ndarray, target: Vec3s) -> None:
        push(self._particles, lists, state, delta_v, target)
        if self._boundary.layered and self._boundary.samples.count:
            extrapolate(self._particles, self._boundary, state, delta_v, target, self._shape)
        if self._coupling:
            # The response to the earlier impulse is taken back. Layered ghosts push as hard again as the particle.
            self._coupling.compress(state.approach)
            self._coupling.respond(state.impulse, (1 + self._boundary.layered) / PARTICLES_PER_CELL)
            self._coupling.compress(state.approach, -1.0)

    def _improve(
        self, lists: Neighbours, state: State, velocity: Vec3s, step: Step, weights: _Chebyshev, goal: int
    ) -> list[float]:
        """Returns the means of the error that the velocity leaves, unsigned and signed, and of the new impulse."""
        count, position = self._particles.count, self._particles.now.position
        kept, gain = weights.weights
        sums = _improve(
            position,
            velocity,
            count,
            lists,
            state,
            step.dt,
            step.most_excess,
            min(step.level(_UNDONE), 0.5),
            step.relief,
            kept,
            gain,
            goal,
            self._shape,
        )
        weights.advance(sums[0])
        return [float(total) / count for total in sums]


@kernel
def _recall(particles: ParticleArrays, extras: int, count: int, state: State, time: float) -> None:
    for i in range(count):
        state.impulse[i], state.change[i] = time * particles.extra[extras * i][PRESSURE], 0.0


@kernel
def _remember(particles: ParticleArrays, extras: int, count: int, state: State, per_second: float) -> Vec2:
    """Returns the sums of the impulses' sizes and of their squares."""
    total, squares = 0.0, 0.0
    for i in range(count):
        particles.extra[extras * i][PRESSURE] = per_second * state.impulse[i]
        total += qd.abs(state.impulse[i])
        squares += state.impulse[i] ** 2
    return Vec2(total, squares)


@func
def _predicted_gain(
    position: Vec3s, velocity: Vec3s, lists: Neighbours, state: State, i: int, dt: float, shape: Static
) -> float:
    """What the density gains, from the kernel at the predicted positions. Walls are taken to be flat."""
    point, own, span = position[i], velocity[i], lists.span[i]
    gain = dt * (own.dot(state.wall[i]) - state.approach[i])
    for entry in range(span[0], span[1]):
        other = lists.other[entry]
        offset = position[other] - point
        gain += weight((offset + dt * (velocity[other] - own)).norm(), shape) - weight(offset.norm(), shape)
    return gain


@kernel
def _improve(
    position: Vec3s,
    velocity: Vec3s,
    count: int,
    lists: Neighbours,
    state: State,
    dt: float,
    most_excess: float,
    undone: float,
    relief: float,
    kept: float,
    gain: float,
    goal: Static,
    shape: Static,
) -> Vec3:
    size, bias, total = 0.0, 0.0, 0.0
    for i in range(count):
        excess, compliance = qd.min(undone * (state.density[i] - 1.0), most_excess), state.compliance[i]
        excess += relief * qd.max(state.density[i] - GROSS, 0.0)
        if qd.static(goal == DIVERGENCE):
            excess = qd.min(state.density[i] - SUBMERGED, 0.0) * 10.0
        if qd.static(goal == PREDICTED):
            excess += _predicted_gain(position, velocity, lists, state, i, dt, shape)
            compliance = qd.min(compliance, qd.static(0.75 / LATTICE_STIFFNESS[shape]))
        else:
            excess += dt * compression_rate(position, velocity, lists, state, i)
        before = state.impulse[i]
        after = qd.max(before + kept * state.change[i] + gain * compliance * excess / dt, 0.0)
        state.impulse[i], state.change[i] = after, after - before
        # Thinning out is an error only as far as the particle's own pressure causes it.
        error = qd.max(excess, -before * dt / compliance)
        size += qd.abs(error)
        bias += error
        total += after
    return Vec3(size, bias, total)

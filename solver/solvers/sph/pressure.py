"""The pressure solvers.

DFSPH (Bender and Koschier 2017), IISPH (Ihmsen et al. 2014) and PCISPH (Solenthaler and Pajarola 2009) iterate until
the mean compression is small. Pressure is never negative, so a free surface's lack of neighbours does nothing. Their
Jacobi steps are those of Chebyshev's polynomials of the fourth kind (Lottes 2023), which carry pressure as far in
n iterations as plain steps would in about n² / 2.

WCSPH (Becker and Teschner 2007) takes the pressure from the density.
"""

from dataclasses import dataclass
from itertools import chain, repeat

import numpy as np
import quadrants as qd

from ...linear.convergence import Convergence
from ...linear.iterations import GOING, ITERATIONS, Iterations, report, start
from ...particles.neighbours import Neighbours
from ...particles.storage import ParticleArrays, Particles
from ...rigid.coupling import Coupling
from ...runtime.kernels import Floats, Static, Vec3, Vec3s, func, kernel, zeros
from ...runtime.tally import Tally, note_real, noted, noted_real
from ...runtime.timing import timed
from ...scene.limits import PARTICLES_PER_CELL
from ...scene.settings import Sph
from . import wcsph
from .boundary import Boundary
from .floating import join_particles
from .push import compression_rate, push
from .smoothing_kernels import LATTICE_STIFFNESS, SHAPES, weight
from .state import AGITATION, PRESSURE, State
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
_NO_DELTA_V, _UNLIMITED = np.zeros(3), 1e30
_MEAN, _HIGH = range(2)
_DEGREE, _STIFFNESS, _LEAST_ERROR = range(3)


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
    most_pressure: float = _UNLIMITED
    """The mean pressure beyond which a solve gives up."""
    most_remembered: float = _UNLIMITED
    """The highest mean pressure that is a first guess. In a full tank it would otherwise rise for ever."""
    sound_speed: float = 0.0
    least_iterations: int = 1
    agitation: float = 0.0
    """How far neighbours typically move past each other. Unless it is given, it is measured."""


class Pressure:
    """Takes the particles' `next` velocity, and leaves the new one in the state's `trial`."""

    def __init__(self, settings: Sph, particles: Particles, boundary: Boundary) -> None:
        self._settings, self._particles, self._boundary = settings, particles, boundary
        self._shape = SHAPES[settings.kernel]
        self._coupling: Coupling | None = None
        self.iterations = Iterations(particles.tiling.tallies)
        self._chebyshev, self._remembered = zeros(qd.f32, 3), particles.tiling.tallies.take(2)

    @property
    def mean(self) -> float:
        """Of the latest solve."""
        return self._remembered.real(_MEAN)

    @property
    def high(self) -> float:
        """The mean weighted by the pressure itself: in a pool, two thirds of that at the bottom."""
        return self._remembered.real(_HIGH)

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
        velocities = chain([self._particles.next.velocity], repeat(state.trial))

        def iteration(tolerance: float) -> None:
            self._improve(lists, state, next(velocities), step, tolerance, DIVERGENCE)
            if not self._is_coupled or state.progress.count(GOING):
                self._push(lists, state, _NO_DELTA_V, state.trial, iterates=True)

        self._begin(state, 0.0)
        done = self.iterations.solve(iteration, _DIVERGENCE_TOLERANCE, _MOST_ITERATIONS, singly=self._is_coupled)
        self._push(lists, state, _NO_DELTA_V, self._particles.next.velocity)
        if self._coupling:
            self._coupling.settle()
        return done.iterations

    @timed("pressure")
    def guess(self, state: State, step: Step) -> None:
        """Set the impulse to that of the latest pressure."""
        self._begin(state, step.force_dt)

    @timed("pressure")
    def solve(self, lists: Neighbours, state: State, step: Step) -> Convergence:
        particles, method = self._particles, self._settings.pressure
        if method == "wcsph":
            convergence = self._weakly(lists, state, step)
        else:
            self._begin(state, step.force_dt, step.most_remembered)
            convergence = self._iterate(lists, state, step, PREDICTED if method == "pcisph" else LINEAR)
        if self._coupling:
            self._coupling.settle()
        _remember(particles.now, particles.extras, particles.count, state, 1 / step.force_dt, self._remembered)
        return convergence

    @timed("pressure")
    def make_room(self, lists: Neighbours, state: State, step: Step) -> None:
        """A solve that no later one remembers, and to which nothing yields."""
        self._coupling = None
        self._begin(state, 0.0)
        self._iterate(lists, state, step, LINEAR)

    @property
    def _is_coupled(self) -> bool:
        """Whether an iteration has parts that go on after the solve has stopped."""
        return bool(self._coupling or (self._boundary.layered and self._boundary.samples.count))

    def _begin(self, state: State, time: float, most: float = _UNLIMITED) -> None:
        """From the latest pressure over that time, scaled down if its mean was above the `most`."""
        particles = self._particles
        _begin(particles.now, particles.extras, particles.count, state, time, most, self._remembered, self._chebyshev)

    def _iterate(self, lists: Neighbours, state: State, step: Step, goal: int) -> Convergence:
        def iteration(tolerance: float) -> None:
            self._push(lists, state, step.delta_v, state.trial, iterates=True)
            self._improve(lists, state, state.trial, step, tolerance, goal)

        return self.iterations.solve(iteration, 1.0, _MOST_ITERATIONS, singly=self._is_coupled)

    def _weakly(self, lists: Neighbours, state: State, step: Step) -> Convergence:
        particles, settings = self._particles, self._settings
        compression = wcsph.find_pressure(particles, lists, state, settings, step.dt, step.force_dt, step.sound_speed)
        self._push(lists, state, step.delta_v, state.trial)
        if settings.free_surface == "tension" and settings.tensile_correction:
            wcsph.keep_apart(particles.now.position, particles.count, lists, state, self._shape)
        return Convergence(1, compression)

    def _push(
        self, lists: Neighbours, state: State, delta_v: np.ndarray, target: Vec3s, *, iterates: bool = False
    ) -> None:
        push(self._particles, lists, state, delta_v, target, iterates=iterates)
        if self._boundary.layered and self._boundary.samples.count:
            extrapolate(self._particles, self._boundary, state, delta_v, target, self._shape)
        if self._coupling:
            # The response to the earlier impulse is taken back. Layered ghosts push as hard again as the particle.
            self._coupling.compress(state.approach)
            self._coupling.respond(state.impulse, (1 + self._boundary.layered) / PARTICLES_PER_CELL)
            self._coupling.compress(state.approach, -1.0)

    def _improve(
        self, lists: Neighbours, state: State, velocity: Vec3s, step: Step, tolerance: float, goal: int
    ) -> None:
        particles = self._particles
        limits = np.array([tolerance, step.most_pressure * step.force_dt, step.least_iterations])
        undoing = step.dt, step.agitation, step.most_excess, step.relief
        position, count = particles.now.position, particles.count
        _improve(position, velocity, count, lists, state, self._chebyshev, *undoing, limits, goal, self._shape)


@kernel
def _begin(
    particles: ParticleArrays,
    extras: int,
    count: int,
    state: State,
    time: float,
    most: float,
    remembered: Tally,
    chebyshev: Floats,
) -> None:
    start(state.progress)
    chebyshev[_DEGREE], chebyshev[_STIFFNESS], chebyshev[_LEAST_ERROR] = 1.0, _STIFFEST, _UNLIMITED
    kept = qd.select(noted_real(remembered, _MEAN) > most, most / qd.max(noted_real(remembered, _MEAN), 1e-30), 1.0)
    for i in range(count):
        state.impulse[i], state.change[i] = kept * time * particles.extra[extras * i][PRESSURE], 0.0


@kernel
def _remember(
    particles: ParticleArrays, extras: int, count: int, state: State, per_second: float, remembered: Tally
) -> None:
    total, squares = 0.0, 0.0
    for i in range(count):
        particles.extra[extras * i][PRESSURE] = per_second * state.impulse[i]
        total += qd.abs(state.impulse[i])
        squares += state.impulse[i] ** 2
    note_real(remembered, _MEAN, per_second * total / count)
    note_real(remembered, _HIGH, per_second * squares / qd.max(total, 1e-30))


@func
def _weights(chebyshev: Floats) -> tuple[float, float]:
    """Of the latest change, and of a Jacobi step."""
    twice = 2.0 * chebyshev[_DEGREE]
    return qd.max(twice - 3.0, 0.0) / (twice + 1.0), 4.0 * (twice - 1.0) / (twice + 1.0) / chebyshev[_STIFFNESS]


@func
def _raise_degree(chebyshev: Floats, error: float) -> None:
    """If the error grows the equation is stiffer than thought, and the polynomial starts anew."""
    least = qd.min(chebyshev[_LEAST_ERROR], error)
    chebyshev[_DEGREE], chebyshev[_LEAST_ERROR] = chebyshev[_DEGREE] + 1.0, least
    if error > 1.5 * least:
        chebyshev[_DEGREE], chebyshev[_STIFFNESS], chebyshev[_LEAST_ERROR] = (
            1.0,
            1.6 * chebyshev[_STIFFNESS],
            _UNLIMITED,
        )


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
    chebyshev: Floats,
    dt: float,
    given_agitation: float,
    most_excess: float,
    relief: float,
    limits: Vec3,
    goal: Static,
    shape: Static,
) -> None:
    """One Jacobi step on the impulse, from the error that the velocity leaves. The `limits` are a factor on the
    tolerance, the mean impulse at which the solve gives up, and the fewest iterations."""
    agitation = qd.select(given_agitation > 0.0, given_agitation, noted_real(state.totals, AGITATION) * dt / count)
    undone = qd.min(_UNDONE[0] + _UNDONE[1] * agitation, 0.5)
    kept, gain = _weights(chebyshev)
    size, bias, total = 0.0, 0.0, 0.0
    for i in range(count * noted(state.progress, GOING)):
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
    _raise_degree(chebyshev, size)
    tolerance, most_impulse, fewest = limits
    has_ended, done = (
        size / count < tolerance * (_TOLERANCE[0] + _TOLERANCE[1] * agitation),
        noted(state.progress, ITERATIONS) + 1,
    )
    if qd.static(goal != DIVERGENCE):
        has_ended = has_ended and qd.abs(bias) / count < _BIAS[0] + _BIAS[1] * agitation and done >= fewest
        has_ended = has_ended or (total / count > most_impulse and done > 3)
    report(state.progress, size / count, qd.select(has_ended, 0, 1))

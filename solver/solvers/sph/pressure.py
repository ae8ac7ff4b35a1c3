"""The pressure solvers.

DFSPH (Bender and Koschier 2017), IISPH (Ihmsen et al. 2014) and PCISPH (Solenthaler and Pajarola 2009) iterate until
the mean compression is small (jacobi.py). WCSPH (Becker and Teschner 2007) takes the pressure from the density.
"""

from dataclasses import dataclass

import numpy as np
import quadrants as qd

from ...linear.convergence import Convergence
from ...linear.iterations import GOING, Iterations
from ...particles.holdups import ready
from ...particles.neighbours import Neighbours
from ...particles.storage import ParticleArrays, Particles
from ...rigid.coupling import Coupling
from ...runtime.kernels import Vec3s, in_a_launch, repeatable, zeros
from ...runtime.tally import Tally, note_real
from ...runtime.timing import timed
from ...scene.limits import PARTICLES_PER_CELL
from ...scene.settings import Sph
from . import jacobi, wcsph
from .boundary import Boundary
from .floating import join_particles
from .jacobi import DIVERGENCE, HIGH, ITERATIONS_AT_ONCE, LINEAR, MEAN, MOST_ITERATIONS, PREDICTED, Jacobi
from .push import push
from .smoothing_kernels import SHAPES
from .state import PRESSURE, State
from .walls import extrapolate

_DIVERGENCE_TOLERANCE = 3.0
_NO_DELTA_V, _UNLIMITED = np.zeros(3), 1e30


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

    def __init__(
        self, settings: Sph, particles: Particles, boundary: Boundary, lists: Neighbours, state: State
    ) -> None:
        self._settings, self._particles, self._boundary = settings, particles, boundary
        self._lists, self._state, self._shape = lists, state, SHAPES[settings.kernel]
        self._coupling: Coupling | None = None
        tallies = particles.tiling.tallies
        self._divergence, self._density = Iterations(tallies), Iterations(tallies)
        self._jacobi = {own: Jacobi(own.progress, zeros(qd.f32, 3)) for own in (self._divergence, self._density)}
        self._remembered, self._compression = tallies.take(2), 0.0

    @property
    def convergence(self) -> Convergence:
        """Of the latest substep's solves."""
        if self._settings.pressure == "wcsph":
            return Convergence(1, self._compression)
        return self._density.convergence + Convergence(self._divergence.convergence.iterations, 0.0)

    @property
    def mean(self) -> float:
        """Of the latest solve."""
        return self._remembered.real(MEAN)

    @property
    def high(self) -> float:
        """The mean weighted by the pressure itself: in a pool, two thirds of that at the bottom."""
        return self._remembered.real(HIGH)

    @timed("floating")
    def couple(self, coupling: Coupling | None) -> None:
        """Let these bodies yield to the solves of this substep."""
        self._coupling = coupling
        if coupling:
            join_particles(coupling, self._particles, self._boundary, self._shape)
            coupling.compress(self._state.approach, -1.0)
            coupling.settle()

    @timed("pressure")
    def remove_divergence(self, step: Step) -> None:
        """DFSPH's own solve, which changes the `next` velocity itself."""
        self._begin(self._divergence, 0.0)
        self._iterate(self._divergence, step, _NO_DELTA_V, _DIVERGENCE_TOLERANCE, DIVERGENCE)
        self._push(_NO_DELTA_V, self._particles.next.velocity)
        if self._coupling:
            self._coupling.settle()

    @timed("pressure")
    def guess(self, step: Step) -> None:
        """Set the impulse to that of the latest pressure."""
        self._begin(self._density, step.force_dt, holds_up=False)

    @timed("pressure")
    def solve(self, step: Step) -> None:
        particles, method = self._particles, self._settings.pressure
        if method == "wcsph":
            self._weakly(step)
        else:
            self._begin(self._density, step.force_dt, step.most_remembered)
            self._iterate(self._density, step, step.delta_v, 1.0, PREDICTED if method == "pcisph" else LINEAR)
        if self._coupling:
            self._coupling.settle()
        _remember(particles.now, particles.extras, particles.count, self._state, 1 / step.force_dt, self._remembered)

    @timed("pressure")
    def make_room(self, step: Step) -> None:
        """A solve that no later one remembers, and to which nothing yields."""
        self._coupling = None
        self._begin(self._density, 0.0)
        self._iterate(self._density, step, step.delta_v, 1.0, LINEAR)

    @property
    def _has_layers(self) -> bool:
        return self._boundary.layered and self._boundary.samples.count > 0

    @property
    def _is_coupled(self) -> bool:
        """Whether an iteration has parts that would go on after the solve has stopped."""
        return bool(self._coupling or self._has_layers)

    def _begin(self, solve: Iterations, time: float, most: float = _UNLIMITED, *, holds_up: bool = True) -> None:
        particles, holds_up = self._particles, holds_up and not self._is_coupled
        latest = particles.now, particles.extras, particles.count
        jacobi.begin(self._jacobi[solve], *latest, self._state, time, most, self._remembered, holds_up)

    def _iterate(self, solve: Iterations, step: Step, delta_v: np.ndarray, tolerance: float, goal: int) -> None:
        particles = self._particles
        motion = particles.now.position, particles.next.velocity, particles.count, self._lists, self._state, delta_v
        undoing = step.dt, step.agitation, step.most_excess, step.relief

        def iterate(tolerance: float, *, pushes: bool = True) -> None:
            limits = tolerance, step.most_pressure * step.force_dt, step.least_iterations
            jacobi.iterate(self._jacobi[solve], *motion, undoing, limits, goal, self._shape, pushes)

        if self._is_coupled:
            while solve.progress.count(GOING):
                self._push(delta_v, self._state.trial)
                iterate(tolerance, pushes=False)
        else:
            solve.solve(iterate, tolerance, MOST_ITERATIONS, in_a_launch(ITERATIONS_AT_ONCE))

    def _weakly(self, step: Step) -> None:
        particles, settings, lists, state = self._particles, self._settings, self._lists, self._state
        times = step.dt, step.force_dt
        self._compression = wcsph.find_pressure(particles, lists, state, settings, *times, step.sound_speed)
        self._push(step.delta_v, state.trial)
        if settings.free_surface == "tension" and settings.tensile_correction:
            wcsph.keep_apart(particles.now.position, particles.count, lists, state, self._shape)

    def _push(self, delta_v: np.ndarray, target: Vec3s) -> None:
        state = self._state
        push(self._particles, self._lists, state, delta_v, target)
        if self._has_layers:
            extrapolate(self._particles, self._boundary, state, delta_v, target, self._shape)
        if self._coupling:
            # The response to the earlier impulse is taken back. Layered ghosts push as hard again as the particle.
            self._coupling.compress(state.approach)
            self._coupling.respond(state.impulse, (1 + self._boundary.layered) / PARTICLES_PER_CELL)
            self._coupling.compress(state.approach, -1.0)


@repeatable
def _remember(
    particles: ParticleArrays, extras: int, count: int, state: State, per_second: float, remembered: Tally
) -> None:
    total, squares = 0.0, 0.0
    for i in range(ready(state.holdups, count)):
        particles.extra[extras * i][PRESSURE] = per_second * state.impulse[i]
        total += qd.abs(state.impulse[i])
        squares += state.impulse[i] ** 2
    if ready(state.holdups, count):
        note_real(remembered, MEAN, per_second * total / count)
        note_real(remembered, HIGH, per_second * squares / qd.max(total, 1e-30))

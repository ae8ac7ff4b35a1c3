"""The iterations of DFSPH, IISPH and PCISPH.

Each finds the velocity that the impulse leaves, and raises the impulse where that would compress the liquid:

    p_i ← max(p_i + ω compliance_i excess_i / dt, 0)

Pressure is never negative, so a free surface's lack of neighbours does nothing. The steps ω are those of Chebyshev's
polynomials of the fourth kind (Lottes 2023), which carry pressure as far in n iterations as plain steps would in about
n² / 2.
"""

from dataclasses import dataclass

import quadrants as qd

from ...linear.iterations import GOING, ITERATIONS, report, start
from ...particles.holdups import UNFINISHED, ready
from ...particles.neighbours import Neighbours
from ...particles.storage import ParticleArrays
from ...runtime.kernels import Floats, Static, Vec3, Vec3s, Vec4, either, func, in_a_launch, repeatable
from ...runtime.tally import Tally, note, noted, noted_real
from .push import compression_rate, pressure_gradient
from .smoothing_kernels import LATTICE_STIFFNESS, weight
from .state import AGITATION, LIGHTNESS, PRESSURE, State

MOST_ITERATIONS, ITERATIONS_AT_ONCE = 40, 5
# The largest eigenvalue of the equation over its diagonal. A lattice has 2.1, and a jumble up to 3.7.
_STIFFEST = 4.0
# Each is a value for liquid at rest, and what is added for each cell by which neighbours pass each other in a substep.
# The latest pressure is the first guess, so a deep pool would bounce if all its compression were undone at once.
_UNDONE = (0.05, 12.0)
# The mean size of the density's error, and the size of its mean.
_TOLERANCE = (3e-4, 0.03)
_BIAS = (3e-5, 0.01)
# Below this density a particle is at the surface, and may close in on the others.
SUBMERGED = 0.9
GROSS = 1.04

DIVERGENCE, LINEAR, PREDICTED = range(3)
"""What a solve undoes: the rate of compression, or the density that follows from that or from the moved particles."""
MEAN, HIGH = range(2)
_DEGREE, _STIFFNESS, _LEAST_ERROR = range(3)


@dataclass(frozen=True)
class Jacobi:
    progress: Tally
    chebyshev: Floats
    """The polynomial's _DEGREE, the _STIFFNESS that it is for, and the _LEAST_ERROR that it has left."""


@repeatable
def begin(
    jacobi: Jacobi,
    particles: ParticleArrays,
    extras: int,
    count: int,
    state: State,
    time: float,
    most: float,
    remembered: Tally,
    holds_up: int,
) -> None:
    """Set the impulse to the latest pressure over that time, scaled down if its MEAN was above the `most`.

    A solve that `holds_up` the substep does so until it ends.
    """
    count_ready, mean = ready(state.holdups, count), noted_real(remembered, MEAN)
    if count_ready:
        start(jacobi.progress)
        note(state.holdups, UNFINISHED, holds_up)
        jacobi.chebyshev[_DEGREE], jacobi.chebyshev[_STIFFNESS], jacobi.chebyshev[_LEAST_ERROR] = 1.0, _STIFFEST, 1e30
    kept = qd.select(mean > most, most / qd.max(mean, 1e-30), 1.0)
    for i in range(count_ready):
        state.impulse[i], state.change[i] = kept * time * particles.extra[extras * i][PRESSURE], 0.0


@repeatable
def iterate(
    jacobi: Jacobi,
    position: Vec3s,
    velocity: Vec3s,
    count: int,
    lists: Neighbours,
    state: State,
    delta_v: Vec3,
    undoing: Vec4,
    limits: Vec3,
    goal: Static,
    shape: Static,
    pushes: Static,
) -> None:
    """While the solve is going, set the state's `trial` from `velocity` and improve the impulse, several times.

    Unless it `pushes` it does so once, with the `trial` as it is.
    """
    for _ in qd.static(range(in_a_launch(ITERATIONS_AT_ONCE) if pushes else 1)):
        going = count * noted(jacobi.progress, GOING)
        if qd.static(pushes):
            has_impulse = either(goal != DIVERGENCE, noted(jacobi.progress, ITERATIONS) > 0)
            for i in range(going):
                trial = velocity[i] + delta_v
                if has_impulse:
                    trial -= pressure_gradient(position, lists, state, i)
                state.trial[i] = trial
        _improve(jacobi, position, going, lists, state, undoing, limits, goal, shape)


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
        chebyshev[_DEGREE], chebyshev[_STIFFNESS], chebyshev[_LEAST_ERROR] = 1.0, 1.6 * chebyshev[_STIFFNESS], 1e30


@func
def _predicted_gain(position: Vec3s, lists: Neighbours, state: State, i: int, dt: float, shape: Static) -> float:
    """What the density gains, from the kernel at the predicted positions. Walls are taken to be flat."""
    point, own, span = position[i], state.trial[i], lists.span[i]
    gain = dt * (own.dot(state.wall[i]) - state.approach[i])
    for entry in range(span[0], span[1]):
        other = lists.other[entry]
        offset = position[other] - point
        gain += weight((offset + dt * (state.trial[other] - own)).norm(), shape) - weight(offset.norm(), shape)
    return gain


@func
def _improve(
    jacobi: Jacobi,
    position: Vec3s,
    count: int,
    lists: Neighbours,
    state: State,
    undoing: Vec4,
    limits: Vec3,
    goal: Static,
    shape: Static,
) -> None:
    """One step. `undoing` is a `Step`'s dt, agitation, most_excess and relief (pressure.py). The `limits` are a factor
    on the tolerance, the mean impulse at which the solve gives up, and the fewest iterations."""
    dt, given, most_excess, relief = undoing
    agitation = qd.select(given > 0.0, given, noted_real(state.totals, AGITATION) * dt / qd.max(count, 1))
    undone = qd.min(_UNDONE[0] + _UNDONE[1] * agitation, 0.5)
    kept, gain = _weights(jacobi.chebyshev)
    size, bias, total = 0.0, 0.0, 0.0
    for i in range(count):
        excess, compliance = qd.min(undone * (state.density[i] - 1.0), most_excess), state.compliance[i]
        excess += relief * qd.max(state.density[i] - GROSS, 0.0)
        if qd.static(goal == DIVERGENCE):
            excess = qd.min(state.density[i] - SUBMERGED, 0.0) * 10.0
        if qd.static(goal == PREDICTED):
            excess += _predicted_gain(position, lists, state, i, dt, shape)
            compliance = qd.min(compliance, qd.static(0.75 / LATTICE_STIFFNESS[shape]) / state.matter[i][LIGHTNESS])
        else:
            excess += dt * compression_rate(position, state.trial, lists, state, i)
        before = state.impulse[i]
        after = qd.max(before + kept * state.change[i] + gain * compliance * excess / dt, 0.0)
        state.impulse[i], state.change[i] = after, after - before
        # Thinning out is an error only as far as the particle's own pressure causes it.
        error = qd.max(excess, -before * dt / compliance)
        size += qd.abs(error)
        bias += error
        total += after
    if count:
        _raise_degree(jacobi.chebyshev, size)
        tolerance, most_impulse, fewest = limits
        done = noted(jacobi.progress, ITERATIONS) + 1
        has_ended = size / count < tolerance * (_TOLERANCE[0] + _TOLERANCE[1] * agitation)
        if qd.static(goal != DIVERGENCE):
            has_ended = has_ended and qd.abs(bias) / count < _BIAS[0] + _BIAS[1] * agitation and done >= fewest
            has_ended = has_ended or (total / count > most_impulse and done > 3)
        goes_on = qd.select(either(has_ended, done >= MOST_ITERATIONS), 0, 1)
        report(jacobi.progress, size / count, goes_on)
        if not goes_on:
            note(state.holdups, UNFINISHED, 0)

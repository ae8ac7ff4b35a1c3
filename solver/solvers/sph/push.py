"""From pressure to velocity, and from velocity to the rate of compression: the two passes of every pressure solver."""

from ...particles.holdups import ready
from ...particles.neighbours import Neighbours
from ...particles.storage import Particles
from ...runtime.kernels import Static, Vec3, Vec3s, func, repeatable
from .state import LIGHTNESS, State


def push(
    particles: Particles, lists: Neighbours, state: State, delta_v: Vec3, target: Vec3s, direction: float = 1.0
) -> None:
    """Set `target` to the `next` velocity plus `delta_v` and the state's impulse, or less them."""
    _push(particles.now.position, particles.next.velocity, target, particles.count, lists, state, delta_v, direction)


@func
def pressure_gradient(position: Vec3s, lists: Neighbours, state: State, i: int) -> Vec3:
    """Of the impulse p: Σ (p_i + p_j) ∇W, with the walls' share, over the liquid's density.

    Only the particles' number is kept constant, so liquids meet without a gap (Solenthaler and Pajarola 2008)."""
    point, own, span = position[i], state.impulse[i], lists.span[i]
    gradient = own * state.wall[i]
    for entry in range(span[0], span[1]):
        other = lists.other[entry]
        gradient += lists.slope[entry] * (own + state.impulse[other]) * (position[other] - point)
    return state.matter[i][LIGHTNESS] * gradient


@func
def compression_rate(position: Vec3s, velocity: Static, lists: Neighbours, state: State, i: int) -> float:
    """Σ (u_i - u_j)·∇W, likewise."""
    point, own, span = position[i], velocity[i], lists.span[i]
    rate = own.dot(state.wall[i]) - state.approach[i]
    for entry in range(span[0], span[1]):
        other = lists.other[entry]
        rate += lists.slope[entry] * (own - velocity[other]).dot(position[other] - point)
    return rate


@repeatable
def _push(
    position: Vec3s,
    velocity: Vec3s,
    target: Vec3s,
    count: int,
    lists: Neighbours,
    state: State,
    delta_v: Vec3,
    direction: float,
) -> None:
    for i in range(ready(state.holdups, count)):
        target[i] = velocity[i] + direction * (delta_v - pressure_gradient(position, lists, state, i))

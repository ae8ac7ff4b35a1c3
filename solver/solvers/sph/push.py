"""From pressure to velocity, and from velocity to the rate of compression: the two passes of every pressure solver."""

import quadrants as qd

from ...linear.iterations import GOING
from ...particles.neighbours import Neighbours
from ...particles.storage import Particles
from ...runtime.kernels import Static, Vec3, Vec3s, func, kernel
from ...runtime.tally import noted
from .state import State


def push(
    particles: Particles,
    lists: Neighbours,
    state: State,
    delta_v: Vec3,
    target: Vec3s,
    direction: float = 1.0,
    *,
    iterates: bool = False,
) -> None:
    """Set `target` to the `next` velocity plus `delta_v` and the state's impulse. If it `iterates`, only while the
    solve is going."""
    position, velocity = particles.now.position, particles.next.velocity
    _push(position, velocity, target, particles.count, lists, state, delta_v, direction, iterates)


@func
def compression_rate(position: Vec3s, velocity: Static, lists: Neighbours, state: State, i: int) -> float:
    point, own, span = position[i], velocity[i], lists.span[i]
    rate = own.dot(state.wall[i]) - state.approach[i]
    for entry in range(span[0], span[1]):
        other = lists.other[entry]
        rate += lists.slope[entry] * (own - velocity[other]).dot(position[other] - point)
    return rate


@kernel
def _push(
    position: Vec3s,
    velocity: Vec3s,
    target: Vec3s,
    count: int,
    lists: Neighbours,
    state: State,
    delta_v: Vec3,
    direction: float,
    iterates: int,
) -> None:
    for i in range(count * qd.select(iterates, noted(state.progress, GOING), 1)):
        point, own, span = position[i], state.impulse[i], lists.span[i]
        gradient = own * state.wall[i]
        for entry in range(span[0], span[1]):
            other = lists.other[entry]
            gradient += lists.slope[entry] * (own + state.impulse[other]) * (position[other] - point)
        target[i] = velocity[i] + direction * (delta_v - gradient)

"""Each particle's density, from its neighbours, and how they calm it."""

import math

import quadrants as qd

from ...particles.friction import FILM_FRICTION, gripped
from ...particles.holdups import ready
from ...particles.neighbours import Neighbours
from ...particles.storage import ParticleArrays, Particles
from ...runtime.kernels import Static, Vec2, Vec3, func, ramp, repeatable
from ...runtime.tally import note_real
from ...runtime.timing import timed
from ..liquid.mixture import Liquids, Mixture, number_of
from .smoothing_kernels import slope, weight
from .state import AGITATION, DENSEST, LIGHTNESS, State


@timed("density")
def measure_liquid(
    particles: Particles, mixture: Mixture, lists: Neighbours, state: State, blend: Vec2, delta_v: Vec3, shape: int
) -> None:
    """Finish the state, with its `totals`, and the lists' slopes.

    The `next` velocity is that of `now`, blended with the neighbours' (XSPH; Monaghan 1989) by a share that is the
    first of `blend` plus the second times their difference in speed.
    """
    if mixture.is_mixed:
        _look_up(mixture.liquids, particles.now, particles.count, state, 1 / (mixture.viscosities.max() or math.inf))
    _gather(particles.now, particles.next, particles.count, lists, state, blend, delta_v, shape, mixture.is_mixed)


@repeatable
def _look_up(liquids: Liquids, particles: ParticleArrays, count: int, state: State, scale: float) -> None:
    for i in range(ready(state.holdups, count)):
        number = number_of(liquids, particles, i)
        state.matter[i] = Vec2(1.0 / liquids.density[number], scale * liquids.laws[number].x)


@func
def _film_friction(state: State, i: int, velocity: Vec3, density: float, delta_v: Vec3) -> Vec3:
    """A drop or a loose film on a floor would otherwise skate about for ever."""
    contact, towards, slowed = state.contact[i], state.facing[i], velocity
    if contact.w > 1e-6:
        normal, looseness = towards.normalized(1e-12), 1.0 - ramp(density, 0.6, 0.72)
        grip = FILM_FRICTION * looseness * qd.min(contact.w, 1.0) * qd.max(normal.dot(delta_v), 0.0)
        slowed = gripped(velocity, normal, contact.xyz / contact.w, grip)
    return slowed


@repeatable
def _gather(
    before: ParticleArrays,
    after: ParticleArrays,
    count: int,
    lists: Neighbours,
    state: State,
    blend: Vec2,
    delta_v: Vec3,
    shape: Static,
    is_mixed: Static,
) -> None:
    densest, agitation = 0.0, 0.0
    for i in range(ready(state.holdups, count)):
        point, velocity, span = before.position[i], before.velocity[i], lists.span[i]
        density, gradient, squares, difference, spread = weight(0.0, shape), Vec3(0.0), 0.0, Vec3(0.0), 0.0
        for entry in range(span[0], span[1]):
            other = lists.other[entry]
            offset, relative = before.position[other] - point, before.velocity[other] - velocity
            distance = offset.norm()
            share, steep = weight(distance, shape), slope(distance, shape)
            density += share
            gradient += steep * offset
            squares += (steep * distance) ** 2 * (state.matter[other][LIGHTNESS] if qd.static(is_mixed) else 1.0)
            difference += share * relative
            spread += share * relative.norm_sqr()
            lists.slope[entry] = steep
        velocity += difference * qd.min(blend.x + blend.y * qd.sqrt(spread), 1.0) / qd.max(density, 1.0)
        after.velocity[i] = _film_friction(state, i, velocity, density, delta_v)
        wall = state.wall[i]
        if qd.static(not is_mixed):
            state.matter[i] = Vec2(1.0)
        lightness = state.matter[i][LIGHTNESS]
        stiffness = squares + lightness * (gradient + wall).norm_sqr()
        density += state.density[i]
        state.density[i], state.compliance[i] = (
            density,
            1.0 / (qd.max(stiffness, 0.5 * lightness) * qd.max(density, 1.0)),
        )
        qd.atomic_max(densest, density)
        agitation += qd.sqrt(spread)
    note_real(state.totals, DENSEST, densest)
    note_real(state.totals, AGITATION, agitation)

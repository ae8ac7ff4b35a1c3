"""WCSPH's pressure: Tait's equation, with a little bulk viscosity to damp the sound."""

import quadrants as qd

from ...particles.neighbours import Neighbours
from ...particles.storage import ParticleArrays, Particles
from ...runtime.kernels import Static, Vec2, Vec3, Vec3s, kernel
from ...scene.settings import Sph
from .push import compression_rate
from .smoothing_kernels import SHAPES, SPACING, weight
from .state import DENSITY, LIGHTNESS, State

# The share of the rate of compression that a substep takes away.
BULK_VISCOSITY = 0.3
# Pressure rises no further, so that liquid which is born in liquid does not explode.
DENSEST = 1.04
# How many times a second the density is renormalised, over the cells that sound crosses in a second.
_RENORMALISING = 0.2


def find_pressure(
    particles: Particles, lists: Neighbours, state: State, settings: Sph, dt: float, force_dt: float, sound: float
) -> float:
    """Set the state's impulse. Returns the mean compression."""
    now, count, extras = particles.now, particles.count, particles.extras
    follows, pulls = settings.free_surface != "clamp", settings.free_surface == "tension"
    if follows:
        _renormalise(now, extras, count, lists, state, _RENORMALISING * sound * dt, pulls, SHAPES[settings.kernel])
    total = _tait(
        now, particles.next.velocity, extras, count, lists, state, dt, force_dt * sound**2 / 7, follows, pulls
    )
    return total / count


@kernel
def _renormalise(
    particles: ParticleArrays,
    extras: int,
    count: int,
    lists: Neighbours,
    state: State,
    share: float,
    pulls: int,
    shape: Static,
) -> None:
    """Replace the summed density by the followed one, which does not drop at a free surface, blended with Shepard's
    mean of it. A particle keeps its density less 1, so that a new one is at rest."""
    for i in range(count):
        own = 1.0 + particles.extra[extras * i][DENSITY]
        mass, volume = weight(0.0, shape), weight(0.0, shape) / own
        for entry in range(lists.span[i][0], lists.span[i][1]):
            other = lists.other[entry]
            part = weight((particles.position[other] - particles.position[i]).norm(), shape)
            mass, volume = mass + part, volume + part / (1.0 + particles.extra[extras * other][DENSITY])
        followed = qd.math.mix(own, mass / volume, share)
        # Without suction, spray thins out for good, and would later sink into the pool.
        state.density[i] = qd.max(followed, qd.select(pulls, 0.5, state.density[i] - 0.02))


@kernel
def _tait(
    particles: ParticleArrays,
    velocity: Vec3s,
    extras: int,
    count: int,
    lists: Neighbours,
    state: State,
    dt: float,
    stiffness: float,
    follows: int,
    pulls: int,
) -> float:
    compression = 0.0
    for i in range(count):
        rate, density = compression_rate(particles.position, velocity, lists, state, i), state.density[i]
        if follows:
            density = qd.math.clamp(density + dt * rate, 0.5, DENSEST)
            particles.extra[extras * i][DENSITY] = density - 1.0
        impulse = stiffness / state.matter[i][LIGHTNESS] * (qd.min(density, DENSEST) ** 7 - 1.0)
        impulse += BULK_VISCOSITY * state.compliance[i] * rate
        state.impulse[i] = qd.select(pulls, impulse, qd.max(impulse, 0.0))
        compression += qd.max(density - 1.0, 0.0)
    return compression


@kernel
def keep_apart(position: Vec3s, count: int, lists: Neighbours, state: State, shape: Static) -> None:
    """Add to the state's `trial` a short repulsion, without which liquid under tension clumps (Monaghan 2000)."""
    for i in range(count):
        gradient = Vec3(0.0)
        for entry in range(lists.span[i][0], lists.span[i][1]):
            other = lists.other[entry]
            offset, both = position[other] - position[i], Vec2(state.impulse[i], state.impulse[other])
            closeness = weight(offset.norm(), shape) / weight(SPACING, shape)
            stress = qd.select(both < 0.0, -0.2 * both, 0.01 * both).sum()
            gradient += lists.slope[entry] * stress * closeness**4 * offset
        state.trial[i] = state.trial[i] - gradient

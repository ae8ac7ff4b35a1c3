"""What walls add to a particle's density, and how they drag it.

The single layer (Akinci et al. 2012) has a shorter reach than the liquid, which makes it act like the particle's mirror
image: liquid rests against the wall and not half a spacing above it, and the push is the exact gradient of the density,
so that it does no work. Each sample counts as lying a little behind the wall from wherever it is seen. Otherwise the
push would vanish on the wall itself, and liquid under pressure would pile up there. The domain's flat walls are the
same in closed form.

Layered ghosts (Adami, Hu and Adams 2012) have the liquid's reach, and a pressure of their own.
"""

import quadrants as qd

from ...grid.layout import Grid, corner_offset, extents, is_open
from ...particles.friction import gripped, viscous_grip, wall_drag
from ...particles.neighbours import row_near
from ...particles.storage import ParticleArrays, Particles
from ...runtime.kernels import Static, Vec2, Vec3, Vec3s, Vec4, func, kernel, ramp
from ...runtime.timing import timed
from .boundary import FRICTION, NORMAL, REACH, SURFACE, Boundary, Ghosts, ghost_of, rows_to_search
from .smoothing_kernels import SPACING, WENDLAND, layer_share, profile, steepness
from .state import LIGHTNESS, State

DEPTH = 0.12
"""How far behind the wall the single layer counts as lying, in cells."""


def _even_layer(distance: float) -> float:
    """The density at a share of their reach from an even layer of samples, over that within it."""
    return (1.0 - distance) ** 5 * (1.0 + distance * (5.0 + 8.0 * distance))


even_layer = func(_even_layer)
# These make a wall add 1 to liquid that rests on it.
SINGLE_SCALE, LAYERED_SCALE = 1 / _even_layer((SPACING / 2 + DEPTH) / REACH), 1 / _even_layer(SPACING)


@timed("density")
def measure_walls(particles: Particles, boundary: Boundary, state: State, dt: float, shape: int) -> None:
    """Start the state, and let rough walls slow the particles' velocities `now`."""
    strength = layer_share(shape)
    _touch(particles.grid, particles.now, particles.count, boundary.ghosts, state, dt, strength, boundary.layered)


def extrapolate(
    particles: Particles, boundary: Boundary, state: State, delta_v: Vec3, target: Vec3s, shape: int
) -> None:
    """Add to `target` what the layered ghosts' own pressure does."""
    position, samples, strength = particles.now.position, boundary.samples.count, layer_share(shape)
    _extrapolate(particles.grid, position, target, particles.count, boundary.ghosts, samples, state, delta_v, strength)


@func
def _closeness(share: float) -> float:
    """From a wall's share of the density: 1 for liquid that rests on it, or is less than a spacing away."""
    return ramp(share**0.2, 0.0, 0.35)


@func
def _from_ghost(offset: Vec3, volume: float, reach: float) -> Vec4:
    """The gradient of what one ghost adds to the density, and that itself."""
    distance = offset.norm() / reach
    return volume * Vec4(20.0 / reach**2 * steepness(distance, WENDLAND) * offset, profile(distance, WENDLAND))


@func
def from_sample(ghosts: Ghosts, sample: int, point: Vec3, layered: Static) -> Vec4:
    """The same for all of a sample's ghosts."""
    offset, normal = ghosts.position[sample] - point, ghosts.extra[2 * sample + NORMAL]
    offset += qd.select(offset.dot(normal) > 0.0, DEPTH, -DEPTH) * normal
    added = SINGLE_SCALE * _from_ghost(offset, ghosts.volume[sample].x, REACH)
    # Along a wall the pushes cancel, except at its end: in a hollow edge they would drive liquid into the other wall.
    added = Vec4(normal * normal.dot(added.xyz), added.w)
    if qd.static(layered):
        offset, volume = ghost_of(ghosts, sample, point, 0)
        volume *= LAYERED_SCALE
        added = _from_ghost(offset, volume, 1.0) + _from_ghost(ghost_of(ghosts, sample, point, 1)[0], volume, 1.0)
    return added


@func
def _from_domain(grid: Grid, point: Vec3) -> tuple[Vec4, Vec4]:
    """As `from_sample`; and the directions to the walls times their closeness, and that."""
    total, touch = Vec4(0.0), Vec4(0.0)
    for axis, high in qd.static(qd.ndrange(3, 2)):
        height = extents(grid)[axis] - point[axis] if qd.static(high) else point[axis]
        if height + DEPTH < REACH and not is_open(grid, axis, high):
            towards, d = (2 * high - 1) * qd.cast(corner_offset(1 << axis), qd.f32), (height + DEPTH) / REACH
            share = SINGLE_SCALE * even_layer(d)
            total += Vec4(14.0 * SINGLE_SCALE / REACH * d * profile(d, WENDLAND) * towards, share)
            touch += _closeness(share) * Vec4(towards, 1.0)
    return total, touch


@kernel
def _touch(
    grid: Grid,
    particles: ParticleArrays,
    count: int,
    ghosts: Ghosts,
    state: State,
    dt: float,
    strength: float,
    layered: Static,
) -> None:
    for i in range(count):
        point, velocity, reach = particles.position[i], particles.velocity[i], qd.static(1.0 if layered else REACH)
        flat, touch = _from_domain(grid, point)
        total, motion, approach, friction = Vec4(0.0), Vec3(0.0), 0.0, 0.0
        for row in range(rows_to_search(grid, ghosts, point)):
            first, last = row_near(grid, ghosts.start, point, row, reach)
            for sample in range(first, last):
                if (ghosts.position[sample] - point).norm_sqr() < reach**2:
                    added = from_sample(ghosts, sample, point, layered)
                    total += added
                    approach += added.xyz.dot(ghosts.velocity[sample])
                    motion += added.w * ghosts.velocity[sample]
                    friction += added.w * ghosts.extra[2 * sample + SURFACE][FRICTION]
        contact = Vec4(0.0, 0.0, 0.0, touch.w)
        if total.w > 1e-6:
            normal, closeness = total.xyz.normalized(1e-12), _closeness(total.w)
            motion, friction = motion / total.w, friction / total.w
            drag = wall_drag(friction, (velocity - motion).norm(), dt * closeness / SPACING)
            velocity = gripped(velocity, normal, motion, drag)
            touch += closeness * Vec4(normal, 1.0)
            contact += closeness * viscous_grip(friction) * Vec4(motion, 1.0)
        particles.velocity[i] = velocity
        state.density[i], state.wall[i] = strength * (flat.w + total.w), strength * (flat.xyz + total.xyz)
        state.approach[i] = strength * approach
        state.facing[i], state.contact[i] = touch.xyz, contact


@kernel
def _extrapolate(
    grid: Grid,
    position: Vec3s,
    target: Vec3s,
    count: int,
    ghosts: Ghosts,
    samples: int,
    state: State,
    delta_v: Vec3,
    strength: float,
) -> None:
    for sample in range(samples):
        ghosts.pressure[sample] = Vec4(0.0)
    for gathers in qd.static(range(2)):
        for i in range(count):
            point, gradient, lightness = position[i], Vec3(0.0), state.matter[i][LIGHTNESS]
            for row in range(rows_to_search(grid, ghosts, point)):
                first, last = row_near(grid, ghosts.start, point, row, 1.0)
                for sample in range(first, last):
                    for layer in qd.static(range(2)):
                        offset, volume = ghost_of(ghosts, sample, point, layer)
                        if offset.norm_sqr() < 1.0 and volume > 0.0:
                            added = _from_ghost(offset, LAYERED_SCALE * volume, 1.0)
                            if qd.static(gathers):
                                sums = ghosts.pressure[sample]
                                gradient += (
                                    qd.max(sums[2 * layer] / qd.max(sums[2 * layer + 1], 1e-12), 0.0) * added.xyz
                                )
                            else:
                                sums = added.w * Vec2(state.impulse[i] + delta_v.dot(offset) / lightness, 1.0)
                                for k in qd.static(range(2)):
                                    qd.atomic_add(ghosts.pressure[sample][2 * layer + k], sums[k])
            target[i] = target[i] - lightness * strength * gradient

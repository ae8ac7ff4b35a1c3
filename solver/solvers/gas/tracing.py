"""Tracers in gas. They are born in the emitters, and follow the air as closely as their weight lets them."""

from functools import partial

import numpy as np
import quadrants as qd

from ...colliders.solids import Solids
from ...grid.layout import Grid, centre_stencil, corner_offset, corner_weight, index_of, is_inner
from ...objects import Objects
from ...outputs.tracers import Tracers
from ...outputs.whitewater.drift import AGE, RANDOM
from ...particles.collide import collide
from ...particles.storage import ParticleArrays
from ...runtime.kernels import Floats, Static, Vec3, func, kernel
from ...runtime.timing import timed
from ...scene import settings
from ...scene.settings import STANDARD_GRAVITY
from ...sources.capsules import BEGIN, END, MOTION, Capsules
from .advect import centre_velocity
from .emit import Emission

# A fill or a burst gives at once the tracers of so many seconds.
_AT_ONCE = 1.0


@timed("tracers")
def carry(tracers: Tracers, flow: Floats, solids: Solids, gravity: np.ndarray, sinking: float, dt: float) -> None:
    """`sinking` is their speed through still air under the Earth's gravity, in m/s."""
    own, grid = tracers.particles, solids.grid
    if own.count:
        _drift(grid, flow, own.now, own.next, own.count, gravity, sinking / STANDARD_GRAVITY, dt, grid.axes)
        own.land(partial(collide, own, solids, 0, dt))


def shed(
    tracers: Tracers,
    solids: Solids,
    objects: Objects,
    per_cell: np.ndarray,
    given: settings.Tracers,
    emissions: list[Emission],
    dt: float,
    *,
    throws: bool,
) -> None:
    """Those of a substep. Bursts throw theirs in the first of a frame."""

    def bear(seconds: float, shapes: list[Emission], swept: list[Capsules], debris: np.ndarray | None = None) -> None:
        count, chance = tracers.due(given.rate, seconds)
        places, velocities = _births(count, shapes, swept, per_cell, chance)
        if debris is not None:
            velocities = objects.space.vectors_to_grid(chance.choice(debris, len(places)))
        tracers.renew(solids, places, velocities, given.life, chance)

    sources = dict(enumerate(objects.sources))
    bursts = {number: one.emitter.debris for number, one in sources.items() if one.emitter.debris is not None}
    fills = {number for number, source in sources.items() if source.emitter.mode == "fill"}
    capsules = {number: source.capsules for number, source in sources.items() if source.capsules}
    if dt:
        swept = [own for number, own in capsules.items() if number not in bursts]
        bear(dt, [one for one in emissions if one.number not in bursts], swept)
    filling = [one for one in emissions if one.number in fills]
    puffs = [own for number, own in capsules.items() if number in fills and not dt]
    if filling or puffs:
        bear(_AT_ONCE, filling, puffs)
    for one in emissions:
        if throws and len(debris := bursts.get(one.number, np.empty(0))):
            bear(_AT_ONCE, [one], [], debris)


def _births(
    count: int, emissions: list[Emission], swept: list[Capsules], per_cell: np.ndarray, chance: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Places and velocities, shared evenly among the emitters that give anything."""
    emissions = [one for one in emissions if one.uploaded.stamp.rows[:, 3].any()]
    sources, rows = len(emissions) + len(swept), [np.empty((0, 6))]
    counts = iter(chance.multinomial(count, np.full(sources, 1 / sources)) if sources else ())
    for emission in emissions:
        stamp = emission.uploaded.stamp.rows
        covers = stamp[:, 3].astype(float)
        voxels = stamp[chance.choice(len(stamp), next(counts), p=covers / covers.sum())]
        places = (voxels[:, :3] + chance.random((len(voxels), 3))) / per_cell
        rows.append(np.hstack([places, emission.velocity + voxels[:, 4:]]))
    for capsules in swept:
        parts = capsules.rows[chance.integers(len(capsules.rows), size=next(counts)), :, :3]
        places = parts[:, BEGIN] + chance.random((len(parts), 1)) * (parts[:, END] - parts[:, BEGIN])
        rows.append(np.hstack([places, parts[:, MOTION]]))
    return np.vstack(rows)[:, :3], np.vstack(rows)[:, 3:]


@func
def _air_at(grid: Grid, flow: Floats, point: Vec3, axes: Static) -> Vec3:
    base, fraction = centre_stencil(grid, point)
    total = Vec3(0.0)
    for corner in range(8):
        cell = index_of(grid, base + corner_offset(corner))
        if is_inner(grid, cell):
            total += corner_weight(fraction, corner) * centre_velocity(grid, flow, cell, cell, axes)
    return total


@kernel
def _drift(
    grid: Grid,
    flow: Floats,
    before: ParticleArrays,
    after: ParticleArrays,
    count: int,
    gravity: Vec3,
    lag: float,
    dt: float,
    axes: Static,
) -> None:
    """Stokes drag, dv/dt = (u - v) / τ + g, solved exactly. Larger points lag more."""
    for i in range(count):
        point, extra = before.position[i], before.extra[i]
        own_lag, air = lag * (0.5 + extra[RANDOM]), before.velocity[i]
        # The midpoint rule.
        for half in range(2):
            air = _air_at(grid, flow, point + 0.5 * half * dt * air, axes)
        velocity = qd.math.mix(air + own_lag * gravity, before.velocity[i], qd.exp(-dt / qd.max(qd.abs(own_lag), 1e-9)))
        extra[AGE] += dt
        after.position[i], after.velocity[i], after.extra[i] = point + dt * velocity, velocity, extra

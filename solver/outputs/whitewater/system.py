"""Whitewater's own particles (Ihmsen et al. 2012). They follow the liquid frame by frame and do nothing to it, so
they can be made again from saved particles. Thresholds come from the scene (after Bender et al. 2019)."""

import math
from functools import partial

import numpy as np
import quadrants as qd

from ...colliders.solids import Solids
from ...forces.fields import ForceFields
from ...grid.layout import Grid, cell_at, index_of
from ...grid.tiling import Tiling
from ...particles.collide import collide
from ...particles.storage import ParticleArrays, Particles
from ...runtime import kernels
from ...runtime.kernels import Vec3, Vec3s, hash3, kernel, ramp, zeros
from ...runtime.timing import timed
from ...scene.frames import Points
from ...scene.limits import MAX_WHITEWATER
from . import survey
from .drift import AGE, LIFE, RANDOM, Drifter, kind_at
from .survey import Survey, liquid_at

PREFIX = "whitewater_"

# Births from a particle of the roughest liquid, in the time that it takes to cross a cell at the scale's speed.
_BIRTHS = 9.0
# How long foam lasts, over the time of a fall through the whole domain.
_LIFETIME = 3.0
RADIUS = 0.045


class Whitewater:
    def __init__(self, tiling: Tiling, seed: int) -> None:
        self.particles = Particles(tiling, extras=1)
        self._seed, self._frames, self._drifter = seed, 0, Drifter(tiling)
        self._survey = self._drifter.survey

    def advance(
        self, liquid: Particles, solids: Solids, forces: ForceFields, gravity: np.ndarray, amount: float, seconds: float
    ) -> None:
        """Catch up with the liquid, which is at the end of a frame of that length."""
        scale = self._drifter.look(liquid, solids, gravity)
        lifetime = _LIFETIME * math.sqrt(2 * liquid.grid.extent.max()) / scale
        self._frames += 1
        self._drifter.carry(self.particles, solids, forces, gravity, 1 / lifetime, seconds)
        if seconds:
            solids.move(1.0, 1.0)
            self._give_birth(liquid, solids, amount, scale, seconds)

    @timed("whitewater")
    def _give_birth(self, liquid: Particles, solids: Solids, amount: float, scale: float, seconds: float) -> None:
        grid, own = liquid.grid, self.particles
        survey.find_births(grid, solids.cut_cells, self._survey, scale)
        each, seed = amount * _BIRTHS * scale * seconds, (self._frames + 4099 * self._seed) * 7919 % 1_000_003
        wanted = _spawn(grid, self._survey, liquid.now, liquid.count, each, seed, own.now, own.next, 0, 0, seconds)
        total = min(own.count + wanted, MAX_WHITEWATER)
        own.reserve(total)
        for name in ("position", "velocity", "extra"):
            kernels.copy(getattr(own.now, name), getattr(own.next, name), own.count)
        _spawn(grid, self._survey, liquid.now, liquid.count, each, seed, own.now, own.next, own.count, total, seconds)
        own.count = total
        own.land(partial(collide, own, solids, 0, seconds))

    @timed("whitewater")
    def points(self) -> Points:
        """In grid space, with their age, kind and radius."""
        now, count = self.particles.now, self.particles.count
        looks = zeros(Vec3, count)
        _describe(self.particles.grid, self._survey, now, count, looks)
        attributes = dict(zip(("age", "kind", "radius"), kernels.read(looks, count).T, strict=True))
        return Points(kernels.read(now.position, count), kernels.read(now.velocity, count), attributes=attributes)

    def save(self) -> dict[str, np.ndarray]:
        state = {**self.particles.save(), "history": np.array([self._frames, self._drifter.top_speed])}
        return {PREFIX + name: values for name, values in state.items()}

    def load(self, state: dict[str, np.ndarray]) -> None:
        """A state without whitewater leaves none."""
        if own := {name.removeprefix(PREFIX): values for name, values in state.items() if name.startswith(PREFIX)}:
            self._frames, self._drifter.top_speed = int(own["history"][0]), float(own["history"][1])
            self.particles.load(own)


@kernel
def _spawn(
    grid: Grid,
    found: Survey,
    liquid: ParticleArrays,
    count: int,
    each: float,
    seed: int,
    born: ParticleArrays,
    moved: ParticleArrays,
    first: int,
    room: int,
    seconds: float,
) -> int:
    """Add particles from `first` on, as far as there is room, and return how many there would then be.

    They are strewn round their parent and back along its way, so that frames leave no bands."""
    total = first
    for i in range(count):
        point, velocity = liquid.position[i], liquid.velocity[i]
        cell = index_of(grid, cell_at(grid, point))
        if found.birth_rate[cell] > 0.0:
            children = qd.cast(each * found.birth_rate[cell] + 0.5 + 0.499 * hash3(i + seed).x, qd.i32)
            place = qd.atomic_add(total, children)
            for child in range(qd.min(children, room - place)):
                spread, random = hash3(i + seed + 1009 * child + 1), 0.5 + 0.5 * hash3(i + 2 * seed + 757 * child + 2)
                born.position[place + child] = point
                trail = seconds * velocity
                trail *= qd.min(2.0 / qd.max(trail.norm(), 1e-9), 1.0)
                moved.position[place + child] = point + 0.35 * spread - random.x * trail
                moved.velocity[place + child] = velocity + (found.rms_velocity[cell] + 0.05 * velocity.norm()) * spread
                moved.extra[place + child] = Vec3(0.0, 0.15 + 1.7 * random.y**2, random.z)
    return total


@kernel
def _describe(grid: Grid, found: Survey, particles: ParticleArrays, count: int, looks: Vec3s) -> None:
    for i in range(count):
        extra = particles.extra[i]
        fill, _gradient, _flow = liquid_at(grid, found, particles.position[i])
        radius = RADIUS * (0.55 + 1.6 * extra[RANDOM] ** 4) * (0.2 + 0.8 * ramp(extra[LIFE], 0.0, 0.15))
        looks[i] = Vec3(extra[AGE], kind_at(fill), radius)

"""Fizz: strings of bubbles from specks on the glass, and a cloud of them where the drink is stirred.

A bubble grows steadily as it rises, and goes the faster the larger it is, so a string opens out towards the top
(Shafer and Zare 1991). Like whitewater, fizz follows the liquid and does nothing to it.
"""

import math
from functools import partial

import numpy as np
import quadrants as qd

from ...colliders.cut_cells import CUT, CutCells, wall_foot, wall_normal
from ...colliders.solids import Solids
from ...forces.fields import ForceFields
from ...grid.layout import Grid, cell_of, inner_span, segment_count
from ...grid.tiling import Tiling
from ...particles.collide import collide
from ...particles.coverage import GONE
from ...particles.storage import ParticleArrays, Particles
from ...runtime.kernels import Ints, Vec3, Vec3s, both, func, hash3, kernel, ramp
from ...runtime.timing import timed
from ...scene.frames import FrameInputs, Points
from ...scene.limits import MAX_WHITEWATER
from .drift import AGE, RANDOM, SLOWEST_RISE, SPRAY, WET, Drifter, kind_at
from .survey import Survey, liquid_at

PREFIX = "fizz_"
FIZZ = 3
"""Its kind among a file's whitewater."""

# In m and s, at a Fizz of 1: the specks on a square metre, and the bubbles that each gives in a second.
SPECKS, FREQUENCY = 10_000.0, 14.0
# The bubbles that a cubic metre gives in a second, if it is stirred at these shear rates or more.
CLOUD, STIRRED = 4e8, (15.0, 60.0)
# A bubble's usual radius at first, its growth in a second, and the largest. It rises so many radii in a second.
NEWBORN, GROWTH, LARGEST, RISE = 1.4e-4, 2.5e-4, 7e-4, 220.0
_SECONDS_AFLOAT = 0.3
# Coarser cells could not hold a glass, so the scene is taken for an enlarged one.
_COARSEST_CELL = 0.0025


class Fizz:
    def __init__(self, tiling: Tiling, cell_size: float, enlargement: float, seed: int) -> None:
        scale = max(enlargement, cell_size / _COARSEST_CELL)
        self._metre, self._second, self._seed = scale / cell_size, math.sqrt(scale), seed
        """The cells and the seconds in one of the real drink's."""
        self.particles, self._drifter = Particles(tiling, extras=1), Drifter(tiling, self._metre)

    def advance(
        self, liquid: Particles, solids: Solids, forces: ForceFields, gravity: np.ndarray, inputs: FrameInputs
    ) -> None:
        """Catch up with the liquid, which is at the end of the frame."""
        own, survey, second = self.particles, self._drifter.survey, self._second
        self._drifter.look(liquid, solids, gravity)

        def grow(dt: float) -> None:
            _grow(own.grid, survey, own.now.position, own.next, own.count, dt / second)

        rates = 1 / (_SECONDS_AFLOAT * second), RISE * LARGEST * self._metre / second
        self._drifter.carry(own, solids, forces, gravity, inputs.duration, *rates, grow)
        if inputs.duration:
            solids.move(1.0, 1.0)
            self._give_birth(liquid, solids, gravity, inputs)

    @timed("whitewater")
    def _give_birth(self, liquid: Particles, solids: Solids, gravity: np.ndarray, inputs: FrameInputs) -> None:
        own, up = self.particles, -gravity / max(np.linalg.norm(gravity), 1e-9)
        own.keep()
        parents = own.grid, solids.cut_cells, self._drifter.survey, liquid.now.position, liquid.start
        times = np.array([inputs.time, inputs.duration, self._second**2]) / self._second
        given = up, self._metre, inputs.liquid.fizz, times, self._seed % 4099, inputs.frame % 4099
        own.add(lambda *room: min(_spawn(*parents, *room, *given), MAX_WHITEWATER))
        own.land(partial(collide, own, solids, 0, inputs.duration))

    def points(self) -> Points:
        """In grid space."""
        state = self.particles.save()
        radius = _radius_of(state["extra"][:, RANDOM]) * self._metre
        named = {"age": state["extra"][:, AGE], "kind": np.full(len(radius), FIZZ, np.float32), "radius": radius}
        return Points(state["position"], state["velocity"], None, named)

    def save(self) -> dict[str, np.ndarray]:
        return {PREFIX + name: values for name, values in self.particles.save().items()}

    def load(self, state: dict[str, np.ndarray]) -> None:
        if own := {name.removeprefix(PREFIX): values for name, values in state.items() if name.startswith(PREFIX)}:
            self.particles.load(own)


def _radius_of(random: np.ndarray) -> np.ndarray:
    """A bubble's size is kept as the RANDOM that gives it its speed (drift.py)."""
    return LARGEST * (SLOWEST_RISE + (1 - SLOWEST_RISE) * random)


@func
def _random_of(radius: float) -> float:
    return (radius / LARGEST - SLOWEST_RISE) / (1.0 - SLOWEST_RISE)


@kernel
def _grow(grid: Grid, survey: Survey, position: Vec3s, after: ParticleArrays, count: int, dt: float) -> None:
    """Only the surface wears a bubble out."""
    for i in range(count):
        fill, _gradient, _flow = liquid_at(grid, survey, position[i])
        if fill > WET:
            grown = after.extra[i][RANDOM] + _random_of(GROWTH * dt) - _random_of(0.0)
            after.extra[i] = Vec3(after.extra[i][AGE], 1.0, qd.min(grown, 1.0))
        elif kind_at(fill) == SPRAY:
            after.position[i] = GONE


@kernel
def _spawn(
    grid: Grid,
    cut_cells: CutCells,
    survey: Survey,
    position: Vec3s,
    start: Ints,
    born: ParticleArrays,
    moved: ParticleArrays,
    first: int,
    up: Vec3,
    metre: float,
    amount: float,
    times: Vec3,
    seed: int,
    frame: int,
) -> int:
    """Add points from `first` on, as far as there is room, and return how many there would then be. `times` are the
    frame's start and length in real seconds, and the scene's seconds in one. A cell has at most one speck."""
    total, time, seconds, second = first, times.x, times.y, times.z
    for segment in range(segment_count(grid)):
        low, high = inner_span(grid, segment)
        for cell in range(low, high):
            if both(survey.fill[cell] > 0.9, start[cell + 1] > start[cell]):
                place, parent = cell_of(grid, cell), position[start[cell]]
                key = (place.x + 1021 * place.y + 65537 * (place.z & 8191) + 7919 * seed) & 0x3FFFFFFF
                speck, site = 0.5 + 0.5 * hash3(key), Vec3(place.xy + 0.5, 0.0)
                is_wall, inwards = place.z == 0, Vec3(0.0, 0.0, 1.0)
                if cut_cells.kind[cell] == CUT:
                    is_wall, site, inwards = True, wall_foot(cut_cells, cell), wall_normal(cut_cells, cell)
                    inwards *= qd.math.sign(inwards.dot(parent - site))
                frequency = FREQUENCY * (0.4 + 1.2 * speck.y)
                beats = frequency * (time + seconds) + speck.z
                string = qd.floor(beats, qd.i32) - qd.floor(beats - frequency * seconds, qd.i32)
                string *= both(is_wall, speck.x < amount * SPECKS / metre**2)
                stirring = ramp(survey.rms_velocity[cell] * second, STIRRED[0], STIRRED[1])
                cloud = amount * CLOUD * stirring * seconds / metre**3 + 0.5 + 0.499 * hash3(key + 1 + 31 * frame).x
                children = string + qd.cast(cloud, qd.i32)
                slot = 0
                if children:
                    slot = qd.atomic_add(total, children)
                for child in range(qd.min(children, born.position.shape[0] - slot)):
                    chance = 0.5 + 0.5 * hash3(key + 2 + 31 * frame + 1009 * child)
                    radius, point = NEWBORN * (0.6 + 1.5 * ((7.0 * chance.sum()) % 1.0) ** 3), place + chance
                    if child < string:
                        radius, age = NEWBORN * (1.6 - speck.y), (beats % 1.0 + child) / frequency
                        point = site + (0.3 + radius * metre) * inwards + RISE * radius * metre * age * up
                    born.position[slot + child], moved.position[slot + child] = parent, point
                    moved.velocity[slot + child] = survey.motion[cell].xyz + RISE * radius * metre / second * up
                    moved.extra[slot + child] = Vec3(0.0, 1.0, _random_of(radius))
    return total

"""Whitewater's own points. They follow the liquid frame by frame and do nothing to it, so they can be made again from
saved particles."""

from functools import partial

import numpy as np
import quadrants as qd

from ...colliders.solids import Solids
from ...forces.fields import ForceFields
from ...grid.layout import Grid, cell_at, extents, index_of
from ...grid.tiling import Tiling
from ...particles.collide import collide
from ...particles.coverage import GONE
from ...particles.storage import ParticleArrays, Particles
from ...runtime import kernels
from ...runtime.kernels import Array, Floats, Vec2, Vec3, Vec3s, Vec4, both, func, kernel, ramp, zeros
from ...runtime.timing import timed
from ...scene.frames import FrameInputs, Points
from ...scene.limits import MAX_WHITEWATER
from ...scene.tank import Tank
from . import births, foam, spawning
from .drift import AGE, KIND, LIFE, MISTY, RANDOM, SPRAY, WIDTH, Drifter

PREFIX = "whitewater_"

# Over a point's width: the smallest radius of foam and bubbles, and of spray.
RADIUS, SPRAY_RADIUS = 0.07, 0.2
# In m: the most that this can be, however coarse the grid.
_COARSEST_RADIUS = 0.004
# How many times that the largest is.
LARGEST = 3.5
# In m/s: of the largest bubbles.
_RISE = 0.4
_MIST = 3


class Whitewater:
    def __init__(self, tiling: Tiling, cell_size: float, seed: int, tank: Tank | None) -> None:
        """It fades in the rim of a sea's `tank`."""
        self.particles, self._metre = Particles(tiling, extras=2), 1 / cell_size
        self._seed, self._frames, self._drifter = seed, 0, Drifter(tiling, self._metre)
        self._survey, self._layers = self._drifter.survey, tiling.array(qd.f32, kept=True)
        self._clouds = tiling.array(Vec2, kept=True)
        self._rims = tank.rims if tank else np.zeros(4)
        self._bed = tank.depth - tank.level if tank else 0.0

    def advance(
        self, liquid: Particles, solids: Solids, forces: ForceFields, gravity: np.ndarray, inputs: FrameInputs
    ) -> None:
        """Catch up with the liquid, which is at the end of the frame."""
        scale, wear = self._drifter.look(liquid, solids, gravity), 1 / inputs.liquid.foam_life
        self._frames += 1
        jostle = partial(self._jostle, inputs, wear)
        self._drifter.carry(self.particles, solids, forces, gravity, inputs.duration, wear, _RISE * self._metre, jostle)
        if inputs.duration:
            # Walls that stood still would have no speed to make foam with.
            solids.move(0.995, 1.0)
            self._give_birth(liquid, solids, gravity, scale, inputs)

    def _jostle(self, inputs: FrameInputs, wear: float, dt: float) -> None:
        own, place = self.particles, inputs.tank_offset.astype(float)
        given = own.now, own.next, own.count, place, self._metre, inputs.time, dt * wear, dt
        foam.jostle(own.grid, self._survey, self._layers, *given)

    @timed("whitewater")
    def _give_birth(
        self, liquid: Particles, solids: Solids, gravity: np.ndarray, scale: float, inputs: FrameInputs
    ) -> None:
        grid, own = liquid.grid, self.particles
        births.find_births(grid, solids.cut_cells, self._survey, self._layers, gravity, scale, self._metre, self._bed)
        _keep(grid, own.now, own.next, own.count, self._rims)
        seed = (self._frames + 4099 * self._seed) * 7919 % 1_000_003
        parents = grid, solids.cut_cells, self._survey, self._layers, liquid.now, liquid.count
        down = gravity / max(np.linalg.norm(gravity), 1e-9)
        given = down, self._metre, inputs.liquid.whitewater, inputs.duration, seed
        own.add(lambda *room: min(spawning.spawn(*parents, *room, *given), MAX_WHITEWATER))
        own.land(partial(collide, own, solids, 0, inputs.duration))
        foam.sort_out(grid, self._survey, own.now, own.count, own.start, self._layers, self._clouds, down, self._metre)

    @timed("whitewater")
    def points(self) -> tuple[Points, Points]:
        """In grid space: those that are drawn, with their age, kind and radius; and the mist, with its `area`."""
        now, count = self.particles.now, self.particles.count
        _describe(self.particles.grid, now, count, self._layers, self._rims, self._metre, looks := zeros(Vec3, count))
        age, kind, radius = kernels.read(looks, count).T
        positions, velocities = kernels.read(now.position, count), kernels.read(now.velocity, count)
        mist, rest = np.flatnonzero(kind == _MIST), np.flatnonzero(kind != _MIST)
        drawn = Points(
            positions[rest], velocities[rest], None, {"age": age[rest], "kind": kind[rest], "radius": radius[rest]}
        )
        return drawn, Points(positions[mist], velocities[mist], None, {"area": radius[mist] ** 2})

    @timed("whitewater")
    def covers(self, places: Array, count: int) -> dict[str, np.ndarray]:
        """The attributes of a surface with those vertices."""
        own, found = self.particles, zeros(Vec3, count)
        foam.cover(own.grid, self._survey, self._clouds, own.now, own.start, places, count, found)
        return dict(zip(("foam", "bubbles", "torn"), kernels.read(found, count).T, strict=True))

    def from_above(self) -> np.ndarray:
        """The layers of foam in each column, as [y, x]."""
        grid = self.particles.grid
        foam.from_above(grid, self._layers, columns := zeros(qd.f32, grid.nx * grid.ny))
        return kernels.read(columns).reshape(grid.ny, grid.nx)

    def save(self) -> dict[str, np.ndarray]:
        state = {**self.particles.save(), "history": np.array([self._frames, self._drifter.top_speed])}
        return {PREFIX + name: values for name, values in state.items()}

    def load(self, state: dict[str, np.ndarray]) -> None:
        """A state without whitewater leaves none. The points of release 0.1.0 have no width, and get the usual one."""
        if own := {name.removeprefix(PREFIX): values for name, values in state.items() if name.startswith(PREFIX)}:
            self._frames, self._drifter.top_speed = int(own["history"][0]), float(own["history"][1])
            if len(own["extra"]) == len(own["position"]):
                widths = np.broadcast_to([spawning.COARSEST, SPRAY, 0], own["extra"].shape)
                own["extra"] = np.stack([own["extra"], widths], axis=1).reshape(-1, 3)
            self.particles.load(own)


@func
def _into_rim(grid: Grid, rims: Vec4, point: Vec3) -> float:
    distances = Vec4(point.x, extents(grid).x - point.x, point.y, extents(grid).y - point.y)
    return qd.max((1.0 - (distances + 1e-3) / (rims + 1e-6)).max(), 0.0)


@kernel
def _keep(grid: Grid, before: ParticleArrays, after: ParticleArrays, count: int, rims: Vec4) -> None:
    for i in range(count):
        after.position[i] = qd.select(_into_rim(grid, rims, before.position[i]) > 0.9, GONE, before.position[i])
        after.velocity[i] = before.velocity[i]
        after.extra[2 * i], after.extra[2 * i + 1] = before.extra[2 * i], before.extra[2 * i + 1]


@kernel
def _describe(
    grid: Grid, points: ParticleArrays, count: int, layers: Floats, rims: Vec4, metre: float, looks: Vec3s
) -> None:
    """Radii are distributed as r^(−10/3), as those of a breaking wave's bubbles are (Deane and Stokes 2002). Lone
    bubbles and foam are smaller, or they would look like sand."""
    for i in range(count):
        extra, width, kind = points.extra[2 * i], points.extra[2 * i + 1][WIDTH], points.extra[2 * i + 1][KIND]
        size = (1.0 - extra[RANDOM] * (1.0 - LARGEST ** (-7 / 3))) ** (-3 / 7)
        left = (0.2 + 0.8 * ramp(extra[LIFE], 0.0, 0.15)) * ramp(_into_rim(grid, rims, points.position[i]), 0.95, 0.2)
        company = ramp(layers[index_of(grid, cell_at(grid, points.position[i]))], -0.3, 1.5)
        smallest = qd.min(qd.select(kind == SPRAY, SPRAY_RADIUS, RADIUS * company) * width, _COARSEST_RADIUS * metre)
        looks[i] = Vec3(extra[AGE], kind, smallest * size * left)
        if both(kind == SPRAY, points.extra[2 * i + 1][MISTY] > 0.0):
            looks[i] = Vec3(
                extra[AGE], _MIST, width * left * ramp(extra[AGE], -0.05, 0.2) * qd.sqrt(qd.min(3.0 * extra[LIFE], 1.0))
            )

"""A domain's guides, frame by frame. steering.py has their law."""

import math
from collections.abc import Callable
from functools import cache, partial

import numpy as np
import quadrants as qd

from ..grid.noise import PERIOD, WAVELENGTH, make_noise
from ..mesh.bodies import Body
from ..particles.holdups import ready
from ..runtime import kernels
from ..runtime.kernels import Floats, Vec3, Vec3s, Vec4, kernel, make_room, repeatable, zeros
from ..runtime.tally import Tally
from ..runtime.timing import timed
from ..scene.frames import FrameInputs, GuideInput
from ..scene.limits import PARTICLES_PER_CELL
from ..scene.space import Space
from . import tubes
from .lattices import DistanceArray, header
from .routes import BINS, BINS_PER_ROOT, Routes
from .steering import COMMON, DISTANCES, DRIFT, HURRY, OWN, ROUTES, ROWS, WHERE, Table, count_in, settling, steering

Census = Callable[[Table, int, Floats], None]
"""Adds all of a solver's fluid to the census of the shape with that number (`steering.count_in`)."""

# The seconds in which fluid goes a curve's length, and a shape's width, if no speed is given.
_CURVE_SECONDS, _SHAPE_SECONDS = 2.0, 0.7
# A tube's grip, over the rate at which fluid passes its radius; a shape's, over that at which it passes its width.
_CURVE_GRIP, _SHAPE_GRIP = 2.0, 16.0
# A shape's own gravity, over its speed squared for each width.
_SHAPE_GRAVITY = 6.0


class Guides:
    def __init__(self, space: Space, seed: int, *, is_gas: bool) -> None:
        self._space, self._is_gas, self._noise = space, is_gas, cache(partial(make_noise, seed))
        self._rows, self._census, self._distances = zeros(Vec4, 1), zeros(qd.f32, 1), DistanceArray(space.extent)
        self._routes: dict[str, Routes] = {}
        self.count, self.gather = 0, False
        """How many act, and whether any holds fluid in one place."""
        self.fastest = self.strongest = 0.0
        """The highest speed that they ask for, and the highest acceleration into a shape, in cells and seconds."""

    @timed("guides")
    def begin_frame(self, inputs: FrameInputs, shapes: dict[int, Body], census: Census) -> None:
        """`shapes` are the bodies of the shape guides that act, by their numbers."""
        self.count, self.fastest, self.strongest, self.per_frame = 0, 0.0, 0.0, 1 / inputs.mesh_duration
        if not (inputs.duration and any(guide.enabled for guide in inputs.guides)):
            return
        found = self._distances.follow({str(number): body for number, body in shapes.items()})
        kept = {
            name: routes
            for name, routes in self._routes.items()
            if name in found and routes.distances is found[name][0]
        }
        self._routes = {name: kept.get(name) or Routes(distances) for name, (distances, _) in found.items()}
        curves = [
            (guide, nodes)
            for guide in inputs.guides
            if guide.enabled and guide.lines and len(nodes := tubes.nodes_of(*guide.lines, guide.settings, self._space))
        ]
        self.count = len(found) + len(curves)
        self.gather = bool(found) or not all(guide.settings.release for guide, _ in curves)
        parts = [heads := np.zeros((ROWS * self.count, 4))]
        rows = iter(heads.reshape(-1, ROWS, 4))
        for name, routes in self._routes.items():
            own = next(rows)
            own[DISTANCES:ROUTES], own[ROUTES:] = (
                found[name][1],
                header(routes.origin, routes.spacing, routes.shape, sum(map(len, parts))),
            )
            self._describe_shape(own, inputs.guides[int(name)], routes, inputs.time)
            parts += [_padded(0 * routes.paces), _padded(routes.paces)]
        for guide, nodes in curves:
            parts += self._describe_curve(next(rows), guide, nodes, sum(map(len, parts)))
        if self.count:
            make_room(self._rows, sum(map(len, parts)))
            kernels.write(self._rows, np.vstack(parts))
            self.table = Table(self._rows, self._distances.values, self._noise())
        for number, (name, routes) in enumerate(self._routes.items()):
            self._plan(number, heads[ROWS * number :], inputs.guides[int(name)], routes, census, inputs.duration)

    def _describe_curve(self, rows: np.ndarray, guide: GuideInput, nodes: np.ndarray, first: int) -> list[np.ndarray]:
        """Returns the rows that are to follow from `first` on."""
        assert guide.lines
        settings, cell, radii = guide.settings, self._space.cell_size, nodes[:, tubes.PLACE, 3]
        speed = (settings.speed or tubes.length_of(guide.lines[0]) / _CURVE_SECONDS) / cell
        spin, reach = 2 * math.pi * settings.spin, settings.reach / cell
        spheres = tubes.spheres_of(nodes, radii + (reach or np.maximum(radii, 2.0)))
        rows[COMMON] = 0, speed, settings.strength * _CURVE_GRIP * speed / np.median(radii), min(settings.strength, 1)
        rows[OWN], rows[WHERE] = (
            (spin, 1 - settings.flatness, reach, not settings.release),
            (first, len(spheres), first + len(spheres), len(nodes)),
        )
        pace = np.linalg.norm(nodes[:, tubes.PACE, :3], axis=1).max() * self.per_frame
        self.fastest = max(self.fastest, math.hypot(speed, spin * radii.max()) + pace)
        return [spheres, nodes.reshape(-1, 4)]

    def _describe_shape(self, rows: np.ndarray, guide: GuideInput, routes: Routes, time: float) -> None:
        settings = guide.settings
        speed = settings.speed / self._space.cell_size or routes.width / _SHAPE_SECONDS
        # A ripple is as high as a share of its length, so a thin shape has short ones.
        rate, wavelength = speed / routes.width, max(-0.8 * float(routes.distances.values.min()), 6.0)
        gravity = settings.strength * _SHAPE_GRAVITY * speed * rate
        rows[COMMON] = 1, speed, settings.strength * _SHAPE_GRIP * rate, min(settings.strength, 1)
        rows[OWN, :2] = gravity, settings.ripples * (not self._is_gas)
        rows[WHERE] = *(np.array([0.37, 0.59, 0.72]) * WAVELENGTH * rate * time % PERIOD), WAVELENGTH / wavelength
        pace = np.linalg.norm(routes.paces, axis=-1).max() * self.per_frame
        self.fastest, self.strongest = max(self.fastest, pace), max(self.strongest, gravity)

    def _plan(
        self, number: int, rows: np.ndarray, guide: GuideInput, routes: Routes, census: Census, seconds: float
    ) -> None:
        """Count where the fluid is, and from that set a shape's routes, its reach and its vacancy."""
        make_room(self._census, length := BINS + math.prod(routes.shape))
        kernels.fill(self._census, length, 0)
        census(self.table, number, self._census)
        outside, inside = np.split(kernels.read(self._census, length), [BINS])
        directions, vacant, enough = routes.plan(inside, outside, self._is_gas * DRIFT * rows[COMMON, 1] * seconds)
        rows[OWN, 2:] = min(max(enough, 1.5), guide.settings.reach / self._space.cell_size or 1e6), vacant
        farthest = min((np.flatnonzero(outside).max(initial=0) / BINS_PER_ROOT) ** 2, rows[OWN, 2])
        self.fastest = max(self.fastest, rows[COMMON, 1] * (1 + HURRY * min(farthest / routes.width, 1)))
        kernels.write(self._rows, rows[:ROWS], ROWS * number)
        kernels.write(self._rows, _padded(directions), int(rows[ROUTES + 1, 3]))

    @timed("guides")
    def steer(self, position: Vec3s, velocity: Vec3s, particles: int, gravity: Vec3, phase: float, dt: float) -> None:
        """Before gravity acts for as long."""
        if self.count:
            _steer(self.table, self.count, position, velocity, particles, gravity, phase, self.per_frame, dt)

    @timed("guides")
    def settle(self, moved: Vec3s, particles: int, holdups: Tally, phase: float, dt: float) -> None:
        """Smooth the surface of the shapes, after the particles have been moved."""
        if self.count and self._routes:
            _settle(self.table, self.count, moved, particles, holdups, phase, dt)


def _padded(vectors: np.ndarray) -> np.ndarray:
    return np.pad(vectors.reshape(-1, 3), ((0, 0), (0, 1)))


@kernel
def count_particles(position: Vec3s, particles: int, table: Table, number: int, census: Floats) -> None:
    for i in range(particles):
        count_in(table, number, position[i], 1.0 / PARTICLES_PER_CELL, census)


@kernel
def _steer(
    table: Table,
    count: int,
    position: Vec3s,
    velocity: Vec3s,
    particles: int,
    gravity: Vec3,
    phase: float,
    per_frame: float,
    dt: float,
) -> None:
    for i in range(particles):
        wanted, share, borne, pull = steering(table, count, position[i], velocity[i], phase, per_frame, dt, False)
        velocity[i] = qd.math.mix(velocity[i], wanted, share) + dt * (pull - borne * gravity)


@repeatable
def _settle(table: Table, count: int, moved: Vec3s, particles: int, holdups: Tally, phase: float, dt: float) -> None:
    for i in range(ready(holdups, particles)):
        moved[i] = moved[i] + settling(table, count, moved[i], phase, dt)

"""What a liquid's particles carry for shaders: their colour and their age. Each is an extra, if the scene has it."""

import numpy as np
import quadrants as qd

from ...colliders.cut_cells import CUT
from ...colliders.solids import Solids
from ...grid.layout import Grid, cell_at, index_of
from ...particles.storage import ParticleArrays, Particles
from ...runtime import kernels
from ...runtime.kernels import Ints, Vec3, kernel, repeatable
from ...runtime.timing import timed
from ...scene.channels import is_coloured
from ...scene.settings import Scene

COLOUR_NAMES = ("color_r", "color_g", "color_b")
NAMES = {"colour": COLOUR_NAMES, "age": ("age",)}
AT_FIRST = {"colour": 1.0, "age": 0.0}


def attribute_places(scene: Scene, first: int) -> dict[str, int]:
    """Which extras hold what, after the solver's own."""
    wanted = ["colour"] * is_coloured(scene) + ["age"] * scene.output.age
    return {name: first + number for number, name in enumerate(wanted)}


class ParticleAttributes:
    def __init__(self, particles: Particles, places: dict[str, int]) -> None:
        self._particles, self.places = particles, places

    def paint(self, made: list[int], colours: list[np.ndarray]) -> None:
        """Colour the newest of the `next` particles, of which each source has made so many."""
        particles = self._particles
        first = particles.count - sum(made)
        for count, colour in zip(made, colours, strict=True):
            if count and "colour" in self.places:
                _paint(particles.next, particles.extras, self.places["colour"], first, first + count, colour)
            first += count

    @timed("looks")
    def carry(self, solids: Solids, dt: float, mixing: float) -> None:
        """All of them from `now` to `next`. Colours blend within each cell, which keeps their sum, but not through
        a wall."""
        particles = self._particles
        now, following, count, extras = particles.now, particles.next, particles.count, particles.extras
        for name, place in self.places.items():
            if name == "colour":
                walls, blend = solids.cut_cells.kind, 1 - np.exp(-mixing * dt).item()
                _mix(particles.grid, now, following, count, extras, place, particles.start, walls, blend)
            else:
                _add(now, following, count, extras, place, dt * (name == "age"))

    def by_name(self) -> dict[str, np.ndarray]:
        """For each particle, by the names that the files use."""
        particles = self._particles
        rows = kernels.read(particles.now.extra, particles.count * particles.extras * bool(self.places))
        return {
            name: rows[place :: particles.extras, column]
            for kind, place in self.places.items()
            for column, name in enumerate(NAMES[kind])
        }

    def as_extras(self, attributes: dict[str, np.ndarray], count: int) -> np.ndarray:
        """The inverse of `by_name`, as particles × extras × 3. What is missing is white and new."""
        rows = np.zeros((count, len(self.places), 3), np.float32)
        for number, kind in enumerate(self.places):
            for column, name in enumerate(NAMES[kind]):
                rows[:, number, column] = attributes.get(name, AT_FIRST[kind])
        return rows


@kernel
def _paint(particles: ParticleArrays, extras: int, place: int, first: int, last: int, colour: Vec3) -> None:
    for i in range(first, last):
        particles.extra[extras * i + place] = colour


@repeatable
def _mix(
    grid: Grid,
    before: ParticleArrays,
    after: ParticleArrays,
    count: int,
    extras: int,
    place: int,
    start: Ints,
    kind: Ints,
    blend: float,
) -> None:
    for i in range(count):
        cell, own, total = (
            index_of(grid, cell_at(grid, before.position[i])),
            before.extra[extras * i + place],
            Vec3(0.0),
        )
        for other in range(start[cell], start[cell + 1]):
            total += before.extra[extras * other + place] - own
        share = qd.select(kind[cell] == CUT, 0.0, blend / qd.max(start[cell + 1] - start[cell], 1))
        after.extra[extras * i + place] = own + share * total


@repeatable
def _add(before: ParticleArrays, after: ParticleArrays, count: int, extras: int, place: int, amount: float) -> None:
    for i in range(count):
        after.extra[extras * i + place] = before.extra[extras * i + place] + Vec3(amount, 0.0, 0.0)

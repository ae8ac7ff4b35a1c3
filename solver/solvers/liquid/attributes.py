"""What a liquid's particles carry: their colour, their age, their place at rest and their matter (mixture.py). Each is
an extra, if the scene has it."""

import numpy as np
import quadrants as qd

from ...colliders.cut_cells import CUT
from ...colliders.solids import Solids
from ...grid.layout import Grid, along, beside, cell_at, index_of
from ...particles.pigments import colour_of, pigment_of
from ...particles.storage import ParticleArrays, Particles
from ...runtime import kernels
from ...runtime.kernels import Ints, Vec3, both, func, kernel, repeatable
from ...runtime.timing import timed
from ...scene.channels import is_coloured
from ...scene.liquids import has_heat, own_liquids
from ...scene.settings import Scene
from .mixture import Liquids, number_of

COLOUR_NAMES = ("color_r", "color_g", "color_b")
NAMES = {
    "colour": COLOUR_NAMES,
    "age": ("age",),
    "rest": ("rest_x", "rest_y", "rest_z"),
    "matter": ("liquid", "enthalpy", "temperature"),
}
AT_FIRST = {"colour": 1.0, "age": 0.0, "rest": 0.0}


def attribute_places(scene: Scene, first: int) -> dict[str, int]:
    """Which extras hold what, after the solver's own."""
    wanted = ["colour"] * is_coloured(scene) + ["age"] * scene.output.age + ["rest"] * scene.output.rest
    wanted += ["matter"] * bool(own_liquids(scene) or has_heat(scene))
    return {name: first + number for number, name in enumerate(wanted)}


class ParticleAttributes:
    def __init__(self, particles: Particles, places: dict[str, int]) -> None:
        self._particles, self.places = particles, places

    def paint(self, first: int, last: int, **values: np.ndarray) -> None:
        """Give a range of the `next` particles these attributes, if they have them."""
        for kind in values.keys() & self.places.keys() if last > first else ():
            _paint(self._particles.next, self._particles.extras, self.places[kind], first, last, values[kind])

    def lay_at_rest(self, first: int, last: int, time: float, cell_size: float) -> None:
        """Give a range of the `next` particles their texture coordinates: their places in m, less the way that their
        velocity takes in a time. What an inflow has poured since its start thus gets those of one long stream."""
        if "rest" in self.places and last > first:
            _lay_at_rest(
                self._particles.next, self._particles.extras, self.places["rest"], first, last, time, cell_size
            )

    @timed("looks")
    def carry(self, solids: Solids, liquids: Liquids, dt: float, mixing: float, frame: int) -> None:
        """All of them from `now` to `next`. Pigments blend within boxes of a cell's size, which keeps their sum, but
        not through a wall or between liquids that stay apart. From frame to frame the boxes straddle the cells' faces
        along another axis, so that no face parts colours for good."""
        particles = self._particles
        now, following, count, extras = particles.now, particles.next, particles.count, particles.extras
        for name, place in self.places.items():
            if name == "colour":
                walls, blend = solids.cut_cells.kind, 1 - np.exp(-mixing * dt).item()
                _mix(particles.grid, liquids, now, following, count, place, particles.start, walls, blend, frame % 3)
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

    def as_extras(self, attributes: dict[str, np.ndarray], count: int, matter: np.ndarray) -> np.ndarray:
        """The inverse of `by_name`, as particles × extras × 3. What is missing is white, new, and of that `matter`."""
        rows = np.zeros((count, len(self.places), 3), np.float32)
        for number, kind in enumerate(self.places):
            for column, name in enumerate(NAMES[kind]):
                rows[:, number, column] = attributes.get(name, AT_FIRST.get(kind, matter[column]))
        return rows


@kernel
def _paint(particles: ParticleArrays, extras: int, place: int, first: int, last: int, value: Vec3) -> None:
    for i in range(first, last):
        particles.extra[extras * i + place] = value


@kernel
def _lay_at_rest(
    particles: ParticleArrays, extras: int, place: int, first: int, last: int, time: float, cell_size: float
) -> None:
    for i in range(first, last):
        particles.extra[extras * i + place] = cell_size * (particles.position[i] - time * particles.velocity[i])


@func
def _phase(liquids: Liquids, particles: ParticleArrays, i: int) -> int:
    phase = 0
    if liquids.count > 1:
        phase = liquids.phase[number_of(liquids, particles, i)]
    return phase


@repeatable
def _mix(
    grid: Grid,
    liquids: Liquids,
    before: ParticleArrays,
    after: ParticleArrays,
    count: int,
    place: int,
    start: Ints,
    kind: Ints,
    blend: float,
    axis: int,
) -> None:
    for i in range(count):
        point, own = before.position[i], before.extra[liquids.stride * i + place]
        home, face = cell_at(grid, point), qd.round(along(point, axis))
        total, pigment, members, cell = Vec3(0.0), pigment_of(own), 0, index_of(grid, home)
        for _half in range(qd.select(kind[cell] == CUT or blend == 0.0, 0, 2)):
            for other in range(start[cell], qd.select(kind[cell] == CUT, 0, start[cell + 1])):
                theirs = before.extra[liquids.stride * other + place]
                is_member = qd.round(along(before.position[other], axis)) == face
                members += qd.select(is_member, 1, 0)
                if both(is_member, (theirs != own).any()):  # noqa: SIM102  (`and` has no short cut)
                    if _phase(liquids, before, other) == _phase(liquids, before, i):
                        total += pigment_of(theirs) - pigment
            cell = beside(grid, index_of(grid, home), axis, qd.select(face > along(home, axis), 1, -1))
        if total.any():
            own = colour_of(pigment + blend * total / members)
        after.extra[liquids.stride * i + place] = own


@repeatable
def _add(before: ParticleArrays, after: ParticleArrays, count: int, extras: int, place: int, amount: float) -> None:
    for i in range(count):
        after.extra[extras * i + place] = before.extra[extras * i + place] + Vec3(amount, 0.0, 0.0)

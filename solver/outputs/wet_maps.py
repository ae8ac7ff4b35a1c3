"""Wet maps: where the liquid has touched a collider, on each side of its faces, and how far that has dried.

Contact is tested in every substep, at points that are fixed on the collider's own mesh.
"""

import math
import zlib
from dataclasses import dataclass, fields

import numpy as np
import quadrants as qd

from ..cache.checkpoint import object_keys
from ..colliders.solids import Solids
from ..colliders.triangles import NONE, Triangles, owner_of
from ..grid.layout import Grid, cell_at, extents, index_of, is_inner
from ..mesh.stipple import Stipple, cube_keys
from ..particles.neighbours import row_near
from ..particles.storage import Particles
from ..runtime import kernels
from ..runtime.kernels import Ints, Vec2, Vec3, Vec3s, both, kernel, make_room, ramp, zeros
from ..runtime.timing import timed
from ..scene.frames import FrameInputs, Points
from ..scene.motion import MovingMesh
from ..scene.settings import Scene
from ..scene.space import Space
from .between.points import joined
from .surface.crossings import first_crossing

# In cells: a particle wets fully within the first, and not at all from the second.
SOAKING, REACH = 0.6, 1.0
FRONT, BACK, NEAR = range(3)
"""A point's three values. The last also rises where liquid only comes near, so that a file has dry points round the
wet ones, and none of the rest."""
_DRY = 1 / 256
_PREFIX = "wet_"


@dataclass
class _Map:
    number: int
    key: str
    drying_time: float
    stipple: Stipple
    values: np.ndarray
    topology: int
    """A checksum of the triangles that the points lie on."""
    last_places: np.ndarray
    last_normals: np.ndarray


@dataclass(frozen=True)
class _Probes:
    place: Vec3s
    normal: Vec3s
    contact: Vec3s
    """The highest of the three values in this frame."""


class WetMaps:
    def __init__(self, scene: Scene, space: Space, particles: Particles, solids: Solids) -> None:
        self._space, self._particles, self._solids, none = space, particles, solids, np.empty((0, 3), np.float32)
        self._maps = [
            _Map(number, key, collider.drying_time, Stipple.bare(0), none, 0, none, none)
            for number, (key, collider) in enumerate(zip(object_keys(scene.collider), scene.collider, strict=True))
            if collider.wet_map
        ]
        self._probes = [_Probes(*(zeros(Vec3, 1) for _ in range(3))) for _ in self._maps]
        self._grown_for: dict[int, tuple[MovingMesh, list[int]]] = {}
        self._placed_for: dict[int, MovingMesh] = {}

    @timed("wet maps")
    def begin_frame(self, inputs: FrameInputs) -> None:
        self._inputs = inputs
        for own, probes in zip(self._maps, self._probes, strict=True):
            own.values = own.values * np.float32(math.exp(-inputs.duration / own.drying_time))
            kernels.clear(probes.contact)
            mesh = self._mesh(own)
            if (topology := zlib.crc32(np.ascontiguousarray(mesh.triangles, np.int32).data)) != own.topology:
                self._move_to(own, mesh, topology)

    def _move_to(self, own: _Map, mesh: MovingMesh, topology: int) -> None:
        """Another mesh takes the values of the old points in the same cell."""
        is_wet = own.values[:, NEAR] > _DRY
        places, values = own.last_places[is_wet], own.values[is_wet]
        own.stipple, own.topology = Stipple.bare(len(mesh.triangles)), topology
        if len(places):
            own.stipple.grow(mesh, np.array([places.min(axis=0) - 1, places.max(axis=0) + 1]))
        new = own.stipple.at(mesh, 0.0)[0]
        cubes, cube = np.unique(cube_keys(np.vstack([places, new])), return_inverse=True)
        sums, counts = np.zeros((len(cubes), 3), np.float32), np.bincount(cube[: len(places)], minlength=len(cubes))
        np.add.at(sums, cube[: len(places)], values)
        own.values, own.last_places = (sums / np.maximum(counts, 1)[:, None])[cube[len(places) :]], new

    def _mesh(self, own: _Map) -> MovingMesh:
        """In grid space. A collider that does not act in this frame still dries."""
        if obstacle := self._solids.obstacle(own.number):
            return obstacle.body.mesh
        return self._inputs.colliders[own.number].mesh.transformed(self._space.to_grid)

    @timed("wet maps")
    def touch(self, phase: float) -> None:
        """With the solids at that phase."""
        particles, bounds = self._particles, self._particles.tiling.bounds
        for own, probes in zip(self._maps, self._probes, strict=True):
            if not self._solids.obstacle(own.number):
                continue
            mesh, count = self._mesh(own), len(own.stipple.faces)
            former, former_bounds = self._grown_for.get(own.number, (None, None))
            if mesh is not former or bounds.tolist() != former_bounds:
                own.stipple.grow(mesh, bounds + np.array([[-REACH], [REACH]]))
                self._grown_for[own.number] = mesh, bounds.tolist()
            if len(own.stipple.faces) > count or mesh is not self._placed_for.get(own.number) or not mesh.still:
                count, self._placed_for[own.number] = len(own.stipple.faces), mesh
                make_room(probes.contact, count, keeps=True)
                place, normal = own.stipple.at(mesh, phase)
                kernels.write_all(probes, place=place, normal=normal)
            given = particles.now.position, particles.start, probes, count, own.number
            _touch(particles.grid, self._solids.triangles, *given)

    @timed("wet maps")
    def end_frame(self) -> None:
        self._solids.move(phase := float(self._inputs.duration > 0), phase)
        self.touch(phase)
        for own, probes in zip(self._maps, self._probes, strict=True):
            mesh, count = self._mesh(own), len(own.stipple.faces)
            make_room(probes.contact, count, keeps=True)
            before = np.pad(own.values, ((0, count - len(own.values)), (0, 0)))
            own.values = np.maximum(before, kernels.read(probes.contact, count), dtype=np.float32)
            own.last_places, own.last_normals = own.stipple.at(mesh.landing or mesh, phase)

    @timed("wet maps")
    def points(self) -> Points:
        """In grid space, after `end_frame`."""
        found, seconds = None, self._inputs.mesh_duration
        for own in self._maps:
            mesh, normals, shown = self._mesh(own), own.last_normals, own.values[:, NEAR] > _DRY
            first, last = mesh.phases[[0, -1]]
            way = 0 * normals if mesh.still else own.stipple.at(mesh, last)[0] - own.stipple.at(mesh, first)[0]
            facing = normals[shown] @ self._space.to_world[:3, :3].T / self._space.cell_size
            named = {"wet": own.values[shown, FRONT], "wet_back": own.values[shown, BACK]}
            named |= {f"facing_{axis}": values for axis, values in zip("xyz", facing.T, strict=True)}
            named["collider"] = np.full(len(facing), own.number, np.float32)
            points = Points(own.last_places[shown], way[shown] / (seconds * (last - first) or math.inf), None, named)
            found = joined(found, points) if found else points
        assert found
        return found

    def save(self) -> dict[str, np.ndarray]:
        state: dict[str, np.ndarray] = {}
        for own in self._maps:
            arrays = vars(own.stipple) | {"values": own.values, "places": own.last_places, "topology": [own.topology]}
            state |= {f"{_PREFIX}{name}_{own.key}": np.asarray(values) for name, values in arrays.items()}
        return state

    def load(self, state: dict[str, np.ndarray]) -> None:
        """A collider that the state does not know is dry."""
        for own in self._maps:
            if f"{_PREFIX}values_{own.key}" in state:
                names = ["values", "places", "topology", *(one.name for one in fields(Stipple))]
                own.values, own.last_places, topology, *arrays = (state[f"{_PREFIX}{name}_{own.key}"] for name in names)
                own.stipple, own.topology = Stipple(*arrays), int(topology[0])


@kernel
def _touch(
    grid: Grid, triangles: Triangles, position: Vec3s, start: Ints, probes: _Probes, count: int, owner: int
) -> None:
    """The nearest particle on each side counts, unless another collider lies between."""
    for i in range(count):
        place, normal = probes.place[i], probes.normal[i]
        within = qd.math.clamp(place, 0.0, extents(grid) - 1e-3)
        is_near = both((place - within).norm() < REACH, is_inner(grid, index_of(grid, cell_at(grid, within))))
        nearest, which, contact = Vec2(REACH**2), qd.Vector([0, 0]), probes.contact[i]
        for row in range(qd.select(is_near, 9, 0)):
            first, last = row_near(grid, start, within, row, 1.5)
            for other in range(first, last):
                offset = position[other] - place
                contact[NEAR] = 1.0
                for side in qd.static((FRONT, BACK)):
                    if both(offset.norm_sqr() < nearest[side], (offset.dot(normal) < 0.0) == side):
                        nearest[side], which[side] = offset.norm_sqr(), other
        for side in range(2):
            strength = ramp(qd.sqrt(nearest[side]), REACH, SOAKING)
            if strength > contact[side]:
                _share, triangle = first_crossing(grid, triangles, position[which[side]], within)
                if triangle == NONE or owner_of(triangles, triangle) == owner:
                    contact[side] = strength
        probes.contact[i] = contact

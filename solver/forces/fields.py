"""Blender's force fields, as an acceleration and a drag at any point of the grid."""

from dataclasses import dataclass
from functools import cache
from typing import assert_never, get_args, get_type_hints

import numpy as np
import quadrants as qd

from ..grid.noise import PERIOD, WAVELENGTH, make_noise, noise_at
from ..mesh.bodies import Body
from ..runtime import kernels
from ..runtime.kernels import Floats, Static, Vec3, Vec3s, Vec4, Vec4s, func, grown, kernel, ramp, uploaded, zeros
from ..runtime.timing import timed
from ..scene.motion import affine, euler_matrix, transform
from ..scene.object_settings import Force
from ..scene.space import Space
from .lattices import DistanceArray, distance_at

# In the order of the setting's choices, so that a new one cannot be left out.
_TYPES = get_args(get_type_hints(Force)["type"])
WIND, FORCE, VORTEX, TURBULENCE, DRAG = range(len(_TYPES))
POINT, LINE, PLANE = range(3)
SPHERE, TUBE, CONE = range(3)
# A field's rows: three that take a point to its own space, three to that of its noise, its settings, and the header of
# its region's distances (lattices.py), or zeros.
TO_LOCAL, TO_NOISE, KINDS, AMOUNTS, AXIAL, RADIAL, REGION, ROWS = 0, 3, 6, 7, 8, 9, 10, 12


@dataclass(frozen=True)
class Table:
    rows: Vec4s
    noise: Vec3s
    distances: Floats


def _rows(force: Force, space: Space) -> np.ndarray:
    cell, turn = space.cell_size, euler_matrix(force.rotation)
    to_local = np.linalg.inv(affine(turn * force.unit, force.position)) @ space.to_world
    anchor = space.to_world if force.use_global_coords else to_local * force.unit
    to_noise = anchor[:3] * WAVELENGTH / (2 * force.size)
    to_noise[:, 3] = (to_noise[:, 3] + np.random.RandomState(force.seed).uniform(0, PERIOD, 3)) % PERIOD
    kinds = [
        _TYPES.index(force.type),
        ("point", "line", "plane").index(force.shape),
        ("sphere", "tube", "cone").index(force.falloff),
        {"both": 0, "positive": 1, "negative": -1}[force.z_direction],
    ]
    linear, quadratic = (force.linear_drag, force.quadratic_drag) if force.type == "drag" else (force.flow, 0.0)
    across = 1.0 if force.falloff == "cone" else force.unit
    amounts = [force.strength / cell, linear, quadratic * cell, cell / force.unit]
    axial = [force.power, force.min_distance / force.unit, force.max_distance / force.unit, 0]
    radial = [force.radial_power, force.radial_min / across, force.radial_max / across, 0]
    return np.vstack([to_local[:3], to_noise, kinds, amounts, axial, radial])


def _strongest(force: Force, space: Space, bounds: np.ndarray) -> float:
    """A bound on the acceleration between two corners of the grid, in cells/s². It limits every solver's substep."""
    match force.type:
        case "wind" | "force" | "turbulence":
            return abs(force.strength) / space.cell_size
        case "vortex":
            return _strongest_vortex(force, space, bounds)
        case "drag":
            return 0.0
        case unknown:
            assert_never(unknown)


def _strongest_vortex(force: Force, space: Space, bounds: np.ndarray) -> float:
    offsets = np.abs(bounds - transform(space.to_grid, np.array([force.position])))
    farthest = np.linalg.norm(offsets.max(axis=0)) * space.cell_size * np.ptp(bounds, axis=0).any()
    lever = min(float(farthest), force.max_distance if force.falloff == "sphere" else np.inf) / force.unit
    speed = abs(force.strength) * lever / (1 + lever) ** min(force.power, 1)
    return speed * (1 + abs(force.strength) / force.unit * (force.shape != "point")) / space.cell_size


class ForceFields:
    def __init__(self, space: Space) -> None:
        self._space, self._noise = space, cache(make_noise)
        self.count = 0
        self.strongest = 0.0
        """At most this many cells/s², all together."""
        self._rows, self._distances = zeros(Vec4, 1), DistanceArray(space.extent)

    @timed("forces")
    def begin_frame(self, forces: tuple[Force, ...], regions: dict[str, Body], bounds: np.ndarray) -> None:
        """`bounds` are the tiles', so that the empty part of a box costs no substeps."""
        headers = {"": np.zeros((2, 4))} | {name: found[1] for name, found in self._distances.follow(regions).items()}
        forces = tuple(force for force in forces if force.inside in headers)
        self.count, self.strongest = len(forces), sum(_strongest(force, self._space, bounds) for force in forces)
        if forces:
            self._rows = grown(self._rows, ROWS * self.count)
            rows = [part for force in forces for part in (_rows(force, self._space), headers[force.inside])]
            kernels.write(self._rows, np.vstack(rows))
            self.table = Table(self._rows, self._noise(), self._distances.values)

    @timed("forces")
    def push(self, position: Vec3s, velocity: Vec3s, particles: int, dt: float) -> None:
        if self.count:
            _push(self.table, self.count, position, velocity, particles, dt)

    def changes(self, points: np.ndarray, velocities: np.ndarray, dt: float) -> np.ndarray:
        """What dt seconds add to the velocities at a few points."""
        self.push(uploaded(Vec3, points), pushed := uploaded(Vec3, velocities), len(points), dt)
        return kernels.read(pushed) - velocities


@func
def _transformed(rows: Static, first: int, point: Vec3) -> Vec3:
    return Vec3([rows[first + k].dot(Vec4(point, 1.0)) for k in qd.static(range(3))])


@func
def _fading(law: Vec4, distance: float) -> float:
    return qd.select(distance > law.z, 0.0, (1.0 + qd.max(distance - law.y, 0.0)) ** -law.x)


@func
def _falloff(table: Table, first: int, local: Vec3, distance: float) -> float:
    kinds, share = table.rows[first + KINDS], _fading(table.rows[first + AXIAL], distance)
    if kinds.z != SPHERE:
        across = qd.select(kinds.z == TUBE, local.xy.norm(), qd.math.degrees(qd.atan2(local.xy.norm(), local.z)))
        share = _fading(table.rows[first + AXIAL], qd.abs(local.z)) * _fading(table.rows[first + RADIAL], across)
    return qd.select(kinds.w * local.z < 0.0, 0.0, share)


@func
def accelerated(table: Table, count: int, point: Vec3, velocity: Vec3, dt: float) -> Vec3:
    """The velocity after all fields have acted for dt seconds. Drag is implicit, so none is too strong."""
    total, drag = Vec3(0.0), 0.0
    for number in range(count):
        first = ROWS * number
        local, kinds, amounts = (
            _transformed(table.rows, first + TO_LOCAL, point),
            table.rows[first + KINDS],
            table.rows[first + AMOUNTS],
        )
        away = local
        if kinds.y != POINT:
            away = qd.select(kinds.y == LINE or kinds.x == VORTEX, Vec3(local.xy, 0.0), Vec3(0.0, 0.0, local.z))
        share = _falloff(table, first, local, away.norm())
        if table.rows[first + REGION].w > 0.0:
            distance = distance_at(table.distances, table.rows[first + REGION], table.rows[first + REGION + 1], point)
            share *= 1.0 - ramp(distance, -0.5, 0.5)
        if share > 0.0:
            # Each type's law gives `own`, in the field's axes. Strength and falloff scale it, and Flow adds a drag.
            own, around = Vec3(0.0, 0.0, kinds.x == WIND), Vec3(-local.y, local.x, 0.0)
            if kinds.x == FORCE:
                own = away.normalized(1e-12)
            elif kinds.x == VORTEX and kinds.y == POINT:
                own = around.normalized(1e-12) * local.norm()
            elif kinds.x == VORTEX:
                # This one takes the fluid to its own speed in about a second, and holds it on the circle.
                own = around - share * amounts.x * amounts.w * away
                drag += 1.0
            elif kinds.x == TURBULENCE:
                place = _transformed(table.rows, first + TO_NOISE, point)
                own = 0.5 * noise_at(table.noise, place) + 0.25 * noise_at(table.noise, 2.0 * place.yzx)
            for k in qd.static(range(3)):
                total += share * amounts.x / amounts.w * own[k] * table.rows[first + TO_LOCAL + k].xyz
            drag += share * (amounts.y + amounts.z * velocity.norm())
    return (velocity + dt * total) / (1.0 + dt * drag)


@kernel
def _push(table: Table, count: int, position: Vec3s, velocity: Vec3s, particles: int, dt: float) -> None:
    for i in range(particles):
        velocity[i] = accelerated(table, count, position[i], velocity[i], dt)

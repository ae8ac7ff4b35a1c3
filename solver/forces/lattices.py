"""Small dense lattices on the device, several to an array: signed distances, and the routes into a guide's shape."""

import numpy as np
import quadrants as qd

from ..grid.layout import corner_offset, corner_weight
from ..mesh.bodies import Body
from ..mesh.distances import Distances, distances_of
from ..runtime import kernels
from ..runtime.kernels import Int3, Static, Vec3, Vec4, func, make_room, zeros


def header(origin: np.ndarray, spacing: float, shape: tuple[int, ...], first: int) -> np.ndarray:
    """Two rows that tell a kernel where a lattice is in the grid, and in its array. Its values have z fastest."""
    return np.array([[*origin, spacing], [*shape[:3], first]])


class DistanceArray:
    """The distances from some bodies. Those of one that rests are found and uploaded once."""

    def __init__(self, extent: np.ndarray) -> None:
        self.values, self._extent = zeros(qd.f32, 1), extent
        self._known: dict[str, tuple[Body, Distances | None]] = {}

    def follow(self, bodies: dict[str, Body]) -> dict[str, tuple[Distances, np.ndarray]]:
        """Returns the distances and the header of each that is in the domain."""
        before, self._known = self._known, {}
        for name, body in bodies.items():
            is_same = name in before and body.unchanged_from(before[name][0])
            self._known[name] = before[name] if is_same else (body, distances_of(body, self._extent))
        present = {name: found for name, (_, found) in self._known.items() if found}
        sizes = np.cumsum([0, *(found.values.size for found in present.values())])
        is_same = list(before) == list(bodies) and all(self._known[name] is before[name] for name in before)
        if present and not is_same:
            make_room(self.values, sizes[-1])
            kernels.write(self.values, np.concatenate([found.values.ravel() for found in present.values()]))
        return {
            name: (found, header(found.origin, found.spacing, found.values.shape, first))
            for (name, found), first in zip(present.items(), sizes, strict=False)
        }


@func
def held_in(place: Vec4, size: Vec4, point: Vec3) -> Vec3:
    """The nearest point that is within a lattice. `place` and `size` are its header."""
    return qd.math.clamp(point, place.xyz, place.xyz + place.w * (size.xyz - 1.001))


@func
def entry_of(size: Vec4, point: Int3) -> int:
    counts = qd.cast(size, qd.i32)
    return counts.w + (point.x * counts.y + point.y) * counts.z + point.z


@func
def interpolated(values: Static, place: Vec4, size: Vec4, point: Vec3) -> Static:
    steps = (held_in(place, size, point) - place.xyz) / place.w
    base = qd.cast(steps, qd.i32)
    total = 0.0 * values[0]
    for corner in range(8):
        total += corner_weight(steps - base, corner) * values[entry_of(size, base + corner_offset(corner))]
    return total


@func
def distance_at(values: Static, place: Vec4, size: Vec4, point: Vec3) -> float:
    """Beyond the band it is rough."""
    return interpolated(values, place, size, point) + (point - held_in(place, size, point)).norm()

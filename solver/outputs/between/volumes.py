"""Gas between two frames. Both are carried to the moment by their velocity, and then blended:

    value(x) = (1 − s) A(x − s u) + s B(x + (1 − s) u)

with u the way of a frame. They are read through a quadratic B-spline, which blurs alike wherever it falls between the
voxels. Linear interpolation would leave whole frames sharper than those between, and the smoke would pulse.
"""

from dataclasses import dataclass

import numpy as np
import quadrants as qd

from ...grid import boxes
from ...grid.layout import corner_offset, corner_weight
from ...runtime import kernels
from ...runtime.kernels import Int3, Int3s, Ints, Vec3, Vec4, Vec4s, both, func, kernel, uploaded, zeros
from ...scene.frames import Volume

Grids = dict[str, Volume]

_SCALARS = ("density", "temperature", "flame")
_FAINTEST = 1e-3


@dataclass(frozen=True)
class Leaves:
    """One frame's. Leaf 0 is empty."""

    rows: Int3s
    """Over y and z, from the `box`'s corner: where the row begins in `table`, its first x, and its length."""
    table: Ints
    box: Int3s
    """The first leaf's place, and the number along each axis."""


def _leaves_at(places: np.ndarray) -> Leaves:
    low = places.min(axis=0) if len(places) else np.zeros(3, int)
    size = (places - low).max(axis=0, initial=0) + 1
    row, first, last = (places - low)[:, 1:] @ [1, size[1]], *np.tile([[1 << 20], [-(1 << 20)]], size[1] * size[2])
    np.minimum.at(first, row, places[:, 0])
    np.maximum.at(last, row, places[:, 0])
    lengths = np.maximum(last - first + 1, 0)
    starts, table = lengths.cumsum() - lengths, np.zeros(lengths.sum(), int)
    table[starts[row] + places[:, 0] - first[row]] = np.arange(1, len(places) + 1)
    return Leaves(
        uploaded(Int3, np.column_stack([starts, first, lengths])),
        uploaded(qd.i32, table),
        uploaded(Int3, np.array([low, size])),
    )


def _distinct(places: np.ndarray) -> np.ndarray:
    low = places.min(axis=0, initial=0)
    across = (places - low).max(axis=0, initial=0) + 1
    return boxes.places_of(boxes.joined(boxes.keys_of(places - low, across)), across) + low


def _layers(grids: Grids, places: np.ndarray) -> dict[str, np.ndarray]:
    """On these sorted leaves, as leaves × 512 × 4: the scalars side by side, and each vector with its weight."""
    layers = {"scalars": np.zeros((len(places), 512, 4), np.float32)}
    low, across = places.min(axis=0, initial=0), np.ptp(np.vstack([places, [0, 0, 0]]), axis=0) + 1
    for name, grid in grids.items():
        leaves = np.searchsorted(boxes.keys_of(places - low, across), boxes.keys_of(grid.origins // 8 - low, across))
        if name in _SCALARS:
            layers["scalars"][leaves, :, _SCALARS.index(name)] = grid.values
        else:
            layers[name] = np.zeros(layers["scalars"].shape, np.float32)
            layers[name][leaves] = np.concatenate([grid.values, grid.active[..., None]], axis=-1)
    if "color" in layers:
        layers["color"] *= layers["scalars"][..., :1] + 0.01 * _FAINTEST
    return layers


def _places(*frames: Grids) -> np.ndarray:
    return _distinct(np.vstack([grid.origins // 8 for grids in frames for grid in grids.values()]))


def _volumes(like: Grids, places: np.ndarray, layers: dict[str, np.ndarray], speed: float) -> list[Volume]:
    scalars, made = layers["scalars"], []
    is_seen = scalars.max(axis=-1) > _FAINTEST
    for name, grid in like.items():
        if name in _SCALARS:
            values = scalars[..., _SCALARS.index(name)]
            active = values > _FAINTEST
        else:
            values = (
                layers[name][..., :3] / np.maximum(layers[name][..., 3:], 1e-20) * (speed if name == "velocity" else 1)
            )
            active = (layers[name][..., 3] > 0) & is_seen.any(axis=1, keepdims=True)
        made.append(Volume(name, grid.to_world, 8 * places, values, active))
    return made


def faded(first: Grids, second: Grids, share: float, speed: float = 1.0) -> list[Volume]:
    """From one frame to another where they stand. Velocities are multiplied by the `speed`."""
    places = _places(first, second)
    one, other = _layers(first, places), _layers(second, places)
    mixed = {name: (1 - share) * one[name] + share * other.get(name, one[name]) for name in one}
    return _volumes(first, places, mixed, speed)


class Pair:
    """Two frames on the device, `seconds` apart."""

    def __init__(self, first: Grids, second: Grids, seconds: float) -> None:
        self._like, self._frames = first, []
        self._to_voxels = seconds * np.linalg.inv(first["velocity"].to_world[:3, :3])
        for grids in (first, second):
            layers = _layers(grids, places := _places(grids))
            flow = layers["velocity"]
            ways = flow[..., :3].sum(axis=1) / np.maximum(flow[..., 3:].sum(axis=1), 1) @ self._to_voxels.T
            arrays = {
                name: uploaded(Vec4, np.vstack([np.zeros((512, 4), np.float32), rows.reshape(-1, 4)]))
                for name, rows in layers.items()
            }
            self._frames.append((places, ways, _leaves_at(places), arrays))

    def at(self, share: float, speed: float) -> list[Volume]:
        (one, forth, leaves, arrays), (other, back, later_leaves, later) = self._frames
        moved = np.vstack([one + share * forth / 8, other - (1 - share) * back / 8])
        corners = np.floor(moved + np.indices((2, 2, 2)).reshape(3, -1).T[:, None] * 0.99).reshape(-1, 3)
        places = _distinct(np.vstack([one, other, corners.astype(int)]))
        count, origins, layers = 512 * len(places), uploaded(Int3, 8 * places), {}
        flow, result = zeros(Vec4, count), zeros(Vec4, count)
        pair = leaves, arrays["velocity"], later_leaves, later["velocity"]
        _find_flow(*pair, origins, count, share, *self._to_voxels, flow)
        layers["velocity"] = kernels.read(flow, count).reshape(-1, 512, 4)
        for name in arrays.keys() - {"velocity"}:
            pair = leaves, arrays[name], later_leaves, later.get(name, later["scalars"])
            _blend(*pair, origins, count, share, *self._to_voxels, flow, result)
            layers[name] = kernels.read(result, count).reshape(-1, 512, 4)
        return _volumes(self._like, places, layers, speed)


@func
def _index(leaves: Leaves, voxel: Int3) -> int:
    place, size, leaf = (voxel >> 3) - leaves.box[0], leaves.box[1], 0
    if both(place.min() >= 0, (size - place).min() > 0):
        start, first, length = leaves.rows[place.y + size.y * place.z]
        if 0 <= (voxel.x >> 3) - first < length:
            leaf = leaves.table[start + (voxel.x >> 3) - first]
    return 512 * leaf + (voxel & 7).dot(Int3(1, 8, 64))


@func
def _linear(leaves: Leaves, values: Vec4s, point: Vec3) -> Vec4:
    base, total = qd.floor(point, qd.i32), Vec4(0.0)
    for corner in range(8):
        total += corner_weight(point - base, corner) * values[_index(leaves, base + corner_offset(corner))]
    return total


@func
def _spline(leaves: Leaves, values: Vec4s, point: Vec3) -> Vec4:
    middle, total = qd.floor(point + 0.5, qd.i32), Vec4(0.0)
    off = point - middle
    low, high = 0.5 * (0.5 - off) ** 2, 0.5 * (0.5 + off) ** 2
    for row in range(9):
        step = Int3(0, row % 3 - 1, row // 3 - 1)
        weights = qd.select(step < 0, low, qd.select(step > 0, high, 1.0 - low - high))
        centre = _index(leaves, middle + step)
        left, right = centre - 1, centre + 1
        if middle.x & 7 == 0:
            left = _index(leaves, middle + step - Int3(1, 0, 0))
        if middle.x & 7 == 7:
            right = _index(leaves, middle + step + Int3(1, 0, 0))
        total += weights.y * weights.z * (low.x * values[left] + weights.x * values[centre] + high.x * values[right])
    return total


@func
def _voxel(origins: Int3s, i: int) -> Vec3:
    return qd.cast(origins[i >> 9] + Int3(i & 7, (i >> 3) & 7, (i >> 6) & 7), qd.f32)


@func
def _way(flow: Vec4, x: Vec3, y: Vec3, z: Vec3) -> Vec3:
    """In voxels a frame, by the matrix with these rows."""
    return Vec3(x.dot(flow.xyz), y.dot(flow.xyz), z.dot(flow.xyz)) / qd.max(flow.w, 1e-6)


@kernel
def _find_flow(
    one: Leaves,
    earlier: Vec4s,
    other: Leaves,
    later: Vec4s,
    origins: Int3s,
    count: int,
    share: float,
    x: Vec3,
    y: Vec3,
    z: Vec3,
    flow: Vec4s,
) -> None:
    """The velocity of the gas that passes each voxel, and its weight, by fixed-point iteration."""
    for i in range(count):
        point, found = _voxel(origins, i), Vec4(0.0)
        for _round in range(2):
            way = _way(found, x, y, z)
            found = (1.001 - share) * _linear(one, earlier, point - share * way)
            found += (0.001 + share) * _linear(other, later, point + (1.0 - share) * way)
        flow[i] = found


@kernel
def _blend(
    one: Leaves,
    earlier: Vec4s,
    other: Leaves,
    later: Vec4s,
    origins: Int3s,
    count: int,
    share: float,
    x: Vec3,
    y: Vec3,
    z: Vec3,
    flow: Vec4s,
    result: Vec4s,
) -> None:
    for i in range(count):
        point, way = _voxel(origins, i), _way(flow[i], x, y, z)
        before, after = _spline(one, earlier, point - share * way), _spline(other, later, point + (1.0 - share) * way)
        result[i] = qd.math.mix(before, after, share)

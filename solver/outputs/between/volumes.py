"""Gas between two frames. Both are carried to the moment by their velocity, and then blended:

    value(x) = (1 − s) A(x − s u) + s B(x + (1 − s) u)

with u the way of a frame. They are read through a quadratic B-spline, which blurs alike wherever it falls between the
voxels. Linear interpolation would leave whole frames sharper than those between, and the smoke would pulse.
"""

import numpy as np
import quadrants as qd

from ...grid.leaves import (
    FAINTEST,
    SCALARS,
    Grids,
    Leaves,
    distinct,
    index_in,
    layers_of,
    leaves_at,
    places_of,
    trilinear,
    uploaded_layer,
    voxel_at,
)
from ...runtime import kernels
from ...runtime.kernels import Int3, Int3s, Vec3, Vec4, Vec4s, func, kernel, uploaded, zeros
from ...scene.frames import Volume


def _volumes(like: Grids, places: np.ndarray, layers: dict[str, np.ndarray], speed: float) -> list[Volume]:
    scalars, made = layers["scalars"], []
    is_seen = scalars.max(axis=-1) > FAINTEST
    for name, grid in like.items():
        if name in SCALARS:
            values = scalars[..., SCALARS.index(name)]
            active = values > FAINTEST
        else:
            values = (
                layers[name][..., :3] / np.maximum(layers[name][..., 3:], 1e-20) * (speed if name == "velocity" else 1)
            )
            values = values if grid.values.ndim == 3 else values[..., 0]
            active = (layers[name][..., 3] > 0) & is_seen.any(axis=1, keepdims=True)
        made.append(Volume(name, grid.to_world, 8 * places, values, active))
    return made


def faded(first: Grids, second: Grids, share: float, speed: float = 1.0) -> list[Volume]:
    """From one frame to another where they stand. Velocities are multiplied by the `speed`."""
    places = places_of(first, second)
    one, other = layers_of(first, places), layers_of(second, places)
    mixed = {name: (1 - share) * one[name] + share * other.get(name, one[name]) for name in one}
    return _volumes(first, places, mixed, speed)


class Pair:
    """Two frames on the device, `seconds` apart."""

    def __init__(self, first: Grids, second: Grids, seconds: float) -> None:
        self._like, self._frames = first, []
        self._to_voxels = seconds * np.linalg.inv(first["velocity"].to_world[:3, :3])
        for grids in (first, second):
            layers = layers_of(grids, places := places_of(grids))
            flow = layers["velocity"]
            ways = flow[..., :3].sum(axis=1) / np.maximum(flow[..., 3:].sum(axis=1), 1) @ self._to_voxels.T
            arrays = {name: uploaded_layer(layer) for name, layer in layers.items()}
            self._frames.append((places, ways, leaves_at(places), arrays))

    def at(self, share: float, speed: float) -> list[Volume]:
        (one, forth, leaves, arrays), (other, back, later_leaves, later) = self._frames
        moved = np.vstack([one + share * forth / 8, other - (1 - share) * back / 8])
        corners = np.floor(moved + np.indices((2, 2, 2)).reshape(3, -1).T[:, None] * 0.99).reshape(-1, 3)
        places = distinct(np.vstack([one, other, corners.astype(int)]))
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
def _spline(leaves: Leaves, values: Vec4s, point: Vec3) -> Vec4:
    middle, total = qd.floor(point + 0.5, qd.i32), Vec4(0.0)
    off = point - middle
    low, high = 0.5 * (0.5 - off) ** 2, 0.5 * (0.5 + off) ** 2
    for row in range(9):
        step = Int3(0, row % 3 - 1, row // 3 - 1)
        weights = qd.select(step < 0, low, qd.select(step > 0, high, 1.0 - low - high))
        centre = index_in(leaves, middle + step)
        left, right = centre - 1, centre + 1
        if middle.x & 7 == 0:
            left = index_in(leaves, middle + step - Int3(1, 0, 0))
        if middle.x & 7 == 7:
            right = index_in(leaves, middle + step + Int3(1, 0, 0))
        total += weights.y * weights.z * (low.x * values[left] + weights.x * values[centre] + high.x * values[right])
    return total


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
        point, found = voxel_at(origins, i), Vec4(0.0)
        for _round in range(2):
            way = _way(found, x, y, z)
            found = (1.001 - share) * trilinear(one, earlier, point - share * way)
            found += (0.001 + share) * trilinear(other, later, point + (1.0 - share) * way)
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
        point, way = voxel_at(origins, i), _way(flow[i], x, y, z)
        before, after = _spline(one, earlier, point - share * way), _spline(other, later, point + (1.0 - share) * way)
        result[i] = qd.math.mix(before, after, share)

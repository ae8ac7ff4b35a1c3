"""A baked frame's grids on the device, as the leaves of 8×8×8 voxels that its file has."""

from dataclasses import dataclass

import numpy as np
import quadrants as qd

from ..runtime.kernels import Array, Int3, Int3s, Ints, Static, Vec3, Vec4, Vec4s, both, func, uploaded
from ..scene.frames import Volume
from . import boxes
from .layout import corner_offset, corner_weight

Grids = dict[str, Volume]

SCALARS = ("density", "temperature", "flame", "scatter")
FAINTEST = 1e-3


@dataclass(frozen=True)
class Leaves:
    """One frame's. Leaf 0 is empty."""

    rows: Int3s
    """Over y and z, from the `box`'s corner: where the row begins in `table`, its first x, and its length."""
    table: Ints
    box: Int3s
    """The first leaf's place, and the number along each axis."""


def leaves_at(places: np.ndarray) -> Leaves:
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


def distinct(places: np.ndarray) -> np.ndarray:
    low = places.min(axis=0, initial=0)
    across = (places - low).max(axis=0, initial=0) + 1
    return boxes.places_of(boxes.joined(boxes.keys_of(places - low, across)), across) + low


def places_of(*frames: Grids) -> np.ndarray:
    """Of all their leaves, sorted."""
    return distinct(np.vstack([grid.origins // 8 for grids in frames for grid in grids.values()]))


def layers_of(grids: Grids, places: np.ndarray) -> dict[str, np.ndarray]:
    """On these sorted leaves, as leaves × 512 × 4: the "scalars" side by side, and each other grid with its weight."""
    layers = {"scalars": np.zeros((len(places), 512, 4), np.float32)}
    low, across = places.min(axis=0, initial=0), np.ptp(np.vstack([places, [0, 0, 0]]), axis=0) + 1
    for name, grid in grids.items():
        leaves = np.searchsorted(boxes.keys_of(places - low, across), boxes.keys_of(grid.origins // 8 - low, across))
        if name in SCALARS:
            layers["scalars"][leaves, :, SCALARS.index(name)] = grid.values
        else:
            layers[name] = np.zeros(layers["scalars"].shape, np.float32)
            layers[name][leaves, :, :3] = grid.values if grid.values.ndim == 3 else grid.values[..., None]
            layers[name][leaves, :, 3] = grid.active
    if "color" in layers:
        layers["color"] *= layers["scalars"][..., :1] + 0.01 * FAINTEST
    return layers


def uploaded_layer(layer: np.ndarray) -> Array:
    return uploaded(Vec4, np.vstack([np.zeros((512, 4), np.float32), layer.reshape(-1, 4)]))


@func
def voxel_at(origins: Int3s, i: int) -> Vec3:
    """The voxel of that number, in leaves that begin at the `origins`."""
    return qd.cast(origins[i >> 9] + Int3(i & 7, (i >> 3) & 7, (i >> 6) & 7), qd.f32)


@func
def index_in(leaves: Leaves, voxel: Int3) -> int:
    """Below 512 if the voxel is in no leaf."""
    place, size, leaf = (voxel >> 3) - leaves.box[0], leaves.box[1], 0
    if both(place.min() >= 0, (size - place).min() > 0):
        start, first, length = leaves.rows[place.y + size.y * place.z]
        if 0 <= (voxel.x >> 3) - first < length:
            leaf = leaves.table[start + (voxel.x >> 3) - first]
    return 512 * leaf + (voxel & 7).dot(Int3(1, 8, 64))


@func
def corners_round(leaves: Leaves, point: Vec3) -> Static:
    """The indices of the eight voxels round a point. Most points have them all in one leaf."""
    base = qd.floor(point, qd.i32)
    corners = index_in(leaves, base) + qd.Vector([0, 1, 8, 9, 64, 65, 72, 73])
    if (base & 7).max() == 7:
        for corner in qd.static(range(1, 8)):
            corners[corner] = index_in(leaves, base + corner_offset(corner))
    return corners


@func
def mixed(values: Vec4s, corners: Static, point: Vec3) -> Vec4:
    total = Vec4(0.0)
    for corner in qd.static(range(8)):
        total += corner_weight(point - qd.floor(point), corner) * values[corners[corner]]
    return total


@func
def trilinear(leaves: Leaves, values: Vec4s, point: Vec3) -> Vec4:
    return mixed(values, corners_round(leaves, point), point)

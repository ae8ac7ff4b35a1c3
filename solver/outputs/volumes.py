"""A liquid's volumes: its velocity, for Geometry Nodes and other programs, and its mist. No kernels."""

from dataclasses import replace

import numpy as np

from ..grid import boxes
from ..scene.frames import Points, Volume
from ..scene.limits import PARTICLES_PER_CELL
from ..scene.motion import affine
from ..scene.space import Space

# So that no cell beside the domain has a negative place.
_MARGIN = 8
_BLUR = np.array([1, 2, 3, 2, 1]) / 9
# The share of light that a cell of mist stops, below which it is left out.
_FAINT = 0.002


def volumes_of(positions: np.ndarray, velocities: np.ndarray, space: Space) -> list[Volume]:
    """From particles in grid space: "density", the share of each cell that is liquid, and "velocity". That reaches
    a cell beyond the liquid, so that it does not fade at the surface."""
    across = np.array(space.cells) + 2 * _MARGIN
    rows = np.column_stack([velocities @ space.to_world[:3, :3].T, np.ones(len(positions))])
    cells, own = _summed(boxes.keys_of(positions.astype(int) + _MARGIN, across), rows)
    keys, around = cells, own
    for stride in (1, across[0], across[0] * across[1]):
        keys, around = _summed(np.concatenate([keys - stride, keys, keys + stride]), np.tile(around, (3, 1)))
    wet, counts = np.searchsorted(keys, cells), np.zeros(len(keys))
    around[wet], counts[wet] = own, own[:, 3]

    density = _volume("density", keys, np.minimum(counts / PARTICLES_PER_CELL, 1), across, space)
    velocity = _volume("velocity", keys, around[:, :3] / around[:, 3:], across, space)
    return [replace(density, active=density.values > 0), velocity]


def mist_of(mist: Points, space: Space) -> Volume:
    """From points in grid space with an `area`: how much light it stops, in 1/m."""
    across = np.array(space.cells) + 2 * _MARGIN
    keys, areas = _summed(boxes.keys_of(mist.positions.astype(int) + _MARGIN, across), mist.attributes["area"])
    for stride in (1, across[0], across[0] * across[1]):
        keys, areas = _summed((keys + stride * np.arange(-2, 3)[:, None]).ravel(), np.outer(_BLUR, areas).ravel())
        keys, areas = keys[areas > _FAINT], areas[areas > _FAINT]
    return _volume("mist", keys, (areas - _FAINT) / space.cell_size, across, space)


def _volume(name: str, keys: np.ndarray, values: np.ndarray, across: np.ndarray, space: Space) -> Volume:
    places = boxes.places_of(keys, across)
    leaves, leaf = np.unique(boxes.keys_of(places >> 3, across), return_inverse=True)
    voxels, origins = (leaf, (places & 7) @ [1, 8, 64]), 8 * boxes.places_of(leaves, across) - _MARGIN
    filled, active = np.zeros((len(leaves), 512, *values.shape[1:]), np.float32), np.zeros((len(leaves), 512), bool)
    filled[voxels], active[voxels] = values, True
    return Volume(name, space.to_world @ affine(np.eye(3), np.full(3, 0.5)), origins, filled, active)


def _summed(keys: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    order = np.argsort(keys, kind="stable")
    firsts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    return keys[order[firsts]], np.add.reduceat(rows[order], firsts) if len(keys) else rows

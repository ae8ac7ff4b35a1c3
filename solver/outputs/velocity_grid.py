"""A liquid's velocity as a volume, for Geometry Nodes and other programs. No kernels."""

import numpy as np

from ..grid import boxes
from ..scene.frames import Volume
from ..scene.limits import PARTICLES_PER_CELL
from ..scene.motion import affine
from ..scene.space import Space

# So that no cell beside the domain has a negative place.
_MARGIN = 8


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

    places = boxes.places_of(keys, across)
    leaves, leaf = np.unique(boxes.keys_of(places >> 3, across), return_inverse=True)
    voxels, origins = (leaf, (places & 7) @ [1, 8, 64]), 8 * boxes.places_of(leaves, across) - _MARGIN
    density, velocity = np.zeros((len(leaves), 512), np.float32), np.zeros((len(leaves), 512, 3), np.float32)
    active = np.zeros(density.shape, bool)
    density[voxels], velocity[voxels], active[voxels] = (
        np.minimum(counts / PARTICLES_PER_CELL, 1),
        around[:, :3] / around[:, 3:],
        True,
    )
    to_world = space.to_world @ affine(np.eye(3), np.full(3, 0.5))
    return [
        Volume("density", to_world, origins, density, density > 0),
        Volume("velocity", to_world, origins, velocity, active),
    ]


def _summed(keys: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    order = np.argsort(keys, kind="stable")
    firsts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    return keys[order[firsts]], np.add.reduceat(rows[order], firsts) if len(keys) else rows

"""The voxels that an emitter, an outflow or a stroke covers."""

import math
from dataclasses import dataclass

import numpy as np

from ..forces.strokes import Dab
from ..geometry import lattice
from ..geometry.bodies import Body, own_velocity
from ..geometry.space import Space

_MOST_POSES = 12
_SHEET_LAYERS = 3
# The most voxels along a box, which one thread walks.
_BOX = 16


@dataclass(frozen=True)
class Stamp:
    rows: np.ndarray
    """For each voxel: x, y, z, the share that is covered, and the body's own velocity in cells a second."""
    boxes: np.ndarray
    """The first and last voxel of boxes that hold them all."""
    size: float
    """The body's typical width, in cells."""


def stamp_of_dab(dab: Dab, counts: np.ndarray, per_cell: np.ndarray) -> Stamp:
    """In a flat grid only x and y count, so the dab is round wherever it is along z."""
    axes = 2 if counts[2] == 1 else 3
    low = np.clip((np.minimum(dab.start, dab.end) - dab.radius) * per_cell, 0, counts).astype(int)
    high = np.clip((np.maximum(dab.start, dab.end) + dab.radius) * per_cell + 1, 0, counts).astype(int)
    low[axes:], high[axes:] = 0, 1
    voxels = np.indices(high - low).reshape(3, -1).T + low
    cover = dab.cover(((voxels + 0.5) / per_cell)[:, :axes])
    rows = np.column_stack([voxels, cover, np.zeros(voxels.shape)])[cover > 0].astype(np.float32)
    firsts = low + _BOX * np.indices(-((low - high) // _BOX)).reshape(3, -1).T
    boxes = np.hstack([firsts, np.minimum(firsts + _BOX, high) - 1])
    return Stamp(rows, boxes if len(rows) else boxes[:0], 2 * dab.radius)


class Stamper:
    """Follows one object. The stamp of one that stands still is made once."""

    def __init__(self, space: Space, per_cell: np.ndarray, *, surface: bool = False) -> None:
        self._space, self._per_cell, self._surface = space, per_cell, surface
        self._latest: tuple[Body, Stamp] | None = None

    def stamp(self, body: Body, start: float, end: float, mesh_duration: float) -> Stamp:
        """All that the body sweeps between two phases, so that a fast one leaves no gaps."""
        if self._latest and body.unchanged_from(self._latest[0]):
            return self._latest[1]
        sides = np.sort(np.ptp(body.at(end), axis=0)) if len(body.kept) else np.zeros(3)
        travel = np.abs(body.at(end) - body.at(start)).max(initial=0.0)
        poses = min(1 + math.floor(travel / max(sides[0] / 4, 1 / self._per_cell[0])), _MOST_POSES)
        shape = np.array(self._space.cells) * self._per_cell
        # Eight samples a voxel soften the edges.
        found = [
            lattice.covered(body, phase, self._space.extent, _SHEET_LAYERS, 2 * self._per_cell, surface=self._surface)
            for phase in np.linspace(end, start, poses, endpoint=False)
        ]
        samples = np.vstack(found)
        if poses > 1:
            samples = np.column_stack(
                np.unravel_index(np.unique(np.ravel_multi_index(tuple(samples.T), 2 * shape)), 2 * shape)
            )
        keys, counts = np.unique(np.ravel_multi_index(tuple(samples.T // 2), shape), return_counts=True)
        voxels = np.column_stack(np.unravel_index(keys, shape))
        velocity = own_velocity(body, (start + end) / 2, (voxels + 0.5) / self._per_cell) / mesh_duration
        blocks = 4 * np.column_stack(
            np.unravel_index(np.unique(np.ravel_multi_index(tuple(voxels.T // 4), shape)), shape)
        )
        rows = np.column_stack([voxels, counts / 8, velocity]).astype(np.float32)
        self._latest = body, Stamp(rows, np.hstack([blocks, blocks + 3]), max(float(sides[1]), 1.0))
        return self._latest[1]

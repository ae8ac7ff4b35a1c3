"""The voxels that an emitter, an outflow or a stroke covers."""

from dataclasses import dataclass

import numpy as np

from ...forces.strokes import Dab
from ...mesh import columns, lattice
from ...mesh.bodies import Body
from ...mesh.paths import Path
from ...scene.space import Space

# In samples: the width of a small piece, and a place for its middle that is on no line of symmetry.
_SMALL = 12
_PLACE = np.array([0.13, 0.29, 0.37])
_SHEET_LAYERS = 3
# The depth of the samples that draw a trail. With only one, a slanted trail would have gaps.
_SKIN = 2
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
        self._per_cell, self._surface = per_cell, surface
        self._shape = np.array(space.cells) * per_cell
        self._latest: tuple[Body, Stamp] | None = None

    def stamp(self, path: Path, start: float, end: float, mesh_duration: float) -> Stamp:
        """All that a body sweeps between two phases, so that a fast one leaves no gaps."""
        body, shape = path.body, self._shape
        if self._latest and body.unchanged_from(self._latest[0]):
            return self._latest[1]
        # Eight samples a voxel soften the edges.
        samples, paces = lattice.merged([self._swept(path, *span) for span in path.spans(start, end)[::-1]])
        keys, first, counts = np.unique(
            lattice.keys_of(lattice.points_of(samples, 2 * shape) >> 1, shape), return_index=True, return_counts=True
        )
        voxels = lattice.points_of(keys, shape)
        velocity = np.zeros(voxels.shape) if path.still else paces[first] / mesh_duration
        blocks = 4 * lattice.points_of(np.unique(lattice.keys_of(voxels // 4, shape)), shape)
        rows = np.column_stack([voxels, counts / 8, velocity]).astype(np.float32)
        width = float(np.sort(np.ptp(body.at(end), axis=0))[1]) if len(body.kept) else 0.0
        self._latest = body, Stamp(rows, np.hstack([blocks, blocks + 3]), max(width, 1.0))
        return self._latest[1]

    def _swept(self, path: Path, start: float, end: float) -> tuple[np.ndarray, np.ndarray]:
        """The keys of the samples that a body covers within a leg and, if it moves, its velocities in cells a frame.

        It is laid out where it ends, and the samples on its trailing side are then drawn back along their way.
        """
        shells, leg, per_cell = path.body.shells, path.leg((start + end) / 2), 2 * self._per_cell
        vertices, paces, shape = per_cell * leg.at(end) - 0.5, leg.pace((start + end) / 2), 2 * self._shape
        if path.still:
            return lattice.cover(shells, vertices, paces[:, :0], shape, _SHEET_LAYERS, surface=self._surface)
        # A small piece always gets the same place among the samples, or their number would flicker.
        low, high = shells.boxes(vertices)
        small = np.sort(high - low, axis=1)[:, 1:2] < _SMALL
        vertices -= (small * (((low + high) / 2 - _PLACE + 0.5) % 1 - 0.5))[shells.piece]
        # What has just left the domain has a trail in it too.
        margin = np.ceil(path.top_pace * (end - start) * per_cell).astype(int) + 1
        wider = shape + 2 * margin
        keys, paces = lattice.cover(shells, vertices + margin, paces, wider, _SHEET_LAYERS, surface=self._surface)
        back = paces.T * ((start - end) * per_cell).astype(np.float32)[:, None]
        steps = np.maximum.reduce(np.abs(back, order="C"))
        behind = keys + lattice.keys_of(np.rint(back * (_SKIN / np.maximum(steps, 1e-6))).T, wider)
        trailing = np.flatnonzero((steps > 0.5) & (keys.take(np.searchsorted(keys, behind), mode="clip") != behind))
        counts = np.rint(steps[trailing]).astype(int)
        run, step = columns.runs(counts)
        drawn = trailing[run]
        points = lattice.points_of(np.concatenate([keys, keys[drawn]]), wider) - margin
        points[len(keys) :] += np.rint(back[:, drawn] * ((step + 1) / counts[run])).T.astype(int)
        inside = lattice.within(points, shape)
        return lattice.keys_of(points, shape)[inside], np.vstack([paces, paces[drawn]]).compress(inside, axis=0)

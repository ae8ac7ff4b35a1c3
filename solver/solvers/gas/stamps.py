"""The voxels that an emitter, an outflow or a stroke covers."""

from dataclasses import dataclass

import numpy as np

from ...forces.strokes import Dab
from ...mesh import columns, lattice
from ...mesh.bodies import Body
from ...mesh.normals import fronts, vertex_normals
from ...mesh.paths import Path
from ...mesh.topology import area_vectors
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
    """For each voxel: x, y, z, the share that is covered, and the velocity that it adds, in cells a second."""
    boxes: np.ndarray
    """The first and last voxel of boxes that hold them all."""
    size: float
    """The body's typical width, in cells."""
    swelling: float = 0.0
    """The cells a second of gas that a voxel gives off, if it is covered whole."""


@dataclass(frozen=True, eq=False)
class Giving:
    """What an emitter's stamp has besides its shape."""

    inherited: float = 0.0
    """The share of the body's own motion."""
    normal_speed: float = 0.0
    weights: np.ndarray | None = None
    """Of the vertices of the body's mesh."""

    def is_same_as(self, other: "Giving") -> bool:
        return self.normal_speed == other.normal_speed and self.weights is other.weights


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
        self._latest: tuple[Body, Stamp, Giving] | None = None

    def stamp(self, path: Path, start: float, end: float, mesh_duration: float, giving: Giving) -> Stamp:
        """All that a body sweeps between two phases, so that a fast one leaves no gaps.

        Pressure would take a velocity away that points outwards all round. So only a body that faces one way gives its
        normal speed as a velocity, and any other swells by as much.
        """
        body, shape = path.body, self._shape
        if self._latest and body.unchanged_from(self._latest[0]) and giving.is_same_as(self._latest[2]):
            return self._latest[1]
        # Eight samples a voxel soften the edges.
        has_speed = bool(giving.normal_speed and len(body.kept))
        faces_one_way = has_speed and bool(fronts(body, end).all())
        extras = [np.empty((len(body.kept), 0)), *([vertex_normals(body, end)] if faces_one_way else [])]
        extras += [] if giving.weights is None else [giving.weights[body.kept, None]]
        samples, values = lattice.merged(
            [self._swept(path, *span, np.hstack(extras)) for span in path.spans(start, end)[::-1]]
        )
        owners = lattice.keys_of(lattice.points_of(samples, 2 * shape) >> 1, shape)
        keys, first, owner, counts = np.unique(owners, return_index=True, return_inverse=True, return_counts=True)
        voxels = lattice.points_of(keys, shape)
        own, cover = values[first], counts / 8
        velocity = np.zeros(voxels.shape) if path.still else giving.inherited / mesh_duration * own[:, :3]
        if faces_one_way:
            velocity += giving.normal_speed * own[:, 3 * (not path.still) :][:, :3]
        swelling = 0.0
        if has_speed and not faces_one_way and len(cover):
            area = np.linalg.norm(area_vectors(body.at(end), body.surface), axis=1).sum()
            swelling = giving.normal_speed * self._share_within(body.at(end)) * float(area / cover.sum())
        if giving.weights is not None:
            cover = np.bincount(owner, values[:, -1].clip(0, 1), len(keys)) / 8
        blocks = 4 * lattice.points_of(np.unique(lattice.keys_of(voxels // 4, shape)), shape)
        rows = np.column_stack([voxels, cover, velocity]).astype(np.float32)
        width = float(np.sort(np.ptp(body.at(end), axis=0))[1]) if len(body.kept) else 0.0
        self._latest = body, Stamp(rows, np.hstack([blocks, blocks + 3]), max(width, 1.0), swelling), giving
        return self._latest[1]

    def _share_within(self, vertices: np.ndarray) -> float:
        """About that of a body's box which is in the domain."""
        low, high = vertices.min(axis=0) - 0.5, vertices.max(axis=0) + 0.5
        return float(np.prod((np.minimum(high, self._shape / self._per_cell) - np.maximum(low, 0)) / (high - low)))

    def _swept(self, path: Path, start: float, end: float, extras: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The keys of the samples that a body covers within a leg and their values: its velocities in cells a frame
        if it moves, and then the `extras` of its vertices.

        It is laid out where it ends, and the samples on its trailing side are then drawn back along their way.
        """
        shells, leg, per_cell = path.body.shells, path.leg((start + end) / 2), 2 * self._per_cell
        vertices, paces, shape = per_cell * leg.at(end) - 0.5, leg.pace((start + end) / 2), 2 * self._shape
        if path.still:
            return lattice.cover(shells, vertices, extras, shape, _SHEET_LAYERS, surface=self._surface)
        # A small piece always gets the same place among the samples, or their number would flicker.
        low, high = shells.boxes(vertices)
        small = np.sort(high - low, axis=1)[:, 1:2] < _SMALL
        vertices -= (small * (((low + high) / 2 - _PLACE + 0.5) % 1 - 0.5))[shells.piece]
        # What has just left the domain has a trail in it too.
        margin = np.ceil(path.top_pace * (end - start) * per_cell).astype(int) + 1
        wider = shape + 2 * margin
        keys, paces = lattice.cover(
            shells, vertices + margin, np.hstack([paces, extras]), wider, _SHEET_LAYERS, surface=self._surface
        )
        back = paces[:, :3].T * ((start - end) * per_cell).astype(np.float32)[:, None]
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

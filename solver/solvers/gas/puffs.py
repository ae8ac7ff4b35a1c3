"""Gas from points: each raises the content of the voxels in its capsule (sources/capsules.py)."""

import numpy as np
import quadrants as qd

from ...colliders.cut_cells import CutCells
from ...colliders.face_fractions import FaceFractions
from ...colliders.solids import Solids
from ...grid.layout import Grid, index_of
from ...grid.noise import WAVELENGTH
from ...runtime.kernels import Array, Int3, Ints, Vec3s, Vec4, Vec4s, kernel
from ...runtime.timing import timed
from ...sources.capsules import AMOUNTS, COLOUR, MOTION, ROWS, Capsules
from ...sources.sweeping import UploadedCapsules, lattice_box, radius_of, rows_of_slab, share_along, swept
from .emit import ask_for, given, is_open, lumps_at, noise_frame
from .fields import Fields
from .stamps import Stamp
from .uploads import ROW, UploadedStamp
from .voxels import DENSITY, Tiles, Voxels, locate, voxel_counts, voxels_per_cell

# In voxels. A thinner trail would flicker as it passes between their centres.
_THINNEST = 1.0


class Puffs:
    """One emitter's."""

    def __init__(self, voxels: Voxels) -> None:
        self._voxels, self._uploaded = voxels, UploadedCapsules()
        self.room = UploadedStamp()
        """Its boxes hold all the voxels that the points reach in this frame."""

    @timed("emit")
    def follow(self, capsules: Capsules) -> None:
        if self._uploaded.take(capsules):
            corners = np.hstack([capsules.low, capsules.high]) * np.tile(self._voxels.per_cell, 2)
            boxes = np.clip(corners, 0, np.tile(self._voxels.counts - 1, 2)).astype(np.int32)
            self.room.holding(Stamp(np.empty((0, ROW), np.float32), boxes, max(capsules.width, 1.0)))

    @timed("emit")
    def emit(
        self,
        fields: Fields,
        solids: Solids,
        noise: Array,
        span: tuple[float, float],
        roughness: float,
        ignition: float,
        clock: tuple[float, float],
        made: Ints,
        number: int,
    ) -> None:
        """As `emit.emit` does for a stamp, between two phases. The `clock` is the time and the cell size."""
        voxels, uploaded = self._voxels, self._uploaded
        walls = solids.grid, voxels.tiles, solids.cut_cells, solids.fractions
        layers = voxels.content, voxels.colour or voxels.content, voxels.colour is not None, fields
        lumps = noise, noise_frame(self.room.stamp.size, *clock), roughness, ignition
        _emit(*walls, uploaded.rows, uploaded.count, *span, *layers, *lumps, made, number)


@kernel
def _emit(
    grid: Grid,
    tiles: Tiles,
    cut_cells: CutCells,
    fractions: FaceFractions,
    rows: Vec4s,
    parts: int,
    start: float,
    end: float,
    content: Vec4s,
    colour: Vec4s,
    is_coloured: int,
    fields: Fields,
    noise: Vec3s,
    frame: Vec4,
    roughness: float,
    ignition: float,
    made: Ints,
    number: int,
) -> None:
    """Capsules overlap, so the content is raised atomically, and each adds its colour to as much as it has raised."""
    total = 0
    for part in range(parts):
        one, other, acts = swept(rows, part, start, end)
        block, radius = voxels_per_cell(tiles), qd.max(radius_of(rows, part), _THINNEST / tiles.detail)
        low, size = lattice_box(one.xyz, other.xyz, radius + 0.5 / tiles.detail, block, voxel_counts(tiles))
        begin, finish = rows_of_slab(rows, part, size)
        for row in range(begin, qd.select(acts, finish, begin)):
            for x in range(size.x):
                voxel = low + Int3(x, row % size.y, row // size.y)
                point = (voxel + 0.5) / block
                off = point - qd.math.mix(one.xyz, other.xyz, share_along(one.xyz, other.xyz, point))
                cover = qd.min((radius - off.norm()) * tiles.detail + 0.5, 1.0)
                if cover > 0.0:  # noqa: SIM102  (`and` has no short cut)
                    if is_open(grid, tiles, cut_cells, fractions, voxel):
                        lumps, index = lumps_at(tiles, noise, frame, voxel), locate(tiles, voxel)
                        # Lumps that are wider than a trail would cut it into beads.
                        uneven = roughness * qd.min(1.5 * radius * frame.w / WAVELENGTH, 1.0) ** 2
                        wanted = cover * given(rows[ROWS * part + AMOUNTS].xyz, lumps, uneven, ignition)
                        for k in qd.static(range(3)):
                            gained = wanted[k] - qd.atomic_max(content[index][k], wanted[k])
                            if qd.static(k == DENSITY):  # noqa: SIM102
                                if is_coloured and gained > 0.0:
                                    qd.atomic_add(colour[index], gained * rows[ROWS * part + COLOUR])
                        cell = index_of(grid, voxel // block)
                        ask_for(tiles, fields, cell, cover, rows[ROWS * part + MOTION].xyz, 0.3 * roughness, lumps)
                        total += 1
    made[number] = made[number] + total

"""Liquid that fills a sealed vessel, whose walls change its room.

No pressure can stop a keyed wall. One that moves in squeezes the liquid, which the artist is told of. One that moves
out leaves the liquid behind.
"""

import numpy as np
import quadrants as qd

from ...colliders.cut_cells import CUT, CutCells, wall_owner, wall_velocity
from ...colliders.face_fractions import FaceFractions
from ...colliders.solids import Solids
from ...grid.layout import Grid, corner_offset, shifted
from ...grid.runs import Runs, count, span
from ...grid.union_find import AIR
from ...runtime.kernels import Ints, Vec4, Vec4s, clear, kernel, read, zeros
from ...runtime.tally import Tally, note
from .fields import Fields
from .separation import SEPARATED

# Liquid over room, past which it counts as squeezed. Walls that cut cells make the room uncertain by a few hundredths.
SQUEEZED = 1.08
# The share of all that the walls displace which must be left over, before they count as changing the room.
UNBALANCED = 0.1
# Less liquid than this many cells is a drop in a crevice.
LEAST_VOLUME = 4.0


class Vessels:
    def __init__(self, solids: Solids, fields: Fields, colliders: int) -> None:
        self._solids, self._fields = solids, fields
        self.totals = zeros(Vec4, 1)
        """At each sealed region's root: its liquid, its room, and what walls displace in a substep, net and in all."""
        self._squeezing, self._may_squeeze = zeros(qd.i32, colliders), False
        self._released = solids.tiling.tallies.take()

    def follow_walls(self, fluid: Runs, root: Ints, dt: float) -> bool:
        """Count as air the cells that a wall leaves behind, and return whether there are any."""
        solids = self._solids
        if self.totals.shape[0] < solids.grid.size:
            self.totals = solids.tiling.array(Vec4)
        walls, found = (solids.cut_cells, solids.fractions), (self.totals, self._squeezing, self._released)
        _follow_walls(solids.grid, fluid, *walls, self._fields, root, *found, dt)
        self._may_squeeze |= solids.moving
        return solids.moving and self._released.count() > 0

    def squeezing(self) -> list[int]:
        """The colliders that have squeezed liquid since this was last asked."""
        if not self._may_squeeze:
            return []
        self._may_squeeze = False
        found = np.flatnonzero(read(self._squeezing)).tolist()
        if found:
            clear(self._squeezing)
        return found


@kernel
def _follow_walls(
    grid: Grid,
    fluid: Runs,
    cut_cells: CutCells,
    fractions: FaceFractions,
    fields: Fields,
    root: Ints,
    totals: Vec4s,
    squeezing: Ints,
    tally: Tally,
    dt: float,
) -> None:
    for run in range(count(fluid)):
        first, last = span(fluid, run)
        for cell in range(first, last):
            if root[cell] == cell:
                totals[cell] = Vec4(0.0)
    for run in range(count(fluid)):
        first, last = span(fluid, run)
        for cell in range(first, last):
            if root[cell] != AIR:
                displaced = dt * fractions.displaced[cell]
                own = Vec4(fields.volume[cell], fractions.capacity[cell].sum(), displaced, qd.abs(displaced))
                qd.atomic_add(totals[root[cell]], own)
    released = 0
    for run in range(count(fluid)):
        first, last = span(fluid, run)
        for cell in range(first, last):
            if root[cell] != AIR and fractions.displaced[cell] != 0.0:
                volume, capacity, lost, stirred = totals[root[cell]]
                room = capacity - lost
                if fractions.displaced[cell] < 0.0 and -lost > UNBALANCED * stirred and volume < room:
                    fields.liquid_mask[cell], fields.pressure[cell], fields.air[cell] = SEPARATED, 0.0, AIR
                    released += 1
                if (
                    fractions.displaced[cell] > 0.0
                    and lost > UNBALANCED * stirred
                    and volume > qd.max(SQUEEZED * room, LEAST_VOLUME)
                ):
                    for face in range(7):
                        wall = shifted(grid, cell, (2 * (face & 1) - 1) * corner_offset(1 << (face >> 1)))
                        if cut_cells.kind[wall] == CUT and wall_velocity(cut_cells, wall).any():
                            squeezing[wall_owner(cut_cells, wall)] = 1
    note(tally, 0, released)

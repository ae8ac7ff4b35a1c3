"""Which air is trapped.

The domain's walls hold liquid but not air, so air that reaches one is the atmosphere, except behind a floating body.
The rest falls into pockets, and a pocket keeps its volume (solvers/projection/pockets.py). These do not, and count as
atmosphere too:

- the largest one in a sealed vessel, which takes up what an inflow or a piston does to the vessel's room;
- one that touches an outflow;
- the last few cells where liquid strikes a floating body, which as liquid would add to its momentum.

A gap that no air has got into, or that is too small to be a bubble, is only a flaw in the particles' spacing. It counts
as liquid, and the particles round it close it. So does a film of air between a floating body and another wall:
real liquid seeps in there, and its pressure lifts the body. But a gap that no liquid touches, as under a
deck's cargo, stays dry.

A pocket that reaches the edge of the tiles may lead anywhere, so tiles are added there until it is known to be closed
or open. One that grows far larger than the liquid is soft enough to count as open.

Where the liquid has torn there is no air, but a vacuum. It stays one until it closes or air gets in.
"""

from dataclasses import dataclass

import numpy as np
import quadrants as qd

from ...colliders.cut_cells import CUT, OPEN, WHOLE, CutCells, carried, corner_side, wall_owner
from ...colliders.face_fractions import FaceFractions
from ...colliders.solids import Solids
from ...grid.layout import (
    BORDER,
    DEPTH,
    TILE,
    Grid,
    beside,
    cell_of,
    corner_offset,
    counts,
    face_of,
    in_grid,
    inner_span,
    is_deep,
    is_inner,
    row_span,
    segment_count,
    shifted,
)
from ...grid.union_find import AIR, find, unite
from ...linear.poisson import FULL
from ...runtime import kernels
from ...runtime.kernels import (
    Floats,
    Int3,
    Int3s,
    Ints,
    Vec2,
    Vec2s,
    both,
    either,
    func,
    kernel,
    on_cpu,
    room_for,
    update,
    zeros,
)
from ...runtime.tally import Tally, note, noted
from ...runtime.timing import timed
from .fields import BARELY_FULL, Fields

NO_AIR = -1
DRY = -2
"""The fate of a gap that no liquid touches. It has no air, and no pressure either."""
VACUUM = 1
FIRST_POCKET = 2
# In cells.
_SMALLEST_BUBBLE = 8
# The least share of a bubble's cells that were air a substep ago.
_LEAST_OVERLAP = 0.2
# In cells: how far a pocket is followed at once, and the least volume at which that is given up.
_FOLLOWED, _VAST = 12, 64**3

FLOATING, DRAINED, TORN, WALLED, ROOMY, AT_EDGE, IN_GAP, WET, ENCLOSED = (1 << bit for bit in range(9))
_POCKETS, _NOTABLE = range(2)


@dataclass(frozen=True)
class Survey:
    """Over the pockets' numbers."""

    anchor: Ints
    """One of its cells."""
    cells: Vec2s
    """How many it has, and how many of them were air a substep ago."""
    marks: Ints
    """Whether it touches something FLOATING, is DRAINED, was TORN open, is WALLED by a collider, is ROOMY enough
    to hold a whole cell, is AT_EDGE of the tiles, is WET, or is IN_GAP between a floating body and another wall. One
    that is large, roomy and walled is ENCLOSED."""
    fate: Ints
    """Its own number, AIR, VACUUM, NO_AIR or DRY."""
    vessel: Ints
    """The same for all in one sealed vessel, and AIR for one that liquid joins to the open."""


def _make_survey(length: int) -> Survey:
    return Survey(*(zeros(kind, length) for kind in (qd.i32, Vec2, qd.i32, qd.i32, qd.i32)))


class Air:
    def __init__(self, solids: Solids, fields: Fields) -> None:
        self._solids, self._fields = solids, fields
        # Cells, and then corners.
        self._root = solids.tiling.array(qd.i32, 2)
        self._survey = _make_survey(room_for(0))
        self._unused, self._tally = zeros(qd.i32, 1), solids.tiling.tallies.take(2)
        self.numbers = FIRST_POCKET
        """All numbers of pockets are lower."""
        self.trapped = False
        """Whether any air is not the atmosphere."""
        self.enclosed = False
        """Whether a collider bounds a pocket or a large gap."""
        self._is_hoping, self._was_notable = False, True

    @timed("pressure")
    def label(
        self, body_of: Ints | None, drains: Ints | None, substep: int, particles: int, *, hopes: bool = False
    ) -> bool:
        """Set the fields' `air`, and close the gaps in their `fill`. Returns whether tiles were added instead.

        `body_of` is not negative for the colliders that float, and `drains` is not zero in the cells of outflows.
        If it `hopes`, a GPU is not asked, and all air is taken to be open until `hoped_in_vain` is.
        """
        solids, fields, root = self._solids, self._fields, self._root
        grid, cut_cells, fractions = solids.grid, solids.cut_cells, solids.fractions
        sought = FLOATING * bool(body_of) | DRAINED * bool(drains)
        body_of, drains = body_of or self._unused, drains or self._unused
        find_air(grid, cut_cells, fractions, fields, root, body_of, sought, substep, solids.top, self._tally)
        self.numbers, self.trapped, self.enclosed = FIRST_POCKET, False, False
        self._is_hoping, self._was_notable = hopes and not (on_cpu() or self._was_notable), False
        while self._tally.may_count(_POCKETS):
            vast = max(_VAST, particles)
            walls, objects = (cut_cells, fractions.aperture), (body_of, drains, sought)
            _judge_pockets(grid, *walls, fields, root, self._survey, *objects, vast, self._tally)
            if self._is_hoping:
                break
            self.numbers = FIRST_POCKET + self._tally.count(_POCKETS)
            if self.numbers <= self._survey.fate.shape[0]:
                self._was_notable = self._tally.count(_NOTABLE) > 0
                return self._was_notable and self._hold_pockets()
            self._survey = _make_survey(room_for(self.numbers))
        return False

    def hoped_in_vain(self) -> bool:
        """Whether some pocket must be looked at after all, so that the air has to be labelled again."""
        return self._is_hoping and self._tally.count(_NOTABLE) > 0

    def _hold_pockets(self) -> bool:
        """Open the largest pocket of each sealed vessel, and follow those that reach the edge of the tiles."""
        solids, survey = self._solids, self._survey
        fates, marks = kernels.read(survey.fate, self.numbers), kernels.read(survey.marks, self.numbers)
        fates[:FIRST_POCKET] = AIR
        if (fates >= FIRST_POCKET).any():
            find_vessels(solids.grid, solids.fractions.aperture, self._fields, self._root, survey, self.numbers)
            vessels = np.where(fates >= FIRST_POCKET, kernels.read(survey.vessel, self.numbers), AIR)
            by_size = np.argsort(-kernels.read(survey.cells, self.numbers)[:, 0], kind="stable")
            names, largest = np.unique(vessels[by_size], return_index=True)
            if len(opened := by_size[largest[names != AIR]]):
                fates[opened] = AIR
                self.rename(fates)
        if ((fates >= FIRST_POCKET) & (marks & AT_EDGE > 0)).any():
            self._follow_pockets()
            return True
        self.trapped, self.enclosed = bool((fates > AIR).any()), bool(((fates != AIR) & (marks & ENCLOSED > 0)).any())
        return False

    def _follow_pockets(self) -> None:
        tiling = self._solids.tiling
        edges = zeros(Int3, tiling.grid.size // TILE[0])
        cells = kernels.read(edges, _list_edges(tiling.grid, self._fields, edges))
        tiling.add(tiling.tiles_round(cells, cells, _FOLLOWED))

    def rename(self, fates: np.ndarray) -> None:
        """Give each pocket's cells another number."""
        kernels.write(self._survey.fate, fates)
        _rename_all(self._solids.grid, self._fields, self._survey.fate)


@func
def _is_dry(grid: Grid, fractions: FaceFractions, cell: int, corner: int, substep: int) -> bool:
    return fractions.wet[shifted(grid, cell, corner_offset(corner))] != substep


@func
def _hidden_corners(grid: Grid, cut_cells: CutCells, fractions: FaceFractions, cell: int, substep: int) -> int:
    """A cut cell's dry corners on the sides that it does not stand for."""
    hidden = 0
    for corner in range(8):
        if corner_side(cut_cells, cell, corner) != 0 and _is_dry(grid, fractions, cell, corner, substep):
            hidden |= 1 << corner
    return hidden & ~fractions.side[cell]


@func
def _on_boundary(grid: Grid, cell: Int3, side: int) -> bool:
    """Whether a side of a cell touches one of the domain's walls."""
    touches = False
    for axis in qd.static(range(3)):
        step = corner_offset(1 << axis)
        touches = either(touches, both(cell[axis] == 0, carried(side, -step) != 0))
        touches = either(touches, both(cell[axis] == counts(grid)[axis] - 1, carried(side, step) != 0))
    return touches


@func
def _body_marks(grid: Grid, cut_cells: CutCells, body_of: Ints, sought: int, cell: int) -> int:
    """FLOATING if a floating body cuts a cell or one of the six beside it, and IN_GAP too if another wall does."""
    floats, several, owner = False, False, -1
    for face in range(7 * (sought & FLOATING)):
        other = shifted(grid, cell, (2 * (face & 1) - 1) * corner_offset(1 << (face >> 1)))
        several = either(several, not in_grid(grid, cell_of(grid, other)))
        if cut_cells.kind[other] == CUT:
            several = either(several, both(owner >= 0, owner != wall_owner(cut_cells, other)))
            owner = wall_owner(cut_cells, other)
            floats = either(floats, body_of[owner] >= 0)
    return qd.select(floats, qd.select(several, FLOATING | IN_GAP, FLOATING), 0)


@kernel
def find_air(
    grid: Grid,
    cut_cells: CutCells,
    fractions: FaceFractions,
    fields: Fields,
    root: Ints,
    body_of: Ints,
    sought: int,
    substep: int,
    top: float,
    tally: Tally,
) -> None:
    """Lead each cell of air to the lowest of its pocket, or to AIR, and count the pockets.

    Above all tiles and the `top` of the colliders, nothing can shut air in.
    """
    for segment in range(segment_count(grid)):
        first, last = row_span(grid, segment)
        parent, follows = AIR, False
        _x, y, z = cell_of(grid, first)
        outermost = either(qd.min(y, z) == 0, either(y == grid.ny - 1, z == grid.nz - 1))
        is_sky = both(z > top, both(z >= grid.bounds[1].z - DEPTH, grid.bounds[1].z < grid.nz + BORDER))
        for cell in range(first, last):
            x, side = cell_of(grid, cell).x, qd.select(is_inner(grid, cell), fractions.side[cell], 0)
            is_air = both(fields.fill[cell] < FULL, side != 0)
            if is_air:
                if side != WHOLE:  # noqa: SIM102  (`and` has no short cut)
                    if fractions.former[cell] < 0 and -fractions.former[cell] & side == 0:
                        # Its air was on the other side of a wall.
                        fields.air[cell] = NO_AIR
                if not follows or fractions.aperture[cell] == 0.0:
                    parent = cell
                if parent != AIR and (outermost or is_sky or x == 0 or x == grid.nx - 1):
                    is_vent = _on_boundary(grid, Int3(x, y, z), side)
                    is_vent = is_vent and _body_marks(grid, cut_cells, body_of, sought, cell) == 0
                    if fields.air[cell] != NO_AIR and (is_sky or is_vent):
                        root[parent], parent = AIR, AIR
            elif is_inner(grid, cell):
                update(fields.air, cell, NO_AIR)
            update(root, cell, qd.select(is_air, parent, AIR))
            follows = is_air
    # A narrow neck's cells may all stand for the outside. Its air is then followed from corner to corner.
    for cell in range(grid.size):
        if cut_cells.kind[cell] == CUT:
            hidden = _hidden_corners(grid, cut_cells, fractions, cell, substep)
            for corner in range(8):
                if (hidden >> corner) & 1:
                    node = grid.size + shifted(grid, cell, corner_offset(corner))
                    root[node] = node
    for cell in range(grid.size):
        if root[cell] != AIR:
            for face in range(2, 6):
                other = beside(grid, cell, face >> 1, 2 * (face & 1) - 1)
                between = face_of(grid, cell, face >> 1, face & 1)
                if fractions.aperture[between] > 0.0 and fields.fill[other] < FULL:
                    opening = qd.min(
                        fractions.aperture[cell], fractions.aperture[other], fractions.aperture[between - 1]
                    )
                    # Otherwise the cells before these two have joined their rows.
                    if opening == 0.0 or qd.max(fields.fill[cell - 1], fields.fill[other - 1]) >= FULL:
                        unite(root, cell, other)
        if cut_cells.kind[cell] == CUT:
            hidden = _hidden_corners(grid, cut_cells, fractions, cell, substep)
            for corner in range(8):
                if (hidden >> corner) & 1:
                    node, side = (
                        shifted(grid, cell, corner_offset(corner)),
                        corner_side(cut_cells, cell, corner),
                    )
                    for other in range(8):
                        if ((side & hidden) >> other) & 1:
                            unite(root, grid.size + node, grid.size + shifted(grid, cell, corner_offset(other)))
                        owner = shifted(grid, node, -corner_offset(other))
                        shares = both((fractions.side[owner] >> other) & 1 == 1, fields.fill[owner] < FULL)
                        if not in_grid(grid, cell_of(grid, owner)) or both(shares, is_inner(grid, owner)):
                            unite(root, grid.size + node, owner)
    pockets = 0
    for cell in range(grid.size):
        found = find(root, cell)
        update(root, cell, found)
        if found != AIR:
            pockets += qd.select(found == cell, 1, 0)
        elif fields.air[cell] != AIR and fields.fill[cell] < FULL and fractions.side[cell] != 0:
            fields.air[cell] = AIR
    note(tally, _POCKETS, pockets)


@kernel
def _judge_pockets(
    grid: Grid,
    cut_cells: CutCells,
    aperture: Floats,
    fields: Fields,
    root: Ints,
    survey: Survey,
    body_of: Ints,
    drains: Ints,
    sought: int,
    vast: float,
    tally: Tally,
) -> None:
    """Survey the pockets, and give their cells their fates, unless there are none or too many for the survey.

    Notes how many are NOTABLE, so that the host must look at them.
    """
    pockets = noted(tally, _POCKETS)
    is_due = both(pockets > 0, FIRST_POCKET + pockets <= survey.fate.shape[0])
    notable = qd.select(is_due, 0, pockets)
    _measure(grid, cut_cells, aperture, fields, root, survey, body_of, drains, sought, is_due)
    for number in range(FIRST_POCKET, qd.select(is_due, FIRST_POCKET + pockets, 0)):
        cells, former = survey.cells[number]
        marks = survey.marks[number]
        fate = _fate(number, marks, cells, former, vast)
        # SPH's particles keep their distance from a wall, which leaves many of the cells that it cuts short of them.
        is_enclosed = both(cells >= _SMALLEST_BUBBLE, marks & (WALLED | ROOMY) == WALLED | ROOMY)
        survey.fate[number], survey.marks[number] = fate, marks | qd.select(is_enclosed, ENCLOSED, 0)
        notable += qd.select(either(fate > AIR, both(fate != AIR, is_enclosed)), 1, 0)
    _rename(fields, survey.fate, qd.select(is_due, grid.size, 0))
    note(tally, _NOTABLE, notable)


@func
def _fate(number: int, marks: int, cells: float, former: float, vast: float) -> int:
    fate = number
    if marks & DRAINED:
        fate = AIR
    elif marks & TORN:
        fate = VACUUM
    elif former < _LEAST_OVERLAP * cells or marks & (IN_GAP | ROOMY) == IN_GAP:
        fate = NO_AIR
    elif marks & AT_EDGE:
        fate = qd.select(cells > vast, AIR, number)
    elif cells < _SMALLEST_BUBBLE:
        fate = qd.select(marks & (FLOATING | IN_GAP) == FLOATING, AIR, NO_AIR)
    return qd.select(both(fate == NO_AIR, marks & WET == 0), DRY, fate)


@func
def _measure(
    grid: Grid,
    cut_cells: CutCells,
    aperture: Floats,
    fields: Fields,
    root: Ints,
    survey: Survey,
    body_of: Ints,
    drains: Ints,
    sought: int,
    is_due: bool,
) -> None:
    """Number the pockets, in the fields' `air`, and survey them."""
    numbers = FIRST_POCKET
    for cell in range(1, qd.select(is_due, grid.size, 0)):
        if root[cell] == cell:
            number = qd.atomic_add(numbers, 1)
            survey.anchor[number], survey.cells[number], survey.marks[number] = cell, Vec2(0.0), 0
            root[cell] = -number
    for segment in range(qd.select(is_due, segment_count(grid), 0)):
        first, last = inner_span(grid, segment)
        marks, cells = 0, Vec2(0.0)
        for cell in range(first, last):
            if root[cell] != AIR:
                marks |= qd.select(fields.air[cell] == VACUUM, TORN, 0) | qd.select(cut_cells.near[cell], WALLED, 0)
                marks |= qd.select(cut_cells.kind[cell] == OPEN, ROOMY, 0) | qd.select(is_deep(grid, cell), 0, AT_EDGE)
                if sought & DRAINED:
                    marks |= qd.select(drains[cell] != 0, DRAINED, 0)
                marks |= _body_marks(grid, cut_cells, body_of, sought, cell)
                for face in range(6):
                    is_liquid = fields.fill[beside(grid, cell, face >> 1, 2 * (face & 1) - 1)] >= FULL
                    marks |= qd.select(
                        both(is_liquid, aperture[face_of(grid, cell, face >> 1, face & 1)] > 0.0), WET, 0
                    )
                cells += Vec2(1.0, qd.select(fields.air[cell] == NO_AIR, 0.0, 1.0))
                number = -root[qd.select(root[cell] < 0, cell, root[cell])]
                fields.air[cell] = number
                if either(cell + 1 == last, root[cell + 1] != root[cell]):
                    qd.atomic_or(survey.marks[number], marks)
                    qd.atomic_add(survey.cells[number], cells)
                    marks, cells = 0, Vec2(0.0)


@kernel
def find_vessels(grid: Grid, aperture: Floats, fields: Fields, root: Ints, survey: Survey, numbers: int) -> None:
    """Join the pockets that are held through the liquid between them."""
    for number in range(FIRST_POCKET, numbers):
        root[survey.anchor[number]] = qd.select(survey.fate[number] == number, survey.anchor[number], AIR)
    for segment in range(segment_count(grid)):
        first, last = row_span(grid, segment)
        parent = AIR
        for cell in range(first, last):
            if fields.fill[cell] >= FULL:
                parent = qd.select(both(aperture[cell] > 0.0, fields.fill[cell - 1] >= FULL), parent, cell)
                root[cell] = parent
    for cell in range(grid.size):
        if fields.fill[cell] >= FULL:
            for axis, high in qd.static(qd.ndrange(3, 2)):
                other = beside(grid, cell, axis, 2 * high - 1)
                if aperture[face_of(grid, cell, axis, high)] > 0.0:
                    if fields.fill[other] < FULL:
                        unite(root, cell, survey.anchor[qd.max(fields.air[other], AIR)])
                    elif qd.static(axis > 0 and high == 0):
                        unite(root, cell, other)
    for number in range(FIRST_POCKET, numbers):
        survey.vessel[number] = find(root, survey.anchor[number])


@kernel
def _list_edges(grid: Grid, fields: Fields, edges: Int3s) -> int:
    """List a cell of each segment in which a pocket reaches the edge of the tiles, and return how many."""
    listed = 0
    for segment in range(segment_count(grid)):
        first, last = inner_span(grid, segment)
        for cell in range(first, last):
            if fields.air[cell] >= FIRST_POCKET and not is_deep(grid, cell):
                edges[qd.atomic_add(listed, 1)] = cell_of(grid, cell)
                break
    return listed


@kernel
def _rename_all(grid: Grid, fields: Fields, fate: Ints) -> None:
    _rename(fields, fate, grid.size)


@func
def _rename(fields: Fields, fate: Ints, cells: int) -> None:
    for cell in range(cells):
        if fields.air[cell] >= FIRST_POCKET:
            number = fate[fields.air[cell]]
            fields.air[cell] = qd.max(number, NO_AIR)
            if number == NO_AIR:
                fields.fill[cell] = BARELY_FULL

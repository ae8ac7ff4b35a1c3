"""The liquid as whitewater sees it, cell by cell: where it is, how it moves, and where it takes in air."""

from dataclasses import dataclass

import quadrants as qd

from ...colliders.cut_cells import CUT, OPEN, WHOLE, CutCells, carried, corner_side, lattice_side
from ...grid.layout import (
    Grid,
    cell_at,
    cell_of,
    centre_stencil,
    corner_offset,
    corner_weight,
    counts,
    index_of,
    inner_span,
    segment_count,
    shifted,
)
from ...grid.tiling import Tiling
from ...runtime.kernels import Floats, Int3, Ints, Static, Vec2, Vec2s, Vec3, Vec3s, Vec4, Vec4s, func, kernel, update

_NEAR = 256


@dataclass(frozen=True)
class Survey:
    motion: Vec4s
    """The mean velocity of the cell's particles, and their number."""
    room: Floats
    """How many particles it has room for."""
    hidden: Ints
    """Near walls: _NEAR, and the corners behind a thin one. The air there is no surface of the liquid."""
    fill: Floats
    """From 0 in air to 1 in liquid, blurred. Solids take after what is beside them."""
    rms_velocity: Floats
    """The RMS speed of its particles among themselves."""
    births: Vec2s
    """The area of foam that it makes in a second if it is full, and the speed that makes it (births.py).
    A cut cell has instead how far it is at a water line."""
    torn: Floats
    """From 0 to 1 for scattered liquid that the grid holds as drops, though real ones so large would burst."""


def make_survey(tiling: Tiling) -> Survey:
    elements = Vec4, qd.f32, qd.i32, qd.f32, qd.f32, Vec2, qd.f32
    return Survey(*(tiling.array(element, kept=True) for element in elements))


@func
def is_joined(survey: Survey, own: int, other: int, offset: Int3) -> bool:
    return carried(WHOLE & ~survey.hidden[own], offset) & ~survey.hidden[other] != 0


@func
def _wet_side(grid: Grid, cut_cells: CutCells, start: Ints, cell: int) -> int:
    """Of a cut cell: that of the fullest open cell beside it. With none, as for a film, the whole cell."""
    most, side = 0, WHOLE
    for number in range(27):
        offset = Int3(number % 3, number // 3 % 3, number // 9) - 1
        other = shifted(grid, cell, offset)
        count = qd.select(cut_cells.kind[other] == OPEN, start[other + 1] - start[other], 0)
        if count > most:
            most, side = count, corner_side(cut_cells, cell, qd.max(offset, 0).dot(Int3(1, 2, 4)))
    return qd.select(side != 0, side, WHOLE)


@func
def liquid_at(grid: Grid, survey: Survey, point: Vec3) -> tuple[float, Vec3, Vec3]:
    """The fill, its gradient and the liquid's velocity."""
    base, fraction = centre_stencil(grid, point)
    home, fill, gradient, motion = index_of(grid, cell_at(grid, point)), 0.0, Vec3(0.0), Vec4(0.0)
    for corner in qd.static(range(8)):
        place = qd.min(base + corner_offset(corner), counts(grid) - 1)
        cell, weight = index_of(grid, place), corner_weight(fraction, corner)
        if survey.hidden[home]:
            cell = qd.select(is_joined(survey, home, cell, place - cell_at(grid, point)), cell, home)
        shares = qd.select(corner_offset(corner) == 1, fraction, 1.0 - fraction)
        fill += weight * survey.fill[cell]
        gradient += (2 * corner_offset(corner) - 1) * shares.yzx * shares.zxy * survey.fill[cell]
        motion += (weight + 1e-4) * survey.motion[cell].w * Vec4(survey.motion[cell].xyz, 1.0)
    return qd.select(motion.w > 0.0, fill, 0.0), gradient, motion.xyz / qd.max(motion.w, 1e-9)


@kernel
def measure(
    grid: Grid,
    cut_cells: CutCells,
    start: Ints,
    velocity: Vec3s,
    inside: Ints,
    motion: Vec3s,
    survey: Survey,
    has_deep: Static,
) -> float:
    """Set all but `births` and `torn`, and return the sum of the particles' squared speeds. If the liquid `has_deep`
    cells, they are those `inside`, and have that `motion`."""
    energy = 0.0
    for cell in range(grid.size):
        total, squares, room, hidden = Vec4(0.0), 0.0, 8.0, 0
        for i in range(start[cell], start[qd.min(cell + 1, grid.size - 1)]):
            total += Vec4(velocity[i], 1.0)
            squares += velocity[i].norm_sqr()
        if qd.static(has_deep):
            total += qd.select(inside[cell], 8.0, 0.0) * Vec4(motion[cell], 1.0)
        if cut_cells.near[cell]:
            room, side = 0.0, WHOLE
            if cut_cells.kind[cell] == CUT:
                side = _wet_side(grid, cut_cells, start, cell)
            for corner in range(8):
                site = 2 * cell_of(grid, cell) + corner_offset(corner)
                room += qd.select(lattice_side(grid, cut_cells, site) & side, 1.0, 0.0)
            hidden = _NEAR | (WHOLE & ~side)
        update(survey.hidden, cell, hidden)
        mean = total.xyz / qd.max(total.w, 1.0)
        survey.motion[cell], survey.room[cell] = Vec4(mean, total.w), room
        survey.rms_velocity[cell] = qd.sqrt(qd.max(squares / qd.max(total.w, 1.0) - mean.norm_sqr(), 0.0))
        energy += squares
    for segment in range(segment_count(grid)):
        first, last = inner_span(grid, segment)
        for own in range(first, last):
            particles, room, around, place = 0.0, 1e-3, 0, cell_of(grid, own)
            for dz, dy in qd.static(qd.ndrange((-1, 2), (-1, 2))):
                row = shifted(grid, own, Int3(0, dy, dz))
                around += start[row + 2] - start[row - 1]
            if qd.static(has_deep):
                particles, around = qd.select(inside[own], 1.0, 0.0), around * (1 - inside[own])
            for other in range(qd.select(around, 27, 0)):
                offset = Int3(other % 3, other // 3 % 3, other // 9) - 1
                weight, offset = 8 >> qd.abs(offset).sum(), qd.math.clamp(place + offset, 0, counts(grid) - 1) - place
                cell = shifted(grid, own, offset)
                if survey.hidden[own]:
                    weight = qd.select(is_joined(survey, own, cell, offset), weight, 0)
                particles, room = particles + weight * survey.motion[cell].w, room + weight * survey.room[cell]
            survey.fill[own] = qd.min(particles / room, 1.0)
    return energy

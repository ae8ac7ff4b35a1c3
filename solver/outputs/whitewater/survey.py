"""The liquid as whitewater sees it, cell by cell: where it is, how it moves, and where it takes in air."""

from dataclasses import dataclass

import quadrants as qd

from ...colliders.cut_cells import CutCells, lattice_side
from ...grid.layout import (
    Grid,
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
from ...runtime.kernels import Floats, Int3, Ints, Static, Vec2, Vec2s, Vec3, Vec3s, Vec4, Vec4s, func, kernel


@dataclass(frozen=True)
class Survey:
    motion: Vec4s
    """The mean velocity of the cell's particles, and their number."""
    room: Floats
    """How many particles it has room for."""
    fill: Floats
    """From 0 in air to 1 in liquid, blurred. Solids take after what is beside them."""
    rms_velocity: Floats
    """The RMS speed of its particles among themselves."""
    births: Vec2s
    """The area of foam that it makes in a second if it is full, and the speed that makes it (births.py)."""
    torn: Floats
    """From 0 to 1 for liquid in the air that the grid holds as drops, though real ones so large would burst."""


def make_survey(tiling: Tiling) -> Survey:
    return Survey(*(tiling.array(element, kept=True) for element in (Vec4, qd.f32, qd.f32, qd.f32, Vec2, qd.f32)))


@func
def liquid_at(grid: Grid, survey: Survey, point: Vec3) -> tuple[float, Vec3, Vec3]:
    """The fill, its gradient and the liquid's velocity."""
    base, fraction = centre_stencil(grid, point)
    fill, gradient, motion = 0.0, Vec3(0.0), Vec4(0.0)
    for corner in qd.static(range(8)):
        cell, weight = (
            index_of(grid, qd.min(base + corner_offset(corner), counts(grid) - 1)),
            corner_weight(fraction, corner),
        )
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
        total, squares, room = Vec4(0.0), 0.0, 8.0
        for i in range(start[cell], start[qd.min(cell + 1, grid.size - 1)]):
            total += Vec4(velocity[i], 1.0)
            squares += velocity[i].norm_sqr()
        if qd.static(has_deep):
            total += qd.select(inside[cell], 8.0, 0.0) * Vec4(motion[cell], 1.0)
        if cut_cells.near[cell]:
            room = 0.0
            for corner in range(8):
                room += qd.select(
                    lattice_side(grid, cut_cells, 2 * cell_of(grid, cell) + corner_offset(corner)), 1.0, 0.0
                )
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
                cell = shifted(grid, own, qd.math.clamp(place + offset, 0, counts(grid) - 1) - place)
                weight = 8 >> qd.abs(offset).sum()
                particles, room = particles + weight * survey.motion[cell].w, room + weight * survey.room[cell]
            survey.fill[own] = qd.min(particles / room, 1.0)
    return energy

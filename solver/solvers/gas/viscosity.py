"""Implicit viscosity, by red-black over-relaxation. Gas sticks to colliders, and to the walls that are no-slip."""

import math

import quadrants as qd

from ...grid.layout import Grid, cell_of, counts, neighbour, wraps
from ...grid.runs import count, span
from ...runtime.kernels import Floats, Static, kernel
from ...runtime.timing import timed
from .fields import Fields
from .walls import Walls

_TOLERANCE = 1e-4
_MOST_SWEEPS = 300


@timed("viscosity")
def diffuse_velocity(grid: Grid, fields: Fields, walls: Walls, aperture: Floats, spread: float) -> None:
    """`spread` is the kinematic viscosity times the substep, in square cells."""
    jacobi = 2 * grid.axes * spread / (1 + 2 * grid.axes * spread)
    relaxation = 2 / (1 + math.sqrt(1 - jacobi**2))
    sweeps = math.ceil(math.log(_TOLERANCE) / math.log(max(relaxation - 1, 1e-6))) + 1
    _remember(grid, fields, grid.axes)
    for sweep in range(2 * min(sweeps, _MOST_SWEEPS)):
        _relax(grid, fields, walls, aperture, spread, relaxation, sweep % 2, *grid.form)


@kernel
def _remember(grid: Grid, fields: Fields, axes: Static) -> None:
    for run in range(count(fields.active)):
        first, last = span(fields.active, run)
        for cell in range(first, last):
            for axis in qd.static(range(axes)):
                face = axis * grid.size + cell
                fields.advected[face] = fields.velocity[face]


@kernel
def _relax(
    grid: Grid,
    fields: Fields,
    walls: Walls,
    aperture: Floats,
    spread: float,
    relaxation: float,
    colour: int,
    axes: Static,
    wrapped: Static,
) -> None:
    for run in range(count(fields.active)):
        first, last = span(fields.active, run)
        for cell in range(first, last):
            place = cell_of(grid, cell)
            if place.sum() & 1 == colour:
                for axis in qd.static(range(axes)):
                    faces = axis * grid.size
                    if aperture[faces + cell] > 0.0:
                        total, weight = 0.0, 0.0
                        for other, high in qd.static(qd.ndrange(axes, 2)):
                            last = counts(grid)[other] - qd.select(other == axis, 0, 1)
                            if place[other] == high * last and not wraps(grid, other):
                                # The wall is half a cell away. Gas slips along one that is open or has no grip.
                                wall = walls.grip[2 * other + high]
                                total, weight = total + 2.0 * wall.w * wall[axis], weight + 2.0 * wall.w
                            else:
                                total, weight = (
                                    total + fields.velocity[faces + neighbour(grid, first, cell, other, high, wrapped)],
                                    weight + 1.0,
                                )
                        solved = (fields.advected[faces + cell] + spread * total) / (1.0 + spread * weight)
                        fields.velocity[faces + cell] = qd.math.mix(fields.velocity[faces + cell], solved, relaxation)

"""Implicit viscosity, by red-black over-relaxation. Gas sticks to colliders, and to the walls that are no-slip."""

import math

import quadrants as qd

from ...colliders.cut_cells import CUT, CutCells, wall_velocity
from ...colliders.solids import Solids
from ...grid.layout import Grid, beside, cell_of, counts, neighbour, wraps
from ...grid.runs import count, span
from ...runtime.kernels import Floats, Static, func, kernel
from ...runtime.timing import timed
from .fields import Fields
from .walls import Walls

_TOLERANCE = 1e-4
_MOST_SWEEPS = 300


@timed("viscosity")
def diffuse_velocity(solids: Solids, fields: Fields, walls: Walls, spread: float) -> None:
    """`spread` is the diffusion number: the kinematic viscosity times the substep, in square cells."""
    grid, aperture = solids.grid, solids.fractions.aperture
    jacobi = 2 * grid.axes * spread / (1 + 2 * grid.axes * spread)
    relaxation = 2 / (1 + math.sqrt(1 - jacobi**2))
    sweeps = math.ceil(math.log(_TOLERANCE) / math.log(max(relaxation - 1, 1e-6))) + 1
    _remember(grid, fields, grid.axes)
    for sweep in range(2 * min(sweeps, _MOST_SWEEPS)):
        _relax(grid, fields, walls, solids.cut_cells, aperture, spread, relaxation, sweep % 2, *grid.form)


@kernel
def _remember(grid: Grid, fields: Fields, axes: Static) -> None:
    for run in range(count(fields.active)):
        first, last = span(fields.active, run)
        for cell in range(first, last):
            for axis in qd.static(range(axes)):
                face = axis * grid.size + cell
                fields.undiffused[face] = fields.velocity[face]


@func
def _is_parted(grid: Grid, cut_cells: CutCells, aperture: Floats, cell: int, axis: int, other: int, high: int) -> bool:
    """Whether a wall lies between a cell's low face of one axis and the open face beside that along the other."""
    parted = False
    if cut_cells.near[cell]:
        owner = beside(grid, cell, other, high)
        between = aperture[other * grid.size + owner] + aperture[other * grid.size + beside(grid, owner, axis, -1)]
        parted = between == 0.0 and aperture[axis * grid.size + beside(grid, cell, other, 2 * high - 1)] > 0.0
    return parted


@kernel
def _relax(
    grid: Grid,
    fields: Fields,
    walls: Walls,
    cut_cells: CutCells,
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
                            elif other != axis and _is_parted(grid, cut_cells, aperture, cell, axis, other, high):
                                wall = qd.select(
                                    cut_cells.kind[cell] == CUT, cell, beside(grid, cell, other, 2 * high - 1)
                                )
                                speed = qd.select(
                                    cut_cells.kind[wall] == CUT, wall_velocity(cut_cells, wall)[axis], 0.0
                                )
                                total, weight = total + 2.0 * speed, weight + 2.0
                            else:
                                total, weight = (
                                    total + fields.velocity[faces + neighbour(grid, first, cell, other, high, wrapped)],
                                    weight + 1.0,
                                )
                        solved = (fields.undiffused[faces + cell] + spread * total) / (1.0 + spread * weight)
                        fields.velocity[faces + cell] = qd.math.mix(fields.velocity[faces + cell], solved, relaxation)

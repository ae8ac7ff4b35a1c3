"""Making the gas's velocity free of divergence, except where it burns or a wall pushes it."""

import quadrants as qd

from ...colliders.cut_cells import CUT, CutCells, wall_velocity
from ...colliders.solids import Solids
from ...grid.layout import Grid, along, neighbour
from ...grid.runs import buffer, count, largest, span, store
from ...linear.convergence import Convergence
from ...linear.poisson import PressureSolver, negative_divergence
from ...runtime.kernels import Floats, Static, func, kernel
from ...runtime.tally import Tally, note_real
from ...runtime.timing import timed
from .fields import Fields
from .walls import Walls, fill_border

TOLERANCE = 1e-3


@timed("pressure")
def project(
    solids: Solids, fields: Fields, walls: Walls, solver: PressureSolver, guess: float, top_speed: Tally
) -> Convergence:
    """Also notes the `top_speed`. The first guess is `guess` times the latest pressure."""
    grid, aperture = solids.grid, solids.fractions.aperture
    if grid.wrapped:
        fill_border(grid, walls, fields.velocity, grid.axes)
    if guess != 1:
        _scale_pressure(fields, guess)
    negative_divergence(grid, solver.fluid, aperture, fields.velocity, fields.added, solver.rhs, grid.axes)
    solver.solve(fields.pressure, TOLERANCE)
    convergence = solver.convergence
    _apply(grid, fields, solids.cut_cells, aperture, top_speed, *grid.form)
    fill_border(grid, walls, fields.velocity, grid.axes)
    return convergence


@func
def pressure_push(fields: Fields, cell: int, below: int) -> float:
    """What the pressure adds to the velocity on the face between two cells. The open air begins at the face itself."""
    return (fields.pressure[below] - fields.pressure[cell]) * (3.0 - fields.fill[below] - fields.fill[cell])


@kernel
def _scale_pressure(fields: Fields, factor: float) -> None:
    for run in range(count(fields.active)):
        first, last = span(fields.active, run)
        for cell in range(first, last):
            fields.pressure[cell] = factor * fields.pressure[cell]


@kernel
def _apply(
    grid: Grid, fields: Fields, cut_cells: CutCells, aperture: Floats, tally: Tally, axes: Static, wrapped: Static
) -> None:
    top_speed = 0.0
    for run in range(count(fields.active)):
        first, last = span(fields.active, run)
        values, flows = buffer(), buffer()
        for axis in range(axes):
            faces, closed = axis * grid.size, 0
            for cell in range(first, last):
                below, width = neighbour(grid, first, cell, axis, 0, wrapped), aperture[faces + cell]
                pushed = fields.velocity[faces + cell] + pressure_push(fields, cell, below)
                is_solved = width * (fields.fill[cell] + fields.fill[below]) > 0.0
                values[cell - first] = qd.select(is_solved, pushed, width * fields.ambient[faces + cell])
                flows[cell - first] = pushed * width * fields.fill[cell]
                closed += qd.select(width == 0.0, 1, 0)
            for cell in range(first, qd.select(closed, last, first)):
                wall = qd.select(cut_cells.kind[cell] == CUT, cell, neighbour(grid, first, cell, axis, 0, wrapped))
                if aperture[faces + cell] == 0.0 and cut_cells.kind[wall] == CUT:
                    values[cell - first] = along(wall_velocity(cut_cells, wall), axis)
            store(values, fields.velocity, faces + first, faces + last)
            qd.atomic_max(top_speed, largest(flows, last - first))
    note_real(tally, 0, top_speed)

"""Making the gas's velocity free of divergence, except where it burns or a wall pushes it."""

import quadrants as qd

from ..geometry.sides import CUT, Sides
from ..geometry.solids import Solids
from ..grid.layout import Grid, neighbour
from ..grid.pressure import Convergence, PressureSolver, measure_inflow
from ..kernels import Floats, Static, func, kernel
from ..timing import timed
from .fields import Fields
from .walls import Walls, fill_border

TOLERANCE = 1e-3


@timed("pressure")
def project(
    solids: Solids, fields: Fields, walls: Walls, solver: PressureSolver, guess: float
) -> tuple[Convergence, float]:
    """Returns how the solve went and the top speed. The first guess is `guess` times the latest pressure."""
    grid, aperture = solids.grid, solids.passages.aperture
    if grid.wrapped:
        fill_border(grid, walls, fields.velocity, grid.axes)
    _scale_pressure(fields, guess)
    measure_inflow(grid, solver.fluid, aperture, fields.velocity, fields.added, solver.source)
    convergence = solver.solve(fields.pressure, TOLERANCE)
    top_speed = _apply(grid, fields, solids.sides, aperture, grid.axes)
    fill_border(grid, walls, fields.velocity, grid.axes)
    return convergence, top_speed


@func
def pressure_push(grid: Grid, fields: Fields, cell: int, axis: Static) -> float:
    """What the pressure adds to the velocity on a cell's low face. Still air begins at the face itself."""
    below = neighbour(grid, cell, axis, 0)
    return (fields.pressure[below] - fields.pressure[cell]) * (3.0 - fields.fill[below] - fields.fill[cell])


@kernel
def _scale_pressure(fields: Fields, factor: float) -> None:
    for i in range(fields.active.count[0]):
        fields.pressure[fields.active.cells[i]] = factor * fields.pressure[fields.active.cells[i]]


@kernel
def _apply(grid: Grid, fields: Fields, sides: Sides, aperture: Floats, axes: Static) -> float:
    top_speed = 0.0
    for i in range(fields.active.count[0]):
        cell = fields.active.cells[i]
        fastest = 0.0
        for axis in qd.static(range(axes)):
            face, below, value = axis * grid.size + cell, neighbour(grid, cell, axis, 0), 0.0
            if aperture[face] == 0.0:
                wall = qd.select(sides.kind[cell] == CUT, cell, below)
                if sides.kind[wall] == CUT:
                    value = sides.velocity[wall][axis]
            elif fields.fill[cell] + fields.fill[below] > 0.0:
                value = fields.velocity[face] + pressure_push(grid, fields, cell, axis)
            fields.velocity[face] = value
            fastest = qd.max(fastest, qd.abs(value) * aperture[face] * fields.fill[cell])
        qd.atomic_max(top_speed, fastest)
    return top_speed

"""Implicit, variational viscosity (Batty and Bridson 2008).

The change of velocity minimises its own kinetic energy plus the energy that the strain dissipates. Nothing holds the
free surface, so a thread can bend and coil. A wall is as far from a face as half the face's open part is wide.
"""

from dataclasses import dataclass
from functools import partial

import quadrants as qd

from ...colliders.cut_cells import CUT, CutCells, wall_friction, wall_velocity
from ...colliders.solids import Solids
from ...grid.layout import Grid, beside, face_of, step_along
from ...grid.runs import Runs, buffer, count, list_runs, make_runs, span, store
from ...grid.tiling import Tiling
from ...linear import pcg
from ...linear.iterations import Iterations
from ...linear.pcg import Vectors
from ...particles.friction import viscous_grip
from ...runtime.kernels import Floats, Static, Vec2, Vec4s, func, kernel
from .fields import CHANGE, KNOWN, VELOCITY, Fields

_TOLERANCE = 2e-3
_MOST_ITERATIONS = 400
# A face with less liquid than this takes no part.
TRACE = 0.02


@dataclass(frozen=True)
class System:
    """Arrays are over faces, and zero between solves, unless they say otherwise."""

    cells: Runs
    velocity: Floats
    """The liquid's before the solve; the wall's on a closed face."""
    share: Floats
    """How much of the face's open part is liquid; the wall's grip on a closed one."""
    diagonal: Floats
    """The mass, and the drag of walls along the face."""
    inverse: Floats
    """One over the whole diagonal, and zero where the face is no unknown."""
    weight: Floats
    stress: Floats
    """Six for each cell: at its centre along each axis, and on its three edges."""
    change: Floats
    marks: Floats
    """Over cells: 1 in those that take part."""


class Viscosity:
    def __init__(self, tiling: Tiling, inflow_constraint: Vec4s) -> None:
        """`inflow_constraint` is a drag over cells: times a velocity, and itself."""
        self._grid, self._inflow_constraint = tiling.grid, inflow_constraint
        self._system = System(make_runs(tiling), *(tiling.array(qd.f32, length) for length in (3, 3, 3, 3, 6, 6, 3, 1)))
        arrays, self._iterations = [tiling.array(qd.f32, 3) for _ in range(5)], Iterations(tiling.tallies)
        self._vectors = pcg.make_vectors(self._system.cells, arrays, self._iterations.progress)

    def solve(self, fields: Fields, solids: Solids, spread: float) -> None:
        """Find what viscosity does to the velocity in the fields' `faces`, and add that to their `velocity`.

        `spread` is the kinematic viscosity times the time, in square cells.
        """
        grid, system, vectors = self._grid, self._system, self._vectors
        _mark(fields, system.marks)
        list_runs(system.marks, 0.5, grid.size, system.cells)
        walls = solids.cut_cells, solids.fractions.aperture
        _assemble(grid, fields, *walls, self._inflow_constraint, system, vectors, spread)
        self._iterations.solve(partial(_iterate, grid, system, vectors), _TOLERANCE, _MOST_ITERATIONS)
        _apply(grid, fields, system)

    def finish(self, fields: Fields) -> None:
        """After the `faces` have been set anew, tell the particles of the change."""
        _finish(self._grid, fields, self._system, self._vectors)


@kernel
def _mark(fields: Fields, marks: Floats) -> None:
    for i in range(fields.active.count[0]):
        marks[fields.active.cells[i]] = 1.0


@func
def _wall(cut_cells: CutCells, one: int, other: int, axis: Static) -> Vec2:
    """The velocity along an axis and the grip of the wall in either of two cells, or else of the domain's."""
    cell, found = qd.select(cut_cells.kind[one] == CUT, one, other), Vec2(0.0, 1.0)
    if cut_cells.kind[cell] == CUT:
        found = Vec2(wall_velocity(cut_cells, cell)[axis], viscous_grip(wall_friction(cut_cells, cell)))
    return found


@func
def _edge(grid: Grid, values: Static, first: int, cell: int, a: Static, b: Static) -> Static:
    """The values on the four faces round a cell's edge: two of axis a and two of axis b, each the high one first."""
    along_a, along_b = a * grid.size + cell, b * grid.size + cell
    back_a, back_b = step_along(grid, first, a, -1), step_along(grid, first, b, -1)
    return qd.Vector([values[along_a], values[along_a + back_b], values[along_b], values[along_b + back_a]])


@func
def _find_stresses(grid: Grid, system: System, velocity: Floats, runs: int) -> None:
    for run in range(runs):
        first, last = span(system.cells, run)
        stretches, shears = buffer(), buffer()
        for axis in qd.static(range(3)):
            centres, edges = axis * grid.size, (3 + axis) * grid.size
            for cell in range(first, last):
                low = centres + cell
                stretch = velocity[low + step_along(grid, first, axis, 1)] - velocity[low]
                around = _edge(grid, velocity, first, cell, (axis + 1) % 3, (axis + 2) % 3)
                stretches[cell - first] = system.weight[centres + cell] * stretch
                shears[cell - first] = system.weight[edges + cell] * (around[0] - around[1] + around[2] - around[3])
            store(stretches, system.stress, centres + first, centres + last)
            store(shears, system.stress, edges + first, edges + last)


@func
def _around(grid: Grid, values: Static, first: int, cell: int, axis: Static, sign: float) -> float:
    """The sum of the three values behind a face, plus `sign` times that of the three ahead."""
    total = values[axis * grid.size + cell + step_along(grid, first, axis, -1)] + sign * values[axis * grid.size + cell]
    for turn in qd.static((1, 2)):
        edge = (3 + (axis + 3 - turn) % 3) * grid.size + cell
        total += values[edge] + sign * values[edge + step_along(grid, first, (axis + turn) % 3, 1)]
    return total


@func
def _wall_drag(grid: Grid, cut_cells: CutCells, aperture: Floats, cell: int, axis: Static) -> Vec2:
    """The drag of the walls that run along a face: times their velocity, and itself."""
    total, below = Vec2(0.0), beside(grid, cell, axis, -1)
    for turn, high in qd.static(qd.ndrange((1, 3), 2)):
        other = qd.static((axis + turn) % 3)
        owner = beside(grid, cell, other, high)
        around = _edge(grid, aperture, owner, owner, axis, other)
        if around.min() == 0.0:
            way = qd.select(cut_cells.kind[cell] == CUT or cut_cells.kind[below] == CUT, 0, 2 * high - 1)
            wall = _wall(cut_cells, beside(grid, cell, other, way), beside(grid, below, other, way), axis)
            total += wall.y * (1.0 - 0.5 * (around[2] + around[3])) * Vec2(wall.x, 1.0)
    return total * 2.0 / qd.max(aperture[axis * grid.size + cell], 0.05)


@kernel
def _assemble(
    grid: Grid,
    fields: Fields,
    cut_cells: CutCells,
    aperture: Floats,
    inflow_constraint: Vec4s,
    system: System,
    vectors: Vectors,
    spread: float,
) -> None:
    """Also begins the solve."""
    r_dot_z = 0.0
    for i in range(fields.active.count[0]):
        cell = fields.active.cells[i]
        for axis in qd.static(range(3)):
            face, below = axis * grid.size + cell, beside(grid, cell, axis, -1)
            share = 0.5 * (qd.min(fields.fill[cell], 1.0) + qd.min(fields.fill[below], 1.0))
            state = Vec2(fields.faces[face][VELOCITY], qd.select(share > TRACE, share * fields.faces[face][KNOWN], 0.0))
            if aperture[face] == 0.0:
                state = _wall(cut_cells, cell, below, axis)
            system.velocity[face], system.share[face] = state.x, state.y
    for i in range(fields.active.count[0]):
        cell = fields.active.cells[i]
        for axis in qd.static(range(3)):
            low, high = face_of(grid, cell, axis, 0), face_of(grid, cell, axis, 1)
            filled = qd.min(system.share[low], system.share[high], fields.fill[cell])
            system.weight[low] = 2.0 * spread * filled * qd.max(aperture[low], aperture[high])
            widths, shear = _edge(grid, aperture, cell, cell, (axis + 1) % 3, (axis + 2) % 3), 0.0
            if widths.min() > 0.0:
                means = 0.5 * Vec2(widths[0] + widths[1], widths[2] + widths[3])
                shares = _edge(grid, system.share, cell, cell, (axis + 1) % 3, (axis + 2) % 3)
                shear = spread * shares.min() * means.max() ** 2 / means.min()
            system.weight[3 * grid.size + low] = shear
    _find_stresses(grid, system, system.velocity, count(system.cells))
    for i in range(fields.active.count[0]):
        cell = fields.active.cells[i]
        for axis in qd.static(range(3)):
            face, residual, inverse = axis * grid.size + cell, 0.0, 0.0
            if aperture[face] > 0.0 and system.share[face] > 0.0:
                spout = 0.5 * (inflow_constraint[cell] + inflow_constraint[beside(grid, cell, axis, -1)])
                drag = _wall_drag(grid, cut_cells, aperture, cell, axis) + Vec2(spout[axis], spout.w)
                drag *= spread * system.share[face]
                system.diagonal[face] = system.share[face] * aperture[face] + drag.y
                inverse = 1.0 / (system.diagonal[face] + _around(grid, system.weight, cell, cell, axis, 1.0))
                residual = (
                    drag.x - drag.y * system.velocity[face] - _around(grid, system.stress, cell, cell, axis, -1.0)
                )
            vectors.residual[face], vectors.preconditioned[face] = residual, inverse * residual
            system.inverse[face] = inverse
            r_dot_z += inverse * residual**2
    pcg.begin(vectors, qd.sqrt(r_dot_z))


@kernel
def _iterate(grid: Grid, system: System, vectors: Vectors, tolerance: float) -> None:
    runs = pcg.runs_left(vectors)
    _find_stresses(grid, system, vectors.preconditioned, runs)
    for run in range(runs):
        first, last = span(system.cells, run)
        products = buffer()
        for axis in qd.static(range(3)):
            faces = axis * grid.size
            for cell in range(first, last):
                held = system.diagonal[faces + cell] * vectors.preconditioned[faces + cell]
                products[cell - first] = held + _around(grid, system.stress, first, cell, axis, -1.0)
            store(products, vectors.product, faces + first, faces + last)
    pcg.advance(vectors, system.change, tolerance, 3, pcg.DIAGONAL, system.inverse)


@kernel
def _apply(grid: Grid, fields: Fields, system: System) -> None:
    for i in range(fields.active.count[0]):
        for axis in range(3):
            face = axis * grid.size + fields.active.cells[i]
            fields.velocity[face] = fields.velocity[face] + system.change[face]


@kernel
def _finish(grid: Grid, fields: Fields, system: System, vectors: Vectors) -> None:
    for i in range(fields.active.count[0]):
        for axis in range(3):
            face = axis * grid.size + fields.active.cells[i]
            fields.faces[face][CHANGE] = fields.faces[face][CHANGE] + fields.faces[face][KNOWN] * system.change[face]
            system.share[face], system.change[face], vectors.preconditioned[face] = 0.0, 0.0, 0.0
            system.velocity[face], system.marks[fields.active.cells[i]] = 0.0, 0.0
            for part in qd.static((0, 3)):
                system.weight[part * grid.size + face], system.stress[part * grid.size + face] = 0.0, 0.0

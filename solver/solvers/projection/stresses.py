"""The viscous stresses of a staggered grid, in variational form (Batty and Bridson 2008).

The change of velocity minimises its own kinetic energy plus the energy that the strain dissipates. Nothing holds the
free surface, so a thread can bend and coil. A wall is as far from a face as half the face's open part is wide.
"""

from dataclasses import dataclass

import quadrants as qd

from ...colliders.cut_cells import CUT, CutCells, nearest_wall, wall_foot, wall_friction, wall_normal, wall_velocity
from ...grid.layout import (
    Grid,
    beside,
    block_at,
    cell_at,
    cell_of,
    centre_stencil,
    counts,
    extents,
    face_of,
    index_of,
    is_open,
    step_along,
)
from ...grid.runs import Runs, buffer, make_runs, span, store
from ...grid.tiling import Tiling
from ...particles.friction import viscous_grip
from ...runtime.kernels import Floats, Static, Vec2, Vec2s, Vec3s, Vec4s, func, kernel
from .fields import KNOWN, VELOCITY, Fields

LEAST = 1e-3
"""Any face that a particle reads counts as at least this full. Otherwise the rims of a solid would fall off it."""
# A particle touches a wall within this many cells of it, and so does a cell with this fill.
TOUCHING, BURIED = 0.8, 0.8


@dataclass(frozen=True)
class System:
    """Arrays are over faces, and zero between solves, unless they say otherwise."""

    cells: Runs
    velocity: Floats
    """The liquid's before the solve; the wall's on a closed face."""
    share: Floats
    """How much of the face's open part is liquid; the wall's grip on a closed one."""
    mass: Floats
    """Zero where the face is no unknown."""
    drag: Vec2s
    """Of the walls along the face, for a viscosity of 1: times their velocity, and itself."""
    diagonal: Floats
    """The mass and the drag."""
    inverse: Floats
    """One over the whole diagonal, and zero where the face is no unknown."""
    weight: Floats
    stress: Floats
    """Six for each cell: at its centre along each axis, and on its three edges."""
    change: Floats
    marks: Floats
    """Over cells: 1 in those that take part."""
    touched: Floats
    """Over cells: 1 round the particles that touch a wall. Liquid that is only near one does not feel it."""
    thickness: Floats
    """Over cells, and only current in those: the logarithm of the spread (rheology.py)."""


def make_system(tiling: Tiling) -> System:
    lengths = {"weight": 6, "stress": 6, "marks": 1, "touched": 1, "thickness": 1}
    lengths |= dict.fromkeys(("velocity", "share", "mass", "diagonal", "inverse", "change"), 3)
    arrays = {name: tiling.array(qd.f32, length) for name, length in lengths.items()}
    return System(cells=make_runs(tiling), drag=tiling.array(Vec2, 3), **arrays)


@func
def _wall(cut_cells: CutCells, one: int, other: int, axis: Static, grip: float) -> Vec2:
    """The velocity along an axis and the grip of the wall in either of two cells, or else the domain's `grip`."""
    cell, found = qd.select(cut_cells.kind[one] == CUT, one, other), Vec2(0.0, grip)
    if cut_cells.kind[cell] == CUT:
        found = Vec2(wall_velocity(cut_cells, cell)[axis], viscous_grip(wall_friction(cut_cells, cell)))
    return found


@func
def round_edge(grid: Grid, values: Static, first: int, cell: int, a: int, b: int) -> Static:
    """The values on the four faces round a cell's edge: two of axis a and two of axis b, each the high one first."""
    along_a, along_b = a * grid.size + cell, b * grid.size + cell
    back_a, back_b = step_along(grid, first, a, -1), step_along(grid, first, b, -1)
    return qd.Vector([values[along_a], values[along_a + back_b], values[along_b], values[along_b + back_a]])


@func
def strains(grid: Grid, velocity: Static, first: int, cell: int, axis: int) -> Vec2:
    """The rates of stretch along an axis at a cell's centre, and of shear on its edge along that axis."""
    low, around = axis * grid.size + cell, round_edge(grid, velocity, first, cell, (axis + 1) % 3, (axis + 2) % 3)
    stretch = velocity[low + step_along(grid, first, axis, 1)] - velocity[low]
    return Vec2(stretch, around[0] - around[1] + around[2] - around[3])


@func
def find_stresses(grid: Grid, system: System, velocity: Floats, runs: int) -> None:
    for run in range(runs):
        first, last = span(system.cells, run)
        stretches, shears = buffer(), buffer()
        for axis in qd.static(range(3)):
            centres, edges = axis * grid.size, (3 + axis) * grid.size
            for cell in range(first, last):
                stretch, shear = strains(grid, velocity, first, cell, axis)
                stretches[cell - first] = system.weight[centres + cell] * stretch
                shears[cell - first] = system.weight[edges + cell] * shear
            store(stretches, system.stress, centres + first, centres + last)
            store(shears, system.stress, edges + first, edges + last)


@func
def round_face(grid: Grid, values: Static, first: int, cell: int, axis: int, sign: float) -> float:
    """Of values that lie as stresses do: the sum of the three behind a face, plus `sign` times the three ahead."""
    total = values[axis * grid.size + cell + step_along(grid, first, axis, -1)] + sign * values[axis * grid.size + cell]
    for turn in qd.static((1, 2)):
        edge = (3 + (axis + 3 - turn) % 3) * grid.size + cell
        total += values[edge] + sign * values[edge + step_along(grid, first, (axis + turn) % 3, 1)]
    return total


@func
def _wall_drag(grid: Grid, cut_cells: CutCells, aperture: Floats, cell: int, axis: Static) -> Vec2:
    total, below, place, grip = Vec2(0.0), beside(grid, cell, axis, -1), cell_of(grid, cell), 1.0
    for side, high in qd.static(qd.ndrange(3, 2)):
        is_outermost = place[side] >= counts(grid)[side] - 1 if qd.static(high) else place[side] == 0
        grip = qd.select(is_outermost and is_open(grid, side, high), 0.0, grip)
    for turn, high in qd.static(qd.ndrange((1, 3), 2)):
        other = qd.static((axis + turn) % 3)
        owner = beside(grid, cell, other, high)
        around = round_edge(grid, aperture, owner, owner, axis, other)
        if around.min() == 0.0:
            way = qd.select(cut_cells.kind[cell] == CUT or cut_cells.kind[below] == CUT, 0, 2 * high - 1)
            wall = _wall(cut_cells, beside(grid, cell, other, way), beside(grid, below, other, way), axis, grip)
            total += wall.y * (1.0 - 0.5 * (around[2] + around[3])) * Vec2(wall.x, 1.0)
    return total * 2.0 / qd.max(aperture[axis * grid.size + cell], 0.05)


@kernel
def find_contacts(grid: Grid, cut_cells: CutCells, position: Vec3s, count: int, system: System) -> None:
    for i in range(count):
        point = position[i]
        cell, height = index_of(grid, cell_at(grid, point)), qd.min(point, extents(grid) - point).min()
        if cut_cells.near[cell]:
            wall = nearest_wall(grid, cut_cells, point)
            if wall >= 0:
                height = qd.min(height, qd.abs(wall_normal(cut_cells, wall).dot(point - wall_foot(cut_cells, wall))))
        if height < TOUCHING:
            base, _fraction = centre_stencil(grid, point)
            around = block_at(grid, cell, base - cell_at(grid, point))
            for corner in qd.static(range(8)):
                system.touched[around[corner]] = 1.0


@func
def _contact(fields: Fields, system: System, cell: int) -> float:
    return qd.select(fields.fill[cell] > BURIED, 1.0, system.touched[cell])


@kernel
def measure(
    grid: Grid,
    fields: Fields,
    cut_cells: CutCells,
    aperture: Floats,
    conductance: Floats,
    inflow_constraint: Vec4s,
    system: System,
) -> None:
    """Set the velocities, shares, masses and marks, and the weights and drags for a viscosity of 1."""
    for i in range(fields.active.count[0]):
        cell = fields.active.cells[i]
        system.marks[cell] = 1.0
        for axis in qd.static(range(3)):
            face, below = axis * grid.size + cell, beside(grid, cell, axis, -1)
            share = 0.5 * (qd.min(fields.fill[cell], 1.0) + qd.min(fields.fill[below], 1.0))
            state = Vec2(fields.faces[face][VELOCITY], qd.max(share, LEAST) * fields.faces[face][KNOWN])
            mass, drag = 0.0, Vec2(0.0)
            if aperture[face] == 0.0:
                state = _wall(cut_cells, cell, below, axis, 1.0)
            elif state.y > 0.0:
                spout = 0.5 * (inflow_constraint[cell] + inflow_constraint[below])
                contact = qd.max(_contact(fields, system, cell), _contact(fields, system, below))
                drag = state.y * (
                    contact * _wall_drag(grid, cut_cells, aperture, cell, axis) + Vec2(spout[axis], spout.w)
                )
                mass = state.y * aperture[face] * (aperture[face] / conductance[face])
            system.velocity[face], system.share[face], system.mass[face] = state.x, state.y, mass
            system.drag[face] = drag
    for i in range(fields.active.count[0]):
        cell = fields.active.cells[i]
        for axis in qd.static(range(3)):
            low, high = face_of(grid, cell, axis, 0), face_of(grid, cell, axis, 1)
            filled = qd.select(fields.fill[cell] > 0.0, qd.max(fields.fill[cell], LEAST), 0.0)
            filled = qd.min(system.share[low], system.share[high], filled)
            filled *= qd.select(qd.min(aperture[low], aperture[high]) == 0.0, _contact(fields, system, cell), 1.0)
            system.weight[low] = 2.0 * filled * qd.max(aperture[low], aperture[high])
            widths, shear = round_edge(grid, aperture, cell, cell, (axis + 1) % 3, (axis + 2) % 3), 0.0
            if widths.min() > 0.0:
                means = 0.5 * Vec2(widths[0] + widths[1], widths[2] + widths[3])
                shares = round_edge(grid, system.share, cell, cell, (axis + 1) % 3, (axis + 2) % 3)
                # The mean: with the least, a faint outer layer would slide over the rest as fast as a whole one.
                shear = qd.select(shares.min() > 0.0, 0.25 * shares.sum(), 0.0) * means.max() ** 2 / means.min()
            system.weight[3 * grid.size + low] = shear

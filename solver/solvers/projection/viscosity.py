"""Implicit viscosity: the solve for the change of velocity that balances the stresses (stresses.py, rheology.py).

While it is weak, the diagonal preconditions it. Otherwise multigrid does, for each component by itself (blocks.py).
"""

from functools import partial

import quadrants as qd

from ...grid.layout import Grid, beside
from ...grid.runs import buffer, count, list_runs, span, store
from ...linear import pcg
from ...linear.convergence import Convergence
from ...linear.iterations import Iterations
from ...linear.pcg import Vectors
from ...runtime.kernels import Floats, Static, func, kernel, update
from ..liquid.body import Liquid
from .blocks import Blocks
from .fields import CHANGE, KNOWN, SHIFT, VELOCITY, Fields
from .films import thicken_films
from .rheology import STIFFEST, Memory, find_thickness, make_memory, remember, spreads
from .step import Step
from .stresses import System, find_contacts, find_stresses, make_system, measure, round_face

TOLERANCE = 2e-3
_MOST_ITERATIONS = 400
# The spread from which multigrid takes less time.
_STRONG = 30.0
# Of the forces' impulse. Liquid that is this near to balance is measured as if it were so far from it.
AT_REST = 0.1


class Viscosity:
    def __init__(self, liquid: Liquid, fields: Fields) -> None:
        self._liquid, self._fields, self._grid, tiling = liquid, fields, liquid.grid, liquid.tiling
        self._system, self._memory = make_system(tiling), make_memory(tiling, is_used=False)
        arrays, self._iterations = [tiling.array(qd.f32, 3) for _ in range(5)], Iterations(tiling.tallies)
        self._vectors = pcg.make_vectors(self._system.cells, arrays, self._iterations.progress)
        self._blocks: Blocks | None = None
        self._force_dt = 1.0

    @property
    def convergence(self) -> Convergence:
        """Of the latest solve."""
        return self._iterations.convergence

    def solve(self, step: Step, conductance: Floats) -> None:
        """Find what viscosity does to the velocity in the fields' `faces`, and add that to their `velocity`."""
        grid, liquid, fields, system, vectors = self._grid, self._liquid, self._fields, self._system, self._vectors
        mixture, solids, dt = liquid.mixture, liquid.solids, step.force_dt
        is_strong = mixture.is_plastic or mixture.has_heat or dt * mixture.viscosities.max() > _STRONG
        if is_strong and not self._blocks:
            self._blocks, self._memory = Blocks(liquid.tiling), make_memory(liquid.tiling, is_used=True)
        assert liquid.inflow_constraint
        blocks, memory, spouts = self._blocks, self._memory, liquid.inflow_constraint.drag
        find_contacts(grid, solids.cut_cells, liquid.particles.now.position, liquid.particles.count, system)
        measure(grid, fields, solids.cut_cells, solids.fractions.aperture, conductance, spouts, system)
        list_runs(system.marks, 0.5, grid.size, system.cells)
        forces = dt, step.delta_v, step.kick
        find_thickness(grid, fields, mixture.liquids, system, memory, *forces, mixture.is_plastic, mixture.has_heat)
        if films := liquid.films:
            films.measure()
            thicken_films(grid, fields, solids.cut_cells, films.depths, system.thickness)
        _assemble(grid, fields, system, memory, vectors, dt / self._force_dt, step.kick, bool(blocks))
        self._force_dt = dt
        if blocks and is_strong:
            blocks.assemble(system)
        self._iterations.solve(partial(self._iterate, blocks if is_strong else None), TOLERANCE, _MOST_ITERATIONS)
        _apply(grid, fields, system)
        if blocks:
            remember(grid, fields, system, memory, mixture.is_plastic)

    def _iterate(self, blocks: Blocks | None, tolerance: float) -> None:
        if blocks:
            blocks.precondition(self._vectors)
        _iterate(self._grid, self._system, self._vectors, tolerance, pcg.GIVEN if blocks else pcg.DIAGONAL)

    def finish(self) -> None:
        """After the `faces` have been set anew, tell the particles of the change."""
        _finish(self._grid, self._fields, self._system, self._vectors)


@func
def _load_springs(grid: Grid, fields: Fields, system: System, memory: Memory, scale: float) -> None:
    """Add what they remember to the stresses."""
    for i in range(fields.active.count[0]):
        for part in range(9):
            place = part * grid.size + fields.active.cells[i]
            memory.load[place] = scale * memory.load[place] * memory.spread[place] / STIFFEST
            if part < 6:
                unit = system.weight[place] / memory.spread[place]
                system.stress[place] = system.stress[place] + unit * memory.load[place]


@kernel
def _assemble(
    grid: Grid,
    fields: Fields,
    system: System,
    memory: Memory,
    vectors: Vectors,
    scale: float,
    kick: float,
    remembers: Static,
) -> None:
    """Also begins the solve. The first guess for stiff liquid is that it undoes what this substep's forces did.

    `scale` is this substep's length over the latest one's.
    """
    for i in range(fields.active.count[0]):
        cell = fields.active.cells[i]
        for axis in range(3):
            face, spread = axis * grid.size + cell, spreads(grid, fields, system, cell, axis)
            system.weight[face] = spread.x * system.weight[face]
            system.weight[3 * grid.size + face] = spread.y * system.weight[3 * grid.size + face]
            system.diagonal[face], fields.spread[cell] = spread.z, spread.x
            if qd.static(remembers):
                for part in qd.static(range(3)):
                    memory.spread[3 * part * grid.size + face] = spread[part]
                if system.mass[face] > 0.0:
                    system.change[face] = -fields.faces[face][CHANGE] * spread.z / (spread.z + 10.0)
                    system.velocity[face] = system.velocity[face] + system.change[face]
    find_stresses(grid, system, system.velocity, count(system.cells))
    if qd.static(remembers):
        _load_springs(grid, fields, system, memory, scale)
    r_dot_z, whole_mass = 0.0, 0.0
    for i in range(fields.active.count[0]):
        cell = fields.active.cells[i]
        for axis in range(3):
            face, residual, inverse = axis * grid.size + cell, 0.0, 0.0
            mass, spread = system.mass[face], system.diagonal[face]
            pull, drag = system.drag[face]
            system.diagonal[face] = mass + spread * drag
            if mass > 0.0:
                inverse = 1.0 / (system.diagonal[face] + round_face(grid, system.weight, cell, cell, axis, 1.0))
                residual = spread * (pull - drag * system.velocity[face]) - mass * system.change[face]
                residual -= round_face(grid, system.stress, cell, cell, axis, -1.0)
                if qd.static(remembers):
                    residual -= drag * memory.load[6 * grid.size + face]
            vectors.residual[face], vectors.preconditioned[face] = residual, inverse * residual
            system.inverse[face] = inverse
            r_dot_z += inverse * residual**2
            whole_mass += mass
    pcg.begin(vectors, qd.max(qd.sqrt(r_dot_z), qd.static(remembers) * AT_REST * kick * qd.sqrt(whole_mass)))


@kernel
def _iterate(grid: Grid, system: System, vectors: Vectors, tolerance: float, preconditioner: Static) -> None:
    runs = pcg.runs_left(vectors)
    find_stresses(grid, system, vectors.preconditioned, runs)
    for run in range(runs):
        first, last = span(system.cells, run)
        products = buffer()
        for axis in qd.static(range(3)):
            faces = axis * grid.size
            for cell in range(first, last):
                held = system.diagonal[faces + cell] * vectors.preconditioned[faces + cell]
                total = held + round_face(grid, system.stress, first, cell, axis, -1.0)
                products[cell - first] = qd.select(system.inverse[faces + cell] > 0.0, total, 0.0)
            store(products, vectors.product, faces + first, faces + last)
    pcg.advance(vectors, system.change, tolerance, 3, preconditioner, system.inverse)


@kernel
def _apply(grid: Grid, fields: Fields, system: System) -> None:
    for i in range(fields.active.count[0]):
        for axis in range(3):
            face = axis * grid.size + fields.active.cells[i]
            if system.mass[face] > 0.0:
                fields.velocity[face] = fields.velocity[face] + system.change[face]
                system.velocity[face] = fields.faces[face][VELOCITY] + system.change[face]


@kernel
def _finish(grid: Grid, fields: Fields, system: System, vectors: Vectors) -> None:
    """What stands is not evened out either."""
    for i in range(fields.active.count[0]):
        cell = fields.active.cells[i]
        for axis in range(3):
            face, values = axis * grid.size + cell, fields.faces[axis * grid.size + cell]
            values[CHANGE] += values[KNOWN] * system.change[face]
            stiffer = fields.spread[cell]
            if system.marks[beside(grid, cell, axis, -1)] > 0.0:
                stiffer = qd.max(stiffer, fields.spread[beside(grid, cell, axis, -1)])
            values[SHIFT] *= (1.0 - stiffer / STIFFEST) ** 2
            fields.faces[face] = values
            system.share[face], system.change[face], vectors.preconditioned[face] = 0.0, 0.0, 0.0
            system.velocity[face], system.mass[face], system.drag[face] = 0.0, 0.0, 0.0
            for part in qd.static((0, 3)):
                system.weight[part * grid.size + face], system.stress[part * grid.size + face] = 0.0, 0.0
    for i in range(fields.active.count[0]):
        system.marks[fields.active.cells[i]] = 0.0
    for cell in range(grid.size):
        update(system.touched, cell, 0.0)

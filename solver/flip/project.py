"""Making the liquid incompressible: its velocity by pressure, and its density by moving particles.

The second is implicit density projection (Kugelstadt et al. 2019), which keeps the volume without adding motion.
"""

from dataclasses import dataclass

import quadrants as qd

from ..geometry.passages import Passages
from ..geometry.solids import Solids
from ..grid.convergence import Convergence
from ..grid.layout import Grid, cell_of, counts, strides
from ..grid.pressure import FULL, PressureSolver, measure_inflow, pressure_drop
from ..grid.runs import Runs, count, span
from ..grid.sealed import AIR
from ..kernels import Floats, Ints, Static, Vec2, Vec3, Vec4, both, func, kernel
from ..rigid.coupling import Coupling
from ..timing import timed
from .fields import Fields
from .floating import join_cells
from .to_grid import TRACE
from .viscosity import Viscosity

TOLERANCE = 1e-3
_ROUGH_TOLERANCE = 2e-2
_DENSITY_ITERATIONS = 3
# Low density is no error at the surface: beside air, or beside a cell that touches air and is emptier than this.
SUBMERGED = 0.9
RELAXATION = 0.7
# A cell that is fuller than this is not coming away from anything.
CROWDED = 1.15


@dataclass(frozen=True)
class Projection:
    pressure: Convergence
    top_speed: float
    """What limits the next substep, in cells a second."""


class Projector:
    def __init__(self, grid: Grid, fields: Fields, solids: Solids, viscosity: Viscosity | None) -> None:
        self._grid, self._fields, self._solids = grid, fields, solids
        self.solver = PressureSolver(grid)
        self._viscosity = viscosity

    def project(self, kick: Vec3, suction: float, spread: float, coupling: Coupling | None) -> Projection:
        """Set the fields' `faces`. Liquid comes away from a wall where holding it takes more than `suction`.

        Viscosity, whose `spread` is in square cells, acts between a rough solve and the final one. It thus sees the
        velocity that pressure will leave, and honey at rest stays so.
        """
        grid, fields, passages, solver = self._grid, self._fields, self._solids.passages, self.solver
        with timed("pressure"):
            solver.assemble(passages.aperture, fields.fill)
            if coupling:
                join_cells(coupling, self._solids, solver.levels[0], kick)
                coupling.take_settled()
                coupling.compress(passages.displaced)
            rough = self._solve(_ROUGH_TOLERANCE, coupling)
        if self._viscosity:
            with timed("viscosity"):
                _update_faces(grid, fields, passages.aperture, kick)
                self._viscosity.solve(fields, self._solids, spread)
        with timed("pressure"):
            released = _let_go(grid, solver.fluid, fields, passages.aperture, solver.regions.root, suction)
            _measure_crowding(grid, solver.fluid, fields, passages, solver.levels[0].ground, solver.source)
            solver.solve(fields.correction, 0.05, most=_DENSITY_ITERATIONS)
            if released:
                solver.assemble(passages.aperture, fields.bearing)
                if coupling:
                    join_cells(coupling, self._solids, solver.levels[0], 0 * kick)
            final = self._solve(TOLERANCE, coupling)
            if coupling:
                coupling.respond(fields.pressure)
                coupling.settle()
            top_speed = _update_faces(grid, fields, passages.aperture, kick)
            if self._viscosity:
                self._viscosity.finish(fields)
        return Projection(Convergence(rough.iterations + final.iterations, final.residual), top_speed)

    def _solve(self, tolerance: float, coupling: Coupling | None) -> Convergence:
        solver, fields, passages = self.solver, self._fields, self._solids.passages
        measure_inflow(
            self._grid, solver.fluid, passages.aperture, fields.velocity, passages.displaced, solver.source, 3
        )
        return solver.solve(fields.pressure, tolerance, bodies=coupling)


@kernel
def _let_go(grid: Grid, fluid: Runs, fields: Fields, aperture: Floats, root: Ints, suction: float) -> int:
    """Count as air the cells that a wall is pulling on. Returns how many."""
    released = 0
    for run in range(count(fluid)):
        first, last = span(fluid, run)
        for cell in range(first, last):
            if fields.pressure[cell] < -suction and root[cell] == AIR and fields.fill[cell] < CROWDED:
                narrowest = 1.0
                for axis, high in qd.static(qd.ndrange(3, 2)):
                    narrowest = qd.min(narrowest, aperture[axis * grid.size + cell + high * strides(grid)[axis]])
                if narrowest < 0.5:
                    fields.bearing[cell], fields.pressure[cell] = 0.99 * FULL, 0.0
                    released += 1
    return released


@kernel
def _measure_crowding(
    grid: Grid, fluid: Runs, fields: Fields, passages: Passages, ground: Floats, source: Floats
) -> None:
    for run in range(count(fluid)):
        first, last = span(fluid, run)
        for cell in range(first, last):
            emptiest, opening = qd.select(fields.bearing[cell] < FULL, 0.0, 1.0), 0.0
            for axis, high in qd.static(qd.ndrange(3, 2)):
                stride = strides(grid)[axis]
                area = passages.aperture[axis * grid.size + cell + high * stride]
                opening += area
                if area > 0.0:
                    other = cell + (2 * high - 1) * stride
                    if fields.bearing[other] < FULL or ground[other] > 0.0:
                        emptiest = qd.min(emptiest, fields.bearing[other])
            capacity = passages.capacity[cell].sum()
            least = qd.select(emptiest < SUBMERGED, 0.0, -0.5 * capacity)
            excess = qd.math.clamp(fields.volume[cell] - capacity, least, 2.0 * capacity)
            # Through a sliver's narrow faces the whole excess would be a long shift, which overshoots more each time.
            source[cell] = RELAXATION * qd.min(opening, 1.0) * excess
            fields.correction[cell] = 0.0


@func
def _pushes(grid: Grid, fields: Fields, aperture: Static, cell: int, axis: int, stride: int) -> Vec3:
    """The changes of velocity and of position on a face, and 1; or zeros if the face was not solved for."""
    pushes = Vec3(0.0)
    if qd.max(fields.fill[cell], fields.fill[cell - stride]) >= FULL and aperture[axis * grid.size + cell] > 0.0:
        push = 0.0
        if qd.max(fields.bearing[cell], fields.bearing[cell - stride]) >= FULL:
            push = pressure_drop(fields.pressure, fields.bearing, cell - stride, cell)
        pushes = Vec3(push, pressure_drop(fields.correction, fields.fill, cell - stride, cell), 1.0)
    return pushes


@kernel
def _update_faces(grid: Grid, fields: Fields, aperture: Floats, kick: Vec3) -> float:
    top_speed = 0.0
    for i in range(fields.active.count[0]):
        cell = fields.active.cells[i]
        for axis in range(3):
            step = qd.cast(qd.Vector([0, 1, 2]) == axis, qd.i32)
            stride, face = step.dot(strides(grid)), axis * grid.size + cell
            velocity, forced = fields.velocity[face], kick.dot(step)
            pushes = _pushes(grid, fields, aperture, cell, axis, stride)
            values = Vec4(0.0)
            if pushes.z > 0.0:
                values = Vec4(velocity + pushes.x, forced + pushes.x, pushes.y, 1.0)
                qd.atomic_max(top_speed, qd.abs(values.x) * qd.min(2.0 * aperture[face], 1.0))
            elif aperture[face] > 0.0:
                if fields.momentum[face].y >= TRACE:
                    # Particles just above the surface keep their own velocity, but are held up like those below.
                    for neighbour in range(6):
                        other, high = neighbour >> 1, neighbour & 1
                        across = qd.cast(qd.Vector([0, 1, 2]) == other, qd.i32).dot(strides(grid))
                        between = other * grid.size + cell + high * across
                        if other == axis or qd.max(aperture[between], aperture[between - stride]) > 0.0:
                            pushes += _pushes(grid, fields, aperture, cell + (2 * high - 1) * across, axis, stride)
                    push = Vec2(pushes.x, pushes.y) / qd.max(pushes.z, 1.0)
                    values = Vec4(velocity + push.x, forced + push.x, push.y, 1.0)
                    qd.atomic_max(top_speed, 0.4 * qd.abs(values.x))
            else:
                place = cell_of(grid, cell).dot(step)
                if place == 0 or place == counts(grid).dot(step):
                    inwards = qd.select(place == 0, 1.0, -1.0)
                    free = fields.bearing[qd.select(place == 0, cell, cell - stride)] < FULL
                    leaving = qd.select(both(free, velocity * inwards > 0.0), velocity, 0.0)
                    values = Vec4(leaving, leaving - velocity + forced, 0.0, 1.0)
            fields.faces[face] = values
    return top_speed

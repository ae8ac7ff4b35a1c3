"""Making the liquid incompressible: its velocity by pressure, and its density by moving particles.

The second is implicit density projection (Kugelstadt et al. 2019), which keeps the volume without adding motion.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
import quadrants as qd

from ...colliders.cut_cells import WHOLE
from ...colliders.face_fractions import FaceFractions
from ...grid.layout import Grid, beside, cell_of, counts, face_of
from ...grid.runs import Runs, count, span
from ...grid.union_find import AIR
from ...linear.convergence import Convergence
from ...linear.poisson import FULL, PressureSolver, negative_divergence, pressure_drop, surface_distance
from ...particles.visibility import find_visibility
from ...rigid.coupling import Coupling
from ...runtime.kernels import Floats, Ints, Static, Vec2, Vec3, Vec4, both, func, kernel
from ...runtime.tally import Tally, note_real
from ...runtime.timing import timed
from ..liquid.body import Liquid
from ..liquid.mixture import Liquids, mean_in
from .air import VACUUM, Air
from .fields import Fields
from .floating import join_cells
from .inflow import add_births
from .p2g import TRACE, begin_projection, particles_to_grid
from .pockets import Pockets
from .separation import RELEASED, TORN, separate
from .step import Step
from .vessels import Vessels
from .viscosity import Viscosity

TOLERANCE = 1e-3
_ROUGH_TOLERANCE = 2e-2
_DENSITY_ITERATIONS = 3
_UNLIMITED = 1e30
# Low density is no error at the surface: beside air, or beside a cell that touches air and is emptier than this.
SUBMERGED = 0.9
RELAXATION = 0.7
# Liquid that is sucked round a submerged pipe's lip turns within a cell. In a longer substep its particles overshoot,
# and leave the wall bare. So where liquid lies on both sides of a wall, and pulls with many times `Step.suction`, its
# speed counts three times.
_SUCKED_WEIGHT, _STRONG_SUCTION = 3.0, 20.0


@dataclass(frozen=True)
class Projection:
    pressure: Convergence
    is_sealed: bool
    """Whether any liquid touches no air."""
    most: float
    """The highest pressure that acted outside sealed regions."""


class Inlets(Protocol):
    """Walls of the domain through which liquid flows at a given speed."""

    def add_inflow(self, rhs: Floats) -> None: ...

    def clear(self, rhs: Floats) -> None: ...

    def set_faces(self, delta_v: np.ndarray) -> None: ...


class Projector:
    def __init__(
        self, liquid: Liquid, fields: Fields, slack: float = 0.0, *, affine: bool = False, is_plain: bool = False
    ) -> None:
        """The density may be off by `slack` before it is evened out, except that gaps under suction always close.
        Liquid that `is_plain` counts as having one density and no viscosity."""
        self._liquid, self._grid, self._fields, self._solids = liquid, liquid.grid, fields, liquid.solids
        self.solver = PressureSolver(liquid.tiling)
        self.air, self.pockets = Air(liquid.solids, fields), Pockets(liquid.grid, fields)
        self.vessels = Vessels(liquid.solids, fields, len(liquid.scene.collider))
        self.viscosity = Viscosity(liquid, fields) if liquid.inflow_constraint and not is_plain else None
        self._mixture, self._slack, self._affine = None if is_plain else liquid.mixture, slack, affine
        self._conductance = liquid.solids.fractions.aperture
        """Over faces: the aperture over the density, where that of the domain's liquid is 1."""
        if self._mixture and self._mixture.is_mixed:
            self._conductance = liquid.tiling.array(qd.f32, 3)
        self.inlets: Inlets | None = None
        self._parted, self._top_speed = liquid.tiling.tallies.take(2), liquid.tiling.tallies.take()

    @property
    def top_speed(self) -> float:
        """Of the latest projection, in cells a second. It limits the next substep."""
        return self._top_speed.real()

    def prepare(self, step: Step, coupling: Coupling | None, *, hopes: bool = False) -> None:
        """After P2G: tell liquid from air, add gravity, and set up the equation. Air that may be trapped is followed
        into new tiles, on which P2G is done again.

        Air that touches the liquid's `outflows` is open, and what was `newborn` in the last substep is a source.
        If it `hopes` that no air is trapped, that is only checked after the rough solve, when it costs a GPU
        no wait.
        """
        liquid, body_of = self._liquid, coupling.entries.body_of if coupling else None
        hopes = hopes and not (coupling or liquid.newborn.count)
        while self.air.label(body_of, liquid.outflows.mask, step.number, liquid.particles.count, hopes=hopes):
            find_visibility(liquid.particles, liquid.solids, step.number, liquid.gravity)
            particles_to_grid(liquid.particles, self._fields, liquid.solids, 1.0, self._affine)
        if self._mixture:
            self._mixture.splat(self._solids)
        with timed("pressure"):
            begin_projection(self._solids, self._fields, step.delta_v)
            if self._mixture and self._mixture.is_mixed:
                _weigh(self._grid, self._fields, self._mixture.liquids, self._solids.fractions, self._conductance)
            self.solver.assemble(self._conductance, self._fields.fill)

    def project(self, step: Step, coupling: Coupling | None, most: float | None = _UNLIMITED) -> Projection:
        """Set the fields' `faces`. Outside sealed regions only the pressure up to `most` acts; if that is None, up
        to the highest of any air.

        Walls let go, and viscosity acts, between a rough solve and the final one. Viscosity thus sees the velocity that
        pressure will leave, and honey at rest stays so.
        """
        grid, fields, fractions, solver = self._grid, self._fields, self._solids.fractions, self.solver
        with timed("pressure"):
            if coupling:
                join_cells(coupling, self._solids, solver.equation, fields.air, step.delta_v)
                coupling.take_settled()
                coupling.compress(fractions.displaced)
            rough = self._solve(_ROUGH_TOLERANCE, step, coupling)
            if self.air.hoped_in_vain():
                self.prepare(step, coupling)
                rough += self._solve(_ROUGH_TOLERANCE, step, coupling)
            is_sealed = solver.sealed > 0
        if viscosity := self.viscosity:
            with timed("viscosity"):
                self._update_faces(step, _UNLIMITED)
                viscosity.solve(step, self._conductance)
        with timed("pressure"):
            self._separate(step)
            unsealed = is_sealed and self.vessels.follow_walls(solver.fluid, solver.regions.root, step.dt)
            _density_error(grid, solver.fluid, fields, fractions, solver.equation.dirichlet, self._slack, solver.rhs)
            if self.inlets:
                self.inlets.clear(solver.rhs)
            solver.improve(fields.correction, 0.05, _DENSITY_ITERATIONS)
            if unsealed or self._parted.may_count(RELEASED):
                solver.assemble(self._conductance, fields.liquid_mask, same_regions=not unsealed)
                if coupling:
                    join_cells(coupling, self._solids, solver.equation, fields.air, step.delta_v, again=True)
            final = self._solve(TOLERANCE, step, coupling)
            if self._parted.count(TORN) and not self.air.trapped:
                # A vacuum is so rare that it is only asked about now, when that costs no wait.
                self.air.trapped = True
                final = self._solve(TOLERANCE, step, coupling)
            is_sealed = solver.sealed > 0
            if coupling:
                coupling.settle()
            if most is None:
                most = float(self.pockets.pressures().max()) if self.air.trapped else 0.0
            self._update_faces(step, most)
            if viscosity:
                viscosity.finish()
        return Projection(Convergence(rough.iterations + final.iterations, final.residual), is_sealed, most)

    def _update_faces(self, step: Step, most: float) -> None:
        root, air = self.solver.regions.root, self.pockets.surfaces.pressure
        faces, pull = (self._solids.fractions, self._conductance), _STRONG_SUCTION * step.suction
        _update_faces(self._grid, self._fields, *faces, root, air, step.delta_v, most, pull, self._top_speed)
        if self.inlets:
            self.inlets.set_faces(step.delta_v)

    def _separate(self, step: Step) -> None:
        solver, air, pressures = self.solver, self.air, self.pockets.surfaces.pressure
        if air.trapped and (stretched := self.pockets.pressures() < step.vacuum).any():
            air.rename(np.where(stretched, VACUUM, np.arange(air.numbers)))
        root, fractions = solver.regions.root, self._solids.fractions
        pulls = step.delta_v, step.suction, step.vacuum
        separate(self._grid, solver.fluid, self._fields, fractions, root, pressures, *pulls, self._parted)

    def _solve(self, tolerance: float, step: Step, coupling: Coupling | None) -> Convergence:
        grid, solver, fields, fractions = self._grid, self.solver, self._fields, self._solids.fractions
        pockets, born = self.pockets if self.air.trapped else None, self._liquid.newborn
        negative_divergence(grid, solver.fluid, fractions.aperture, fields.velocity, fractions.displaced, solver.rhs, 3)
        if self.inlets:
            self.inlets.add_inflow(solver.rhs)
        if pockets:
            pockets.join(solver.fluid, fractions, self._conductance, self.air.numbers, step.vacuum, coupling)
        if born.count:
            add_births(
                grid, born.cells, born.count, born.rate, fractions.aperture, fields, solver.rhs, self.pockets.surfaces
            )
        yielding = pockets or coupling
        solver.solve(fields.pressure, tolerance, yielding, keeps_guess=pockets is not None)
        if yielding:
            yielding.respond(fields.pressure)
        return solver.convergence


@kernel
def _weigh(grid: Grid, fields: Fields, liquids: Liquids, fractions: FaceFractions, conductance: Floats) -> None:
    for i in range(fields.active.count[0]):
        cell = fields.active.cells[i]
        for axis in range(3):
            below, face = beside(grid, cell, axis, -1), axis * grid.size + cell
            volumes = Vec2(fields.volume[cell], fields.volume[below]) + 1e-12
            densities = Vec2(
                mean_in(grid, liquids, liquids.density, cell), mean_in(grid, liquids, liquids.density, below)
            )
            conductance[face] = fractions.aperture[face] * volumes.sum() / volumes.dot(densities)


@kernel
def _density_error(
    grid: Grid, fluid: Runs, fields: Fields, fractions: FaceFractions, dirichlet: Floats, slack: float, rhs: Floats
) -> None:
    for run in range(count(fluid)):
        first, last = span(fluid, run)
        for cell in range(first, last):
            emptiest, opening = qd.select(fields.liquid_mask[cell] < FULL, 0.0, 1.0), 0.0
            for axis, high in qd.static(qd.ndrange(3, 2)):
                area = fractions.aperture[face_of(grid, cell, axis, high)]
                opening += area
                if area > 0.0:
                    other = beside(grid, cell, axis, 2 * high - 1)
                    if fields.liquid_mask[other] < FULL or dirichlet[other] > 0.0:
                        emptiest = qd.min(emptiest, fields.liquid_mask[other])
            capacity = fractions.capacity[cell].sum()
            least = qd.select(emptiest < SUBMERGED, 0.0, -capacity)
            excess = fields.volume[cell] - capacity
            excess -= qd.math.clamp(excess, qd.select(fields.pressure[cell] < 0.0, 0.0, -slack), slack)
            excess = qd.math.clamp(excess, least, 2.0 * capacity)
            # Through a sliver's narrow faces the whole excess would be a long shift, which overshoots more each time.
            rhs[cell] = RELAXATION * qd.min(opening, 1.0) * excess
            fields.correction[cell] = 0.0


@func
def _chink_share(fills: Vec2, aperture: float) -> float:
    """The share of its acceleration that a face between liquid and air passes on to the particles.

    The solve moves only the liquid between the cell's centre and the surface, which may be next to none. But what goes
    through a chink must first converge on it, over about half a cell. Without that inertia it would shoot out drops.
    """
    return qd.min(surface_distance(fills.max(), fills.min()) / qd.max(0.5 * (1.0 - aperture), 1e-6), 1.0)


@func
def _pushes(
    grid: Grid,
    fields: Fields,
    aperture: Static,
    conductance: Static,
    air_pressure: Static,
    most: float,
    forced: float,
    cell: int,
    axis: int,
) -> Vec3:
    """The changes of velocity and of position on a face, and 1; or zeros if the face was not solved for. Gravity has
    `forced` a change already."""
    pushes, below = Vec3(0.0), beside(grid, cell, axis, -1)
    if qd.max(fields.fill[cell], fields.fill[below]) >= FULL and aperture[axis * grid.size + cell] > 0.0:
        push, lightness = 0.0, conductance[axis * grid.size + cell] / aperture[axis * grid.size + cell]
        if qd.max(fields.liquid_mask[cell], fields.liquid_mask[below]) >= FULL:
            air = air_pressure[qd.max(fields.air[cell], fields.air[below], AIR)]
            pressures = qd.min(Vec3(fields.pressure[below], fields.pressure[cell], air), most)
            masks = Vec2(fields.liquid_mask[below], fields.liquid_mask[cell])
            push = lightness * pressure_drop(pressures, masks.x, masks.y)
            if masks.min() < FULL:
                push = (forced + push) * _chink_share(masks, aperture[axis * grid.size + cell]) - forced
        corrections = Vec3(fields.correction[below], fields.correction[cell], 0.0)
        pushes = Vec3(push, lightness * pressure_drop(corrections, fields.fill[below], fields.fill[cell]), 1.0)
    return pushes


@kernel
def _update_faces(
    grid: Grid,
    fields: Fields,
    fractions: FaceFractions,
    conductance: Floats,
    root: Ints,
    air_pressure: Floats,
    delta_v: Vec3,
    highest: float,
    pull: float,
    tally: Tally,
) -> None:
    top_speed = 0.0
    for i in range(fields.active.count[0]):
        cell = fields.active.cells[i]
        most = qd.select(root[cell] == AIR, highest, _UNLIMITED)
        weight = 1.0
        if fields.pressure[cell] < -pull:
            weight = qd.select(fractions.occupied[cell] & WHOLE & ~fractions.side[cell], _SUCKED_WEIGHT, 1.0)
        for axis in range(3):
            step = qd.cast(qd.Vector([0, 1, 2]) == axis, qd.i32)
            below, face = beside(grid, cell, axis, -1), axis * grid.size + cell
            velocity, forced = fields.velocity[face], delta_v.dot(step)
            pushes = _pushes(grid, fields, fractions.aperture, conductance, air_pressure, most, forced, cell, axis)
            values = Vec4(0.0)
            if pushes.z > 0.0:
                values = Vec4(velocity + pushes.x, forced + pushes.x, pushes.y, 1.0)
                qd.atomic_max(top_speed, weight * qd.abs(values.x) * qd.min(2.0 * fractions.aperture[face], 1.0))
            elif fractions.aperture[face] > 0.0:
                if fields.momentum[face].y >= TRACE:
                    # Particles just above the surface keep their own velocity, but are held up like those below.
                    for neighbour in range(6):
                        other, high = neighbour >> 1, neighbour & 1
                        one, two = face_of(grid, cell, other, high), face_of(grid, below, other, high)
                        if other == axis or qd.max(fractions.aperture[one], fractions.aperture[two]) > 0.0:
                            reached = beside(grid, cell, other, 2 * high - 1)
                            pushes += _pushes(
                                grid, fields, fractions.aperture, conductance, air_pressure, most, forced, reached, axis
                            )
                    push = Vec2(pushes.x, pushes.y) / qd.max(pushes.z, 1.0)
                    values = Vec4(velocity + push.x, forced + push.x, push.y, 1.0)
                    qd.atomic_max(top_speed, 0.4 * qd.abs(values.x))
            else:
                place = cell_of(grid, cell).dot(step)
                if place == 0 or place == counts(grid).dot(step):
                    inwards = qd.select(place == 0, 1.0, -1.0)
                    free = fields.liquid_mask[qd.select(place == 0, cell, below)] < FULL
                    leaving = qd.select(both(free, velocity * inwards > 0.0), velocity, 0.0)
                    values = Vec4(leaving, leaving - velocity + forced, 0.0, 1.0)
            fields.faces[face] = values
    note_real(tally, 0, top_speed)

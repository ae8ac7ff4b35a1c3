"""The FLIP solver's frame and substep."""

import math
from collections.abc import Callable
from dataclasses import astuple, dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ...grid.substeps import force_time, substeps
from ...linear.convergence import Convergence, check_stable
from ...objects import Objects
from ...particles.visibility import find_visibility
from ...runtime.kernels import Array
from ...scene.banding import has_band
from ...scene.frames import FrameInputs, FrameOutputs
from ...scene.keys import ever
from ...scene.limits import PARTICLES_PER_CELL
from ...scene.liquids import has_head
from ...scene.settings import Scene
from ...sources import emit
from ...sources.blocked import BlockedCells
from ...sources.emission import Sites
from ..liquid.attributes import AT_FIRST
from ..liquid.body import Liquid
from ..liquid.capillary import Capillarity
from ..projection.fields import make_fields
from ..projection.p2g import particles_to_grid
from ..projection.project import Projector
from ..projection.step import Step
from ..sea.water import SeaWater
from .band import Band
from .beading import bead
from .clinging import cling
from .creaming import cream
from .friction import apply_wall_friction
from .g2p import grid_to_particles
from .head import Head
from .heat import Heat
from .interior import Interior, hollowed
from .necking import LEAST_SPREAD, neck
from .substeps import substep_rate

# The FLIP blend, in units of the rate at which the shortest surface waves swing.
_DAMPING = 0.25
# A sea's waves must cross the whole tank, and its rim takes away what would otherwise never come to rest.
_SEA_DAMPING = 0.05


@dataclass
class History:
    """What a substep needs to know of those before it."""

    substeps: int = 0
    dt: float = 0.0
    force_dt: float = 0.0
    top_speed: float = 0.0


class FlipSolver:
    def __init__(self, scene: Scene, objects: Objects) -> None:
        self.scene, self.space = scene, objects.space
        self._affine = scene.liquid.transfer == "apic"
        self.liquid = liquid = Liquid(scene, objects, extras=3 if self._affine else 0)
        self.grid = liquid.grid
        self.history = History()
        self.fields = make_fields(liquid.tiling)
        liquid.pressure = self.fields.pressure
        self.projector = Projector(liquid, self.fields, affine=self._affine)
        self.heat = Heat(liquid, self.fields) if liquid.mixture.has_heat else None
        self._viscous = Convergence(0, 0.0)
        """Of this frame's solves."""
        self.capillarity = Capillarity(liquid.tiling) if ever(scene.liquid, "surface_tension") else None
        self.blocked = BlockedCells(liquid.tiling)
        self.head = Head(liquid, self.blocked.full) if has_head(scene) else None
        self.sea = self.projector.inlets = SeaWater(liquid.tank, liquid, self.fields) if liquid.tank else None
        self.band = Band(liquid, self.fields) if scene.liquid.narrow_band == "always" and has_band(scene, 0) else None
        self._is_empty = True

    def simulate(self, inputs: FrameInputs, between_substeps: Callable[[], None]) -> list[Convergence]:
        liquid = self.liquid
        liquid.begin_frame(inputs)
        if liquid.fill_is_due:
            self.history.top_speed = max(self.history.top_speed, liquid.fill(self._taken, self._hollowed))
        if self.sea:
            self.sea.begin_frame(self._lay_sea, is_empty=self._is_empty)
            self.history.top_speed = max(self.history.top_speed, self.sea.top_speed)
        if self.band:
            self.band.begin_frame()
        if self.heat:
            self.heat.begin_frame()
        self._is_empty, self._viscous = False, Convergence(0, 0.0)
        driven_speed, wall_speed = liquid.driven_speed(), liquid.solids.top_speed(0.0, 1.0)

        def per_second() -> float:
            speeds = max(self.history.top_speed, driven_speed), max(wall_speed, liquid.floaters.top_speed())
            return substep_rate(*speeds, liquid.acceleration, liquid.tension, liquid.mixture.viscosities.min())

        solves = []
        for start, end in substeps(inputs.duration, per_second):
            between_substeps()
            solves.append(self.step(start, end, (end - start) * inputs.duration))
        liquid.end_frame()
        if self.sea:
            liquid.advance_wake(self.sea.disturbance())
        return solves

    @property
    def _taken(self) -> Array:
        """Marks the cells in which a fill adds nothing."""
        return self.band.deep.inside if self.band else self.blocked.full

    def _lay_sea(self, sites: Sites) -> None:
        liquid = self.liquid
        liquid.solids.move(0.0, 0.0)
        sites, _ = self._hollowed(sites, np.ones(3))
        liquid.particles.hold()
        liquid.paint_as_own(emit.fill(liquid.particles, sites, liquid.solids, self._taken))
        liquid.particles.sort()

    def _hollowed(self, sites: Sites, colour: np.ndarray) -> tuple[Sites, int]:
        """The first liquid decides on a narrow band, and never gets the particles that this would take from it."""
        liquid, cells = self.liquid, self.grid.extent
        floor = cells.prod() / cells[np.abs(liquid.gravity).argmax()]
        if not (self._is_empty and has_band(self.scene, len(sites.keys) / PARTICLES_PER_CELL / floor)):
            return sites, 0
        self.band = self.band or Band(liquid, self.fields)
        if liquid.particles.count:
            return sites, 0
        kept, interior = hollowed(sites, [obstacle for obstacle, _ in liquid.solids.placed], cells)
        if interior:
            self._put_deep(replace(interior, attributes={"colour": colour}))
        return kept, len(sites.keys) - len(kept.keys)

    def _put_deep(self, interior: Interior) -> None:
        self.band = self.band or Band(self.liquid, self.fields)
        at_first = {kind: AT_FIRST[kind] for kind in self.liquid.attributes.places}
        interior.write(self.liquid.tiling, self.band.deep, at_first)

    def step(self, start: float, end: float, dt: float) -> Convergence:
        """Advance the liquid by dt seconds, from one phase of the frame to another."""
        liquid, fields, history = self.liquid, self.fields, self.history
        particles, solids, pressure = liquid.particles, liquid.solids, self.projector.solver
        force_dt = force_time(history.dt, dt)
        step = Step.of(liquid, history.substeps + 1, dt, force_dt, history.top_speed)
        damping = (_SEA_DAMPING if self.sea else _DAMPING) * liquid.wave_rate
        pressure_guess = force_dt / (history.force_dt or math.inf)  # as a multiple of the latest impulse

        liquid.begin_substep(start, end, force_dt)
        find_visibility(particles, solids, step.number, liquid.gravity)
        if self.sea:
            self.sea.begin_substep(liquid.inputs.time + start * liquid.inputs.duration, dt)
        apply_wall_friction(particles, solids, force_dt)
        if self.capillarity and liquid.tension:
            impulse = liquid.tension * force_dt
            self.capillarity.pull(particles, solids, particles.now.velocity, impulse, liquid.settings.adhesion)
        particles_to_grid(particles, fields, solids, pressure_guess, self._affine)
        self.projector.prepare(step, liquid.floaters.coupling, hopes=True)
        projection = self.projector.project(step, liquid.floaters.coupling)
        self.blocked.update(pressure.regions.root if projection.is_sealed else None)
        grid_to_particles(particles, fields, solids, step.delta_v, damping, dt, self._affine)
        if liquid.mixture.viscosities.max() * dt > LEAST_SPREAD:
            neck(particles, fields, solids.cut_cells.near, dt)
        if liquid.tension:
            bead(liquid, fields.fill, dt)
        if liquid.films:
            given = liquid.films.depths, particles.start, particles.now, particles.next, particles.count
            cling(self.grid, fields, solids.cut_cells, *given, dt)
        if any(liquid.mixture.phases):
            cream(particles, liquid.mixture.liquids, fields, liquid.gravity, dt)
        if self.heat:
            self.heat.conduct(dt)
        liquid.end_substep(start, end, dt, self.blocked.full, partial(self._exchange, step))

        check_stable(self.projector.top_speed, projection.pressure.residual)
        if self.projector.viscosity:
            self._viscous += self.projector.viscosity.convergence
        self.history = History(history.substeps + 1, dt, force_dt, self.projector.top_speed)
        return projection.pressure

    def _exchange(self, step: Step) -> int:
        burst = self.head.exchange(step) if self.head else 0
        return burst + sum(other.exchange(step.number, step.dt) for other in (self.band, self.sea) if other)

    def outputs(self, stats: dict[str, Any]) -> FrameOutputs:
        if self.projector.viscosity:
            stats = stats | {
                "viscosity_iterations": self._viscous.iterations,
                "viscosity_residual": self._viscous.residual,
            }
        counts = self.band.particles_worth() if self.band else 0, self.head.count() if self.head else None
        return self.liquid.outputs(stats, self.projector.vessels.squeezing(), *counts)

    def save(self) -> dict[str, np.ndarray]:
        liquid = self.liquid
        deep = Interior.read(liquid.tiling, self.band.deep, list(liquid.attributes.places)).save() if self.band else {}
        return {"history": np.array(astuple(self.history)), **liquid.save(), **deep}

    def load(self, state: dict[str, np.ndarray]) -> None:
        count, *rest = state["history"].tolist()
        self.history, self._is_empty = History(int(count), *rest), False
        if (interior := Interior.load(state)) and has_band(self.scene, math.inf):
            self._put_deep(interior)
        elif interior:
            state = interior.added_to(state, self.grid.extent)
        self.liquid.load(state)

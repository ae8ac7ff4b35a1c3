"""The FLIP solver's frame and substep."""

import math
from collections.abc import Callable
from dataclasses import astuple, dataclass
from typing import Any

import numpy as np

from ...grid.substeps import force_time, substeps
from ...linear.convergence import Convergence, check_stable
from ...objects import Objects
from ...particles.visibility import find_visibility
from ...scene.frames import FrameInputs, FrameOutputs
from ...scene.keys import ever
from ...scene.settings import Scene
from ...sources.blocked import BlockedCells
from ..liquid.body import Liquid
from ..liquid.capillary import Capillarity
from ..projection.fields import make_fields
from ..projection.p2g import particles_to_grid
from ..projection.project import Projector, Step
from ..projection.viscosity import Viscosity
from .friction import apply_wall_friction
from .g2p import grid_to_particles
from .substeps import substep_rate

# The FLIP blend, in units of the rate at which the shortest surface waves swing.
_DAMPING = 0.25
# Viscosity damps motion within a cell at about this rate, for a kinematic viscosity of one square cell a second. Only
# a fifth of that motion may go in a substep, or honey would lose its spin with it.
_VISCOUS_DAMPING = 30.0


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
        viscosity = Viscosity(liquid.tiling, liquid.inflow_constraint.drag) if liquid.inflow_constraint else None
        self.projector = Projector(liquid, self.fields, viscosity, affine=self._affine)
        self.capillarity = Capillarity(liquid.tiling) if ever(scene.liquid, "surface_tension") else None
        self.blocked = BlockedCells(liquid.tiling)

    def simulate(self, inputs: FrameInputs, between_substeps: Callable[[], None]) -> list[Convergence]:
        liquid = self.liquid
        liquid.begin_frame(inputs)
        if liquid.fill_is_due:
            self.history.top_speed = max(self.history.top_speed, liquid.fill(self.blocked.full))
        driven_speed, wall_speed = liquid.driven_speed(), liquid.solids.top_speed(0.0, 1.0)

        def per_second() -> float:
            speeds = max(self.history.top_speed, driven_speed), max(wall_speed, liquid.floaters.top_speed())
            return substep_rate(*speeds, liquid.acceleration, liquid.tension)

        solves = []
        for start, end in substeps(inputs.duration, per_second):
            between_substeps()
            solves.append(self.step(start, end, (end - start) * inputs.duration))
        liquid.end_frame()
        return solves

    def step(self, start: float, end: float, dt: float) -> Convergence:
        """Advance the liquid by dt seconds, from one phase of the frame to another."""
        liquid, fields, history = self.liquid, self.fields, self.history
        particles, solids, pressure = liquid.particles, liquid.solids, self.projector.solver
        force_dt = force_time(history.dt, dt)
        step = Step.of(liquid, history.substeps + 1, dt, force_dt, history.top_speed)
        damping = _DAMPING * liquid.wave_rate + min(_VISCOUS_DAMPING * liquid.viscosity, 0.2 / dt)
        pressure_guess = force_dt / (history.force_dt or math.inf)  # as a multiple of the latest impulse

        liquid.begin_substep(start, end, force_dt)
        find_visibility(particles, solids, step.number, liquid.gravity)
        apply_wall_friction(particles, solids, force_dt)
        if self.capillarity and liquid.tension:
            impulse = liquid.tension * force_dt
            self.capillarity.pull(particles, solids, particles.now.velocity, impulse, liquid.settings.adhesion)
        particles_to_grid(particles, fields, solids, pressure_guess, self._affine)
        self.projector.prepare(step, liquid.floaters.coupling, hopes=True)
        projection = self.projector.project(step, liquid.floaters.coupling)
        self.blocked.update(pressure.regions.root if projection.is_sealed else None)
        grid_to_particles(particles, fields, solids, step.delta_v, damping, dt, self._affine)
        liquid.end_substep(start, end, dt, self.blocked.full)

        check_stable(self.projector.top_speed, projection.pressure.residual)
        self.history = History(history.substeps + 1, dt, force_dt, self.projector.top_speed)
        return projection.pressure

    def outputs(self, stats: dict[str, Any]) -> FrameOutputs:
        return self.liquid.outputs(stats, self.projector.vessels.squeezing())

    def save(self) -> dict[str, np.ndarray]:
        return {"history": np.array(astuple(self.history)), **self.liquid.save()}

    def load(self, state: dict[str, np.ndarray]) -> None:
        count, *rest = state["history"].tolist()
        self.history = History(int(count), *rest)
        self.liquid.load(state)

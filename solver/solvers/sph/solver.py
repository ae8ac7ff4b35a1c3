"""The SPH solver's frame and substep."""

import math
from collections.abc import Callable
from dataclasses import astuple, dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import quadrants as qd

from ...grid.substeps import force_time, substeps
from ...linear.convergence import Convergence, check_stable
from ...objects import Objects
from ...particles.collide import collide
from ...particles.holdups import ready
from ...particles.neighbours import NeighbourSearch
from ...particles.storage import ParticleArrays
from ...particles.visibility import find_visibility
from ...runtime import kernels
from ...runtime.kernels import Static, Vec4, Vec4s, hash3, ramp, repeatable, zeros
from ...runtime.tally import Tally, note_real
from ...scene.frames import FrameInputs, FrameOutputs, Points
from ...scene.keys import ever
from ...scene.settings import Scene
from ...sources.blocked import BlockedCells
from ..liquid.body import Liquid
from ..liquid.capillary import Capillarity
from . import detection, viscosity
from .atmosphere import Atmosphere, has_stream, may_enclose
from .boundary import Boundary
from .cohesion import cohere
from .creaming import Creaming
from .measure import measure_liquid
from .pressure import Pressure, Step
from .push import push
from .smoothing_kernels import REACHES, SHAPES
from .state import DENSEST, State, make_state, reserve
from .substeps import Scales
from .walls import measure_walls

# XSPH's rates: over that at which the shortest surface waves swing, and over that at which neighbours pass by.
_CALMING = 0.4
_EDDY_DAMPING = 0.4
# How strongly surface tension packs porous liquid (solvers/liquid/capillary.py).
_WELL = 1.5
_SETTLING_ROUNDS = 12
_SETTLED = 1.004
# More rounds follow while the mean excess of density is above the first, and falls below the second share.
_HARMLESS, _STALLED = 0.001, 0.97
# Substeps for which the pressure must be too high before the domain is searched for liquid that has no room.
_PATIENCE = 5
PACKED = 1.25


@dataclass
class History:
    """What a substep needs to know of those before it."""

    substeps: int = 0
    overloaded: int = 0
    dt: float = 0.0
    top_speed: float = 0.0
    pressure: float = 0.0
    """A high one, smoothed over time."""
    sound_speed: float = 0.0


class SphSolver:
    def __init__(self, scene: Scene, objects: Objects) -> None:
        self.scene, self.space = scene, objects.space
        self.liquid = liquid = Liquid(scene, objects, extras=1)
        self.shape = SHAPES[scene.sph.kernel]
        self.history = History()
        self.neighbours = NeighbourSearch(liquid.particles, liquid.solids, REACHES[self.shape])
        self.boundary = Boundary(liquid.solids, layered=scene.sph.boundary == "adami")
        self._top_speed = liquid.tiling.tallies.take()
        self.state = make_state(liquid.particles.holdups, liquid.tiling.tallies.take(2))
        self.pressure = Pressure(scene.sph, liquid.particles, self.boundary, self.neighbours.lists, self.state)
        self.capillarity = Capillarity(liquid.tiling, _WELL) if ever(scene.liquid, "surface_tension") else None
        self.viscosity = viscosity.Viscosity(liquid.particles, liquid.mixture.is_mixed)
        self.creaming = Creaming(liquid.particles, liquid.mixture.liquids) if any(liquid.mixture.phases) else None
        self.blocked = BlockedCells(liquid.tiling)
        self.atmosphere: Atmosphere | None = None
        """Made when there is first a collider that may enclose it, a stream, or a domain that seems full."""

    def simulate(self, inputs: FrameInputs, between_substeps: Callable[[], None]) -> list[Convergence]:
        liquid, history = self.liquid, self.history
        liquid.begin_frame(inputs)
        self.boundary.begin_frame()
        if liquid.fill_is_due:
            history.top_speed = max(history.top_speed, liquid.fill(self.blocked.full))
            self._settle()
        scales = Scales.of(liquid)
        if liquid.just_filled:
            history.pressure = max(history.pressure, scales.fall_speed**2 / 3)
        # The speed of sound never falls, and does not follow the spray: either would pump energy into the liquid.
        wanted = scales.sound_speed(history.top_speed if liquid.just_filled else 0.0)
        history.sound_speed = max(history.sound_speed, wanted) if self.scene.sph.pressure == "wcsph" else 0.0

        def per_second() -> float:
            speed = max(history.top_speed, liquid.floaters.top_speed())
            return scales.substep_rate(speed, history.pressure, history.sound_speed)

        solves = []
        for start, end in substeps(inputs.duration, per_second):
            between_substeps()
            solves.append(self.step(start, end, (end - start) * inputs.duration, scales))
        liquid.end_frame()
        return solves

    def step(self, start: float, end: float, dt: float, scales: Scales) -> Convergence:
        """Advance the liquid by dt seconds, from one phase of the frame to another."""
        liquid, history = self.liquid, self.history
        force_dt = force_time(history.dt, dt)
        step = Step(
            dt,
            force_dt,
            delta_v=scales.gravity * force_dt,
            most_excess=scales.most_excess(history.top_speed, dt),
            relief=scales.relief(dt),
            most_pressure=scales.most_pressure(history.top_speed),
            most_remembered=1.2 * scales.full_pressure,
            sound_speed=history.sound_speed,
            least_iterations=scales.least_iterations(history.pressure),
        )
        liquid.begin_substep(start, end, force_dt)
        atmosphere = self._project_on_grid(start, dt, force_dt)
        self.boundary.follow(dt)
        is_empty = not liquid.particles.count
        if not is_empty:
            self._accelerate(step, scales)
            if self.creaming:
                self.creaming.trade(self.neighbours.lists, scales.gravity, dt, history.substeps)
        self._move(dt, keeps_velocity=False)
        if atmosphere:
            atmosphere.close_gaps(min(dt * scales.wave_rate, 1.0))
        self.blocked.update(atmosphere.sealed if atmosphere else None)
        liquid.end_substep(start, end, dt, self.blocked.full)

        convergence = Convergence(0, 0.0) if is_empty else self.pressure.convergence
        mean, high = (0.0, 0.0) if is_empty else (self.pressure.mean, self.pressure.high)
        history.substeps, history.dt, history.top_speed = history.substeps + 1, dt, self._top_speed.real()
        history.overloaded = history.overloaded + 1 if mean > scales.full_pressure else 0
        history.pressure += 0.2 * (high - history.pressure)
        check_stable(history.top_speed, convergence.residual)
        return convergence

    def _project_on_grid(self, start: float, dt: float, force_dt: float) -> Atmosphere | None:
        """Let the air act, if anything can enclose the liquid."""
        liquid, history = self.liquid, self.history
        looks = (start == 0 and (has_stream(liquid) or may_enclose(liquid))) or history.overloaded >= _PATIENCE
        if looks and not self.atmosphere:
            self.atmosphere = Atmosphere(liquid)
        if self.atmosphere:
            looks = looks or (start == 0 and self.atmosphere.acts)
            self.atmosphere.press(history.substeps + 1, dt, force_dt, history.top_speed, looks=looks)
        return self.atmosphere

    def _accelerate(self, step: Step, scales: Scales) -> None:
        """The velocity passes through three arrays, and a force must act on the one that holds it. Measuring takes it
        from the particles' `now` to their `next`, and the pressure solve from there to the state's `trial`."""
        particles, settings = self.liquid.particles, self.liquid.inputs.sph
        blend = settings.xsph * step.force_dt * np.array([_CALMING * scales.wave_rate, _EDDY_DAMPING])
        self._measure(step.force_dt, blend, step.delta_v)
        lists, state = self.neighbours.lists, self.state
        if self.atmosphere:
            self.atmosphere.relieve(state)
        self.pressure.couple(self.liquid.floaters.coupling)
        if settings.pressure == "dfsph":
            self.pressure.remove_divergence(step)
        if self.capillarity and scales.tension:
            velocity, impulse = particles.next.velocity, scales.tension * step.force_dt
            find_visibility(particles, self.liquid.solids, self.history.substeps + 1, scales.gravity)
            self.capillarity.pull(particles, self.liquid.solids, velocity, impulse, self.liquid.settings.adhesion)
            if settings.tension == "cohesion":
                cohere(particles.now.position, velocity, particles.count, lists, state.density, impulse)
        if self.liquid.inflow_constraint and (thickest := float(self.liquid.mixture.viscosities.max())):
            self._apply_viscosity(step, self.liquid.inflow_constraint.drag, thickest * step.force_dt)
        self.pressure.solve(step)

    def _apply_viscosity(self, step: Step, inflow_constraint: Vec4s, spread: float) -> None:
        """Strong viscosity must see the velocity that gravity and pressure will leave, or honey would slump."""
        particles, lists, state = self.liquid.particles, self.neighbours.lists, self.state
        strong = spread > viscosity.EXPLICIT
        if strong:
            self.pressure.guess(step)
            push(particles, lists, state, step.delta_v, particles.next.velocity)
        self.viscosity.apply(lists, state, inflow_constraint, spread)
        if strong:
            push(particles, lists, state, step.delta_v, particles.next.velocity, direction=-1.0)

    def _measure(self, dt: float, blend: np.ndarray, delta_v: np.ndarray) -> None:
        particles = self.liquid.particles
        reserve(self.state, particles.count)
        measure_walls(particles, self.boundary, self.state, dt, self.shape)
        self.neighbours.update()
        measure_liquid(particles, self.liquid.mixture, self.neighbours.lists, self.state, blend, delta_v, self.shape)

    def _look(self) -> float:
        """Measure with no time passing, and return the highest density."""
        self._measure(0.0, np.zeros(2), np.zeros(3))
        return self.state.totals.real(DENSEST)

    def _move(self, dt: float, *, keeps_velocity: bool) -> None:
        particles = self.liquid.particles
        now, count = particles.now, particles.count
        _move(now, particles.next, count, self.state, dt, keeps_velocity, self._top_speed, particles.extras)

    def _settle(self) -> None:
        """A fill's lattice does not fit a slanted wall. Particles make room there without gaining any speed.

        In a bottle all that excess must go up the neck, which takes many rounds. What is left would erupt.
        """
        particles, excess = self.liquid.particles, math.inf
        while all(self._make_room() for _ in range(_SETTLING_ROUNDS)):
            before, excess = excess, np.maximum(kernels.read(self.state.density, particles.count) - 1, 0).mean()
            if not _HARMLESS < excess < _STALLED * before:
                break

    def _make_room(self) -> bool:
        """One round, unless the liquid has settled."""
        particles = self.liquid.particles
        self.boundary.follow(1.0)
        if not particles.count or self._look() < _SETTLED:
            return False
        kernels.fill(particles.next.velocity, particles.count, 0)
        step = Step(1.0, 1.0, np.zeros(3), most_excess=0.15, least_iterations=12, agitation=1.0)
        self.pressure.make_room(step)
        self._move(1.0, keeps_velocity=True)
        self.liquid.escaped += particles.land(partial(collide, particles, self.liquid.solids, particles.count, 1.0))
        return True

    def outputs(self, stats: dict[str, Any]) -> FrameOutputs:
        inputs = self.liquid.inputs
        outputs = self.liquid.outputs(stats, self.atmosphere.projector.vessels.squeezing() if self.atmosphere else ())
        if outputs.particles or self.scene.output.boundary:
            # The walls' velocity comes from a short way into the frame, which from its end is backwards.
            phase, way = (1.0, -0.01) if inputs.duration else (0.0, 0.01)
            self.liquid.solids.move(phase, phase + way)
            self.boundary.follow(way * inputs.mesh_duration)
        if outputs.particles:
            outputs.particles.attributes.update(self.surface_attributes())
        return replace(outputs, boundary=self.boundary_points() if self.scene.output.boundary else None)

    def surface_attributes(self) -> dict[str, np.ndarray]:
        """For each particle, whether it is on the free surface, the normal there in world space, and the pressure."""
        particles, method = self.liquid.particles, detection.METHODS[self.scene.sph.detection]
        found, pressure = zeros(Vec4, particles.count), zeros(qd.f32, particles.count)
        self._look()
        detection.detect(particles.now.position, particles.count, self.neighbours.lists, self.state, found, method)
        detection.find_stress(
            particles.now, particles.extras, particles.count, self.neighbours.lists, self.state, pressure
        )
        rows = kernels.read(found, particles.count)
        pascals = kernels.read(pressure, particles.count) * self.scene.liquid.density * self.space.cell_size**2
        normals = rows[:, :3] @ self.space.to_world[:3, :3].T / self.space.cell_size
        return {**dict(zip(("nx", "ny", "nz"), normals.T, strict=True)), "surface": rows[:, 3], "pressure": pascals}

    def boundary_points(self) -> Points:
        """The colliders' samples, in world space."""
        samples = self.boundary.samples
        now, count = samples.now, samples.count
        return self.space.points_to_world(Points(kernels.read(now.position, count), kernels.read(now.velocity, count)))

    def save(self) -> dict[str, np.ndarray]:
        air = {"air_lingers": np.array(self.atmosphere.looks_left)} if self.atmosphere else {}
        return {"history": np.array(astuple(self.history)), **air, **self.liquid.save()}

    def load(self, state: dict[str, np.ndarray]) -> None:
        count, overloaded, *rest = state["history"].tolist()
        self.history = History(int(count), int(overloaded), *rest)
        self.liquid.load(state)
        if "air_lingers" in state:
            self.atmosphere = Atmosphere(self.liquid, int(state["air_lingers"]))


@repeatable
def _move(
    before: ParticleArrays,
    after: ParticleArrays,
    count: int,
    state: State,
    dt: float,
    keeps_velocity: int,
    tally: Tally,
    extras: Static,
) -> None:
    """Notes the top speed."""
    top_speed = 0.0
    for i in range(ready(state.holdups, count)):
        velocity = state.trial[i]
        # No kernel can part particles that have been pressed onto one spot, as in a corner.
        shift = 0.05 * ramp(state.density[i], PACKED, 2.0 * PACKED) * hash3(i)
        after.position[i] = before.position[i] + dt * velocity + shift
        after.velocity[i] = qd.select(keeps_velocity, before.velocity[i], velocity)
        for k in qd.static(range(extras)):
            after.extra[extras * i + k] = before.extra[extras * i + k]
        qd.atomic_max(top_speed, velocity.norm())
    note_real(tally, 0, top_speed)

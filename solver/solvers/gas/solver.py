"""The gas solver's frame and substep."""

import math
from collections.abc import Callable
from dataclasses import astuple, dataclass
from functools import partial
from typing import Any

import numpy as np

from ...forces import strokes
from ...forces.fields import ForceFields
from ...forces.guides import Guides
from ...grid.leaves import Grids
from ...grid.noise import make_noise
from ...grid.substeps import substeps
from ...grid.tiling import TRIM_INTERVAL, Tiling
from ...linear.convergence import Convergence, check_stable
from ...mesh.paths import Path
from ...objects import Objects
from ...outputs.tracers import Tracers
from ...runtime import kernels
from ...runtime.timing import timed
from ...scene.channels import channels
from ...scene.frames import FrameInputs, FrameOutputs
from ...scene.keys import ever
from ...scene.limits import gas_detail
from ...scene.settings import Gas, Scene
from ...scene.winds import moves_air
from ...sources.emission import Source
from . import emit, output, tracing
from .ambient import Ambient
from .combustion import react, spread_flames
from .diffusion import diffuse
from .emit import Emission
from .emitters import Emitters
from .fields import load_flow, save_flow
from .flow import Flow
from .forces import add_fields, find_forces, flame_lift
from .guiding import Guiding, count_smoke
from .obstacles import Obstacles
from .region import Region
from .scatter import Scatter
from .shaping import disturb
from .stamps import Giving, Stamper
from .transport import Transport
from .turbulence import UpresTurbulence
from .uploads import UploadedStamp
from .upres import Upres
from .voxels import Voxels
from .walls import fill_border, make_walls

# Cells that the gas, and a wall, may cross in a substep.
_GAS_CFL = 4.0
_WALL_CFL = 1.0


@dataclass
class History:
    """What a substep needs to know of those before it."""

    substeps: int = 0
    time: float = 0.0
    top_speed: float = 0.0
    jet_speed: float = 0.0


class GasSolver:
    def __init__(self, scene: Scene, objects: Objects) -> None:
        self.scene, self.objects, self.space = scene, objects, objects.space
        self.tiling = tiling = Tiling.of(scene.domain, self.space)
        self.grid, grid, self._frames = tiling.grid, tiling.grid, 0
        self.channels = channels(scene)
        self.history = History()
        self.forces, self.guides = ForceFields(self.space), Guides(self.space, scene.domain.seed, is_gas=True)
        self._fans = ForceFields(self.space)
        self.guiding = Guiding(tiling, self.guides) if scene.guide else None
        self.flow = Flow(tiling, make_walls(scene.domain, self.space), scene.gas, self.space.cell_size)
        self.solids, self.fields = self.flow.solids, self.flow.fields
        self.obstacles = Obstacles(self.solids)
        self.voxels = Voxels(
            tiling, gas_detail(scene.gas.detail, flat=grid.axes == 2), coloured="color" in self.channels
        )
        self.transport = Transport(tiling)
        self.noise = make_noise(scene.domain.seed)
        self.turbulence = (
            UpresTurbulence(tiling, self.noise)
            if ever(scene.gas, "detail_turbulence") and self.voxels.tiles.detail > 1
            else None
        )
        self._wall_speed = float(np.abs(kernels.read(self.flow.walls.grip, 6)[:, :3]).max())
        self._collider_speed = 0.0
        self.region = Region(tiling, self.fields, everywhere=bool(grid.axes == 2 or grid.wrapped or self._wall_speed))
        self.tracers = Tracers(tiling, self.space, scene.domain.seed) if ever(scene.tracers, "rate") else None
        self.ambient = Ambient(self.flow, scene.gas, self.space.cell_size)
        self._scatter = Scatter(tiling, self.fields) if "scatter" in self.channels else None
        self._upres = Upres(tiling, self.fields, self.space) if scene.domain.upres_from else None
        self._emitters = Emitters(scene, objects, self.voxels, self.flow, self.noise)
        self._outflows = [(Stamper(self.space, self.voxels.per_cell), UploadedStamp()) for _ in scene.outflow]

    def simulate(self, inputs: FrameInputs, between_substeps: Callable[[], None]) -> list[Convergence]:
        self._frames, self._inputs = self._frames + 1, inputs
        if self._frames % TRIM_INTERVAL == 0:
            self.region.trim([self.tracers.particles.tiles_needed()] if self.tracers else [])
        self.objects.begin_frame(inputs)
        self.solids.begin_frame(self.objects.obstacles, inputs.mesh_duration)
        for fields, on_air in ((self.forces, False), (self._fans, True)):
            forces = tuple(force for force in inputs.forces if moves_air(force) == on_air)
            fields.begin_frame(forces, self.objects.regions, self.tiling.bounds)
        self.ambient.blow(self.space.vectors_to_grid(np.array(inputs.gas.wind)))
        self.guides.begin_frame(inputs, self.objects.guides, partial(count_smoke, self.voxels))
        gravity = self.space.vectors_to_grid(inputs.gravity)
        if inputs.duration == 0:
            self._begin(inputs)
            self._emitters.end_frame()
            return []
        self._collider_speed = self.solids.top_speed(0.0, 1.0)
        self.ambient.begin_frame([] if self.region.everywhere else self.objects.obstacles, inputs.mesh_duration)
        rising = flame_lift(inputs.gas) if "flame" in self.channels else inputs.gas.buoyancy
        lift = float(np.linalg.norm(gravity)) * max(abs(rising), abs(inputs.gas.weight))
        lift += self.forces.strongest + self._fans.strongest
        # An emitter that takes its gas along pushes the air ahead of it as a wall does.
        carriers = [source.emitter.inherit_velocity * source.own_speed for source in self._giving()]
        wall_speed = max([self._collider_speed, *carriers])

        def per_second() -> float:
            return max(
                self._expected_speed(inputs) / _GAS_CFL,
                wall_speed / _WALL_CFL,
                math.sqrt(lift / (2 * _GAS_CFL)),
            )

        solves = []
        for start, end in substeps(inputs.duration, per_second):
            between_substeps()
            solves.append(self.step(inputs, start, end, gravity))
        if inputs.window is not None:
            emit.crop(self.voxels, inputs.window)
        self._emitters.end_frame()
        return solves

    def step(self, inputs: FrameInputs, start: float, end: float, gravity: np.ndarray) -> Convergence:
        """Advance the gas from one phase of the frame to another."""
        gas, fields, voxels, solids = inputs.gas, self.fields, self.voxels, self.solids
        dt, aperture = (end - start) * inputs.duration, solids.fractions.aperture

        self.obstacles.move(self.voxels, start, end)
        emissions = self._emit(inputs, start, end, dt)
        self._find_forces(gas, emissions, gravity, dt)
        if guiding := self.guiding if self.guides.count else None:
            guiding.steer(fields, voxels, end, dt)
        is_fast = any(one.is_jet and np.linalg.norm(one.velocity) * dt > 1 for one in emissions)
        convergence = self.flow.predict(dt, gas.viscosity, jolted=is_fast or self._collider_speed > 0)
        self.ambient.push(start, end, dt, gas.viscosity)
        convergence += self.flow.project(dt / 2)
        carrying = guiding.carrying(fields, dt) if guiding else fields.velocity
        self.transport.plan(voxels, fields, carrying, aperture, dt)
        voxels.update_live()
        if self.turbulence:
            self.turbulence.stir(voxels, self.transport, self.flow, gas.detail_turbulence * dt, self.history.substeps)
        rounds = self.transport.rounds(voxels)
        self._note_speed(convergence)  # here, to share the wait for the rounds
        refill = partial(self._emitters.refill, emissions, gas, self.history.time)
        self.transport.move(voxels, rounds, refill, burns="flame" in self.channels)
        if guiding:
            guiding.blend(voxels, aperture)
        if gas.diffusion:
            diffuse(self.grid, voxels, aperture, gas.diffusion * dt * (voxels.tiles.detail / self.space.cell_size) ** 2)
        if gas.ignition and "flame" in self.channels:
            spread_flames(self.grid, voxels, aperture, gas, dt, self.space.cell_size)
        react(voxels, gas, self.transport.travel, dt, self.space.cell_size)
        for number, body in self.objects.outflows.items():
            stamper, uploaded = self._outflows[number]
            stamp = stamper.stamp(Path(body, self.space.extent), start, end, inputs.mesh_duration, Giving())
            emit.erase(voxels, uploaded.holding(stamp))
        if self.tracers:
            tracing.carry(self.tracers, carrying, solids, gravity, inputs.tracers.sinking, dt)
        self._shed(inputs, emissions, dt, is_first=start == 0)

        self.history.substeps += 1
        self.history.time += dt
        return convergence

    def _emit(self, inputs: FrameInputs, start: float, end: float, dt: float) -> list[Emission]:
        emitters, history = self._emitters, self.history
        speed = self._expected_speed(inputs)  # with that of the fills, which the next line uses up
        emissions = emitters.emissions(inputs, start, end, history.time)
        self._choose_region(speed, emissions, dt)
        emissions = emitters.kindled(emissions, inputs.gas, history.time, dt)
        history.jet_speed = max(history.jet_speed, emitters.emit(emissions, inputs.gas, (start, end), history.time))
        return emissions

    def _find_forces(self, gas: Gas, emissions: list[Emission], gravity: np.ndarray, dt: float) -> None:
        grid, fields, voxels = self.grid, self.fields, self.voxels
        find_forces(grid, fields, voxels, self.solids.fractions, gas, gravity, self.history.jet_speed)
        for emission in emissions:
            emit.swell(voxels, fields, emission.uploaded)
        for forces in (self.forces, self._fans):
            if forces.count:
                add_fields(grid, fields, voxels, forces, dt, on_air=forces is self._fans)
        if gas.disturbance or gas.shredding:
            disturb(grid, fields, voxels, self.noise, gas, (self.history.time, dt), self.space.cell_size)

    def _shed(self, inputs: FrameInputs, emissions: list[Emission], dt: float, *, is_first: bool) -> None:
        if self.tracers:
            given = self.tracers, self.solids, self.objects, self.voxels.per_cell, inputs.tracers
            tracing.shed(*given, emissions, dt, throws=is_first)

    def _note_speed(self, convergence: Convergence) -> None:
        self.history.top_speed = self.flow.top_speed
        check_stable(self.history.top_speed, convergence.residual)

    def _begin(self, inputs: FrameInputs) -> None:
        """Time zero: the emitters are full, and the gas in them already moves."""
        self.obstacles.move(self.voxels, 0.0, 0.0)
        emissions = self._emit(inputs, 0.0, 0.0, 0.0)
        self.flow.drive()
        self._note_speed(self.flow.project(math.inf))
        self._shed(inputs, emissions, 0.0, is_first=False)

    def _giving(self) -> list[Source]:
        return [source for source in self.objects.sources if source.flows or source.fill_is_due]

    def _expected_speed(self, inputs: FrameInputs) -> float:
        asked = [max(np.abs(source.velocities).max(), source.own_speed) for source in self._giving()]
        asked += [(source.emitter.normal_speed or 0.0) / self.space.cell_size for source in self._giving()]
        asked += [self.guides.fastest, np.abs(self.ambient.wind.velocity).max()]
        asked += [source.points_speed for source in self.objects.sources]
        return float(
            max(self.history.top_speed, self._wall_speed, strokes.top_speed(inputs.strokes, self.space), *asked)
        )

    def _choose_region(self, speed: float, emissions: list[Emission], dt: float) -> None:
        """Store the voxels that gas can reach within dt, simulate the cells round them, and assemble their pressure."""
        travel = math.ceil((speed * dt + 1.5) * self.voxels.tiles.detail)
        self.voxels.make_room(self._emitters.covered(emissions), travel)
        self.region.follow_gas(self.voxels, self.history.top_speed, is_blown=self.ambient.moves)
        self.region.follow_walls(self.solids, self.flow.pressure)

    def outputs(self, stats: dict[str, Any]) -> FrameOutputs:
        stats = {
            **stats,
            "particles": 0,
            "voxels": self.voxels.length - self.voxels.tile_size,
            "simulated": round(self.region.share, 3),
        }
        tracers = self.tracers.points(self._inputs.tracers) if self.tracers else None
        ignition = self._inputs.gas.ignition
        with timed("output"):
            if self.grid.axes == 2:
                return FrameOutputs(stats, tracers=tracers, image=output.image(self.voxels, self.solids, ignition))
            width, aperture = self.scene.output.scatter / self.space.cell_size, self.solids.fractions.aperture
            scatter = self._scatter.values(self.voxels, aperture, ignition, width) if self._scatter else None
            grids = self.voxels, self.solids, self.fields.velocity, self.space
            return FrameOutputs(
                stats, tracers=tracers, volumes=output.volumes(*grids, self.channels, ignition, scatter)
            )

    def follow(self, grids: Grids, cell_size: float) -> None:
        """Hold the frame that has just been simulated to that of a bake with larger cells."""
        assert self._upres
        self._upres.follow(grids, cell_size, self.voxels, self.solids.fractions.aperture)
        fill_border(self.grid, self.flow.walls, self.fields.velocity, self.grid.axes)

    def save(self) -> dict[str, np.ndarray]:
        flow, indices = save_flow(self.tiling, self.fields, self.flow.pressure.rhs, self.region.active)
        flow |= self.ambient.save() | (self.tracers.save() if self.tracers else {})
        flow |= self.turbulence.save(indices) if self.turbulence else {}
        content = self.voxels.save(3 if "flame" in self.channels else 2)
        flow |= self._emitters.save()
        count, time, *rest = astuple(self.history)
        return {
            "history": np.array([count, time, self.flow.pressure_time, *rest]),
            **flow,
            **content,
            **self.objects.save(),
        }

    def load(self, state: dict[str, np.ndarray]) -> None:
        count, time, self.flow.pressure_time, *rest = state["history"].tolist()
        self.history = History(int(count), time, *rest[:2])
        self._emitters.load(state)
        indices = load_flow(self.tiling, self.fields, self.flow.pressure.rhs, state)
        fill_border(self.grid, self.flow.walls, self.fields.velocity, self.grid.axes)
        if self.turbulence:
            self.turbulence.load(indices, state)
        self.voxels.load(state)
        self.objects.load(state)
        self.region.list_active()
        self.ambient.load(state)
        if self.tracers:
            self.tracers.load(state)

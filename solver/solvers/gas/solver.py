"""The gas solver's frame and substep."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import astuple, dataclass
from functools import partial
from typing import Any

import numpy as np
import quadrants as qd

from ...forces import strokes
from ...forces.fields import ForceFields
from ...forces.guides import Guides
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
from ...scene.frames import FrameInputs, FrameOutputs, GasInput
from ...scene.keys import ever
from ...scene.limits import gas_detail
from ...scene.settings import Scene
from ...sources.emission import Source
from ...sources.scatter import chances, scattered
from . import emit, output, tracing
from .ambient import Ambient
from .emit import Emission
from .fields import load_flow, save_flow
from .flow import Flow
from .forces import add_fields, find_forces
from .guiding import Guiding, count_smoke
from .obstacles import Obstacles
from .puffs import Puffs
from .reactions import burn_rate, diffuse, react
from .region import Region
from .stamps import Giving, Stamper, stamp_of_dab
from .transport import Transport
from .turbulence import UpresTurbulence
from .uploads import UploadedStamp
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
    fuel_width: float = 0.0
    """In metres, of the widest emitter that has given fuel."""


class GasSolver:
    def __init__(self, scene: Scene, objects: Objects) -> None:
        self.scene, self.objects, self.space = scene, objects, objects.space
        self.tiling = tiling = Tiling.of(scene.domain, self.space)
        self.grid, grid, self._frames = tiling.grid, tiling.grid, 0
        self.channels = channels(scene)
        self.history = History()
        self.forces, self.guides = ForceFields(self.space), Guides(self.space, scene.domain.seed, is_gas=True)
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
        per_cell = self.voxels.per_cell
        self._emitters = [Stamper(self.space, per_cell, surface=item.source == "surface") for item in scene.emitter]
        self._outflows = [Stamper(self.space, per_cell) for _ in scene.outflow]
        self._uploads: defaultdict[tuple[str, int], UploadedStamp] = defaultdict(UploadedStamp)
        self._puffs: defaultdict[int, Puffs] = defaultdict(partial(Puffs, self.voxels))
        self._made = kernels.zeros(qd.i32, len(scene.emitter) + 1)
        """For each emitter, and last for all strokes: the voxels that it has filled in this frame."""

    def simulate(self, inputs: FrameInputs, between_substeps: Callable[[], None]) -> list[Convergence]:
        self._frames, self._inputs = self._frames + 1, inputs
        if self._frames % TRIM_INTERVAL == 0:
            self.region.trim([self.tracers.particles.tiles_needed()] if self.tracers else [])
        self.objects.begin_frame(inputs)
        self.solids.begin_frame(self.objects.obstacles, inputs.mesh_duration)
        self.forces.begin_frame(inputs.forces, self.objects.regions, self.tiling.bounds)
        self.guides.begin_frame(inputs, self.objects.guides, partial(count_smoke, self.voxels))
        gravity = self.space.vectors_to_grid(inputs.gravity)
        if inputs.duration == 0:
            self._begin(inputs)
            self._end_frame()
            return []
        self._collider_speed = self.solids.top_speed(0.0, 1.0)
        self.ambient.begin_frame([] if self.region.everywhere else self.objects.obstacles, inputs.mesh_duration)
        lift = float(np.linalg.norm(gravity)) * max(abs(inputs.gas.buoyancy), abs(inputs.gas.weight))
        lift += self.forces.strongest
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
        self._end_frame()
        return solves

    def step(self, inputs: FrameInputs, start: float, end: float, gravity: np.ndarray) -> Convergence:
        """Advance the gas from one phase of the frame to another."""
        gas, fields, voxels, solids = inputs.gas, self.fields, self.voxels, self.solids
        dt, aperture = (end - start) * inputs.duration, solids.fractions.aperture

        self.obstacles.move(self.voxels, start, end)
        speed = self._expected_speed(inputs)  # with that of the fills, which the next line uses up
        emissions = self._emissions(inputs, start, end)
        self._choose_region(speed, emissions, dt)
        self._emit(emissions, start, end)
        burning = burn_rate(gas, self.history.fuel_width)
        find_forces(self.grid, fields, voxels, solids.fractions, gas, gravity, self.history.jet_speed, burning)
        for emission in emissions:
            emit.swell(voxels, fields, emission.uploaded)
        if self.forces.count:
            add_fields(self.grid, fields, voxels, self.forces, dt)
        if guiding := self.guiding if self.guides.count else None:
            guiding.steer(fields, voxels, end, dt)
        convergence = self.flow.predict(dt, gas.viscosity, jolted=self._collider_speed > 0)
        self.ambient.push(start, end, dt, gas.viscosity)
        convergence += self.flow.project(dt / 2)
        carrying = guiding.carrying(fields, dt) if guiding else fields.velocity
        self.transport.plan(voxels, fields, carrying, aperture, dt)
        voxels.update_live()
        if self.turbulence:
            self.turbulence.stir(voxels, self.transport, self.flow, gas.detail_turbulence * dt, self.history.substeps)
        rounds = self.transport.rounds(voxels)
        self._note_speed(convergence)  # here, to share the wait for the rounds
        self.transport.move(voxels, rounds, burns="flame" in self.channels)
        if guiding:
            guiding.blend(voxels, aperture)
        if gas.diffusion:
            diffuse(self.grid, voxels, aperture, gas.diffusion * dt * (voxels.tiles.detail / self.space.cell_size) ** 2)
        react(voxels, gas, burning, dt)
        for number, body in self.objects.outflows.items():
            path = Path(body, self.space.extent)
            stamp = self._outflows[number].stamp(path, start, end, inputs.mesh_duration, Giving())
            emit.erase(voxels, self._uploads["outflow", number].holding(stamp))
        if self.tracers:
            tracing.carry(self.tracers, carrying, solids, gravity, inputs.tracers.sinking, dt)
        self._shed(inputs, emissions, dt)

        self.history.substeps += 1
        self.history.time += dt
        return convergence

    def _shed(self, inputs: FrameInputs, emissions: list[Emission], dt: float) -> None:
        if tracers := self.tracers:
            sources, shed = (
                self.objects.sources,
                partial(tracing.shed, tracers, self.solids, self.voxels, inputs.tracers),
            )
            if dt:
                shed(emissions, [source.capsules for source in sources if source.capsules], dt)
            fills = {number: source for number, source in enumerate(sources) if source.emitter.mode == "fill"}
            bursts = [emission for emission in emissions if emission.number in fills]
            puffs = [source.capsules for source in fills.values() if source.capsules and not dt]
            if bursts or puffs:
                shed(bursts, puffs, tracing.BURST)

    def _note_speed(self, convergence: Convergence) -> None:
        self.history.top_speed = self.flow.top_speed
        check_stable(self.history.top_speed, convergence.residual)

    def _begin(self, inputs: FrameInputs) -> None:
        """Time zero: the emitters are full, and the gas in them already moves."""
        self.obstacles.move(self.voxels, 0.0, 0.0)
        emissions = self._emissions(inputs, 0.0, 0.0)
        self._choose_region(0.0, emissions, 0.0)
        self._emit(emissions, 0.0, 0.0)
        self.flow.drive()
        self._note_speed(self.flow.project(math.inf))
        self._shed(inputs, emissions, 0.0)

    def _giving(self) -> list[Source]:
        return [source for source in self.objects.sources if source.flows or source.fill_is_due]

    def _expected_speed(self, inputs: FrameInputs) -> float:
        asked = [max(np.abs(source.velocities).max(), source.own_speed) for source in self._giving()]
        asked += [(source.emitter.normal_speed or 0.0) / self.space.cell_size for source in self._giving()]
        asked += [self.guides.fastest]
        asked += [source.points_speed for source in self.objects.sources]
        return float(
            max(self.history.top_speed, self._wall_speed, strokes.top_speed(inputs.strokes, self.space), *asked)
        )

    def _emissions(self, inputs: FrameInputs, start: float, end: float) -> list[Emission]:
        """What emitters and strokes give between two phases of the frame. A fill that is due is used up."""
        emissions = []
        for number, (source, stamper) in enumerate(zip(self.objects.sources, self._emitters, strict=True)):
            emitter = source.emitter
            giving = Giving(
                emitter.inherit_velocity, (emitter.normal_speed or 0.0) / self.space.cell_size, emitter.weights
            )
            with timed("emit"):
                if source.fill_is_due:
                    stamp = stamper.stamp(source.take_fill(), start, start, inputs.mesh_duration, giving)
                elif source.flows:
                    stamp = stamper.stamp(source.path, start, end, inputs.mesh_duration, giving)
                    source.progress = 0.0
                else:
                    continue
                uploaded, velocity = self._uploads["emitter", number].holding(stamp), source.velocity((start + end) / 2)
            if emitter.spread:
                # Pressure evens out scatter within a jet, so all of it turns whenever it has gone its width.
                turns = self.history.time * np.linalg.norm(velocity) / stamp.size
                velocity = scattered(
                    velocity[None], emitter.spread, chances(np.array([[turns, number]]), emitter.seed)
                )[0]
            emissions.append(Emission(number, emitter.gas, uploaded, velocity, emitter.spread))
        for number, stroke in enumerate(inputs.strokes):
            dab = strokes.Dab.of(stroke, self.space, start, end)
            stamp = stamp_of_dab(dab, self.voxels.counts, self.voxels.per_cell)
            gas = GasInput(stroke.density, stroke.temperature, 0.0, np.array(stroke.color), 0.0)
            uploaded = self._uploads["stroke", number].holding(stamp)
            emissions.append(Emission(len(self._emitters), gas, uploaded, dab.velocity, 0.0))
        return emissions

    def _choose_region(self, speed: float, emissions: list[Emission], dt: float) -> None:
        """Store the voxels that gas can reach within dt, simulate the cells round them, and assemble their pressure."""
        travel = math.ceil((speed * dt + 1.5) * self.voxels.tiles.detail)
        covered = [emission.uploaded for emission in emissions] + [puffs.room for _, puffs, _ in self._puffing()]
        self.voxels.make_room(covered, travel)
        self.region.follow_gas(self.voxels, self.history.top_speed, is_blown=self.ambient.moves)
        self.region.follow_walls(self.solids, self.flow.pressure)

    def _puffing(self) -> Iterator[tuple[int, Puffs, Source]]:
        """The emitters whose points give anything in this frame."""
        for number, source in enumerate(self.objects.sources):
            if source.capsules:
                self._puffs[number].follow(source.capsules)
                yield number, self._puffs[number], source

    def _emit(self, emissions: list[Emission], start: float, end: float) -> None:
        history, cell_size = self.history, self.space.cell_size
        for number, puffs, source in self._puffing():
            gas, clock = source.emitter.gas, (history.time, cell_size)
            history.jet_speed = max(history.jet_speed, source.points_speed)
            if "flame" in self.channels:
                history.fuel_width = max(history.fuel_width, puffs.room.stamp.size * cell_size)
            puffs.emit(self.fields, self.solids, self.noise, (start, end), gas.noise, clock, self._made, number)
        for emission in emissions:
            history.jet_speed = max(history.jet_speed, float(np.linalg.norm(emission.velocity)))
            if emission.gas.fuel > 0:
                history.fuel_width = max(history.fuel_width, emission.uploaded.stamp.size * cell_size)
            emit.emit(self.voxels, self.fields, self.solids, self.noise, emission, history.time, cell_size, self._made)

    def _end_frame(self) -> None:
        """The counts only tell which emitters have made nothing, so a GPU is not asked once all have."""
        self.objects.end_frame()
        if not self.objects.emitted.all():
            self.objects.emitted += kernels.read(self._made)[:-1].view(np.uint32)
            kernels.clear(self._made)

    def outputs(self, stats: dict[str, Any]) -> FrameOutputs:
        stats = {
            **stats,
            "particles": 0,
            "voxels": self.voxels.length - self.voxels.tile_size,
            "simulated": round(self.region.share, 3),
        }
        tracers = self.tracers.points(self._inputs.tracers) if self.tracers else None
        with timed("output"):
            if self.grid.axes == 2:
                return FrameOutputs(stats, tracers=tracers, image=output.image(self.voxels, self.solids))
            return FrameOutputs(
                stats,
                tracers=tracers,
                volumes=output.volumes(self.voxels, self.solids, self.fields.velocity, self.space, self.channels),
            )

    def save(self) -> dict[str, np.ndarray]:
        flow, indices = save_flow(self.tiling, self.fields, self.flow.pressure.rhs, self.region.active)
        flow |= self.ambient.save() | (self.tracers.save() if self.tracers else {})
        flow |= self.turbulence.save(indices) if self.turbulence else {}
        content = self.voxels.save(3 if "flame" in self.channels else 2)
        count, time, *rest = astuple(self.history)
        return {
            "history": np.array([count, time, self.flow.pressure_time, *rest]),
            **flow,
            **content,
            **self.objects.save(),
        }

    def load(self, state: dict[str, np.ndarray]) -> None:
        count, time, self.flow.pressure_time, *rest = state["history"].tolist()
        self.history = History(int(count), time, *rest)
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

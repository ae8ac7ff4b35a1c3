"""The gas solver's frame and substep."""

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import astuple, dataclass

import numpy as np
import quadrants as qd

from ...colliders.solids import Solids
from ...forces import strokes
from ...forces.fields import ForceFields
from ...grid.noise import make_noise
from ...grid.substeps import substeps
from ...grid.tiling import TRIM_INTERVAL, Tiling
from ...linear.convergence import Convergence, check_stable, frame_stats
from ...linear.poisson import PressureSolver
from ...mesh.paths import Path
from ...objects import Objects
from ...runtime import kernels
from ...runtime.timing import timed
from ...scene.channels import channels
from ...scene.frames import FrameInputs, FrameOutputs, GasInput
from ...scene.limits import gas_detail
from ...scene.settings import Scene
from ...sources.emission import Source
from . import emit, output
from .advect import advect, trace
from .fields import load_flow, make_fields, save_flow
from .forces import accelerate, add_fields, drive, find_forces
from .obstacles import Obstacles
from .project import project
from .reactions import burn_rate, diffuse, react
from .region import Region
from .stamps import Stamper, stamp_of_dab
from .transport import Transport
from .turbulence import UpresTurbulence
from .uploads import UploadedStamp
from .viscosity import diffuse_velocity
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
    pressure_time: float = math.inf
    """The time in which the latest pressure acted."""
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
        self.forces = ForceFields(self.space)
        self.solids = Solids(tiling)
        self.obstacles = Obstacles(self.solids)
        self.walls = make_walls(scene.domain, self.space)
        self.fields = make_fields(tiling)
        self.voxels = Voxels(
            tiling, gas_detail(scene.gas.detail, flat=grid.axes == 2), coloured="color" in self.channels
        )
        self.pressure = PressureSolver(tiling)
        self.transport = Transport(tiling)
        self.noise = make_noise()
        self.turbulence = (
            UpresTurbulence(tiling, self.noise)
            if scene.gas.detail_turbulence and self.voxels.tiles.detail > 1
            else None
        )
        self._wall_speed = float(np.abs(kernels.read(self.walls.grip, 6)[:, :3]).max())
        self._collider_speed = 0.0
        self.region = Region(tiling, self.fields, everywhere=bool(grid.axes == 2 or grid.wrapped or self._wall_speed))
        per_cell = self.voxels.per_cell
        self._emitters = [Stamper(self.space, per_cell, surface=item.source == "surface") for item in scene.emitter]
        self._outflows = [Stamper(self.space, per_cell) for _ in scene.outflow]
        self._uploads: defaultdict[tuple[str, int], UploadedStamp] = defaultdict(UploadedStamp)
        self._made = kernels.zeros(qd.i32, len(scene.emitter) + 1)
        """For each emitter, and last for all strokes: the voxels that it has filled in this frame."""
        self._top_speed = tiling.tallies.take()

    def advance(self, inputs: FrameInputs, between_substeps: Callable[[], None] = lambda: None) -> FrameOutputs:
        """Simulate up to the next frame. An exception from `between_substeps` leaves the frame half done."""
        solves = self.simulate(inputs, between_substeps)
        stats = {
            **frame_stats(solves),
            "particles": 0,
            "voxels": self.voxels.length - self.voxels.tile_size,
            "simulated": round(self.region.share, 3),
        }
        with timed("output"):
            if self.grid.axes == 2:
                return FrameOutputs(stats, image=output.image(self.voxels, self.solids))
            return FrameOutputs(
                stats, volumes=output.volumes(self.voxels, self.solids, self.fields.velocity, self.space, self.channels)
            )

    def simulate(self, inputs: FrameInputs, between_substeps: Callable[[], None] = lambda: None) -> list[Convergence]:
        """Move the gas to the next frame, and return how each substep's pressure solve went."""
        self._frames += 1
        if self._frames % TRIM_INTERVAL == 0:
            self.region.trim()
        self.objects.begin_frame(inputs)
        self.solids.begin_frame(self.objects.obstacles, inputs.mesh_duration)
        self.forces.begin_frame(inputs.forces)
        gravity = self.space.vectors_to_grid(inputs.gravity)
        if inputs.duration == 0:
            self._begin(inputs)
            self._count_emitted()
            return []
        self._collider_speed = self.solids.top_speed(0.0, 1.0)
        lift = float(np.linalg.norm(gravity)) * max(abs(self.scene.gas.buoyancy), abs(self.scene.gas.weight))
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
        self._count_emitted()
        return solves

    def step(self, inputs: FrameInputs, start: float, end: float, gravity: np.ndarray) -> Convergence:
        """Advance the gas from one phase of the frame to another."""
        gas, fields, voxels, solids = self.scene.gas, self.fields, self.voxels, self.solids
        dt, aperture = (end - start) * inputs.duration, solids.fractions.aperture

        self.obstacles.move(self.voxels, start, end)
        self._emit(inputs, start, end)
        burning = burn_rate(gas, self.history.fuel_width)
        find_forces(self.grid, fields, voxels, solids.fractions, gas, gravity, self.history.jet_speed, burning)
        if self.forces.count:
            add_fields(self.grid, fields, voxels, self.forces, dt)
        convergence = self._reflect(dt) if gas.advection == "reflection" else self._move_velocity(dt)
        self.transport.plan(voxels, fields, aperture, dt)
        if self.turbulence:
            self.turbulence.stir(
                voxels, self.transport, solids, fields, gas.detail_turbulence * dt, self.history.substeps
            )
        self.transport.move(voxels, burns="flame" in self.channels)
        if gas.diffusion:
            diffuse(self.grid, voxels, aperture, gas.diffusion * dt * (voxels.tiles.detail / self.space.cell_size) ** 2)
        react(voxels, gas, burning, dt)
        for number, body in self.objects.outflows.items():
            path = Path(body, self.space.extent)
            stamp = self._outflows[number].stamp(path, start, end, inputs.mesh_duration)
            emit.erase(voxels, self._uploads["outflow", number].holding(stamp))

        self._note_speed(convergence)
        self.history.substeps += 1
        self.history.time += dt
        return convergence

    def _move_velocity(self, dt: float) -> Convergence:
        """Half of the forces and of the latest pressure act before advection, which is then of second order in time.

        Without that every substep would take a slice off each vortex.
        """
        trace(self.solids, self.fields, self.walls, dt)
        # The pressure of a moving wall comes in jolts, which must not act twice.
        share = 0.0 if self._collider_speed else dt / 2 / self.history.pressure_time
        self._accelerate(dt / 2, share)
        self._advect()
        self._accelerate(dt / 2, 0.0)
        return self._finish(dt / 2, dt)

    def _reflect(self, dt: float) -> Convergence:
        """Advection-reflection (Zehnder, Narain and Thomaszewski 2018): the pressure at half time acts twice."""
        trace(self.solids, self.fields, self.walls, dt / 2)
        self._advect()
        self._accelerate(dt / 2, 0.0)
        first = self.project(dt / 2)
        trace(self.solids, self.fields, self.walls, dt / 2)
        self._accelerate(dt / 2, 1.0)
        self._advect()
        return first + self._finish(dt / 2, dt)

    def _finish(self, pressure_time: float, dt: float) -> Convergence:
        aperture, viscosity = self.solids.fractions.aperture, self.scene.gas.viscosity
        if viscosity:
            # Viscosity must see the velocity that pressure will leave, or the gas would slip along walls.
            share = pressure_time / self.history.pressure_time
            self._accelerate(0.0, share)
            diffuse_velocity(self.grid, self.fields, self.walls, aperture, viscosity * dt / self.space.cell_size**2)
            self._accelerate(0.0, -share)
        drive(self.grid, self.fields, aperture, *self.grid.form)
        return self.project(pressure_time)

    def _accelerate(self, dt: float, pressure_share: float) -> None:
        with timed("forces"):
            aperture, rhs = self.solids.fractions.aperture, self.pressure.rhs
            accelerate(self.grid, self.fields, aperture, rhs, dt, pressure_share, *self.grid.form)

    def _advect(self) -> None:
        gas = self.scene.gas
        corrected, cubic = gas.advection != "semi_lagrangian", gas.sampling == "cubic"
        advect(self.grid, self.fields, self.walls, self.solids.fractions.aperture, corrected=corrected, cubic=cubic)

    def project(self, pressure_time: float) -> Convergence:
        """Take the divergence out of the velocity. A pressure that acts for an infinite time is not used again."""
        history = self.history
        guess = pressure_time / history.pressure_time if math.isfinite(pressure_time) else 0.0
        history.pressure_time = pressure_time
        return project(self.solids, self.fields, self.walls, self.pressure, guess, self._top_speed)

    def _note_speed(self, convergence: Convergence) -> None:
        self.history.top_speed = self._top_speed.real()
        check_stable(self.history.top_speed, convergence.residual)

    def _begin(self, inputs: FrameInputs) -> None:
        """Time zero: the emitters are full, and the gas in them already moves."""
        self.obstacles.move(self.voxels, 0.0, 0.0)
        self._emit(inputs, 0.0, 0.0)
        kernels.clear(self.fields.added)
        drive(self.grid, self.fields, self.solids.fractions.aperture, *self.grid.form)
        self._note_speed(self.project(math.inf))

    def _giving(self) -> list[Source]:
        return [source for source in self.objects.sources if source.flows or source.fill_is_due]

    def _expected_speed(self, inputs: FrameInputs) -> float:
        asked = [max(np.abs(source.velocities).max(), source.own_speed) for source in self._giving()]
        return float(
            max(self.history.top_speed, self._wall_speed, strokes.top_speed(inputs.strokes, self.space), *asked)
        )

    def _emit(self, inputs: FrameInputs, start: float, end: float) -> None:
        travel = self._expected_speed(inputs) * (end - start) * inputs.duration + 1.5
        stamps: dict[int, UploadedStamp] = {}
        for number, (source, stamper) in enumerate(zip(self.objects.sources, self._emitters, strict=True)):
            with timed("emit"):
                if source.fill_is_due:
                    stamp = stamper.stamp(source.take_fill(), start, start, inputs.mesh_duration)
                elif source.flows:
                    stamp = stamper.stamp(source.path, start, end, inputs.mesh_duration)
                    source.progress = 0.0
                else:
                    continue
                stamps[number] = self._uploads["emitter", number].holding(stamp)
        dabs = [strokes.Dab.of(stroke, self.space, start, end) for stroke in inputs.strokes]
        painted = [
            self._uploads["stroke", number].holding(stamp_of_dab(dab, self.voxels.counts, self.voxels.per_cell))
            for number, dab in enumerate(dabs)
        ]
        self.voxels.make_room([*stamps.values(), *painted], math.ceil(travel * self.voxels.tiles.detail))
        self.region.update(self.voxels, self.solids, self.pressure, self.history.top_speed)
        for number, uploaded in stamps.items():
            source = self.objects.sources[number]
            velocity = source.velocity((start + end) / 2)
            self._give(number, source.emitter.gas, uploaded, velocity, source.emitter.inherit_velocity)
        for stroke, dab, uploaded in zip(inputs.strokes, dabs, painted, strict=True):
            gas = GasInput(stroke.density, stroke.temperature, 0.0, np.array(stroke.color), 0.0)
            self._give(len(self._emitters), gas, uploaded, dab.velocity, 0.0)

    def _give(
        self, number: int, gas: GasInput, uploaded: UploadedStamp, velocity: np.ndarray, inherited: float
    ) -> None:
        history, cell_size = self.history, self.space.cell_size
        history.jet_speed = max(history.jet_speed, float(np.linalg.norm(velocity)))
        history.fuel_width = max(history.fuel_width, uploaded.stamp.size * cell_size * (gas.fuel > 0))
        targets = self.voxels, self.fields, self.solids, self.noise
        emit.emit(*targets, gas, uploaded, velocity, inherited, history.time, cell_size, self._made, number)

    def _count_emitted(self) -> None:
        self.objects.emitted += kernels.read(self._made)[:-1].view(np.uint32)
        kernels.clear(self._made)

    def save(self) -> dict[str, np.ndarray]:
        flow, indices = save_flow(self.tiling, self.fields, self.pressure.rhs)
        flow |= self.turbulence.save(indices) if self.turbulence else {}
        content = self.voxels.save(3 if "flame" in self.channels else 2)
        return {"history": np.array(astuple(self.history)), **flow, **content, **self.objects.save()}

    def load(self, state: dict[str, np.ndarray]) -> None:
        count, *rest = state["history"].tolist()
        self.history = History(int(count), *rest)
        indices = load_flow(self.tiling, self.fields, self.pressure.rhs, state)
        fill_border(self.grid, self.walls, self.fields.velocity, self.grid.axes)
        if self.turbulence:
            self.turbulence.load(indices, state)
        self.voxels.load(state)
        self.objects.load(state)
        self.region.list_active()

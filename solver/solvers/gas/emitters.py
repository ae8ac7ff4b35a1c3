"""The emitters and strokes of a gas, from substep to substep."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import quadrants as qd

from ...cache.checkpoint import object_keys
from ...forces import strokes
from ...objects import Objects
from ...runtime import kernels
from ...runtime.kernels import Array
from ...runtime.timing import timed
from ...scene.frames import FrameInputs, GasInput
from ...scene.settings import Gas, Scene
from ...sources.emission import Source
from ...sources.scatter import chances, scattered
from . import emit
from .emit import Emission
from .flow import Flow
from .kindling import Kindling
from .puffs import Puffs
from .stamps import Giving, Stamper, stamp_of_dab
from .uploads import UploadedStamp
from .voxels import Voxels


class Emitters:
    def __init__(self, scene: Scene, objects: Objects, voxels: Voxels, flow: Flow, noise: Array) -> None:
        self.objects, self.space, self.voxels = objects, objects.space, voxels
        self._air, self._keys = (flow.fields, flow.solids, noise), object_keys(scene.emitter)
        self._stampers = [
            Stamper(self.space, voxels.per_cell, surface=one.source == "surface") for one in scene.emitter
        ]
        self._uploads: defaultdict[tuple[str, int], UploadedStamp] = defaultdict(UploadedStamp)
        self._puffs: defaultdict[int, Puffs] = defaultdict(partial(Puffs, voxels))
        self._kindlings: defaultdict[int, Kindling] = defaultdict(Kindling)
        self._made = kernels.zeros(qd.i32, len(scene.emitter) + 1)
        """For each emitter, and last for all strokes: the voxels that it has filled in this frame."""

    def emissions(self, inputs: FrameInputs, start: float, end: float, time: float) -> list[Emission]:
        """What emitters and strokes give between two phases of the frame. A fill that is due is used up."""
        emissions = []
        for number, (source, stamper) in enumerate(zip(self.objects.sources, self._stampers, strict=True)):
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
                turns = time * np.linalg.norm(velocity) / stamp.size
                velocity = scattered(
                    velocity[None], emitter.spread, chances(np.array([[turns, number]]), emitter.seed)
                )[0]
            is_jet = emitter.mode == "inflow" and bool(velocity.any() or (emitter.normal_speed and not stamp.swelling))
            emissions.append(Emission(number, emitter.gas, uploaded, velocity, emitter.spread, is_jet))
        for number, stroke in enumerate(inputs.strokes):
            dab = strokes.Dab.of(stroke, self.space, start, end)
            stamp = stamp_of_dab(dab, self.voxels.counts, self.voxels.per_cell)
            gas = GasInput(stroke.density, stroke.temperature, 0.0, np.array(stroke.color), 0.0)
            uploaded = self._uploads["stroke", number].holding(stamp)
            emissions.append(Emission(len(self._stampers), gas, uploaded, dab.velocity, 0.0))
        return emissions

    def covered(self, emissions: list[Emission]) -> list[UploadedStamp]:
        """All that needs voxels in this substep."""
        return [emission.uploaded for emission in emissions] + [puffs.room for _, puffs, _ in self._puffing()]

    def kindled(self, emissions: list[Emission], gas: Gas, time: float, dt: float) -> list[Emission]:
        """With the strengths of those that catch fire or burn out."""
        return [self._kindled(emission, gas, time, dt) for emission in emissions]

    def emit(self, emissions: list[Emission], gas: Gas, span: tuple[float, float], time: float) -> float:
        """With the points too, between two phases. Returns the highest speed that any is given."""
        clock, speeds = (time, self.space.cell_size), [0.0]
        for number, puffs, source in self._puffing():
            speeds.append(source.points_speed)
            puffs.emit(*self._air, span, source.emitter.gas.noise, gas.ignition, clock, self._made, number)
        for emission in emissions:
            speeds.append(float(np.linalg.norm(emission.velocity)))
            emit.emit(self.voxels, *self._air, emission, *clock, gas.ignition, self._made)
        return max(speeds)

    def refill(self, emissions: list[Emission], gas: Gas, time: float, is_last: bool) -> None:
        """Jets and flames may empty their emitter within a substep, and would then come in beads."""
        clock = time, self.space.cell_size
        for emission in emissions:
            if emission.is_jet or emission.uploaded.stamp.swelling or (not is_last and self._burns(emission)):
                emit.emit(self.voxels, *self._air, emission, *clock, gas.ignition, self._made, drives=False)

    def end_frame(self) -> None:
        """The counts only tell which emitters have made nothing, so a GPU is not asked once all have."""
        self.objects.end_frame()
        if not self.objects.emitted.all():
            self.objects.emitted += kernels.read(self._made)[:-1].view(np.uint32)
            kernels.clear(self._made)

    def save(self) -> dict[str, np.ndarray]:
        return {f"caught_{self._keys[number]}": kindling.save() for number, kindling in self._kindlings.items()}

    def load(self, state: dict[str, np.ndarray]) -> None:
        for number, key in enumerate(self._keys):
            if f"caught_{key}" in state:
                self._kindlings[number] = Kindling(state[f"caught_{key}"])

    def _puffing(self) -> Iterator[tuple[int, Puffs, Source]]:
        """The emitters whose points give anything in this frame."""
        for number, source in enumerate(self.objects.sources):
            if source.capsules:
                self._puffs[number].follow(source.capsules)
                yield number, self._puffs[number], source

    def _burns(self, emission: Emission) -> bool:
        return emission.gas.fuel > 0 and self.objects.sources[emission.number].emitter.mode == "inflow"

    def _kindled(self, emission: Emission, gas: Gas, time: float, dt: float) -> Emission:
        """An inflow of cold fuel with no speed is a solid, which waits for heat. One with a speed is a jet of gas."""
        own = emission.gas
        if not (own.fuel and len(emission.uploaded.stamp.rows)):
            return emission
        emitter, is_cold = self.objects.sources[emission.number].emitter, own.temperature < gas.ignition
        is_solid = emitter.pours and emitter.normal_speed is None
        if emitter.mode != "inflow" or not (is_solid if is_cold else own.burn_time):
            return emission
        span, voxel = (time, dt), self.space.cell_size / self.voxels.tiles.detail
        kindling, gas = self._kindlings[emission.number], replace(gas, ignition=gas.ignition * is_cold)
        strengths = kindling.strengths(self.voxels, emission.uploaded, gas, own.burn_time, span, voxel)
        return emission._replace(strengths=strengths)

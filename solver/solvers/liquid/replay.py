"""A solver that simulates nothing: it reads the particles of an earlier bake, and makes the rest anew."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ...cache.checkpoint import read_checkpoint
from ...cache.folder import BakeFolder
from ...cache.ply import read_ply
from ...linear.convergence import Convergence
from ...objects import Objects
from ...outputs.whitewater import fizz, system
from ...scene.frames import FrameInputs, FrameOutputs
from ...scene.job import Job
from ...scene.motion import transform
from ...scene.settings import Tracers
from .body import Liquid


class Replay:
    def __init__(self, job: Job, objects: Objects, source: BakeFolder, *, meshes: bool = True) -> None:
        output = replace(
            job.scene.output, surface=job.scene.output.surface and meshes, particles=False, velocity_grid=False
        )
        colliders = tuple(replace(collider, wet_map=False) for collider in job.scene.collider)
        self.liquid = Liquid(
            replace(job.scene, output=output, collider=colliders, tracers=Tracers()), objects, extras=0
        )
        self._job, self._source = job, source
        self._stats = {entry["frame"]: entry for entry in source.read_stats()}
        self._checkpoints = source.checkpoints()

    def simulate(self, inputs: FrameInputs, between_substeps: Callable[[], None]) -> list[Convergence]:
        """Without whitewater, frames can be made in any order."""
        liquid, space, frame, stats = self.liquid, self.liquid.space, inputs.frame, self._stats[inputs.frame]
        liquid.begin_frame(replace(inputs, guides=()))
        if "floating" in stats:
            liquid.floaters.replay(space, self._stats.get(frame - 1, stats)["floating"], stats["floating"])
        points = read_ply(self._source.frame_file("particles", frame))
        # Rounding must not take a particle out of the domain.
        positions = np.clip(transform(space.to_grid, points.positions), 1e-3, space.extent - 1e-3)
        velocities = space.vectors_to_grid(points.velocities) / self._job.time_scale(frame)
        liquid.put(positions, velocities, np.empty(0, np.float32), points.attributes)
        liquid.advance_whitewater()
        return []

    def outputs(self, stats: dict[str, Any]) -> FrameOutputs:
        """With the earlier bake's statistics."""
        outputs = self.liquid.outputs(stats)
        kept = {
            name: value
            for name, value in self._stats[self.liquid.inputs.frame].items()
            if name not in ("whitewater", "device_change")
        }
        return replace(outputs, stats=outputs.stats | kept)

    def save(self) -> dict[str, np.ndarray]:
        """The earlier bake's checkpoint with the new whitewater, or nothing if it has none for this frame."""
        if (frame := self.liquid.inputs.frame) not in self._checkpoints:
            return {}
        _, state = read_checkpoint(self._source, frame)
        kept = {name: values for name, values in state.items() if not name.startswith((system.PREFIX, fizz.PREFIX))}
        for kind in self.liquid.froth:
            kept |= kind.save()
        return kept

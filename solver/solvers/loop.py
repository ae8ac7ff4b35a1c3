"""The frame loop, through which bakes, scripts, live mode, the devices' trials and validation all run a solver."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ..cache.checkpoint import State
from ..cache.coarse import checked_coarse_bake
from ..cache.start import state_to_start_from
from ..cache.vdb import read_vdb
from ..errors import InputError
from ..linear.convergence import frame_stats
from ..objects import Objects
from ..runtime import startup, timing
from ..scene.frames import FrameOutputs
from ..scene.job import Job
from ..scene.object_settings import Stroke
from . import Advancing, make_solver


class FrameLoop:
    """Start a device first. An exception from `between_substeps` leaves a frame half done."""

    def __init__(
        self, job: Job, solver: Advancing | None = None, between_substeps: Callable[[], None] = lambda: None
    ) -> None:
        self.job, self._between_substeps = job, between_substeps
        self.solver: Any = solver or make_solver(job.scene, Objects(job.scene))
        self._simulates = hasattr(self.solver, "load")
        """A rebuild does not."""
        self._coarse = checked_coarse_bake(job.scene, job.folder) if job.scene.domain.upres_from else None
        self.frame = job.scene.frames[0] - 1
        """The latest that was simulated."""

    def resume(self, frame: int, state: State) -> None:
        """Go on from what a solver saved after that frame."""
        self._load(state, "Cannot resume: the checkpoint")
        self.frame = frame

    def _load(self, state: State, subject: str) -> None:
        try:
            self.solver.load(state)
        except (KeyError, ValueError) as error:
            raise InputError(f"{subject} does not fit this scene") from error

    def simulate(self, strokes: tuple[Stroke, ...] | None = None) -> dict[str, Any]:
        """Go to the next frame, with any strokes in place of the scene's, and return how its pressure solves went."""
        opens = self._simulates and self.frame < self.job.scene.frames[0]
        if opens and (state := state_to_start_from(self.job)):
            self._load(state, f"Cannot start from {self.job.scene.domain.start_from}: its checkpoint")
        for inputs in self.job.opening() if opens else [self.job.inputs(self.frame + 1)]:
            stirred = inputs if strokes is None else replace(inputs, strokes=strokes)
            solves = self.solver.simulate(stirred, self._between_substeps)
        self.frame += 1
        if self._coarse:
            self.solver.follow(read_vdb(self._coarse[0].frame_file("volume", self.frame)), self._coarse[1])
        return frame_stats(solves)

    def advance(self, before_outputs: Callable[[], None] = lambda: None) -> FrameOutputs:
        """`simulate`, and make the frame's outputs and statistics."""
        from ..runtime import kernels

        assert startup.started
        self._between_substeps()
        start = time.perf_counter()
        stats = self.simulate()
        before_outputs()
        outputs = self.solver.outputs(stats)
        outputs.stats.update(
            frame=self.frame,
            seconds=round(time.perf_counter() - start, 4),
            device=startup.started.label,
            memory=kernels.memory(),
            stages=timing.collect(),
        )
        return outputs

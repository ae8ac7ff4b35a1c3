"""Simulating a scene frame by frame."""

import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import checks
from .devices import local
from .errors import SpindriftError, SpindriftWarning
from .runtime import startup, timing
from .scene.frames import FrameOutputs, Points, Volume
from .scene.job import Job
from .scene.scripted import Scene, job_of
from .solvers import Advancing, make_solver


@dataclass(frozen=True)
class Frame:
    """In world space, metres and simulated seconds. What the scene does not make is None, or empty."""

    number: int
    time: float
    """Since the first frame."""
    stats: dict[str, Any]
    """As a line of a bake's stats.jsonl."""
    surface: Points | None
    particles: Points | None
    whitewater: Points | None
    boundary: Points | None
    volumes: dict[str, Volume]
    """A gas's grids by name, such as "density"."""
    image: np.ndarray | None
    """Of a flat gas domain: rows from the top × columns × 4 bytes of sRGB and straight alpha."""


class Simulation:
    """A scene that is simulated in this process. Nothing is written, except compiled kernels to their cache."""

    def __init__(self, scene: Scene, device: str | None = None) -> None:
        """`device` replaces the scene's `domain.device`. A scene that cannot be simulated raises `InputError`."""
        self._job = job = job_of(scene, device, {"output.viewport": False})
        self._objects, size, found = checks.check_job(job)
        self.warnings: list[str] = []
        """All that have been given so far, as `SpindriftWarning`."""
        domain = job.scene.domain
        self.device = local.start(domain.device, solver=domain.solver, size=size, passed_over=found.append)
        """What it runs on, such as "CPU (8 threads)"."""
        self._warn(found)
        self._started = startup.started
        with local.working_on(self.device):
            solver = make_solver(job.scene, self._objects)
        numbers = range(job.scene.frames[0], job.scene.frames[1] + 1)
        self._loop, self._is_midway = frame_loop(job, solver, numbers, self.device), False

    def frames(self) -> Iterator[Frame]:
        """The frames that have not been simulated yet. Each owns its arrays, and may be kept."""
        while made := self._advance():
            number, outputs = made
            self._warn(checks.check_frame(outputs.stats, self.warnings))
            if number == self._job.scene.frames[1]:
                self._warn(checks.check_emitted(self._job, self._objects.emitted.tolist(), self.warnings))
            points = outputs.surface, outputs.particles, outputs.whitewater, outputs.boundary
            volumes = {volume.name: volume for volume in outputs.volumes or ()}
            yield Frame(number, self._job.time(number), outputs.stats, *points, volumes, outputs.image)

    def _advance(self) -> tuple[int, FrameOutputs] | None:
        if self._started is not startup.started:
            raise SpindriftError(f"This simulation ended when the process left {self.device} for another device")
        if self._is_midway:
            raise SpindriftError("This simulation was interrupted within a frame, and cannot go on")
        self._is_midway = True
        with local.working_on(self.device):
            made = next(self._loop, None)
        self._is_midway = False
        return made

    def _warn(self, messages: list[str]) -> None:
        self.warnings += messages
        for message in messages:
            warnings.warn(message, SpindriftWarning, stacklevel=3)


def frame_loop(
    job: Job, solver: Advancing, numbers: range, device: str, between_substeps: Callable[[], None] = lambda: None
) -> Iterator[tuple[int, FrameOutputs]]:
    """Advance a solver that stands at the frame before the first of `numbers`, and complete each frame's statistics."""
    from .runtime import kernels

    for number in numbers:
        between_substeps()
        start = time.perf_counter()
        outputs = solver.advance(job.inputs(number), between_substeps)
        seconds = round(time.perf_counter() - start, 4)
        outputs.stats.update(
            frame=number, seconds=seconds, device=device, memory=kernels.memory(), stages=timing.collect()
        )
        yield number, outputs
        del outputs  # or two frames' would be in memory

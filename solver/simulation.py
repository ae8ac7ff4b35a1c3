"""Simulating a scene frame by frame, for a script."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import checks
from .devices import local
from .errors import SpindriftError, SpindriftWarning
from .runtime import float_mode, startup
from .scene.frames import FrameOutputs, Points, Volume
from .scene.scripted import Scene, job_of
from .solvers import make_solver
from .solvers.loop import FrameLoop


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
    tracers: Points | None
    volumes: dict[str, Volume]
    """Grids by name, such as "density"."""
    image: np.ndarray | None
    """Of a flat gas domain: rows from the top × columns × 4 bytes of sRGB and straight alpha."""
    wake: Points | None = None
    """Of an endless sea: a grid of points, row by row, with the waves and the foam that the tank has sent out."""
    wet: Points | None = None
    """Points on the colliders that have a wet map, with the attributes `wet`, `wet_back` and `collider`."""


class Simulation:
    """A scene that is simulated in this process. Nothing is written, except compiled kernels to their cache."""

    def __init__(self, scene: Scene, device: str | None = None) -> None:
        """`device` replaces the scene's `domain.device`. A scene that cannot be simulated raises `InputError`."""
        job = job_of(scene, device)
        self._objects, size, found = checks.check_job(job)
        self.warnings: list[str] = []
        """All that have been given so far, as `SpindriftWarning`."""
        domain = job.scene.domain
        with float_mode.of_solver():
            self.device = local.start(domain.device, solver=domain.solver, size=size, passed_over=found.append)
            """What it runs on, such as "CPU (8 threads)"."""
        self._warn(found)
        self._started = startup.started
        with float_mode.of_solver(), local.working_on(self.device):
            self._loop = FrameLoop(job, make_solver(job.scene, self._objects))
        self._is_midway = False

    def frames(self) -> Iterator[Frame]:
        """The frames that have not been simulated yet. Each owns its arrays, and may be kept."""
        job = self._loop.job
        while self._loop.frame < job.scene.frames[1] or self._is_midway:
            outputs, number = self._advance(), self._loop.frame
            self._warn(checks.check_frame(outputs.stats, self.warnings))
            if number == job.scene.frames[1]:
                self._warn(checks.check_emitted(job, self._objects.emitted.tolist(), self.warnings))
            points = outputs.surface, outputs.particles, outputs.whitewater, outputs.boundary, outputs.tracers
            volumes = {volume.name: volume for volume in outputs.volumes or ()}
            yield Frame(
                number, job.time(number), outputs.stats, *points, volumes, outputs.image, outputs.wake, outputs.wet
            )

    def _advance(self) -> FrameOutputs:
        if self._started is not startup.started:
            raise SpindriftError(f"This simulation ended when the process left {self.device} for another device")
        if self._is_midway:
            raise SpindriftError("This simulation was interrupted within a frame, and cannot go on")
        self._is_midway = True
        with float_mode.of_solver(), local.working_on(self.device):
            made = self._loop.advance()
        self._is_midway = False
        return made

    def _warn(self, messages: list[str]) -> None:
        self.warnings += messages
        for message in messages:
            warnings.warn(message, SpindriftWarning, stacklevel=3)

"""A solver that runs for as long as it is asked to, while its scene changes."""

from contextlib import suppress
from dataclasses import fields, replace
from typing import Any

import numpy as np
import pydantic

from ... import checks
from ...errors import InputError
from ...objects import Objects
from ...runtime.memory import physical_memory
from ...scene.channels import channels
from ...scene.job import Job
from ...scene.limits import format_bytes
from ...scene.liquids import coats, has_heat
from ...scene.load import fixed_values, parse_scene
from ...scene.object_settings import Stroke
from ...scene.schema import ZERO, about, keyable
from ...scene.settings import FLUID_TABLES, ROLES, Output, Scene, Tracers
from ...solvers import make_solver
from ...solvers.loop import FrameLoop
from . import strokes
from .live_objects import LiveObjects

_VALIDATOR = pydantic.TypeAdapter(Scene)
_PARTICLES_ONLY = Output(surface=False, viewport=False, particles=True)


def read_scene(table: dict[str, Any], earlier: Scene | None) -> Scene:
    """The full check takes longer than a frame, and so is left out while only values change."""
    with suppress(pydantic.ValidationError):
        scene = _VALIDATOR.validate_python(table)
        if earlier and _structure(scene) == _structure(earlier):
            return scene
    return parse_scene(table)


def _structure(scene: Scene) -> Any:
    """What a solver is built for. The rest reaches it through each frame's inputs."""
    bare = replace(scene, domain=replace(scene.domain, time_scale=1.0), gravity=ZERO, force=())
    objects = [_unkeyable(item) for role in ROLES for item in getattr(scene, role)]
    fluid = [getattr(scene, name) for name in FLUID_TABLES]
    # A stage is only made if its setting is not zero.
    stages = [bool(getattr(table, setting.name)) for table in fluid for setting in keyable(table)]
    rest = {name: value for name, value in vars(bare).items() if name not in (*ROLES, *FLUID_TABLES)}
    return rest, objects, list(map(_unkeyable, fluid)), stages, channels(scene), has_heat(scene), coats(scene)


def _unkeyable(table: Any) -> list[Any]:
    return [getattr(table, setting.name) for setting in fields(table) if not about(setting).keyable]


def same_grid(scene: Scene, other: Scene) -> bool:
    """Whether the fluid of one scene can go on in the other."""
    return fixed_values(scene) == fixed_values(other)


def filled_volume(scene: Scene, live_objects: LiveObjects) -> float:
    objects = Objects(scene)
    objects.begin_frame(live_objects.job(scene).inputs(scene.frames[0]))
    return checks.filled_volume(objects)


class LiveSimulation:
    """At one resolution, from time zero on."""

    def __init__(self, scene: Scene, live_objects: LiveObjects) -> None:
        self._live_objects, self._is_dyed = live_objects, False
        job = live_objects.job(scene)
        size = checks.check_size(job, filled_volume(scene, live_objects))
        if size.memory > physical_memory():
            raise InputError(f"This preview resolution needs about {format_bytes(size.memory)} of memory. Lower it")
        self.loop = self._build(job)

    def change(self, scene: Scene) -> None:
        """Go on in another scene that has the same grid."""
        before, self.loop.job = self.loop.job.scene, self._live_objects.job(scene)
        self.loop.frame += scene.frames[0] - before.frames[0]
        if _structure(scene) != _structure(before):
            self._rebuild()

    def step(self, rows: np.ndarray) -> dict[str, Any]:
        """Simulate the next frame with these strokes, and return its statistics."""
        scene, first = self.loop.job.scene, self.loop.job.scene.frames[0]
        tables = strokes.as_tables(rows, vars(scene.domain), first) if self.loop.frame >= first else []
        if not self._is_dyed and any(min(table["color"]) < 1 for table in tables):
            # Moving colours takes time, so gas has none until it is given some.
            self._is_dyed = True
            self._rebuild()
        stats, solver = self.loop.simulate(tuple(Stroke(**table) for table in tables)), self.loop.solver
        return {
            **stats,
            "frame": self.loop.frame - first,
            "resolution": scene.domain.resolution,
            "cell_size": solver.space.cell_size,
            "time_step": self.loop.job.seconds_from(max(self.loop.frame - 1, first)),
            "top_speed": float(solver.history.top_speed) * solver.space.cell_size,
        }

    def _build(self, job: Job) -> FrameLoop:
        scene = job.scene
        expected = Stroke(frame=0, start=ZERO, end=ZERO, radius=1.0, color=ZERO if self._is_dyed else (1.0, 1.0, 1.0))
        output = scene.output if scene.domain.solver == "gas" else _PARTICLES_ONLY
        scene = replace(
            scene, stroke=(expected,), output=output, tracers=Tracers(), liquid=replace(scene.liquid, whitewater=0.0)
        )
        return FrameLoop(job, make_solver(scene, Objects(scene)))

    def _rebuild(self) -> None:
        frame, state = self.loop.frame, self.loop.solver.save()
        self.loop = self._build(self.loop.job)
        self.loop.resume(frame, state)

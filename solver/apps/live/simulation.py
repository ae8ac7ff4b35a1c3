"""A solver that runs for as long as it is asked to, while its scene changes."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pydantic

from ... import checks
from ...errors import InputError
from ...linear.convergence import frame_stats
from ...objects import Objects
from ...runtime.memory import physical_memory
from ...scene.channels import channels
from ...scene.limits import format_bytes
from ...scene.load import parse_scene
from ...scene.settings import KEYED, ZERO, Output, Scene, Stroke
from ...solvers import make_solver
from . import strokes
from .live_objects import ROLES, LiveObjects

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
    objects = [
        {name: value for name, value in vars(item).items() if name not in KEYED}
        for role in ROLES
        for item in getattr(scene, role)
    ]
    bare = replace(scene, domain=replace(scene.domain, time_scale=1.0), gravity=ZERO, force=())
    return replace(bare, emitter=(), collider=(), outflow=()), objects, channels(scene)


def same_grid(scene: Scene, other: Scene) -> bool:
    """Whether the fluid of one scene can go on in the other."""
    first, second = (
        (d.solver, d.min, d.max, d.rotation, d.resolution, d.cell_size, s.gas.detail, s.liquid.transfer)
        for s, d in ((scene, scene.domain), (other, other.domain))
    )
    return first == second


def filled_volume(scene: Scene, live_objects: LiveObjects) -> float:
    objects = Objects(scene)
    objects.begin_frame(live_objects.job(scene).inputs(scene.frames[0]))
    return checks.filled_volume(objects)


class Simulation:
    """At one resolution, from time zero on."""

    def __init__(self, scene: Scene, live_objects: LiveObjects) -> None:
        self.frame = -1
        """The latest that was simulated, counted from 0."""
        self._live_objects, self._is_dyed = live_objects, False
        self._scene, self._job = scene, live_objects.job(scene)
        size = checks.check_size(self._job, filled_volume(scene, live_objects))
        if size.memory > physical_memory():
            raise InputError(f"This preview resolution needs about {format_bytes(size.memory)} of memory. Lower it")
        self.solver = self._build()

    def change(self, scene: Scene) -> None:
        """Go on in another scene that has the same grid."""
        before, self._scene, self._job = self._scene, scene, self._live_objects.job(scene)
        if _structure(scene) != _structure(before):
            self._rebuild()

    def step(self, rows: np.ndarray) -> dict[str, Any]:
        """Simulate the next frame with these strokes, and return its statistics."""
        scene, first = self._scene, self._scene.frames[0]
        tables = strokes.as_tables(rows, vars(scene.domain), first) if self.frame >= 0 else []
        if not self._is_dyed and any(min(table["color"]) < 1 for table in tables):
            # Moving colours takes time, so gas has none until it is given some.
            self._is_dyed = True
            self._rebuild()
        self.frame += 1
        inputs = replace(self._job.inputs(first + self.frame), strokes=tuple(Stroke(**table) for table in tables))
        stats = frame_stats(self.solver.simulate(inputs))
        return {
            **stats,
            "frame": self.frame,
            "resolution": scene.domain.resolution,
            "cell_size": self.solver.space.cell_size,
            "time_step": inputs.mesh_duration,
            "top_speed": float(self.solver.history.top_speed) * self.solver.space.cell_size,
        }

    def _build(self) -> Any:
        scene = self._scene
        expected = Stroke(frame=0, start=ZERO, end=ZERO, radius=1.0, color=ZERO if self._is_dyed else (1.0, 1.0, 1.0))
        output = scene.output if scene.domain.solver == "gas" else _PARTICLES_ONLY
        scene = replace(scene, stroke=(expected,), output=output, liquid=replace(scene.liquid, whitewater=0.0))
        return make_solver(scene, Objects(scene))

    def _rebuild(self) -> None:
        state, self.solver = self.solver.save(), self._build()
        self.solver.load(state)

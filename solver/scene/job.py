"""A scene with its geometry loaded, which gives a solver the inputs of each frame."""

import colorsys
import hashlib
from dataclasses import fields, replace
from pathlib import Path

import numpy as np

from .frames import ColliderInput, EmitterInput, FrameInputs, GasInput, ObjectInput
from .keys import Keyed
from .load import keyed_values, label
from .settings import Collider, Emitter, Force, ForceKey, Scene, Stroke
from .shapes import Mesh
from .track import Track


def _gas_input(track: Track, settings: Emitter, frame: int, time: float) -> GasInput:
    hue, saturation, value = colorsys.rgb_to_hsv(*track.value("color", frame))
    turns = time / settings.hue_period
    hue += turns if settings.hue_range == 0.5 else settings.hue_range * np.sin(2 * np.pi * turns)
    density, temperature, fuel = (float(track.value(name, frame)) for name in ("density", "temperature", "fuel"))
    return GasInput(
        density, temperature, fuel, np.array(colorsys.hsv_to_rgb(hue % 1, saturation, value)), settings.noise
    )


def _force_at(force: Keyed, frame: int, time: float) -> Force:
    """With its noise, which is smooth over a fifth of a second."""
    names = [field.name for field in fields(ForceKey) if field.name not in ("frame", "enabled")]
    values = {name: force.value(name, frame).tolist() for name in names}
    tick, share = divmod(5 * time, 1)
    gusts = [np.random.RandomState([force.settings.seed, int(tick) + k]).uniform(-1, 1) for k in range(2)]
    values["strength"] += values["noise"] * (gusts[0] + share * (gusts[1] - gusts[0]))
    return replace(force.settings, keys=(), **values)


class Job:
    def __init__(self, scene: Scene, folder: Path, meshes: dict[str, Mesh] | None = None) -> None:
        """`folder` is where the scene's mesh files and recordings are looked for, unless `meshes` has the name."""
        self.scene, given = scene, meshes or {}
        self.emitters, self.colliders, self.outflows = (
            [
                Track(label(role, number, item), item, folder, given.get(item.mesh))
                for number, item in enumerate(getattr(scene, role))
            ]
            for role in ("emitter", "collider", "outflow")
        )
        self._world, self._pace = Keyed(scene, scene.keys), Keyed(scene.domain, scene.keys)
        self._forces = [Keyed(force, force.keys) for force in scene.force]
        self._times = [0.0]
        self._strokes: dict[int, list[Stroke]] = {}
        for stroke in scene.stroke:
            self._strokes.setdefault(stroke.frame, []).append(stroke)

    def time_scale(self, frame: float) -> float:
        return float(self._pace.value("time_scale", frame))

    def time(self, frame: int) -> float:
        """The simulated seconds from the first frame to this one."""
        passed = frame - self.scene.frames[0]
        while len(self._times) <= passed:
            self._times.append(self._times[-1] + self.seconds_from(self.scene.frames[0] + len(self._times) - 1))
        return self._times[passed]

    def seconds_from(self, frame: int) -> float:
        return self.time_scale(frame + 0.5) / self.scene.fps

    def inputs(self, frame: int) -> FrameInputs:
        """What takes the solver to `frame` from the frame before."""
        start = max(frame - 1, self.scene.frames[0])
        emitters = tuple(
            EmitterInput(
                track.name,
                track.mesh(start),
                track.enabled(start),
                settings.mode,
                np.array([track.value("velocity", start), track.value("velocity", frame)]),
                pours=not track.ever_nonzero("velocity"),
                fastest=track.largest("velocity"),
                inherit_velocity=settings.inherit_velocity,
                gas=_gas_input(track, settings, start, self.time(start)),
            )
            for track, settings in zip(self.emitters, self.scene.emitter, strict=True)
        )
        colliders = tuple(
            self._collider(track, settings, start)
            for track, settings in zip(self.colliders, self.scene.collider, strict=True)
        )
        outflows = tuple(ObjectInput(track.name, track.mesh(start), track.enabled(start)) for track in self.outflows)
        forces = tuple(_force_at(force, start, self.time(start)) for force in self._forces if force.enabled(start))
        seconds, gravity = self.seconds_from(start), self._world.value("gravity", (start + frame) / 2)
        strokes = tuple(self._strokes.get(start, ())) if frame > start else ()
        return FrameInputs(
            frame, (frame - start) * seconds, seconds, gravity, emitters, colliders, outflows, forces, strokes
        )

    def _collider(self, track: Track, settings: Collider, frame: int) -> ColliderInput:
        """A floating one is given as it starts."""
        floats = settings.floating and self.scene.domain.solver != "gas"
        mesh, density = track.mesh(self.scene.frames[0] if floats else frame), settings.density if floats else None
        return ColliderInput(track.name, mesh, track.enabled(frame), settings.interior, settings.friction, density)

    def changed_since(self, earlier: Scene) -> str:
        """A setting that differs from an earlier bake's, if any does but the device and the last frame."""
        now, before = (dict(keyed_values(one), frames=one.frames[0]) for one in (self.scene, earlier))
        return next((key for key in now | before if key != "domain.device" and now.get(key) != before.get(key)), "")

    def digest(self) -> str:
        """Tells scenes apart by the meshes that they start with."""
        digest = hashlib.sha256()
        for track in (*self.emitters, *self.colliders, *self.outflows):
            mesh = track.mesh(self.scene.frames[0])
            digest.update(mesh.vertices[0].astype("<f4").tobytes() + mesh.triangles.astype("<i4").tobytes())
        return digest.hexdigest()

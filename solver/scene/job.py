"""A scene with its geometry loaded, which gives a solver the inputs of each frame."""

import colorsys
import hashlib
from dataclasses import replace
from pathlib import Path

import numpy as np

from .frames import ColliderInput, EmitterInput, FrameInputs, GasInput, ObjectInput
from .load import label
from .settings import Emitter, Scene
from .track import Track


def _gas_input(track: Track, settings: Emitter, frame: int, time: float) -> GasInput:
    hue, saturation, value = colorsys.rgb_to_hsv(*track.value("color", frame))
    turns = time / settings.hue_period
    hue += turns if settings.hue_range == 0.5 else settings.hue_range * np.sin(2 * np.pi * turns)
    density, temperature, fuel = (float(track.value(name, frame)) for name in ("density", "temperature", "fuel"))
    return GasInput(
        density, temperature, fuel, np.array(colorsys.hsv_to_rgb(hue % 1, saturation, value)), settings.noise
    )


class Job:
    def __init__(self, scene: Scene, folder: Path) -> None:
        """`folder` is where the scene's mesh files and recordings are looked for."""
        self.scene = scene
        self.emitters, self.colliders, self.outflows = (
            [Track(label(role, number, item), item, folder) for number, item in enumerate(getattr(scene, role))]
            for role in ("emitter", "collider", "outflow")
        )

    @property
    def frame_seconds(self) -> float:
        """Simulated time from one frame to the next."""
        return self.scene.domain.time_scale / self.scene.fps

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
                inherit_velocity=settings.inherit_velocity,
                gas=_gas_input(track, settings, start, (start - self.scene.frames[0]) * self.frame_seconds),
            )
            for track, settings in zip(self.emitters, self.scene.emitter, strict=True)
        )
        colliders = tuple(
            ColliderInput(track.name, track.mesh(start), track.enabled(start), settings.interior)
            for track, settings in zip(self.colliders, self.scene.collider, strict=True)
        )
        outflows = tuple(ObjectInput(track.name, track.mesh(start), track.enabled(start)) for track in self.outflows)
        duration = (frame - start) * self.frame_seconds
        return FrameInputs(duration, self.frame_seconds, np.array(self.scene.gravity), emitters, colliders, outflows)

    def continues(self, earlier: Scene) -> bool:
        """Whether the settings are those of an earlier bake, but for the device and the last frame."""
        now, domain = self.scene, replace(earlier.domain, device=self.scene.domain.device)
        return now == replace(earlier, frames=(earlier.frames[0], now.frames[1]), domain=domain)

    def digest(self) -> str:
        """Tells scenes apart by the meshes that they start with."""
        digest = hashlib.sha256()
        for track in (*self.emitters, *self.colliders, *self.outflows):
            mesh = track.mesh(self.scene.frames[0])
            digest.update(mesh.vertices[0].astype("<f4").tobytes() + mesh.triangles.astype("<i4").tobytes())
        return digest.hexdigest()

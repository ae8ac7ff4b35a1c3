"""An emitter over time: a track that also has weights, points, and a velocity that may turn with it."""

import colorsys
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from . import points, recording
from .bursts import Burst
from .frames import EmitterInput, GasInput
from .motion import MovingMesh, blend_matrices, locate, transform, turn_between
from .object_settings import Emitter
from .pieces import area_vectors
from .points import Cloud, Flights
from .track import Track

# In radians: how far a velocity may turn between two samples.
_TURN = 0.15


def _gas_input(now: Emitter, time: float) -> GasInput:
    hue, saturation, value = colorsys.rgb_to_hsv(*now.color)
    turns = time / now.hue_period
    hue += turns if now.hue_range == 0.5 else now.hue_range * np.sin(2 * np.pi * turns)
    color = np.array(colorsys.hsv_to_rgb(hue % 1, saturation, value))
    return GasInput(now.density, now.temperature, now.fuel, color, now.noise, now.burn_time)


class EmitterTrack(Track):
    def __init__(
        self, name: str, settings: Emitter, folder: Path, arrays: dict[Any, Any], first: int, fps: float
    ) -> None:
        """`arrays` stand for the files that they are named after. The shot begins at the `first` frame."""
        super().__init__(name, settings, folder, arrays.get(settings.mesh))
        self._first, self._fps, self._points = first, fps, None
        if settings.points is not None:
            path = folder / settings.points.replace("\\", "/")
            self._points = points.open_points(path, arrays.get(settings.points), first)
        self._clouds: dict[int, Cloud] = {}
        self._bursts: dict[int, Burst | None] = {}
        """The latest, by the frame in which it goes off."""
        self._recorded: tuple[int, np.ndarray] | None = None

    @property
    def has_points(self) -> bool:
        return self._points is not None

    def input(self, start: int, end: int, time: float, seed: int, *, is_gas: bool, held: bool) -> EmitterInput:
        """From one frame to the next, or to itself. One that is `held` rests where it starts."""
        return self.with_mesh(self.mesh(start, held=held), start, end, time, seed, is_gas=is_gas, held=held)

    def with_mesh(
        self, mesh: MovingMesh, start: int, end: int, time: float, seed: int, *, is_gas: bool, held: bool = False
    ) -> EmitterInput:
        now = self.at(start)
        gas, has_rate = _gas_input(now, time), self.ever_nonzero("rate") and not is_gas
        flights = self.flights(start, held=held)
        return EmitterInput(
            self.name,
            mesh,
            self.enabled(start),
            {"keep": "inflow" if is_gas else "keep", "burst": "fill"}.get(now.mode, now.mode),
            self._velocities(mesh, start, end),
            pours=not self.ever_nonzero("velocity"),
            fastest=self.largest("velocity"),
            inherit_velocity=now.inherit_velocity,
            gas=gas,
            normal_speed=now.normal_speed if now.mode == "inflow" and self.ever_nonzero("normal_speed") else None,
            rate=float(self.value("rate", (start + end) / 2)) / 1000 if now.mode == "inflow" and has_rate else None,
            spread=now.spread,
            seed=seed,
            weights=self.weights(start, mesh) if now.weight and len(mesh.triangles) else None,
            points=flights and replace(flights, values=self._given(flights.values, gas, is_gas=is_gas)),
        )

    def bursting(
        self, plain: EmitterInput, frame: int, times: Callable[[int], float], seconds: float, gravity: np.ndarray
    ) -> EmitterInput:
        """The input of a burst, for the `seconds` from a frame on. `times` gives each frame's."""
        changes = {self._first, *(key.frame for key in self.settings.keys if self._first < key.frame <= frame)}
        starts = [one for one in changes if self.enabled(one) and (one == self._first or not self.enabled(one - 1))]
        if not (starts and (burst := self._burst(max(starts), plain.seed))):
            return replace(plain, mode="inflow", enabled=False)
        age, gas = times(frame) - times(max(starts)), plain.gas
        flights = burst.flights(age, seconds, gravity, np.array([gas.density, gas.temperature, gas.fuel]))
        if flights:
            flights.values["color"] = np.broadcast_to(gas.color, (len(flights.ends), 3))
        speed = burst.normal_speed(age, seconds)
        return replace(
            plain,
            mode="inflow",
            enabled=bool(speed or flights),
            normal_speed=speed,
            points=flights,
            from_shape=speed > 0,
            debris=burst.debris[: None if frame == max(starts) else 0],
        )

    def _burst(self, start: int, take: int) -> Burst | None:
        if start not in self._bursts:
            mesh = self.mesh(start)
            area = float(np.linalg.norm(area_vectors(mesh.at(0.0), mesh.triangles), axis=1).sum())
            self._bursts = {start: Burst(self.settings, mesh.at(0.0), area, take) if len(mesh.triangles) else None}
        return self._bursts[start]

    def weights(self, frame: int, mesh: MovingMesh) -> np.ndarray:
        """Of the mesh's vertices, from 0 to 1. They are the same array for as long as they do not change."""
        since = max((own for own in self._weight_files if own <= frame), default=self._first)
        if not self._recorded or self._recorded[0] != since:
            path = self._weight_files.get(since)
            found = recording.read_all(path).get("weight") if path else self._weights
            self._recorded = since, np.nan_to_num(np.ravel(() if found is None else found)).clip(0, 1)
        if len(self._recorded[1]) != len(mesh.vertices[0]):
            raise InputError(f"The vertices of {self.name} have no weight '{self.settings.weight}'")
        return self._recorded[1]

    @cached_property
    def _weight_files(self) -> dict[int, Path]:
        return recording.frame_files(self._source, "weight") if isinstance(self._source, Path) else {}

    def flights(self, frame: int, *, held: bool = False) -> Flights | None:
        """Of the points from this frame to the next, in world space."""
        if self._points is None:
            return None
        if isinstance(self._points, dict):
            flights = points.standing(self._points, (frame - self._first) / self._fps, 1 / self._fps)
        else:
            frames = frame, frame + (not held)
            self._clouds = {own: self._clouds.get(own) or self._points(own) for own in frames}
            flights = points.between(self._clouds[frames[0]], self._clouds[frames[1]], 1 / self._fps)
        matrices = self._placement(frame), self._placement(frame + (not held))
        ends = np.stack([transform(matrix, flights.ends[:, end]) for end, matrix in enumerate(matrices)], axis=1)
        values = flights.values | {"radius": flights.values["radius"] * np.abs(self.settings.scale).mean()}
        if "velocity" in values:
            values["velocity"] = values["velocity"] @ _axes(matrices[0]).T
        return replace(flights, ends=ends, values=values)

    def centre(self, frame: int) -> np.ndarray | None:
        flights = self.flights(frame, held=True)
        return flights.ends[:, 0].mean(axis=0) if flights and len(flights.ends) else super().centre(frame)

    def _given(self, values: Cloud, gas: GasInput, *, is_gas: bool) -> Cloud:
        """With each point's "color" and "amounts": density, temperature and fuel, or of liquid only the weight."""
        count, settings = len(values["radius"]), self.settings

        def attribute(name: str, otherwise: Any, width: int = 1) -> np.ndarray:
            if name and count and name not in values:
                raise InputError(
                    f"The points of {self.name} have no attribute '{name}', only {', '.join(sorted(values))}"
                )
            found = (
                values[name].reshape(count, -1).clip(0, 100)
                if name and count
                else np.array([otherwise], float, ndmin=2)
            )
            return np.broadcast_to(found if width == 3 else found.mean(axis=1, keepdims=True), (count, width))

        names = ("density", "temperature", "fuel")
        amounts = [attribute(getattr(settings, f"{name}_attribute"), getattr(gas, name)) for name in names if is_gas]
        weighted = attribute(settings.weight, 1.0).clip(0, 1) * (np.hstack(amounts) if is_gas else np.ones(3))
        return values | {"amounts": weighted, "color": attribute(settings.color_attribute, gas.color, 3).clip(0, 1)}

    def _velocities(self, mesh: MovingMesh, start: int, end: int) -> np.ndarray:
        first, last = self.value("velocity", start), self.value("velocity", end)
        if self.settings.velocity_space == "world":
            return np.array([first, last])
        turn = sum(
            float(np.linalg.norm(turn_between(*pair))) for pair in zip(mesh.matrices, mesh.matrices[1:], strict=False)
        )
        velocities = []
        for phase in np.linspace(0, end - start, 2 + int(turn / _TURN)).tolist():
            before, after, share = locate(mesh.phases, phase)
            axes = _axes(blend_matrices(mesh.matrices[before], mesh.matrices[after], share))
            velocities.append(axes @ (first + phase * (last - first)))
        return np.array(velocities)


def _axes(matrix: np.ndarray) -> np.ndarray:
    """An object's own, each 1 long. One that is scaled to nothing stands upright on the other two."""
    axes = matrix[:3, :3].copy()
    for axis in np.flatnonzero(~axes.any(axis=0)):
        axes[:, axis] = np.cross(axes[:, axis - 2], axes[:, axis - 1])
    return axes / np.maximum(np.linalg.norm(axes, axis=0), 1e-30)

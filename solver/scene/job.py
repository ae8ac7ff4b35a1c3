"""A scene with its geometry loaded, which gives a solver the inputs of each frame."""

import hashlib
import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from .curves import GuideTrack
from .emitters import EmitterTrack
from .following import Following, way_of
from .frames import ColliderInput, EmitterInput, FrameInputs, ObjectInput
from .keys import Keyed
from .liquids import enlargement
from .load import keyed_values, label
from .object_settings import Force, Stroke
from .settings import FLUID_TABLES, Scene
from .space import Space
from .tank import as_tank
from .track import Track
from .winds import with_wind


def _force_at(force: Keyed, frame: int, time: float, take: int) -> Force:
    """With its noise, which is smooth over a fifth of a second."""
    now, (tick, share) = force.at(frame), divmod(5 * time, 1)
    seed = now.seed + 1_000_003 * take % 2**31
    gusts = [np.random.RandomState([seed, int(tick + k) % 2**32]).uniform(-1, 1) for k in range(2)]
    return replace(now, seed=seed, strength=now.strength + now.noise * (gusts[0] + share * (gusts[1] - gusts[0])))


def _plain(track: Track, frame: int, held: bool) -> ObjectInput:
    return ObjectInput(track.name, track.mesh(frame, held=held), track.enabled(frame))


def _course(track: Track, frame: int, held: bool) -> np.ndarray:
    """An object's matrices at a frame and the next. A jump at the end is made at the start, as a tank's is."""
    mesh = track.mesh(frame, held=held)
    start, end = mesh.matrices[0], mesh.matrices[-1]
    landing = mesh.landing.matrices[0] if mesh.landing else end
    return np.array([landing @ np.linalg.pinv(end) @ start, landing])


class Job:
    def __init__(self, scene: Scene, folder: Path, meshes: dict[Any, Any] | None = None) -> None:
        """`folder` is where the scene's files are looked for, unless `meshes` has arrays of that name.

        If the domain follows an object, the job's `scene` has the still one that holds its way.
        With a sea it has the tank.
        """
        self.scene, self.folder, given = scene, folder, meshes or {}
        self.emitters = [
            EmitterTrack(label("emitter", number, item), item, folder, given, scene.frames[0], scene.fps)
            for number, item in enumerate(scene.emitter)
        ]
        self.colliders, self.outflows, self.regions = (
            [
                Track(label(role, number, item), item, folder, given.get(item.mesh))
                for number, item in enumerate(getattr(scene, role))
            ]
            for role in ("collider", "outflow", "region")
        )
        self.guides = [
            GuideTrack(label("guide", number, item), item, folder, given.get(item.mesh))
            for number, item in enumerate(scene.guide)
        ]
        self._following, frames = None, range(scene.frames[0], scene.frames[1] + 1)
        way = way_of(scene.domain, self.tracks, frames) if scene.domain.follow else np.zeros((1, 3))
        self._tank_way = np.zeros((1, 2))
        if scene.sea:
            self.scene = replace(scene, domain=as_tank(scene))
            self._tank_way = Space.of(self.scene.domain).vectors_to_grid(way)[:, :2]
        elif scene.domain.follow:
            self._following = Following(scene.domain, way, frames)
            whole_way = replace(scene, domain=self._following.domain)
            # The real size is that of the box as it was given.
            real_size = scene.liquid.real_size * enlargement(whole_way) / enlargement(scene)
            self.scene = replace(whole_way, liquid=replace(scene.liquid, real_size=real_size))
        self._world, self._pace = Keyed(scene, scene.keys), Keyed(scene.domain, scene.keys)
        self._forces = [Keyed(force, force.keys) for force in scene.force]
        self._fluid = {name: Keyed(table := getattr(scene, name), table.keys) for name in FLUID_TABLES}
        self._times = [0.0]
        self._strokes: dict[int, list[Stroke]] = {}
        for stroke in scene.stroke:
            self._strokes.setdefault(stroke.frame, []).append(stroke)

    @property
    def tracks(self) -> list[Track]:
        return [*self.emitters, *self.colliders, *self.outflows, *self.guides, *self.regions]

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
        return self._inputs(start, frame, self.time(start))

    def opening(self) -> Iterator[FrameInputs]:
        """What leads to the first frame: time zero, and then any pre-roll, in which no object moves."""
        first, seconds = self.scene.frames[0], self.scene.domain.preroll
        if not seconds:
            yield self.inputs(first)
            return
        count = math.ceil(seconds * self.scene.fps / max(self.time_scale(first), 1.0))
        for done in range(count + 1):
            inputs = self._inputs(first, first, (max(done - 1, 0) / count - 1) * seconds, held=True)
            yield replace(inputs, duration=min(done, 1) * seconds / count, mesh_duration=seconds / count)

    def _inputs(self, start: int, frame: int, time: float, *, held: bool = False) -> FrameInputs:
        seconds, middle, take = self.seconds_from(start), (start + frame) / 2, self.scene.domain.seed
        is_gas = self.scene.domain.solver == "gas"
        limiting = {force.inside for force in self.scene.force}
        fluid = {name: table.at(middle) for name, table in self._fluid.items()}
        forces = tuple(_force_at(force, start, time, take) for force in self._forces if force.enabled(start))
        if is_gas:
            fluid["gas"], forces = with_wind(fluid["gas"], forces, time, take)
        before, after = self._tank_way.take(np.array([start, frame]) - self.scene.frames[0], axis=0, mode="clip")
        return FrameInputs(
            frame,
            time,
            (frame - start) * seconds,
            seconds,
            self._world.value("gravity", middle),
            tuple(self._emitter(track, start, frame, time, held) for track in self.emitters),
            tuple(self._collider(track, start, held) for track in self.colliders),
            tuple(_plain(track, start, held) for track in self.outflows),
            tuple(track.input(start, frame, held=held) for track in self.guides),
            {
                track.settings.name: _plain(track, start, held)
                for track in self.regions
                if track.settings.name in limiting
            },
            self._following.window(frame) if self._following else None,
            **fluid,
            forces=forces,
            strokes=tuple(self._strokes.get(start, ())) if frame > start else (),
            tank_offset=after.round().astype(int),
            tank_velocity=(after - before) / seconds,
        )

    def _emitter(self, track: EmitterTrack, start: int, frame: int, time: float, held: bool) -> EmitterInput:
        """A burst waits for the end of a pre-roll."""
        is_gas = self.scene.domain.solver == "gas"
        plain = track.input(start, frame, time, self.scene.domain.seed, is_gas=is_gas, held=held)
        if not is_gas or track.settings.mode != "burst":
            return plain
        burst = track.bursting(plain, start, self.time, self.seconds_from(start), self._world.value("gravity", start))
        return replace(burst, enabled=burst.enabled and not held)

    def _collider(self, track: Track, frame: int, held: bool) -> ColliderInput:
        """A floating one is given as it starts."""
        now = track.at(frame)
        floats = now.floating and self.scene.domain.solver != "gas"
        mesh, density = (
            track.mesh(self.scene.frames[0] if floats else frame, held=held),
            now.density if floats else None,
        )
        course = _course(track, frame, held) @ np.linalg.pinv(mesh.matrices[0]) if floats and now.driven else None
        surface = now.interior, now.friction, density, course, now.temperature, now.heat_contact
        return ColliderInput(track.name, mesh, track.enabled(frame), *surface)

    def changed_since(self, earlier: Scene) -> str:
        """A setting that differs from an earlier bake's, if any does but the device, the look and the last frame."""
        now, before = (dict(keyed_values(one), frames=one.frames[0]) for one in (self.scene, earlier))
        fixed = (key for key in now | before if not key.startswith(("domain.device", "look.")))
        return next((key for key in fixed if now.get(key) != before.get(key)), "")

    def digest(self) -> str:
        """Tells scenes apart by the meshes that they start with."""
        digest = hashlib.sha256()
        for track in self.tracks:
            mesh = track.mesh(self.scene.frames[0])
            digest.update(mesh.vertices[0].astype("<f4").tobytes() + mesh.triangles.astype("<i4").tobytes())
        return digest.hexdigest()

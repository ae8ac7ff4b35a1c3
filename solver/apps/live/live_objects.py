"""The objects of a live scene, which follow the artist's hand and not a recording."""

from pathlib import Path
from typing import Any

import numpy as np

from ...scene.curves import GuideTrack, checked_lines
from ...scene.emitters import EmitterTrack
from ...scene.frames import Lines
from ...scene.job import Job
from ...scene.motion import MovingMesh, blend_matrices, transform
from ...scene.points import Flights, between, empty_cloud
from ...scene.settings import ROLES, Domain, Scene
from ...scene.track import Track

# In a frame, as shares of the domain's longest side. Nothing moves faster than the first, or a typed position would
# blow the fluid apart; from further than the second an object jumps, and pushes nothing.
_TOP_TRAVEL = 0.1
_JUMP = 1.0
_NO_SHAPE = {"recording": ""}


class Member:
    """One object. `mesh` is how it moves in the coming frame."""

    mesh: MovingMesh

    def __init__(self, role: str, table: dict[str, Any]) -> None:
        self.role, self.table = role, table
        self._target: dict[str, np.ndarray] = {}
        self._reached: dict[str, np.ndarray] = {}
        self.curve: dict[str, np.ndarray] = {}
        self.weights, self._cloud = np.empty(0), empty_cloud()
        self.clouds = self._cloud, self._cloud
        """An emitter's points at the start of the coming frame, and at its end."""

    def aim(self, part: str, array: np.ndarray) -> None:
        """Give it a new "matrix", "vertices", "triangles" or "weight", a part of its curve, or an attribute of its
        points, such as "points.radius". Their "points.position" comes first."""
        if part == "weight":
            self.weights = array.clip(0, 1)
        elif part.startswith("curve."):
            self.curve[part.removeprefix("curve.")] = array
        elif part.startswith("points."):
            self._cloud = ({} if part == "points.position" else self._cloud) | {part.removeprefix("points."): array}
        elif part != "triangles" or not np.array_equal(array, self._target.get(part, ())):
            self._target[part] = array if part == "triangles" else array.astype(float)

    def place(self) -> None:
        self._go(self._target, self._target)
        self.clouds = self._cloud, self._cloud

    def move(self, domain_length: float, *, stays: bool) -> None:
        self.clouds = self.clouds[1], self._cloud
        start = self._reached or self._target
        end = dict(start if stays else self._target)
        if start["triangles"] is not end["triangles"] or len(start["vertices"]) != len(end["vertices"]):
            start = end | {"matrix": start["matrix"]}
        travel = _travel(start, end) / domain_length
        if travel > _JUMP:
            start = end
        elif travel > _TOP_TRAVEL:
            share = _TOP_TRAVEL / travel
            end["matrix"] = blend_matrices(start["matrix"], end["matrix"], share)
            if end["vertices"] is not start["vertices"]:
                end["vertices"] = start["vertices"] + share * (end["vertices"] - start["vertices"])
        self._go(start, end)

    def _go(self, start: dict[str, np.ndarray], end: dict[str, np.ndarray]) -> None:
        matrices, vertices = ((start[part], end[part]) for part in ("matrix", "vertices"))
        self.mesh, self._reached = MovingMesh(end["triangles"], np.array([0.0, 1.0]), matrices, vertices), dict(end)


def _travel(start: dict[str, np.ndarray], end: dict[str, np.ndarray]) -> float:
    if start["matrix"] is end["matrix"] and start["vertices"] is end["vertices"]:
        return 0.0
    before, after = (transform(pose["matrix"], pose["vertices"]) for pose in (start, end))
    return float(np.linalg.norm(after - before, axis=1).max(initial=0.0))


class _LiveTrack(Track):
    def __init__(self, track: Track, member: Member) -> None:
        """It takes all that the track has, but for its shape."""
        vars(self).update(vars(track))
        self._member = member

    def mesh(self, frame: int, *, held: bool = False) -> MovingMesh:
        return self._member.mesh


class _LiveEmitter(_LiveTrack, EmitterTrack):
    def weights(self, frame: int, mesh: MovingMesh) -> np.ndarray:
        weights = self._member.weights
        return weights if len(weights) == len(mesh.vertices[0]) else np.ones(len(mesh.vertices[0]))

    def flights(self, frame: int, *, held: bool = False) -> Flights | None:
        return (
            between(*self._member.clouds, 1 / self._fps)
            if any(len(one["radius"]) for one in self._member.clouds)
            else None
        )


class _LiveGuide(_LiveTrack, GuideTrack):
    def lines(self, frame: int) -> Lines:
        return checked_lines(self.name, self._member.curve)


_TRACKS: dict[str, type[_LiveTrack]] = {"emitter": _LiveEmitter, "guide": _LiveGuide}


class LiveObjects:
    def __init__(self) -> None:
        self._members: dict[str, Member] = {}

    def update(self, objects: dict[str, tuple[str, dict[str, Any]]]) -> None:
        self._members = {key: self._members.get(key) or Member(*entry) for key, entry in objects.items()}
        for key, member in self._members.items():
            # A solver knows objects by name, and would fill a renamed emitter again.
            member.table = objects[key][1] | {"name": member.table.get("name", "")}

    def aim(self, arrays: dict[str, np.ndarray]) -> None:
        for name, array in arrays.items():
            key, _, part = name.partition(" ")
            if part:
                self._members[key].aim(part, array)

    def place(self) -> None:
        """Put every object where it should be, for time zero."""
        for member in self._members.values():
            member.place()

    def move(self, domain: Domain) -> None:
        """Take every object a frame's way towards where it should be. Floating ones are the solver's to move."""
        for member in self._members.values():
            floats = member.table.get("floating") and domain.solver != "gas"
            member.move(float(np.subtract(domain.max, domain.min).max()), stays=bool(floats))

    def tables(self) -> dict[str, list[dict[str, Any]]]:
        return {role: [member.table | _NO_SHAPE for member in self._with(role)] for role in ROLES}

    def job(self, scene: Scene) -> Job:
        """Of a scene that was made from `tables`."""
        job = Job(scene, Path())
        for role in ROLES:
            tracks = getattr(job, f"{role}s")
            pairs = zip(tracks, self._with(role), strict=True)
            tracks[:] = [_TRACKS.get(role, _LiveTrack)(track, member) for track, member in pairs]
        return job

    def _with(self, role: str) -> list[Member]:
        return [member for member in self._members.values() if member.role == role]

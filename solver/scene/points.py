"""Points that emit: from a PLY file, a numbered sequence of files, or arrays. All in the object's own space."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from . import recording
from .limits import MAX_POINTS
from .mesh_files import ply_properties, read_file

Cloud = dict[str, np.ndarray]
"""By name: "position" (n×3), "radius", and any others, such as "velocity" (n×3), "id", "age" and "lifetime"."""

_VECTORS = {"position": ("x", "y", "z"), "velocity": ("vx", "vy", "vz"), "color": ("red", "green", "blue")}
_NUMBER = re.compile(r"#+")


def empty_cloud() -> Cloud:
    return {"position": np.empty((0, 3)), "radius": np.empty(0)}


def checked_cloud(name: str, given: Mapping[str, Any]) -> Cloud:
    """A single number stands for all points."""
    if missing := next((key for key in ("position", "radius") if key not in given), None):
        raise InputError(f"{name} gives its points no {missing}")
    if "velocities" in given and "velocity" not in given:
        raise InputError(f"{name} has the key 'velocities': did you mean 'velocity'?")
    try:
        cloud = {key: np.asarray(values, np.int64 if key == "id" else np.float32) for key, values in given.items()}
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} should hold arrays of numbers") from error
    if cloud["position"].shape[1:] != (3,):
        raise InputError(f"{name}: the positions should be n×3 numbers, not {cloud['position'].shape}")
    if (count := len(cloud["position"])) > MAX_POINTS:
        raise InputError(f"{name} has {count:,} points, over the limit of {MAX_POINTS:,}")
    for key, values in cloud.items():
        cloud[key] = values = values if values.ndim else np.full(count, values)
        shapes = [(count, 3)] if key in _VECTORS else [(count,)] if key in ("radius", "id") else [(count,), (count, 3)]
        if values.shape not in shapes:
            raise InputError(f"{name}: its {count} points have {key} of the shape {values.shape}")
        if not np.isfinite(values).all():
            raise InputError(f"{name} has points whose {key} is not a number")
    if "age" in cloud and "lifetime" in cloud:
        cloud.setdefault("life", (1 - cloud["age"] / np.maximum(cloud["lifetime"], 1e-9)).clip(0, 1))
    return cloud


def read_cloud(path: Path) -> Cloud:
    """Colours in bytes are sRGB. Three properties such as `tint_r`, `tint_g` and `tint_b` make one."""
    if path.suffix == ".npz":
        return checked_cloud(str(path), recording.read_all(path))
    found = read_file(path, "PLY", ply_properties)
    colours = {name[:-2]: tuple(name[:-1] + part for part in "rgb") for name in found if name.endswith("_r")}
    for name, parts in (_VECTORS | colours).items():
        if all(part in found for part in parts):
            found[name] = values = np.column_stack([found.pop(part) for part in parts])
            if name not in ("position", "velocity") and values.dtype == np.uint8:
                found[name] = np.where(values < 11, values / 255 / 12.92, ((values / 255 + 0.055) / 1.055) ** 2.4)
    return checked_cloud(str(path), found)


class CloudFiles:
    """The frames before the first file and after the last have no points."""

    def __init__(self, pattern: Path) -> None:
        before, after = map(re.escape, _NUMBER.split(pattern.name, maxsplit=1))
        names = (re.fullmatch(rf"{before}(-?\d+){after}", path.name) for path in pattern.parent.glob("*"))
        self._files = {int(name[1]): pattern.with_name(name[0]) for name in names if name}
        if not self._files:
            raise InputError(f"There is no file such as {pattern}, with a frame's number in place of the #")
        if gap := set(range(min(self._files), min(self._files) + len(self._files))) - self._files.keys():
            raise InputError(f"The sequence {pattern} has no file for frame {min(gap)}")

    def __call__(self, frame: int) -> Cloud:
        return read_cloud(self._files[frame]) if frame in self._files else empty_cloud()


def _listed(clouds: Sequence[Cloud], first: int, frame: int) -> Cloud:
    return clouds[frame - first] if 0 <= frame - first < len(clouds) else empty_cloud()


def open_points(path: Path, given: Cloud | list[Cloud] | None, first: int) -> Cloud | Callable[[int], Cloud]:
    """One cloud for all frames, or what gives each frame's. A list that is `given` starts at the `first` frame."""
    if given is None:
        return CloudFiles(path) if _NUMBER.search(path.name) else read_cloud(path)
    return partial(_listed, given, first) if isinstance(given, list) else given


@dataclass(frozen=True)
class Flights:
    """Points on straight lines through a frame. Each is there between its two `phases`."""

    ends: np.ndarray
    """n×2×3: where the line is at the frame's start and at its end."""
    phases: np.ndarray
    is_born: np.ndarray
    values: Cloud
    """The rest of what they have. Any "velocity" here comes on top of their motion."""


def standing(cloud: Cloud, start: float, seconds: float) -> Flights:
    """A single cloud in the frame that begins `start` seconds into the shot. Its points end with their "lifetime"."""
    count = len(cloud["radius"])
    last = np.clip((cloud.get("lifetime", np.full(count, np.inf)) - start) / seconds, -1, 1)
    values = {name: own[last > 0] for name, own in cloud.items()}
    ends, phases = values.pop("position")[:, None].repeat(2, axis=1), np.outer(last[last > 0], [0, 1])
    return Flights(ends, phases, np.zeros(len(ends), bool), values)


def between(before: Cloud, after: Cloud, seconds: float) -> Flights:
    """From one frame of a sequence to the next. Points are known by their "id", or else by their order while their
    number stays the same. One that is born comes along its velocity from its "age" ago, and one that dies goes on for
    the rest of its "lifetime"; where those are not given, for some share of the frame. One that stands still
    gives its velocity to the fluid."""
    count, later = len(before["radius"]), len(after["radius"])
    if "id" in before and "id" in after:
        _, old, new = np.intersect1d(before["id"], after["id"], return_indices=True)
    else:
        old = new = np.arange(count * (count == later))
    dying, born = np.delete(np.arange(count), old), np.delete(np.arange(later), new)
    has_ids = "id" in before or "id" in after
    leaving, coming = (cloud.get("velocity", 0 * cloud["position"]) * seconds for cloud in (before, after))
    last = _scattered_shares(len(dying)) if has_ids else np.ones(len(dying))
    if "age" in before and "lifetime" in before:
        last = (before["lifetime"] - before["age"])[dying] / seconds
    first = 1 - after["age"][born] / seconds if "age" in after else _scattered_shares(len(born))
    if not has_ids:
        first = np.ones(len(born))
    starts = [before["position"][old], before["position"][dying], (after["position"] - coming)[born]]
    ends = [after["position"][new], (before["position"] + leaving)[dying], after["position"][born]]
    firsts, lasts = np.append(np.zeros(count), first), np.concatenate([np.ones(len(old)), last, np.ones(len(born))])
    present = [cloud for cloud in (before, after) if len(cloud["radius"])] or [before]
    names = (present[0].keys() & present[-1].keys()) - {"position", "velocity"}
    parts = (before, old), (before, dying), (after, born)
    values = {
        name: np.concatenate([present[0][name][:0], *(cloud[name][own] for cloud, own in parts if len(own))])
        for name in names
    }
    lines, phases = np.stack([np.vstack(starts), np.vstack(ends)], axis=1), np.column_stack([firsts, lasts]).clip(0, 1)
    if "velocity" in before and (stands := np.flatnonzero((starts[0] == ends[0]).all(axis=1))).size:
        values["velocity"] = np.zeros((len(lines), 3))
        values["velocity"][stands] = before["velocity"][old[stands]]
    return Flights(lines, phases, np.arange(len(lines)) >= count, values)


def _scattered_shares(count: int) -> np.ndarray:
    return (np.arange(count) * (5**0.5 - 1) / 2 + 0.5) % 1

"""The files of one bake, and the record of how far it has come."""

import json
import os
import re
import time
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any, Literal

from ..errors import InputError
from .files import PARTIAL_SUFFIX, is_litter, link, patiently, remove, replacing

FORMAT_VERSION = 1
# Blender reads and deletes on its main thread, and cannot wait long for a file that is held.
_SECONDS_TO_READ, _SECONDS_TO_DELETE = 0.5, 2.0

SEA_KINDS = ("outline", "waves", "wake")
POINT_KINDS = ("surface", "viewport", "particles", "whitewater", "boundary", "tracers", "wet", *SEA_KINDS)
_SUFFIXES = {**dict.fromkeys(POINT_KINDS, "ply"), "volume": "vdb", "image": "png", "checkpoint": "npz"}
_UNPUBLISHED = ".new"
_OUR_FILES = re.compile(
    "("
    + "".join(rf"{kind}_-?\d+\.{suffix}({re.escape(_UNPUBLISHED)})?|" for kind, suffix in _SUFFIXES.items())
    + r"checkpoint\.npz|preview\.png|stats\.jsonl|bake\.json|solver\.log|solver\.lock"
    + r"|job/(scene\.json|speeds\.txt|start/(checkpoint\.npz|bake\.json))"
    + r"|job/\d+/(motion|(mesh|weight|points|curve)_-?\d+)\.npz)"
    + rf"({re.escape(PARTIAL_SUFFIX)})?"
)


@dataclass
class BakeRecord:
    """The content of bake.json. A solver that was killed leaves `state` at "baking"."""

    settings: dict[str, Any]
    device: str
    """The latest. The statistics have each frame's."""
    inputs: str
    """A digest of the meshes, by which Resume knows that they are the same."""
    frames: list[int] = field(default_factory=list)
    """The finished frames, from the first on with no gaps."""
    state: Literal["baking", "stopped", "failed", "done"] = "baking"
    error: str = ""
    warnings: list[str] = field(default_factory=list)
    format: int = FORMAT_VERSION
    scene_folder: str = "job"
    """Where the scene's meshes were, from the bake's folder. Only pictures of colliders need them."""


@dataclass(frozen=True)
class DeviceSpan:
    """Frames in a row that one device has made."""

    first: int
    last: int
    device: str
    reason: str
    """Why it took over, or why better devices were passed over."""


@dataclass(frozen=True)
class BakeFolder:
    path: Path

    def record_with_frames(self) -> BakeRecord:
        if (record := self.read_record()) is None or not record.frames:
            raise InputError(f"{self.path} holds no baked frames")
        return record

    def way_to(self, folder: Path) -> str:
        """Relative, unless it is on another drive."""
        here, there = self.path.resolve(), folder.resolve()
        return Path(os.path.relpath(there, here) if here.drive == there.drive else there).as_posix()

    @property
    def job(self) -> Path:
        """The scene file that the add-on exports. Its recordings are beside it, in folders named by number."""
        return self.path / "job" / "scene.json"

    @property
    def speeds(self) -> Path:
        """What the add-on retimes by."""
        return self.path / "job" / "speeds.txt"

    @property
    def log(self) -> Path:
        """What the solver printed, when the add-on started it."""
        return self.path / "solver.log"

    @property
    def lock(self) -> Path:
        return self.path / "solver.lock"

    @property
    def stats(self) -> Path:
        return self.path / "stats.jsonl"

    @property
    def checkpoint(self) -> Path:
        return self.path / "checkpoint.npz"

    def frame_file(self, kind: str, frame: int) -> Path:
        """Frames have at least four digits, after the minus sign if there is one."""
        return self.path / f"{kind}_{'-' * (frame < 0)}{abs(frame):04d}.{_SUFFIXES[kind]}"

    def unpublished_file(self, kind: str, frame: int) -> Path:
        path = self.frame_file(kind, frame)
        return path.with_name(path.name + _UNPUBLISHED)

    def publish(self, frame: int) -> None:
        """Give a frame's files the names by which Blender finds them."""
        for kind in _SUFFIXES:
            if (path := self.unpublished_file(kind, frame)).exists():
                patiently(partial(path.replace, self.frame_file(kind, frame)))

    def withdraw(self, frame: int) -> None:
        for kind in _SUFFIXES:
            remove(self.unpublished_file(kind, frame))

    def frame_files(self, frame: int) -> list[Path]:
        """Those that exist."""
        return [path for kind in _SUFFIXES if (path := self.frame_file(kind, frame)).exists()]

    def checkpoints(self) -> list[int]:
        """The frames that a new bake can go on from."""
        frames = record.frames if (record := self.read_record()) else []
        kept = [frame for frame in frames[:-1] if self.frame_file("checkpoint", frame).exists()]
        return kept + frames[-1:] * self.checkpoint.exists()

    def start(self, frame: int) -> tuple[BakeRecord, int]:
        """For a bake that starts from this one: its record, and that frame, or the last if that is sooner."""
        if not ((record := self.read_record()) and (frames := self.checkpoints())):
            raise InputError(f"Cannot start from {self.path}: it holds no bake with a checkpoint")
        if (frame := min(frame, frames[-1])) not in frames:
            there = ", ".join(map(str, frames[-20:]))
            raise InputError(f"Cannot start from frame {frame} of {self.path}: its checkpoints are at {there}")
        return record, frame

    def copy_start(self, frame: int, target: "BakeFolder") -> None:
        """Give a new folder just enough for a bake to start from it."""
        record, frame = self.start(frame)
        kept = self.frame_file("checkpoint", frame)
        target.path.mkdir(parents=True)
        link(kept if kept.exists() else self.checkpoint, target.checkpoint)
        target.write_record(replace(record, frames=[frame]))

    def read_record(self) -> BakeRecord | None:
        """The bake's record, or None before the solver has started."""
        path = self.path / "bake.json"
        try:
            content = json.loads(patiently(path.read_bytes, _SECONDS_TO_READ))
            if content["format"] > FORMAT_VERSION:
                raise InputError(f"{self.path} was baked by a newer Spindrift")
            return BakeRecord(**content)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except (ValueError, TypeError, KeyError) as error:
            raise InputError(f"{path} is not the record of a Spindrift bake") from error

    def write_record(self, record: BakeRecord) -> None:
        with replacing(self.path / "bake.json") as file:
            file.write(json.dumps(vars(record)).encode())

    def read_stats(self) -> list[dict[str, Any]]:
        """One entry for each frame. A last line that is still being written is left out."""
        try:
            lines = patiently(self.stats.read_bytes, _SECONDS_TO_READ).split(b"\n")
        except FileNotFoundError:
            return []
        return [json.loads(line) for line in lines[:-1]]

    def device_spans(self) -> list[DeviceSpan]:
        runs = (list(run) for _, run in groupby(self.read_stats(), lambda entry: entry["device"]))
        return [
            DeviceSpan(run[0]["frame"], run[-1]["frame"], run[0]["device"], run[0].get("device_change", ""))
            for run in runs
        ]

    def append_stats(self, entry: dict[str, Any]) -> None:
        with patiently(lambda: self.stats.open("ab")) as file:
            file.write(json.dumps(entry).encode() + b"\n")

    def rewrite_stats(self, entries: list[dict[str, Any]]) -> None:
        with replacing(self.stats) as file:
            file.writelines(json.dumps(entry).encode() + b"\n" for entry in entries)

    def cut_stats(self, last: int) -> None:
        """Drop the entries after a frame."""
        if self.stats.exists():
            patiently(lambda: self.rewrite_stats([entry for entry in self.read_stats() if entry["frame"] <= last]))

    def delete(self) -> None:
        """Remove the files that Spindrift wrote, and the folders that this leaves empty. Links are not followed.

        A file that stays held does not save the others. Its error is raised at the end."""
        deadline, failure = time.monotonic() + _SECONDS_TO_DELETE, None
        for path in self._entries(self.path):
            if path.is_dir() and not path.is_symlink():
                if re.fullmatch(r"job(/\d+|/start)?", path.relative_to(self.path).as_posix()):
                    _remove_if_empty(path)
            elif _OUR_FILES.fullmatch(path.relative_to(self.path).as_posix()):
                try:
                    remove(path, deadline - time.monotonic())
                except PermissionError as error:
                    failure = error
        if failure:
            raise failure
        _remove_if_empty(self.path)

    def _entries(self, folder: Path) -> list[Path]:
        """Everything below a folder, with each folder after its content."""
        entries = []
        for path in folder.iterdir() if folder.is_dir() else ():
            entries += [*self._entries(path), path] if not path.is_symlink() else [path]
        return entries


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        entries = list(folder.iterdir())
        for path in entries if all(map(is_litter, entries)) else ():
            path.unlink()
        folder.rmdir()

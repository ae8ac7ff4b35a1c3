"""Writing a bake's frames while the next are simulated."""

import math
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import replace
from typing import Any

import numpy as np

from ..errors import Unstable
from ..scene.frames import FrameOutputs
from ..scene.settings import Scene
from ..scene.space import Space
from .checkpoint import State, write_checkpoint
from .files import link
from .folder import POINT_KINDS, BakeFolder
from .light_mesh import coarsened
from .ply import write_ply
from .png import write_png
from .vdb import write_vdb

# When saving a state of more than so many bytes has held the solver up, none is saved for so many times as long.
_LARGE_STATE, _PAUSE = 4_000_000, 30
# In seconds, and so the most work that a stop can cost: on a GPU, and on a CPU.
_LONGEST_PAUSES = (5.0, 1.0)
# Beside a GPU so many frames may be written at once, while they take less than this share of the machine's memory.
_MOST_FRAMES, _MEMORY_SHARE = 8, 1 / 16


def write_points(folder: BakeFolder, scene: Scene, frame: int, outputs: FrameOutputs, time_scale: float) -> None:
    """Under the names that `BakeFolder.publish` takes. A rebuild may already have some of the files."""
    given = vars(outputs) | {"viewport": outputs.surface if scene.output.viewport else None}
    for kind in POINT_KINDS:
        if (points := given[kind]) and not folder.frame_file(kind, frame).exists():
            path = folder.unpublished_file(kind, frame)
            if kind == "viewport":
                points = coarsened(points, Space.of(scene.domain).cell_size)
            if kind == "viewport" and points is outputs.surface:
                whole = folder.frame_file("surface", frame)
                link(whole if whole.exists() else folder.unpublished_file("surface", frame), path)
            elif time_scale == 1:
                write_ply(path, points)
            else:
                write_ply(path, replace(points, velocities=points.velocities * np.float32(time_scale)))


class FrameWriter:
    """A frame gets its name, and is reported, only once a checkpoint is as far. A run cannot be repeated bit for bit,
    so going on from before a frame that Blender has shown would make the fluid jump. Frames that come faster than their
    states can be written share a checkpoint.
    """

    def __init__(
        self,
        folder: BakeFolder,
        scene: Scene,
        last: int,
        written: Callable[[dict[str, Any]], None],
        *,
        shares_cores: bool = False,
        cores: int = 1,
        memory: float = math.inf,
    ) -> None:
        """If it `shares_cores` with the solver, all of its work holds the solver up. The rest describes the machine."""
        self._shares_cores, self._memory = shares_cores, _MEMORY_SHARE * memory
        self._folder, self._scene, self._last, self._written = folder, scene, last, written
        self._most = 1 if shares_cores else min(max(cores // 2, 1), _MOST_FRAMES)
        self._writers, self._publisher = ThreadPoolExecutor(self._most), ThreadPoolExecutor(1)
        self._writing: deque[Future[None]] = deque()
        self._latest = self._checkpoint = self._publisher.submit(lambda: None)
        """The publisher's work on the latest frame, and on the latest with a state. Each fails if any before it has."""
        self._unpublished: dict[int, dict[str, Any]] = {}
        """The statistics of the frames since the latest checkpoint."""
        self._saved_at = 0.0
        self._held_up = 0.0
        """The seconds that the latest state has cost the solver, if it was large."""

    def write(self, frame: int, outputs: FrameOutputs, save: Callable[[], State], time_scale: float) -> None:
        """A state is saved once the last is on disk, so that there are never two in memory."""
        self.make_room()
        room = min(self._most, self._memory / max(outputs.nbytes, 1))
        while self._writing and (len(self._writing) + 1 > room or self._writing[0].done()):
            self._writing.popleft().result()
        if self._checkpoint.done():
            self._checkpoint.result()
        self._writing.append(files := self._writers.submit(self._write_files, frame, outputs, time_scale))
        try:
            state = None
            if self._is_due() or frame == self._last or self._is_kept(frame):
                state = self._saved(save)
        finally:
            self._latest = self._publisher.submit(self._close, self._latest, files, frame, outputs.stats, state)
        if state is not None:
            self._checkpoint = self._latest

    def make_room(self) -> None:
        """Before a frame's outputs are made. On shared cores, holding two frames would gain no time."""
        if self._shares_cores:
            self._latest.result()

    def finish(self) -> None:
        """Returns when all is on disk, or raises what stopped that. Frames that got no checkpoint are removed."""
        wait([self._latest])
        for frame in self._unpublished:
            self._folder.withdraw(frame)
        self._latest.result()

    def _is_due(self) -> bool:
        pause = min(_PAUSE * self._held_up, _LONGEST_PAUSES[self._shares_cores])
        return not pause or (self._checkpoint.done() and time.monotonic() >= self._saved_at + pause)

    def _saved(self, save: Callable[[], State]) -> State:
        self._checkpoint.result()
        start, state = time.monotonic(), save()
        self._saved_at = time.monotonic()
        self._held_up = (self._saved_at - start) * (sum(values.nbytes for values in state.values()) > _LARGE_STATE)
        return state

    def _close(
        self, before: Future[None], files: Future[None], frame: int, stats: dict[str, Any], state: State | None
    ) -> None:
        """In the order of the frames."""
        self._unpublished[frame] = stats
        files.result()
        before.result()
        # A GPU can fail after the last substep, and the next device must not go on from that.
        if state and any(values.size and np.isnan(values.min()) for values in state.values()):
            raise Unstable
        if state is not None:
            self._publish(frame, state)

    def _write_files(self, frame: int, outputs: FrameOutputs, time_scale: float) -> None:
        write_points(self._folder, self._scene, frame, outputs, time_scale)
        if outputs.volumes:
            scale = np.float32(time_scale)
            scaled = [
                replace(one, values=one.values * scale) if one.name == "velocity" and scale != 1 else one
                for one in outputs.volumes
            ]
            write_vdb(self._folder.unpublished_file("volume", frame), scaled)
        if outputs.image is not None:
            write_png(self._folder.unpublished_file("image", frame), outputs.image)

    def _is_kept(self, frame: int) -> bool:
        interval, done = self._scene.output.checkpoints, frame - self._scene.frames[0]
        return bool(interval and done and done % interval == 0)

    def _publish(self, latest: int, state: State) -> None:
        """A rebuild's state may be empty."""
        entries, self._unpublished = self._unpublished, {}
        for stats in entries.values():
            self._folder.append_stats(stats)
        if state:
            start = time.monotonic()
            write_checkpoint(self._folder, latest, state)
            if self._shares_cores and self._held_up:
                self._held_up += time.monotonic() - start
            if self._is_kept(latest):
                link(self._folder.checkpoint, self._folder.frame_file("checkpoint", latest))
        for frame, stats in entries.items():
            self._folder.publish(frame)
            self._written(stats)

"""Writing a bake's frames while the next is simulated."""

import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from threading import Event
from typing import Any

import numpy as np

from ..errors import Unstable
from ..scene.frames import FrameOutputs
from ..scene.settings import Scene
from .checkpoint import write_checkpoint
from .files import link
from .folder import POINT_KINDS, BakeFolder
from .ply import write_ply
from .png import write_png
from .vdb import write_vdb

State = dict[str, np.ndarray]

# In seconds: the longest that a finished frame waits for its checkpoint.
_LONGEST_DELAY = 1.0
# Below that, checkpoints take about this share of the time.
_CHECKPOINTS_SHARE = 0.01


def write_points(folder: BakeFolder, frame: int, outputs: FrameOutputs, time_scale: float) -> None:
    """Under the names that `BakeFolder.publish` takes. A rebuild may already have some of the files."""
    for kind in POINT_KINDS:
        if (points := getattr(outputs, kind)) and not folder.frame_file(kind, frame).exists():
            path = folder.unpublished_file(kind, frame)
            if kind == "viewport" and points is outputs.surface:
                whole = folder.frame_file("surface", frame)
                link(whole if whole.exists() else folder.unpublished_file("surface", frame), path)
                continue
            write_ply(path, replace(points, velocities=points.velocities * np.float32(time_scale)))


class FrameWriter:
    """A frame gets its name, and is reported, only once a checkpoint is as far. A run cannot be repeated bit for bit,
    so going on from before a frame that Blender has shown would make the fluid jump. Quick frames share a checkpoint.
    """

    def __init__(self, folder: BakeFolder, scene: Scene, written: Callable[[dict[str, Any]], None]) -> None:
        self._folder, self._scene, self._written = folder, scene, written
        self._thread, self._woken = ThreadPoolExecutor(1), Event()
        self._pending: Future[None] | None = None
        self._state: State = {}
        self._unpublished: list[dict[str, Any]] = []
        """The statistics of the frames up to that state."""
        self._due = 0.0

    def write(self, frame: int, outputs: FrameOutputs, save: Callable[[], State], time_scale: float) -> None:
        """The state is saved once the last frame is on disk. Only a small one can still be in memory then."""
        self._wait()
        self._pending = self._thread.submit(self._write, frame, [outputs], [save()], time_scale)

    def finish(self) -> None:
        """Returns when all is published, or raises what stopped that."""
        try:
            self._wait()
        finally:
            self._publish()

    def _wait(self) -> None:
        pending, self._pending = self._pending, None
        if pending:
            self._woken.set()
            pending.result()
            self._woken.clear()

    def _write(self, frame: int, outputs: list[FrameOutputs], state: list[State], time_scale: float) -> None:
        """It takes the outputs and the state out of their lists, so that they are freed as early as can be."""
        # A GPU can fail after the last substep, and the next device must not go on from that.
        if any(values.size and np.isnan(values.min()) for values in state[0].values()):
            raise Unstable
        self._write_files(frame, outputs[0], time_scale)
        self._unpublished.append(outputs.pop().stats | {"frame": frame})
        self._state = state.pop()
        if self._state and not self._is_kept(frame):
            is_overtaken = self._woken.wait(self._due - time.monotonic())
            if is_overtaken and time.monotonic() < self._due:
                return
        self._publish()

    def _write_files(self, frame: int, outputs: FrameOutputs, time_scale: float) -> None:
        write_points(self._folder, frame, outputs, time_scale)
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

    def _publish(self) -> None:
        entries, state, self._unpublished, self._state = self._unpublished, self._state, [], {}
        for stats in entries:
            self._folder.append_stats(stats)
        if state:
            frame, start = entries[-1]["frame"], time.thread_time()
            write_checkpoint(self._folder, frame, state)
            self._due = time.monotonic() + min((time.thread_time() - start) / _CHECKPOINTS_SHARE, _LONGEST_DELAY)
            if self._is_kept(frame):
                link(self._folder.checkpoint, self._folder.frame_file("checkpoint", frame))
        for stats in entries:
            self._folder.publish(stats["frame"])
            self._written(stats)

"""Writing a bake's frames while the next is simulated."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import partial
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


def write_points(folder: BakeFolder, frame: int, outputs: FrameOutputs, time_scale: float) -> None:
    """A file that exists is kept: a solver killed just before its checkpoint left it, and Blender may have read it."""
    for kind in POINT_KINDS:
        if (points := getattr(outputs, kind)) and not (path := folder.frame_file(kind, frame)).exists():
            if kind == "viewport" and points is outputs.surface:
                link(folder.frame_file("surface", frame), path)
                continue
            write_ply(path, replace(points, velocities=points.velocities * np.float32(time_scale)))


class FrameWriter:
    """Every frame ends with a checkpoint. A run cannot be repeated bit for bit, so going on from an earlier one
    would make the liquid jump."""

    def __init__(self, folder: BakeFolder, scene: Scene, written: Callable[[dict[str, Any]], None]) -> None:
        self._folder, self._scene, self._written = folder, scene, written
        self._thread = ThreadPoolExecutor(1)
        self._pending: Future[None] | None = None

    def write(self, frame: int, outputs: FrameOutputs, save: Callable[[], State], time_scale: float) -> None:
        """The state is saved once the last is on disk, so that there are never two in memory."""
        self.wait()
        self._pending = self._thread.submit(self._write, frame, outputs, save(), time_scale)

    def wait(self) -> None:
        """Returns when all is on disk, or raises what stopped that."""
        pending, self._pending = self._pending, None
        if pending:
            pending.result()

    def _write(self, frame: int, outputs: FrameOutputs, state: State, time_scale: float) -> None:
        # A GPU can fail after the last substep, and the next device must not go on from that.
        if any(values.size and np.isnan(values.min()) for values in state.values()):
            raise Unstable
        scale, path = np.float32(time_scale), partial(self._folder.frame_file, frame=frame)
        write_points(self._folder, frame, outputs, time_scale)
        if outputs.volumes and not path("volume").exists():
            scaled = [
                replace(one, values=one.values * scale) if one.name == "velocity" and scale != 1 else one
                for one in outputs.volumes
            ]
            write_vdb(path("volume"), scaled)
        if outputs.image is not None and not path("image").exists():
            write_png(path("image"), outputs.image)
        self._folder.append_stats(outputs.stats)
        if state:
            write_checkpoint(self._folder, frame, state)
            interval, done = self._scene.output.checkpoints, frame - self._scene.frames[0]
            if interval and done and done % interval == 0:
                link(self._folder.checkpoint, path("checkpoint"))
        self._written(outputs.stats)

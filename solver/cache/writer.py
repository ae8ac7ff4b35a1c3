"""Writing a bake's frames while the next is simulated."""

import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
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

# When writing a state of more than so many bytes has held the solver up, none is saved for so many times as long.
_LARGE_STATE, _PAUSE = 4_000_000, 30
# In seconds, and so the most work that a stop can cost: on a GPU, and on a CPU.
_LONGEST_PAUSES = (5.0, 1.0)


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
    ) -> None:
        """If it `shares_cores` with the solver, all of its work holds the solver up."""
        self._shares_cores = shares_cores
        self._folder, self._scene, self._last, self._written = folder, scene, last, written
        self._thread = ThreadPoolExecutor(1)
        self._pending: Future[None] | None = None
        self._unpublished: dict[int, dict[str, Any]] = {}
        """The statistics of the frames since the latest checkpoint."""
        self._due = self._saved_at = 0.0
        self._saving = 0.0
        """The seconds that the latest frame's state took to write, if it had a large one."""

    def write(self, frame: int, outputs: FrameOutputs, save: Callable[[], State], time_scale: float) -> None:
        """The state is saved once the last is on disk, so that there are never two in memory."""
        holds_up = self._shares_cores or (self._pending and not self._pending.done())
        self._wait()
        if holds_up and self._saving:
            self._due = self._saved_at + min(_PAUSE * self._saving, _LONGEST_PAUSES[self._shares_cores])
        state, self._saving = None, 0.0
        if time.monotonic() >= self._due or frame == self._last or self._is_kept(frame):
            state, self._saved_at = save(), time.monotonic()
        self._pending = self._thread.submit(self._write, frame, outputs, state, time_scale)

    def make_room(self) -> None:
        """Before a frame's outputs are made. On shared cores, holding two frames would gain no time."""
        if self._shares_cores:
            self._wait()

    def finish(self) -> None:
        """Returns when all is on disk, or raises what stopped that. Frames that got no checkpoint are removed."""
        self._wait()
        for frame in self._unpublished:
            self._folder.withdraw(frame)

    def _wait(self) -> None:
        pending, self._pending = self._pending, None
        if pending:
            pending.result()

    def _write(self, frame: int, outputs: FrameOutputs, state: State | None, time_scale: float) -> None:
        # A GPU can fail after the last substep, and the next device must not go on from that.
        if state and any(values.size and np.isnan(values.min()) for values in state.values()):
            raise Unstable
        self._write_files(frame, outputs, time_scale)
        self._unpublished[frame] = outputs.stats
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
            if sum(values.nbytes for values in state.values()) > _LARGE_STATE:
                self._saving = time.monotonic() - start
            if self._is_kept(latest):
                link(self._folder.checkpoint, self._folder.frame_file("checkpoint", latest))
        for frame, stats in entries.items():
            self._folder.publish(frame)
            self._written(stats)

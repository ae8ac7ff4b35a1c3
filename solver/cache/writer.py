"""Writing a bake's frames while the next is simulated."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np

from ..scene.frames import FrameOutputs
from .checkpoint import write_checkpoint
from .folder import BakeFolder, BakeRecord
from .ply import write_ply


class FrameWriter:
    """Every frame ends with a checkpoint. A run cannot be repeated bit for bit, so going on from an earlier one
    would make the liquid jump."""

    def __init__(self, folder: BakeFolder, record: BakeRecord, written: Callable[[dict[str, Any]], None]) -> None:
        self._folder, self._record, self._written = folder, record, written
        self._thread = ThreadPoolExecutor(1)
        self._pending: Future[None] | None = None

    def write(self, frame: int, outputs: FrameOutputs, state: dict[str, np.ndarray], time_scale: float) -> None:
        self.wait()
        self._pending = self._thread.submit(self._write, frame, outputs, state, time_scale)

    def wait(self) -> None:
        """Returns when all is on disk, or raises what stopped that."""
        pending, self._pending = self._pending, None
        if pending:
            pending.result()

    def _write(self, frame: int, outputs: FrameOutputs, state: dict[str, np.ndarray], time_scale: float) -> None:
        for points, path in (
            (outputs.surface, self._folder.frame_file("surface", frame)),
            (outputs.particles, self._folder.frame_file("particles", frame)),
        ):
            # A solver killed just before its checkpoint leaves the file, and Blender may have read it since.
            if points and not path.exists():
                write_ply(path, points.positions, points.velocities * np.float32(time_scale), points.triangles)
        self._folder.append_stats(outputs.stats)
        write_checkpoint(self._folder, frame, state)
        self._record.frames.append(frame)
        self._folder.write_record(self._record)
        self._written(outputs.stats)

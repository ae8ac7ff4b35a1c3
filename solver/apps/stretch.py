"""The part of a bake that runs on a device, and that can be taken up again on another."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from ..cache.checkpoint import read_checkpoint
from ..cache.folder import BakeFolder
from ..cache.writer import FrameWriter, write_points
from ..errors import DeviceError, InputError
from ..objects import Objects
from ..runtime.isolation import Caller
from ..scene.job import Job
from ..simulation import frame_loop
from ..solvers import Advancing, make_solver


@dataclass(frozen=True)
class Stretch:
    """Frames for one device to make. Unless they begin the bake, they go on from the folder's checkpoint."""

    job: Job
    objects: Objects
    folder: BakeFolder
    frames: range
    device: str
    device_change: str
    """Why the devices before this one gave way."""
    replayed: BakeFolder | None = None
    """For a rebuild, the bake whose particles are read."""
    meshes: bool = True

    def run(self, caller: Caller) -> list[int]:
        """Report each frame's statistics once it is on disk. Returns how much each emitter has made."""
        job, solver, change = self.job, self._solver(), self.device_change
        writer = FrameWriter(self.folder, job.scene, self.frames.stop - 1, caller.report)
        try:
            for frame, outputs in frame_loop(job, solver, self.frames, self.device, caller.check):
                if change and frame == self.frames.start:
                    outputs.stats["device_change"] = change
                writer.write(frame, outputs, partial(_saved, solver, frame), job.time_scale(frame))
                del outputs
        finally:
            writer.finish()
        return self.objects.emitted.tolist()

    def _solver(self) -> Advancing:
        if self.replayed:
            from ..solvers.liquid.replay import Replay

            return Replay(self.job, self.objects, self.replayed, meshes=self.meshes)
        solver = make_solver(self.job.scene, self.objects)
        if self.frames.start > self.job.scene.frames[0]:
            try:
                solver.load(read_checkpoint(self.folder)[1])
            except (KeyError, ValueError) as error:
                cause = f"the checkpoint in {self.folder.path} does not fit this scene"
                raise InputError(f"Cannot resume: {cause}") from error
        return solver


def _saved(solver: Advancing, frame: int) -> dict[str, np.ndarray]:
    """A GPU that is lost may drop its work without an error. If it still answers after the state, that is sound."""
    from ..runtime import kernels

    state = solver.save()
    if not kernels.on_cpu():
        echo, number = kernels.zeros(kernels.Vec2, 1), frame % 250 + 1
        kernels.fill(echo, 1, number)
        if (kernels.read(echo, 1) != number).any():
            raise DeviceError("stopped working without reporting an error")
    return state


def mesh_frames(
    job: Job, objects: Objects, source: BakeFolder, target: BakeFolder, frames: list[int], caller: Caller
) -> None:
    """Only the surfaces of some frames of a rebuild, in any order."""
    from ..solvers.liquid.replay import Replay

    replay = Replay(job, objects, source)
    for frame in frames:
        caller.check()
        replay.frame = frame - 1
        write_points(target, frame, replay.advance(job.inputs(frame)), job.time_scale(frame))
        target.publish(frame)

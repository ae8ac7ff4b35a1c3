"""The part of a bake that runs on a device, and that can be taken up again on another."""

from dataclasses import dataclass
from functools import partial

from ..cache.checkpoint import State, read_checkpoint
from ..cache.folder import BakeFolder
from ..cache.writer import FrameWriter, write_points
from ..errors import DeviceError
from ..objects import Objects
from ..runtime.drivers import threads
from ..runtime.isolation import Caller
from ..runtime.memory import physical_memory
from ..scene.frames import FrameOutputs
from ..scene.job import Job
from ..solvers import make_solver
from ..solvers.loop import FrameLoop


@dataclass(frozen=True)
class Stretch:
    """Frames for one device to make. Unless they begin the bake, they go on from the folder's checkpoint."""

    job: Job
    objects: Objects
    folder: BakeFolder
    frames: range
    device_change: str
    """Why the devices before this one gave way."""
    replayed: BakeFolder | None = None
    """For a rebuild, the bake whose particles are read."""
    meshes: bool = True

    def run(self, caller: Caller) -> list[int]:
        """Report each frame's statistics once it is on disk. Returns how much each emitter has made."""
        from ..runtime import kernels

        job, loop = self.job, self._loop(caller)
        writer = FrameWriter(
            self.folder,
            job.scene,
            self.frames.stop - 1,
            caller.report,
            shares_cores=kernels.on_cpu(),
            cores=threads(),
            memory=physical_memory(),
        )
        try:
            for frame in self.frames:
                writer.write(frame, self._advance(loop, writer), partial(_saved, loop), job.time_scale(frame))
        finally:
            writer.finish()
        return self.objects.emitted.tolist()

    def _loop(self, caller: Caller) -> FrameLoop:
        if self.replayed:
            from ..solvers.liquid.replay import Replay

            return FrameLoop(self.job, Replay(self.job, self.objects, self.replayed, meshes=self.meshes), caller.check)
        loop = FrameLoop(self.job, make_solver(self.job.scene, self.objects), caller.check)
        if self.frames.start > self.job.scene.frames[0]:
            loop.resume(self.frames.start - 1, read_checkpoint(self.folder)[1])
        return loop

    def _advance(self, loop: FrameLoop, writer: FrameWriter) -> FrameOutputs:
        outputs = loop.advance(writer.make_room)
        if self.device_change and loop.frame == self.frames.start:
            outputs.stats["device_change"] = self.device_change
        return outputs


def _saved(loop: FrameLoop) -> State:
    """A GPU that is lost may drop its work without an error. If it still answers after the state, that is sound."""
    from ..runtime import kernels

    state = loop.solver.save()
    if not kernels.on_cpu():
        echo, number = kernels.zeros(kernels.Vec2, 1), loop.frame % 250 + 1
        kernels.fill(echo, 1, number)
        if (kernels.read(echo, 1) != number).any():
            raise DeviceError("stopped working without reporting an error")
    return state


def mesh_frames(
    job: Job, objects: Objects, source: BakeFolder, target: BakeFolder, frames: list[int], caller: Caller
) -> None:
    """Only the surfaces of some frames of a rebuild, in any order."""
    from ..solvers.liquid.replay import Replay

    loop = FrameLoop(job, Replay(job, objects, source), caller.check)
    for frame in frames:
        loop.frame = frame - 1
        write_points(target, job.scene, frame, loop.advance(), job.time_scale(frame))
        target.publish(frame)

"""Rebuilding a bake's surfaces, a run of frames for each task. As a program, this is one such task."""

import json
import os
import sys
from functools import partial
from pathlib import Path

from ...cache.folder import BakeFolder
from ...checks import check_job
from ...devices.choice import Succession
from ...errors import InputError, SpindriftError
from ...runtime import pipes
from ...runtime.running import Work
from ...scene.job import Job
from ...scene.load import parse_scene
from ..stretch import mesh_frames
from .tasks import WARNING, Cluster

# A task takes a few seconds to start.
_FRAMES_A_TASK = 6


def farm_out(cluster: Cluster, meshes: Path, source: BakeFolder, target: BakeFolder, frames: range) -> None:
    """`meshes` is the scene file's folder. The target's record holds the scene."""
    paths = [str(path.resolve()) for path in (meshes, source.path, target.path)]
    runs = [list(frames[start : start + _FRAMES_A_TASK]) for start in range(0, len(frames), _FRAMES_A_TASK)]
    cluster.run([[__name__, *paths, json.dumps(run)] for run in runs], target.path)


def _make(meshes: Path, source: BakeFolder, target: BakeFolder, frames: list[int]) -> None:
    record = target.read_record()
    assert record
    job = Job(parse_scene(record.settings), meshes)
    objects, size, _ = check_job(job)
    devices = Succession(job.scene.domain.device, job.scene.domain.solver, size)

    def prepare() -> Work:
        for reason in devices.reasons:
            print(WARNING + reason, file=sys.stderr)
        return partial(mesh_frames, job, objects, source, target, frames)

    devices.run(prepare)


if __name__ == "__main__":
    pipes.when_input_closes(lambda: os._exit(130))
    try:
        _make(Path(sys.argv[1]), BakeFolder(Path(sys.argv[2])), BakeFolder(Path(sys.argv[3])), json.loads(sys.argv[4]))
    except (SpindriftError, OSError) as error:
        print(error, file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)

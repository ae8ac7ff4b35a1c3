"""The frame loop: from a job to a bake folder."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from threading import Event
from typing import Any

from . import device, timing
from .cache.checkpoint import read_checkpoint, write_checkpoint
from .cache.folder import BakeFolder, BakeRecord
from .cache.lock import locked
from .cache.writer import FrameWriter
from .errors import InputError, SpindriftError, Stopped
from .geometry import checks
from .geometry.objects import Objects
from .memory import physical_memory
from .origin import Origin, check_origin, take_frames
from .scene.job import Job
from .scene.limits import Estimate, format_bytes
from .scene.load import parse_scene
from .solvers import Advancing, Solver, make_solver


@dataclass(frozen=True)
class Controls:
    stop: Event = field(default_factory=Event)
    """Once set, the bake stops after the substep that it is in."""
    started: Callable[[BakeRecord], None] = lambda record: None
    finished_frame: Callable[[dict[str, Any]], None] = lambda stats: None


def bake(
    job: Job,
    path: Path,
    *,
    resume: bool = False,
    origin: Origin | None = None,
    kernel_cache: Path | None = None,
    controls: Controls | None = None,
) -> BakeRecord:
    """Bake a job into a folder. Nothing is written until the job, the folder and the device have been checked."""
    controls, folder, scene, digest = controls or Controls(), BakeFolder(path), job.scene, job.digest()
    (first, last), earlier = scene.frames, _check_folder(folder, job, digest, resume)
    taken = check_origin(origin, scene) if origin else None
    objects, size, warnings = check_job(job)
    device_name = device.start(scene.domain.device, kernel_cache, memory=size.memory)
    record = BakeRecord(asdict(scene), device_name, digest, warnings=warnings)
    explained = partial(_explained, size, device_name, folder)

    with explained():
        solver: Advancing
        if origin and origin.rebuilds:
            from .liquid.replay import Replay

            solver, last = Replay(job, objects, origin.folder, meshes=not origin.farm), taken or 0
        else:
            solver = simulator = make_solver(scene, objects)
            if origin:
                _load(simulator, origin.folder, taken)
        path.mkdir(parents=True, exist_ok=True)
        with locked(folder):
            if origin and taken is not None:
                take_frames(origin, taken, folder, record, first)
                if record.frames:
                    write_checkpoint(folder, taken, solver.save())
            elif earlier:
                record.frames = _restore(simulator, folder, first)
            with _recorded(folder, record), explained():
                controls.started(record)
                if origin and origin.farm and scene.output.surface:
                    origin.farm(origin.folder, folder, range(first, last + 1))
                _run(job, solver, folder, record, controls, last)
                if not (origin and origin.rebuilds):
                    record.warnings += checks.check_emitted(job, objects.emitted.tolist(), warnings)
    return record


def check_job(job: Job) -> tuple[Objects, Estimate, list[str]]:
    """Refuse a job that cannot be baked. Returns its objects on the first frame, its size, and warnings."""
    checks.check_size(job)
    objects = Objects(job.scene)
    objects.begin_frame(job.inputs(job.scene.frames[0]))
    warnings = checks.check_emitters(job, objects) + checks.check_colliders(job, objects)
    size = checks.check_size(job, checks.filled_volume(objects))
    if size.memory > physical_memory():
        has = format_bytes(physical_memory())
        raise InputError(f"{_needs(size)}, and this machine has {has}. Lower the resolution")
    return objects, size, warnings


def _run(job: Job, solver: Advancing, folder: BakeFolder, record: BakeRecord, controls: Controls, last: int) -> None:
    """A bake whose `last` frame is before the scene's counts as stopped."""

    def check_stop() -> None:
        if controls.stop.is_set():
            raise Stopped

    writer = FrameWriter(folder, record, controls.finished_frame)
    try:
        for frame in range(job.scene.frames[0] + len(record.frames), last + 1):
            check_stop()
            start = time.perf_counter()
            outputs = solver.advance(job.inputs(frame), check_stop)
            seconds = round(time.perf_counter() - start, 4)
            outputs.stats.update(frame=frame, seconds=seconds, device=record.device, stages=timing.collect())
            writer.write(frame, outputs, solver.save, job.time_scale(frame))
    finally:
        writer.wait()
    if last < job.scene.frames[1]:
        raise Stopped


def _check_folder(folder: BakeFolder, job: Job, digest: str, resume: bool) -> BakeRecord | None:
    """The record of the bake to go on with, if there is one."""
    if folder.path.exists() and not folder.path.is_dir():
        raise InputError(f"{folder.path} is a file, not a folder")
    record = folder.read_record()
    if record is None:
        ours = {folder.job.parent.name, folder.log.name, folder.lock.name, "bake.json.partial", ".DS_Store"}
        if others := sorted(entry.name for entry in folder.path.glob("*") if entry.name not in ours):
            raise InputError(f"{folder.path} already holds '{others[0]}': choose an empty or new folder")
    elif not resume:
        raise InputError(f"{folder.path} already holds a bake: add --resume to go on with it, or choose a new folder")
    elif changed := job.changed_since(parse_scene(record.settings)) or "a mesh" * (record.inputs != digest):
        raise InputError(f"Cannot resume: the scene differs in {changed} from the one baked into {folder.path}")
    elif record.frames and record.frames[-1] > job.scene.frames[1]:
        raise InputError(f"Cannot resume: {folder.path} is already baked up to frame {record.frames[-1]}")
    return record


def _load(solver: Solver, folder: BakeFolder, frame: int | None = None) -> int:
    """Load a frame's checkpoint or the latest, and return its frame."""
    frame, state = read_checkpoint(folder, frame)
    try:
        solver.load(state)
    except (KeyError, ValueError) as error:
        raise InputError(f"Cannot resume: the checkpoint in {folder.path} does not fit this scene") from error
    return frame


def _restore(solver: Solver, folder: BakeFolder, first: int) -> list[int]:
    """Load the checkpoint, and return the frames up to it."""
    record = folder.read_record()
    frames = record.frames if record else []
    latest = _load(solver, folder) if frames or folder.checkpoint.exists() else first - 1
    if frames and frames[-1] > latest:
        raise InputError(f"Cannot resume: {folder.path} has no checkpoint for its last frame. Rebuild it again")
    folder.rewrite_stats([entry for entry in folder.read_stats() if entry["frame"] <= latest])
    return list(range(first, latest + 1))


@contextmanager
def _recorded(folder: BakeFolder, record: BakeRecord) -> Iterator[None]:
    """Keep the record's state in step with how the bake goes."""
    folder.write_record(record)
    try:
        yield
        record.state = "done"
    except Stopped:
        record.state = "stopped"
    except Exception as error:
        record.state, record.error = "failed", str(error)
        with suppress(OSError):
            folder.write_record(record)
        raise
    folder.write_record(record)


def _needs(size: Estimate) -> str:
    return f"The bake needs about {format_bytes(size.memory)} of memory"


@contextmanager
def _explained(size: Estimate, device_name: str, folder: BakeFolder) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SpindriftError(f"Cannot write to {folder.path}: {error.strerror}. Finished frames are kept") from error
    except (RuntimeError, MemoryError) as error:
        cause = (str(error).strip() or "out of memory").splitlines()[0]
        raise SpindriftError(f"{device_name} failed ({cause}). {_needs(size)}, and more as fluid flows in") from error

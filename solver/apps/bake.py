"""From a job to a bake folder, on one device after another if need be."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from .. import checks
from ..cache.checkpoint import checkpoint_frame, read_checkpoint, write_checkpoint
from ..cache.coarse import checked_coarse_bake
from ..cache.folder import BakeFolder, BakeRecord
from ..cache.lock import locked
from ..cache.start import frame_to_start_from
from ..devices.choice import Succession
from ..errors import InputError, Stopped
from ..objects import Objects
from ..runtime.drivers import Device
from ..runtime.running import Work
from ..scene.job import Job
from ..scene.keys import ever
from ..scene.load import parse_scene
from .folders import Controls, explained, recorded, require_empty, require_simulated, strangers
from .origin import Origin, check_origin, start_over, take_frames
from .stretch import Stretch

# Ends the digest of a scene with mesh files, whose triangles release 0.1.0 took in another order.
_HAS_FILES = "+files"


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
    controls, folder, scene, digest = controls or Controls(), BakeFolder(path), job.scene, _digest(job)
    (first, last), earlier = scene.frames, _check_folder(folder, job, digest, resume)
    taken = check_origin(origin, scene) if origin else None
    state = read_checkpoint(origin.folder, taken)[1] if origin and not origin.rebuilds else None
    if scene.domain.start_from and not (origin or (earlier and earlier.frames)):
        frame_to_start_from(job)
    if scene.domain.upres_from:
        checked_coarse_bake(scene, job.folder)
    objects, size, warnings = checks.check_job(job)
    if origin and origin.farm and (ever(scene.liquid, "whitewater") or ever(scene.liquid, "fizz")):
        origin = replace(origin, farm=None)
        warnings.append("The surfaces are made on this machine, since their foam comes from the frames before")
    with explained(folder):
        domain = scene.domain
        devices = Succession(domain.device, domain.solver, size, kernel_cache, controls.stop, controls.checking)
        record = BakeRecord(asdict(scene), devices.device.label, digest, warnings=list(warnings))
        record.scene_folder = folder.way_to(job.folder)
        path.mkdir(parents=True, exist_ok=True)
        with locked(folder):
            if origin and taken is not None:
                take_frames(origin, taken, folder, record, first)
                if state:
                    write_checkpoint(folder, taken, state)
                    del state
                else:
                    last = taken
            elif earlier:
                record.frames = _finished_frames(folder, first)
            with recorded(folder, record), explained(folder):
                rebuild = origin if origin and origin.rebuilds else None
                if rebuild and rebuild.farm and scene.output.surface:
                    rebuild.farm(rebuild.folder, folder, range(first, last + 1))
                emitted = _make_frames(job, objects, folder, record, last, rebuild, devices, controls)
                if last < scene.frames[1]:
                    raise Stopped
                if not rebuild:
                    record.warnings += checks.check_emitted(job, emitted, warnings)
    return record


def _digest(job: Job) -> str:
    return job.digest() + _HAS_FILES * any(item.mesh for item in (track.settings for track in job.tracks))


def _make_frames(
    job: Job,
    objects: Objects,
    folder: BakeFolder,
    record: BakeRecord,
    last: int,
    rebuild: Origin | None,
    devices: Succession,
    controls: Controls,
) -> list[int]:
    """Those after the record's, up to `last`. Returns how much each emitter has made.

    Only the last device works in this process, so each gets the objects as they are now.
    """
    first, tried = job.scene.frames[0], set[Device]()

    def prepare() -> Work:
        if tried and rebuild:
            start_over(rebuild, folder, record, range(first, last + 1))
        elif tried:
            record.frames = _finished_frames(folder, first)
        tried.add(devices.device)
        for stats in folder.read_stats():
            record.warnings += checks.check_frame(stats, record.warnings)
        record.device, change = devices.device.label, ". ".join(devices.reasons)
        folder.write_record(record)
        controls.started(record, devices.reasons)
        frames, source = range(first + len(record.frames), last + 1), rebuild.folder if rebuild else None
        return Stretch(job, objects, folder, frames, change, source, not (rebuild and rebuild.farm)).run

    def finished(stats: dict[str, Any]) -> None:
        record.frames.append(stats["frame"])
        record.warnings += checks.check_frame(stats, record.warnings)
        folder.write_record(record)
        controls.finished_frame(stats)

    return devices.run(prepare, finished)


def _check_folder(folder: BakeFolder, job: Job, digest: str, resume: bool) -> BakeRecord | None:
    """The record of the bake to go on with, if there is one."""
    record = folder.read_record()
    if record is None or (record.state == "failed" and not record.frames and not strangers(folder)):
        require_empty(folder)
        return None
    if not resume:
        cure = "add --resume (in Python, resume=True) to go on with it, or choose a new folder"
        raise InputError(f"{folder.path} already holds a bake: {cure}")
    require_simulated(folder, record)
    remeshed = record.inputs != digest and record.inputs.endswith(_HAS_FILES) == digest.endswith(_HAS_FILES)
    if changed := job.changed_since(parse_scene(record.settings)) or "a mesh" * remeshed:
        raise InputError(f"Cannot resume: the scene differs in {changed} from the one baked into {folder.path}")
    if record.frames and record.frames[-1] > job.scene.frames[1]:
        raise InputError(f"Cannot resume: {folder.path} is already baked up to frame {record.frames[-1]}")
    return record


def _finished_frames(folder: BakeFolder, first: int) -> list[int]:
    """Those up to the checkpoint, which may be ahead of the record. They are published, and the statistics cut back."""
    record = folder.read_record()
    frames = record.frames if record else []
    latest = checkpoint_frame(folder) if folder.checkpoint.exists() else first - 1
    if frames and frames[-1] > latest:
        cause = f"{folder.path} has no checkpoint for its last frame"
        raise InputError(f"Cannot resume: {cause}. Bake or rebuild again, into a new folder")
    folder.cut_stats(latest)
    for frame in range(first + len(frames), latest + 1):
        folder.publish(frame)
    return list(range(first, latest + 1))

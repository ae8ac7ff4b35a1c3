"""Bakes in progress: export, start the solver, and show frames as they finish."""

import sys
import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Any

import bpy

from ...solver.cache.folder import BakeFolder, BakeRecord
from ...solver.errors import InputError, SpindriftError
from ..export.exporter import export_job
from ..model import members
from ..playback import claims, result
from . import revisions, store
from .fingerprint import VERSION, Parts, fingerprint
from .process import SolverProcess

_POLL_SECONDS = 0.25


@dataclass
class Run:
    """It holds no Blender data, which undo would make invalid."""

    folder: BakeFolder
    frames: tuple[int, int]
    is_shown: bool
    """A new bake takes the old one's place once it has `least_frames`, so one that fails before that costs nothing."""
    least_frames: int = 1
    source: Path | None = None
    """The bake that is being continued or rebuilt."""
    exported: float = 0.0
    process: SolverProcess | None = None
    record: BakeRecord | None = None
    seconds_left: float | None = None

    @property
    def frame_count(self) -> int:
        return self.frames[1] - self.frames[0] + 1


runs: dict[int, Run] = {}
"""By the domain's session_uid."""
errors: dict[int, str] = {}
"""Why each domain's latest attempt failed."""


def run_in(bake: Path) -> Run | None:
    return next((run for run in runs.values() if run.folder.path == bake), None)


def folders_in_use() -> set[Path]:
    return {run.folder.path for run in runs.values()}


def is_read(bake: Path) -> bool:
    """Whether a run makes its bake from this one."""
    return any(run.source == bake and not run.is_shown for run in runs.values())


def bake(
    scene: bpy.types.Scene, view_layer: bpy.types.ViewLayer, domain: bpy.types.Object, checkpoint: int | None = None
) -> Generator[None, None, None]:
    """Export, yielding between pieces of work, and start the solver. Closing the generator calls the bake off.

    With the frame of a checkpoint, the domain's bake is kept up to there.
    """
    options = domain.spindrift.domain
    source = None if checkpoint is None else revisions.to_continue(domain, checkpoint)
    view_layer.update()
    digest = fingerprint(scene, view_layer, domain)
    warnings: list[str] = []
    with new_run(domain, (options.frame_start, options.frame_end), source) as run:
        with closing(export_job(scene, view_layer, domain, run.folder, warnings)) as export:
            for run.exported in export:
                yield
        if checkpoint is not None:
            run.least_frames = checkpoint - options.frame_start + 2
        claim(run, domain, store.new_claim(scene), digest, warnings)
        _start_baking(run, *(["--continue-from", str(source), "--at", str(checkpoint)] if source else []))


def rebuild(scene: bpy.types.Scene, view_layer: bpy.types.ViewLayer, domain: bpy.types.Object) -> None:
    """Start making the surface and the whitewater anew, from the particles and the geometry of the domain's bake."""
    source, record = revisions.to_rebuild(domain)
    view_layer.update()
    before = claims.read(source) or store.new_claim(scene)
    finish = Parts.of(fingerprint(scene, view_layer, domain)).finish
    with new_run(domain, (record.frames[0], record.frames[-1]), source) as run:
        run.least_frames = run.frame_count
        revisions.write_rebuilding_job(domain, source, run.folder)
        baked_with = store.fingerprint_of(source, before)
        digest = baked_with and str(Parts.of(baked_with)._replace(finish=finish))
        claim(run, domain, before, digest, before.warnings)
        _start_baking(run, "--rebuild-from", str(source))


def export_only(
    scene: bpy.types.Scene, view_layer: bpy.types.ViewLayer, domain: bpy.types.Object, path: Path, warnings: list[str]
) -> Generator[None, None, None]:
    """Write a job into a folder that holds none, yielding between pieces of work."""
    uid, options, folder = domain.session_uid, domain.spindrift.domain, BakeFolder(path)
    errors.pop(uid, None)
    run = runs[uid] = Run(folder, (options.frame_start, options.frame_end), is_shown=False)
    was_there = path.exists()
    try:
        with closing(export_job(scene, view_layer, domain, folder, warnings)) as export:
            for run.exported in export:
                yield
    except OSError as error:
        raise SpindriftError(f"Cannot write to {path}: {error.strerror}") from error
    finally:
        del runs[uid]
        with suppress(OSError):
            if not folder.job.exists():
                folder.delete()
                if was_there:
                    path.mkdir()


@contextmanager
def new_run(domain: bpy.types.Object, frames: tuple[int, int], source: Path | None) -> Iterator[Run]:
    """A run in a new folder. Nothing of it remains unless the block starts its solver."""
    uid = domain.session_uid
    if domain.library:
        raise InputError(f"{members.label(domain)} is linked. Bake it in its own file, or make it local")
    errors.pop(uid, None)
    folder = BakeFolder(store.new_folder(domain))
    run = runs[uid] = Run(folder, frames, is_shown=False, source=source)
    try:
        yield run
    except OSError as error:
        raise SpindriftError(f"Cannot write to the cache folder {folder.path.parent}: {error.strerror}") from error
    finally:
        if run.process is None:
            del runs[uid]
            store.discard(folder.path)


def claim(
    run: Run, domain: bpy.types.Object, like: claims.Claim, digest: str, warnings: list[str], **source: Any
) -> None:
    """The bake has the units of length and time that `like` has. It may be `retimed_from` or `upres_from` another."""
    maker = store.this_file(run.folder.path)
    made = claims.Claim(maker, domain.name, time.time(), like.metres_per_unit, digest, VERSION, warnings)
    claims.write(
        run.folder.path,
        replace(made, least_frames=run.least_frames, frame_length=like.frame_length, **source),
    )


def resumable(domain: bpy.types.Object) -> Path | None:
    """The unfinished bake that Resume would go on with."""
    bake = store.open_file.recoverable.get(domain.session_uid) or store.current(domain)
    record = store.read_record(bake) if bake else None
    return bake if bake and record and record.state != "done" and BakeFolder(bake).job.exists() else None


def resume(domain: bpy.types.Object) -> None:
    """Go on with the scene as it was exported, whatever has changed since."""
    bake = resumable(domain)
    record = store.read_record(bake) if bake else None
    if not (bake and record):
        raise InputError(f"{members.label(domain)} has no unfinished bake")
    errors.pop(domain.session_uid, None)
    run = Run(BakeFolder(bake), tuple(record.settings["frames"]), is_shown=True, record=record)
    try:
        _start_baking(run, "--resume")
    except OSError as error:
        raise SpindriftError(f"Cannot write to {bake}: {error.strerror}") from error
    runs[domain.session_uid] = run
    store.show(domain, bake)


def _start_baking(run: Run, *options: str) -> None:
    start(run, ["bake", str(run.folder.job), "--quiet", *options])


def start(run: Run, arguments: Sequence[str]) -> None:
    run.process = SolverProcess(run.folder, arguments)
    if not bpy.app.timers.is_registered(poll):
        bpy.app.timers.register(poll, first_interval=_POLL_SECONDS, persistent=True)


def cancel(uid: int) -> None:
    if (run := runs.get(uid)) and run.process:
        run.process.stop()


def wait(uid: int) -> None:
    """Block until a domain's solver has ended. An interruption stops the solver too."""
    try:
        while uid in runs:
            time.sleep(0.05)
            _follow(uid, runs[uid])
    finally:
        cancel(uid)


def stop_all() -> None:
    for uid in list(runs):
        cancel(uid)
    for uid in [uid for uid, run in runs.items() if run.process]:
        wait(uid)
    errors.clear()
    if bpy.app.timers.is_registered(poll):
        bpy.app.timers.unregister(poll)


def is_scene_busy() -> bool:
    """A render reads the scene from another thread, and an export has borrowed it."""
    return bpy.app.is_job_running("RENDER") or not all(run.process for run in runs.values())


def poll() -> float | None:
    """A timer, and not a modal operator, because Blender does not autosave while one of those runs."""
    if not is_scene_busy():
        for uid, run in list(runs.items()):
            _follow(uid, run)
        redraw()
    return _POLL_SECONDS if runs else None


def redraw() -> None:
    for window in bpy.context.window_manager.windows:
        for area in window.screen.areas:
            if area.type == "PROPERTIES":
                area.tag_redraw()


def _follow(uid: int, run: Run) -> None:
    """Bring the scene up to date with the solver."""
    process = run.process
    if process is None:
        return
    is_running = process.is_running()
    record = store.read_record(run.folder.path) or run.record
    is_news = record != run.record
    if record and is_news:
        run.record = record
        with suppress(OSError, ValueError):
            recent = [entry["seconds"] for entry in run.folder.read_stats()[1:][-8:]]
            run.seconds_left = fmean(recent) * (run.frame_count - len(record.frames)) if recent else None
    domain = next((obj for obj in bpy.data.objects if obj.session_uid == uid and obj.users_collection), None)
    if domain is None:
        process.stop()
    elif record and len(record.frames) >= run.least_frames:
        if not run.is_shown:
            store.show(domain, run.folder.path)
            run.is_shown = True
        elif (is_news or not is_running) and (tree := result.own_tree(domain)):
            store.catch_up(tree, run.folder.path, record.frames)
    if not is_running:
        del runs[uid]
        if failure := process.failure():
            kept = (
                f". Resume goes on from frame {record.frames[-1]}" if record and record.frames and run.is_shown else ""
            )
            errors[uid] = failure + kept
            print(process.output(), file=sys.stderr)
        if not run.is_shown:
            store.discard(run.folder.path)

"""Bakes in progress: export, start the solver, and show frames as they finish."""

import sys
import time
from collections.abc import Generator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import bpy

from ..solver.cache.folder import BakeFolder, BakeRecord
from ..solver.errors import InputError, SpindriftError
from . import EXTENSION, bakes, claims, members, playback, preferences, result
from .export import export_job
from .fingerprint import fingerprint
from .process import SolverProcess

_POLL_SECONDS = 0.25


@dataclass
class Run:
    """It holds no Blender data, which undo would make invalid."""

    folder: BakeFolder
    frames: tuple[int, int]
    is_shown: bool
    """A new bake takes the old one's place with its first frame, so one that fails at the start costs nothing."""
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


def bake(
    scene: bpy.types.Scene, view_layer: bpy.types.ViewLayer, domain: bpy.types.Object
) -> Generator[None, None, None]:
    """Export, yielding between pieces of work, and start the solver. Closing the generator calls the bake off."""
    uid, options = domain.session_uid, domain.spindrift.domain
    if domain.library:
        raise InputError(f"{members.label(domain)} is linked. Bake it in its own file, or make it local")
    errors.pop(uid, None)
    view_layer.update()
    digest = fingerprint(scene, view_layer, domain)
    folder = BakeFolder(bakes.new_folder(domain))
    run = runs[uid] = Run(folder, (options.frame_start, options.frame_end), is_shown=False)
    warnings: list[str] = []
    export = export_job(scene, view_layer, domain, folder, warnings)
    try:
        for run.exported in export:
            yield
        scale, maker = members.metres_per_unit(scene), bakes.this_file(folder.path)
        claims.write(
            folder.path, claims.Claim(maker, domain.name, time.time(), scale, digest, bpy.app.version_string, warnings)
        )
        _start(run, resume=False)
    except OSError as error:
        raise SpindriftError(f"Cannot write to the cache folder {folder.path.parent}: {error.strerror}") from error
    finally:
        export.close()
        if run.process is None:
            del runs[uid]
            bakes.discard(folder.path)


def resumable(domain: bpy.types.Object) -> Path | None:
    """The unfinished bake that Resume would go on with."""
    bake = bakes.open_file.recoverable.get(domain.session_uid) or bakes.current(domain)
    record = bakes.read_record(bake) if bake else None
    return bake if bake and record and record.state != "done" and BakeFolder(bake).job.exists() else None


def resume(domain: bpy.types.Object) -> None:
    """Go on with the scene as it was exported, whatever has changed since."""
    bake = resumable(domain)
    record = bakes.read_record(bake) if bake else None
    if not (bake and record):
        raise InputError(f"{members.label(domain)} has no unfinished bake")
    errors.pop(domain.session_uid, None)
    run = Run(BakeFolder(bake), tuple(record.settings["frames"]), is_shown=True, record=record)
    try:
        _start(run, resume=True)
    except OSError as error:
        raise SpindriftError(f"Cannot write to {bake}: {error.strerror}") from error
    runs[domain.session_uid] = run
    bakes.show(domain, bake)


def _start(run: Run, resume: bool) -> None:
    kernels = bpy.utils.extension_path_user(EXTENSION, path="kernels", create=True)
    run.process = SolverProcess(run.folder, resume=resume, python=preferences.solver_python(), kernel_cache=kernels)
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


def poll() -> float | None:
    """A timer, and not a modal operator, because Blender does not autosave while one of those runs."""
    # A render reads the scene from another thread, and an export has borrowed it.
    if not bpy.app.is_job_running("RENDER") and all(run.process for run in runs.values()):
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
    record = bakes.read_record(run.folder.path) or run.record
    if record and record != run.record:
        run.record = record
        with suppress(OSError, ValueError):
            recent = [entry["seconds"] for entry in run.folder.read_stats()[1:][-8:]]
            run.seconds_left = fmean(recent) * (run.frame_count - len(record.frames)) if recent else None
    domain = next((obj for obj in bpy.data.objects if obj.session_uid == uid and obj.users_collection), None)
    if domain is None:
        process.stop()
    elif record and record.frames:
        if not run.is_shown:
            bakes.show(domain, run.folder.path)
            run.is_shown = True
        if tree := result.own_tree(domain):
            playback.set_frames(tree, record.frames)
    if not is_running:
        del runs[uid]
        if failure := process.failure():
            kept = f". Resume goes on from frame {record.frames[-1]}" if record and record.frames else ""
            errors[uid] = failure + kept
            print(process.output(), file=sys.stderr)
        if not run.is_shown:
            bakes.discard(run.folder.path)

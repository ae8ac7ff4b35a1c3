"""The `spindrift` command. Exit status: 0 done, 2 bad input, 130 stopped, 1 anything else."""

import argparse
import atexit
import gc
import json
import os
import signal
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from threading import Event
from typing import Any

from ..cache.coarse import coarse_bake
from ..cache.folder import BakeFolder, BakeRecord
from ..devices.choice import GPU_VARIABLE
from ..errors import InputError, SpindriftError, Stopped
from ..runtime import pipes
from ..runtime.drivers import threads
from ..runtime.memory import physical_memory
from ..scene.job import Job
from ..scene.load import read_scene
from ..scene.settings import Scene
from . import moments
from .bake import bake
from .cluster.tasks import Cluster
from .folders import Controls
from .options import make_parser
from .origin import Origin


def main(arguments: list[str] | None = None) -> int:
    # Python would end with a search of all its objects for cycles.
    atexit.register(gc.freeze)
    try:
        options = make_parser().parse_args(arguments)
        if gpu := vars(options).get("gpu"):
            os.environ[GPU_VARIABLE] = gpu
        commands = {"bake": _bake, "wedge": _wedge, "preview": _preview, "flipbook": _flipbook, "doctor": _doctor}
        return commands.get(options.command, _retime)(options)
    except (Stopped, KeyboardInterrupt):
        _tell("stopped")
        return 130
    except SpindriftError as error:
        _tell(str(error))
        return 2 if isinstance(error, InputError) else 1


def _tell(message: str) -> None:
    print("spindrift:", " ".join(message.splitlines()), file=sys.stderr)


def _overrides(options: argparse.Namespace) -> dict[str, Any]:
    given = {"domain.resolution": options.resolution, "domain.device": options.device, "frames": options.frames}
    return {key: value for key, value in given.items() if value is not None} | dict(options.set)


def _cluster(options: argparse.Namespace, stop: Event, workers: int = 1) -> Cluster:
    if options.workers is not None and (options.workers < 1 or options.scheduler):
        raise InputError("--workers should be at least 1, and does not go with --scheduler")

    def finished_task(done: int, total: int) -> None:
        if not options.quiet:
            print(f"{done} of {total} tasks done", flush=True)

    return Cluster(
        options.scheduler, options.workers or workers, stop, finished_task, lambda text: _tell(f"warning: {text}")
    )


def _preview(options: argparse.Namespace) -> int:
    from .preview import preview

    with _telling_warnings():
        print(preview(options.folder, options.output, options.camera, dict(options.set)))
    return 0


def _flipbook(options: argparse.Namespace) -> int:
    from .flipbook import Layout, flipbook

    layout = Layout(options.grid, options.size, options.camera or "front", options.frames, options.loop)
    with _stopping_on_signals(stop := _stop_event(options)):
        print(
            *flipbook(options.folder, options.output, layout, dict(options.set), options.kernel_cache, stop), sep="\n"
        )
    return 0


@contextmanager
def _telling_warnings() -> Iterator[None]:
    with warnings.catch_warnings(record=True) as caught:
        yield
    for warning in caught:
        _tell(f"warning: {warning.message}")


def _retime(options: argparse.Namespace) -> int:
    from .retime import retime

    shared = {"start": options.start, "frames": options.frames}
    if options.command == "loop":
        timing = partial(moments.looped, length=options.length, overlap=options.overlap, **shared)
    else:
        timing = partial(moments.retimed, speed=options.speed, offset=options.offset, **shared)
    with _stopping_on_signals(stop := _stop_event(options)):
        record = retime(options.source, options.output, timing, options.kernel_cache, Controls(stop))
    if record.state == "stopped":
        raise Stopped
    print(f"Made frames {record.frames[0]} to {record.frames[-1]} in {options.output}")
    return 0


def _doctor(options: argparse.Namespace) -> int:
    from ..devices.doctor import examine

    stop, any_is_right = _stop_event(options), False
    if not options.json:
        _tell("trying every device. The first time, each takes a minute or two to compile")
    try:
        with _stopping_on_signals(stop):
            for finding in examine(options.kernel_cache, stop):
                print(json.dumps(asdict(finding) | {"text": str(finding)}) if options.json else finding, flush=True)
                any_is_right |= bool(finding.is_right)
    except OSError as error:
        raise SpindriftError(f"Cannot write to {error.filename}: {error.strerror}") from error
    return 0 if any_is_right else 1


def _stop_event(options: argparse.Namespace) -> Event:
    stop = Event()
    if options.stop_on_eof:
        pipes.when_input_closes(stop.set)
    return stop


def _wedge(options: argparse.Namespace) -> int:
    from .cluster.wedge import check_wedge, wedge

    stop, job = Event(), (options.scene, _overrides(options), options.key, options.values, options.output)
    # One bake keeps about four cores busy.
    workers = max(1, min(threads() // 4, physical_memory() // (2 * check_wedge(*job))))
    try:
        with _stopping_on_signals(stop):
            print(wedge(_cluster(options, stop, workers), *job))
    except Stopped:
        _tell("stopped: run the same command to go on")
        return 130
    except OSError as error:
        raise SpindriftError(f"Cannot write to {options.output}: {error.strerror}") from error
    return 0


def _origin(options: argparse.Namespace, stop: Event) -> Origin | None:
    farmed = options.scheduler or options.workers is not None
    if options.at is not None and not options.continue_from:
        raise InputError("--at needs --continue-from")
    if farmed and not options.rebuild_from:
        raise InputError("--scheduler and --workers need --rebuild-from: one simulation runs on one machine")
    if options.continue_from:
        return Origin(BakeFolder(options.continue_from), frame=options.at)
    if farmed:
        from .cluster.surfaces import farm_out

        farm = partial(farm_out, _cluster(options, stop), options.scene.parent)
        return Origin(BakeFolder(options.rebuild_from), rebuilds=True, farm=farm)
    return Origin(BakeFolder(options.rebuild_from), rebuilds=True) if options.rebuild_from else None


def _scene(options: argparse.Namespace) -> Scene:
    overrides = _overrides(options)
    scene = read_scene(options.scene, overrides)
    if not options.upres_from:
        return scene
    _, coarse, frames = coarse_bake(Path(), str(options.upres_from))
    implied: dict[str, Any] = {"domain.upres_from": BakeFolder(options.scene.parent).way_to(options.upres_from)}
    implied |= {"frames": [frames[0], frames[-1]]}
    if not overrides.keys() & {"domain.resolution", "domain.cell_size"}:
        implied |= {"domain.resolution": 2 * coarse.domain.resolution, "domain.cell_size": coarse.domain.cell_size / 2}
    return read_scene(options.scene, implied | overrides)


def _bake(options: argparse.Namespace) -> int:
    stop = _stop_event(options)
    job, origin = Job(_scene(options), options.scene.parent), _origin(options, stop)
    quiet = _announcing(job, stop)
    with _stopping_on_signals(stop), nullcontext(quiet) if options.quiet else _progress(job, quiet) as controls:
        record = bake(
            job,
            options.output,
            resume=options.resume,
            origin=origin,
            kernel_cache=options.kernel_cache,
            controls=controls,
        )
    for warning in record.warnings:
        _tell(f"warning: {warning}")
    if record.state != "stopped":
        return 0
    done = len(record.frames)
    if not options.rebuild_from:
        way = "put --resume in place of --continue-from and --at" if origin else "add --resume"
        _tell(f"stopped after {done} frames: {way} to go on")
    elif stop.is_set():
        _tell(f"stopped after {done} frames: rebuild again, into a new folder")
    else:
        _tell(f"rebuilt all {done} frames of that bake: put --resume in place of --rebuild-from to simulate the rest")
        return 0
    return 130


@contextmanager
def _stopping_on_signals(stop: Event) -> Iterator[None]:
    before = {number: signal.signal(number, lambda *_: stop.set()) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _announcing(job: Job, stop: Event) -> Controls:
    """Even a quiet bake says which device makes which frames, and why."""

    def started(record: BakeRecord, reasons: list[str]) -> None:
        for reason in reasons:
            _tell(f"warning: {reason}")
        if (frame := job.scene.frames[0] + len(record.frames)) <= job.scene.frames[1]:
            print(f"Baking on {record.device} from frame {frame}", flush=True)

    return Controls(stop, lambda news: print(news, flush=True), started)


@contextmanager
def _progress(job: Job, quiet: Controls) -> Iterator[Controls]:
    from rich import progress

    first, last = job.scene.frames
    columns = progress.BarColumn(), progress.MofNCompleteColumn()
    bar = progress.Progress(
        *columns, progress.TimeElapsedColumn(), progress.TimeRemainingColumn(), refresh_per_second=2
    )
    task = bar.add_task("", total=last - first + 1)

    def started(record: BakeRecord, reasons: list[str]) -> None:
        quiet.started(record, reasons)
        bar.update(task, completed=len(record.frames))
        bar.start()

    try:
        yield replace(quiet, started=started, finished_frame=lambda stats: bar.advance(task))
    finally:
        if bar.live.is_started:
            bar.stop()

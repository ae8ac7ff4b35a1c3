"""Retiming and looping a domain's bake, and keeping one of its frames to start from.

Each always goes from the simulated bake, which is then never deleted unless the artist asks for that.
"""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import bpy

from ...solver.apps import moments
from ...solver.cache.folder import BakeFolder
from ...solver.errors import InputError
from ..common import animation
from ..export.timeline import Timeline
from ..model import members
from ..playback import claims
from . import baking, revisions, store


def original_of(domain: bpy.types.Object, *, or_coarse: bool = False) -> Path | None:
    """The bake that the domain's present one was made from by retiming, or else by up-res."""
    bake = store.current(domain)
    if not (bake and (claim := claims.read(bake)) and (name := claim.retimed_from or claim.upres_from * or_coarse)):
        return None
    places = [bake.parent / name, *(folder / Path(name).name for folder in (bake.parent, store.unsaved_cache()))]
    return next((place for place in places if store.finished_frames(place)), places[0])


def keep(source: Path, claim: claims.Claim, run: baking.Run) -> str:
    """Save a run's source from being deleted, and return its name as seen from the run's cache folder."""
    if claim.made_by:
        claims.write(source, replace(claim, is_kept=True))
    return source.name if source.parent == run.folder.path.parent else str(source)


def source_of(domain: bpy.types.Object) -> tuple[Path, range]:
    source = original_of(domain) or store.current(domain)
    if not source:
        raise InputError(f"{members.label(domain)} has no bake")
    if not (frames := store.finished_frames(source)):
        raise InputError(f"The simulated bake of {members.label(domain)} is missing from {source}")
    return source, range(frames[0], frames[-1] + 1)


def retime(scene: bpy.types.Scene, view_layer: bpy.types.ViewLayer, domain: bpy.types.Object) -> None:
    (source, baked), offset = source_of(domain), domain.spindrift.domain.retime_offset
    speeds = _speeds(scene, view_layer, domain, range(baked[0] + offset, max(scene.frame_end, baked[-1] + offset) + 1))
    start = domain.spindrift.domain.retime_start or None
    frames, words = list(moments.retimed(baked, speeds, offset, start, None)), [f"--start={start}"] * bool(start)

    def arguments(folder: BakeFolder) -> list[str]:
        folder.speeds.parent.mkdir()
        folder.speeds.write_text(",".join(f"{frame}:{speed}" for frame, speed in speeds.items()), encoding="utf-8")
        return ["retime", str(source), "--speeds", str(folder.speeds), f"--offset={offset}", *words]

    _begin(scene, domain, source, (frames[0], frames[-1]), arguments)


def loop(scene: bpy.types.Scene, domain: bpy.types.Object) -> None:
    """From the bake's first frame to the scene's last."""
    (source, baked), options = source_of(domain), domain.spindrift.domain
    given = {"length": options.loop_length or None, "overlap": options.loop_overlap or None}
    start = max(baked[-1] + 1 - options.loop_length - (options.loop_overlap or options.loop_length // 2), baked[0])
    given["start"] = start if options.loop_length else None
    once = moments.looped(baked, frames=None, **given)
    frames = baked[0], max(scene.frame_end, max(once))
    words = [f"--{name}={value}" for name, value in given.items() if value is not None]
    _begin(scene, domain, source, frames, lambda _: ["loop", str(source), "--frames={}-{}".format(*frames), *words])


def _begin(
    scene: bpy.types.Scene,
    domain: bpy.types.Object,
    source: Path,
    frames: tuple[int, int],
    arguments: Callable[[BakeFolder], list[str]],
) -> None:
    before = claims.read(source) or store.new_claim(scene)
    with baking.new_run(domain, frames, source) as run:
        run.least_frames, name = run.frame_count, keep(source, before, run)
        baking.claim(run, domain, before, store.fingerprint_of(source, before), before.warnings, retimed_from=name)
        baking.start(run, arguments(run.folder))


def _speeds(
    scene: bpy.types.Scene, view_layer: bpy.types.ViewLayer, domain: bpy.types.Object, frames: range
) -> dict[int, float]:
    options = domain.spindrift.domain
    if not (curves := animation.curves_of(options, "retime_speed")):
        return dict.fromkeys((frames[0], frames[-1]), options.retime_speed)
    if len(curves) == 1 and not (curves[0].driver or curves[0].mute or animation.strips(domain)):
        return {frame: curves[0].evaluate(frame * members.frame_length(scene)) for frame in frames}
    timeline, found = Timeline(scene, view_layer), {}
    try:
        for frame in frames:
            timeline.go_to(frame)
            found[frame] = domain.evaluated_get(timeline.depsgraph).spindrift.domain.retime_speed
    finally:
        timeline.go_back()
    return found


def start_frame(scene: bpy.types.Scene, domain: bpy.types.Object) -> int:
    """The checkpoint that is nearest to the present frame."""
    return min(revisions.checkpoints(domain), key=lambda frame: abs(frame - scene.frame_current))


def keep_as_start(scene: bpy.types.Scene, domain: bpy.types.Object) -> None:
    """Copy a checkpoint into a folder of its own, which outlasts the bake."""
    frame, bake, options = start_frame(scene, domain), store.current(domain), domain.spindrift.domain
    assert bake
    kept = store.cache_folder(domain, bpy.data.filepath) / f"start_{store.new_name(domain)}"
    try:
        BakeFolder(bake).copy_start(frame, BakeFolder(kept))
    except OSError as error:
        raise InputError(f"Cannot write to {kept}: {error.strerror}") from error
    travels = bpy.data.filepath and store.is_relative(domain)
    options.start_from, options.start_at = bpy.path.relpath(str(kept)) if travels else str(kept), frame
    options.preroll = 0

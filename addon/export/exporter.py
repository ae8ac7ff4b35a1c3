"""Writing the evaluated scene as a job for the solver, a slice of time at a time."""

import json
import shutil
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import bpy

from ...solver.cache.files import replacing
from ...solver.cache.folder import BakeFolder
from ...solver.errors import InputError
from ..model import members, recording
from . import checks, forces, left_out, stand_ins
from .box import Box, domain_box
from .changes import Changes
from .timeline import Timeline
from .tracks import Track, add_subframes
from .way import Way


def export_job(
    scene: bpy.types.Scene,
    view_layer: bpy.types.ViewLayer,
    domain: bpy.types.Object,
    folder: BakeFolder,
    warnings: list[str],
) -> Generator[float, None, None]:
    """Yield the share that is done after each piece of work, and add to `warnings`. Closing it restores the scene."""
    view_layer.update()
    paths = members.paths(view_layer, domain)
    unused = left_out.in_scene(view_layer, domain, paths)
    checks.require_frames(domain)
    checks.require_walls(domain)
    checks.require_output(domain)
    if checks.needs_emitter(domain):
        checks.require_emitter(
            domain, [path[-1] for path in paths], unused, can_be_painted=members.fluid(domain) == "gas"
        )
    warnings += [*forces.warnings(view_layer, domain), *unused]
    timeline, frames = Timeline(scene, view_layer), members.frames(domain)
    try:
        with Changes() as changes:
            objects = stand_ins.cast(changes, paths)
            needed = [*members.with_role(view_layer, "DOMAIN"), *objects, *forces.acting(view_layer, domain)]
            needed += filter(None, [domain.spindrift.domain.follow])
            for _ in timeline.borrow(changes, needed, frames):
                yield 0.0
            job = yield from _read_job(timeline, view_layer, domain, objects, folder, warnings)
        for _ in timeline.refill(frames):
            yield 1.0
    finally:
        timeline.go_back()
    folder.job.parent.mkdir(parents=True, exist_ok=True)
    with replacing(folder.job) as file:
        file.write(json.dumps(job, indent=1).encode())


def _read_job(
    timeline: Timeline,
    view_layer: bpy.types.ViewLayer,
    domain: bpy.types.Object,
    objects: list[bpy.types.Object],
    folder: BakeFolder,
    warnings: list[str],
) -> Generator[float, None, dict[str, Any]]:
    """Write the objects' recordings, and return the scene file's content."""
    scene = timeline.scene
    frames = members.frames(domain)
    timeline.go_to(frames.start)
    box = domain_box(domain, timeline.depsgraph, members.metres_per_unit(scene))
    checks.require_size(
        domain, box, checks.filled_volume(objects, box, timeline.depsgraph, members.metres_per_unit(scene))
    )
    checks.require_image_frames(domain, box)
    warnings += checks.remapped_images(scene, domain, box)
    job, contents = _settings(scene, domain, box), left_out.Contents(view_layer, objects)
    _take_start(domain, job["domain"], folder)
    elsewhere = checks.in_other_domains(view_layer, domain, objects, members.metres_per_unit(scene))
    cell_size = box.size.max() / checks.resolution(domain, box)
    tracks = [Track(obj, folder.job.parent / str(n), timeline, box, cell_size) for n, obj in enumerate(objects)]
    surroundings = forces.Surroundings(timeline, domain, forces.acting(view_layer, domain))
    # Going through all the scene's instances is slow, so a few frames stand for the rest.
    looks = {frames[len(frames) * part // 4] for part in range(4)} | {frames[-1]}
    way = Way(timeline, domain, box)
    for frame in _record(timeline, tracks, surroundings, way, frames, members.kinds(domain)):
        if frame in looks:
            looks.remove(frame)
            contents.look(timeline.depsgraph)
        yield (frame - frames.start) / len(frames)
    # Recording ends early if nothing with a role moves, but copies may still appear.
    for frame in sorted(looks) if contents.has_instances else ():
        timeline.go_to(frame)
        contents.look(timeline.depsgraph)
        yield (frame - frames.start) / len(frames)

    unused_emitters = []
    for track in tracks:
        table, role = track.close(), track.obj.spindrift.role
        if track.has_faces and (track.reaches_domain or (way.moves and way.swept().touches(track.way))):
            job[role.lower()].append(table)
            warnings += contents.partly_faceless(track.obj)
            continue
        shutil.rmtree(track.folder)
        problem = checks.outside(track.obj, domain) if track.has_faces else contents.faceless(track.obj)
        if role == "EMITTER":
            unused_emitters.append(problem)
        if not track.has_faces or (role in ("EMITTER", "GUIDE") and track.obj not in elsewhere):
            warnings.append(problem)
    job |= surroundings.close([table["name"] for table in job["region"]], warnings)
    way.close(job, warnings)
    warnings += contents.scattered()
    job["stroke"] = recording.tables(domain, job)
    if not job["emitter"] and checks.needs_emitter(domain):
        raise InputError(". ".join([problem for problem in unused_emitters if problem in warnings] or unused_emitters))
    return job


def _settings(scene: bpy.types.Scene, domain: bpy.types.Object, box: Box) -> dict[str, Any]:
    options, tables = domain.spindrift.domain, members.domain_tables(domain)
    return {
        "fps": members.frame_rate(scene),
        "frames": [options.frame_start, options.frame_end],
        "gravity": members.gravity(scene, domain),
        **tables,
        "domain": tables["domain"] | box.as_table() | {"time_scale": members.time_scale(scene, domain)},
        **{role.lower(): [] for role in members.TABLES},
    }


def _take_start(domain: bpy.types.Object, table: dict[str, Any], folder: BakeFolder) -> None:
    """The job gets its own copy of the state that it starts from, so that it can go to a farm."""
    if table["start_from"]:
        source = BakeFolder(Path(bpy.path.abspath(table["start_from"], library=domain.library)))
        source.copy_start(table["start_at"], BakeFolder(folder.job.parent / "start"))
        table["start_from"] = "start"


def _record(
    timeline: Timeline,
    tracks: list[Track],
    surroundings: forces.Surroundings,
    way: Way,
    frames: range,
    kinds: tuple[str, str],
) -> Iterator[int]:
    """Record the tracks, from a timeline that is at the first frame. Yields the frame that it is working on."""
    latest = {}
    surroundings.add(frames.start)
    way.add(frames.start)
    for track in tracks:
        latest[track] = track.sample(frames.start)
        track.add(latest[track])
        track.add_settings(frames.start, kinds)
        yield frames.start
    is_scripted = timeline.is_scripted()
    for frame in frames[1:]:
        timeline.go_to(frame)
        if way.depends_on_time():
            way.add(frame)
        moving = [track for track in tracks if is_scripted or track.depends_on_time()]
        if not (moving or way.depends_on_time() or surroundings.depends_on_time()):
            return
        surroundings.add(frame)
        spans = {track: (latest[track], track.sample(frame)) for track in moving}
        for track in moving:
            track.add_settings(frame, kinds)
        yield frame
        for _ in add_subframes(timeline, spans):
            yield frame
        for track, (_, end) in spans.items():
            track.add(end)
            latest[track] = end

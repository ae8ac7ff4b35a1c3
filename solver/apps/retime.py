"""A new bake that shows a finished one at other moments. Nothing is simulated, and the source is only read."""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..cache.files import link
from ..cache.folder import POINT_KINDS, BakeFolder, BakeRecord
from ..cache.lock import locked
from ..cache.ply import read_ply
from ..cache.vdb import read_vdb, write_vdb
from ..cache.writer import write_points
from ..devices import local
from ..errors import InputError, Stopped
from ..outputs.between import points
from ..runtime import startup
from ..scene.frames import FrameOutputs, Points, Volume
from ..scene.load import parse_scene
from ..scene.motion import blend_matrices, transform
from ..scene.space import Space
from .folders import RETIMED, Controls, explained, recorded, require_empty
from .moments import Moment

if TYPE_CHECKING:
    from ..outputs.between import surfaces, volumes

Timing = Callable[[range], dict[int, Moment]]
"""From the source's frames (moments.py)."""
_MIST = "mist"


def retime(
    source: Path, path: Path, timing: Timing, kernel_cache: Path | None = None, controls: Controls | None = None
) -> BakeRecord:
    controls, folder, original = controls or Controls(), BakeFolder(path), _Original(BakeFolder(source))
    moments = timing(original.frames)
    require_empty(folder)
    are_whole = all(moment.time % 1 == 0 for moment in moments.values())
    original.check(are_whole=are_whole, fades=any(moment.fading for moment in moments.values()))
    with explained(folder):
        device = startup.started.label if startup.started else local.start("cpu", kernel_cache)
        settings = original.record.settings | {"frames": [min(moments), max(moments)]}
        record, made = BakeRecord(settings, device, RETIMED), dict[Moment, int]()
        record.scene_folder = folder.way_to(source / original.record.scene_folder)
        path.mkdir(parents=True, exist_ok=True)
        with locked(folder), recorded(folder, record), explained(folder), local.working_on(device):
            controls.started(record, [])
            for frame, moment in moments.items():
                if controls.stop.is_set():
                    raise Stopped
                begun = time.perf_counter()
                if moment in made:
                    _link_frame(folder, made[moment], folder, frame)
                elif (are_whole and moment.speed == 1 and not moment.fading) or original.has("image"):
                    _link_frame(original.folder, int(moment.time), folder, frame)
                else:
                    original.write(moment, folder, frame, smooths=not are_whole)
                made[moment] = frame
                stats = original.stats(moment) | {"frame": frame, "device": device}
                folder.append_stats(stats := stats | {"seconds": round(time.perf_counter() - begun, 4)})
                record.frames.append(frame)
                folder.write_record(record)
                controls.finished_frame(stats)
    return record


def _link_frame(source: BakeFolder, taken: int, target: BakeFolder, frame: int) -> None:
    for kind in (*POINT_KINDS, "volume", "image"):
        if source.frame_file(kind, taken).exists():
            link(source.frame_file(kind, taken), target.frame_file(kind, frame))


class _Original:
    """The kernels are imported on use, once a device has been started."""

    def __init__(self, folder: BakeFolder) -> None:
        record = folder.record_with_frames()
        self.folder, self.record, self.frames = folder, record, range(record.frames[0], record.frames[-1] + 1)
        self._scene, self._stats = parse_scene(record.settings), {one["frame"]: one for one in folder.read_stats()}
        self._space = Space.of(self._scene.domain)
        self._points = lru_cache(2 * len(POINT_KINDS))(lambda kind, frame: read_ply(folder.frame_file(kind, frame)))
        self._all_grids = lru_cache(2)(lambda frame: read_vdb(folder.frame_file("volume", frame)))
        self._pair = lru_cache(1)(self._make_pair)
        self._surface, self._surfaces = lru_cache(2)(self._make_surface), lru_cache(1)(self._make_surfaces)

    def has(self, kind: str, *frames: int) -> bool:
        return all(self.folder.frame_file(kind, frame).exists() for frame in frames or self.frames[:1])

    def check(self, *, are_whole: bool, fades: bool) -> None:
        if self.has("image") and (fades or not are_whole):
            raise InputError("A flat domain's images have no velocity, so they can only be moved, held or skipped")
        if self._scene.sea and (self._scene.sea.endless or self._scene.domain.follow) and (fades or not are_whole):
            cure = "It cannot loop" if fades else "To slow it, bake with Time Scale"
            raise InputError(f"A sea that is endless or follows an object can only be moved, held or skipped. {cure}")
        if not are_whole and self.has("volume") and (grids := self._grids(self.frames[0])) and "velocity" not in grids:
            raise InputError("Frames in between need the velocity. Bake with Save Velocity (output.velocity = true)")

    def stats(self, moment: Moment) -> dict[str, Any]:
        """The nearest frame's, with the floating objects where they are at the moment."""
        before, after, share = self._either_side(moment)
        one, other = (self._stats.get(frame, {}) for frame in (before, after))
        stats = {name: value for name, value in (other if share > 0.5 else one).items() if name != "device_change"}
        if "floating" in stats:
            first, last = one.get("floating", {}), other.get("floating", {})
            stats["floating"] = {
                number: blend_matrices(
                    np.array(first.get(number, pose)), np.array(last.get(number, pose)), share
                ).tolist()
                for number, pose in stats["floating"].items()
            }
        return stats | {"source_frame": moment.time, "stages": {}}

    def write(self, moment: Moment, target: BakeFolder, frame: int, *, smooths: bool) -> None:
        """If it `smooths`, whole frames of gas get the blur that those between have."""
        before, after, share = self._either_side(moment)
        kinds = [kind for kind in POINT_KINDS if kind != "viewport" and self.has(kind, before, after)]
        parts: dict[str, Any] = {kind: self._between(kind, moment, smooths) for kind in kinds}
        write_points(target, self._scene, frame, FrameOutputs({}, **parts), 1.0)
        if self.has("volume", before, after):
            write_vdb(target.unpublished_file("volume", frame), self._volumes(moment, before, after, share, smooths))
        target.publish(frame)

    def _either_side(self, moment: Moment) -> tuple[int, int, float]:
        if moment.fading:
            return int(moment.time), *moment.fading
        before = math.floor(moment.time)
        return before, min(before + 1, self.frames[-1]), moment.time - before

    def _between(self, kind: str, moment: Moment, smooths: bool) -> Points:
        before, after, share = self._either_side(moment)
        if not (smooths or moment.fading):
            whole = self._points(kind, before)
            return replace(whole, velocities=np.float32(moment.speed) * whole.velocities)
        if kind == "surface":
            found = self._surfaces(before, after, not moment.fading).at(share, moment.speed)
        elif moment.fading:
            found = points.faded(self._points(kind, before), self._points(kind, after), share)
        else:
            first, second = self._points(kind, before), self._points(kind, after)
            found = points.carried(first, second, share, 1 / self._scene.fps, moment.speed)
        if kind == "wet":
            return found
        inside = transform(self._space.to_grid, found.positions).clip(0, self._space.extent)
        return replace(found, positions=transform(self._space.to_world, inside))

    def _make_surface(self, frame: int) -> "surfaces.Frame":
        from ..outputs.between.surfaces import Frame

        return Frame(self._points("surface", frame), 1 / self._scene.fps, self._space)

    def _make_surfaces(self, before: int, after: int, follow: bool) -> "surfaces.Pair":
        from ..outputs.between.surfaces import Pair

        return Pair(self._surface(before), self._surface(after), self._space, follow=follow and after > before)

    def _volumes(self, moment: Moment, before: int, after: int, share: float, smooths: bool) -> list[Volume]:
        from ..outputs.between.volumes import faded

        made: list[Volume] = []
        if first := self._grids(before):
            speed, second = moment.speed, self._grids(after)
            made = self._pair(before, after).at(share, speed) if smooths else faded(first, second, share, speed)
        if _MIST in self._all_grids(before):
            mists = ({"density": self._all_grids(frame)[_MIST]} for frame in (before, after))
            made.append(replace(faded(next(mists), next(mists), share)[0], name=_MIST))
        return made

    def _grids(self, frame: int) -> dict[str, Volume]:
        """All but the mist, which has no velocity of its own and is so soft that it can simply fade."""
        return {name: grid for name, grid in self._all_grids(frame).items() if name != _MIST}

    def _make_pair(self, before: int, after: int) -> "volumes.Pair":
        from ..outputs.between.volumes import Pair

        return Pair(self._grids(before), self._grids(after), 1 / self._scene.fps)

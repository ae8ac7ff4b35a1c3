"""Starting a bake from an earlier one, which is never changed: going on from a checkpoint, or rebuilding."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from ..cache.files import link, remove
from ..cache.folder import BakeFolder, BakeRecord
from ..cache.start import require_unchanged
from ..errors import InputError
from ..scene.load import fixed_values, keyed_values, parse_scene
from ..scene.settings import FINISH, Scene
from .folders import require_simulated


@dataclass(frozen=True)
class Origin:
    folder: BakeFolder
    rebuilds: bool = False
    frame: int | None = None
    """The checkpoint to go on from, if not the latest."""
    farm: Callable[[BakeFolder, BakeFolder, range], None] | None = None
    """Makes a rebuild's surfaces elsewhere: from one folder, into another, for these frames."""


def _fixed(scene: Scene, *, rebuilds: bool) -> dict[str, object]:
    """What a checkpoint's arrays depend on, or for a rebuild all that moved the particles."""
    values = fixed_values(scene)
    if rebuilds:
        free = ("frames", "domain.device", "output.", *(f"liquid.{name}" for name in FINISH["liquid"]))
        values = {key: value for key, value in keyed_values(_without_finish_keys(scene)) if not key.startswith(free)}
    return values | {"the first frame": scene.frames[0]}


def _without_finish_keys(scene: Scene) -> Scene:
    keys = (replace(key, **dict.fromkeys(FINISH["liquid"])) for key in scene.liquid.keys)
    left = tuple(key for key in keys if key != type(key)(frame=key.frame))
    return replace(scene, liquid=replace(scene.liquid, keys=left))


def check_origin(origin: Origin, scene: Scene) -> int:
    """The last frame that the new bake takes from the earlier one."""
    folder, record = origin.folder, origin.folder.record_with_frames()
    require_simulated(folder, record)
    earlier, now = (_fixed(one, rebuilds=origin.rebuilds) for one in (parse_scene(record.settings), scene))
    remark = ". A rebuild simulates nothing" * origin.rebuilds
    require_unchanged(
        folder, now, earlier, of_any=remark, of_box=". If the domain moves and now goes further, bake anew"
    )
    if origin.rebuilds:
        last = min(record.frames[-1], scene.frames[1])
        if scene.domain.solver == "gas":
            raise InputError("Only liquids can be rebuilt")
        if scene.sea:
            raise InputError("A sea cannot be rebuilt, since its wake comes from the simulation. Bake it anew")
        for frame in range(scene.frames[0], last + 1):
            if not folder.frame_file("particles", frame).exists():
                lacks = f"{folder.path} has no particles for frame {frame}"
                raise InputError(f"Cannot rebuild: {lacks}. Bake with Save Particles (output.particles = true)")
        return last
    frames = [frame for frame in folder.checkpoints() if frame <= scene.frames[1]]
    if not frames or origin.frame not in (None, *frames):
        there = f"its checkpoints are at {', '.join(map(str, frames[-20:]))}" if frames else "it has no checkpoint"
        raise InputError(f"Cannot go on from {folder.path}: up to frame {scene.frames[1]}, {there}")
    return frames[-1] if origin.frame is None else origin.frame


def take_frames(origin: Origin, last: int, folder: BakeFolder, record: BakeRecord, first: int) -> None:
    """Link the files that the new bake shares with the earlier one."""
    for frame in range(first, last + 1):
        for path in origin.folder.frame_files(frame):
            if not origin.rebuilds or path.name.startswith(("particles", "boundary", "tracers", "wet", "volume")):
                link(path, folder.path / path.name)
    if not origin.rebuilds:
        folder.rewrite_stats([entry for entry in origin.folder.read_stats() if entry["frame"] <= last])
        record.frames = list(range(first, last + 1))


def start_over(rebuild: Origin, folder: BakeFolder, record: BakeRecord, frames: range) -> None:
    """Undo what a failed device has made of a rebuild, whose whitewater has no checkpoint for most frames."""
    record.frames = []
    folder.write_record(record)
    folder.cut_stats(frames.start - 1)
    remove(folder.checkpoint)
    for kind in ("whitewater", "checkpoint", *(() if rebuild.farm else ("surface", "viewport"))):
        for frame in frames:
            remove(folder.frame_file(kind, frame))

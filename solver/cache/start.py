"""Beginning a shot with the fluid of another bake."""

from typing import Any

import numpy as np

from ..errors import InputError
from ..scene.job import Job
from ..scene.load import fixed_values, parse_scene
from ..scene.object_settings import Emitter
from .checkpoint import State, object_keys, read_checkpoint
from .folder import BakeFolder


def frame_to_start_from(job: Job) -> tuple[BakeFolder, int]:
    """The bake and the frame that a scene's `start_from` and `start_at` mean."""
    domain = job.scene.domain
    folder = BakeFolder(job.folder / domain.start_from.replace("\\", "/"))
    record, frame = folder.start(domain.start_at)
    before = parse_scene(record.settings)
    if any(scene.sea and scene.domain.follow for scene in (job.scene, before)):
        cure = "For a wake at the shot's first frame, begin the bake and the animation earlier"
        raise InputError(f"Cannot start from {folder.path} if a sea's tank follows an object. {cure}")
    now, earlier = fixed_values(job.scene), fixed_values(before)
    require_unchanged(folder, now, earlier, of_box=". The box of a domain that follows holds its whole way")
    return folder, frame


def require_unchanged(
    folder: BakeFolder, now: dict[str, Any], earlier: dict[str, Any], *, of_any: str = "", of_box: str
) -> None:
    """The message ends with the remark `of_any` setting, and if the box has changed with that `of_box`."""
    if changed := next((key for key in now if now[key] != earlier.get(key)), None):
        found = f"{changed} is {now[changed]}, and was {earlier.get(changed)} there{of_any}"
        found += of_box * (changed in ("domain.min", "domain.max"))
        raise InputError(f"Cannot start from {folder.path}: {found}")


def state_to_start_from(job: Job) -> State | None:
    """An emitter that has filled its shape there does not do so again."""
    if not job.scene.domain.start_from:
        return None
    folder, frame = frame_to_start_from(job)
    state, earlier = read_checkpoint(folder, frame)[1], parse_scene(folder.start(frame)[0].settings).emitter
    done = {_identity(one): state.pop(f"emitter_{key}") for one, key in zip(earlier, object_keys(earlier), strict=True)}
    if "sea_times" in state:
        state["sea_times"] = np.full(2, state["sea_times"][1] + job.scene.domain.preroll)
    now = zip(map(_identity, job.scene.emitter), object_keys(job.scene.emitter), strict=True)
    return state | {f"emitter_{key}": done[identity] for identity, key in now if identity in done}


def _identity(emitter: Emitter) -> str:
    """Its name, or else its shape and place."""
    shape = emitter.box, emitter.sphere, emitter.mesh, emitter.recording, emitter.points
    return emitter.name or repr((*shape, emitter.scale, emitter.rotation, emitter.position))

"""Beginning a shot with the fluid of another bake."""

from ..errors import InputError
from ..scene.job import Job
from ..scene.load import fixed_values, parse_scene
from .checkpoint import State, read_checkpoint
from .folder import BakeFolder


def frame_to_start_from(job: Job) -> tuple[BakeFolder, int]:
    """The bake and the frame that a scene's `start_from` and `start_at` mean."""
    domain = job.scene.domain
    folder = BakeFolder(job.folder / domain.start_from.replace("\\", "/"))
    record, frame = folder.start(domain.start_at)
    now, earlier = fixed_values(job.scene), fixed_values(parse_scene(record.settings))
    if changed := next((key for key in now if now[key] != earlier.get(key)), None):
        raise InputError(
            f"Cannot start from {folder.path}: {changed} is {now[changed]}, and was {earlier.get(changed)} there"
        )
    return folder, frame


def state_to_start_from(job: Job) -> State | None:
    return read_checkpoint(*frame_to_start_from(job))[1] if job.scene.domain.start_from else None

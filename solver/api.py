"""All that scripts may rely on. `import spindrift` gives these names."""

import os
import warnings
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from .apps import bake as baking
from .apps import moments
from .apps import retime as retiming
from .apps.folders import Controls
from .cache.folder import BakeRecord
from .errors import InputError, SpindriftError, SpindriftWarning
from .runtime import float_mode
from .scene.frames import Points, Volume
from .scene.scripted import Scene, job_of, parse_scene, read_scene
from .simulation import Frame, Simulation

__all__ = [
    "BakeRecord",
    "Frame",
    "InputError",
    "Points",
    "Scene",
    "Simulation",
    "SpindriftError",
    "SpindriftWarning",
    "Volume",
    "bake",
    "loop",
    "parse_scene",
    "read_scene",
    "retime",
]


def bake(
    scene: Scene,
    folder: str | os.PathLike[str],
    *,
    device: str | None = None,
    resume: bool = False,
    progress: Callable[[dict[str, Any]], None] | None = None,
) -> BakeRecord:
    """Bake into a new or empty folder, as `spindrift bake` does, or with `resume` go on with the bake that is there.

    `progress` gets each frame's statistics once the frame is on disk, possibly in another thread.
    """
    reasons: list[str] = []
    scripts_mode = float_mode.present()

    def report(stats: dict[str, Any]) -> None:
        if progress:
            with float_mode.using(scripts_mode):
                progress(stats)

    controls = Controls(started=lambda _record, why: reasons.extend(why), finished_frame=report)
    with float_mode.of_solver():
        record = baking.bake(job_of(scene, device), Path(folder), resume=resume, controls=controls)
    for message in (*reasons, *record.warnings):
        warnings.warn(message, SpindriftWarning, stacklevel=2)
    return record


def retime(
    source: str | os.PathLike[str],
    folder: str | os.PathLike[str],
    *,
    speed: float | Mapping[int, float] = 1.0,
    offset: int = 0,
    start: float | None = None,
    frames: tuple[int, int] | None = None,
) -> BakeRecord:
    """Make a new bake that plays a finished one at another speed, as `spindrift retime` does."""
    timing = partial(moments.retimed, speed=speed, offset=offset, start=start, frames=frames)
    with float_mode.of_solver():
        return retiming.retime(Path(source), Path(folder), timing)


def loop(
    source: str | os.PathLike[str],
    folder: str | os.PathLike[str],
    *,
    start: int | None = None,
    length: int | None = None,
    overlap: int | None = None,
    frames: tuple[int, int] | None = None,
) -> BakeRecord:
    """Make a new bake whose last frame leads into its first, as `spindrift loop` does."""
    timing = partial(moments.looped, start=start, length=length, overlap=overlap, frames=frames)
    with float_mode.of_solver():
        return retiming.retime(Path(source), Path(folder), timing)

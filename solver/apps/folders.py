"""What all that make a bake folder share: checking it, keeping its record, and being watched and stopped."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from threading import Event
from typing import Any

from ..cache.files import is_litter
from ..cache.folder import BakeFolder, BakeRecord
from ..errors import InputError, SpindriftError, Stopped

RETIMED = "retimed"
"""In place of the digest of a bake's inputs."""


@dataclass(frozen=True)
class Controls:
    stop: Event = field(default_factory=Event)
    """Once set, the bake stops after the substep that it is in."""
    checking: Callable[[str], None] = lambda news: None
    """Hears of each trial of a device, which takes a while."""
    started: Callable[[BakeRecord, list[str]], None] = lambda record, reasons: None
    """Called for each device that takes the bake up, with why those before it gave way."""
    finished_frame: Callable[[dict[str, Any]], None] = lambda stats: None


def strangers(folder: BakeFolder) -> list[str]:
    """The names in a folder, but for those that are there before a bake has made anything."""
    ours = {folder.job.parent.name, folder.log.name, folder.lock.name, "bake.json", "bake.json.partial"}
    return sorted(entry.name for entry in folder.path.glob("*") if entry.name not in ours and not is_litter(entry))


def require_empty(folder: BakeFolder) -> None:
    if folder.path.exists() and not folder.path.is_dir():
        raise InputError(f"{folder.path} is a file, not a folder")
    if others := strangers(folder):
        raise InputError(f"{folder.path} already holds '{others[0]}': choose an empty or new folder")


def require_simulated(folder: BakeFolder, record: BakeRecord) -> None:
    if record.inputs == RETIMED:
        raise InputError(f"{folder.path} is a retimed or looped bake. Use the simulated one that it was made from")


@contextmanager
def recorded(folder: BakeFolder, record: BakeRecord) -> Iterator[None]:
    """Keep the record's state in step with how the bake goes."""
    folder.write_record(record)
    try:
        yield
        record.state = "done"
    except Stopped:
        record.state = "stopped"
    except (Exception, KeyboardInterrupt) as error:
        record.state, record.error = "failed" if isinstance(error, Exception) else "stopped", str(error)
        with suppress(OSError):
            folder.write_record(record)
        raise
    folder.write_record(record)


@contextmanager
def explained(folder: BakeFolder) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        kept = ". Finished frames are kept" * os.path.exists(folder.checkpoint)  # noqa: PTH110  (Path.exists can raise here too)
        raise SpindriftError(f"Cannot write to {error.filename or folder.path}: {error.strerror}{kept}") from error

"""Writing a file so that a reader sees all of it or nothing, while other programs open it too."""

import shutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO, TypeVar

PARTIAL_SUFFIX = ".partial"

PATIENCE = 60.0 if sys.platform == "win32" else 0.0
"""Seconds. Windows refuses to replace or delete a file while Blender, a virus scanner or OneDrive has it open."""

_Result = TypeVar("_Result")


def patiently(action: Callable[[], _Result], seconds: float = 60.0) -> _Result:
    """Try again while a file may be held by another program, for about that long.

    Only its own pauses count: while a kernel compiles, the clock runs and the writer's thread does not.
    """
    left, pause = min(seconds, PATIENCE), 0.001
    while left > 0:
        with suppress(PermissionError):
            return action()
        time.sleep(pause := min(1.5 * pause, 0.05))
        left -= pause
    return action()


def remove(path: Path, seconds: float = 60.0) -> None:
    patiently(partial(path.unlink, missing_ok=True), seconds)


def is_litter(path: Path) -> bool:
    """Whether it is one of the files that a system leaves in any folder that is looked at."""
    return path.name.lower() in (".ds_store", "desktop.ini", "thumbs.db") or path.name.startswith("._")


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Open a file under another name, which becomes `path` once it is whole."""
    unfinished = path.with_name(path.name + PARTIAL_SUFFIX)
    # Only what a killed solver left can be held. Opening is not tried again, so a read-only folder fails at once.
    remove(unfinished)
    try:
        with unfinished.open("wb") as file:
            yield file
        patiently(partial(unfinished.replace, path))
    finally:
        with suppress(OSError):
            unfinished.unlink()


def link(source: Path, target: Path) -> None:
    """Give a file that is never changed a second name; or a copy, on a drive that has no hard links."""
    remove(target)
    try:
        target.hardlink_to(source)
    except OSError:
        with patiently(lambda: source.open("rb")) as original, replacing(target) as copy:
            shutil.copyfileobj(original, copy)

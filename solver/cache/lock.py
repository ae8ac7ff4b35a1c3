"""Keeping two solvers out of one bake folder. The system lets go of the lock however the process ends."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from ..errors import InputError
from .files import patiently
from .folder import BakeFolder

BUSY = "Another solver is baking into"
# A folder that cannot be written to gives the same error as a held file.
_SECONDS_TO_OPEN = 3.0

if sys.platform == "win32":
    import msvcrt

    def _take(descriptor: int) -> None:
        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
else:
    import fcntl

    def _take(descriptor: int) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)


@contextmanager
def locked(folder: BakeFolder) -> Iterator[None]:
    with patiently(lambda: folder.lock.open("ab"), _SECONDS_TO_OPEN) as file:
        try:
            _take(file.fileno())
        except (BlockingIOError, PermissionError) as error:
            raise InputError(f"{BUSY} {folder.path}") from error
        yield

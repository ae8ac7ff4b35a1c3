"""How much memory this machine has."""

import ctypes
import os
import sys
from contextlib import suppress
from pathlib import Path

CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def physical_memory() -> int:
    """In bytes."""
    if sys.platform == "win32":
        kilobytes = ctypes.c_uint64()
        ctypes.windll.kernel32.GetPhysicallyInstalledSystemMemory(ctypes.byref(kilobytes))
        return 1024 * kilobytes.value or sys.maxsize
    installed = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    # The file is there in a container, and holds "max" if that has no limit.
    with suppress(OSError, ValueError):
        return min(installed, int(CONTAINER_LIMIT.read_text()))
    return installed

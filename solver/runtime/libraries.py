"""The drivers' libraries, and letting Quadrants find them."""

import ctypes
import hashlib
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

_NAMES = {
    "cuda": {"linux": ["libcuda.so.1"], "win32": ["nvcuda.dll"]},
    "amdgpu": {"linux": ["libamdhip64.so", "libamdhip64.so.7", "libamdhip64.so.6"]},
    "metal": {"darwin": ["/System/Library/Frameworks/Metal.framework/Metal"]},
    "vulkan": {"linux": ["libvulkan.so.1"], "win32": ["vulkan-1.dll"]},
}
# On Linux Quadrants opens these names. They come with developers' packages, and containers seldom have them.
_UNVERSIONED = {"cuda": "libcuda.so", "amdgpu": "libamdhip64.so"}
_LINK_MAP = 2


def _open(*names: str) -> Any:
    for name in names:
        with suppress(OSError):
            return ctypes.CDLL(name)
    return None


def exists_on(backend: str, system: str) -> bool:
    return system in _NAMES[backend]


def load(backend: str) -> Any:
    """None if the machine has no such driver."""
    return _open(*_NAMES[backend].get(sys.platform, ()))


def search_path(backend: str, cache: Path) -> dict[str, str]:
    """The variable, if any, with which a process must start for Quadrants to open the driver that `load` does."""
    if sys.platform != "linux" or backend not in _UNVERSIONED or not (driver := load(backend)):
        return {}
    if (found := _open(_UNVERSIONED[backend])) and found._handle == driver._handle:
        return {}
    entry = ctypes.POINTER(ctypes.c_char_p)()
    ctypes.CDLL("libdl.so.2").dlinfo(ctypes.c_void_p(driver._handle), _LINK_MAP, ctypes.byref(entry))
    # Machines that share a home folder may keep their drivers in different places.
    folder = cache / f"driver-{hashlib.sha256(entry[1]).hexdigest()[:12]}"
    folder.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError):
        (folder / _UNVERSIONED[backend]).symlink_to(Path(os.fsdecode(entry[1])).absolute())
    searched = os.environ.get("LD_LIBRARY_PATH", "")
    return (
        {} if str(folder) in searched else {"LD_LIBRARY_PATH": os.pathsep.join(filter(None, [str(folder), searched]))}
    )

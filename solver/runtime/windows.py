"""What Quadrants needs before it can run on Windows."""

import ctypes
import locale
import struct
import sys
from contextlib import suppress
from functools import cache, partial, partialmethod
from pathlib import Path
from typing import Any

from ..cache.files import patiently
from ..errors import SpindriftError

_LEAST_RUNTIME = (14, 38)
_VERSION_MARK = struct.pack("<II", 0xFEEF04BD, 0x10000)

_GRAIN, _GAP, _WINDOW, _REACH = 1 << 16, 1 << 21, 1 << 31, 1 << 32
_RESERVE, _RELEASE, _FREE, _NO_ACCESS = 0x2000, 0x8000, 0x10000, 1
_MOST_STRAYS = 20_000


def check_runtime(library: bytes | None) -> None:
    """`library` is the content of msvcp140.dll. With an old one, Quadrants crashes as it loads."""
    if library is None:
        has = "is missing"
    else:
        minor, major = struct.unpack_from("<HH", library, library.rindex(_VERSION_MARK) + len(_VERSION_MARK))
        if (major, minor) >= _LEAST_RUNTIME:
            return
        has = f"is too old ({major}.{minor})"
    raise SpindriftError(
        f"The Microsoft Visual C++ Redistributable {has}. Install it from https://aka.ms/vs/17/release/vc_redist.x64.exe"
    )


def gather_small_allocations(memory: Any) -> int:
    """Make all small allocations land in one window of addresses, and no large ones, and return where it starts.

    LLVM aborts if a kernel's sections lie 4 GB apart, as they do when each falls into another hole between arrays. So
    the holes are plugged, and the window is divided by posts between which no large array fits. None of
    this takes memory.
    """
    window, address = memory.reserve(None, _WINDOW), _GRAIN
    while region := memory.region(address):
        end, is_free = region
        start = -(-address // _GRAIN) * _GRAIN
        if is_free and 0 < end - start < _REACH:
            memory.reserve(start, end - start)
        address = end
    memory.release(window)
    for post in range(window, window + _WINDOW, _GAP):
        memory.reserve(post, _GRAIN)
    return window


def plug_new_holes(memory: Any, window: int) -> None:
    """Call it before a kernel is loaded. What is older than the window leaves a hole outside it when it is freed."""
    for _ in range(_MOST_STRAYS):
        if window <= (probe := memory.reserve(None, _GRAIN)) < window + _WINDOW:
            memory.release(probe)
            break


if sys.platform == "win32":
    _kernel = ctypes.WinDLL("kernel32")
    _kernel.VirtualAlloc.restype = ctypes.c_void_p

    class _AddressSpace:
        def reserve(self, address: int | None, size: int) -> int:
            return _kernel.VirtualAlloc(ctypes.c_void_p(address), ctypes.c_size_t(size), _RESERVE, _NO_ACCESS) or 0

        def release(self, address: int) -> None:
            _kernel.VirtualFree(ctypes.c_void_p(address), ctypes.c_size_t(0), _RELEASE)

        def region(self, address: int) -> tuple[int, bool] | None:
            """Its end, and whether it is free."""
            about = ctypes.create_string_buffer(48)
            if not _kernel.VirtualQuery(ctypes.c_void_p(address), about, ctypes.c_size_t(len(about))):
                return None
            start, size, state = struct.unpack("<Q16xQI12x", about)
            return start + size, state == _FREE

    def _runtime_library() -> bytes | None:
        path = ctypes.create_unicode_buffer(32_768)
        with suppress(OSError):
            _kernel.GetModuleFileNameW(ctypes.c_void_p(ctypes.WinDLL("msvcp140.dll")._handle), path, len(path))
            return Path(path.value).read_bytes()
        return None

    @cache
    def load_quadrants(*, for_cpu: bool) -> None:
        check_runtime(_runtime_library())
        window = gather_small_allocations(_AddressSpace()) if for_cpu else 0
        # Quadrants' C++ takes paths as bytes in the C library's code page, and only UTF-8 can spell every name.
        locale.setlocale(locale.LC_CTYPE, ".UTF8")
        import quadrants as qd
        from quadrants.lang._fast_caching.python_side_cache import PythonSideCache

        qd._lib.core.set_lib_dir(str(Path(qd.__path__[0], "_lib", "runtime")).encode())
        for name in ("store", "try_load"):
            setattr(PythonSideCache, name, partialmethod(_patient, getattr(PythonSideCache, name)))
        if window:
            _keep_kernels_in(window)

    def _keep_kernels_in(window: int) -> None:
        from quadrants.lang.kernel import Kernel

        launch, loaded = Kernel.launch_kernel, set()

        def launch_in_window(own: Any, key: Any, *arguments: Any, **named: Any) -> Any:
            if (own, key) not in loaded:
                loaded.add((own, key))
                plug_new_holes(_AddressSpace(), window)
            return launch(own, key, *arguments, **named)

        Kernel.launch_kernel = launch_in_window
        plug_new_holes(_AddressSpace(), window)

    def _patient(own: Any, method: Any, *arguments: Any) -> Any:
        return patiently(partial(method, own, *arguments))

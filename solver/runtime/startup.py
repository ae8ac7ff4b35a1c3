"""Starting Quadrants on a device, and saying what went wrong there."""

import atexit
import hashlib
import importlib
import inspect
import io
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from .. import __version__
from ..errors import DeviceError, InputError, OutOfMemory, SpindriftError
from . import libraries, lookahead, timing
from .cuda import Copier
from .drivers import Device, threads

QUADRANTS_VERSION = (1, 3, 3)
_VISIBLE = {"cuda": "CUDA_VISIBLE_DEVICES", "amdgpu": "HIP_VISIBLE_DEVICES"}
# Quadrants' fast reductions use an instruction that came with this compute capability.
_VOLTA = 70
# On Vulkan and Metal a failed allocation is only an assertion.
_NO_MEMORY = re.compile(
    r"out.of.*memory|bad_alloc|failed to allocate|allocation.* failed|allocate_memory", re.IGNORECASE
)


@dataclass(frozen=True)
class Started:
    label: str
    kernel_cache: Path
    check_bounds: bool


started: Started | None = None
"""What this process runs on. When that changes, all arrays are lost."""


def start_on(device: Device, kernel_cache: Path | None, *, memory: int = 0, check_bounds: bool = False) -> None:
    """For about `memory` bytes. The process must have been started with the variables of `needs`."""
    global started
    wanted = Started(device.label, cache_folder(device, kernel_cache), check_bounds)
    if wanted == started:
        return
    started = None
    lookahead.pending.clear()
    # QD_ARCH would swap the device behind our back.
    os.environ.pop("QD_ARCH", None)
    os.environ["ENABLE_QUADRANTS_HEADER_PRINT"] = "False"
    if variable := _VISIBLE.get(device.backend):
        visible = os.environ.get(variable)
        os.environ[variable] = visible.split(",")[device.index] if visible else str(device.index)
    if sys.platform == "win32":
        from .windows import load_quadrants

        load_quadrants(for_cpu=device.is_cpu)
    qd = _import_quadrants()
    if qd.__version__ != QUADRANTS_VERSION:
        has, needed = (".".join(map(str, version)) for version in (qd.__version__, QUADRANTS_VERSION))
        raise SpindriftError(f"Spindrift needs Quadrants {needed}, but {qd.__path__[0]} holds {has}")
    if device.backend == "vulkan":
        qd._lib.core.set_vulkan_visible_device(str(device.index))
    with redirect_stdout(io.StringIO()):
        qd.init(
            arch=getattr(qd, device.backend),
            enable_fallback=False,
            offline_cache_file_path=str(wanted.kernel_cache),
            cpu_max_num_threads=threads(),
            # Only old drivers take this in advance.
            device_memory_GB=min(max(2**30, 1.5 * memory), 0.9 * device.free_memory or 2**30) / 2**30,
            make_thread_local=not 0 < device.capability < _VOLTA,
            cfg_optimization=not device.is_cpu,
            debug=check_bounds,
            log_level=qd.ERROR,
        )
    # Compiled kernels reach the disk when Quadrants is reset.
    atexit.register(qd.reset)
    from . import kernels

    kernels.largest_array, kernels.copier = device.largest_array, Copier() if device.backend == "cuda" else None
    timing.end_of_stage = qd.sync if os.environ.get(timing.EXACT_VARIABLE) else None
    lookahead.is_on = not (device.is_cpu or timing.end_of_stage)
    started = wanted


def _import_quadrants() -> Any:
    """Half of its time would go to `inspect`, searching all modules for that of each of its functions. It would also
    load any PyTorch that is installed, which takes seconds, and which fails without that search."""
    if hides_torch := "torch" not in sys.modules:
        os.environ["QD_ENABLE_TORCH"], sys.modules["torch"] = "0", None  # type: ignore[assignment]
    search, inspect.getmodule = inspect.getmodule, lambda *_: None
    try:
        return importlib.import_module("quadrants")
    finally:
        inspect.getmodule = search
        if hides_torch:
            del sys.modules["torch"]


def needs(backend: str, kernel_cache: Path | None) -> dict[str, str]:
    """The variables that this process would have had to start with, to run on a backend."""
    # Quadrants reads and writes its cache in Python's default encoding.
    text = {"PYTHONUTF8": "1"} if sys.platform == "win32" and not sys.flags.utf8_mode else {}
    return text | libraries.search_path(backend, _cache_root(kernel_cache))


def _cache_root(given: Path | None) -> Path:
    named = os.environ.get("SPINDRIFT_KERNEL_CACHE") or given
    return Path(named or Path.home() / ".cache" / "spindrift" / "kernels").absolute()


def check_cache(given: Path | None) -> None:
    """Quadrants writes to its cache even when it only reads a kernel."""
    root = _cache_root(given)
    try:
        root.mkdir(parents=True, exist_ok=True)
        (root / ".writable").touch()
    except OSError as error:
        cure = "Give another folder with --kernel-cache or SPINDRIFT_KERNEL_CACHE"
        raise InputError(f"Cannot write to the kernel cache {root}: {error.strerror}. {cure}") from error


def cache_folder(device: Device, given: Path | None) -> Path:
    """Quadrants notices neither an edited constant nor another GPU, so each source and model has its own folder."""
    model = () if device.is_cpu else (device.backend, device.name.partition(" #")[0], device.capability)
    return _cache_root(given) / hashlib.sha256(_source_digest() + repr(model).encode()).hexdigest()[:16]


@cache
def _source_digest() -> bytes:
    digest = hashlib.sha256(f"{sys.version} {__version__}".encode())
    for path in sorted(Path(__file__).parent.parent.rglob("*.py")):
        if re.search(rb"^import quadrants", source := path.read_bytes(), re.MULTILINE):
            digest.update(source)
    return digest.digest()


@contextmanager
def diagnosed() -> Iterator[None]:
    """Turn what Quadrants raises into an error that names the cause."""
    try:
        yield
    except MemoryError as error:
        raise SpindriftError("This machine has run out of memory. Lower the resolution") from error
    except RuntimeError as error:
        text = str(error).strip() or "no reason was given"
        if _NO_MEMORY.search(text):
            raise OutOfMemory from error
        place_in_source = r"^\[.*?@\d+\] *"
        raise DeviceError(f"failed ({re.sub(place_in_source, '', text.splitlines()[0])})") from error

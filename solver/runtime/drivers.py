"""Asking each driver for its GPUs. Quadrants tells neither their names nor their memory, nor a GPU from software."""

import ctypes
import os
import platform
import struct
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from ctypes import byref, c_int, c_size_t, c_uint32, c_uint64, c_void_p
from dataclasses import dataclass, replace
from typing import Any

from ..errors import DeviceError
from ..scene.limits import MAX_ARRAY_BYTES
from .libraries import load
from .memory import physical_memory

BACKENDS = {"cuda": "CUDA", "metal": "Metal", "amdgpu": "AMD", "vulkan": "Vulkan"}
"""The best first."""
KINDS = ("discrete", "integrated", "virtual", "software")
"""The best first."""

# Byte offsets have 32 bits in Quadrants' shaders, one of them the sign.
_SHADER_ARRAY_BYTES = 2**31 - 1
_NO_DEVICE = 100


@dataclass(frozen=True)
class Device:
    backend: str
    name: str
    """A second GPU of the same model ends in "#2"."""
    memory: int
    free_memory: int
    kind: str = ""
    driver: str = ""
    index: int = 0
    """Among its driver's devices."""
    capability: int = 0
    """CUDA's compute capability, as 89 for 8.9."""
    largest_array: int = MAX_ARRAY_BYTES

    @property
    def is_cpu(self) -> bool:
        return self.backend == "cpu"

    @property
    def label(self) -> str:
        return f"{BACKENDS.get(self.backend, 'CPU')} ({self.name})"


def threads() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def cpu() -> Device:
    """All of the memory counts as free, since the system makes room."""
    return Device("cpu", f"{threads()} thread{'s' * (threads() > 1)}", physical_memory(), physical_memory())


def list_gpus(backend: str, _caller: object = None) -> list[Device]:
    """It starts the driver, so call it in a process of its own."""
    found = list(_LISTERS[backend](load(backend)))
    twins = [[other.name for other in found[:place]].count(gpu.name) for place, gpu in enumerate(found)]
    return [replace(gpu, name=f"{gpu.name} #{n + 1}") if n else gpu for gpu, n in zip(found, twins, strict=True)]


def checked(status: int) -> None:
    if status:
        raise DeviceError(f"has a driver that fails with error {status}")


def _number(function: Any, *arguments: Any) -> int:
    """The result of a driver's function that writes it to its first argument."""
    result = c_int()
    checked(function(byref(result), *arguments))
    return result.value


def _text(function: Any, *arguments: Any) -> str:
    result = ctypes.create_string_buffer(256)
    checked(function(result, len(result), *arguments))
    return result.value.decode(errors="replace")


def _memory(function: Any) -> tuple[int, int]:
    """Total and free. A GPU that is too full to be opened has none."""
    free, total = c_size_t(), c_size_t()
    function(byref(free), byref(total))
    return total.value, free.value


def _cuda(cuda: Any) -> Iterator[Device]:
    if (status := cuda.cuInit(0)) == _NO_DEVICE:
        return
    checked(status)
    major, minor = divmod(_number(cuda.cuDriverGetVersion), 1000)
    driver = f"{_nvidia_release()} CUDA {major}.{minor // 10}".strip()
    is_integrated, major_capability, minor_capability = 18, 75, 76
    for index in range(_number(cuda.cuDeviceGetCount)):
        handle, context = _number(cuda.cuDeviceGet, index), c_void_p()
        integrated, tens, units = (
            _number(cuda.cuDeviceGetAttribute, attribute, handle)
            for attribute in (is_integrated, major_capability, minor_capability)
        )
        cuda.cuDevicePrimaryCtxRetain(byref(context), handle)
        cuda.cuCtxSetCurrent(context)
        name, memory = _text(cuda.cuDeviceGetName, handle), _memory(cuda.cuMemGetInfo_v2)
        yield Device("cuda", name, *memory, KINDS[integrated], driver, index, 10 * tens + units)


def _nvidia_release() -> str:
    """Such as "580.65.06,". CUDA itself gives only the version of its interface, which many releases share."""
    with suppress(OSError, DeviceError):
        library = ctypes.CDLL("nvml.dll" if sys.platform == "win32" else "libnvidia-ml.so.1")
        checked(library.nvmlInit_v2())
        return _text(library.nvmlSystemGetDriverVersion) + ","
    return ""


def _amdgpu(hip: Any) -> Iterator[Device]:
    count, is_integrated = c_int(), 16
    if (status := hip.hipGetDeviceCount(byref(count))) != _NO_DEVICE:
        checked(status)
    for index in range(count.value):
        hip.hipSetDevice(index)
        kind = KINDS[_number(hip.hipDeviceGetAttribute, is_integrated, index)]
        driver = f"HIP {_number(hip.hipDriverGetVersion)}"
        yield Device("amdgpu", _text(hip.hipDeviceGetName, index), *_memory(hip.hipMemGetInfo), kind, driver, index)


def _metal(_library: Any) -> Iterator[Device]:
    """Apple's chips have one GPU, which may use about two thirds of the machine's memory."""
    chip = subprocess.check_output(["/usr/sbin/sysctl", "-n", "machdep.cpu.brand_string"], text=True).strip()
    memory, driver = physical_memory() * 2 // 3, f"macOS {platform.mac_ver()[0]}"
    yield Device("metal", chip, memory, memory, "integrated", driver, largest_array=_SHADER_ARRAY_BYTES)


_VULKAN_1_1, _VULKAN_1_2 = 1 << 22 | 1 << 12, 1 << 22 | 2 << 12
_VULKAN_KINDS = {1: "integrated", 2: "discrete", 4: "software"}
_INCOMPATIBLE_DRIVER, _INITIALIZATION_FAILED = -9, -3
_PROPERTIES, _DRIVER, _MEMORY, _BUDGET = 1000059001, 1000196000, 1000059006, 1000237000


def _vulkan(vulkan: Any) -> Iterator[Device]:
    instance, count = c_void_p(), c_uint32()
    application = (c_uint32 * 12)(*[0] * 11, _VULKAN_1_1)
    request = (c_uint64 * 8)(1, 0, 0, ctypes.addressof(application))
    status = vulkan.vkCreateInstance(request, None, byref(instance))
    status = status or vulkan.vkEnumeratePhysicalDevices(instance, byref(count), None)
    if status in (_INCOMPATIBLE_DRIVER, _INITIALIZATION_FAILED):
        return
    checked(status)
    handles = (c_void_p * count.value)()
    vulkan.vkEnumeratePhysicalDevices(instance, byref(count), handles)
    for index, handle in enumerate(map(c_void_p, handles)):
        properties, driver = _vulkan_query(vulkan.vkGetPhysicalDeviceProperties2, handle, _PROPERTIES, _DRIVER)
        api, version, _, _, kind = struct.unpack_from("5I", properties)
        name, release = (text.partition(b"\0")[0].decode(errors="replace") for text in (properties[20:], driver[260:]))
        features = (c_uint32 * 55)()
        vulkan.vkGetPhysicalDeviceFeatures(handle, features)
        # Without 64-bit addresses Quadrants binds each array as a storage buffer, whose range may be shorter.
        has_addresses, buffer_range = api >= _VULKAN_1_2 and features[40], struct.unpack_from("I", properties, 324)[0]
        largest = _SHADER_ARRAY_BYTES if has_addresses else min(buffer_range, _SHADER_ARRAY_BYTES)
        kind = _VULKAN_KINDS.get(kind, "virtual")
        memory = _vulkan_memory(vulkan, handle)
        yield Device("vulkan", name, *memory, kind, release or f"{version:#x}", index, largest_array=largest)


def _vulkan_query(function: Any, handle: c_void_p, kind: int, extension: int) -> tuple[bytes, bytes]:
    """A structure and the one chained to it, without their headers. One that the driver does not know stays zero."""
    second = (c_uint64 * 256)(extension)
    first = (c_uint64 * 256)(kind, ctypes.addressof(second))
    function(handle, first)
    return bytes(first)[16:], bytes(second)[16:]


def _vulkan_memory(vulkan: Any, handle: c_void_p) -> tuple[int, int]:
    """Total and free, of the largest heap that is the device's own: Quadrants puts arrays in no other."""
    memory, budget = _vulkan_query(vulkan.vkGetPhysicalDeviceMemoryProperties2, handle, _MEMORY, _BUDGET)
    heaps = zip(struct.iter_unpack("QI4x", memory[264:520]), struct.unpack_from("16Q", budget), strict=True)
    return max((size, free or size) for (size, flags), free in heaps if flags & 1)


_LISTERS: dict[str, Callable[[Any], Iterator[Device]]] = {
    "cuda": _cuda,
    "metal": _metal,
    "amdgpu": _amdgpu,
    "vulkan": _vulkan,
}

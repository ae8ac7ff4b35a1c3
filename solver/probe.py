"""Tries one GPU in a process of its own, because a bad driver can hang or crash rather than fail.

Run as a script with a device's name. The last line that it prints is a JSON object.
"""

import ctypes
import json
import sys
from typing import Any

LIBRARIES = {
    "cuda": {"linux": "libcuda.so.1", "win32": "nvcuda.dll"},
    "amdgpu": {"linux": "libamdhip64.so"},
    "metal": {"darwin": "/System/Library/Frameworks/Metal.framework/Metal"},
    "vulkan": {"linux": "libvulkan.so.1", "win32": "vulkan-1.dll"},
}
_VULKAN_CPU = 4
_VULKAN_RANK = {2: 3, 1: 2, 3: 1}  # discrete, integrated, virtual


def vulkan_devices() -> list[tuple[int, str]]:
    """The type and name of each Vulkan device. Quadrants does not tell a software driver from a GPU."""
    vulkan = ctypes.CDLL(LIBRARIES["vulkan"][sys.platform])
    instance, count = ctypes.c_void_p(), ctypes.c_uint32()
    create_info = (ctypes.c_uint64 * 8)(1)
    if vulkan.vkCreateInstance(create_info, None, ctypes.byref(instance)):
        return []
    vulkan.vkEnumeratePhysicalDevices(instance, ctypes.byref(count), None)
    handles = (ctypes.c_void_p * count.value)()
    vulkan.vkEnumeratePhysicalDevices(instance, ctypes.byref(count), handles)
    devices = []
    for handle in handles:
        properties = (ctypes.c_uint32 * 512)()
        vulkan.vkGetPhysicalDeviceProperties(ctypes.c_void_p(handle), properties)
        devices.append((properties[4], ctypes.string_at(ctypes.addressof(properties) + 20).decode(errors="replace")))
    return devices


def probe(device: str, software_counts: bool) -> dict[str, Any]:
    found: dict[str, Any] = {"detail": "", "index": None}
    if device == "vulkan":
        usable = [entry for entry in enumerate(vulkan_devices()) if software_counts or entry[1][0] != _VULKAN_CPU]
        if not usable:
            return {"error": "no GPU has a Vulkan driver"}
        found["index"], (_, found["detail"]) = max(usable, key=lambda entry: _VULKAN_RANK.get(entry[1][0], 0))

    import quadrants as qd

    select(found["index"])
    qd.init(arch=getattr(qd, device), enable_fallback=False, offline_cache=False)
    values = qd.ndarray(qd.i32, 64)
    values.fill(3)
    return found if values.to_numpy().sum() == 3 * 64 else {"error": "it computes wrong results"}


def select(vulkan_index: int | None) -> None:
    import quadrants as qd

    if vulkan_index is not None:
        qd._lib.core.set_vulkan_visible_device(str(vulkan_index))


if __name__ == "__main__":
    print(json.dumps(probe(sys.argv[1], software_counts=sys.argv[2] == "named")))

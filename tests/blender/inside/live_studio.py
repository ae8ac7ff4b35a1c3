"""Watching and stirring live mode in a real window. Generators yield seconds for Blender to handle events."""

import struct
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from bpy_extras.view3d_utils import location_3d_to_region_2d
from mathutils import Euler
from studio import module


def window() -> Any:
    return bpy.context.window_manager.windows[0]


def area(kind: str = "VIEW_3D") -> Any:
    return next(area for area in window().screen.areas if area.type == kind)


def region() -> Any:
    return next(region for region in area().regions if region.type == "WINDOW")


def in_viewport() -> Any:
    return bpy.context.temp_override(window=window(), area=area(), region=region())


def session() -> Any:
    return module("addon.live.running").current


def fluid() -> Any:
    return session().fluid


def wait(condition: Callable[[], Any]) -> Iterator[float]:
    deadline = time.monotonic() + 380
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        yield 0.01


def frames(count: int) -> Iterator[float]:
    """Until that many more have come."""
    for _ in range(count):
        latest = fluid()
        yield from wait(lambda latest=latest: not session() or fluid() is not latest)
        assert session(), module("addon.bakes.baking").errors


def clear() -> None:
    module("addon.live.running").stop()
    for obj in list(bpy.data.objects):
        bpy.data.objects.remove(obj)


def look(at: Any, distance: float, tilt: float = 90, turn: float = 0, perspective: str = "PERSP") -> None:
    view = area().spaces.active.region_3d
    view.view_location, view.view_distance, view.view_perspective = at, distance, perspective
    view.view_rotation = Euler(np.radians([tilt, 0, turn])).to_quaternion()


def start(domain: Any, resolution: int = 0, count: int = 3) -> Iterator[float]:
    bpy.context.view_layer.objects.active, options = domain, domain.spindrift.domain
    options.device, options.live.use_auto_resolution, options.live.resolution = "CPU", not resolution, resolution
    with in_viewport():
        assert bpy.ops.spindrift.live("INVOKE_DEFAULT") == {"FINISHED"}
    yield from frames(count)


def pixel_of(point: Any) -> tuple[int, int]:
    x, y = location_3d_to_region_2d(region(), area().spaces.active.region_3d, point)
    return round(region().x + x), round(region().y + y)


def mouse(kind: str, value: str, point: Any) -> None:
    x, y = pixel_of(point)
    window().event_simulate(kind, value, x=x, y=y)


def drag(path: Any) -> Iterator[float]:
    """Through points in the world, one in each frame."""
    for _ in range(2):
        mouse("MOUSEMOVE", "NOTHING", path[0])
        yield 0.05
    mouse("LEFTMOUSE", "PRESS", path[0])
    for point in path:
        mouse("MOUSEMOVE", "NOTHING", point)
        yield from frames(1)
    mouse("LEFTMOUSE", "RELEASE", path[-1])
    yield from frames(2)


class Screen:
    """What the X server shows, with the bottom row first. Blender's own screenshots are black under Xvfb."""

    def __init__(self, folder: str, name: str = "") -> None:
        dump = (Path(folder) / "Xvfb_screen0").read_bytes()
        header = struct.unpack(">25I", dump[:100])
        pixels = np.frombuffer(dump, np.uint8, offset=header[0] + 12 * header[19]).reshape(header[5], header[4], 4)
        self.rgb = pixels[::-1, :, 2::-1].astype(float)
        if name:
            opaque = np.pad(pixels[..., 2::-1], ((0, 0), (0, 0), (0, 1)), constant_values=255)
            module("solver.cache.png").write_png(Path(folder) / f"{name}.png", opaque)

    def around(self, point: Any, reach: int = 3) -> np.ndarray:
        x, y = pixel_of(point)
        return self.rgb[y - reach : y + reach + 1, x - reach : x + reach + 1].reshape(-1, 3)

    def at(self, point: Any) -> np.ndarray:
        return self.around(point).mean(axis=0)


def drawn() -> Iterator[float]:
    """Until the screen shows the latest change."""
    draws: list[None] = []
    handle = bpy.types.SpaceView3D.draw_handler_add(draws.append, (None,), "WINDOW", "POST_PIXEL")
    for count in (1, 2):
        area().tag_redraw()
        yield from wait(lambda count=count: len(draws) >= count)
    bpy.types.SpaceView3D.draw_handler_remove(handle, "WINDOW")

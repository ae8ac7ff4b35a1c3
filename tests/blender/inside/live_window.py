"""Live mode in a real window: the fluid's state, and what the screen shows of it."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from live_studio import Screen, area, clear, drag, drawn, fluid, frames, in_viewport, look, session, start, wait, window
from studio import EXTENSION, bake, cube, module, tank


def _is_blue(colour: np.ndarray) -> bool:
    return colour[2] > colour[0] + 25


def _is_red(colour: np.ndarray) -> bool:
    return colour[0] > colour[2] + 60


def _red_block(name: str, role: str, at: Any, size: Any) -> Any:
    block = cube(name, role, at, size)
    block.color, area().spaces.active.shading.color_type = (1, 0, 0, 1), "OBJECT"
    return block


def _pool(folder: str) -> Any:
    """A 1 m tank with 37 cm of water, seen from the front."""
    clear()
    cube("Water", "EMITTER", (0, 0, 0.1875), (1, 1, 0.375))
    look((0, 0, 0.4), 2.6)
    domain = tank(250)
    domain.spindrift.domain.cache_directory = folder
    return domain


def _positions() -> np.ndarray:
    return fluid().arrays["positions"]


def _tool() -> str:
    return window().workspace.tools.from_space_view3d_mode("OBJECT").idname


def liquid(folder: str) -> Iterator[float]:
    domain = _pool(folder)
    _red_block("Post", "NONE", (0.3, -0.7, 0.3), (0.1, 0.1, 0.6))
    _red_block("Sunk", "NONE", (-0.25, -0.35, 0.2), (0.2, 0.2, 0.2))
    paddle = cube("Paddle", "COLLIDER", (-0.75, 0, 0.5), (0.3, 1.2, 1.2))
    paddle.display_type = "WIRE"
    yield from drawn()
    dry = Screen(folder)
    yield from start(domain, 16)
    yield from drawn()
    screen, process = Screen(folder, "liquid_still"), session().link.process
    assert len(_positions()) == 8 * 16 * 16 * 6 and fluid().values["top_speed"] < 0.05
    assert _is_blue(screen.at((0.05, -0.5, 0.2))) and not _is_blue(screen.at((0.05, -0.5, 0.6)))
    assert screen.at((0.3, -0.75, 0.2))[1:].max() < 45, "the post hides the water"
    sunk = screen.at((-0.25, -0.45, 0.2))
    assert sunk[0] > screen.at((0.05, -0.5, 0.2))[0] + 20 and sunk[2] > dry.at((-0.25, -0.45, 0.2))[2] + 10
    corner = np.s_[area().y + 10 : area().y + 100, 70:250]
    assert (screen.rgb[corner].min(axis=2) > 200).sum() > (dry.rgb[corner].min(axis=2) > 200).sum() + 300, "the overlay"

    assert _tool() == "spindrift.stir_tool"
    yield from drag(np.linspace((0.0, -0.5, 0.12), (0.05, -0.5, 0.42), 5))
    Screen(folder, "liquid_stirred")
    assert fluid().values["top_speed"] > 0.3 and _positions()[:, 2].max() > 0.42

    frame, paddle.location.x = fluid().values["frame"], -0.35
    yield from frames(7)
    assert len(_positions()) == 8 * 16 * 16 * 6 and _positions()[:, 0].min() > -0.21, "the paddle has pushed the water"
    height, domain.spindrift.domain.use_scene_gravity = _positions()[:, 2].mean(), False
    domain.spindrift.domain.gravity, domain.spindrift.domain.liquid.viscosity = (0, 0, 30), 1.0
    yield from frames(6)
    assert _positions()[:, 2].mean() > height + 0.15
    assert fluid().values["frame"] >= frame + 13 and session().link.process is process, "nothing has restarted"

    domain.spindrift.domain.walls.x_min = "WRAP"
    yield from wait(lambda: "wraps" in session().problem)
    domain.spindrift.domain.walls.x_min = "AUTO"
    yield from frames(2)
    assert not session().problem
    with in_viewport():
        bpy.ops.spindrift.live("INVOKE_DEFAULT")
    yield from drawn()
    assert not session() and _tool() == "builtin.select_box" and not _is_blue(Screen(folder).at((0.05, -0.5, 0.9)))
    assert not list(Path(folder).glob("Tank*")), "nothing has entered the cache folder"


def baked_particles(folder: str) -> Iterator[float]:
    domain = _pool(folder)
    bpy.data.objects["Water"].location.z, options = 0.8, domain.spindrift.domain
    options.frame_end, options.output.particles, options.output.surface = 9, True, False
    bake(domain)
    options.live.show_baked = True
    assert options.result.hide_get()
    for frame, wet, dry in ((1, 0.85, 0.15), (9, 0.25, 0.85)):
        bpy.context.scene.frame_set(frame)
        yield from drawn()
        screen = Screen(folder, f"baked_{frame}")
        assert _is_blue(screen.at((0.1, -0.5, wet))) and not _is_blue(screen.at((0.1, -0.5, dry)))
    options.live.show_baked = False
    assert not options.result.hide_get()


def _dye_near(point: Any) -> float:
    """The highest density within two voxels of a point."""
    content = fluid().arrays["content"][..., 0]
    place = (np.linalg.inv(fluid().values["to_world"]) @ [*point, 1])[2::-1] * content.shape
    near = content[tuple(slice(max(int(at) - 2, 0), max(int(at) + 3, 0)) for at in place)]
    return float(near.max(initial=0))


def smoke(folder: str) -> Iterator[float]:
    clear()
    vent = cube("Vent", "EMITTER", (-0.3, 0, 0.15), (0.25, 0.25, 0.2))
    _red_block("Post", "NONE", (-0.36, -0.6, 0.15), (0.05, 0.05, 0.3))
    domain = tank(250)
    domain.spindrift.domain.solver, vent.spindrift.emitter.mode = "GAS", "INFLOW"
    domain.spindrift.domain.live.use_own_color, domain.spindrift.domain.live.color = True, (0, 0.1, 1)
    domain.spindrift.domain.live.radius = 2
    look((0, 0, 0.5), 2.2, perspective="ORTHO")
    yield from drawn()
    clean = Screen(folder)
    yield from start(domain)
    yield from drawn()
    screen = Screen(folder, "smoke_rising")
    assert fluid().values["kind"] == "volume" and _dye_near((-0.3, 0, 0.2)) > 0.5 and not _dye_near((0.3, 0, 0.7))
    assert screen.at((-0.24, 0, 0.2)).min() > clean.at((-0.24, 0, 0.2)).max() + 25, "white smoke"
    assert _is_red(screen.at((-0.36, 0, 0.2))), "the post hides the smoke"

    yield from drag(np.linspace((0.1, 0, 0.7), (0.3, 0, 0.7), 4))
    assert _dye_near((0.3, 0, 0.7)) > 0.2 and _is_blue(Screen(folder, "smoke_stirred").at((0.3, 0, 0.7)))
    vent.location.x = 0.3
    yield from frames(8)
    assert _dye_near((0.3, 0, 0.15)) > 0.5, "the emitter has moved"


def _add_canvas(folder: str) -> Any:
    """3.2 m by 1.8 m."""
    clear()
    with in_viewport():
        bpy.ops.spindrift.quick_canvas()
    look((0, 0, 0), 4.5, perspective="ORTHO")
    domain = bpy.context.view_layer.objects.active
    domain.spindrift.domain.resolution, domain.spindrift.domain.cache_directory = 96, folder
    return domain


def canvas(folder: str) -> Iterator[float]:
    domain = _add_canvas(folder)
    options = domain.spindrift.domain
    yield from start(domain, 96)
    assert _dye_near((-0.95, 0, 0)) > 0.5, "it starts with a splat"
    options.live.use_auto_splats, options.live.radius, options.frame_end = False, 2.5, 20
    with in_viewport():
        bpy.ops.spindrift.live_record()
    yield from wait(lambda: session().take)
    yield from drag([(1.1, 0, 0.45)])
    yield from frames(1)
    ink = np.abs(Screen(folder, "canvas_dot").around((1.1, 0, 0.45), 40) - (247, 245, 237)).max(axis=1) > 60
    height, width = (np.ptp(places) for places in np.nonzero(ink.reshape(81, 81)))
    assert 25 < width < 75 and abs(width - height) <= 0.12 * width, "a round dot on white paper"
    yield from drag(np.linspace((0.2, 0, -0.5), (1.0, 0, -0.5), 4))
    assert _dye_near((0.7, 0, -0.5)) > 0.3
    yield from wait(lambda: session().take is None)
    live = fluid()
    assert options.live.recorded_frames == 19 == live.values["frame"]
    yield from drawn()
    Screen(folder, "canvas_painted")
    module("addon.live.running").stop()

    # The strokes are part of the file.
    bpy.ops.wm.save_as_mainfile(filepath=f"{folder}/canvas.blend")
    bpy.ops.wm.open_mainfile(filepath=f"{folder}/canvas.blend", load_ui=False)
    baked = bpy.data.images.load(str(bake(bpy.data.objects["Canvas"]) / "image_0020.png"))
    pixels = np.array(baked.pixels).reshape(54, 96, 4)
    density, colour = live.arrays["content"][0, ..., 0], live.arrays["colour"][0, ..., :3]
    dye = np.minimum(colour / np.maximum(density[..., None], 1e-9), 1)
    shown = module("solver.scene.shading").shade_image(density, 0 * density, dye) / 255
    assert pixels[..., 3].mean() > 0.03 and np.abs(pixels - shown)[..., 3].max() < 0.02
    assert np.abs(pixels - shown)[density > 0.05].max() < 0.02

    # Solid view shows the bake, once Blender has compiled its shader for that.
    bpy.context.scene.frame_set(20)
    yield from wait(lambda: np.ptp(Screen(folder).around((1.1, 0, 0.45), 8), axis=1).mean() > 60)
    paper = bpy.data.objects["Canvas Result"].active_material.node_tree.nodes["Paper"]
    assert min(paper.inputs["Color"].default_value) > 0.8

    bpy.ops.spindrift.export_video(filepath=f"{folder}/canvas")
    clip = bpy.data.movieclips.load(f"{folder}/canvas.mp4")
    assert (clip.frame_duration, *clip.size) == (20, 96, 54) and len(bpy.data.scenes) == 1
    movie = bpy.data.images.load(f"{folder}/canvas.mp4")
    assert np.abs(np.array(movie.pixels[:3]) - (0.97, 0.96, 0.93)).max() < 0.03, "the paper"

    assert not module("addon.bakes.status").of_bake(bpy.context, bpy.data.objects["Canvas"]).is_outdated
    bpy.ops.spindrift.clear_strokes()
    bpy.context.view_layer.update()
    assert module("addon.bakes.status").of_bake(bpy.context, bpy.data.objects["Canvas"]).is_outdated


def _traces() -> Any:
    handlers = {
        name: len(found) for name in dir(bpy.app.handlers) if type(found := getattr(bpy.app.handlers, name)) is list
    }
    pipes = [path for path in Path("/proc/self/fd").iterdir() if path.is_fifo()]
    return handlers, threading.active_count(), len(pipes), _tool()


def _undo() -> None:
    with in_viewport():
        bpy.ops.ed.undo_push()
        bpy.data.objects["Canvas"].location.z += 0.1
        bpy.ops.ed.undo_push()
        bpy.ops.ed.undo()


def _delete() -> None:
    with in_viewport():
        bpy.ops.object.delete()


def _disable_and_enable() -> None:
    process = session().link.process
    bpy.ops.preferences.addon_disable(module=EXTENSION)
    assert process.poll() is not None and not hasattr(bpy.types, "SPINDRIFT_PT_live")
    assert not any("spindrift" in handler.__module__ for handler in bpy.app.handlers.depsgraph_update_post)
    bpy.ops.preferences.addon_enable(module=EXTENSION)


_ENDINGS: dict[str, Callable[[], Any]] = {
    "undo": _undo,
    "load": lambda: bpy.ops.wm.read_homefile(use_empty=True, load_ui=False),
    "delete": _delete,
    "kill": lambda: os.kill(session().link.process.pid, signal.SIGKILL),
    "disable": _disable_and_enable,
}


def ends_cleanly(folder: str, cause: str) -> Iterator[float]:
    domain, link = _add_canvas(folder), module("addon.live.link")
    yield from wait(lambda: not bpy.app.timers.is_registered(link.reap))
    before, uid = _traces(), domain.session_uid
    yield from start(domain, 16, count=1)
    yield from drawn()
    process = session().link.process
    assert _traces() != before
    _ENDINGS[cause]()
    yield from wait(lambda: not session() and not bpy.app.timers.is_registered(link.reap))
    yield from drawn()
    assert process.returncode == (-signal.SIGKILL if cause == "kill" else 0)
    assert _traces() == before and not bpy.app.timers.is_registered(module("addon.live.running").tick)
    assert ("was killed" in module("addon.bakes.baking").errors.get(uid, "")) == (cause == "kill")
    assert not module("addon.live.view.viewport")._stages

"""The time that live mode takes from Blender's main thread, drawing aside. It needs no window."""

import time
from typing import Any

import bpy
import numpy as np
from studio import cube, module, tank

# The solver, the resolution and the depth, for the benchmark's numbers of particles and cells.
_KINDS = {"liquid": ("FLIP", 20, 1), "smoke": ("GAS", 30, 1), "canvas": ("GAS", 256, 0)}


def _measure(domain: Any, resolution: int, frames: int) -> float:
    """While the mouse stirs and an object is dragged."""
    running, drain = module("addon.live.running"), cube("Drain", "OUTFLOW", (0.3, 0, 0.8), (0.1, 0.1, 0.1))
    live = domain.spindrift.domain.live
    live.use_auto_resolution, live.resolution = False, resolution
    session, spent, done = running.start(bpy.context.scene, bpy.context.view_layer, domain), 0.0, 0
    ahead, latest = np.array([0.0, 1.0, 0.0]), None
    while done < frames + 2:
        if session.fluid is not latest:
            latest, done = session.fluid, done + 1
            drain.location.z = 0.8 + 0.1 * np.sin(done / 5)
            ray = module("addon.live.pointer").Ray(np.array([0.2 * np.sin(done / 5), -3, 0.2]), ahead, ahead)
            (session.pointer.move if done > 1 else session.pointer.press)(ray)
            bpy.context.view_layer.update()
        start = time.thread_time()
        pause = running.tick()
        spent += (time.thread_time() - start) * (done > 2)
        assert pause is not None, module("addon.bakes.baking").errors
        time.sleep(pause)
    assert session.pointer.has_stirred
    running.shut_down()
    return 1000 * spent / frames


def milliseconds_a_frame(*kinds: str) -> dict[str, float]:
    found = {}
    for kind in kinds:
        bpy.ops.wm.read_homefile(use_empty=True)
        cube("Source", "EMITTER", (0, 0, 0.15), (1, 1, 0.3)).spindrift.emitter.temperature = 0
        domain = tank(250)
        domain.spindrift.domain.solver, resolution, domain.scale.y = _KINDS[kind]
        if kind == "canvas":
            domain.spindrift.domain.live.look = "INK"
        found[kind] = _measure(domain, resolution, frames=24)
    return found

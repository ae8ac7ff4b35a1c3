"""How fast live mode is. Run nothing else meanwhile.

    python scripts/live_benchmark.py [DEVICE]

The solver's side is timed through its pipes, as Blender sees it, with each frame asked for once the last has come.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import blenders
import build_extension
import numpy as np
from spindrift.apps.live import strokes, wire
from spindrift.apps.live.brushes import LOOKS, Brush, Splats
from spindrift.scene.motion import affine
from spindrift.scene.shapes import box_mesh, sphere_mesh

FPS = 24
FRAMES = 120
_STIRRER = Brush(radius=0.1, speed=1.0)


def shape(key: str, mesh: tuple[np.ndarray, np.ndarray], centre: Any) -> dict[str, np.ndarray]:
    """A request's arrays for an object."""
    return {f"{key} vertices": mesh[0], f"{key} triangles": mesh[1], f"{key} matrix": affine(np.eye(3), centre)}


def _circling(frame: int, height: float) -> np.ndarray:
    """The mouse goes round once in two seconds."""
    angles = np.pi * np.array([frame, frame + 1]) / FPS
    path = np.column_stack([0.15 * np.cos(angles), 0.15 * np.sin(angles), [height] * 2])
    return _STIRRER.drag(frame, FPS, path)


@dataclass(frozen=True)
class Case:
    label: str
    scene: dict[str, Any]
    objects: dict[str, Any]
    arrays: dict[str, np.ndarray]
    strokes: Callable[[int], np.ndarray]

    def opening(self, device: str) -> wire.Message:
        scene = {**self.scene, "fps": FPS, "domain": self.scene["domain"] | {"device": device}}
        values = {"scene": scene, "objects": self.objects, "resolution": scene["domain"]["resolution"]}
        return wire.Message(values, self.arrays)


def _canvas() -> Case:
    domain, look = {"solver": "gas", "min": [0, 0, 0], "max": [1, 1, 0], "resolution": 256}, LOOKS["INK"]
    splats = Splats(strokes.half_sides(domain), FPS)
    walls = dict.fromkeys(("x_min", "x_max", "y_min", "y_max"), "closed")
    scene = {"domain": domain | {"walls": walls}, "gas": look.gas_table(1.0)}
    return Case("A canvas of 256²", scene, {}, {}, lambda frame: splats.idle(look.brush, frame))


def _smoke() -> Case:
    scene = {"domain": {"solver": "gas", "min": [0, 0, 0], "max": [2, 2, 4], "resolution": 48}}
    vent = shape("vent", sphere_mesh(0.25), (1, 1, 0.4))
    objects = {"vent": ("emitter", {"mode": "inflow"})}
    return Case("Smoke on 24×24×48 cells", scene, objects, vent, lambda frame: _circling(frame, 0.0))


def _liquid(solver: str) -> Case:
    """A column of 10×16×16 cells collapses, and is stirred."""
    scene = {"domain": {"solver": solver, "min": [0, 0, 0], "max": [4, 2, 2.5], "resolution": 32}}
    column = shape("column", box_mesh(np.array([1.25, 2, 2])), (0.625, 1, 1))
    objects: dict[str, Any] = {"column": ("emitter", {})}
    return Case(f"{solver.upper()} with 20,480 particles", scene, objects, column, lambda frame: _circling(frame, -0.2))


CASES = {"canvas": _canvas(), "smoke": _smoke(), "flip": _liquid("flip"), "sph": _liquid("sph")}


def frames_per_second(case: Case, device: str = "cpu") -> tuple[float, float]:
    """Over five seconds of fluid, and in the slowest of them."""
    command = [sys.executable, "-m", "spindrift.apps.live"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:

        def ask(request: wire.Message) -> float:
            wire.send(process.stdin, request)
            while (answer := wire.receive(process.stdout)) and "status" in answer.values:
                pass
            if not answer or "error" in answer.values:
                sys.exit(answer.values["error"] if answer else "The live solver has ended")
            return time.perf_counter()

        ask(case.opening(device))
        # The first answer after the opening waits for the kernels.
        times = np.array([ask(wire.Message({}, {"strokes": case.strokes(frame)})) for frame in range(FRAMES + 1)])
    return FRAMES / (times[-1] - times[0]), FPS / (times[FPS:] - times[:-FPS]).max()


def solver_side(device: str = "cpu") -> None:
    for case in CASES.values():
        mean, slowest = frames_per_second(case, device)
        print(f"  {case.label}: {mean:.1f} frames a second, {slowest:.1f} in the slowest second", flush=True)


def main_thread() -> None:
    """Our Python in Blender's main thread, drawing aside, while the mouse stirs and an object is dragged."""
    platform = "linux-arm64" if blenders.EMULATED else "linux-x64"
    with tempfile.TemporaryDirectory() as scratch:
        archive = build_extension.build(platform, Path(scratch), min_blender="4.3.0")
        environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
        blender, inside = (
            [*blenders.inside("desktop"), "blender", "--background"],
            blenders.CHECKOUT / "tests/blender/inside",
        )
        calls = [
            ["studio.install", [str(archive), ""]],
            ["live_timing.milliseconds_a_frame", ["liquid", "smoke", "canvas"]],
        ]
        output = subprocess.run(
            [*blender, "--python", str(inside / "serve.py")],
            input="".join(f"{json.dumps(call)}\n" for call in calls),
            env=environment | {"BLENDER_USER_RESOURCES": scratch},
            capture_output=True,
            text=True,
            check=True,
        ).stdout
    found, error = json.JSONDecoder().raw_decode(output.rpartition("@reply ")[2])[0]
    if error:
        sys.exit(error)
    for kind, milliseconds in found.items():
        print(f"  Blender's main thread, {kind}: {milliseconds:.1f} ms a frame")


if __name__ == "__main__":
    solver_side(*sys.argv[1:2])
    main_thread()

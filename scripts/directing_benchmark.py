"""What the controls of docs/directing.md cost, for scripts/benchmark.py."""

import json
import subprocess
import sys
import time
from itertools import product
from pathlib import Path

import numpy as np
from bench import Bench, Scene, stage_seconds
from plyfile import PlyData, PlyElement

_FRAMES = 24


def _pour(solver: str) -> Scene:
    """A tap runs into a pool in a box of 1 m³, or a plume rises there."""
    domain = {"solver": solver, "min": [0, 0, 0], "max": [1, 1, 1], "resolution": 64}
    tap = {"name": "Tap", "sphere": {"center": [0.3, 0.5, 0.35], "radius": 0.08}, "mode": "inflow"}
    pool = [] if solver == "gas" else [{"box": {"min": [0, 0, 0], "max": [1, 1, 0.2]}}]
    return {"frames": [1, _FRAMES], "domain": domain, "emitter": [tap | {"velocity": [1, 0, 0]}, *pool]}


def _variants(bench: Bench, scene: Scene) -> dict[str, Scene]:
    (tap, *rest), domain = scene["emitter"], scene["domain"]
    turn, ball = np.linspace(0, 3 * np.pi, 90), {"sphere": {"center": [0.6, 0.5, 0.6], "radius": 0.2}}
    helix = np.column_stack([0.5 - 0.2 * np.cos(turn), 0.5 + 0.2 * np.sin(turn), 0.35 + 0.05 * turn])
    sheet = bench.folder() / "sheet.ply"
    corners = [(0.2, 0.4, 0.4, 0), (0.4, 0.4, 0.4, 1), (0.4, 0.6, 0.4, 1), (0.2, 0.6, 0.4, 0)]
    vertices = np.array(corners, [(name, "f4") for name in ("x", "y", "z", "paint")])
    faces = np.array([((0, 1, 2),), ((0, 2, 3),)], [("vertex_indices", "i4", 3)])
    PlyData([PlyElement.describe(vertices, "vertex"), PlyElement.describe(faces, "face")]).write(sheet)
    moving = tap | {"keys": [{"frame": 1, "position": [0, 0, 0]}, {"frame": _FRAMES, "position": [0.4, 0, 0]}]}
    emitters = {
        "weight": {"mesh": str(sheet), "mode": "inflow", "velocity": [0, 0, 1], "weight": "paint"},
        "normal speed and spread": tap | {"normal_speed": 0.5, "spread": 20, "velocity_space": "local"},
        "keep": moving | {"mode": "keep"},
    }
    keys = [{"frame": 1, "viscosity": 1e-4}, {"frame": _FRAMES, "viscosity": 1e-3}]
    found: dict[str, Scene] = {name: {"emitter": [emitter, *rest]} for name, emitter in emitters.items()} | {
        "curve guide": {"guide": [{"points": helix.tolist(), "radius": 0.1, "speed": 1.0}]},
        "shape guide": {"guide": [{"type": "shape", **ball}]},
        "force in a region": {"region": [{"name": "Ball", **ball}], "force": [{"type": "vortex", "inside": "Ball"}]},
        "follow": {"domain": domain | {"follow": "Tap"}, "emitter": [moving, *rest]},
        "a second of pre-roll": {"domain": domain | {"preroll": 1.0}},
        "10,000 tracers": {"tracers": {"rate": 10_000}},
    }
    if domain["solver"] == "gas":
        return found | {"keyed viscosity": {"gas": {"keys": keys}}}
    return found | {
        "rate": {"emitter": [tap | {"rate": 20}, *rest]},
        "velocity grid": {"output": {"velocity_grid": True}},
    }


def directing(bench: Bench) -> None:
    """A second with each control on, over the same with all off. Most of them also change what the fluid does."""
    for solver in ("flip", "gas"):
        scene, plain = _pour(solver), 0.0
        for name, tables in {"all off": {}, **_variants(bench, scene)}.items():
            bench.spindrift(scene | tables | {"frames": [1, 3]})
            cost, stats = bench.spindrift(scene | tables)
            plain, substeps = plain or cost.seconds, sum(entry["substeps"] for entry in stats)
            print(f"  {solver}, {name}: {cost.seconds:.1f} s, {cost.seconds / plain:.2f}×, {substeps} substeps")


def _write_clouds(folder: Path, *, are_new: bool) -> None:
    random, count = np.random.default_rng(0), 100_000
    columns = [(name, "f4") for name in ("x", "y", "z", "vx", "vy", "vz", "radius", "id")]
    for frame in range(7):
        if are_new or not frame:
            places, ways = random.uniform(0.25, 0.75, (count, 3)), random.normal(0, 1 / 128 / 3**0.5, (count, 3))
        places, ids = places + ways, are_new * frame * count + np.arange(count)
        rows = np.column_stack([places, 24 * ways, np.full(count, 0.25 / 128), ids]).astype("f4")
        PlyData([PlyElement.describe(rows.view(columns).ravel(), "vertex")]).write(folder / f"{frame}.ply")


def points(bench: Bench) -> None:
    """100,000 points at resolution 128, half a cell wide and moving a cell a frame: lasting, or new in each frame."""
    for solver, are_new in product(("flip", "gas"), (False, True)):
        _write_clouds(folder := bench.folder(), are_new=are_new)
        scene = _pour(solver) | {"frames": [1, 6], "emitter": [{"points": str(folder / "#.ply"), "mode": "inflow"}]}
        scene["domain"]["resolution"] = 128
        bench.spindrift(scene | {"frames": [1, 2]})
        stats = bench.spindrift(scene)[1][2:]
        stages = stage_seconds(stats)
        # Reading the points belongs to no stage, so all the time outside the stages counts against them.
        solve = stages.total() - sum(stages[name] for name in ("emit", "geometry", "surface", "output"))
        rest = sum(entry["seconds"] for entry in stats) - solve - stages["surface"] - stages["output"]
        name = f"{solver}, {'new' if are_new else 'lasting'}"
        print(f"  {name}: {1000 * rest / len(stats):.0f} ms a frame, {rest / solve:.2f}× the solve")


def retiming(bench: Bench) -> None:
    """The time for a frame of a retimed bake and of a loop, over that for a simulated one."""
    for solver in ("flip", "gas"):
        folder = bench.folder()
        (folder / "scene.json").write_text(json.dumps(_pour(solver)))
        commands = {
            "bake": (_FRAMES, ["scene.json", "--quiet", "--device", bench.options.device]),
            "retime": (4 * _FRAMES - 3, ["bake1", "--speed", "0.25"]),
            "loop": (12, ["bake1", "--start", "7", "--length", "12", "--overlap", "6"]),
        }
        each = {}
        for name, (frames, words) in commands.items():
            for attempt in range(2):
                start, command = time.perf_counter(), [sys.executable, "-m", "spindrift", name, *words]
                subprocess.run([*command, "-o", f"{name}{attempt}"], cwd=folder, check=True, capture_output=True)
                each[name] = (time.perf_counter() - start) / frames
            print(f"  {solver}, {name}: {1000 * each[name]:.0f} ms a frame, {each[name] / each['bake']:.2f}×")

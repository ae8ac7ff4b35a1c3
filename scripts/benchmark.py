"""Whole bakes with default settings, side by side with Mantaflow on this machine. Run nothing else meanwhile.

    python scripts/benchmark.py [CASE ...] [--device NAME] [--resolution N] [--without-mantaflow]

Spindrift is timed as a process, from start to exit. For Mantaflow only the bake itself counts.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
import tomllib
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import blenders
import numpy as np
import numpy_fluids
from spindrift.cache.folder import BakeFolder
from spindrift.scene.recording import RecordingWriter

Scene = dict[str, Any]


@dataclass(frozen=True)
class Cost:
    seconds: float
    memory: float
    disk: float

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.memory / 1e6:.0f} MB of memory, {self.disk / 1e6:.0f} MB on disk"


@dataclass(frozen=True)
class Bench:
    scratch: Path
    options: argparse.Namespace

    def example(self, name: str) -> Scene:
        scene = tomllib.loads((blenders.CHECKOUT / "examples" / f"{name}.toml").read_text(encoding="utf-8"))
        scene["domain"]["resolution"] = self.options.resolution or scene["domain"]["resolution"]
        return scene

    def folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def spindrift(self, scene: Scene, kernels: str = "kernels") -> tuple[Cost, list[dict[str, Any]]]:
        path, output = self.folder() / "scene.json", self.folder()
        path.write_text(json.dumps(scene))
        command = [sys.executable, "-m", "spindrift", "bake", str(path), "-o", str(output), "--quiet"]
        os.environ["SPINDRIFT_KERNEL_CACHE"] = str(self.scratch / kernels)
        return _measure([*command, "--device", self.options.device], output), BakeFolder(output).read_stats()

    def warm(self, scene: Scene) -> tuple[Cost, list[dict[str, Any]]]:
        """Bake with the kernels already compiled, and print where the time went."""
        self.spindrift({**scene, "frames": [1, 3]})
        cost, stats = self.spindrift(scene)
        stages = _stage_seconds(stats).most_common()
        print(f"  Spindrift on {stats[0]['device']}: {cost}, {sum(entry['substeps'] for entry in stats)} substeps")
        print("  " + ", ".join(f"{stage} {seconds / cost.seconds:.0%}" for stage, seconds in stages))
        return cost, stats

    def race(self, scene: Scene) -> None:
        ours, _ = self.warm(scene)
        if not self.options.without_mantaflow:
            output, script = self.folder(), blenders.CHECKOUT / "scripts" / "mantaflow.py"
            blender = [*blenders.inside("mantaflow"), "blender", "--background", "--python-exit-code", "1"]
            cost = _measure([*blender, "--python", str(script), "--", json.dumps(scene), str(output)], output)
            theirs = Cost(json.loads((output / "seconds.json").read_text()), cost.memory, cost.disk)
            print(f"  Mantaflow: {theirs}")
            print(f"  {theirs.seconds / ours.seconds:.1f}× as fast, in {ours.memory / theirs.memory:.2f}× the memory")


def _stage_seconds(stats: list[dict[str, Any]]) -> Counter[str]:
    return sum((Counter(entry["stages"]) for entry in stats), Counter())


def _measure(command: list[str], output: Path) -> Cost:
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    if status:
        sys.exit(f"{command[0]} failed")
    disk = sum(path.stat().st_size for path in output.rglob("*") if path.name != "checkpoint.npz")
    return Cost(seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024), disk)


def start_up(bench: Bench) -> None:
    """Time to the first simulated frame, exit included."""
    scene = {**bench.example("dam_break"), "frames": [1, 2]}
    cold, warm = (bench.spindrift(scene, "kernels")[0].seconds for _ in range(2))
    first = bench.spindrift({**scene, "frames": [1, 1]})[0].seconds
    print(f"  Two frames: {cold:.1f} s with nothing compiled, then {warm:.1f} s. One frame: {first:.1f} s")


def dam_break(bench: Bench) -> None:
    bench.race(bench.example("dam_break"))


def _wobbling_ball(rings: int, frames: range, folder: Path) -> Scene:
    """A collider of 2 × rings² triangles, 0.8 m across, over which waves run."""
    polar, around = np.meshgrid(np.linspace(0, np.pi, rings + 1), np.arange(rings) / rings * 2 * np.pi, indexing="ij")
    sine = np.sin(polar).round(12)
    directions = np.stack([sine * np.cos(around), sine * np.sin(around), np.cos(polar)], axis=-1).reshape(-1, 3)
    here = np.arange(rings * rings).reshape(rings, rings)
    a, b = here.ravel(), np.roll(here, -1, axis=1).ravel()
    triangles = np.vstack([np.column_stack([a, a + rings, b]), np.column_stack([b, a + rings, b + rings])])
    writer = RecordingWriter(folder / "ball")
    for frame in frames:
        radius = 0.4 + 0.06 * np.sin(directions @ [5, 3, 4] + 0.4 * frame)
        writer.add(frame, np.eye(4), (directions * radius[:, None] + [2.6, 1.0, 0.45], triangles))
    writer.close()
    return {"recording": str(folder / "ball")}


def deforming(bench: Bench) -> None:
    """The dam break against a deforming collider of 50 thousand triangles."""
    scene = {**bench.example("dam_break"), "collider": [_wobbling_ball(159, range(1, 50), bench.folder())]}
    cost, stats = bench.warm(scene)
    stages = _stage_seconds(stats)
    print(f"  Geometry and collisions take {(stages['geometry'] + stages['collide']) / cost.seconds:.0%} of the time")


def dense(bench: Bench) -> None:
    """Two frames of the dam break with a still collider of a million triangles."""
    bench.warm(
        {**bench.example("dam_break"), "frames": [1, 2], "collider": [_wobbling_ball(708, range(1), bench.folder())]}
    )


def plume(bench: Bench) -> None:
    bench.race(bench.example("plume"))


def canvas(bench: Bench) -> None:
    """A flat domain of 512² cells with coloured dye at that resolution, against Stable Fluids in plain NumPy."""
    jet = {
        "sphere": {"center": [0.5, 0.15, 0], "radius": 0.05},
        "mode": "inflow",
        "velocity": [0, 0.15, 0],
        "color": [1, 0.3, 0.1],
    }
    domain = {"solver": "gas", "min": [0, 0, 0], "max": [1, 1, 0], "resolution": 512}
    scene = {"frames": [1, 120], "domain": domain, "emitter": [jet]}
    theirs = numpy_fluids.seconds_per_step(512)
    print(f"  NumPy with 30 Jacobi sweeps: {1000 * theirs:.0f} ms a step")
    for detail in (1, 2):
        stats = bench.warm({**scene, "gas": {"detail": detail}})[1][2:]
        stages = _stage_seconds(stats)
        ours = (stages.total() - stages["output"]) / sum(entry["substeps"] for entry in stats)
        residual = max(entry["pressure_residual"] for entry in stats)
        print(f"  Detail {detail}: {1000 * ours:.0f} ms a step, {theirs / ours:.1f}× as fast, residual {residual:.0e}")


CASES: dict[str, Callable[[Bench], None]] = {
    case.__name__: case for case in (start_up, dam_break, deforming, dense, plume, canvas)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--resolution", type=int)
    parser.add_argument("--without-mantaflow", action="store_true")
    options = parser.parse_args()
    if unknown := set(options.cases) - set(CASES):
        parser.error(f"unknown case {', '.join(sorted(unknown))}")
    with tempfile.TemporaryDirectory() as scratch:
        for name, case in CASES.items():
            if name in options.cases or not options.cases:
                print(name, flush=True)
                case(Bench(Path(scratch), options))


if __name__ == "__main__":
    main()

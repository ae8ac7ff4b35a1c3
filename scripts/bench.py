"""Running and measuring whole bakes, for scripts/benchmark.py."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
import tomllib
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import blenders
from spindrift.cache.folder import BakeFolder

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
        """Bake twice, since some kernels are first needed late, and print where the time went."""
        self.spindrift(scene)
        cost, stats = self.spindrift(scene)
        stages = stage_seconds(stats).most_common()
        print(f"  Spindrift on {stats[0]['device']}: {cost}, {sum(entry['substeps'] for entry in stats)} substeps")
        print("  " + ", ".join(f"{stage} {seconds / cost.seconds:.0%}" for stage, seconds in stages))
        return cost, stats

    def race(self, scene: Scene) -> None:
        ours, _ = self.warm(scene)
        if not self.options.without_mantaflow:
            output, script = self.folder(), blenders.CHECKOUT / "scripts" / "mantaflow.py"
            blender = [*blenders.inside("mantaflow"), "blender", "--background", "--python-exit-code", "1"]
            cost = _measure([*blender, "--python", str(script), "--", json.dumps(scene), str(output)], output)
            results = json.loads((output / "results.json").read_text())
            theirs = Cost(results["seconds"], cost.memory, cost.disk)
            print(f"  Mantaflow: {theirs}" + (f", {results['height']:.2f} m high" if "height" in results else ""))
            print(f"  {theirs.seconds / ours.seconds:.1f}× as fast, in {ours.memory / theirs.memory:.2f}× the memory")


def stage_seconds(stats: list[dict[str, Any]]) -> Counter[str]:
    return sum((Counter(entry["stages"]) for entry in stats), Counter())


def _measure(command: list[str], output: Path) -> Cost:
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    if status:
        sys.exit(f"{command[0]} failed")
    disk = sum(path.stat().st_size for path in output.rglob("*") if not path.name.startswith("checkpoint"))
    return Cost(seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024), disk)

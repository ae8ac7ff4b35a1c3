"""The one command for whoever has a GPU. It needs no network, ends within eight minutes, and writes one report.

    python scripts/gpu_check.py [-o REPORT.md] [--devices cuda vulkan] [--resolutions 128 256] [--minutes 8]
                                [--scenes NAME ...] [--exact-stages]

First it compares FLIP, SPH and gas with the CPU, on scenes that use every kernel. Then it bakes both benchmark scenes.
The report is saved after each step. The exit status is 1 if a device was wrong, failed or could not be compared.
"""

import argparse
import json
import os
import platform
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from statistics import fmean
from threading import Event
from typing import Any

import spindrift
from spindrift.cache.folder import BakeFolder
from spindrift.devices import choice, doctor
from spindrift.runtime import drivers, endings, startup
from spindrift.runtime.timing import EXACT_VARIABLE
from validation import tour

_SCRIPTS = Path(__file__).resolve().parent
_BENCHMARKS = ("dam_break", "plume")
# Of the time, what the comparison may take. It is mostly compiling.
_COMPARING = 0.5
# The first frames load kernels.
_WARM_UP = 3
_SECONDS_TO_STOP = 8


class Report:
    def __init__(self, path: Path) -> None:
        self.path, self.has_fault = path, False
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(b"")

    def add(self, *lines: str, is_fault: bool = False) -> None:
        self.has_fault |= is_fault
        with self.path.open("a", encoding="utf-8") as file:
            for stream in (file, sys.stdout):
                print(*lines, sep="\n", file=stream, flush=True)


class Child:
    """A Python whose output goes to a file."""

    def __init__(self, log: Path, *arguments: str, **variables: str) -> None:
        self._log, self._kills = log, endings.memory_kills()
        with log.open("wb") as file:
            command, environment = [sys.executable, *arguments], os.environ | variables | {"PYTHONUTF8": "1"}
            self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=file, stderr=file, env=environment)

    def output(self) -> str:
        return self._log.read_text("utf-8", errors="replace")

    def end_by(self, deadline: float, grace: float = 0.0) -> str:
        """Returns why it failed, if it did before then."""
        with suppress(subprocess.TimeoutExpired):
            status = self.process.wait(max(deadline - time.monotonic(), 0))
            return endings.ending(status, self.output(), self._kills) if status else ""
        with suppress(subprocess.TimeoutExpired):
            self.process.communicate(timeout=grace)
        self.process.kill()
        return ""


def list_devices(report: Report, wanted: list[str]) -> list[str]:
    """Returns the wanted backends that have a device."""
    gpus, faults = choice.find_gpus(drivers.BACKENDS, Event())
    wanted = wanted or list(dict.fromkeys(gpu.backend for gpu in gpus if gpu.kind != "software"))
    report.add(f"# Spindrift {spindrift.__version__} on {platform.platform()}, Python {platform.python_version()}", "")
    report.add(*(f"- {device.label}: {doctor.details(device)}" for device in (drivers.cpu(), *gpus)))
    for backend, fault in faults.items():
        report.add(f"- {drivers.BACKENDS[backend]} {fault}", is_fault=True)
    present = [backend for backend in wanted if any(gpu.backend == backend for gpu in gpus)]
    for missing in [backend for backend in wanted if backend not in present] or ["any driver"] * (not present):
        report.add(f"- No GPU was found for {missing}", is_fault=True)
    return present


def _results(children: list[Child]) -> dict[str, Any]:
    lines = (line for child in children for line in child.output().split("\n")[:-1])
    found = (json.loads(line) for line in lines if line.startswith('{"scene"'))
    return {one["scene"]: one["measures"] for one in found}


def _shares(scenes: list[str], devices: int) -> list[list[str]]:
    """The scenes for each process of a device. One compiles on one core, so with enough each solver gets its own."""
    solvers = {scene: tour.SCENES[scene]["domain"]["solver"] for scene in scenes}
    kinds = list(dict.fromkeys(solvers.values()))
    if drivers.threads() < devices * len(kinds):
        return [list(solvers)]
    return [[scene for scene in solvers if solvers[scene] == kind] for kind in kinds]


def compare(report: Report, backends: list[str], scenes: list[str], scratch: Path, deadline: float) -> None:
    """All devices compile and run at once, since nothing here is timed."""
    report.add("", "## Against the CPU", "")
    children = {
        name: [
            Child(scratch / f"{name}{k}.log", str(_SCRIPTS / "tour.py"), name, *share, **startup.needs(name, None))
            for k, share in enumerate(_shares(scenes, 1 + len(backends)))
        ]
        for name in ("cpu", *backends)
    }
    everyone = [(name, child) for name, own in children.items() for child in own]
    waiting = [(backend, scene) for scene in scenes for backend in backends]
    is_running = True
    while is_running:
        time.sleep(0.5)
        is_running = time.monotonic() < deadline and any(child.process.poll() is None for _, child in everyone)
        results = {name: _results(own) for name, own in children.items()}
        for backend, scene in [pair for pair in waiting if pair[1] in results[pair[0]].keys() & results["cpu"].keys()]:
            waiting.remove((backend, scene))
            wrong = tour.differences(results[backend][scene], results["cpu"][scene])
            report.add(
                f"- {backend}, {scene}: {'WRONG: ' + '; '.join(wrong) if wrong else 'agrees'}", is_fault=bool(wrong)
            )
    for name, child in everyone:
        if failure := child.end_by(deadline):
            report.add(f"- {name} FAILED: it {failure}", "", "```", child.output()[-3000:], "```", is_fault=True)
    for backend in backends:
        if left := [scene for own, scene in waiting if own == backend]:
            report.add(f"- {backend}, not compared: {', '.join(left)}", is_fault=len(left) == len(scenes))


def benchmark(report: Report, backend: str, name: str, resolution: int, scratch: Path, deadline: float) -> None:
    """A bake that runs out of time is stopped, and its finished frames count."""
    title, scene = f"| {backend} | {name} | {resolution} |", _SCRIPTS.parent / "examples" / f"{name}.toml"
    if deadline - time.monotonic() < 1.5 * _SECONDS_TO_STOP:
        report.add(f"{title} | | | no time was left |")
        return
    with tempfile.TemporaryDirectory(dir=scratch, ignore_cleanup_errors=True) as path:
        folder, options = BakeFolder(Path(path)), [f"--device={backend}", f"--resolution={resolution}"]
        arguments = ["-m", "spindrift", "bake", str(scene), "-o", path, "--quiet", "--stop-on-eof", *options]
        child = Child(scratch / "bake.log", *arguments)
        if failure := child.end_by(deadline - _SECONDS_TO_STOP, _SECONDS_TO_STOP):
            report.add(f"{title} | | | FAILED: it {failure} |", is_fault=True)
            return
        stats = folder.read_stats()[_WARM_UP:]
        if not stats:
            report.add(f"{title} | | | too few frames in the time |")
            return
        first, last = stats[0]["frame"], stats[-1]["frame"]
        start, end = (folder.frame_files(frame)[0].stat().st_mtime for frame in (first - 1, last))
    stages = sum((Counter(entry["stages"]) for entry in stats), Counter[str]()).most_common()
    by_stage = ", ".join(f"{stage} {1000 * seconds / len(stats):.1f}" for stage, seconds in stages)
    substeps = fmean(entry["substeps"] for entry in stats)
    report.add(f"{title} {first} to {last} | {len(stats) / (end - start):.3g} | {substeps:.1f} | {by_stage} |")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("-o", "--output", type=Path, default=Path("gpu_report.md"), metavar="REPORT")
    parser.add_argument("--devices", nargs="+", choices=drivers.BACKENDS, default=[], help="default: all with a GPU")
    parser.add_argument("--resolutions", nargs="+", type=int, default=[128, 256], metavar="N")
    parser.add_argument("--scenes", nargs="+", choices=tour.SCENES, default=[*tour.SCENES], help="those to compare")
    parser.add_argument("--minutes", type=float, default=8)
    parser.add_argument("--exact-stages", action="store_true", help="wait for the GPU after each, which slows it")
    options = parser.parse_args()
    start, seconds = time.monotonic(), 60 * options.minutes - 5
    report = Report(options.output)
    if backends := list_devices(report, options.devices):
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            compare(report, backends, options.scenes, Path(scratch), start + _COMPARING * seconds)
            os.environ[EXACT_VARIABLE] = "1" * options.exact_stages
            caveat = "" if options.exact_stages else ", and a wait for the GPU may count to a later one"
            report.add(
                "", "## Benchmarks", "", f"Frames a second include the files. Stages are in ms a frame{caveat}.", ""
            )
            report.add("| Device | Scene | Resolution | Frames | A second | Substeps | Stages |", "|---" * 7 + "|")
            bakes = [(backend, name, n) for backend in backends for n in options.resolutions for name in _BENCHMARKS]
            for done, bake in enumerate(bakes):
                left = start + seconds - time.monotonic()
                # The earlier matter more, and most end early, so each may take twice its share.
                benchmark(report, *bake, Path(scratch), time.monotonic() + 2 * left / (len(bakes) - done + 1))
    report.add("", f"It took {time.monotonic() - start:.0f} s." + " SOMETHING FAILED." * report.has_fault)
    print(f"The report is in {report.path}")
    return int(report.has_fault)


if __name__ == "__main__":
    sys.exit(main())

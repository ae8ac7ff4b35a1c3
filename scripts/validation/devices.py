"""GPU code on a machine without a GPU: CUDA on gpu-lab's stand-in for the driver, and Vulkan on Mesa's software one."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import blenders

from . import tour

GPU_LAB = blenders.CHECKOUT.parent / "shared" / "gpu-lab" / "gpu-lab"
_SCRIPTS = blenders.CHECKOUT / "scripts"
# A union-find without locks: a thread may read any of the links that a cell has had, and all lead to its root.
_RACE_BY_DESIGN = tuple(f"read race in find_{what}" for what in ("sealed", "air", "vessels"))
# A GPU runs the same functions in a single kernel, and gathers what a CPU scatters.
_ONLY_ON_CPU = {
    f"linear.multigrid._{name}" for name in ("restrict_level", "prolong_level", "cycle_small_levels", "multiply_finest")
} | {"solvers.projection.p2g._clear", "solvers.projection.p2g._scatter"}
# CUDA's driver copies arrays itself.
_NOT_ON_CUDA = frozenset({"runtime.kernels._read_rows", "runtime.kernels._write_rows"})


def on_stand_in(capability: int, gigabytes: float = 24) -> list[str]:
    """The start of a command for which the device `cuda` works."""
    return [sys.executable, str(GPU_LAB), "run", f"--sm={capability}", f"--memory={gigabytes}", "--"]


def _run(*command: str | Path, **variables: str) -> subprocess.CompletedProcess[str]:
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | variables)
    if done.returncode:
        raise RuntimeError(done.stdout[-2000:] + done.stderr[-4000:])
    return done


def _lines(output: str) -> list[dict[str, Any]]:
    return [json.loads(line) for line in output.splitlines() if line.startswith('{"scene"')]


@cache
def _on_cpu() -> list[dict[str, Any]]:
    return _lines(_run(sys.executable, _SCRIPTS / "tour.py", "cpu").stdout)


def _judge(output: str, spared: frozenset[str] = frozenset()) -> dict[str, list[str]]:
    lines = _lines(output)
    differences = [
        f"{own['scene']}: {difference}"
        for own, expected in zip(lines, _on_cpu(), strict=True)
        for difference in tour.differences(own["measures"], expected["measures"])
    ]
    unreached = tour.all_kernels() - {name for line in lines for name in line["kernels"]} - _ONLY_ON_CPU - spared
    return {"differences": differences, "unreached": sorted(unreached)}


def cuda_faults(capability: int) -> dict[str, list[str]]:
    """By kind. A write race or a stray access raises."""
    done = _run(*on_stand_in(capability), sys.executable, _SCRIPTS / "tour.py", "cuda")
    findings = re.findall(r"^gpu-lab: (.* in .*)", done.stderr, re.MULTILINE)
    return _judge(done.stdout, _NOT_ON_CUDA) | {
        "races": [line for line in findings if not line.startswith(_RACE_BY_DESIGN)]
    }


def vulkan_faults() -> dict[str, list[str]]:
    """By kind, with the shaders that are invalid SPIR-V or cannot be translated for Metal."""
    with tempfile.TemporaryDirectory() as scratch:
        root = os.environ.get("SPINDRIFT_KERNEL_CACHE") or str(Path(scratch, "kernels"))
        done = _run(*blenders.vulkan_python(), _SCRIPTS / "tour.py", "vulkan", SPINDRIFT_KERNEL_CACHE=root)
        kernels = _lines(done.stdout)[0]["cache"]
        lab = shutil.copytree(GPU_LAB.parent, Path(scratch, "lab"), copy_function=shutil.copyfile) / GPU_LAB.name
        command = [*blenders.inside("spirv"), "python3", str(lab), "spirv", kernels]
        checked = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    print(checked.stdout.strip().splitlines()[-1])
    return _judge(done.stdout) | {"shaders": checked.stdout.splitlines() if checked.returncode else []}


def counted(find: Callable[[], dict[str, list[str]]]) -> dict[str, float]:
    faults = find()
    for line in (line for lines in faults.values() for line in lines):
        print(line)
    return {kind: len(lines) for kind, lines in faults.items()}


def vulkan_memory(solver: str, frames: int) -> dict[str, float]:
    done = _run(*blenders.vulkan_python(), _SCRIPTS / "memory_growth.py", "vulkan", solver, str(frames))
    return {"growth_mb": float(done.stdout.split()[-1])}

"""The solver's device and its process, as the add-on shows them."""

import os
from pathlib import Path
from unittest import mock

import bpy
from studio import BLOCK, Surface, bake, falling_block, module, near, preferences, record, refused, reset, start_bake


def test_variables_for_another_python_do_not_reach_the_solver(folder: Path) -> None:
    with mock.patch.dict(os.environ, PYTHONHOME=str(folder), PYTHONUTF8="0"):
        for python in ("", "python3"):
            environment = module("addon.bakes.process").solver_environment(python)
            assert "PYTHONHOME" not in environment and environment["PYTHONUTF8"] == "1"
        assert record(bake(falling_block(1)))["state"] == "done"


def test_the_gpu_of_the_preferences_reaches_the_solver(_folder: Path) -> None:
    domain = falling_block(1)
    domain.spindrift.domain.device = "AUTO"
    preferences().known_gpus = '["Chip", "Card"]'
    try:
        preferences().gpu = "Card"
        with refused("No GPU is called 'Card'"):
            bake(domain)
    finally:
        preferences().gpu = "BEST"
        preferences().known_gpus = "[]"
    assert record(bake(domain))["state"] == "done"


def lose_the_gpu(folder: str, variables: dict[str, str]) -> None:
    trigger, domain = reset(folder) / "trigger", falling_block(70)
    domain.spindrift.domain.device = "AUTO"
    with mock.patch.dict(os.environ, variables, FAULT="crash", FAULT_AFTER=str(trigger)):
        start_bake(domain)
    trigger.touch()
    module("addon.bakes.baking").wait(domain.session_uid)
    status = module("addon.bakes.status").of_bake(bpy.context, domain)
    assert status.record.state == "done" and not module("addon.bakes.status").error(domain, status)
    gpu, cpu = status.spans
    assert (gpu.first, gpu.device, gpu.last + 1, cpu.last) == (1, "CUDA (gpu-lab stand-in)", cpu.first, 70)
    assert cpu.device.startswith("CPU") and cpu.reason == f"{gpu.device} crashed (Aborted)"
    log = Path(domain.spindrift.domain.bake_directory, "solver.log").read_text()
    assert cpu.reason in log and f"{cpu.device} from frame {cpu.first}" in log
    for frame in (gpu.last, cpu.first):
        near(Surface(domain, frame).volume, BLOCK**3, 0.15 * BLOCK**3)

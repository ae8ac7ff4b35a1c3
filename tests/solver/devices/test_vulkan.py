"""The same kernels on Vulkan, through Mesa's software driver."""

import json
import subprocess
import sys

import blenders
import numpy as np
import pytest
from meshes import read_points
from spindrift.cache.folder import BakeFolder
from validation import devices
from validation.liquid import dam_break_scene
from validation.running import box

pytestmark = pytest.mark.slow


@pytest.fixture
def python():
    return [*blenders.vulkan_python(), "-m"]


def test_the_kernel_tests_pass_on_vulkan(python, monkeypatch):
    monkeypatch.setenv("SPINDRIFT_TEST_DEVICE", "vulkan")
    folders = ("runtime/test_launch.py", "grid/test_scan.py", "particles", "linear", "colliders/test_random_solids.py")
    files = (*folders, "solvers/gas/test_gas_kernels.py", "solvers/sph/test_sph_kernels.py")
    tests = [*(f"tests/solver/{name}" for name in files), "-q", "-p", "no:cacheprovider"]
    result = subprocess.run([*python, "pytest", *tests], cwd=blenders.CHECKOUT, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout


def test_vulkan_agrees_with_the_cpu(python, tmp_path, solver):
    # Few frames: threads sort particles in varying order, and by the eighth the CPU differs from itself.
    scene = {**dam_break_scene(24, 4), "output": {"particles": True}}
    scene["domain"]["solver"] = solver
    scene["emitter"].append(box([3, 0.8, 1.5], [3.4, 1.2, 1.6], mode="inflow"))
    scene["collider"].append(
        box([0.8, 0.5, 0.1], [0.8, 1.5, 1], keys=[{"frame": n, "rotation": [0, 0, 9 * n]} for n in (1, 8)])
    )
    scene["outflow"] = [box([0, 0, 0], [0.3, 0.3, 0.3])]
    (tmp_path / "scene.json").write_text(json.dumps(scene))
    for start, device in ((python, "vulkan"), ([sys.executable, "-m"], "cpu")):
        subprocess.run(
            [*start, "spindrift", "bake", "scene.json", "-o", device, "--device", device, "--quiet"],
            cwd=tmp_path,
            check=True,
        )
    assert "llvmpipe" in BakeFolder(tmp_path / "vulkan").read_record().device
    for name in ("particles_0004.ply", "surface_0004.ply"):
        vulkan, cpu = (read_points(tmp_path / device / name) for device in ("vulkan", "cpu"))
        assert len(vulkan) == pytest.approx(len(cpu), rel=0.01)
        assert np.hstack([vulkan.mean(0), vulkan.std(0)]) == pytest.approx(
            np.hstack([cpu.mean(0), cpu.std(0)]), abs=0.003
        )


@pytest.mark.usefixtures("gpu_lab")
def test_every_kernel_is_valid_spirv_and_agrees_with_the_cpu():
    assert devices.vulkan_faults() == {"differences": [], "unreached": [], "shaders": []}


def test_memory_stays_level_with_every_output_on():
    assert devices.vulkan_memory("flip", 80)["growth_mb"] < 5


def test_a_software_driver_is_no_gpu(python, tmp_path):
    bake = ["bake", blenders.CHECKOUT / "examples/dam_break.toml", "-o", tmp_path, "--resolution=8", "--frames=1-1"]
    result = subprocess.run([*python, "spindrift", *bake, "--quiet"], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    assert BakeFolder(tmp_path).read_record().device.startswith("CPU")

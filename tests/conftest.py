"""Kernel tests run on the device that SPINDRIFT_TEST_DEVICE names, by default the CPU.

There every index is checked, except in slow tests: the checks switch SIMD off and make them several times slower.
"""

import os
import shutil
import subprocess
from pathlib import Path
from unittest import mock

import pytest
from spindrift.devices import local as devices
from spindrift.runtime import startup
from validation import running
from validation.devices import GPU_LAB, on_stand_in

_LONGEST = ("test_cuda", "test_desktop", "test_live_window", "test_official", "test_shipped", "test_vulkan")


_STARTS = {}


def _start(name, check_bounds):
    if startup.started and _STARTS.get((name, check_bounds)) is startup.started:
        return
    # The checks are to see races too, however few cores there are.
    with mock.patch.object(startup, "threads", return_value=max(startup.threads(), 1 + check_bounds)):
        devices.start(name, check_bounds=check_bounds)
    _STARTS[name, check_bounds] = startup.started


def _is_slow(item):
    return item.get_closest_marker("slow") is not None


def pytest_configure():
    """With `pytest -n`, each process keeps to cores of its own. Kernels whose threads wait for a core are very slow."""
    if worker := os.environ.get("PYTEST_XDIST_WORKER"):
        cores, workers = sorted(os.sched_getaffinity(0)), int(os.environ["PYTEST_XDIST_WORKER_COUNT"])
        os.sched_setaffinity(0, cores[int(worker.removeprefix("gw")) % len(cores) :: workers])


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share a Blender, or the same compiled kernels, stay in one process."""
    for item in items:
        group = "checked" if "device" in item.fixturenames and not _is_slow(item) else item.path.stem
        group = "test_official" if group == "test_farm" else group
        item.add_marker(pytest.mark.xdist_group(group))
    # Long files go first, so that the processes end together.
    items.sort(key=lambda item: (item.path.stem not in _LONGEST, "device" in item.fixturenames and _is_slow(item)))


@pytest.fixture
def device(request):
    name = os.environ.get("SPINDRIFT_TEST_DEVICE", "cpu")
    _start(name, name == "cpu" and not _is_slow(request.node))
    return name


@pytest.fixture
def reference():
    if "SPINDRIFT_REFERENCE" not in os.environ:
        pytest.skip("SPINDRIFT_REFERENCE does not name a folder of published measurements")


@pytest.fixture(scope="session")
def gpu_lab():
    if not GPU_LAB.exists():
        pytest.skip(f"{GPU_LAB} is missing")


@pytest.fixture(scope="session")
def faulty_driver(gpu_lab, tmp_path_factory):
    """The folder of faulty_driver.c's library. As in a container, it has no name `libcuda.so`."""
    folder, source = tmp_path_factory.mktemp("driver"), Path(__file__).with_name("faulty_driver.c")
    searched = subprocess.check_output([*on_stand_in(61), "printenv", "LD_LIBRARY_PATH"], text=True)
    shutil.copy(Path(searched.strip().split(":")[0], "libcuda.so.1"), folder / "libstandin.so")
    linking = [f"-L{folder}", f"-Wl,-rpath,{folder}", "-Wl,--no-as-needed", "-lstandin", "-ldl"]
    subprocess.run(["gcc", "-std=c11", "-shared", "-fPIC", source, "-o", folder / "libcuda.so.1", *linking], check=True)
    return folder


@pytest.fixture(params=["flip", "sph"])
def solver(request):
    return request.param


@pytest.fixture
def tank(solver):
    """`validation.running.tank` for each liquid solver. SPH costs far more, so it gets 5/8 of the resolution."""

    def scene(size, resolution, frames, *, exact=False, domain=None, **tables):
        resolution = resolution if exact or solver == "flip" else max(resolution * 5 // 8, 10)
        return running.tank(size, resolution, frames, domain={"solver": solver, **(domain or {})}, **tables)

    return scene

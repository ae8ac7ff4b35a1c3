"""Choosing a device, holding a bake against it, and surviving it. No GPU and no stand-in is needed."""

import gc
import json
import os
import pickle
import subprocess
import sys
from pathlib import Path
from threading import Event

import misbehaving
import numpy as np
import pytest
import quadrants as qd
from blenders import CHECKOUT
from spindrift import checks
from spindrift.cache.folder import BakeFolder
from spindrift.cache.writer import FrameWriter
from spindrift.checks import check_job
from spindrift.devices import choice
from spindrift.devices.verdicts import Verdicts
from spindrift.errors import DeviceError, InputError, Mishap, OutOfMemory, SpindriftError, Stopped, Unstable
from spindrift.runtime import endings, kernels, memory, startup
from spindrift.runtime.drivers import Device
from spindrift.runtime.isolation import Caller, isolated
from spindrift.scene import estimates, limits
from spindrift.scene.frames import FrameOutputs
from spindrift.scene.job import Job
from spindrift.scene.load import parse_scene, read_scene
from validation.running import Run, box, last_of, tank

GB = 10**9
CHIP = Device("vulkan", "Intel Iris Xe", 16 * GB, 16 * GB, "integrated")
CARD = Device("cuda", "GeForce RTX 4060", 8 * GB, 7 * GB, "discrete", "580", capability=89)
TWIN = Device("cuda", "GeForce RTX 4060 #2", 8 * GB, 7 * GB, "discrete", "580", 1, 89)
CARD_BY_VULKAN = Device("vulkan", "GeForce RTX 4060", 8 * GB, 7 * GB, "discrete", largest_array=2**31 - 1)


def test_work_in_another_process_reports_and_returns_whatever_it_prints():
    reports = []
    assert isolated(misbehaving.chatter, Caller(report=reports.append), 60, {}) != os.getpid()
    assert reports == [0, 1, 2]


@pytest.mark.parametrize(
    ("work", "kind", "message"),
    [
        (misbehaving.refuse, InputError, "^no$"),
        (misbehaving.segfault, DeviceError, r"^crashed \(Segmentation fault\)$"),
        (misbehaving.bug, DeviceError, "ZeroDivisionError"),
    ],
)
def test_its_failure_has_the_true_cause(work, kind, message):
    with pytest.raises(kind, match=message):
        isolated(work, Caller(), 60, {})


def test_work_that_hangs_is_killed_and_slow_work_is_not():
    processes = []
    with pytest.raises(DeviceError, match="did not answer for 3 s"):
        isolated(misbehaving.hang, Caller(report=processes.append), 3, {})
    assert not Path(f"/proc/{processes[0]}").exists()
    assert isolated(misbehaving.plod, Caller(), 3, {}) == "done"


def test_a_stop_reaches_work_that_has_only_just_begun():
    stop = Event()
    stop.set()
    with pytest.raises(Stopped):
        isolated(misbehaving.plod, Caller(stop), 60, {})


def test_a_kill_is_blamed_on_memory_only_if_the_system_has_killed_for_it():
    assert endings.ending(-9, "", endings.memory_kills()) == "was killed"
    assert "lack of memory" in endings.ending(-9, "", endings.memory_kills() - 1)


@pytest.mark.parametrize(
    ("text", "is_memory"),
    [
        ("[cuda_driver.h:operator()@92] CUDA Error CUDA_ERROR_OUT_OF_MEMORY: out of memory while calling malloc", True),
        ("[gfx_program.cpp:allocate_memory_on_device@30] Assertion failure: res == RhiResult::success", True),
        ("[runtime.cpp:launch_kernel@518] Failed to allocate ext arr buffer", True),
        ("[host_memory_pool.cpp:allocate_raw_memory@92] Virtual memory allocation (4096 B) failed.", True),
        ("[jit_cuda.cpp:compile@1] Cannot select: intrinsic %llvm.nvvm.activemask", False),
        ("[cuda_driver.h:operator()@92] CUDA_ERROR_ILLEGAL_ADDRESS: an illegal memory access was encountered", False),
        ("", False),
    ],
)
def test_an_error_of_quadrants_blames_memory_only_if_it_was_memory(text, is_memory):
    with pytest.raises(DeviceError) as caught, startup.diagnosed():
        raise RuntimeError(text)
    assert isinstance(caught.value, OutOfMemory) == is_memory
    assert is_memory or text.partition("] ")[2] in str(caught.value)


def test_a_discrete_card_comes_first_and_with_its_best_driver():
    apu = Device("amdgpu", "Radeon 780M", 32 * GB, 32 * GB, "integrated")
    assert choice.ranked([CHIP, apu, CARD_BY_VULKAN, CARD]) == [CARD, CARD_BY_VULKAN, apu, CHIP]


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("", [CARD, TWIN, CARD_BY_VULKAN, CHIP]),
        (" iris ", [CHIP]),
        ("GeForce RTX 4060", [CARD, CARD_BY_VULKAN]),
        ("#2", [TWIN]),
    ],
)
def test_a_gpu_is_picked_by_its_name_or_a_part_of_it(monkeypatch, text, left):
    monkeypatch.setenv(choice.GPU_VARIABLE, text)
    assert choice.picked([CARD, TWIN, CARD_BY_VULKAN, CHIP]) == left


def test_a_verdict_holds_for_one_gpu_and_driver(tmp_path, monkeypatch):
    monkeypatch.setenv("SPINDRIFT_KERNEL_CACHE", str(tmp_path))
    # Quadrants has no such backend, so the trial fails at once.
    broken = Device("none", "GPU", GB, GB, driver="1")
    Verdicts(broken, None).try_again("flip", Caller())
    assert Verdicts(broken, None).fault
    for other in (Device("none", "GPU", GB, GB, driver="2"), Device("none", "GPU #2", GB, GB, driver="1")):
        assert not Verdicts(other, None).by_solver
    assert startup.cache_folder(CARD, None) == startup.cache_folder(TWIN, None) != startup.cache_folder(CHIP, None)


def test_a_kill_from_outside_is_no_verdict_on_a_device():
    with pytest.raises(Mishap, match="was killed"):
        isolated(misbehaving.be_killed, Caller(), 60, {})


def test_a_kernel_cache_that_cannot_be_written_to_is_named(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("SPINDRIFT_KERNEL_CACHE", str(tmp_path / "file" / "kernels"))
    with pytest.raises(InputError, match=r"the kernel cache .*--kernel-cache"):
        choice.Succession("cpu", "flip")


def test_a_containers_limit_counts_as_the_machines_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "CONTAINER_LIMIT", tmp_path / "memory.max")
    installed = memory.physical_memory()
    for text, expected in (("max\n", installed), ("123456789\n", 123456789)):
        memory.CONTAINER_LIMIT.write_text(text)
        assert memory.physical_memory() == expected


def test_a_bake_is_held_against_free_memory_and_the_longest_array():
    def fault(device, resolution, volume=0.5):
        return choice.shortfall(device, estimates.estimate([1, 1, 1], resolution, volume, 1))

    assert fault(CARD, 180) == fault(CARD, 4096, 1e-5) == ""
    assert fault(CARD, 256) == "has 7.0 GB of memory free, and the bake needs about 14.0 GB"
    large = Device("vulkan", "GPU", 80 * GB, 80 * GB, largest_array=2**31 - 1)
    assert (fault(large, 300), fault(large, 352)[:27]) == ("", "takes no array over 2.1 GB,")


@pytest.mark.slow
@pytest.mark.usefixtures("device")
@pytest.mark.parametrize(
    ("solver", "tables"),
    [
        ("flip", {}),
        ("flip", {"liquid": {"viscosity": 1}}),
        ("sph", {"collider": [box([0.4, 0.4, 0], [0.6, 0.6, 0.3])]}),
        ("gas", {}),
    ],
)
def test_the_estimate_for_a_gpu_follows_the_arrays_that_are_made(solver, tables):
    gc.collect()
    before, fluid = kernels.memory(), box([0, 0, 0], [1, 1, 0.05 if solver == "gas" else 0.6])
    run = Run(tank([1, 1, 1], 24 if solver == "sph" else 32, 2, emitter=[fluid], domain={"solver": solver}, **tables))
    assert last_of(run.outputs()).stats["memory"] - before == pytest.approx(check_job(run.job)[1].gpu_memory, rel=0.15)


def test_particles_whose_numbers_would_overflow_an_index_are_refused():
    size = estimates.estimate([1, 1, 1], 256, 1.0, 1, transfer="apic", attributes=2)
    assert size.particles < limits.MAX_PARTICLES and size.particles * 15 * limits.GROWTH > 2**31
    with pytest.raises(InputError, match="over the limit of 114,"):
        estimates.check_limits(size, 1)


@pytest.mark.usefixtures("device")
@pytest.mark.parametrize(("element", "length"), [(kernels.Vec3, 720_000_000), (qd.f32, 2**31), (kernels.Int4, 2**32)])
def test_no_array_is_made_whose_index_would_overflow(element, length):
    with pytest.raises(SpindriftError, match="takes no array over"):
        kernels.zeros(element, length)


@pytest.mark.slow
def test_the_doctor_tries_the_cpu_and_names_what_auto_takes():
    lines = subprocess.check_output([sys.executable, "-m", "spindrift", "doctor", "--json"], text=True).splitlines()
    about, cpu, *_, auto = map(json.loads, lines)
    assert "Quadrants 1.3.3" in about["text"]
    assert cpu["is_right"] and cpu["text"].startswith("CPU (") and "million particle steps" in cpu["text"]
    assert auto["text"].startswith("Auto: takes ")


def test_a_frame_whose_state_is_not_a_number_is_never_written(tmp_path):
    scene = parse_scene({"domain": {"min": [0, 0, 0], "max": [1, 1, 1]}})
    writer = FrameWriter(BakeFolder(tmp_path), scene, 1, print)
    writer.write(1, FrameOutputs({}), lambda: {"position": np.array([[0, np.nan, 0]])}, 1.0)
    with pytest.raises(Unstable):
        writer.finish()
    assert not any(tmp_path.iterdir())


def test_a_checked_job_and_its_objects_can_go_to_a_gpus_process():
    job = Job(read_scene(CHECKOUT / "examples/paddle.toml"), CHECKOUT / "examples")
    objects, _, _ = checks.check_job(job)
    _, sent = pickle.loads(pickle.dumps((job, objects)))
    assert [one.name for one in sent.obstacles] == [track.name for track in job.colliders] != []


def test_a_bake_does_not_load_a_pytorch_that_is_installed(tmp_path, monkeypatch):
    (tmp_path / "torch.py").write_text("raise SystemExit('PyTorch was loaded')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    words = "bake", CHECKOUT / "examples/plume.toml", "-o", tmp_path / "bake", "--resolution=16", "--frames=1-2"
    subprocess.run([sys.executable, "-m", "spindrift", *words], check=True)
    assert BakeFolder(tmp_path / "bake").read_record().frames == [1, 2]

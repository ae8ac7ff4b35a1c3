"""The CUDA path on gpu-lab's stand-in for NVIDIA's driver, as a GTX 10 card, and what becomes of a bake if it fails."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from blenders import CHECKOUT
from spindrift.cache.folder import BakeFolder
from spindrift.cache.ply import read_ply
from spindrift.cache.vdb import read_vdb
from validation import devices
from validation.running import box, enclosed_volume, tank

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("gpu_lab")]

PASCAL = 61
SPINDRIFT = [sys.executable, "-m", "spindrift"]
STAND_IN = "CUDA (gpu-lab stand-in)"
FRAMES = 8
POOL = box([0, 0, 0], [1, 1, 0.25])
# It pours 0.25 m² at 2 m/s.
TAP = box([0.25, 0.25, 0.75], [0.75, 0.75, 0.875], mode="inflow", velocity=[0, 0, -2])
POURING = tank([1, 1, 1], 16, FRAMES, emitter=[POOL, TAP])


@pytest.fixture
def faulty(faulty_driver):
    """The words that put the faulty driver in the stand-in's place."""
    return lambda fault, *more: ["env", f"LD_LIBRARY_PATH={faulty_driver}", f"FAULT={fault}", *more]


@pytest.fixture(autouse=True)
def kernels(tmp_path_factory, monkeypatch):
    """Compiled kernels are shared, and no test leaves a verdict against the stand-in."""
    folder = Path(os.environ.get("SPINDRIFT_KERNEL_CACHE") or tmp_path_factory.getbasetemp() / "kernels")
    monkeypatch.setenv("SPINDRIFT_KERNEL_CACHE", str(folder))
    yield folder / f"stand-in-sm{PASCAL}"
    for path in folder.glob(f"stand-in-sm{PASCAL}/*/verdicts-*"):
        if any(json.loads(path.read_bytes()).values()):
            path.unlink()


def run(*command, gigabytes=24):
    return subprocess.run([*devices.on_stand_in(PASCAL, gigabytes), *command], capture_output=True, text=True)


def bake(folder, scene, *options, driver=(), gigabytes=24, name="out"):
    (folder / "scene.json").write_text(json.dumps(scene))
    command = [*driver, *SPINDRIFT, "bake", folder / "scene.json", "-o", folder / name, "--quiet", *options]
    return run(*command, gigabytes=gigabytes), BakeFolder(folder / name)


def check_whole(result, out, reason):
    """Every frame of POURING is there with its volume, and the CPU has said why it made the last."""
    assert result.returncode == 0, result.stderr
    assert out.read_record().frames == [entry["frame"] for entry in out.read_stats()] == [*range(1, FRAMES + 1)]
    for entry in out.read_stats():
        volume = 0.25 + 0.5 * (entry["frame"] - 1) / 24
        assert entry["volume"] == pytest.approx(volume, rel=0.01)
        assert enclosed_volume(read_ply(out.frame_file("surface", entry["frame"]))) == pytest.approx(volume, rel=0.08)
    span = out.device_spans()[-1]
    assert span.device == out.read_record().device and span.device.startswith("CPU")
    assert span.reason.startswith(STAND_IN) and reason in span.reason
    assert ("memory" in span.reason) == ("memory" in reason)
    assert f"warning: {span.reason}" in result.stderr
    assert f"Baking on {span.device} from frame {span.first}" in result.stdout


def test_every_kernel_runs_without_a_race_and_agrees_with_the_cpu():
    assert devices.cuda_faults(PASCAL) == {"differences": [], "unreached": [], "races": []}


def test_no_thread_walks_a_whole_floor():
    program = f"""
import sys; sys.path += [{str(CHECKOUT / "scripts")!r}, {str(devices.GPU_LAB.parent)!r}]
from gpu_lab.standin import own_counters
from spindrift.devices import local
from validation.running import Run, box, tank
local.start("cuda")
own_counters().longest_thread = 0
floor = box([-1, -1, -1], [2, 2, 0.003], interior="solid")
run = Run(tank([1, 1, 0.008], 256, 1, emitter=[box([0, 0, 0], [0.1, 0.1, 1])], collider=[floor]))
run.solver.liquid.begin_frame(run.job.inputs(1))
print(own_counters().longest_thread)
"""
    # A thread for each triangle would take 12 million instructions.
    assert 0 < int(run(sys.executable, "-c", program).stdout.split()[-1]) < 100_000


def test_a_sound_gpu_is_checked_once_and_makes_every_frame_even_in_a_container(tmp_path, faulty, kernels):
    for path in kernels.glob("*/verdicts-*"):
        path.unlink()
    for name, options, is_checked in (("first", [], True), ("auto", [], False), ("named", ["--device=cuda"], False)):
        result, out = bake(tmp_path, POURING, "--frames=1-3", *options, driver=faulty("none"), name=name)
        assert ("Checking" in result.stdout) == is_checked
        assert [(span.first, span.last, span.device, span.reason) for span in out.device_spans()] == [
            (1, 3, STAND_IN, "")
        ]


def test_a_gpu_that_is_too_small_is_passed_over_or_refused(tmp_path):
    result, out = bake(tmp_path, POURING, gigabytes=0.003)
    check_whole(result, out, "has 3 MB of memory free, and the bake needs about 6 MB")
    assert len(out.device_spans()) == 1
    result, out = bake(tmp_path, POURING, "--device=cuda", gigabytes=0.003, name="named")
    assert (result.returncode, "3 MB of memory free" in result.stderr, out.path.exists()) == (2, True, False)


def test_a_bake_that_outgrows_its_gpu_goes_on_unless_the_gpu_was_named(tmp_path):
    # The first of these may include the trial.
    peaks = [bake(tmp_path, POURING, f"--frames=1-{n}", name=str(n))[0].stderr.split()[-2] for n in (1, 3, FRAMES)]
    gigabytes = (float(peaks[1]) + float(peaks[2])) / 2 * 1e6 / 2**30
    result, out = bake(tmp_path, POURING, gigabytes=gigabytes)
    check_whole(result, out, "ran out of memory")
    assert [span.device for span in out.device_spans()[:-1]] == [STAND_IN]

    result, out = bake(tmp_path, POURING, "--device=cuda", gigabytes=gigabytes, name="named")
    assert (result.returncode, out.read_record().state) == (1, "failed")
    assert f"spindrift: {STAND_IN} ran out of memory. Lower the resolution" in result.stderr
    assert [span.device for span in out.device_spans()] == [STAND_IN]


@pytest.mark.parametrize(
    ("fault", "reason"),
    [("crash", "crashed (Aborted)"), ("lost", "unspecified launch failure"), ("garbage", ""), ("silent", "")],
)
def test_a_bake_outlives_its_gpu(tmp_path, faulty, fault, reason):
    result, out = bake(tmp_path, POURING, driver=faulty(fault, f"FAULT_AFTER={tmp_path}/out/surface_0004.ply"))
    check_whole(result, out, reason)
    assert out.device_spans()[0].device == STAND_IN and out.device_spans()[0].last in (3, 4, 5)


def test_smoke_outlives_its_gpu(tmp_path, faulty):
    walls = {f"{axis}_{end}": "closed" for axis in "xyz" for end in ("min", "max")}
    puff = box([0.25] * 3, [0.5] * 3, noise=0)
    scene = tank([1, 1, 1], 16, FRAMES, emitter=[puff], domain={"solver": "gas", "walls": walls})
    _, out = bake(tmp_path, scene, driver=faulty("crash", f"FAULT_AFTER={tmp_path}/out/volume_0004.vdb"))
    assert [span.device[:3] for span in out.device_spans()] == ["CUD", "CPU"]
    masses = [read_vdb(out.frame_file("volume", n + 1))["density"].values.sum() for n in range(FRAMES)]
    assert masses == pytest.approx(np.full(FRAMES, 8**3), rel=0.01)


def test_a_rebuild_outlives_its_gpu(tmp_path, faulty):
    scene = {**POURING, "output": {"particles": True}}
    bake(tmp_path, scene, "--device=cpu", name="old")
    driver = faulty("crash", f"FAULT_AFTER={tmp_path}/out/surface_0004.ply")
    check_whole(*bake(tmp_path, scene, f"--rebuild-from={tmp_path / 'old'}", driver=driver), "crashed")


def test_a_gpu_that_gives_a_wrong_answer_is_passed_over_until_it_is_right(tmp_path, faulty, kernels):
    for path in kernels.glob("*/verdicts-*"):
        path.unlink()
    for name in ("first", "second"):
        result, out = bake(tmp_path, POURING, driver=faulty("blind"), name=name)
        check_whole(result, out, "gives wrong results")
        assert ("Checking" in result.stdout, len(out.device_spans())) == (name == "first", 1)
    result, out = bake(tmp_path, POURING, "--device=cuda", driver=faulty("blind"), name="named")
    assert (result.returncode, "gives wrong results" in result.stderr, out.path.exists()) == (2, True, False)
    assert f"{STAND_IN}: passed over: it gives wrong results" in run(*faulty("blind"), *SPINDRIFT, "doctor").stdout

    report = run(*SPINDRIFT, "doctor").stdout
    assert f"{STAND_IN}: right, " in report and "times as fast as the CPU" in report
    assert "compute capability 6.1" in report and f"Auto: takes {STAND_IN}" in report
    assert bake(tmp_path, POURING, "--frames=1-2")[1].read_record().device == STAND_IN


def test_a_wedge_says_that_its_gpu_was_passed_over(tmp_path):
    (tmp_path / "scene.json").write_text(json.dumps({**POURING, "frames": [1, 2]}))
    wedge = ["wedge", tmp_path / "scene.json", "liquid.smoothing", "1", "2", "-o", tmp_path / "wedge"]
    result = run(*SPINDRIFT, *wedge, gigabytes=0.003)
    assert (result.returncode, result.stderr.count(f"warning: {STAND_IN} has 3 MB of memory free")) == (0, 1)


def test_a_laptops_discrete_card_is_the_default_and_the_other_can_be_picked(tmp_path, faulty):
    # With too little memory each is named, and nothing has to be compiled.
    for options, name in (
        ([], "CUDA (Card)"),
        (["--gpu=chip"], "CUDA (Chip)"),
        (["--gpu=x"], "among: CUDA (Card), CUDA (Chip)"),
    ):
        result, _ = bake(tmp_path, POURING, "--device=cuda", *options, driver=faulty("laptop"), gigabytes=0.001)
        assert (result.returncode, name in result.stderr) == (2, True)


def test_the_gpu_check_reports_each_step_even_in_a_container(tmp_path, faulty):
    options = ["-o", tmp_path / "report.md", "--resolutions", "12", "--scenes", "flip", "gas"]
    result = run(*faulty("none"), sys.executable, CHECKOUT / "scripts/gpu_check.py", *options)
    report = (tmp_path / "report.md").read_text()
    assert result.returncode == 0, report
    assert report.count(": agrees") == 2
    assert "| cuda | dam_break | 12 | 4 to 48 |" in report and "| cuda | plume | 12 | 4 to 48 |" in report

"""The spindrift command, as a process."""

import json
import subprocess
import sys
import time

import numpy as np
import pytest
import trimesh
from blenders import CHECKOUT
from meshes import cuboid, read_points
from PIL import Image
from spindrift.cache.folder import BakeFolder
from spindrift.cache.vdb import read_vdb
from validation.running import box, tank

COMMAND = [sys.executable, "-m", "spindrift", "bake"]
EXAMPLES = sorted((CHECKOUT / "examples").glob("*.toml"))
POOL = box([0, 0, 0], [0.5, 1, 0.5])


def command(folder, scene, *options):
    (folder / "scene.json").write_text(json.dumps(scene))
    return [*COMMAND, folder / "scene.json", "-o", folder / "out", *options]


def bake(folder, scene, *options):
    return subprocess.run(command(folder, scene, *options), capture_output=True, text=True)


def wait_for_frames(folder, count):
    deadline = time.monotonic() + 120
    while len(folder.read_stats()) < count:
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.slow
def test_a_bake_writes_its_frames_and_says_where_it_ran(tmp_path):
    folder = tmp_path / "a b & #ü [x]"
    folder.mkdir()
    trimesh.Trimesh(*cuboid([0.25, 0.25, 0.5], [0.75, 0.75, 0.875])).export(folder / "my block.stl")
    scene = tank(
        [1, 1, 1], 64, 99, emitter=[{"mesh": "my block.stl", "velocity": [0.4, 0, 0]}], domain={"time_scale": 0.5}
    )
    result = bake(
        folder, {**scene, "output": {"particles": True}}, "--resolution", "16", "--frames", "50-52", "--device", "CPU"
    )
    assert result.returncode == 0
    assert "Baking on CPU" in result.stdout
    out = BakeFolder(folder / "out")
    assert (out.read_record().state, out.read_record().frames) == ("done", [50, 51, 52])
    assert {"frame", "seconds", "substeps", "particles", "device", "stages", "pressure_residual"} <= set(
        out.read_stats()[2]
    )
    surface = trimesh.load(out.path / "surface_0052.ply", process=False)
    assert surface.is_watertight
    assert surface.volume == pytest.approx(0.09375, rel=0.1)
    x, _, _, vx, _, _ = read_points(out.path / "particles_0052.ply").mean(axis=0)
    assert (x, vx) == pytest.approx((0.5 + 0.2 * 2 / 24, 0.2), abs=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.name)
def test_an_example_bakes(tmp_path, example):
    # On a coarser grid a sea's waves would be too short, and get a warning.
    resolution = f"--resolution={48 if '[sea]' in example.read_text('utf-8') else 24}"
    result = subprocess.run([*COMMAND, example, "-o", tmp_path, resolution, "--frames=1-4"], capture_output=True)
    assert (result.returncode, result.stderr) == (0, b"")
    assert BakeFolder(tmp_path).read_record().frames == [1, 2, 3, 4]


@pytest.mark.parametrize(
    ("tables", "options", "message"),
    [
        ({"emitter": []}, [], "no emitter"),
        ({"emitter": [box([2, 2, 2], [3, 3, 3], name="Tap")]}, [], "Emitter 'Tap' is outside the domain"),
        (
            {
                "emitter": [
                    box(
                        [0, 0, 9], [1, 1, 10], mode="inflow", keys=[{"frame": n, "position": [n, 0, 0]} for n in (1, 2)]
                    )
                ]
            },
            [],
            "Emitter 1 never comes into the domain",
        ),
        ({"gas": {"buoyancy": 2}}, [], "add solver = 'gas'"),
        ({"flame_height": 2}, [], "did you mean 'gas.flame_height'?"),
        ({"emitter": [{**POOL, "enabled": False}]}, [], "Emitter 1 is never enabled"),
        (
            {"collider": [box([-1] * 3, [2] * 3, name="Rock", interior="solid")]},
            [],
            "Emitter 1 is inside Collider 'Rock'",
        ),
        ({"emitter": [box([0, 0, 0.5], [1, 1, 0.5], mode="inflow", velocity=[1, 0, 0])]}, [], "velocity runs along it"),
        ({"collider": [{"mesh": "missing.obj"}]}, [], "missing.obj: No such file"),
        ({"colider": []}, [], "did you mean 'collider'?"),
        ({}, ["--resolution", "2000"], "GB of memory"),
        ({}, ["--frames", "1-200000"], "200,000 frames, over the limit"),
        ({}, ["--frames", "12"], "not a range"),
        ({}, ["--device", "amdgpu" if sys.platform == "darwin" else "metal"], "cannot be used"),
    ],
)
def test_bad_input_gets_one_line_and_nothing_is_written(tmp_path, tables, options, message):
    result = bake(tmp_path, {**tank([1, 1, 1], 16, 3, emitter=[POOL]), **tables}, *options)
    assert result.returncode == 2
    assert message in result.stderr
    assert (result.stdout + result.stderr).count("\n") == 1
    assert not (tmp_path / "out").exists()


def test_a_folder_that_holds_anything_else_is_left_unharmed(tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "surface_0001.ply").write_text("mine")
    for options in ([], ["--resume"]):
        assert bake(tmp_path, tank([1, 1, 1], 16, 3, emitter=[POOL]), *options).returncode == 2
    assert [path.read_text() for path in (tmp_path / "out").iterdir()] == ["mine"]


@pytest.mark.slow
def test_emitters_and_colliders_that_did_nothing_are_named(tmp_path):
    away = box([2, 2, 2], [3, 3, 3], name="Hose", mode="inflow", keys=[{"frame": 1, "position": [0, 0, 1]}])
    result = bake(tmp_path, tank([1, 1, 1], 16, 3, emitter=[POOL, away, POOL], collider=[box([90] * 3, [200] * 3)]))
    assert result.returncode == 0
    assert "warning: Emitter 'Hose' never comes into the domain" in result.stderr
    assert "warning: Emitter 3 made nothing" in result.stderr
    assert "warning: Collider 1 has no surface in the domain" in result.stderr


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["killed", "terminated", "orphaned"])
def test_an_interrupted_bake_resumes_without_a_jump(tmp_path, ending):
    tap = {"sphere": {"center": [0.7, 0.5, 0.8], "radius": 0.1}, "mode": "inflow", "velocity": [0, 0, -1]}
    scene = tank([1, 1, 1], 24, 5000, fps=96, emitter=[POOL, tap], output={"particles": True})
    folder = BakeFolder(tmp_path / "out")
    with subprocess.Popen(command(tmp_path, scene, "--quiet", "--stop-on-eof"), stdin=subprocess.PIPE) as process:
        wait_for_frames(folder, 6)
        {"killed": process.kill, "terminated": process.terminate, "orphaned": process.stdin.close}[ending]()
        assert process.wait(60) == (-9 if ending == "killed" else 130)
    done = folder.read_record().frames[-1]
    kept = {path: path.stat().st_mtime_ns for path in folder.path.glob("*.ply")}

    scene["frames"] = [1, done + 4]
    assert "--resume" in bake(tmp_path, scene).stderr
    assert "differs in domain.resolution" in bake(tmp_path, scene, "--resume", "--resolution=20").stderr
    assert bake(tmp_path, scene, "--resume").returncode == 0
    assert [entry["frame"] for entry in folder.read_stats()] == folder.read_record().frames == [*range(1, done + 5)]
    assert all(path.stat().st_mtime_ns == written for path, written in kept.items())

    (tmp_path / "whole").mkdir()
    bake(tmp_path / "whole", scene)
    resumed, whole = (
        read_points(path / f"out/particles_{done + 4:04d}.ply") for path in (tmp_path, tmp_path / "whole")
    )
    assert len(resumed) == len(whole)
    assert resumed.mean(axis=0) == pytest.approx(whole.mean(axis=0), abs=2e-3)


@pytest.mark.slow
def test_a_second_solver_is_kept_out_of_a_running_bake(tmp_path):
    scene = tank([1, 1, 1], 16, 50_000, emitter=[POOL])
    with subprocess.Popen(command(tmp_path, scene, "--quiet", "--stop-on-eof"), stdin=subprocess.PIPE):
        wait_for_frames(BakeFolder(tmp_path / "out"), 1)
        assert "Another solver" in bake(tmp_path, scene, "--resume").stderr


def test_deleting_a_bake_leaves_what_is_not_ours(tmp_path):
    for name in ("surface_0001.ply", "bake.json", "job/0/motion.npz", "job/notes.txt", "surface_final.ply"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    BakeFolder(tmp_path).delete()
    assert {path.name for path in tmp_path.rglob("*")} == {"job", "notes.txt", "surface_final.ply"}


@pytest.mark.slow
def test_a_gas_bake_goes_on_from_its_checkpoint(tmp_path):
    fire = {"sphere": {"center": [0.5, 0.5, 0.2], "radius": 0.1}, "mode": "inflow", "fuel": 1, "color": [1, 0.5, 0]}
    scene = tank([1, 1, 1], 24, 12, emitter=[fire], domain={"solver": "gas"})
    (tmp_path / "whole").mkdir()
    for folder, options in ((tmp_path, ["--frames=1-9"]), (tmp_path, ["--resume"]), (tmp_path / "whole", [])):
        assert bake(folder, scene, *options).returncode == 0
    resumed, whole = (read_vdb(path / "out/volume_0012.vdb") for path in (tmp_path, tmp_path / "whole"))
    assert list(resumed) == ["density", "temperature", "flame", "color", "velocity"]
    one, other = (volumes["density"].dense((48, 48, 48)) for volumes in (resumed, whole))
    assert np.abs(one - other).sum() < 0.02 * other.sum()


@pytest.mark.slow
@pytest.mark.parametrize(("solver", "depth"), [("flip", 1), ("gas", 1), ("gas", 0)])
def test_any_bake_can_be_previewed(tmp_path, solver, depth):
    bake(tmp_path, tank([1, depth, 1], 16, 5, emitter=[box([0, 0, 0], [0.5, 1, 0.5])], domain={"solver": solver}))
    for name, frames in (("out/preview.png", 1), ("moving.gif", 5)):
        options = ["-o", tmp_path / name] * (frames > 1)
        subprocess.run([*COMMAND[:-1], "preview", tmp_path / "out", *options], check=True)
        with Image.open(tmp_path / name) as picture:
            assert picture.n_frames == frames
            assert 0.05 < (np.array(picture.convert("L")) > 60).mean() < 0.6
    result = subprocess.run([*COMMAND[:-1], "preview", tmp_path], capture_output=True, text=True)
    assert (result.returncode, "no baked frames" in result.stderr) == (2, True)


@pytest.mark.slow
@pytest.mark.parametrize("solver", ["flip", "gas"])
def test_a_preview_closes_in_on_the_fluid_in_a_generous_box(tmp_path, solver):
    domain = {"solver": solver, "min": [-50, -50, 0], "max": [50, 50, 100], "cell_size": 0.05}
    bake(tmp_path, {"frames": [1, 3], "domain": domain, "emitter": [box([0, 0, 0], [0.6, 0.6, 0.6])]})
    subprocess.run([*COMMAND[:-1], "preview", tmp_path / "out"], check=True)
    with Image.open(tmp_path / "out" / "preview.png") as picture:
        assert 0.05 < (np.array(picture.convert("L")) > 60).mean() < 0.7


@pytest.mark.slow
def test_a_bake_keeps_the_kernels_that_it_has_compiled(tmp_path, monkeypatch):
    monkeypatch.setenv("SPINDRIFT_KERNEL_CACHE", str(tmp_path / "kernels"))
    scene = tank([1, 1, 1], 8, 1, emitter=[POOL], output={"surface": False, "particles": True})
    assert bake(tmp_path, scene, "--device", "cpu").returncode == 0
    assert list((tmp_path / "kernels").rglob("*.qdc"))

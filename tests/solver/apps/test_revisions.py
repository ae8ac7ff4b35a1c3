"""Starting from an earlier bake, and jobs for many machines, through the spindrift command."""

import json
import subprocess
import sys
import time

import numpy as np
import pytest
from distributed import Client
from meshes import read_points
from PIL import Image
from spindrift.cache.folder import BakeFolder
from spindrift.cache.ply import read_ply
from spindrift.cache.vdb import read_vdb
from validation.gas import gas_tank
from validation.running import box, enclosed_volume, tank

pytestmark = pytest.mark.slow

SCENE = tank(
    [1, 0.5, 1],
    16,
    14,
    emitter=[box([0, 0, 0], [0.3, 0.5, 0.8], name="Dam", color=[1, 0, 0])],
    collider=[box([0.6, 0.1, 0], [0.8, 0.4, 0.15], name="Crate", floating=True)],
    output={"particles": True, "checkpoints": 4},
    keys=[{"frame": 8, "time_scale": 1}, {"frame": 12, "time_scale": 0.5}],
)


def command(folder, name, *options, scene=SCENE, verb="bake"):
    (folder / f"{name}.json").write_text(json.dumps(scene))
    return [sys.executable, "-m", "spindrift", verb, folder / f"{name}.json", "-o", folder / name, "--quiet", *options]


def spindrift(folder, name, *options, **more):
    result = subprocess.run(command(folder, name, *options, **more), capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    return BakeFolder(folder / name)


def contents(bake):
    return {path.name: path.read_bytes() for path in bake.path.iterdir()}


def assert_same_surface(one, other, frame):
    """Threads number the drops, and add, in varying order."""
    ours, theirs = (np.sort(read_points(bake.frame_file("surface", frame)), axis=0) for bake in (one, other))
    assert ours == pytest.approx(theirs, abs=2e-3)


@pytest.fixture(scope="module")
def earlier(tmp_path_factory):
    bake = spindrift(tmp_path_factory.mktemp("earlier"), "bake")
    before = contents(bake)
    yield bake
    assert contents(bake) == before


def test_a_bake_is_extended_to_more_frames(earlier, tmp_path):
    longer = spindrift(tmp_path, "longer", "--continue-from", earlier.path, "--frames", "1-16")
    assert [entry["frame"] for entry in longer.read_stats()] == longer.read_record().frames == list(range(1, 17))
    assert contents(longer)["surface_0014.ply"] == contents(earlier)["surface_0014.ply"]
    before, after = (read_ply(longer.frame_file("particles", frame)) for frame in (14, 15))
    moved = after.positions.mean(axis=0) - before.positions.mean(axis=0)
    assert moved == pytest.approx(after.velocities.mean(axis=0) / 24, abs=2e-3)
    crate = [np.array(entry["floating"]["0"]) @ [0.7, 0.25, 0.075, 1] for entry in longer.read_stats()]
    assert np.linalg.norm(crate[14] - crate[13]) < 0.05 < np.linalg.norm(crate[13] - crate[0])


def test_a_bake_goes_back_to_a_checkpoint_and_on_with_other_settings_and_objects(earlier, tmp_path):
    assert earlier.checkpoints() == [5, 9, 13, 14]
    cloud = box([0.7, 0, 0.75], [0.95, 0.5, 1], name="Cloud")
    scene = {
        **SCENE,
        "emitter": [cloud, *SCENE["emitter"]],
        "gravity": [0, 0, 9.81],
        "output": {"particles": True, "age": True},
    }
    changed = spindrift(tmp_path, "changed", "--continue-from", earlier.path, "--at", "5", scene=scene)
    assert contents(changed)["surface_0005.ply"] == contents(earlier)["surface_0005.ply"]
    assert changed.read_stats()[-1]["volume"] == pytest.approx(earlier.read_stats()[-1]["volume"] + 0.03125)
    ours, theirs = (read_ply(bake.frame_file("particles", 14)) for bake in (changed, earlier))
    assert ours.positions[:, 2].mean() > theirs.positions[:, 2].mean() + 0.2
    assert ours.attributes["color_r"].min() == pytest.approx(1)


def test_gas_goes_on_from_a_checkpoint_in_a_new_colour(tmp_path):
    scene = gas_tank([1, 1, 1], 16, 4, emitter=[box([0.4, 0.4, 0.1], [0.6, 0.6, 0.3], mode="inflow")])
    white = spindrift(tmp_path, "white", scene=scene)
    options = "--continue-from", white.path, "--frames=1-5", "--set", "emitter[1].color=[1, 0, 0]"
    volumes = read_vdb(spindrift(tmp_path, "red", *options, scene=scene).frame_file("volume", 5))
    green = volumes["color"].values[volumes["color"].active][:, 1]
    assert green.min() < 0.1 < 0.8 < green.max()


def test_the_surface_and_whitewater_are_rebuilt_without_simulating(earlier, tmp_path):
    same = spindrift(tmp_path, "same", "--rebuild-from", earlier.path, "--set", "liquid.whitewater=5")
    assert_same_surface(same, earlier, 14)
    assert contents(same)["particles_0014.ply"] == contents(earlier)["particles_0014.ply"]
    assert same.read_stats()[-1]["floating"] == earlier.read_stats()[-1]["floating"]
    assert "pressure" not in same.read_stats()[-1]["stages"]
    froth = len(read_ply(same.frame_file("whitewater", 14)).positions)
    assert froth > 20

    longer = spindrift(tmp_path, "longer", "--continue-from", same.path, "--frames=1-15", "--set=liquid.whitewater=5")
    assert read_ply(longer.frame_file("whitewater", 15)).attributes["age"].max() > 0.05


def test_a_rebuild_of_an_unfinished_bake_succeeds_and_can_be_resumed(earlier, tmp_path):
    rebuild = command(tmp_path, "out", "--rebuild-from", earlier.path, "--frames=1-15")
    result = subprocess.run(rebuild, capture_output=True, text=True)
    assert result.returncode == 0
    assert "rebuilt all 14 frames" in result.stderr
    assert spindrift(tmp_path, "out", "--resume", "--frames=1-15").read_record().frames[-1] == 15


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--continue-from", "BAKE", "--at", "6"], "checkpoints are at 5, 9, 13, 14"),
        (["--continue-from", "BAKE", "--resolution", "20"], "domain.resolution is 20, and was 16"),
        (["--rebuild-from", "BAKE", "--frames", "2-9"], "the first frame is 2, and was 1"),
        (["--rebuild-from", "BAKE", "--set", "liquid.viscosity=10"], "liquid.viscosity is 10.0, and was 0.0"),
        (["--rebuild-from", "BAKE", "--set", "collider[1].density=10"], "collider[1].density is 10.0"),
        (["--rebuild-from", "nowhere"], "holds no baked frames"),
        (["--at", "5"], "--at needs --continue-from"),
        (["--workers", "2"], "need --rebuild-from"),
        (["--set", "emitter[2].velocity=[0, 0, 1]"], "has no 'emitter[2].velocity'"),
        (["--set", "liquid.viscocity=1"], "did you mean 'viscosity'"),
    ],
)
def test_what_cannot_be_done_is_refused_before_anything_is_written(earlier, tmp_path, options, message):
    options = [earlier.path if option == "BAKE" else option for option in options]
    result = subprocess.run(command(tmp_path, "out", *options), capture_output=True, text=True)
    assert result.returncode == 2
    assert message in result.stderr
    assert not (tmp_path / "out").exists()


def test_a_wedge_bakes_each_value_and_draws_them_side_by_side(tmp_path):
    options = "--frames=1-8", "--workers=2", "emitter[1].box.max", "[0.3, 0.5, 0.25]", "[0.3, 0.5, 0.5]"
    spindrift(tmp_path, "wedge", *options, verb="wedge")
    low, high = (
        enclosed_volume(read_ply(BakeFolder(tmp_path / "wedge" / name).frame_file("surface", 8))) for name in "12"
    )
    assert high == pytest.approx(2 * low, rel=0.15)
    sheet = np.asarray(Image.open(tmp_path / "wedge/wedge.png"))
    top, bottom = ((half[..., 0] > 110).mean() for half in np.split(sheet, 2))
    assert 0.02 < top < 0.9 * bottom


def test_a_wedge_of_another_solvers_setting_is_refused(tmp_path):
    options = "--set=domain.solver=gas", "liquid.viscosity", "1", "2"
    result = subprocess.run(command(tmp_path, "wedge", *options, verb="wedge"), capture_output=True)
    assert result.returncode == 2 and b"does nothing" in result.stderr and not (tmp_path / "wedge").exists()


def test_every_surface_arrives_though_a_worker_is_killed_mid_job(earlier, tmp_path):
    def dask(*arguments):
        options = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        shared = ["--scheduler-file", tmp_path / "scheduler.json"]
        return subprocess.Popen(
            [sys.executable, "-m", "dask", *arguments, *options, *shared], stderr=subprocess.DEVNULL
        )

    processes = [
        dask("scheduler", "--port", "0"),
        *(dask("worker", "--no-nanny", "--nthreads=1", "--name", name) for name in "12"),
    ]
    try:
        with Client(scheduler_file=tmp_path / "scheduler.json", timeout=60) as client:
            client.wait_for_workers(2)
            options = "--rebuild-from", earlier.path, "--scheduler", client.scheduler.address
            processes.append(job := subprocess.Popen(command(tmp_path, "farmed", *options)))
            while not (len(tasks := client.processing()) == 2 and all(tasks.values())):
                assert job.poll() is None
                time.sleep(0.02)
            time.sleep(0.5)
            processes[1].kill()
            assert job.wait(180) == 0
    finally:
        for process in processes:
            process.kill()
    farmed, local = BakeFolder(tmp_path / "farmed"), spindrift(tmp_path, "local", "--rebuild-from", earlier.path)
    assert set(contents(farmed)) == set(contents(local))
    for frame in range(1, 15):
        assert_same_surface(farmed, local, frame)

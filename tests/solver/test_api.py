"""What `import spindrift` gives."""

import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import spindrift
from blenders import CHECKOUT
from spindrift import api
from spindrift.cache.folder import BakeFolder
from spindrift.cache.ply import read_ply
from spindrift.devices import local
from spindrift.scene.scripted import job_of
from spindrift.scene.shapes import box_mesh
from validation.running import box, enclosed_volume, tank

CORNERS, TRIANGLES = box_mesh(np.full(3, 0.5))
QUAD = [[0, 0, 0.25], [1, 0, 0.25], [1, 1, 0.25], [0, 1, 0.25]]


def block(frames=4, mesh=(CORNERS + 0.5, TRIANGLES), **tables):
    """An eighth of a cubic metre, in mid-air."""
    return spindrift.parse_scene(tank([1, 1, 1], 16, frames, emitter=[{"mesh": mesh}], **tables))


def simulate(scene):
    return spindrift.Simulation(scene, device="cpu")


def test_the_names_are_those_of_the_api_and_load_nothing_until_they_are_used():
    assert spindrift.__all__ == api.__all__ and spindrift.bake is api.bake
    program = "import sys, spindrift; print({'numpy', 'pydantic', 'quadrants'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"


@pytest.mark.slow
def test_a_script_keeps_its_denormal_numbers(tmp_path):
    script = f"""
import sys, spindrift
def check(_=None):
    print(sys.float_info.min / 4 * 4 > 0)
scene = spindrift.parse_scene({tank([1, 1, 1], 16, 2, emitter=[box([0, 0, 0], [1, 1, 0.3])])!r})
for frame in spindrift.Simulation(scene, "cpu").frames():
    check()
spindrift.bake(scene, "bake", device="cpu", progress=check)
check()
"""
    output = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert re.findall("True|False", output) == ["True"] * 5


def test_numpy_values_and_paths_give_the_same_scene_as_plain_ones():
    plain = tank([1, 2, 1], 16, 4, collider=[{"mesh": "cup.obj", "friction": 0.25, "enabled": False}])
    collider = {"mesh": Path("cup.obj"), "friction": np.float32(0.25), "enabled": np.False_}
    typed = tank([1, 1, 1], np.int64(16), 4, collider=[collider])
    assert spindrift.parse_scene(typed, {"domain.max": np.array([1, 2, 1])}) == spindrift.parse_scene(plain)


def test_overrides_that_are_no_dict_are_refused():
    with pytest.raises(spindrift.InputError, match="should be a dict"):
        spindrift.parse_scene(tank([1, 1, 1], 16, 4), ["domain.resolution=32"])


def test_a_scene_keeps_its_own_copy_of_arrays():
    corners = CORNERS + 0.5
    scene = block(mesh={"vertices": corners, "triangles": TRIANGLES})
    corners += 9
    assert job_of(scene).emitters[0].mesh(1).at(0.0).max() == 0.75


def test_mesh_files_are_found_beside_the_scene_file_after_a_change_of_folder(tmp_path, monkeypatch):
    (tmp_path / "sheet.obj").write_text("v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n")
    (tmp_path / "a.toml").write_text('[domain]\nmin = [0, 0, 0]\nmax = [1, 1, 1]\n[[collider]]\nmesh = "sheet.obj"')
    monkeypatch.chdir(tmp_path)
    scene = spindrift.read_scene("a.toml")
    monkeypatch.chdir(CHECKOUT)
    assert len(job_of(scene).colliders[0].mesh(1).triangles) == 1


@pytest.mark.parametrize(
    ("mesh", "cause"),
    [
        (CORNERS, "a pair of arrays"),
        (7, "a pair of arrays"),
        ((CORNERS[:, :2], TRIANGLES), "n×3 numbers"),
        ((CORNERS, TRIANGLES.ravel()), "m×3 integers"),
        ((CORNERS, TRIANGLES + 0.5), "m×3 integers"),
        ((CORNERS, TRIANGLES + 1), "vertices which do not exist"),
        ((CORNERS, TRIANGLES - 1), "vertices which do not exist"),
        ((CORNERS * np.nan, TRIANGLES), "not a number"),
        ((CORNERS, TRIANGLES[:0]), "no faces"),
    ],
)
def test_bad_arrays_are_refused_with_their_object_and_the_cause(mesh, cause):
    with pytest.raises(spindrift.InputError, match=rf"emitter\[1\]\.mesh.*{cause}"):
        block(mesh=mesh)


@pytest.mark.parametrize(
    ("scene", "device", "cause"),
    [
        (replace(block(), fps=-1), "cpu", "fps = -1"),
        (replace(block(), emitter=()), "cpu", "no emitter"),
        (block(), "gpu", "domain.device = 'gpu'"),
        ("a.toml", "cpu", "read_scene"),
    ],
)
def test_a_scene_that_cannot_run_is_refused_before_anything_is_written(tmp_path, scene, device, cause):
    with pytest.raises(spindrift.InputError, match=cause):
        spindrift.Simulation(scene, device)
    with pytest.raises(spindrift.InputError, match=cause):
        spindrift.bake(scene, tmp_path / "out", device=device)
    assert not any(tmp_path.iterdir())


@pytest.mark.slow
def test_kept_frames_show_a_block_falling_freely_and_nothing_is_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frames = list(simulate(block(output={"particles": True})).frames())
    assert [frame.number for frame in frames] == [1, 2, 3, 4] and not any(tmp_path.iterdir())
    for frame in frames:
        assert frame.particles.positions[:, 2].mean() == pytest.approx(0.5 - 9.81 * frame.time**2 / 2, abs=0.004)
        assert enclosed_volume(frame.surface) == pytest.approx(0.125, rel=0.1) and not frame.volumes


@pytest.mark.slow
def test_a_quad_given_as_lists_holds_liquid_up():
    *_, last = simulate(block(12, collider=[{"mesh": (QUAD, [[0, 1, 2, 3]])}], output={"particles": True})).frames()
    assert last.particles.positions[:, 2].min() > 0.25 and last.stats["volume"] == 0.125


@pytest.mark.slow
def test_a_simulation_goes_on_after_a_break_a_bake_and_another_simulation(tmp_path):
    simulation = simulate(block())
    assert next(simulation.frames()).number == 1
    record = spindrift.bake(block(), str(tmp_path), device="cpu", progress=None)
    next(simulate(block()).frames())
    *_, last = simulation.frames()
    assert (record.state, record.frames, last.number) == ("done", [1, 2, 3, 4], 4)
    baked = read_ply(BakeFolder(tmp_path).frame_file("surface", 4))
    assert np.allclose(baked.positions.mean(axis=0), last.surface.positions.mean(axis=0), atol=1e-3)


@pytest.mark.slow
def test_a_simulation_that_has_lost_its_device_or_half_a_frame_says_so(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    interrupted, abandoned = simulate(block()), simulate(block())
    monkeypatch.setattr("spindrift.scene.job.Job.inputs", interrupt)
    with pytest.raises(KeyboardInterrupt):
        next(interrupted.frames())
    with pytest.raises(spindrift.SpindriftError, match="interrupted"):
        next(interrupted.frames())
    local.start("cpu", check_bounds=True)
    with pytest.raises(spindrift.SpindriftError, match="another device"):
        next(abandoned.frames())


@pytest.mark.slow
def test_an_interrupted_bake_resumes_unless_its_arrays_have_changed(tmp_path):
    def interrupt(stats):
        if stats["frame"] == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        spindrift.bake(block(), tmp_path, device="cpu", progress=interrupt)
    assert BakeFolder(tmp_path).read_record().state == "stopped"
    with pytest.raises(spindrift.InputError, match=r"differs in emitter\[1\]\.mesh"):
        spindrift.bake(block(mesh=(CORNERS + 0.4, TRIANGLES)), tmp_path, device="cpu", resume=True)
    assert spindrift.bake(block(), tmp_path, device="cpu", resume=True).frames == [1, 2, 3, 4]


@pytest.mark.slow
def test_both_ways_warn_of_a_collider_that_misses_the_domain(tmp_path):
    scene = block(1, collider=[box([5, 5, 5], [6, 6, 6], name="Rock")])
    with pytest.warns(spindrift.SpindriftWarning, match="'Rock' has no surface in the domain"):
        assert len(simulate(scene).warnings) == 1
    with pytest.warns(spindrift.SpindriftWarning, match="'Rock' has no surface in the domain"):
        spindrift.bake(scene, tmp_path, device="cpu")


@pytest.mark.slow
def test_a_gas_gives_the_same_smoke_as_voxels_and_as_an_array():
    scene = tank([1, 1, 1], 16, 1, domain={"solver": "gas"}, emitter=[box([0.25, 0.5, 0], [0.75, 0.75, 0.5], noise=0)])
    (frame,) = simulate(spindrift.parse_scene(scene)).frames()
    volume = frame.volumes["density"]
    centres, density = volume.voxels()
    assert density @ centres / density.sum() == pytest.approx([0.5, 0.625, 0.25], abs=0.01)
    assert volume.dense().sum() / 32**3 == pytest.approx(0.0625, rel=0.02) and frame.surface is None
    assert volume.dense()[16, 20, 8] == pytest.approx(1.0) and volume.dense()[20, 12, 8] == 0


@pytest.mark.slow
def test_the_manuals_examples_run(tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(CHECKOUT / "examples")
    monkeypatch.chdir(tmp_path)
    examples, names = re.findall(r"```python\n(.*?)```", (CHECKOUT / "docs/python.md").read_text("utf-8"), re.S), {}
    exec("\n".join(examples), names)
    assert names["record"].state == "done" and names["last"].particles.velocities[:, 0].mean() > 0

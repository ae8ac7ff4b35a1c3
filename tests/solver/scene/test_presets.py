"""Presets as data, in scene files."""

import numpy as np
import pytest
import spindrift
from spindrift.errors import InputError
from spindrift.scene.motion import euler_matrix
from spindrift.scene.presets import built_in, read_preset
from spindrift.scene.shapes import box_mesh, sphere_mesh
from spindrift.scene.thickness import thickness


def ball(radius, **settings):
    return {"sphere": {"center": [1, 2, 3], "radius": radius}, **settings}


@pytest.mark.parametrize("name", built_in())
def test_a_preset_alone_is_a_scene_and_has_a_thumbnail(name):
    scene, preset = spindrift.parse_scene({"preset": name}), read_preset(built_in()[name])
    assert scene.domain.solver == "gas" and scene.emitter[0].sphere.radius == preset.width / 2
    assert scene.gas.flame_height == preset.tables["gas"].get("flame_height", 1.0)
    assert built_in()[name].with_suffix(".png").stat().st_size < 30_000


def test_a_preset_is_fitted_to_the_emitter_and_gives_way_to_the_scene():
    small, large = (
        spindrift.parse_scene({"preset": "Campfire", "emitter": [ball(radius, noise=0.1)], "gas": {"turbulence": 0}})
        for radius in (0.25, 1.0)
    )
    assert large.gas.flame_height / small.gas.flame_height == pytest.approx(4)
    assert large.gas.cooling / small.gas.cooling == pytest.approx(0.5)
    assert (large.gas.turbulence, large.emitter[0].noise, large.emitter[0].fuel) == (0, 0.1, 1)
    assert large.domain.min[0] < 0 and large.domain.max[2] > 4 + large.gas.flame_height


def test_the_room_turns_with_a_jet_and_holds_the_emitter_s_way_and_the_wind():
    def box(preset, gas=None, **settings):
        domain = spindrift.parse_scene({"preset": preset, "emitter": [ball(0.1, **settings)], "gas": gas or {}}).domain
        return np.array([domain.min, domain.max]) - [1, 2, 3]

    assert box("flamethrower", rotation=[0, 0, 180])[::-1, 0] == pytest.approx(-box("flamethrower")[:, 0], rel=0.01)
    assert box("torch", keys=[{"frame": 1, "position": [0, 0, 0]}, {"frame": 9, "position": [5, 0, 0]}])[1, 0] > 5.2
    assert box("torch", {"wind": [0, -2, 0]})[0, 1] < 3 * box("torch")[0, 1]


def test_a_preset_that_was_written_reads_the_same_from_beside_the_scene(tmp_path):
    preset = read_preset(built_in()["rocket"])
    (tmp_path / "my “own”.toml").write_text(preset.text(), encoding="utf-8-sig")
    (tmp_path / "shot.toml").write_text('preset = "my “own”.toml"', encoding="utf-8")
    assert read_preset(tmp_path / "my “own”.toml") == preset
    assert spindrift.read_scene(tmp_path / "shot.toml").gas == spindrift.parse_scene({"preset": "rocket"}).gas


@pytest.mark.parametrize(
    ("scene", "cause"),
    [
        ({"preset": "bonfire"}, "nor one of air_burst"),
        ({"preset_width": 1}, "needs a preset"),
        ({"preset": "gone.toml"}, "Cannot read the preset"),
        ({"preset": "torch", "domain": {"solver": "flip"}}, "one of gas"),
        ({"preset": "torch", "preset_width": -1}, "preset_width"),
        ({"preset": "torch", "emitter": [{"points": {"position": [[0, 0, 0]], "radius": 1}}]}, "preset_width"),
    ],
)
def test_a_preset_that_cannot_serve_says_why(scene, cause):
    with pytest.raises(InputError, match=cause):
        spindrift.parse_scene(scene)


def test_a_damaged_preset_gives_a_scene_or_a_message(tmp_path):
    lines, random, refused = built_in()["rocket"].read_text().splitlines(), np.random.default_rng(3), 0
    values = ['"text"', "-1", "[]", "[1, 2]", "true", "nan", "1e99", "{a = 1}", '[[1], "a"]', "0", "2020-01-01"]
    for _ in range(120):
        changed, number = list(lines), random.integers(len(lines))
        changed[number] = f"{lines[number].partition(' =')[0]} = {random.choice(values)}"
        (tmp_path / "own.toml").write_text("\n".join(changed))
        try:
            assert spindrift.parse_scene({"preset": str(tmp_path / "own.toml")}).domain.solver == "gas"
        except InputError:
            refused += 1
    assert refused > 60


@pytest.mark.parametrize(
    ("size", "expected"), [((1, 1, 1), 1), ((2, 2, 0), 2), ((2, 2, 0.1), 2), ((5, 0.1, 0.08), 0.196), ((0, 0, 0), 0)]
)
def test_thickness_is_a_slab_s_width_and_twice_a_stick_s(size, expected):
    vertices, triangles = box_mesh(np.array(size, float))
    turn = euler_matrix([20, 30, 40]) if len(set(size)) > 1 else np.eye(3)
    assert thickness(vertices @ turn.T, triangles) == pytest.approx(expected, rel=0.02)


def test_a_ball_is_as_thick_as_it_is_wide_even_in_loose_triangles():
    vertices, triangles = sphere_mesh(0.5)
    loose = vertices[triangles].reshape(-1, 3)
    assert thickness(loose, np.arange(len(loose)).reshape(-1, 3)) == pytest.approx(1, rel=0.1)

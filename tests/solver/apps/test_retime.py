"""Retiming and looping finished bakes."""

import numpy as np
import pytest
import spindrift
from spindrift.apps import cli, moments
from spindrift.cache.folder import BakeFolder
from spindrift.cache.ply import read_ply
from spindrift.cache.vdb import read_vdb
from validation import retiming, wakes
from validation.running import box, tank

BAKED = range(1, 11)


def times(speed=1.0, offset=0, start=None, frames=None):
    return {frame: moment.time for frame, moment in moments.retimed(BAKED, speed, offset, start, frames).items()}


def test_speeds_offsets_holds_and_ramps_choose_the_source_s_moments():
    assert times(0.25) == {1 + step: 1 + step / 4 for step in range(37)}
    assert times(offset=5, frames=(4, 17)) == {frame: min(max(frame - 5, 1), 10) for frame in range(4, 18)}
    assert times(0, start=4) == dict.fromkeys(BAKED, 4)
    assert times(-3) == {1: 10, 2: 7, 3: 4, 4: 1}
    assert list(times({2: 2, 4: 0}).values()) == [1, 3, 4.5, *[5] * 7]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"speed": np.nan}, "should be a number"),
        ({"speed": 1e-9}, "over 100,000 frames"),
        ({"offset": 2.5}, "whole number"),
        ({"frames": range(1, 5)}, "the first and the last"),
        ({"start": "3"}, "a frame's number"),
        ({"start": 11}, "no frame 11"),
        ({"frames": (5, 4)}, "should be in order"),
    ],
)
def test_a_timing_that_makes_no_sense_is_refused(given, message):
    with pytest.raises(spindrift.InputError, match=message):
        times(**given)


def test_a_loop_that_the_bake_is_too_short_for_is_refused():
    with pytest.raises(spindrift.InputError, match="The bake has frames 1 to 10"):
        moments.looped(BAKED, 4, 6, 3, None)


@pytest.mark.slow
@pytest.mark.usefixtures("device")
@pytest.mark.parametrize("kind", ["flip", "gas"])
def test_frames_in_between_are_as_near_to_a_slow_bake_as_the_whole_ones_and_do_not_pulse(kind):
    measured = retiming.quarter_speed(kind, 24)
    assert measured["error"] < 1.3 * measured["whole"] + 0.005 and measured["jolt"] < 1.5 and measured["pulse"] < 0.03


@pytest.mark.slow
@pytest.mark.usefixtures("device")
@pytest.mark.parametrize("kind", ["flip", "gas"])
def test_a_loop_changes_no_more_at_its_joint_than_the_source_does_anywhere(kind):
    assert max(retiming.joint(kind, 24).values()) <= 1.05


@pytest.mark.slow
@pytest.mark.usefixtures("device")
def test_the_command_scales_the_velocity_moves_floating_objects_and_leaves_the_source_alone(tmp_path, capsys):
    falling = {
        "emitter": [box([0.1, 0.1, 0.6], [0.4, 0.4, 0.9])],
        "collider": [box([0.6, 0.6, 0.7], [0.8, 0.8, 0.9], floating=True)],
    }
    spindrift.bake(spindrift.parse_scene(tank([1, 1, 1], 16, 6, **falling)), source := tmp_path / "a", device="cpu")
    before = {path: path.read_bytes() for path in source.iterdir()}
    assert cli.main(["retime", str(source), "-o", str(tmp_path / "b"), "--speed", "0.5"]) == 0
    original, slow = BakeFolder(source), BakeFolder(tmp_path / "b")
    assert slow.read_record().frames == list(range(1, 12)) and before == {
        path: path.read_bytes() for path in source.iterdir()
    }
    one, other = read_ply(original.frame_file("surface", 4)), read_ply(slow.frame_file("surface", 7))
    assert other.positions == pytest.approx(one.positions, abs=1e-5) and other.velocities == pytest.approx(
        one.velocities / 2
    )
    heights = [stats["floating"]["0"][2][3] for stats in slow.read_stats()]
    assert (np.diff(heights) < 0).all() and slow.frame_file("viewport", 6).exists()
    assert cli.main(["loop", str(source), "-o", str(tmp_path / "b")]) == 2
    assert "already holds" in capsys.readouterr().err
    with pytest.raises(spindrift.InputError, match="is a retimed or looped bake"):
        spindrift.bake(spindrift.parse_scene(tank([1, 1, 1], 16, 12, **falling)), slow.path, resume=True)


@pytest.mark.slow
@pytest.mark.usefixtures("device")
def test_a_slowed_jet_stays_at_its_nozzle(tmp_path):
    jet = {"sphere": {"center": [0.2, 0.5, 0.2], "radius": 0.08}, "mode": "inflow", "velocity": [0.9, 0, 3.4]}
    spindrift.bake(spindrift.parse_scene(tank([1, 1, 1], 24, 6, emitter=[jet])), tmp_path / "fast", device="cpu")
    spindrift.retime(tmp_path / "fast", tmp_path / "slow", speed=0.25, start=4)
    surfaces = (read_ply(BakeFolder(tmp_path / "slow").frame_file("surface", frame)) for frame in range(1, 10))
    assert np.ptp([surface.positions[:, 2].min() for surface in surfaces]) < 0.5 / 24


@pytest.mark.slow
@pytest.mark.usefixtures("device")
def test_a_travelling_sea_is_held_as_it_was_and_starts_no_other_bake(tmp_path):
    scene = wakes.boat_scene(32, 12, 0.5, {"wave_height": 0.3, "wave_length": 14})
    spindrift.bake(spindrift.parse_scene(scene), tmp_path / "a", device="cpu")
    spindrift.retime(tmp_path / "a", tmp_path / "b", speed=0, start=13, frames=(1, 2))
    for kind in ("surface", "outline", "waves", "wake"):
        source, held = (
            read_ply(BakeFolder(tmp_path / name).frame_file(kind, at)) for name, at in (("a", 13), ("b", 2))
        )
        assert np.array_equal(held.positions, source.positions) and not held.velocities.any()
    with pytest.raises(spindrift.InputError, match="tank follows an object"):
        spindrift.bake(
            spindrift.parse_scene(scene, {"domain.start_from": str(tmp_path / "a")}), tmp_path / "c", device="cpu"
        )


@pytest.mark.slow
@pytest.mark.usefixtures("device")
def test_mist_fades_from_frame_to_frame_in_slow_motion(tmp_path):
    scene = wakes.waterfall_scene(32, 1.25) | {"sea": {"endless": False}}
    spindrift.bake(spindrift.parse_scene(scene), tmp_path / "a", device="cpu")
    spindrift.retime(tmp_path / "a", tmp_path / "b", speed=0.5, start=30)
    first, between, last = (read_vdb(tmp_path / "b" / f"volume_000{n}.vdb")["mist"].values.sum() for n in (1, 2, 3))
    assert between == pytest.approx((first + last) / 2, rel=0.05) and between > 0

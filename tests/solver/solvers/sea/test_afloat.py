"""Floating bodies at and beyond a tank's sides, and driven ones whose animation jumps."""

import numpy as np
import pytest
from spindrift.scene.boat import hull
from validation import sea
from validation.running import Run, box

pytestmark = [pytest.mark.usefixtures("device"), pytest.mark.slow]


def ways(seconds, waves, *bodies, **domain):
    """For each body its poses, frame by frame."""
    colliders = [{"floating": True, **body} for body in bodies]
    run = Run(sea.sea_scene([12, 8, 2], 24, seconds, 2, waves, collider=colliders, domain=domain))
    poses = [list(outputs.stats["floating"].values()) for outputs in run.outputs()]
    return np.array(poses).swapaxes(0, 1)


def boat(*places):
    keys = [{"frame": frame, "position": [x, 0, 0]} for frame, x in places]
    return {"name": "Boat", "mesh": hull(5), "driven": True, "density": 220, "keys": keys}


def test_a_boat_sails_into_a_tank_and_out_again_on_an_even_keel():
    (poses,) = ways(4, {}, boat((1, -12), (97, 12)))
    middles = poses @ [-12, 0, 0, 1]
    assert middles[-1, 0] == pytest.approx(12, abs=0.1)
    assert np.abs(middles[:, 2]).max() < 0.2
    assert poses[:, 2, 2].min() > 0.99


def test_a_current_carries_a_crate_out_and_a_stone_sinks_to_the_bed():
    crate, stone = box([2, -3, -0.4], [4, -1, 0.4], density=500), box([-4, 1, -0.5], [-3, 2, 0.5], density=2500)
    crates, stones = ways(4, {"current": [3, 0, 0], "depth": 6}, crate, stone)
    x, _, z, _ = crates[-1] @ [3, -2, 0, 1]
    assert x > 10
    assert z == pytest.approx(0, abs=0.1)
    assert (stones[-1] @ [-3.5, 1.5, 0, 1])[2] == pytest.approx(-5.4, abs=0.3)


def test_a_buoy_far_from_the_tank_rides_the_waves():
    waves = {"spectrum": "regular", "wave_height": 0.6, "wave_length": 16}
    (poses,) = ways(4, waves, {"sphere": {"center": [32, 5, 0], "radius": 0.5}, "density": 500})
    x, _, z, _ = (poses @ [32, 5, 0, 1]).T
    surface = 0.3 * np.cos(2 * np.pi / 16 * x - np.sqrt(9.81 * 2 * np.pi / 16) * np.arange(len(x)) / 24)
    assert np.abs(z - surface)[36:].max() < 0.15


@pytest.mark.parametrize("follow", ["", "Boat"])
def test_after_a_cut_a_boat_floats_in_its_new_place(follow):
    (poses,) = ways(1, {}, boat((1, -20), (10, -19), (11, 0), (25, 2)), follow=follow)
    middles = poses @ [-20, 0, 0, 1]
    assert middles[9:11, 0] == pytest.approx([-19, 0], abs=0.1)
    assert np.abs(middles[:, 2]).max() < 0.3


def test_a_driven_boat_does_not_capsize():
    keys = [{"frame": 1, "position": [0, 0, 0]}, {"frame": 49, "position": [14, 22, 0]}]
    (poses,) = ways(2, {}, boat() | {"keys": keys}, follow="Boat")
    assert poses[:, 2, 2].min() > np.cos(np.radians(50))

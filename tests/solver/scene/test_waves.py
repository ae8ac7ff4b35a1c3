"""The list of waves, the tank, and what is refused."""

import numpy as np
import pytest
from spindrift import InputError, parse_scene
from spindrift.checks import check_job
from spindrift.scene.scripted import job_of
from spindrift.scene.sea import Sea
from spindrift.scene.space import Space
from spindrift.scene.tank import Tank, as_tank
from spindrift.scene.waves import Waves

DOMAIN = {"min": [0, 0, -3], "max": [20, 11.1, 2]}


@pytest.mark.parametrize("seed", range(5))
def test_a_wind_sea_has_its_height_length_and_direction(seed):
    height, length, direction = np.random.RandomState(seed).uniform((0.1, 10, -180), (1, 100, 180))
    waves = Waves.of(Sea(wave_height=height, wave_length=length, direction=direction, depth=1e4), 9.81, seed)
    assert 4 * np.sqrt(np.sum(waves.amplitudes**2) / 2) == pytest.approx(height)
    assert 2 * np.pi / waves.numbers[waves.amplitudes.argmax()] == pytest.approx(length, rel=0.15)
    mean = waves.amplitudes**2 @ (waves.vectors @ [1, 1j] / waves.numbers)
    assert abs(np.angle(mean / np.exp(1j * np.radians(direction)))) < 0.1


def test_a_deep_wave_of_ten_metres_has_a_period_of_two_and_a_half_seconds():
    waves = Waves.of(Sea(spectrum="regular", wave_height=0.5), 9.81, 0)
    assert 2 * np.pi / waves.frequencies[0] == pytest.approx(2.531, abs=1e-3)


def test_the_tank_has_whole_cells_ends_at_the_bed_and_is_its_own_tank():
    scene = job_of(parse_scene({"domain": DOMAIN, "sea": {"depth": 1.7}})).scene
    space = Space.of(scene.domain)
    assert (space.cell_size, scene.domain.min[2]) == pytest.approx((20 / 64, -1.7))
    assert space.extent == pytest.approx(space.cells)
    assert as_tank(scene) == scene.domain
    assert Tank(scene, space).is_sea.tolist() == [True] * 4 + [False] * 2


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"domain.solver": "sph"}, "needs the FLIP solver"),
        ({"domain.rotation": [10, 0, 0]}, "must be level"),
        ({"gravity": [0, -9.81, 0]}, "straight down"),
        ({"sea.current": [0, 0, 1]}, "current is level"),
        ({"sea.wave_height": 1.2}, "break before they are 1.1 m high"),
        ({"sea.level": 5}, "must reach from below"),
        ({"sea.depth": 0.05}, "too little for its cells"),
        ({"liquid.narrow_band": "always", "output.particles": True}, "does not go with saved particles"),
        ({"collider": [{"sphere": {"center": [1, 1, 0], "radius": 1}, "driven": True}]}, "driven needs floating"),
    ],
)
def test_what_cannot_work_is_refused_with_its_cause(changes, words):
    with pytest.raises(InputError, match=words):
        parse_scene({"domain": dict(DOMAIN), "sea": {}}, changes)


def test_waves_that_are_too_short_for_the_grid_get_a_warning():
    scene = parse_scene({"domain": DOMAIN, "sea": {"wave_height": 0.1, "wave_length": 2}})
    assert "6.4 cells long" in check_job(job_of(scene))[2][0]

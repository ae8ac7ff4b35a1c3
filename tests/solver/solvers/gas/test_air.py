"""Wind, jets, swirls and shaping."""

import numpy as np
import pytest
from validation import air
from validation.gas import CLOSED, gas_tank, grid_of
from validation.running import Run, box, last_of, smoke

pytestmark = [pytest.mark.usefixtures("device"), pytest.mark.slow]

PUFF = {"sphere": {"center": [1, 1, 1], "radius": 0.25}, "temperature": 0, "noise": 0}
FAN = {"type": "wind", "rotation": [0, 90, 0], "strength": 50, "flow": 10}


def centre(scene):
    places, amounts = smoke(last_of(Run(scene).outputs()))
    return np.average(places, axis=0, weights=amounts)


@pytest.mark.parametrize(
    ("wind", "tables"), [((3, -2, 1.5), {}), ((0, -30, 0), {}), ((-1, 2, -3), {}), ((5, 0, 0), {"force": [FAN]})]
)
def test_a_puff_goes_with_the_wind_and_stays_round(wind, tables):
    errors = air.puff_in_wind(48, wind, **tables)
    assert errors["velocity"] < 0.05 and errors["stretch"] < 0.1


def test_a_wind_that_rises_takes_the_puff_along_at_once():
    gas = {"keys": [{"frame": 5, "wind": [0, 0, 0]}, {"frame": 6, "wind": [4, 0, 0]}]}
    assert centre(gas_tank([4, 2, 2], 32, 12, emitter=[PUFF], gas=gas)) == pytest.approx([1 + 6.5 / 6, 1, 1], abs=0.03)


def test_no_wind_blows_in_a_closed_room():
    scene = gas_tank([2, 2, 2], 16, 8, CLOSED, emitter=[PUFF], gas={"wind": [4, 1, 0]})
    assert centre(scene) == pytest.approx([1, 1, 1], abs=1e-3)


def test_a_wall_far_upwind_shelters_the_smoke():
    puff, wall = PUFF | {"position": [4, 3, -0.4]}, box([2.5, 1.5, -1], [2.7, 6.5, 3])
    moved = [
        centre(gas_tank([8, 8, 6], 64, 12, emitter=[puff], collider=walls, gas={"wind": [3, 0, 0]}))[0] - 5
        for walls in ([], [wall])
    ]
    assert moved[1] < 0.8 * moved[0]


def test_a_fan_moves_the_air_on_its_way_to_the_smoke():
    fan = FAN | {"position": [0, 1, 1], "falloff": "tube", "radial_max": 0.7}
    assert centre(gas_tank([6, 2, 2], 48, 13, emitter=[PUFF], force=[fan]))[0] - 1 > 0.7 * (2.5 - 0.5)


def test_gusts_wander_round_the_wind():
    job = Run(gas_tank([1, 1, 1], 8, 2400, emitter=[PUFF], gas={"wind": [4, 0, 0], "gusts": 0.5})).job
    winds = np.array([job.inputs(frame).gas.wind for frame in range(1, 2400, 3)])
    assert winds.mean(axis=0) == pytest.approx([4, 0, 0], abs=0.3)
    assert 0.4 < winds[:, 0].std() < 1.2 and np.abs(np.diff(winds, axis=0)).max() < 0.8


@pytest.mark.parametrize("speed", [40, 150])
def test_a_jet_leaves_forwards_and_narrow(speed):
    found = air.jet(64, speed)
    assert found["width"] < 2 and found["behind"] < 0.25 and found["speed"] < 1.5


def test_a_vortex_ring_keeps_going():
    """With plain MacCormack it has lost half its speed after 14.8 widths."""
    found = air.vortex_ring(256, 12)
    assert found["lasts"] == 12 and found["widths"] > 14.8


def test_disturbance_roughens_a_cap_and_leaves_still_smoke_alone():
    def grid(temperature, disturbance):
        gas = {"disturbance": disturbance, "detail_turbulence": 0}
        run = Run(gas_tank([2, 2, 3], 48, 20, emitter=[PUFF | {"temperature": temperature}], gas=gas))
        return grid_of(run, last_of(run.outputs()))

    calm, broken = grid(1, 0), grid(1, 1)
    assert np.abs(calm - calm[::-1]).sum() < 0.05 * calm.sum() < 0.25 * np.abs(broken - broken[::-1]).sum()
    assert np.array_equal(grid(0, 0), grid(0, 5))

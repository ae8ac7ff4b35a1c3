"""Flames, ignition, bursts, the scatter grid and up-res."""

import numpy as np
import pytest
from validation import fire, upres
from validation.gas import gas_tank, grid_of
from validation.running import Run, box, last_of, smoke

pytestmark = [pytest.mark.usefixtures("device"), pytest.mark.slow]

TRAIL = box([0.1, 0.2, 0.02], [1.9, 0.3, 0.06], mode="inflow", fuel=1, temperature=0, density=0)
MATCH = {"sphere": {"center": [0.15, 0.25, 0.06], "radius": 0.06}, "density": 0}
CHARGE = {"sphere": {"center": [3, 3, 3], "radius": 0.25}, "mode": "burst", "temperature": 0, "burst_size": 3}


def flames(outputs):
    places, life = next(volume for volume in outputs.volumes if volume.name == "flame").voxels()
    return places[life > 0.05]


@pytest.mark.parametrize(
    ("height", "width", "gas"),
    [(0.04, 0.008, {"turbulence": 0, "detail_turbulence": 0, "viscosity": 5e-5}), (0.5, 0.5, {}), (4, 0.8, {})],
)
def test_flames_are_as_high_as_asked(height, width, gas):
    assert abs(fire.flame_height(48, height, width, **gas)["height"]) < 0.25


def test_a_wide_fire_does_not_change_a_narrow_one():
    def tip(*others):
        narrow = box([0.25, 0.45, 0.05], [0.35, 0.55, 0.1], mode="inflow", fuel=1)
        run = Run(gas_tank([3, 1, 1], 72, 30, emitter=[narrow, *others], gas={"flame_height": 0.4}))
        return np.mean([places[places[:, 0] < 1, 2].max() for places in map(flames, run.outputs())][12:])

    assert tip(box([2, 0.1, 0.05], [2.8, 0.9, 0.1], mode="inflow", fuel=1)) == pytest.approx(tip(), rel=0.1)


def test_soot_comes_late_and_radiation_cools_it():
    def last(radiation):
        gas = {"flame_height": 0.6, "radiation": radiation, "turbulence": 0}
        run = Run(
            gas_tank(
                [1, 1, 1.5],
                36,
                24,
                emitter=[box([0.35, 0.35, 0], [0.65, 0.65, 0.05], mode="inflow", fuel=1, density=0)],
                gas=gas,
            )
        )
        outputs = last_of(run.outputs())
        return [grid_of(run, outputs, name).sum(axis=(0, 1)) for name in ("density", "temperature")]

    (soot, heat), (_, cooled) = last(0), last(50)
    assert soot[:10].sum() < 0.02 * soot.sum()
    assert cooled[50:].sum() < 0.7 * heat[50:].sum()


def trail(*emitters, frames=40, **settings):
    gas = {"ignition": 0.3, "flame_spread": 1.0, "flame_height": 0.15}
    return gas_tank([2, 0.5, 0.5], 64, frames, emitter=[TRAIL | settings, *emitters], gas=gas)


def test_cold_fuel_waits():
    assert not any(len(flames(outputs)) for outputs in Run(trail(frames=6)).outputs())


def test_fire_runs_along_a_trail_and_burns_out_behind():
    burning = [flames(outputs)[:, 0] for outputs in Run(trail(MATCH, frames=70, burn_time=0.5)).outputs()]
    assert burning[30].max() - burning[6].max() == pytest.approx(1.0, rel=0.25)
    assert burning[30].min() > 0.5 and not len(burning[-1])


def test_a_fire_that_spreads_resumes_as_it_was():
    whole, part, resumed = (Run(trail(MATCH, frames=frames, burn_time=0.3)) for frames in (16, 10, 16))
    last_of(part.steps())
    resumed.resume(10, part.solver.save())
    resumed.frames = resumed.frames[10:]
    one, other = (flames(last_of(run.outputs()))[:, 0] for run in (whole, resumed))
    assert (other.min(), other.max()) == pytest.approx((one.min(), one.max()), abs=0.04)


def test_a_cloud_of_fuel_burns_through_but_not_past_a_wall():
    cloud, wall = (
        box([0.1, 0.1, 0.05], [1.9, 0.4, 0.3], fuel=1, temperature=0, density=0),
        box([1.4, -1, -1], [1.4, 2, 2]),
    )
    gas = {"ignition": 0.3, "flame_spread": 4, "expansion": 0, "buoyancy": 0}
    run = Run(gas_tank([2, 0.5, 0.5], 48, 16, emitter=[cloud, MATCH], collider=[wall], gas=gas))
    assert max(flames(outputs)[:, 0].max(initial=0) for outputs in run.outputs()) == pytest.approx(1.37, abs=0.06)


def burst(frames=8, scale=1.0, **settings):
    """Where its smoke is, from the centre."""
    charge = CHARGE | {"sphere": {"center": [3 * scale] * 3, "radius": 0.25 * scale}, "burst_size": 3 * scale}
    run = Run(gas_tank([6 * scale] * 3, 40, frames, fps=24 / scale**0.5, emitter=[charge | settings]))
    places, amounts = smoke(last_of(run.outputs()))
    return places[amounts > 0.05] / scale - 3


def test_a_burst_is_as_wide_as_its_size_and_alike_at_any():
    small, large = (np.ptp(burst(scale=scale, burst_direction=[0, 0, 0]), axis=0).mean() for scale in (0.05, 30))
    assert small == pytest.approx(3, rel=0.25) and large == pytest.approx(small, rel=0.05)


def test_a_burst_follows_its_direction_its_seed_and_its_parts():
    plain = burst(burst_direction=[-1, 0, 0])
    assert plain[:, 0].mean() < -0.3
    assert len(burst(burst_direction=[-1, 0, 0], burst_seed=1)) != len(plain)
    assert np.ptp(burst(burst_direction=[-1, 0, 0], shock_ring=1)[:, 1]) > 1.3 * np.ptp(plain[:, 1])
    assert np.ptp(burst(14, trails=12, spikes=0)[:, 0]) > 2 * np.ptp(burst(14, spikes=0)[:, 0])


def test_a_burst_goes_off_each_time_that_it_is_enabled():
    keys = [{"frame": frame, "enabled": frame in (5, 40)} for frame in (5, 6, 40)]
    job = Run(gas_tank([6] * 3, 8, 60, emitter=[CHARGE | {"enabled": False, "keys": keys}])).job
    assert [frame for frame in range(1, 60) if job.inputs(frame + 1).emitters[0].normal_speed] == [5, 6, 7, 40, 41, 42]


def test_scatter_fades_with_distance_and_stops_at_a_wall():
    fog, fire_ball = box([0, 0, 0], [2, 1, 1], temperature=0), box([0.8, 0.35, 0.35], [1.1, 0.65, 0.65], fuel=1)
    wall = box([1.2, -1, -1], [1.2, 2, 2])
    run = Run(gas_tank([2, 1, 1], 32, 1, emitter=[fog, fire_ball], collider=[wall], output={"scatter": 0.15}))
    line = grid_of(run, last_of(run.outputs()), "scatter")[:, 16, 16]
    assert 1 >= line[30] > 2 * line[22] > 4 * line[17] > 0 and line[42:].max() == 0


def test_an_upres_keeps_the_shape_and_adds_structure():
    found = upres.upres(32, 24)
    assert found["mass"] < 0.1 and found["place"] < 1 and found["cells"] < 0.3 and found["structure"] > 2


def test_a_burst_throws_a_second_s_tracers_once_and_along_its_direction():
    scene = gas_tank([6] * 3, 24, 7, emitter=[CHARGE | {"burst_direction": [-1, 0, 0]}])
    frames = [outputs.tracers for outputs in Run(scene | {"tracers": {"rate": 200, "sinking": 3}}).outputs()]
    assert [len(points.positions) for points in frames[:4]] == [0, 200, 200, 200]
    ways = frames[-1].positions - 3
    assert ways[:, 0].max() < 0.3 and ways[:, 0].min() < -1.5 and np.ptp(ways[:, 1]) > 2


def test_noise_does_not_cut_a_thin_trail_into_beads():
    shot = {"points": {"position": [[0.1, 0.5, 0.5]], "radius": 0.02}, "mode": "inflow", "noise": 2, "temperature": 0}
    keys = [{"frame": 1, "position": [0, 0, 0]}, {"frame": 5, "position": [1.8, 0, 0]}]
    run = Run(gas_tank([2, 1, 1], 40, 5, emitter=[shot | {"keys": keys, "inherit_velocity": 0}]))
    line = grid_of(run, last_of(run.outputs())).sum(axis=(1, 2))[8:72]
    assert line.min() > 0.4 * line.mean()

"""Weights, rates, normal speed, spread, local velocity, shapes that stay full, and seeds."""

import numpy as np
import pytest
import spindrift
from validation import emitting, running
from validation.emitting import WEIGHTLESS, sheet
from validation.running import Run, box, last_of, matter

pytestmark = [pytest.mark.usefixtures("device"), pytest.mark.slow]
all_solvers = pytest.mark.parametrize("kind", ["flip", "sph", "gas"])
BALL = {"sphere": {"center": [0.5, 0.5, 0.6], "radius": 0.12}}
COLD = {"temperature": 0, "noise": 0}


def weightless(kind, resolution, frames, emitter, **domain):
    domain = {"solver": kind, **domain}
    return Run(running.tank([1, 1, 1], resolution, frames, domain=domain, emitter=[emitter], gravity=WEIGHTLESS))


@all_solvers
def test_emission_follows_a_weight(kind):
    assert emitting.weighting(kind, 20) < 0.05


def test_a_fill_leaves_out_the_part_that_weighs_nothing():
    points = next(weightless("flip", 20, 1, sheet(lambda x: x > 0.55)).particles()).positions
    assert points[:, 0].min() > 0.5 and len(points) == pytest.approx(16 * 7, rel=0.1)


@pytest.mark.parametrize(
    "shape", [BALL, sheet(), BALL | {"velocity": [1, 0, 0]}, BALL | {"normal_speed": 1}, sheet(lambda x: x)]
)
def test_a_rate_in_litres_a_second_is_met(solver, shape):
    assert abs(emitting.rate(solver, 16, shape)) < 0.03


def test_a_rate_that_is_keyed_to_zero_stops_the_inflow():
    keys = [{"frame": frame, "rate": rate} for frame, rate in ((1, 48), (5, 0))]
    run = Run(running.tank([1, 1, 1], 24, 9, emitter=[BALL | {"mode": "inflow", "keys": keys}]))
    assert run.volume(last_of(run.particles())) == pytest.approx(0.004, rel=0.03)


def test_normal_speed_pours_outwards_from_all_of_a_ball(solver):
    run = weightless(solver, 20, 3, BALL | {"mode": "inflow", "normal_speed": 1.5})
    points = last_of(run.particles())
    assert run.volume(points) == pytest.approx(4 * np.pi * 0.12**2 * 1.5 / 12, rel=0.03)
    outwards = points.positions - [0.5, 0.5, 0.6]
    assert np.abs(outwards.mean(axis=0)).max() < 0.01 and np.mean((outwards * points.velocities).sum(axis=1) > 0) > 0.95


def test_gas_with_a_normal_speed_swells_out_of_a_ball_by_that_much():
    run = weightless("gas", 24, 7, BALL | COLD | {"mode": "inflow", "normal_speed": 0.5})
    places, amounts = last_of(matter(run))
    reached = np.quantile(np.linalg.norm(places[amounts > 0.3] - [0.5, 0.5, 0.6], axis=1), 0.9)
    assert reached == pytest.approx((0.12**3 + 3 * 0.12**2 * 0.5 / 4) ** (1 / 3), rel=0.1)


@all_solvers
def test_a_sheet_with_a_normal_speed_pours_from_its_front(kind):
    turned = sheet(height=0.5, side=0.3) | COLD | {"mode": "inflow", "normal_speed": 1}
    points, amounts = last_of(matter(weightless(kind, 16, 8, turned)))
    assert np.average(points[:, 2], weights=amounts) < 0.44


@all_solvers
def test_spread_widens_a_jet_into_a_cone(kind):
    widths = []
    for spread in (0, 30):
        jet = box([0.1, 0.44, 0.44], [0.15, 0.56, 0.56], mode="inflow", velocity=[2, 0, 0], spread=spread, **COLD)
        frames = list(matter(weightless(kind, 24, 30 if kind == "gas" else 9, jet)))[8:]
        points, amounts = (np.concatenate(part) for part in zip(*frames, strict=True))
        far = np.abs(points[:, 0] - 0.55) < 0.1
        widths.append(np.average(np.linalg.norm(points[far, 1:] - 0.5, axis=1), weights=amounts[far]))
    assert widths[1] > 1.3 * widths[0]


def test_a_local_velocity_turns_with_a_hose_even_within_a_frame():
    keys = [{"frame": frame, "rotation": [0, 0, 90 * (frame - 1)]} for frame in (1, 2)]
    hose = {
        "sphere": {"center": [0.5, 0.5, 0.5], "radius": 0.04},
        "mode": "inflow",
        "velocity": [8, 0, 0],
        "keys": keys,
    }
    points = last_of(weightless("flip", 48, 2, hose | {"velocity_space": "local"}).particles())
    offsets = points.positions[:, :2] - 0.5
    far = offsets[np.linalg.norm(offsets, axis=1) > 0.1]
    # What left at a time t has come (1 - t) of a third of a metre, at t of a quarter turn.
    expected = (1 - 3 * np.linalg.norm(far, axis=1)) * 90
    assert np.median(np.abs(np.degrees(np.arctan2(far[:, 1], far[:, 0])) - expected)) < 8


def test_a_shape_that_is_kept_full_stays_so_as_it_moves_under_gravity(tank):
    keys = [{"frame": frame, "position": [0.04 * (frame - 1), 0, 0]} for frame in (1, 11)]
    run = Run(
        tank([1, 1, 1], 20, 11, exact=True, emitter=[box([0.1, 0.35, 0.5], [0.4, 0.65, 0.9], mode="keep", keys=keys)])
    )
    for number, points in enumerate(run.particles()):
        inside = (np.abs(points.positions - [0.25 + 0.04 * number, 0.5, 0.7]) < [0.15, 0.15, 0.2]).all(axis=1)
        assert 0.8 < inside.sum() * run.cell_size**3 / 8 / 0.036 < 1.25


@all_solvers
def test_a_seed_gives_another_take_of_the_same_shot(kind):
    def take(seed):
        emitter = BALL | {"mode": "inflow", "velocity": [0.3, 0, -1]}
        run = Run(running.tank([1, 1, 1], 14, 14, domain={"solver": kind, "seed": seed}, emitter=[emitter]))
        points, amounts = last_of(matter(run))
        return np.histogramdd(points, 7, [(0, 1)] * 3, weights=amounts)[0]

    one, again, other = take(1), take(1), take(2)
    assert np.abs(other - one).sum() > max(0.02 * one.sum(), 2 * np.abs(again - one).sum())
    assert other.sum() == pytest.approx(one.sum(), rel=0.3)


@pytest.mark.parametrize(
    ("emitter", "message"),
    [
        (BALL | {"weight": "wet"}, "only a mesh or points can give"),
        (BALL | {"rate": 1}, "rate needs mode = 'inflow'"),
        (BALL | {"fuel_attribute": "heat"}, "fuel_attribute needs points"),
        (sheet() | {"weight": "wet"}, "have no weight 'wet'"),
    ],
)
def test_a_setting_that_could_not_act_is_refused(emitter, message):
    with pytest.raises(spindrift.InputError, match=message):
        spindrift.Simulation(spindrift.parse_scene(running.tank([1, 1, 1], 8, 1, emitter=[emitter])), "cpu")

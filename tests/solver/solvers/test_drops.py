"""Surface tension, viscosity and friction, with both liquid solvers."""

import numpy as np
import pytest
from validation import drops, running, thick
from validation.running import Run, box, last_of

pytestmark = [pytest.mark.usefixtures("device"), pytest.mark.slow]


@pytest.mark.parametrize(("solver", "tension"), [("flip", "csf"), ("sph", "cohesion"), ("sph", "csf")])
def test_a_drop_oscillates_with_rayleighs_period(solver, tension):
    measured = drops.oscillating_drop(20 if solver == "flip" else 16, solver, sph={"tension": tension})
    assert abs(measured["period"]) < 0.1
    assert 0.2 < measured["kept"] < 1


def test_a_weightless_cube_becomes_a_sphere_and_stays_where_it_is(solver):
    measured = drops.rounded_cube(20 if solver == "flip" else 16, solver)
    assert measured["roundness"] < 0.1
    assert measured["drift"] < 0.004


def test_a_drop_on_a_floor_spreads_further_as_adhesion_grows(solver):
    radii = [drops.wetted_radius(20, adhesion, solver) for adhesion in (0.1, 0.5, 0.9)]
    assert 1.08 * radii[0] < radii[1] < radii[2] / 1.08


@pytest.mark.parametrize(("solver", "cells", "limit"), [("flip", 14, 0.05), ("sph", 6, 0.25)])
def test_syrup_between_plates_has_poiseuilles_speed(solver, cells, limit):
    assert abs(thick.poiseuille(cells, solver)["speed"]) < limit


def test_a_thin_stream_of_honey_coils():
    measured = thick.coiling(48, "flip")
    assert measured["swing"] > 1
    assert measured["reversals"] >= 4


def test_honey_that_spins_as_a_whole_is_not_slowed(tank):
    keys = [{"frame": 1, "rotation": [0, 0, 0]}, {"frame": 25, "rotation": [0, 0, 90]}]
    lump = {"sphere": {"center": [0.5] * 3, "radius": 0.3}, "keys": keys}
    run = Run(tank([1, 1, 1], 20, 13, emitter=[lump], gravity=[0, 0, 0], liquid={"viscosity": 1000}))
    first, *_, last = (np.cross(points.positions - 0.5, points.velocities)[:, 2].mean() for points in run.particles())
    assert last == pytest.approx(first, rel=0.15)


def test_a_pool_of_honey_stays_at_rest(tank):
    run = Run(tank([1, 1, 1], 16, 12, emitter=[box([0, 0, 0], [1, 1, 0.5])], liquid={"viscosity": 100}))
    assert np.abs(last_of(run.particles()).velocities).mean() < 2e-3


@pytest.mark.parametrize(("viscosity", "frictions"), [(0, (0, 0.85, 1)), (30, (0, 0.15, 0.5))])
def test_friction_takes_a_sliding_layer_from_slipping_to_sticking(tank, viscosity, frictions):
    def speed(friction):
        floor, layer = (
            box([-1, -1, -1], [3, 2, 0.11], friction=friction),
            box([0.2, 0.2, 0.11], [0.8, 0.6, 0.16], velocity=[2, 0, 0]),
        )
        scene = tank(
            [2, 0.8, 0.4], 40, 6, exact=True, emitter=[layer], collider=[floor], liquid={"viscosity": viscosity}
        )
        return last_of(Run(scene).particles()).velocities[:, 0].mean()

    slipping, between, sticking = map(speed, frictions)
    assert slipping == pytest.approx(2, rel=0.06)
    assert sticking + 0.1 < between < slipping - 0.1
    assert sticking < 0.5


@pytest.mark.parametrize("solver", ["flip", "sph"])
def test_a_thin_stream_reaches_the_floor(solver):
    tap = {"sphere": {"center": [0.5, 0.15, 0.45], "radius": 0.04}, "mode": "inflow", "velocity": [0, 0, -1]}
    surface = last_of(
        Run(running.tank([1, 0.3, 0.6], 26, 12, domain={"solver": solver}, emitter=[tap])).outputs()
    ).surface
    x, y, z = surface.positions.T
    # The free surface runs from the puddle's top, about a cell high, up to the tap.
    heights = np.sort(z[(np.hypot(x - 0.5, y - 0.15) < 0.04) & (z > 0)])
    assert heights[0] < 0.05 and np.diff(heights).max() < 0.025

"""Force fields, strokes, and gravity and time scale over time."""

import numpy as np
import pytest
from validation.gas import CLOSED, gas_tank, grid_of
from validation.running import Run, box, last_of, tank

pytestmark = [pytest.mark.usefixtures("device"), pytest.mark.slow]

NO_GRAVITY = [0, 0, 0]


def drop(solver, frames=7, at=(0.5, 0.5, 0.5), radius=0.1, velocity=(0, 0, 0), **tables):
    ball = {"sphere": {"center": list(at), "radius": radius}, "velocity": list(velocity)}
    domain = {"solver": solver, **tables.pop("domain", {})}
    return Run(tank([1, 1, 1], 16, frames, emitter=[ball], domain=domain, **{"gravity": NO_GRAVITY, **tables}))


def acceleration(force, at, **options):
    """Of a lone particle at rest, over a moment."""
    run = drop("sph", 2, at, 0.001, force=[force], fps=1000, **options)
    start, end = run.particles()
    return end.velocities[0] / 0.0005, start.positions[0]


def test_wind_accelerates_along_its_axis_in_a_rotated_domain(solver):
    wind = {"type": "wind", "strength": 3, "rotation": [0, 90, 0]}
    first, *_, last = drop(solver, force=[wind], domain={"rotation": [20, 0, 55]}).particles()
    assert (last.positions - first.positions).mean(axis=0) == pytest.approx([1.5 * 0.25**2, 0, 0], abs=2e-3)


def test_drag_slows_by_its_linear_and_its_quadratic_law(solver):
    for law, expected in (({"linear_drag": 2}, np.exp(-0.5)), ({"quadratic_drag": 4}, 1 / 2)):
        run = drop(solver, 25, (0.2, 0.5, 0.5), velocity=(1, 0, 0), force=[{"type": "drag", **law}], fps=96)
        assert last_of(run.particles()).velocities[:, 0].mean() == pytest.approx(expected, rel=0.02)


@pytest.mark.parametrize(
    ("force", "expected"),
    [
        ({"type": "force", "strength": -2}, lambda r: -2 * r / np.linalg.norm(r)),
        ({"type": "force", "shape": "line"}, lambda r: r * [1, 1, 0] / np.hypot(*r[:2])),
        ({"type": "force", "shape": "plane"}, lambda r: [0, 0, 1]),
        ({"type": "vortex"}, lambda r: np.cross([0, 0, 1], r) * np.linalg.norm(r) / np.hypot(*r[:2])),
        ({"type": "vortex", "shape": "plane", "strength": 2}, lambda r: np.cross([0, 0, 2], r) - r * [4, 4, 0]),
        ({"power": 2, "min_distance": 0.1}, lambda r: [0, 0, (0.9 + np.linalg.norm(r)) ** -2]),
        ({"power": 1, "unit": 0.01}, lambda r: [0, 0, 1 / (1 + 100 * np.linalg.norm(r))]),
        ({"max_distance": 0.3}, lambda r: [0, 0, 0]),
        ({"z_direction": "negative"}, lambda r: [0, 0, 0]),
        (
            {"falloff": "tube", "power": 1, "radial_power": 2},
            lambda r: [0, 0, (1 + np.hypot(*r[:2])) ** -2 / (1 + r[2])],
        ),
        ({"falloff": "cone", "radial_max": 40}, lambda r: [0, 0, 0]),
        ({"falloff": "cone", "radial_max": 70}, lambda r: [0, 0, 1]),
    ],
)
def test_a_field_has_blenders_direction_and_falloff(force, expected):
    found, place = acceleration({"position": [0.3, 0.3, 0.3], **force}, (0.6, 0.5, 0.55))
    assert found == pytest.approx(expected(place - 0.3), abs=3e-3)


def test_turbulence_varies_over_its_size_and_with_its_seed():
    def at(x, **force):
        return acceleration({"type": "turbulence", "size": 0.3, **force}, (x, 0.5, 0.5))[0]

    along = np.array([at(x) for x in np.arange(1, 32, 3) / 32])
    assert 0.2 < along.std() < 1
    assert np.abs(at(0.2, size=30) - at(0.8, size=30)).max() < 0.1
    assert np.abs(at(0.5, seed=2) - at(0.5)).max() > 0.05


def test_a_keyed_field_acts_only_while_it_is_on_and_with_its_keyed_strength():
    keys = [{"frame": 3, "enabled": True, "strength": 2}, {"frame": 5, "enabled": False}]
    speeds = [
        points.velocities[:, 2].mean() for points in drop("flip", force=[{"enabled": False, "keys": keys}]).particles()
    ]
    assert speeds == pytest.approx([0, 0, 0, 2 / 24, 4 / 24, 4 / 24, 4 / 24], abs=1e-4)


def test_wind_carries_smoke_along_its_axis():
    def centre(**tables):
        puff = {"sphere": {"center": [0.3, 0.5, 0.5], "radius": 0.12}, "temperature": 0, "noise": 0}
        run = Run(gas_tank([1, 1, 1], 16, 13, emitter=[puff], **tables))
        density = grid_of(run, last_of(run.outputs()))
        return (np.indices(density.shape).reshape(3, -1) + 0.5) @ density.ravel() / density.sum() / 32

    assert centre() == pytest.approx([0.3, 0.5, 0.5], abs=0.005)
    # A ball that is pushed through the air must move half its own mass of that as well.
    assert centre(force=[{"rotation": [0, 90, 0]}]) - [0.3, 0.5, 0.5] == pytest.approx([0.125 / 1.5, 0, 0], abs=0.025)


def test_keyed_gravity_and_time_scale_give_the_exact_fall(solver):
    keys = [
        {"frame": 1, "gravity": [0, 0, -2], "time_scale": 1},
        {"frame": 5, "time_scale": 1},
        {"frame": 7, "time_scale": 0.1},
    ]
    first, *_, last = drop(solver, 11, (0.5, 0.5, 0.8), keys=keys).particles()
    seconds = (4 + 2 * 0.55 + 4 * 0.1) / 24
    assert (first.positions - last.positions)[:, 2].mean() == pytest.approx(seconds**2, rel=0.01)


def test_a_stroke_drags_the_liquid_that_it_touches(solver):
    stroke = {"frame": 1, "start": [0.4, 0.5, 0.5], "end": [0.5, 0.5, 0.5], "radius": 0.3, "velocity": [1, 0, 0]}
    assert 0.7 < last_of(drop(solver, 3, stroke=[stroke]).particles()).velocities[:, 0].mean() < 1
    assert not last_of(drop(solver, 3, (0.5, 0.1, 0.1), stroke=[stroke]).particles()).velocities.any()


def test_a_stroke_paints_a_round_spot_on_a_wide_canvas():
    spot = {"frame": 1, "start": [1, 0.25, 0.4], "end": [1, 0.25, 0.4], "radius": 0.15, "color": [0, 1, 0]}
    image = last_of(Run(gas_tank([2, 0.5, 0], 128, 2, CLOSED, stroke=[spot])).outputs()).image
    rows, columns = np.nonzero(image[..., 3] > 20)
    assert (rows.mean(), columns.mean()) == pytest.approx((15.5, 63.5), abs=0.1)
    assert np.ptp(rows) == np.ptp(columns) > 14
    assert image[16, 64, :3].tolist() == [0, 255, 0]


def test_a_vortex_costs_no_more_substeps_in_a_larger_box():
    def substeps(side):
        domain = {"min": [-side, -side, 0], "max": [side, side, side], "cell_size": 0.04}
        vortex, pool = {"type": "vortex", "shape": "plane", "strength": 2}, box([-0.2, -0.2, 0], [0.2, 0.2, 0.1])
        run = Run({"frames": [1, 6], "domain": domain, "emitter": [pool], "force": [vortex]})
        last_of(run.steps())
        return run.solver.history.substeps

    assert substeps(40) == pytest.approx(substeps(3), abs=1)

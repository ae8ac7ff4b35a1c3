"""Emitters and outflows as artists make them, with default settings."""

import numpy as np
import pytest
from meshes import bowl, cuboid, joined, littered, recorded, sphere, split
from validation.running import Run, box, last_of

pytestmark = [pytest.mark.usefixtures("device"), pytest.mark.slow]


def volumes(scene):
    run = Run(scene)
    return [run.volume(particles) for particles in run.particles()]


def tap(radius, **settings):
    return {"sphere": {"center": [0.5, 0.5, 0.7], "radius": radius}, "mode": "inflow", **settings}


@pytest.mark.parametrize("mess", [split, littered, lambda mesh: joined(mesh, mesh)])
def test_a_messy_inflow_pours_its_cross_section_times_its_speed(tank, tmp_path, mess):
    inflow = recorded(tmp_path, mess(cuboid([0.4, 0.4, 0.7], [0.6, 0.6, 0.8])), mode="inflow", velocity=[0, 0, -1])
    assert volumes(tank([1, 1, 1], 16, 7, exact=True, emitter=[inflow]))[-1] == pytest.approx(0.04 * 0.25, rel=0.01)


def test_a_cube_scaled_flat_pours_as_one_sheet(tank, tmp_path):
    flat = recorded(tmp_path, cuboid([0.4, 0.4, -1], [0.6, 0.6, 1]), scale=[1, 1, 0], position=[0, 0, 0.8])
    inflow = {**flat, "mode": "inflow", "velocity": [0, 0, -1]}
    assert volumes(tank([1, 1, 1], 16, 7, exact=True, emitter=[inflow]))[-1] == pytest.approx(0.04 * 0.25, rel=0.01)


def test_a_flat_inflow_with_no_velocity_pours_along_its_normal(tank):
    plane = box([0.2, 0.4, 0.5], [0.2, 0.6, 0.7], mode="inflow", rotation=[0, 0, 30])
    *_, particles = Run(tank([1, 1, 1], 16, 4, emitter=[plane])).particles()
    x, y, _ = particles.velocities.mean(axis=0)
    assert x > 1
    assert y / x == pytest.approx(np.tan(np.radians(30)), rel=0.05)


def test_an_open_mesh_fills_as_if_its_holes_were_closed(tank, tmp_path):
    head = joined(bowl(0.3), (bowl(0.05)[0] + [0, 0, 0.1], bowl(0.05)[1]))
    cut = 0.3 * (1 + np.cos(0.72 * np.pi))
    expected = 4 / 3 * np.pi * 0.3**3 - np.pi * cut**2 * (0.3 - cut / 3)
    filled = volumes(tank([1, 1, 1], 32, 1, emitter=[recorded(tmp_path, head, position=[0.5, 0.5, 0.5])]))
    assert filled[0] == pytest.approx(expected, rel=0.03)


@pytest.mark.parametrize(
    "shape", [box([0.2, 0.2, 0.5], [0.8, 0.8, 0.5]), {"sphere": {"center": [0.5] * 3, "radius": 0.002}}]
)
def test_a_flat_or_tiny_fill_makes_some_liquid(tank, shape):
    assert volumes(tank([1, 1, 1], 16, 1, emitter=[shape]))[0] > 0


def test_an_inflow_keyed_on_for_one_frame_pours_for_one_frame(tank):
    keys = [{"frame": 3, "enabled": True}, {"frame": 4, "enabled": False}]
    made = volumes(tank([1, 1, 1], 32, 8, emitter=[tap(0.1, velocity=[0, 0, -2], enabled=False, keys=keys)]))
    assert made[:3] == [0, 0, 0]
    assert made[3:] == [pytest.approx(np.pi * 0.01 * 2 / 24, rel=0.02)] * 5


def test_an_inflow_whose_speed_is_keyed_down_to_zero_stops(tank):
    keys = [{"frame": 1, "velocity": [0, 0, -2]}, {"frame": 7, "velocity": [0, 0, 0]}]
    made = volumes(tank([1, 1, 1], 32, 10, emitter=[tap(0.1, keys=keys)]))
    assert made[6:] == [pytest.approx(np.pi * 0.01 * 0.25, rel=0.02)] * 4


def test_a_fill_that_is_enabled_late_adds_nothing_where_liquid_is(tank):
    late = box([0, 0, 0.25], [1, 1, 0.75], enabled=False, keys=[{"frame": 3, "enabled": True}])
    made = volumes(tank([1, 1, 1], 16, 6, emitter=[box([0, 0, 0], [1, 1, 0.5]), late]))
    assert made == pytest.approx([0.5] * 3 + [0.75] * 3)


def test_a_fast_inflow_in_a_small_domain_pours_area_times_speed_times_time(tank):
    jet = box([0.005, 0.045, 0.05], [0.01, 0.055, 0.06], mode="inflow", velocity=[4, 0, 0])
    assert volumes(tank([0.1, 0.1, 0.1], 24, 9, emitter=[jet]))[-1] == pytest.approx(1e-4 * 4 / 3, rel=0.02)


@pytest.mark.parametrize("inflow", [tap(0.08, velocity=[0, 0, -1]), tap(0.006, velocity=[0, 0, -2]), tap(0.08)])
def test_an_inflow_pours_the_same_at_any_resolution(tank, inflow):
    coarse, fine = (
        volumes(tank([1, 1, 1], resolution, 13, exact=True, emitter=[inflow]))[-1] for resolution in (32, 64)
    )
    assert coarse > 0
    assert coarse == pytest.approx(fine, rel=0.05)


def test_an_inflow_under_water_raises_the_level(tank):
    spring = box(
        [0.4, 0.4, 0], [0.6, 0.6, 0.1], mode="inflow", velocity=[0, 0, 1], keys=[{"frame": 49, "enabled": False}]
    )
    *_, particles = Run(tank([1, 1, 1], 24, 90, emitter=[box([0, 0, 0], [1, 1, 1 / 3]), spring])).particles()
    assert 2 * particles.positions[:, 2].mean() == pytest.approx(1 / 3 + 0.08, rel=0.02)


def test_an_inflow_that_is_mostly_outside_the_domain_still_pours(tank):
    inflow = box([0.4, 0.4, 0.95], [0.6, 0.6, 2], mode="inflow", velocity=[0, 0, -1])
    assert volumes(tank([1, 1, 1], 16, 7, exact=True, emitter=[inflow]))[-1] == pytest.approx(0.01, rel=0.02)


def test_an_inflow_stops_when_a_closed_domain_is_full(tank):
    inflow = box([0.3, 0.3, 0.3], [0.7, 0.7, 0.5], mode="inflow", velocity=[0, 0, 2])
    assert 0.97 < volumes(tank([1, 1, 1], 12, 72, emitter=[box([0, 0, 0], [1, 1, 0.75]), inflow]))[-1] < 1.15


def test_a_moving_inflow_leaves_an_unbroken_stream(tank, tmp_path):
    keys = [{"frame": 1, "position": [0, 0, 0]}, {"frame": 9, "position": [8 * 5 / 32, 0, 0]}]
    moving = recorded(tmp_path, sphere([0.2, 0.25, 0.8], 0.06), mode="inflow", velocity=[0, 0, -1], keys=keys)
    scene = tank([2, 0.5, 1], 64, 9, emitter=[{**moving, "inherit_velocity": 0}], gravity=[0, 0, 0])
    *_, particles = Run(scene).particles()
    counts, _ = np.histogram(particles.positions[:, 0], np.arange(0.35, 1.3, 2 / 32))
    assert counts.min() > 0.8 * counts.max()


def test_new_liquid_takes_the_emitters_own_motion_along(tank):
    keys = [{"frame": 1, "position": [0, 0, 0]}, {"frame": 25, "position": [1, 0, 0]}]
    for emitter in (tap(0.1, velocity=[0, 0, -1], keys=keys), tap(0.1, mode="fill", keys=keys)):
        *_, particles = Run(tank([1, 1, 1], 16, 4, emitter=[emitter])).particles()
        assert particles.velocities[:, 0].mean() == pytest.approx(1, rel=0.02)


@pytest.mark.parametrize("thickness", [0.0, 0.1])
def test_a_pool_with_an_inflow_and_an_outflow_settles_and_what_left_is_counted(tank, thickness):
    drain = box([0.8, 0.3, 0.25], [1, 0.7, 0.25 + thickness])
    scene = tank(
        [1, 1, 1], 20, 170, emitter=[box([0, 0, 0], [1, 1, 0.2]), tap(0.1, velocity=[0, 0, -1])], outflow=[drain]
    )
    stats = [outputs.stats for outputs in Run(scene).outputs()]
    assert stats[-1]["volume"] == pytest.approx(stats[-30]["volume"], rel=0.03)
    assert stats[-1]["drained"] > 0.1
    assert stats[-1]["volume"] + stats[-1]["drained"] == pytest.approx(stats[-1]["emitted"])


def test_liquid_leaves_by_an_open_wall_and_is_counted(tank):
    scene = tank([1, 1, 1], 16, 60, emitter=[box([0, 0, 0], [1, 1, 0.5])], domain={"walls": {"x_max": "open"}})
    *_, outputs = Run(scene).outputs()
    assert outputs.stats["volume"] < 0.1
    assert outputs.stats["volume"] + outputs.stats["escaped"] == pytest.approx(0.5)


def test_a_fill_with_the_shape_of_its_container_stays_inside(tank):
    # One plane of the lattice lies a hair inside the wall.
    corners = [0.2030625, 0.3, 0.3], [0.7, 0.7, 0.7]
    run = Run(tank([1, 1, 1], 16, 8, exact=True, emitter=[box(*corners)], collider=[box(*corners)]))
    assert last_of(run.particles()).positions[:, 2].min() > 0.3

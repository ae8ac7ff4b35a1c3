"""Waves, the tank's sides, and a tank that follows a boat."""

import numpy as np
import pytest
from spindrift.scene.boat import hull
from validation import sea, wakes
from validation.running import Run, box, last_of

pytestmark = [pytest.mark.usefixtures("device"), pytest.mark.slow]


@pytest.mark.parametrize(("cells", "depth"), [(24, 100.0), (40, 1.0)])
def test_regular_waves_cross_the_tank_with_their_height_and_period(cells, depth):
    found = sea.regular_waves(cells, depth, periods=4)
    assert abs(found["height"]) < 0.15
    assert abs(found["period"]) < 0.03
    assert abs(found["drift"]) < 0.1


def test_the_sides_throw_no_wave_back():
    assert sea.echo(112)["reflection"] < 0.1


def test_a_calm_sea_stays_at_its_level_and_makes_no_whitewater():
    scene = sea.sea_scene([6, 4, 1.3], 24, 1, 1, {"level": 0.07}, liquid={"whitewater": 5})
    outputs = last_of(Run(scene).outputs())
    assert np.abs(outputs.surface.positions[:, 2] - 0.07).max() < 0.025
    assert np.abs(outputs.surface.velocities).max() < 0.01
    assert outputs.stats["whitewater"] == 0


@pytest.mark.parametrize("band", ["always", "never"])
def test_a_river_keeps_its_level_and_its_current(band):
    tables = {"domain": {"walls": {"y_min": "closed", "y_max": "closed"}}, "liquid": {"narrow_band": band}}
    run = Run(sea.sea_scene([8, 1, 2], 40, 4, 1, {"current": [-2, 0, 0], "depth": 2, "endless": False}, **tables))
    assert np.abs(sea.heights(run)[-24:].mean(axis=(0, 1))).max() < 0.25 * run.cell_size
    assert run.solver.liquid.points().velocities.mean(axis=0) == pytest.approx([-2, 0, 0], abs=0.05)


def test_no_sea_lies_under_a_landscape_or_on_its_dry_part():
    run = Run(wakes.beach_scene(64, 0.5, width=6) | {"emitter": [box([5, -1, -1.9], [7, 1, -0.9])]})
    x, _, z = last_of(run.particles()).positions.T
    assert (z > x / 12).all()
    assert x.max() < 2


def test_a_ramp_that_water_can_get_round_has_water_under_it():
    corners = np.array([[x, y, x / 4] for x in (-2, 5) for y in (-1, 1)])
    ramp = {"mesh": (corners, np.array([[0, 2, 1], [1, 2, 3]]))}
    outputs = last_of(Run(sea.sea_scene([8, 6, 2], 24, 0.5, 1, {}, collider=[ramp])).outputs())
    assert outputs.stats["volume"] == pytest.approx(96, rel=0.01)
    assert np.percentile(np.abs(outputs.surface.velocities), 99) < 0.3


def test_a_driven_boat_keeps_its_course_rides_the_waves_and_stays_dry():
    keys = [{"frame": 1, "position": [0, 0, 0], "rotation": [0, 0, 0]}]
    keys += [{"frame": 73, "position": [9, 2, 0], "rotation": [0, 0, 25]}]
    waves = {"spectrum": "regular", "wave_height": 0.4, "wave_length": 10, "direction": 180}
    boat = {"name": "Boat", "mesh": hull(5, has_deck=False), "keys": keys, "floating": True, "driven": True}
    run = Run(
        sea.sea_scene([14, 9, 1.5], 48, 3, 2, waves, collider=[boat | {"density": 150}], domain={"follow": "Boat"})
    )
    poses = np.array([outputs.stats["floating"]["0"] for outputs in run.outputs()])
    assert poses[-1, :2, 3] == pytest.approx([9, 2], abs=0.1)
    assert np.degrees(np.arctan2(poses[-1, 1, 0], poses[-1, 0, 0])) == pytest.approx(25, abs=1)
    assert 0.1 < np.ptp(poses[24:, 2, 3]) < 0.8
    assert 2 < np.degrees(np.ptp(poses[24:, 2, 0])) < 30
    x, y, z = ((run.solver.liquid.points().positions - poses[-1, :3, 3]) @ poses[-1, :3, :3]).T
    assert not np.any((np.abs(x + 1) < 1.4) & (np.abs(y) < 0.6) & (z > -0.1) & (z < 0.6))


def test_the_tank_follows_for_further_than_any_grid_reaches_and_leaves_a_wake():
    scene = wakes.boat_scene(32, 7, 3) | {"frames": [1, 73]}
    scene["collider"][0]["keys"] += [{"frame": 100_000, "position": [30_000, 0, 0]}]
    Run(scene | {"frames": [1, 40_000]})
    outputs = last_of(Run(scene).outputs())
    assert outputs.surface.positions[:, 0].mean() == pytest.approx(21 - 5, abs=1)
    x, _, heights = wakes.wake_heights(outputs)
    assert np.abs(heights[:, x < outputs.outline.positions[:, 0].min() - 1]).max() > 0.03


def test_the_surface_ends_on_its_outline_at_the_height_of_the_waves_that_go_on():
    waves = {"wave_height": 0.5, "wave_length": 12, "direction": 70, "level": 0.2}
    outputs = last_of(Run(sea.sea_scene([16, 12, 2], 32, 0.5, 2, waves, domain={"rotation": [0, 0, 30]})).outputs())
    surface, outline, (middle, *rows) = outputs.surface, outputs.outline.positions, outputs.waves.positions
    edges = np.sort(surface.triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2), axis=1)
    edges, uses = np.unique(edges, axis=0, return_counts=True)
    ends = surface.positions[np.unique(edges[uses == 1])]
    distances = np.linalg.norm(ends[:, None] - outline, axis=2)
    assert max(distances.min(axis=0).max(), distances.min(axis=1).max()) < 1e-4
    amplitudes = (outputs.waves.attributes["size"] * outputs.waves.attributes["simulated"])[1:]
    phases = (outline - middle)[:, :2] @ np.array(rows)[:, :2].T + np.array(rows)[:, 2]
    assert np.abs(0.2 + np.cos(phases) @ amplitudes - outline[:, 2]).max() < 0.05


def test_a_travelling_tank_goes_on_from_a_checkpoint():
    scene = wakes.boat_scene(48, 6, 0.5, {"wave_height": 0.3}, floating=True, driven=True, density=200)
    scene["liquid"] = {"narrow_band": "always"}
    run, resumed = Run(scene), Run(scene)
    for _ in range(9):
        run.simulate()
    resumed.resume(run.frame, run.solver.save())
    ends = [last_of(one.advance() for _ in range(3)) for one in (run, resumed)]
    assert np.array(ends[1].stats["floating"]["0"]) == pytest.approx(np.array(ends[0].stats["floating"]["0"]), abs=0.02)
    assert ends[1].stats["volume"] == pytest.approx(ends[0].stats["volume"], rel=0.005)
    assert ends[1].outline.positions == pytest.approx(ends[0].outline.positions, abs=0.02)


def test_a_still_rock_keeps_its_place_as_the_tank_passes():
    rock = box([6, 2.5, -3], [7.5, 4, 1])
    scene = wakes.boat_scene(48, 6, 1.5)
    x, y, _ = last_of(Run(scene | {"collider": [*scene["collider"], rock]}).particles()).positions.T
    assert not np.any((np.abs(x - 6.75) < 0.7) & (np.abs(y - 3.25) < 0.7))
    assert np.any((np.abs(x - 5.5) < 0.3) & (np.abs(y - 3.25) < 0.7))

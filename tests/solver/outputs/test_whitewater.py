"""Spray, foam and bubbles."""

import numpy as np
import pytest
from meshes import cup, recorded
from spindrift.outputs.whitewater.drift import BUBBLE, FOAM, SPRAY
from validation import wakes
from validation.running import Run, box, last_of

pytestmark = [pytest.mark.usefixtures("device"), pytest.mark.slow]

PARTICLES_ONLY = {"surface": False, "particles": True}


def plunge(tank, amount=1.0, frames=24, scale=1.0, **tables):
    pool = box([0, 0, 0], np.array([1, 1, 0.35]) * scale)
    jet = {"sphere": {"center": (np.array([0.5, 0.5, 0.8]) * scale).tolist(), "radius": 0.08 * scale}, "mode": "inflow"}
    jet |= {"velocity": [0, 0, -3 * scale**0.5], "keys": [{"frame": 14, "enabled": False}]}
    tables = {"emitter": [pool, jet], "liquid": {"whitewater": amount}, "output": PARTICLES_ONLY, **tables}
    return Run(tank([scale] * 3, 20, frames, fps=24 / scale**0.5, **tables))


def test_it_moves_with_the_frames_and_not_with_their_outputs(tank):
    run = plunge(tank, 3, 12)
    last_of(run.steps())
    first, again = (run.solver.outputs({}).whitewater.positions for _ in range(2))
    assert len(first) > 10
    assert np.array_equal(first, again)


def test_a_still_pool_and_a_falling_block_make_none(tank):
    fills = [box([0, 0, 0], [1, 1, 0.25]), box([0.3, 0.3, 1.7], [0.7, 0.7, 2])]
    run = Run(tank([1, 1, 2], 24, 12, emitter=fills, liquid={"whitewater": 20}))
    assert [outputs.stats["whitewater"] for outputs in run.outputs()] == [0] * 12


def test_a_jet_makes_bubbles_that_rise_and_become_foam_on_the_surface(tank):
    frames = [outputs.whitewater for outputs in plunge(tank, 3, 56).outputs()]
    early, late = frames[16], frames[-1]
    assert {FOAM, BUBBLE} <= set(early.attributes["kind"]) <= {SPRAY, FOAM, BUBBLE}
    assert np.mean(late.attributes["kind"] == BUBBLE) < 0.5 * np.mean(early.attributes["kind"] == BUBBLE)
    assert np.median(late.positions[late.attributes["kind"] == FOAM, 2]) == pytest.approx(0.385, abs=0.03)
    assert 0.5 < np.median(late.attributes["age"]) < 56 / 24


def test_the_amount_scales_it(tank):
    def made(**options):
        return last_of(plunge(tank, frames=12, **options).outputs()).stats["whitewater"]

    assert made(amount=3) == pytest.approx(3 * made(), rel=0.3)


def test_the_area_of_a_boats_foam_does_not_depend_on_the_resolution():
    found = wakes.whitewater_areas("boat", (64, 96))
    assert found["m2_at_64"] > 10
    assert found["foam"] < 1.5


def test_the_area_does_not_depend_on_the_box():
    scene = wakes.waterfall_scene(40, 2)
    taller = scene | {"domain": scene["domain"] | {"max": [5, 4, 38.8], "resolution": 160}}
    assert wakes.whitewater_area(taller)[0] == pytest.approx(wakes.whitewater_area(scene)[0], rel=0.2)


def test_a_waterfall_has_mist_and_a_jet_into_a_tank_has_none(tank):
    mist = last_of(Run(wakes.waterfall_scene(40, 1.5)).outputs()).volumes[0]
    places, densities = mist.voxels()
    assert (mist.name, densities.max() > 0.05) == ("mist", True)
    assert np.average(places, 0, densities)[:2] == pytest.approx([-1, 0], abs=1.2)
    assert not last_of(plunge(tank, frames=6, scale=0.1).outputs()).volumes[0].active.any()


def test_it_stays_on_its_side_of_a_thin_wall(tank, tmp_path):
    tube = recorded(tmp_path, cup(0.25, 1.2), position=[0.5, 0.5, -0.1])
    positions = np.vstack([outputs.whitewater.positions for outputs in plunge(tank, 3, 16, collider=[tube]).outputs()])
    assert len(positions) > 500
    assert np.hypot(*(positions[:, :2] - 0.5).T).max() < 0.25


def test_a_bed_that_is_only_a_sheet_holds_no_more_foam_than_a_solid_one(tank):
    jet = box([0.4, 0.4, 0.8], [0.6, 0.6, 0.9], mode="inflow", velocity=[0, 0, -3])

    def foam_on(bed):
        run = plunge(tank, 3, 20, emitter=[box([0, 0, 0.11], [1, 1, 0.5]), jet], collider=[bed])
        points = last_of(run.outputs()).whitewater
        return np.mean(points.attributes["kind"][points.positions[:, 2] < 0.18] == FOAM)

    assert foam_on(box([-1, -1, 0.11], [2, 2, 0.11])) < foam_on(box([-1, -1, -1], [2, 2, 0.11])) + 0.15


def test_waves_that_spill_whiten_the_surf_zone_and_not_the_sea_beyond():
    run = Run(wakes.beach_scene(96, 12, height=0.5) | {"liquid": {"whitewater": 1}})
    last_of(run.steps())
    surface = run.solver.outputs({}).surface
    x, foam = surface.positions[:, 0], surface.attributes["foam"]
    assert foam[(x > -6) & (x < -1)].mean() > 0.2
    assert foam[x < -18].max() < 0.05


def test_the_points_of_release_0_1_0_go_on_from_their_checkpoint(tank):
    run, resumed = plunge(tank, 3, 12), plunge(tank, 3, 12)
    last_of(run.steps())
    state = run.solver.save()
    resumed.resume(run.frame, state | {"whitewater_extra": state["whitewater_extra"][::2]})
    points = resumed.advance().whitewater
    assert np.sum(points.attributes["age"] > 0) > 0.8 * len(state["whitewater_position"])
    assert 0 < np.median(points.attributes["radius"]) < 0.2 * run.cell_size

"""Narrow-band FLIP."""

import numpy as np
import pytest
from validation import band
from validation.running import Run, box, enclosed_volume, last_of, tank

pytestmark = [pytest.mark.usefixtures("device"), pytest.mark.slow]

ALWAYS = {"narrow_band": "always"}


def test_a_slosh_keeps_its_volume_and_gains_no_energy():
    found = band.slosh(27, periods=3)
    assert found["volume"] < 0.01
    assert found["rise"] == 0
    assert abs(found["energy"]) < 0.1


@pytest.mark.parametrize(
    ("depth", "tables", "is_chosen"),
    [(0.9, {}, True), (0.5, {}, False), (0.9, {"output": {"particles": True}}, False), (0.9, {"force": [{}]}, False)],
)
def test_it_is_chosen_for_deep_liquid_whose_particles_nothing_needs(depth, tables, is_chosen):
    stats = Run(tank([0.4, 0.4, 1], 30, 1, emitter=[box([0, 0, 0], [1, 1, depth])], **tables)).advance().stats
    assert stats["volume"] == stats["emitted"] == pytest.approx(0.16 * depth, rel=0.01)
    assert (stats["particles"] < 0.3 * 8 * 30**3 * stats["volume"]) == is_chosen


def test_a_block_that_falls_and_splashes_keeps_its_volume():
    run = Run(tank([1, 0.6, 1.4], 40, 30, emitter=[box([0, 0, 0.5], [0.7, 0.6, 1.3])], liquid=ALWAYS))
    frames = list(run.outputs())
    assert [outputs.stats["volume"] for outputs in frames] == pytest.approx([frames[0].stats["volume"]] * 30, rel=1e-3)
    # With all particles too, the impact squeezes it by a twentieth for one frame.
    errors = np.abs([enclosed_volume(outputs.surface) / outputs.stats["volume"] - 1 for outputs in frames])
    assert errors.max() < 0.08
    assert np.median(errors) < 0.03


def test_colours_stay_apart_in_the_deep_and_show_at_the_walls():
    fills = [box([0, 0, 0], [1, 1, 0.4], color=[1, 0, 0]), box([0, 0, 0.4], [1, 1, 0.8], color=[0, 0, 1])]
    surface = last_of(Run(tank([0.5, 0.5, 1], 40, 8, emitter=fills, liquid=ALWAYS)).outputs()).surface
    height, red = surface.positions[:, 2], surface.attributes["color_r"]
    assert red[height < 0.33].min() > 0.95
    assert red[height > 0.47].max() < 0.05


def test_a_thin_wall_keeps_two_levels_apart():
    fills = [box([0, 0, 0], [0.5, 1, 0.9]), box([0.5, 0, 0], [1, 1, 0.5])]
    run = Run(tank([1, 0.2, 1], 40, 24, emitter=fills, collider=[box([0.5, -1, -1], [0.5, 1, 2])], liquid=ALWAYS))
    x, _, z = last_of(run.outputs()).surface.positions.T
    assert run.solver.liquid.particles.count < 0.7 * 8 * 40**3 * 0.14
    assert (z[x < 0.45].max(), z[x > 0.55].max()) == pytest.approx((0.9, 0.5), abs=0.01)


def test_an_inflow_and_an_outflow_act_in_the_deep():
    tap = box([0.1, 0.05, 0.1], [0.2, 0.15, 0.2], mode="inflow", velocity=[1, 0, 0])
    scene = tank([1, 0.25, 1], 32, 16, emitter=[box([0, 0, 0], [1, 1, 0.7]), tap], liquid=ALWAYS)
    outputs = last_of(Run(scene | {"outflow": [box([0.9, 0, 0], [1, 0.1, 0.05])]}).outputs())
    stats = outputs.stats
    assert min(stats["emitted"] - 0.176, stats["drained"]) > 0.003
    assert enclosed_volume(outputs.surface) == pytest.approx(stats["emitted"] - stats["drained"], rel=0.02)


def test_a_checkpoint_goes_on_in_a_scene_that_needs_all_particles():
    scene = tank([0.51, 0.5, 1], 30, 3, emitter=[box([0, 0, 0], [1, 1, 0.9], color=[1, 0.5, 0])])
    run, resumed = Run(scene), Run(scene | {"output": {"particles": True}})
    before = [run.advance() for _ in range(2)][-1].stats
    resumed.resume(2, run.solver.save())
    after = resumed.advance()
    assert after.stats["particles"] > 3 * before["particles"]
    assert after.stats["volume"] == pytest.approx(before["volume"], rel=0.002)
    assert np.abs(after.particles.attributes["color_g"] - 0.5).max() < 1e-3

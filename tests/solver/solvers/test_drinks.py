"""Fizz and a head."""

import numpy as np
import pytest
from spindrift.errors import InputError
from spindrift.scene.scripted import parse_scene
from validation import drinks
from validation.running import Run, box, last_of, tank

pytestmark = [pytest.mark.usefixtures("device"), pytest.mark.slow]


def test_a_pour_raises_a_head_that_floats_and_settles_and_takes_no_beer():
    measured = drinks.head(40)
    assert 0.1 < measured["share"] < 0.5 and measured["below"] < 0.05
    assert abs(measured["settling"]) < 0.1 and measured["volume"] == 0 and abs(measured["height"]) < 0.1


def test_beer_at_rest_makes_no_head():
    scene = tank([0.04] * 3, 16, 12, emitter=[box([0, 0, 0], [0.04, 0.04, 0.025])], liquid={"preset": "beer"})
    assert last_of(Run(scene).outputs()).stats["head"] == 0


def test_bubbles_rise_from_the_floor_grow_and_burst_at_the_surface():
    measured = drinks.fizz(32)
    assert 300 < measured["bubbles"] < 1500 and 0.055 < measured["highest"] < 0.064
    assert measured["growth"] > 1.3 and measured["speeding"] > 1.3


def test_a_resumed_bake_keeps_its_bubbles_and_its_head():
    run, resumed = (Run(drinks.poured_beer(40, 8)) for _ in range(2))
    before = last_of(run.outputs())
    resumed.resume(8, run.solver.save())
    radii = resumed.solver.liquid.fizz.points().attributes["radius"] * run.cell_size
    assert len(radii) > 10 and np.sort(radii) == pytest.approx(np.sort(before.whitewater.attributes["radius"]))
    assert resumed.solver.head.count() == round(8 * before.stats["head"] / run.cell_size**3) > 0


@pytest.mark.parametrize(
    ("tables", "message"),
    [({"domain": {"solver": "sph"}}, "head needs domain.solver = 'flip'"), ({"sea": {"level": 0.5}}, "liquid.head")],
)
def test_a_head_is_refused_where_it_cannot_be(tables, message):
    with pytest.raises(InputError, match=message):
        parse_scene(tank([1] * 3, 32, 1, liquid={"preset": "beer"}, **tables))

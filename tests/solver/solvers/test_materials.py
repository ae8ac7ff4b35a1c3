"""Pastes, sand, heat, coats and several liquids in one domain."""

import numpy as np
import pytest
from spindrift.errors import InputError
from spindrift.scene.liquid_presets import liquid_presets
from spindrift.scene.scripted import parse_scene
from validation import coats, pastes
from validation.running import Run, box, last_of, tank

pytestmark = [pytest.mark.usefixtures("device"), pytest.mark.slow]


def test_a_layer_of_paste_stops_at_the_depth_that_its_yield_stress_bears():
    assert abs(pastes.layer_on_slope(4, 4)["depth"]) < 0.15


def test_a_block_under_its_yield_stress_does_not_creep():
    assert abs(pastes.standing_block(16, 4)["lost"]) < 0.002


def test_sand_piles_at_its_friction_angle():
    assert abs(pastes.sand_pile(56, 32)["angle"]) < 5


def test_oil_rises_through_water_and_each_has_a_closed_surface_of_its_volume():
    measured = pastes.oil_and_water(24, 3)
    assert measured["below"] < 0.02 and measured["volume"] < 0.04


def test_sph_keeps_oil_on_water_too():
    assert pastes.oil_and_water(10, 4, "sph")["below"] < 0.15


def test_in_sph_each_liquid_has_its_own_viscosity():
    heaps = [box([0, 0, 0], [0.03, 0.03, 0.04], liquid={"viscosity": 200}), box([0.07, 0, 0], [0.1, 0.03, 0.04])]
    points = last_of(Run(tank([0.1, 0.03, 0.05], 16, 7, emitter=heaps, domain={"solver": "sph"})).particles())
    thick, thin = (np.median(points.positions[points.attributes["liquid"] == number, 2]) for number in (1, 0))
    assert thick > 0.016 and thin < 0.012


@pytest.mark.parametrize("bed", [{"yield_stress": 500}, {"preset": "sand"}, {"preset": "wax", "temperature": 20}])
def test_a_stone_rests_on_what_can_bear_it(bed):
    assert abs(pastes.stone_on(bed)["sunk"]) < 0.15


def test_a_stone_sinks_in_a_paste_that_cannot():
    assert pastes.stone_on({"yield_stress": 10, "viscosity": 0.1})["sunk"] > 1


def test_a_melting_front_follows_stefans_solution():
    assert abs(pastes.stefan(24)["front"]) < 0.15


def test_strong_viscosity_converges_in_few_iterations():
    measured = pastes.stiff_solve(32)
    assert measured["residual"] <= 2e-3 and measured["iterations"] < 20


@pytest.mark.parametrize("shape", coats.SHAPES)
def test_thick_liquid_leaves_a_whole_coat(shape):
    measured = coats.coat(32, shape, 1.5)
    assert measured["bare"] < 0.03 and measured["beads"] < 0.002


def test_a_coat_stays_on_its_own_side_of_a_sheet():
    sheet, honey = box([0.0213, -1, -1], [0.0213, 1, 1]), box([0.0213, 0, 0.01], [0.026, 0.04, 0.035])
    run = Run(tank([0.04] * 3, 24, 18, emitter=[honey], collider=[sheet], liquid={"viscosity": 0.5}))
    last_of(run.steps())
    x, _, z = run.surface().positions.T
    assert x.min() > 0.0213 - 1e-5 and z.max() > 0.03


@pytest.mark.parametrize("liquid", [{"viscosity": 1e6}, {"temperature": -10, "air_temperature": -10}])
def test_a_solid_keeps_a_fin_that_is_thinner_than_a_cell(liquid):
    parts = [box([0.03, 0.03, 0], [0.06, 0.07, 0.05]), box([0.05, 0.04, 0.035], [0.085, 0.06, 0.038])]
    first, *_, last = Run(tank([0.1] * 3, 24, 24, emitter=parts, liquid=liquid)).particles()
    heights = [points.positions[points.positions[:, 0] > 0.07, 2] for points in (first, last)]
    assert len(heights[0]) == len(heights[1]) > 20 and np.abs(np.sort(heights[0]) - np.sort(heights[1])).max() < 1e-3


def test_heat_is_kept_where_nothing_takes_it():
    halves = [
        box([0, 0, 0], [0.02, 0.04, 0.02], liquid={"temperature": 80, "mixes": True}),
        box([0, 0, 0], [0.04, 0.04, 0.02]),
    ]
    first, *_, last = Run(
        tank([0.04] * 3, 16, 24, emitter=halves, liquid={"conduction": 600, "air_exchange": 0})
    ).particles()
    temperatures = last.attributes["temperature"]
    assert (
        temperatures.mean()
        == pytest.approx(first.attributes["temperature"].mean(), abs=0.1)
        == pytest.approx(50, abs=0.1)
    )
    assert np.ptp(temperatures) < 15


def test_blue_and_yellow_make_green_and_an_unmixed_colour_stays():
    layers = [
        box([0, 0, z], [0.1, 0.1, z + 1 / 160], color=colour) for z, colour in ((0, [0, 0, 1]), (1 / 160, [1, 1, 0]))
    ]
    drop = box([0.02, 0.02, 0.07], [0.05, 0.05, 0.095], color=[0.2, 0.5, 0.9])
    run = Run(tank([0.1] * 3, 8, 6, emitter=[*layers, drop], liquid={"mixing": 100}, gravity=[0, 0, 0]))
    surface = last_of(run.outputs()).surface
    colours, is_low = np.column_stack([surface.attributes[f"color_{c}"] for c in "rgb"]), surface.positions[:, 2] < 0.04
    assert (colours[is_low, 1] > 2 * colours[is_low][:, [0, 2]].max(axis=1)).all()
    assert np.abs(colours[~is_low] - [0.2, 0.5, 0.9]).max() < 1e-3


@pytest.mark.parametrize("axis", range(3))
def test_still_colours_blend_across_a_seam_that_lies_between_cells(axis):
    middle = 0.05 * np.eye(3)[axis]
    halves = [box([0, 0, 0], 0.1 - middle, color=[0, 0, 1]), box(middle, [0.1] * 3, color=[1, 1, 0])]
    points = last_of(Run(tank([0.1] * 3, 8, 5, emitter=halves, liquid={"mixing": 100}, gravity=[0, 0, 0])).particles())
    red, green, blue = (
        points.attributes[f"color_{c}"][np.abs(points.positions[:, axis] - 0.05) < 0.006] for c in "rgb"
    )
    assert (green > 1.2 * np.maximum(red, blue)).all()


def test_texture_coordinates_move_with_the_liquid():
    block = box([0.1, 0.3, 0.3], [0.4, 0.6, 0.6], velocity=[1, 0, 0])
    surface = last_of(
        Run(tank([1] * 3, 16, 7, emitter=[block], gravity=[0, 0, 0], output={"rest": True})).outputs()
    ).surface
    rest = np.column_stack([surface.attributes[f"rest_{axis}"] for axis in "xyz"])
    assert np.abs(surface.positions - rest - [0.25, 0, 0]).max() < 1e-3


def test_with_a_real_size_a_large_scene_moves_as_the_small_one_in_slow_motion():
    def heights(scale):
        block, liquid = box([0, 0, 0], [0.03 * scale] * 3), {"preset": "ketchup", "real_size": 0.08}
        scene = tank([0.08 * scale] * 3, 16, 12, fps=24 / scale**0.5, emitter=[block], liquid=liquid)
        return [points.positions[:, 2].mean() / scale for points in Run(scene).particles()]

    assert heights(25) == pytest.approx(small := heights(1), rel=0.02) and small[-1] < 0.8 * small[0]


def test_a_resumed_bake_keeps_each_liquid_and_its_heat():
    scene = tank(
        [0.1] * 3,
        12,
        4,
        emitter=[box([0, 0, 0], [0.1, 0.1, 0.03], liquid={"preset": "wax"}), box([0, 0, 0], [0.1, 0.1, 0.06])],
    )
    run, resumed = Run(scene), Run(scene)
    before = last_of(run.particles()).attributes
    resumed.resume(4, run.solver.save())
    for name, values in resumed.solver.liquid.points().attributes.items():
        assert np.array_equal(np.sort(values), np.sort(before[name])) and np.ptp(values) > 0


@pytest.mark.parametrize("name", liquid_presets())
def test_a_preset_gives_what_a_table_leaves_out(name):
    own = box([0, 0, 0], [1, 1, 1], liquid={"preset": liquid_presets()[name].label})
    scene = parse_scene(tank([1] * 3, 8, 1, emitter=[own], liquid={"preset": name, "density": 1234}))
    assert (vars(scene.liquid) | {"density": 0}).items() >= (liquid_presets()[name].liquid | {"density": 0}).items()
    assert (scene.liquid.density, scene.emitter[0].liquid.density) == (
        1234,
        liquid_presets()[name].liquid.get("density", 1000),
    )


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"liquid": {"preset": "tea"}}, "none of the liquids water"),
        ({"preset": "honey"}, r"named under \[liquid\]"),
        ({"liquid": {"yield_stress": 5}, "domain": {"solver": "sph"}}, "yield_stress needs domain.solver = 'flip'"),
        ({"emitter": [box([0] * 3, [1] * 3, liquid={"density": -1})]}, r"emitter\[1\].liquid.density"),
        ({"emitter": [box([0] * 3, [1] * 3, liquid={"density": 900 + n}) for n in range(16)]}, "limit of 16"),
    ],
)
def test_what_cannot_be_is_refused_by_name(tables, message):
    with pytest.raises(InputError, match=message):
        parse_scene(tank([1] * 3, 8, 1, **tables))


def test_a_solid_falls_past_a_near_wall_and_lands_on_the_floor():
    ball = {"sphere": {"center": [0.026, 0.05, 0.074], "radius": 0.02}}
    run = Run(tank([0.1] * 3, 16, 10, emitter=[ball], liquid={"preset": "wax", "temperature": 20}))
    heights = last_of(run.particles()).positions[:, 2]
    assert heights.min() < 0.8 * run.cell_size and np.ptp(heights) > 0.04 - 1.5 * run.cell_size


def test_a_collider_over_a_pool_gets_no_coat_and_one_in_it_has_its_colour_everywhere():
    pool, lid = box([0, 0, 0], [0.1, 0.1, 0.0375], color=[1, 0, 0]), box([0.03, 0.03, 0.0435], [0.07, 0.07, 0.07])
    scenes = [
        tank([0.1] * 3, 16, 1, emitter=[pool], collider=[lid | {"position": [0, 0, z]}], liquid={"viscosity": 5})
        for z in (0, -0.005)
    ]
    apart, touching = (next(Run(scene).outputs()).surface for scene in scenes)
    assert apart.positions[:, 2].max() < 0.04 and touching.attributes["color_r"].min() > 0.99


def test_a_paste_flows_once_its_keyed_yield_stress_is_gone():
    keys = [{"frame": 6, "yield_stress": 2000}, {"frame": 7, "yield_stress": 0}]
    run = Run(tank([0.1] * 3, 16, 12, emitter=[box([0, 0, 0], [0.05] * 3)], liquid={"viscosity": 0.5, "keys": keys}))
    tops = [points.positions[:, 2].max() for points in run.particles()]
    assert tops[5] > 0.99 * tops[0] and np.mean(run.solver.liquid.points().positions[:, 2]) < 0.015

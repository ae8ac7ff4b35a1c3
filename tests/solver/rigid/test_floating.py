"""Colliders that the liquid moves."""

import numpy as np
import pytest
from meshes import cup, lathe, recorded
from spindrift.errors import InputError
from validation import running, thick
from validation.running import Run, box, last_of

pytestmark = [pytest.mark.usefixtures("device"), pytest.mark.slow]

RESOLUTION = {"flip": 20, "sph": 12}
DRIP = box([0, 0, 0], [0.05, 0.05, 0.05])


def poses(run):
    """Frames × bodies × 4 × 4."""
    return np.array(
        [list(run.solver.liquid.floaters.poses(run.solver.space, run.solver.space).values()) for _ in run.steps()]
    )


def test_a_slab_of_half_the_density_floats_half_under(solver):
    assert abs(thick.floating_slab(RESOLUTION[solver], solver, 500, 3)["error"]) < (0.05 if solver == "flip" else 0.1)


def test_a_slab_of_a_tenth_of_the_density_comes_to_rest(solver):
    measured = thick.floating_slab(RESOLUTION[solver], solver, 100, 2.5)
    assert measured["under"] == pytest.approx(0.1, abs=0.03)
    assert measured["tilt"] < 2
    assert measured["growth"] < 0.6
    assert measured["speed"] < 0.02


@pytest.mark.parametrize(("solver", "resolution"), [("flip", 20), ("flip", 31), ("sph", 12)])
def test_a_light_slab_that_starts_at_its_water_line_stays_there(solver, resolution):
    measured = thick.floating_slab(resolution, solver, 100, 2.5, draught=0.02)
    assert measured["tilt"] < 2
    assert measured["speed"] < 0.03


def test_a_slab_of_twice_the_density_sinks_to_the_floor(solver):
    # In SPH a last layer of particles stays under it.
    assert 0 < thick.floating_slab(RESOLUTION[solver], solver, 2000, 2.5)["height"] < 0.6 / RESOLUTION[solver]


def test_a_dry_body_falls_freely_and_bodies_come_to_rest_on_each_other(tank):
    table = box([0.2, 0.2, 0], [0.9, 0.9, 0.2])
    crate, lid = (
        box([0.3, 0.3, 0.5], [0.7, 0.7, 0.7], floating=True),
        box([0.35, 0.4, 0.8], [0.6, 0.6, 0.9], floating=True),
    )
    moves = poses(Run(tank([1, 1, 1], 20, 30, emitter=[DRIP], collider=[table, crate, lid])))
    assert moves[4, :, 2, 3] == pytest.approx(-9.81 / 2 * (4 / 24) ** 2, rel=0.01)
    assert moves[-1, :, 2, 3] == pytest.approx([-0.3, -0.4], abs=0.015)
    assert moves[-1] == pytest.approx(moves[-6], abs=2e-3)


def test_a_light_box_on_the_floor_is_lifted_by_the_water_round_it(tank):
    cork = box([0.3, 0.3, 0], [0.7, 0.7, 0.2], floating=True, density=300)
    moves = poses(Run(tank([1, 1, 0.8], 16, 40, emitter=[box([0, 0, 0], [1, 1, 0.35])], collider=[cork])))
    assert (moves[-10:, 0] @ [0.5, 0.5, 0.1, 1])[:, 2].mean() > 0.28


def test_an_open_hull_floats_and_stays_dry(tank, tmp_path):
    hull = recorded(tmp_path, cup(0.3, 0.25), position=[0.5, 0.5, 0.305], floating=True, density=300)
    run = Run(tank([1, 1, 0.8], 20, 48, emitter=[box([0, 0, 0], [1, 1, 0.3])], collider=[hull]))
    moves = poses(run)
    draught = 0.3 * 0.25
    assert (moves[-20:, 0] @ [0.5, 0.5, 0.305, 1])[:, 2].mean() == pytest.approx(
        0.3 + (np.pi * 0.09 - 1) * draught, abs=0.02
    )
    local = (run.solver.liquid.points().positions - moves[-1, 0, :3, 3]) @ moves[-1, 0, :3, :3] - [0.5, 0.5, 0.305]
    assert not np.any((np.hypot(*local.T[:2]) < 0.29) & (local[:, 2] > 0))


def test_liquid_and_a_body_that_it_hits_keep_their_momentum(tank):
    slug, target = (
        box([0.1, 0.35, 0.35], [0.4, 0.65, 0.65], velocity=[1, 0, 0]),
        box([0.5, 0.25, 0.25], [0.7, 0.75, 0.75], floating=True),
    )
    run = Run(tank([1.5, 1, 1], 30, 9, emitter=[slug], collider=[target], gravity=[0, 0, 0]))
    points = last_of(run.particles())
    carried = 0.5 * 0.05 * run.solver.liquid.floaters.bodies[0].twist[0] * run.cell_size
    assert carried > 0.3 * run.volume(points)
    assert carried + run.volume(points) * points.velocities[:, 0].mean() == pytest.approx(run.volume(points), rel=0.12)


def test_a_flat_sheet_cannot_float(tank):
    raft = box([0.2, 0.2, 0.5], [0.8, 0.8, 0.5], floating=True, name="Raft")
    with pytest.raises(InputError, match="'Raft' is flat"):
        next(Run(tank([1, 1, 1], 16, 2, emitter=[DRIP], collider=[raft])).steps())


@pytest.mark.parametrize("drop", [0.15, -0.12])
def test_a_plank_thinner_than_a_cell_comes_up_to_float(drop):
    plank = box([0.3, 0.4, 0.285 + drop], [0.7, 0.6, 0.315 + drop], floating=True)
    moves = poses(Run(running.tank([1, 1, 0.6], 20, 72, emitter=[box([0, 0, 0], [1, 1, 0.3])], collider=[plank])))
    assert (moves[-12:, 0] @ [0.5, 0.5, 0.3 + drop, 1])[:, 2].mean() == pytest.approx(0.3, abs=0.008)


@pytest.mark.parametrize("cells", [1.6, 2.4])
def test_a_small_light_ball_rests_at_its_water_line(cells):
    radius = cells / 40
    ball = {"sphere": {"center": [0.5, 0.25, 0.3 + radius], "radius": radius}, "floating": True, "density": 80}
    pool = box([0, 0, 0], [1, 0.5, 0.3])
    moves = poses(Run(running.tank([1, 0.5, 0.6], 20, 48, fps=12, emitter=[pool], collider=[ball])))
    heights = (moves[-12:, 0] @ [0.5, 0.25, 0.3 + radius, 1])[:, 2]
    # A cap of 8% of a ball's volume is 0.347 radii high.
    assert heights == pytest.approx(0.3 + 0.653 * radius, abs=0.01) and np.ptp(heights) < 0.01


@pytest.mark.parametrize(("bottom", "thickness", "density"), [(0.1, 0.04, 150), (0.1, 0.04, 500), (0.0, 0.12, 400)])
def test_with_sph_a_thin_light_body_comes_up_and_the_pool_stays_calm(bottom, thickness, density):
    plank = box([0.2, 0.1, bottom], [0.6, 0.3, bottom + thickness], floating=True, density=density)
    tables = {"domain": {"solver": "sph"}, "emitter": [box([0, 0, 0], [0.8, 0.4, 0.4])], "collider": [plank]}
    run = Run(running.tank([0.8, 0.4, 0.8], 14, 60, **tables))
    # The gap that opens under a body on the floor fills from all sides, and for a frame those jets collide.
    lowest = 0 if bottom else 0.2
    speeds = (np.linalg.norm(p.velocities[p.positions[:, 2] > lowest], axis=1).max() for p in run.particles())
    assert max(speeds) < (2 if bottom else np.sqrt(2 * 9.81 * 0.4))
    (pose,) = run.solver.liquid.floaters.poses(run.solver.space, run.solver.space).values()
    assert (np.array(pose) @ [0.4, 0.2, bottom + thickness / 2, 1])[2] == pytest.approx(0.4, abs=0.04)


def test_a_foam_mat_thinner_than_a_cell_rides_small_waves():
    mat = box([0.1, 0.1, 0.3], [0.45, 0.4, 0.32], floating=True, density=50)
    water = [box([0, 0, 0], [1, 0.5, 0.3]), box([0.8, 0, 0.3], [1, 0.5, 0.35])]
    moves = poses(Run(running.tank([1, 0.5, 0.7], 20, 48, fps=12, emitter=water, collider=[mat])))[:, 0]
    assert (moves @ [0.275, 0.25, 0.31, 1])[:, 2].max() < 0.37 and moves[:, 2, 2].min() > np.cos(np.radians(25))


@pytest.mark.parametrize("lift", [0.0825, 0.085, 0.09])
def test_suction_does_not_throw_a_cork_off_the_top_of_an_upturned_glass(tmp_path, lift):
    keys = [{"frame": 4, "position": [0.07, 0.07, 0]}, {"frame": 28, "position": [0.07, 0.07, lift]}]
    glass = recorded(tmp_path, lathe([(0.04, 0.02), (0.04, 0.12), (0, 0.12)]), keys=keys)
    cork = {"sphere": {"center": [0.07, 0.07, 0.06], "radius": 0.015}, "floating": True, "density": 240}
    pool = box([0, 0, 0], [0.14, 0.14, 0.15])
    moves = poses(Run(running.tank([0.14, 0.14, 0.24], 27, 50, emitter=[pool], collider=[glass, cork])))
    heights = (moves[-12:, 0] @ [0.07, 0.07, 0.06, 1])[:, 2]
    assert heights == pytest.approx(0.105 + lift, abs=0.003)


def test_with_sph_a_ball_rises_to_the_top_of_hanging_water(tmp_path):
    glass = recorded(tmp_path, lathe([(0.2, 0.1), (0.2, 0.9), (0, 0.9)]), position=[0.3, 0.3, 0])
    water = recorded(tmp_path, lathe([(0, 0.2), (0.2, 0.2), (0.2, 0.9), (0, 0.9)]), position=[0.3, 0.3, 0])
    ball = {"sphere": {"center": [0.3, 0.3, 0.2], "radius": 0.08}, "floating": True, "density": 300}
    tables = {"emitter": [box([0, 0, 0], [0.6, 0.6, 0.25]), water], "collider": [glass, ball]}
    moves = poses(Run(running.tank([0.6, 0.6, 1], 22, 56, domain={"solver": "sph"}, **tables)))
    heights = (moves[:, 0] @ [0.3, 0.3, 0.2, 1])[:, 2]
    # With a drag coefficient of a half its terminal speed is 1.7 m/s.
    assert 24 * np.diff(heights).max() < 1.7
    assert heights[-6:] == pytest.approx(0.82, abs=0.04)


def test_a_light_crate_in_a_corner_is_not_held_by_the_walls(tank):
    crate = box([0, 0, 0], [0.3, 0.3, 0.2], floating=True)
    moves = poses(Run(tank([0.9, 0.6, 0.8], 24, 14, emitter=[box([0, 0, 0], [0.9, 0.6, 0.45])], collider=[crate])))
    assert (moves[:, 0] @ [0.15, 0.15, 0.1, 1])[:, 2].max() > 0.4


def test_a_round_log_beside_a_wall_is_not_spun(tmp_path):
    shape = lathe([(0, -0.3), (0.1, -0.3), (0.1, 0.3), (0, 0.3)])
    log = recorded(tmp_path, shape, rotation=[90, 0, 0], position=[0.115, 0.44, 0.345], floating=True, density=600)
    run = Run(running.tank([0.9, 0.9, 0.6], 24, 120, emitter=[box([0, 0, 0], [0.9, 0.9, 0.36])], collider=[log]))
    spins = [run.solver.liquid.floaters.bodies[0].twist[4] for _ in run.steps()]
    assert abs(np.degrees(np.mean(spins[-48:]))) < 12


def test_a_block_keeps_its_draught_in_thick_liquid(tank):
    block = box([0.3, 0.3, 0.18], [0.7, 0.7, 0.38], floating=True, density=600)
    tables = {"emitter": [box([0, 0, 0], [1, 1, 0.3])], "collider": [block], "liquid": {"viscosity": 300}}
    assert poses(Run(tank([1, 1, 0.6], 20, 72, **tables)))[-12:, 0, 2, 3].mean() == pytest.approx(0, abs=0.015)


def cone_heights(tmp_path, solver, start, frames, **liquid):
    """Of its base, in 25 cm of liquid."""
    shape = lathe([(0, 0), (0.11, 0), (0, 0.2)])
    cone = recorded(tmp_path, shape, position=[0.175, 0.175, start], floating=True, density=500)
    tables = {"emitter": [box([0, 0, 0], [0.35, 0.35, 0.25])], "collider": [cone], "liquid": liquid}
    moves = poses(Run(running.tank([0.35, 0.35, 0.6], 24, frames, domain={"solver": solver}, **tables)))
    return (moves[:, 0] @ [0.175, 0.175, start, 1])[:, 2]


def test_a_cone_that_has_left_the_floor_is_not_pressed_back(tmp_path):
    heights = cone_heights(tmp_path, "flip", 0, 14)
    assert (np.maximum.accumulate(heights) - heights).max() < 0.008 and heights[-1] > 0.15


def test_with_sph_a_cone_whose_tip_is_out_goes_on_rising_in_honey(tmp_path):
    assert cone_heights(tmp_path, "sph", 0.05, 24, viscosity=10, density=1420)[-1] > 0.17


@pytest.mark.parametrize(("thickness", "density"), [(0.15, 900), (0.03, 500)])
def test_a_wide_body_with_little_lift_leaves_the_floor(solver, thickness, density):
    slab = box([0.15, 0.15, 0], [0.6, 0.6, thickness], floating=True, density=density)
    tables = {"domain": {"solver": solver}, "emitter": [box([0, 0, 0], [0.75, 0.75, 0.4])], "collider": [slab]}
    assert poses(Run(running.tank([0.75, 0.75, 0.6], 12, 30, **tables)))[-1, 0, 2, 3] > 0.12


def test_water_stays_calm_round_a_heavy_body_on_the_floor():
    crate = box([0.3, 0.3, 0], [0.7, 0.7, 0.2], floating=True, density=1150)
    run = Run(running.tank([1, 1, 0.8], 24, 24, emitter=[box([0, 0, 0], [1, 1, 0.45])], collider=[crate]))
    assert max(np.linalg.norm(points.velocities, axis=1).max() for points in run.particles()) < 0.3


def test_a_body_that_starts_sunk_into_a_table_is_not_thrown(tank):
    table, crate = box([0.1, 0.1, 0], [0.9, 0.9, 0.2]), box([0.3, 0.3, 0.18], [0.7, 0.7, 0.4], floating=True)
    rises = poses(Run(tank([1, 1, 1], 20, 24, fps=120, emitter=[DRIP], collider=[table, crate])))[:, 0, 2, 3]
    assert 0.02 < rises[-1] == pytest.approx(rises.max(), abs=1e-3) and rises.max() < 0.025


def test_an_upturned_bowl_that_is_heavier_than_water_floats_on_its_air(tank, tmp_path):
    placed = {"position": [0.45, 0.45, 0.455], "rotation": [180, 0, 0]}
    bowl = recorded(tmp_path, cup(0.25, 0.2, 0.05), floating=True, density=1300, **placed)
    moves = poses(Run(tank([0.9, 0.9, 0.7], 22, 36, emitter=[box([0, 0, 0], [0.9, 0.9, 0.35])], collider=[bowl])))
    # On the floor its top would be at 0.25.
    assert (moves[-12:, 0] @ [0.45, 0.45, 0.505, 1])[:, 2].min() > 0.3


def test_a_crate_that_floats_against_a_wall_starts_at_rest():
    crate = box([0, 0.15, 0.18], [0.3, 0.45, 0.38], floating=True, density=600)
    moves = poses(Run(running.tank([0.6] * 3, 24, 12, emitter=[box([0, 0, 0], [0.6, 0.6, 0.3])], collider=[crate])))
    assert np.abs(moves[:, 0, 2, 3]).max() < 0.003


def test_a_swamped_hull_sinks_and_lies_still(tank, tmp_path):
    shape = lathe([(0, 0), (0.12, 0), (0.15, 0.15)])
    pot = recorded(tmp_path, shape, position=[0.25, 0.25, 0.1], rotation=[3, 4, 0], floating=True, density=250)
    moves = poses(Run(tank([0.5, 0.5, 0.5], 20, 54, emitter=[box([0, 0, 0], [0.5, 0.5, 0.3])], collider=[pot])))
    heights = (moves[-12:, 0] @ [0.25, 0.25, 0.1, 1])[:, 2]
    assert heights.max() < 0.06 and np.ptp(heights) < 0.005


def test_small_ice_comes_up_without_spinning_and_a_ball_as_heavy_as_water_hovers():
    ice = {"floating": True, "density": 917}
    bodies = [
        {"sphere": {"center": [0.053, 0.052, 0.1], "radius": 0.015}, **ice},
        box([0.133, 0.034, 0.085], [0.163, 0.064, 0.115], rotation=[20, 30, 10], **ice),
        {"sphere": {"center": [0.253, 0.052, 0.1], "radius": 0.025}, "floating": True, "density": 1000},
    ]
    run = Run(running.tank([0.32, 0.1, 0.3], 32, 14, emitter=[box([0, 0, 0], [0.32, 0.1, 0.2])], collider=bodies))
    last_of(run.steps())
    ball, cube, neutral = run.solver.liquid.floaters.bodies
    assert min(ball.centre[2], cube.centre[2]) > 13 and np.degrees(np.linalg.norm(cube.twist[3:])) < 90
    assert neutral.centre[2] == pytest.approx(10, abs=0.3)


def test_a_thin_door_that_has_fallen_on_a_pool_spits_no_drops():
    door = box([0.25, 0.3, 0.62], [1.75, 1.2, 0.67], rotation=[5, 3, 10], floating=True)
    run = Run(running.tank([2, 1.5, 1.5], 32, 96, emitter=[box([0, 0, 0], [2, 1.5, 0.5])], collider=[door]))
    assert max([points.positions[:, 2].max() for points in run.particles()][48:]) < 0.65


def test_a_foam_board_that_is_laid_on_still_water_does_not_skitter():
    board = box([0.3, 0.3, 0.5], [0.9, 0.7, 0.54], floating=True, density=50)
    run = Run(running.tank([1.2, 1, 0.8], 24, 72, emitter=[box([0, 0, 0], [1.2, 1, 0.5])], collider=[board]))
    assert max([run.solver.liquid.floaters.top_speed() for _ in run.steps()][48:]) * run.cell_size < 0.06


def test_a_tall_float_keeps_its_draught_in_a_box_that_is_mostly_empty():
    """Its sides and the level are whole half cells, so that the fill has its true volume."""
    tower = box(np.array([5, 5, 7.5]) / 24, np.array([19, 19, 32.5]) / 24, floating=True, density=100)
    moves = poses(Run(running.tank([1, 1, 4], 96, 8, emitter=[box([0, 0, 0], [1, 1, 10 / 24])], collider=[tower])))
    assert np.abs(moves[:, 0, 2, 3]).max() < 0.005


@pytest.mark.parametrize("is_open", [False, True])
def test_a_boat_with_a_load_to_one_side_stays_where_it_is(tmp_path, is_open):
    shape = lathe([(0, 0), (0.5, 0), (0.6, 0.3), *([] if is_open else [(0, 0.3)])])
    boat = recorded(tmp_path, shape, position=[1, 0.8, 0.31], floating=True, density=200)
    deck = 0.312 if is_open else 0.61
    crate = box([0.98, 0.65, deck], [1.28, 0.95, deck + 0.3], floating=True, density=900)
    run = Run(running.tank([2, 1.6, 1], 28, 120, emitter=[box([0, 0, 0], [2, 1.6, 0.4])], collider=[boat, crate]))
    places = (poses(run)[:, 0] @ [1, 0.8, 0.4, 1])[:, :2]
    assert np.linalg.norm(places[-1] - places[-49]) < 0.04
    assert not run.solver.liquid.floaters.bodies[1].pushed.any()


@pytest.mark.parametrize("wall", [0, 0.03])
def test_a_hull_that_is_put_in_a_fill_starts_dry_unless_it_is_under_water(tank, tmp_path, wall):
    def held(level):
        hull = recorded(tmp_path, cup(0.25, 0.2, wall), position=[0.5, 0.5, 0.2], floating=True)
        scene = tank([1, 1, 0.8], 20, 1, emitter=[box([0, 0, 0], [1, 1, level])], collider=[hull])
        x, y, z = last_of(Run(scene).particles()).positions.T
        assert (z < 0.15).any()
        return np.sum((np.hypot(x - 0.5, y - 0.5) < 0.24) & (z > 0.21) & (z < 0.4))

    assert held(0.33) == 0 < held(0.5)


def test_a_floating_hull_keeps_a_fill_of_its_own(tmp_path):
    hull = recorded(tmp_path, cup(0.25, 0.2), position=[0.5, 0.5, 0.2], floating=True)
    run = Run(running.tank([1, 1, 0.8], 20, 1, emitter=[box([0.35, 0.35, 0.2], [0.65, 0.65, 0.3])], collider=[hull]))
    assert run.volume(last_of(run.particles())) == pytest.approx(0.009)


def test_a_sunken_ball_does_not_glide_without_rolling():
    ball = {"sphere": {"center": [0.37, 0.4, 0.5], "radius": 0.1}, "floating": True, "density": 7800}
    water = box([0, 0, 0], [0.8, 0.8, 0.5], velocity=[0.2, 0, 0])
    run = Run(running.tank([0.8, 0.8, 1], 22, 72, emitter=[water], collider=[ball]))
    before, after = poses(run)[[-25, -1], 0]
    travel = np.linalg.norm((after - before) @ [0.37, 0.4, 0.5, 1])
    turn = np.linalg.norm(after[:3, :3] - before[:3, :3]) / np.sqrt(2)
    assert travel < 0.1 * turn + 0.001


def test_a_swamped_cup_with_thin_walls_comes_to_lie_on_the_floor(tmp_path):
    placed = {"position": [0.25, 0.2, 0.08], "rotation": [0, 45, 0]}
    mug = recorded(tmp_path, cup(0.09, 0.17, 0.01), floating=True, density=1200, **placed)
    run = Run(running.tank([0.6, 0.4, 0.6], 24, 110, emitter=[box([0, 0, 0], [0.6, 0.4, 0.4])], collider=[mug]))
    moves, (body,) = poses(run)[-12:, 0], run.solver.liquid.floaters.bodies
    assert np.ptp(moves, axis=0).max() < 0.02 and (body.centre + body.arms)[:, 2].min() < 0.1


def test_with_sph_sunken_blocks_lie_still_on_each_other_and_on_a_slope():
    slope = box([-0.2, -0.2, -0.2], [0.8, 0.7, 0.05], rotation=[0, 5, 0])
    lower = box([0.12, 0.1, 0.11], [0.48, 0.4, 0.21], floating=True, density=3000)
    upper = box([0.18, 0.15, 0.25], [0.42, 0.35, 0.35], floating=True, density=2500, rotation=[0, 0, 25])
    tables = {"emitter": [box([0, 0, 0], [0.6, 0.5, 0.45])], "collider": [slope, lower, upper]}
    moves = poses(Run(running.tank([0.6, 0.5, 0.6], 12, 42, domain={"solver": "sph"}, **tables)))
    assert np.ptp(moves[-18:] @ [0.3, 0.25, 0.25, 1], axis=0).max() < 0.002


def test_with_sph_a_thin_plate_sinks_through_still_water():
    plate = box([0.15, 0.15, 0.18], [0.45, 0.45, 0.192], floating=True, density=1500)
    tables = {"domain": {"solver": "sph"}, "emitter": [box([0, 0, 0], [0.6, 0.6, 0.3])], "collider": [plate]}
    assert poses(Run(running.tank([0.6, 0.6, 0.5], 12, 48, **tables)))[-1, 0, 2, 3] < -0.06


def test_a_crate_on_dry_ground_is_pushed_along_by_a_flood_and_does_not_jump(solver):
    stream = box([0.02, 0.15, 0], [0.1, 0.35, 0.1], mode="inflow", velocity=[1.5, 0, 0])
    crate = box([0.4, 0.15, 0], [0.65, 0.35, 0.12], floating=True, density=400)
    tables = {"domain": {"solver": solver, "walls": {"x_max": "open"}}, "emitter": [stream], "collider": [crate]}
    resolution = 2 * RESOLUTION[solver]
    centres = poses(Run(running.tank([1, 0.5, 0.5], resolution, 16, **tables)))[:, 0] @ [0.525, 0.25, 0.06, 1]
    assert centres[-1, 0] > 0.6 and centres[:, 2].max() < 0.06 + 0.5 / resolution

"""Liquid in pipes and vessels, and the air that it traps."""

import json
import re
import subprocess
import sys

import numpy as np
import pytest
from meshes import lathe, recorded
from validation import enclosed, running
from validation.running import Run, box, last_of

pytestmark = [pytest.mark.usefixtures("device"), pytest.mark.slow]


def keyed(*heights, scale=1.0):
    """Keys for the middle of a unit tank, a second apart."""
    return [{"frame": 1 + 24 * n, "position": [scale / 2, scale / 2, scale * z]} for n, z in enumerate(heights)]


def share_of_cylinder(run, points, radius, low, high):
    x, y, z = (points.positions - [0.5, 0.5, 0]).T
    inside = (np.hypot(x, y) < radius) & (z > low) & (z < high)
    return inside.sum() * run.cell_size**3 / 8 / (np.pi * radius**2 * (high - low))


def test_a_siphon_keeps_running(solver):
    measured = enclosed.siphon(32, solver, 0.8)
    assert measured["arch"] > 0.9
    assert -0.15 < measured["error"] < 0


def test_liquid_round_a_sunken_pipe_is_not_held_in_free_fall(tmp_path):
    """The cells that its wall cuts stand for the bore, so the liquid just outside sees no cell of its own."""
    turn = np.linspace(0, np.pi, 13)
    arch = np.column_stack([-0.06 * np.cos(turn), 0 * turn, 0.32 + 0.06 * np.sin(turn)])
    path = np.vstack([[-0.06, 0, 0.19], arch, [0.06, 0, 0.09]])
    hose, water = (recorded(tmp_path, enclosed.tube(path, 0.022, capped=full)) for full in (False, True))
    tub = recorded(tmp_path, lathe([(0, 0.16), (0.09, 0.16), (0.09, 0.32)]), position=[-0.1, 0, 0])
    pool = recorded(tmp_path, lathe([(0, 0.16), (0.09, 0.16), (0.09, 0.3), (0, 0.3)]), position=[-0.1, 0, 0])
    domain = {"min": [-0.21, -0.1, 0], "walls": {"z_min": "open"}}
    run = Run(running.tank([0.19, 0.1, 0.42], 40, 28, domain=domain, emitter=[pool, water], collider=[hose, tub]))
    assert max(np.linalg.norm(points.velocities, axis=1).max() for points in run.particles()) < 3


def test_a_glass_that_is_lifted_upside_down_stays_full(tank, tmp_path):
    glass = recorded(tmp_path, lathe([(0.25, 0), (0.25, 0.45), (0, 0.45)]), keys=keyed(0.12, 0.42))
    run = Run(tank([1, 1, 1], 14, 40, exact=True, emitter=[box([0, 0, 0], [1, 1, 0.65])], collider=[glass]))
    assert share_of_cylinder(run, last_of(run.particles()), 0.25, 0.62, 0.87) > 0.85


def test_the_atmosphere_holds_up_ten_metres_of_water_and_no_more(tmp_path):
    pipe = recorded(tmp_path, lathe([(6, 4), (6, 38), (0, 38)]), position=[15, 15, 0])
    water = recorded(tmp_path, lathe([(0, 4), (6, 4), (6, 38), (0, 38)]), position=[15, 15, 0])
    emitters = [water, box([0, 0, 0], [30, 30, 12])]
    run = Run(running.tank([30, 30, 40], 20, 150, fps=4, emitter=emitters, collider=[pipe]))
    rises = []
    for points in run.particles():
        distance, z = np.hypot(*(points.positions[:, :2] - 15).T), points.positions[:, 2]
        rises.append(np.quantile(z[distance < 5], 0.95) / 0.95 - 2 * z[distance > 8].mean())
    assert np.mean(rises[-80:]) == pytest.approx(10.3, abs=1.5)


def test_a_diving_bell_keeps_its_air(tank, tmp_path):
    bell = recorded(tmp_path, lathe([(0.3, 0), (0.3, 0.4), (0, 0.4)]), keys=keyed(0.62, 0.15))
    run = Run(tank([1, 1, 1.1], 18, 40, emitter=[box([0, 0, 0], [1, 1, 0.6])], collider=[bell]))
    assert share_of_cylinder(run, last_of(run.particles()), 0.3, 0.35, 0.55) < 0.1


def test_a_bottle_empties_far_slower_than_a_funnel(tmp_path):
    outline = [(0.1, 0.4), (0.1, 0.55), (0.25, 0.75), (0.25, 1.25)]
    water = recorded(tmp_path, lathe([(0, 0.4), *outline[:3], (0.25, 1.1), (0, 1.1)]), position=[0.3, 0.3, 0])
    lost = []
    for lid in ([], [(0, 1.25)]):
        vessel = recorded(tmp_path, lathe(outline + lid), position=[0.3, 0.3, 0])
        run = Run(running.tank([0.6, 0.6, 1.35], 32, 30, emitter=[water], collider=[vessel]))
        lost.append(np.mean(last_of(run.particles()).positions[:, 2] < 0.4))
    assert 0.03 < lost[1] < 0.4 * lost[0]


def test_an_inflow_drives_liquid_up_a_plugged_pipe(tank, tmp_path):
    pipe = recorded(tmp_path, lathe([(0, 0.1), (0.2, 0.1), (0.2, 1)]), position=[0.5, 0.5, 0])
    water = recorded(tmp_path, lathe([(0, 0.1), (0.2, 0.1), (0.2, 0.5), (0, 0.5)]), position=[0.5, 0.5, 0])
    tap = box([0.4, 0.4, 0.2], [0.6, 0.6, 0.2], mode="inflow", velocity=[0, 0, 1.5])
    run = Run(tank([1, 1, 1], 20, 19, emitter=[tap, water], collider=[pipe]))
    points, speed = last_of(run.particles()), 0.04 * 1.5 / (np.pi * 0.2**2)
    assert 2 * (points.positions[:, 2].mean() - 0.1) == pytest.approx(0.4 + 0.75 * speed, rel=0.1)
    assert points.velocities[points.positions[:, 2] > 0.4, 2].mean() == pytest.approx(speed, rel=0.35)


def test_an_outflow_under_water_drains_it(tank):
    pool, drain = box([0, 0, 0], [1, 1, 0.6]), box([0.35, 0.35, 0.1], [0.65, 0.65, 0.25])
    run = Run(tank([1, 1, 1], 16, 18, emitter=[pool], outflow=[drain], collider=[box([0, 0, 0], [0.1, 0.1, 1])]))
    assert run.volume(last_of(run.particles())) < 0.4


def test_a_full_tank_stops_its_own_tap_and_no_other(tank):
    taps = [box([x, 0.4, 0.6], [x + 0.2, 0.6, 0.6], mode="inflow", velocity=[0, 0, -2]) for x in (0.2, 1.4)]
    emitters = [box([0, 0, 0], [0.6, 1, 0.94]), *taps]
    run = Run(tank([2, 1, 1], 20, 25, exact=True, emitter=emitters, collider=[box([0.6, -1, -1], [0.6, 2, 2])]))
    left = last_of(run.particles()).positions[:, 0] < 0.6
    assert np.array([left.sum(), (~left).sum()]) * run.cell_size**3 / 8 == pytest.approx([0.6, 0.08], rel=0.06)


def test_a_piston_that_leaves_no_room_is_named_and_deletes_nothing(tank):
    keys = [{"frame": frame, "position": [0, 0, z]} for frame, z in ((1, 0), (12, -0.55), (24, 0.3))]
    piston = box([-0.1, -0.1, 0.5], [1.1, 1.1, 1.7], name="Piston", keys=keys)
    run = Run(tank([1, 1, 1], 16, 30, emitter=[box([0, 0, 0], [1, 1, 0.4])], collider=[piston]))
    stats = [outputs.stats for outputs in run.outputs()]
    assert len({entry["particles"] for entry in stats}) == 1
    assert 2 * run.solver.liquid.points().positions[:, 2].mean() > 0.37, "the liquid takes its room back"
    squeezed = [frame for frame, entry in enumerate(stats, 1) if entry.get("squeezed_by") == ["Collider 'Piston'"]]
    assert 4 <= squeezed[0] <= 5


def test_a_bake_warns_once_of_squeezed_liquid_and_remembers_it(tmp_path):
    piston = box(
        [-0.1, -0.1, 0.5],
        [1.1, 1.1, 1],
        name="Lid",
        keys=[{"frame": n, "position": [0, 0, (1 - n) / 20]} for n in (1, 7)],
    )
    for frames in (6, 9):
        scene = running.tank(
            [1, 1, 1], 12, frames, emitter=[box([0, 0, 0], [1, 1, 0.5])], collider=[piston], domain={"device": "cpu"}
        )
        (tmp_path / "scene.json").write_text(json.dumps(scene))
        command = [
            sys.executable,
            "-m",
            "spindrift",
            "bake",
            tmp_path / "scene.json",
            "-o",
            tmp_path / "out",
            "--resume",
        ]
        told = subprocess.run(command, capture_output=True, text=True, check=True).stderr
        assert re.findall(r"warning: (.*) leaves the liquid no room at frame (\d)", told) == [("Collider 'Lid'", "2")]


def test_a_hole_of_one_cell_passes_what_torricelli_says():
    assert abs(enclosed.hole(20, "flip", 1)["error"]) < 0.25


def test_a_hole_between_the_cells_edges_is_not_shut():
    assert enclosed.hole(20, "flip", 0.5, place=0.525)["error"] > -0.6


@pytest.mark.parametrize("wall", [0.0, 0.01])
def test_liquid_that_is_pinched_against_a_thin_wall_goes_sideways(tank, wall):
    shelf = box([-1, -1, 0.41 - wall], [2, 2, 0.41])
    keys = [{"frame": 1, "position": [0, 0, 0]}, {"frame": 8, "position": [0, 0, -0.25]}]
    stamp = box([0.3, 0.3, 0.62], [0.7, 0.7, 0.9], keys=keys, rotation=[4, 7, 20])
    run = Run(tank([1, 1, 1], 16, 10, emitter=[box([0, 0, 0.41], [1, 1, 0.55])], collider=[shelf, stamp]))
    assert last_of(run.particles()).positions[:, 2].min() > 0.41


def test_liquid_in_a_crevice_between_two_solids_is_not_taken_for_buried(tank):
    """The gap holds no corner of any cell, and the nearest open cell is on the far side of the thin solid."""
    shelf, block = box([-1, -1, 0.49], [2, 2, 0.505]), box([0.2, 0.2, 0.54], [0.8, 0.8, 0.95])
    water = box([0, 0, 0.5], [0.2, 1, 0.9], velocity=[1, 0, 0])
    run = Run(tank([1, 1, 1], 16, 12, exact=True, emitter=[water], collider=[shelf, block]))
    assert last_of(run.particles()).positions[:, 2].min() > 0.505


def test_a_plunger_draws_liquid_up_through_a_cushion_of_air(tmp_path):
    barrel = recorded(tmp_path, lathe([(0.2, 0.2), (0.2, 1.3)]), position=[0.5, 0.5, 0])
    plunger = recorded(tmp_path, lathe([(0, 0), (0.22, 0), (0.22, 0.08), (0, 0.08)]), keys=keyed(0.7, 1.1))
    run = Run(running.tank([1, 1, 1.3], 24, 30, emitter=[box([0, 0, 0], [1, 1, 0.5])], collider=[barrel, plunger]))
    assert share_of_cylinder(run, last_of(run.particles()), 0.2, 0.5, 0.9) > 0.8


def test_a_syringe_with_air_in_it_draws_most_of_its_stroke(tmp_path):
    profile = [(0.025, 0.04), (0.025, 0.16), (0.06, 0.19), (0.06, 0.45)]
    vertices, triangles = enclosed.tube(np.array([[0, 0, height] for _, height in profile]), 1.0)
    vertices[:, :2] *= np.repeat([radius for radius, _ in profile], len(vertices) // len(profile))[:, None]
    barrel = recorded(tmp_path, (vertices, triangles), position=[0.12, 0.12, 0])
    keys = [{"frame": 4, "position": [0, 0, 0]}, {"frame": 28, "position": [0, 0, 0.18]}]
    plunger, pool = box([0.055, 0.055, 0.2], [0.185, 0.185, 0.23], keys=keys), box([0, 0, 0], [0.24, 0.24, 0.12])
    run = Run(running.tank([0.24, 0.24, 0.48], 40, 36, emitter=[pool], collider=[barrel, plunger]))
    drawn = (last_of(run.particles()).positions[:, 2] > 0.12).sum() * run.cell_size**3 / 8
    assert drawn == pytest.approx(3 * 0.06**2 * 0.18, rel=0.25)


def test_a_steady_piston_gives_a_steady_jet(tmp_path):
    profile, placed = [(0.06, 0.0), (0.06, 0.12), (0.02, 0.16), (0.02, 0.2)], {"rotation": [0, 90, 0]}
    barrel = recorded(tmp_path, lathe(profile), position=[0.02, 0.08, 0.2], **placed)
    drink = recorded(
        tmp_path, lathe([(0, 0.03), (0.06, 0.03), *profile[1:], (0, 0.2)]), position=[0.02, 0.08, 0.2], **placed
    )
    keys = [{"frame": 1, "position": [0, 0, 0]}, {"frame": 37, "position": [0.06, 0, 0]}]
    piston = box([0.03, 0.01, 0.13], [0.05, 0.15, 0.27], keys=keys)
    run = Run(running.tank([0.6, 0.16, 0.3], 96, 36, fps=80, emitter=[drink], collider=[barrel, piston]))
    passed = np.diff([np.sum(points.positions[:, 0] > 0.2) for points in run.particles()])[10:]
    assert passed.std() < 0.12 * passed.mean()


def test_a_paddle_under_water_is_drawn_with_no_hollow_behind_it():
    keys = [{"frame": 1, "rotation": [0, 0, 0]}, {"frame": 9, "rotation": [0, 0, 240]}]
    paddle = box([0.1, 0.195, 0.04], [0.3, 0.205, 0.12], keys=keys)
    run = Run(running.tank([0.4, 0.4, 0.35], 32, 7, emitter=[box([0, 0, 0], [0.4, 0.4, 0.28])], collider=[paddle]))
    x, y, z = (last_of(run.outputs()).surface.positions - [0.2, 0.2, 0.08]).T
    assert np.abs(y[(np.hypot(x, y) < 0.15) & (np.abs(z) < 0.06)]).max() < 0.008

"""Emitters that move, turn, bend or come in pieces. Most claims are about births, and need no solver."""

from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from meshes import cuboid, flipped, joined, lathe, recorded, sphere
from spindrift import checks
from spindrift.mesh import lattice
from spindrift.objects import Objects
from spindrift.scene.job import Job
from spindrift.scene.load import parse_scene
from spindrift.scene.motion import euler_matrix, transform
from spindrift.scene.recording import RecordingWriter
from spindrift.solvers.gas.stamps import Giving, Stamper
from validation import running
from validation.running import Run, box, last_of

CELL = 1 / 32
PARTICLE = CELL**3 / 8


def frames_of(emitter, frames, solver="flip", **tables):
    """The source of an emitter in a cube of 1 m, frame by frame."""
    job = Job(
        parse_scene(running.tank([1] * 3, 32, frames, emitter=[emitter], domain={"solver": solver}, **tables)), Path()
    )
    objects = Objects(job.scene)
    for frame in range(2, frames + 1):
        objects.begin_frame(job.inputs(frame))
        yield objects.sources[0]


def poured(emitter, frames, **tables):
    """Where an inflow's particles are born and how fast, in metres, with one substep to a frame."""
    births = [source.pour(0.0, 1.0, np.zeros(3)) for source in frames_of(emitter, frames, **tables)]
    return (CELL * np.vstack([getattr(one, name) for one in births if one]) for name in ("position", "velocity"))


def keyed(name, *values, step=1):
    return [{"frame": 1 + step * number, name: list(value)} for number, value in enumerate(values)]


def evenness(values, bins, span):
    counts = np.histogram(values, bins, span)[0]
    return counts.min() / counts.max()


def strip(curvature):
    """A sheet 0.6 m long and 0.1 m wide that faces up, bent into an arch."""
    angles = np.linspace(-0.3, 0.3, 41) * curvature
    arc = np.column_stack([np.sin(angles), 0 * angles, np.cos(angles) - 1]) / curvature
    corner = np.arange(40)[:, None]
    triangles = np.vstack([corner + np.array([0, 1, 42]), corner + np.array([0, 42, 41])])
    return np.vstack([arc + np.array([0.5, y, 0.5]) for y in (0.45, 0.55)]), triangles


@pytest.mark.parametrize("degrees", [120, 360])
def test_a_spinning_sprinkler_throws_no_spokes(tmp_path, degrees):
    keys = keyed("rotation", [0, 0, 0], [0, 0, 1080], step=1080 // degrees)
    nozzle = recorded(
        tmp_path, cuboid([0.1, -0.05, -0.4], [0.1, 0.05, 0.4]), position=[0.5] * 3, mode="inflow", keys=keys
    )
    for inherited in (0, 1):
        places, velocities = poured({**nozzle, "inherit_velocity": inherited}, 1 + 1080 // degrees)
        assert evenness(np.arctan2(velocities[:, 1], velocities[:, 0]), 24, (-np.pi, np.pi)) > 0.7
        assert np.linalg.norm(places[:, :2] - 0.5, axis=1) == pytest.approx(0.106, abs=0.007)


def test_a_rigged_sprinkler_throws_no_beads(tmp_path):
    writer, (vertices, triangles) = RecordingWriter(tmp_path / "rig"), cuboid([0.3, -0.002, -0.4], [0.3, 0.002, 0.4])
    for step in range(10):
        writer.add(1 + step / 9, np.eye(4), (vertices @ euler_matrix([0, 0, 10 * step]).T + 0.5, triangles))
    writer.close()
    _, velocities = poured({"recording": str(tmp_path / "rig"), "mode": "inflow"}, 2, fps=2, gravity=[0, 0, -1])
    angles = np.sort(np.degrees(np.arctan2(velocities[:, 0], -velocities[:, 1])) % 360)
    assert np.diff(angles).max() < 2


def test_a_flat_inflow_that_turns_gives_its_cross_section_of_each_moment():
    keys = keyed("rotation", [0, 0, 0], [180, 0, 0])
    places, _ = poured(box([0.3, 0.3, 0.5], [0.7, 0.7, 0.5], mode="inflow", velocity=[0, 0, -3], keys=keys), 2)
    assert len(places) * PARTICLE == pytest.approx(0.16 * 2 / np.pi * 3 / 24, rel=0.02)


def test_sheets_in_one_mesh_each_pour_along_their_own_normal(tmp_path):
    left, floor = cuboid([0.2, 0.4, 0.4], [0.2, 0.6, 0.6]), cuboid([0.4, 0.4, 0.2], [0.5, 0.5, 0.2])
    right = flipped((left[0] + [0.6, 0, 0], left[1]))
    places, velocities = poured(recorded(tmp_path, joined(left, right, floor), mode="inflow"), 5)
    for chosen, way, side in [
        (places[:, 0] < 0.3, [1, 0, 0], 0.2),
        (places[:, 0] > 0.7, [-1, 0, 0], 0.2),
        (places[:, 2] < 0.3, [0, 0, 1], 0.1),
    ]:
        speed = np.sqrt(9.81 * side)
        assert np.abs(velocities[chosen] - speed * np.array(way)).max() < 0.01
        assert chosen.sum() * PARTICLE == pytest.approx(side**2 * speed / 6, rel=0.01)


@pytest.mark.parametrize("first", [0.001, 4])
def test_a_bent_sheet_pours_along_the_normal_of_each_place(tmp_path, first):
    *_, source = frames_of(recorded(tmp_path, strip(first), strip(4), mode="inflow"), 3)
    births = source.pour(0.0, 1.0, np.zeros(3))
    outwards = (CELL * births.position - [0.5, 0, 0.25]) * [4, 0, 4]
    speed = np.sqrt(9.81 * np.sqrt(0.06))
    assert np.abs(CELL * births.velocity / speed - outwards).max() < 0.04
    assert len(outwards) * PARTICLE == pytest.approx(0.06 * speed / 24, rel=0.03)


def test_a_velocity_that_turns_round_within_a_frame_pours_both_ways():
    keys = keyed("velocity", [4, 0, 0], [-4, 0, 0])
    _, velocities = poured(box([0.4] * 3, [0.6] * 3, mode="inflow", keys=keys), 2)
    for way in (1, -1):
        assert (way * velocities[:, 0] > 0).sum() * PARTICLE == pytest.approx(0.04 * 2 / 48, rel=0.02)


def test_scattered_pieces_narrower_than_a_cell_pour_alike(tmp_path):
    centres = 0.1 + 0.2 * np.indices((5, 5, 1)).reshape(3, -1).T
    holes = joined(*(cuboid(centre, centre + 0.004) for centre in centres))
    places, _ = poured(recorded(tmp_path, holes, mode="inflow", velocity=[0, 0, -30]), 5)
    counts = np.histogram2d(*places[:, :2].T, 5, [(0, 1)] * 2)[0]
    assert counts == pytest.approx(0.004**2 * 5 / PARTICLE, abs=1)


def filled(source):
    sites = source.fill()
    return (lattice.points_of(sites.keys, np.full(3, 64)) + 0.5) * CELL / 2, CELL * sites.velocity


def test_each_place_in_a_bending_fill_has_its_own_velocity(tmp_path):
    rod, triangles = lathe([(0, 0), *((0.05, z) for z in np.linspace(0, 0.8, 41)), (0, 0.8)])
    bent = rod + np.outer(0.1 * np.sin(rod[:, 2] * 2 * np.pi / 0.8), [1, 0, 0])
    places, velocities = filled(
        next(frames_of(recorded(tmp_path, (rod, triangles), (bent, triangles), position=[0.5, 0.5, 0.1]), 2))
    )
    assert velocities[:, 0] == pytest.approx(2.4 * np.sin((places[:, 2] - 0.1) * 2 * np.pi / 0.8), abs=0.03)


def rain(folder, first_x):
    """A cube is born on each of three frames, and each then moves its own way."""
    writer = RecordingWriter(folder)
    for count in (1, 2, 3):
        for frame in (count, count + 1):
            lows = [
                np.array([x, 0.5 + 0.02 * n * (frame - n - 1), 0.5]) for n, x in enumerate([first_x, 0.5, 0.75][:count])
            ]
            born = np.arange(24 * count) >= 24 * (count - 1) if 1 < count == frame else None
            writer.add(frame, np.eye(4), joined(*(cuboid(low, low + 0.125) for low in lows)), born=born)
    writer.close()
    return {"recording": str(folder)}


def test_a_fill_fills_each_piece_once_at_its_birth_with_its_own_velocity(tmp_path):
    for number, source in enumerate(frames_of(rain(tmp_path / "rain", 0.25), 6)):
        assert source.fill_is_due == (number < 3)
        if source.fill_is_due:
            places, velocities = filled(source)
            assert len(places) * PARTICLE == pytest.approx(0.125**3)
            assert places.min(axis=0) == pytest.approx([0.25 * (number + 1), 0.5, 0.5], abs=CELL / 2)
            assert np.abs(velocities - [0, 0.48 * number, 0]).max() < 1e-4
            assert not source.fill_is_due


def test_a_fill_whose_first_piece_is_outside_the_domain_is_not_refused(tmp_path):
    job = Job(parse_scene(running.tank([1] * 3, 32, 5, emitter=[rain(tmp_path / "rain", -2)])), Path())
    objects = Objects(job.scene)
    objects.begin_frame(job.inputs(1))
    assert checks.check_emitters(job, objects) == []


def stamped(emitter):
    source = next(frames_of(emitter, 2, "gas"))
    space = Objects(parse_scene(running.tank([1] * 3, 32, 1, domain={"solver": "gas"}))).space
    stamper = Stamper(space, np.full(3, 2))
    rows = np.vstack([stamper.stamp(source.path, *span, 1 / 24, Giving(1.0)).rows for span in pairwise([0, 0.3, 1])])
    return (rows[:, :3] + 0.5) * CELL / 2, rows[:, 3], CELL * rows[:, 4:]


@pytest.mark.parametrize("radius", [0.002, 0.012, 0.04])
def test_small_fast_balls_of_smoke_leave_unbroken_trails_with_their_own_velocity(tmp_path, radius):
    poses = [joined(sphere([x, 0.2, 0.2], radius), sphere([1 - x, 0.8, 0.8], radius)) for x in (0.05, 1.3)]
    places, cover, velocities = stamped(recorded(tmp_path, *poses, mode="inflow"))
    assert velocities[:, 0] == pytest.approx(np.where(places[:, 1] < 0.5, 30, -30))
    low = places[:, 1] < 0.5
    slices = np.histogram(places[low, 0], 32, (0.5, 1), weights=cover[low])[0]
    assert slices.min() > 0.95 * slices.max()
    assert slices.mean() * (CELL / 2) ** 2 == pytest.approx(np.pi * radius**2, rel=0.1, abs=(CELL / 4) ** 2)


def test_a_whirling_stick_of_smoke_sweeps_a_whole_disc():
    keys = keyed("rotation", [0, 0, 0], [0, 0, 180])
    places, _, _ = stamped(box([0.1, 0.49, 0.48], [0.9, 0.51, 0.52], mode="inflow", keys=keys))
    assert len(np.unique(places[:, :2], axis=0)) * (CELL / 2) ** 2 == pytest.approx(np.pi * 0.41**2, rel=0.04)


def brush(*places, step=6, **settings):
    keys = keyed("position", *places, step=step)
    return {"sphere": {"center": [0.2, 0.5, 0.5], "radius": 0.08}, "mode": "inflow", "keys": keys, **settings}


@pytest.mark.slow
@pytest.mark.usefixtures("device")
@pytest.mark.parametrize("speed", [0, 0.001])
def test_an_inflow_without_gravity_or_speed_leaves_one_still_trail(tank, speed):
    there_and_back = brush([0, 0, 0], [0.6, 0, 0], [0.6, 0, 0], [0.1, 0, 0], step=3, velocity=[0, 0, speed])
    run = Run(tank([1, 1, 1], 32, 10, exact=True, emitter=[there_and_back], gravity=[0, 0, 0]))
    particles = last_of(run.particles())
    assert run.volume(particles) == pytest.approx(np.pi * 0.08**2 * (0.6 + 4 / 3 * 0.08), rel=0.05)
    assert evenness(particles.positions[:, 0], 8, (0.25, 0.75)) > 0.9
    assert np.linalg.norm(particles.velocities, axis=1).mean() < 0.02


@pytest.mark.slow
@pytest.mark.usefixtures("device")
@pytest.mark.parametrize("solver", ["flip", "sph"])
def test_a_still_inflow_gives_a_stream_while_wind_blows_and_nothing_before(solver):
    keys = [{"frame": 5, "enabled": True}]
    wind = {"type": "wind", "rotation": [0, 90, 0], "strength": 4, "enabled": False, "keys": keys}
    ball = {"sphere": {"center": [0.2, 0.5, 0.5], "radius": 0.12}, "mode": "inflow"}
    domain = {"solver": solver, "walls": {"x_max": "open"}}
    scene = running.tank([1, 1, 1], 32, 24, emitter=[ball], force=[wind], domain=domain, gravity=[0, 0, 0])
    places = [particles.positions for particles in Run(scene).particles()]
    full = 4 / 3 * np.pi * 0.12**3 / PARTICLE
    assert len(places[1]) == len(places[4]) == pytest.approx(full, rel=0.05)
    within = np.linalg.norm(places[-1] - [0.2, 0.5, 0.5], axis=1) < 0.12
    # The windward side is refilled only when its liquid has moved about half a cell.
    assert 0.75 * full < within.sum() < 1.1 * full
    assert evenness(places[-1][:, 0], 8, (0.2, 0.7)) > 0.2


@pytest.mark.parametrize("setting", ["gravity", "velocity"])
def test_a_trail_thins_out_smoothly_as_gravity_or_speed_grows(setting):
    def laid(value):
        emitter = brush([0, 0, 0], [0.6, 0, 0], velocity=[0, 0, -value * (setting == "velocity")])
        sources = frames_of(emitter, 2, gravity=[0, 0, -value * (setting == "gravity")])
        return sum(len(sites.keys) for source in sources if (sites := source.trail(0.0, 1.0)))

    counts = np.array([laid(value) for value in 0.5 * np.linspace(0, 1, 17) ** 2])
    assert counts[-1] == 0
    assert (np.diff(counts) <= 0).all()
    assert -np.diff(counts).min() < 0.3 * counts[0]


def test_a_moving_tap_that_is_shut_leaves_no_trail_even_without_gravity():
    tap = brush([0, 0, 0], [0.6, 0, 0])
    tap["keys"] += [{"frame": 2, "velocity": [0, 0, -1]}, {"frame": 3, "velocity": [0, 0, 0]}]
    assert not any(source.trail(0.0, 1.0) for source in frames_of(tap, 6, gravity=[0, 0, 0]))


@pytest.mark.slow
@pytest.mark.usefixtures("device")
def test_pieces_that_part_each_carry_their_smoke_along(tmp_path):
    lows = [[np.array([x, 0.375, 0.375 + way * step / 8]) for x, way in ((0.125, 1), (0.625, -1))] for step in range(3)]
    pieces = recorded(tmp_path, *(joined(*(cuboid(low, low + 0.25) for low in pose)) for pose in lows))
    emitter = {**pieces, "mode": "inflow", "temperature": 0, "noise": 0}
    scene = running.tank([1, 1, 1], 16, 3, emitter=[emitter], domain={"solver": "gas"}, gravity=[0, 0, 0])
    (velocity,) = (volume for volume in last_of(Run(scene).outputs()).volumes if volume.name == "velocity")
    places = transform(velocity.to_world, velocity.indices())
    for low, speed in zip(lows[-1], (3, -3), strict=True):
        within = (np.abs(places - low - 0.125) < 0.1).all(axis=2)
        assert velocity.values[within][:, 2].mean() == pytest.approx(speed, rel=0.1)

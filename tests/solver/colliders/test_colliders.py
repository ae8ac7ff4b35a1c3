"""Colliders as artists make them, with default settings."""

import numpy as np
import pytest
from meshes import ball, bowl, cuboid, cup, flipped, joined, lathe, littered, recorded, sieve, sphere, split
from spindrift.scene.motion import euler_matrix
from validation.liquid import dam_break_scene
from validation.running import Run, box, enclosed_volume, last_of

pytestmark = [pytest.mark.usefixtures("device"), pytest.mark.slow]

CELL = 1 / 32
# In m/s. Under pressure SPH particles leave their lattice for a closer packing, which takes some seconds.
AT_REST = {"flip": 1e-3, "sph": 0.05}


def radius_from(points, centre):
    return np.linalg.norm(points[:, :2] - centre[:2], axis=1)


def rms_speed(particles):
    return np.sqrt(np.mean(np.sum(particles.velocities**2, axis=1)))


CUPS = {
    "thin": cup(0.2, 0.5, 0.3 * CELL),
    "single-sided": cup(0.2, 0.5),
    "flipped": flipped(cup(0.2, 0.5)),
    "thin and flipped": flipped(cup(0.2, 0.5, 0.3 * CELL)),
}


@pytest.mark.parametrize("kind", CUPS)
def test_a_cup_holds_the_water_that_falls_into_it(tank, tmp_path, kind):
    base = np.array([0.5, 0.5, 0.21])
    drop = {"sphere": {"center": [0.51, 0.5, 0.42], "radius": 0.15}}
    # The splash is higher than the cup, so its rim is raised through the ceiling: every way out is then a leak.
    vertices, triangles = CUPS[kind]
    tall = np.where(vertices > [1, 1, 0.4], 0.9, vertices), triangles
    scene = tank([1, 1, 1], 32, 60, emitter=[drop], collider=[recorded(tmp_path, tall, position=base.tolist())])
    run = Run(scene)
    for particles in run.particles():
        assert radius_from(particles.positions, base).max() < 0.2
        assert particles.positions[:, 2].min() > base[2]
    depth = run.volume(particles) / (np.pi * 0.2**2)
    assert 2 * (particles.positions[:, 2].mean() - base[2]) == pytest.approx(depth, abs=0.6 * CELL)


@pytest.mark.parametrize("kind", ["thin", "single-sided"])
def test_liquid_leaves_a_sliding_and_tipping_cup_over_the_rim_only(tank, tmp_path, kind):
    vertices, triangles = CUPS[kind]
    keys = [
        {"frame": 3, "position": [0.4, 0.5, 0.8]},
        {"frame": 13, "position": [0.4 + 30 * CELL, 0.5, 0.8]},
        {"frame": 20, "rotation": [0, 0, 0]},
        {"frame": 40, "rotation": [0, 130, 0]},
    ]
    water = recorded(tmp_path, lathe([(0, 0.01), (0.18, 0.01), (0.18, 0.2), (0, 0.2)]), position=[0.4, 0.5, 0.8])
    run = Run(
        tank([2, 1, 1.5], 64, 56, emitter=[water], collider=[recorded(tmp_path, (vertices, triangles), keys=keys)])
    )
    # A lid makes every way out a leak.
    lidded = recorded(tmp_path, joined((vertices, triangles), lathe([(0, 0.499), (0.22, 0.499)])), keys=keys)
    sealed = Run(tank([2, 1, 1.5], 64, 56, emitter=[water], collider=[lidded]))

    def in_cup(run, frame, particles):
        track = run.job.colliders[0]
        local = (particles.positions - track.value("position", frame)) @ euler_matrix(track.value("rotation", frame))
        return (radius_from(local, np.zeros(3)) < 0.2) & (local[:, 2] > 0) & (local[:, 2] < 0.5)

    for frame, particles in enumerate(sealed.particles(), 1):
        assert in_cup(sealed, frame, particles).all()
    held = [in_cup(run, frame, particles).mean() for frame, particles in enumerate(run.particles(), 1)]
    assert held[19] > 0.3
    assert held[-1] < 0.05


@pytest.mark.parametrize("wall", [0.0, 0.01])
def test_a_sphere_with_its_top_cut_off_fills(tank, tmp_path, wall):
    centre = np.array([0.5, 0.5, 0.4])
    tap = {"sphere": {"center": [0.5, 0.5, 0.8], "radius": 0.06}, "mode": "inflow", "velocity": [0, 0, -1]}
    run = Run(
        tank([1, 1, 1], 32, 73, emitter=[tap], collider=[recorded(tmp_path, bowl(0.3, wall), position=centre.tolist())])
    )
    particles = last_of(run.particles())
    inside = np.linalg.norm(particles.positions - centre, axis=1) < 0.3
    assert run.volume(particles) == pytest.approx(np.pi * 0.06**2 * 3, rel=0.03)
    assert inside.mean() > 0.9


def test_water_poured_into_a_real_glass_stays_in_and_touches_it(tank, tmp_path):
    base, inner, wall = np.array([0.1, 0.1, 0.012]), 0.038, 0.002
    tap = {"sphere": {"center": [0.1, 0.1, 0.14], "radius": 0.01}, "mode": "inflow", "velocity": [0, 0, -0.4]}
    tap["keys"] = [{"frame": 37, "enabled": False}]
    glass = recorded(tmp_path, cup(inner, 0.11, wall, 96), position=base.tolist())
    run = Run(tank([0.2, 0.2, 0.2], 32, 80, exact=True, emitter=[tap], collider=[glass], output={"particles": True}))
    outputs = last_of(run.outputs())
    assert (radius_from(outputs.particles.positions, base) < inner).mean() > 0.99
    depth = run.volume(outputs.particles) / (np.pi * inner**2)
    vertices = outputs.surface.positions
    height, radius = vertices[:, 2] - base[2], radius_from(vertices, base)
    side = (height > 0.004) & (height < 0.6 * depth) & (radius < inner + 0.01)
    assert side.sum() > 300
    assert inner < radius[side].min() <= radius[side].max() < inner + wall
    assert enclosed_volume(outputs.surface) == pytest.approx(run.volume(outputs.particles), rel=0.1)


def test_a_messy_collider_acts_as_the_clean_one(tank, tmp_path):
    clean = cuboid([-0.2, -0.15, -0.1], [0.2, 0.15, 0.2])
    place = {"position": [0.6, 0.5, 0.15], "rotation": [10, 20, 30]}

    def outcome(mesh, **more):
        scene = tank(
            [1, 1, 1],
            24,
            8,
            emitter=[box([0, 0, 0], [0.6, 1, 0.5])],
            collider=[recorded(tmp_path, mesh, **place, **more)],
        )
        positions = last_of(Run(scene).particles()).positions
        return [len(positions), *positions.mean(axis=0), *positions.std(axis=0)]

    expected = outcome(clean)
    assert expected[0] < 0.99 * 0.3 * 48**3
    for result in (
        outcome(littered(clean)),
        outcome(split(clean)),
        outcome(flipped(clean)),
        outcome(clean, scale=[-1, 1, 1]),
    ):
        assert result[0] == expected[0]
        assert result[1:] == pytest.approx(expected[1:], abs=5e-4)


def test_a_pool_drains_through_a_plate_with_holes_and_keeps_its_volume(tank, tmp_path):
    plate = recorded(tmp_path, sieve(1, 5), position=[0, 0, 0.52])
    run = Run(tank([1, 1, 1], 32, 120, emitter=[box([0, 0, 0.53], [1, 1, 0.78])], collider=[plate]))
    particles = last_of(run.particles())
    surface = run.surface()
    assert (particles.positions[:, 2] < 0.52).mean() > 0.95
    assert enclosed_volume(surface) == pytest.approx(0.25, rel=0.03)


def test_a_dipped_ball_raises_the_level_by_its_volume_and_gives_it_back(tank, solver):
    heights = {1: 0, 25: -0.55, 70: -0.55, 95: 0}
    keys = [{"frame": frame, "position": [0, 0, height]} for frame, height in heights.items()]
    dipped = {"sphere": {"center": [0.5, 0.5, 0.78], "radius": 0.2}, "keys": keys}
    run = Run(
        tank([1, 1, 1], 32 if solver == "flip" else 20, 150, emitter=[box([0, 0, 0], [1, 1, 0.5])], collider=[dipped])
    )
    moments = [particles.positions[:, 2].mean() * 0.5 for particles in run.particles()]
    displaced = 4 / 3 * np.pi * 0.2**3
    # With the ball under, liquid and ball together fill the tank up to the level.
    assert np.sqrt(2 * (np.mean(moments[50:70]) + displaced * 0.23)) - 0.5 == pytest.approx(displaced, rel=0.15)
    assert np.sqrt(2 * np.mean(moments[-20:])) == pytest.approx(0.5, rel=0.01)


def test_a_box_pressed_onto_the_floor_keeps_no_liquid_and_loses_none(tank):
    keys = [{"frame": 1, "position": [0, 0, 0]}, {"frame": 12, "position": [0, 0, -0.45]}]
    press = box([0.3, 0.3, 0.35], [0.7, 0.7, 0.9], keys=keys)
    frames = Run(tank([1, 1, 1], 32, 24, emitter=[box([0, 0, 0], [1, 1, 0.2])], collider=[press])).particles()
    count, positions = len(next(frames).positions), last_of(frames).positions
    assert len(positions) == count
    assert not np.any((np.abs(positions[:, :2] - 0.5).max(axis=1) < 0.195) & (positions[:, 2] < 0.44))


def test_a_fill_that_overlaps_a_collider_and_another_fill_starts_at_rest(tank, solver):
    rock = {"sphere": {"center": [0.4, 0.5, 0.2], "radius": 0.17}}
    fills = [box([0, 0, 0], [0.7, 1, 0.5]), box([0.3, 0, 0], [1, 1, 0.5])]
    run = Run(tank([1, 1, 1], 32, 25, emitter=fills, collider=[rock]))
    particles = last_of(run.particles())
    assert run.volume(particles) == pytest.approx(0.5 - 4 / 3 * np.pi * 0.17**3, rel=0.002)
    assert np.linalg.norm(particles.positions - [0.4, 0.5, 0.2], axis=1).min() > 0.169
    assert rms_speed(particles) < AT_REST[solver]


@pytest.mark.parametrize("hollow", [False, True])
def test_a_closed_shell_round_an_emitter_is_a_container(tank, tmp_path, hollow):
    centre = np.full(3, 0.5)
    shell = joined(sphere(centre, 0.3), sphere(centre, 0.35)) if hollow else sphere(centre, 0.3)
    drop = {"sphere": {"center": [0.5, 0.5, 0.55], "radius": 0.2}}
    run = Run(tank([1, 1, 1], 32, 24, emitter=[drop], collider=[recorded(tmp_path, shell)]))
    particles = last_of(run.particles())
    assert run.volume(particles) == pytest.approx(4 / 3 * np.pi * 0.2**3, rel=0.02)
    assert np.linalg.norm(particles.positions - centre, axis=1).max() < 0.3


def test_a_sealed_tank_that_is_full_stays_at_rest_beside_an_open_pool(tank, solver):
    fills = [box([0, 0, 0], [0.5, 1, 1]), box([0.5, 0, 0], [1, 1, 0.25])]
    particles = last_of(
        Run(tank([1, 1, 1], 16, 24, emitter=fills, collider=[box([0.5, -1, -1], [0.5, 2, 2])])).particles()
    )
    assert rms_speed(particles) < AT_REST[solver]


def test_a_deforming_sheet_lifts_the_liquid_on_it(tank, tmp_path):
    vertices, triangles = lathe([(radius, 0) for radius in np.linspace(0, 0.8, 12)])
    bulge = np.outer(1 - (np.linalg.norm(vertices, axis=1) / 0.8) ** 2, [0, 0, 1])
    poses = [(vertices + bulge * 0.02 * frame, triangles) for frame in range(15)]
    sheet = recorded(tmp_path, *poses, position=[0.5, 0.5, 0.2])
    positions = last_of(
        Run(tank([1, 1, 1], 32, 15, emitter=[box([0, 0, 0.21], [1, 1, 0.45])], collider=[sheet])).particles()
    ).positions
    floor = 0.2 + 0.28 * (1 - (radius_from(positions, np.full(3, 0.5)) / 0.8) ** 2)
    assert (positions[:, 2] - floor).min() > -0.003


def test_a_dense_collider_is_simplified_without_changing_its_shape(tank, tmp_path):
    dense = recorded(tmp_path, ball(0.3, 300), position=[0.5, 0.5, 0.4])
    water = box([0, 0, 0], [1, 1, 1])
    run = Run(tank([1, 1, 1], 32, 1, emitter=[water], collider=[dense], liquid={"narrow_band": "never"}))
    assert 1 - run.volume(next(run.particles())) == pytest.approx(4 / 3 * np.pi * 0.3**3, rel=0.01)
    assert len(run.solver.liquid.objects.obstacles[0].body.surface) < 18_000


def test_a_still_collider_is_processed_once():
    run = Run(dam_break_scene(16, 5))
    assert len({run.solver.liquid.solids.version for _ in run.particles()}) == 1


def test_a_collider_that_is_switched_off_lets_the_liquid_through(tank):
    gate = box([0.5, -1, -1], [0.5, 2, 2], keys=[{"frame": 6, "enabled": False}])
    run = Run(tank([1, 1, 1], 16, 12, emitter=[box([0, 0, 0], [0.5, 1, 0.5])], collider=[gate]))
    fronts = [particles.positions[:, 0].max() for particles in run.particles()]
    assert fronts[5] < 0.5 < 0.7 < fronts[-1]


def test_liquid_slides_down_a_single_sided_ramp_as_if_it_had_no_steps(tank):
    ramp = box([-2, -1, 0.6], [4, 2, 0.6], rotation=[0, 20, 0])
    slab = box([0.3, 0, 0.88], [0.9, 0.25, 1.0], rotation=[0, 20, 0], position=[0, 0, -0.125])
    run = Run(tank([2, 0.25, 1.25], 64, 11, emitter=[slab], collider=[ramp]))
    downhill = last_of(run.particles()).velocities.mean(axis=0) @ euler_matrix([0, 20, 0])[:, 0]
    assert downhill == pytest.approx(9.81 * np.sin(np.radians(20)) * 9.75 / 24, rel=0.12)


@pytest.mark.parametrize("solver", ["flip"])
def test_a_film_on_a_ramp_shows_at_about_its_volume(tank):
    tap = {"sphere": {"center": [0.1, 0.2, 0.42], "radius": 0.045}, "mode": "inflow", "velocity": [0.5, 0, -0.3]}
    ramp = box([-0.2, -0.1, 0.15], [1.2, 0.5, 0.2], rotation=[0, 15, 0])
    run = Run(
        tank([1, 0.4, 0.6], 64, 20, exact=True, emitter=[tap], collider=[ramp], domain={"walls": {"x_max": "open"}})
    )
    assert run.volume(last_of(run.particles())) == pytest.approx(enclosed_volume(run.surface()), rel=0.2)

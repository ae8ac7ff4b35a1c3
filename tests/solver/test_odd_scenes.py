"""Scenes at the edges of what artists build. Each must keep its liquid, in its place and at a sane speed."""

import numpy as np
import pytest
from meshes import ball, cuboid, recorded, sphere
from validation.running import Run, box, enclosed_volume, last_of

pytestmark = [pytest.mark.usefixtures("device"), pytest.mark.slow]

POOL = box([0, 0, 0], [1, 1, 0.4])
NOTHING = np.empty((0, 3)), np.empty((0, 3), int)


def ending(scene):
    """The last frame's particles, having checked that none is lost and that the surface holds them."""
    run = Run(scene)
    count = len(next(frames := run.particles()).positions)
    particles = last_of(frames)
    assert len(particles.positions) == count
    assert enclosed_volume(run.surface()) == pytest.approx(run.volume(particles), rel=0.12)
    assert np.quantile(np.linalg.norm(particles.velocities, axis=1), 0.99) < 8
    return particles.positions


def test_a_tilted_ground_plane_a_kilometre_wide_holds(tank):
    ground = box([-500, -500, 0.2], [501, 501, 0.2], rotation=[3, 5, 45])
    assert (
        ending(tank([1, 1, 1], 32, 30, emitter=[box([0.2, 0.2, 0.4], [0.8, 0.8, 0.8])], collider=[ground]))[:, 2].min()
        > 0.12
    )


def test_a_collider_that_grows_from_nothing_makes_room(tank, tmp_path):
    growing = recorded(tmp_path, *(sphere([0.5, 0.5, 0.25], radius) for radius in np.linspace(0, 0.2, 12)))
    positions = ending(tank([1, 1, 1], 24, 20, emitter=[POOL], collider=[growing]))
    assert np.linalg.norm(positions - [0.5, 0.5, 0.25], axis=1).min() > 0.195


def test_a_collider_that_appears_in_the_liquid_pushes_it_out(tank, tmp_path):
    late = recorded(tmp_path, NOTHING, NOTHING, cuboid([0.3, 0.3, 0.1], [0.7, 0.7, 0.6]))
    positions = ending(tank([1, 1, 1], 24, 30, emitter=[POOL], collider=[late]))
    assert not np.any(
        (np.abs(positions[:, :2] - 0.5).max(axis=1) < 0.19) & (positions[:, 2] > 0.11) & (positions[:, 2] < 0.59)
    )


def test_a_moving_collider_that_is_remeshed_every_frame_pushes_the_liquid(tank, tmp_path):
    poses = [
        (ball(0.15, 12 + frame)[0] + [0.2 + 0.03 * frame, 0.5, 0.25], ball(0.15, 12 + frame)[1]) for frame in range(18)
    ]
    positions = ending(tank([1, 1, 1], 24, 22, emitter=[POOL], collider=[recorded(tmp_path, *poses)]))
    assert np.linalg.norm(positions - [0.71, 0.5, 0.25], axis=1).min() > 0.14


def test_a_container_that_is_remeshed_every_frame_stays_a_container(tank, tmp_path):
    # The shell jumps from one mesh to the next, and leaves the particles that touched it outside.
    shell = recorded(tmp_path, *(ball(0.35, 24 + frame) for frame in range(12)), position=[0.5] * 3)
    positions = ending(
        tank([1, 1, 1], 24, 24, emitter=[{"sphere": {"center": [0.5] * 3, "radius": 0.25}}], collider=[shell])
    )
    assert (np.linalg.norm(positions - 0.5, axis=1) < 0.35).mean() > 0.9


@pytest.mark.parametrize(("solver", "transfer"), [("flip", "flip"), ("flip", "apic"), ("sph", "flip")])
def test_a_propeller_at_90_degrees_a_frame_spins_the_liquid(tank, solver, transfer):
    keys = [{"frame": 1, "rotation": [0, 0, 0]}, {"frame": 13, "rotation": [0, 0, 1080]}]
    blade = box([0.35, 0.5, 0.1], [0.65, 0.5, 0.25], keys=keys)
    run = Run(tank([1, 1, 1], 24, 13, emitter=[POOL], collider=[blade], liquid={"transfer": transfer}))
    particles = last_of(run.particles())
    spin = np.cross(particles.positions - 0.5, particles.velocities)[:, 2].mean()
    # The cylinder that the blade sweeps, turning with it, would give the pool about this much.
    swept = np.pi * 0.15**2 * 0.15 / 0.4 * 12 * np.pi * 0.15**2 / 2
    assert 0.5 * swept < spin < 10 * swept
    # SPH leaves the air that the blade has whipped in.
    assert enclosed_volume(run.surface()) == pytest.approx(0.4, rel=0.03 if solver == "flip" else 0.07)


def test_a_liquid_domain_one_cell_thick_works(tank):
    assert ending(tank([1, 1 / 32, 1], 32, 60, emitter=[box([0, 0, 0], [0.5, 1, 0.6])]))[:, 0].mean() > 0.35


def test_a_domain_far_from_the_origin_acts_as_one_at_it(tank):
    def centre(offset):
        emitter, corners = box(offset, offset + np.array([0.5, 1, 0.5])), {"min": list(offset), "max": list(offset + 1)}
        return (ending(tank([1, 1, 1], 16, 8, emitter=[emitter], domain=corners)) - offset).mean(axis=0)

    assert centre(np.array([2000.0, -500, 30])) == pytest.approx(centre(np.zeros(3)), abs=1e-3)


def test_liquid_in_a_domain_one_cell_high_moves_as_in_one_of_two(tank):
    scenes = (
        tank([1, 1, cells / 32], 32, 9, emitter=[box([0, 0, 0], [0.4, 0.5, 1])], gravity=[0, -9.81, 0])
        for cells in (1, 2)
    )
    one, two = (last_of(Run(scene).particles()).positions[:, :2].mean(axis=0) for scene in scenes)
    assert one == pytest.approx(two, rel=0.1) and one[0] > 0.35

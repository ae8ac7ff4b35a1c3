"""Colliders that jump at a whole frame, or get another mesh there."""

import numpy as np
import pytest
from meshes import cuboid, cup, joined, lathe, recorded
from spindrift.errors import InputError
from spindrift.mesh.vessels import surrounded
from spindrift.scene.job import Job
from spindrift.scene.load import parse_scene
from spindrift.scene.motion import affine, euler_matrix, transform
from spindrift.scene.recording import RecordingWriter
from validation import running
from validation.running import Run, box, last_of

BASE = np.array([0.3, 0.5, 0.3])


def stepped(folder, mesh, places):
    """An object that waits at each frame's place, and is cut to the next one."""
    writer = RecordingWriter(folder / "stepped")
    for frame, (before, place) in enumerate(zip([places[0], *places], places, strict=False), 1):
        if not np.array_equal(before, place):
            writer.add(frame, affine(np.eye(3), before), mesh)
        writer.add(frame, affine(np.eye(3), place), mesh)
    writer.close()
    return {"recording": str(folder / "stepped")}


def water_in_cup(folder):
    return recorded(folder, lathe([(0, 0.01), (0.19, 0.01), (0.19, 0.2), (0, 0.2)]), position=BASE.tolist())


def outside_cup(particles, base, radius=0.2):
    offsets = particles.positions - base
    return (np.linalg.norm(offsets[:, :2], axis=1) > radius) | (offsets[:, 2] < 0)


def rms_speed(particles):
    return np.sqrt(np.mean(np.sum(particles.velocities**2, axis=1)))


@pytest.mark.slow
@pytest.mark.usefixtures("device")
@pytest.mark.parametrize("wall", [0.0, 0.01])
def test_a_glass_that_steps_takes_its_water_along_unstirred(tank, tmp_path, wall):
    places = BASE + np.repeat([[0, 0, 0], [0.07, 0, 0.05], [0.14, 0, 0.2], [1.2, 0, 0]], 2, axis=0)
    glass = stepped(tmp_path, cup(0.2, 0.4, wall), places)
    run = Run(tank([2, 1, 1], 32, 8, exact=True, emitter=[water_in_cup(tmp_path)], collider=[glass]))
    for place, particles in zip(places, run.particles(), strict=True):
        assert not outside_cup(particles, place).any()
        # Swept, even the shortest step would be 2 m/s.
        assert rms_speed(particles) < 0.5


@pytest.mark.slow
@pytest.mark.usefixtures("device")
def test_a_hull_that_steps_through_a_pool_stays_dry(tank, tmp_path):
    places = [[0.3 + 0.06 * (frame // 2), 0.5, 0.1] for frame in range(8)]
    ring = lathe([(0.22, 0), (0.9, 0), (0.9, 0.25), (0.22, 0.25), (0.22, 0)])
    pool = [recorded(tmp_path, ring, position=[0.3, 0.5, 0]), box([0, 0, 0], [1, 1, 0.08])]
    run = Run(tank([1, 1, 1], 16, 8, exact=True, emitter=pool, collider=[stepped(tmp_path, cup(0.2, 0.6), places)]))
    for place, particles in zip(places, run.particles(), strict=True):
        assert outside_cup(particles, place, 0.198).all()
        assert rms_speed(particles) < 0.6


@pytest.mark.slow
@pytest.mark.usefixtures("device")
def test_a_block_that_is_cut_into_a_pool_throws_nothing(tank, tmp_path):
    places = np.repeat([[5, 0.5, 0.2], [0.3, 0.5, 0.2], [0.45, 0.5, 0.2], [-5, 0.5, 0.2]], 2, axis=0)
    block = stepped(tmp_path, cuboid([-0.12] * 3, [0.12] * 3), places)
    run = Run(tank([1, 1, 1], 16, 8, exact=True, emitter=[box([0, 0, 0], [1, 1, 0.375])], collider=[block]))
    frames = list(run.particles())
    assert len(frames[-1].positions) == len(frames[0].positions)
    assert max(particles.positions[:, 2].max() for particles in frames) < 0.55


@pytest.mark.slow
@pytest.mark.usefixtures("device")
@pytest.mark.parametrize("wall", [0.0, 0.004])
def test_a_thin_glass_that_is_rebuilt_on_every_frame_holds(tank, tmp_path, wall):
    glass = recorded(tmp_path, *(cup(0.2, 0.5, wall, 7 + frame % 4) for frame in range(10)), position=BASE.tolist())
    water = recorded(tmp_path, lathe([(0, 0.01), (0.17, 0.01), (0.17, 0.3), (0, 0.3)]), position=BASE.tolist())
    for particles in Run(tank([1, 1, 1], 16, 10, exact=True, emitter=[water], collider=[glass])).particles():
        assert not outside_cup(particles, BASE).any()


@pytest.mark.slow
@pytest.mark.usefixtures("device")
def test_a_post_that_is_cut_upwards_lifts_no_liquid_beside_a_floating_raft(tank, tmp_path):
    post = stepped(
        tmp_path, cuboid([-0.1, -0.1, 0], [0.1, 0.1, 0.8]), np.repeat([[0.3, 0.5, 0], [0.3, 0.5, 0.1]], 2, 0)
    )
    raft, pool = box([0.6, 0.3, 0.25], [0.9, 0.7, 0.35], floating=True), box([0, 0, 0], [1, 1, 0.3])
    tables = {"collider": [post, raft], "liquid": {"whitewater": 1}, "output": {"particles": True}}
    for outputs in Run(tank([1, 1, 1], 16, 4, exact=True, emitter=[pool], **tables)).outputs():
        assert outputs.particles.positions[:, 2].max() < 0.36


def smoke(collider):
    """The places and amounts of cold smoke round the middle of a box, and the air's top speed, on the last frame."""
    puff = box([0.4, 0.4, 0.4], [0.6, 0.6, 0.6], temperature=0, noise=0)
    scene = running.tank([1, 1, 1], 16, 6, domain={"solver": "gas"}, gravity=[0, 0, 0], emitter=[puff])
    volumes = {volume.name: volume for volume in last_of(Run(scene | {"collider": [collider]}).outputs()).volumes}
    density = volumes["density"]
    places = transform(density.to_world, density.indices()[density.active])
    return places, density.values[density.active], np.abs(volumes["velocity"].values).max(initial=0)


@pytest.mark.slow
@pytest.mark.usefixtures("device")
def test_a_block_that_is_cut_past_smoke_stirs_nothing(tmp_path):
    places = np.repeat([[0.2, 0.5, 0.5], [0.25, 0.5, 0.5], [0.8, 0.5, 0.5]], 2, axis=0)
    assert smoke(stepped(tmp_path, cuboid([-0.1] * 3, [0.1] * 3), places))[2] < 0.01


@pytest.mark.slow
@pytest.mark.usefixtures("device")
def test_a_jar_that_steps_takes_its_smoke_along(tmp_path):
    places = np.repeat([[0.5, 0.5, 0.5], [0.62, 0.5, 0.5], [0.74, 0.5, 0.5]], 2, axis=0)
    voxels, amounts, _ = smoke(stepped(tmp_path, cuboid([-0.2] * 3, [0.2] * 3), places))
    assert np.average(voxels[:, 0], weights=amounts) == pytest.approx(0.74, abs=0.08)


def test_a_tipped_cup_surrounds_its_inside_and_loose_blocks_surround_no_gap():
    vertices, triangles = cup(4, 10, 0.2)
    turn, shape = euler_matrix([35, 50, 0]), np.full(3, 30)
    shut_in = surrounded(vertices @ turn.T + 14, triangles, shape)
    assert shut_in[tuple(np.rint(turn @ [0, 0, 5] + 14).astype(int))]
    assert not shut_in[tuple(np.rint(turn @ [6, 0, 5] + 14).astype(int))]
    blocks = joined(*(cuboid(at - 2.5, at + 2.5) for at in 15 + 8 * np.vstack([np.eye(3), -np.eye(3)])))
    assert not surrounded(*blocks, shape)[15, 15, 15]


def keyed_spin(turns, folder):
    keys = [{"frame": 1, "rotation": [0, 0, 0]}, {"frame": 3, "rotation": [0, 0, 720 * turns]}]
    blade = box([0.2, 0.45, 0.4], [0.8, 0.55, 0.5], name="Blade", keys=keys)
    scene = running.tank([1, 1, 1], 16, 3, emitter=[box([0, 0, 0], [1, 1, 0.2])], collider=[blade])
    return Job(parse_scene(scene), folder).colliders[0]


def test_keyed_spin_keeps_its_rate_up_to_a_limit_that_is_named(tmp_path):
    matrices = np.array(keyed_spin(-30, tmp_path).mesh(1).matrices)
    assert np.unwrap(np.arctan2(matrices[:, 1, 0], matrices[:, 0, 0]))[-1] == pytest.approx(-60 * np.pi)
    with pytest.raises(InputError, match=r"Blade.*32 turns a frame"):
        keyed_spin(200, tmp_path)

"""Cut cells and collisions, on seeded random shapes and motions."""

import numpy as np
import pytest
from meshes import littered, recorded, sphere
from validation.running import Run, box, last_of, tank

pytestmark = pytest.mark.usefixtures("device")
seeds = pytest.mark.parametrize("seed", range(4))


@seeds
def test_a_random_solid_takes_up_its_own_volume(tmp_path, seed):
    random = np.random.default_rng(seed)
    radii = random.uniform(0.15, 0.35, 3)
    place = {"scale": radii.tolist(), "rotation": random.uniform(0, 360, 3).tolist(), "position": [0.5] * 3}
    egg = recorded(tmp_path, littered(sphere(np.zeros(3), 1), seed), **place)
    water = box([0, 0, 0], [1, 1, 1])
    run = Run(tank([1, 1, 1], 24, 2, emitter=[water], collider=[egg], liquid={"narrow_band": "never"}))
    volume, grid = 4 / 3 * np.pi * radii.prod(), run.solver.grid
    assert 1 - run.volume(last_of(run.particles())) == pytest.approx(volume, rel=0.03)
    across_z = run.solver.liquid.solids.fractions.aperture.to_numpy()[
        2 * grid.size + run.solver.liquid.tiling.box()[:, :, 1:]
    ]
    assert (1 - across_z).sum() / 24**3 == pytest.approx(volume, rel=0.05)


@seeds
def test_no_particle_gets_out_of_a_shell_that_is_shaken_and_spun_at_random(tmp_path, seed):
    random = np.random.default_rng(seed)
    keys = [
        {
            "frame": frame,
            "position": random.uniform(-0.15, 0.15, 3).tolist(),
            "rotation": random.uniform(-60, 60, 3).tolist(),
        }
        for frame in range(3, 14, 2)
    ]
    keys.append({"frame": 1, "position": [0, 0, 0], "rotation": [0, 0, 0]})
    shell = box([0.3, 0.3, 0.3], [0.7, 0.7, 0.7], keys=keys)
    run = Run(tank([1, 1, 1], 24, 14, emitter=[box([0.32] * 3, [0.68, 0.68, 0.5])], collider=[shell]))
    for frame, particles in enumerate(run.particles(), 1):
        to_local = np.linalg.inv(run.job.colliders[0].mesh(frame).matrices[0])
        assert np.abs(particles.positions @ to_local[:3, :3].T + to_local[:3, 3]).max() < 0.2002

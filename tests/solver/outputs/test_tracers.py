"""Points that the fluid carries, and a liquid's velocity as a grid."""

import numpy as np
import pytest
from validation import running
from validation.emitting import WEIGHTLESS
from validation.running import Run, box, last_of, smoke

pytestmark = [pytest.mark.usefixtures("device"), pytest.mark.slow]
VENT = box([0.4, 0.4, 0.1], [0.6, 0.6, 0.2], mode="inflow")


def test_embers_rise_with_the_smoke_at_their_rate_and_die_at_their_age():
    run = Run(
        running.tank(
            [1, 1, 3], 36, 37, domain={"solver": "gas"}, emitter=[VENT], tracers={"rate": 600, "life": 1, "sinking": 0}
        )
    )
    frames = list(run.outputs())
    assert len(frames[12].tracers.positions) == pytest.approx(300, abs=2)
    embers, (places, amounts) = frames[-1].tracers, smoke(frames[-1])
    age = embers.attributes["age"]
    assert len(age) == pytest.approx(600, rel=0.08) and age.max() < 1.55
    assert np.corrcoef(age, embers.positions[:, 2])[0, 1] > 0.7
    assert np.linalg.norm(embers.positions[:, None] - places[amounts > 0.01], axis=2).min(axis=1).mean() < run.cell_size


@pytest.mark.parametrize(
    "fill",
    [box([0.4, 0.4, 0.1], [0.6, 0.6, 0.3]), {"points": {"position": [[0.5, 0.5, 0.2]], "radius": 0.1}}],
    ids=["box", "points"],
)
def test_a_burst_on_the_first_frame_has_a_second_s_worth_of_embers(fill):
    tables = {"emitter": [{**fill, "mode": "fill"}], "tracers": {"rate": 500}}
    frames = Run(running.tank([1, 1, 1], 16, 3, domain={"solver": "gas"}, **tables)).outputs()
    assert [len(frame.tracers.positions) for frame in frames] == pytest.approx([500] * 3, abs=25)


def test_ash_sinks_through_still_air_at_its_speed_and_settles_on_a_collider():
    cold = box([0.4, 0.4, 1.6], [0.6, 0.6, 1.7], mode="inflow", temperature=0)
    tables = {
        "emitter": [cold],
        "collider": [box([0, 0, 0.5], [1, 1, 0.5])],
        "tracers": {"rate": 200, "life": 9, "sinking": 1},
    }
    ash = last_of(Run(running.tank([1, 1, 2], 48, 60, domain={"solver": "gas"}, **tables)).outputs()).tracers
    falling = (ash.attributes["age"] > 0.5) & (ash.positions[:, 2] > 0.6)
    assert ash.velocities[falling, 2] == pytest.approx(-0.5 - ash.attributes["random"][falling], rel=0.06)
    assert 0.5 <= ash.positions[:, 2].min() < 0.52


def test_flotsam_comes_to_the_surface_and_goes_on_from_a_checkpoint(tank):
    scene = tank([1, 1, 1], 20, 48, emitter=[box([0, 0, 0], [1, 1, 0.3])], tracers={"rate": 100, "life": 9})
    run, resumed = Run(scene), Run(scene)
    run.frames, resumed.frames = run.frames[:24], run.frames[24:]
    last_of(run.steps())
    resumed.resume(run.frame, run.solver.save())
    flotsam = last_of(resumed.outputs()).tracers
    assert len(flotsam.positions) == 195
    assert np.median(flotsam.positions[flotsam.attributes["age"] > 1, 2]) == pytest.approx(0.3, abs=run.cell_size)


def test_a_liquid_s_velocity_grid_holds_its_speed_up_to_the_surface_in_a_turned_domain(tank):
    blob = box([0.3, 0.3, 0.3], [0.6, 0.6, 0.6], velocity=[1, 0, 0.5])
    tables = {"domain": {"rotation": [0, 0, 30]}, "output": {"velocity_grid": True}, "gravity": WEIGHTLESS}
    run = Run(tank([1, 1, 1], 20, 3, emitter=[blob], **tables))
    density, velocity = (volume.voxels() for volume in last_of(run.outputs()).volumes)
    assert density[1].sum() * run.cell_size**3 == pytest.approx(0.027, rel=0.12) and len(velocity[0]) > 1.5 * len(
        density[0]
    )
    assert np.average(density[0], 0, density[1]) == pytest.approx([0.533, 0.45, 0.492], abs=0.015)
    assert np.abs(velocity[1] - [1, 0, 0.5]).mean() < 0.02

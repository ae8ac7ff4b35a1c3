"""The air beyond the gas."""

import numpy as np
import pytest
from meshes import lathe, recorded
from spindrift.solvers.gas.window import coarseness
from validation.running import Run, box, last_of, tank

pytestmark = [pytest.mark.usefixtures("device"), pytest.mark.slow]

PUSH = [{"frame": 1, "position": [0, 0, 0]}, {"frame": 13, "position": [0.5, 0, 0]}]


def puff(*centre, radius=0.12):
    return {"sphere": {"center": list(centre), "radius": radius}, "temperature": 0}


def centre_of(outputs):
    density = next(volume for volume in outputs.volumes if volume.name == "density")
    amounts = density.values.reshape(density.active.shape) * density.active
    return (density.to_world @ [*np.tensordot(amounts, density.indices(), 2) / amounts.sum(), 1])[:3]


def duct(resolution):
    domain = {"solver": "gas", "walls": dict.fromkeys(("y_min", "y_max", "z_max"), "closed")}
    piston = box([0.2, -1, -1], [0.4, 2, 2], keys=PUSH)
    return tank([4, 0.75, 0.75], resolution, 18, domain=domain, emitter=[puff(2.6, 0.375, 0.375)], collider=[piston])


@pytest.mark.parametrize("resolution", [64, 70])
def test_a_far_piston_moves_the_smoke_as_far_as_it_goes_itself(resolution):
    centres = np.array([centre_of(outputs) for outputs in Run(duct(resolution)).outputs()])
    assert centres[[6, 12, 17]] - centres[0] == pytest.approx(np.outer([0.25, 0.5, 0.5], [1, 0, 0]), abs=0.01)


def test_a_piston_in_a_thin_tube_moves_the_smoke_in_it_while_little_is_simulated_finely(tmp_path):
    tube = recorded(tmp_path, lathe([(0.3, 0.1), (0.3, 2.9)]), rotation=[0, 90, 0], position=[0, 0.77, 0.74])
    tables = {"emitter": [puff(2, 0.77, 0.74)], "collider": [tube, box([0.3, 0.4, 0.35], [0.4, 1.15, 1.15], keys=PUSH)]}
    outputs = last_of(Run(tank([3, 1.5, 1.5], 80, 15, domain={"solver": "gas"}, **tables)).outputs())
    assert centre_of(outputs) == pytest.approx([2.5, 0.77, 0.74], abs=0.025)
    assert outputs.stats["simulated"] < 0.2


def test_a_door_moves_smoke_in_the_open_and_none_in_a_jar():
    def travel(*others):
        door = box([0.5, 0.3, 0], [0.5, 1.7, 1.5], keys=PUSH)
        tables = {"emitter": [puff(1.7, 1, 0.7, radius=0.08)], "collider": [door, *others]}
        first, *_, last = Run(tank([3, 2, 2], 64, 13, domain={"solver": "gas"}, **tables)).outputs()
        return (centre_of(last) - centre_of(first))[0]

    assert travel() > 0.06
    assert abs(travel({"sphere": {"center": [1.7, 1, 0.7], "radius": 0.3}})) < 0.003


def test_a_door_moves_far_smoke_alike_in_a_box_of_any_size():
    def travel(side):
        keys = [{"frame": 1, "position": [-1.5, 0, 0]}, {"frame": 31, "position": [1, 0, 0]}]
        door = box([-1.6, -0.6, 0.4], [-1.5, 0.6, 1.6], keys=keys)
        domain = {
            "solver": "gas",
            "min": [-side / 2, -side / 2, 0],
            "max": [side / 2, side / 2, side],
            "cell_size": 0.05,
        }
        scene = {"frames": [1, 31], "domain": domain, "emitter": [puff(0, 0, 1, radius=0.2)], "collider": [door]}
        first, *_, last = Run(scene).outputs()
        return (centre_of(last) - centre_of(first))[0]

    small = travel(7)
    assert small > 0.05 and [travel(24), travel(300)] == pytest.approx([small] * 2, rel=0.3)


def test_the_far_air_goes_on_from_a_checkpoint():
    run, resumed = Run(duct(64)), Run(duct(64))
    run.frames, resumed.frames = run.frames[:6], run.frames[6:]
    last_of(run.outputs())
    resumed.resume(run.frame, run.solver.save())
    assert centre_of(last_of(resumed.outputs()))[0] == pytest.approx(3.1, abs=0.015)


@pytest.mark.parametrize("cells", [(64, 64, 64), (8192, 8192, 8192), (8192, 8192, 8), (8192, 4, 4)])
def test_the_coarse_grid_is_small_in_any_box(cells):
    assert np.ceil(np.array(cells) / coarseness(np.array(cells))).prod() < 50_000

"""What sources leave for the next substep outlives a checkpoint."""

import numpy as np
import pytest
from validation.running import Run, box, last_of, tank

pytestmark = [pytest.mark.usefixtures("device"), pytest.mark.slow]


def test_an_inflow_under_water_goes_on_pushing_after_a_resume():
    spring = box([0.3, 0.3, 0.1], [0.7, 0.7, 0.2], mode="inflow", velocity=[0, 0, 0.5])
    scene = tank([1, 1, 1], 16, 5, emitter=[box([0, 0, 0], [1, 1, 0.5]), spring])
    run, resumed = Run(scene), Run(scene)
    last_of(run.steps())
    resumed.resume(run.frame, run.solver.save())
    rises = []
    for one in (run, resumed):
        one.simulate()
        points = one.solver.liquid.points()
        rises.append(np.mean(points.velocities[points.positions[:, 2] > 0.4, 2]))
    assert rises[0] > 0.02
    assert rises[1] == pytest.approx(rises[0], rel=0.05)

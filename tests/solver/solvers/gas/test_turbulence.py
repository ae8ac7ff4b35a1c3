"""The eddies that stir the voxels."""

import numpy as np
import pytest
from validation.running import Run, box, last_of, tank

pytestmark = [pytest.mark.usefixtures("device"), pytest.mark.slow]


@pytest.mark.parametrize("advection", ["maccormack", "reflection"])
def test_eddies_drift_as_fast_as_the_gas(advection):
    domain = {"solver": "gas", "walls": {"x_min": "wrap", "x_max": "wrap"}}
    stream, gas = box([0, 0, 0], [1, 1, 1], velocity=[0.5, 0, 0]), {"advection": advection, "buoyancy": 0}
    run = Run(tank([1, 1, 1], 16, 4, domain=domain, emitter=[stream], gas=gas))
    last_of(run.steps())
    state = run.solver.save()
    speed, drift = np.median(state["flow"][:, 0]), np.median(state["drift"][:, 0])
    assert speed > 4
    assert run.solver.history.substeps == 3
    assert drift == pytest.approx(-speed * 2 / 24, rel=0.05)

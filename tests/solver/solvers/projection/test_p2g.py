"""From particles to the grid."""

from unittest import mock

import numpy as np
import pytest
from spindrift.particles.visibility import find_visibility
from spindrift.runtime import kernels
from spindrift.solvers.projection import p2g
from validation.running import Run, box, last_of, tank


@pytest.mark.parametrize("transfer", ["flip", "apic"])
def test_gathering_gives_what_scattering_does(device, transfer):
    if device != "cpu":
        pytest.skip("only a CPU scatters")
    blade = box([0.5, 0.2, 0], [0.5, 0.8, 0.6], rotation=[0, 12, 20])
    tables = {"emitter": [box([0, 0, 0], [1, 0.93, 0.4], velocity=[1, 0.5, 0])], "collider": [blade]}
    run = Run(tank([1, 0.93, 0.7], 12, 3, liquid={"transfer": transfer}, **tables))
    last_of(run.steps())
    liquid, fields = run.solver.liquid, run.solver.fields
    find_visibility(liquid.particles, liquid.solids, 99, liquid.gravity)

    def transferred(*, scatters):
        for stale in (fields.volume, fields.momentum):
            kernels.write(stale, 2 * kernels.read(stale))
        with mock.patch.object(p2g, "on_cpu", return_value=scatters):
            p2g.particles_to_grid(liquid.particles, fields, liquid.solids, 1.0, transfer == "apic")
        return np.append(kernels.read(fields.volume), kernels.read(fields.momentum))

    expected = transferred(scatters=True)
    assert expected.max() > 10
    assert transferred(scatters=False) == pytest.approx(expected, abs=2e-3)

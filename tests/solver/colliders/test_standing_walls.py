"""The surface at walls that the cut cells do not see: on a side of the domain, and at an edge."""

import numpy as np
import pytest
from spindrift.scene.motion import euler_matrix
from validation.running import Run, box, last_of, tank

pytestmark = [pytest.mark.usefixtures("device"), pytest.mark.slow]


@pytest.mark.parametrize(("x", "thickness"), [(0.5, 0), (0.51, 0), (0.51, 0.02)])
def test_the_surface_does_not_pass_under_a_thin_wall_that_stands_on_the_floor(x, thickness):
    wall = box([x, 0, 0], [x + thickness, 1, 0.6])
    run = Run(tank([1, 1, 1], 20, 8, emitter=[box([0, 0, 0], [x, 1, 0.3])], collider=[wall]))
    surface = last_of(run.outputs()).surface
    assert np.max(surface.positions[:, 0]) == pytest.approx(x, abs=0.1 * run.cell_size)


@pytest.mark.parametrize("turn", [25, 40])
def test_the_surface_grows_no_beads_outside_the_edges_of_a_turned_tank(turn):
    turned = {"rotation": [0, 0, turn]}
    vessel, pool = box([0.22, 0.3, 0.1], [0.78, 0.7, 0.9], **turned), box([0.22, 0.3, 0.1], [0.78, 0.7, 0.25], **turned)
    drop = {"sphere": {"center": [0.55, 0.5, 0.6], "radius": 0.12}}
    run = Run(tank([1, 1, 1], 30, 30, emitter=[pool, drop], collider=[vessel]))
    for outputs in run.outputs():
        local = (outputs.surface.positions - 0.5) @ euler_matrix([0, 0, turn])
        assert (np.abs(local) - [0.28, 0.2, 0.4]).max() < 0.1 * run.cell_size

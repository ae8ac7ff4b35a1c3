"""Walls that end exactly on a side of the domain."""

import numpy as np
import pytest
from validation.running import Run, box, last_of, tank

pytestmark = [pytest.mark.usefixtures("device"), pytest.mark.slow]


@pytest.mark.parametrize(("x", "thickness"), [(0.5, 0), (0.51, 0), (0.51, 0.02)])
def test_the_surface_does_not_pass_under_a_thin_wall_that_stands_on_the_floor(x, thickness):
    wall = box([x, 0, 0], [x + thickness, 1, 0.6])
    run = Run(tank([1, 1, 1], 20, 8, emitter=[box([0, 0, 0], [x, 1, 0.3])], collider=[wall]))
    surface = last_of(run.outputs()).surface
    assert np.max(surface.positions[:, 0]) == pytest.approx(x, abs=0.1 * run.cell_size)

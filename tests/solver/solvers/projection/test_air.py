"""Finding trapped air."""

from unittest import mock

import pytest
from meshes import cup, recorded
from spindrift.runtime import tally
from spindrift.solvers.projection import air
from validation.running import Run, box, last_of, tank

pytestmark = [pytest.mark.usefixtures("device"), pytest.mark.slow]


def test_a_bell_traps_its_air_as_well_when_that_is_only_noticed_after_the_rough_solve(tmp_path):
    keys = [{"frame": 1, "position": [0.5, 0.5, 0.85]}, {"frame": 13, "position": [0.5, 0.5, 0.5]}]
    bell = recorded(tmp_path, cup(0.25, 0.3), rotation=[180, 0, 0], keys=keys)

    def level_inside():
        scene = tank([1, 1, 1], 20, 13, emitter=[box([0, 0, 0], [1, 1, 0.5])], collider=[bell])
        x, y, z = last_of(Run(scene).particles()).positions.T
        return z[((x - 0.5) ** 2 + (y - 0.5) ** 2 < 0.15**2) & (z < 0.48)].max()

    expected = level_inside()
    with mock.patch.object(air, "on_cpu", return_value=False), mock.patch.object(tally, "on_cpu", return_value=False):
        assert level_inside() == pytest.approx(expected, abs=0.02)
    assert expected < 0.35

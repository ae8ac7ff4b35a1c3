"""Sheets that are thinner than a cell."""

import numpy as np
import pytest
from validation import sheets

pytestmark = pytest.mark.usefixtures("device")


@pytest.mark.parametrize("seed", range(3))
def test_a_sheet_of_one_particle_a_cell_is_whole_and_has_its_volume(seed):
    measured = sheets.sheet(1.0, seed)
    assert measured["cover"] > 0.9 and abs(measured["volume"]) < 0.1


def test_a_sheet_has_its_particles_velocity_in_its_gaps():
    surface = sheets.surface_of(sheets.strewn_disc(0.8, 0)[0], (1, 2, 3))
    assert np.abs(surface.velocities - (1, 2, 3)).max() < 1e-3

"""Sheets that are thinner than a cell."""

import numpy as np
import pytest
from validation import sheets
from validation.running import Run, box, enclosed_volume, tank

pytestmark = pytest.mark.usefixtures("device")


@pytest.mark.parametrize("seed", range(3))
def test_a_sheet_of_one_particle_a_cell_is_whole_and_has_its_volume(seed):
    measured = sheets.sheet(1.0, seed)
    assert measured["cover"] > 0.9 and abs(measured["volume"]) < 0.1


def test_a_sheet_has_its_particles_velocity_in_its_gaps():
    surface = sheets.surface_of(sheets.strewn_disc(0.8, 0)[0], (1, 2, 3))
    assert np.abs(surface.velocities - (1, 2, 3)).max() < 1e-3


def test_a_sheet_that_is_nearly_a_cell_thick_has_no_pinholes_where_its_particles_leave_gaps():
    cells, _normal = sheets.strewn_disc(7.0, 0)
    gaps = cells[np.linalg.norm(cells - cells.mean(axis=0), axis=1) < 8][::200]
    surface = sheets.surface_of(cells[np.linalg.norm(cells[:, None] - gaps, axis=2).min(axis=1) > 1.0])
    assert len(surface.positions) - len(surface.triangles) / 2 == 2


def test_a_splash_up_the_domains_walls_gains_no_volume():
    run = Run(tank([1, 1, 1], 16, 18, emitter=[box([5 / 16, 5 / 16, 0.5125], [11 / 16, 11 / 16, 0.8875])]))
    assert max(enclosed_volume(outputs.surface) for outputs in run.outputs()) < 1.05 * (6 / 16) ** 3

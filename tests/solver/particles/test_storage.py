"""Sorting particles, on seeded random input."""

import numpy as np
import pytest
from spindrift.grid.tiling import Tiling
from spindrift.particles.storage import Particles

pytestmark = pytest.mark.usefixtures("device")
seeds = pytest.mark.parametrize("seed", range(4))


@seeds
def test_sorting_orders_particles_by_cell_and_drops_only_those_outside(seed):
    random = np.random.default_rng(seed)
    cells = random.integers(1, 12, 3)
    positions = random.uniform(-0.5, cells + 0.5, (3000, 3)).astype(np.float32)
    particles = Particles(tiling := Tiling(cells), extras=1)
    particles.load({"position": positions, "velocity": 2 * positions, "extra": -positions})
    state, inside = particles.save(), positions[np.all((positions >= 0) & (positions <= cells), axis=1)]
    assert np.array_equal(np.unique(state["position"], axis=0), np.unique(inside, axis=0))
    assert np.array_equal(state["velocity"], 2 * state["position"])
    assert np.array_equal(state["extra"], -state["position"])
    assert np.all(np.diff(tiling.indices(state["position"].astype(int))) >= 0)

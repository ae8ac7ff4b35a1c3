"""Prefix sums and lists, against NumPy."""

import numpy as np
import pytest
import quadrants as qd
from spindrift.grid.scan import list_cells, make_list, make_sums, prefix_sum
from spindrift.runtime import kernels

pytestmark = pytest.mark.usefixtures("device")


@pytest.mark.parametrize("length", [1, 7, 4096, 4097, 100_003])
def test_prefix_sums_and_lists_equal_numpys(length):
    values = np.random.default_rng(length).integers(0, 9, length)
    summed, listed = kernels.uploaded(qd.i32, values), make_list(length)
    prefix_sum(summed, length, make_sums())
    list_cells(kernels.uploaded(qd.f32, values.astype(float)), 6.0, length, listed)
    assert np.array_equal(summed.to_numpy(), np.cumsum(values) - values)
    assert np.array_equal(listed.cells.to_numpy()[: listed.count.to_numpy()[0]], np.flatnonzero(values >= 6))

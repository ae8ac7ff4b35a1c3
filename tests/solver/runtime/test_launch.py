"""Launching kernels, and the numbers that they leave."""

import gc

import pytest
import quadrants as qd
from spindrift.runtime import kernels
from spindrift.runtime.tally import Tallies, Tally, note, note_real

pytestmark = pytest.mark.usefixtures("device")


def test_launches_with_ever_new_numbers_and_arrays_leave_nothing_behind():
    kernels.fill(kernels.zeros(qd.i32, 1), 1, 0)
    gc.collect()
    objects, memory = len(gc.get_objects()), kernels.memory()
    for number in range(1000, 2000):
        kernels.fill(kernels.zeros(qd.i32, 1), 1, number)
    assert len(gc.get_objects()) < objects + 100
    assert kernels.memory() == memory


def test_a_launch_uses_the_numbers_and_arrays_that_it_is_given_now():
    shared = Tallies().take().numbers
    for first in range(40):
        # A dataclass that is made anew often gets the address of the one before it.
        _note(Tally(shared, first), 1000 + first, first / 7)
        assert Tally(shared, first).count(0) == 1000 + first
        assert Tally(shared, first).real(1) == pytest.approx(first / 7)
    one, other = kernels.zeros(qd.i32, 2), kernels.zeros(qd.i32, 3)
    kernels.fill(one, 2, 5)
    kernels.exchange(one, other)
    kernels.fill(one, 3, 7)
    assert (kernels.read(one).tolist(), kernels.read(other).tolist()) == ([7, 7, 7], [5, 5])


@kernels.kernel
def _note(tally: Tally, count: int, value: float) -> None:
    note(tally, 0, count)
    note_real(tally, 1, value)

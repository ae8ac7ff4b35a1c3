"""Launching kernels, and the numbers that they leave."""

import gc

import numpy as np
import pytest
import quadrants as qd
from spindrift.runtime import kernels
from spindrift.runtime.tally import Tallies, Tally, note, note_real

pytestmark = pytest.mark.usefixtures("device")


def test_launches_with_ever_new_numbers_and_arrays_leave_nothing_behind():
    kernels.copy(source := kernels.zeros(qd.i32, 2000), kernels.zeros(qd.i32, 2000), 0)
    gc.collect()
    objects, memory = len(gc.get_objects()), kernels.memory()
    for number in range(1000, 2000):
        kernels.copy(source, kernels.zeros(qd.i32, 2000), number)
    assert len(gc.get_objects()) < objects + 100
    assert kernels.memory() == memory


def test_a_launch_uses_the_numbers_and_arrays_that_it_is_given_now():
    shared = Tallies().take().numbers
    for first in range(40):
        # A dataclass that is made anew often gets the address of the one before it.
        _note(Tally(shared, first), 1000 + first, first / 7)
        assert Tally(shared, first).count(0) == 1000 + first
        assert Tally(shared, first).real(1) == pytest.approx(first / 7)
    one, other, sevens = kernels.zeros(qd.i32, 2), kernels.zeros(qd.i32, 3), kernels.uploaded(qd.i32, np.full(3, 7))
    kernels.copy(sevens, one, 2)
    kernels.exchange(one, other)
    kernels.copy(sevens, one, 3)
    assert (kernels.read(one).tolist(), kernels.read(other).tolist()) == ([7, 7, 7], [7, 7])


@kernels.kernel
def _note(tally: Tally, count: int, value: float) -> None:
    note(tally, 0, count)
    note_real(tally, 1, value)


@kernels.kernel
def _note_sum(tally: Tally, numbers: kernels.Int2) -> None:
    note(tally, 0, numbers.sum())


def test_a_kernel_that_is_given_a_tuple_has_a_key_in_the_cache():
    _note_sum(tally := Tallies().take(), (3, 4))
    assert tally.count() == 7
    assert _note_sum.fast_checksum

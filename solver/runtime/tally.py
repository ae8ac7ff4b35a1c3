"""The counts and residuals that kernels leave for the host, and for later kernels.

A GPU runs ahead of the host, and a kernel that returned a number would make the host wait. So all of a simulation's
numbers share one small array, and one wait fetches them all.
"""

from dataclasses import dataclass

import numpy as np
import quadrants as qd

from . import launch
from .kernels import Ints, func, kernel, on_cpu, read, zeros
from .lookahead import catch_up

_LENGTH = 64


@dataclass(frozen=True)
class Tally:
    """One owner's numbers, each of which is either a count or a real."""

    numbers: Ints
    first: int

    def count(self, which: int = 0) -> int:
        return int(_fetched(self.numbers)[self.first + which])

    def real(self, which: int = 0) -> float:
        return float(_fetched(self.numbers).view(np.float32)[self.first + which])

    def clear(self, which: int = 0) -> None:
        _clear(self, which)

    def may_count(self, which: int = 0) -> bool:
        """Whether a count may be other than zero. A GPU is not asked, since needless work costs it less than a wait."""
        return not on_cpu() or self.count(which) != 0


class Tallies:
    def __init__(self) -> None:
        self._numbers, self._taken = zeros(qd.i32, _LENGTH), 0

    def take(self, length: int = 1) -> Tally:
        self._taken += length
        assert self._taken <= _LENGTH
        return Tally(self._numbers, self._taken - length)


def _fetched(numbers: Ints) -> np.ndarray:
    catch_up()
    if getattr(numbers, "fetched_after", None) != launch.launches:
        numbers.fetched = read(numbers)
        numbers.fetched_after = launch.launches
    return numbers.fetched


@kernel
def _clear(tally: Tally, which: int) -> None:
    note(tally, which, 0)


@func
def note(tally: Tally, which: int, count: int) -> None:
    tally.numbers[tally.first + which] = count


@func
def note_real(tally: Tally, which: int, value: float) -> None:
    tally.numbers[tally.first + which] = qd.bit_cast(value, qd.i32)


@func
def noted(tally: Tally, which: int) -> int:
    return tally.numbers[tally.first + which]


@func
def noted_real(tally: Tally, which: int) -> float:
    return qd.bit_cast(tally.numbers[tally.first + which], qd.f32)

"""Launching an iterative solve that stops itself.

The device decides when to stop, after which an iteration does nothing. So a GPU is given as many as the latest such
solve needed, in the hope that they are enough (runtime/lookahead.py).
"""

from collections.abc import Callable

from ..runtime import lookahead
from ..runtime.kernels import func, on_cpu
from ..runtime.tally import Tallies, Tally, note, note_real, noted
from .convergence import Convergence

GOING, ITERATIONS, RESIDUAL = range(3)


class Iterations:
    """A kernel calls `start`, and each iteration, which takes the tolerance, ends in `report`."""

    def __init__(self, tallies: Tallies) -> None:
        self.progress = tallies.take(3)
        """Whether the solve is still GOING, its ITERATIONS, and its RESIDUAL."""
        self._needed: dict[float, int] = {}
        """By tolerance: the latest solve's iterations."""

    @property
    def convergence(self) -> Convergence:
        """Of the latest solve."""
        return Convergence(self.progress.count(ITERATIONS), self.progress.real(RESIDUAL))

    def solve(self, iterate: Callable[[float], None], tolerance: float, most: int, at_once: int = 1) -> None:
        """Go on for at `most` that many iterations, of which `iterate` launches `at_once`."""
        launched = 0

        def is_going() -> bool:
            self._needed[tolerance] = self.progress.count(ITERATIONS)
            return launched < most and self.progress.count(GOING) != 0

        def launch(iterations: int) -> None:
            nonlocal launched
            for _ in range(0, min(iterations, most - launched), at_once):
                iterate(tolerance)
                launched += at_once

        def finish() -> None:
            while is_going():
                launch(1 if on_cpu() else 1 + launched // 2)

        launch(1 if on_cpu() else self._needed.get(tolerance, 2) + 1)
        lookahead.hope(is_going, finish)

    def launch(self, iteration: Callable[[float], None], tolerance: float, most: int) -> None:
        """The same for a few iterations, without waiting for a GPU."""
        for done in range(most):
            if done and not self.progress.may_count(GOING):
                break
            iteration(tolerance)


@func
def start(progress: Tally) -> None:
    note(progress, GOING, 1)
    note(progress, ITERATIONS, 0)


@func
def report(progress: Tally, residual: float, goes_on: int) -> None:
    if noted(progress, GOING):
        note(progress, GOING, goes_on)
        note(progress, ITERATIONS, noted(progress, ITERATIONS) + 1)
        note_real(progress, RESIDUAL, residual)

"""Launching an iterative solve that stops itself.

The device decides when to stop, after which an iteration does nothing. So a GPU is given as many as the latest such
solve needed, and only then asked.
"""

from collections.abc import Callable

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

    def solve(
        self, iteration: Callable[[float], None], tolerance: float, most: int, *, singly: bool = False
    ) -> Convergence:
        """Go on for at `most` that many iterations. Those that cannot stop themselves whole must go `singly`."""
        progress, launched, singly = self.progress, 0, singly or on_cpu()
        ahead = 1 if singly else self._needed.get(tolerance, 2) + 1
        while launched < most and (launched == 0 or progress.count(GOING)):
            self.launch(iteration, tolerance, min(ahead, most - launched))
            launched += ahead
            ahead = 1 if singly else 1 + launched // 2
        self._needed[tolerance] = progress.count(ITERATIONS)
        return Convergence(progress.count(ITERATIONS), progress.real(RESIDUAL))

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

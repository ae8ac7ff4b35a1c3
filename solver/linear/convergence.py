"""How pressure solves went."""

import math
from dataclasses import dataclass

from ..errors import Unstable


@dataclass(frozen=True)
class Convergence:
    iterations: int
    residual: float
    """On a grid, the largest residual over the largest right-hand side. For particles, the mean compression."""

    def __add__(self, other: "Convergence") -> "Convergence":
        return Convergence(self.iterations + other.iterations, max(self.residual, other.residual))


def frame_stats(solves: list[Convergence]) -> dict[str, float]:
    """From each substep's solve."""
    total = sum(solves, Convergence(0, 0.0))
    return {"substeps": len(solves), "pressure_iterations": total.iterations, "pressure_residual": total.residual}


def check_stable(*numbers: float) -> None:
    if not math.isfinite(sum(numbers)):
        raise Unstable

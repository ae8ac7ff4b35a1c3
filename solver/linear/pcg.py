"""Preconditioned conjugate gradients (PCG) for A x = b, with any symmetric positive A.

With the residual r, an operator gives z ≈ A⁻¹ r and A z. The rest is the same for all, in one kernel (Chronopoulos
and Gear 1989), because the search direction's product follows from the same recurrence as the direction p:

    beta = r·z / the previous r·z       p = z + beta p       Ap = Az + beta Ap
    alpha = r·z / p·Ap                  x += alpha p         r -= alpha Ap

The device decides when to stop, after which an iteration does nothing. So a GPU is given as many as the latest such
solve needed, and only then asked.
"""

from collections.abc import Callable
from dataclasses import dataclass

import quadrants as qd

from ..grid.runs import Runs, buffer, count, largest, span, store
from ..grid.tiling import Tiling
from ..runtime.kernels import Floats, Static, func, kernel, on_cpu, zeros
from ..runtime.tally import Tally, note, note_real, noted
from .convergence import Convergence

GOING, ITERATIONS, RESIDUAL = range(3)
_R_DOT_Z, _P_DOT_AP, _SCALE = range(3)


@dataclass(frozen=True)
class Vectors:
    """Each has the same number of parts one after another, as a grid's faces have three."""

    unknowns: Runs
    """Within a part."""
    residual: Floats
    preconditioned: Floats
    product: Floats
    """A times `preconditioned`."""
    direction: Floats
    direction_product: Floats
    scalars: Floats
    progress: Tally
    """Whether the solve is still GOING, its ITERATIONS, and its relative RESIDUAL."""


def progress(tiling: Tiling) -> Tally:
    return tiling.tallies.take(3)


def make_vectors(unknowns: Runs, arrays: list[Floats], progress: Tally) -> Vectors:
    """Of five arrays, in the order of the members."""
    residual, preconditioned, product, direction, direction_product = arrays
    vectors = residual, preconditioned, product, direction, direction_product
    return Vectors(unknowns, *vectors, zeros(qd.f32, 3), progress)


class ConjugateGradients:
    """Solves from a `residual` that a kernel has set, and that has called `begin`.

    The operator sets `preconditioned` and `product`, and the largest residual counts. With a `diagonal`'s inverse as
    the preconditioner, `preconditioned` is kept up to date here, from that kernel's, and √(r·z) counts.
    """

    def __init__(self, parts: int = 1) -> None:
        self._parts = parts
        self._needed: dict[float, int] = {}
        """By tolerance: the latest solve's iterations."""

    def solve(
        self,
        vectors: Vectors,
        operator: Callable[[], None],
        solution: Floats,
        tolerance: float,
        most: int,
        diagonal: Floats | None = None,
    ) -> Convergence:
        """Add to `solution` until the residual is `tolerance` of the scale, in at `most` that many iterations."""
        progress, launched = vectors.progress, 0
        ahead = 1 if on_cpu() else self._needed.get(tolerance, 2) + 1
        while launched < most and (launched == 0 or progress.count(GOING)):
            self.iterate(vectors, operator, solution, tolerance, min(ahead, most - launched), diagonal)
            launched += ahead
            ahead = 1 if on_cpu() else 1 + launched // 2
        self._needed[tolerance] = progress.count(ITERATIONS)
        return Convergence(progress.count(ITERATIONS), progress.real(RESIDUAL))

    def iterate(
        self,
        vectors: Vectors,
        operator: Callable[[], None],
        solution: Floats,
        tolerance: float,
        most: int,
        diagonal: Floats | None = None,
    ) -> None:
        """The same for a few iterations, without waiting for a GPU."""
        for done in range(most):
            if done and not vectors.progress.may_count(GOING):
                break
            operator()
            _step(vectors, solution, diagonal or solution, tolerance, self._parts, diagonal is not None)


@func
def begin(vectors: Vectors, scale: float) -> None:
    """`scale` is what the residual is measured against: the right-hand side's largest value, or the first √(r·z)."""
    vectors.scalars[_SCALE] = qd.max(scale, 1e-12)
    note(vectors.progress, GOING, 1)
    note(vectors.progress, ITERATIONS, 0)


@func
def runs_left(vectors: Vectors) -> int:
    """The number of the unknowns' runs, or none once the solve has ended."""
    return noted(vectors.progress, GOING) * count(vectors.unknowns)


@kernel
def _step(
    vectors: Vectors, solution: Floats, inverse: Floats, tolerance: float, parts: Static, is_diagonal: Static
) -> None:
    runs, stride = runs_left(vectors), solution.shape[0] // parts
    r_dot_z, z_dot_az, z_dot_ap, worst, energy = 0.0, 0.0, 0.0, 0.0, 0.0
    for run in range(runs):
        first, last = span(vectors.unknowns, run)
        dots = qd.Vector.zero(qd.f32, 3)
        for part in range(parts):
            for i in range(part * stride + first, part * stride + last):
                others = qd.Vector([vectors.residual[i], vectors.product[i], vectors.direction_product[i]])
                dots += vectors.preconditioned[i] * others
        r_dot_z += dots.x
        z_dot_az += dots.y
        z_dot_ap += dots.z
    done = noted(vectors.progress, ITERATIONS)
    beta = qd.select(done, r_dot_z / qd.max(vectors.scalars[_R_DOT_Z], 1e-36), 0.0)
    p_dot_ap = z_dot_az + beta * (2.0 * z_dot_ap + beta * vectors.scalars[_P_DOT_AP])
    # In a sealed region the direction can be an even pressure, which changes nothing however far it goes.
    alpha = qd.select(p_dot_ap > 1e-6 * qd.abs(r_dot_z), r_dot_z / qd.max(p_dot_ap, 1e-36), 0.0)
    vectors.scalars[_R_DOT_Z], vectors.scalars[_P_DOT_AP] = r_dot_z, p_dot_ap
    for run in range(runs):
        first, last = span(vectors.unknowns, run)
        directions, products, solutions, residuals, total = buffer(), buffer(), buffer(), buffer(), 0.0
        for part in range(parts):
            low, high = part * stride + first, part * stride + last
            for i in range(low, high):
                direction = vectors.preconditioned[i] + beta * vectors.direction[i]
                product = vectors.product[i] + beta * vectors.direction_product[i]
                directions[i - low], solutions[i - low] = direction, solution[i] + alpha * direction
                products[i - low], residuals[i - low] = product, vectors.residual[i] - alpha * product
            store(directions, vectors.direction, low, high)
            store(products, vectors.direction_product, low, high)
            store(solutions, solution, low, high)
            store(residuals, vectors.residual, low, high)
            if qd.static(is_diagonal):
                for i in range(low, high):
                    directions[i - low] = inverse[i] * residuals[i - low]
                    total += directions[i - low] * residuals[i - low]
                store(directions, vectors.preconditioned, low, high)
            else:
                qd.atomic_max(worst, largest(residuals, last - first))
        if qd.static(is_diagonal):
            energy += total
    if noted(vectors.progress, GOING):
        residual = (worst + qd.sqrt(energy)) / vectors.scalars[_SCALE]
        note(vectors.progress, GOING, qd.select(residual > tolerance, 1, 0))
        note(vectors.progress, ITERATIONS, done + 1)
        note_real(vectors.progress, RESIDUAL, residual)

"""Preconditioned conjugate gradients (PCG) for A x = b, with any symmetric positive A.

With the residual r, an operator gives z ≈ A⁻¹ r and A z. The rest is the same for all, and needs no second
product (Chronopoulos and Gear 1989), because Ap follows from the same recurrence as the search direction p:

    beta = r·z / the previous r·z       p = z + beta p       Ap = Az + beta Ap
    alpha = r·z / p·Ap                  x += alpha p         r -= alpha Ap

A kernel sets the first residual and calls `begin`. Each iteration (linear/iterations.py) then sets z and Az, and calls
`advance`.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import quadrants as qd

from ..grid.runs import Runs, buffer, count, largest, span, store
from ..runtime.kernels import Floats, Static, func, kernel, zeros
from ..runtime.tally import Tally, noted
from .iterations import GOING, ITERATIONS, report, start

OPERATOR, DIAGONAL, NONE, GIVEN = range(4)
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


def make_vectors(unknowns: Runs, arrays: Iterable[Floats], progress: Tally) -> Vectors:
    """Of five arrays, in the order of the members."""
    residual, preconditioned, product, direction, direction_product = arrays
    return Vectors(
        unknowns, residual, preconditioned, product, direction, direction_product, zeros(qd.f32, 3), progress
    )


@func
def begin(vectors: Vectors, scale: float) -> None:
    """`scale` is what the residual is measured against: the right-hand side's largest value, or the first √(r·z)."""
    vectors.scalars[_SCALE] = qd.max(scale, 1e-12)
    start(vectors.progress)


@func
def runs_left(vectors: Vectors) -> int:
    """The number of the unknowns' runs, or none once the solve has ended."""
    return noted(vectors.progress, GOING) * count(vectors.unknowns)


@kernel
def step(vectors: Vectors, solution: Floats, tolerance: float) -> None:
    """`advance` by itself, with one part."""
    advance(vectors, solution, tolerance, 1, OPERATOR, solution)


@func
def advance(
    vectors: Vectors, solution: Floats, tolerance: float, parts: Static, preconditioner: Static, inverse: Floats
) -> None:
    """Add to the `solution`. If the OPERATOR preconditions, the largest residual counts. Otherwise √(r·z) does, and
    `preconditioned` is kept up to date here: by the DIAGONAL's `inverse`, or as it is with NONE. If it is GIVEN, that
    is known only for the residual before this step."""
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
            if qd.static(preconditioner in (DIAGONAL, NONE)):
                for i in range(low, high):
                    directions[i - low] = residuals[i - low]
                    if qd.static(preconditioner == DIAGONAL):
                        directions[i - low] *= inverse[i]
                    total += directions[i - low] * residuals[i - low]
                store(directions, vectors.preconditioned, low, high)
            elif qd.static(preconditioner == OPERATOR):
                qd.atomic_max(worst, largest(residuals, last - first))
        if qd.static(preconditioner in (DIAGONAL, NONE)):
            energy += total
    if qd.static(preconditioner == GIVEN):
        energy = qd.abs(r_dot_z)
        vectors.scalars[_SCALE] = qd.max(vectors.scalars[_SCALE], qd.select(done, 0.0, qd.sqrt(energy)))
    residual = (worst + qd.sqrt(energy)) / vectors.scalars[_SCALE]
    report(vectors.progress, residual, qd.select(residual > tolerance, 1, 0))

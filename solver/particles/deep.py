"""Liquid that has no particles, because it lies deep under the surface (solvers/flip/band.py)."""

from dataclasses import dataclass

import quadrants as qd

from ..grid.tiling import Tiling
from ..runtime.kernels import Floats, Ints, Vec3, Vec3s


@dataclass(frozen=True)
class Deep:
    inside: Ints
    """1 in the cells that have no particles."""
    full: Ints
    """1 in those and in the 26 round each. They count as full, and move as the grid says."""
    velocity: Floats
    """Over the faces of `full` cells."""
    motion: Vec3s
    """The velocity at their centres."""
    excess: Floats
    """The particles that a cell has taken in, beyond what the flow through its faces accounts for."""
    carried: Vec3s
    """Over cells, for each of the particles' attributes in turn."""


def make_deep(tiling: Tiling, attributes: int) -> Deep:
    shapes = (qd.i32, 1), (qd.i32, 1), (qd.f32, 3), (Vec3, 1), (qd.f32, 1), (Vec3, attributes)
    return Deep(*(tiling.array(*shape, kept=True) for shape in shapes))

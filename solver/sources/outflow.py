"""Removing the particles that pass through an outflow."""

import numpy as np
import quadrants as qd

from ..grid.layout import Grid, in_domain, index_of, is_inner
from ..grid.tiling import Tiling
from ..mesh import lattice
from ..mesh.bodies import Body
from ..particles.coverage import GONE
from ..particles.holdups import ready
from ..particles.storage import Particles
from ..runtime.kernels import Array, Int3, Ints, Vec3, Vec3s, clear, kernel, repeatable
from ..runtime.tally import Tally, note
from ..runtime.timing import timed

# A flat outflow must empty whole cells, or liquid at rest on it would not start to flow.
_SHEET_LAYERS = 4


class Outflows:
    def __init__(self, tiling: Tiling) -> None:
        self._tiling, self._phase, self._drained = tiling, 0.0, tiling.tallies.take()
        self._bodies: list[Body] = []
        self.mask: Array | None = None
        """Over cells, a bit for each lattice point. None while no outflow acts."""
        tiling.on_change(self._mark)

    @timed("outflow")
    def follow(self, bodies: list[Body], phase: float) -> None:
        """Set the `mask` to the bodies at a phase of the frame."""
        if not bodies:
            self._bodies, self.mask = [], None
        elif len(bodies) != len(self._bodies) or not all(map(Body.unchanged_from, bodies, self._bodies)):
            self._bodies, self._phase = bodies, phase
            self.mask = self.mask or self._tiling.array(qd.i32)
            clear(self.mask)
            self._mark()

    @timed("outflow")
    def drain(self, particles: Particles) -> None:
        """Mark the particles whose way from `now` to `next` touches the mask: a stage for `Particles.land`."""
        if self.mask:
            ways = particles.now.position, particles.next.position
            _drain(particles.grid, self.mask, *ways, particles.count, particles.holdups, self._drained)

    @property
    def drained(self) -> int:
        """How many particles were marked last."""
        return self._drained.count() if self._bodies else 0

    def _mark(self) -> None:
        for body in self._bodies:
            # Whole cells: the lattice stops short of a wall that cuts one, and the particles do not.
            if len(points := lattice.covered(body, self._phase, self._tiling.bounds, _SHEET_LAYERS)):
                _mark(self._tiling.grid, np.ascontiguousarray(points), self.mask)


@timed("outflow")
def crop(particles: Particles, window: np.ndarray) -> None:
    """Mark the particles whose `next` place is not between two corners: a stage for `Particles.land`."""
    _crop(particles.next.position, particles.count, particles.holdups, window[0], window[1])


@repeatable
def _crop(target: Vec3s, count: int, holdups: Tally, low: Vec3, high: Vec3) -> None:
    for i in range(ready(holdups, count)):
        if qd.min(target[i] - low, high - target[i]).min() < 0.0:
            target[i] = Vec3(GONE)


@kernel
def _mark(grid: Grid, points: qd.types.NDArray, mask: Ints) -> None:
    for i in range(points.shape[0]):
        point = Int3(points[i, 0], points[i, 1], points[i, 2])
        cell = index_of(grid, point >> 1)
        if is_inner(grid, cell):
            qd.atomic_or(mask[cell], 1 << (point & 1).dot(Int3(1, 2, 4)))


@repeatable
def _drain(grid: Grid, mask: Ints, source: Vec3s, target: Vec3s, count: int, holdups: Tally, tally: Tally) -> None:
    drained = 0
    for i in range(ready(holdups, count)):
        way = target[i] - source[i]
        steps = qd.min(qd.cast(qd.abs(way).max(), qd.i32) + 1, 64)
        for step in range(steps):
            place = source[i] + way * ((step + 1.0) / steps)
            if in_domain(grid, place):
                point = qd.cast(2.0 * place, qd.i32)
                if (mask[index_of(grid, point >> 1)] >> (point & 1).dot(Int3(1, 2, 4))) & 1:
                    target[i] = Vec3(GONE)
                    drained += 1
                    break
    note(tally, 0, drained)

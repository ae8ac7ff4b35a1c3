"""Particles on the device, kept sorted by cell."""

from dataclasses import dataclass

import numpy as np
import quadrants as qd

from ..errors import SpindriftError
from ..grid.layout import Grid, cell_at, in_domain, index_of
from ..grid.scan import make_sums, prefix_sum
from ..runtime import kernels
from ..runtime.kernels import Int2, Int2s, Ints, Static, Vec3, Vec3s, grown, kernel, zeros
from ..runtime.timing import timed
from ..scene.limits import MAX_PARTICLES

GONE = -1e9
"""A coordinate that takes a particle out of the domain, so that the next sort drops it."""


@dataclass(frozen=True)
class ParticleArrays:
    position: Vec3s
    velocity: Vec3s
    extra: Vec3s
    """More vectors that travel with each particle, a fixed number of them side by side."""


class Particles:
    """A stage reads `now` and writes `next`; `sort` then makes that the new `now`."""

    def __init__(self, grid: Grid, extras: int = 0) -> None:
        self.grid = grid
        self.extras = extras
        self.count = 0
        self.now, self.next = (ParticleArrays(zeros(Vec3, 1), zeros(Vec3, 1), zeros(Vec3, 1)) for _ in range(2))
        self.start = zeros(qd.i32, grid.size)
        """The first particle of each cell. The next cell's first is the end."""
        self.slots = zeros(Int2, 1)
        """Scratch, which only `sort` overwrites."""
        self._sums = make_sums()

    def reserve(self, count: int) -> None:
        """Make room for that many particles in all."""
        if count > MAX_PARTICLES:
            raise SpindriftError(f"The liquid has grown past the limit of {MAX_PARTICLES:,} particles")
        if count > self.slots.shape[0]:
            self.slots = grown(self.slots, Int2, count, self.count)
            self.now, self.next = self._grown(self.now), self._grown(self.next)

    def hold(self) -> None:
        """Make the particles as they are `now` the `next` ones, unmoved, so that more can be added and sorted in."""
        self.now, self.next = self.next, self.now

    @timed("sort")
    def sort(self) -> int:
        """Sort by counting. Particles outside the domain are dropped, and their number is returned."""
        return self.arrange()

    def arrange(self) -> int:
        """`sort`, within another stage."""
        _count(self.grid, self.next, self.count, self.start, self.slots)
        prefix_sum(self.start, self.grid.size, self._sums)
        kept = _place(self.next, self.now, self.count, self.start, self.slots, self.extras)
        dropped, self.count = self.count - kept, kept
        return dropped

    def save(self) -> dict[str, np.ndarray]:
        return {name: kernels.read(getattr(self.now, name), self.count * each) for name, each in self._widths().items()}

    def load(self, state: dict[str, np.ndarray]) -> None:
        count = len(state["position"])
        if any(state[name].shape != (count * each, 3) for name, each in self._widths().items()):
            raise ValueError("the particles' arrays differ in length")
        self.reserve(count)
        for name in self._widths():
            kernels.write(getattr(self.next, name), state[name])
        self.count = count
        self.sort()

    def _widths(self) -> dict[str, int]:
        return {"position": 1, "velocity": 1, "extra": self.extras}

    def _grown(self, arrays: ParticleArrays) -> ParticleArrays:
        room = self.slots.shape[0]
        longer = ParticleArrays(*(zeros(Vec3, room * each) for each in self._widths().values()))
        for name, each in self._widths().items():
            kernels.copy(getattr(arrays, name), getattr(longer, name), self.count * each)
        return longer


@kernel
def _count(grid: Grid, particles: ParticleArrays, count: int, start: Ints, slots: Int2s) -> None:
    for cell in range(grid.size):
        start[cell] = 0
    for i in range(count):
        slot = Int2(-1)
        if in_domain(grid, particles.position[i]):
            cell = index_of(grid, cell_at(grid, particles.position[i]))
            slot = Int2(cell, qd.atomic_add(start[cell], 1))
        slots[i] = slot


@kernel
def _place(
    source: ParticleArrays, target: ParticleArrays, count: int, start: Ints, slots: Int2s, extras: Static
) -> int:
    for i in range(count):
        slot = slots[i]
        if slot[0] >= 0:
            place = start[slot[0]] + slot[1]
            target.position[place] = source.position[i]
            target.velocity[place] = source.velocity[i]
            for k in qd.static(range(extras)):
                target.extra[place * extras + k] = source.extra[i * extras + k]
    return start[start.shape[0] - 1]

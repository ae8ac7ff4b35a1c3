"""Particles on the device, kept sorted by cell."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import quadrants as qd

from ..errors import SpindriftError, Unstable
from ..grid.layout import Grid, cell_at, in_domain, index_of, is_deep
from ..grid.scan import make_sums, prefix_sum, scan
from ..grid.tiling import Tiling
from ..runtime import kernels
from ..runtime.kernels import Array, Ints, Static, Vec3, Vec3s, grown, kernel, repeatable, zeros
from ..runtime.tally import Tally, note
from ..runtime.timing import timed
from ..scene.limits import MAX_PARTICLES
from .batches import Batches
from .coverage import count_strays, tiles_needed
from .deep import Deep
from .holdups import STRAYS, ready

_SHALLOW, _KEPT = range(2)


@dataclass(frozen=True)
class ParticleArrays:
    position: Vec3s
    velocity: Vec3s
    extra: Vec3s
    """More vectors that travel with each particle, a fixed number of them side by side."""


class Particles:
    """Forces change the velocities `now` in place. The stage that moves the particles writes their `next`, with the
    solver's own extras; whoever owns another extra carries that over. `sort` then makes `next` the new `now`."""

    def __init__(self, tiling: Tiling, extras: int = 0, *, claims_tiles: bool = True) -> None:
        """Unless they claim tiles wherever they go, they must keep to inner cells and be sorted anew with the tiles."""
        self.tiling, self.grid, self._claims_tiles = tiling, tiling.grid, claims_tiles
        self.extras = extras
        self.count = 0
        self.deep: Deep | None = None
        """The rest of a liquid that has particles only in a narrow band."""
        self.now, self.next = (ParticleArrays(zeros(Vec3, 1), zeros(Vec3, 1), zeros(Vec3, extras)) for _ in range(2))
        self.start = tiling.array(qd.i32)
        """The first particle of each cell. The next cell's first is the end."""
        self.masks = zeros(qd.i32, 1)
        """Of those near a wall, until they are next sorted: their side and their visibility (visibility.py)."""
        self._ranks = zeros(qd.i32, 1)
        """Within a sort: each one's rank in its cell."""
        self._sums, self._batches = make_sums(), Batches(tiling)
        self._tally, self.holdups = tiling.tallies.take(2), tiling.tallies.take(2)
        self._sorted, self._is_held = 0, False
        if claims_tiles:
            tiling.on_change(self._find_starts)

    @property
    def capacity(self) -> int:
        return self.masks.shape[0]

    def reserve(self, count: int) -> None:
        """Make room for that many particles in all."""
        if count > MAX_PARTICLES:
            raise SpindriftError(f"The liquid has grown past the limit of {MAX_PARTICLES:,} particles")
        if count > self.capacity:
            # The first fill is often all the liquid that there will be.
            self.masks = grown(self.masks, count, self.count) if self.count else zeros(qd.i32, count)
            self._ranks = zeros(qd.i32, self.capacity)
            self.now, self.next = self._grown(self.now), self._grown(self.next)

    def add(self, bear: Callable[[ParticleArrays, ParticleArrays, int], int]) -> None:
        """Let a kernel add to `now` and `next` after the `count`. It returns the new one, and must be repeatable."""
        while (count := bear(self.now, self.next, self.count)) > self.capacity:
            self.reserve(count)
        self.count = count

    def shift(self, cells: np.ndarray) -> None:
        """Move them all, and drop those that leave the domain."""
        self.hold()
        _shift(self.next.position, self.count, cells.astype(float))
        self.sort()

    def hold(self) -> None:
        """Make the particles as they are `now` the `next` ones, unmoved, so that more can be added and sorted in."""
        self.now, self.next, self._is_held = self.next, self.now, True

    def keep(self) -> None:
        """Copy the particles as they are `now` to the `next` ones, so that those that are added can `land`."""
        for name, each in self._widths().items():
            kernels.copy(getattr(self.now, name), getattr(self.next, name), self.count * each)

    def passes(self) -> Iterator[tuple[int, Array, bool]]:
        """For a kernel that scatters (particles/batches.py)."""
        return self._batches.passes(self.count)

    def land(self, *stages: Callable[[], None], sorts: bool = True) -> int:
        """Run stages that need tiles along the particles' ways from `now` to `next`, and then `sort`.

        If a tile is missing they are held up (holdups.py), and run again once it is there.
        """
        ways = self.now.position, self.next.position
        if not self.tiling.is_whole:
            count_strays(self.grid, *ways, self.count, self.holdups)
        while True:
            for stage in stages:
                stage()
            if sorts:
                self._sort_into_tiles()
            if not self.holdups.count(STRAYS):
                return self._finish_sort() if sorts else 0
            self.tiling.add(tiles_needed(self.tiling, *ways, self.next.velocity, self.count))
            self.holdups.clear(STRAYS)

    def tiles_needed(self) -> np.ndarray:
        return tiles_needed(self.tiling, self.now.position, self.now.position, self.now.velocity, self.count)

    def sort(self) -> int:
        """Sort by counting. Particles outside the domain are dropped, and their number is returned."""
        self._sort_into_tiles()
        return self._finish_sort()

    @timed("sort")
    def _finish_sort(self) -> int:
        self._sorted, moved = 0, self.next
        while self._tally.count(_SHALLOW) and self._claims_tiles:
            needed = tiles_needed(self.tiling, moved.position, moved.position, moved.velocity, self.count)
            if not self.tiling.add(needed):
                raise Unstable
            self._sort_into_tiles()
        kept = self._tally.count(_KEPT)
        dropped, self.count = self.count - kept, kept
        self._sorted, self._is_held = kept, False
        return dropped

    @timed("sort")
    def _sort_into_tiles(self) -> None:
        scratch = self._sums, self._ranks, self._tally
        _sort(self.grid, self.next, self.now, self.count, self.holdups, self.start, *scratch, self.extras)

    def _find_starts(self) -> None:
        """The order of cells does not depend on which tiles exist, so the particles are still sorted."""
        if self._sorted:
            _recount(self.grid, (self.next if self._is_held else self.now).position, self._sorted, self.start)
            prefix_sum(self.start, self.grid.size, self._sums)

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
        longer = ParticleArrays(*(zeros(Vec3, self.capacity * each) for each in self._widths().values()))
        for name, each in self._widths().items():
            kernels.copy(getattr(arrays, name), getattr(longer, name), self.count * each)
        return longer


@repeatable
def _sort(
    grid: Grid,
    source: ParticleArrays,
    target: ParticleArrays,
    count: int,
    holdups: Tally,
    start: Ints,
    sums: Ints,
    ranks: Ints,
    tally: Tally,
    extras: Static,
) -> None:
    """Notes how many particles are KEPT, and how many are SHALLOW: not in a deep cell."""
    cells, particles, shallow = ready(holdups, grid.size), ready(holdups, count), 0
    for cell in range(cells):
        start[cell] = 0
    for i in range(particles):
        rank = -1
        if in_domain(grid, source.position[i]):
            cell = index_of(grid, cell_at(grid, source.position[i]))
            rank = qd.atomic_add(start[cell], 1)
            if not is_deep(grid, cell):
                shallow += 1
        ranks[i] = rank
    scan(start, cells, sums)
    for i in range(particles):
        if ranks[i] >= 0:
            point = source.position[i]
            place = start[index_of(grid, cell_at(grid, point))] + ranks[i]
            target.position[place], target.velocity[place] = point, source.velocity[i]
            for k in qd.static(range(extras)):
                target.extra[place * extras + k] = source.extra[i * extras + k]
    note(tally, _SHALLOW, shallow)
    note(tally, _KEPT, start[grid.size - 1])


@kernel
def _recount(grid: Grid, position: Vec3s, count: int, start: Ints) -> None:
    for i in range(count):
        qd.atomic_add(start[index_of(grid, cell_at(grid, position[i]))], 1)


@kernel
def _shift(position: Vec3s, count: int, way: Vec3) -> None:
    for i in range(count):
        position[i] = position[i] + way

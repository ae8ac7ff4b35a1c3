"""Which tiles of a grid exist, and the arrays that follow them.

Tiles are added with room to spare, so that it happens seldom. All arrays are then made anew, and only those that were
declared as `kept` keep their values: the rest hold nothing that outlives a substep, or are worked out again by an
owner who has asked to be told.
"""

import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import quadrants as qd

from ..errors import SpindriftError
from ..runtime import kernels
from ..runtime.kernels import Array, Int2, Int3, kernel, update, uploaded, zeros
from ..runtime.tally import Tallies
from ..scene.limits import MAX_CELLS
from ..scene.settings import Domain
from ..scene.space import Space
from ..scene.walls import resolve_walls
from . import boxes
from .directory import TILE_CELLS, Directory, install
from .layout import BORDER, DEPTH, PLACE, RECORD, TILE, VOID, Grid, cell_of, counts, index_of, inner_span, segment_count

# In cells: the room to spare all round, and the most that is added along the way that fluid is going.
SPARE, FURTHEST_AHEAD = 2, 16
# With more than this share of its tiles, or with fewer than this many in all, a grid takes the rest too.
_MOST_SHARE, _FEWEST_TILES = 0.5, 512
_TRIMMED_BELOW = 0.5
TRIM_INTERVAL = 12
"""In frames: how often a solver looks for tiles that its fluid has left."""


@dataclass(frozen=True)
class _Declared:
    array: weakref.ref[Array]
    element: Any
    per_cell: int
    kept: bool


class Tiling:
    def __init__(
        self, cells: Sequence[int], extent: Sequence[float] | None = None, open_sides: int = 0, wrapped: int = 0
    ) -> None:
        """It starts with no tiles, unless it is small or flat."""
        self.cells = np.array(cells, int)
        self.across = -(-(self.cells + 2 * BORDER) // TILE)
        (nx, ny, nz), (x, y, z) = self.cells.tolist(), map(float, extent or cells)
        pencils, directory, segments, bounds = (zeros(element, 2) for element in (qd.i32, Int2, qd.i32, Int3))
        self.grid = Grid(nx, ny, nz, 0, 0, pencils, directory, segments, bounds, x, y, z, open_sides, wrapped)
        self.directory = Directory.of(np.empty(0, np.int64), self.across)
        self.version = 0
        """Rises whenever the tiles change."""
        self.foresight = 0.0
        """In seconds: how far ahead of moving fluid tiles are made."""
        self.tallies = Tallies()
        self._declared: list[_Declared] = []
        self._followers: list[weakref.WeakMethod[Callable[[], None]]] = []
        self.take(self._rounded_up(self.directory.keys))

    @classmethod
    def of(cls, domain: Domain, space: Space) -> "Tiling":
        walls = resolve_walls(domain)
        kinds = [walls[name] for name in space.side_names]
        if domain.solver == "gas" and space.cells[2] == 1:
            kinds[4:] = ["closed", "closed"]
        open_sides = sum((kind in ("open", "wrap")) << side for side, kind in enumerate(kinds))
        wrapped = sum((kinds[2 * axis] == "wrap") << axis for axis in range(3))
        return cls(space.cells, space.extent.tolist(), open_sides, wrapped)

    @property
    def is_whole(self) -> bool:
        return bool(len(self.directory.keys) == self.across.prod())

    def array(self, element: Any, per_cell: int = 1, *, kept: bool = False) -> Array:
        """Declare an array with that many elements a cell. With none it has a single one, reset with the rest."""
        array = zeros(element, per_cell * self.grid.size)
        self._declared.append(_Declared(weakref.ref(array), element, per_cell, kept))
        return array

    def on_change(self, method: Callable[[], None]) -> None:
        self._followers.append(weakref.WeakMethod(method))

    def tiles_round(self, low: np.ndarray, high: np.ndarray, margin: int = DEPTH + SPARE) -> np.ndarray:
        """The tiles within a margin of any box, given by its lowest and highest point (n×3)."""
        first, last = (
            np.clip(np.clip(ends, 0, self.cells - 1).astype(int) + BORDER + added, 0, self.cells + 2 * BORDER - 1)
            for ends, added in ((low, -margin), (high, margin))
        )
        return boxes.tiles_in(first // TILE, last // TILE, self.across)

    def cover(self, points: np.ndarray, velocities: np.ndarray) -> None:
        """Make the cells of these points deep ones."""
        if not self.is_whole:
            ahead = points + np.clip(self.foresight * velocities, -FURTHEST_AHEAD, FURTHEST_AHEAD)
            self.cover_boxes(points, points, np.minimum(points, ahead), np.maximum(points, ahead))

    def cover_boxes(self, low: np.ndarray, high: np.ndarray, wider_low: np.ndarray, wider_high: np.ndarray) -> None:
        """If any cell of these boxes is not a deep one, make those of the wider boxes so, with room to spare."""
        if not self.has(self.tiles_round(low, high, DEPTH)):
            self.add(self.tiles_round(wider_low, wider_high))

    def has(self, keys: np.ndarray) -> bool:
        return bool(boxes.look_up(self.directory.keys, keys)[0].all())

    def add(self, keys: np.ndarray) -> bool:
        """Returns whether any was new."""
        if is_new := not self.has(keys):
            self.take(self._rounded_up(boxes.joined(self.directory.keys, keys)))
        return is_new

    def add_all(self) -> None:
        self.add(np.arange(self.across.prod()))

    def trim(self, keys: np.ndarray) -> None:
        """Keep only these, if that saves enough."""
        if len(keys := self._rounded_up(keys)) < _TRIMMED_BELOW * len(self.directory.keys):
            self.take(keys)

    def take(self, keys: np.ndarray) -> None:
        """Have exactly these tiles. For a flat grid they must be all."""
        if TILE_CELLS * len(keys) > MAX_CELLS:
            raise SpindriftError(f"The fluid has spread past the limit of {MAX_CELLS:,} cells. Lower the resolution")
        before, is_flat = self.directory, self.grid.axes == 2
        self.directory = Directory.of_flat_grid(self.across) if is_flat else Directory.of(keys, self.across)
        self.version += 1
        self.bounds = np.clip(self.directory.bounds, 0, self.cells)
        """The first cell of the box round the tiles, and the one after its last, within the domain."""
        install(self.grid, self.directory, self.across)
        self._renew_arrays(before)
        self._followers = [follower for follower in self._followers if follower()]
        for follower in self._followers:
            if method := follower():
                method()

    def indices(self, cells: np.ndarray) -> np.ndarray:
        """`layout.index_of` on the host, for cells (n×3)."""
        places, (x, y, z) = (cells + BORDER) // TILE, ((cells + BORDER) % TILE).T
        found, tiles = boxes.look_up(self.directory.keys, boxes.keys_of(places, self.across))
        indices = VOID + x
        indices[found] += (
            self.directory.first[tiles] + self.directory.rows_on(y, z)[found] * self.directory.row[tiles] - VOID
        )
        return indices

    def cells_at(self, indices: np.ndarray) -> np.ndarray:
        """The inverse of `indices`."""
        cells = kernels.read(self.grid.segments).reshape(-1, RECORD)[:, PLACE : PLACE + 3][indices >> 3]
        cells[:, 0] += indices & 7
        return cells

    def scroll(self, cells: np.ndarray) -> None:
        """Follow a domain that has moved by so many cells: the arrays that are `kept` keep their place in the world.
        New cells take the values of the nearest old ones."""
        for declared in self._declared:
            if (array := declared.array()) and declared.kept and declared.per_cell:
                fresh = zeros(declared.element, declared.per_cell * self.grid.size)
                _scroll(self.grid, array, fresh, declared.per_cell, cells.astype(np.int32))
                kernels.exchange(array, fresh)

    def box(self, border: int = 0) -> np.ndarray:
        """The indices of the domain's cells as [x, y, z], with that much of its border."""
        cells = np.moveaxis(np.indices(tuple(self.cells + 2 * border)), 0, -1) - border
        return self.indices(cells.reshape(-1, 3)).reshape(cells.shape[:3])

    def _rounded_up(self, keys: np.ndarray) -> np.ndarray:
        every = int(self.across.prod())
        is_most = len(keys) > _MOST_SHARE * every and TILE_CELLS * every <= MAX_CELLS
        return np.arange(every) if is_most or every < _FEWEST_TILES or self.grid.axes == 2 else keys

    def _renew_arrays(self, before: Directory) -> None:
        self._declared = [declared for declared in self._declared if declared.array()]
        stayed, former = boxes.look_up(before.keys, self.directory.keys)
        if carries := len(former) and any(declared.kept for declared in self._declared):
            pairs = np.stack([before.segments(former), self.directory.segments(np.flatnonzero(stayed))], axis=-1)
            moves = uploaded(Int2, pairs.reshape(-1, 2))
        for declared in self._declared:
            if array := declared.array():
                if not declared.kept:
                    # So that the old and the new never take memory at once.
                    kernels.exchange(array, zeros(declared.element, 1))
                fresh = zeros(declared.element, declared.per_cell * self.grid.size)
                if declared.kept and carries:
                    _carry(moves, array, fresh, declared.per_cell)
                kernels.exchange(array, fresh)


@kernel
def _carry(moves: qd.types.NDArray, before: qd.types.NDArray, after: qd.types.NDArray, parts: int) -> None:
    """`moves` are each segment's former and present number."""
    for i in range(8 * moves.shape[0]):
        former, present = 8 * moves[i >> 3] + (i & 7)
        for part in range(parts):
            update(
                after, part * (after.shape[0] // parts) + present, before[part * (before.shape[0] // parts) + former]
            )


@kernel
def _scroll(grid: Grid, before: qd.types.NDArray, after: qd.types.NDArray, parts: int, way: Int3) -> None:
    for segment in range(segment_count(grid)):
        first, last = inner_span(grid, segment)
        for cell in range(first, last):
            former = index_of(grid, qd.math.clamp(cell_of(grid, cell) + way, 0, counts(grid) - 1))
            for part in range(parts):
                update(after, part * grid.size + cell, before[part * grid.size + former])

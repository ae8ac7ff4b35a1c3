"""Laying a set of tiles out in memory: the tables that grid/layout.py reads."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import quadrants as qd

from ..runtime import kernels
from ..runtime.kernels import Int2, Int3, Int4, both, either, func, kernel, zeros
from . import boxes
from .layout import (
    BORDER,
    DEPTH,
    DEPTHS,
    FIRST_CELL,
    INNER_SPAN,
    PLACE,
    RECORD,
    ROW_LENGTH,
    TILE,
    VOID,
    Grid,
    counts,
    in_grid,
    index_of,
)

_ROWS = TILE[1] * TILE[2]
TILE_CELLS = TILE[0] * _ROWS


@dataclass(frozen=True)
class Directory:
    """On the host, over the tiles."""

    keys: np.ndarray
    places: np.ndarray
    first: np.ndarray
    """The index of its first cell."""
    row: np.ndarray
    """The length of its pencil's rows."""
    heads: np.ndarray
    """The tiles that begin a pencil."""
    layer_rows: int
    """As the grid's."""
    cells: int

    @classmethod
    def of(cls, keys: np.ndarray, across: np.ndarray) -> "Directory":
        heads = np.flatnonzero(np.diff(keys // across[0], prepend=-1))
        lengths = np.diff(heads, append=len(keys))
        head = np.repeat(heads, lengths)
        first = FIRST_CELL + TILE_CELLS * head + TILE[0] * (np.arange(len(keys)) - head)
        row = TILE[0] * np.repeat(lengths, lengths)
        return cls(keys, boxes.places_of(keys, across), first, row, heads, TILE[1], TILE_CELLS * len(keys))

    @classmethod
    def of_flat_grid(cls, across: np.ndarray) -> "Directory":
        tiled, (row, rows) = cls.of(np.arange(across.prod()), across), (across * TILE)[:2].tolist()
        first = FIRST_CELL + (tiled.places * TILE) @ [1, row, row * rows]
        return replace(tiled, first=first, layer_rows=rows, cells=row * rows * (1 + 2 * BORDER))

    @property
    def size(self) -> int:
        """With a void at both ends."""
        return FIRST_CELL + self.cells + VOID

    @property
    def corners(self) -> np.ndarray:
        """Each tile's first cell."""
        return self.places * TILE - BORDER

    def stretches(self) -> tuple[np.ndarray, np.ndarray]:
        """The first and the last cell of each unbroken line of tiles along x."""
        steps = np.diff(self.places, axis=0, prepend=-2, append=-2)
        breaks, corners = (steps != [1, 0, 0]).any(axis=1), self.corners
        return corners[breaks[:-1]], corners[breaks[1:]] + TILE - 1

    @cached_property
    def bounds(self) -> np.ndarray:
        """As the grid's."""
        if not len(self.keys):
            return np.zeros((2, 3), int)
        corners = self.corners
        return np.array([corners.min(axis=0), corners.max(axis=0) + TILE])

    def rows_on(self, y: np.ndarray, z: np.ndarray) -> np.ndarray:
        """How many rows after a tile's first that at y and z within it is stored."""
        return y + self.layer_rows * z

    def segments(self, tiles: np.ndarray) -> np.ndarray:
        """Tiles × rows."""
        z, y = np.divmod(np.arange(_ROWS), TILE[1])
        return (self.first[tiles, None] + self.row[tiles, None] * self.rows_on(y, z)) // TILE[0]


def install(grid: Grid, directory: Directory, across: np.ndarray) -> None:
    """Make a grid's tables those of the directory."""
    places, heads = directory.places, directory.heads
    pencils = np.zeros(across[1] * across[2], np.int32)
    # The first pencil stands for all that are missing.
    pencils[directory.keys[heads] // across[0]] = across[0] * np.arange(1, len(heads) + 1)
    entries = np.tile(np.array([VOID, 0], np.int32), (across[0] * (len(heads) + 1), 1))
    entries[pencils[directory.keys // across[0]] + places[:, 0]] = np.column_stack([directory.first, directory.row])

    row_lengths = np.zeros(len(places), np.int32)
    row_lengths[heads] = directory.row[heads]
    lengths = len(pencils), len(entries), directory.size // TILE[0] * RECORD
    for array, element, length in zip(
        (grid.pencils, grid.directory, grid.segments), (qd.i32, Int2, qd.i32), lengths, strict=True
    ):
        kernels.exchange(array, zeros(element, length))
    kernels.amend(grid, size=directory.size, layer_rows=directory.layer_rows)
    # In one upload, since each makes a GPU wait.
    tables = directory.bounds, pencils, entries, np.column_stack([places, row_lengths])
    _install(grid, np.concatenate([table.ravel() for table in tables], dtype=np.int32), len(places))


@func
def _is_stored(grid: Grid, cell: Int3) -> bool:
    """Whether a cell lies in the domain or its border."""
    return both(cell.min() >= -BORDER, (counts(grid) + BORDER - cell).min() > 0)


@func
def _cells_clear(missing: int, y: int, z: int, depth: int) -> int:
    """A bit for each cell of a tile's row that is over `depth` from those of the 27 tiles round it that are missing."""
    in_y = qd.select(y < depth, 0o007, 0) | 0o070 | qd.select(y + depth >= TILE[1], 0o700, 0)
    near = in_y << 9 | qd.select(z < depth, in_y, 0) | qd.select(z + depth >= TILE[2], in_y << 18, 0)
    left, middle, right = [missing & near & (0o111111111 << x) != 0 for x in qd.static(range(3))]
    return qd.select(middle, 0, qd.select(left, 255 << depth, 255) & qd.select(right, 255 >> depth, 255))


@kernel
def _install(grid: Grid, tables: qd.types.NDArray, tiles: int) -> None:
    """`tables` are the bounds, the pencils, the directory, and each tile's place and the length of its rows."""
    entries = 6 + grid.pencils.shape[0]
    rows = entries + 2 * grid.directory.shape[0]
    for end in range(2):
        grid.bounds[end] = Int3(tables[3 * end], tables[3 * end + 1], tables[3 * end + 2])
    for i in range(grid.pencils.shape[0]):
        grid.pencils[i] = tables[6 + i]
    for i in range(grid.directory.shape[0]):
        grid.directory[i] = Int2(tables[entries + 2 * i], tables[entries + 2 * i + 1])
    for tile in range(tiles):
        own = Int4([tables[rows + 4 * tile + k] for k in qd.static(range(4))])
        corner, missing = own.xyz * Int3(TILE) - BORDER, 0
        for other in range(27):
            cell = corner + (Int3(other % 3, other // 3 % 3, other // 9) - 1) * Int3(TILE)
            if _is_stored(grid, cell):
                missing |= qd.select(index_of(grid, cell) < FIRST_CELL, 1 << other, 0)
        # Nothing leads to the layers beyond the border, and a flat grid does not store them.
        for row in range(qd.min(_ROWS, TILE[1] * (grid.nz + BORDER - corner.z))):
            cell = corner + Int3(0, row & 3, row >> 2)
            index, in_domain = index_of(grid, cell), 0
            record = (index >> 3) * RECORD
            for k in range(9):
                other, step = cell + Int3(0, k % 3 - 1, k // 3 - 1), VOID - index
                if either(_is_stored(grid, other), k == 4):
                    step = index_of(grid, other) - index
                grid.segments[record + k] = step
            for k in qd.static(range(3)):
                grid.segments[record + PLACE + k] = cell[k]
            for k in range(8):
                in_domain |= qd.select(in_grid(grid, cell + Int3(k, 0, 0)), 1 << k, 0)
            inner = in_domain & _cells_clear(missing, row & 3, row >> 2, BORDER)
            grid.segments[record + DEPTHS] = inner | (inner & _cells_clear(missing, row & 3, row >> 2, DEPTH)) << 8
            first = index + qd.math.popcnt(~inner & (inner - 1) & 255)
            grid.segments[record + INNER_SPAN] = first
            grid.segments[record + INNER_SPAN + 1] = first + qd.math.popcnt(inner)
            grid.segments[record + ROW_LENGTH] = own.w

"""What is seen of the gas, on a finer grid than its velocity, in tiles that exist only where there is something.

A tile is 8×8×8 voxels, like a leaf of a VDB file, or 8×8 in a flat grid. Tile 0 is always empty, and stands for all
that are missing.
"""

from dataclasses import dataclass, replace

import numpy as np
import quadrants as qd

from ...errors import SpindriftError
from ...grid import boxes
from ...grid.layout import DEPTH, FIRST_CELL, Grid, cell_of, corner_offset, index_of
from ...grid.scan import CellList, list_starts, make_cell_list
from ...grid.tiling import Tiling
from ...runtime import kernels
from ...runtime.kernels import (
    Array,
    Floats,
    Int3,
    Int3s,
    Int4,
    Ints,
    Static,
    Vec4,
    Vec4s,
    both,
    func,
    grown,
    kernel,
    zeros,
)
from ...runtime.tally import Tally, note, noted
from ...runtime.timing import timed
from ...scene.limits import MAX_VOXELS
from .uploads import UploadedStamp

DENSITY, HEAT, FUEL, AIR = range(4)
"""A voxel's content. AIR is zero except within `transport`. Its colour is red, green and blue times DENSITY."""

SIDE = 8
# Less than this keeps no tile, and less than a trace is not worth moving.
FAINTEST = 1e-4
TRACE = 2e-5

BLOCK = 4
"""In cells: the width of the blocks in which air is simulated (solvers/gas/region.py)."""
MARGIN = BLOCK + DEPTH + 10
"""In cells: how far from gas the grid's tiles are made, with room to spread."""

_LACKING, _WANTED = range(2)


@dataclass(frozen=True)
class Tiles:
    nx: int
    ny: int
    nz: int
    """Voxels in the domain. Tiles reach one further, for the last faces."""
    detail: int
    width: int
    """A tile's, in 65,536ths of a cell, rounded up."""
    depth_bits: int
    """A tile is two to this power deep."""
    wrapped: int
    grid: Grid
    count: Ints
    """The tiles in use, tile 0 included."""
    table: Ints
    """Over the grid's cells: the tile that begins in the cell."""
    place: Int3s
    """For each tile, its first voxel."""


@func
def voxel_counts(tiles: Tiles) -> Int3:
    return Int3(tiles.nx, tiles.ny, tiles.nz)


@func
def voxels_per_cell(tiles: Tiles) -> Int3:
    return Int3(tiles.detail, tiles.detail, qd.select(tiles.depth_bits, tiles.detail, 1))


@func
def _table_index(tiles: Tiles, voxel: Int3) -> int:
    return index_of(tiles.grid, (voxel >> 3) * tiles.width >> 16)


@func
def _wrapped(tiles: Tiles, voxel: Int3) -> Int3:
    inside = voxel
    if tiles.wrapped:
        inside = qd.select(corner_offset(tiles.wrapped) == 1, voxel % voxel_counts(tiles), voxel)
    return inside


@func
def locate(tiles: Tiles, voxel: Int3) -> int:
    """Where a voxel is stored."""
    inside, index = _wrapped(tiles, voxel), 0
    if both(inside.min() >= 0, (voxel_counts(tiles) - inside).min() >= 0):
        within = (inside.x & 7) + 8 * (inside.y & 7) + 64 * (inside.z & ((1 << tiles.depth_bits) - 1))
        index = (tiles.table[_table_index(tiles, inside)] << (6 + tiles.depth_bits)) + within
    return index


@func
def stored(tiles: Tiles) -> tuple[int, int]:
    """The range of the indices in use, without tile 0."""
    return 64 << tiles.depth_bits, tiles.count[0] << (6 + tiles.depth_bits)


@func
def on_axis(faces: Floats, axis: int) -> int:
    """Where an axis begins in an array over the voxels' faces, which holds all of x, then y, then z."""
    return axis * (faces.shape[0] // 3)


@func
def voxel_of(tiles: Tiles, index: int) -> Int3:
    within = Int3(index & 7, (index >> 3) & 7, (index >> 6) & ((1 << tiles.depth_bits) - 1))
    return tiles.place[index >> (6 + tiles.depth_bits)] + within


@func
def in_voxels(tiles: Tiles, voxel: Int3) -> bool:
    return both(voxel.min() >= 0, (voxel_counts(tiles) - voxel).min() > 0)


@func
def near_tiles(tiles: Tiles, first: Int3, cells: int) -> bool:
    """Whether a tile lies within a cell of a row of cells."""
    block, top = voxels_per_cell(tiles), voxel_counts(tiles) - Int3(0, 0, qd.select(tiles.depth_bits, 0, 1))
    low = qd.math.clamp((first - 1) * block, 0, top)
    high = qd.math.clamp((first + Int3(cells + 1, 2, 2)) * block - 1, 0, top)
    found = 0
    for x in range(low.x >> 3, (high.x >> 3) + 1):
        for corner in qd.static(range(0, 8, 2)):
            voxel = qd.select(corner_offset(corner) == 1, high, low)
            found |= tiles.table[_table_index(tiles, Int3(SIDE * x, voxel.y, voxel.z))]
    return found != 0


class Voxels:
    def __init__(self, tiling: Tiling, detail: int, *, coloured: bool) -> None:
        self._tiling, grid, flat = tiling, tiling.grid, tiling.grid.axes == 2
        self.per_cell = np.array([detail, detail, 1 if flat else detail])
        self.counts = tiling.cells * self.per_cell
        self.tile_shape = np.array([SIDE, SIDE, 1 if flat else SIDE])
        self.tile_size = int(self.tile_shape.prod())
        self.across = self.counts // self.tile_shape + 1
        (nx, ny, nz), width = self.counts.tolist(), -(-(SIDE << 16) // detail)
        count, table, place = zeros(qd.i32, 1), tiling.array(qd.i32, kept=True), zeros(Int3, 1)
        self.tiles = Tiles(nx, ny, nz, detail, width, 0 if flat else 3, grid.wrapped, grid, count, table, place)
        self.count = 1
        self.content, self.spare = zeros(Vec4, self.tile_size), zeros(Vec4, self.tile_size)
        """A stage writes its result to `spare`, and may `swap` that in. It holds nothing between stages."""
        self._copy = zeros(Vec4, 1)
        self.colour = zeros(Vec4, self.tile_size) if coloured else None
        self._wanted = tiling.array(qd.f32)
        """Like the table: 1 where there should be a tile. It is zero except within `make_room`."""
        self.live = zeros(qd.i32, 1)
        """Over tiles: whether it holds anything, as of `update_live`."""
        self.woken = zeros(qd.i32, 1)
        """Over tiles: zero except within a sweep."""
        self._listed, self._source = make_cell_list(tiling), zeros(qd.i32, 1)
        self._tally = tiling.tallies.take(2)
        self._found: tuple[np.ndarray, np.ndarray] | None = None

    @property
    def length(self) -> int:
        return self.count * self.tile_size

    def layers(self) -> list[str]:
        """The names of the arrays that move with the gas."""
        return ["content"] if self.colour is None else ["content", "colour"]

    def swap(self, layer: str) -> None:
        """Make `spare` a layer, and that layer `spare`."""
        fresh, self.spare = self.spare, getattr(self, layer)
        setattr(self, layer, fresh)

    def copy_of(self, layer: str) -> Array:
        """It lasts until the next call."""
        self._copy = grown(self._copy, self.length)
        kernels.copy(getattr(self, layer), self._copy, self.length)
        return self._copy

    @timed("tiles")
    def make_room(self, covered: list[UploadedStamp], reach: int) -> None:
        """Keep tiles within `reach` voxels of any content, and of the stamps."""
        while self._want([(one.corners, len(one.stamp.boxes)) for one in covered], reach):
            first = kernels.read(self.tiles.place, self.count)[1:]
            self._cover(np.vstack([np.hstack([first, first + SIDE - 1]), *(one.stamp.boxes for one in covered)]), reach)
        self._rebuild()

    def _want(self, given: list[tuple[Array, int]], reach: int) -> int:
        """List the tiles near content, and near boxes given by their corners. Returns how many lack a cell."""
        _want_content(self.tiles, self.content, reach, self._wanted, self._tally)
        for corners, count in given:
            _want_boxes(self.tiles, corners, count, reach, self._wanted, self._tally)
        _list_wanted(self._wanted, self._listed, self._tally)
        return self._tally.count(_LACKING)

    def _cover(self, given: np.ndarray, reach: int) -> None:
        """Give the grid the cells of all tiles within reach of some boxes."""
        first, last = (given[:, :3] - reach) & -SIDE, (given[:, 3:] + reach) | SIDE - 1
        self._tiling.add(self._tiling.tiles_round(first // self.per_cell, last // self.per_cell, MARGIN))

    def update_live(self) -> None:
        """Due after tiles or content have been added, before any stage that skips the tiles that are not `live`."""
        _find_live(self.tiles, self.content, self.live)

    def find_live(self) -> tuple[np.ndarray, np.ndarray]:
        """The tiles that hold anything at the end of a substep, and their first voxels."""
        if self._found is None:
            self.update_live()
            _list_tiles(self.tiles, self.live, rows := np.empty((self.count, 4), np.int32))
            live = np.flatnonzero(rows[:, 3]).astype(np.int32)
            self._found = live, rows[live, :3]
        return self._found

    def save(self, width: int = 3) -> dict[str, np.ndarray]:
        """Each layer as tiles × voxels × channels. Of the content, only the first `width` channels are kept."""
        live, origins = self.find_live()
        state = {"voxels": self.counts, "places": self._keys(origins)}
        for name in self.layers():
            state[name] = np.empty((len(live), self.tile_size, width if name == "content" else 3), np.float32)
            if len(live):
                _gather(self.tiles, getattr(self, name), live, state[name].reshape(len(live) * self.tile_size, -1))
        return state

    def load(self, state: dict[str, np.ndarray]) -> None:
        keys = state["places"].ravel().astype(np.int64)
        if self.counts.tolist() != state["voxels"].tolist() or np.any((keys < 0) | (keys >= self.across.prod())):
            raise ValueError("the voxels differ in size")
        given = np.tile(boxes.places_of(keys, self.across) * self.tile_shape, 2).astype(np.int32)
        self._cover(given, 0)
        self._want([(kernels.uploaded(Int3, given.reshape(-1, 3)), len(given))], 0)
        self._rebuild()
        order = np.argsort(keys)[
            np.searchsorted(np.sort(keys), self._keys(kernels.read(self.tiles.place, self.count)[1:]))
        ]
        # Gas that had no colour was white.
        state = {"colour": state["content"][..., :1].repeat(3, axis=-1), **state}
        for name in self.layers():
            if state[name].shape[:-1] != (self.count - 1, self.tile_size):
                raise ValueError("the tiles and their content differ in number")
            rows = np.pad(state[name][order], ((0, 0), (0, 0), (0, 4 - state[name].shape[-1]))).reshape(-1, 4)
            kernels.write(getattr(self, name), rows, self.tile_size)

    def _keys(self, origins: np.ndarray) -> np.ndarray:
        """Tiles' numbers among all that the domain could hold, with x fastest."""
        return boxes.keys_of(origins // self.tile_shape, self.across)

    def _rebuild(self) -> None:
        before, self.count, self._found = self.count, self._tally.count(_WANTED) + 1, None
        if self.length > MAX_VOXELS:
            raise SpindriftError(f"The gas has grown past the limit of {MAX_VOXELS:,} voxels")
        if self.count > self.live.shape[0]:
            self.tiles = replace(self.tiles, place=grown(self.tiles.place, self.count, before))
            self.live, self.woken, self._source = (zeros(qd.i32, self.tiles.place.shape[0]) for _ in range(3))
        _renumber(self.tiles, self._listed, self._wanted, self._source)
        for layer in self.layers():
            self.spare = grown(self.spare, self.length)
            _move(self.tiles, self._source, getattr(self, layer), self.spare)
            self.swap(layer)
        self.spare = grown(self.spare, self.length)


@func
def _want(tiles: Tiles, first: Int3, last: Int3, wanted: Floats) -> int:
    """Returns for how many tiles the grid has no cell."""
    free = corner_offset(tiles.wrapped) == 1
    top = voxel_counts(tiles) - Int3(0, 0, qd.select(tiles.depth_bits, 0, 1))
    low, high = qd.select(free, first, qd.max(first, 0) & -SIDE), qd.select(free, last, qd.min(last, top))
    # Where the grid wraps, its last tile may be one voxel wide.
    step, lacking = qd.select(free, 1, SIDE), 0
    steps = qd.select(free, high - low, (high - low) >> 3) + 1
    for z in range(steps.z):
        for y in range(steps.y):
            for x in range(steps.x):
                cell = _table_index(tiles, _wrapped(tiles, low + step * Int3(x, y, z)))
                if cell >= FIRST_CELL:
                    wanted[cell] = 1.0
                else:
                    lacking += 1
    return lacking


@kernel
def _want_content(tiles: Tiles, content: Vec4s, reach: int, wanted: Floats, tally: Tally) -> None:
    lacking = 0
    for layer in range(1 << tiles.depth_bits, tiles.count[0] << tiles.depth_bits):
        first, last = Int3(SIDE, SIDE, 0), Int3(-1, -1, 0)
        for k in range(64):
            seen, within = content[64 * layer + k].max() > FAINTEST, Int3(k & 7, k >> 3, 0)
            first, last = qd.min(first, qd.select(seen, within, SIDE)), qd.max(last, qd.select(seen, within, -1))
        if last.x >= 0:
            corner = voxel_of(tiles, 64 * layer)
            lacking += _want(tiles, corner + first - reach, corner + last + reach, wanted)
    note(tally, _LACKING, lacking)


@kernel
def _want_boxes(tiles: Tiles, corners: Int3s, count: int, reach: int, wanted: Floats, tally: Tally) -> None:
    lacking = 0
    for i in range(count):
        lacking += _want(tiles, corners[2 * i] - reach, corners[2 * i + 1] + reach, wanted)
    note(tally, _LACKING, noted(tally, _LACKING) + lacking)


@kernel
def _list_wanted(wanted: Floats, listed: CellList, tally: Tally) -> None:
    list_starts(wanted, 0.5, wanted.shape[0], listed, 1)
    note(tally, _WANTED, listed.count[0])


@kernel
def _renumber(tiles: Tiles, listed: CellList, wanted: Floats, source: Ints) -> None:
    for i in range(listed.count[0]):
        source[i + 1] = tiles.table[listed.cells[i]]
    for tile in range(1, tiles.count[0]):
        tiles.table[_table_index(tiles, tiles.place[tile])] = 0
    for i in range(listed.count[0]):
        cell = listed.cells[i]
        tiles.table[cell], wanted[cell] = i + 1, 0.0
        tiles.place[i + 1] = (cell_of(tiles.grid, cell) * tiles.detail + SIDE - 1) & -SIDE
    tiles.count[0] = listed.count[0] + 1


@kernel
def _move(tiles: Tiles, source: Ints, before: Vec4s, after: Vec4s) -> None:
    for index in range(tiles.count[0] << (6 + tiles.depth_bits)):
        bits = 6 + tiles.depth_bits
        after[index] = before[(source[index >> bits] << bits) + (index & ((1 << bits) - 1))]


@kernel
def _find_live(tiles: Tiles, content: Vec4s, live: Ints) -> None:
    for tile in range(tiles.count[0]):
        live[tile] = 0
    for layer in range(1 << tiles.depth_bits, tiles.count[0] << tiles.depth_bits):
        for index in range(64 * layer, 64 * layer + 64):
            if content[index].max() > TRACE:
                live[layer >> tiles.depth_bits] = 1
                break


@kernel
def _list_tiles(tiles: Tiles, live: Ints, rows: qd.types.NDArray) -> None:
    for tile in range(rows.shape[0]):
        rows[tile, 0], rows[tile, 1], rows[tile, 2], rows[tile, 3] = Int4(tiles.place[tile], live[tile])


@func
def chosen_voxel(tiles: Tiles, chosen: Static, row: int) -> int:
    """Where a voxel is stored, from its number among those of the chosen tiles."""
    bits = 6 + tiles.depth_bits
    return (chosen[row >> bits] << bits) + (row & ((1 << bits) - 1))


@func
def put_row(rows: Static, row: int, values: Vec4) -> None:
    """As many of the values as the row has room for."""
    for k in qd.static(range(3)):
        if k < rows.shape[1]:
            rows[row, k] = values[k]


@kernel
def _gather(tiles: Tiles, layer: Vec4s, chosen: qd.types.NDArray, rows: qd.types.NDArray) -> None:
    for row in range(rows.shape[0]):
        put_row(rows, row, layer[chosen_voxel(tiles, chosen, row)])

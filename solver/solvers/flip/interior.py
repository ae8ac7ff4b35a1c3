"""Deep liquid on the host: what a fill leaves without particles, and what a checkpoint holds of it. No kernels."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...colliders.obstacle import Obstacle
from ...grid.tiling import Tiling
from ...mesh import columns, lattice
from ...particles.deep import Deep
from ...runtime import kernels
from ...scene.limits import PARTICLES_PER_CELL
from ...sources.emission import Sites
from ..liquid.attributes import NAMES
from .depths import WIDTH

PREFIX = "deep_"
_AT_ONCE = 500_000


@dataclass(frozen=True)
class Interior:
    """The values of `Deep` in some cells."""

    cells: np.ndarray
    inside: np.ndarray
    full: np.ndarray
    velocity: np.ndarray
    excess: np.ndarray
    attributes: dict[str, np.ndarray]

    @classmethod
    def read(cls, tiling: Tiling, deep: Deep, kinds: list[str]) -> "Interior":
        """`kinds` are the attributes that it carries."""
        full, excess, size = kernels.read(deep.full), kernels.read(deep.excess), tiling.grid.size
        used = np.flatnonzero((full != 0) | (excess != 0))
        carried = kernels.read(deep.carried, size * len(kinds)).reshape(len(kinds), size, 3)[:, used]
        inside, velocity = kernels.read(deep.inside)[used] != 0, kernels.read(deep.velocity).reshape(3, size)[:, used].T
        attributes = dict(zip(kinds, carried, strict=True))
        return cls(tiling.cells_at(used).astype(np.int16), inside, full[used] != 0, velocity, excess[used], attributes)

    def write(self, tiling: Tiling, deep: Deep, at_first: dict[str, float]) -> None:
        """Add it to what is there. `at_first` has a value for each attribute that the deep carries."""
        spaced = self.cells[np.all(self.cells % 3 == 0, axis=1)].astype(float)
        tiling.add(tiling.tiles_round(spaced, spaced))
        used, size = tiling.indices(self.cells.astype(int)), tiling.grid.size
        carried = [self.attributes.get(kind, value) for kind, value in at_first.items()]
        given: dict[str, Any] = {
            "inside": [self.inside],
            "full": [self.full],
            "excess": [self.excess],
            "motion": [self.velocity],
        }
        given |= {"velocity": self.velocity.T, "carried": carried}
        for name, parts in given.items():
            values = kernels.read(getattr(deep, name))
            for number, part in enumerate(parts):
                values[number * size + used] = part
            kernels.write(getattr(deep, name), values)

    def save(self) -> dict[str, np.ndarray]:
        own = {name: values for name, values in vars(self).items() if name != "attributes"}
        return {PREFIX + name: values for name, values in (own | self.attributes).items()}

    @classmethod
    def load(cls, state: dict[str, np.ndarray]) -> "Interior | None":
        own = {name.removeprefix(PREFIX): values for name, values in state.items() if name.startswith(PREFIX)}
        attributes = {kind: own.pop(kind) for kind in NAMES if kind in own}
        return cls(**own, attributes=attributes) if own else None

    def added_to(self, state: dict[str, np.ndarray], extent: np.ndarray) -> dict[str, np.ndarray]:
        """A state in which all the liquid has particles, for a scene that has come to need them."""
        rows = np.flatnonzero(self.inside).repeat(PARTICLES_PER_CELL)
        sites = np.resize(0.25 + 0.5 * np.indices((2, 2, 2)).reshape(3, -1).T, (len(rows), 3))
        is_within = np.all(self.cells[rows] + sites < extent, axis=1)
        rows, sites = rows[is_within], sites[is_within]
        added = {"position": self.cells[rows] + sites, "velocity": self.velocity[rows]}
        added["extra"] = np.zeros((len(rows), *state["extra"].shape[1:]))
        for kind, values in self.attributes.items():
            added |= dict(zip(NAMES[kind], values[rows].T, strict=False))
        return state | {name: np.concatenate([state[name], more], dtype=np.float32) for name, more in added.items()}


def hollowed(sites: Sites, obstacles: list[Obstacle], extent: np.ndarray) -> tuple[Sites, Interior | None]:
    """The sites that need particles, and the rest."""
    shape = lattice.shape_of(extent)
    parts = [slice(start, start + _AT_ONCE) for start in range(0, len(sites.keys), _AT_ONCE)]

    def cells_of(part: slice) -> np.ndarray:
        return lattice.points_of(sites.keys[part], shape) >> 1

    ends = np.array([(cells.min(axis=0), cells.max(axis=0)) for cells in map(cells_of, parts)]).reshape(-1, 3)
    if not parts or np.prod(size := np.ptp(ends, axis=0) + 1, dtype=float) > 8 * len(sites.keys):
        return sites, None
    low, counts, some = ends.min(axis=0), np.zeros(size, np.int8), np.zeros(size, np.int32)
    for part in parts:
        places = tuple((cells_of(part) - low).T)
        np.add.at(counts, places, np.int8(1))
        some[places] = part.start + np.arange(len(places[0]))
    x, y, z = (np.clip(shape[k] - 2 * (low[k] + np.arange(size[k])), 0, 2).astype(np.int8) for k in range(3))
    is_whole = counts == x[:, None, None] * y[:, None] * z
    for obstacle in obstacles:
        vertices = obstacle.body.at(0.0) - low - 0.5
        is_whole &= ~columns.near_surface(vertices, obstacle.body.surface, size, 2)
        is_whole &= ~columns.inside(vertices, obstacle.solid, size)
    at_walls = np.column_stack([low == 0, 2 * (low + size) >= shape])
    inside = _shrunk(is_whole, at_walls, WIDTH + 1)
    full = ~_shrunk(~inside, np.ones((3, 2), bool), 1)
    if not inside.any():
        return sites, None
    kept = np.concatenate([~inside[tuple((cells_of(part) - low).T)] for part in parts])
    velocity, count = sites.velocity[some[full]], int(full.sum())
    interior = Interior(np.argwhere(full) + low, inside[full], full[full], velocity, np.zeros(count), {})
    return Sites(sites.keys[kept], sites.velocity[kept]), interior


def _shrunk(marked: np.ndarray, beyond: np.ndarray, cells: int) -> np.ndarray:
    """`beyond` says for both ends of each axis whether what lies there counts as marked."""
    for axis in range(3):
        widths = [(cells, cells) if other == axis else (0, 0) for other in range(3)]
        padded = np.pad(marked, widths, constant_values=beyond[axis].tolist()).swapaxes(0, axis)
        marked = np.logical_and.reduce([padded[k : len(padded) - 2 * cells + k] for k in range(2 * cells + 1)])
        marked = marked.swapaxes(0, axis)
    return marked

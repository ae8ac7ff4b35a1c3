"""A domain as a window on the sea. No kernels."""

import math
from dataclasses import replace

import numpy as np

from ..errors import InputError
from .limits import count_cells, resolution_of
from .motion import transform
from .settings import Domain, Scene
from .space import Space
from .waves import Waves, highest_wave

SHORTEST_WAVE = 8
"""In cells. The grid would damp and delay a shorter wave, so that is only drawn."""
_MOST_WAVES = 48
# A rim's width over the tank's longest side, at least; and over its own axis, at most. In between it is half a wave.
_NARROWEST_RIM, _WIDEST_RIM = 0.125, 0.2
_WIDEST_GIVEN_RIM = 0.45


def check_sea(scene: Scene) -> None:
    if not (sea := scene.sea):
        return
    domain = scene.domain
    if domain.solver != "flip":
        raise InputError(f"A sea needs the FLIP solver, and domain.solver is '{domain.solver}'")
    if any(abs(math.remainder(angle, 360)) > 1e-3 for angle in domain.rotation[:2]):
        raise InputError("A sea's domain must be level: turn it only about Z")
    gravities = {scene.gravity, *(key.gravity for key in scene.keys if key.gravity)}
    if len(gravities) > 1 or any(scene.gravity[:2]) or scene.gravity[2] >= 0:
        raise InputError("A sea needs gravity that points straight down, and does not change")
    if sea.current[2]:
        raise InputError("A sea's current is level, so its Z must be 0")
    if sea.wave_height > (highest := highest_wave(sea)):
        kind = f"Waves {sea.wave_length:g} m long, in water {sea.depth:g} m deep,"
        raise InputError(f"{kind} break before they are {highest:.2g} m high. Lower their height, or lengthen them")
    room = 0.6 * sea.wave_height + cell_size_of(domain) / 2
    if not domain.min[2] + room <= sea.level <= domain.max[2] - room:
        needs = f"so the domain must reach from below Z = {sea.level - room:.3g} to above {sea.level + room:.3g} m"
        has = f"It goes from {domain.min[2]:.3g} to {domain.max[2]:.3g} m"
        raise InputError(f"The sea's level is {sea.level:g} m and its waves {sea.wave_height:g} m high, {needs}. {has}")
    if sea.depth < room:
        raise InputError(f"The sea is {sea.depth:g} m deep, too little for its cells and waves. Raise the resolution")


def sea_warnings(scene: Scene, space: Space) -> list[str]:
    if not (sea := scene.sea):
        return []
    sides = [name for name in space.side_names[:5] if getattr(scene.domain.walls, name) == "open"]
    warnings = [f"The sea drains through the side {name}, which is Open. At Auto it would be sea" for name in sides]
    if sea.wave_height and (cells := sea.wave_length / space.cell_size) < 2 * SHORTEST_WAVE:
        fate = "they lose height in the tank" if sea.spectrum == "regular" else "most are only drawn, and move nothing"
        warnings.append(
            f"The sea's waves are {cells:.2g} cells long, so {fate}. Lengthen them, or raise the resolution"
        )
    if sea.rim > (widest := _WIDEST_GIVEN_RIM * space.cell_size * max(space.cells[:2])):
        warnings.append(f"The sea's rim is {widest:.3g} m wide, since the tank has no room for {sea.rim:g} m")
    return warnings


def cell_size_of(domain: Domain) -> float:
    return float(np.subtract(domain.max, domain.min).max()) / resolution_of(vars(domain))


def as_tank(scene: Scene) -> Domain:
    """The scene's domain with whole cells, no deeper than the sea, and open to the sky."""
    assert scene.sea
    domain, cell = scene.domain, cell_size_of(scene.domain)
    low = np.maximum(domain.min, [-np.inf, -np.inf, scene.sea.level - scene.sea.depth])
    size = domain.max - low
    added = cell * np.array(count_cells(size.tolist(), size.max() / cell)) - size
    added *= np.abs(added) > 1e-6 * cell
    corners = low - added * [0.5, 0.5, 0], domain.max + added * [0.5, 0.5, 1]
    walls = replace(domain.walls, z_max="open") if domain.walls.z_max == "auto" else domain.walls
    return replace(domain, min=tuple(corners[0].tolist()), max=tuple(corners[1].tolist()), cell_size=cell, walls=walls)


class Tank:
    """The sea as the grid sees it, in cells and seconds. The `space` may move."""

    def __init__(self, scene: Scene, space: Space) -> None:
        assert scene.sea
        self.sea, self.space, cell = scene.sea, space, space.cell_size
        self.gravity, self.depth = -scene.gravity[2] / cell, self.sea.depth / cell
        self.level = float(transform(space.to_grid, np.array([[0, 0, self.sea.level]]))[0, 2])
        self.current = space.vectors_to_grid(np.array(self.sea.current))
        self.epoch = 0.0
        """The waves' own time at the scene's time zero. It goes on from that of a bake that the scene starts from."""
        self.waves = Waves.of(self.sea, -scene.gravity[2], scene.domain.seed)
        long_enough = int(np.sum(SHORTEST_WAVE * cell * self.waves.numbers <= 2 * np.pi))
        self.simulated = self.waves if self.sea.spectrum == "regular" else self.waves[: min(long_enough, _MOST_WAVES)]
        self.vectors = self.simulated.vectors @ space.to_world[:2, :2]
        """Of the simulated waves."""
        is_sea = [getattr(scene.domain.walls, name) == "auto" for name in space.side_names]
        self.is_sea = np.array([*is_sea[:4], is_sea[4] and self.depth > self.level + 0.01, False])
        """For each of the sides -x, +x, -y, +y, -z and +z."""
        sides = np.array(space.cells[:2])
        wanted = max(_NARROWEST_RIM * sides.max(), bool(self.sea.wave_height) * self.sea.wave_length / 2 / cell)
        widths = np.minimum(self.sea.rim / cell or wanted, (_WIDEST_GIVEN_RIM if self.sea.rim else _WIDEST_RIM) * sides)
        self.rims = np.repeat(widths, 2) * self.is_sea[:4]
        """The width of each upright side's."""
        self.bed = np.full(sides[::-1], -np.inf)
        self.openness = np.ones(sides[::-1])
        """Over the columns: from 1 in open water to 0 in shallows, which the sea's waves and the rim leave alone."""

    def phasors(self, time: float, xs: np.ndarray, ys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Places × simulated waves, for x and for y. Their product is exp(iθ)."""
        phases = self.simulated.phases_at(self.space.to_world[:3, 3], self.epoch + time)
        return np.exp(1j * np.outer(xs, self.vectors[:, 0])), np.exp(1j * (np.outer(ys, self.vectors[:, 1]) + phases))

    def water_at(self, points: np.ndarray, time: float) -> tuple[np.ndarray, np.ndarray]:
        """For places anywhere in the open sea: how deep they are under its surface, and about how it moves there."""
        along, across = self.phasors(time, points[:, 0], points[:, 1])
        waves, cell, numbers = along * across, self.space.cell_size, np.linalg.norm(self.vectors, axis=1)
        depths = self.level + np.einsum("nw,w->n", waves.real, self.simulated.amplitudes / cell) - points[:, 2]
        waves *= np.exp(-np.outer(np.maximum(depths, 0), numbers)) * self.simulated.speeds / cell
        level = np.einsum("nw,wk->nk", waves.real, self.vectors / numbers[:, None])
        rise = np.einsum("nw,w->n", waves.imag, np.tanh(numbers * self.depth))
        return depths, self.current + np.column_stack([level, rise])

    def set_bed(self, bed: np.ndarray) -> None:
        """As [y, x]. Waves of their full height would lay the shallows bare, and have broken there anyway."""
        room = 1.2 * self.sea.wave_height / self.space.cell_size + 2
        self.bed, self.openness = bed, smooth(1.4 * (self.level - bed) / min(room, self.level) - 0.4)

    def heights(self, time: float, *, fine: bool = False) -> np.ndarray:
        """Of the simulated waves' surface, as [y, x]: over the cells, or if `fine` over their halves."""
        along, across = self.phasors(time, *(centres(count, 1 + fine) for count in self.space.cells[:2]))
        across = across.conj() * self.simulated.amplitudes / self.space.cell_size
        # A matrix product would wake BLAS's threads, which then spin beside the kernels.
        waves = np.einsum("yw,xw->yx", *(part.astype(np.complex64).view(np.float32) for part in (across, along)))
        return self.level + waves * (halved(self.openness) if fine else self.openness)

    def into_rims(self, xs: np.ndarray, ys: np.ndarray) -> list[np.ndarray]:
        """For each upright side: from 0 where its rim begins to 1 at the side. The arrays are shaped as those given."""
        distances = xs, self.space.cells[0] - xs, ys, self.space.cells[1] - ys
        return [np.clip(1 - way / rim, 0, 1) if rim else 0 * way for way, rim in zip(distances, self.rims, strict=True)]


def centres(count: int, per_cell: int = 1) -> np.ndarray:
    """Of so many cells in a row, or of their parts."""
    return (np.arange(per_cell * count) + 0.5) / per_cell


def halved(values: np.ndarray) -> np.ndarray:
    """From the centres of the columns to those of their halves."""
    for _ in range(2):
        padded = np.pad(values, ((1, 1), (0, 0)), "edge")
        halves = [values + 0.25 * (other - values) for other in (padded[:-2], padded[2:])]
        values = np.stack(halves, axis=1).reshape(-1, values.shape[1]).T
    return values


def smooth(share: np.ndarray) -> np.ndarray:
    share = np.clip(share, 0, 1)
    return share * share * (3 - 2 * share)

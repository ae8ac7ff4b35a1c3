"""Choosing the preview's resolution, such that a frame takes no longer to simulate than to play."""

import math
from statistics import median

import numpy as np

from ...scene import limits
from ...scene.settings import Scene

_LOWEST = 12
# What two processor cores manage at 24 frames a second.
_CELLS = {"flat": 256**2, "gas": 24 * 24 * 48, "flip": 40_000, "sph": 100_000}
_PARTICLES = {"flip": 20_000, "sph": 3_000}
_GPU_FACTOR = 8
# Shares of a frame's time: what is aimed at, and between which two nothing is changed.
_AIM, _IDLE, _LATE = 0.75, 0.25, 1.15
_FRAMES_TO_JUDGE = 24


def _first_guess(scene: Scene, filled_volume: float, threads: int | None) -> int:
    """For a scene that starts with this many m³ of liquid, on that many CPU threads or else on a GPU."""
    size, solver = np.subtract(scene.domain.max, scene.domain.min), scene.domain.solver
    power = (math.sqrt(threads / 2) if threads else _GPU_FACTOR) * 24 / scene.fps
    if axes(scene) == 2:
        cell_size = math.sqrt(np.sort(size)[1:].prod() / (power * _CELLS["flat"]))
    else:
        cell_size = math.cbrt(size.prod() / (power * _CELLS[solver]))
    if solver != "gas":
        # With inflows, allow for a pool.
        pool = 0.1 * size.prod() * any(emitter.mode == "inflow" for emitter in scene.emitter)
        volume = limits.PARTICLES_PER_CELL * (filled_volume + pool)
        cell_size = max(cell_size, math.cbrt(volume / (power * _PARTICLES[solver])))
    return _allowed(size.max() / cell_size, _highest(scene))


def axes(scene: Scene) -> int:
    size = np.subtract(scene.domain.max, scene.domain.min).tolist()
    return 2 if scene.domain.solver == "gas" and limits.flat_axis(size, _highest(scene)) is not None else 3


def _highest(scene: Scene) -> int:
    return round(limits.resolution_of(vars(scene.domain)))


def _allowed(resolution: float, highest: int) -> int:
    return min(max(round(resolution), _LOWEST), highest)


class AutoResolution:
    """Follows how long frames take, and says which resolution would suit."""

    def __init__(self, scene: Scene, filled_volume: float, threads: int | None) -> None:
        self.best = _first_guess(scene, filled_volume, threads)
        self._highest, self._axes = _highest(scene), axes(scene)
        self._loads: list[float] = []
        self._may_raise = True

    def restart(self) -> None:
        self._loads.clear()

    def note(self, resolution: int, load: float) -> None:
        """`load` is the time that a frame at this resolution took, over the time that it plays."""
        self._loads.append(load)
        if len(self._loads) < _FRAMES_TO_JUDGE:
            return
        usual, may_raise = median(self._loads), self._may_raise
        self._loads.clear()
        # Fluid that has come to rest is cheap, and says nothing of the next splash.
        self._may_raise = False
        if usual > _LATE or (usual < _IDLE and may_raise):
            # Finer cells also need shorter substeps.
            self.best = _allowed(resolution * (_AIM / usual) ** (1 / (self._axes + 1)), self._highest)

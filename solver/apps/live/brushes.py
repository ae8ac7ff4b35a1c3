"""Brushes, the canvas's looks, and the splats that a canvas adds by itself. Units as in `strokes`."""

import colorsys
import math
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from ...scene.schema import Vector
from ...scene.settings import STANDARD_GRAVITY
from .strokes import as_rows

_MOST_PIECES = 6
_GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))


@dataclass(frozen=True, kw_only=True)
class Brush:
    radius: float
    speed: float
    """The highest that it gives the fluid. Every four cells that the fluid crosses in a frame cost a substep."""
    density: float = 1.0
    temperature: float = 0.0
    color: Vector = (1.0, 1.0, 1.0)
    hue_range: float = 0.0
    """How far the hue swings each way; at 0.5 it goes right round."""
    hue_period: float = 7.0

    def color_at(self, seconds: float) -> Vector:
        hue, saturation, value = colorsys.rgb_to_hsv(*self.color)
        turns = seconds / self.hue_period
        hue += turns if self.hue_range == 0.5 else self.hue_range * math.sin(2 * math.pi * turns)
        return colorsys.hsv_to_rgb(hue % 1, saturation, value)

    def row(self, frame: int, start: np.ndarray, end: np.ndarray, velocity: np.ndarray, seconds: float) -> list[float]:
        return [frame, *start, *end, self.radius, *velocity, self.density, self.temperature, *self.color_at(seconds)]

    def drag(self, frame: int, fps: float, path: np.ndarray) -> np.ndarray:
        """The strokes along the points that the mouse passed in a frame."""
        corners = path[np.linspace(0, len(path) - 1, min(max(len(path), 2), _MOST_PIECES + 1)).round().astype(int)]
        length = float(np.linalg.norm(np.diff(corners, axis=0), axis=1).sum())
        speed = self.speed * math.tanh(length * fps / self.speed)
        pieces = [(start, end) for start, end in pairwise(corners) if (start != end).any()]
        rows = [
            self.row(frame, start, end, speed * (end - start) / np.linalg.norm(end - start), frame / fps)
            for start, end in pieces
        ]
        return as_rows(rows or [self.row(frame, path[0], path[0], np.zeros(3), frame / fps)])


@dataclass(frozen=True, kw_only=True)
class Look:
    label: str
    description: str
    brush: Brush
    paper: Vector
    """What lies behind the dye, in sRGB."""
    gas: dict[str, float] = field(default_factory=dict)
    lift: float = 0.0
    """The acceleration of gas at temperature 1."""

    def gas_table(self, length: float) -> dict[str, float]:
        """The gas settings of a canvas that is this many metres long."""
        return {**self.gas, "buoyancy": min(self.lift * length / STANDARD_GRAVITY, 10.0)}


# A .blend stores a look's place, so new ones go at the end.
LOOKS = {
    "INK": Look(
        label="Ink",
        description="Bright inks that go round the colour wheel, on white paper",
        brush=Brush(radius=0.04, speed=0.42, density=3.0, color=(0.002, 0.06, 0.5), hue_range=0.5),
        paper=(0.97, 0.96, 0.93),
        gas={"turbulence": 0.4, "dissolve": 0.35},
    ),
    "SMOKE": Look(
        label="Smoke",
        description="Pale wisps in the dark, which rise if the canvas stands upright",
        brush=Brush(radius=0.035, speed=0.35, density=1.5, temperature=1.0, color=(0.62, 0.76, 0.95), hue_range=0.5),
        paper=(0.03, 0.035, 0.045),
        gas={"turbulence": 0.5, "dissolve": 0.45, "cooling": 0.8},
        lift=0.2,
    ),
    "LAVA": Look(
        label="Lava",
        description="Slow, thick folds, from red to yellow",
        brush=Brush(
            radius=0.065,
            speed=0.3,
            density=1.8,
            temperature=1.0,
            color=(1.0, 0.17, 0.003),
            hue_range=0.026,
            hue_period=1.3,
        ),
        paper=(0.09, 0.005, 0.0),
        gas={"turbulence": 0.2, "dissolve": 0.25, "cooling": 0.6},
        lift=0.05,
    ),
    "NEBULA": Look(
        label="Nebula",
        description="Restless clouds, from cyan to magenta, on a night sky",
        brush=Brush(radius=0.055, speed=0.4, density=0.8, color=(0.22, 0.04, 1.0), hue_range=0.19, hue_period=3.1),
        paper=(0.015, 0.01, 0.06),
        gas={"turbulence": 0.7, "dissolve": 0.22},
    ),
}


class Splats:
    """Short jets on a canvas, each of which rolls up into a pair of vortices."""

    _SECONDS = 0.7
    _EVERY = 0.75

    def __init__(self, half_sides: np.ndarray, fps: float) -> None:
        self._plane = np.delete(np.eye(3), half_sides.argmin(), axis=0)
        self._reach, self._fps = self._plane @ half_sides, fps

    def opening(self, brush: Brush, frame: int) -> np.ndarray:
        """One jet along the middle, with which a canvas starts."""
        along = np.eye(2)[int(self._reach[1] >= self._reach[0])]
        return self._jet(brush, frame, frame / self._fps, -0.6 * self._reach * along, along)

    def idle(self, brush: Brush, frame: int) -> np.ndarray:
        """Jets from all round, roughly towards the middle. They depend on the frame alone."""
        number, age = divmod(frame / self._fps, self._EVERY)
        random = np.random.default_rng(int(number))
        around, aside = _GOLDEN_ANGLE * number, random.uniform(-0.9, 0.9)
        origin = random.uniform(0.6, 0.95) * self._reach * [np.cos(around), np.sin(around)]
        heading = np.arctan2(-origin[1], -origin[0]) + aside
        return self._jet(brush, frame, age, origin, np.array([np.cos(heading), np.sin(heading)]))

    def _jet(self, brush: Brush, frame: int, age: float, origin: np.ndarray, direction: np.ndarray) -> np.ndarray:
        if age >= self._SECONDS:
            return as_rows()
        velocity = brush.speed * direction @ self._plane
        # The vortices travel at about half the speed of the jet, which keeps up with them.
        start, end = (origin @ self._plane + 0.5 * velocity * time for time in (age, age + 1 / self._fps))
        return as_rows([brush.row(frame, start, end, velocity, frame / self._fps)])

"""A burst: its shape swells for a moment, and throws out spikes, a shock ring and debris as points that give gas.

All lengths go with its size and all times with the root of that, so a burst looks the same at any size.
"""

import math
from dataclasses import dataclass

import numpy as np

from .object_settings import Emitter
from .points import Flights
from .settings import STANDARD_GRAVITY

# As shares of the size: the radius to which the core swells.
_CORE = 0.2
# In units of √(size / g): how long that takes.
_BLAST = 0.2
_RING_POINTS = 64
_USUAL_SIZE = 4.0
_DEBRIS = 4096


@dataclass(frozen=True)
class _Shots:
    """Points that leave the centre at time 0. Speeds, radii and times are in the burst's own units."""

    velocity: np.ndarray
    drag: np.ndarray
    weight: np.ndarray
    radius: np.ndarray
    life: np.ndarray
    push: np.ndarray
    """The share of its velocity that it gives the gas."""
    amounts: np.ndarray
    """Factors on the emitter's density, temperature and fuel."""


class Burst:
    def __init__(self, settings: Emitter, vertices: np.ndarray, area: float, take: int) -> None:
        """The `vertices` and the `area` are those of its shape when it goes off."""
        low, high = vertices.min(axis=0), vertices.max(axis=0)
        self._centre, self._size = (low + high) / 2, settings.burst_size or _USUAL_SIZE * float((high - low).max())
        self._unit = math.sqrt(self._size / STANDARD_GRAVITY)
        self._speed = min(4.19 * (_CORE * self._size) ** 3 / max(area, 1e-12), 0.8 * self._size) / (_BLAST * self._unit)
        random = np.random.RandomState([settings.burst_seed, take])
        parts = (maker(settings, random) for maker in (_spikes, _ring, _trails))
        self._shots = _Shots(*(np.concatenate(rows) for rows in zip(*map(_rows, parts), strict=True)))
        speeds = 0.5 + 2.6 * random.rand(_DEBRIS, 1) ** 2
        self.debris = self._size / self._unit * speeds * _in_cone(settings, 65, _DEBRIS, random)
        """Velocities of grit or sparks, in m/s. Few are fast."""

    def normal_speed(self, age: float, seconds: float) -> float:
        """Of the shape, on average over the frame that begins at this age."""
        return self._speed * float(np.clip((_BLAST * self._unit - age) / seconds, 0, 1))

    def flights(self, age: float, seconds: float, gravity: np.ndarray, amounts: np.ndarray) -> Flights | None:
        """With the values "radius", "velocity" and "amounts". Smoke goes on as the fuel gives out."""
        shots, times = self._shots, np.array([age, age + seconds]) / self._unit
        if not (flies := shots.life > times[0]).any():
            return None
        slowed = (-np.expm1(-shots.drag[:, None] * times) / shots.drag[:, None])[..., None]
        falls = (shots.weight / shots.drag)[:, None, None] * (times[:, None] - slowed) * gravity / STANDARD_GRAVITY
        ends = self._centre + self._size * (slowed * shots.velocity[:, None] + falls)
        left = 1 - np.minimum(times[0] / shots.life, 1)
        given = shots.amounts * amounts
        given[:, 0] = np.maximum(given[:, 0], shots.amounts[:, 0] * (given[:, 2] == 0))
        values = {
            "radius": self._size * shots.radius * (0.4 + 0.6 * left),
            "velocity": (shots.push - 1)[:, None] * (ends[:, 1] - ends[:, 0]) / seconds,
            "amounts": given * left[:, None],
        }
        phases = np.outer(np.minimum((shots.life - times[0]) / (times[1] - times[0]), 1), [0, 1])
        is_born = np.zeros(flies.sum(), bool)
        return Flights(ends[flies], phases[flies], is_born, {name: own[flies] for name, own in values.items()})


def _rows(shots: _Shots) -> list[np.ndarray]:
    """What is given once for all points is repeated for each."""
    count, (_, *numbers, amounts) = len(shots.velocity), vars(shots).values()
    return [shots.velocity, *(np.broadcast_to(one, count) for one in numbers), np.broadcast_to(amounts, (count, 3))]


def _axes(direction: np.ndarray) -> np.ndarray:
    """As rows, two directions across it, and then its own. One that is zero counts as up."""
    axis = direction / np.linalg.norm(direction) if direction.any() else np.array([0.0, 0.0, 1.0])
    across = np.cross(axis, np.eye(3)[np.abs(axis).argmin()])
    across /= np.linalg.norm(across)
    return np.array([across, np.cross(axis, across), axis])


def _in_cone(settings: Emitter, degrees: float, count: int, random: np.random.RandomState) -> np.ndarray:
    """Directions that are spread evenly, and then shaken. With no direction to the burst, they go all round."""
    direction = np.array(settings.burst_direction)
    depth = 1 - math.cos(math.radians(degrees)) if direction.any() else 2.0
    heights = 1 - depth * (np.arange(count) + random.rand(count)) / max(count, 1)
    turns, widths = 2.4 * np.arange(count) + 1.5 * random.rand(count), np.sqrt(1 - heights**2)
    return np.column_stack([widths * np.cos(turns), widths * np.sin(turns), heights]) @ _axes(direction)


def _spikes(settings: Emitter, random: np.random.RandomState) -> _Shots:
    ways = _in_cone(settings, 75, count := settings.spikes, random)
    speeds = random.uniform(1.2, 2.4, (count, 1)) * (
        1 + 0.35 * ways @ _axes(np.array(settings.burst_direction))[2:].T * any(settings.burst_direction)
    )
    radii, lives = random.uniform(0.025, 0.055, count), _BLAST * random.uniform(0.8, 1.3, count)
    return _Shots(speeds * ways, np.array(2.5), np.array(0.0), radii, lives, np.array(0.6), np.ones(3))


def _ring(settings: Emitter, random: np.random.RandomState) -> _Shots:
    turns = (
        2 * np.pi * (np.arange(count := _RING_POINTS * (settings.shock_ring > 0)) + random.rand(count)) / _RING_POINTS
    )
    ways = np.column_stack([np.cos(turns), np.sin(turns)]) @ _axes(np.array(settings.burst_direction))[:2]
    speeds, radii = random.uniform(2.4, 3.2, (count, 1)), random.uniform(0.015, 0.035, count)
    amounts = np.array([settings.shock_ring, 0.0, 0.0])
    return _Shots(speeds * ways, np.array(2.5), np.array(0.0), radii, np.array(1.8 * _BLAST), np.array(0.5), amounts)


def _trails(settings: Emitter, random: np.random.RandomState) -> _Shots:
    ways = _in_cone(settings, 60, count := settings.trails, random)
    speeds, radii = random.uniform(1.8, 3.0, (count, 1)), random.uniform(0.008, 0.016, count)
    lives, amounts = random.uniform(0.6, 1.3, count), np.array([2.5, 1.0, 0.08])
    return _Shots(speeds * ways, np.array(2.0), np.array(1.0), radii, lives, np.array(0.05), amounts)

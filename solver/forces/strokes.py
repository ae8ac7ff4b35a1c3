"""Strokes of the mouse in grid space: capsules with soft edges."""

from dataclasses import dataclass

import numpy as np
import quadrants as qd

from ..runtime.kernels import Vec3, Vec3s, kernel
from ..scene.motion import transform
from ..scene.object_settings import Stroke
from ..scene.space import Space


@dataclass(frozen=True)
class Dab:
    """What a stroke covers between two phases of its frame."""

    start: np.ndarray
    end: np.ndarray
    radius: float
    velocity: np.ndarray
    span: float
    """Its share of the frame."""

    @classmethod
    def of(cls, stroke: Stroke, space: Space, start: float, end: float) -> "Dab":
        first, last = transform(space.to_grid, np.array([stroke.start, stroke.end]))
        velocity, radius = space.vectors_to_grid(np.array(stroke.velocity)), max(stroke.radius / space.cell_size, 1.0)
        return cls(first + start * (last - first), first + end * (last - first), radius, velocity, end - start)

    def cover(self, points: np.ndarray) -> np.ndarray:
        """From 1 on its axis to 0 at its radius, for points with two or three coordinates.

        Gas is stamped on the host by this, and `_stir` has the same law for particles on the device.
        """
        offsets, way = points - self.start[: points.shape[1]], (self.end - self.start)[: points.shape[1]]
        offsets -= np.clip(offsets @ way / max(way @ way, 1e-12), 0, 1)[:, None] * way
        return np.maximum(1 - np.sum(offsets**2, axis=1) / self.radius**2, 0) ** 2

    def stir(self, position: Vec3s, velocity: Vec3s, count: int) -> None:
        """Bring particles towards the stroke's velocity: on its axis, most of the way in a frame."""
        if self.velocity.any():
            _stir(
                position, velocity, count, self.start, self.end - self.start, self.radius, self.velocity, 3 * self.span
            )


def top_speed(strokes: tuple[Stroke, ...], space: Space) -> float:
    return max((float(np.linalg.norm(stroke.velocity)) / space.cell_size for stroke in strokes), default=0.0)


@kernel
def _stir(
    position: Vec3s, velocity: Vec3s, count: int, start: Vec3, way: Vec3, radius: float, target: Vec3, grip: float
) -> None:
    for i in range(count):
        offset = position[i] - start
        offset -= qd.math.clamp(offset.dot(way) / qd.max(way.norm_sqr(), 1e-12), 0.0, 1.0) * way
        cover = qd.max(1.0 - offset.norm_sqr() / radius**2, 0.0) ** 2
        velocity[i] = qd.math.mix(target, velocity[i], qd.exp(-grip * cover))

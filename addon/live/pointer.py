"""Where each frame's strokes come from: the mouse, a recording, or the canvas itself."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...solver.apps.live import strokes
from ...solver.apps.live.brushes import Brush, Splats
from ...solver.apps.live.wire import Message
from ...solver.scene.motion import transform
from .properties import is_canvas

# Seconds for which a canvas leaves the painting to the artist, after a stroke and after its first splat.
_PATIENCE = 4.0
_OPENING = 1.2


@dataclass(frozen=True, eq=False)
class Ray:
    """From the eye through the mouse, in the world and in metres."""

    origin: np.ndarray
    direction: np.ndarray
    facing: np.ndarray
    """The direction of the view."""


class Pointer:
    def __init__(self) -> None:
        self.has_stirred = False
        self._rays: list[Ray] = []
        self._is_down = False
        self._replay: dict[int, list[np.ndarray]] = {}
        self._replay_frames = 0
        self._stirred_at: int | None = None

    def restart(self, replay: np.ndarray, frames: int) -> None:
        """The fluid is at time zero, and these recorded strokes will act in the coming frames."""
        self.has_stirred, self._stirred_at = False, None
        self._replay, self._replay_frames = {}, frames
        for row in replay:
            self._replay.setdefault(int(row[strokes.FRAME]), []).append(row)

    def press(self, ray: Ray) -> None:
        self._rays, self._is_down = [ray], True

    def move(self, ray: Ray) -> None:
        self._rays.append(ray)

    def release(self) -> None:
        self._is_down = False

    def strokes(self, fluid: Message, scene: dict[str, Any], brush: Brush, *, opens: bool, idles: bool) -> np.ndarray:
        """Those that lead on from a frame. `opens` and `idles` say which automatic splats a canvas may add."""
        frame, fps = fluid.values["frame"], scene["fps"]
        parts = [strokes.as_rows(self._replay.get(frame, ()))]
        if self._rays and len(path := self._path(fluid, scene["domain"], brush)):
            parts.append(brush.drag(frame, fps, path))
            self.has_stirred, self._stirred_at = True, frame
        self._rays = self._rays[-1:] if self._is_down else []
        is_left_alone = self._stirred_at is None or frame - self._stirred_at > _PATIENCE * fps
        if is_canvas(scene["domain"]) and is_left_alone and frame >= self._replay_frames:
            splats = Splats(strokes.half_sides(scene["domain"]), fps)
            if frame < _OPENING * fps:
                parts += [splats.opening(brush, frame)] * opens
            elif idles:
                parts.append(splats.idle(brush, frame))
        return np.concatenate(parts)

    def _path(self, fluid: Message, domain: dict[str, Any], brush: Brush) -> np.ndarray:
        """Where the rays meet the fluid, in the domain's frame."""
        to_world, point = strokes.to_world(domain), np.zeros(3)
        if fluid.values["kind"] == "liquid":
            reach = brush.radius * float(np.linalg.norm(to_world[:3, 0]))
            if (touched := _touched(fluid.arrays["positions"], self._rays[-1], reach)) is None:
                return np.empty((0, 3))
            point = transform(np.linalg.inv(to_world), touched)
        return on_plane(self._rays, domain, point, brush.radius)


def on_plane(rays: list[Ray], domain: dict[str, Any], point: np.ndarray, margin: float) -> np.ndarray:
    """Where rays meet a canvas, or else the plane through a point that faces the view, in or near the domain."""
    to_domain, half = np.linalg.inv(strokes.to_world(domain)), strokes.half_sides(domain)
    origins = transform(to_domain, np.array([ray.origin for ray in rays]))
    directions = np.array([ray.direction for ray in rays]) @ to_domain[:3, :3].T
    normal = np.eye(3)[half.argmin()] if is_canvas(domain) else to_domain[:3, :3] @ rays[-1].facing
    with np.errstate(all="ignore"):
        path = origins + ((point - origins) @ normal / (directions @ normal))[:, None] * directions
    return path[np.all(np.abs(path) <= half + margin + 1e-6, axis=1)]


def _touched(positions: np.ndarray, ray: Ray, radius: float) -> np.ndarray | None:
    """A point just under the surface, where a brush of this radius first meets more than a few drops."""
    offsets = positions[:: len(positions) // 20_000 + 1] - ray.origin.astype(np.float32)
    along = offsets @ ray.direction.astype(np.float32)
    aside = np.cross(ray.direction, np.eye(3)[np.abs(ray.direction).argmin()])
    plane = np.column_stack([aside, np.cross(ray.direction, aside)]) / np.linalg.norm(aside)
    across = offsets @ plane.astype(np.float32)
    met = np.sort(along[(across[:, 0] ** 2 + across[:, 1] ** 2 < (0.6 * radius) ** 2) & (along > 0)])
    return ray.origin + (met[len(met) // 20] + 0.5 * radius) * ray.direction if len(met) else None

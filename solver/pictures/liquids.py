"""Liquid and points, drawn as dots with the nearest last. A surface's triangles are small enough for that."""

import numpy as np

from ..mesh.topology import area_vectors
from ..scene.frames import Points
from ..scene.motion import transform
from .camera import Camera

# The domain's liquid, and in turn those that stay apart from it.
_WATER, _OTHERS = (0.1, 0.35, 0.75), np.array([(0.85, 0.6, 0.08), (0.7, 0.08, 0.1), (0.15, 0.6, 0.2), (0.5, 0.2, 0.7)])


def draw_dots(parts: dict[str, Points], camera: Camera, cell_size: float) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's colour and nearness, which is -inf where there is nothing. The `parts` go by their kind of file.
    Other liquids show through the domain's."""
    cell = cell_size * camera.scale
    dots = [_dots(points, kind, camera, cell) for kind, points in parts.items()]
    centres, reach, shades, is_other = (np.concatenate(part) for part in zip(*dots, strict=True))
    side = int(np.ceil(0.4 * cell)) + 1
    offsets = np.indices((2 * side + 1,) * 2).reshape(2, -1).T - side
    order = np.lexsort((centres[:, 2], is_other))
    dot, offset = np.nonzero(np.linalg.norm(offsets, axis=1) < reach[order, None])
    places = np.floor(centres[order[dot], :2]).astype(int) + offsets[offset]
    shown = np.all((places >= 0) & (places < [camera.width, camera.height]), axis=1)
    (x, y), dot = places[shown].T, order[dot[shown]]
    picture, nearness = np.zeros((camera.height, camera.width, 3)), np.full((camera.height, camera.width), -np.inf)
    picture[y, x], nearness[y, x] = shades[dot], centres[dot, 2]
    return picture, nearness


def _dots(points: Points, kind: str, camera: Camera, cell: float) -> tuple[np.ndarray, ...]:
    """Their centres and radii in pixels, their colours, and whether they are of another liquid."""
    seen = transform(camera.to_screen, points.positions)
    liquid = points.attributes.get("liquid", np.zeros(len(seen))).astype(int)
    is_other = liquid > 0
    tints = np.where(is_other[:, None], _OTHERS[(liquid - 1) % len(_OTHERS)], _WATER)
    if "color_r" in points.attributes:
        tints = np.column_stack([points.attributes[f"color_{channel}"] for channel in "rgb"])
    if kind in ("whitewater", "tracers"):
        return seen, np.full(len(seen), 0.9), np.full_like(seen, 0.85), is_other
    if points.triangles is None:
        speeds = np.linalg.norm(points.velocities, axis=1, keepdims=True)
        shades = tints * (0.4 + speeds / max(speeds.max(initial=0), 1e-9))
        return seen, np.full(len(seen), 0.25 * cell + 0.5), shades, is_other
    normals = area_vectors(seen, points.triangles)
    facing, normals = points.triangles[normals[:, 2] > 0], normals[normals[:, 2] > 0]
    light = np.maximum(normals @ [-0.45, 0.6, 0.66] / np.linalg.norm(normals, axis=1), 0)[:, None]
    shades = (0.12 + 0.88 * light**2) * tints[facing[:, 0]] + 0.5 * light**40
    return seen[facing].mean(axis=1), 0.9 * np.sqrt(normals[:, 2]) + 0.7, shades, is_other[facing[:, 0]]

"""A gas's tracers, as the streaks that they leave while a shutter is open: embers in a fire, and otherwise dust."""

from collections.abc import Callable

import numpy as np

from ..scene import looks
from ..scene.frames import Points
from ..scene.motion import transform
from .camera import Camera
from .marching import SUN, Layers

# In pixels. A longer streak is cut short, and a wider speck is drawn no wider.
_LONGEST, _WIDEST = 48, 3
# Each takes thousands of dabs at most.
_AT_ONCE = 1024


def with_specks(
    draw: Callable[[np.ndarray], Layers],
    ends: np.ndarray,
    points: Points,
    camera: Camera,
    shutter: float,
    *,
    glow: bool,
) -> Layers:
    """`draw` gives the gas up to each pixel's nearness. No speck shows beyond `ends`."""
    heat = points.attributes["life"] * (0.5 + 0.5 * points.attributes["random"])
    lit = np.tile(np.multiply(looks.DUST[0], SUN / (4 * np.pi)), (len(heat), 1))
    colours = looks.EMBER_GLOW * looks.along(looks.EMBER, heat) if glow else lit
    own = np.column_stack([colours, points.velocities @ camera.to_screen[:2, :3].T])
    sums = np.zeros((7, ends.size))
    for first in range(0, len(heat), _AT_ONCE):
        pixel, point, share, nearness = _streaks(points, slice(first, first + _AT_ONCE), camera, shutter)
        share *= nearness > ends.ravel()[pixel]
        sums += [np.bincount(pixel, share * values, ends.size) for values in (1.0, nearness, *own[first + point].T)]
    total = sums[0].reshape(ends.shape)
    means = sums[1:].T.reshape(*ends.shape, -1) / np.maximum(total, 1e-12)[..., None]
    whole, before = draw(ends), draw(np.where(total > 0, means[..., 0], 1e20))
    cover, clear = np.minimum(total, 1)[..., None], 1 - before.alpha[..., None]
    seen = clear * means[..., 1:4]
    return Layers(
        whole.smoke + cover * (before.smoke + seen * (not glow) - whole.smoke),
        whole.emission + cover * (before.emission + seen * glow - whole.emission),
        whole.alpha + cover[..., 0] * (1 - whole.alpha),
        np.where(cover * clear > 0.2 * whole.alpha[..., None], means[..., 4:], whole.motion),
    )


def _streaks(points: Points, part: slice, camera: Camera, shutter: float) -> tuple[np.ndarray, ...]:
    """For each dab of that part: its pixel, its point within the part, its share of the pixel, and its nearness."""
    centres = transform(camera.to_screen, points.positions[part])
    ways = points.velocities[part] @ camera.to_screen[:3, :3].T
    radii = np.minimum(points.attributes["radius"][part] * camera.scale, _WIDEST)
    lengths = shutter * np.linalg.norm(ways[:, :2], axis=1)
    ways = ways * (shutter * _LONGEST / np.maximum(lengths, _LONGEST))[:, None]
    steps = np.minimum(lengths, _LONGEST).astype(int) + 1
    point = np.repeat(np.arange(len(steps)), steps)
    phases = (np.arange(len(point)) - (np.cumsum(steps) - steps)[point] + 0.5) / steps[point] - 0.5
    places, reach = centres[point] + phases[:, None] * ways[point], radii[point, None] + 1.0
    side = int(np.ceil(reach.max(initial=1)))
    pixels = np.floor(places[:, None, :2]).astype(int) + np.indices((2 * side + 1,) * 2).reshape(2, -1).T - side
    weights = np.clip(reach - np.linalg.norm(pixels + 0.5 - places[:, None, :2], axis=2), 0, 1)
    weights *= (np.pi * radii**2 / steps)[point, None] / weights.sum(axis=1, keepdims=True)
    shown = (weights > 0) & np.all((pixels >= 0) & (pixels < [camera.width, camera.height]), axis=2)
    dab = np.nonzero(shown)[0]
    return pixels[shown] @ [1, camera.width], point[dab], weights[shown], places[dab, 2]

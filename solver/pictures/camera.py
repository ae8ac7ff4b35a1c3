"""An orthographic camera that is upright in the world."""

from dataclasses import dataclass

import numpy as np

from ..errors import InputError
from ..scene.motion import affine, euler_matrix

# Degrees round from the front, and up from level.
_NAMED = {"front": (0.0, 0.0), "side": (90.0, 0.0), "top": (0.0, 90.0), "corner": (20.0, 25.0)}


def direction(text: str) -> np.ndarray:
    """As rows, the directions to the right, upwards and towards the viewer."""
    try:
        around, up = _NAMED.get(text.strip().lower()) or map(float, text.split(","))
        if np.isfinite([around, up]).all():
            return euler_matrix([up - 90, 0, 0]) @ euler_matrix([0, 0, -around])
    except ValueError:
        pass
    raise InputError(f"The camera '{text[:60]}' is not {', '.join(_NAMED)}, or two angles such as 30,15")


@dataclass(frozen=True)
class Camera:
    axes: np.ndarray
    to_screen: np.ndarray
    """From the world to pixels from the bottom left corner, and the nearness in the same unit."""
    width: int
    height: int

    @classmethod
    def framing(cls, axes: np.ndarray, points: np.ndarray, pixels: int, *, square: bool = False) -> "Camera":
        """With so many pixels along its longer side."""
        seen = points @ axes.T
        span, middle = np.ptp(seen, axis=0)[:2], (seen.min(axis=0) + seen.max(axis=0)) / 2
        scale = pixels / span.max()
        width, height = (pixels, pixels) if square else np.maximum(np.rint(span * scale), 1).astype(int).tolist()
        return cls(axes, affine(scale * axes, [width / 2, height / 2, 0] - scale * middle), width, height)

    @property
    def scale(self) -> float:
        """Pixels in a metre."""
        return float(np.linalg.norm(self.to_screen[0, :3]))

    @property
    def sun(self) -> np.ndarray:
        """The way to the light, which is above the viewer's left shoulder."""
        return np.array([-0.76, 0.62, 0.2]) @ self.axes

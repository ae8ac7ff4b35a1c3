"""The way into a guide's shape, on a coarse lattice round it. All in grid space. No kernels.

Fluid that went to the nearest part would overfill one letter of a word and leave the next empty. So it is drawn by the
room that is still vacant, as a charge by charges: along the gradient of φ(x) = Σ vacancy(y) / |x − y|.
"""

import math

import numpy as np

from ..mesh.distances import Distances, blurred

_MOST_POINTS = 12_000
BINS, BINS_PER_ROOT = 768, 8.0
"""Fluid outside is counted by its distance d, in bin BINS_PER_ROOT √d."""
SKIN = 1.0
"""In cells: fluid this near has arrived. Were the troughs of ripples vacant, liquid would leap across to fill them."""
# How much more fluid is drawn than there is room for, since some of it is always on its way.
_SURPLUS = 1.3


class Routes:
    def __init__(self, distances: Distances) -> None:
        self.distances, fine = distances, np.array(distances.values.shape)
        step = max(math.ceil((fine.prod() / _MOST_POINTS) ** (1 / 3)), 2)
        self.origin, self.spacing = distances.origin + (step - 1) / 2 * distances.spacing, step * distances.spacing
        self.shape = tuple((-(-fine // step)).tolist())
        owners = np.ravel_multi_index(tuple(distances.inside.T // step), self.shape)

        def summed(values: np.ndarray | None) -> np.ndarray:
            return np.bincount(owners, values, math.prod(self.shape)).reshape(self.shape) * distances.spacing**3

        # A point on the surface is half inside.
        shares = np.clip(0.5 - distances.values / distances.spacing, 0, 1)
        shares = np.pad(shares, [(0, -count % step) for count in fine]).reshape(
            np.column_stack([self.shape, [step] * 3]).ravel()
        )
        self._room = shares.sum(axis=(1, 3, 5), dtype=float) * distances.spacing**3
        self.volume, self.width = (
            float(self._room.sum()),
            float(np.ptp(distances.inside, axis=0).max() + 1) * distances.spacing,
        )
        offsets = np.meshgrid(*(np.fft.fftfreq(2 * count, 0.5 / count) for count in self.shape), indexing="ij")
        apart = np.sqrt(sum(part**2 for part in offsets) + 0.5)
        self._attraction = np.fft.rfftn(1 / apart)
        self.paces = np.zeros((*self.shape, 3))
        """The shape's own velocity in cells a frame, spread beyond it (Shepard 1968)."""
        if distances.paces.any():
            nearness = np.fft.rfftn(apart**-6.0)
            spread = [self._convolved(summed(part), nearness) for part in distances.paces.T]
            self.paces = np.stack(spread, axis=-1) / self._convolved(summed(None), nearness)[..., None]

    def plan(self, inside: np.ndarray, outside: np.ndarray, stride: float) -> tuple[np.ndarray, float, float]:
        """From the fluid's volume at each point of the lattice and in each of the BINS, which both have the SKIN: the
        direction at each point, the share that is vacant, and the distance from within which enough fluid would come.

        Gas has a `stride`, the most cells that it drifts in a frame. All of it fits, and should be equally dense. No
        pressure keeps it from gathering in the middle, so within the shape its excess repels. Since ∇²φ = −4π times
        the vacancy, it then moves by ∇φ / 4π, which evens it out within a frame and no further.
        """
        compresses = stride > 0
        within = inside.sum() - outside[: round(BINS_PER_ROOT * math.sqrt(SKIN))].sum()
        if compresses:
            inside = inside * self.volume / max(within + outside.sum(), 1e-30)
        wanting = blurred(self._room - inside.reshape(self.shape))
        directions = self._field((vacancy := np.maximum(wanting, 0.0)) + 1e-3 * self._room, 1e-30)
        if compresses:
            nearness = np.minimum(8 * blurred(self._room) / self.spacing**3, 1)[..., None]
            directions += nearness * (self._field(wanting, 4 * math.pi * stride * self.spacing**2) - directions)
        enough = int(np.searchsorted(outside.cumsum(), _SURPLUS * (self.volume - within)))
        reach = math.inf if compresses else ((enough + 1) / BINS_PER_ROOT) ** 2
        return directions, float(vacancy.sum()) / self.volume, reach

    def _field(self, charges: np.ndarray, steep: float) -> np.ndarray:
        """The gradient of φ over that which is `steep`, and at most 1 long."""
        slopes = np.stack(np.gradient(self._convolved(charges, self._attraction)), axis=-1)
        return slopes / np.maximum(np.linalg.norm(slopes, axis=-1, keepdims=True), steep)

    def _convolved(self, values: np.ndarray, spectrum: np.ndarray) -> np.ndarray:
        doubled, axes = tuple(2 * count for count in self.shape), (0, 1, 2)
        whole = np.fft.irfftn(np.fft.rfftn(values, doubled, axes) * spectrum, doubled, axes)
        return whole[: self.shape[0], : self.shape[1], : self.shape[2]]

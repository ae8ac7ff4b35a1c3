"""The waves and the foam that a tank sends out over the far sea. No kernels.

They are a height field on a wide, coarse grid, each of whose Fourier modes swings exactly as a linear wave does. Where
the grid lies over the tank, its height and rate of rise are corrected by the tank's surface, as an alpha-beta filter
tracks a target. It does nothing to the tank.
"""

import math

import numpy as np

from ...scene.frames import Points
from ...scene.motion import transform
from ...scene.tank import Tank
from ...scene.waves import frequency_of

PREFIX = "wake_"
# At most so many samples lie along the tank. The grid is so many tanks long, if the tank stays and if it travels.
_SAMPLES, _LENGTHS = 72, (3.0, 6.0)
# In tanks: the border in which waves die, since the transform wraps round.
_BORDER = 0.6
# In cells: what is lower, or thinner, is not written.
_FAINT = 0.03
_TAPER = 6
# What is left of foam outlasts the points, which stand for its larger bubbles.
_LINGERING = 2.0


class FarWake:
    """In cells and seconds. Its arrays are [y, x]."""

    def __init__(self, tank: Tank, *, travels: bool) -> None:
        self._tank, longest = tank, max(tank.space.cells[:2])
        self.spacing = math.ceil(longest / _SAMPLES)
        count = 32 * math.ceil(_LENGTHS[travels] * longest / self.spacing / 32)
        self._border = math.ceil(_BORDER * longest / self.spacing)
        self._fields = np.zeros((3, count, count), np.float32)
        """The height, how fast that rises, and the foam's area over the water's."""
        self._origin = (np.array(tank.space.cells[:2]) // self.spacing - count) // 2
        """In samples, from where the tank's corner was at first."""
        self._offset = np.zeros(2, int)
        kx, ky = np.meshgrid(*(2 * np.pi * of(count, self.spacing) for of in (np.fft.rfftfreq, np.fft.fftfreq)))
        numbers = np.hypot(kx, ky)
        self._frequencies = np.maximum(frequency_of(numbers, tank.depth, tank.gravity), 1e-6).astype(np.float32)
        self._drift = (kx * tank.current[0] + ky * tank.current[1]).astype(np.float32)
        # Neither waves as short as the samples nor ones far longer than the tank are more than the filter's error.
        too_short, too_long = 0.3 * (numbers * self.spacing / np.pi) ** 3, np.exp(-((numbers * longest / 2) ** 2))
        self._rate = math.sqrt(tank.gravity / self.spacing)
        self._damping = (self._rate * (too_short + too_long)).astype(np.float32)
        depth = np.clip(1 - np.minimum(np.arange(count), np.arange(count)[::-1]) / self._border, 0, 1) ** 2
        self._sponge = (8 * math.sqrt(tank.gravity / longest) * np.maximum(depth, depth[:, None])).astype(np.float32)

    def advance(
        self, offset: np.ndarray, seen: np.ndarray, foam: np.ndarray, trust: np.ndarray, foam_life: float, dt: float
    ) -> None:
        """The tank lies at an `offset`. Over its columns: the height that is `seen` over the sea's own or NaN, the
        foam, and from 0 to 1 how far both are to be trusted."""
        self._follow(offset)
        self._swing(dt)
        self._fields[2] *= math.exp(-dt / (_LINGERING * foam_life))
        first = offset // self.spacing - self._origin
        weights = self._averaged(trust * np.isfinite(seen))
        height, rise, own_foam = self._fields[:, first[1] :, first[0] :][:, : weights.shape[0], : weights.shape[1]]
        share = -math.expm1(-2 * self._rate * dt)
        lack = share * (self._averaged(trust * np.nan_to_num(seen)) - weights * height)
        height += lack
        rise += lack * share / (4 * dt)
        own_foam += self._averaged(trust * foam) - self._averaged(trust) * own_foam

    def _averaged(self, columns: np.ndarray) -> np.ndarray:
        before = self._offset[::-1] % self.spacing
        padded = np.pad(columns, np.column_stack([before, -(before + columns.shape) % self.spacing]))
        return padded.reshape(-1, self.spacing, padded.shape[1] // self.spacing, self.spacing).mean(axis=(1, 3))

    def _follow(self, offset: np.ndarray) -> None:
        """The grid is dragged along only once the tank nears its border, so that most of it lies behind."""
        self._offset, count = offset, self._fields.shape[1]
        low, high = offset // self.spacing, (offset + self._tank.space.cells[:2]) // self.spacing + 1
        origin = np.clip(self._origin, high + self._border - count, low - self._border)
        x, y = np.clip(origin - self._origin, -count, count).tolist()
        if x or y:
            kept = self._fields[:, max(y, 0) : count + min(y, 0), max(x, 0) : count + min(x, 0)]
            self._fields = np.pad(kept, ((0, 0), (max(-y, 0), max(y, 0)), (max(-x, 0), max(x, 0))))
        self._origin = origin

    def _swing(self, dt: float) -> None:
        drifts = bool(self._drift.any())
        modes = np.fft.rfft2(self._fields[: 2 + drifts])
        cosine, sine = np.cos(self._frequencies * np.float32(dt)), np.sin(self._frequencies * np.float32(dt))
        height, rise = modes[:2] * np.exp(self._damping * np.float32(-dt))
        modes[0] = cosine * height + sine / self._frequencies * rise
        modes[1] = cosine * rise - sine * self._frequencies * height
        if drifts:
            modes *= np.exp(self._drift * np.complex64(-1j * dt))
        self._fields[: len(modes)] = np.fft.irfft2(modes, self._fields.shape[1:])
        self._fields *= np.exp(self._sponge * np.float32(-dt))

    def shown(self) -> tuple[np.ndarray, np.ndarray]:
        """The part that is not calm, which fades to nothing at its edge; and its first sample's place in the grid."""
        is_seen = (np.abs(self._fields[0]) > _FAINT) | (self._fields[2] > _FAINT)
        used = [np.flatnonzero(is_seen.any(axis=axis)) if is_seen.any() else np.zeros(1, int) for axis in range(2)]
        x, y = (slice(max(part[0] - _TAPER, 0), part[-1] + _TAPER + 1) for part in used)
        fields = self._fields[:, y, x].copy()
        for axis in (1, 2):
            steps = np.arange(fields.shape[axis])
            fields *= np.expand_dims(np.clip(np.minimum(steps, steps[::-1]) / _TAPER, 0, 1), 2 - axis)
        fields[2] = -np.expm1(-np.maximum(fields[2], 0))
        return fields, (self._origin + [x.start, y.start] + 0.5) * self.spacing - self._offset

    def points(self, fields: np.ndarray, corner: np.ndarray) -> Points:
        """What is `shown`, in world space and row by row. Its `height` is that over the sea's own waves."""
        space, (y, x) = self._tank.space, np.indices(fields.shape[1:], np.float32).reshape(2, -1)
        positions = transform(space.to_world, np.column_stack([x, y, 0 * x]) * self.spacing + [*corner, 0])
        velocities = np.zeros_like(positions)
        heights, velocities[:, 2] = space.cell_size * fields[:2].reshape(2, -1)
        positions[:, 2] = self._tank.sea.level + heights
        return Points(positions, velocities, attributes={"height": heights, "foam": fields[2].ravel(), "column": x})

    def save(self) -> dict[str, np.ndarray]:
        return {f"{PREFIX}fields": self._fields.copy(), f"{PREFIX}origin": self._origin}

    def load(self, state: dict[str, np.ndarray]) -> None:
        """One from a tank that travelled is lost in one that stays, and the other way round."""
        if state.get(f"{PREFIX}fields", self._origin).shape == self._fields.shape:
            self._fields, self._origin = state[f"{PREFIX}fields"].copy(), state[f"{PREFIX}origin"]

"""Telling a real spin from the whirl between two keys that wrap at 180 degrees, or whose quaternions differ in sign."""

from dataclasses import dataclass

import numpy as np

_WILD = 2
"""How many times longer a detour is than the short way and than the frames beside it, at the least."""
_ALIKE = 0.75
"""Two frames' motions are alike if they differ by less than this share of the longer."""
_AT_REST = 1e-6


@dataclass(frozen=True)
class Travel:
    """How some points move in one frame. A rotation is one point, in radians."""

    chord: np.ndarray
    """For each, the short way from the frame's start to its end."""
    length: np.ndarray
    """Of the way that it takes."""

    @classmethod
    def through(cls, places: list[np.ndarray]) -> "Travel":
        return cls(places[-1] - places[0], np.linalg.norm(np.diff(places, axis=0), axis=2).sum(axis=0))

    @property
    def reach(self) -> np.ndarray:
        return np.linalg.norm(self.chord, axis=1)

    def is_roundabout(self, slack: float) -> np.ndarray:
        return self.length > _WILD * self.reach + slack

    def continues(self, neighbours: list["Travel"], slack: float) -> np.ndarray:
        """For each point, whether its short way is much like that of the frame before or after."""
        alike = [
            np.linalg.norm(self.chord - other.chord, axis=1) <= _ALIKE * np.maximum(self.reach, other.reach) + slack
            for other in neighbours
        ]
        return np.any(alike, axis=0)

    def is_detour(self, neighbours: list["Travel"], slack: float) -> np.ndarray:
        """For each point, whether it goes far out of its way in this frame alone, amid a motion that is smooth."""
        found = self.is_roundabout(slack) & self.continues(neighbours, slack)
        for other in neighbours:
            found &= (self.length > _WILD * other.length) & ~other.is_roundabout(slack)
        # A whole turn from rest to rest was keyed on purpose.
        return found & np.any([other.reach > _AT_REST for other in neighbours], axis=0)

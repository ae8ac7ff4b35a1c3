"""Settings over time."""

from dataclasses import fields, replace
from typing import Any

import numpy as np

from .motion import locate


class Keyed:
    """A table's values at any frame. Between keys `enabled` holds and the others change linearly."""

    def __init__(self, settings: Any, keys: tuple[Any, ...]) -> None:
        self.settings = settings
        ordered = sorted(keys, key=lambda key: key.frame)
        self._curves: dict[str, tuple[np.ndarray, np.ndarray]] = {}
        for name in (field.name for field in fields(keys[0])) if keys else ():
            if given := [key for key in ordered if getattr(key, name) is not None]:
                frames, values = [key.frame for key in given], [getattr(key, name) for key in given]
                self._curves[name] = np.array(frames), np.array(values, float)

    def is_keyed(self, name: str) -> bool:
        return name in self._curves

    def value(self, name: str, frame: float) -> np.ndarray:
        """A number or a vector of the settings, at a frame."""
        if name not in self._curves:
            return np.array(getattr(self.settings, name))
        frames, values = self._curves[name]
        before, after, share = locate(frames, frame)
        return values[before] + share * (values[after] - values[before])

    def at(self, frame: float) -> Any:
        """The settings with their values at a frame, and no keys. Ask `enabled` about that one."""
        values = {name: self.value(name, frame).tolist() for name in self._curves if name not in ("frame", "enabled")}
        plain = {name: tuple(value) if isinstance(value, list) else value for name, value in values.items()}
        return replace(self.settings, keys=(), **plain) if self._curves else self.settings

    def ever_nonzero(self, name: str) -> bool:
        return self.largest(name) > 0

    def largest(self, name: str) -> float:
        """The greatest magnitude that a number or a vector ever has."""
        values = self._curves[name][1] if name in self._curves else np.array([getattr(self.settings, name)], float)
        return float(np.linalg.norm(values.reshape(len(values), -1), axis=1).max())

    def enabled(self, frame: int) -> bool:
        """Before its first key an object is as its own `enabled` says."""
        frames, values = self._curves.get("enabled", ([], []))
        passed = np.searchsorted(frames, frame, side="right")
        return bool(values[passed - 1]) if passed else self.settings.enabled

    def enabled_within(self, first: int, last: int) -> int | None:
        """The first of these frames on which the object is enabled."""
        changes = (int(frame) for frame in self._curves.get("enabled", [[]])[0] if first < frame <= last)
        return next((frame for frame in (first, *changes) if self.enabled(frame)), None)


def values_of(table: Any, name: str) -> list[Any]:
    """Those of its keys, or else its own."""
    return [value for key in table.keys if (value := getattr(key, name, None)) is not None] or [getattr(table, name)]


def ever(table: Any, name: str) -> bool:
    """Whether a number or a vector is other than zero at any time."""
    return bool(np.any(values_of(table, name)))

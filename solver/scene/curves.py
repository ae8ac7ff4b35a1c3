"""A guide over time: a shape, or lines that may move."""

from pathlib import Path

import numpy as np

from ..errors import InputError
from . import recording
from .frames import GuideInput, Lines
from .motion import transform
from .object_settings import Guide
from .shapes import Mesh
from .track import Track


def checked_lines(name: str, arrays: dict[str, np.ndarray]) -> Lines:
    try:
        lines = Lines(*(np.asarray(arrays[key], float) for key in ("points", "radii", "tilts", "numbers", "up")))
    except KeyError as error:
        raise InputError(f"{name} has a curve with no {error}") from error
    count = len(lines.points)
    shapes = [part.shape for part in vars(lines).values()]
    if shapes != [(count, 3), *[(count,)] * 3, (3,)] or not all(
        np.isfinite(part).all() for part in vars(lines).values()
    ):
        raise InputError(f"{name} has a curve that is damaged")
    return lines


class GuideTrack(Track):
    def __init__(self, name: str, settings: Guide, folder: Path, mesh: Mesh | None) -> None:
        super().__init__(name, settings, folder, mesh)
        self._files = recording.frame_files(self._source, "curve") if isinstance(self._source, Path) else {}

    def input(self, start: int, end: int, *, held: bool) -> GuideInput:
        now, is_curve = self.at((start + end) / 2), self.settings.type == "curve"
        lines = (self.lines(start), self.lines(start + (not held))) if is_curve else None
        return GuideInput(self.name, self.mesh(start, held=held), self.enabled(start) and now.strength > 0, now, lines)

    def lines(self, frame: int) -> Lines:
        """In world space."""
        settings, matrix = self.settings, self._placement(frame)
        if self._files:
            since = max((own for own in self._files if own <= frame), default=min(self._files))
            own = checked_lines(self.name, recording.read_all(self._files[since]))
        else:
            order = np.arange(len(settings.points) + settings.closed) % max(len(settings.points), 1)
            radii, tilts = settings.radii or np.ones(len(order)), settings.tilts or np.zeros(len(order))
            points = np.reshape(settings.points, (-1, 3))[order]
            own = Lines(points, np.take(radii, order), np.radians(np.take(tilts, order)), 0 * order, np.eye(3)[2])
        return Lines(transform(matrix, own.points), own.radii, own.tilts, own.numbers, matrix[:3, :3] @ own.up)

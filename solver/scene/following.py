"""A domain that follows an object.

Empty space is free, so the grid stands still and holds the box's whole way, and fluid keeps its place in the world.
The box's open sides go with it, and remove the fluid that they pass. Its closed sides stand at the ends of its way.
A sea's tank is full, so it moves instead, by whole cells (objects.py).
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..errors import InputError
from .limits import flat_axis, resolution_of
from .motion import euler_matrix, transform
from .settings import MAX_RESOLUTION, Domain
from .space import Space
from .track import Track
from .walls import resolve_walls


def way_of(domain: Domain, tracks: Sequence[Track], frames: range) -> np.ndarray:
    """For each frame, how far the object that a domain follows has come."""
    track = next((track for track in tracks if track.settings.name == domain.follow), None)
    if track is None:
        names = ", ".join(repr(one.settings.name) for one in tracks if one.settings.name) or "none has one"
        raise InputError(f"domain.follow = {domain.follow!r} is the name of no object: {names}")
    centres = [track.centre(frame) for frame in frames]
    known = [number for number, centre in enumerate(centres) if centre is not None]
    if not known:
        raise InputError(f"The domain cannot follow {track.name}, which has no shape")
    places = np.array([centres[number] for number in known])
    return np.column_stack([np.interp(range(len(frames)), known, part) for part in places.T]) - places[0]


class Following:
    def __init__(self, domain: Domain, way: np.ndarray, frames: range) -> None:
        self._first, self._given, turn = frames.start, Space.of(domain), euler_matrix(domain.rotation)
        size, cell = np.subtract(domain.max, domain.min), self._given.cell_size
        along = way @ turn
        if domain.solver == "gas" and (flat := flat_axis(size.tolist(), resolution_of(vars(domain)))) is not None:
            along[:, flat] = 0
        self._way = along @ turn.T
        below, above = (cell * np.ceil(reach.max(axis=0) / cell - 1e-3) for reach in (-along, along))
        centre, half = np.add(domain.min, domain.max) / 2 + turn @ (above - below) / 2, (size + below + above) / 2
        if (cells := 2 * half.max() / cell) > MAX_RESOLUTION:
            raise InputError(
                f"The domain's way with {domain.follow!r} is {cells:,.0f} cells long, over the limit of "
                f"{MAX_RESOLUTION:,}. Lower the resolution, or cut the shot in two"
            )
        corners = {"min": tuple((centre - half).tolist()), "max": tuple((centre + half).tolist())}
        self.domain = replace(domain, **corners, cell_size=cell, follow="")  # type: ignore[arg-type]
        """The one that stands still."""
        self._space, kinds = Space.of(self.domain), resolve_walls(domain)
        self._is_open = np.array([kinds[name] == "open" for name in self._space.side_names]).reshape(3, 2).T

    def window(self, frame: int) -> np.ndarray:
        """The box's lowest and highest corner at a frame, in grid space. Sides that stay are far away."""
        corners = transform(self._given.to_world, np.array([np.zeros(3), self._given.extent]))
        moved = transform(self._space.to_grid, corners + self._way[min(frame - self._first, len(self._way) - 1)])
        return np.where(self._is_open, moved, [[-1e9], [1e9]])

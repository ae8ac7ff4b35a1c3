"""The way of a domain that is animated, or that follows an object."""

from typing import Any

import bpy
import numpy as np

from ..model import members
from ..model.tables import keys_of
from .box import Box, domain_box
from .timeline import Timeline


class Way:
    """The solver's box only moves along, so the job gets a region that goes this way, and the domain follows that."""

    def __init__(self, timeline: Timeline, domain: bpy.types.Object, box: Box) -> None:
        """The timeline is at the first frame."""
        self._timeline, self._domain, self._box = timeline, domain, box
        self.followed: bpy.types.Object | None = domain.spindrift.domain.follow
        self._start, self._changes_shape = self._place(), False
        self._shifts: dict[int, np.ndarray] = {}

    def depends_on_time(self) -> bool:
        """Valid once the timeline has moved on."""
        return self._timeline.is_scripted() or (self.followed or self._domain).session_uid in self._timeline.updated

    def add(self, frame: int) -> None:
        self._shifts[frame] = self._place() - self._start

    @property
    def moves(self) -> bool:
        return any(np.abs(shift).max() > 1e-4 * self._box.size.max() for shift in self._shifts.values())

    def swept(self) -> Box:
        """The box round the whole way."""
        along = np.array(list(self._shifts.values())) @ self._box.axes
        middle = (along.min(axis=0) + along.max(axis=0)) / 2
        return Box(self._box.centre + self._box.axes @ middle, self._box.size + np.ptp(along, axis=0), self._box.axes)

    def close(self, job: dict[str, Any], warnings: list[str]) -> None:
        if self._changes_shape:
            warnings.append(
                f"{members.label(self._domain)} keeps the size and the rotation that it has on the first frame"
            )
        if self.moves:
            keys = keys_of({frame: {"position": shift.tolist()} for frame, shift in self._shifts.items()})
            job["domain"]["follow"] = name = f"The way of {self._domain.name}"
            job["region"].append(
                {"name": name, "box": {key: job["domain"][key] for key in ("min", "max")}, "keys": keys}
            )

    def _place(self) -> np.ndarray:
        depsgraph, scale = self._timeline.depsgraph, members.metres_per_unit(self._timeline.scene)
        if self.followed:
            return np.array(self.followed.evaluated_get(depsgraph).matrix_world.translation) * scale
        now = domain_box(self._domain, depsgraph, scale)
        if not self._box.matches(Box(self._box.centre, now.size, now.axes)):
            self._changes_shape = True
        return now.centre

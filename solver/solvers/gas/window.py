"""The part of the box that the coarse air spans: round the gas and the colliders that move, with room to spare.

Its cells are as wide as keeps their number small, so they do not depend on the empty rest of the box. All else here is
in fine cells. No kernels.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...grid import boxes
from ...grid.layout import BORDER
from ...scene.motion import affine

# The least width of a coarse cell, and the most cells that the coarse grid has with its border.
_FINEST, _MOST_CELLS = 4, 40**3
# In coarse cells. A narrower collider would come and go as it passes their corners.
_NARROWEST = 2.0
# The room to spare on each side, as a share of the longest.
_SPARE = 0.5


def coarseness(cells: np.ndarray) -> int:
    """The width of a coarse cell, for a box of so many fine ones."""
    width = _FINEST
    while (-(-cells // width) + 2 * BORDER).prod() > _MOST_CELLS:
        width += 1
    return width


@dataclass(frozen=True, eq=False)
class Window:
    box: np.ndarray
    """Its first cell, and the one after its last."""

    @classmethod
    def of_box(cls, cells: np.ndarray) -> "Window":
        return cls(np.array([0 * cells, cells]))

    @classmethod
    def round(cls, needed: np.ndarray, cells: np.ndarray) -> "Window":
        """All of the box, if its cells would be no wider."""
        spare = np.array([[-1], [1]]) * max(int(_SPARE * np.ptp(needed, axis=0).max()), 4 * _FINEST)
        own, whole = cls(np.clip(needed + spare, 0, cells)), cls.of_box(cells)
        return whole if whole.width <= own.width else own

    @cached_property
    def width(self) -> int:
        return coarseness(self.box[1] - self.box[0])

    @property
    def extent(self) -> np.ndarray:
        """In coarse cells, as is `cells`."""
        return (self.box[1] - self.box[0]) / self.width

    @property
    def cells(self) -> np.ndarray:
        return np.ceil(self.extent).astype(int)

    @property
    def to_coarse(self) -> np.ndarray:
        return affine(np.eye(3) / self.width, -self.box[0] / self.width)

    def holds(self, box: np.ndarray) -> bool:
        return bool((box[0] >= self.box[0]).all() and (box[1] <= self.box[1]).all())

    def resolves(self, width: float) -> bool:
        return width >= _NARROWEST * self.width

    def inland_sides(self, cells: np.ndarray) -> np.ndarray:
        """Which of its six sides are not the box's."""
        return np.column_stack([self.box[0] > 0, self.box[1] < cells]).ravel()

    def resampled(self, state: dict[str, np.ndarray], other: "Window") -> dict[str, np.ndarray]:
        """A saved flow (fields.py) for another window, with each face's velocity from the nearest one here."""
        stored, theirs = self.cells + 2 * BORDER, np.indices(tuple(other.cells + 1)).reshape(3, -1).T
        velocities, flow = np.zeros((stored.prod(), 3)), np.zeros((len(theirs), state["flow"].shape[1]))
        velocities[state["cells"]] = state["flow"][:, :3] * self.width / other.width
        for axis, middle in enumerate(0.5 - np.eye(3) / 2):
            places = (other.box[0] + other.width * (theirs + middle) - self.box[0]) / self.width - middle
            nearest = np.clip(np.rint(places).astype(int) + BORDER, 0, stored - 1)
            flow[:, axis] = velocities[boxes.keys_of(nearest, stored), axis]
        return {"cells": boxes.keys_of(theirs + BORDER, other.cells + 2 * BORDER), "flow": flow}


def needed_box(gas: np.ndarray, ways: list[tuple[np.ndarray, float]], cells: np.ndarray) -> np.ndarray | None:
    """The box round the gas and those colliders that a window round it can show, or None if there are none.

    `ways` are each moving collider's places in the frame, and its width. The widest are taken first.
    """
    needed = None
    for places, width in sorted(ways, key=lambda way: -way[1]):
        own = np.clip([np.floor(places.min(axis=0)), np.ceil(places.max(axis=0))], 0, cells).astype(int)
        parts = np.array([own, *([needed] if needed is not None else [gas] if np.ptp(gas, axis=0).all() else [])])
        joined = np.array([parts[:, 0].min(axis=0), parts[:, 1].max(axis=0)])
        needed = joined if Window.round(joined, cells).resolves(width) else needed
    return needed

"""Which closed shells of a collider are solid, and which are containers."""

from collections.abc import Callable

import numpy as np

from .bodies import Body, Samples, enclosed_shares
from .topology import area_vectors

CONTAINS = 0.9


class Interior:
    """Decides at the start, and keeps to that when the mesh is rebuilt: a shell takes after the most similar."""

    def __init__(self, shells: np.ndarray | None = None) -> None:
        self.shells = np.empty((0, 7)) if shells is None else shells
        """Each shell's bounding box at the end of the latest frame, and its sign."""
        self._signs = np.empty(0, int)
        self._body: Body | None = None

    def signs(self, body: Body, setting: str, emitters: Callable[[], list[Samples]]) -> np.ndarray:
        """For each closed triangle 1 if a solid is behind it, -1 if one is in front, and else 0."""
        if setting == "solid" or not len(body.shells.triangles):
            return np.ones(len(body.shells.triangles), int)
        if body.unchanged_from(self._body):
            return self._signs
        _, first, shell = np.unique(body.shells.shell, return_index=True, return_inverse=True)
        if self._body is None or body.shells is not self._body.shells:
            if len(self.shells):
                boxes = _boxes(body, shell, 0.0)
                odd = self.shells[:, 6] != 1
                self._signs = np.ones(len(boxes), int)
                if odd.any():
                    alike = [np.abs(self.shells[:, :6] - box).sum(axis=1).argmin() for box in boxes]
                    self._signs = self.shells[alike, 6].astype(int)
            else:
                hollow = np.full(len(first), setting == "container")
                for samples in emitters():
                    hollow |= enclosed_shares(body, samples)[first] >= CONTAINS
                self._signs = _with_walls(body, shell, hollow)
            self._signs = self._signs[shell]
        self._body = body
        if not len(self.shells) or (self._signs != 1).any():
            self.shells = np.column_stack([_boxes(body, shell, 1.0), self._signs[first]])
        return self._signs


def _boxes(body: Body, shell: np.ndarray, phase: float) -> np.ndarray:
    corners = body.at(phase)[body.shells.triangles]
    boxes = np.full((shell.max() + 1, 6), np.inf)
    np.minimum.at(boxes, shell, np.hstack([corners.min(axis=1), -corners.max(axis=1)]))
    return boxes


def _with_walls(body: Body, shell: np.ndarray, hollow: np.ndarray) -> np.ndarray:
    """Signs by shell. Two containers, one just inside the other, are the faces of one wall, which is solid."""
    vertices, triangles = body.at(0.0), body.shells.triangles
    volumes = np.bincount(shell, np.einsum("ij,ij->i", area_vectors(vertices, triangles), vertices[triangles[:, 0]]))
    boxes = _boxes(body, shell, 0.0)
    signs = np.where(hollow, 0, 1)
    for inner in sorted(np.flatnonzero(hollow), key=volumes.__getitem__):
        around = (signs == 0) & (boxes < boxes[inner]).all(axis=1) & (volumes < 3 * volumes[inner])
        if signs[inner] == 0 and around.any():
            signs[inner], signs[np.where(around, volumes, np.inf).argmin()] = -1, 1
    return signs

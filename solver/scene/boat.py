"""A boat's hull, for whoever has none."""

import numpy as np

_RIBS = 13


def hull(length: float, *, has_deck: bool = True) -> tuple[np.ndarray, np.ndarray]:
    """The vertices and triangles of a speedboat that points along x, with its water line at z = 0."""
    along = np.linspace(0, 1, _RIBS)
    bow = np.clip(2 * along - 1, 0, 1)
    beam, keel = 0.2 * (1 - bow**2.5) + 0.002, -0.075 + 0.19 * bow**3.5
    chine, sheer = keel + 0.055 * (1 - bow**4), 0.12 + 0.02 * along
    ribs = [(-beam, sheer), (-0.88 * beam, chine), (0 * beam, keel), (0.88 * beam, chine), (beam, sheer)]
    vertices = np.array([np.column_stack([along - 0.5, y, z]) for y, z in ribs]).swapaxes(0, 1).reshape(-1, 3)
    edges = [(5 * rib + k, 5 * rib + (k + 1) % 5) for rib in range(_RIBS - 1) for k in range(4 + has_deck)]
    triangles = [one for a, b in edges for one in ((a, b + 5, b), (a, a + 5, b + 5))]
    last = 5 * (_RIBS - 1)
    ends = [one for k in (1, 2, 3) for one in ((0, k, k + 1), (last, last + k + 1, last + k))]
    return length * vertices, np.array(triangles + ends)

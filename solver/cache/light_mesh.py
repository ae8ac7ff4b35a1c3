"""A light version of a surface, for scrubbing: vertices that share a box become one (Rossignac and Borrel 1993)."""

import numpy as np

from ..scene.frames import Points
from ..scene.limits import LIGHT_VERTICES


def coarsened(surface: Points, cell_size: float) -> Points:
    assert surface.triangles is not None
    if len(surface.positions) < 2 * LIGHT_VERTICES:
        return surface
    # A box one cell wide holds about four vertices.
    size = cell_size * np.sqrt(len(surface.positions) / (4 * LIGHT_VERTICES))
    columns = np.ascontiguousarray(surface.positions.T)
    keys = np.zeros(len(surface.positions), np.int64)
    for column in columns:
        keys = keys << 20 | ((column - column.min()) * np.float32(1 / size)).astype(np.int64)
    _, first, box, members = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
    a, b, c = (box.astype(np.int32)[corner] for corner in surface.triangles.T)
    proper = (a != b) & (b != c) & (c != a)
    positions = np.column_stack([np.bincount(box, column) / members for column in columns])
    attributes = {name: values[first] for name, values in surface.attributes.items()}
    return Points(positions, surface.velocities[first], np.column_stack([a[proper], b[proper], c[proper]]), attributes)

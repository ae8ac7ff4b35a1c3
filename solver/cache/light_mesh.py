"""A light version of a surface, for scrubbing: vertices that share a box become one (Rossignac and Borrel 1993)."""

import numpy as np

from ..scene.frames import Points
from ..scene.limits import LIGHT_VERTICES
from ..scene.polygons import proper

_AT_ONCE = 32_768


def coarsened(surface: Points, cell_size: float) -> Points:
    assert surface.triangles is not None
    if len(surface.positions) < 2 * LIGHT_VERTICES:
        return surface
    # A box one cell wide holds about four vertices.
    size = cell_size * np.sqrt(len(surface.positions) / (4 * LIGHT_VERTICES))
    keys = np.zeros(len(surface.positions), np.int64)
    for column in surface.positions.T:
        keys <<= 20
        keys |= ((column - column.min()) * np.float32(1 / size)).astype(np.int32)
    if "liquid" in surface.attributes:
        keys = keys << 4 | surface.attributes["liquid"].astype(np.int64)
    if "outline" in surface.attributes:
        # The far sea is joined to these.
        kept = np.flatnonzero(surface.attributes["outline"])
        keys[kept] = -1 - kept
    box = np.searchsorted(np.unique(keys), keys)
    members = np.bincount(box)
    some = np.empty(len(members), int)
    some[box] = np.arange(len(box))
    positions = np.column_stack([np.bincount(box, column) / members for column in surface.positions.T])
    parts = np.split(surface.triangles, range(_AT_ONCE, len(surface.triangles), _AT_ONCE))
    merged = (box[part] for part in parts)
    triangles = np.vstack([part[proper(part)] for part in merged], dtype=np.int32)
    attributes = {name: values[some] for name, values in surface.attributes.items()}
    return Points(positions, surface.velocities[some], triangles, attributes)

"""Lattices of points within the cells, on which emitters and outflows are laid out. Liquid's has two to a cell."""

import numpy as np

from . import columns
from .bodies import Body


def covered(
    body: Body,
    phase: float,
    extent: np.ndarray,
    sheet_layers: int,
    per_cell: np.ndarray | int = 2,
    *,
    surface: bool = False,
) -> np.ndarray:
    """The lattice points (n×3) in the domain that a body, or its surface, covers. A sheet is `sheet_layers` thick.

    A body that slips between the points is taken as a sheet, and one that is still too small gets the nearest.
    """
    vertices = per_cell * body.at(phase) - 0.5
    limit = np.ceil(per_cell * extent - 0.5)
    if not len(vertices):
        return np.empty((0, 3), np.int32)
    low = np.clip(np.floor(vertices.min(axis=0)) - sheet_layers, 0, limit).astype(np.int32)
    shape = np.clip(np.ceil(vertices.max(axis=0)) + sheet_layers + 1, 0, limit).astype(np.int32) - low
    if shape.min() <= 0:
        return np.empty((0, 3), np.int32)
    marked = columns.inside(vertices - low, body.shells.triangles[: 0 if surface else None], shape)
    marked |= columns.near_surface(
        vertices - low, body.shells.sheets if marked.any() else body.surface, shape, sheet_layers
    )
    if not marked.any():
        nearest = np.unique(np.rint(vertices), axis=0)
        return nearest[np.all((nearest >= 0) & (nearest < limit), axis=1)].astype(np.int32)
    # In the order of the grid's cells, x fastest.
    return np.argwhere(marked.T)[:, ::-1].astype(np.int32) + low

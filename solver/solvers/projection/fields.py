"""The liquid's scratch on the grid. Nothing here outlives a substep, except the pressure and where the air was."""

from dataclasses import dataclass

import quadrants as qd

from ...grid.layout import Grid
from ...grid.scan import CellList, make_list
from ...runtime.kernels import Floats, Ints, Vec2, Vec2s, Vec4, Vec4s, zeros

VELOCITY, CHANGE, SHIFT, KNOWN = range(4)
BARELY_FULL = 0.6
"""The fill of a cell that counts as liquid though it lacks the particles. At exactly a half the surface would pass
through its centre, and the least pressure would shoot a jet out of it."""


@dataclass(frozen=True)
class Fields:
    active: CellList
    """The cells that own a face of a cell with any fill."""
    volume: Floats
    """The particles' tent-weighted volume round each cell's centre."""
    fill: Floats
    """That volume over the cell's capacity."""
    bearing: Floats
    """The fill, less the cells that are coming away from a wall and so bear no pressure."""
    air: Ints
    """NO_AIR, or in cells that bear no pressure AIR, VACUUM or the number of a pocket."""
    pressure: Floats
    correction: Floats
    """The potential whose gradient moves particles back to an even density."""
    momentum: Vec2s
    """Over faces: the particles' weighted velocity, and their weight."""
    velocity: Floats
    """Over faces, after forces and before pressure."""
    faces: Vec4s
    """What the particles read: the new VELOCITY, its CHANGE in this substep, the SHIFT that evens out the density,
    and 1 where these are KNOWN. Side by side, so that one interpolation serves all four."""


def make_fields(grid: Grid) -> Fields:
    cells = [zeros(element, grid.size) for element in (qd.f32, qd.f32, qd.f32, qd.i32, qd.f32, qd.f32)]
    faces = [zeros(element, 3 * grid.size) for element in (Vec2, qd.f32, Vec4)]
    return Fields(make_list(grid.size), *cells, *faces)

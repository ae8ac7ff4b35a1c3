"""The liquid's scratch on the grid. Nothing here outlives a substep, except the pressure and where the air was."""

from dataclasses import dataclass

import quadrants as qd

from ...grid.scan import CellList, make_cell_list
from ...grid.tiling import Tiling
from ...runtime.kernels import Floats, Ints, Vec2, Vec2s, Vec3, Vec3s, Vec4, Vec4s

VELOCITY, CHANGE, SHIFT, KNOWN = range(4)
BARELY_FULL = 0.6
"""The fill of a cell that counts as liquid though it lacks the particles. At exactly a half the surface would pass
through its centre, and the least pressure would shoot a jet out of it."""


@dataclass(frozen=True)
class Fields:
    active: CellList
    """The cells that own a face of a cell with any fill."""
    nearby_fill: Floats
    """What that list is made from: the most of any cell whose face this one owns."""
    volume: Floats
    """The particles' tent-weighted volume round each cell's centre."""
    raw_fill: Floats
    """That volume over the cell's capacity."""
    fill: Floats
    """The same, with the gaps closed that are only chance."""
    liquid_mask: Floats
    """The fill, less the cells that are coming away from a wall and so bear no pressure."""
    air: Ints
    """NO_AIR, or in cells that bear no pressure AIR, VACUUM or the number of a pocket."""
    pressure: Floats
    correction: Floats
    """The potential whose gradient moves particles back to an even density."""
    spread: Floats
    """Where there are particles: the kinematic viscosity times the substep, in square cells."""
    momentum: Vec2s
    """Over faces: the particles' weighted velocity, and their weight."""
    velocity: Floats
    """Over faces, after gravity and before pressure. It is the projection's own: that may build it again, and particles
    do not get what others add to it. Forces act on the particles (forces/fields.py)."""
    faces: Vec4s
    """What the particles read: the new VELOCITY, its CHANGE in this substep, the SHIFT that evens out the density,
    and 1 where these are KNOWN. Side by side, so that one interpolation serves all four."""
    bend: Vec3s
    """The second-order term of the midpoint rule: how the new velocity changes from a cell's centre to halfway along
    its path in this substep."""


def make_fields(tiling: Tiling) -> Fields:
    return Fields(
        active=make_cell_list(tiling),
        **{
            name: tiling.array(qd.f32)
            for name in ("nearby_fill", "volume", "raw_fill", "fill", "liquid_mask", "correction", "spread")
        },
        air=tiling.array(qd.i32, kept=True),
        pressure=tiling.array(qd.f32, kept=True),
        momentum=tiling.array(Vec2, 3),
        velocity=tiling.array(qd.f32, 3),
        faces=tiling.array(Vec4, 3),
        bend=tiling.array(Vec3),
    )

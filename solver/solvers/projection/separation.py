"""Where liquid comes away from a wall that pulls on it.

The atmosphere presses liquid against walls, which is how a siphon and a syringe work. So it parts only where air lies
beside it to take its place, or where the pull passes the atmosphere's. The domain's top lets air in everywhere.
"""

import quadrants as qd

from ...colliders.cut_cells import carried
from ...colliders.face_fractions import FaceFractions
from ...grid.layout import Grid, beside, cell_of, corner_offset, counts, face_of
from ...grid.runs import Runs, count, span
from ...grid.union_find import AIR
from ...linear.poisson import FULL
from ...runtime.kernels import Floats, Ints, Vec3, func, kernel
from ...runtime.tally import Tally, note
from .air import VACUUM
from .fields import Fields

# A cell that is fuller than this is not coming away from anything.
CROWDED = 1.15
# The spread from which viscosity holds liquid on a wall, and air cannot creep under it within a substep.
CLINGING = 0.5
SEPARATED = 0.99 * FULL
"""The `liquid_mask` of a cell that counts as air."""
RELEASED, TORN = range(2)


@func
def _under_top(grid: Grid, fractions: FaceFractions, cell: int, delta_v: Vec3) -> bool:
    """Whether a cell touches a wall of the domain that gravity pulls away from."""
    place, found = cell_of(grid, cell), False
    for face in range(6):
        step, outwards = corner_offset(1 << (face >> 1)), 2 * (face & 1) - 1
        outermost = place.dot(step) == (face & 1) * (counts(grid).dot(step) - 1)
        if (
            outermost
            and -outwards * delta_v.dot(step) > 0.5 * delta_v.norm()
            and carried(fractions.side[cell], outwards * step)
        ):
            found = True
    return found


@func
def _air_and_pull(grid: Grid, fields: Fields, aperture: Floats, air_pressure: Floats, cell: int) -> tuple[int, float]:
    """The air beside a cell that has the highest pressure, or VACUUM; and how fast pressure rises away from the wall.

    At the mouth of a pipe it rises only along the wall. Air that got in there would run up the whole pipe.
    """
    air, highest, rise, length = VACUUM, -1e30, 0.0, 0.0
    for axis in range(3):
        away = aperture[face_of(grid, cell, axis, 1)] - aperture[face_of(grid, cell, axis, 0)]
        length += away * away
        for high in range(2):
            other = beside(grid, cell, axis, 2 * high - 1)
            pressure = fields.pressure[other]
            if aperture[face_of(grid, cell, axis, high)] > 0.0 and fields.fill[other] < FULL:
                theirs = qd.max(fields.air[other], AIR)
                pressure = air_pressure[theirs]
                if pressure > highest:
                    air, highest = theirs, pressure
            rise += qd.max((2 * high - 1) * away, 0.0) * (pressure - fields.pressure[cell])
    return air, rise * qd.rsqrt(length + 1e-6)


@kernel
def separate(
    grid: Grid,
    fluid: Runs,
    fields: Fields,
    fractions: FaceFractions,
    root: Ints,
    air_pressure: Floats,
    delta_v: Vec3,
    suction: float,
    vacuum: float,
    tally: Tally,
) -> None:
    """Count as air the cells that part from a wall. Notes how many are RELEASED, and of those TORN into a vacuum."""
    released, torn = 0, 0
    for run in range(count(fluid)):
        first, last = span(fluid, run)
        for cell in range(first, last):
            narrowest = 1.0
            for axis, high in qd.static(qd.ndrange(3, 2)):
                narrowest = qd.min(narrowest, fractions.aperture[face_of(grid, cell, axis, high)])
            if narrowest < 0.5 and root[cell] == AIR and fields.fill[cell] < CROWDED and fields.spread[cell] < CLINGING:
                air, pull = _air_and_pull(grid, fields, fractions.aperture, air_pressure, cell)
                air = qd.select(pull > suction, air, VACUUM)
                if fields.pressure[cell] < 0.0:  # noqa: SIM102  (`and` has no short cut)
                    if _under_top(grid, fractions, cell, delta_v):
                        air = AIR
                if fields.pressure[cell] < qd.select(air == VACUUM, vacuum, air_pressure[air]) - suction:
                    fields.liquid_mask[cell], fields.air[cell] = SEPARATED, air
                    released += 1
                    torn += qd.select(air == VACUUM, 1, 0)
    note(tally, RELEASED, released)
    note(tally, TORN, torn)

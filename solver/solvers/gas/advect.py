"""The velocity carrying itself: semi-Lagrangian (Stam 1999), or MacCormack (Selle et al. 2008), limited."""

import quadrants as qd

from ...colliders.ccd import may_hit
from ...colliders.solids import Solids
from ...colliders.triangles import Triangles
from ...grid.layout import (
    Grid,
    along,
    cell_of,
    corner_offset,
    counts,
    face_of,
    flat_index,
    in_grid,
    index_of,
    is_open,
    neighbour,
    step_along,
    wraps,
)
from ...grid.runs import buffer, count, span, store
from ...runtime.kernels import Floats, Int3, Static, Vec3, func, kernel
from ...runtime.timing import timed
from .fields import Fields
from .sampling import sample_run
from .walls import Walls, fill_border

# In cells a substep. Faster air needs no more damping, and with a third more that of three axes would be unstable.
_DAMPED = 0.25


@timed("advect")
def trace(solids: Solids, fields: Fields, walls: Walls, dt: float) -> None:
    """Find where the gas in each cell comes from and goes to in dt, at its present velocity."""
    grid = solids.grid
    fill_border(grid, walls, fields.velocity, grid.axes)
    _trace(grid, fields, dt, *grid.form)
    if solids.present:
        _stop_at_walls(grid, solids.triangles, solids.fractions.aperture, fields, *grid.form)


@timed("advect")
def advect(
    grid: Grid, fields: Fields, walls: Walls, aperture: Floats, share: float, *, corrected: bool, cubic: bool
) -> None:
    """Move the velocity along the latest trace, which is for this `share` of a substep."""
    fill_border(grid, walls, fields.velocity, grid.axes)
    _fetch(grid, fields, aperture, cubic, *grid.form)
    fill_border(grid, walls, fields.advected, grid.axes)
    _correct(grid, fields, aperture, float(corrected), cubic, *grid.form)
    if corrected:
        # Taking the lag away also costs a little energy, which a scheme with two half steps would pay twice.
        _raise_order(grid, fields, aperture, share * _DAMPED, float(share == 1), grid.axes)


@func
def centre_velocity(grid: Grid, velocity: Floats, first: int, cell: int, axes: Static) -> Vec3:
    """For a cell of the run that begins at `first`."""
    centre = Vec3(0.0)
    for axis in qd.static(range(axes)):
        face = axis * grid.size + cell
        centre[axis] = 0.5 * (velocity[face] + velocity[face + step_along(grid, first, axis, 1)])
    return centre


@func
def _up_to_walls(grid: Grid, aperture: Floats, start: int, offset: Vec3, wrapped: Static) -> Vec3:
    """Shorten an offset from a cell's centre, axis by axis, so that it ends no further than the last open centre."""
    cell, shortened = start, offset
    for axis in qd.static(range(3)):
        high = qd.select(offset[axis] > 0.0, 1, 0)
        for step in range(qd.ceil(qd.abs(offset[axis]), qd.i32)):
            if aperture[face_of(grid, cell, axis, high)] == 0.0:
                shortened[axis] = (2 * high - 1) * step
                break
            following = neighbour(grid, cell, cell, axis, high, wrapped)
            if not in_grid(grid, cell_of(grid, following)):
                break
            cell = qd.select(step + 0.5 < qd.abs(offset[axis]), following, cell)
    return shortened


@func
def vector_at(grid: Grid, values: Static, cell: int, axes: Static) -> Vec3:
    vector = Vec3(0.0)
    for axis in qd.static(range(axes)):
        vector[axis] = values[axis * grid.size + cell]
    return vector


@func
def on_face(fill: Floats, values: Static, offset: int, cell: int, below: int) -> float:
    """The mean of the values at an offset, over those of two cells that are simulated."""
    total = fill[cell] * values[offset + cell] + fill[below] * values[offset + below]
    return total * (1.0 - 0.5 * fill[cell] * fill[below])


@func
def _aim(samples: Static, k: int, place: Vec3, axes: Static) -> None:
    for axis in qd.static(range(axes)):
        samples[axis][k] = place[axis]


@kernel
def _trace(grid: Grid, fields: Fields, dt: float, axes: Static, wrapped: Static) -> None:
    _follow_flow(grid, fields, dt, axes, wrapped)
    _check_reach(grid, fields, axes)


@func
def _follow_flow(grid: Grid, fields: Fields, dt: float, axes: Static, wrapped: Static) -> None:
    for run in range(count(fields.active)):
        first, last = span(fields.active, run)
        start, samples = qd.cast(cell_of(grid, first), qd.f32), [buffer(), buffer(), buffer()]
        for axis in range(axes):
            for k in range(last - first):
                own = centre_velocity(grid, fields.velocity, first, first + k, axes)
                _aim(samples, k, start + Vec3(k, 0.0, 0.0) - 0.5 * dt * own + 0.5 * corner_offset(1 << axis), axes)
            sample_run(grid, fields.velocity, axis, samples, last - first, False, axes, wrapped)
            for k in range(last - first):
                # The two ways curve alike, so the way ahead needs no second sample.
                face, middle = axis * grid.size + first + k, samples[0][k]
                twice = fields.velocity[face] + fields.velocity[face + step_along(grid, first, axis, 1)]
                samples[0][k], samples[1][k] = -dt * middle, dt * (twice - middle)
            store(samples[0], fields.back, axis * grid.size + first, axis * grid.size + last)
            store(samples[1], fields.forth, axis * grid.size + first, axis * grid.size + last)


@kernel
def _stop_at_walls(
    grid: Grid, triangles: Triangles, aperture: Floats, fields: Fields, axes: Static, wrapped: Static
) -> None:
    for run in range(count(fields.active)):
        first, last = span(fields.active, run)
        for cell in range(first, last):
            back, forth = vector_at(grid, fields.back, cell, axes), vector_at(grid, fields.forth, cell, axes)
            centre, reach = cell_of(grid, cell) + 0.5, qd.max(qd.abs(back), qd.abs(forth)) + 1.0
            if fields.fill[cell] > 0.0 and may_hit(grid, triangles, centre - reach, centre + reach):
                whole = back - forth
                back = _up_to_walls(grid, aperture, cell, back, wrapped)
                forth = _up_to_walls(grid, aperture, cell, forth, wrapped)
                # A correction would undo the wall's still air, and let a jet from the wall feed itself.
                if (back - forth - whole).norm_sqr() > 1e-6:
                    fields.trust[cell] = 0.0
                for axis in qd.static(range(axes)):
                    index = axis * grid.size + cell
                    fields.back[index], fields.forth[index] = back[axis], forth[axis]


@func
def _check_reach(grid: Grid, fields: Fields, axes: Static) -> None:
    """Trust a cell if the furthest cells that its two samples read are simulated, or hardly count."""
    for run in range(count(fields.active)):
        first, last = span(fields.active, run)
        start, trust, lowest, highest = cell_of(grid, first), buffer(), Int3(0), counts(grid) - 1
        for axis in qd.static(range(axes)):
            lowest[axis] -= qd.select(is_open(grid, axis, 0), 1 - wraps(grid, axis), 0)
            highest[axis] += qd.select(is_open(grid, axis, 1), 1 - wraps(grid, axis), 0)
        for k in range(last - first):
            least = fields.fill[first + k]
            ways = [vector_at(grid, fields.back, first + k, axes), vector_at(grid, fields.forth, first + k, axes)]
            for way in qd.static(ways):
                reached = start + Int3(k, 0, 0) + qd.cast(way + qd.select(way > 0.0, 0.95, -0.95), qd.i32)
                held = qd.max(lowest, qd.min(reached, highest))
                least *= fields.fill[flat_index(grid, held.x, held.y) if qd.static(axes == 2) else index_of(grid, held)]
            trust[k] = least
        store(trust, fields.trust, first, last)


@kernel
def _fetch(grid: Grid, fields: Fields, aperture: Floats, cubic: Static, axes: Static, wrapped: Static) -> None:
    for run in range(count(fields.active)):
        first, last = span(fields.active, run)
        start, samples, slowed = qd.cast(cell_of(grid, first), qd.f32), [buffer(), buffer(), buffer()], buffer()
        for axis in range(axes):
            faces, length = axis * grid.size + first, last - first
            for k in range(length):
                below = neighbour(grid, first, first + k, axis, 0, wrapped)
                way = Vec3(0.0)
                for other in qd.static(range(axes)):
                    way[other] = on_face(fields.fill, fields.back, other * grid.size, first + k, below)
                _aim(samples, k, start + Vec3(k, 0.0, 0.0) + way, axes)
                # Air that comes in from outside has the ambient velocity, and more takes energy (Bernoulli).
                ambient = fields.ambient[faces + k]
                slowed[k] = ambient + (fields.velocity[faces + k] - ambient) / (1.0 + qd.abs(along(way, axis)))
            sample_run(grid, fields.velocity, axis, samples, length, cubic, axes, wrapped)
            for k in range(length):
                inwards = fields.fill[first + k] - fields.fill[neighbour(grid, first, first + k, axis, 0, wrapped)]
                found = Vec3(samples[0][k], samples[1][k], samples[2][k])
                found = qd.select(slowed[k] * inwards > 0.0, slowed[k], found)
                found.x = qd.select(aperture[faces + k] > 0.0, found.x, fields.velocity[faces + k])
                _aim(samples, k, found, 3)
            store(samples[0], fields.advected, faces, faces + length)
            store(samples[1], fields.least, faces, faces + length)
            store(samples[2], fields.greatest, faces, faces + length)


@kernel
def _correct(
    grid: Grid, fields: Fields, aperture: Floats, share: float, cubic: Static, axes: Static, wrapped: Static
) -> None:
    """Going there and back again shows twice the error of going there, unless the way leaves what is simulated."""
    for run in range(count(fields.active)):
        first, last = span(fields.active, run)
        start, samples = qd.cast(cell_of(grid, first), qd.f32), [buffer(), buffer(), buffer()]
        for axis in range(axes):
            faces, length = axis * grid.size + first, last - first
            for k in range(length):
                below = neighbour(grid, first, first + k, axis, 0, wrapped)
                ways = vector_at(grid, fields.forth, first + k, axes) + vector_at(grid, fields.forth, below, axes)
                _aim(samples, k, start + Vec3(k, 0.0, 0.0) + 0.5 * ways, axes)
            sample_run(grid, fields.advected, axis, samples, qd.select(share > 0.0, length, 0), cubic, axes, wrapped)
            for k in range(length):
                face, below = faces + k, neighbour(grid, first, first + k, axis, 0, wrapped)
                trust = share * fields.trust[first + k] * fields.trust[below]
                value = fields.advected[face] + 0.5 * trust * (fields.velocity[face] - samples[0][k])
                value = qd.math.clamp(value, fields.least[face], fields.greatest[face])
                samples[0][k] = qd.select(aperture[face] > 0.0, value, fields.velocity[face])
            store(samples[0], fields.velocity, faces, faces + length)


@kernel
def _raise_order(grid: Grid, fields: Fields, aperture: Floats, most: float, lag: float, axes: Static) -> None:
    """Where the air is slow, MacCormack's scheme is a central difference, in which short waves lag: a vortex leaves
    its core behind, and ripples run ahead of any sharp change. The third difference takes the lag away and the fourth
    the ripples. Together they make it a third-order upwind scheme, like Leonard's QUICKEST (1979)."""
    _find_clear_ways(grid, fields, aperture, axes)
    for run in range(count(fields.active)):
        first, last = span(fields.active, run)
        values = buffer()
        for component in range(axes):
            faces, back = component * grid.size + first, step_along(grid, first, component, -1)
            for k in range(last - first):
                values[k] = fields.velocity[faces + k]
            for axis in range(axes):
                up, down, far_up, far_down = _steps_round(grid, first, axis)
                for k in range(last - first):
                    own, other = (
                        fields.least[axis * grid.size + first + k],
                        fields.least[axis * grid.size + first + k + back],
                    )
                    way = qd.select(own * other * fields.trust[first + k + back] != 0.0, 0.5 * (own + other), 0.0)
                    above, below = fields.advected[faces + k + up], fields.advected[faces + k + down]
                    top, bottom = fields.advected[faces + k + far_up], fields.advected[faces + k + far_down]
                    third = 0.5 * (top - bottom) - (above - below)
                    fourth = 6.0 * fields.advected[faces + k] - 4.0 * (above + below) + top + bottom
                    error = qd.min(qd.abs(way), most) / 12.0 * fourth + lag * way * (1.0 - way**2) / 6.0 * third
                    values[k] -= aperture[faces + k] * error
            store(values, fields.velocity, faces, faces + last - first)


@func
def _steps_round(grid: Grid, first: int, axis: int) -> tuple[int, int, int, int]:
    """To the next cell up and down an axis, and to the next but one."""
    up, down = step_along(grid, first, axis, 1), step_along(grid, first, axis, -1)
    return up, down, up + step_along(grid, first + up, axis, 1), down + step_along(grid, first + down, axis, -1)


@func
def _find_clear_ways(grid: Grid, fields: Fields, aperture: Floats, axes: Static) -> None:
    """Put in `least` the way back, up to a cell, along each axis that has two open cells on either side."""
    for run in range(count(fields.active)):
        first, last = span(fields.active, run)
        ways = buffer()
        for axis in range(axes):
            up, down, far_up, far_down = _steps_round(grid, first, axis)
            for k in range(last - first):
                cell, face = first + k, axis * grid.size + first + k
                clear = aperture[face + down] * aperture[face] * aperture[face + up] * aperture[face + far_up]
                clear *= fields.fill[cell + far_down] * fields.fill[cell + far_up] * fields.trust[cell]
                ways[k] = clear * qd.math.clamp(fields.back[face], -1.0, 1.0)
            store(ways, fields.least, axis * grid.size + first, axis * grid.size + last)

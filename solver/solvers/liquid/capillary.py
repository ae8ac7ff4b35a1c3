"""Surface tension as a continuum surface force (CSF; Brackbill, Kothe and Zemach 1992), found on the grid.

The particles give each cell a colour, from 0 in air to 1 in liquid. The surface's area is the colour's total variation,
and each particle is pushed down the exact gradient of that area. So the force makes no energy, and it adds no pressure
but Laplace's. Walls add their wetted area, times the cosine of the contact angle.
"""

import numpy as np
import quadrants as qd

from ...colliders.cut_cells import WHOLE, carried
from ...colliders.face_fractions import FaceFractions
from ...colliders.solids import Solids
from ...grid.layout import Grid, block_at, cell_at, corner_offset, counts, face_of, index_of, shifted
from ...grid.tiling import Tiling
from ...particles import batches
from ...particles.storage import Particles
from ...runtime import kernels
from ...runtime.kernels import Floats, Int2s, Int3, Ints, Static, Vec2, Vec3, Vec3s, accumulate, func, kernel
from ...runtime.timing import timed
from ...scene.limits import PARTICLES_PER_CELL

# A cell with this share of its capacity is all liquid, so that unevenness within the liquid is no surface.
SATURATED = 0.9
# Less holds thin liquid together better, but also holds it to the grid's lines.
MIST = 0.1


def _well_area() -> float:
    """The sum of fill × (1 - fill)² across a flat surface."""
    places = np.linspace(-1.5, 1.5, 301)
    weights = np.where(np.abs(places) < 0.5, 0.75 - places**2, 0.5 * (1.5 - np.abs(places)) ** 2)
    fill = np.minimum(np.cumsum(weights) / weights.sum() / SATURATED, 1)
    fill = (np.pad(fill, (100, 0)) + np.pad(fill, (0, 100), mode="edge")) / 2
    return float(np.sum(fill * (1 - fill) ** 2) / 100)


class Capillarity:
    def __init__(self, tiling: Tiling, well: float = 0.0) -> None:
        """Places that are part full count as area too, by `well` times fill × (1 - fill)², in place of some of the
        total variation. That packs a porous rim, which SPH's pressure cannot, as it never pulls."""
        self._shares = np.array([1 - well * _well_area(), well])
        self._volume, self._colour, self._potential = (tiling.array(qd.f32) for _ in range(3))

    @timed("tension")
    def pull(self, particles: Particles, solids: Solids, velocity: Vec3s, impulse: float, adhesion: float) -> None:
        """Add to `velocity`. `impulse` is the surface tension over the density, times the time.

        The face fractions must be current, and the particles' sides in their `masks`.
        """
        grid, position, masks, near = particles.grid, particles.now.position, particles.masks, solids.cut_cells.near
        side = solids.fractions.side
        kernels.clear(self._volume)
        for items, pencils, exclusive in particles.passes():
            _splat(grid, position, particles.start, masks, near, side, self._volume, items, pencils, exclusive)
        _find_potential(
            grid, solids.fractions, self._volume, self._colour, self._potential, 2 * adhesion - 1, self._shares
        )
        _descend(grid, position, velocity, particles.count, masks, near, side, self._potential, impulse)


@func
def _spline(fraction: Vec3, node: Static) -> tuple[Vec3, Vec3]:
    """The quadratic B-spline's weights and slopes at the cell `node`, -1 to 1, from that which holds a point."""
    weights, slopes = 0.75 - (fraction - 0.5) ** 2, 1.0 - 2.0 * fraction
    if qd.static(node != 0):
        within = fraction if qd.static(node > 0) else fraction - 1.0
        weights, slopes = 0.5 * within**2, within
    return weights, slopes


@func
def _target(grid: Grid, side: Ints, own_side: int, cell: Int3, index: int, offset: Int3) -> tuple[int, float]:
    """A cell beside a particle's, mirrored in the domain's walls, and 1 unless a collider hides it."""
    held = qd.math.clamp(cell + offset, 0, counts(grid) - 1) - cell
    other, seen = shifted(grid, index, held), 1.0
    if own_side >= 0:
        seen = qd.select(carried(own_side, held) & side[other], 1.0, 0.0)
    return other, seen


@kernel
def _splat(
    grid: Grid,
    position: Vec3s,
    start: Ints,
    masks: Ints,
    near: Ints,
    side: Ints,
    volume: Floats,
    items: int,
    pencils: Int2s,
    exclusive: Static,
) -> None:
    for item in range(items):
        first, last = batches.batch(pencils, start, item, exclusive)
        for i in range(first, last):
            cell = cell_at(grid, position[i])
            home = index_of(grid, cell)
            own_side = qd.select(near[home], masks[i] & WHOLE, -1)
            weights = [_spline(position[i] - cell, node)[0] for node in qd.static(range(-1, 2))]
            for z, y, x in qd.static(qd.ndrange(3, 3, 3)):
                index, seen = _target(grid, side, own_side, cell, home, Int3(x, y, z) - 1)
                weight = weights[x].x * weights[y].y * weights[z].z
                accumulate(volume, index, seen * weight / PARTICLES_PER_CELL, exclusive)


@func
def _room(fractions: FaceFractions, cell: int) -> float:
    return SATURATED * qd.max(fractions.capacity[cell].sum(), 0.05)


@func
def _colour(fill: float) -> tuple[float, float]:
    """The colour and its slope. It rises like a root, or else a drop could lose area by spreading out as mist."""
    missing = qd.max(1.0 - fill, 0.0)
    root, scale = qd.sqrt(1.0 + MIST - missing**2), 1.0 / (qd.sqrt(1.0 + MIST) - qd.sqrt(MIST))
    return scale * (root - qd.sqrt(MIST)), scale * missing / root


@func
def _curvature(grid: Grid, aperture: Floats, colour: Floats, cell: int) -> float:
    """How the total variation changes with a cell's colour. It is summed over the grid's corners."""
    total = 0.0
    for corner in range(8):
        towards = corner_offset(corner)
        block, gradient, own = block_at(grid, cell, towards - 1), Vec3(0.0), Vec3(0.0)
        for axis in qd.static(range(3)):
            for other in qd.static(range(8)):
                if qd.static(other >> axis & 1):
                    low, high = block[other ^ 1 << axis], block[other]
                    gradient[axis] += aperture[axis * grid.size + high] * (colour[high] - colour[low])
            own[axis] = (1 - 2 * towards[axis]) * aperture[face_of(grid, cell, axis, towards[axis])]
        total += 0.25 * own.dot(gradient.normalized(1e-4))
    return total


@func
def _porosity(grid: Grid, fractions: FaceFractions, volume: Floats, cell: int) -> float:
    """How the sum of fill × (1 - fill)² changes with a cell's volume. The fill is that round each corner: a single
    cell's would hold surfaces to the grid's planes."""
    total = 0.0
    for corner in range(8):
        block, held, room = block_at(grid, cell, corner_offset(corner) - 1), 0.0, 1e-6
        for other in qd.static(range(8)):
            index = block[other]
            own = SATURATED * fractions.capacity[index].sum()
            held, room = held + qd.min(volume[index], own), room + own
        total += (1.0 - held / room) * (1.0 - 3.0 * held / room)
    return total / (8.0 * SATURATED)


@kernel
def _find_potential(
    grid: Grid,
    fractions: FaceFractions,
    volume: Floats,
    colour: Floats,
    potential: Floats,
    wetting: float,
    shares: Vec2,
) -> None:
    for cell in range(grid.size):
        colour[cell] = 0.0
        if volume[cell] > 0.0:
            colour[cell] = _colour(volume[cell] / _room(fractions, cell))[0]
    for cell in range(grid.size):
        value = 0.0
        if 0.0 < volume[cell] < _room(fractions, cell):
            wall = Vec3(0.0)
            for axis in qd.static(range(3)):
                low, high = face_of(grid, cell, axis, 0), face_of(grid, cell, axis, 1)
                wall[axis] = fractions.aperture[high] - fractions.aperture[low]
            steepness = _colour(volume[cell] / _room(fractions, cell))[1] / _room(fractions, cell)
            value = steepness * (shares.x * _curvature(grid, fractions.aperture, colour, cell) - wetting * wall.norm())
            if shares.y > 0.0:
                value += shares.y * _porosity(grid, fractions, volume, cell)
        potential[cell] = value


@kernel
def _descend(
    grid: Grid,
    position: Vec3s,
    velocity: Vec3s,
    count: int,
    masks: Ints,
    near: Ints,
    side: Ints,
    potential: Floats,
    impulse: float,
) -> None:
    for i in range(count):
        cell, gradient = cell_at(grid, position[i]), Vec3(0.0)
        home = index_of(grid, cell)
        own_side = qd.select(near[home], masks[i] & WHOLE, -1)
        weights = [_spline(position[i] - cell, node)[0] for node in qd.static(range(-1, 2))]
        slopes = [_spline(position[i] - cell, node)[1] for node in qd.static(range(-1, 2))]
        for z, y, x in qd.static(qd.ndrange(3, 3, 3)):
            index, seen = _target(grid, side, own_side, cell, home, Int3(x, y, z) - 1)
            weight, slope = Vec3(weights[x].x, weights[y].y, weights[z].z), Vec3(slopes[x].x, slopes[y].y, slopes[z].z)
            gradient += seen * potential[index] * slope * weight.yzx * weight.zxy
        velocity[i] = velocity[i] - impulse * gradient

"""The field whose zero is the liquid's surface, on the lattice of half-size cells.

It is the particles' density, blurred, less a level. In bulk liquid the level is a half, which encloses the true
volume. A sheet or a thread never reaches full density, so there the level follows the highest density nearby. Blur
spreads only between lattice points on one side of a wall.
"""

from dataclasses import dataclass

import quadrants as qd

from ...colliders.sides import WHOLE, Sides, carried, lattice_side, side_of
from ...colliders.solids import Solids
from ...colliders.triangles import Triangles
from ...grid.layout import (
    Grid,
    cell_at,
    cell_of,
    corner_offset,
    corner_weight,
    counts,
    extents,
    index_of,
    make_grid,
    strides,
)
from ...grid.scan import CellList, list_cells, make_list
from ...particles import batches
from ...particles.storage import Particles
from ...runtime.kernels import (
    Floats,
    Int2s,
    Int3,
    Ints,
    Static,
    Vec3,
    Vec3s,
    Vec4,
    Vec4s,
    accumulate,
    either,
    func,
    kernel,
    ramp,
    update,
    zeros,
)
from .anisotropy import shape_of, thinness

# Below this density there is no surface, and each particle is a drop of its own.
FAINTEST = 0.2
# On a wall, where blur spreads a film less, this much is enough.
FILM = 0.055
# The surface is at this value, just above the zero of the points that no particle is near.
CONTOUR = 0.002
ALL_SEEN = 255
IN_THE_OPEN, BY_WALL = 1, 2


@dataclass(frozen=True)
class Field:
    lattice: Grid
    links: Ints
    """Over the lattice: a bit for each axis along which the point is joined to the next."""
    value: Floats
    """Positive in the liquid; zero beyond `cells`."""
    peak: Floats
    """The highest density within two points."""
    scratch: Floats
    sharp: Floats
    cells: CellList
    """The grid's cells within one of a particle."""
    crowd: Floats
    """Over the grid's cells, scratch for that list."""
    motion: Vec4s
    """Over the grid's cells: the sum of the particles' velocities, and their number."""
    linked: Ints
    """Over the grid's cells: where it was when its links were set, or zero if they never were."""


def make_field(grid: Grid) -> Field:
    lattice = make_grid([2 * grid.nx, 2 * grid.ny, 2 * grid.nz])
    value, peak, scratch, sharp = (zeros(qd.f32, lattice.size) for _ in range(4))
    over_cells = make_list(grid.size), zeros(qd.f32, grid.size), zeros(Vec4, grid.size), zeros(qd.i32, grid.size)
    return Field(lattice, zeros(qd.i32, lattice.size), value, peak, scratch, sharp, *over_cells)


def build_field(field: Field, particles: Particles, solids: Solids, anisotropy: float, walls_changed: bool) -> None:
    """Fill the field from the particles. Each particle's nearest lattice point on its own side goes in its `slots`."""
    grid = solids.grid
    _begin(grid, field, particles.start, particles.now.velocity)
    list_cells(field.crowd, 0.5, grid.size, field.cells)
    _link(grid, solids.sides, field, walls_changed)
    for items, phase, exclusive in batches.passes(particles):
        position, start, slots = particles.now.position, particles.start, particles.slots
        _splat(grid, solids.triangles, solids.sides, field, position, start, slots, anisotropy, items, phase, exclusive)
    turns = [
        (0.25, [field.scratch, field.sharp, field.scratch, field.sharp]),
        (0.33, [field.sharp, field.value, field.scratch, field.value]),
    ]
    for share, arrays in turns:
        for axis in range(3):
            _blur(grid, field, arrays[axis], arrays[axis + 1], axis, share)
    for axis, (source, target) in enumerate(
        [(field.sharp, field.peak), (field.peak, field.scratch), (field.scratch, field.peak)]
    ):
        _spread_peak(grid, field, source, target, axis)
    _subtract_level(grid, field)


@func
def _first_point(grid: Grid, field: Field, i: int) -> int:
    return index_of(field.lattice, 2 * cell_of(grid, field.cells.cells[i]))


@kernel
def _link(grid: Grid, sides: Sides, field: Field, walls_changed: int) -> None:
    """Bring the links up to date with the walls, within a cell of the listed cells and wherever they once were."""
    for z, y in qd.ndrange(grid.nz, grid.ny):
        for x in range(grid.nx):
            cell = index_of(grid, Int3(x, y, z))
            due = walls_changed and field.linked[cell] and (sides.near[cell] or field.linked[cell] == BY_WALL)
            if not field.linked[cell]:
                # What is listed is made of boxes, so one of these is in it if any cell round this one is.
                for corner in qd.static(range(8)):
                    other = qd.math.clamp(Int3(x, y, z) + 2 * corner_offset(corner) - 1, 0, counts(grid) - 1)
                    due = either(due, field.crowd[index_of(grid, other)] > 0.0)
            if due:
                field.linked[cell] = qd.select(sides.near[cell], BY_WALL, IN_THE_OPEN)
                for corner in range(8):
                    point = 2 * Int3(x, y, z) + corner_offset(corner)
                    side, links = lattice_side(grid, sides, point), 0
                    for axis in qd.static(range(3)):
                        other = point + corner_offset(1 << axis)
                        if carried(side, (other >> 1) - (point >> 1)) & lattice_side(grid, sides, other):
                            links |= 1 << axis
                    field.links[index_of(field.lattice, point)] = links


@kernel
def _begin(grid: Grid, field: Field, start: Ints, velocity: Vec3s) -> None:
    for i in range(field.cells.count[0]):
        first = _first_point(grid, field, i)
        for corner in qd.static(range(8)):
            point = first + corner_offset(corner).dot(strides(field.lattice))
            field.value[point], field.peak[point], field.scratch[point], field.sharp[point] = 0.0, 0.0, 0.0, 0.0
    for z, y in qd.ndrange(grid.nz, grid.ny):
        for x in range(grid.nx):
            cell = index_of(grid, Int3(x, y, z))
            total = Vec4(0.0)
            for i in range(start[cell], start[cell + 1]):
                total += Vec4(velocity[i], 1.0)
            if total.w + field.motion[cell].w > 0.0:
                field.motion[cell] = total
            around = 0
            for dz, dy in qd.static(qd.ndrange((-1, 2), (-1, 2))):
                row = cell + Int3(0, dy, dz).dot(strides(grid))
                around += start[row + 2] - start[row - 1]
            update(field.crowd, cell, qd.cast(around, qd.f32))


@func
def _deposit(field: Field, lowest: int, fraction: Vec3, seen: int, amount: float, exclusive: Static) -> None:
    for corner in qd.static(range(8)):
        weight = corner_weight(fraction, corner) * ((seen >> corner) & 1) * amount
        accumulate(field.scratch, lowest + corner_offset(corner).dot(strides(field.lattice)), weight, exclusive)


@kernel
def _splat(
    grid: Grid,
    triangles: Triangles,
    sides: Sides,
    field: Field,
    position: Vec3s,
    start: Ints,
    slots: Int2s,
    anisotropy: float,
    items: int,
    phase: int,
    exclusive: Static,
) -> None:
    for item in range(items):
        first, last = batches.batch(grid, start, phase, item, exclusive)
        for i in range(first, last):
            last_point = qd.ceil(2.0 * extents(grid) - 1.5)
            held = qd.math.clamp(2.0 * position[i] - 0.5, 0.0, last_point)
            base = qd.cast(held, qd.i32)
            fraction, cell = held - base, cell_at(grid, position[i])
            lowest = index_of(field.lattice, base)
            home = index_of(field.lattice, qd.cast(held + 0.5, qd.i32))
            seen, scale = ALL_SEEN, 1.0
            if sides.near[index_of(grid, cell)]:
                side = side_of(grid, triangles, sides, cell, position[i]) & WHOLE
                seen, total, heaviest = 0, 0.0, 0.0
                for corner in range(8):
                    point = base + corner_offset(corner)
                    if carried(side, (point >> 1) - cell) & lattice_side(grid, sides, point):
                        weight = corner_weight(fraction, corner)
                        seen, total = seen | (1 << corner), total + weight
                        if weight > heaviest:
                            home, heaviest = index_of(field.lattice, point), weight
                scale = 1.0 / qd.max(total, 1e-6)
            slots[i][0] = home
            stretch = anisotropy * thinness(field.crowd[index_of(grid, cell)])
            by_wall = sides.near[index_of(grid, cell)] or qd.min(position[i], extents(grid) - position[i]).min() < 1.0
            if stretch > 0.0 and not by_wall:
                centre, spread = shape_of(grid, position, start, position[i], stretch)
                for part in range(6):
                    point = centre + spread @ Vec3((2 * (part & 1) - 1) * corner_offset(1 << (part >> 1)))
                    # No further than the cells that this thread may write to.
                    held = qd.math.clamp(2.0 * qd.math.clamp(point, cell - 0.7, cell + 1.7) - 0.5, 0.0, last_point)
                    base = qd.cast(held, qd.i32)
                    _deposit(field, index_of(field.lattice, base), held - base, ALL_SEEN, 1.0 / 6.0, exclusive)
            else:
                _deposit(field, lowest, fraction, seen, scale, exclusive)


@kernel
def _blur(grid: Grid, field: Field, source: Floats, target: Floats, axis: int, share: float) -> None:
    for i in range(field.cells.count[0]):
        first, stride = _first_point(grid, field, i), corner_offset(1 << axis).dot(strides(field.lattice))
        for corner in qd.static(range(8)):
            point = first + corner_offset(corner).dot(strides(field.lattice))
            own = source[point]
            up = (source[point + stride] - own) * ((field.links[point] >> axis) & 1)
            down = (source[point - stride] - own) * ((field.links[point - stride] >> axis) & 1)
            target[point] = own + share * (up + down)


@kernel
def _spread_peak(grid: Grid, field: Field, source: Floats, target: Floats, axis: int) -> None:
    for i in range(field.cells.count[0]):
        first, stride = _first_point(grid, field, i), corner_offset(1 << axis).dot(strides(field.lattice))
        for corner in qd.static(range(8)):
            point = first + corner_offset(corner).dot(strides(field.lattice))
            nearer = qd.max(source[point - stride], source[point], source[point + stride])
            target[point] = qd.max(source[point - 2 * stride], nearer, source[point + 2 * stride])


@func
def _touches_wall(field: Field, point: int) -> bool:
    joined = field.links[point]
    for axis in qd.static(range(3)):
        joined &= field.links[point - strides(field.lattice)[axis]] | ~(1 << axis)
    return joined != 7


@func
def beside_wall(field: Field, point: int) -> bool:
    """Whether a point is in the layer that lines a wall, which on a slope includes the corner of each step."""
    axes = 0
    for axis in qd.static(range(3)):
        stride = strides(field.lattice)[axis]
        axes += qd.select(_touches_wall(field, point - stride) or _touches_wall(field, point + stride), 1, 0)
    return axes > 1 or _touches_wall(field, point)


@kernel
def _subtract_level(grid: Grid, field: Field) -> None:
    for i in range(field.cells.count[0]):
        first = _first_point(grid, field, i)
        for corner in qd.static(range(8)):
            point = first + corner_offset(corner).dot(strides(field.lattice))
            peak = qd.min(field.peak[point], 1.0)
            density = qd.math.mix(field.sharp[point], field.value[point], ramp(peak, 0.6, 0.95))
            excess = density - qd.max(peak * (0.75 - 0.25 * peak), FAINTEST)
            if 0.7 * FAINTEST < peak < 0.9 and field.value[point] > FILM and beside_wall(field, point):
                # A film is thinner than the lattice. It is drawn whole, one point deep, rather than in patches.
                excess = qd.max(excess, 0.5 * (field.value[point] - qd.math.mix(FILM, 0.5, ramp(peak, 0.55, 0.9))))
            # Kept off the contour and within bounds, so that every vertex is clearly between two lattice points.
            size = qd.math.clamp(qd.abs(excess), 2.0 * CONTOUR, 0.6)
            field.value[point] = qd.select(excess > 0.0, size, -size)

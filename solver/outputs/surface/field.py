"""The field whose zero is the liquid's surface, on the lattice of half-size cells.

It is the particles' density, blurred, less a level. In bulk liquid the level is a half, which encloses the true
volume. A sheet or a thread never reaches full density, so there the level follows the highest density nearby. Blur
spreads only between lattice points on one side of a wall.
"""

from dataclasses import dataclass

import quadrants as qd

from ...colliders.cut_cells import WHOLE, CutCells, carried, lattice_side, side_of
from ...colliders.solids import Solids
from ...colliders.triangles import NONE, Triangles
from ...grid.layout import (
    Grid,
    beside,
    cell_at,
    cell_of,
    corner_offset,
    corner_weight,
    counts,
    extents,
    index_of,
    inner_span,
    segment_count,
    shifted,
)
from ...grid.scan import CellList, list_cells, make_cell_list
from ...grid.tiling import Tiling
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
    both,
    either,
    func,
    kernel,
    ramp,
    update,
)
from .anisotropy import shape_of, thinness
from .crossings import first_crossing, is_poked
from .flooding import count_deep, drain, flood
from .lattice import POINTS, moved, point_at
from .voids import fill_voids

# Below this density there is no surface, and each particle is a drop of its own.
FAINTEST = 0.2
# On a wall, where blur spreads a film less, this much is enough.
FILM = 0.055
# Liquid whose peak is below this share of another's is a thinner body.
THINNER = 0.8
# The surface is at this value, just above the zero of the points that no particle is near.
CONTOUR = 0.002
# The weights of a point's two neighbours: for the density of thin liquid, and then further for that of the bulk.
SHARP_BLUR, SOFT_BLUR = 0.25, 0.33
ALL_SEEN = 255
IN_THE_OPEN, BY_WALL = 1, 2


@dataclass(frozen=True)
class Field:
    links: Ints
    """Over the grid's cells: the `links_of` its points, in three bits each."""
    value: Floats
    """Positive in the liquid; zero beyond `cells`."""
    peak: Floats
    """The highest density within two points."""
    scratch: Floats
    """Holds one pass's result for the next, within a stage."""
    sharp: Floats
    cells: CellList
    """The grid's cells within one of a particle."""
    crowd: Floats
    """Over the grid's cells, scratch for that list."""
    motion: Vec4s
    """Over the grid's cells: the sum of the particles' velocities, and their number."""
    shortfall: Vec4s
    """Over the grid's cells, and zero beyond `cells`: the volume that the surface lacks round each (swelling.py)."""
    linked: Ints
    """Over the grid's cells: where it was when its links were set, or zero if they never were."""


def make_field(tiling: Tiling) -> Field:
    return Field(
        links=tiling.array(qd.i32),
        **{name: tiling.array(qd.f32, POINTS) for name in ("value", "peak", "scratch", "sharp")},
        cells=make_cell_list(tiling),
        crowd=tiling.array(qd.f32),
        **{name: tiling.array(Vec4) for name in ("motion", "shortfall")},
        linked=tiling.array(qd.i32),
    )


def build_field(
    field: Field,
    particles: Particles,
    solids: Solids,
    anisotropy: float,
    walls_changed: bool,
    homes: Ints,
    pressure: Floats | None,
    has_sides: bool,
) -> None:
    """Fill the field from the particles, and `homes` with each one's nearest lattice point on its own side.

    Deep liquid is only drawn against the domain's walls if the surface `has_sides`."""
    grid, deep = solids.grid, particles.deep
    if deep:
        drain(grid, field.value, field.peak, field.scratch, field.sharp)
    _begin(grid, field, particles.start, particles.now.velocity)
    if pressure:
        given = (
            solids.cut_cells,
            solids.fractions.side,
            pressure,
            particles.start,
            deep.full if deep else particles.start,
        )
        fill_voids(grid, *given, field.scratch, field.crowd, bool(deep))
    if deep:
        count_deep(grid, deep, field.crowd, field.motion, has_sides)
    list_cells(field.crowd, 0.5, grid.size, field.cells)
    _link(grid, solids.triangles, solids.cut_cells, field, walls_changed)
    for items, pencils, exclusive in particles.passes():
        position, start = particles.now.position, particles.start
        _splat(
            grid,
            solids.triangles,
            solids.cut_cells,
            field,
            position,
            start,
            homes,
            anisotropy,
            items,
            pencils,
            exclusive,
        )
    if deep:
        flood(grid, deep, field.crowd, field.value, field.peak, field.scratch, field.sharp)
    _blur_and_level(grid, field)


@func
def links_of(field: Field, point: int) -> int:
    """A bit for each axis along which a lattice point is joined to the next."""
    return (field.links[point >> 3] >> 3 * (point & 7)) & 7


@func
def _sees(
    grid: Grid,
    triangles: Triangles,
    cut_cells: CutCells,
    source: Vec3,
    cell: Int3,
    side: int,
    point: Int3,
    is_near: int,
) -> bool:
    """Whether no wall lies between a place on a side of its cell and a lattice point beside it."""
    theirs, target = lattice_side(grid, cut_cells, point), 0.5 * point + 0.25
    sees = carried(side, (point >> 1) - cell) & theirs != 0
    if is_near and side and theirs:  # noqa: SIM102  (`and` has no short cut)
        if either(is_poked(grid, triangles, cut_cells, source), is_poked(grid, triangles, cut_cells, target)):
            _share, triangle = first_crossing(grid, triangles, source, target)
            sees = triangle == NONE
    return sees


@kernel
def _link(grid: Grid, triangles: Triangles, cut_cells: CutCells, field: Field, walls_changed: int) -> None:
    """Bring the links up to date with the walls, within a cell of the listed cells and wherever they once were."""
    for segment in range(segment_count(grid)):
        first, last = inner_span(grid, segment)
        for cell in range(first, last):
            place = cell_of(grid, cell)
            due = walls_changed and field.linked[cell] and (cut_cells.near[cell] or field.linked[cell] == BY_WALL)
            if not field.linked[cell]:
                # What is listed is made of boxes, so one of these is in it if any cell round this one is.
                for corner in qd.static(range(8)):
                    other = qd.math.clamp(place + 2 * corner_offset(corner) - 1, 0, counts(grid) - 1)
                    due = either(due, field.crowd[shifted(grid, cell, other - place)] > 0.0)
            if due:
                field.linked[cell] = qd.select(cut_cells.near[cell], BY_WALL, IN_THE_OPEN)
                links = 0
                for corner in range(8):
                    point = 2 * place + corner_offset(corner)
                    side = lattice_side(grid, cut_cells, point)
                    for axis in range(3):
                        other, source = point + corner_offset(1 << axis), 0.5 * point + 0.25
                        if _sees(grid, triangles, cut_cells, source, point >> 1, side, other, cut_cells.near[cell]):
                            links |= 1 << 3 * corner + axis
                field.links[cell] = links


@kernel
def _begin(grid: Grid, field: Field, start: Ints, velocity: Vec3s) -> None:
    for i in range(field.cells.count[0]):
        field.shortfall[field.cells.cells[i]] = Vec4(0.0)
        for point in range(POINTS * field.cells.cells[i], POINTS * (field.cells.cells[i] + 1)):
            field.value[point], field.peak[point], field.scratch[point], field.sharp[point] = 0.0, 0.0, 0.0, 0.0
    for segment in range(segment_count(grid)):
        first, last = inner_span(grid, segment)
        for cell in range(first, last):
            total = Vec4(0.0)
            for i in range(start[cell], start[cell + 1]):
                total += Vec4(velocity[i], 1.0)
            if total.w + field.motion[cell].w > 0.0:
                field.motion[cell] = total
            around = 0
            for dz, dy in qd.static(qd.ndrange((-1, 2), (-1, 2))):
                row = shifted(grid, cell, Int3(0, dy, dz))
                around += start[row + 2] - start[row - 1]
            update(field.crowd, cell, qd.cast(around, qd.f32))


@func
def _deposit(grid: Grid, field: Field, base: Int3, fraction: Vec3, seen: int, amount: float, exclusive: Static) -> None:
    lowest = point_at(grid, base)
    points = [moved(grid, lowest, corner_offset(corner)) for corner in qd.static(range(8))]
    for corner in qd.static(range(8)):
        weight = corner_weight(fraction, corner) * ((seen >> corner) & 1) * amount
        accumulate(field.scratch, points[corner], weight, exclusive)


@kernel
def _splat(
    grid: Grid,
    triangles: Triangles,
    cut_cells: CutCells,
    field: Field,
    position: Vec3s,
    start: Ints,
    homes: Ints,
    anisotropy: float,
    items: int,
    pencils: Int2s,
    exclusive: Static,
) -> None:
    for item in range(items):
        first, last = batches.batch(pencils, start, item, exclusive)
        for i in range(first, last):
            last_point = qd.ceil(2.0 * extents(grid) - 1.5)
            held = qd.math.clamp(2.0 * position[i] - 0.5, 0.0, last_point)
            base = qd.cast(held, qd.i32)
            fraction, cell = held - base, cell_at(grid, position[i])
            home = point_at(grid, qd.cast(held + 0.5, qd.i32))
            seen, scale = ALL_SEEN, 1.0
            if cut_cells.near[index_of(grid, cell)]:
                side = side_of(grid, triangles, cut_cells, cell, position[i]) & WHOLE
                seen, total, heaviest = 0, 0.0, 0.0
                for corner in range(8):
                    point = base + corner_offset(corner)
                    if _sees(grid, triangles, cut_cells, position[i], cell, side, point, True):
                        weight = corner_weight(fraction, corner)
                        seen, total = seen | (1 << corner), total + weight
                        if weight > heaviest:
                            home, heaviest = point_at(grid, point), weight
                scale = 1.0 / qd.max(total, 1e-6)
            homes[i] = home
            stretch = anisotropy * thinness(field.crowd[index_of(grid, cell)])
            by_wall = (
                cut_cells.near[index_of(grid, cell)] or qd.min(position[i], extents(grid) - position[i]).min() < 1.0
            )
            if stretch > 0.0 and not by_wall:
                centre, spread = shape_of(grid, position, start, position[i], stretch)
                for part in range(6):
                    point = centre + spread @ Vec3((2 * (part & 1) - 1) * corner_offset(1 << (part >> 1)))
                    # No further than the cells that this thread may write to.
                    held = qd.math.clamp(2.0 * qd.math.clamp(point, cell - 0.7, cell + 1.7) - 0.5, 0.0, last_point)
                    base = qd.cast(held, qd.i32)
                    _deposit(grid, field, base, held - base, ALL_SEEN, 1.0 / 6.0, exclusive)
            else:
                _deposit(grid, field, base, fraction, seen, scale, exclusive)


@func
def _line_of_cells(grid: Grid, cell: int, axis: int) -> Int3:
    """The first points of the cell below, of the cell itself, and of that above."""
    return POINTS * Int3(beside(grid, cell, axis, -1), cell, beside(grid, cell, axis, 1))


@kernel
def _blur_and_level(grid: Grid, field: Field) -> None:
    """From the density in `scratch`, set `sharp`, `peak` and `value`. Each filter goes along one axis at a time."""
    cells = field.cells.count[0]
    _blur(grid, field, cells, field.scratch, field.sharp, 0, SHARP_BLUR)
    _blur(grid, field, cells, field.sharp, field.scratch, 1, SHARP_BLUR)
    _blur(grid, field, cells, field.scratch, field.sharp, 2, SHARP_BLUR)
    _blur(grid, field, cells, field.sharp, field.value, 0, SOFT_BLUR)
    _blur(grid, field, cells, field.value, field.scratch, 1, SOFT_BLUR)
    _blur(grid, field, cells, field.scratch, field.value, 2, SOFT_BLUR)
    _spread_peak(grid, field, cells, field.sharp, field.peak, 0)
    _spread_peak(grid, field, cells, field.peak, field.scratch, 1)
    _spread_peak(grid, field, cells, field.scratch, field.peak, 2)
    _subtract_level(grid, field, cells)


@func
def _blur(grid: Grid, field: Field, cells: int, source: Static, target: Static, axis: Static, share: float) -> None:
    for i in range(cells):
        below, first, above = _line_of_cells(grid, field.cells.cells[i], axis)
        results = qd.Vector.zero(qd.f32, POINTS)
        links, links_below = field.links[first >> 3] >> axis, field.links[below >> 3] >> axis
        for corner in qd.static(range(POINTS)):
            other = qd.static(corner ^ 1 << axis)
            own = source[first + corner]
            ahead, behind, linked = (above, first, links) if qd.static(other < corner) else (first, below, links_below)
            up = (source[ahead + other] - own) * ((links >> 3 * corner) & 1)
            down = (source[behind + other] - own) * ((linked >> 3 * other) & 1)
            results[corner] = own + share * (up + down)
        for corner in qd.static(range(POINTS)):
            target[first + corner] = results[corner]


@func
def _spread_peak(grid: Grid, field: Field, cells: int, source: Static, target: Static, axis: Static) -> None:
    for i in range(cells):
        below, first, above = _line_of_cells(grid, field.cells.cells[i], axis)
        results = qd.Vector.zero(qd.f32, POINTS)
        for corner in qd.static(range(POINTS)):
            nearer, other = qd.select((corner >> axis) & 1, above, below), corner ^ 1 << axis
            within_one = qd.max(source[first + corner], source[first + other], source[nearer + other])
            results[corner] = qd.max(source[below + corner], within_one, source[above + corner])
        for corner in qd.static(range(POINTS)):
            target[first + corner] = results[corner]


@func
def _touches_wall(grid: Grid, field: Field, point: int) -> bool:
    joined = links_of(field, point)
    for axis in qd.static(range(3)):
        joined &= links_of(field, moved(grid, point, -corner_offset(1 << axis))) | ~(1 << axis)
    return joined != 7


@func
def beside_wall(grid: Grid, field: Field, point: int) -> bool:
    """Whether a point is in the layer that lines a wall, which on a slope includes the corner of each step."""
    axes = 0
    for face in range(6):
        other = moved(grid, point, (2 * (face & 1) - 1) * corner_offset(1 << (face >> 1)))
        axes |= qd.select(_touches_wall(grid, field, other), 1 << (face >> 1), 0)
    return axes & (axes - 1) != 0 or _touches_wall(grid, field, point)


@func
def _level(peak: float) -> float:
    return qd.max(peak * (0.75 - 0.25 * peak), FAINTEST)


@func
def _excess_as_thin(grid: Grid, field: Field, point: int, peak: float) -> float:
    """Thin liquid keeps its own level up to the bulk that it runs into, or a stream would end above the pool."""
    excess = -1.0
    for face in range(6):
        other = moved(grid, point, (4 * (face & 1) - 2) * corner_offset(1 << (face >> 1)))
        if field.peak[other] < THINNER * peak:
            excess = qd.max(excess, qd.min(field.sharp[point], field.sharp[other]) - _level(field.peak[other]))
    return excess


@func
def off_contour(excess: float) -> float:
    """Also within bounds, so that every vertex is clearly between two lattice points."""
    size = qd.math.clamp(qd.abs(excess), 2.0 * CONTOUR, 0.6)
    return qd.select(excess > 0.0, size, -size)


@func
def _subtract_level(grid: Grid, field: Field, cells: int) -> None:
    for i in range(cells):
        for point in range(POINTS * field.cells.cells[i], POINTS * (field.cells.cells[i] + 1)):
            peak = qd.min(field.peak[point], 1.0)
            density = qd.math.mix(field.sharp[point], field.value[point], ramp(peak, 0.6, 0.95))
            excess = density - _level(peak)
            if both(excess < 0.0, field.sharp[point] > FAINTEST):
                excess = qd.max(excess, _excess_as_thin(grid, field, point, peak))
            if 0.7 * FAINTEST < peak < 0.9 and field.value[point] > FILM:  # noqa: SIM102  (`and` has no short cut)
                if beside_wall(grid, field, point):
                    # A film is thinner than the lattice. It is drawn whole, one point deep, rather than in patches.
                    excess = qd.max(excess, 0.5 * (field.value[point] - qd.math.mix(FILM, 0.5, ramp(peak, 0.55, 0.9))))
            field.value[point] = off_contour(excess)

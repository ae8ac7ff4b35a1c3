"""From particles to the grid: their volume and velocity, with the affine part for APIC (Jiang et al. 2015).

A cell's centre or a face at x gets Σ w and Σ w u from the particles, with the tent w = Π max(1 - |x_p - x|, 0). On a
CPU each particle scatters to the places round it. A GPU would need 56 atomic adds a particle for that, so there each
cell gathers from the particles round it, which on a CPU takes twice as long.
"""

import quadrants as qd

from ...colliders.cut_cells import OPEN, WHOLE, CutCells
from ...colliders.face_fractions import OPEN_LAYERS, FaceFractions
from ...colliders.holes import NO_HOLE, open_share
from ...colliders.solids import Solids
from ...grid.layout import (
    FIRST_CELL,
    VOID,
    Grid,
    beside,
    block_at,
    cell_at,
    cell_of,
    centre_stencil,
    corner_offset,
    corner_weight,
    counts,
    face_of,
    index_of,
    is_inner,
    shifted,
)
from ...grid.scan import list_cells
from ...linear.poisson import FULL
from ...particles import batches
from ...particles.deep import Deep
from ...particles.storage import ParticleArrays, Particles
from ...particles.visibility import visibility_of
from ...runtime.kernels import (
    Int2s,
    Int3,
    Int4,
    Ints,
    Static,
    Vec2,
    Vec3,
    Vec4,
    accumulate,
    func,
    kernel,
    on_cpu,
    ramp,
    update,
)
from ...runtime.timing import timed
from ...scene.limits import PARTICLES_PER_CELL
from .fields import BARELY_FULL, Fields

TRACE = 1e-9
THINNEST = 0.05
ENCLOSED = 0.75
COMING_AND_GOING = 6.0


@timed("to_grid")
def particles_to_grid(
    particles: Particles, fields: Fields, solids: Solids, pressure_scale: float, affine: bool
) -> None:
    """P2G: set the fields' `volume`, `momentum` and `fill`.

    The latest `pressure` becomes the next solve's first guess: it is scaled, and dropped where the liquid has left.
    Before that it keeps the cells under a ceiling liquid that it pressed on.
    """
    grid = particles.grid
    given = (
        grid,
        particles.now,
        particles.start,
        particles.masks,
        solids.cut_cells.near,
        fields,
        particles.extras * affine,
    )
    if on_cpu():
        _clear(grid, fields)
        for items, pencils, _ in particles.passes():
            _scatter(*given, items, pencils)
    else:
        _gather(*given)
    if particles.deep:
        _add_deep(grid, particles.deep, solids.fractions, fields)
    _measure_fill(grid, solids.fractions, solids.cut_cells, fields, pressure_scale)


def begin_projection(solids: Solids, fields: Fields, delta_v: Vec3) -> None:
    """Once the `fill` is final: list the `active` cells, and give their faces the particles' mean velocity plus
    gravity's `delta_v`. Also begins `liquid_mask` and `faces` anew, and notes the cut cells' `former` sides."""
    grid = solids.grid
    _mark_active(grid, solids.fractions, fields)
    list_cells(fields.nearby_fill, TRACE, grid.size, fields.active)
    _average(grid, fields, delta_v)


@func
def face_stencil(grid: Grid, point: Vec3, axis: Static) -> tuple[Int3, Vec3, int]:
    """The offset from a point's cell to the lowest of the eight faces round it, the point's place among them, and the
    shift of its visibility mask.

    Along the axis the faces are the two of the point's own cell, so one bit of the sight holds for each pair.
    """
    base, fraction = centre_stencil(grid, point)
    own = cell_at(grid, point)[axis]
    shift = (own - base[axis]) << axis
    base[axis], fraction[axis] = own, point[axis] - own
    return base - cell_at(grid, point), fraction, shift


@kernel
def _clear(grid: Grid, fields: Fields) -> None:
    for cell in range(grid.size):
        update(fields.volume, cell, 0.0)
    for face in range(3 * grid.size):
        if fields.momentum[face].y != 0.0:
            fields.momentum[face] = Vec2(0.0)


@kernel
def _scatter(
    grid: Grid,
    particles: ParticleArrays,
    start: Ints,
    masks: Ints,
    near: Ints,
    fields: Fields,
    extras: Static,
    items: int,
    pencils: Int2s,
) -> None:
    for item in range(items):
        first, last = batches.batch(pencils, start, item, True)
        for i in range(first, last):
            point, velocity = particles.position[i], particles.velocity[i]
            visibility = visibility_of(grid, near, masks, i, point)
            base, fraction = centre_stencil(grid, point)
            cell, base = index_of(grid, cell_at(grid, point)), base - cell_at(grid, point)
            cells = block_at(grid, cell, base)
            for corner in qd.static(range(8)):
                weight = corner_weight(fraction, corner) * ((visibility >> corner) & 1) / PARTICLES_PER_CELL
                accumulate(fields.volume, cells[corner], weight, True)
            for axis in qd.static(range(3)):
                lowest, place, shift = face_stencil(grid, point, axis)
                faces = axis * grid.size + block_at(grid, cell, lowest)
                for corner in qd.static(range(8)):
                    weight = corner_weight(place, corner) * ((visibility >> shift >> (corner & ~(1 << axis))) & 1)
                    value = velocity[axis]
                    if qd.static(extras > 0):
                        value += particles.extra[extras * i + axis].dot(corner_offset(corner) - place)
                    added = Vec2(weight * value, weight)
                    accumulate(fields.momentum, faces[corner], added, True)


@kernel
def _gather(
    grid: Grid, particles: ParticleArrays, start: Ints, masks: Ints, near: Ints, fields: Fields, extras: Static
) -> None:
    for cell in range(FIRST_CELL, grid.size - VOID):
        corner, by_wall = qd.cast(cell_of(grid, cell), qd.f32), near[cell]
        volume, momenta, weights = 0.0, Vec3(0.0), Vec3(0.0)
        for row in range(9):
            middle = shifted(grid, cell, Int3(0, row % 3 - 1, row // 3 - 1))
            for i in range(start[middle - 1], start[middle + 2]):
                point = particles.position[i]
                # From the cell's centre, with the point held back as in `centre_stencil`.
                offset = qd.math.clamp(point - 0.5, 0.0, qd.cast(counts(grid) - 1, qd.f32)) - corner
                across, through = qd.max(1.0 - qd.abs(offset), 0.0), qd.max(1.0 - qd.abs(point - corner), 0.0)
                shares = Vec4(through * across.yzx * across.zxy, across.x * across.y * across.z)
                if shares.max() > 0.0:
                    if by_wall:
                        shares *= _seen(grid, point, corner, visibility_of(grid, near, masks, i, point))
                    velocity = particles.velocity[i]
                    for axis in qd.static(range(3 if extras else 0)):
                        way = qd.select(corner_offset(1 << axis) == 1, corner - point, -offset)
                        velocity[axis] += particles.extra[extras * i + axis].dot(way)
                    volume, momenta, weights = volume + shares.w, momenta + shares.xyz * velocity, weights + shares.xyz
        fields.volume[cell] = volume / PARTICLES_PER_CELL
        for axis in qd.static(range(3)):
            fields.momentum[axis * grid.size + cell] = Vec2(momenta[axis], weights[axis])


@func
def _seen(grid: Grid, point: Vec3, cell: Vec3, visibility: int) -> Vec4:
    """Whether a particle's mask shows it each of a cell's low faces, and the cell's centre."""
    base, _fraction = centre_stencil(grid, point)
    bits = Int3(1, 2, 4)
    towards, own = ((qd.cast(cell, qd.i32) - base) & 1) * bits, (cell_at(grid, point) - base) * bits
    return qd.cast((visibility >> (towards.sum() + Int4(own - towards, 0))) & 1, qd.f32)


@kernel
def _add_deep(grid: Grid, deep: Deep, fractions: FaceFractions, fields: Fields) -> None:
    """The grid's own velocity replaces the particles' wherever they would lie on one side only. A blend would gain
    energy (Ferstl et al. 2016)."""
    for cell in range(grid.size):
        if deep.full[cell]:
            buried = deep.inside[cell]
            for axis in qd.static(range(3)):
                below, above = beside(grid, cell, axis, -1), beside(grid, cell, axis, 1)
                buried &= (deep.inside[below] | 1 - deep.full[below]) & (deep.inside[above] | 1 - deep.full[above])
                if deep.full[below] or not is_inner(grid, below):
                    fields.momentum[axis * grid.size + cell] = Vec2(deep.velocity[axis * grid.size + cell], 1.0)
            # Beside the band, so much excess is that of particles which come and go. To even it out would damp waves.
            slack, excess = qd.select(buried, 0.0, COMING_AND_GOING), deep.inside[cell] * deep.excess[cell]
            excess = qd.math.clamp((excess - qd.math.clamp(excess, -slack, slack)) / PARTICLES_PER_CELL, -0.25, 0.25)
            fields.volume[cell] = (1.0 + excess) * fractions.capacity[cell].sum()


@func
def _fill_beside_wall(grid: Grid, fractions: FaceFractions, fields: Fields, cell: int) -> float:
    """The share of its capacity that a cell holds, or more if the liquid lies on a floor.

    Liquid is poured into the cell's layers from the bottom, and the fill is what an open cell would have at that
    level. Otherwise a pool would seem lower at its shore, and never come to rest.
    """
    layers = fractions.capacity[cell]
    volume, capacity = fields.volume[cell], layers.sum()
    # A sliver has too few particles to tell, and goes by its neighbours.
    trust = qd.max(0.25 - 0.5 * capacity, 0.0)
    for axis, high in qd.static(qd.ndrange(3, 2)):
        if fractions.aperture[face_of(grid, cell, axis, high)] > 0.0:
            other = beside(grid, cell, axis, 2 * high - 1)
            volume += trust * fields.volume[other]
            capacity += trust * fractions.capacity[other].sum()
    share = volume / qd.max(capacity, 1e-3)
    level, left = 0.0, fields.volume[cell]
    for layer in qd.static(range(4)):
        level += OPEN_LAYERS[layer] * ramp(left, 0.0, layers[layer] + 1e-5)
        left -= layers[layer]
    return share + qd.max(level - share, 0.0) * ramp(share, 0.0, THINNEST)


@func
def _fill_at_rim(grid: Grid, fractions: FaceFractions, cut_cells: CutCells, fields: Fields, cell: int) -> float:
    """A cell round a small hole may lie mostly behind the wall. As air it would drain through all of its faces."""
    fill = 0.0
    for axis in range(3):
        share = open_share(cut_cells.hole[cell], axis)
        low, high = fractions.aperture[face_of(grid, cell, axis, 0)], fractions.aperture[face_of(grid, cell, axis, 1)]
        if share >= 0.0 and qd.min(low, high) <= share < qd.max(low, high):
            fill = (1.0 - share) * qd.min(fields.raw_fill[beside(grid, cell, axis, qd.select(low < high, 1, -1))], 1.0)
    return fill


@kernel
def _measure_fill(
    grid: Grid, fractions: FaceFractions, cut_cells: CutCells, fields: Fields, pressure_scale: float
) -> None:
    for cell in range(grid.size):
        fill = 0.0
        if cut_cells.near[cell] and fractions.side[cell] != 0 and is_inner(grid, cell):
            fill = _fill_beside_wall(grid, fractions, fields, cell)
        elif fields.volume[cell] > 0.0:
            fill = fields.volume[cell] / qd.max(fractions.capacity[cell].sum(), 1e-3)
        update(fields.raw_fill, cell, fill)
    for cell in range(grid.size):
        fill = fields.raw_fill[cell]
        # A gap of one cell is chance, not a bubble. As air it would draw in all that the pressure can push its way.
        if 0.0 < fill < FULL:
            around, faces = 0.0, 1e-6
            for axis, high in qd.static(qd.ndrange(3, 2)):
                area = fractions.aperture[face_of(grid, cell, axis, high)]
                around += area * qd.min(fields.raw_fill[beside(grid, cell, axis, 2 * high - 1)], 1.0)
                faces += area
            fill = qd.select(around > ENCLOSED * faces, around / faces, fill)
            # Nor does a gap open under a ceiling that the liquid presses on. A floating body would drop into it.
            layers = fractions.capacity[cell]
            if layers[3] < 0.25 * layers[0] and fields.pressure[cell] > 0.0:
                fill = qd.max(fill, BARELY_FULL)
            if cut_cells.hole[cell] != NO_HOLE and cut_cells.kind[cell] == OPEN:
                fill = qd.max(fill, _fill_at_rim(grid, fractions, cut_cells, fields, cell))
        update(fields.fill, cell, fill)
        update(fields.pressure, cell, qd.select(fill >= FULL, pressure_scale * fields.pressure[cell], 0.0))


@kernel
def _mark_active(grid: Grid, fractions: FaceFractions, fields: Fields) -> None:
    for i in range(fields.active.count[0]):
        for axis in qd.static(range(3)):
            fields.faces[axis * grid.size + fields.active.cells[i]] = Vec4(0.0)
    for cell in range(1, grid.size):
        update(fields.liquid_mask, cell, fields.fill[cell])
        side = qd.select(fractions.side[cell] == WHOLE, 0, fractions.side[cell])
        update(fractions.former, cell, qd.select(fields.fill[cell] >= FULL, side, -side))
        below = qd.max(*[fields.fill[beside(grid, cell, axis, -1)] for axis in qd.static(range(3))])
        holds_any = qd.select(fields.volume[cell] > 0.0, 1.0, 0.0)
        update(fields.nearby_fill, cell, qd.max(below, fields.fill[cell], holds_any))


@kernel
def _average(grid: Grid, fields: Fields, delta_v: Vec3) -> None:
    for i in range(fields.active.count[0]):
        for axis in qd.static(range(3)):
            cell, faces = fields.active.cells[i], axis * grid.size
            face = faces + cell
            total = fields.momentum[face]
            if total.y < TRACE:
                for other, high in qd.static(qd.ndrange(3, 2)):
                    total += fields.momentum[faces + beside(grid, cell, other, 2 * high - 1)]
            fields.velocity[face] = total.x / qd.max(total.y, TRACE) + delta_v[axis]

"""Sheets that have been stretched until their particles lie a cell apart, drawn whole and as thin as they are.

Their density is too faint and too uneven to contour. So a plane is fitted to the particles round each cell. Where they
lie flat and surround it, a slab goes into the field, as thick as the lattice needs, and its vertices are then drawn
together until it holds the particles' volume. Holes close, and edges do not grow.
"""

import math

import quadrants as qd

from ...grid.layout import (
    Grid,
    cell_at,
    cell_of,
    centre_stencil,
    corner_offset,
    corner_weight,
    counts,
    index_of,
    shifted,
)
from ...runtime.kernels import Int3, Ints, Vec3, Vec3s, both, either, func, kernel, ramp
from ...scene.limits import PARTICLES_PER_CELL
from .coats import ON_LATTICE, SLOPE
from .field import Field, off_contour
from .lattice import POINTS
from .mesh import FREE, VERTICES, Mesh, count_of

# In cells: how far particles count, and the least thickness that is drawn.
REACH, THINNEST = 2.4, 0.06
# Particles on a square cell. A sheet tears between the first two, and is left to the density between the last.
TEARING, DENSE = (0.35, 0.7), (8.0, 10.0)
# Particles in 27 cells: a sheet has fewer than the first, and those of a crowd over the second count as one such.
SPARSE, CROWD = 36.0, 14.0
# Or it is up to a cell thick. Beside bulk liquid the count grows by 72 from cell to cell, and in a sheet by less.
THICK, STEEPEST = 90.0, 60.0
BULK = 1.5 * THICK
_AREA = math.pi * REACH**2 / 3


@func
def _has_thin_liquid(grid: Grid, field: Field, cell: int) -> bool:
    found, most = False, 0.0
    for z, y in qd.static(qd.ndrange((-1, 2), (-1, 2))):
        row = shifted(grid, cell, Int3(0, y, z))
        for x in qd.static(range(-1, 2)):
            found = either(found, both(field.motion[row + x].w > 0.0, field.crowd[row + x] < SPARSE))
            most = qd.max(most, field.crowd[row + x])
    is_even = both(field.crowd[cell] > PARTICLES_PER_CELL, most - field.crowd[cell] < STEEPEST)
    return both(both(most > 9.0 * TEARING[0], most < BULK), either(found, is_even))


@func
def _fit(grid: Grid, field: Field, position: Vec3s, start: Ints, point: Vec3) -> tuple[float, Vec3, float, float]:
    """From 0 to 1, how surely there is a sheet; its normal; the point's height over it; and its thickness.

    A rim or a pool that it runs into helps to surround the point, and has no say in the plane."""
    count, total, first, second = 1e-6, 1e-6, Vec3(0.0), qd.Matrix.zero(qd.f32, 3, 3)
    around, middle, low, high = 1e-6, Vec3(0.0), cell_at(grid, point - 2.0), cell_at(grid, point + 2.0)
    for z, y in qd.ndrange((low.z, high.z + 1), (low.y, high.y + 1)):
        row = index_of(grid, Int3(low.x, y, z))
        for cell in range(row, qd.select(start[row] < start[row + high.x - low.x + 1], row + high.x - low.x + 1, 0)):
            for other in range(start[cell], start[cell + 1]):
                offset = position[other] - point
                if offset.norm_sqr() < REACH**2:
                    near, crowd = (1.0 - offset.norm_sqr() / REACH**2) ** 2, field.crowd[cell]
                    even, thin = near * CROWD / qd.max(crowd, CROWD), ramp(crowd, BULK, THICK)
                    around, middle, count = around + even, middle + even * offset, count + near * thin
                    total, first = total + even * thin, first + even * thin * offset
                    second += (even * thin * offset).outer_product(offset)
    mean, middle = first / total, middle / around
    spread = second / total - mean.outer_product(mean)
    # The adjugate of a flat spread is its normal's square, times the product of the other two eigenvalues.
    rows = [spread[(k + 1) % 3, :].cross(spread[(k + 2) % 3, :]) for k in qd.static(range(3))]
    longest = qd.select(rows[0].x > rows[1].y, rows[0], rows[1])
    longest = qd.select(rows[2].z > qd.max(rows[0].x, rows[1].y), rows[2], longest)
    normal = Vec3([row.dot(longest) for row in qd.static(rows)]).normalized(1e-20)
    width = qd.max(rows[0].x + rows[1].y + rows[2].z, 0.0) ** 0.25
    # The part of the disc that the sheet has to itself.
    density = count / _AREA * qd.min(around / total, 2.0)
    depth = qd.sqrt(qd.max(normal.dot(spread @ normal), 0.0))
    share = ramp(depth / (width + 1e-6), 0.55, 0.38) * ramp(width, 0.45, 0.62)
    share = qd.min(share, ramp((middle - normal * normal.dot(middle)).norm(), 0.85, 0.5))
    share = qd.min(share, ramp(density, TEARING[0], TEARING[1]), ramp(density, DENSE[1], DENSE[0]))
    height = -normal.dot(mean)
    return share, normal, height, density / PARTICLES_PER_CELL / qd.max(1.0 - (height / REACH) ** 2, 0.5) ** 3


@kernel
def add_sheets(grid: Grid, near: Ints, position: Vec3s, start: Ints, field: Field) -> None:
    """Not `near` colliders, which a slab would reach through, nor on the domain's walls, where a film is whole already.
    Each cell's fit is left in the field's `scratch`."""
    for i in range(field.cells.count[0]):
        cell = field.cells.cells[i]
        field.scratch[POINTS * cell], place = 0.0, cell_of(grid, cell)
        is_free = both(near[cell] == 0, qd.min(place, counts(grid) - 1 - place).min() > 0)
        if both(field.crowd[cell] < THICK, is_free):  # noqa: SIM102  (`and` has no short cut)
            if _has_thin_liquid(grid, field, cell):
                share, normal, height, thickness = _fit(grid, field, position, start, place + 0.5)
                fit = qd.Vector([share, height, thickness, normal.x, normal.y, normal.z])
                for k in qd.static(range(6)):
                    field.scratch[POINTS * cell + k] = fit[k]
                for member in range(qd.select(share > 0.0, POINTS, 0)):
                    point, over = POINTS * cell + member, qd.abs(height + 0.5 * normal.dot(corner_offset(member) - 0.5))
                    slab = qd.min(SLOPE * (0.5 * ON_LATTICE - over), share - 0.4)
                    field.value[point] = off_contour(qd.max(field.value[point], slab))
                    # So that no drop is drawn here, and the sheet is smoothed as a pool is.
                    if both(share > 0.4, over < 0.9):
                        field.peak[point] = 1.0


@kernel
def thin_sheets(grid: Grid, field: Field, mesh: Mesh) -> None:
    """Each vertex goes by the fits of the eight cells round it."""
    for i in range(count_of(mesh, VERTICES)):
        point, shares, way = mesh.position[i], 0.0, Vec3(0.0)
        base, fraction = centre_stencil(grid, point)
        lowest = index_of(grid, base)
        for corner in range(qd.select(mesh.role[i] == FREE, 8, 0)):
            fit = POINTS * shifted(grid, lowest, corner_offset(corner))
            if field.scratch[fit] > 0.0:
                share = corner_weight(fraction, corner) * field.scratch[fit]
                normal = Vec3([field.scratch[fit + k] for k in qd.static((3, 4, 5))])
                height = field.scratch[fit + 1] + normal.dot(point - base - corner_offset(corner) - 0.5)
                excess = 1.0 - qd.math.clamp(field.scratch[fit + 2], THINNEST, ON_LATTICE) / ON_LATTICE
                shares, way = shares + share, way + share * ramp(qd.abs(height), 1.2, 0.6) * excess * height * normal
        mesh.position[i] = point - way / qd.max(shares, 0.5)

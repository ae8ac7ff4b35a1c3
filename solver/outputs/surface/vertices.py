"""Placing the surface's vertices: on the walls that the liquid touches, and never beyond one."""

import quadrants as qd

from ...colliders.cut_cells import CUT, CutCells
from ...colliders.triangles import ENCLOSES, NO_HIT, NONE, Triangles, at_start, nearest, unit_normal
from ...grid.layout import (
    Grid,
    block_at,
    cell_at,
    centre_stencil,
    corner_offset,
    corner_weight,
    extents,
    index_of,
    shifted,
)
from ...runtime.kernels import Int3, Static, Vec3, Vec4, func, kernel, ramp
from .crossings import first_crossing
from .field import Field, beside_wall, links_of
from .lattice import point_at
from .mesh import FREE, VERTICES, WALL, Mesh, all_vertices, count_of
from .swelling import gain_at

# In cells. The surface reaches into a solid, so that no gap of air shows against glass, and stops short of a sheet.
OVERLAP = 0.08
CLEARANCE = 0.01
# In cells, for a film whose density peaks at 1.
FILM_THICKNESS = 0.7
# Smoothing would shrink a drop again, so its rate falls with this many times the gain that the drop has needed.
SHYNESS = 4.0


@func
def _stop_at_wall(grid: Grid, triangles: Triangles, anchor: Vec3, target: Vec3, touches: Static) -> tuple[Vec3, Vec3]:
    """A point that goes no further into the first wall on the way to `target` than it may, and the wall's normal.

    If it `touches`, it goes exactly that far.
    """
    point, normal = target, Vec3(0.0)
    share, triangle = first_crossing(grid, triangles, anchor, target)
    if triangle != NONE:
        a, b, c = at_start(triangles, triangle)
        hit, normal = anchor + share * (target - anchor), unit_normal(a, b, c)
        normal *= qd.select(normal.dot(target - anchor) > 0.0, 1.0, -1.0)
        behind, _triangle = first_crossing(grid, triangles, hit + 0.002 * normal, hit + 2.0 * OVERLAP * normal)
        depth = qd.select(triangles.corners[triangle][3] & ENCLOSES, OVERLAP, -CLEARANCE)
        depth = qd.select(behind == NO_HIT, depth, OVERLAP * behind)
        if touches or normal.dot(target - hit) > depth + 1e-3 or depth < 0.0:
            point = hit + depth * normal
    return point, normal


@func
def _flattened(
    grid: Grid, triangles: Triangles, cut_cells: CutCells, anchor: Vec3, position: Vec3, thickness: float
) -> Vec3:
    """A film's vertex at about the film's thickness over the nearest collider, whatever steps the lattice has there."""
    base, fraction = centre_stencil(grid, anchor)
    closest, heaviest, flat = NONE, 0.0, position
    for corner in range(8):
        cell = index_of(grid, base + corner_offset(corner))
        if cut_cells.kind[cell] == CUT and corner_weight(fraction, corner) > heaviest:
            closest, heaviest = cell, corner_weight(fraction, corner)
    if closest != NONE:
        triangle, _weights = nearest(triangles, closest, anchor)
        a, b, c = at_start(triangles, triangle)
        normal = unit_normal(a, b, c)
        normal *= qd.select(normal.dot(anchor - a) > 0.0, 1.0, -1.0)
        height = normal.dot(position - a)
        flat += normal * qd.math.clamp(qd.math.clamp(height, 0.8 * thickness, thickness) - height, -0.7, 0.3)
    return flat


@kernel
def place_vertices(grid: Grid, triangles: Triangles, cut_cells: CutCells, field: Field, mesh: Mesh) -> None:
    """Take vertices from the lattice's coordinates to the grid's, and say what each one is."""
    for i in range(count_of(mesh, VERTICES)):
        found = mesh.position[i]
        low, high = qd.floor(found + 1e-3, qd.i32), qd.ceil(found - 1e-3, qd.i32)
        wet = qd.select(field.value[point_at(grid, high)] > field.value[point_at(grid, low)], high, low)
        anchor, position = 0.5 * wet + 0.25, 0.5 * found + 0.25
        role, normal = FREE, Vec3(0.0)
        if (high - low).sum() == 1 and links_of(field, point_at(grid, low)) & (high - low).dot(Int3(1, 2, 4)) == 0:
            role, normal = WALL, qd.cast(low + high - 2 * wet, qd.f32)
            beyond = anchor + 0.5 * normal
            position = qd.math.clamp(beyond, 0.0, extents(grid))
            if cut_cells.near[index_of(grid, cell_at(grid, anchor))]:
                stopped, wall = _stop_at_wall(grid, triangles, anchor, position, True)
                if wall.any():
                    position, normal = stopped, wall
                elif (position == beyond).all():
                    position = 0.5 * found + 0.25
        peak = field.peak[point_at(grid, wet)]
        depth, rate = ramp(peak, 0.5, 0.9), 0.12
        if role == FREE and depth < 1.0 and beside_wall(grid, field, point_at(grid, wet)):
            flat = _flattened(grid, triangles, cut_cells, anchor, position, FILM_THICKNESS * peak)
            position, rate = qd.math.mix(flat, position, depth), 0.5
        mesh.position[i], mesh.anchor[i], mesh.role[i], mesh.normal[i] = position, anchor, role, normal
        mesh.rate[i] = qd.math.mix(rate, 0.8, depth) / (1.0 + SHYNESS * gain_at(grid, field, point_at(grid, wet)))

        base, fraction = centre_stencil(grid, anchor)
        motion, around = Vec4(0.0), block_at(grid, index_of(grid, base), Int3(0))
        for corner in qd.static(range(8)):
            motion += corner_weight(fraction, corner) * field.motion[around[corner]]
        # A coat or a sheet may be a cell from its particles.
        for other in range(qd.select(motion.w < 1e-6, 27, 0)):
            offset = Int3(other % 3, other // 3 % 3, other // 9) - 1
            motion += field.motion[shifted(grid, index_of(grid, cell_at(grid, anchor)), offset)]
        mesh.velocity[i] = motion.xyz / qd.max(motion.w, 1e-6)


@kernel
def keep_inside(grid: Grid, triangles: Triangles, cut_cells: CutCells, mesh: Mesh) -> None:
    for i in range(all_vertices(mesh)):
        position = qd.math.clamp(mesh.position[i], 0.0, extents(grid))
        if mesh.role[i] != WALL and cut_cells.near[index_of(grid, cell_at(grid, position))]:
            position, _normal = _stop_at_wall(grid, triangles, mesh.anchor[i], position, False)
        mesh.position[i] = qd.math.clamp(position, 0.0, extents(grid))

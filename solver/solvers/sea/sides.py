"""The tank's sides and floor, through which the sea flows.

To the pressure they are walls that move at the sea's speed. Particles that pass them are dropped. Others come in as a
lattice would that the flow carries through, so that as many come as the flow brings, and evenly.
"""

from dataclasses import dataclass

import numpy as np
import quadrants as qd

from ...colliders.cut_cells import CutCells
from ...colliders.face_fractions import FaceFractions
from ...colliders.triangles import Triangles
from ...grid.layout import Grid, along, beside, cell_at, corner_offset, extents, index_of, is_inner
from ...linear.poisson import FULL
from ...particles.coverage import GONE
from ...particles.storage import ParticleArrays
from ...runtime.kernels import (
    Floats,
    Int4,
    Int4s,
    Ints,
    Static,
    Vec3,
    Vec3s,
    Vec4,
    both,
    func,
    hash3,
    kernel,
    uploaded,
    zeros,
)
from ...scene.tank import Tank
from ...sources.admission import bear, has_room
from ..projection.fields import Fields
from ..projection.p2g import TRACE
from .flow import ABOVE, Flow, column_of

CROWD = 40
"""No particle is added to a cell that has so many."""
_BURIED = 1 << 6


@dataclass(frozen=True)
class Sides:
    """Over the faces that are sea."""

    cells: Int4s
    """The cell behind the face, and the number of the side."""
    speed: Floats
    """Inwards, times the share of the face that is open."""
    before: Floats
    passed: Floats
    """How far the sea has come in, in half cells, until this substep and by its end."""


def make_sides(tank: Tank) -> tuple[Sides, int]:
    """And how many faces they have."""
    cells, rows = np.array(tank.space.cells), [np.empty((0, 4), int)]
    for side in np.flatnonzero(tank.is_sea):
        is_along = np.arange(3) == side // 2
        places = np.indices(np.where(is_along, 1, cells)[::-1].tolist()).reshape(3, -1)[::-1].T
        rows.append(np.column_stack([places + is_along * (side % 2) * (cells - 1), np.full(len(places), side)]))
    faces = np.vstack(rows)
    return Sides(uploaded(Int4, faces), *(zeros(qd.f32, len(faces)) for _ in range(3))), len(faces)


@func
def _behind(grid: Grid, sides: Sides, face: int) -> tuple[int, int, int]:
    """The index of the face's cell, its axis, and 1 if inwards is along that or else -1."""
    return index_of(grid, sides.cells[face].xyz), sides.cells[face].w >> 1, 1 - 2 * (sides.cells[face].w & 1)


@kernel
def set_speeds(grid: Grid, sides: Sides, count: int, flow: Flow, fractions: FaceFractions, dt: float) -> None:
    for face in range(count):
        cell, axis, way = _behind(grid, sides, face)
        place, speed = sides.cells[face].xyz, 0.0
        column, further = column_of(grid, place), beside(grid, cell, axis, way)
        if both(is_inner(grid, cell), flow.ground[column] - 0.5 < place.z < flow.height[column] + ABOVE):
            # The face itself is closed, so the one opposite tells how much of it a collider covers.
            opening = fractions.aperture[axis * grid.size + qd.select(way > 0, further, cell)]
            speed = way * opening * along(1.5 * flow.velocity[cell] - 0.5 * flow.velocity[further], axis)
        sides.speed[face], sides.before[face] = speed, sides.passed[face] - qd.floor(sides.passed[face])
        sides.passed[face] = sides.before[face] + 2.0 * dt * speed


@kernel
def add_inflow(grid: Grid, sides: Sides, count: int, fields: Fields, rhs: Floats) -> None:
    for face in range(count):
        cell = index_of(grid, sides.cells[face].xyz)
        if fields.liquid_mask[cell] >= FULL:
            qd.atomic_add(rhs[cell], sides.speed[face])


@kernel
def clear(grid: Grid, sides: Sides, count: int, rhs: Floats) -> None:
    """The density in the outermost cells swings as particles come and go. Evening it out would pump the tank dry."""
    for face in range(count):
        rhs[index_of(grid, sides.cells[face].xyz)] = 0.0


@kernel
def set_faces(grid: Grid, sides: Sides, count: int, fields: Fields, delta_v: Vec3) -> None:
    """Give the particles the sea's speed where the projection has given them a wall's."""
    for face in range(count):
        cell, axis, way = _behind(grid, sides, face)
        if fields.nearby_fill[cell] >= TRACE:
            index = axis * grid.size + qd.select(way > 0, cell, beside(grid, cell, axis, 1))
            speed = way * sides.speed[face]
            fields.faces[index] = Vec4(speed, speed - fields.velocity[index] + along(delta_v, axis), 0.0, 1.0)


@kernel
def let_out(grid: Grid, flow: Flow, target: Vec3s, count: int, sea_sides: int) -> int:
    """Drop the particles that have passed one of the `sea_sides`, which is a bit for each, and those that an emitter
    has put under the ground. Returns how many."""
    dropped = 0
    for i in range(count):
        point, beyond = target[i], 0
        for axis in qd.static(range(3)):
            beyond |= (
                qd.select(point[axis] < 0.0, 1, 0) | qd.select(point[axis] > extents(grid)[axis], 2, 0)
            ) << 2 * axis
        if point.z < flow.ground[column_of(grid, cell_at(grid, point))] - 1.0:
            is_buried = True
            for x, y in qd.ndrange((-1, 2), (-1, 2)):
                column = column_of(grid, cell_at(grid, point + Vec3(x, y, 0.0)))
                is_buried = both(is_buried, point.z < flow.ground[column] - 1.0)
            beyond |= qd.select(is_buried, _BURIED, 0)
        if both(beyond & (sea_sides | _BURIED) != 0, point.x != GONE):
            target[i] = Vec3(GONE)
            dropped += 1
    return dropped


@kernel
def let_in(
    grid: Grid,
    sides: Sides,
    count: int,
    flow: Flow,
    triangles: Triangles,
    cut_cells: CutCells,
    start: Ints,
    deep: Ints,
    born: ParticleArrays,
    moved: ParticleArrays,
    first: int,
    seed: int,
    extras: Static,
) -> int:
    """Add particles from `first` on, as far as there is room, and return how many there would then be."""
    total = first
    for face in range(count):
        cell, axis, way = _behind(grid, sides, face)
        place, step = sides.cells[face].xyz, corner_offset(1 << axis)
        height = flow.height[column_of(grid, place)]
        for layer in range(qd.floor(sides.before[face] + 0.5, qd.i32), qd.floor(sides.passed[face] + 0.5, qd.i32)):
            for corner in range(8):
                point = place + qd.select(step == 1, 0.5 - 0.45 * way, 0.25 + 0.5 * corner_offset(corner))
                if both(corner_offset(corner).dot(step) == 0, point.z + 0.2 * hash3(face + corner + seed).x < height):  # noqa: SIM102  (`and` has no short cut)
                    if has_room(grid, triangles, cut_cells, start, deep, point, CROWD) > 0:
                        particle = qd.atomic_add(total, 1)
                        if particle < born.position.shape[0]:
                            come = 0.5 * (sides.passed[face] - layer - 0.5) - 0.05
                            bear(born, moved, particle, point, point + come * way * step, flow.velocity[cell], extras)
    return total

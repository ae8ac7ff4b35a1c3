"""Buoyancy, and vorticity confinement, which puts back the swirl that a grid loses (Fedkiw, Stam and Jensen 2001)."""

import math

import numpy as np
import quadrants as qd

from ...colliders.face_fractions import FaceFractions
from ...forces.fields import ForceFields, Table, accelerated
from ...grid.layout import Grid, along, cell_of, counts, is_open, neighbour, step_along, wraps
from ...grid.runs import buffer, count, span, store
from ...runtime.kernels import Floats, Int3, Static, Vec3, Vec4, Vec4s, both, curl_of, func, kernel, ramp
from ...runtime.timing import timed
from ...scene.settings import Gas
from .advect import centre_velocity, on_face
from .combustion import life_of, pace
from .fields import Fields
from .project import pressure_push
from .voxels import DENSITY, FUEL, HEAT, SIDE, Tiles, Voxels, locate, near_tiles, voxels_per_cell

# By the number of axes. In a plane swirls hardly fade, and more would wind them into points.
_CONFINEMENT = {2: 0.04, 3: 0.15}
# As a share of gravity, at the default buoyancy and above. The gas in a fire has the speed 6.8·√z (McCaffrey 1979).
_FLAME_LIFT = 2.4


def flame_lift(gas: Gas) -> float:
    """As a share of gravity. A flame is several times lighter than air, and so rises faster than its smoke."""
    return math.copysign(max(abs(gas.buoyancy), _FLAME_LIFT * min(abs(gas.buoyancy) / Gas.buoyancy, 1.0)), gas.buoyancy)


@timed("forces")
def find_forces(
    grid: Grid,
    fields: Fields,
    voxels: Voxels,
    fractions: FaceFractions,
    gas: Gas,
    gravity: Vec3,
    jet_speed: float,
) -> None:
    """Set the fields' `curl`, `force` and `added`. `jet_speed` is the highest that an emitter has given."""
    lift, weight, swirl = -gas.buoyancy * gravity, gas.weight * gravity, _CONFINEMENT[grid.axes] * gas.turbulence
    _force(
        grid,
        fields,
        voxels.tiles,
        voxels.content,
        fractions.displaced,
        lift,
        weight,
        swirl,
        2 * math.sqrt(np.linalg.norm(lift) + np.linalg.norm(weight)) + 0.25 * jet_speed,
        gas.expansion * pace(gas),
        -(flame_lift(gas) - gas.buoyancy) * gravity,
        gas.ignition,
        *grid.form,
    )


@timed("forces")
def add_fields(grid: Grid, fields: Fields, voxels: Voxels, forces: ForceFields, dt: float, *, on_air: bool) -> None:
    """Add force fields to the `force`: `on_air` of any kind, or only where there is something to see."""
    _add_fields(grid, fields, voxels.tiles, voxels.content, forces.table, forces.count, dt, on_air, grid.axes)


@kernel
def _add_fields(
    grid: Grid,
    fields: Fields,
    tiles: Tiles,
    content: Vec4s,
    table: Table,
    forces: int,
    dt: float,
    on_air: int,
    axes: Static,
) -> None:
    for run in range(count(fields.active)):
        first, last = span(fields.active, run)
        for cell in range(
            first, qd.select(on_air or near_tiles(tiles, cell_of(grid, first), last - first), last, first)
        ):
            seen = fields.fill[cell]
            if not on_air:
                seen *= _visibility(mean_content(tiles, content, cell_of(grid, cell), 0.0))
            if seen > 0.0:
                velocity = centre_velocity(grid, fields.velocity, first, cell, axes)
                change = accelerated(table, forces, cell_of(grid, cell) + 0.5, velocity, dt) - velocity
                for axis in qd.static(range(axes)):
                    fields.force[axis * grid.size + cell] = (
                        fields.force[axis * grid.size + cell] + seen * change[axis] / dt
                    )


@func
def _visibility(mean: Vec4) -> float:
    return ramp(mean[DENSITY] + mean[HEAT], 0.0, 0.05)


@func
def _curl(grid: Grid, fields: Fields, tiles: Tiles, axes: Static) -> None:
    for run in range(count(fields.active)):
        first, last = span(fields.active, run)
        for cell in range(first, qd.select(near_tiles(tiles, cell_of(grid, first), last - first), last, first)):
            slopes = qd.Matrix.zero(qd.f32, 3, 3)
            if fields.fill[cell] > 0.0:
                for axis in qd.static(range(axes)):
                    up, down = step_along(grid, first, axis, 1), step_along(grid, first, axis, -1)
                    ahead = centre_velocity(grid, fields.velocity, first + up, cell + up, axes)
                    behind = centre_velocity(grid, fields.velocity, first + down, cell + down, axes)
                    slopes[axis, :] = 0.5 * (ahead - behind)
            # Rotation less strain (Hunt's Q) is as large as the vorticity in a vortex's core, and zero in plain shear.
            curl, rotation = curl_of(slopes), qd.sqrt(qd.max(-2.0 * (slopes * slopes.transpose()).sum(), 0.0))
            fields.curl[cell] = Vec4(curl * rotation / (curl.norm() + 1e-9), curl.norm())


@func
def mean_content(tiles: Tiles, content: Vec4s, cell: Int3, ignition: float) -> Vec4:
    """With the heat of what burns in place of FUEL."""
    block, total = voxels_per_cell(tiles), Vec4(0.0)
    first = locate(tiles, cell * block)
    for z in range(block.z):
        for y in range(block.y):
            for x in range(block.x):
                index = first + x + SIDE * (y + SIDE * z)
                if tiles.detail & (tiles.detail - 1):
                    # The cell may lie in several tiles.
                    index = locate(tiles, cell * block + Int3(x, y, z))
                values = content[index]
                if values[FUEL] > 0.0:
                    values[FUEL] = qd.min(values[HEAT], 1.0) * ramp(life_of(values, ignition), 0.0, 0.1)
                total += values
    return total / (block.x * block.y * block.z)


@func
def _confinement(
    grid: Grid, curl: Vec4s, first: int, cell: int, liveliest: float, axes: Static, wrapped: Static
) -> Vec3:
    own, towards = curl[cell], Vec3(0.0)
    for axis in qd.static(range(axes)):
        ahead, behind = neighbour(grid, first, cell, axis, 1, wrapped), neighbour(grid, first, cell, axis, 0, wrapped)
        towards[axis] = curl[ahead].w - curl[behind].w
    # A swirl grows at its own rate, at any size of scene, but not beyond what drives the flow. Only a clean one
    # does: the strained eddies of a turbulent flow are meant to die, or a plume would spread too fast.
    purity = own.xyz.norm_sqr() / (own.w**2 + 1e-12)
    return purity**2 * qd.min(own.w, liveliest) * towards.cross(own.xyz) / (towards.norm() + 0.1 * own.w + 1e-9)


@kernel
def _force(
    grid: Grid,
    fields: Fields,
    tiles: Tiles,
    content: Vec4s,
    displaced: Floats,
    lift: Vec3,
    weight: Vec3,
    swirl: float,
    liveliest: float,
    expansion: float,
    flame_lift: Vec3,
    ignition: float,
    axes: Static,
    wrapped: Static,
) -> None:
    _curl(grid, fields, tiles, axes)
    for run in range(count(fields.active)):
        first, last = span(fields.active, run)
        start = cell_of(grid, first)
        holds_gas = near_tiles(tiles, start, last - first)
        for cell in range(first, last):
            force, added = Vec3(0.0), displaced[cell]
            if holds_gas and fields.fill[cell] > 0.0:
                mean = mean_content(tiles, content, start + Int3(cell - first, 0, 0), ignition)
                force = mean[HEAT] * lift + mean[DENSITY] * weight + mean[FUEL] * flame_lift
                added += mean[FUEL] * expansion
                # Only what can be seen is stirred, so that the empty air comes to rest.
                seen = _visibility(mean)
                if seen > 0.0:
                    force += swirl * seen * _confinement(grid, fields.curl, first, cell, liveliest, axes, wrapped)
            fields.added[cell] = added
            for axis in qd.static(range(axes)):
                fields.force[axis * grid.size + cell] = force[axis]


@func
def _inland(grid: Grid, cell: Int3, axes: Static) -> float:
    """0 beside an open side, where gas that has been pushed comes in again and would be pushed anew, and else 1."""
    nearest = 1 << 20
    for axis, high in qd.static(qd.ndrange(axes, 2)):
        distance = counts(grid)[axis] - 1 - cell[axis] if qd.static(high) else cell[axis]
        nearest = qd.min(nearest, qd.select(both(is_open(grid, axis, high), wraps(grid, axis) == 0), distance, nearest))
    return ramp(qd.cast(nearest, qd.f32), 4.0, 10.0)


@kernel
def accelerate(
    grid: Grid,
    fields: Fields,
    aperture: Floats,
    rhs: Floats,
    dt: float,
    pressure_share: float,
    axes: Static,
    wrapped: Static,
) -> None:
    """Apply the forces for dt seconds, and a share of the latest pressure, whose equation had this `rhs`.

    A swirl that turns by a radian in a substep would gain energy from a pressure that is a substep old, and gets none.
    """
    for run in range(count(fields.active)):
        first, last = span(fields.active, run)
        values, shares, start = buffer(), buffer(), cell_of(grid, first)
        for k in range(qd.select(pressure_share != 0.0, last - first, 0)):
            shares[k] = pressure_share * _inland(grid, start + Int3(k, 0, 0), axes)
        for axis in range(axes):
            faces = axis * grid.size
            for cell in range(first, last):
                below = neighbour(grid, first, cell, axis, 0, wrapped)
                change = dt * on_face(fields.fill, fields.force, faces, cell, below)
                # In a swirl, ∇²p is half the vorticity squared. With dt half a substep, this is thus half the square
                # of the angle by which it turns, also where there is no smoke and so no `curl`.
                turn = dt * qd.max(qd.abs(rhs[cell]), qd.abs(rhs[below]))
                change += shares[cell - first] * (1.0 - ramp(turn, 0.08, 0.32)) * pressure_push(fields, cell, below)
                change = qd.select(aperture[faces + cell] > 0.0, change, 0.0)
                values[cell - first] = fields.velocity[faces + cell] + change
            store(values, fields.velocity, faces + first, faces + last)


@kernel
def drive(grid: Grid, fields: Fields, aperture: Floats, axes: Static, wrapped: Static) -> None:
    """Give the gas in emitters the velocity that they ask for, and forget the request.

    The air beside them cannot flow backwards, as it could not along a pipe. Each push would send it a little that way.
    """
    for run in range(count(fields.active)):
        first, last = span(fields.active, run)
        for side in range(2 * axes):
            total, step = 0.0, step_along(grid, first, side >> 1, 2 * (side & 1) - 1)
            for cell in range(first, last):
                total += fields.drive_weight[cell + step]
            for cell in range(first, qd.select(total > 0.0, last, first)):
                asked = fields.drive[cell + step]
                is_joined = aperture[(side >> 1) * grid.size + cell + (side & 1) * step] > 0.0
                for axis in qd.static(range(axes)):
                    face = axis * grid.size + cell
                    if both(
                        is_joined,
                        asked[axis] * fields.velocity[face] < -0.5 * asked.norm() * qd.abs(fields.velocity[face]),
                    ):
                        fields.velocity[face] = 0.0
        for axis in range(axes):
            total = 0.0
            for cell in range(first, last):
                total += fields.drive_weight[cell] + fields.drive_weight[neighbour(grid, first, cell, axis, 0, wrapped)]
            for cell in range(first, qd.select(total > 0.0, last, first)):
                face, below = axis * grid.size + cell, neighbour(grid, first, cell, axis, 0, wrapped)
                weight = fields.drive_weight[cell] + fields.drive_weight[below]
                if weight > 0.0 and aperture[face] > 0.0:
                    asked = along(fields.drive[cell] + fields.drive[below], axis) / weight
                    fields.velocity[face] = qd.math.mix(fields.velocity[face], asked, qd.min(weight, 1.0))
    for run in range(count(fields.active)):
        first, last = span(fields.active, run)
        for cell in range(first, last):
            if fields.drive_weight[cell] > 0.0:
                fields.drive[cell], fields.drive_weight[cell] = Vec3(0.0), 0.0

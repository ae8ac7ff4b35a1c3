"""Buoyancy, and vorticity confinement, which puts back the swirl that a grid loses (Fedkiw, Stam and Jensen 2001)."""

import math

import numpy as np
import quadrants as qd

from ..geometry.passages import Passages
from ..grid.layout import Grid, cell_of, neighbour, strides
from ..kernels import Floats, Int3, Static, Vec3, Vec4, Vec4s, kernel, ramp
from ..scene.settings import Gas
from ..timing import timed
from .advect import centre_velocity, on_face
from .fields import Fields
from .project import pressure_push
from .reactions import burn_rate
from .voxels import DENSITY, FUEL, HEAT, Tiles, Voxels, locate, voxels_per_cell

# By the number of axes. In a plane swirls hardly fade, and more would wind them into points.
_CONFINEMENT = {2: 0.04, 3: 0.15}


@timed("forces")
def find_forces(
    grid: Grid, fields: Fields, voxels: Voxels, passages: Passages, gas: Gas, gravity: Vec3, jet_speed: float
) -> None:
    """Set the fields' `curl`, `force` and `added`. `jet_speed` is the highest that an emitter has given."""
    _curl(grid, fields, grid.axes)
    lift, weight, swirl = -gas.buoyancy * gravity, gas.weight * gravity, _CONFINEMENT[grid.axes] * gas.turbulence
    _force(
        grid,
        fields,
        voxels.tiles,
        voxels.content,
        passages.displaced,
        lift,
        weight,
        swirl,
        2 * math.sqrt(np.linalg.norm(lift) + np.linalg.norm(weight)) + 0.25 * jet_speed,
        gas.expansion * burn_rate(gas),
        grid.axes,
    )


@kernel
def _curl(grid: Grid, fields: Fields, axes: Static) -> None:
    for i in range(fields.active.count[0]):
        cell = fields.active.cells[i]
        slopes = qd.Matrix.zero(qd.f32, 3, 3)
        if fields.fill[cell] > 0.0:
            for axis in qd.static(range(axes)):
                stride = strides(grid)[axis]
                ahead = centre_velocity(grid, fields.velocity, cell + stride, axes)
                slopes[axis, :] = 0.5 * (ahead - centre_velocity(grid, fields.velocity, cell - stride, axes))
        curl = Vec3(slopes[1, 2] - slopes[2, 1], slopes[2, 0] - slopes[0, 2], slopes[0, 1] - slopes[1, 0])
        fields.curl[cell] = Vec4(curl, curl.norm())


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
    axes: Static,
) -> None:
    for i in range(fields.active.count[0]):
        cell = fields.active.cells[i]
        force, added = Vec3(0.0), 0.0
        if fields.fill[cell] > 0.0:
            block = voxels_per_cell(tiles)
            first, mean, burning = cell_of(grid, cell) * block, Vec4(0.0), 0.0
            for z in range(block.z):
                for y in range(block.y):
                    for x in range(block.x):
                        values = content[locate(tiles, first + Int3(x, y, z))]
                        mean += values
                        burning += ramp(values[FUEL], 0.0, 0.1)
            share = 1.0 / (block.x * block.y * block.z)
            force = share * (mean[HEAT] * lift + mean[DENSITY] * weight)
            added = displaced[cell] + share * burning * expansion
            # Only what can be seen is stirred, so that the empty air comes to rest.
            seen = ramp(share * (mean[DENSITY] + mean[HEAT]), 0.0, 0.05)
            if seen > 0.0:
                towards = Vec3(0.0)
                for axis in qd.static(range(axes)):
                    towards[axis] = (
                        fields.curl[neighbour(grid, cell, axis, 1)].w - fields.curl[neighbour(grid, cell, axis, 0)].w
                    )
                own = fields.curl[cell]
                # A swirl grows at its own rate, at any size of scene, but not beyond what drives the flow.
                rate = swirl * qd.min(own.w, liveliest)
                force += rate * seen * towards.cross(own.xyz) / (towards.norm() + 0.1 * own.w + 1e-9)
        fields.force[cell], fields.added[cell] = force, added


@kernel
def accelerate(grid: Grid, fields: Fields, aperture: Floats, dt: float, pressure_share: float, axes: Static) -> None:
    """Apply the forces for dt seconds, and a share of the latest pressure."""
    for i in range(fields.active.count[0]):
        cell = fields.active.cells[i]
        for axis in qd.static(range(axes)):
            face = axis * grid.size + cell
            if aperture[face] > 0.0:
                change = dt * on_face(grid, fields.fill, fields.force, cell, axis)[axis]
                fields.velocity[face] = (
                    fields.velocity[face] + change + pressure_share * pressure_push(grid, fields, cell, axis)
                )


@kernel
def drive(grid: Grid, fields: Fields, aperture: Floats, axes: Static) -> None:
    """Give the gas in emitters the velocity that they ask for, and forget the request."""
    for i in range(fields.active.count[0]):
        cell = fields.active.cells[i]
        for axis in qd.static(range(axes)):
            face, asked = axis * grid.size + cell, fields.drive[cell] + fields.drive[neighbour(grid, cell, axis, 0)]
            if asked.w > 0.0 and aperture[face] > 0.0:
                fields.velocity[face] = qd.math.mix(fields.velocity[face], asked[axis] / asked.w, qd.min(asked.w, 1.0))
    for i in range(fields.active.count[0]):
        fields.drive[fields.active.cells[i]] = Vec4(0.0)

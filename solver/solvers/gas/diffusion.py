"""Diffusion between voxels."""

import math

import quadrants as qd

from ...grid.layout import Grid, corner_offset, index_of
from ...runtime.kernels import Floats, Int3, Static, Vec4, Vec4s, func, kernel
from ...runtime.timing import timed
from .voxels import Tiles, Voxels, in_voxels, locate, stored, voxel_of, voxels_per_cell

_MOST_SWEEPS = 200


@timed("reactions")
def diffuse(grid: Grid, voxels: Voxels, aperture: Floats, spread: float) -> None:
    """Implicit diffusion. `spread` is the diffusivity times the substep, in square voxels.

    Every Jacobi sweep keeps the mass exactly, because a closed face counts as a neighbour that equals the voxel.
    """
    rate = 2 * grid.axes * spread / (1 + 2 * grid.axes * spread)
    for layer in voxels.layers():
        source = voxels.copy_of(layer)
        for _ in range(min(math.ceil(math.log(0.01) / math.log(rate)), _MOST_SWEEPS)):
            _diffuse(grid, voxels.tiles, aperture, source, getattr(voxels, layer), voxels.spare, spread, grid.axes)
            voxels.swap(layer)


@func
def is_closed(grid: Grid, tiles: Tiles, aperture: Floats, voxel: Int3, axis: Static, high: Static) -> bool:
    """Whether a wall lies on that face of a voxel."""
    face, block = voxel + high * corner_offset(1 << axis), voxels_per_cell(tiles)
    return face[axis] % block[axis] == 0 and aperture[axis * grid.size + index_of(grid, face // block)] == 0.0


@kernel
def _diffuse(
    grid: Grid, tiles: Tiles, aperture: Floats, source: Vec4s, before: Vec4s, after: Vec4s, spread: float, axes: Static
) -> None:
    first, last = stored(tiles)
    for index in range(first, last):
        voxel, solved = voxel_of(tiles, index), Vec4(0.0)
        if in_voxels(tiles, voxel):
            total = Vec4(0.0)
            for axis, high in qd.static(qd.ndrange(axes, 2)):
                beside = locate(tiles, voxel + (2 * high - 1) * corner_offset(1 << axis))
                total += before[qd.select(is_closed(grid, tiles, aperture, voxel, axis, high), index, beside)]
            solved = (source[index] + spread * total) / (1.0 + 2 * axes * spread)
        after[index] = solved

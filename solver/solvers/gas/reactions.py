"""What happens within a voxel: burning, cooling and dissolving; and diffusion between voxels."""

import math

import quadrants as qd

from ...grid.layout import Grid, corner_offset, index_of
from ...runtime.kernels import Floats, Int3, Static, Vec4, Vec4s, func, kernel, ramp
from ...runtime.timing import timed
from ...scene.settings import STANDARD_GRAVITY, Gas
from .voxels import DENSITY, FUEL, HEAT, Tiles, Voxels, in_voxels, locate, stored, voxel_of, voxels_per_cell

# Fuel lasts for a share of the time that it takes to rise freely. In a flame that is tall for its width it also has to
# outlast mixing, which in a plume goes with the cube of the height. Both shares are measured in this solver.
_RISING, _MIXING = 0.55, 0.057
_MOST_SWEEPS = 200


def burn_rate(gas: Gas, width: float) -> float:
    """The fuel that burns in a second, such that flames from an emitter of this width in m are about `flame_height`
    high under the Earth's gravity."""
    lift, height = max(gas.buoyancy, 0.05) * STANDARD_GRAVITY, gas.flame_height
    mixing = math.sqrt(width / lift) * (height / width) ** 3 if width else 0.0
    return 1 / (_RISING * math.sqrt(2 * height / lift) + _MIXING * mixing)


@timed("reactions")
def react(voxels: Voxels, gas: Gas, burning: float, dt: float) -> None:
    coloured = voxels.colour is not None
    kept, warm = math.exp(-gas.dissolve * dt), math.exp(-gas.cooling * dt)
    colour = voxels.colour if coloured else voxels.spare
    _react(voxels.tiles, voxels.content, colour, coloured, burning * dt, gas.smoke_from_fire, kept, warm)


@kernel
def _react(
    tiles: Tiles, content: Vec4s, colour: Vec4s, coloured: int, burns: float, soot: float, kept: float, warm: float
) -> None:
    first, last = stored(tiles)
    for index in range(first, last):
        values = content[index]
        if values.xyz.max() > 0.0:
            burnt = qd.math.clamp(values[FUEL], 0.0, burns)
            values[DENSITY] = kept * values[DENSITY] + soot * burnt
            values[HEAT] = qd.max(warm * values[HEAT], qd.sqrt(ramp(values[FUEL], 1e-3, 1.0)))
            values[FUEL] -= burnt
            content[index] = values
            if coloured:
                colour[index] = kept * colour[index] + Vec4(1.0, 1.0, 1.0, 0.0) * soot * burnt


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

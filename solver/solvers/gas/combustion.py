"""Burning, cooling and dissolving, within each voxel.

A flame's remaining life is its FUEL over its HEAT. Mixing with air thins both alike, so it does not shorten a flame.
Life is spent with the way that the gas goes, one for each Flame Height, so flames are that long whatever the emitter,
the resolution and the speed.
"""

import math

import quadrants as qd

from ...grid.layout import Grid, corner_offset
from ...runtime.kernels import Floats, Static, Vec3, Vec4, Vec4s, both, func, kernel, ramp
from ...runtime.timing import timed
from ...scene.settings import STANDARD_GRAVITY, Gas
from .diffusion import is_closed
from .voxels import DENSITY, FUEL, HEAT, Tiles, Voxels, locate, on_axis, stored, voxel_of

COOLEST = 0.15
"""Gas with less heat is taken to have this much, so that a flame ends where it is thinned to nothing."""
# Gas at rest burns as if it went at this share of √(g·height).
_SLOWEST = 0.3
# Soot forms in this last part of a flame's life.
_SOOTY = 0.3
# Above this heat a flame grows hotter, and below it goes out: by so much in one life. That keeps its edge sharp.
_QUENCHED, _RELEASE = 0.22, 10.0
# How fast life is spent in a flame's core, and where it is all but air. The difference gives it a tip.
_CORE, _EDGE = 0.77, 1.5
_MOST_PASSES = 16


def pace(gas: Gas) -> float:
    """In 1/s: about the life that a flame which rises freely spends in a second."""
    return 0.6 * math.sqrt(STANDARD_GRAVITY / gas.flame_height)


@func
def life_of(values: Vec4, ignition: float) -> float:
    """0 where nothing burns."""
    return qd.select(values[HEAT] >= ignition, qd.max(values[FUEL], 0.0) / qd.max(values[HEAT], COOLEST), 0.0)


@timed("reactions")
def react(voxels: Voxels, gas: Gas, travel: Floats, dt: float, cell_size: float) -> None:
    """`travel` is the transport's, in this substep."""
    coloured, voxel = voxels.colour is not None, cell_size / voxels.tiles.detail
    fading = Vec3(math.exp(-gas.dissolve * dt), math.exp(-gas.cooling * dt), 3 * gas.radiation * dt)
    least = _SLOWEST * math.sqrt(STANDARD_GRAVITY / gas.flame_height) * dt
    burning = Vec4(voxel / gas.flame_height, least, gas.smoke_from_fire, gas.ignition)
    _react(voxels.tiles, voxels.content, voxels.colour or voxels.spare, coloured, travel, burning, fading)


@func
def _burnt(values: Vec4, life: float, spent: float) -> Vec3:
    """The soot that forms, and the heat and the fuel that are left."""
    heat, left = qd.max(values[HEAT], qd.min(values[FUEL], 1.0)), qd.max(life - spent, 0.0)
    if heat > values[HEAT]:
        left = qd.max(values[FUEL] / qd.max(heat, COOLEST) - spent, 0.0)
    if heat < 1.0:
        growth = qd.exp(_RELEASE * qd.min(spent, life, 0.25) * (heat - _QUENCHED))
        heat *= growth / (1.0 + heat * (growth - 1.0))
    soot = heat * (qd.min(life, _SOOTY) - qd.min(left, life, _SOOTY)) / _SOOTY
    return Vec3(soot, heat, left * qd.max(heat, COOLEST))


@kernel
def _react(
    tiles: Tiles, content: Vec4s, colour: Vec4s, coloured: int, travel: Floats, burning: Vec4, fading: Vec3
) -> None:
    first, last = stored(tiles)
    for index in range(first, last):
        values = content[index]
        if values.xyz.max() > 0.0:
            per_voxel, least, sootiness, ignition = burning
            life, soot, kept = life_of(values, ignition), 0.0, fading.x
            if life > 0.0:
                airy = qd.math.mix(_EDGE, _CORE, ramp(values[HEAT], 0.1, 0.75))
                way = Vec3([travel[on_axis(travel, axis) + index] for axis in qd.static(range(3))])
                soot, values[HEAT], values[FUEL] = _burnt(values, life, qd.max(way.norm() * per_voxel, least) * airy)
            cooled = fading.y * values[HEAT]
            if fading.z > 0.0:
                # Radiation goes with the fourth power of the temperature, which this integrates exactly.
                cooled *= (1.0 + fading.z * qd.max(cooled, 0.0) ** 3) ** (-1 / 3)
            values[HEAT] = qd.math.mix(cooled, values[HEAT], ramp(life, 0.0, 0.1))
            values[DENSITY] = kept * values[DENSITY] + sootiness * soot
            content[index] = values
            if coloured:
                colour[index] = kept * colour[index] + Vec4(1.0, 1.0, 1.0, 0.0) * sootiness * soot


@timed("reactions")
def spread_flames(grid: Grid, voxels: Voxels, aperture: Floats, gas: Gas, dt: float, cell_size: float) -> None:
    """Let flames warm the cold fuel beside them, so that they eat into it at the Flame Spread."""
    way = gas.flame_spread * dt * voxels.tiles.detail / cell_size
    for _ in range(passes := min(math.ceil(way), _MOST_PASSES)):
        _spread(grid, voxels.tiles, aperture, voxels.content, voxels.spare, gas.ignition, way / passes, grid.axes)
        voxels.swap("content")


@kernel
def _spread(
    grid: Grid, tiles: Tiles, aperture: Floats, before: Vec4s, after: Vec4s, ignition: float, way: float, axes: Static
) -> None:
    first, last = stored(tiles)
    for index in range(first, last):
        values = before[index]
        if both(values[FUEL] > 0.25 * ignition, values[HEAT] < ignition):
            voxel, lit = voxel_of(tiles, index), Vec3(0.0)
            for axis, high in qd.static(qd.ndrange(axes, 2)):
                beside = before[locate(tiles, voxel + (2 * high - 1) * corner_offset(1 << axis))]
                if both(life_of(beside, ignition) > 0.0, not is_closed(grid, tiles, aperture, voxel, axis, high)):
                    lit[axis] = 1.0
            values[HEAT] += 1.001 * ignition * way * lit.norm()
        after[index] = values

"""Gas, drawn by marching along rays. Light is first found for each voxel, from a sun and an even sky."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import quadrants as qd

from ..grid.leaves import (
    Grids,
    Leaves,
    corners_round,
    index_in,
    layers_of,
    leaves_at,
    mixed,
    places_of,
    uploaded_layer,
    voxel_at,
)
from ..runtime import kernels
from ..runtime.kernels import Floats, Int3, Int3s, Static, Vec3, Vec3s, Vec4, Vec4s, func, kernel
from ..scene import looks
from ..scene.looks import Look
from .camera import Camera

SUN, SKY = 6.0, 0.12
"""The strengths of a sun lamp and of a white world that light the gas alike in Blender."""
_ENTRIES = 128
_FIRE, _FLAME, _BLUE, _VEIL, _CLEAN, _HEAT, _SOOTY = range(7)
# In voxels.
_STEP = 0.75


@dataclass(frozen=True)
class Layers:
    """Rows of pixels from the bottom up. Light is linear, and already multiplied by the opacity."""

    smoke: np.ndarray
    emission: np.ndarray
    alpha: np.ndarray
    motion: np.ndarray
    """To the right and upwards, in pixels a second."""


def lit_gas(grids: Grids, look: Look, camera: Camera) -> Callable[[np.ndarray | None], Layers]:
    """Finds the light once. What it returns draws the gas up to each pixel's nearness. The look must have a size."""
    shape, places = (camera.height, camera.width), places_of(grids)
    if not len(places):
        return lambda _: _layers(np.zeros((*shape, 3, 3), np.float32))
    to_world = grids["density"].to_world
    from_screen, voxel = np.linalg.inv(camera.to_screen @ to_world), np.linalg.norm(to_world[:3, 0])
    leaves = leaves_at(places)
    layers = {name: uploaded_layer(layer) for name, layer in layers_of(grids, places).items()}
    scalars, per_voxel = layers["scalars"], voxel / look.size
    ramps, light = kernels.uploaded(Vec3, _ramps()), kernels.zeros(Vec4, scalars.shape[0])
    smoke = np.array([look.thickness * per_voxel, look.veil, look.heat, look.edge])
    _light(
        *(leaves, kernels.uploaded(Int3, 8 * places), scalars, layers.get("color", scalars), "color" in layers),
        *(ramps, smoke, np.array(look.color), camera.sun @ to_world[:3, :3] / voxel, light),
    )

    def draw(nearness: np.ndarray | None) -> Layers:
        ends = np.full(shape, -np.inf) if nearness is None else nearness
        pixels = kernels.zeros(Vec3, 3 * camera.width * camera.height)
        _march(
            *(leaves, scalars, light, layers.get("velocity", scalars), "velocity" in layers, ramps, smoke),
            per_voxel * np.array([look.glow, look.blue, look.embers, look.inner_glow]),
            *(*from_screen[:3].T, kernels.uploaded(qd.f32, np.maximum(ends.ravel(), -1e20)), camera.width),
            *(*camera.to_screen[:2, :3], pixels),
        )
        return _layers(kernels.read(pixels).reshape(*shape, 3, 3))

    return draw


def draw_gas(grids: Grids, look: Look, camera: Camera, nearness: np.ndarray | None = None) -> Layers:
    return lit_gas(grids, look, camera)(nearness)


def _layers(pixels: np.ndarray) -> Layers:
    smoke, emission, rest = np.moveaxis(pixels, 2, 0)
    return Layers(smoke, emission, rest[..., 2], rest[..., :2])


def _ramps() -> np.ndarray:
    stops = looks.FIRE, looks.FLAME, looks.BLUE, looks.VEIL, looks.CLEAN, looks.HEAT, looks.SOOTY
    return np.vstack([looks.along(one, np.linspace(0, 1, _ENTRIES)) for one in stops])


@func
def _ramp(ramps: Vec3s, which: Static, value: float) -> Vec3:
    place = qd.math.clamp(value, 0.0, 0.9999) * (_ENTRIES - 1)
    entry = which * _ENTRIES + qd.cast(place, qd.i32)
    return qd.math.mix(ramps[entry], ramps[entry + 1], place - qd.floor(place))


@func
def _extinction(ramps: Vec3s, smoke: Vec4, density: float) -> float:
    """In a voxel's length. `smoke` is that at density 1, the veil, the heat and the edge."""
    extinction = smoke.x * density * qd.min(density / qd.max(smoke.w, 1e-9), 1.0) ** 2
    if smoke.y > 0.0:
        extinction *= _ramp(ramps, _VEIL, 0.5 * density / smoke.y).x
    return extinction


@func
def _depth(leaves: Leaves, scalars: Vec4s, ramps: Vec3s, smoke: Vec4, start: Vec3, way: Vec3, growth: float) -> float:
    """The optical depth from a voxel outwards, in steps that grow."""
    depth, distance, step = 0.0, 0.0, 1.0
    while distance < 100.0 and depth < 20.0:
        voxel = qd.floor(start + (distance + 0.5 * step) * way + 0.5, qd.i32)
        depth += step * _extinction(ramps, smoke, scalars[index_in(leaves, voxel)].x)
        distance, step = distance + step, step * growth
    return depth


@kernel
def _light(
    leaves: Leaves,
    origins: Int3s,
    scalars: Vec4s,
    colours: Vec4s,
    is_coloured: int,
    ramps: Vec3s,
    smoke: Vec4,
    albedo: Vec3,
    sun: Vec3,
    light: Vec4s,
) -> None:
    """What each voxel scatters, times its density, and that density. Light that has been scattered before is taken
    as light that the gas stops less (Wrenninge, Kulla and Lundqvist 2013)."""
    for i in range(512 * origins.shape[0]):
        density = scalars[512 + i].x
        if density > 0.0:
            voxel, tint, sky = voxel_at(origins, i), albedo, 0.0
            if is_coloured:
                tint *= colours[512 + i].xyz / qd.max(colours[512 + i].w, 1e-9)
            depth = _depth(leaves, scalars, ramps, smoke, voxel, sun, 1.15)
            for corner in range(4):
                way = Vec3(2 * (corner & 1) - 1, (corner & 2) - 1, 1 - 2 * ((corner + 1) >> 1 & 1)) * 0.577
                sky += 0.25 * qd.exp(-0.5 * _depth(leaves, scalars, ramps, smoke, voxel, way, 2.5))
            again = tint * (1.0 - qd.exp(-depth - 0.1)) * (0.7 * qd.exp(-0.4 * depth) + 0.1 * qd.exp(-0.1 * depth))
            light[512 + i] = density * Vec4(tint * (SUN / (4 * np.pi) * (qd.exp(-depth) + again) + SKY * sky), 1.0)


@func
def _emission(ramps: Vec3s, smoke: Vec4, glows: Vec4, values: Vec4) -> Vec3:
    density, temperature, flame, scatter = values
    shines, blue = glows.x * _ramp(ramps, _FLAME, flame / qd.sqrt(qd.math.clamp(temperature, 0.05, 1.0))), Vec3(0.0)
    if glows.y > 0.0:
        clean, fuel = _ramp(ramps, _CLEAN, flame), flame * temperature
        shines = glows.x * _ramp(ramps, _FLAME, flame) * clean * _ramp(ramps, _SOOTY, fuel)
        blue = glows.y * (1.0 - clean) * _ramp(ramps, _BLUE, fuel)
    inner = glows.w * scatter * density * qd.exp(-density)
    fire = _ramp(ramps, _FIRE, smoke.z * temperature * _ramp(ramps, _HEAT, flame).x)
    return (shines + glows.z * density) * fire + blue + inner * Vec3(*looks.INNER_GLOW)


@kernel
def _march(
    leaves: Leaves,
    scalars: Vec4s,
    light: Vec4s,
    velocities: Vec4s,
    moves: int,
    ramps: Vec3s,
    smoke: Vec4,
    glows: Vec4,
    across: Vec3,
    up: Vec3,
    towards: Vec3,
    corner: Vec3,
    ends: Floats,
    width: int,
    right: Vec3,
    upwards: Vec3,
    pixels: Vec3s,
) -> None:
    """`across`, `up` and `towards` are the screen's axes among the voxels. `right` and `upwards` are in the world."""
    for pixel in range(ends.shape[0]):
        start, way = corner + (pixel % width + 0.5) * across + (pixel // width + 0.5) * up, -towards.normalized()
        per_voxel = 1.0 / qd.select(qd.abs(way) > 1e-6, way, 1e-6)
        low, high = (8 * leaves.box[0] - start) * per_voxel, (8 * (leaves.box[0] + leaves.box[1]) - start) * per_voxel
        at, end = qd.min(low, high).max(), qd.min(qd.max(low, high).min(), -ends[pixel] * towards.norm())
        scattered, emitted, motion, clear = Vec3(0.0), Vec3(0.0), Vec4(0.0), 1.0
        # Steps are counted from the screen, so that they stay where they are from frame to frame.
        step, last = qd.ceil(qd.math.clamp(Vec3(at, end, 0.0) / _STEP, -1e8, 1e8), qd.i32).xy
        while step < last and clear > 0.003:
            point = start + step * _STEP * way
            step += 1
            if index_in(leaves, qd.floor(point + 0.5, qd.i32)) < 512:
                beyond = 8.0 * (qd.floor((point + 0.5) / 8.0) + qd.select(per_voxel > 0.0, 1.0, 0.0)) - 0.5
                step += qd.cast(((beyond - point) * per_voxel).min() / _STEP, qd.i32)
                continue
            corners = corners_round(leaves, point)
            values = mixed(scalars, corners, point)
            if values.x + values.z > 0.0:
                depth = _STEP * _extinction(ramps, smoke, values.x)
                stopped, lit = 1.0 - qd.exp(-depth), mixed(light, corners, point)
                shone = _STEP * _emission(ramps, smoke, glows, values) * qd.select(depth > 1e-3, stopped / depth, 1.0)
                scattered += clear * stopped * lit.xyz / qd.max(lit.w, 1e-12)
                emitted += clear * shone
                if moves:
                    motion += clear * (stopped + shone.max()) * mixed(velocities, corners, point)
                clear *= 1.0 - stopped
        mean = motion.xyz / qd.max(motion.w, 1e-9)
        pixels[3 * pixel], pixels[3 * pixel + 1] = scattered, emitted
        pixels[3 * pixel + 2] = Vec3(mean.dot(right), mean.dot(upwards), 1.0 - clear)

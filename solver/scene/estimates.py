"""The memory and the disk that a bake will need."""

import math
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from statistics import fmean

from ..errors import InputError
from .banding import has_band
from .channels import channels, is_coloured
from .keys import values_of
from .limits import (
    GROWTH,
    LIGHT_VERTICES,
    MAX_ARRAY_BYTES,
    MAX_CELLS,
    MAX_FRAMES,
    MAX_PARTICLES,
    MAX_SPH_PARTICLES,
    MAX_VOXELS,
    MAX_WHITEWATER,
    PARTICLES_PER_CELL,
    count_cells,
    count_gas_cells,
    format_bytes,
    gas_detail,
    resolution_of,
)
from .liquids import has_heat, is_thick, own_liquids
from .settings import STANDARD_GRAVITY, Scene
from .walls import resolve_walls

# These follow bakes of the examples on a CPU.
_BYTES_AT_START = 140e6
_BYTES_PER_CELL = 330
_BYTES_PER_GAS_CELL = 200
_BYTES_PER_VOXEL, _BYTES_PER_EMITTING_VOXEL = 210, 200
_BYTES_PER_PARTICLE = {"flip": 230, "apic": 320, "sph": 580}
_BYTES_PER_VERTEX = 50
_BYTES_PER_SAVED_PARTICLE = 24
_BYTES_PER_SAVED_VOXEL = {
    "density": 1.7,
    "temperature": 1.7,
    "flame": 1.7,
    "scatter": 1.7,
    "color": 5.0,
    "velocity": 6.0,
}
_BYTES_PER_CHECKED_VOXEL = 14
# The shares of a bake's time at which its frames' size is estimated.
_MOMENTS = (0.1, 0.3, 0.5, 0.7, 0.9)

# In cells: what tiles add to the width of liquid and of gas, and how deep they lie over a puddle.
_LIQUID_MARGINS, _GAS_MARGINS, _PUDDLE_DEPTH = 20, 36, 14
# In cells: a narrow band's, with what lies round colliders and in splashes.
_BAND_WIDTH = 8
# A plume rises at about this share of the speed of a fall through its emitter, and widens by this share of its height.
_PLUME_SPEED, _PLUME_SPREAD = 0.6, 0.42
# The share of the box round it that smoke fills, and that fire does.
_PLUME_FILL = {False: 0.4, True: 0.65}

# Of the arrays on a GPU: all that a cell has, and its part of the largest.
_GPU_CELL_BYTES = {"flip": (339, 48), "sph": (128, 32), "gas": (412, 36)}
_GPU_SURFACE_BYTES, _GPU_VISCOSITY_BYTES, _GPU_DETAIL_BYTES = 220, 440, 36
# SPH among colliders keeps a grid for the pressure of the air.
_GPU_ATMOSPHERE_BYTES = 244
_GPU_PARTICLE_BYTES = {"flip": 60, "sph": 450}
_VECTOR_BYTES, _NEIGHBOUR_BYTES = 12, 4 * 34


@dataclass(frozen=True)
class Estimate:
    cell_size: float
    """In metres."""
    cells: tuple[int, int, int]
    particles: int
    memory: int
    """Bytes while baking, once the fluid has spread."""
    least_memory: int
    """Bytes if it does not spread at all."""
    disk: int
    """Bytes for all frames."""
    gpu_memory: int
    """Bytes of arrays at the start."""
    largest_array: int
    """In bytes."""
    stored_cells: int
    voxels: int = 0
    """Both at the start."""
    most_particles: int = MAX_PARTICLES


def estimate_of(scene: Scene, volume: float, frames: int, seconds: float) -> Estimate:
    """For a scene with that many m³ of liquid, or of a gas's emitters."""
    domain = scene.domain
    size = [high - low for low, high in zip(domain.min, domain.max, strict=True)]
    given = size, resolution_of(vars(domain)), volume, frames
    if domain.solver == "gas":
        everywhere = "wrap" in resolve_walls(domain).values() or any(map(any, astuple(domain.sliding)))
        grids = channels(scene)
        return estimate_gas(*given, seconds=seconds, detail=scene.gas.detail, channels=grids, everywhere=everywhere)
    cell_size = max(size) / given[1]
    if sea := scene.sea:
        volume += size[0] * size[1] * float(min(max(sea.level - domain.min[2], 0), sea.depth))
    depth = volume / size[0] / size[1] / cell_size
    return estimate(
        size,
        given[1],
        volume,
        frames,
        band_share=min(_BAND_WIDTH / depth, 1.0) if depth and has_band(scene, depth) else 1.0,
        seconds=seconds,
        solver=domain.solver,
        transfer=scene.liquid.transfer,
        whitewater=max(values_of(scene.liquid, "whitewater")),
        save_particles=scene.output.particles,
        surface=scene.output.surface,
        viscous=is_thick(scene),
        attributes=is_coloured(scene)
        + scene.output.age
        + scene.output.rest
        + bool(own_liquids(scene) or has_heat(scene)),
        colliders=bool(scene.collider),
    )


def _cells_round(volume: float, margins: float, cells: Sequence[int]) -> float:
    """How many are stored round a compact body of that many cells, which the domain may flatten."""
    shortest, middle, _ = sorted(cells)
    width = max(volume ** (1 / 3), math.sqrt(volume / shortest), volume / shortest / middle)
    return _stored(math.prod(min(width + margins, side + 4) for side in cells), cells)


def _stored(needed: float, cells: Sequence[int]) -> float:
    """A grid that needs most of its tiles takes them all."""
    whole = math.prod(math.ceil((side + 4) / tile) * tile for side, tile in zip(sorted(cells), (4, 4, 8), strict=True))
    return whole if 2 * needed > whole or whole < 40**3 else needed


def estimate(
    size: Sequence[float],
    resolution: float,
    liquid_volume: float,
    frames: int,
    *,
    band_share: float = 1.0,
    seconds: float = 0.0,
    solver: str = "flip",
    transfer: str = "flip",
    whitewater: float = 0.0,
    save_particles: bool = False,
    surface: bool = True,
    viscous: bool = False,
    attributes: int = 0,
    colliders: bool = False,
) -> Estimate:
    """What a bake will need, from the domain's sides in m and the most liquid that it will hold in m³.

    It spreads over the floor for that many `seconds`. `attributes` counts what particles carry for shaders: their
    colour and their age. `band_share` is the share of the liquid that has particles.
    """
    cell_size = max(size) / resolution
    cells = count_cells(size, resolution)
    liquid_cells = min(liquid_volume / cell_size**3, math.prod(cells))
    particles = round(liquid_cells * PARTICLES_PER_CELL * band_share)
    stored, width = _cells_round(liquid_cells, _LIQUID_MARGINS, cells), liquid_cells ** (1 / 3)

    def wetted(time: float, margins: float) -> float:
        """The cells of floor that the liquid has spread over."""
        reach = width + time * math.sqrt(STANDARD_GRAVITY / cell_size * width) + margins
        return min(min(reach, cells[0] + margins / 5) * min(reach, cells[1] + margins / 5), 3 * liquid_cells)

    puddle = (wetted(seconds, _LIQUID_MARGINS) - wetted(0.0, _LIQUID_MARGINS)) * _PUDDLE_DEPTH
    spreading = (_stored(stored + puddle, cells) - stored) * _BYTES_PER_CELL
    memory = _BYTES_AT_START + stored * _BYTES_PER_CELL
    memory += particles * _BYTES_PER_PARTICLE[transfer if solver == "flip" else solver]
    froth = min(3 * whitewater * particles, MAX_WHITEWATER)
    memory += froth * _BYTES_PER_PARTICLE["apic"]
    # A cube's five free sides, and a puddle's floor and rough top, with four vertices to a cell's face.
    vertices = 4 * (5 * width**2 + 2.4 * fmean(wetted(share * seconds, 0.0) for share in _MOMENTS))
    vertices += LIGHT_VERTICES * (vertices > 2 * LIGHT_VERTICES)
    frame_bytes = surface * vertices * _BYTES_PER_VERTEX + save_particles * particles * _BYTES_PER_SAVED_PARTICLE
    frame_bytes += 1.5 * froth * _BYTES_PER_SAVED_PARTICLE
    # With the default interval.
    checkpoint_bytes = (1 + frames // 24) * particles * _BYTES_PER_SAVED_PARTICLE
    disk, most = round(frames * frame_bytes + checkpoint_bytes), MAX_SPH_PARTICLES if solver == "sph" else MAX_PARTICLES
    per_cell, widest = _GPU_CELL_BYTES[solver]
    per_cell += surface * _GPU_SURFACE_BYTES + (viscous and solver == "flip") * _GPU_VISCOSITY_BYTES
    per_cell += (colliders and solver == "sph") * _GPU_ATMOSPHERE_BYTES
    extras = _VECTOR_BYTES * (attributes + (1 if solver == "sph" else 3 * (transfer == "apic")))
    on_gpu = stored * per_cell + particles * (_GPU_PARTICLE_BYTES[solver] + 2 * extras)
    largest = max(
        stored * widest, GROWTH * particles * max(_VECTOR_BYTES, extras, _NEIGHBOUR_BYTES * (solver == "sph"))
    )
    return Estimate(
        cell_size, cells, particles, *map(round, (memory + spreading, memory, disk, on_gpu, largest, stored, 0, most))
    )


def estimate_gas(
    size: Sequence[float],
    resolution: float,
    emitter_volume: float,
    frames: int,
    *,
    seconds: float,
    detail: int,
    channels: Sequence[str],
    everywhere: bool = False,
) -> Estimate:
    """What a gas bake will need, if emitters of that many m³ feed a plume for that many `seconds`.

    The air is simulated `everywhere` if walls wrap or slide, and in a flat domain.
    """
    cells, cell_size = count_gas_cells(size, resolution), max(size) / resolution
    box, flat = math.prod(cells), min(cells) == 1
    detail = gas_detail(detail, flat=flat)
    per_cell, emitting = detail ** (2 if flat else 3), min(emitter_volume / cell_size**3, box)
    width = max(emitting ** (1 / 3), 2.0)
    fill = _PLUME_FILL["flame" in channels]

    def plume(time: float) -> float:
        """The cells of the box round it."""
        height = min(width + _PLUME_SPEED * math.sqrt(STANDARD_GRAVITY / cell_size * width) * time, max(cells))
        return box if flat else min((width + 4 + _PLUME_SPREAD * height) ** 2 * (height + 4), box)

    gas, mean = (max(fill * own, emitting) for own in (plume(seconds), fmean(plume(k * seconds) for k in _MOMENTS)))
    reaches = emitting, plume(seconds)
    first, last = (_cells_round(box if flat or everywhere else own, _GAS_MARGINS, cells) for own in reaches)
    least, most = (
        _BYTES_AT_START
        + stored * _BYTES_PER_GAS_CELL
        + per_cell * (own * _BYTES_PER_VOXEL + emitting * _BYTES_PER_EMITTING_VOXEL)
        for stored, own in ((first, emitting), (last, gas))
    )
    saved = 3.0 if flat else sum(_BYTES_PER_SAVED_VOXEL[name] for name in channels)
    # With the default interval between checkpoints.
    disk = per_cell * mean * (frames * saved + (1 + frames // 24) * _BYTES_PER_CHECKED_VOXEL)
    on_gpu = first * (_GPU_CELL_BYTES["gas"][0] + (detail > 1) * _GPU_DETAIL_BYTES)
    sizes = most, least, disk, on_gpu, first * _GPU_CELL_BYTES["gas"][1], first, per_cell * emitting
    return Estimate(cell_size, cells, 0, *map(round, sizes))


def check_limits(size: Estimate, frames: int) -> None:
    """Refuse a bake that no machine could hold."""
    needs = f"it would need {format_bytes(size.least_memory)} of memory. Lower the resolution"
    if size.stored_cells > MAX_CELLS:
        raise InputError(f"The fluid takes up {size.stored_cells:,} cells, over the limit of {MAX_CELLS:,}; {needs}")
    if size.particles > (most := size.most_particles):
        raise InputError(f"The liquid has {size.particles:,} particles, over the limit of {most:,}; {needs}")
    if size.largest_array > MAX_ARRAY_BYTES:
        most = size.particles * MAX_ARRAY_BYTES // size.largest_array
        limit = f"the limit of {most:,} for APIC with these outputs"
        raise InputError(f"The liquid has {size.particles:,} particles, over {limit}; {needs}")
    if size.voxels > MAX_VOXELS:
        raise InputError(f"The gas has about {size.voxels:,} voxels, over the limit of {MAX_VOXELS:,}; {needs}")
    if frames > MAX_FRAMES:
        raise InputError(f"The bake has {frames:,} frames, over the limit of {MAX_FRAMES:,}")

"""How large a bake is, and how large it may be."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from ..errors import InputError

# Kernels count an array's numbers in 31 bits, and a cell has up to twelve in one array.
MAX_ARRAY_BYTES = 4 * (2**31 - 1)
MAX_CELLS = 150_000_000
MAX_PARTICLES = 200_000_000
MAX_SPH_PARTICLES = 40_000_000
MAX_WHITEWATER = 20_000_000
MAX_VOXELS = 400_000_000
MAX_TRIANGLES = 20_000_000
MAX_FRAMES = 100_000
MAX_TURNS = 32
"""Of an object, in one frame."""

PARTICLES_PER_CELL = 8
GROWTH = 1.25
"""An array that has to grow takes this much of what it needs."""

_BYTES_AT_START = 300e6
_BYTES_PER_CELL = 450
_BYTES_PER_GAS_CELL = 420
_BYTES_PER_VOXEL = 120
_BYTES_PER_PARTICLE = {"flip": 100, "apic": 190, "sph": 480}
_BYTES_PER_VERTEX = 50
_BYTES_PER_SAVED_PARTICLE = 24

# Of the arrays on a GPU: all that a cell has, and its part of the largest.
_GPU_CELL_BYTES = {"flip": (347, 48), "sph": (168, 32), "gas": (387, 36)}
_GPU_SURFACE_BYTES, _GPU_VISCOSITY_BYTES, _GPU_DETAIL_BYTES = 199, 156, 45
# SPH among colliders keeps a grid for the pressure of the air.
_GPU_ATMOSPHERE_BYTES = 187
_GPU_PARTICLE_BYTES = {"flip": 56, "sph": 410}
_VECTOR_BYTES, _NEIGHBOUR_BYTES = 12, 4 * 34


@dataclass(frozen=True)
class Estimate:
    cell_size: float
    """In metres."""
    cells: tuple[int, int, int]
    particles: int
    memory: int
    """Bytes while baking."""
    disk: int
    """Bytes for all frames."""
    gpu_memory: int
    """Bytes of arrays at the start. A GPU holds every cell's, where the CPU spares those of empty space."""
    largest_array: int
    """In bytes."""
    voxels: int = 0
    most_particles: int = MAX_PARTICLES


def count_cells(size: Sequence[float], resolution: int) -> tuple[int, int, int]:
    """Cubic cells along each side of a box. The last cell of a side may be partly outside."""
    x, y, z = (max(1, math.ceil(side / max(size) * resolution - 0.01)) for side in size)
    return x, y, z


def estimate(
    size: Sequence[float],
    resolution: int,
    liquid_volume: float,
    frames: int,
    *,
    solver: str = "flip",
    transfer: str = "flip",
    whitewater: float = 0.0,
    save_particles: bool = False,
    surface: bool = True,
    viscous: bool = False,
    looks: int = 0,
    colliders: bool = False,
) -> Estimate:
    """What a bake will need, from the domain's sides in m and the most liquid that it will hold in m³.

    `looks` counts what particles carry for shaders: their colour and their age.
    """
    cell_size = max(size) / resolution
    cells = count_cells(size, resolution)
    liquid_cells = min(liquid_volume / cell_size**3, math.prod(cells))
    particles = round(liquid_cells * PARTICLES_PER_CELL)
    stored = math.prod(n + 4 for n in cells)
    memory = _BYTES_AT_START + stored * _BYTES_PER_CELL
    memory += particles * _BYTES_PER_PARTICLE[transfer if solver == "flip" else solver]
    froth = min(3 * whitewater * particles, MAX_WHITEWATER)
    memory += froth * _BYTES_PER_PARTICLE["apic"]
    # Splashing liquid has about three times the surface of a cube of it, with four vertices to a cell's face.
    vertices = 3 * 6 * 4 * liquid_cells ** (2 / 3)
    frame_bytes = vertices * _BYTES_PER_VERTEX + save_particles * particles * _BYTES_PER_SAVED_PARTICLE
    frame_bytes += 1.5 * froth * _BYTES_PER_SAVED_PARTICLE
    # With the default interval.
    checkpoint_bytes = (1 + frames // 24) * particles * _BYTES_PER_SAVED_PARTICLE
    disk, most = round(frames * frame_bytes + checkpoint_bytes), MAX_SPH_PARTICLES if solver == "sph" else MAX_PARTICLES
    room, (per_cell, widest) = GROWTH * particles, _GPU_CELL_BYTES[solver]
    per_cell += surface * _GPU_SURFACE_BYTES + (viscous and solver == "flip") * _GPU_VISCOSITY_BYTES
    per_cell += (colliders and solver == "sph") * _GPU_ATMOSPHERE_BYTES
    extras = _VECTOR_BYTES * (looks + (1 if solver == "sph" else 3 * (transfer == "apic")))
    on_gpu = stored * per_cell + room * (_GPU_PARTICLE_BYTES[solver] + 2 * extras)
    largest = max(stored * widest, room * max(_VECTOR_BYTES, extras, _NEIGHBOUR_BYTES * (solver == "sph")))
    return Estimate(cell_size, cells, particles, round(memory), disk, round(on_gpu), round(largest), 0, most)


def flat_axis(size: Sequence[float], resolution: int) -> int | None:
    """The axis along which a gas domain is at most one cell thick, which makes it two-dimensional."""
    return list(size).index(min(size)) if min(size) * resolution <= 1.001 * max(size) else None


def count_gas_cells(size: Sequence[float], resolution: int) -> tuple[int, int, int]:
    """Gas has whole cells only, centred in the box."""
    flat = flat_axis(size, resolution)
    x, y, z = (1 if axis == flat else max(2, round(side / max(size) * resolution)) for axis, side in enumerate(size))
    return x, y, z


def gas_detail(setting: int, *, flat: bool) -> int:
    """Voxels along a cell. Cells are so cheap in a plane that resolution is the better way to detail there."""
    return setting or (1 if flat else 2)


def estimate_gas(size: Sequence[float], resolution: int, frames: int, *, detail: int, channels: int) -> Estimate:
    """What a gas bake will need when a quarter of the domain holds gas. `channels` is the number of grids."""
    cells = count_gas_cells(size, resolution)
    detail = gas_detail(detail, flat=min(cells) == 1)
    voxels = math.prod(cells) * (detail**2 if min(cells) == 1 else detail**3 / 4)
    stored, (per_cell, widest) = math.prod(n + 4 for n in cells), _GPU_CELL_BYTES["gas"]
    memory = _BYTES_AT_START + stored * _BYTES_PER_GAS_CELL + voxels * _BYTES_PER_VOXEL
    frame_bytes = 1.5 * voxels if min(cells) == 1 else channels * voxels
    on_gpu, disk = stored * (per_cell + (detail > 1) * _GPU_DETAIL_BYTES), round(frames * frame_bytes)
    return Estimate(max(size) / resolution, cells, 0, round(memory), disk, on_gpu, stored * widest, round(voxels))


def format_bytes(count: float) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{math.ceil(count / 1e6)} MB"


def check_limits(size: Estimate, frames: int) -> None:
    """Refuse a bake that no machine could hold."""
    needs = f"it would need {format_bytes(size.memory)} of memory. Lower the resolution"
    if (cells := math.prod(size.cells)) > MAX_CELLS:
        raise InputError(f"The domain has {cells:,} cells, over the limit of {MAX_CELLS:,}; {needs}")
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


def too_fast(name: str, frame: float) -> InputError:
    return InputError(
        f"{name} spins or shakes too fast to be followed after frame {math.floor(frame)}: "
        f"the limit is {MAX_TURNS} turns a frame. Slow it down, or raise the frame rate"
    )


def check_triangles(name: str, count: int) -> None:
    if count > MAX_TRIANGLES:
        raise InputError(f"{name} has {count:,} triangles, over the limit of {MAX_TRIANGLES:,}")

"""How large a bake is, and how large it may be."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from ..errors import InputError

# The surface's field has eight values a cell, and kernels index it with 32 bits.
MAX_CELLS = 200_000_000
MAX_PARTICLES = 200_000_000
MAX_TRIANGLES = 20_000_000
MAX_FRAMES = 100_000

PARTICLES_PER_CELL = 8

_BYTES_AT_START = 300e6
_BYTES_PER_CELL = 330
_BYTES_PER_PARTICLE = {"flip": 100, "apic": 190}
_BYTES_PER_VERTEX = 50
_BYTES_PER_SAVED_PARTICLE = 24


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
    transfer: str = "flip",
    save_particles: bool = False,
) -> Estimate:
    """What a bake will need, from the domain's sides in m and the most liquid that it will hold in m³."""
    cell_size = max(size) / resolution
    cells = count_cells(size, resolution)
    liquid_cells = min(liquid_volume / cell_size**3, math.prod(cells))
    particles = round(liquid_cells * PARTICLES_PER_CELL)
    memory = _BYTES_AT_START + math.prod(n + 2 for n in cells) * _BYTES_PER_CELL
    memory += particles * _BYTES_PER_PARTICLE[transfer]
    # Splashing liquid has about three times the surface of a cube of it, with four vertices to a cell's face.
    vertices = 3 * 6 * 4 * liquid_cells ** (2 / 3)
    frame_bytes = vertices * _BYTES_PER_VERTEX + save_particles * particles * _BYTES_PER_SAVED_PARTICLE
    checkpoint_bytes = particles * _BYTES_PER_SAVED_PARTICLE
    return Estimate(cell_size, cells, particles, round(memory), round(frames * frame_bytes + checkpoint_bytes))


def format_bytes(count: float) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{math.ceil(count / 1e6)} MB"


def check_limits(size: Estimate, frames: int) -> None:
    """Refuse a bake that no machine could hold."""
    needs = f"it would need {format_bytes(size.memory)} of memory. Lower the resolution"
    if (cells := math.prod(size.cells)) > MAX_CELLS:
        raise InputError(f"The domain has {cells:,} cells, over the limit of {MAX_CELLS:,}; {needs}")
    if size.particles > MAX_PARTICLES:
        raise InputError(f"The liquid has {size.particles:,} particles, over the limit of {MAX_PARTICLES:,}; {needs}")
    if frames > MAX_FRAMES:
        raise InputError(f"The bake has {frames:,} frames, over the limit of {MAX_FRAMES:,}")


def check_triangles(name: str, count: int) -> None:
    if count > MAX_TRIANGLES:
        raise InputError(f"{name} has {count:,} triangles, over the limit of {MAX_TRIANGLES:,}")

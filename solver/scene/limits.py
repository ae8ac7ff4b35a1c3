"""How large a bake may be, and how many cells it has."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from ..errors import InputError
from .settings import MAX_RESOLUTION, MIN_RESOLUTION

# Kernels count an array's numbers in 31 bits, and a cell has up to twelve in one array.
MAX_ARRAY_BYTES = 4 * (2**31 - 1)
MAX_CELLS = 150_000_000
"""Of those that are stored, which are the ones near the fluid."""
MAX_PARTICLES = 200_000_000
MAX_SPH_PARTICLES = 40_000_000
MAX_WHITEWATER = 20_000_000
MAX_VOXELS = 400_000_000
MAX_TRIANGLES = 20_000_000
MAX_POINTS = 10_000_000
"""Of an emitter, in one frame."""
MAX_FRAMES = 100_000
MAX_TURNS = 32
"""Of an object, in one frame."""

PARTICLES_PER_CELL = 8
GROWTH = 1.25
"""An array that has to grow takes this much of what it needs."""
LIGHT_VERTICES = 30_000
"""Of the light mesh, which a surface gets if it has twice as many."""


def resolution_of(domain: Mapping[str, Any]) -> float:
    """Cells along the longest side, from a domain's table. With a `cell_size` the last may be only a part."""
    longest = max(high - low for low, high in zip(domain["min"], domain["max"], strict=True))
    return longest / domain["cell_size"] if domain.get("cell_size") else domain["resolution"]


def check_resolution(domain: Mapping[str, Any]) -> None:
    if not MIN_RESOLUTION - 0.01 <= (cells := resolution_of(domain)) <= MAX_RESOLUTION + 0.01:
        makes = f"A cell size of {domain['cell_size']:g} m makes {cells:,.6g} cells along the domain's longest side"
        raise InputError(f"{makes}, and there should be from {MIN_RESOLUTION} to {MAX_RESOLUTION:,}")


def count_cells(size: Sequence[float], resolution: float) -> tuple[int, int, int]:
    """Cubic cells along each side of a box. The last cell of a side may be partly outside."""
    x, y, z = (max(1, math.ceil(side / max(size) * resolution - 0.01)) for side in size)
    return x, y, z


def flat_axis(size: Sequence[float], resolution: float) -> int | None:
    """The axis along which a gas domain is at most one cell thick, which makes it two-dimensional."""
    return list(size).index(min(size)) if min(size) * resolution <= 1.001 * max(size) else None


def count_gas_cells(size: Sequence[float], resolution: float) -> tuple[int, int, int]:
    """Gas has whole cells only, centred in the box."""
    flat = flat_axis(size, resolution)
    x, y, z = (1 if axis == flat else max(2, round(side / max(size) * resolution)) for axis, side in enumerate(size))
    return x, y, z


def gas_detail(setting: int, *, flat: bool) -> int:
    """Voxels along a cell. Cells are so cheap in a plane that resolution is the better way to detail there."""
    return setting or (1 if flat else 2)


def format_bytes(count: float) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{math.ceil(count / 1e6)} MB"


def too_fast(name: str, frame: float) -> InputError:
    return InputError(
        f"{name} spins or shakes too fast to be followed after frame {math.floor(frame)}: "
        f"the limit is {MAX_TURNS} turns a frame. Slow it down, or raise the frame rate"
    )


def check_triangles(name: str, count: int) -> None:
    if count > MAX_TRIANGLES:
        raise InputError(f"{name} has {count:,} triangles, over the limit of {MAX_TRIANGLES:,}")

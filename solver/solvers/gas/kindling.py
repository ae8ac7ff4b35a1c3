"""An emitter as something that catches fire and burns out. It gives nothing until heat or its own flames reach it.

When each part of it catches is kept on a lattice over its box, which goes with it as it moves.
"""

import math

import numpy as np
import quadrants as qd

from ...grid.layout import corner_offset
from ...runtime import kernels
from ...runtime.kernels import Array, Floats, Int3, Vec3, Vec4s, both, func, grown, kernel, ramp
from ...runtime.timing import timed
from ...scene.settings import Gas
from .combustion import pace
from .emit import stamp_row
from .uploads import UploadedStamp
from .voxels import HEAT, Tiles, Voxels, locate

_NEVER = 1e9
_MOST_ENTRIES, _MOST_PASSES = 1 << 18, 32


class Kindling:
    def __init__(self, caught: np.ndarray | None = None) -> None:
        """`caught` is what `save` gave."""
        self._shape = np.array(caught.shape[::-1]) if caught is not None else np.zeros(3, int)
        self._caught, self._next, self._strengths = (
            kernels.uploaded(qd.f32, np.zeros(1) if caught is None else caught.ravel()) for _ in range(3)
        )

    @timed("emit")
    def strengths(
        self,
        voxels: Voxels,
        uploaded: UploadedStamp,
        gas: Gas,
        burn_time: float,
        span: tuple[float, float],
        voxel: float,
    ) -> Array:
        """For each row of a stamp, from 0 to 1. The `span` is the substep's start and length, and `voxel` is in m."""
        (time, dt), places = span, uploaded.stamp.rows[:, :3]
        low, size = places.min(axis=0), np.ptp(places, axis=0) + 1
        if not self._shape.any():
            self._shape = np.ceil(size / _coarseness(size)).astype(int)
            never = np.full(self._shape.prod(), _NEVER)
            self._caught, self._next = (kernels.uploaded(qd.f32, never) for _ in range(2))
        lattice, delays = (low, self._shape / size, self._shape), size / self._shape * voxel / gas.flame_spread
        rows, self._strengths = (uploaded.rows, len(places)), grown(self._strengths, len(places))
        for _ in range(min(max(math.ceil(dt / delays.min()), 1), _MOST_PASSES)):
            _catch(voxels.tiles, voxels.content, *rows, *lattice, delays, gas.ignition, time, self._caught, self._next)
            kernels.copy(self._next, self._caught, int(self._shape.prod()))
        rise = 1 / pace(gas) if gas.ignition else 1e-6
        _find_strengths(*rows, *lattice, self._caught, time + 1e-5, rise, burn_time or _NEVER, self._strengths)
        return self._strengths

    def save(self) -> np.ndarray:
        return kernels.read(self._caught, int(self._shape.prod())).reshape(self._shape[::-1])


def _coarseness(size: np.ndarray) -> int:
    """The voxels along an entry. With a single one, the lattice of a shape that moves would have gaps."""
    return next(width for width in range(2, 1 << 16) if np.ceil(size / width).prod() <= _MOST_ENTRIES)


@func
def _entry_of(rows: Floats, i: int, low: Vec3, scale: Vec3) -> Int3:
    return qd.cast((stamp_row(rows, i)[0] + 0.5 - low) * scale, qd.i32)


@func
def _index(entry: Int3, shape: Int3) -> int:
    held = qd.math.clamp(entry, 0, shape - 1)
    return held.x + shape.x * (held.y + shape.y * held.z)


@kernel
def _catch(
    tiles: Tiles,
    content: Vec4s,
    rows: Floats,
    count: int,
    low: Vec3,
    scale: Vec3,
    shape: Int3,
    delays: Vec3,
    ignition: float,
    time: float,
    before: Floats,
    after: Floats,
) -> None:
    """A part catches when the gas there is hot, or so long after the part beside it as the flames take to spread."""
    for i in range(count):
        entry = _entry_of(rows, i, low, scale)
        if before[_index(entry, shape)] > time:
            soonest = qd.select(content[locate(tiles, stamp_row(rows, i)[0])][HEAT] >= ignition, time, _NEVER)
            for x, y, z in qd.ndrange(3, 3, 3):
                step = Int3(x, y, z) - corner_offset(7)
                soonest = qd.min(soonest, before[_index(entry + step, shape)] + (step * delays).norm())
            qd.atomic_min(after[_index(entry, shape)], soonest)


@kernel
def _find_strengths(
    rows: Floats,
    count: int,
    low: Vec3,
    scale: Vec3,
    shape: Int3,
    caught: Floats,
    time: float,
    rise: float,
    burn_time: float,
    strengths: Floats,
) -> None:
    for i in range(count):
        age = time - caught[_index(_entry_of(rows, i, low, scale), shape)]
        strength = (0.3 + 0.7 * ramp(age, 0.0, rise)) * (1.0 - ramp(age, 0.5 * burn_time, burn_time))
        strengths[i] = qd.select(both(age >= 0.0, age < burn_time), strength, 0.0)

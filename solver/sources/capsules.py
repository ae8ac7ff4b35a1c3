"""The ways of an emitter's points through a frame, as capsules in grid space. No kernels.

A capsule reaches from where a point was to where it is, so that a fast one leaves no beads. Long and wide ones are cut
into parts, each of which one thread lays out.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce

import numpy as np

from ..mesh.columns import runs
from ..scene.frames import EmitterInput
from ..scene.motion import transform
from ..scene.space import Space

# The Vec4s of a part: where it begins and the phase then; the same for its end; the fluid's velocity and the radius;
# the weight, the part's slab, and the number of slabs; and the colour. Gas has its amounts in place of the weight.
BEGIN, END, MOTION, AMOUNTS, SLAB, COLOUR, ROWS = range(7)
# In cells: the longest way of a part, and about the most that it fills.
_LONGEST, _LARGEST = 4.0, 512.0
_MOST_PARTS = 256


@dataclass(frozen=True)
class Capsules:
    rows: np.ndarray
    """Parts × ROWS × 4."""
    low: np.ndarray
    high: np.ndarray
    """The corners of a box round each."""

    @property
    def velocities(self) -> np.ndarray:
        return self.rows[:, MOTION, :3]

    @property
    def width(self) -> float:
        return 2 * float(self.rows[:, MOTION, 3].mean())


def capsules_of(
    emitter: EmitterInput,
    space: Space,
    seconds: float,
    inherited: float,
    varied: Callable[[np.ndarray, np.ndarray], np.ndarray],
    *,
    begins: bool,
) -> Capsules | None:
    """A fill has a ball for each point that is born in the frame, or for all if it `begins`."""
    assert emitter.points
    flights = emitter.points
    values, phases = flights.values, flights.phases
    origin, goal = (transform(space.to_grid, flights.ends[:, end]) for end in range(2))
    radius, way = values["radius"] / space.cell_size, goal - origin
    own = space.vectors_to_grid(values["velocity"]) if "velocity" in values else 0.0
    velocity = space.vectors_to_grid(emitter.velocities.mean(axis=0)) + inherited * (way / seconds + own)
    velocity = varied(velocity, values.get("id", np.arange(len(radius)))[:, None])
    reach = radius[:, None] + 1
    is_near = (np.maximum(origin, goal) > -reach) & (np.minimum(origin, goal) < space.extent + reach)
    # NumPy is slow to reduce a short axis.
    is_used = reduce(np.logical_and, is_near.T) & (radius > 0) & (reduce(np.maximum, values["amounts"].T) > 0)
    if emitter.mode == "fill":
        is_used, phases = is_used & (flights.is_born | begins), phases[:, [0, 0]]
    spans = phases[:, 1] - phases[:, 0]
    lengths = np.sqrt(np.einsum("ij,ij->i", way, way)) * spans
    steps = np.clip(np.ceil(lengths / np.maximum(_LONGEST, radius)), 1, _MOST_PARTS).astype(int)
    slabs = np.ceil(np.minimum(2 * radius + 1, space.extent.max()) ** 3 / _LARGEST).astype(int)
    point, part = runs(is_used * steps * slabs)
    if not len(point):
        return None
    whole = np.zeros((len(way), ROWS, 4), np.float32)
    whole[:, MOTION, :3], whole[:, MOTION, 3], whole[:, SLAB, 1] = velocity, radius, slabs
    whole[:, AMOUNTS, :3], whole[:, COLOUR, :3] = values["amounts"], values["color"]
    rows = whole.take(point, axis=0)
    origin, way, reach = (array.take(point, axis=0) for array in (origin, way, reach))
    step, rows[:, SLAB, 0] = np.divmod(part, slabs[point])
    times = [phases[point, 0] + spans[point] * (step + end) / steps[point] for end in range(2)]
    first, last = (origin + time[:, None] * way for time in times)
    rows[:, BEGIN, :3], rows[:, END, :3], rows[:, BEGIN, 3], rows[:, END, 3] = first, last, *times
    return Capsules(rows, np.minimum(first, last) - reach, np.maximum(first, last) + reach)

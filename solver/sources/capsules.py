"""The ways of an emitter's points through a frame, as capsules in grid space. No kernels.

A capsule reaches from where a point was to where it is, so that a fast one leaves no beads. Long and wide ones are cut
into parts, each of which one thread lays out.
"""

from dataclasses import dataclass

import numpy as np

from ..mesh.columns import runs
from ..scene.frames import EmitterInput
from ..scene.motion import transform
from ..scene.space import Space
from .scatter import chances, scattered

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
    emitter: EmitterInput, space: Space, seconds: float, inherited: float, *, begins: bool
) -> Capsules | None:
    """A fill has a ball for each point that is born in the frame, or for all if it `begins`."""
    assert emitter.points
    flights = emitter.points
    values, phases, ends = flights.values, flights.phases, transform(space.to_grid, flights.ends)
    radius, way = values["radius"] / space.cell_size, ends[:, 1] - ends[:, 0]
    own = space.vectors_to_grid(values["velocity"]) if "velocity" in values else 0.0
    velocity = space.vectors_to_grid(emitter.velocities.mean(axis=0)) + inherited * (way / seconds + own)
    if emitter.spread:
        ids = values.get("id", np.arange(len(radius)))
        velocity = scattered(velocity, emitter.spread, chances(ids[:, None], emitter.seed))
    reach = radius[:, None] + 1
    is_near = ((ends.max(axis=1) > -reach) & (ends.min(axis=1) < space.extent + reach)).all(axis=1)
    is_used = is_near & (radius > 0) & (values["amounts"].max(axis=1) > 0)
    if emitter.mode == "fill":
        is_used, phases = is_used & (flights.is_born | begins), phases[:, [0, 0]]
    lengths = np.linalg.norm(way, axis=1) * (phases[:, 1] - phases[:, 0])
    steps = np.clip(np.ceil(lengths / np.maximum(_LONGEST, radius)), 1, _MOST_PARTS).astype(int)
    slabs = np.ceil(np.minimum(2 * radius + 1, space.extent.max()) ** 3 / _LARGEST).astype(int)
    point, part = runs(is_used * steps * slabs)
    if not len(point):
        return None
    step, slab = np.divmod(part, slabs[point])
    times = phases[point, :1] + np.diff(phases[point]) * (step[:, None] + [0, 1]) / steps[point, None]
    rows = np.zeros((len(point), ROWS, 4), np.float32)
    rows[:, :2, :3], rows[:, :2, 3] = ends[point, :1] + times[:, :, None] * way[point, None], times
    rows[:, MOTION, :3], rows[:, MOTION, 3] = velocity[point], radius[point]
    rows[:, AMOUNTS, :3], rows[:, COLOUR, :3] = values["amounts"][point], values["color"][point]
    rows[:, SLAB, 0], rows[:, SLAB, 1] = slab, slabs[point]
    first, last = rows[slab == 0, BEGIN, :3], rows[slab == 0, END, :3]
    reach = reach[point[slab == 0]]
    return Capsules(rows, np.minimum(first, last) - reach, np.maximum(first, last) + reach)

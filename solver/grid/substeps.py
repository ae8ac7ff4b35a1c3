"""Dividing a frame into substeps."""

import math
from collections.abc import Callable, Iterator

from ..errors import SpindriftError

_MOST_SUBSTEPS = 100_000


def substeps(seconds: float, per_second: Callable[[], float]) -> Iterator[tuple[float, float]]:
    """The phases, from 0 to 1, at which each substep starts and ends. `per_second` is asked anew before each."""
    phase = 0.0
    while phase < 1.0 and seconds > 0:
        left = max(1, math.ceil((1 - phase) * seconds * per_second() - 0.05))
        if left > _MOST_SUBSTEPS:
            raise SpindriftError(
                f"A frame would need {left:,} substeps, over the limit of {_MOST_SUBSTEPS:,}: "
                "something moves far too fast for cells of this size"
            )
        start, phase = phase, 1.0 if left == 1 else phase + (1 - phase) / left
        yield start, phase


def force_time(latest_dt: float, dt: float) -> float:
    """A liquid's velocities belong to the middle of a substep, so forces act from one middle to the next."""
    return (latest_dt + dt) / 2

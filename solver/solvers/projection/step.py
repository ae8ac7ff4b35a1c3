"""What the stages of a projection need to know of a substep."""

from dataclasses import dataclass

import numpy as np

from ..liquid.body import Liquid


@dataclass(frozen=True)
class Step:
    """In cells and seconds. Pressures are impulses, whose difference across a face is the change in velocity."""

    number: int
    dt: float
    delta_v: np.ndarray
    """What gravity adds to the velocity."""
    suction: float
    """The pull at which air gets between the liquid and a wall."""
    vacuum: float
    """The lowest pressure that there is, which is negative."""
    force_dt: float
    """The time in which forces act."""
    kick: float
    """The most that they add to a velocity."""

    @classmethod
    def of(cls, liquid: Liquid, number: int, dt: float, force_dt: float, top_speed: float) -> "Step":
        suction = (0.05 * liquid.acceleration + 2 * liquid.tension) * force_dt + 1e-3 * top_speed
        delta_v, vacuum = liquid.gravity * force_dt, -liquid.atmosphere * force_dt
        return cls(
            number, dt, delta_v, suction, vacuum, force_dt, (liquid.acceleration + 2 * liquid.tension) * force_dt
        )

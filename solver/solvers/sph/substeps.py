"""The speeds and pressures that a scene has, and from them how long a substep may be. All in cells and seconds."""

import math
from dataclasses import dataclass

import numpy as np

from ...runtime import kernels
from ..liquid.body import Liquid

# Cells that the fastest particle, a wall, and sound may cross in a substep.
LIQUID_CFL = 0.35
WALL_CFL = 0.25
SOUND_CFL = 0.3
# Pressure also pushes particles sideways, which is not solved for. This times the pressure's root is its rate.
PRESSURE_RATE = 5.5
WAVE_RATE = 4.0
CAPILLARY_RATE = 6.0


@dataclass(frozen=True)
class Scales:
    gravity: np.ndarray
    wave_rate: float
    tension: float
    viscosity: float
    """Both over the density."""
    driven_speed: float
    """Of inflows and strokes."""
    wall_speed: float
    fall_speed: float
    """What the highest liquid would gain on its way to the domain's lowest corner."""
    deepest_pressure: float

    @classmethod
    def of(cls, liquid: Liquid) -> "Scales":
        gravity, extent, particles = liquid.gravity, liquid.grid.extent, liquid.particles
        highest, lowest = float(np.maximum(-gravity, 0) @ extent), float(np.minimum(-gravity, 0) @ extent)
        places = [source.body.at(0.0) for source in liquid.objects.sources if source.rate]
        places += [source.capsules.high for source in liquid.objects.sources if source.capsules]
        places.append(kernels.read(particles.now.position, particles.count if liquid.just_filled else 0))
        top = min(max(float((rows @ -gravity.astype(rows.dtype)).max(initial=lowest)) for rows in places), highest)
        forced = (liquid.forces.strongest + liquid.guides.strongest) * float(
            np.minimum(np.ptp(liquid.tiling.bounds, axis=0), extent).max()
        )
        return cls(
            gravity,
            liquid.wave_rate,
            liquid.tension,
            liquid.viscosity,
            liquid.driven_speed(),
            liquid.solids.top_speed(0.0, 1.0),
            math.sqrt(2 * (top - lowest) + forced),
            highest - lowest + forced + 20 * liquid.tension,
        )

    def speed(self, top_speed: float) -> float:
        return max(top_speed, self.driven_speed, self.wall_speed, self.wave_rate)

    def sound_speed(self, first_speed: float) -> float:
        """Ten times the speed of the flow, so that the density varies by a hundredth."""
        return 10 * math.hypot(self.fall_speed, self.speed(first_speed), 3 * math.sqrt(self.tension))

    def most_excess(self, top_speed: float, dt: float) -> float:
        return 0.003 + 0.1 * self.speed(top_speed) * dt

    def relief(self, dt: float) -> float:
        return min(self.speed(0.0) * dt, 0.3)

    @property
    def full_pressure(self) -> float:
        """A mean pressure that lasts only in liquid which has no room left."""
        return self.deepest_pressure + self.speed(0.0) ** 2

    def most_pressure(self, top_speed: float) -> float:
        return 1.5 * self.full_pressure + 2 * top_speed**2

    def least_iterations(self, pressure: float) -> int:
        """An iteration carries pressure about a cell further. With too few, a deep pool would ring."""
        depth = 1.5 * min(pressure, self.deepest_pressure) / max(self.wave_rate**2, 1e-9)
        return round(min(max(depth / 3, 3), 16))

    def substep_rate(self, top_speed: float, pressure: float, sound_speed: float) -> float:
        """The fewest substeps that a second needs."""
        liquid_speed = max(top_speed, self.driven_speed)
        return max(
            liquid_speed / LIQUID_CFL,
            self.wall_speed / WALL_CFL,
            (sound_speed + liquid_speed) / SOUND_CFL if sound_speed else 0.0,
            PRESSURE_RATE * math.sqrt(min(pressure, 2 * self.full_pressure)),
            WAVE_RATE * self.wave_rate,
            CAPILLARY_RATE * math.sqrt(self.tension),
        )

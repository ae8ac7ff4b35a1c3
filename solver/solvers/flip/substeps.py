"""How long a substep may be. All in cells and seconds, so that the rule is the same at any scale."""

import math

# Cells that liquid, and a wall, may cross in a substep.
LIQUID_CFL = 3.0
WALL_CFL = 1.5
# The shortest surface wave is stable up to about 1.1 of the time that gravity needs to move liquid a cell.
WAVE_LIMIT = 0.8
# To that wave, surface tension over the density is like this much gravity.
CAPILLARY = 8.0
# Viscosity slows that wave, by this many times the cell's Ohnesorge number (Galusinski and Vigneaux 2008).
VISCOUS = 1.0


def substep_rate(liquid_speed: float, wall_speed: float, gravity: float, tension: float, viscosity: float) -> float:
    """The fewest substeps that a second needs."""
    speeding_up = liquid_speed / 2 + math.sqrt(liquid_speed**2 / 4 + LIQUID_CFL * gravity / 2)
    ripples = CAPILLARY * tension / (1 + VISCOUS * viscosity / math.sqrt(tension)) ** 2 if tension else 0.0
    return max(speeding_up / LIQUID_CFL, wall_speed / WALL_CFL, math.sqrt(gravity + ripples) / WAVE_LIMIT)

"""How long a substep may be. All in cells and seconds, so that the rule is the same at any scale."""

import math

# Cells that liquid, and a wall, may cross in a substep.
LIQUID_CFL = 3.0
WALL_CFL = 1.5
# The shortest surface wave is stable up to about 1.1 of the time that gravity needs to move liquid a cell.
WAVE_LIMIT = 0.8


def count_substeps(seconds: float, liquid_speed: float, wall_speed: float, gravity: float) -> int:
    """Into how many equal substeps to divide a time."""
    speeding_up = liquid_speed / 2 + math.sqrt(liquid_speed**2 / 4 + LIQUID_CFL * gravity / 2)
    per_second = max(speeding_up / LIQUID_CFL, wall_speed / WALL_CFL, math.sqrt(gravity) / WAVE_LIMIT)
    return max(1, math.ceil(seconds * per_second - 0.05))

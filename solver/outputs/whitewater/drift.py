"""How points go with a liquid, once a frame: spray flies, foam rides on the surface, and bubbles rise."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
import quadrants as qd

from ...colliders.ccd import SKIN
from ...colliders.cut_cells import CUT
from ...colliders.solids import Solids
from ...forces.fields import ForceFields
from ...grid.layout import Grid, cell_at, extents, index_of
from ...grid.tiling import Tiling
from ...particles.collide import collide
from ...particles.coverage import GONE
from ...particles.storage import ParticleArrays, Particles
from ...runtime.kernels import Ints, Vec3, both, either, func, kernel
from ...runtime.timing import timed
from ...scene.settings import STANDARD_GRAVITY
from .survey import Survey, liquid_at, make_survey, measure

SPRAY, FOAM, BUBBLE = range(3)
# Spray is below the first fill, and bubbles are above the second.
DRY, WET = 0.15, 0.8
# Foam rides a little above the surface, where it can be seen.
FOAM_LEVEL = 0.4
AGE, LIFE, RANDOM = range(3)
"""In a particle's extra: seconds, the share of its life that is left, and a random number from 0 to 1."""
WIDTH, KIND, MISTY = range(3)
"""In whitewater's second extra: the side of the square of foam that it stands for, and 1 if in the air it is mist."""

# In m/s: how fast mist falls through air, and the finest spray and the coarsest.
MIST_FALL, SLOWEST_FALL, FASTEST_FALL = 0.8, 3.5, 12.0
# In m/s: foam that rises from the surface faster is thrown off, however coarse the grid.
LEAVING = 0.5
# Over the speed of the fastest bubbles.
SLOWEST_RISE = 0.4

_CELLS_A_STEP = 4.0
_MOST_STEPS = 8


class Drifter:
    def __init__(self, tiling: Tiling, metre: float) -> None:
        """`metre` is the number of cells in one."""
        self.survey, self.top_speed, self._metre = make_survey(tiling), 0.0, metre
        self._speed = self._scale = 0.0

    @timed("whitewater")
    def look(self, liquid: Particles, solids: Solids, gravity: np.ndarray) -> float:
        """Survey the liquid. Returns the speed within a cell at which its surface breaks."""
        own = liquid.start, liquid.now.velocity
        deep = (liquid.deep.inside, liquid.deep.motion) if liquid.deep else own
        squares = measure(liquid.grid, solids.cut_cells, *own, *deep, self.survey, bool(liquid.deep))
        self._speed = math.sqrt(squares / max(liquid.count, 1))
        self.top_speed = max(self.top_speed, self._speed)
        # Gravity keeps a surface whole against slower motion. Without it, the flow's own speed decides.
        self._scale = max(math.sqrt(np.linalg.norm(gravity)), 0.15 * self.top_speed, 1e-3)
        return self._scale

    def carry(
        self,
        points: Particles,
        solids: Solids,
        forces: ForceFields,
        gravity: np.ndarray,
        seconds: float,
        wear: float = 0.0,
        rise: float = 0.0,
        also: Callable[[float], None] = lambda _: None,
    ) -> None:
        """Through the frame at whose end the liquid has just been looked at. Foam's LIFE falls by `wear` a second, and
        bubbles `rise` at up to that speed, or else as fast as the surface breaks. `also` acts on each step's `next`."""
        steps = min(math.ceil(2 * max(self._speed, self._scale) * seconds / _CELLS_A_STEP), _MOST_STEPS)
        speeds = self._scale, rise or self._scale, self._metre
        for step in range(steps if points.count else 0):
            dt = seconds / steps
            solids.move(step / steps, (step + 1) / steps)
            forces.push(points.now.position, points.now.velocity, points.count, dt)
            with timed("whitewater"):
                given = points.now, points.next, points.count, points.extras, gravity, *speeds, dt * wear, dt
                _drift(solids.grid, solids.cut_cells.kind, self.survey, *given)
                also(dt)
                points.land(partial(collide, points, solids, 0, dt))


@func
def kind_at(fill: float) -> int:
    return qd.select(fill < DRY, SPRAY, qd.select(fill > WET, BUBBLE, FOAM))


@kernel
def _drift(
    grid: Grid,
    kinds: Ints,
    found: Survey,
    before: ParticleArrays,
    after: ParticleArrays,
    count: int,
    extras: int,
    gravity: Vec3,
    scale: float,
    rise: float,
    metre: float,
    wear: float,
    dt: float,
) -> None:
    """`wear` is the share of foam's life that passes."""
    for i in range(count):
        point, velocity, extra = before.position[i], before.velocity[i], before.extra[extras * i]
        fill, gradient, flow = liquid_at(grid, found, point)
        shift = Vec3(0.0)
        if kind_at(fill) == SPRAY:
            is_mist = both(extras > 1, before.extra[extras * (i + 1) - 1][MISTY] > 0.0)
            fall = qd.select(is_mist, MIST_FALL, qd.math.mix(SLOWEST_FALL, FASTEST_FALL, extra[RANDOM]))
            drag = STANDARD_GRAVITY / fall**2 / metre
            velocity = (velocity + dt * gravity) / (1.0 + dt * velocity.norm() * drag)
            landed = qd.min(point, extents(grid) - point).min() < 2.0 * SKIN
            landed = either(
                landed, both(kinds[index_of(grid, cell_at(grid, point))] == CUT, velocity.norm() < 1.5 * metre)
            )
            extra[LIFE] -= wear * qd.select(landed, 25.0, 0.6)
        elif kind_at(fill) == FOAM:
            # What leaves the surface fast enough becomes spray.
            inwards = gradient.normalized(1e-6)
            if (flow - velocity).dot(inwards) > qd.min(0.7 * scale, LEAVING * metre):
                velocity += dt * gravity
            else:
                velocity = flow
                # It floats up no faster than bubbles do, so liquid that plunges takes it down.
                most = qd.min(0.4, qd.select(extras > 1, rise, scale) * dt)
                shift = qd.math.clamp((FOAM_LEVEL - fill) / qd.max(gradient.norm(), 0.3), -most, 0.4) * inwards
            extra[LIFE] -= wear
        else:
            rising = flow - qd.math.mix(SLOWEST_RISE, 1.0, extra[RANDOM]) * rise * gravity.normalized(1e-9)
            velocity = qd.math.mix(rising, velocity, qd.exp(-2.0 * scale * dt))
            extra[LIFE] -= 0.3 * wear
        extra[AGE] += dt
        after.position[i] = qd.select(extra[LIFE] > 0.0, point + dt * velocity + shift, GONE)
        after.velocity[i], after.extra[extras * i] = velocity, extra

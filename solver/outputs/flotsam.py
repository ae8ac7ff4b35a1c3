"""Tracers in a liquid. They are born anywhere in it, rise, and ride on its surface."""

import numpy as np

from ..colliders.solids import Solids
from ..forces.fields import ForceFields
from ..grid.tiling import Tiling
from ..particles.storage import Particles
from ..runtime import kernels
from ..scene.frames import FrameInputs
from ..scene.space import Space
from .tracers import Tracers
from .whitewater.drift import Drifter


class Flotsam:
    def __init__(self, tiling: Tiling, space: Space, seed: int) -> None:
        self.tracers, self._drifter = Tracers(tiling, space, seed), Drifter(tiling, 1 / space.cell_size)

    def advance(
        self, liquid: Particles, solids: Solids, forces: ForceFields, gravity: np.ndarray, inputs: FrameInputs
    ) -> None:
        """Catch up with the liquid, which is at the end of the frame."""
        self._drifter.look(liquid, solids, gravity)
        self._drifter.carry(self.tracers.particles, solids, forces, gravity, inputs.duration)
        solids.move(1.0, 1.0)
        count, chance = self.tracers.due(inputs.tracers.rate, inputs.duration)
        parents = chance.integers(max(liquid.count, 1), size=count if liquid.count else 0)
        places, velocities = (kernels.pick(array, parents) for array in (liquid.now.position, liquid.now.velocity))
        self.tracers.renew(solids, places, velocities, inputs.tracers.life, chance)

"""Points that the fluid carries, and that do nothing to it: embers, ash, dust and flotsam. Each solver moves them.

Their extra is as whitewater's, except that LIFE is the lifetime in seconds.
"""

from functools import partial

import numpy as np

from ..colliders.solids import Solids
from ..grid.tiling import Tiling
from ..particles.collide import collide
from ..particles.coverage import GONE
from ..particles.storage import ParticleArrays, Particles
from ..runtime import kernels
from ..runtime.kernels import Vec3, kernel
from ..runtime.timing import timed
from ..scene import settings
from ..scene.frames import Points
from ..scene.limits import MAX_WHITEWATER
from ..scene.motion import transform
from ..scene.space import Space
from .whitewater.drift import AGE, LIFE

PREFIX = "tracers_"
# In cells, if no radius is given.
_RADIUS = 0.2


class Tracers:
    def __init__(self, tiling: Tiling, space: Space, seed: int) -> None:
        self.particles, self._space, self._seed = Particles(tiling, extras=1), space, seed
        self._due = 0.0
        """How many have been due so far."""

    def due(self, rate: float, seconds: float) -> tuple[int, np.random.Generator]:
        """How many are born in the time that has just passed, and the chance to place them with."""
        before, self._due = int(self._due), self._due + rate * seconds
        count = min(int(self._due) - before, MAX_WHITEWATER - self.particles.count)
        return count, np.random.default_rng([self._seed, before])

    @timed("tracers")
    def renew(
        self, solids: Solids, places: np.ndarray, velocities: np.ndarray, life: float, chance: np.random.Generator
    ) -> None:
        """Remove those whose life is over, and add these. Their lives vary from half of `life` to 1.5 times it."""
        own, before, count = self.particles, self.particles.count, len(places)
        own.reserve(before + count)
        _retire(own.now, own.next, before)
        extras = np.column_stack([np.zeros(count), life * chance.uniform(0.5, 1.5, count), chance.random(count)])
        for array, rows in ((own.next.position, places), (own.next.velocity, velocities), (own.next.extra, extras)):
            kernels.write(array, rows, before)
        kernels.write(own.now.position, places, before)
        own.count += count
        own.land(partial(collide, own, solids, 0, 1.0))

    @timed("tracers")
    def points(self, given: settings.Tracers) -> Points:
        """In world space. They grow at their birth and shrink before their death, so that none pops."""
        now, count, space = self.particles.now, self.particles.count, self._space
        age, lifetime, random = kernels.read(now.extra, count).T
        life = np.clip(1 - age / lifetime, 0, 1)
        grown = np.clip(np.minimum(20 * (1 - life) + 0.3, 5 * life), 0, 1)
        radius = (given.radius or _RADIUS * space.cell_size) * (0.6 + 1.2 * random**2) * grown
        places = transform(space.to_world, kernels.read(now.position, count))
        velocities = kernels.read(now.velocity, count) @ space.to_world[:3, :3].T
        return Points(places, velocities, attributes={"age": age, "life": life, "random": random, "radius": radius})

    def save(self) -> dict[str, np.ndarray]:
        return {PREFIX + name: values for name, values in {**self.particles.save(), "due": np.array(self._due)}.items()}

    def load(self, state: dict[str, np.ndarray]) -> None:
        if own := {name.removeprefix(PREFIX): values for name, values in state.items() if name.startswith(PREFIX)}:
            self._due = float(own["due"])
            self.particles.load(own)


@kernel
def _retire(before: ParticleArrays, after: ParticleArrays, count: int) -> None:
    for i in range(count):
        after.position[i], after.velocity[i], after.extra[i] = before.position[i], before.velocity[i], before.extra[i]
        if before.extra[i][AGE] > before.extra[i][LIFE]:
            after.position[i] = Vec3(GONE)

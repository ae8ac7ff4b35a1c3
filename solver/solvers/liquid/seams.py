"""Keeping liquid on its own side of a wall that jumps, or whose mesh is replaced, at the end of a frame.

No time passes, so particles are only put elsewhere and keep their velocity. Each one near such a wall first steps back
from it, to a place whose side is beyond doubt. Then the wall is replaced, and the particle returns as far as it can.
"""

from functools import partial

import numpy as np

from ...colliders.obstacle import Obstacle, Seam
from ...colliders.solids import Solids
from ...mesh import columns
from ...mesh.vessels import dilated, jumps, look_up
from ...particles.collide import collide
from ...particles.storage import Particles
from ...runtime import kernels
from ...runtime.timing import timed
from ...scene.motion import transform

# Two cells towards each corner of a tetrahedron. Whichever way a wall faces, it stops one of these.
_FEELERS = np.array([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]], np.float32) * np.float32(2 / 3**0.5)


class Seams:
    def __init__(self, particles: Particles, solids: Solids) -> None:
        self._particles, self._solids = particles, solids
        self._scouts: Particles | None = None

    @timed("collide")
    def cross(self, seams: list[Seam]) -> None:
        particles, solids = self._particles, self._solids
        if not (seams and particles.count):
            return
        solids.sweep(1.0, 1.0)
        places = kernels.read(particles.now.position, particles.count)
        near = self._near(seams, places)
        refuges = places.copy()
        refuges[near] = self._stepped_back(places[near])
        for seam in seams:
            near |= self._carry(seam.before, places, refuges)
        with solids.replaced([seam.after for seam in seams]):
            solids.sweep(1.0, 1.0)
            places[near] = self._walk(refuges[near], places[near])
        particles.hold()
        kernels.write(particles.next.position, places)
        particles.sort()

    def _walk(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """How far points get among the walls."""
        scouts = self._scouts = self._scouts or Particles(self._solids.tiling)
        scouts.reserve(len(sources))
        scouts.count = len(sources)
        kernels.write(scouts.now.position, sources)
        kernels.write(scouts.next.position, targets)
        scouts.land(partial(collide, scouts, self._solids, 0, 1.0), sorts=False)
        return kernels.read(scouts.next.position, scouts.count)

    def _near(self, seams: list[Seam], places: np.ndarray) -> np.ndarray:
        """Which points are within a cell or two of the walls."""
        low, high = self._solids.tiling.bounds
        shape = high - low
        marked = np.zeros(shape, bool)
        for body in (seam.before.body for seam in seams):
            marked |= columns.near_surface(body.at(1.0) - low - 0.5, body.surface, shape, 2)
        return look_up(dilated(marked), places - low - 0.5)

    def _stepped_back(self, places: np.ndarray) -> np.ndarray:
        """About a cell from the walls, or halfway between two that are closer."""
        pushes = sum(self._walk(places, places + feeler) - (places + feeler) for feeler in _FEELERS)
        return self._walk(places, places + pushes / 2)

    def _carry(self, obstacle: Obstacle, places: np.ndarray, refuges: np.ndarray) -> np.ndarray:
        """Move what a collider holds along with it, as a glass animated on twos must. Returns what has moved."""
        extent, moved = self._solids.grid.extent, np.zeros(len(places), bool)
        for jump in jumps(obstacle.body, obstacle.solid):
            held = jump.holds(refuges) & ~moved
            in_the_way = jump.lands_on(refuges) & ~held & ~moved
            if jump.is_short:
                # A hull that steps ahead must not take in the water before its bow.
                refuges[in_the_way] = self._walk(refuges[in_the_way], transform(jump.move, refuges[in_the_way]))
                places[in_the_way] = transform(jump.move, places[in_the_way])
            elif 2 * in_the_way.sum() > held.sum():
                # It lands in liquid, and there is no room for more.
                continue
            targets = transform(jump.move, refuges[held])
            arrives = ((targets > 0) & (targets < extent)).all(axis=1)
            held[held] = arrives
            places[held], refuges[held] = transform(jump.move, places[held]), targets[arrives]
            moved |= held | (in_the_way & jump.is_short)
        return moved

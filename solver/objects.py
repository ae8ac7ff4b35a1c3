"""The objects of a scene in grid space, followed from frame to frame. No kernels."""

from dataclasses import replace

import numpy as np

from .cache.checkpoint import object_keys
from .colliders.obstacle import Obstacle, Seam
from .mesh.bodies import Body, Samples, prepare, sample
from .mesh.interiors import Interior
from .mesh.vessels import gliding
from .runtime.timing import timed
from .scene.frames import ColliderInput, FrameInputs, ObjectInput
from .scene.motion import MovingMesh
from .scene.settings import Scene
from .scene.space import Space
from .sources.emission import Source


class Objects:
    def __init__(self, scene: Scene) -> None:
        self.space, self.home = Space.of(scene.domain), Space.of(scene.domain)
        """The first moves with a sea's tank, and the second stays. Floating bodies are given in the second."""
        self.offset, self.scrolled = np.zeros(2, int), np.zeros(2, int)
        """In cells: how far the space has moved in all, and at the start of this frame."""
        self.is_liquid = scene.domain.solver != "gas"
        self.sources = [Source(self.space, liquid=self.is_liquid) for _ in scene.emitter]
        self.obstacles: list[Obstacle] = []
        """The colliders that act in this frame."""
        self.outflows: dict[int, Body] = {}
        """Those that act in this frame, by their number in the scene."""
        self.guides: dict[int, Body] = {}
        """Likewise the shape guides."""
        self.regions: dict[str, Body] = {}
        self.emitted = np.zeros(len(scene.emitter), np.int64)
        """For each emitter, a count of what it has made."""
        self._emitter_keys, self._collider_keys = object_keys(scene.emitter), object_keys(scene.collider)
        self._interiors = [Interior() for _ in scene.collider]
        self._bodies: dict[tuple[type, int | str, bool], tuple[MovingMesh | None, Body]] = {}
        """Each object's latest mesh, and what was made of it."""
        self._colliders: tuple[ColliderInput, ...] = ()
        self._seams: list[Seam] | None = []
        self._samples: list[Samples] | None = None

    @timed("geometry")
    def begin_frame(self, inputs: FrameInputs) -> None:
        self._move_to(inputs.tank_offset)
        gravity = self.space.vectors_to_grid(inputs.gravity)
        for number, (source, emitter) in enumerate(zip(self.sources, inputs.emitters, strict=True)):
            source.begin_frame(emitter, self._follow(number, emitter), gravity, inputs.mesh_duration)

        self._colliders, self._seams = inputs.colliders, None if inputs.duration else []
        self._samples = None
        obstacles = [self._obstacle(number, collider) for number, collider in enumerate(inputs.colliders)]
        self.obstacles = [one for one in obstacles if inputs.colliders[one.number].enabled and len(one.body.kept)]
        self.outflows = {
            number: self._follow(number, item) for number, item in enumerate(inputs.outflows) if item.enabled
        }
        shapes = ((number, item) for number, item in enumerate(inputs.guides) if item.enabled and not item.lines)
        self.guides = {number: self._follow(number, item) for number, item in shapes}
        self.regions = {name: self._follow(name, item) for name, item in inputs.regions.items() if item.enabled}

    def _move_to(self, offset: np.ndarray) -> None:
        self.scrolled, self.offset = offset - self.offset, offset
        if self.scrolled.any():
            self.space.move(self.scrolled)
            self._bodies = {key: (None, body) for key, (_, body) in self._bodies.items()}

    def end_frame(self) -> None:
        for source in self.sources:
            source.note_points_given()

    @timed("geometry")
    def seams(self) -> list[Seam]:
        """Those at the end of this frame. The meshes that are made ready here serve the next frame too."""
        if self._seams is None:
            self._seams = []
            for obstacle in self.obstacles:
                collider = self._colliders[obstacle.number]
                if (mesh := collider.mesh.successor or collider.mesh.landing) and not collider.density:
                    after = self._obstacle(obstacle.number, replace(collider, mesh=mesh))
                    self._seams.append(Seam(obstacle, after))
        return self._seams

    def _emitter_samples(self) -> list[Samples]:
        if self._samples is None:
            self._samples = [found for source in self.sources if (found := sample(source.body, self.space.extent))]
        return self._samples

    def _obstacle(self, number: int, collider: ColliderInput) -> Obstacle:
        if self.is_liquid and (collider.mesh.landing or collider.mesh.successor) and not collider.density:
            # Only a moving wall can be replaced without processing all the still ones again.
            collider = replace(collider, mesh=replace(collider.mesh, free=True))
        body, key = self._follow(number, collider), self._collider_keys[number]
        signs = self._interiors[number].signs(body, collider.interior, self._emitter_samples)
        course = None if collider.course is None else self.space.to_grid @ collider.course @ self.home.to_world
        obstacle = Obstacle(collider.name, number, key, collider.friction, collider.density, body, signs, course)
        if self.is_liquid or not (body.mesh.landing and len(body.kept)):
            return obstacle
        return replace(obstacle, body=gliding(body, obstacle.solid))

    def save(self) -> dict[str, np.ndarray]:
        emitters = zip(self._emitter_keys, self.sources, self.emitted, strict=True)
        state = {f"emitter_{key}": np.array([source.progress, made]) for key, source, made in emitters}
        colliders = zip(self._collider_keys, self._interiors, strict=True)
        state |= {"offset": self.offset} if self.offset.any() else {}
        return state | {f"shells_{key}": interior.shells for key, interior in colliders}

    def load(self, state: dict[str, np.ndarray]) -> None:
        """Objects that the state does not know start afresh."""
        self._move_to(state.get("offset", np.zeros(2, int)))
        for number, key in enumerate(self._emitter_keys):
            self.sources[number].progress, self.emitted[number] = state.get(f"emitter_{key}", np.zeros(2)).tolist()
        self._interiors = [Interior(state.get(f"shells_{key}")) for key in self._collider_keys]

    def _follow(self, number: int | str, item: ObjectInput) -> Body:
        is_collider = isinstance(item, ColliderInput)
        solid = isinstance(item, ColliderInput) and item.interior == "solid"
        key = type(item), number, solid
        mesh, body = self._bodies.get(key, (None, None))
        if body is None or item.mesh is not mesh:
            space = self.home if isinstance(item, ColliderInput) and item.density else self.space
            body = prepare(item.mesh.transformed(space.to_grid), body, is_collider=is_collider, solid=solid)
            self._bodies[key] = item.mesh, body
        return body

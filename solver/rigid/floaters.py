"""The floating colliders of a domain, substep by substep. With none, every method returns at once."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ..colliders.obstacle import Obstacle
from ..colliders.solids import Solids
from ..grid.tiling import FURTHEST_AHEAD, SPARE
from ..linear.convergence import check_stable
from ..particles.storage import Particles
from ..runtime.timing import timed
from ..scene.space import Space
from ..scene.tank import Tank
from . import buoyancy, open_sea, surroundings
from .body import RigidBody, velocity_rows
from .contacts import WALL, Contacts, ContactSolver
from .coupling import Coupling
from .immersion import Immersion, Resisting
from .probe import Findings, probe

Push = Callable[[np.ndarray, np.ndarray, float], np.ndarray]
"""As `ForceFields.changes`."""

# In cells of liquid on its wet side. Against a body with less inertia SPH's Jacobi iterations diverge, and with FLIP
# the roughness of the surface, which is far more than its draught, throws it about.
_LEAST_INERTIA = 0.25
# Just short of 1, so that a driven body's mobility keeps an inverse.
_FIRMNESS = 0.999


def _mobility(body: RigidBody, found: Findings) -> np.ndarray:
    """The inverse of a body's inertia, which in no direction is less than that of a layer of liquid on its wet side."""
    rows = velocity_rows(body.arms).reshape(-1, 6)
    layer = (rows.T * np.repeat(_LEAST_INERTIA * body.areas * found.wetness, 3)) @ rows
    whiten = np.linalg.inv(np.linalg.cholesky(body.inertia))
    ratios, modes = np.linalg.eigh(whiten @ layer @ whiten.T)
    return whiten.T @ (modes / np.maximum(ratios, 1.0)) @ modes.T @ whiten


def _driven(mobility: np.ndarray, up: np.ndarray) -> np.ndarray:
    """For a body that nothing turns from its course or its heading."""
    rows = np.zeros((3, 6))
    rows[:2, :3], rows[2, 3:] = buoyancy.level_directions(up, np.array([0, np.pi / 2])), up
    return mobility - _FIRMNESS * mobility @ rows.T @ np.linalg.solve(rows @ mobility @ rows.T, rows @ mobility)


def _pushed(body: RigidBody, push: Push, dt: float) -> np.ndarray:
    """The twist that comes nearest to what force fields do to points all over a body."""
    rows, weights = velocity_rows(body.arms), np.sqrt(body.areas).repeat(3)
    changes = push(body.centre + body.arms, rows @ body.twist, dt)
    return np.linalg.lstsq(weights[:, None] * rows.reshape(-1, 6), weights * changes.ravel(), rcond=None)[0]


class Floaters:
    def __init__(
        self, solids: Solids, liquid: Particles, colliders: int, density: float, tank: Tank | None, *, is_sph: bool
    ) -> None:
        self._tank = tank
        self._colliders, self._immersion = colliders, Immersion(solids, liquid, is_sph=is_sph)
        self._solids, self._liquid, self._density = solids, liquid, density
        self._known: dict[str, RigidBody] = {}
        self._loaded: dict[str, np.ndarray] = {}
        self._offset = self._loaded_offset = np.zeros(2, int)
        self.bodies: list[RigidBody] = []
        """Those that act in this frame."""
        self.coupling: Coupling | None = None
        """The solver joins its unknowns to the bodies, and settles their response."""

    @timed("floating")
    def begin_frame(
        self, obstacles: list[Obstacle], seconds: float, gravity: np.ndarray, offset: np.ndarray
    ) -> list[Obstacle]:
        """Returns the obstacles, with the floating ones where they are and where they seem to be going. The grid has
        moved by the `offset` since they were put."""
        for body in self._known.values():
            body.centre[:2] -= offset - self._offset
        self._offset, self._seconds = offset, seconds
        self._up = -gravity / np.linalg.norm(gravity) if gravity.any() else np.eye(3)[2]
        bodies = [self._body(obstacle) for obstacle in obstacles if obstacle.density]
        for body in bodies:
            body.join_course(self._up, seconds)
        if bodies != self.bodies:
            self._body_of = np.full(self._colliders + 1, WALL)
            self._body_of[[body.rest.number for body in bodies]] = range(len(bodies))
            self.bodies, self.coupling = bodies, Coupling(self._body_of) if bodies else None
            self._contacts = ContactSolver()
        self._first_poses = [body.pose() for body in bodies]
        self._last_poses: list[np.ndarray] = []
        self._cover()
        moving = {body.rest.number: body.moving((0.0, 1.0), (body.pose(), body.pose(seconds))) for body in bodies}
        return [moving.get(obstacle.number, obstacle) for obstacle in obstacles]

    def _cover(self) -> None:
        """The pressure solve must meet the whole of a body's surface, however far that is from the liquid."""
        for body in [] if self._solids.tiling.is_whole else self._in_domain():
            points, travel = body.centre + body.arms, min(body.top_speed * self._seconds, FURTHEST_AHEAD)
            low, high = points.min(axis=0, keepdims=True) - travel, points.max(axis=0, keepdims=True) + travel
            self._solids.tiling.cover_boxes(low, high, low - SPARE, high + SPARE)

    def _in_domain(self) -> list[RigidBody]:
        extent = self._solids.grid.extent
        return [body for body in self.bodies if (np.abs(body.centre - extent / 2) < extent / 2 + body.radius).all()]

    def _body(self, obstacle: Obstacle) -> RigidBody:
        if obstacle.key not in self._known:
            assert obstacle.density
            body = self._known[obstacle.key] = RigidBody(obstacle, obstacle.density / self._density)
            if (state := self._loaded.get(f"body_{obstacle.key}")) is not None:
                body.load(state)
            body.centre[:2] -= self._offset - self._loaded_offset * (state is not None)
        body = self._known[obstacle.key]
        body.rest = replace(body.rest, friction=obstacle.friction, course=obstacle.course)
        return body

    def top_speed(self) -> float:
        """Of the bodies that are in the domain."""
        return max((body.top_speed for body in self._in_domain()), default=0.0)

    def steer(self, start: float, end: float) -> None:
        """Have the solids take the bodies on at their present speed, between two phases of the frame."""
        self._dt = (end - start) * self._seconds
        for body in self.bodies:
            body.keep_course(self._up, (1 - start) * self._seconds)
            self._solids.steer(body.moving((start, end), (body.pose(), body.pose(self._dt))))

    @timed("floating")
    def prepare(self, gravity: np.ndarray, liquid: Resisting, force_dt: float, push: Push | None, time: float) -> None:
        """Let all but the liquid's pressure act at that time, and begin the coupling. The solids must have moved."""
        if not self.coupling:
            return
        shown, parts, mobilities = self._twists(), [], np.empty((len(self.bodies), 6, 6))
        others = surroundings.Others(self._body_of, np.array([body.centre for body in self.bodies]))
        for number, body in enumerate(self.bodies):
            points, normals, grid = body.centre + body.arms, body.normals @ body.turn.T, self._solids.grid
            found = probe(self._solids, self._liquid, points, normals, body.rest.number, buoyancy.WIDEST_VOID)
            walls = surroundings.walls_round(body, found, grid, gravity, self._dt, self._tank)
            body.is_seen, body.exposure = surroundings.is_seen(body, grid), surroundings.exposure(body, walls)
            self._immersion.radiate(body, found, gravity, force_dt)
            body.twist[:3] += force_dt * gravity
            if push:
                body.twist += _pushed(body, push, force_dt)
            cushioned = self._immersion.float_up(body, walls, found.wetness, gravity, force_dt)
            parts.append(surroundings.touches(body, walls, others, gravity, self._dt, cushioned * force_dt))
            self._immersion.drag(body, found, float(np.linalg.norm(gravity)), liquid, force_dt)
            afar = open_sea.share_of(body, self._tank) if self._tank else 0.0
            mobilities[number] = (1 - _FIRMNESS * afar) * self._allowed(body, _mobility(body, found))
            change, body.twist = mobilities[number] @ body.inertia @ (body.twist - shown[number]), shown[number]
            if afar and self._tank:
                inertia, impulse = open_sea.floating(body, self._tank, time, force_dt)
                change += afar * self._allowed(body, np.linalg.inv(inertia)) @ impulse
            body.twist = shown[number] + change
        self._contacts.begin(Contacts(*map(np.concatenate, zip(*parts, strict=True))), mobilities)
        self._force_dt, self._shown, self._free, self._mobilities = force_dt, shown, self._twists(), mobilities
        self._taken = np.zeros((len(self.bodies), 6))
        self.couple()

    def _allowed(self, body: RigidBody, mobility: np.ndarray) -> np.ndarray:
        return mobility if body.rest.course is None else _driven(mobility, self._up)

    def couple(self, ahead: np.ndarray | float = 0.0) -> None:
        """Begin the coupling anew, for a solve that sees the bodies with their velocities `ahead` by that much."""
        if not self.coupling:
            return
        free = self._free + np.append(ahead * np.ones(3), np.zeros(3))
        # The liquid must see a body that rests on the floor as resting, though it bears part of its weight.
        expected = np.array([body.pushed for body in self.bodies]) * self._force_dt - self._taken
        held = free + self._contacts.resolve(free + self._yielded(expected))
        self.coupling.begin(self.bodies, self._mobilities, self._shown, held)

    def take(self, impulses: np.ndarray) -> None:
        """Let a first solve's impulses act, and begin the coupling for the next."""
        self._free, self._taken = self._free + self._yielded(impulses), self._taken + impulses
        self.couple()

    def finish(self, start: float, end: float) -> None:
        """Take the liquid's push, move on, and show the solids the way that the bodies really went."""
        if not self.coupling:
            return
        with timed("floating"):
            impulses = self.coupling.impulses()
            twists = self._free + self._yielded(impulses)
            check_stable(*twists.ravel())
            twists += (stopped := self._contacts.resolve(twists))
            for body, mobility, change in zip(self.bodies, self._mobilities, stopped, strict=True):
                body.borne = np.linalg.solve(mobility, change) / self._force_dt
            recovery = self._contacts.recovery(twists, self._dt)
            moves = twists + recovery
            for body, twist, impulse in zip(self.bodies, moves, impulses + self._taken, strict=True):
                body.twist, body.pushed, body.is_new = twist, impulse / self._force_dt, False
            self.steer(start, end)
            for body, passing in zip(self.bodies, recovery, strict=True):
                body.coast(self._dt)
                body.twist -= passing
        self._solids.sweep(start, end)

    def _twists(self) -> np.ndarray:
        return np.array([body.twist for body in self.bodies])

    def _yielded(self, impulses: np.ndarray) -> np.ndarray:
        """The twists that they cause."""
        return np.einsum("bij,bj->bi", self._mobilities, impulses)

    def span_frame(self) -> None:
        """Have the solids take the bodies the straight way through the frame that has passed."""
        poses = zip(self._first_poses, self._last_poses or [body.pose() for body in self.bodies], strict=True)
        for body, both in zip(self.bodies, poses, strict=True):
            self._solids.steer(body.moving((0.0, 1.0), both))

    def poses(self, space: Space, home: Space) -> dict[str, Any]:
        """For the statistics: by each collider's number, its motion since the first frame, in world space."""
        return {
            str(body.rest.number): (space.to_world @ body.pose() @ home.to_grid).tolist()
            for body in self._known.values()
        }

    def replay(self, space: Space, before: dict[str, Any], after: dict[str, Any]) -> None:
        """Take the frame's motion from the statistics of an earlier bake."""
        self._first_poses, self._last_poses = (
            [
                space.to_grid @ np.array(poses.get(str(body.rest.number), np.eye(4))) @ space.to_world
                for body in self.bodies
            ]
            for poses in (before, after)
        )
        self.span_frame()

    def save(self) -> dict[str, np.ndarray]:
        return self._loaded | {f"body_{key}": body.save() for key, body in self._known.items()}

    def load(self, state: dict[str, np.ndarray]) -> None:
        self._loaded = {name: values for name, values in state.items() if name.startswith("body_")}
        self._loaded_offset = state.get("offset", np.zeros(2, int))

"""Rigid bodies resting on walls and on each other: impulses with Coulomb friction, by accelerated projected gradients.

A contact is speculative: it lets a point close its gap within the substep, and no more. Nothing bounces. Bodies that
touch form an *island*, which one team solves. A contact's step is that of mass splitting (Tonge, Benevolenski and
Voroshilov 2012): each of a body's n contacts sees 1/n of its inertia, so that together they cannot overshoot.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import quadrants as qd

from ..runtime import kernels, team
from ..runtime.kernels import (
    Floats,
    Int2s,
    Int3,
    Int4s,
    Ints,
    Vec2,
    Vec2s,
    Vec3,
    Vec3s,
    accumulate,
    func,
    kernel,
    on_cpu,
)
from ..scene.pieces import components
from .body import velocity_rows
from .coupling import yielded

SKIN = 0.04
"""The gap in cells at which bodies rest."""
WALL = -1
"""In place of a body: what nothing here can move."""
_ROUNDS, _ITERATIONS = 12, 64
# The many points of a flat face ask for slightly different things, which no more rounds would reconcile.
_FEWEST_ROUNDS, _STALLED = 3, 0.05
# What may be left of the closing speeds: a share of an island's fastest, or some cells a second.
_TOLERANCE, _SLOWEST = 1e-3, 1e-4
# The share of an overlap that a substep undoes, and the most cells.
_RECOVERY, _MOST_RECOVERY = 0.3, 0.1


class Contacts(NamedTuple):
    """A row for each."""

    bodies: np.ndarray
    """The one that touches, and the one that is touched or WALL."""
    arms: np.ndarray
    """2 × 3: from their centres to the point."""
    normal: np.ndarray
    wanted: np.ndarray
    """The first body's velocity there, less the second's: a WALL's own, and along the normal what the gap allows."""
    friction: np.ndarray
    overlap: np.ndarray
    """How far the point is short of the SKIN."""
    cushioned: np.ndarray
    """The impulse along the normal that particles in the gap bear. It counts for friction."""


def least_speed(gaps: np.ndarray, dt: float) -> np.ndarray:
    return np.minimum(SKIN - gaps, 0.0) / dt


@dataclass(frozen=True)
class _Problem:
    """Contacts and bodies are sorted by island."""

    islands: Int4s
    """The range of each one's contacts, and of its bodies."""
    bodies: Int2s
    arms: Vec3s
    """Two for each contact."""
    normal: Vec3s
    friction: Vec2s
    """Its coefficient, and `Contacts.cushioned`."""
    softness: Vec2s
    """Of each of the two bodies: the trace of J M⁻¹ Jᵀ, which takes an impulse at the point to a velocity there."""
    mobility: Floats
    """M⁻¹: 6×6 for each body."""


@dataclass(frozen=True)
class _Solution:
    lacking: Vec3s
    """For each contact: the velocity that the impulses are to make."""
    step: Floats
    """0 for a contact that is left out of a round."""
    impulse: Vec3s
    ahead: Vec3s
    """The impulse, extrapolated by Nesterov's momentum."""
    chosen: Ints
    """For each body: how many of its contacts are in the round."""
    wrench: Floats
    """Six for each body, of the impulses `ahead`."""
    twist: Floats
    """What that causes."""
    offers: Floats
    """See `team.largest`."""


class ContactSolver:
    """Twists are bodies × 6."""

    def __init__(self) -> None:
        self._problem, self._solution = kernels.blank(_Problem), kernels.blank(_Solution)

    def begin(self, contacts: Contacts, mobilities: np.ndarray) -> None:
        """Take a substep's contacts, and the inverse of each body's inertia."""
        pairs = contacts.bodies[contacts.bodies[:, 1] != WALL]
        island = np.unique(components(len(mobilities), *pairs.T), return_inverse=True)[1]
        order = np.argsort(island[contacts.bodies[:, 0]], kind="stable")
        self._contacts = Contacts(*(column[order] for column in contacts))
        self._mobilities, self._island, self._is_on_device = mobilities, island, False

    def resolve(self, twists: np.ndarray) -> np.ndarray:
        """How the twists change."""
        return self._solve(self._lacking(twists), has_friction=True)

    def recovery(self, twists: np.ndarray, dt: float) -> np.ndarray:
        """What the twists gain for this substep alone, to undo overlaps. If they kept it, bodies would be thrown."""
        contacts = self._contacts
        speeds = np.minimum(np.sum(self._lacking(twists) * contacts.normal, axis=1), 0.0)
        speeds += np.minimum(_RECOVERY * contacts.overlap, _MOST_RECOVERY) / dt
        return self._solve(speeds[:, None] * contacts.normal, has_friction=False)

    def _lacking(self, twists: np.ndarray) -> np.ndarray:
        contacts = self._contacts
        both = np.vstack([twists, np.zeros(6)])[contacts.bodies]
        velocities = both[..., :3] + np.cross(both[..., 3:], contacts.arms)
        return contacts.wanted - velocities[:, 0] + velocities[:, 1]

    def _solve(self, lacking: np.ndarray, *, has_friction: bool) -> np.ndarray:
        contacts, solution = self._contacts, self._solution
        change = np.zeros((len(self._mobilities), 6))
        rubs = has_friction and np.any(contacts.cushioned * contacts.friction)
        if rubs or np.any(np.sum(lacking * contacts.normal, axis=1) > _SLOWEST):
            if not self._is_on_device:
                self._upload()
            kernels.write(solution.lacking, lacking)
            _resolve(self._problem, solution, int(self._island.max()) + 1, has_friction)
            change[np.argsort(self._island, kind="stable")] = kernels.read(solution.twist, change.size).reshape(-1, 6)
        return change

    def _upload(self) -> None:
        contacts, island, order = self._contacts, self._island, np.argsort(self._island, kind="stable")
        sizes = np.bincount(island[contacts.bodies[:, 0]], minlength=island.max() + 1), np.bincount(island)
        rows = velocity_rows(contacts.arms.reshape(-1, 3))
        mobilities = np.vstack([self._mobilities, np.zeros((1, 6, 6))])[contacts.bodies.ravel()]
        kernels.write_all(
            self._problem,
            islands=np.column_stack([edge for size in sizes for edge in (np.cumsum(size) - size, np.cumsum(size))]),
            bodies=np.append(np.argsort(order), WALL)[contacts.bodies],
            arms=contacts.arms.reshape(-1, 3),
            normal=contacts.normal,
            friction=np.column_stack([contacts.friction, contacts.cushioned]),
            softness=np.sum(rows @ mobilities * rows, axis=(1, 2)).reshape(-1, 2),
            mobility=self._mobilities[order].ravel(),
        )
        lengths = dict.fromkeys(("lacking", "step", "impulse", "ahead"), len(contacts.bodies))
        lengths |= dict.fromkeys(("chosen", "wrench", "twist"), 6 * len(island))
        for name, length in (lengths | {"offers": len(sizes[1]) * team.size()}).items():
            kernels.make_room(getattr(self._solution, name), length)
        self._is_on_device = True


@kernel
def _resolve(problem: _Problem, solution: _Solution, islands: int, has_friction: int) -> None:
    qd.loop_config(block_dim=qd.static(team.size()))
    for thread in range(islands * qd.static(team.size())):
        members = qd.static(team.size())
        island, member = problem.islands[thread // members], thread % members
        contacts, numbers = team.share(island.xy, member, members), team.share(6 * island.zw, member, members)
        for turn in range(contacts.y):
            contact = contacts.x + turn * members
            solution.step[contact], solution.impulse[contact], solution.ahead[contact] = 0.0, Vec3(0.0), Vec3(0.0)
        for turn in range(numbers.y):
            k = numbers.x + turn * members
            solution.wrench[k], solution.twist[k] = 0.0, 0.0
        team.meet()
        tolerance, worst = 0.0, 0.0
        for number in range(_ROUNDS):
            before, worst = worst, _worst(problem, solution, contacts, thread)
            if number == 0:
                tolerance = qd.max(_TOLERANCE * worst, _SLOWEST)
            elif worst < tolerance or (number >= _FEWEST_ROUNDS and qd.abs(worst - before) < _STALLED * worst):
                break
            # Contacts that bear nothing and hardly close would only slow the iteration. Most of a ball's are such.
            least = qd.select(number == 0, qd.max(0.9 * worst, tolerance), -tolerance)
            if _choose(
                problem, solution, contacts, team.share(island.zw, member, members), least, has_friction, thread
            ):
                for iteration in range(_ITERATIONS):
                    momentum = qd.select(iteration + 1 < _ITERATIONS, iteration / (iteration + 3), 0.0)
                    for turn in range(contacts.y):
                        _descend(problem, solution, contacts.x + turn * members, momentum, has_friction)
                    team.meet()
                    for turn in range(numbers.y):
                        k = numbers.x + turn * members
                        solution.twist[k] = yielded(problem.mobility, solution.wrench, k)
                    team.meet()


@func
def _still_lacking(problem: _Problem, solution: _Solution, contact: int) -> Vec3:
    lacking = solution.lacking[contact]
    for side in qd.static(range(2)):
        if problem.bodies[contact][side] != WALL:
            first = 6 * problem.bodies[contact][side]
            velocity, spin = [
                Vec3([solution.twist[first + k + j] for j in qd.static(range(3))]) for k in qd.static((0, 3))
            ]
            lacking -= (1 - 2 * side) * (velocity + spin.cross(problem.arms[2 * contact + side]))
    return lacking


@func
def _worst(problem: _Problem, solution: _Solution, contacts: Int3, thread: int) -> float:
    """The island's highest speed at which a contact closes, or one that bears something opens."""
    worst = 0.0
    for turn in range(contacts.y):
        contact = contacts.x + turn * contacts.z
        closing = _still_lacking(problem, solution, contact).dot(problem.normal[contact])
        worst = qd.max(worst, qd.select(_bears(problem, solution, contact), qd.abs(closing), closing))
    return team.largest(solution.offers, thread, worst)


@func
def _bears(problem: _Problem, solution: _Solution, contact: int) -> bool:
    return solution.impulse[contact].dot(problem.normal[contact]) > 1e-5 * solution.impulse[contact].norm()


@func
def _choose(
    problem: _Problem, solution: _Solution, contacts: Int3, bodies: Int3, least: float, has_friction: int, thread: int
) -> bool:
    """Set the steps of the contacts that bear, rub or close faster than `least`. Returns whether the island has any."""
    for turn in range(bodies.y):
        solution.chosen[bodies.x + turn * bodies.z] = 0
    team.meet()
    any_step = 0.0
    for turn in range(contacts.y):
        contact = contacts.x + turn * contacts.z
        rubs = has_friction * problem.friction[contact].x * problem.friction[contact].y > 0.0
        closes = _still_lacking(problem, solution, contact).dot(problem.normal[contact]) > least
        solution.step[contact] = 0.0
        if rubs or closes or _bears(problem, solution, contact):
            solution.step[contact], any_step = 1.0, 1.0
            for side in qd.static(range(2)):
                if problem.bodies[contact][side] != WALL:
                    accumulate(solution.chosen, problem.bodies[contact][side], 1, qd.static(on_cpu()))
    any_step = team.largest(solution.offers, thread, any_step)
    for turn in range(contacts.y):
        contact = contacts.x + turn * contacts.z
        if solution.step[contact] > 0.0:
            one, other = problem.bodies[contact][0], problem.bodies[contact][1]
            # A WALL is not soft, so any count will do for it.
            counts = Vec2(solution.chosen[one], solution.chosen[qd.select(other == WALL, one, other)])
            solution.step[contact] = 1 / problem.softness[contact].dot(counts)
    return any_step > 0.0


@func
def _descend(problem: _Problem, solution: _Solution, contact: int, momentum: float, has_friction: int) -> None:
    """Step along the gradient, and back into Coulomb's cone: no pull, and no more friction than the load allows."""
    if solution.step[contact] > 0.0:
        normal, friction, before = problem.normal[contact], problem.friction[contact], solution.ahead[contact]
        moved = before + solution.step[contact] * _still_lacking(problem, solution, contact)
        load, rub = qd.max(moved.dot(normal), 0.0), moved - moved.dot(normal) * normal
        grip = has_friction * friction.x * (load + friction.y)
        impulse = load * normal + rub * qd.min(grip / (rub.norm() + 1e-30), 1.0)
        ahead = impulse + momentum * (impulse - solution.impulse[contact])
        solution.impulse[contact], solution.ahead[contact] = impulse, ahead
        for side in qd.static(range(2)):
            if problem.bodies[contact][side] != WALL and (ahead != before).any():
                first, force = 6 * problem.bodies[contact][side], (1 - 2 * side) * (ahead - before)
                torque = problem.arms[2 * contact + side].cross(force)
                for k in qd.static(range(3)):
                    accumulate(solution.wrench, first + k, force[k], qd.static(on_cpu()))
                    accumulate(solution.wrench, first + 3 + k, torque[k], qd.static(on_cpu()))

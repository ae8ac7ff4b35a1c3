"""Rigid bodies within a pressure solve (Batty, Bertails and Bridson 2007). Outside it, light ones would blow up.

An entry joins one unknown, a cell or a particle, to one body. Its row takes the body's twist to the rate at which the
unknown is compressed, and the unknown's impulse pushes the body back along that same row.
"""

from dataclasses import dataclass

import numpy as np
import quadrants as qd

from ..mesh.lattice import NUDGE
from ..runtime import kernels
from ..runtime.kernels import (
    Floats,
    Int2,
    Int2s,
    Ints,
    Static,
    Vec2,
    Vec2s,
    Vec3,
    Vec3s,
    Vec4,
    Vec4s,
    func,
    kernel,
    zeros,
)
from .body import RigidBody

OUTLINE = 27


@dataclass(frozen=True)
class Entries:
    count: Ints
    joins: Int2s
    """The unknown and the body. A cell of trapped air is negative (solvers/projection/pockets.py)."""
    rows: Vec3s
    """Two for each entry: for the velocity and for the spin."""
    arms: Vec4s
    """For each entry: from the body's centre to the point on its wall, and a weight for the solver's own use."""
    body_of: Ints
    """For each collider its body, or -1."""
    centres: Vec3s
    leverage: Vec3s
    """Three each: the rows of `RigidBody.leverage`."""
    volumes: Vec2s
    """For each body: its volume if it `is_seen`, and else 0; and its `exposure`."""
    mobility: Floats
    """For each body: 6×6, the inverse of its inertia."""
    shown: Floats
    """Six each: the twist with which its walls move."""
    twist: Floats
    wrench: Floats
    settled: Floats
    """Six each: the latest response, what caused it, and the wrench of all that has been settled."""
    outline: Floats
    """OUTLINE each, for a solver's own use: sums over its whole surface."""


class Coupling:
    def __init__(self, body_of: np.ndarray) -> None:
        """See `Entries.body_of`."""
        bodies = int(body_of.max()) + 1
        lengths = {"mobility": 36, "shown": 6, "twist": 6, "wrench": 6, "settled": 6, "outline": OUTLINE}
        self.entries = kernels.blank(
            Entries,
            body_of=kernels.uploaded(qd.i32, body_of),
            volumes=zeros(Vec2, bodies),
            **{name: zeros(qd.f32, each * bodies) for name, each in lengths.items()},
        )

    def begin(self, bodies: list[RigidBody], mobility: np.ndarray, shown: np.ndarray, twists: np.ndarray) -> None:
        """`shown` are the twists with which the bodies' walls move, and `twists` those that they have by now."""
        kernels.clear(self.entries.settled)
        kernels.clear(self.entries.count)
        kernels.write_all(
            self.entries,
            # The solids hold every wall a little aside. About the true centre, the lift would be a steady torque.
            centres=np.array([body.centre for body in bodies]) + NUDGE,
            leverage=np.vstack([body.leverage for body in bodies]),
            volumes=np.array([(body.volume * body.is_seen, body.exposure) for body in bodies]),
            mobility=mobility.ravel(),
            shown=shown.ravel(),
            twist=(twists - shown).ravel(),
        )

    def make_room(self, count: int) -> Entries:
        """With no entries yet, and room for that many."""
        for array, each in ((self.entries.joins, 1), (self.entries.rows, 2), (self.entries.arms, 1)):
            kernels.make_room(array, each * count)
        kernels.clear(self.entries.count)
        return self.entries

    def respond(self, impulses: Floats, mass: float = 1.0) -> None:
        """Set the twists to what the impulses cause. `mass` is an unknown's."""
        _respond(self.entries, impulses, mass)

    def take_settled(self) -> None:
        """Add to the twists what has been settled before any solve. The liquid would otherwise miss that motion."""
        _take_settled(self.entries)

    def compress(self, rates: Floats, factor: float = 1.0) -> None:
        """Add what the twists do to the unknowns."""
        _compress(self.entries, rates, factor)

    def load(self, pressure: Floats, rates: Floats) -> None:
        self.respond(pressure)
        self.compress(rates)

    def stiffen(self, pressure: Floats, product: Floats) -> None:
        self.respond(pressure)
        self.compress(product, -1.0)

    def settle(self) -> None:
        """Make the latest response final."""
        _settle(self.entries)

    def impulses(self) -> np.ndarray:
        """Bodies × 6: all that has been settled."""
        return kernels.read(self.entries.settled).reshape(-1, 6).astype(float)


@func
def join(entries: Entries, unknown: int, body: int, row: Vec3, point: Vec3) -> int:
    """Add an entry for a wall at a point, and return it. `row` is what its velocity is multiplied by."""
    entry = qd.atomic_add(entries.count[0], 1)
    entries.joins[entry], entries.arms[entry] = Int2(unknown, body), Vec4(point - entries.centres[body], 0.0)
    entries.rows[2 * entry], entries.rows[2 * entry + 1] = row, entries.arms[entry].xyz.cross(row)
    return entry


@func
def add_wrench(entries: Entries, target: Static, entry: int, amount: float) -> None:
    for k in qd.static(range(6)):
        qd.atomic_add(target[6 * entries.joins[entry][1] + k], amount * entries.rows[2 * entry + k // 3][k % 3])


@func
def yielded(mobility: Static, wrench: Static, k: int) -> float:
    """One number of the twists that wrenches cause."""
    total = 0.0
    for column in range(6):
        total += mobility[6 * k + column] * wrench[k // 6 * 6 + column]
    return total


@func
def yield_to_wrenches(entries: Entries) -> None:
    for k in range(entries.twist.shape[0]):
        entries.twist[k] = yielded(entries.mobility, entries.wrench, k)


@func
def compression(entries: Entries, entry: int) -> float:
    """The rate at which the body's twist compresses an entry's unknown."""
    total = 0.0
    for k in qd.static(range(6)):
        total += entries.rows[2 * entry + k // 3][k % 3] * entries.twist[6 * entries.joins[entry][1] + k]
    return total


@kernel
def _respond(entries: Entries, impulses: Floats, mass: float) -> None:
    for k in range(entries.wrench.shape[0]):
        entries.wrench[k] = 0.0
    for entry in range(entries.count[0]):
        if entries.joins[entry][0] >= 0:
            add_wrench(entries, entries.wrench, entry, -mass * impulses[entries.joins[entry][0]])
    yield_to_wrenches(entries)


@kernel
def _take_settled(entries: Entries) -> None:
    for k in range(entries.twist.shape[0]):
        entries.twist[k] = entries.twist[k] + yielded(entries.mobility, entries.settled, k)


@kernel
def _compress(entries: Entries, rates: Floats, factor: float) -> None:
    for entry in range(entries.count[0]):
        qd.atomic_add(rates[qd.abs(entries.joins[entry][0])], factor * compression(entries, entry))


@kernel
def _settle(entries: Entries) -> None:
    for k in range(entries.wrench.shape[0]):
        entries.settled[k] = entries.settled[k] + entries.wrench[k]
        entries.wrench[k], entries.twist[k] = 0.0, 0.0

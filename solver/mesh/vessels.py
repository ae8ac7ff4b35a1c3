"""What a collider that jumps takes along: the space that it holds, and the rigid move that it makes. No kernels."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..scene.motion import MovingMesh, affine, nearest_rotation, transform
from ..scene.pieces import boxes_of, pieces_of
from . import columns
from .bodies import Body

_MOST_POINTS_ACROSS = 80
_MOST_JUMPS = 16
# In cells. A smaller piece holds nothing that the grid could show.
_LEAST_SIZE = 2.0
_SWEEPS = 3


def dilated(marked: np.ndarray) -> np.ndarray:
    """A lattice's marked points and their 26 neighbours."""
    marked = marked.copy()
    for axis in range(3):
        layers = np.moveaxis(marked, axis, 0)
        layers[1:] |= layers[:-1]
        layers[:-1] |= layers[1:]
    return marked


def look_up(marked: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Whether the whole point of a lattice that is nearest to each point is marked."""
    return marked[tuple(np.clip(np.rint(points), 0, np.array(marked.shape) - 1).astype(int).T)]


def surrounded(vertices: np.ndarray, triangles: np.ndarray, shape: np.ndarray) -> np.ndarray:
    """Which whole points below `shape` the triangles shut in, within some plane of the lattice.

    That is the inside of a glass, a bowl or a pipe however it is turned, but not the gaps in a heap of loose things.
    """
    stretches = []
    for axis in range(3):
        order = [(axis + 1) % 3, (axis + 2) % 3, axis]
        piercings = columns.pierce(vertices[:, order], triangles, shape[order])
        begins = np.zeros((shape[order[0]] * shape[order[1]], shape[axis] + 1), bool)
        begins[:, 0] = begins[piercings.column, columns.first_above(piercings, shape[axis])] = True
        numbers = np.cumsum(begins).reshape(*shape[order[:2]], -1)[..., :-1]
        stretches.append(numbers.transpose(np.argsort(order)).ravel())
    shut_in = np.zeros(shape.prod(), bool)
    for across in range(3):
        rim = (np.arange(3) != across).astype(int)
        outside = np.pad(np.zeros(shape - 2 * rim, bool), np.column_stack([rim, rim]), constant_values=True).ravel()
        for axis in [(across + 1) % 3, (across + 2) % 3] * _SWEEPS:
            outside = np.bincount(stretches[axis], outside)[stretches[axis]] > 0
        shut_in |= ~outside
    return shut_in.reshape(shape)


@dataclass(frozen=True)
class Jump:
    """Pieces that jump as one. All in grid space."""

    vertices: np.ndarray
    move: np.ndarray
    is_short: bool
    """Whether they land partly where they were."""
    origin: np.ndarray
    spacing: float
    held: np.ndarray
    """On a lattice, the space that they held before."""

    def holds(self, points: np.ndarray) -> np.ndarray:
        return look_up(self.held, (points - self.origin) / self.spacing)

    def lands_on(self, points: np.ndarray) -> np.ndarray:
        """Which points may be in that space after the jump."""
        return look_up(dilated(self.held), (transform(np.linalg.inv(self.move), points) - self.origin) / self.spacing)


def jumps(body: Body, solid: np.ndarray) -> Iterator[Jump]:
    """The rigid moves that vessels make in the cut at the end of a body's frame, those of the largest first.

    `solid` are the body's triangles that bound solids, facing outwards. A piece that is solid throughout is no vessel.
    """
    if not body.mesh.landing:
        return
    before, after, triangles = body.at(1.0), body.mesh.landing.at(0.0, body.kept), body.surface
    piece = pieces_of(len(before), triangles)
    low, high = boxes_of(before, piece)
    sizes, counts = np.linalg.norm(high - low, axis=1), np.bincount(piece)

    def misses(move: np.ndarray) -> np.ndarray:
        return np.bincount(piece, np.linalg.norm(transform(move, before) - after, axis=1)) / counts

    waiting = (sizes >= _LEAST_SIZE) & (misses(np.eye(4)) > 0.01)
    for _ in range(_MOST_JUMPS):
        if not waiting.any():
            return
        largest = np.where(waiting, sizes, 0).argmax()
        move = _rigid_fit(before[piece == largest], after[piece == largest])
        missed = misses(move)
        together = waiting & (missed <= max(2 * missed[largest], 0.1))
        waiting &= ~together
        # What turns into something else, or shrinks to nothing, takes nothing along.
        if missed[largest] < 0.1 * sizes[largest]:
            jump = _jump(move, before, triangles[together[piece[triangles[:, 0]]]])
            filled = columns.inside((before - jump.origin) / jump.spacing, solid, np.array(jump.held.shape))
            if (jump.held & ~dilated(filled)).any():
                yield jump


def gliding(body: Body, solid: np.ndarray) -> Body:
    """A body whose vessels make their short jumps as moves, for gas, which nothing else could take along."""
    mesh, glides = body.mesh, np.zeros(len(body.merged), bool)
    for jump in jumps(body, solid):
        glides[body.kept[jump.vertices]] = jump.is_short
    if not (mesh.landing and glides.any()):
        return body
    step = (mesh.landing.at(0.0) - mesh.at(1.0)) * glides[:, None]
    vertices = tuple(mesh.at(phase) + phase * step for phase in mesh.phases)
    return replace(body, mesh=MovingMesh(mesh.triangles, mesh.phases, (np.eye(4),) * len(vertices), vertices))


def _rigid_fit(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Kabsch 1976."""
    source, target = before.mean(axis=0), after.mean(axis=0)
    turn = nearest_rotation((after - target).T @ (before - source))
    return affine(turn, target - turn @ source)


def _jump(move: np.ndarray, vertices: np.ndarray, triangles: np.ndarray) -> Jump:
    numbers = np.unique(triangles)
    used = vertices[numbers]
    low, high, moved = used.min(axis=0), used.max(axis=0), transform(move, used)
    spacing = max(0.5, float((high - low).max()) / _MOST_POINTS_ACROSS)
    origin, shape = low - 2.5 * spacing, ((high - low) / spacing).astype(int) + 7
    is_short = bool(((moved.min(axis=0) < high) & (moved.max(axis=0) > low)).all())
    return Jump(numbers, move, is_short, origin, spacing, surrounded((vertices - origin) / spacing, triangles, shape))

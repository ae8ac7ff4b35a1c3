"""Where the vertices that a shape has on one frame go by the next, whatever becomes of its topology."""

from collections.abc import Hashable

import numpy as np

from .shapes import Mesh, Part, Shape
from .surfaces import Surface, point_tree


def _common_vertices(mesh: Mesh, later: Mesh) -> np.ndarray | None:
    """For each vertex its number in a later mesh, or -1 if its piece has died. None if the mesh was made anew."""
    if mesh.layout == later.layout:
        return np.arange(len(mesh.vertices))
    if mesh.ids is not None and later.ids is not None:
        _, own, other = np.intersect1d(mesh.ids, later.ids, return_indices=True)
        numbers = np.full(len(mesh.vertices), -1)
        numbers[own] = other
        unique = all(np.diff(np.sort(ids)).all() for ids in (mesh.ids, later.ids))
        kept = numbers[mesh.triangles] >= 0
        if unique and len(own) and (kept == kept[:, :1]).all():
            return numbers
    added_to = len(mesh.vertices) <= len(later.vertices) and np.array_equal(
        mesh.corners, later.corners[: len(mesh.corners)]
    )
    return np.arange(len(mesh.vertices)) if added_to else None


def _match(shape: Shape, later: Shape) -> tuple[np.ndarray, list[Hashable]]:
    """For each vertex its number in a later shape, or -1; and the parts that were made anew."""
    numbers, rebuilt = np.full(len(shape.vertices), -1), []
    for key, part in shape.parts.items():
        if (other := later.parts.get(key)) and len(other.mesh.triangles):
            if (common := _common_vertices(part.mesh, other.mesh)) is None:
                rebuilt.append(key)
            else:
                numbers[part.vertices] = np.where(common < 0, -1, common + other.vertices.start)
    return numbers, rebuilt


def _surface(shape: Shape, part: Part) -> Surface:
    return Surface(shape.vertices[part.vertices], shape.triangles[part.triangles] - part.vertices.start)


class Course:
    """Vertices are matched where they can be. Those of a part that was made anew go straight to its new surface, and
    those of a piece that dies fly on as they did in the frame before."""

    def __init__(self, start: Shape, end: Shape, seconds: float, before: "Course | None") -> None:
        self._start, self._end = start, end
        self.arrival = end.vertices
        """The start's vertices at the end."""
        self.born: np.ndarray | None = None
        """If the topology changes, which of the end's vertices belong to new pieces."""
        self.jumped = np.zeros(len(start.vertices), bool)
        """The vertices that turn out to get there by a step, which gives them no speed to fly on with."""
        self._numbers: np.ndarray | None = None
        self._paired: dict[Hashable, tuple[Surface, np.ndarray]] = {}
        """The parts that were followed by their shape alone, and where the centres of their pieces went."""
        self._as_foretold = False
        """Whether the vertices go much as their velocity says, so that a step between the two frames is no cut."""
        self._stepped = np.zeros(len(start.vertices), bool)
        if end.has_faces_of(start):
            moves, velocities = end.vertices - start.vertices, start.velocities.items()
            misses = [np.abs(moves[start.parts[key].vertices] - seconds * own).sum() for key, own in velocities]
            self._as_foretold = len(misses) == len(start.parts) and sum(misses) < np.abs(moves).sum()
            return
        self._numbers, rebuilt = _match(start, end)
        matched = self._numbers >= 0
        self.arrival = start.vertices + before._latest_moves() if before else start.vertices.copy()
        self.arrival[matched] = end.vertices[self._numbers[matched]]
        self.born = np.ones(len(end.vertices), bool)
        self.born[self._numbers[matched]] = False
        for key in rebuilt:
            self.born[end.parts[key].vertices] = self._follow(key, seconds)

    def _latest_moves(self) -> np.ndarray:
        """How far each of the end's vertices has come, if that is known."""
        moves = np.where(self.jumped[:, None], 0, self.arrival - self._start.vertices)
        if self._numbers is None:
            return moves
        found = np.zeros_like(self._end.vertices)
        found[self._numbers[self._numbers >= 0]] = moves[self._numbers >= 0]
        return found

    def _follow(self, key: Hashable, seconds: float) -> np.ndarray:
        """Find where a part that was made anew goes, and return which of its later vertices are newborn."""
        part = self._start.parts[key]
        surface, later = _surface(self._start, part), _surface(self._end, self._end.parts[key])
        velocity, partners = self._start.velocities.get(key), np.empty(0, int)
        if velocity is not None and velocity.any() and np.isfinite(velocity).all():
            moved = surface.vertices + seconds * velocity
        else:
            partners = surface.partners(later)
            moved = surface.carried_to(later, partners)
            self._paired[key] = surface, Surface(moved, surface.triangles).centres
        self.arrival[part.vertices], reached = surface.laid_on(later, moved)
        reached[partners[partners >= 0]] = True
        return ~reached[later.piece]

    def _find_steps(self, shape: Shape, share: float) -> None:
        """Note the pieces that a shape from within the frame shows at either end of their way, not on it."""
        while self._paired:
            key, (surface, targets) = self._paired.popitem()
            if not (part := shape.parts.get(key)):
                continue
            own, vertices = self._start.parts[key].vertices, shape.vertices[part.vertices]
            if any(np.array_equal(vertices, end.vertices[end.parts[key].vertices]) for end in (self._start, self._end)):
                self._stepped[own] = True
            elif len(vertices):
                tree, travel = point_tree(_surface(shape, part).centres), targets - surface.centres
                before, between, after = (
                    np.array([tree.find(centre)[2] for centre in (surface.centres + along * travel).tolist()])
                    for along in (0, share, 1)
                )
                far = np.linalg.norm(travel, axis=1) > 0.05 * surface.sizes
                self._stepped[own] = (far & (np.minimum(before, after) < 0.1 * between))[surface.piece]

    def within(self, shape: Shape, share: float) -> np.ndarray:
        """The start's vertices, as a shape shows them at a share of the frame."""
        start = self._start
        if self._numbers is None and shape.has_faces_of(start):
            if self._as_foretold and (shape is start or np.array_equal(shape.vertices, self.arrival)):
                return start.vertices + np.float32(share) * (self.arrival - start.vertices)
            return shape.vertices
        self._find_steps(shape, share)
        vertices = start.vertices + np.float32(share) * (self.arrival - start.vertices) * ~self._stepped[:, None]
        numbers = _match(start, shape)[0]
        known = numbers >= 0 if self._numbers is None else (numbers >= 0) & (self._numbers >= 0)
        vertices[known] = shape.vertices[numbers[known]]
        return vertices

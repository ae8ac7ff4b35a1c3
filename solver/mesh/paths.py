"""Where each vertex of a body is, and how fast it goes, at any moment of a frame. All in grid space."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from .bodies import Body

TURN = 0.2
"""In radians: so little that an arc is a parabola, and a shape's outline stays about the same."""
_MOST_LEGS = 256
_TRIANGLES_WATCHED = 500


@dataclass(frozen=True)
class Leg:
    """Points that move on parabolas: with a time t from `middle`, they are at `terms` times 1, t and t²."""

    middle: float
    terms: np.ndarray

    def at(self, phase: np.ndarray | float) -> np.ndarray:
        time = phase - self.middle
        return self.terms[0] + time * (self.terms[1] + time * self.terms[2])

    def pace(self, phase: np.ndarray | float) -> np.ndarray:
        """The velocities, in cells a frame."""
        return self.terms[1] + 2 * (phase - self.middle) * self.terms[2]

    def of(self, chosen: np.ndarray) -> "Leg":
        return Leg(self.middle, self.terms[:, chosen])


def _dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("nx,nx->n", first, second)[:, None]


class Path:
    def __init__(self, body: Body, extent: np.ndarray) -> None:
        self.body, self._extent = body, extent
        self.still = body.mesh.still or not len(body.kept)
        self._latest: tuple[int, Leg] | None = None

    @cached_property
    def turn(self) -> float:
        """The most that an edge turns or stretches in the frame, in radians or its own lengths."""
        if self.still:
            return 0.0
        mesh, triangles = self.body.mesh, self.body.surface
        watched = self.body.kept[triangles[:: 1 + len(triangles) // _TRIANGLES_WATCHED]].ravel()
        corners = np.array([mesh.at(phase, watched) for phase in mesh.phases]).reshape(len(mesh.phases), -1, 3, 3)
        edges = corners - np.roll(corners, 1, axis=2)
        lengths = np.linalg.norm(edges, axis=3).max(axis=0)
        return float((np.linalg.norm(np.diff(edges, axis=0), axis=3).sum(axis=0) / (lengths + 0.01)).max())

    @cached_property
    def knots(self) -> np.ndarray:
        """The phases at which legs meet."""
        phases = self.body.mesh.phases[[0, -1] if self.still else slice(None)]
        parts = np.ceil(np.diff(phases) * min(self.turn / TURN, _MOST_LEGS)).clip(1).astype(int)
        spans = zip(pairwise(phases), parts, strict=True)
        return np.concatenate([*(np.linspace(*span, count, endpoint=False) for span, count in spans), phases[-1:]])

    @cached_property
    def top_pace(self) -> float:
        """The highest speed of the pieces that are in or near the domain, in cells a frame."""
        if self.still:
            return 0.0
        shells, phases, fastest = self.body.shells, self.body.mesh.phases, 0.0
        poses = ((pose, *shells.boxes(pose)) for pose in map(self.body.at, phases))
        for (before, after), length in zip(pairwise(poses), np.diff(phases), strict=True):
            low, high = np.minimum(before[1], after[1]), np.maximum(before[2], after[2])
            near = ((high > -1) & (low < self._extent + 1)).all(axis=1)[shells.piece]
            fastest = max(fastest, np.linalg.norm(after[0] - before[0], axis=1)[near].max(initial=0.0) / length)
        return float(fastest)

    def spans(self, start: float, end: float, *more: float) -> list[tuple[float, float]]:
        """The time between two phases, cut at the knots and at some more phases."""
        cuts = np.union1d(self.knots, more)
        return list(pairwise([start, *cuts[(cuts > start) & (cuts < end)].tolist(), end]))

    def leg(self, phase: float) -> Leg:
        """The vertices' motion from the knot before a phase to the next."""
        number = int(np.searchsorted(self.knots[1:-1], phase, side="right"))
        if self._latest is None or self._latest[0] != number:
            start, end = self.knots[number : number + 2].tolist()
            middle, half = (start + end) / 2, (end - start) / 2
            a, b, c = [self.body.at(0.0)] * 3 if self.still else map(self.body.at, (start, middle, end))
            bend = (a - 2 * b + c) / (2 * half**2)
            if len(self.knots) >= 4:
                shared = self._bend_from(min(max(number - 1, 0), len(self.knots) - 4))
                bend = np.where(_dot(shared, shared) > _dot(bend, bend), shared, bend)
            self._latest = number, Leg(middle, np.array([(a + c) / 2 - bend * half**2, (c - a) / (2 * half), bend]))
        return self._latest[1]

    def _bend_from(self, first: int) -> np.ndarray:
        """Half the acceleration that the middle two of four knots agree on (minmod), so that a jolt stays sharp.

        A rigged mesh is sampled as straight lines, whose steps in velocity would bunch its liquid into beads.
        """
        phases = self.knots[first : first + 4, None, None]
        paces = np.diff([self.body.at(phase) for phase in phases.ravel().tolist()], axis=0) / np.diff(phases, axis=0)
        one, other = np.diff(paces, axis=0) / (phases[2:] - phases[:2])
        return np.where(_dot(one, one) < _dot(other, other), one, other) * (_dot(one, other) > 0)

    def moments(self, start: float, end: float, step: float) -> list[float]:
        """Phases up to `end`, between which nothing in the domain goes further than `step`."""
        count = max(math.ceil(self.top_pace * (end - start) / step), 1)
        return np.linspace(start, end, count + 1)[1:].tolist()

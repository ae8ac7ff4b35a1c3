"""Telling a cut from a fast move, and from motion that is only given on whole frames."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ...solver.scene.pieces import boxes_of
from .surfaces import point_tree

SUDDEN = 4
"""How many times faster than just before and after it a step is, at the least."""


def sudden_spans(frames: np.ndarray, broken: np.ndarray, points: list[np.ndarray], least: float) -> np.ndarray:
    """For each point, the first span between samples in which it steps by more than `least`, or the number of spans.

    Only those spans count in which the motion was found to be `broken`.
    """
    times = np.diff(frames)[:, None]
    lengths = np.array([np.linalg.norm(later - one, axis=1) for one, later in pairwise(points)])
    speeds = np.pad(lengths / times, ((1, 1), (0, 0)))
    sudden = broken[:, None] & (lengths > least) & (speeds[1:-1] > (SUDDEN - 1) * np.maximum(speeds[:-2], speeds[2:]))
    return np.where(sudden.any(axis=0), sudden.argmax(axis=0), len(times))


@dataclass(frozen=True)
class Steps:
    """The pieces that step within one frame."""

    piece: np.ndarray
    """For each point, its piece among those here, or -1."""
    span: np.ndarray
    """For each piece, the span between samples in which it steps."""
    source: np.ndarray
    target: np.ndarray
    """Its centre at the start and the end of the frame."""
    length: np.ndarray
    """How far its furthest point goes."""
    size: np.ndarray

    @classmethod
    def of(cls, piece: np.ndarray, spans: np.ndarray, count: int, start: np.ndarray, end: np.ndarray) -> "Steps":
        """From each point's piece, its `sudden_spans` out of `count`, and its places. A piece steps as a whole."""
        (low, high), (later_low, later_high) = boxes_of(start, piece), boxes_of(end, piece)
        span, length = np.full(len(low), count), np.zeros(len(low))
        np.minimum.at(span, piece, spans)
        np.maximum.at(length, piece, np.linalg.norm(end - start, axis=1))
        steps = span < count
        columns = span, (low + high) / 2, (later_low + later_high) / 2, length, np.linalg.norm(high - low, axis=1)
        return cls(np.where(steps, np.cumsum(steps) - 1, -1)[piece], *(column[steps] for column in columns))

    def are_cuts(self, before: "Steps | None", after: "Steps | None") -> np.ndarray:
        """For each piece. A mesh sequence, a script or a key on every frame moves things by a step on every frame.

        So a step is a move if the frame before or after has one that joins it, and that is much the same or, for the
        size of the piece, as small.
        """
        cuts = np.ones(len(self.span), bool)
        joints = [(before, self.source, before.target)] if before else []
        joints += [(after, self.target, after.source)] if after else []
        for other, joint, other_joint in joints:
            tree = point_tree(other_joint)
            nearest = np.array([tree.find(point)[1] for point in joint.tolist()])
            joins = np.linalg.norm(other_joint[nearest] - joint, axis=1) <= 0.5 * self.size
            small = (self.length <= self.size) & (self.length <= 8 * other.length[nearest])
            way, other_way = self.target - self.source, (other.target - other.source)[nearest]
            longer = np.maximum(np.linalg.norm(way, axis=1), np.linalg.norm(other_way, axis=1))
            alike = np.linalg.norm(way - other_way, axis=1) < 0.5 * longer
            cuts &= ~(joins & (small | alike))
        return cuts

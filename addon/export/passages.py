"""An object's way from one whole frame to the next: where it needs samples, and where it is cut.

The matrix and the vertices in the object's space are judged each by itself, as the solver blends them.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ...solver.scene.limits import MAX_TURNS, too_fast
from ...solver.scene.motion import blend_matrices, turn_between
from ...solver.scene.pieces import pieces_of
from .courses import Course
from .detours import Travel
from .shapes import Shape, transformed
from .steps import SUDDEN, Steps, sudden_spans

_TOLERANCE_IN_CELLS = 0.2
_WIDEST_TURN, _TURN_TOLERANCE = np.radians([45.0, 3.0])
# A span is looked into at its golden section. At any simple fraction, a wheel could have made whole turns.
_SECTION = (3 - 5**0.5) / 2
# In frames. What takes longer than the first is a move, and nothing shorter than the second is looked into.
_BRIEF = 1 / 8
_INSTANT = 2.0**-10
# An arc is off its chord by these shares of the chord's length when it spans 30 and 5 degrees.
_ROUGH_ARC, _SMOOTH_ARC = 0.06, 0.01
# A sample of the vertices costs a whole mesh, and among many particles some are always bouncing.
_FINEST_SMOOTH_SPAN = {"matrix": 1 / 32, "vertices": _BRIEF}
_SLACK_WHEN_BRIEF = 2.5
# A quaternion that flips its sign whirls within a few instants. What is too fast in more of them is so for real.
_MOST_BLURS = 16


@dataclass(frozen=True, eq=False)
class Sample:
    frame: float
    matrix: np.ndarray
    shape: Shape

    def is_same_as(self, other: "Sample") -> bool:
        return self.shape is other.shape and np.array_equal(self.matrix, other.matrix)


@dataclass(frozen=True, eq=False)
class Pose:
    frame: float
    matrix: np.ndarray
    vertices: np.ndarray

    @classmethod
    def of(cls, sample: Sample) -> "Pose":
        return cls(sample.frame, sample.matrix, sample.shape.vertices)


def _distances(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return np.linalg.norm(one - other, axis=1)


def _angle(one: np.ndarray, other: np.ndarray) -> float:
    """Between two matrices. What is flat, or has turned inside out, has none."""
    if np.array_equal(one[:3, :3], other[:3, :3]) or np.linalg.det(one) * np.linalg.det(other) <= 0:
        return 0.0
    return float(np.linalg.norm(turn_between(one, other)))


class Passage:
    """Every pose here has the vertices that the object had at the start."""

    def __init__(self, name: str, start: Sample, end: Sample, course: Course, cell: float, *, smooth: bool) -> None:
        """What an emitter makes takes after its velocity, so its way must be `smooth` as well as near the true one."""
        self.name, self.start, self.end, self.course = name, start, end, course
        self._tolerance, self._smooth = _TOLERANCE_IN_CELLS * cell, smooth
        self._bounds = np.concatenate([start.shape.bounds, end.shape.bounds])
        self._linear = max((start.matrix[:3, :3], end.matrix[:3, :3]), key=lambda linear: np.abs(linear).sum())
        self._seen = {start.frame: Pose.of(start), end.frame: Pose(end.frame, end.matrix, course.arrival)}
        self._kept = {start.frame, end.frame}
        self.broken: set[float] = set()
        """The starts of the spans that have a step in them, or may have."""
        self.steps: dict[str, Steps] = {}
        """Of the matrix and of the vertices, if they have any."""
        self._blurs = 0

    def see(self, sample: Sample) -> None:
        share = (sample.frame - self.start.frame) / (self.end.frame - self.start.frame)
        self._seen[sample.frame] = Pose(sample.frame, sample.matrix, self.course.within(sample.shape, share))

    def keep(self, frame: float) -> None:
        self._kept.add(frame)

    def blur(self) -> None:
        """Note an instant that is too fast to follow. Only a whirl may have any, which the next frame shows."""
        self._blurs += 1
        if self._blurs > _MOST_BLURS:
            raise too_fast(self.name, self.start.frame)

    def forget(self, frame: float) -> None:
        """Free a pose, unless it is kept."""
        if frame not in self._kept:
            del self._seen[frame]

    def _points(self, poses: list[Pose]) -> dict[str, list[np.ndarray]]:
        """For the matrix, and for the vertices if they move, points that show that motion, in metres."""
        found = {"matrix": [transformed(self._bounds, pose.matrix) for pose in poses]}
        if any(pose.vertices is not poses[0].vertices for pose in poses):
            found["vertices"] = [pose.vertices @ self._linear.T for pose in poses]
        return found

    def _off_course(self, early: Pose, middle: Pose, late: Pose, slack: float = 1.0) -> dict[str, np.ndarray]:
        """Which of the `_points` the solver would misplace if it had only the outer poses."""
        span = late.frame - early.frame
        share = (middle.frame - early.frame) / span
        blend, off = blend_matrices(early.matrix, late.matrix, share), {}
        for name, (before, between, after) in self._points([early, middle, late]).items():
            expected = transformed(self._bounds, blend) if name == "matrix" else before + share * (after - before)
            chords = _distances(before, after)
            allowed = slack * self._tolerance + min(slack, 1) * (span <= _BRIEF) * _ROUGH_ARC * chords
            if self._smooth and span > _FINEST_SMOOTH_SPAN[name]:
                allowed = np.minimum(allowed, 0.1 * self._tolerance + _SMOOTH_ARC * chords)
            off[name] = _distances(between, expected) > allowed
        if _angle(early.matrix, late.matrix) > _WIDEST_TURN or _angle(blend, middle.matrix) > _TURN_TOLERANCE:
            off["matrix"][:] = True
        return off

    def strays(self, *frames: float) -> bool:
        """Whether the second of three frames shows something that the other two do not."""
        early, middle, late = (self._seen[frame] for frame in frames)
        return any(off.any() for off in self._off_course(early, middle, late).values())

    def moves_on(self, early: float, middle: float, late: float, just_after: float | None = None) -> bool:
        """Whether some point strays by moving, and not by a step, which no closer look would make any smoother.

        It does if it is about as fast on both sides of the middle, or as fast there, up to `just_after`, as anywhere.
        """
        frames = [early, middle, late] if just_after is None else [early, middle, late, just_after]
        poses = [self._seen[frame] for frame in frames]
        points = self._points(poses)
        for name, off in self._off_course(poses[0], poses[1], poses[2], _SLACK_WHEN_BRIEF).items():
            between, others = points[name][1], zip(points[name], frames, strict=True)
            speeds = [_distances(other, between) / abs(frame - middle) for other, frame in others if frame != middle]
            usual = np.max([np.minimum(speeds[0], speeds[1]), *speeds[2:]], axis=0)
            if (off & (np.maximum(speeds[0], speeds[1]) <= SUDDEN * usual)).any():
                return True
        return False

    @property
    def _poses(self) -> list[Pose]:
        return [self._seen[frame] for frame in sorted(self._kept)]

    def find_steps(self) -> None:
        poses, found = self._poses, self.steps
        frames, count = np.array([pose.frame for pose in poses]), len(poses) - 1
        broken = np.array([pose.frame in self.broken for pose in poses[:-1]])
        for name, points in self._points(poses).items() if count > 1 else ():
            spans = sudden_spans(frames, broken, points, 2 * self._tolerance)
            if not (spans < count).any():
                continue
            if name == "matrix":
                found[name] = Steps.of(np.zeros(len(spans), int), spans, count, points[0], points[-1])
            else:
                piece = pieces_of(len(spans), self.start.shape.triangles)
                found[name] = Steps.of(piece, spans, count, poses[0].vertices, poses[-1].vertices)
                self.course.jumped = found[name].piece >= 0

    def _turn(self) -> Travel:
        matrices = [pose.matrix for pose in self._poses]
        length = sum(_angle(*pair) for pair in pairwise(matrices))
        return Travel(turn_between(matrices[0], matrices[-1])[None], np.array([length]))

    def _shift(self) -> Travel:
        return Travel.through([pose.matrix[None, :3, 3] for pose in self._poses])

    def _deformation(self) -> Travel:
        return Travel.through([pose.vertices @ self._linear.T for pose in self._poses])

    def _whirls(self, neighbours: list["Passage"]) -> bool:
        """Whether the matrix turns the long way round, where whole frames show a smooth motion."""
        return bool(
            neighbours
            and len(self._kept) > 2
            and self._turn().is_detour([other._turn() for other in neighbours], _TURN_TOLERANCE)[0]
            and self._shift().continues([other._shift() for other in neighbours], self._tolerance)[0]
        )

    def _whirling_vertices(self, neighbours: list["Passage"]) -> np.ndarray:
        """Those of the pieces that do the same, as when a bone turns them."""
        first, *later = (pose.vertices for pose in self._poses)
        neighbours = [other for other in neighbours if len(other.start.shape.vertices) == len(first)]
        if neighbours and len(later) > 1 and any(vertices is not first for vertices in later):
            own = self._deformation()
            if (roundabout := own.is_roundabout(self._tolerance)).any():
                detours = own.is_detour([other._deformation() for other in neighbours], self._tolerance)
                piece = pieces_of(len(first), self.start.shape.triangles)
                return (2 * np.bincount(piece, detours) > np.bincount(piece, roundabout))[piece]
        return np.zeros(len(first), bool)

    def resolved(self, before: "Passage | None", after: "Passage | None") -> tuple[list[Pose], Pose | None]:
        """An unbroken way through the frame, and the pose after the cut if there is one. What is cut waits for it.

        It takes the passages through the frames on either side, where there are any.
        """
        poses = self._poses
        first, last = poses[0], poses[-1]
        shares = [(pose.frame - first.frame) / (last.frame - first.frame) for pose in poses]
        matrices, vertices = [pose.matrix for pose in poses], [pose.vertices for pose in poses]
        neighbours = [other for other in (before, after) if other]
        whirls, whirling = self._whirls(neighbours), self._whirling_vertices(neighbours)
        if self._blurs and not (whirls or whirling.any()):
            raise too_fast(self.name, first.frame)
        is_cut, goes_straight = False, whirls
        for name, steps in self.steps.items():
            cuts = steps.are_cuts(*(other.steps.get(name) if other else None for other in (before, after)))
            if name == "vertices":
                cuts[steps.piece[whirling & (steps.piece >= 0)]] = False
                vertices = _without_steps(vertices, shares, steps, cuts)
                is_cut |= bool(cuts.any())
            elif cuts[0] and not whirls:
                matrices = [matrices[min(number, steps.span[0])] for number in range(len(poses))]
                is_cut = True
            else:
                goes_straight = True
        if goes_straight:
            matrices = [blend_matrices(first.matrix, last.matrix, share) for share in shares]
        if whirling.any():
            vertices[1:-1] = [
                np.where(whirling[:, None], first.vertices + np.float32(share) * (last.vertices - first.vertices), own)
                for own, share in zip(vertices[1:-1], shares[1:-1], strict=True)
            ]
        if sum(_angle(*pair) for pair in pairwise(matrices)) > 2 * np.pi * (MAX_TURNS + 0.01):
            raise too_fast(self.name, first.frame)
        way = [Pose(pose.frame, *rest) for pose, *rest in zip(poses, matrices, vertices, strict=True)]
        way = [pose for pose in way if pose.frame != last.frame - _instant(last.frame)]
        return self._thinned(way) if self.steps or whirls or whirling.any() else way, last if is_cut else None

    def _thinned(self, way: list[Pose]) -> list[Pose]:
        """Without the poses that served only to find a step or a whirl."""
        kept = way[:1]
        for pose, later in pairwise(way[1:]):
            if any(off.any() for off in self._off_course(kept[-1], pose, later, slack=0.05).values()):
                kept.append(pose)
        return [*kept, way[-1]]


def _without_steps(vertices: list[np.ndarray], shares: list[float], steps: Steps, cuts: np.ndarray) -> list[np.ndarray]:
    """Pieces that are cut stay where they were before their step, and the others that step go straight."""
    stepping = steps.piece >= 0
    glides, waits = (
        stepping & ~cuts[steps.piece],
        np.where(stepping & cuts[steps.piece], steps.span[steps.piece], np.inf),
    )
    way = vertices[:1]
    for number, (own, share) in enumerate(zip(vertices[1:], shares[1:], strict=True)):
        straight = own if share == 1 else vertices[0] + np.float32(share) * (vertices[-1] - vertices[0])
        way.append(np.where((waits <= number)[:, None], way[-1], np.where(glides[:, None], straight, own)))
    return way


def _instant(frame: float) -> float:
    """The shortest time that is looked at. Blender keeps the time in single precision."""
    return max(_INSTANT, 2 * float(np.spacing(np.float32(abs(frame) + 1))))


def explore(passages: list[Passage], look: Callable[[float, list[Passage]], None]) -> Iterator[None]:
    """Give passages through one frame the poses that they need. `look` shows them a moment. Yields after each look.

    Even ends that are alike get a look in between, since a wheel may have turned once.
    """
    if not passages:
        return
    start, end = passages[0].start.frame, passages[0].end.frame
    instant = _instant(end)

    def section(early: float, late: float) -> float:
        return float(np.float32(early + _SECTION * (late - early)))

    def refine(wanted: list[Passage], early: float, middle: float, late: float) -> Iterator[None]:
        curved = [passage for passage in wanted if passage.strays(early, middle, late)]
        for passage in curved:
            passage.keep(middle)
        for passage in wanted:
            passage.forget(middle)
        if late - early <= _BRIEF:
            doubtful = [passage for passage in curved if not passage.moves_on(early, middle, late)]
            curved = [passage for passage in curved if passage not in doubtful]
            if doubtful and (just_after := middle + instant) < late:
                look(just_after, doubtful)
                curved += [passage for passage in doubtful if passage.moves_on(early, middle, late, just_after)]
                yield
            for passage in doubtful:
                passage.broken |= set() if passage in curved else {early, middle}
        if late - early < 2 * instant:
            for passage in curved:
                passage.blur()
            return
        for span in ((early, middle), (middle, late)) if curved else ():
            if span[0] < (between := section(*span)) < span[1]:
                look(between, curved)
                yield
                yield from refine(curved, span[0], between, span[1])

    middle = section(start, end)
    look(middle, passages)
    yield
    if curved := [passage for passage in passages if passage.strays(start, middle, end)]:
        # Nearly every cut falls on a whole frame, where one look finds it.
        look(end - instant, curved)
        yield
        for passage in curved:
            passage.keep(end - instant)
            passage.broken.add(end - instant)
        yield from refine(curved, start, middle, end - instant)
    for passage in curved:
        passage.find_steps()

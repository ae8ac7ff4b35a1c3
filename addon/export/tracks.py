"""Recording an object over time, with no more samples than its motion needs."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ...solver.errors import InputError
from ...solver.scene.limits import check_triangles
from ...solver.scene.recording import RecordingWriter
from ..model.members import TABLES, frame_length, frame_rate, label, metres_per_unit, role_settings
from ..model.tables import keyed_table, read_table
from .box import Box
from .courses import Course
from .extras import Extras, are_equal, places_in, read_extras
from .passages import Passage, Pose, Sample, explore
from .shapes import box_corners, may_instance, read_shape, transformed, world_matrix
from .timeline import Timeline


class Track:
    """One object's recording and keys."""

    def __init__(self, obj: bpy.types.Object, folder: Path, timeline: Timeline, box: Box, cell_size: float) -> None:
        self.obj, self.folder, self._table = obj, folder, TABLES[obj.spindrift.role]
        self.has_faces = self.reaches_domain = False
        """Points and curves count as faces."""
        self._timeline, self._box, self._cell_size = timeline, box, cell_size
        self._writer = RecordingWriter(folder)
        self._tables: dict[int, dict[str, Any]] = {}
        self._seen: Sample | None = None
        self._latest: Sample | None = None
        self._passages: list[Passage] = []
        """Those that are not written yet."""
        self._before: Passage | None = None
        self._written: Pose | None = None
        self._bounds = self._last_box = np.empty((0, 3))
        self.way = np.empty((0, 3))
        """The corners of a box round all its places."""
        self._extras: Extras = {}
        self._point_frames: list[int] = []

    def depends_on_time(self) -> bool:
        """Valid once the object has been sampled and the timeline has moved on."""
        involved = {self.obj.session_uid, *(self._seen.shape.sources if self._seen else ())}
        return bool(self.obj.animation_data or involved & self._timeline.updated)

    def sample(self, frame: float) -> Sample:
        """The object as it is now. Its mesh is read only if Blender has evaluated it again."""
        timeline, seen = self._timeline, self._seen
        matrix = world_matrix(self.obj.evaluated_get(timeline.depsgraph), metres_per_unit(timeline.scene))
        if seen and not self._may_have_reshaped(seen):
            shape = seen.shape
        else:
            shape = read_shape(self.obj, timeline.depsgraph)
            check_triangles(label(self.obj), len(shape.triangles))
            shape = shape.following(self._latest.shape) if self._latest else shape
        if not (np.isfinite(matrix).all() and np.isfinite(shape.bounds).all()):
            raise InputError(f"{label(self.obj)} has coordinates that are not numbers at frame {frame:g}")
        self._seen = Sample(frame, matrix, shape)
        return self._seen

    def _may_have_reshaped(self, seen: Sample) -> bool:
        # Instances are found in world space, so those of an object that was scaled to nothing are not known yet.
        return bool(
            self.obj.session_uid in self._timeline.reshaped
            or seen.shape.sources & self._timeline.updated
            or (np.linalg.det(seen.matrix) == 0 and may_instance(self.obj))
        )

    def begin_passage(self, start: Sample, end: Sample) -> Passage:
        """The way to the sample that is added next."""
        before = self._passages[-1].course if self._passages else None
        scene = self._timeline.scene
        course = Course(start.shape, end.shape, frame_length(scene) / frame_rate(scene), before)
        smooth = self.obj.spindrift.role == "EMITTER"
        self._passages.append(Passage(label(self.obj), start, end, course, self._cell_size, smooth=smooth))
        return self._passages[-1]

    def add(self, sample: Sample) -> None:
        """Record a whole frame. It is written a frame later, when what follows shows whether a step was a cut."""
        if not self._latest:
            self._write(Pose.of(sample), sample.shape.triangles)
        elif len(self._passages) > 1:
            self._write_passage()
        self._latest = sample

    def _write_passage(self) -> None:
        """Of a time in which nothing changes only the two ends are written."""
        passage, *later = self._passages
        way, landing = passage.resolved(self._before, later[0] if later else None)
        self._passages, self._before = later, passage
        start, end = passage.start, passage.end
        if end.is_same_as(start) and len(way) == 2 and not landing:
            return
        for pose in way[1:] if self._written and self._written.frame == start.frame else way:
            self._write(pose, start.shape.triangles)
        if landing:
            self._write(landing, start.shape.triangles)
        if passage.course.born is not None:
            self._write(Pose.of(end), end.shape.triangles, passage.course.born)

    def _write(self, pose: Pose, triangles: np.ndarray, born: np.ndarray | None = None) -> None:
        last = self._written
        is_new = not last or pose.vertices is not last.vertices or born is not None
        self._writer.add(pose.frame, pose.matrix, (pose.vertices, triangles) if is_new else None, born)
        if is_new:
            self._bounds = box_corners(pose.vertices)
        box = transformed(self._bounds, pose.matrix)
        swept = np.concatenate([box, self._last_box]) if last and last.frame < pose.frame else box
        self._note_places(swept)
        self.has_faces |= bool(len(triangles))
        self._written, self._last_box = pose, box

    def _note_places(self, places: np.ndarray) -> None:
        self.reaches_domain |= self._box.touches(places, margin=self._cell_size)
        self.way = box_corners(np.vstack([self.way, places]))

    def _add_extras(self, frame: int) -> None:
        assert self._seen
        before, self._extras = self._extras, read_extras(self.obj, self._timeline.depsgraph, self._seen.shape)
        if len(places := places_in(self._extras)):
            self.has_faces = True
            self._note_places(places)
        for kind, arrays in self._extras.items():
            if kind == "points" and (self._point_frames or len(places)):
                for skipped in range(self._point_frames[-1] + 1 if self._point_frames else frame, frame):
                    self._writer.repeat(kind, skipped)
                self._point_frames.append(frame)
            elif kind == "points" or are_equal(arrays, before.get(kind)):
                continue
            self._writer.add_arrays(kind, frame, arrays)

    def add_settings(self, frame: int, kinds: tuple[str, str]) -> None:
        """With its weights, points or curve, once it has been sampled at that frame."""
        self._add_extras(frame)
        evaluated = self.obj.evaluated_get(self._timeline.depsgraph)
        self._tables[frame] = read_table(role_settings(evaluated), self._table, *kinds)

    def close(self) -> dict[str, Any]:
        """Finish the recording, and return the object's table for the scene file."""
        while self._passages:
            self._write_passage()
        self._writer.close()
        table = {"name": self.obj.name, "recording": self.folder.name, **keyed_table(self._tables, self._table)}
        if self._point_frames:
            # Points that never change are recorded once.
            table["points"] = f"{self.folder.name}/points_{'#' if len(self._tables) > 1 else self._point_frames[0]}.npz"
        return table


def add_subframes(timeline: Timeline, spans: dict[Track, tuple[Sample, Sample]]) -> Iterator[None]:
    """Look at what each track does between two whole frames. Yields after each evaluation."""
    passages = {track: track.begin_passage(start, end) for track, (start, end) in spans.items()}

    def look(frame: float, wanted: list[Passage]) -> None:
        timeline.go_to(frame)
        for track, passage in passages.items():
            if passage in wanted:
                passage.see(track.sample(frame))

    yield from explore(list(passages.values()), look)

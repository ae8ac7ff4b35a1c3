"""The colliders of a domain, on the device. Those that stand still are processed once."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import accumulate

import numpy as np
import quadrants as qd

from ..grid.tiling import Tiling
from ..mesh.lattice import NUDGE
from ..runtime import kernels
from ..runtime.kernels import Array, Vec4, blank, make_room
from ..runtime.timing import timed
from . import binning
from .cut_cells import divide_cells, make_cut_cells, reserve_records
from .face_fractions import FaceFractions, choose_sides, open_faces
from .obstacle import Obstacle
from .triangles import BLOCKS, ENCLOSES, END, FLOATS, OWNER, Triangles

_STILL_BIT, _MOVING_BIT = 1, 2
_FIRST_ENTRY = END + 1


class Solids:
    def __init__(self, tiling: Tiling, *, finds_holes: bool) -> None:
        """Only liquid makes use of holes and rims that are smaller than a cell."""
        self._finds_holes = finds_holes
        self.tiling, self.grid, array = tiling, tiling.grid, tiling.array
        self.triangles = blank(Triangles, head=array(qd.i32), busy=array(qd.i32))
        self.cut_cells, self._records = make_cut_cells(tiling), 1
        self.fractions = FaceFractions(
            side=array(qd.i32, kept=True),
            occupied=array(qd.i32),
            former=array(qd.i32, kept=True),
            wet=array(qd.i32),
            aperture=array(qd.f32, 3),
            capacity=array(Vec4),
            displaced=array(qd.f32),
        )
        self.version = 0
        """Rises whenever the sides change."""
        self.placed: list[tuple[Obstacle, int]] = []
        """Each collider of the frame, and its first triangle."""
        self._dirty, self._tally, self._was_near = (array(qd.i32) for _ in range(3))
        self._threads, self._changes = binning.Threads(), tiling.tallies.take()
        self._still: list[Obstacle] = []
        self._moving: list[Obstacle] = []
        self._still_vertices = self._still_triangles = self._all_triangles = 0
        self._still_entries = _FIRST_ENTRY
        self._mesh_duration, self._frictions = 1.0, np.empty(0, np.float32)
        self._opened_version = -1
        self._up = np.ones(3, np.int32)
        """At first no axis and not zero, so that every face is opened once, for gas too."""
        self._moving_entered = self._stale = False
        self._phases, self._per_second = (0.0, 0.0), 0.0
        self._lines: Array | None = None
        self._still_top = self._moving_top = 0.0
        tiling.on_change(self._follow_tiles)

    @property
    def present(self) -> bool:
        return self._all_triangles > 0

    @property
    def moving(self) -> bool:
        return bool(self._moving)

    @property
    def top(self) -> float:
        """No collider reaches higher along the grid's z."""
        return max(self._still_top, self._moving_top)

    @timed("geometry")
    def begin_frame(self, obstacles: list[Obstacle], mesh_duration: float) -> None:
        """Take the colliders of a frame, whose meshes go from phase 0 to 1 in `mesh_duration` seconds."""
        still = [obstacle for obstacle in obstacles if obstacle.body.mesh.still]
        self._moving = [obstacle for obstacle in obstacles if not obstacle.body.mesh.still]
        sizes = [len(one.body.shells.triangles) + len(one.body.shells.sheets) for one in still + self._moving]
        self.placed = list(zip(still + self._moving, accumulate(sizes, initial=0), strict=False))
        self._mesh_duration = mesh_duration
        self._upload_friction(obstacles)
        same = len(still) == len(self._still) and all(
            new.number == old.number and new.body.unchanged_from(old.body) and np.array_equal(new.signs, old.signs)
            for new, old in zip(still, self._still, strict=True)
        )
        if not same:
            self._still = still
            self._still_vertices, self._still_triangles = self._upload_triangles(still, 0, 0)
            self._still_top = self._upload_vertices(still, 0, 0.0, 0.0)
            self._still_entries = self._enter(0, self._still_triangles, _FIRST_ENTRY, _STILL_BIT)
            self._stale = True
        self._set_moving(self._moving)

    @timed("geometry")
    def top_speed(self, start: float, end: float) -> float:
        """The speed of the fastest wall in or near the domain between two phases, in cells a second."""
        extent = self.grid.extent
        fastest = 0.0
        for body in (obstacle.body for obstacle in self._moving):
            phases = np.unique(np.clip(body.mesh.phases, start, end))
            poses = np.array([body.at(phase) for phase in phases])
            # A triangle misses the domain if all its vertices stay beyond the same side.
            beyond = np.packbits(np.hstack([poses.max(axis=0) < 0, poses.min(axis=0) > extent]), axis=1)[:, 0]
            a, b, c = corners = body.surface.T
            involved = corners[:, beyond[a] & beyond[b] & beyond[c] == 0]
            speeds = np.linalg.norm(np.diff(poses, axis=0), axis=2) / np.diff(phases)[:, None]
            fastest = max(fastest, speeds.max(axis=0)[involved].max(initial=0.0) / self._mesh_duration)
        return float(fastest)

    @timed("geometry")
    def move(self, start: float, end: float) -> None:
        """Put the walls where they are at one phase, on their way to another."""
        self._sweep(start, end)
        self._per_second = 1 / ((end - start) * self._mesh_duration) if end > start else 0.0
        self._divide()

    def _divide(self) -> None:
        if self._stale:
            divide_cells(self.grid, self.triangles, self.cut_cells, self._dirty, self._per_second, self._finds_holes)
            self.version += 1
            self._stale = False

    def _follow_tiles(self) -> None:
        """Put the walls into the new tiles, where they last were."""
        self._lines, self._records, self._up = None, 1, np.ones(3, np.int32)
        self.version += 1
        if self._still:
            self._still_entries, self._stale = self._enter(0, self._still_triangles, _FIRST_ENTRY, _STILL_BIT), True
        self._sweep(*self._phases)
        self._divide()

    def obstacle(self, number: int) -> Obstacle | None:
        """A collider as it moves now, if it acts in this frame."""
        return next((own for own in self._still + self._moving if own.number == number), None)

    def steer(self, obstacle: Obstacle) -> None:
        """Replace a moving obstacle by itself on another way."""
        self._moving = [obstacle if own.number == obstacle.number else own for own in self._moving]

    @contextmanager
    def replaced(self, obstacles: list[Obstacle]) -> Iterator[None]:
        """For a moment, other meshes stand for some of the moving obstacles. `move` or `sweep` puts them in place."""
        own, others = self._moving, {obstacle.number: obstacle for obstacle in obstacles}
        if not others:
            yield
            return
        self._set_moving([others.get(obstacle.number, obstacle) for obstacle in own])
        try:
            yield
        finally:
            self._set_moving(own)

    def _set_moving(self, obstacles: list[Obstacle]) -> None:
        self._moving = obstacles
        self._all_triangles = self._upload_triangles(obstacles, self._still_vertices, self._still_triangles)[1]

    @timed("geometry")
    def sweep(self, start: float, end: float) -> None:
        """As much of `move` as collisions need, after `steer` has changed only where walls go."""
        self._sweep(start, end)

    def _sweep(self, start: float, end: float) -> None:
        self._phases = start, end
        if self._moving or self._moving_entered:
            self._moving_top = self._upload_vertices(self._moving, self._still_vertices, start, end)
            self._enter(self._still_triangles, self._all_triangles, self._still_entries, _MOVING_BIT)
            self._moving_entered, self._stale = bool(self._moving), True

    def _upload_friction(self, obstacles: list[Obstacle]) -> None:
        if obstacles:
            make_room(friction := self.triangles.friction, obstacles[-1].number + 1)
            values = np.zeros(friction.shape[0], np.float32)
            values[[obstacle.number for obstacle in obstacles]] = [obstacle.friction for obstacle in obstacles]
            if not np.array_equal(values, self._frictions):
                kernels.write(friction, values)
                self._frictions = values

    @timed("geometry")
    def update_fractions(self, substep: int, gravity: np.ndarray | None) -> None:
        """Bring `fractions` up to date with the walls, and with the corners that were marked wet in this substep.

        Gas needs no capacities, and so gives no gravity."""
        up = np.zeros(3, np.int32)
        if gravity is not None:
            axis = np.abs(gravity).argmax()
            up[axis] = 1 if gravity[axis] <= 0 else -1
        turned = not np.array_equal(up, self._up)
        outdated = turned or self._opened_version != self.version
        if outdated or self.present:
            choose_sides(self.grid, self.cut_cells, self.fractions, substep, self._changes)
            if outdated or self._changes.may_count():
                open_faces(
                    self.grid, self.cut_cells, self.fractions, self._was_near, self._changes, outdated, turned, up
                )
            self._opened_version, self._up = self.version, up

    def _upload_triangles(self, obstacles: list[Obstacle], vertices: int, count: int) -> tuple[int, int]:
        """Store triangles after that many vertices and triangles, and return the new totals."""
        for obstacle in obstacles:
            body, own = obstacle.body, obstacle.rows
            marks = FLOATS * bool(obstacle.density) + OWNER * obstacle.number
            rows = np.column_stack([own[:, :3] + vertices, own[:, 3:] @ [BLOCKS, ENCLOSES] + marks])
            for positions in (self.triangles.start, self.triangles.end):
                make_room(positions, vertices + len(body.kept), keeps=True)
            make_room(self.triangles.corners, count + len(rows), keeps=True)
            kernels.write(self.triangles.corners, rows, count)
            vertices, count = vertices + len(body.kept), count + len(rows)
        return vertices, count

    def _upload_vertices(self, obstacles: list[Obstacle], offset: int, start: float, end: float) -> float:
        """Returns the highest z."""
        top = 0.0
        for body in (obstacle.body for obstacle in obstacles):
            kernels.write(self.triangles.start, vertices := body.at(start) + NUDGE, offset)
            kernels.write(self.triangles.end, body.at(end) + NUDGE, offset)
            offset, top = offset + len(body.kept), float(vertices[:, 2].max(initial=top))
        return top

    def _enter(self, first: int, last: int, kept: int, bit: int) -> int:
        """Replace the entries from `kept` on by those of some triangles, and return the new number of entries."""
        starts = self._threads.plan(self.grid, self.triangles, first, last)
        while True:
            binning.withdraw(self.grid, self.triangles, kept, self._dirty)
            marks = (kept, self._records), self.cut_cells.record, self._dirty
            needed, self._records = binning.enter(self.grid, self.triangles, first, last, starts, *marks)
            if needed <= self.triangles.entries.shape[0]:
                break
            make_room(self.triangles.entries, needed, keeps=True)
        reserve_records(self.cut_cells, self._records)
        lines = self._lines = self._lines or binning.lines_of_tiles(self.tiling)
        binning.mark_inside(
            self.grid, lines, self.triangles, first, last, starts, bit, self._tally, self.cut_cells.inside
        )
        return needed

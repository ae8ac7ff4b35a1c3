"""The tank's surface as a part of the endless one.

Across the rim the meshing field passes into that of the sea's own surface. The mesh then loses its sides and its floor,
and its edge is put on an *outline*, one point for each outermost column of the lattice, from which the far sea starts.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import quadrants as qd

from ...colliders.solids import Solids
from ...grid.layout import Grid, block_at, cell_of, centre_stencil, corner_offset, corner_weight, index_of
from ...runtime import kernels
from ...runtime.kernels import Floats, Int3, Ints, Vec2s, Vec3s, both, kernel
from ...runtime.timing import timed
from ...scene.frames import Points
from ...scene.motion import transform
from ...scene.tank import Tank, centres, halved, smooth
from ..surface.field import Field, off_contour
from ..surface.lattice import POINTS
from ..surface.mesh import FREE, VERTICES, WALL
from ..surface.mesher import Mesher
from .wake import FarWake

# The share of the rim, from inside, after which the surface is all the sea's.
_BLENDED = 0.75
# By how much the meshing field falls in a cell, across a flat surface.
SLOPE = 0.7
# In cells.
_ON_SIDE, _ON_SURFACE = 0.01, 1.0


@dataclass(frozen=True)
class Joined:
    """In world space."""

    surface: Points
    outline: Points
    waves: Points
    wake: Points


def _sampled(values: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Of an array whose last axes are y and x, between its samples. `places` are n×2."""
    last = np.array(values.shape[:-3:-1]) - 1
    held = np.clip(places, 0, last)
    (x, y), (u, v) = (low := np.minimum(held.astype(int), last - 1)).T, (held - low).T
    near, far = (values[..., row, x] * (1 - u) + values[..., row, x + 1] * u for row in (y, y + 1))
    return near + v * (far - near)


def opened(surface: Points, mesher: Mesher, is_cut: np.ndarray) -> Points:
    """Without some vertices, and without the faces that lie against colliders. Over a bed that is only a sheet, those
    would leave a film of air, which is a mirror."""
    assert surface.triangles is not None
    count = len(surface.positions)
    places, extent = kernels.read(mesher.mesh.one, count), mesher.extent
    is_within, role = np.minimum(places, extent - places).min(axis=1) > _ON_SIDE, kernels.read(mesher.mesh.role, count)
    on_collider = (role == WALL) & is_within
    # For the same reason the faces at the water line, which may look any way, are marked for the material to hide.
    torn = np.maximum(surface.attributes.get("torn", 0), (role != FREE) & is_within, dtype=np.float32)
    a, b, c = surface.triangles.T
    triangles = surface.triangles[
        ~(is_cut[a] | is_cut[b] | is_cut[c] | (on_collider[a] & on_collider[b] & on_collider[c]))
    ]
    is_used = np.bincount(triangles.ravel(), minlength=count) > 0
    used, numbers = np.flatnonzero(is_used), is_used.cumsum(dtype=np.int32) - 1
    attributes = {name: values[used] for name, values in (surface.attributes | {"torn": torn}).items()}
    return Points(surface.positions[used], surface.velocities[used], numbers[triangles], attributes)


class Seam:
    def __init__(self, tank: Tank, *, travels: bool) -> None:
        self._tank, self.wake, (nx, ny, _) = tank, FarWake(tank, travels=travels), tank.space.cells
        self._places, self._columns = (centres(nx, 2), centres(ny, 2)), kernels.zeros(kernels.Vec2, 4 * nx * ny)
        self._into_rim = self._rim_at(self._places[0], self._places[1][:, None])
        x, y = np.arange(2 * nx - 1), np.arange(2 * ny - 1)
        sides = (x, 0 * x), (0 * y + len(x), y), (len(x) - x, 0 * x + len(y)), (0 * y, len(y) - y)
        self._outline = np.hstack(sides)
        """Its columns' x and y, anticlockwise."""

    def trust(self) -> np.ndarray:
        """Over columns: how little the rim has done to the tank's water."""
        nx, ny, _ = self._tank.space.cells
        return 1 - self._tank.openness * smooth(self._rim_at(centres(nx), centres(ny)[:, None]) / 0.35)

    def _rim_at(self, xs: np.ndarray, ys: np.ndarray) -> np.ndarray:
        return np.max(np.broadcast_arrays(*self._tank.into_rims(xs, ys)), axis=0)

    def blend(self, grid: Grid, near: Ints, time: float, field: Field) -> None:
        """Of the field, before it is meshed. Cells that are `near` a collider stay as they are."""
        self._time, self._heights = time, self._tank.heights(time, fine=True)
        self._openness = halved(self._tank.openness)
        self._shares = self._openness * smooth(self._into_rim / _BLENDED)
        kernels.write(self._columns, np.column_stack([self._heights.ravel(), self._shares.ravel()]))
        _blend(grid, near, field, self._columns)

    @timed("surface")
    def join(self, surface: Points, mesher: Mesher, solids: Solids) -> Joined:
        """The surface is in grid space, as the mesher has just built it."""
        tank, (wake, corner) = self._tank, self.wake.shown()
        positions, count = surface.positions, len(surface.positions)
        foam = surface.attributes.get("foam", np.zeros(count, np.float32))
        is_drop = np.arange(count) >= mesher.mesh.counts.count(VERTICES)
        is_free = (kernels.read(mesher.mesh.role, count) == FREE) & ~is_drop
        into_rim = self._rim_at(positions[:, 0], positions[:, 1])
        is_cut = (np.minimum(positions, tank.space.extent - positions)[:, :2].min(axis=1) < _ON_SIDE) | (
            positions[:, 2] < _ON_SIDE
        )
        is_cut |= is_drop & (into_rim > _BLENDED / 2)

        rim = np.flatnonzero(into_rim)
        sea, share = _sampled(np.array([self._heights, self._shares]), 2 * positions[rim, :2] - 0.5)
        height, _, far_foam = self._wake_at(wake, corner, positions[rim, :2])
        exact = smooth(4 * share - 3) * is_free[rim] * (np.abs(positions[rim, 2] - sea) < _ON_SURFACE)
        positions[rim, 2] += exact * (sea - positions[rim, 2]) + share * height * is_free[rim]
        foam[rim] += share * (far_foam - foam[rim])

        anchors, far_wake = kernels.read(mesher.mesh.anchor, count), partial(self._wake_at, wake[0], corner)
        outline, on_outline = self._snap(surface, anchors, is_free, foam, far_wake)
        _find_ashore(solids.grid, solids.cut_cells.near, mesher.mesh.one, count, found := kernels.zeros(qd.f32, count))
        ashore = kernels.read(found, count)
        attributes = surface.attributes | {"foam": foam, "outline": on_outline, "ashore": ashore}
        if "speed" in attributes:
            attributes["speed"] *= tank.space.cell_size
        if "bubbles" in attributes:
            attributes["bubbles"][rim] *= 1 - share
        cut = opened(replace(surface, attributes=attributes), mesher, is_cut)
        return Joined(tank.space.points_to_world(cut), outline, self._waves(), self.wake.points(wake, corner))

    def _wake_at(self, fields: np.ndarray, corner: np.ndarray, places: np.ndarray) -> np.ndarray:
        return _sampled(fields, (places - corner) / self.wake.spacing)

    def _snap(
        self,
        surface: Points,
        anchors: np.ndarray,
        is_free: np.ndarray,
        foam: np.ndarray,
        wake: Callable[[np.ndarray], np.ndarray],
    ) -> tuple[Points, np.ndarray]:
        """Returns the outline, and 1 for each vertex that is on it. At a wall and in shallows it has the tank's
        own height and foam, and on dry land it lies in the ground."""
        (x, y), numbers, positions = self._outline, np.full(self._heights.shape, -1), surface.positions
        numbers[y, x], places = np.arange(len(x)), 0.5 * self._outline.T + 0.25
        sea = self._heights[y, x] + wake(places)
        free = np.flatnonzero(is_free)
        number = numbers[tuple((2 * anchors[free, 1::-1]).astype(int).T)]
        free, number = free[number >= 0], number[number >= 0]
        lowest = np.full(len(x), np.inf)
        np.minimum.at(lowest, number, positions[free, 2])
        is_own = self._shares[y, x] < 0.99
        buried = np.minimum(sea, np.where(np.isfinite(bed := self._tank.bed[y // 2, x // 2]), bed - 0.3, sea))
        heights = np.where(is_own, np.where(np.isfinite(lowest), lowest, buried), sea)
        own_foam = np.zeros(len(x))
        np.maximum.at(own_foam, number, foam[free] * is_own[number])
        is_near = np.abs(positions[free, 2] - heights[number]) < _ON_SURFACE
        points, on_outline = np.column_stack([places, heights]), np.zeros(len(positions), np.float32)
        positions[free[is_near]], on_outline[free[is_near]] = points[number[is_near]], 1
        space, velocities = self._tank.space, np.zeros(points.shape, np.float32)
        velocities[number[is_near]] = surface.velocities[free[is_near]]
        outline = Points(
            points.astype(np.float32),
            velocities,
            attributes={
                "excess": space.cell_size * (heights - sea),
                "openness": self._openness[y, x],
                "foam": own_foam,
            },
        )
        return space.points_to_world(outline), on_outline

    def _waves(self) -> Points:
        """As docs/scene-files.md describes them. The first row is the sea itself."""
        tank, waves = self._tank, self._tank.waves
        middle = transform(tank.space.to_world, np.array([[*tank.space.extent[:2] / 2, tank.level]]))[0]
        vectors = np.column_stack([waves.vectors, waves.phases_at(middle, tank.epoch + self._time)])
        swings = waves.frequencies - waves.vectors @ tank.sea.current[:2]
        speeds = np.column_stack([waves.vectors * (waves.speeds / waves.numbers)[:, None], waves.amplitudes * swings])
        attributes = {
            "size": np.append(tank.space.cell_size, waves.amplitudes),
            "simulated": np.append(0, np.arange(len(waves)) < len(tank.simulated)),
        }
        return Points(np.vstack([middle, vectors]), np.vstack([tank.sea.current, speeds]), attributes=attributes)


@kernel
def _blend(grid: Grid, near: Ints, field: Field, columns: Vec2s) -> None:
    """`columns` have the sea's height and its share."""
    for i in range(field.cells.count[0]):
        cell = field.cells.cells[i]
        for corner in range(POINTS):
            place, point = 2 * cell_of(grid, cell) + corner_offset(corner), POINTS * cell + corner
            height, share = columns[place.x + 2 * grid.nx * place.y]
            if both(share > 0.0, near[cell] == 0):
                sea = qd.math.clamp(SLOPE * (height - 0.5 * place.z - 0.25), -0.5, 0.5)
                field.value[point] = off_contour(qd.math.mix(field.value[point], sea, share))


@kernel
def _find_ashore(grid: Grid, near: Ints, places: Vec3s, count: int, ashore: Floats) -> None:
    """From 0 in open water to 1 at a collider, where the ripples that are only drawn must end."""
    for i in range(count):
        base, fraction = centre_stencil(grid, places[i])
        cells, total = block_at(grid, index_of(grid, base), Int3(0)), 0.0
        for corner in qd.static(range(8)):
            total += qd.select(near[cells[corner]], corner_weight(fraction, corner), 0.0)
        ashore[i] = total

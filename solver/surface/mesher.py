"""From particles to a closed, smooth surface."""

from typing import Any

import numpy as np
import quadrants as qd

from .. import kernels
from ..geometry.solids import Solids
from ..grid.layout import Grid, cell_of, corner_offset, index_of
from ..kernels import Int3, Vec3, grown, kernel, room_for, zeros
from ..particles.storage import Particles
from ..scene.frames import Points
from ..timing import timed
from . import drops
from .cubes import marching_cubes
from .field import CONTOUR, Field, build_field, make_field
from .smoothing import MOST_NEIGHBOURS, Mesh, smooth
from .vertices import keep_inside, place_vertices

_ROUNDS = 5
# Cells that share one atomic operation.
_BATCH = 64
Box: Any = qd.types.matrix(2, 3, qd.i32)


class Mesher:
    def __init__(self, grid: Grid) -> None:
        self._grid = grid
        self.field = make_field(grid)
        self.mesh = _make_mesh(1)
        self._triangles = zeros(Int3, 1)
        self._linked_version = -1

    @timed("surface")
    def build(self, particles: Particles, solids: Solids, smoothing: float, anisotropy: float) -> Points:
        """The surface in grid space, normals outwards."""
        grid, field = self._grid, self.field
        build_field(field, particles, solids, anisotropy, self._linked_version != solids.version)
        self._linked_version = solids.version
        vertices, triangles = _contour(grid, field)
        lone = drops.find_drops(field, particles.slots, particles.count)
        count = len(vertices) + drops.CORNERS * lone

        if count > self.mesh.position.shape[0]:
            self.mesh = _make_mesh(room_for(count))
        mesh, self._triangles = self.mesh, grown(self._triangles, Int3, len(triangles))
        kernels.write(mesh.position, vertices)
        kernels.write(self._triangles, triangles)
        place_vertices(grid, solids.triangles, solids.sides, field, mesh, len(vertices))
        smooth(mesh, len(vertices), self._triangles, len(triangles), round(_ROUNDS * smoothing))
        drops.add_drops(particles.now, particles.slots, particles.count, mesh, len(vertices))
        keep_inside(grid, solids.triangles, solids.sides, mesh, count)
        triangles = np.vstack([triangles, drops.drop_triangles(len(vertices), lone)])
        return Points(kernels.read(mesh.position, count), kernels.read(mesh.velocity, count), triangles)


def _make_mesh(vertices: int) -> Mesh:
    return Mesh(
        position=zeros(Vec3, vertices),
        velocity=zeros(Vec3, vertices),
        anchor=zeros(Vec3, vertices),
        role=zeros(qd.i32, vertices),
        normal=zeros(Vec3, vertices),
        rate=zeros(qd.f32, vertices),
        degree=zeros(qd.i32, vertices),
        neighbours=zeros(qd.i32, vertices * MOST_NEIGHBOURS),
        one=zeros(Vec3, vertices),
        other=zeros(Vec3, vertices),
        taken=zeros(Vec3, vertices),
    )


def _contour(grid: Grid, field: Field) -> tuple[np.ndarray, np.ndarray]:
    """Marching cubes at zero, on the box of the lattice that holds liquid. Only that box leaves the device."""
    low, high = np.array(_wet_box(grid, field).to_list()) + np.array([[-1], [1]])
    if high[0] < low[0]:
        return np.empty((0, 3), np.float32), np.empty((0, 3), np.int32)
    part = np.empty((high - low + 1)[::-1], np.float32)
    _crop(field, low, part)
    vertices, triangles = marching_cubes(part, CONTOUR)
    return vertices[:, ::-1] + low.astype(np.float32), triangles


@kernel
def _wet_box(grid: Grid, field: Field) -> Box:
    """The first and the last point."""
    low, high = Int3(1 << 20), Int3(-(1 << 20))
    for batch in range((field.cells.count[0] + _BATCH - 1) // _BATCH):
        first, last = Int3(1 << 20), Int3(-(1 << 20))
        for i in range(_BATCH * batch, qd.min(_BATCH * (batch + 1), field.cells.count[0])):
            for corner in qd.static(range(8)):
                point = 2 * cell_of(grid, field.cells.cells[i]) + corner_offset(corner)
                if field.value[index_of(field.lattice, point)] > 0.0:
                    first, last = qd.min(first, point), qd.max(last, point)
        qd.atomic_min(low, first)
        qd.atomic_max(high, last)
    return qd.Matrix.rows([low, high])


@kernel
def _crop(field: Field, low: Int3, part: qd.types.NDArray) -> None:
    for z, y in qd.ndrange(part.shape[0], part.shape[1]):
        first = index_of(field.lattice, low + Int3(0, y, z))
        for x in range(part.shape[2]):
            part[z, y, x] = field.value[first + x]

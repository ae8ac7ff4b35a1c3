"""From particles to a closed, smooth surface."""

import numpy as np
import quadrants as qd

from ...colliders.solids import Solids
from ...grid.tiling import Tiling
from ...particles.storage import Particles
from ...runtime.kernels import Floats, Int3, Int3s, Vec3, Vec4, grown, kernel, room_for, zeros
from ...runtime.timing import timed
from ...scene.frames import Points
from . import drops
from .cubes import TRIANGLES, VERTICES, count_surface, make_cubes, march
from .field import CONTOUR, build_field, make_field
from .smoothing import MOST_NEIGHBOURS, Mesh, hem, smooth
from .swelling import swell
from .vertices import keep_inside, place_vertices

_ROUNDS = 5


class Mesher:
    def __init__(self, tiling: Tiling) -> None:
        self._grid = tiling.grid
        self.field = make_field(tiling)
        self._cubes, self._drops = make_cubes(tiling), tiling.tallies.take()
        self.mesh = _make_mesh(1)
        self._triangles, self._homes = zeros(Int3, 1), zeros(qd.i32, 1)
        self._linked_version = -1

    @timed("surface")
    def build(
        self,
        particles: Particles,
        solids: Solids,
        smoothing: float,
        anisotropy: float,
        to_world: np.ndarray,
        pressure: Floats | None = None,
    ) -> Points:
        """The surface in world space, normals outwards. The latest substep's `pressure` tells voids from bubbles."""
        grid, field = self._grid, self.field
        if self._homes.shape[0] < particles.count:
            self._homes = zeros(qd.i32, particles.capacity)
        homes = self._homes
        build_field(field, particles, solids, anisotropy, self._linked_version != solids.version, homes, pressure)
        self._linked_version = solids.version
        swell(grid, field)
        contour = grid, field.value, CONTOUR, field.cells, self._cubes
        count_surface(*contour)
        drops.count_drops(field, homes, particles.count, self._drops)
        vertices, triangles = self._cubes.totals.count(VERTICES), self._cubes.totals.count(TRIANGLES)
        lone = self._drops.count()
        count = vertices + drops.CORNERS * lone

        if count > self.mesh.position.shape[0]:
            self.mesh = _make_mesh(room_for(count))
        mesh, self._triangles = self.mesh, grown(self._triangles, Int3, triangles)
        march(*contour, mesh.position, self._triangles)
        place_vertices(grid, solids.triangles, solids.cut_cells, field, mesh, vertices)
        smooth(mesh, vertices, self._triangles, triangles, round(_ROUNDS * smoothing))
        hem(mesh, vertices, self._triangles, triangles)
        if lone:
            drops.add_drops(field, homes, particles.now, particles.count, mesh, vertices)
        keep_inside(grid, solids.triangles, solids.cut_cells, mesh, count)
        drop_faces = drops.drop_triangles(vertices, lone)
        faces = np.empty((triangles + len(drop_faces), 3), np.int32)
        faces[triangles:] = drop_faces
        positions, velocities = np.empty((2, count, 3), np.float32)
        if count:
            _read(mesh, self._triangles, triangles, *to_world[:3], positions, velocities, faces)
        return Points(positions, velocities, faces)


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


@kernel
def _read(
    mesh: Mesh,
    triangles: Int3s,
    count: int,
    x: Vec4,
    y: Vec4,
    z: Vec4,
    positions: qd.types.NDArray,
    velocities: qd.types.NDArray,
    faces: qd.types.NDArray,
) -> None:
    """`x`, `y` and `z` are the rows of the transform to the world."""
    for i in range(positions.shape[0]):
        for k in qd.static(range(3)):
            row = [x, y, z][k]
            positions[i, k], velocities[i, k] = row.xyz.dot(mesh.position[i]) + row.w, row.xyz.dot(mesh.velocity[i])
    for i in range(count):
        for k in qd.static(range(3)):
            faces[i, k] = triangles[i][k]

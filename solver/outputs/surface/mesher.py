"""From particles to a closed, smooth surface."""

from collections.abc import Callable

import numpy as np
import quadrants as qd

from ...colliders.solids import Solids
from ...grid.tiling import Tiling
from ...particles.films import Films
from ...particles.storage import Particles
from ...runtime import kernels
from ...runtime.kernels import Floats, Vec3, Vec4, kernel, room_for, zeros
from ...runtime.timing import timed
from ...scene.frames import Points
from .coats import add_coats, lower_coats
from .cubes import count_surface, make_cubes, march
from .drops import add_drops, count_drops
from .field import CONTOUR, Field, build_field, make_field
from .mesh import DROPS, Mesh, all_vertices, make_mesh, totals
from .sheets import add_sheets, thin_sheets
from .smoothing import hem, smooth
from .swelling import swell
from .vertices import keep_inside, place_vertices

_ROUNDS = 5


class Mesher:
    def __init__(self, tiling: Tiling, films: Films | None = None) -> None:
        self._films = films
        self._grid, self._counts = tiling.grid, tiling.tallies.take(3)
        self.field, self._cubes = make_field(tiling), make_cubes(tiling, self._counts)
        self.mesh, self._homes = make_mesh(self._counts, 0, 0), zeros(qd.i32, 1)
        self._linked_version, self.extent = -1, tiling.grid.extent

    @timed("surface")
    def build(
        self,
        particles: Particles,
        solids: Solids,
        smoothing: float,
        anisotropy: float,
        to_world: np.ndarray,
        pressure: Floats | None = None,
        reshape: Callable[[Field], None] | None = None,
        *,
        has_sides: bool = True,
    ) -> Points:
        """The surface in world space, normals outwards. The latest substep's `pressure` tells voids from bubbles.
        `reshape` may change the field, as for a sea's tank."""
        grid, field = self._grid, self.field
        if self._homes.shape[0] < particles.count:
            self._homes = zeros(qd.i32, particles.capacity)
        walls_changed, self._linked_version = self._linked_version != solids.version, solids.version
        build_field(field, particles, solids, anisotropy, walls_changed, self._homes, pressure, has_sides)
        swell(grid, field)
        if anisotropy:
            add_sheets(grid, solids.cut_cells.near, particles.now.position, particles.start, field)
        if self._films:
            self._films.measure()
            self._films.even_out()
            add_coats(grid, solids.triangles, solids.cut_cells, self._films.depths, field)
        if reshape:
            reshape(field)
        count_surface(grid, field.value, CONTOUR, field.cells, self._cubes)
        count_drops(field, self._homes, particles.count, self._counts)
        self._polygonise(particles, solids, smoothing, anisotropy, to_world)
        vertices, triangles = totals(self._counts)
        if vertices > self.mesh.position.shape[0] or triangles > self.mesh.triangles.shape[0]:
            del self.mesh
            self.mesh = make_mesh(self._counts, room_for(vertices), room_for(triangles))
            self._polygonise(particles, solids, smoothing, anisotropy, to_world)
        positions, velocities = kernels.read(self.mesh.position, vertices), kernels.read(self.mesh.velocity, vertices)
        return Points(positions, velocities, kernels.read(self.mesh.triangles, triangles))

    def _polygonise(
        self, particles: Particles, solids: Solids, smoothing: float, anisotropy: float, to_world: np.ndarray
    ) -> None:
        """Make the mesh from the field, if it has room."""
        grid, field, mesh = self._grid, self.field, self.mesh
        march(grid, field.value, CONTOUR, field.cells, self._cubes, mesh.position, mesh.triangles)
        place_vertices(grid, solids.triangles, solids.cut_cells, field, mesh)
        smooth(mesh, round(_ROUNDS * smoothing))
        if anisotropy:
            thin_sheets(grid, field, mesh)
        if self._films:
            lower_coats(grid, solids.triangles, solids.cut_cells, self._films.depths, mesh)
        hem(mesh)
        if self._counts.may_count(DROPS):
            add_drops(field, self._homes, particles.now, particles.count, mesh)
        keep_inside(grid, solids.triangles, solids.cut_cells, mesh)
        _transform(mesh, *to_world[:3])


@kernel
def _transform(mesh: Mesh, x: Vec4, y: Vec4, z: Vec4) -> None:
    """By the matrix with these rows. The positions in grid space are left in `one`."""
    for i in range(all_vertices(mesh)):
        position, velocity = Vec4(mesh.position[i], 1.0), Vec4(mesh.velocity[i], 0.0)
        mesh.one[i], mesh.position[i] = position.xyz, Vec3(x.dot(position), y.dot(position), z.dot(position))
        mesh.velocity[i] = Vec3(x.dot(velocity), y.dot(velocity), z.dot(velocity))

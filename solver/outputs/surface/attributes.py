"""What the surface carries for shaders besides its velocity: colour, age, texture coordinates, temperature, speed and
vorticity."""

import numpy as np
import quadrants as qd

from ...grid.layout import Grid, beside, cell_at, centre_stencil, corner_offset, corner_weight, index_of
from ...grid.tiling import Tiling
from ...particles.deep import Deep
from ...particles.pigments import colour_of, pigment_of
from ...particles.storage import ParticleArrays, Particles
from ...runtime import kernels
from ...runtime.kernels import Int3, Ints, Vec3, Vec3s, Vec4s, curl_of, func, kernel, zeros
from ...runtime.timing import timed
from ...scene.frames import Points
from ...scene.settings import Output
from .field import Field
from .mesher import Mesher

_NAMES = {
    "colour": ("color_r", "color_g", "color_b"),
    "age": ("age",),
    "rest": ("rest_x", "rest_y", "rest_z"),
    "matter": ("", "", "temperature"),
}


class VertexAttributes:
    def __init__(self, tiling: Tiling, output: Output, places: dict[str, int], cell_size: float) -> None:
        """`places` say which of the particles' extras hold what."""
        self._output, self._places, self._cell_size = output, places, cell_size
        self._sums = tiling.array(Vec3, int(bool(places or output.vorticity)))

    @timed("surface")
    def of(self, surface: Points, mesher: Mesher, particles: Particles) -> dict[str, np.ndarray]:
        """For the surface that the mesher has just built."""
        grid, field = particles.grid, mesher.field
        found: dict[str, np.ndarray] = {}

        def at_vertices() -> np.ndarray:
            values = zeros(Vec3, len(surface.positions))
            _interpolate(grid, field.motion, self._sums, mesher.mesh.anchor, len(surface.positions), values)
            return kernels.read(values, len(surface.positions)).T

        for part, (kind, place) in enumerate(self._places.items()):
            # Texture coordinates go as the way from each particle, which is smooth up to the surface.
            scale, extra = self._cell_size * (kind == "rest"), (particles.now, particles.extras, place)
            _sum_extras(field, particles.start, *extra, scale, int(kind == "colour"), self._sums)
            if particles.deep:
                _sum_deep(field, particles.deep, part * grid.size, self._sums)
            columns = at_vertices().clip(0, 1) if kind == "colour" else at_vertices()
            if scale:
                columns += scale * kernels.read(mesher.mesh.one, len(surface.positions)).T
            found |= {name: values for name, values in zip(_NAMES[kind], columns, strict=False) if name}
        if self._output.vorticity:
            _sum_swirl(grid, field, self._sums)
            found["vorticity"] = at_vertices()[0]
        if self._output.speed:
            found["speed"] = np.linalg.norm(surface.velocities, axis=1)
        return found


@kernel
def _sum_extras(
    field: Field,
    start: Ints,
    particles: ParticleArrays,
    extras: int,
    place: int,
    scale: float,
    is_colour: int,
    sums: Vec3s,
) -> None:
    """Less `scale` times the positions."""
    for i in range(field.cells.count[0]):
        cell, total = field.cells.cells[i], Vec3(0.0)
        for particle in range(start[cell], start[cell + 1]):
            value = particles.extra[extras * particle + place] - scale * particles.position[particle]
            total += qd.select(is_colour, pigment_of(value), value)
        count = start[cell + 1] - start[cell]
        sums[cell] = qd.select(is_colour, count * colour_of(total / qd.max(count, 1)), total)


@kernel
def _sum_deep(field: Field, deep: Deep, first: int, sums: Vec3s) -> None:
    for i in range(field.cells.count[0]):
        cell = field.cells.cells[i]
        if deep.full[cell]:
            sums[cell] = field.motion[cell].w * deep.carried[first + cell]


@func
def _mean(sums: Vec4s, cell: int) -> Vec3:
    return sums[cell].xyz / qd.max(sums[cell].w, 1.0)


@kernel
def _sum_swirl(grid: Grid, field: Field, sums: Vec3s) -> None:
    """The size of the vorticity, times the cell's particles. Cells that are part full count less."""
    for i in range(field.cells.count[0]):
        cell, slopes = field.cells.cells[i], qd.Matrix.zero(qd.f32, 3, 3)
        for axis in qd.static(range(3)):
            low, high = beside(grid, cell, axis, -1), beside(grid, cell, axis, 1)
            behind, ahead = field.motion[low].w, field.motion[high].w
            rise = ahead * (_mean(field.motion, high) - _mean(field.motion, cell))
            rise += behind * (_mean(field.motion, cell) - _mean(field.motion, low))
            slopes[axis, :] = rise / qd.max(ahead + behind, 1.0)
        curl = curl_of(slopes)
        sums[cell] = Vec3(curl.norm() * field.motion[cell].w, 0.0, 0.0)


@kernel
def _interpolate(grid: Grid, motion: Vec4s, sums: Vec3s, anchor: Vec3s, count: int, values: Vec3s) -> None:
    for i in range(count):
        base, fraction = centre_stencil(grid, anchor[i])
        total, particles = Vec3(0.0), 1e-12
        for corner in qd.static(range(8)):
            cell = index_of(grid, base + corner_offset(corner))
            weight = qd.select(motion[cell].w > 0.0, corner_weight(fraction, corner) + 1e-6, 0.0)
            total, particles = total + weight * sums[cell], particles + weight * motion[cell].w
        # A coat may be a cell or two from its particles.
        for other in range(qd.select(particles < 1e-9, 125, 0)):
            place = cell_at(grid, anchor[i] + Int3(other % 5, other // 5 % 5, other // 25) - 2.0)
            cell = index_of(grid, place)
            weight = qd.select(motion[cell].w > 0.0, 1.0 / (0.1 + (place + 0.5 - anchor[i]).norm_sqr() ** 2), 0.0)
            total, particles = total + weight * sums[cell], particles + weight * motion[cell].w
        values[i] = total / particles

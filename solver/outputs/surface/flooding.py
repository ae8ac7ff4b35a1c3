"""Drawing as liquid the deep cells, which have no particles. Only those beside the band or a wall are meshed."""

import quadrants as qd

from ...grid.layout import Grid, cell_of, counts, inner_span, segment_count, shifted
from ...particles.deep import Deep
from ...runtime.kernels import Floats, Int3, Vec4, Vec4s, both, either, kernel
from ...scene.limits import PARTICLES_PER_CELL
from .lattice import POINTS


@kernel
def count_deep(grid: Grid, deep: Deep, crowd: Floats, motion: Vec4s, has_sides: int) -> None:
    """Have those cells listed, and give them the motion that their particles would have."""
    for segment in range(segment_count(grid)):
        first, last = inner_span(grid, segment)
        for cell in range(first, last):
            if deep.full[cell]:
                place = cell_of(grid, cell)
                at_wall = both(has_sides != 0, qd.min(place, counts(grid) - 2 - place).min() <= 0)
                if either(either(at_wall, deep.inside[cell] == 0), crowd[cell] > 0.0):
                    crowd[cell] = 27.0 * PARTICLES_PER_CELL
                    motion[cell] = PARTICLES_PER_CELL * Vec4(deep.motion[cell], 1.0)


@kernel
def flood(grid: Grid, deep: Deep, crowd: Floats, value: Floats, peak: Floats, density: Floats, sharp: Floats) -> None:
    """After the particles are splatted. The unlisted cells beside listed ones are full in every filter's source."""
    for segment in range(segment_count(grid)):
        first, last = inner_span(grid, segment)
        for cell in range(first, last):
            if crowd[cell] > 0.0:
                for point in range(POINTS * cell, POINTS * (cell + deep.full[cell])):
                    density[point] = 1.0
            else:
                around = 0.0
                if deep.inside[cell]:
                    for z, y in qd.static(qd.ndrange((-1, 2), (-1, 2))):
                        row = shifted(grid, cell, Int3(0, y, z))
                        around += crowd[row - 1] + crowd[row] + crowd[row + 1]
                if around > 0.0:
                    for point in range(POINTS * cell, POINTS * (cell + 1)):
                        value[point], peak[point], density[point], sharp[point] = 1.0, 1.0, 1.0, 1.0


@kernel
def drain(grid: Grid, value: Floats, peak: Floats, density: Floats, sharp: Floats) -> None:
    """Undo that."""
    for cell in range(grid.size):
        if value[POINTS * cell] == 1.0:
            for point in range(POINTS * cell, POINTS * (cell + 1)):
                value[point], peak[point], density[point], sharp[point] = 0.0, 0.0, 0.0, 0.0

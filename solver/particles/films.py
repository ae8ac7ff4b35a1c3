"""How deep the liquid lies on colliders that it wets, for films that are thinner than a cell."""

from dataclasses import dataclass

import numpy as np
import quadrants as qd

from ..colliders.cut_cells import CUT, CutCells, wall_foot, wall_normal, wall_owner
from ..colliders.solids import Solids
from ..grid.layout import Grid, cell_at, cell_of, corner_offset, index_of, inner_span, segment_count, shifted
from ..runtime import kernels
from ..runtime.kernels import Int3, Ints, Vec2, Vec2s, Vec3, Vec3s, func, kernel, ramp, update, zeros
from ..runtime.timing import timed
from ..scene.limits import PARTICLES_PER_CELL
from .storage import Particles

# In cells: how far particles count along a wall, and from it.
REACH, DEEPEST = 1.6, 1.75
# Depths in cells: that at which a film ends, and the difference past which two places are not the same film.
EDGE, STEP = 0.04, 0.6
_ROUNDS = 4
_AREA = np.pi * REACH**2 / 3


@dataclass(frozen=True)
class Depths:
    depth: Vec2s
    """Over cut cells: in front of the wall and behind it, in cells."""
    scratch: Vec2s
    wetted: Ints
    """For each collider, whether the liquid wets it."""


class Films:
    def __init__(self, particles: Particles, solids: Solids, wetted: list[bool]) -> None:
        self._particles, self._solids = particles, solids
        self.depths = Depths(particles.tiling.array(Vec2), particles.tiling.array(Vec2), zeros(qd.i32, len(wetted)))
        kernels.write(self.depths.wetted, np.array(wetted, np.int32))

    @timed("films")
    def measure(self) -> None:
        particles = self._particles
        _measure(particles.grid, self._solids.cut_cells, particles.now.position, particles.start, self.depths)

    @timed("films")
    def even_out(self) -> None:
        """Take the particles' graininess out of the depths. A film's edge stays where it is. What only seems a film,
        since it is within reach of a deep layer's front, is removed."""
        grid, cut_cells, depths = self._particles.grid, self._solids.cut_cells, self.depths
        for turn in range(_ROUNDS):
            _even_out(grid, cut_cells, depths.depth, depths.scratch, int(turn == 0))
            _even_out(grid, cut_cells, depths.scratch, depths.depth, int(turn == 0))


@kernel
def _measure(grid: Grid, cut_cells: CutCells, position: Vec3s, start: Ints, depths: Depths) -> None:
    for segment in range(segment_count(grid)):
        first, last = inner_span(grid, segment)
        for cell in range(first, last):
            depth, touching = Vec2(0.0), Vec2(0.0)
            if cut_cells.kind[cell] == CUT and depths.wetted[wall_owner(cut_cells, cell)]:
                foot, normal = wall_foot(cut_cells, cell), wall_normal(cut_cells, cell)
                low, high = cell_at(grid, cell_of(grid, cell) - 2.0), cell_at(grid, cell_of(grid, cell) + 2.0)
                for z, y in qd.ndrange((low.z, high.z + 1), (low.y, high.y + 1)):
                    begin, end = index_of(grid, Int3(low.x, y, z)), index_of(grid, Int3(high.x, y, z))
                    for i in range(start[begin], start[end + 1]):
                        offset = position[i] - foot
                        height = normal.dot(offset)
                        weight = qd.max(1.0 - (offset.norm_sqr() - height**2) / REACH**2, 0.0) ** 2
                        weight *= ramp(qd.abs(height), DEEPEST + 0.25, DEEPEST - 0.25)
                        # A wall that curves away leaves some of its own film behind its plane.
                        behind = height < -0.4 * qd.sqrt(qd.max(offset.norm_sqr() - height**2, 0.0))
                        sides = weight * Vec2(qd.select(behind, 0.0, 1.0), qd.select(height < 0.0, 1.0, 0.0))
                        depth, touching = depth + sides, touching + sides * ramp(qd.abs(height), 0.9, 0.6)
            # Liquid that merely passes by leaves nothing.
            depth *= qd.min(4.0 * touching, 1.0)
            update(depths.depth, cell, depth / (_AREA * PARTICLES_PER_CELL))


@kernel
def _even_out(grid: Grid, cut_cells: CutCells, source: Vec2s, target: Vec2s, trims: int) -> None:
    for cell in range(grid.size):
        own, change, weights = source[cell], Vec2(0.0), 1.0
        least, most = own, own
        for other in range(qd.select(own.max() > EDGE, 27, 0)):
            beside = shifted(grid, cell, Int3(other % 3, other // 3 % 3, other // 9) - 1)
            if cut_cells.kind[beside] == CUT:
                weight = ramp(wall_normal(cut_cells, beside).dot(wall_normal(cut_cells, cell)), 0.0, 0.5)
                alike = qd.max(1.0 - ((source[beside] - own) / STEP) ** 2, 0.0) * (qd.min(source[beside], own) > EDGE)
                change, weights = change + weight * alike * (source[beside] - own), weights + weight
                # Clear of zero, about which the faces of a box would waver.
                if weight > 0.1:
                    least, most = qd.min(least, source[beside]), qd.max(most, source[beside])
        is_front = qd.select(least <= EDGE, 1.0, 0.0) * ramp(most.max(), 0.5 * STEP, STEP)
        update(target, cell, qd.select(trims, own * (1.0 - is_front), own + change / weights))


@func
def _is_sheet(grid: Grid, cut_cells: CutCells, cell: int) -> bool:
    """Whether no corner of a cut cell is in a solid, so that liquid can be on both sides of its wall."""
    inside = 0
    for corner in qd.static(range(8)):
        inside |= cut_cells.inside[shifted(grid, cell, corner_offset(corner))]
    return inside == 0


@func
def film_at(grid: Grid, cut_cells: CutCells, depths: Depths, point: Vec3) -> tuple[float, Vec3, float]:
    """A point's height over the wetted walls round it, their normal, and the depth of the liquid on them. These change
    smoothly from place to place. With no such wall the normal is zero."""
    home, weights, height, normal, depth = cell_at(grid, point), 0.0, 0.0, Vec3(0.0), 0.0
    for z, y, x in qd.ndrange((-1, 2), (-1, 2), (-1, 2)):
        cell = shifted(grid, index_of(grid, home), Int3(x, y, z))
        if cut_cells.kind[cell] == CUT and depths.wetted[wall_owner(cut_cells, cell)]:
            own, side = wall_normal(cut_cells, cell), depths.depth[cell].x
            over = own.dot(point - wall_foot(cut_cells, cell))
            if over < 0.0 and _is_sheet(grid, cut_cells, cell):
                own, over, side = -own, -over, depths.depth[cell].y
            within = qd.max(1.0 - ((point - home - Int3(x, y, z) - 0.5) / 1.5) ** 2, 0.0) ** 2
            weight = (within.x * within.y * within.z + 1e-7) * ramp(over, -0.5, 0.0) ** 2
            weights, height, normal, depth = (
                weights + weight,
                height + weight * over,
                normal + weight * own,
                depth + weight * side,
            )
    scale = 1.0 / qd.max(weights, 1e-12)
    return scale * height, (scale * normal).normalized(1e-6), scale * depth

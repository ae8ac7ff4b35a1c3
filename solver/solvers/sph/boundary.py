"""Colliders as boundary particles: samples that lie on their triangles and move with them."""

from dataclasses import dataclass

import numpy as np
import quadrants as qd

from ...colliders.cut_cells import BURIED, CutCells, side_of
from ...colliders.samples import Sampling, sample_obstacle
from ...colliders.solids import Solids
from ...colliders.triangles import ENCLOSES, Triangles, at_end, at_start, unit_normal
from ...grid.layout import Grid, cell_at, in_domain, index_of, is_inner, shifted
from ...particles.coverage import GONE
from ...particles.neighbours import row_near
from ...particles.storage import ParticleArrays, Particles
from ...runtime import kernels
from ...runtime.kernels import (
    Int3,
    Ints,
    Static,
    Vec2,
    Vec2s,
    Vec3,
    Vec3s,
    Vec4,
    Vec4s,
    both,
    func,
    grown,
    kernel,
    zeros,
)
from ...runtime.timing import timed
from .smoothing_kernels import SPACING, WENDLAND, profile

REACH = 0.64
"""Of the single layer, in cells."""
NORMAL, SURFACE = range(2)
"""A sample's extras. SURFACE holds the FRICTION and the number of its OWNER among the colliders."""
FRICTION, OWNER = range(2)
# Cells beyond the tiles in which colliders are sampled, so that they seldom need it again.
_SPARE = 24


@dataclass(frozen=True)
class Ghosts:
    """The samples, sorted by cell."""

    position: Vec3s
    velocity: Vec3s
    extra: Vec3s
    start: Ints
    near: Ints
    """Over cells: whether a sample is in the cell or beside it."""
    volume: Vec2s
    """One over the samples' own density; and 1 if the wall is so thin that layers come out on its other side."""
    pressure: Vec4s
    """Scratch for extrapolating to two layers: the weighted sum and the weight of each."""


class Boundary:
    def __init__(self, solids: Solids, *, layered: bool) -> None:
        self._solids, self.layered = solids, layered
        self.samples = Particles(solids.tiling, extras=2, claims_tiles=False)
        self._near = solids.tiling.array(qd.i32)
        self._volume, self._pressure = zeros(Vec2, 1), zeros(Vec4, 1)
        self._samplings: dict[int, Sampling] = {}
        self._rows, self._surfaces, self._count = zeros(Vec4, 1), zeros(Vec2, 1), 0
        self._layout: list[tuple[int, int, float]] = []
        self._version, self._tiles_version, self._window = -1, 0, np.zeros((2, 3))
        self.ghosts = self._make_ghosts()

    @timed("boundary")
    def begin_frame(self) -> None:
        """Sample the colliders that the solids have just taken."""
        self._sample()

    def _sample(self) -> None:
        placed, earlier, bounds = self._solids.placed, self._samplings, self._solids.tiling.bounds
        self._tiles_version = self._solids.tiling.version
        if (bounds[0] < self._window[0]).any() or (bounds[1] > self._window[1]).any():
            self._window = np.clip(bounds + np.array([[-_SPARE], [_SPARE]]), 0, self._solids.tiling.cells)
            earlier = {number: sampling for number, sampling in earlier.items() if sampling.whole}
        self._samplings = {
            obstacle.number: sample_obstacle(
                obstacle, np.minimum(self._window, self._solids.grid.extent), earlier.get(obstacle.number)
            )
            for obstacle, _ in placed
        }
        layout = [(obstacle.number, first, obstacle.friction) for obstacle, first in placed]
        if layout == self._layout and all(own is earlier.get(number) for number, own in self._samplings.items()):
            return
        self._layout, self._count, self._version = layout, 0, -1
        for number, first, friction in layout:
            sampling, count = self._samplings[number], self._count + len(self._samplings[number].triangle)
            self._rows = grown(self._rows, count, self._count)
            self._surfaces = grown(self._surfaces, count, self._count)
            # A float cannot hold a triangle's number whole.
            rows = np.column_stack([sampling.weights[:, 1:], *np.divmod(sampling.triangle + first, 4096)])
            kernels.write(self._rows, rows, self._count)
            kernels.write(self._surfaces, np.tile([friction, float(number)], (len(rows), 1)), self._count)
            self._count = count

    @timed("boundary")
    def follow(self, dt: float) -> None:
        """Put the samples where the solids are, on the way that those go in dt seconds."""
        solids, samples = self._solids, self.samples
        if self._tiles_version != solids.tiling.version:
            self._sample()
        if self._version != solids.version:
            self._version = solids.version
            grid, count = solids.grid, self._count * (1 + self.layered)
            samples.count = 0
            samples.reserve(count)
            triangles, cut_cells = solids.triangles, solids.cut_cells
            _place(grid, triangles, cut_cells, self._rows, self._surfaces, count, 1 / dt, samples.next, self.layered)
            samples.count = count
            samples.sort()
            self.ghosts = self._make_ghosts()
            _share_volume(grid, self.ghosts, samples.count, self.layered)

    def _make_ghosts(self) -> Ghosts:
        now, count = self.samples.now, self.samples.count
        self._volume, self._pressure = grown(self._volume, count), grown(self._pressure, count)
        return Ghosts(
            now.position, now.velocity, now.extra, self.samples.start, self._near, self._volume, self._pressure
        )


@func
def ghost_of(ghosts: Ghosts, sample: int, point: Vec3, layer: int) -> tuple[Vec3, float]:
    """The offset from a point to a sample's ghost in a layer behind the wall, where the liquid's lattice would go on,
    and its volume; zero if it is for the wall's other side."""
    offset, normal, volume = ghosts.position[sample] - point, ghosts.extra[2 * sample + NORMAL], ghosts.volume[sample]
    hidden = both(volume.y > 0.0, offset.dot(normal) > 0.0)
    return offset - (layer + 0.5) * SPACING * normal, qd.select(hidden, 0.0, volume.x)


@func
def rows_to_search(grid: Grid, ghosts: Ghosts, point: Vec3) -> int:
    return 9 * ghosts.near[index_of(grid, cell_at(grid, point))]


@func
def _is_exposed(grid: Grid, triangles: Triangles, cut_cells: CutCells, point: Vec3) -> bool:
    exposed = in_domain(grid, point)
    if exposed:
        exposed = side_of(grid, triangles, cut_cells, cell_at(grid, point), point) != BURIED
    return exposed


@kernel
def _place(
    grid: Grid,
    triangles: Triangles,
    cut_cells: CutCells,
    rows: Vec4s,
    surfaces: Vec2s,
    count: int,
    per_second: float,
    placed: ParticleArrays,
    layered: int,
) -> None:
    """Layers belong to one side of a wall, so each side on which liquid can be then has a sample of its own."""
    for i in range(count):
        row, back = rows[i >> layered], i & layered
        triangle = 4096 * qd.cast(row.z, qd.i32) + qd.cast(row.w, qd.i32)
        a, b, c = at_start(triangles, triangle)
        d, e, f = at_end(triangles, triangle)
        point, normal = a + row.x * (b - a) + row.y * (c - a), (1 - 2 * back) * unit_normal(a, b, c)
        wanted = is_inner(grid, index_of(grid, cell_at(grid, point)))
        if layered:
            wanted = wanted and not (back and triangles.corners[triangle][3] & ENCLOSES)
            wanted = wanted and _is_exposed(grid, triangles, cut_cells, point + 0.05 * normal)
        placed.position[i] = qd.select(wanted, point, GONE)
        placed.velocity[i] = (d - a + row.x * (e - b - (d - a)) + row.y * (f - c - (d - a))) * per_second
        placed.extra[2 * i + NORMAL], placed.extra[2 * i + SURFACE] = normal, Vec3(surfaces[i >> layered], 0.0)


@kernel
def _share_volume(grid: Grid, ghosts: Ghosts, count: int, layered: Static) -> None:
    """The more samples there are round one, the less each counts, so that uneven and doubled walls act as even ones."""
    for cell in range(grid.size):
        ghosts.near[cell] = 0
    for i in range(count):
        point, normal = ghosts.position[i], ghosts.extra[2 * i + NORMAL]
        crowd, thin, cell = 0.0, 0.0, index_of(grid, cell_at(grid, point))
        for row in range(9):
            first, last = row_near(grid, ghosts.start, point, row, 1.0 if layered else REACH)
            for other in range(first, last):
                offset, facing = ghosts.position[other] - point, ghosts.extra[2 * other + NORMAL]
                # A wall at right angles holds other liquid up, and so takes no share.
                alike = normal.dot(facing)
                if qd.static(layered):
                    between = offset - 0.5 * SPACING * (facing - normal)
                    crowd += qd.max(alike, 0.0) ** 2 * profile(between.norm(), WENDLAND)
                    backed = both(alike < -0.3, both(offset.dot(normal) < 0.01, offset.norm_sqr() < 0.7))
                    thin = qd.select(backed, 1.0, thin)
                else:
                    crowd += alike**2 * profile(offset.norm() / REACH, WENDLAND)
        ghosts.volume[i] = Vec2(1.0 / crowd, thin)
        if ghosts.start[cell] == i:
            for z, y, x in qd.ndrange((-1, 2), (-1, 2), (-1, 2)):
                ghosts.near[shifted(grid, cell, Int3(x, y, z))] = 1

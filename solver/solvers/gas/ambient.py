"""The air beyond the gas, on a coarse grid that spans the box, so that a far piston reaches the smoke.

The two grids are nested one way. The coarse pressure pushes the simulated cells, whose own pressure then only corrects
it and is still zero at their edge; and the air round them has the coarse velocity.
"""

from dataclasses import replace

import numpy as np
import quadrants as qd

from ...colliders.cut_cells import WHOLE, CutCells, side_of
from ...colliders.obstacle import Obstacle
from ...colliders.triangles import Triangles
from ...grid.layout import (
    BORDER,
    Grid,
    beside,
    cell_at,
    cell_of,
    centre_stencil,
    corner_offset,
    corner_weight,
    index_of,
    inner_span,
    is_inner,
    segment_count,
)
from ...grid.tiling import Tiling
from ...particles.visibility import visibility_at
from ...runtime import kernels
from ...runtime.kernels import Floats, Ints, Static, Vec3, Vec4, Vec4s, func, kernel
from ...runtime.timing import timed
from ...scene.motion import affine
from ...scene.settings import Gas
from .advect import centre_velocity
from .fields import Fields, load_flow, save_flow
from .flow import Flow
from .obstacles import choose_sides
from .region import Region

# The least width of a coarse cell, in fine ones, and the most cells that the coarse grid has with its border.
_FINEST, _MOST_CELLS = 4, 40**3
# In coarse cells. A narrower collider would come and go as it passes their corners.
_NARROWEST = 2.0
_PREFIX = "ambient_"


def coarseness(cells: np.ndarray) -> int:
    """The width of a coarse cell, for a domain of so many fine ones."""
    width = _FINEST
    while (-(-cells // width) + 2 * BORDER).prod() > _MOST_CELLS:
        width += 1
    return width


class Ambient:
    """It costs nothing until a collider that is large enough moves."""

    def __init__(self, fine: Flow, settings: Gas, cell_size: float) -> None:
        self._fine, self._width, self._cell_size = fine, coarseness(fine.tiling.cells), cell_size
        self._settings = replace(settings, advection="maccormack")
        self._coarse: Flow | None = None
        self._is_wide: dict[int, tuple[object, bool]] = {}

    @property
    def moves(self) -> bool:
        return self._coarse is not None

    @timed("ambient")
    def begin_frame(self, obstacles: list[Obstacle], mesh_duration: float) -> None:
        if not self._coarse and all(obstacle.body.mesh.still for obstacle in obstacles):
            return
        shrink = affine(np.eye(3) / self._width, np.zeros(3))
        seen = [
            replace(one, body=replace(one.body, mesh=one.body.mesh.transformed(shrink)))
            for one in obstacles
            if self._resolves(one)
        ]
        if self._coarse or not all(obstacle.body.mesh.still for obstacle in seen):
            self._woken().solids.begin_frame(seen, mesh_duration)

    @timed("ambient")
    def push(self, start: float, end: float, dt: float, viscosity: float) -> None:
        """Advance the coarse air between two phases of the frame, and let it act on the fine velocity."""
        if coarse := self._coarse:
            coarse.solids.move(start, end)
            choose_sides(coarse.solids)
            self._region.follow_walls(coarse.solids, coarse.pressure)
            kernels.copy(coarse.solids.fractions.displaced, coarse.fields.added, coarse.grid.size)
            coarse.predict(dt, viscosity, jolted=True)
            coarse.project(dt / 2)
            self._hand_down(pushes=True)

    def _resolves(self, obstacle: Obstacle) -> bool:
        """Decided once for a mesh, so that one which turns does not come and go."""
        shells, is_wide = self._is_wide.get(obstacle.number, (None, False))
        if shells is not obstacle.body.shells:
            is_wide = bool(np.median(np.ptp(obstacle.body.at(0.0), axis=0)) >= _NARROWEST * self._width)
            self._is_wide[obstacle.number] = obstacle.body.shells, is_wide
        return is_wide

    def _woken(self) -> Flow:
        if not self._coarse:
            fine, extent = self._fine, self._fine.tiling.cells / self._width
            tiling = Tiling(np.ceil(extent).astype(int).tolist(), extent.tolist(), fine.grid.open_sides)
            self._coarse = Flow(tiling, fine.walls, self._settings, self._cell_size * self._width)
            self._region = Region(tiling, self._coarse.fields, everywhere=True)
            self._samples = fine.tiling.array(Vec4)
            fine.tiling.on_change(self._hand_down)
        return self._coarse

    def _hand_down(self, *, pushes: bool = False) -> None:
        fine, coarse = self._fine, self._woken()
        walls = coarse.solids.triangles, coarse.solids.cut_cells, coarse.solids.fractions.side
        _sample(fine.grid, self._samples, coarse.grid, coarse.fields, *walls, self._width, coarse.grid.axes)
        _surround(fine.grid, fine.fields, fine.solids.fractions.aperture, self._samples, pushes)

    def save(self) -> dict[str, np.ndarray]:
        if not (coarse := self._coarse):
            return {}
        state, _ = save_flow(coarse.tiling, coarse.fields, coarse.pressure.rhs, self._region.active)
        return {_PREFIX + name: values for name, values in state.items()}

    def load(self, state: dict[str, np.ndarray]) -> None:
        if own := {name.removeprefix(_PREFIX): values for name, values in state.items() if name.startswith(_PREFIX)}:
            coarse = self._woken()
            load_flow(coarse.tiling, coarse.fields, coarse.pressure.rhs, own)
            self._region.list_active()
            self._hand_down()


@func
def _interpolate(grid: Grid, fields: Fields, point: Vec3, visibility: int, axes: Static) -> tuple[Vec4, float]:
    """The weighted sum of velocity and pressure over the visible cells round a point, and their weight."""
    base, fraction = centre_stencil(grid, point)
    total, weights = Vec4(0.0), 0.0
    for corner in range(8):
        cell = index_of(grid, base + corner_offset(corner))
        if (visibility >> corner) & 1 and fields.fill[cell] > 0.0:
            weight = corner_weight(fraction, corner) + 1e-6
            total += weight * Vec4(centre_velocity(grid, fields.velocity, cell, cell, axes), fields.pressure[cell])
            weights += weight
    return total, weights


@kernel
def _sample(
    fine: Grid,
    samples: Vec4s,
    grid: Grid,
    fields: Fields,
    triangles: Triangles,
    cut_cells: CutCells,
    sides: Ints,
    width: float,
    axes: Static,
) -> None:
    """The coarse velocity and pressure at the fine cells' centres, in their units. Neither passes a wall."""
    for segment in range(segment_count(fine)):
        first, last = inner_span(fine, segment)
        for index in range(first, last):
            point, visibility = (cell_of(fine, index) + 0.5) / width, WHOLE
            cell = index_of(grid, cell_at(grid, point))
            if cut_cells.near[cell]:
                side = side_of(grid, triangles, cut_cells, cell_at(grid, point), point)
                visibility = visibility_at(grid, sides, cell, side, point)
            total, weight = Vec4(0.0), 0.0
            # A point in a gap that the coarse grid misses takes whatever is round it.
            for attempt in range(2):
                if weight == 0.0:
                    total, weight = _interpolate(grid, fields, point, qd.select(attempt, WHOLE, visibility), axes)
            samples[index] = Vec4(width, width, width, width * width) * total / qd.max(weight, 1e-9)


@kernel
def _surround(grid: Grid, fields: Fields, aperture: Floats, samples: Vec4s, pushes: int) -> None:
    for segment in range(segment_count(grid)):
        first, last = inner_span(grid, segment)
        for cell in range(first, last):
            for axis in qd.static(range(3)):
                face, below = axis * grid.size + cell, beside(grid, cell, axis, -1)
                _blow(fields, aperture, samples, face, below, cell, is_inner(grid, below), pushes, axis)
                above = beside(grid, cell, axis, 1)
                if not is_inner(grid, above):
                    _blow(fields, aperture, samples, axis * grid.size + above, cell, above, False, pushes, axis)


@func
def _blow(
    fields: Fields,
    aperture: Floats,
    samples: Vec4s,
    face: int,
    below: int,
    above: int,
    is_between: bool,
    pushes: int,
    axis: Static,
) -> None:
    """Unless a face `is_between` two inner cells, one of the samples is zero, and the open air begins there."""
    low, high, sides = samples[below], samples[above], qd.select(is_between, 2.0, 1.0)
    fields.ambient[face] = (low[axis] + high[axis]) / sides
    if fields.fill[below] + fields.fill[above] == 0.0:
        fields.velocity[face], fields.advected[face] = fields.ambient[face], fields.ambient[face]
    elif pushes and aperture[face] > 0.0:
        fields.velocity[face] = fields.velocity[face] + (low.w - high.w) * 2.0 / sides

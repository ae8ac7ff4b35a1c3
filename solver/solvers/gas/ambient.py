"""The air beyond the gas, on a coarse grid (window.py), so that a far piston reaches the smoke.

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
from ...scene.settings import Gas
from .advect import centre_velocity
from .fields import Fields, load_flow, save_flow
from .flow import Flow
from .obstacles import choose_sides
from .region import Region
from .walls import Walls
from .wind import Wind
from .window import Window, needed_box

_PREFIX = "ambient_"


class Ambient:
    """It costs nothing until a collider that is large enough moves, or stands in a wind."""

    def __init__(self, fine: Flow, settings: Gas, cell_size: float) -> None:
        self._fine, self._cell_size, self._settings = fine, cell_size, replace(settings, advection="maccormack")
        self._coarse: Flow | None = None
        self._window = Window.of_box(fine.tiling.cells)
        self._widths: dict[int, tuple[object, float]] = {}
        self._is_resampled = False
        self.wind = Wind(fine)

    @property
    def moves(self) -> bool:
        return self._coarse is not None or bool(self.wind.velocity.any())

    def blow(self, wind: np.ndarray) -> None:
        self.wind.blow(wind)
        if self._coarse:
            self._coarse_wind.blow(self.wind.velocity / self._window.width)

    @timed("ambient")
    def begin_frame(self, obstacles: list[Obstacle], mesh_duration: float) -> None:
        moving = [obstacle for obstacle in obstacles if not obstacle.body.mesh.still or self.wind.velocity.any()]
        if not (self._coarse or moving):
            return
        tiling = self._fine.tiling
        ways = [(np.vstack([one.body.at(0.0), one.body.at(1.0)]), self._width_of(one)) for one in moving]
        needed = needed_box(tiling.bounds, ways, tiling.cells)
        if needed is not None and not (self._coarse and self._window.holds(needed)):
            self._span(Window.round(needed, tiling.cells))
        elif self._coarse and not self._window.holds(tiling.bounds):
            self._span(Window.round(tiling.bounds, tiling.cells))
        if self._coarse:
            seen = [
                replace(one, body=replace(one.body, mesh=one.body.mesh.transformed(self._window.to_coarse)))
                for one in obstacles
                if self._window.resolves(self._width_of(one))
            ]
            self._coarse.solids.begin_frame(seen, mesh_duration)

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
            # The first pressure after resampling mostly mends that, and is no push.
            self._hand_down(pushes=not self._is_resampled)
            self._is_resampled = False

    def _width_of(self, obstacle: Obstacle) -> float:
        """Decided once for a mesh, so that one which turns does not come and go."""
        shells, width = self._widths.get(obstacle.number, (None, 0.0))
        if shells is not obstacle.body.shells:
            width = float(np.median(np.ptp(obstacle.body.at(0.0), axis=0)))
            self._widths[obstacle.number] = obstacle.body.shells, width
        return width

    def _span(self, window: Window, state: dict[str, np.ndarray] | None = None) -> None:
        """Make the coarse grid anew: with a saved flow, or else with that of the one before."""
        fine = self._fine
        if self._coarse:
            state, self._is_resampled = self._window.resampled(self._saved(self._coarse), window), True
        else:
            self._samples = fine.tiling.array(Vec4)
            fine.tiling.on_change(self._hand_down)
        is_inland = window.inland_sides(fine.tiling.cells)
        open_sides = fine.grid.open_sides | int(is_inland @ (1 << np.arange(6)))
        walls = Walls(kernels.uploaded(Vec4, kernels.read(fine.walls.grip) * ~is_inland[:, None]))
        tiling = Tiling(window.cells.tolist(), window.extent.tolist(), open_sides)
        self._window, self._coarse = window, Flow(tiling, walls, self._settings, self._cell_size * window.width)
        self._region = Region(tiling, self._coarse.fields, everywhere=True)
        self._coarse_wind = Wind(self._coarse)
        if state:
            load_flow(tiling, self._coarse.fields, self._coarse.pressure.rhs, state)
            self._region.list_active()
        self._coarse_wind.restore(self.wind.velocity / window.width)

    def _hand_down(self, *, pushes: bool = False) -> None:
        fine, coarse, window = self._fine, self._coarse, self._window
        assert coarse
        walls = coarse.solids.triangles, coarse.solids.cut_cells, coarse.solids.fractions.side
        place = np.append(window.box[0], window.width)
        _sample(fine.grid, self._samples, coarse.grid, coarse.fields, *walls, place, coarse.grid.axes)
        _surround(fine.grid, fine.fields, fine.solids.fractions.aperture, self._samples, pushes)

    def _saved(self, coarse: Flow) -> dict[str, np.ndarray]:
        return save_flow(coarse.tiling, coarse.fields, coarse.pressure.rhs, self._region.active)[0]

    def save(self) -> dict[str, np.ndarray]:
        state = {**self._saved(self._coarse), "box": self._window.box} if self._coarse else {}
        return {_PREFIX + name: values for name, values in state.items()} | {"wind": self.wind.velocity}

    def load(self, state: dict[str, np.ndarray]) -> None:
        """Into a solver that is new."""
        self.wind.restore(state.get("wind"))
        if own := {name.removeprefix(_PREFIX): values for name, values in state.items() if name.startswith(_PREFIX)}:
            self._span(Window(own["box"]) if "box" in own else self._window, own)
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
    place: Vec4,
    axes: Static,
) -> None:
    """The coarse velocity and pressure at the fine cells' centres, in their units. Neither passes a wall.

    The `place` is the coarse grid's corner and the width of its cells.
    """
    width = place.w
    for segment in range(segment_count(fine)):
        first, last = inner_span(fine, segment)
        for index in range(first, last):
            point, visibility = (cell_of(fine, index) + 0.5 - place.xyz) / width, WHOLE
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

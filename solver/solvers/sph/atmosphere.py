"""What the air does to enclosed liquid.

Particles only ever push, so by themselves they know neither suction nor trapped air. Where walls enclose the liquid,
the grid's pressure solve (projection/project.py) supplies the part of the pressure that they lack: all that is below
zero, or below that of the most compressed air. The particles' own pressure does the rest.

In a sealed vessel that is too small for them no pressure would be enough. There they simply follow the grid.

A falling stream needs that pull too. Without it, or surface tension, it would keep its width and come apart.

Many scenes need none of it. If a collider could enclose the liquid, that is looked at once a frame, and otherwise left
alone.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import quadrants as qd

from ...colliders.obstacle import has_underside
from ...grid.layout import Grid, cell_at, face_of, index_of
from ...grid.runs import Runs, count, span
from ...grid.union_find import AIR
from ...linear.sealed import Regions
from ...particles.holdups import ready
from ...particles.visibility import find_visibility, visibility_of
from ...runtime.kernels import Array, Floats, Int4, Ints, Static, Vec3, Vec3s, Vec4, Vec4s, func, kernel, repeatable
from ...runtime.tally import Tally, note, note_real
from ...runtime.timing import timed
from ..liquid.body import Liquid
from ..projection.fields import CHANGE, SHIFT, VELOCITY, Fields, make_fields
from ..projection.floating import partial_impulses
from ..projection.interpolation import downstream, interpolate, limited, mean_of
from ..projection.p2g import particles_to_grid
from ..projection.project import Projector
from ..projection.step import Step
from ..projection.vessels import LEAST_VOLUME, SQUEEZED
from .state import State

# Liquid counts as enclosed if more than this many cells of it hang from a collider.
_HANGING = 1.5
# The particles' own pressure sees to their density, which the grid measures a little differently.
_SLACK = 0.2
# The grid looks two substeps ahead, and the particles go half of its way. Its idea of no divergence is not quite
# theirs, so a whole projection by each in turn would act as friction.
_SHARE = 0.5
# A density that only a wall with no gap left can cause.
_CRUSHED = 3.0
# A particle whose walls seem to leave at this rate has no pressure.
_RECEDING = 1e9
# The looks for which the air goes on acting. Bubbles come and go, and a stream would flicker with them.
_LINGERING = 24
_PULL, _SEALED = range(2)


def has_stream(liquid: Liquid) -> bool:
    """Whether an inflow pours liquid that nothing else holds together."""
    return not liquid.tension and any(source.rate for source in liquid.objects.sources)


def may_enclose(liquid: Liquid) -> bool:
    """Whether any collider moves, or has an underside. Air rises past the rest, and nothing hangs from them."""
    solids = liquid.solids
    return solids.moving or any(has_underside(one, liquid.gravity, liquid.grid.extent) for one, _ in solids.placed)


class Atmosphere:
    def __init__(self, liquid: Liquid, looks_left: int = 0) -> None:
        self._liquid, self._fields = liquid, make_fields(liquid.tiling)
        self.projector = Projector(liquid, self._fields, _SLACK, is_plain=True)
        self._at_rest = liquid.tiling.array(qd.f32)
        """The pressure that the liquid would have."""
        self.looks_left = looks_left
        """For which the air still acts."""
        self._force_dt, self._is_sealed = np.inf, False
        self._crushed, self._surveyed = liquid.tiling.tallies.take(), liquid.tiling.tallies.take(2)

    @property
    def acts(self) -> bool:
        """Whether the liquid has lately been enclosed, or poured."""
        return self.looks_left > 0

    @property
    def sealed(self) -> Array | None:
        """Not zero in the liquid's cells that touch no air."""
        return self.projector.solver.regions.root if self.acts and self._is_sealed else None

    def press(self, number: int, dt: float, force_dt: float, top_speed: float, *, looks: bool) -> None:
        """Change the particles' velocities `now`. If it `looks`, it first decides whether that is needed."""
        liquid, projector = self._liquid, self.projector
        if not (looks or self.acts):
            return
        step = Step.of(liquid, number, dt, force_dt / _SHARE, top_speed)
        find_visibility(liquid.particles, liquid.solids, step.number, liquid.gravity)
        particles_to_grid(liquid.particles, self._fields, liquid.solids, force_dt / self._force_dt, affine=False)
        self._force_dt = force_dt
        projector.prepare(step, liquid.floaters.coupling, hopes=True)
        if looks:
            is_needed = has_stream(liquid) or self._is_enclosed(step) or self._crushed.count() > 0
            self.looks_left = _LINGERING if is_needed else self.looks_left - 1
        if self.acts:
            floaters = liquid.floaters
            floaters.couple(ahead=(1 - _SHARE) * step.delta_v)
            projection = projector.project(step, floaters.coupling, most=None)
            most, self._is_sealed = projection.most, projection.is_sealed
            self._follow(_push, liquid.particles.now.velocity, step.delta_v, _SHARE)
            if floaters.coupling:
                root, pockets = projector.solver.regions.root, projector.pockets.surfaces.pressure
                floaters.take(_SHARE * partial_impulses(floaters.coupling, self._fields, pockets, root, most))

    def relieve(self, state: State) -> None:
        """Take their own pressure from the particles that have no room."""
        if self.acts:
            self._follow(_relieve, state.approach, state.density, self._crushed)

    def close_gaps(self, share: float) -> None:
        """Move the particles' `next` places by a share of the way that evens out their density."""
        if self.acts:
            self._follow(_shift, self._liquid.particles.next.position, share)

    def _is_enclosed(self, step: Step) -> bool:
        is_enclosed = self.projector.air.enclosed or self._hangs_or_is_sealed()
        if self.projector.air.hoped_in_vain():
            self.projector.prepare(step, self._liquid.floaters.coupling)
            return self._is_enclosed(step)
        return is_enclosed

    @timed("pressure")
    def _hangs_or_is_sealed(self) -> bool:
        """Whether the liquid, if it were at rest, would pull on a collider; or more than a drop touches no air."""
        liquid, solver = self._liquid, self.projector.solver
        down, pressure = liquid.gravity / (np.linalg.norm(liquid.gravity) or 1.0), self._at_rest
        _weigh(liquid.grid, solver.fluid, liquid.solids.fractions.aperture, down, solver.rhs, pressure)
        solver.solve(pressure, 0.02)
        _survey(solver.fluid, solver.regions, liquid.solids.cut_cells.near, pressure, self._surveyed)
        return self._surveyed.real(_PULL) > _HANGING or self._surveyed.real(_SEALED) > LEAST_VOLUME

    @timed("pressure")
    def _follow(self, launch: Callable[..., None], *arguments: Any) -> None:
        liquid, projector, particles = self._liquid, self.projector, self._liquid.particles
        vessels = projector.solver.regions.root, projector.vessels.totals
        places = liquid.solids.cut_cells.near, particles.now.position, particles.masks
        launch(liquid.grid, self._fields, *vessels, *places, particles.count, particles.holdups, *arguments)


@kernel
def _weigh(grid: Grid, fluid: Runs, aperture: Floats, down: Vec3, rhs: Floats, pressure: Floats) -> None:
    for run in range(count(fluid)):
        first, last = span(fluid, run)
        for cell in range(first, last):
            total = 0.0
            for axis in qd.static(range(3)):
                total += down[axis] * (aperture[face_of(grid, cell, axis, 0)] - aperture[face_of(grid, cell, axis, 1)])
            rhs[cell], pressure[cell] = total, 0.0


@repeatable
def _survey(fluid: Runs, regions: Regions, near: Ints, pressure: Floats, tally: Tally) -> None:
    """Note the strongest _PULL on a collider, and the cells of the largest _SEALED region."""
    pull, sealed = 0.0, 0.0
    for run in range(count(fluid)):
        first, last = span(fluid, run)
        for cell in range(first, last):
            if regions.root[cell] == cell:
                qd.atomic_max(sealed, regions.totals[cell].y)
            elif regions.root[cell] == AIR and near[cell]:
                qd.atomic_max(pull, -pressure[cell])
    note_real(tally, _PULL, pull)
    note_real(tally, _SEALED, sealed)


@func
def _has_no_room(root: Static, totals: Static, cell: int) -> bool:
    return root[cell] != AIR and totals[root[cell]].x > SQUEEZED * totals[root[cell]].y


@func
def _sample(grid: Grid, fields: Fields, cell: int, point: Vec3, visibility: int, part: int, unknown: Vec3) -> Vec3:
    """One part of the fields' `faces`."""
    found = unknown
    for axis in qd.static(range(3)):
        total, _slope = interpolate(grid, fields.faces, cell, point, visibility, axis, False)
        found[axis] = mean_of(total, Vec4(unknown[axis])).dot(qd.cast(Int4(0, 1, 2, 3) == part, qd.f32))
    return found


@kernel
def _push(
    grid: Grid,
    fields: Fields,
    root: Ints,
    totals: Vec4s,
    near: Ints,
    position: Vec3s,
    masks: Ints,
    particles: int,
    holdups: Tally,
    velocity: Vec3s,
    delta_v: Vec3,
    share: float,
) -> None:
    for i in range(ready(holdups, particles)):
        cell = index_of(grid, cell_at(grid, position[i]))
        follows, visibility = _has_no_room(root, totals, cell), visibility_of(grid, near, masks, i, position[i])
        if follows or root[cell] == AIR:
            found = _sample(grid, fields, cell, position[i], visibility, qd.select(follows, VELOCITY, CHANGE), delta_v)
            velocity[i] = qd.select(follows, found - share * delta_v, velocity[i] + share * (found - delta_v))


@repeatable
def _relieve(
    grid: Grid,
    fields: Fields,
    root: Ints,
    totals: Vec4s,
    near: Ints,
    position: Vec3s,
    masks: Ints,
    particles: int,
    holdups: Tally,
    approach: Floats,
    density: Floats,
    tally: Tally,
) -> None:
    """Notes how many are crushed."""
    crushed = 0
    for i in range(ready(holdups, particles)):
        cell, is_crushed = index_of(grid, cell_at(grid, position[i])), density[i] > _CRUSHED
        # Once the wall has gone, a clump without pressure would swallow the liquid round it.
        if _has_no_room(root, totals, cell) or (is_crushed and near[cell] != 0):
            approach[i] = _RECEDING
        crushed += qd.select(is_crushed, 1, 0)
    note(tally, 0, crushed)


@repeatable
def _shift(
    grid: Grid,
    fields: Fields,
    root: Ints,
    totals: Vec4s,
    near: Ints,
    position: Vec3s,
    masks: Ints,
    particles: int,
    holdups: Tally,
    target: Vec3s,
    share: float,
) -> None:
    for i in range(ready(holdups, particles)):
        cell = index_of(grid, cell_at(grid, position[i]))
        if root[cell] == AIR or _has_no_room(root, totals, cell):
            visibility = visibility_of(grid, near, masks, i, position[i])
            shift = _sample(grid, fields, cell, position[i], visibility, SHIFT, Vec3(0.0))
            shift = downstream(shift, target[i] - position[i], fields.pressure[cell])
            target[i] = target[i] + qd.select(fields.fill[cell] > _CRUSHED / 2, 1.0, share) * limited(shift)

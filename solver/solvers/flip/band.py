"""Narrow-band FLIP (Ferstl et al. 2016): particles lie only near air and walls, and deeper liquid is a grid's velocity.

There is no level set here, since the particles' density is what keeps the volume. So particles are accounted for, as at
an open boundary. A deep cell takes in those that enter it, and owes the band as many as the flow through its faces
brings there. The balance is its `excess`, and what stays of that is evened out with the density.
"""

from dataclasses import dataclass

import numpy as np
import quadrants as qd

from ...colliders.cut_cells import WHOLE
from ...grid.layout import (
    Grid,
    beside,
    block_at,
    cell_at,
    cell_of,
    centre_stencil,
    corner_offset,
    corner_weight,
    counts,
    face_of,
    index_of,
    inner_span,
    is_inner,
    segment_count,
)
from ...particles.coverage import GONE
from ...particles.deep import Deep, make_deep
from ...particles.storage import ParticleArrays
from ...runtime.kernels import Int3, Ints, Static, Vec3, Vec3s, Vec4, both, either, func, hash3, kernel, update
from ...runtime.timing import timed
from ...scene.limits import PARTICLES_PER_CELL
from ...sources.admission import bear
from ..liquid.body import Liquid
from ..projection.fields import KNOWN, SHIFT, VELOCITY, Fields
from ..projection.interpolation import interpolate, mean_of
from .depths import Depths, sites_along, sites_in

# The most particles that a cell gives in a substep, beyond what the flow takes from it.
SURPLUS = 2.0
# The share of interpolation's smoothing that is taken back. Past 1 the grid's noise would grow.
SHARPENING = 0.96


@dataclass(frozen=True)
class Scratch:
    births: Ints
    """Over cells: how many particles each gives in this substep."""
    carried: Vec3s


class Band:
    def __init__(self, liquid: Liquid, fields: Fields) -> None:
        tiling, self._places = liquid.tiling, list(liquid.attributes.places.values())
        self._liquid, self._fields, self._grid = liquid, fields, liquid.grid
        self.deep = liquid.particles.deep = make_deep(tiling, len(self._places))
        self._depths = Depths(tiling)
        self._scratch = Scratch(tiling.array(qd.i32), tiling.array(Vec3, len(self._places)))

    @timed("band")
    def begin_frame(self) -> None:
        """Particles stay round whatever may yet add liquid or take it away."""
        objects = self._liquid.objects
        sources = [one.body for one in objects.sources if one.emitter.mode != "fill" or not one.progress]
        ways = [
            np.vstack([body.at(phase) for phase in body.mesh.phases])
            for body in (*sources, *objects.outflows.values())
            if len(body.kept)
        ]
        self._depths.keep_shallow(np.array([(way.min(axis=0), way.max(axis=0)) for way in ways]).reshape(-1, 3))

    @timed("band")
    def exchange(self, number: int, dt: float) -> int:
        """With the particles' `next` set: move the band, advect what lies under it, and trade particles with that.
        Returns how many were taken in."""
        grid, deep, fields, scratch, particles = (
            self._grid,
            self.deep,
            self._fields,
            self._scratch,
            self._liquid.particles,
        )
        self._depths.update(deep, fields, self._liquid.solids.cut_cells, scratch.births)
        _advect(grid, deep, fields, dt)
        for part, place in enumerate(self._places):
            is_age = place == self._liquid.attributes.places.get("age")
            own = particles.start, particles.now.extra, particles.extras, place, part * grid.size
            _carry(grid, deep, scratch, *own, dt, dt * is_age)
        taken = _take_in(grid, deep, particles.now.position, particles.next.position, 0, particles.count)
        _account(grid, deep, fields, scratch.births, dt)
        given = number * 7919 % 1_000_003, dt, particles.extras, len(self._places)
        first = particles.count
        particles.add(lambda *room: _give(grid, deep, fields, scratch.births, *room, *given))
        return taken + _take_in(grid, deep, particles.now.position, particles.next.position, first, particles.count)

    def particles_worth(self) -> int:
        """How many particles the deep liquid stands for."""
        return _count(self._grid, self.deep)


@func
def _smoothing(grid: Grid, fields: Fields, cell: int, axis: Static, fraction: Vec3) -> float:
    """The error of linear interpolation beside a cell's face. Left in, it would act as the viscosity of an oil."""
    error, own = 0.0, fields.faces[axis * grid.size + cell]
    for other in qd.static(range(3)):
        low, high = [fields.faces[axis * grid.size + beside(grid, cell, other, way)] for way in qd.static((-1, 1))]
        bend = (low + high - 2.0 * own)[VELOCITY] * low[KNOWN] * high[KNOWN] * own[KNOWN]
        error += 0.5 * fraction[other] * (1.0 - fraction[other]) * bend
    return error


@kernel
def _advect(grid: Grid, deep: Deep, fields: Fields, dt: float) -> None:
    """Semi-Lagrangian, to second order."""
    for i in range(fields.active.count[0]):
        cell, motion = fields.active.cells[i], Vec3(0.0)
        if deep.full[cell]:
            for axis, high in qd.static(qd.ndrange(3, 2)):
                motion[axis] += 0.5 * fields.faces[face_of(grid, cell, axis, high)][VELOCITY]
            deep.motion[cell] = motion
    for i in range(fields.active.count[0]):
        cell = fields.active.cells[i]
        if deep.full[cell]:
            for axis in qd.static(range(3)):
                below, face = beside(grid, cell, axis, -1), axis * grid.size + cell
                motion = 0.5 * (deep.motion[cell] + deep.motion[qd.select(deep.full[below], below, cell)])
                point = cell_of(grid, cell) + 0.5 - 0.5 * corner_offset(1 << axis) - dt * motion
                point = qd.math.clamp(point, 0.0, qd.cast(counts(grid), qd.f32))
                home = index_of(grid, cell_at(grid, point))
                total, _slope = interpolate(grid, fields.faces, home, point, WHOLE, axis, False)
                velocity = mean_of(total, fields.faces[face])[VELOCITY]
                nearest = index_of(grid, cell_at(grid, point + 0.5 * corner_offset(1 << axis)))
                deep.velocity[face] = velocity - SHARPENING * _smoothing(
                    grid, fields, nearest, axis, qd.math.fract(dt * motion)
                )


@kernel
def _carry(
    grid: Grid,
    deep: Deep,
    scratch: Scratch,
    start: Ints,
    extra: Vec3s,
    extras: int,
    place: int,
    first: int,
    dt: float,
    added: float,
) -> None:
    """Advect the attribute that begins at `first`. Where there are particles, it is theirs."""
    for cell in range(grid.size - 1):
        total = Vec4(1e-6 * deep.carried[first + cell], 1e-6)
        for i in range(start[cell], start[cell + 1]):
            total += Vec4(extra[extras * i + place], 1.0)
        update(scratch.carried, first + cell, total.xyz / total.w)
    for cell in range(grid.size):
        value = scratch.carried[first + cell]
        if deep.inside[cell]:
            base, fraction = centre_stencil(grid, cell_of(grid, cell) + 0.5 - dt * deep.motion[cell])
            cells, value = block_at(grid, index_of(grid, base), Int3(0)), Vec3(added, 0.0, 0.0)
            for corner in qd.static(range(8)):
                value += corner_weight(fraction, corner) * scratch.carried[first + cells[corner]]
        update(deep.carried, first + cell, value)


@kernel
def _take_in(grid: Grid, deep: Deep, source: Vec3s, target: Vec3s, first: int, count: int) -> int:
    """A particle that ends in the deep counts for the first such cell on its way. Those that have just been given, from
    `first` on, may do so too if their cell has joined the band."""
    taken = 0
    for i in range(first, count):
        begins, ends = [deep.inside[index_of(grid, cell_at(grid, way[i]))] for way in qd.static((source, target))]
        if qd.select(first > 0, ends & (1 - begins), begins | ends):
            for part in range(5):
                cell = index_of(grid, cell_at(grid, qd.math.mix(source[i], target[i], 0.25 * part)))
                if deep.inside[cell]:
                    qd.atomic_add(deep.excess[cell], 1.0)
                    target[i] = Vec3(GONE)
                    taken += 1
                    break
    return taken


@func
def _outflow(grid: Grid, fields: Fields, cell: int, face: int, dt: float) -> float:
    """How far liquid goes out through one of a cell's six faces."""
    values = fields.faces[face_of(grid, cell, face >> 1, face & 1)]
    return (2 * (face & 1) - 1) * (dt * values[VELOCITY] + values[SHIFT])


@func
def _to_band(grid: Grid, deep: Deep, fields: Fields, cell: int, face: int, dt: float) -> float:
    """The same if the band lies behind that face, and else zero."""
    other = beside(grid, cell, face >> 1, 2 * (face & 1) - 1)
    return qd.select(both(deep.inside[other] == 0, is_inner(grid, other)), _outflow(grid, fields, cell, face, dt), 0.0)


@kernel
def _account(grid: Grid, deep: Deep, fields: Fields, births: Ints, dt: float) -> None:
    """Liquid passes between deep cells, and through a sea's sides, as a flux. To and from the band it passes as
    particles, of which a cell gives those that it has too many. What a cell still owes when it joins the band is shared
    among the deep ones."""
    cells, owed = 0, 0.0
    for i in range(fields.active.count[0]):
        cells += deep.inside[fields.active.cells[i]]
    for i in range(qd.select(cells > 0, fields.active.count[0], 0)):
        cell = fields.active.cells[i]
        if both(deep.inside[cell] == 0, deep.excess[cell] != 0.0):
            owed += deep.excess[cell]
            deep.excess[cell] = 0.0
    for i in range(fields.active.count[0]):
        cell = fields.active.cells[i]
        if deep.inside[cell]:
            gained, leaving = 0.0, 0.0
            for face in qd.static(range(6)):
                to_band = _to_band(grid, deep, fields, cell, face, dt)
                area = sites_in(grid, cell) / qd.max(sites_along(grid, cell)[face >> 1], 1) / 4.0
                gained += area * (to_band - _outflow(grid, fields, cell, face, dt))
                leaving += qd.max(to_band, 0.0)
            excess = deep.excess[cell] + PARTICLES_PER_CELL * gained + owed / cells
            most = qd.select(leaving > 0.0, PARTICLES_PER_CELL * leaving + SURPLUS, 0.0)
            given = qd.round(qd.math.clamp(excess, 0.0, most), qd.i32)
            deep.excess[cell] = excess - given
            update(births, cell, given)


@func
def _birthplace(grid: Grid, deep: Deep, fields: Fields, cell: int, chance: Vec3, share: float, dt: float) -> Vec3:
    """A place that the flow through a cell's faces into the band has just filled. `chance` is from 0 to 1."""
    total, offset = 0.0, chance
    for face in range(6):
        total += qd.max(_to_band(grid, deep, fields, cell, face, dt), 0.0)
    left = share * total
    for face in range(6):
        outflow, step = _to_band(grid, deep, fields, cell, face, dt), corner_offset(1 << (face >> 1))
        if both(outflow > 0.0, left >= 0.0):
            beyond = (0.5 + 0.001 + qd.min(left, outflow)) * (2 * (face & 1) - 1)
            offset, left = qd.select(step == 1, 0.5 + beyond, chance), left - outflow
    return cell_of(grid, cell) + offset


@kernel
def _give(
    grid: Grid,
    deep: Deep,
    fields: Fields,
    births: Ints,
    born: ParticleArrays,
    moved: ParticleArrays,
    first: int,
    seed: int,
    dt: float,
    extras: Static,
    attributes: Static,
) -> int:
    """Add particles from `first` on, as far as there is room, and return how many there would then be."""
    total = first
    for segment in range(segment_count(grid)):
        begin, end = inner_span(grid, segment)
        for cell in range(begin, end):
            count = births[cell]
            if count:
                particle, chance = qd.atomic_add(total, count), 0.5 + 0.499 * hash3(cell + seed)
                for k in range(qd.min(count, born.position.shape[0] - particle)):
                    sites = qd.max(sites_along(grid, cell), 1)
                    spread = 0.5 * sites * qd.math.fract(chance + k * Vec3(0.8192, 0.6710, 0.5497))
                    point, site = cell_of(grid, cell) + spread, k + qd.cast(8.0 * chance.y, qd.i32)
                    if deep.inside[cell]:
                        point = _birthplace(grid, deep, fields, cell, spread, (k + chance.x) / count, dt)
                    elif k < sites_in(grid, cell):
                        corner = Int3(site, site // sites.x, site // (sites.x * sites.y)) % sites
                        point = cell_of(grid, cell) + 0.25 + 0.5 * corner
                    held, velocity = qd.math.clamp(point, 0.0, qd.cast(counts(grid), qd.f32)), Vec3(0.0)
                    for axis in qd.static(range(3)):
                        home = index_of(grid, cell_at(grid, held))
                        found, _slope = interpolate(grid, fields.faces, home, held, WHOLE, axis, False)
                        velocity[axis] = mean_of(found, Vec4(0.0))[VELOCITY]
                    place = point + qd.select(deep.inside[cell], 0.0, dt) * velocity
                    bear(born, moved, particle + k, cell_of(grid, cell) + 0.25 * sites, place, velocity, extras)
                    for part in qd.static(range(attributes)):
                        moved.extra[(particle + k + 1) * extras - attributes + part] = deep.carried[
                            part * grid.size + cell
                        ]
    return total


@kernel
def _count(grid: Grid, deep: Deep) -> int:
    sites, excess = 0, 0.0
    for cell in range(grid.size):
        if either(deep.inside[cell] != 0, deep.excess[cell] != 0.0):
            sites += deep.inside[cell] * sites_in(grid, cell)
            excess += deep.excess[cell]
    return sites + qd.round(excess, qd.i32)

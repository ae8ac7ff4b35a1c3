"""Heat that passes within the liquid, and to colliders and the air, by the enthalpy method (Voller and Cross 1981).

Cells exchange it, and the particles then take what their cells have gained, with the weights by which they gave.
"""

import math
from dataclasses import dataclass

import numpy as np
import quadrants as qd

from ...colliders.cut_cells import CUT, CutCells, wall_owner
from ...colliders.face_fractions import FaceFractions
from ...grid.layout import Grid, beside, block_at, cell_at, centre_stencil, corner_weight, face_of, index_of
from ...particles.storage import ParticleArrays
from ...particles.visibility import visibility_of
from ...runtime import kernels
from ...runtime.kernels import Floats, Ints, Vec2, Vec2s, Vec3, Vec3s, func, kernel, zeros
from ...runtime.timing import timed
from ..liquid.body import Liquid
from ..liquid.mixture import ENTHALPY, TEMPERATURE, Liquids, mean_in, number_of, temperature_of
from ..projection.fields import Fields

# The diffusivity times a step, in square cells. The second is the most in a substep: past it heat is held back.
_STABLE, _MOST = 1 / 8, 32.0
# How fast a particle comes to the temperature round it, over the diffusivity. That also diffuses, by a sixth of its
# share.
_SETTLING = 2.0
# A cell with this fill lies in the liquid, whose unevenness is no surface.
COVERED = 0.85


@dataclass(frozen=True)
class Cells:
    melting: Vec3s
    surroundings: Vec2s
    """The conductance to the air and to walls: times their temperature, and itself. It is that of a whole substep."""
    temperature: Floats
    gain: Floats
    """Of enthalpy, in this substep."""
    walls: Vec2s
    """For each collider: its temperature, and how well heat passes."""


class Heat:
    def __init__(self, liquid: Liquid, fields: Fields) -> None:
        self._liquid, self._fields = liquid, fields
        arrays = (liquid.tiling.array(kind) for kind in (Vec3, Vec2, qd.f32, qd.f32))
        self._cells = Cells(*[*arrays, zeros(Vec2, len(liquid.scene.collider))])

    def begin_frame(self) -> None:
        walls = [(one.temperature, one.heat_contact) for one in self._liquid.inputs.colliders]
        kernels.write(self._cells.walls, np.reshape(walls, (-1, 2)))

    @timed("heat")
    def conduct(self, dt: float) -> None:
        """Change the particles' matter `now`. The mixture and the fields must be those of this substep."""
        liquid, cells, settings = self._liquid, self._cells, self._liquid.settings
        grid, liquids, solids, particles = liquid.grid, liquid.mixture.liquids, liquid.solids, liquid.particles
        millimetres = 1000 * liquid.space.cell_size
        spread = min(settings.heat_speed * settings.conduction * dt / millimetres**2, _MOST)
        air = settings.heat_speed * settings.air_exchange * dt / millimetres * np.array([settings.air_temperature, 1])
        settling = 1 - math.exp(-_SETTLING * spread)
        _begin(grid, self._fields, solids.fractions, solids.cut_cells, liquids, cells, spread, air)
        steps = max(math.ceil(spread / _STABLE), 1)
        for _ in range(steps):
            _exchange(grid, self._fields, solids.fractions.aperture, liquids, cells, spread - settling / 6, 1 / steps)
        seen = solids.cut_cells.near, particles.masks
        _warm(grid, self._fields, liquids, cells, particles.now, particles.count, *seen, settling)


@func
def _covered(fields: Fields, cell: int) -> float:
    return qd.min(fields.fill[cell] / COVERED, 1.0)


@kernel
def _begin(
    grid: Grid,
    fields: Fields,
    fractions: FaceFractions,
    cut_cells: CutCells,
    liquids: Liquids,
    cells: Cells,
    spread: float,
    air: Vec2,
) -> None:
    """The domain's walls count as air."""
    for i in range(fields.active.count[0]):
        cell = fields.active.cells[i]
        own, exposed, walled, wall = _covered(fields, cell), Vec3(0.0), Vec3(0.0), cell
        for axis, high in qd.static(qd.ndrange(3, 2)):
            area, other = fractions.aperture[face_of(grid, cell, axis, high)], beside(grid, cell, axis, 2 * high - 1)
            exposed[axis] += area * qd.max(own - _covered(fields, other), 0.0)
            walled[axis] += (2 * high - 1) * area
            if area < 1.0 and cut_cells.kind[wall] != CUT:
                wall = other
        contact = own * walled.norm()
        surroundings = exposed.norm() * air
        if cut_cells.kind[wall] == CUT:
            temperature, passing = cells.walls[wall_owner(cut_cells, wall)]
            distance = 0.5 * qd.max(fractions.capacity[cell].sum(), 0.2)
            surroundings += contact * passing * spread / distance * Vec2(temperature, 1.0)
        else:
            surroundings += contact * air
        cells.melting[cell], cells.surroundings[cell] = mean_in(grid, liquids, liquids.melting, cell), surroundings
        cells.temperature[cell] = liquids.warmth[cell][TEMPERATURE] / qd.max(fields.volume[cell], 1e-12)
        cells.gain[cell] = 0.0


@kernel
def _exchange(
    grid: Grid, fields: Fields, aperture: Floats, liquids: Liquids, cells: Cells, spread: float, share: float
) -> None:
    """For a share of the substep."""
    for i in range(fields.active.count[0]):
        cell = fields.active.cells[i]
        volume, own, flow = fields.volume[cell], cells.temperature[cell], 0.0
        if volume > 1e-9:
            for axis, high in qd.static(qd.ndrange(3, 2)):
                other = beside(grid, cell, axis, 2 * high - 1)
                area = qd.min(aperture[face_of(grid, cell, axis, high)], qd.min(volume, fields.volume[other]) / COVERED)
                flow += share * spread * area * (cells.temperature[other] - own)
            warming, conductance = share * cells.surroundings[cell]
            # However little a cell holds, it does not get warmer than what warms it.
            cells.gain[cell] = cells.gain[cell] + (flow + warming - conductance * own) / (volume + conductance)
    for i in range(fields.active.count[0]):
        cell = fields.active.cells[i]
        before, melting = liquids.warmth[cell] / qd.max(fields.volume[cell], 1e-12), cells.melting[cell]
        rise = temperature_of(melting, before[ENTHALPY] + cells.gain[cell]) - temperature_of(melting, before[ENTHALPY])
        cells.temperature[cell] = before[TEMPERATURE] + rise


@kernel
def _warm(
    grid: Grid,
    fields: Fields,
    liquids: Liquids,
    cells: Cells,
    particles: ParticleArrays,
    count: int,
    near: Ints,
    masks: Ints,
    settling: float,
) -> None:
    for i in range(count):
        point, matter = particles.position[i], particles.extra[liquids.stride * i + liquids.place]
        visibility = visibility_of(grid, near, masks, i, point)
        base, fraction = centre_stencil(grid, point)
        around = block_at(grid, index_of(grid, cell_at(grid, point)), base - cell_at(grid, point))
        for corner in qd.static(range(8)):
            cell = around[corner]
            mean = liquids.warmth[cell][TEMPERATURE] / qd.max(fields.volume[cell], 1e-12)
            weight = corner_weight(fraction, corner) * ((visibility >> corner) & 1)
            matter[ENTHALPY] += weight * (cells.gain[cell] + settling * (mean - matter[TEMPERATURE]))
        matter[TEMPERATURE] = temperature_of(liquids.melting[number_of(liquids, particles, i)], matter[ENTHALPY])
        particles.extra[liquids.stride * i + liquids.place] = matter

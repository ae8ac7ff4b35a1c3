"""Which liquid is where, for a scene with several or with heat.

Each particle has the extra "matter": its liquid's number, its enthalpy and its temperature. The enthalpy is in kelvins:
the temperature, plus the latent heat of the share that is molten.
"""

import math
from dataclasses import dataclass

import numpy as np
import quadrants as qd

from ...colliders.cut_cells import WHOLE
from ...colliders.solids import Solids
from ...grid.layout import Grid, block_at, cell_at, centre_stencil, corner_weight, index_of
from ...particles import batches
from ...particles.storage import ParticleArrays, Particles
from ...particles.visibility import visibility_of
from ...runtime import kernels
from ...runtime.kernels import Floats, Int2s, Ints, Static, Vec3, Vec3s, Vec4, Vec4s, accumulate, func, kernel, zeros
from ...runtime.timing import timed
from ...scene.limits import PARTICLES_PER_CELL
from ...scene.liquids import has_heat, liquid_numbers, liquids_now, phases
from ...scene.settings import Liquid, Scene

NUMBER, ENTHALPY, TEMPERATURE = range(3)
# In kelvins. The melting of a pure substance is given this range, so that its temperature tells its state.
_LEAST_RANGE = 0.01


@dataclass(frozen=True)
class Liquids:
    """In cells and seconds. Stresses are over the density of liquid 0."""

    count: int
    stride: int
    place: int
    """The particles' number of extras, and which is their matter, or -1."""
    laws: Vec4s
    """For each liquid: its viscosity, its thinning, its yield stress and its coefficient of friction."""
    melting: Vec3s
    """For each: the temperature at which it begins to melt, the range, and the latent heat."""
    density: Floats
    phase: Ints
    """For each, the first that it mixes with."""
    shares: Floats
    """For each, over cells, if there are several: its tent-weighted volume."""
    warmth: Vec3s
    """Over cells, with heat: the volume that is solid, and the volume times the enthalpy and the temperature."""


class Mixture:
    def __init__(self, scene: Scene, particles: Particles, place: int, cell_size: float) -> None:
        self._particles, self._cell_size, self.phases = particles, cell_size, phases(scene)
        count, self.has_heat = len(self.phases), has_heat(scene)
        self.is_mixed = count > 1
        tables = zeros(Vec4, count), zeros(Vec3, count), zeros(qd.f32, count), zeros(qd.i32, count)
        grids = particles.tiling.array(qd.f32, count * self.is_mixed), particles.tiling.array(Vec3, int(self.has_heat))
        self.liquids = Liquids(count, particles.extras, place, *tables, *grids)
        kernels.write(self.liquids.phase, np.array(self.phases))
        self.settings: list[Liquid] = []
        """Each liquid's in this frame."""
        self.of_emitters = liquid_numbers(scene)
        self.viscosities, self.is_plastic = np.zeros(count), False
        """Each one's at a shear rate of 1, and whether any depends on that."""
        self.begin_frame(liquids_now(scene, scene.liquid))

    def begin_frame(self, settings: list[Liquid]) -> None:
        if settings != self.settings:
            self.settings, unit = settings, settings[0].density * self._cell_size**2
            laws = [
                (
                    one.viscosity / unit,
                    one.thinning,
                    one.yield_stress / unit,
                    math.tan(math.radians(one.friction_angle)),
                )
                for one in settings
            ]
            self.viscosities, self.is_plastic = np.array(laws)[:, 0], bool(np.array(laws)[:, 1:].any())
            kernels.write(self.liquids.laws, np.array(laws))
            kernels.write(self.liquids.melting, np.array([_melting(one) for one in settings]))
            kernels.write(self.liquids.density, np.array([one.density / settings[0].density for one in settings]))

    def resistance(self, number: int) -> float:
        """A liquid's kinematic viscosity at a shear rate of 1."""
        liquid = self.settings[number]
        return (liquid.viscosity + liquid.yield_stress) / liquid.density / self._cell_size**2

    def new_matter(self, number: int) -> np.ndarray:
        """What a particle of a liquid is born with."""
        temperature, (solidus, width, latent) = self.settings[number].temperature, _melting(self.settings[number])
        return np.array([number, temperature + latent * np.clip((temperature - solidus) / width, 0, 1), temperature])

    @timed("mixture")
    def splat(self, solids: Solids, *, sees: bool = True) -> None:
        """Set the `shares` and the `warmth`. If it `sees`, the particles' masks must be current, and walls part
        cells."""
        particles, liquids = self._particles, self.liquids
        if self.is_mixed or self.has_heat:
            _clear(liquids)
            given = particles.now, particles.start, particles.masks, solids.cut_cells.near, int(sees)
            for batch in particles.passes():
                _splat(particles.grid, liquids, *given, *batch, self.is_mixed, self.has_heat)


def _melting(liquid: Liquid) -> tuple[float, float, float]:
    width = max(liquid.melting_range, _LEAST_RANGE)
    return liquid.melting_point - width, width, liquid.latent_heat


@func
def number_of(liquids: Liquids, particles: ParticleArrays, i: int) -> int:
    """A bake may go on with fewer liquids than it had."""
    return qd.min(qd.cast(particles.extra[liquids.stride * i + liquids.place][NUMBER], qd.i32), liquids.count - 1)


@func
def drop_slip(excess: float, fall: Vec3, spread: float) -> float:
    """How far a drop a cell wide sinks in a substep, over `fall`, which is gravity times the substep squared. With its
    buoyancy b it goes at √(1.5 b) against inertia, and at b / 18 over the viscosity. `spread` is that times dt."""
    return excess / (qd.sqrt(qd.abs(excess) * fall.norm() / 1.5) + 18.0 * spread + 1e-9)


@func
def molten_share(melting: Vec3, enthalpy: float) -> float:
    return qd.math.clamp((enthalpy - melting.x) / (melting.y + melting.z), 0.0, 1.0)


@func
def temperature_of(melting: Vec3, enthalpy: float) -> float:
    return enthalpy - melting.z * molten_share(melting, enthalpy)


@func
def mean_in(grid: Grid, liquids: Liquids, table: Static, cell: int) -> Static:
    """Of a value that each liquid has, by their shares of a cell. An empty one counts as liquid 0."""
    total, volume = 1e-9 * table[0], 1e-9
    for number in range(qd.select(liquids.count > 1, liquids.count, 0)):
        share = liquids.shares[number * grid.size + cell]
        total, volume = total + share * table[number], volume + share
    return total / volume


@kernel
def _clear(liquids: Liquids) -> None:
    for i in range(liquids.shares.shape[0]):
        kernels.update(liquids.shares, i, 0.0)
    for i in range(liquids.warmth.shape[0]):
        kernels.update(liquids.warmth, i, Vec3(0.0))


@kernel
def _splat(
    grid: Grid,
    liquids: Liquids,
    particles: ParticleArrays,
    start: Ints,
    masks: Ints,
    near: Ints,
    sees: int,
    items: int,
    pencils: Int2s,
    exclusive: Static,
    is_mixed: Static,
    has_heat: Static,
) -> None:
    for item in range(items):
        first, last = batches.batch(pencils, start, item, exclusive)
        for i in range(first, last):
            point, number = particles.position[i], number_of(liquids, particles, i)
            visibility = qd.select(sees, visibility_of(grid, near, masks, i, point), WHOLE)
            base, fraction = centre_stencil(grid, point)
            cells = block_at(grid, index_of(grid, cell_at(grid, point)), base - cell_at(grid, point))
            warmth = particles.extra[liquids.stride * i + liquids.place]
            warmth[NUMBER] = 1.0 - molten_share(liquids.melting[number], warmth[ENTHALPY])
            for corner in qd.static(range(8)):
                weight = corner_weight(fraction, corner) * ((visibility >> corner) & 1) / PARTICLES_PER_CELL
                if qd.static(is_mixed):
                    accumulate(liquids.shares, number * grid.size + cells[corner], weight, exclusive)
                if qd.static(has_heat):
                    accumulate(liquids.warmth, cells[corner], weight * warmth, exclusive)

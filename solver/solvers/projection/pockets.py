"""Trapped air within a pressure solve, as regions of fixed volume (Goldade and Batty 2017).

A pocket has one pressure q, and as much must flow into it as out of it. With the conductances w of the faces round it,
the liquid's pressures p behind them, and the rate s at which the pocket would otherwise be squeezed,

    q = (s + Σ w p) / Σ w

So q needs no unknown of its own: it is put into the liquid's equation, which stays symmetric and positive.
"""

from dataclasses import dataclass, replace

import numpy as np
import quadrants as qd

from ...colliders.face_fractions import FaceFractions
from ...grid.layout import Grid, beside, face_of
from ...grid.runs import Runs, count, span
from ...grid.union_find import AIR
from ...linear.poisson import surface_distance
from ...runtime.kernels import Floats, Int2, Int2s, Ints, Vec2, Vec2s, grown, kernel, read, room_for, zeros
from .air import FIRST_POCKET, VACUUM
from .fields import Fields


@dataclass(frozen=True)
class Surfaces:
    """The faces between liquid and air that is not the atmosphere."""

    count: Ints
    joins: Int2s
    """The liquid's cell and the air's number."""
    conductance: Floats
    totals: Vec2s
    """For each number: Σ w, and s."""
    response: Floats
    """For each number: Σ w p / Σ w, for the latest p."""
    pressure: Floats
    """For each number, q."""


class Pockets:
    def __init__(self, grid: Grid, fields: Fields) -> None:
        self._grid, self._fields = grid, fields
        kinds = (qd.i32, Int2, qd.f32, Vec2, qd.f32, qd.f32)
        self.surfaces = Surfaces(*(zeros(kind, FIRST_POCKET) for kind in kinds))
        self._numbers, self._vacuum = FIRST_POCKET, 0.0

    def join(self, fluid: Runs, fractions: FaceFractions, numbers: int, vacuum: float) -> None:
        """Find the surfaces, for the fields' `liquid_mask` and `air`. `vacuum` is the pressure of one."""
        self._numbers, self._vacuum = numbers, vacuum
        if self.surfaces.totals.shape[0] < numbers:
            totals, response, pressure = (zeros(kind, room_for(numbers)) for kind in (Vec2, qd.f32, qd.f32))
            self.surfaces = replace(self.surfaces, totals=totals, response=response, pressure=pressure)
        joining = self._grid, fluid, fractions, self._fields
        while (needed := _join(*joining, self.surfaces)) > self.surfaces.joins.shape[0]:
            joins = grown(self.surfaces.joins, Int2, needed)
            self.surfaces = replace(self.surfaces, joins=joins, conductance=zeros(qd.f32, joins.shape[0]))

    def respond(self, pressure: Floats) -> None:
        """Work out what the liquid's pressure adds to the pockets'."""
        _respond(self.surfaces, pressure, self._numbers)

    def compress(self, rates: Floats, factor: float = 1.0) -> None:
        """Add what that does to the liquid's cells."""
        _press(self.surfaces, self.surfaces.response, rates, factor)

    def load(self, pressure: Floats, rates: Floats) -> None:
        """The same as both, for the pockets' whole pressure."""
        self.settle(pressure)
        _press(self.surfaces, self.surfaces.pressure, rates, 1.0)

    def settle(self, pressure: Floats) -> None:
        """Set the pockets' pressures from the liquid's."""
        self.respond(pressure)
        _settle(self.surfaces, self._numbers, self._vacuum)

    def pressures(self) -> np.ndarray:
        return read(self.surfaces.pressure, self._numbers)


@kernel
def _join(grid: Grid, fluid: Runs, fractions: FaceFractions, fields: Fields, surfaces: Surfaces) -> int:
    """Returns how many faces there are. If they do not fit, nothing may be used."""
    for number in range(surfaces.totals.shape[0]):
        surfaces.totals[number] = Vec2(0.0)
    faces = 0
    for run in range(count(fluid)):
        first, last = span(fluid, run)
        for cell in range(first, last):
            for axis, high in qd.static(qd.ndrange(3, 2)):
                other, face = beside(grid, cell, axis, 2 * high - 1), face_of(grid, cell, axis, high)
                number = fields.air[other]
                if number > AIR and fractions.aperture[face] > 0.0:
                    conductance = fractions.aperture[face] / surface_distance(
                        fields.liquid_mask[cell], fields.liquid_mask[other]
                    )
                    inflow = (2 * high - 1) * fractions.aperture[face] * fields.velocity[face]
                    qd.atomic_add(surfaces.totals[number], Vec2(conductance, inflow))
                    entry = qd.atomic_add(faces, 1)
                    if entry < surfaces.joins.shape[0]:
                        surfaces.joins[entry], surfaces.conductance[entry] = Int2(cell, number), conductance
    for cell in range(grid.size):
        if fields.air[cell] >= FIRST_POCKET and fractions.displaced[cell] != 0.0:
            qd.atomic_add(surfaces.totals[fields.air[cell]], Vec2(0.0, fractions.displaced[cell]))
    surfaces.count[0] = faces
    return faces


@kernel
def _respond(surfaces: Surfaces, pressure: Floats, numbers: int) -> None:
    for number in range(numbers):
        surfaces.response[number] = 0.0
    for entry in range(surfaces.count[0]):
        cell, number = surfaces.joins[entry]
        if number >= FIRST_POCKET:
            share = surfaces.conductance[entry] / surfaces.totals[number].x
            qd.atomic_add(surfaces.response[number], share * pressure[cell])


@kernel
def _press(surfaces: Surfaces, pressures: Floats, rates: Floats, factor: float) -> None:
    for entry in range(surfaces.count[0]):
        cell, number = surfaces.joins[entry]
        qd.atomic_add(rates[cell], factor * surfaces.conductance[entry] * pressures[number])


@kernel
def _settle(surfaces: Surfaces, numbers: int, vacuum: float) -> None:
    for number in range(VACUUM, numbers):
        conductance, squeezing = surfaces.totals[number]
        held = surfaces.response[number] + qd.select(conductance > 0.0, squeezing / qd.max(conductance, 1e-9), 0.0)
        surfaces.pressure[number] = qd.select(number == VACUUM, vacuum, held)

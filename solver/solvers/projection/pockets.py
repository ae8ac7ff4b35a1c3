"""Trapped air within a pressure solve, as regions of fixed volume (Goldade and Batty 2017).

A pocket has one pressure q, and as much must flow into it as out of it. With the conductances w of the faces round it,
the liquid's pressures p behind them, and the rate s at which the pocket would otherwise be squeezed,

    q = (s + Σ w p) / Σ w

So q needs no unknown of its own: it is put into the liquid's equation, which stays symmetric and positive. A floating
body feels q where the pocket touches it, and what it yields adds to s. Small pockets then leak, as sealed regions do
(linear/sealed.py).
"""

from dataclasses import dataclass, replace

import numpy as np
import quadrants as qd

from ...colliders.face_fractions import FaceFractions
from ...grid.layout import Grid, beside, face_of
from ...grid.runs import Runs, count, span
from ...grid.union_find import AIR
from ...linear.poisson import surface_distance
from ...linear.sealed import LEAK
from ...rigid.coupling import Coupling, Entries, add_wrench, compression, yield_to_wrenches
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
    """For each number: Σ w p / Σ w, for the latest p. While joining, the area."""
    pressure: Floats
    """For each number, q."""


class Pockets:
    def __init__(self, grid: Grid, fields: Fields) -> None:
        self._grid, self._fields = grid, fields
        kinds = (qd.i32, Int2, qd.f32, Vec2, qd.f32, qd.f32)
        self.surfaces = Surfaces(*(zeros(kind, FIRST_POCKET) for kind in kinds))
        self._numbers, self._vacuum = FIRST_POCKET, 0.0
        self._bodies: Coupling | None = None

    def join(
        self,
        fluid: Runs,
        fractions: FaceFractions,
        conductance: Floats,
        numbers: int,
        vacuum: float,
        bodies: Coupling | None,
    ) -> None:
        """Find the surfaces, for the fields' `liquid_mask` and `air`. `vacuum` is the pressure of one."""
        self._numbers, self._vacuum, self._bodies = numbers, vacuum, bodies
        if self.surfaces.totals.shape[0] < numbers:
            totals, response, pressure = (zeros(kind, room_for(numbers)) for kind in (Vec2, qd.f32, qd.f32))
            self.surfaces = replace(self.surfaces, totals=totals, response=response, pressure=pressure)
        joining = self._grid, fluid, fractions, conductance, self._fields
        while (needed := _join(*joining, self.surfaces, LEAK if bodies else 0.0)) > self.surfaces.joins.shape[0]:
            joins = grown(self.surfaces.joins, needed)
            self.surfaces = replace(self.surfaces, joins=joins, conductance=zeros(qd.f32, joins.shape[0]))

    def stiffen(self, pressure: Floats, product: Floats) -> None:
        _respond(self.surfaces, pressure, self._numbers)
        self._move_bodies(pressure, self.surfaces.response)
        self._compress(self.surfaces.response, product, -1.0)

    def load(self, pressure: Floats, rates: Floats) -> None:
        self.respond(pressure)
        self._compress(self.surfaces.pressure, rates, 1.0)

    def respond(self, pressure: Floats) -> None:
        """Set the pockets' pressures, and the bodies' twists, from the liquid's pressure."""
        _respond(self.surfaces, pressure, self._numbers)
        _settle(self.surfaces, self._numbers, self._vacuum)
        self._move_bodies(pressure, self.surfaces.pressure)

    def _move_bodies(self, pressure: Floats, pressures: Floats) -> None:
        if self._bodies:
            self._bodies.respond(pressure)
            _share_with_bodies(self._bodies.entries, self._fields.air, self.surfaces, pressures)

    def _compress(self, pressures: Floats, rates: Floats, factor: float) -> None:
        _press(self.surfaces, pressures, rates, factor)
        if self._bodies:
            self._bodies.compress(rates, factor)

    def pressures(self) -> np.ndarray:
        return read(self.surfaces.pressure, self._numbers)


@kernel
def _join(
    grid: Grid, fluid: Runs, fractions: FaceFractions, of_faces: Floats, fields: Fields, surfaces: Surfaces, leak: float
) -> int:
    """Returns how many faces there are. If they do not fit, nothing may be used."""
    for number in range(surfaces.totals.shape[0]):
        surfaces.totals[number], surfaces.response[number] = Vec2(0.0), 0.0
    faces = 0
    for run in range(count(fluid)):
        first, last = span(fluid, run)
        for cell in range(first, last):
            for axis, high in qd.static(qd.ndrange(3, 2)):
                other, face = beside(grid, cell, axis, 2 * high - 1), face_of(grid, cell, axis, high)
                number = fields.air[other]
                if number > AIR and fractions.aperture[face] > 0.0:
                    conductance = of_faces[face] / surface_distance(fields.liquid_mask[cell], fields.liquid_mask[other])
                    inflow = (2 * high - 1) * fractions.aperture[face] * fields.velocity[face]
                    qd.atomic_add(surfaces.totals[number], Vec2(conductance, inflow))
                    qd.atomic_add(surfaces.response[number], fractions.aperture[face])
                    entry = qd.atomic_add(faces, 1)
                    if entry < surfaces.joins.shape[0]:
                        surfaces.joins[entry], surfaces.conductance[entry] = Int2(cell, number), conductance
    for cell in range(grid.size):
        if fields.air[cell] >= FIRST_POCKET and fractions.displaced[cell] != 0.0:
            qd.atomic_add(surfaces.totals[fields.air[cell]], Vec2(0.0, fractions.displaced[cell]))
    for number in range(surfaces.totals.shape[0]):
        area = surfaces.response[number]
        surfaces.totals[number] = surfaces.totals[number] + Vec2(qd.select(area > 0.0, leak / (1.0 + area), 0.0), 0.0)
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
def _share_with_bodies(entries: Entries, air: Ints, surfaces: Surfaces, pressures: Floats) -> None:
    """Add the pockets' push to the bodies' response, and then the bodies' squeeze to the pockets' pressures."""
    for entry in range(entries.count[0]):
        number = air[qd.max(-entries.joins[entry][0], 0)]
        if number >= FIRST_POCKET:
            add_wrench(entries, entries.wrench, entry, -pressures[number])
    yield_to_wrenches(entries)
    for entry in range(entries.count[0]):
        number = qd.max(air[qd.max(-entries.joins[entry][0], 0)], AIR)
        if number >= FIRST_POCKET and surfaces.totals[number].x > 0.0:
            qd.atomic_add(pressures[number], compression(entries, entry) / surfaces.totals[number].x)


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

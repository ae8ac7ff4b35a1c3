"""How thick the liquid is in each cell: by its make-up, its shear rate, its pressure and its heat.

At a shear rate s the viscosity is K s^-thinning + (yield stress + friction × pressure) / s (Herschel and Bulkley).
What stands has no bound on that, and a cap would let it creep. So each stress is that of a Maxwell element: the
viscosity in series with a stiff spring, which remembers its load from one substep to the next,

    stress = (former stress + STIFFEST × strain rate) × spread / (STIFFEST + spread)

For ordinary liquids that is the viscous stress. What stands bears its weight on the spring, and does not move.
"""

import math
from dataclasses import dataclass

import quadrants as qd

from ...grid.layout import Grid, beside, face_of
from ...grid.tiling import Tiling
from ...runtime.kernels import Floats, Static, Vec2, Vec3, func, kernel, ramp, update
from ..liquid.mixture import Liquids
from .fields import CHANGE, KNOWN, Fields
from .stresses import LEAST, System, strains

STIFFEST = 3e4
"""The spring, as a spread: a kinematic viscosity times the substep, in square cells."""
# The logarithms of the least spread, and of that of a solid.
FLUID, SOLID = -12.0, math.log(1e4 * STIFFEST)
# In 1/s.
SLOWEST = 1e-9
# What forces give in one substep strains the liquid by up to this many times their impulse. Any more is flow.
FROM_FORCES = 3.0


@dataclass(frozen=True)
class Memory:
    """It stays where it is. Liquid that has moved on loads its springs anew, which hardly deforms it."""

    rate: Floats
    """Over cells: the shear rate after the latest solve."""
    load: Floats
    """As impulses: each cell's six stresses, and then those of walls on its three faces."""
    spread: Floats
    """For each of those, in this substep."""


def make_memory(tiling: Tiling, *, is_used: bool) -> Memory:
    rate, load = (tiling.array(qd.f32, length * is_used, kept=True) for length in (1, 9))
    return Memory(rate, load, tiling.array(qd.f32, 9 * is_used))


@func
def _shear_rate(grid: Grid, fields: Fields, system: System, cell: int, nearest: float) -> float:
    """From the highest strains round a cell, so that no stress there passes the yield stress. A mean would make a thin
    band of shear too strong. The weights must be those for a viscosity of 1, and strains with little count less.
    Walls count as being at least `nearest` away."""
    total, fill = Vec3(0.0), qd.math.clamp(fields.fill[cell], LEAST, 1.0)
    for axis in range(3):
        stretch, shear, slip = strains(grid, system.velocity, cell, cell, axis).x, 0.0, 0.0
        for corner in range(4):
            edge = beside(grid, beside(grid, cell, (axis + 1) % 3, corner & 1), (axis + 2) % 3, corner >> 1)
            weight = qd.min(system.weight[(3 + axis) * grid.size + edge] / fill, 1.0)
            if weight > 0.0:
                shear = qd.max(shear, weight * strains(grid, system.velocity, edge, edge, axis).y ** 2)
        for high in range(2):
            face = face_of(grid, cell, axis, high)
            pull, drag = system.drag[face]
            share = qd.max(system.share[face], fill, nearest * drag)
            slip = qd.max(slip, ((pull - drag * system.velocity[face]) / share) ** 2)
        total += Vec3(qd.min(system.weight[axis * grid.size + cell] / fill, 2.0) * stretch**2, shear, slip)
    # A wall's shear and that on the edges beside it are mostly one and the same.
    return qd.sqrt(total.x + qd.max(total.y, total.z))


@func
def _bearing(grid: Grid, fields: Fields, cell: int, delta_v: Vec3) -> float:
    """The pressure on a cell's lowest grains, where its shear is highest. Grains that fall bear none."""
    support = Vec3(0.0)
    for axis, high in qd.static(qd.ndrange(3, 2)):
        face = fields.faces[face_of(grid, cell, axis, high)]
        support[axis] = qd.max(support[axis], face[KNOWN] * qd.abs(face[CHANGE] - delta_v[axis]))
    return qd.max(fields.pressure[cell], 0.0) + 0.5 * support.norm()


@kernel
def find_thickness(
    grid: Grid,
    fields: Fields,
    liquids: Liquids,
    system: System,
    memory: Memory,
    dt: float,
    delta_v: Vec3,
    kick: float,
    is_plastic: Static,
    has_heat: Static,
) -> None:
    """Set the logarithm of each cell's spread. `kick` is the most that forces add to a velocity in the substep."""
    for i in range(fields.active.count[0]):
        cell, rate, pressure = fields.active.cells[i], 1.0, 0.0
        if qd.static(is_plastic):  # noqa: SIM102  (`and` has no short cut)
            if fields.fill[cell] > 0.0:
                sudden = _shear_rate(grid, fields, system, cell, 0.5) - FROM_FORCES * kick
                rate = qd.max(sudden, memory.rate[cell], SLOWEST)
                pressure = _bearing(grid, fields, cell, delta_v)
        total = Vec2(0.0)
        for number in range(liquids.count):
            viscosity, thinning, strength, friction = liquids.laws[number]
            spread = dt * viscosity * rate**-thinning + (dt * strength + friction * pressure) / rate
            share = 1.0
            if liquids.count > 1:
                share = liquids.shares[number * grid.size + cell] + 1e-12
            total += share * Vec2(qd.math.clamp(qd.log(spread + 1e-9), FLUID, SOLID), 1.0)
        thickness = total.x / total.y
        if qd.static(has_heat):
            frozen = liquids.warmth[cell].x / qd.max(fields.volume[cell], 1e-12)
            thickness = qd.math.mix(thickness, SOLID, ramp(frozen, 0.0, 1.0) ** 2)
        system.thickness[cell] = thickness


@func
def _with_spring(thickness: float) -> float:
    return 1.0 / (qd.exp(-thickness) + 1.0 / STIFFEST)


@func
def _weighted(fields: Fields, system: System, cell: int) -> Vec2:
    weight = qd.min(fields.fill[cell], 1.0) + 1e-12
    return weight * Vec2(system.thickness[cell], 1.0)


@func
def spreads(grid: Grid, fields: Fields, system: System, cell: int, axis: int) -> Vec3:
    """With the spring: at a cell's centre, on its edge along an axis, and on its face across that."""
    own, one = _weighted(fields, system, cell), beside(grid, cell, (axis + 1) % 3, -1)
    face, edge = own + _weighted(fields, system, beside(grid, cell, axis, -1)), own + _weighted(fields, system, one)
    edge += _weighted(fields, system, beside(grid, cell, (axis + 2) % 3, -1))
    edge += _weighted(fields, system, beside(grid, one, (axis + 2) % 3, -1))
    return Vec3(_with_spring(system.thickness[cell]), _with_spring(edge.x / edge.y), _with_spring(face.x / face.y))


@kernel
def remember(grid: Grid, fields: Fields, system: System, memory: Memory, is_plastic: Static) -> None:
    """After the solve, with the system's `velocity` solved for. Its weights become those for a viscosity of 1."""
    for i in range(fields.active.count[0]):
        cell = fields.active.cells[i]
        for axis in range(3):
            face = axis * grid.size + cell
            pull, drag = system.drag[face]
            rates = Vec3(
                strains(grid, system.velocity, cell, cell, axis), system.velocity[face] - pull / (drag + 1e-12)
            )
            acts = Vec3(system.weight[face], system.weight[3 * grid.size + face], drag) > 0.0
            for part in qd.static(range(3)):
                place = 3 * part * grid.size + face
                memory.load[place] = qd.select(acts[part], memory.load[place] + memory.spread[place] * rates[part], 0.0)
                if qd.static(part < 2):
                    system.weight[place] = system.weight[place] / memory.spread[place]
    for cell in range(grid.size):
        if system.marks[cell] == 0.0:
            update(memory.rate, cell, 0.0)
            for part in range(9):
                update(memory.load, part * grid.size + cell, 0.0)
        elif qd.static(is_plastic):
            memory.rate[cell] = _shear_rate(grid, fields, system, cell, 0.0)

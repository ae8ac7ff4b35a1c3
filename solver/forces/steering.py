"""What guides do to the fluid at a point (after Shi and Yu 2005, and Fattal and Lischinski 2004).

A guide has a velocity u for each point, and a grip k. The fluid's own velocity comes towards it:

    v ← u + (v − u) exp(−k dt)

The guide also bears the fluid's weight. Pressure acts afterwards, so the volume is kept. Where guides overlap, u is
their mean.
"""

from dataclasses import dataclass

import quadrants as qd

from ..grid.layout import corner_offset
from ..grid.noise import noise_at
from ..runtime.kernels import Floats, Static, Vec3, Vec3s, Vec4, Vec4s, func, ramp
from .lattices import distance_at, entry_of, held_in, interpolated
from .routes import BINS, BINS_PER_ROOT, SKIN
from .tubes import BEND, CHUNK, PACE, PLACE, TANGENT, WIDE
from .tubes import ROWS as NODE_ROWS

# A guide's rows. COMMON: whether it is a shape, its speed, its grip in 1/s, and the share of the weight that it bears.
# A curve's OWN: its spin in radians a second, its thickness over its width, its reach, and whether its end gathers;
# and WHERE: the first row of its spheres, their number, the first row of its nodes, and their number.
# A shape's OWN: the acceleration into it, the ripples' share of that, its reach, and the share that is vacant;
# WHERE: the noise's shift and scale; and the headers of its DISTANCES and ROUTES, whose paces follow their directions.
COMMON, OWN, WHERE, DISTANCES, ROUTES, ROWS = 0, 1, 2, 3, 5, 7

# The share of a tube's radius within which fluid is free, and the speed inwards at that radius, over the guide's.
_FREE, _INWARDS = 0.55, 0.45
# Within a shape the grip is this much lighter, so that waves last.
_INSIDE = 0.12
HURRY = 2.0
"""How much faster than the guide's speed fluid comes from afar."""
DRIFT = 0.5
"""The share of a shape's speed at which smoke drifts through the air."""


@dataclass(frozen=True)
class Table:
    rows: Vec4s
    distances: Floats
    noise: Vec3s


@func
def _nearest(table: Table, first: int, point: Vec3, heading: Vec3, phase: float) -> tuple[int, float]:
    """The first row of the nearest segment's first node, or -1, and the share along it. Where a curve crosses itself,
    the part is taken that leads the way the fluid is `heading`."""
    spheres, count, nodes, total = qd.cast(table.rows[first + WHERE], qd.i32)
    found, found_share, least = -1, 0.0, 1e30
    for chunk in range(count):
        sphere = table.rows[spheres + chunk]
        if (point - sphere.xyz).norm_sqr() < sphere.w * sphere.w:
            for number in range(CHUNK * chunk, qd.min(CHUNK * (chunk + 1), total - 1)):
                node = nodes + NODE_ROWS * number
                one, pace = table.rows[node + PLACE], table.rows[node + PACE]
                other = table.rows[node + NODE_ROWS + PLACE].xyz + phase * table.rows[node + NODE_ROWS + PACE].xyz
                start = one.xyz + phase * pace.xyz
                share = qd.math.clamp(
                    (point - start).dot(other - start) / ((other - start).norm_sqr() + 1e-12), 0.0, 1.0
                )
                apart = (point - qd.math.mix(start, other, share)).norm_sqr()
                apart += one.w * one.w * qd.max(0.5 - heading.dot(table.rows[node + TANGENT].xyz), 0.0)
                if pace.w > 0.0 and apart < least:
                    found, found_share, least = node, share, apart
    return found, found_share


@func
def _between(table: Table, node: int, share: float, row: int) -> Vec4:
    return qd.math.mix(table.rows[node + row], table.rows[node + NODE_ROWS + row], share)


@func
def _of_curve(
    table: Table, first: int, point: Vec3, velocity: Vec3, phase: float, per_frame: float, dt: float
) -> tuple[Vec3, Vec3, float]:
    """The velocity along the tube, that towards its axis, and how much the guide acts."""
    _kind, speed, grip, _bears = table.rows[first + COMMON]
    spin, thickness, reach, _gathers = table.rows[first + OWN]
    node, share = _nearest(table, first, point, velocity / qd.max(velocity.norm(), speed, 1e-9), phase)
    flow, inwards, acts = Vec3(0.0), Vec3(0.0), 0.0
    if node >= 0:
        place, tangent, wide, bend, pace = [
            _between(table, node, share, row) for row in qd.static((PLACE, TANGENT, WIDE, BEND, PACE))
        ]
        offset, radius = point - place.xyz - phase * pace.xyz, place.w
        outer = radius + qd.select(reach > 0.0, reach, qd.max(radius, 2.0))
        acts = bend.w * (1.0 - ramp(offset.norm(), 0.5 * (radius + outer), outer))
        # The velocity lags behind u by this time, so u is taken from as far ahead.
        lag = dt / (qd.exp(qd.min(grip * dt, 20.0)) - 1.0 + 1e-9)
        ahead = (tangent.xyz + qd.min(speed * lag, 2.0 * radius) * bend.xyz).normalized(1e-9)
        flow = speed * tangent.w * ahead + (spin + speed * wide.w) * tangent.xyz.cross(offset) + per_frame * pace.xyz
        # The offset in a tube that has been made round, and from there the ellipse's normal.
        thin = tangent.xyz.cross(wide.xyz)
        stretch = 1.0 / qd.max(thickness, qd.min(1.0 / radius, 1.0)) - 1.0
        round_offset = offset + stretch * offset.dot(thin) * thin
        normal = (round_offset + stretch * round_offset.dot(thin) * thin).normalized(1e-9)
        beyond = qd.max(round_offset.norm() / radius - _FREE, 0.0)
        # No faster than takes it half of the way in a substep.
        most = 0.5 * beyond * radius / (1.0 + stretch * qd.abs(normal.dot(thin))) / dt
        inwards = -qd.min(_INWARDS * speed * qd.min(beyond / (1.0 - _FREE), 2.0), most) * normal
    return flow, inwards, acts


@func
def _at_midframe(table: Table, first: int, point: Vec3, phase: float) -> tuple[Vec3, Vec3]:
    """Where a point would be in the middle of the frame if it went with the shape, and the shape's pace."""
    place, size = table.rows[first + ROUTES], table.rows[first + ROUTES + 1]
    pace = interpolated(table.rows, place, size + Vec4(0.0, 0.0, 0.0, size.x * size.y * size.z), point).xyz
    return point + (0.5 - phase) * pace, pace


@func
def _distance(table: Table, first: int, point: Vec3) -> float:
    return distance_at(table.distances, table.rows[first + DISTANCES], table.rows[first + DISTANCES + 1], point)


@func
def _outwards(table: Table, first: int, point: Vec3) -> Vec3:
    """The distance's gradient."""
    step, slope = 0.5 * table.rows[first + DISTANCES].w, Vec3(0.0)
    for probe in range(6):
        way = qd.cast(corner_offset(1 << (probe >> 1)) * (2 * (probe & 1) - 1), qd.f32)
        slope += way * _distance(table, first, point + step * way) / (2.0 * step)
    return slope


@func
def _of_shape(table: Table, first: int, point: Vec3, phase: float) -> tuple[Vec3, Vec3, Vec3, float, float]:
    """The shape's pace, the velocity towards its vacant parts, the acceleration, how much the guide acts, and how far
    outside the point is, from 0 to 1.

    A gravity of its own points into the shape. The liquid levels out under it, and its waves run over the surface.
    """
    gravity, ripples, reach, vacant = table.rows[first + OWN]
    width = table.rows[first + DISTANCES].w * table.rows[first + DISTANCES + 1].xyz.max()
    there, pace = _at_midframe(table, first, point, phase)
    distance, towards, pull = _distance(table, first, there), Vec3(0.0), Vec3(0.0)
    acts, outside = 1.0 - ramp(distance, reach, reach + 1.0), ramp(distance, 0.0, 0.5)
    if acts > 0.0:
        place, size = table.rows[first + ROUTES], table.rows[first + ROUTES + 1]
        beyond = (held_in(place, size, there) - there) / (4.0 * place.w)
        direction = interpolated(table.rows, place, size, there).xyz + beyond
        # Once the shape is about full, the rest takes the shortest way, or it would go round in the holes of letters.
        shortest = (1.0 - ramp(vacant, 0.08, 0.16)) * ramp(distance, 1.0, 2.0)
        if shortest > 0.0:
            slope = _outwards(table, first, there)
            direction = (1.0 - shortest * qd.min(slope.norm(), 1.0)) * direction - shortest * slope
        urgency = qd.max(ramp(vacant, 0.0, 0.08), ramp(distance, 1.5, 4.0)) * (1.0 + HURRY * ramp(distance, 0.0, width))
        towards = table.rows[first + COMMON].y * urgency * direction / qd.max(direction.norm(), 1.0)
        if distance < 3.0:
            lumps = table.rows[first + WHERE]
            stirring = 0.3 * ripples * ramp(distance, -4.0, -1.0) * noise_at(table.noise, lumps.xyz + lumps.w * there)
            pull = gravity * (1.0 - ramp(distance, 2.0, 3.0)) * (stirring - _outwards(table, first, there))
    return pace, towards, pull, acts, outside


@func
def steering(
    table: Table, count: int, point: Vec3, velocity: Vec3, phase: float, per_frame: float, dt: float, is_gas: Static
) -> tuple[Vec3, float, float, Vec3]:
    """The velocity u, the share of the way to it in dt seconds, the share of the weight that is borne, and for liquid
    an acceleration. Air cannot flow together, so gas gets in its place a velocity by which only the smoke drifts."""
    wanted, total, borne, extra = Vec3(0.0), 0.0, 0.0, Vec3(0.0)
    for number in range(count):
        first = ROWS * number
        is_shape, _speed, grip, bears = table.rows[first + COMMON]
        own, acts = Vec3(0.0), 0.0
        if is_shape > 0.0:
            pace, towards, pull, acts, outside = _of_shape(table, first, point, phase)
            own, grip = per_frame * pace + outside * towards, grip * qd.max(outside, _INSIDE)
            if qd.static(is_gas):
                # As the shape fills the wind drops, or it would blow the smoke out again.
                vacant = table.rows[first + OWN].w
                own -= (1.0 - 0.5 * ramp(vacant, 0.5, 0.9)) * outside * towards
                slope = pull / qd.max(table.rows[first + OWN].x, 1e-9) * ramp(outside, 0.0, 0.3)
                slope *= 1.0 - ramp(vacant, 0.04, 0.16)
                extra += acts * bears * DRIFT * (towards + 0.5 * table.rows[first + COMMON].y * slope)
                grip = qd.max(grip, 0.3 * table.rows[first + COMMON].z)
            else:
                extra += acts * pull
        else:
            flow, inwards, acts = _of_curve(table, first, point, velocity, phase, per_frame, dt)
            own = flow if qd.static(is_gas) else flow + inwards
            if qd.static(is_gas):
                extra += acts * bears * inwards
        wanted, total, borne = wanted + acts * grip * own, total + acts * grip, qd.max(borne, acts * bears)
    return wanted / qd.max(total, 1e-30), 1.0 - qd.exp(-total * dt), borne, extra


@func
def shelter(table: Table, count: int, point: Vec3, phase: float) -> float:
    """How far a cell with that centre lies within a shape, or the end of a tube, that holds it: from 0 to 1."""
    most = 0.0
    for number in range(count):
        is_shape, _speed, _grip, bears = table.rows[ROWS * number + COMMON]
        if is_shape > 0.0:
            there, _pace = _at_midframe(table, ROWS * number, point, phase)
            most = qd.max(most, bears * ramp(-_distance(table, ROWS * number, there), -0.25, 0.25))
        elif table.rows[ROWS * number + OWN].w > 0.0:
            node, share = _nearest(table, ROWS * number, point, Vec3(0.0), phase)
            if node >= 0:
                place, pace = _between(table, node, share, PLACE), _between(table, node, share, PACE).xyz
                within = ramp(place.w - (point - place.xyz - phase * pace).norm(), -0.25, 0.25)
                most = qd.max(most, bears * within * (1.0 - _between(table, node, share, TANGENT).w))
    return most


@func
def settling(table: Table, count: int, point: Vec3, phase: float, dt: float) -> Vec3:
    """The way by which a particle sinks into a shape that is about full. A velocity would move it with all its cell,
    and leave the surface as rough as the particles have come to lie."""
    way = Vec3(0.0)
    for number in range(count):
        first = ROWS * number
        is_shape, _speed, grip, bears = table.rows[first + COMMON]
        if is_shape > 0.0:
            there, _pace = _at_midframe(table, first, point, phase)
            distance = _distance(table, first, there)
            if 0.0 < distance < 1.0:
                share = bears * (1.0 - ramp(table.rows[first + OWN].w, 0.1, 0.2)) * (1.0 - qd.exp(-grip * dt))
                way -= share * distance * (1.0 - distance) * _outwards(table, first, there)
    return way


@func
def count_in(table: Table, number: int, point: Vec3, amount: float, census: Floats) -> None:
    """Add fluid to a shape's census: its BINS, and then the points of its routes."""
    first = ROWS * number
    there, _pace = _at_midframe(table, first, point, 0.0)
    distance, place, size = _distance(table, first, there), table.rows[first + ROUTES], table.rows[first + ROUTES + 1]
    if distance >= 0.0:
        qd.atomic_add(census[qd.min(qd.cast(BINS_PER_ROOT * qd.sqrt(distance), qd.i32), BINS - 1)], amount)
    if distance < SKIN:
        nearest = qd.cast((held_in(place, size, there) - place.xyz) / place.w + 0.5, qd.i32)
        qd.atomic_add(census[entry_of(Vec4(size.xyz, BINS), nearest)], amount)

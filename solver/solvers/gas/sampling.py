"""Reading a grid between its values."""

import quadrants as qd

from ...grid.layout import Grid, corner_offset, corner_weight, counts, flat_index, index_of, shifted
from ...grid.runs import buffer
from ...runtime.kernels import Floats, Int3, Int4, Static, Vec3, func


@func
def stencil(grid: Grid, place: Vec3, axes: Static, wrapped: Static) -> tuple[Int3, Vec3]:
    """The lowest of the values round a place, which is in units of their own indices, and its fractions."""
    held, limit = place, qd.cast(counts(grid), qd.f32)
    if qd.static(wrapped):
        held -= qd.floor(held / limit) * limit * corner_offset(grid.wrapped)
    held = qd.math.clamp(held + 1.0, 0.0, limit + 0.999)
    base = qd.cast(held, qd.i32)
    if qd.static(axes == 2):
        base.z = 1
    return base - 1, held - base


@func
def across(grid: Grid, values: Static, offset: int, first: int, fraction: Vec3, axes: Static) -> Static:
    """The values at an offset, interpolated in y and z only, from the cell `first`."""
    flat = Vec3(0.0, fraction.y, fraction.z * (axes - 2))
    total = corner_weight(flat, 0) * values[offset + first]
    for corner in qd.static(range(2, 1 << axes, 2)):
        total += corner_weight(flat, corner) * values[offset + shifted(grid, first, corner_offset(corner))]
    return total


@func
def _lagrange(fraction: float, node: int) -> float:
    """The weight of node -1, 0, 1 or 2 in the cubic through all four."""
    weight = 1.0
    for other in qd.static(range(-1, 3)):
        weight *= qd.select(other == node, 1.0, (fraction - other) / qd.select(other == node, 1, node - other))
    return weight


@func
def _cubic(grid: Grid, values: Floats, offset: int, lowest: Int3, fraction: Vec3, axes: Static) -> float:
    value = 0.0
    for z, y in qd.ndrange((2 - axes, 2 * axes - 3), (-1, 3)):
        weight = _lagrange(fraction.y, y) * qd.select(axes == 3, _lagrange(fraction.z, z), 1.0)
        row = offset + index_of(grid, lowest + Int3(0, y, z))
        for x in qd.static(range(-1, 3)):
            value += weight * _lagrange(fraction.x, x) * values[row + x]
    return value


@func
def sample_run(
    grid: Grid, values: Floats, axis: int, run: Static, length: int, cubic: Static, axes: Static, wrapped: Static
) -> None:
    """Interpolate one axis of an array over faces, for a run of cells.

    `run` is three buffers. They hold x, y and z of the places, in units of the faces' own indices. Afterwards they
    hold the value, and the least and the greatest of those round it. Only the gathering cannot use SIMD, so it has a
    loop of its own.
    """
    lowest = [qd.cast(buffer(), qd.i32) for _ in qd.static(range(3))]
    flat_rows = [qd.cast(buffer(), qd.i32) for _ in qd.static(range(2 if axes == 2 else 0))]
    corners, offset = [buffer() for _ in qd.static(range(1 << axes))], axis * grid.size
    for k in range(length):
        base, fraction = stencil(grid, Vec3(run[0][k], run[1][k], run[2][k]), axes, wrapped)
        lowest[0][k], lowest[1][k], lowest[2][k] = base
        for other in qd.static(range(axes)):
            run[other][k] = fraction[other]
        for row in qd.static(range(len(flat_rows))):
            flat_rows[row][k] = flat_index(grid, base.x, base.y + row)
    for k in range(length):
        rows = Int4(0)
        if qd.static(axes == 2):
            rows = Int4(flat_rows[0][k], flat_rows[1][k], 0, 0)
        else:
            first = index_of(grid, Int3(lowest[0][k], lowest[1][k], lowest[2][k]))
            rows = Int4([shifted(grid, first, corner_offset(2 * row)) for row in qd.static(range(4))])
        for corner in qd.static(range(1 << axes)):
            corners[corner][k] = values[offset + rows[corner >> 1] + (corner & 1)]
    for k in range(length):
        fraction = Vec3(run[0][k], run[1][k], run[2][k])
        mixed = qd.Vector([corner[k] for corner in qd.static(corners)])
        run[1][k], run[2][k] = mixed.min(), mixed.max()
        for other in qd.static(range(axes)):
            for corner in qd.static(range(0, 1 << axes, 2 << other)):
                mixed[corner] += (mixed[corner + (1 << other)] - mixed[corner]) * fraction[other]
        run[0][k] = mixed[0]
        if qd.static(cubic):
            run[0][k] = _cubic(grid, values, offset, Int3(lowest[0][k], lowest[1][k], lowest[2][k]), fraction, axes)

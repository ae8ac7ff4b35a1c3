"""A new surface between two closed meshes, whose holes, threads and drops need not be the same. All in grid space.

Each mesh gives a depth φ on the mesher's lattice, positive in the liquid. The new surface is the zero of

    φ = max(φ₁, φ₂) − k |φ₁ − φ₂|

What both meshes enclose stays. What only one does wears away from its thinnest parts as k rises, and k is chosen for
each mesh so that just its share of that is left. A plain mean would lose the thin parts of both halfway.
"""

import numpy as np
import quadrants as qd

from ...grid.layout import Grid, cell_of, in_grid, is_inner, row_span, segment_count
from ...grid.scan import list_cells, make_cell_list
from ...grid.tiling import Tiling
from ...runtime import kernels
from ...runtime.kernels import Floats, Int2, Int3, Int3s, Ints, Vec3, both, either, func, kernel, uploaded, zeros
from ...scene.space import Space
from ..surface.cubes import count_surface, make_cubes, march
from ..surface.lattice import POINTS, point_at
from ..surface.mesh import FREE, WALL, Mesh, make_mesh, totals
from ..surface.smoothing import hem, smooth

SWELLING = 0.12
"""In cells: how much too large the surface comes out, so that no film or drop falls between the lattice's points."""
# Vertices are rounded to this part of the lattice's step. In whole numbers a line meets a closed mesh evenly often.
_BITS = 6
_UNIT = 1 << _BITS
# In the lattice's steps: how far from a mesh its depth is known.
_BAND = 4
_BINS = 64
_ROUNDS = 2

Shell = tuple[np.ndarray, np.ndarray]
"""Positions within the domain, and triangles."""


def blended(first: Shell, second: Shell, share: float, space: Space) -> Mesh:
    """With that share of the second. Only its positions and triangles are set, and `finished` must follow."""
    tiling = Tiling(space.cells, space.extent.tolist())
    tiling.take(tiling.tiles_round(*np.hstack([_boxes(*shell) for shell in (first, second)])))
    grid, counts = tiling.grid, tiling.tallies.take(3)
    one, other = (_depths(tiling, *shell) for shell in (first, second))
    _weigh_differences(grid, one, other, weights := zeros(qd.f32, 2 * _BINS))
    wear = map(_wear, kernels.read(weights).reshape(2, _BINS), (share, 1 - share))
    values, wet, cells = tiling.array(qd.f32, POINTS), tiling.array(qd.f32), make_cell_list(tiling)
    _blend(grid, one, other, *wear, values, wet)
    del one, other
    list_cells(wet, 0.5, grid.size, cells)
    count_surface(grid, values, 0.0, cells, cubes := make_cubes(tiling, counts))
    mesh = make_mesh(counts, *totals(counts))
    march(grid, values, 0.0, cells, cubes, mesh.position, mesh.triangles)
    return mesh


def shell_of(mesh: Mesh) -> Shell:
    vertices, triangles = totals(mesh.counts)
    return 0.5 * kernels.read(mesh.position, vertices) + 0.25, kernels.read(mesh.triangles, triangles)


def finished(mesh: Mesh, positions: np.ndarray, shifts: np.ndarray, rates: np.ndarray, space: Space) -> np.ndarray:
    """The positions after their `shifts` and smoothing. Those on the domain's walls stay there."""
    walls = (positions > space.extent - 0.01).astype(np.float32) - (positions < 0.01)
    is_on_wall = walls.any(axis=1)
    placed = np.where(is_on_wall[:, None], positions, positions + shifts).clip(0, space.extent)
    kernels.write_all(mesh, position=placed, normal=walls, role=np.where(is_on_wall, WALL, FREE), rate=rates)
    smooth(mesh, _ROUNDS)
    hem(mesh)
    return kernels.read(mesh.position, len(positions))


def _boxes(positions: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """The ends (2×n×3) of boxes that hold the triangles, to within a cell."""
    a, b, c = (positions.take(own, axis=0) for own in triangles.T)
    low, high = np.minimum(np.minimum(a, b), c), np.maximum(np.maximum(a, b), c)
    is_long = ((high - low) @ np.ones(3, np.float32)) > 2
    cells = positions.astype(int)
    points = positions[np.diff(cells @ [1, 1 << 14, 1 << 28], prepend=-1) != 0]
    return np.array([np.vstack([points, low[is_long]]), np.vstack([points, high[is_long]])])


def _depths(tiling: Tiling, positions: np.ndarray, triangles: np.ndarray) -> Floats:
    winding, nearness, depths = (tiling.array(kind, POINTS) for kind in (qd.i32, qd.i32, qd.f32))
    vertices = uploaded(Int3, np.rint(_UNIT * (2 * positions - 0.5)))
    _find_depths(tiling.grid, vertices, uploaded(Int3, triangles), len(triangles), winding, nearness, depths)
    return depths


def _wear(weights: np.ndarray, lost: float) -> float:
    """The k that takes that share of what only one mesh encloses."""
    taken = np.append(0, (weights + 1e-4 * weights.mean() + 1e-9).cumsum())
    return float(np.interp(lost * taken[-1], taken, np.linspace(0, 1, _BINS + 1)))


@func
def _rolled(vector: Int3, steps: int) -> Int3:
    return qd.select(steps == 0, vector, qd.select(steps == 1, vector.yzx, vector.zxy))


@func
def _turn(start: Int2, end: Int2) -> int:
    """Four times the area that an edge spans with the origin. On the edge, its sign is that of a point just beside."""
    beside = qd.select(start.y == end.y, end.x - start.x, start.y - end.y)
    return 2 * (start.x * end.y - start.y * end.x) + qd.math.clamp(beside, -1, 1)


@kernel
def _find_depths(
    grid: Grid, vertices: Int3s, triangles: Int3s, count: int, winding: Ints, nearness: Ints, depths: Floats
) -> None:
    """From where the lattice's lines pierce the triangles. Those along x also tell what is inside."""
    for i in range(3 * count):
        # The line's axis comes last.
        corners, roll = triangles[i // 3], i % 3
        a, b, c = (
            _rolled(vertices[corners.x], roll),
            _rolled(vertices[corners.y], roll),
            _rolled(vertices[corners.z], roll),
        )
        low, high = (qd.min(a, b, c).xy + _UNIT - 1) >> _BITS, qd.max(a, b, c).xy >> _BITS
        for u in range(low.x, high.x + 1):
            for v in range(low.y, high.y + 1):
                p, q, r = a.xy - _UNIT * Int2(u, v), b.xy - _UNIT * Int2(u, v), c.xy - _UNIT * Int2(u, v)
                turns = Int3(_turn(q, r), _turn(r, p), _turn(p, q))
                if either(turns.min() > 0, turns.max() < 0):
                    height = (a.z + Vec3(turns).dot(Vec3(0, b.z - a.z, c.z - a.z)) / Vec3(turns).sum()) / _UNIT
                    above, back = qd.ceil(height, qd.i32), (3 - roll) % 3
                    if roll == 1:
                        qd.atomic_add(winding[point_at(grid, Int3(above, u, v))], qd.select(turns.x < 0, 1, -1))
                    slant = qd.max(qd.abs(Vec3(b - a).cross(Vec3(c - a)).normalized(1e-3).z), 0.4)
                    for layer in range(above - _BAND, above + _BAND):
                        along = qd.abs(layer - height)
                        near = qd.cast(_UNIT * (_BAND - along + (1.0 - slant) * qd.min(along, 1.0)), qd.i32)
                        qd.atomic_max(nearness[point_at(grid, _rolled(Int3(u, v, layer), back))], near)
    for line in range(4 * segment_count(grid)):
        first, last = row_span(grid, line >> 2)
        inside = 0
        for step in range(2 * first, 2 * last):
            point = POINTS * (step >> 1) + 2 * (line & 3) + (step & 1)
            inside += winding[point]
            depths[point] = qd.select(inside > 0, 1.0, -1.0) * (_BAND - nearness[point] / _UNIT) + 2.0 * SWELLING


@kernel
def _weigh_differences(grid: Grid, one: Floats, other: Floats, weights: Floats) -> None:
    """For each mesh, in _BINS of k: how much is lost there. Slivers between like surfaces count for little."""
    for point in range(POINTS * grid.size):
        a, b = one[point], other[point]
        if a * b < 0.0:
            lasting = qd.min(qd.cast(_BINS * qd.max(a, b) / qd.abs(a - b), qd.i32), _BINS - 1)
            qd.atomic_add(weights[qd.select(a > b, 0, _BINS) + lasting], qd.min(qd.abs(a - b), 1.0))


@kernel
def _blend(grid: Grid, one: Floats, other: Floats, wear: float, other_wear: float, values: Floats, wet: Floats) -> None:
    for cell in range(grid.size):
        most, highest = -1.0, qd.select(in_grid(grid, cell_of(grid, cell)), 1e3, -0.1)
        for point in range(POINTS * cell, POINTS * (cell + 1)):
            a, b = one[point], other[point]
            value = qd.min(qd.max(a, b) - qd.select(a > b, wear, other_wear) * qd.abs(a - b), highest)
            values[point], most = value, qd.max(most, value)
        wet[cell] = qd.select(both(most > 0.0, is_inner(grid, cell)), 1.0, 0.0)

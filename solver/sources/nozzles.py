"""The places from which a liquid inflow pours: a bundle of lines through each of its parts. All in grid space."""

import math
from dataclasses import dataclass

import numpy as np

from ..mesh import columns
from ..mesh.bodies import Body
from ..mesh.normals import fronts, sums
from ..mesh.topology import area_vectors
from ..scene.pieces import components

_SPACING = 0.5
_LINES_FOR_AREA = 160
_FEWEST_LINES = 12
_FEWEST_NOZZLES, _MOST_NOZZLES = 12, 1_000_000
# Steps of the plastic number's sequence, which spreads births in time evenly over any patch of nozzles.
_STAGGER = np.array([0.7548776662, 0.5698402910])


@dataclass(frozen=True)
class Nozzles:
    """Lines through an inflow, each given by the two points where it enters and leaves."""

    vertices: np.ndarray
    weights: np.ndarray
    """n×2×3 each: the triangles' vertices, and their weights."""
    area: np.ndarray
    """The cross-section that each stands for."""
    turn: np.ndarray
    """From 0 to 1: when it gives a particle, in the time in which each of its bundle gives one."""
    size: np.ndarray
    """The width of its part of the inflow."""
    front: np.ndarray
    """1 if it pours along its triangle's normal, -1 if against it, and 0 if along the line."""

    def of(self, chosen: np.ndarray) -> "Nozzles":
        return Nozzles(*(part[chosen] for part in vars(self).values()))


@dataclass(frozen=True)
class _Bundles:
    """The triangles, closed ones first, and the bundle of lines that goes through each."""

    triangles: np.ndarray
    closed: int
    bundle: np.ndarray
    front: np.ndarray
    frame: np.ndarray
    """For each bundle, three axes, of which the last runs along the lines."""
    size: np.ndarray


def find_nozzles(
    body: Body, phase: float, direction: np.ndarray, window: np.ndarray, *, along_normals: bool, share: float = 1.0
) -> Nozzles:
    """Nozzles along a direction, or along the normals of pieces that face one way, that can pour into a box (2×3).

    `share` is the share of a frame that they serve, and so of the care that their areas get.
    """
    vertices = body.at(phase)
    bundles = _bundles(body, phase, vertices, direction, along_normals=along_normals)
    bundle, count = bundles.bundle, len(bundles.frame)
    corners = vertices[bundles.triangles] @ bundles.frame[bundle].transpose(0, 2, 1)
    box = window[np.indices((2, 2, 2)).reshape(3, -1).T, np.arange(3)] @ bundles.frame.transpose(0, 2, 1)
    low, high = np.full((count, 2), np.inf), np.full((count, 2), -np.inf)
    np.minimum.at(low, bundle, corners.min(axis=1)[:, :2])
    np.maximum.at(high, bundle, corners.max(axis=1)[:, :2])
    low = np.maximum(low, box.min(axis=1)[:, :2])
    size = np.maximum(np.minimum(high, box.max(axis=1)[:, :2]) - low, 1e-6)
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    slant = np.where(bundles.front, np.linalg.norm(normals, axis=1) / np.maximum(np.abs(normals[:, 2]), 1e-30), 1.0)

    def pierced(lines: np.ndarray) -> tuple[np.ndarray, ...]:
        """For each nozzle its triangles, their weights, its area, its bundle and its place in the stagger."""
        local = corners.copy()
        local[:, :, :2] = (corners[:, :, :2] - low[bundle, None]) * (lines / size)[bundle, None] - 0.5
        triangle, weights, place = _chords(local, bundles, np.where((size > 1e-6).all(axis=1)[:, None], lines, 0))
        own = bundle[triangle[:, 0]]
        return triangle, weights, (size / lines).prod(axis=1)[own] * slant[triangle[:, 0]], own, place @ _STAGGER % 1

    fine = pierced(np.full((count, 2), max(round(_LINES_FOR_AREA * math.sqrt(share / count)), _FEWEST_LINES)))
    total = np.bincount(fine[3], fine[2], count)
    spacing = np.where(total > 0, np.minimum(_SPACING, np.sqrt(total / _FEWEST_NOZZLES)), np.inf)
    coarse = pierced(np.clip(np.rint(size / spacing[:, None]), 1, 8192).astype(int))
    missed = ~np.isin(fine[3], coarse[3])
    rows = [np.concatenate([some, others[missed]]) for some, others in zip(coarse, fine, strict=True)]
    order = np.lexsort((rows[4], rows[3]))
    triangle, weights, area, own, _ = (part[order[total[rows[3][order]] > 0]] for part in rows)
    members = np.bincount(own, minlength=count)
    return Nozzles(
        bundles.triangles[triangle],
        weights,
        area * total[own] / np.bincount(own, area, count)[own],
        (columns.runs(members)[1] + own * _STAGGER[0] % 1) / members[own],
        bundles.size[own],
        bundles.front[triangle[:, 0]],
    )


def surface_nozzles(body: Body, phase: float, window: np.ndarray) -> Nozzles:
    """Nozzles of equal area all over the faces that reach into a box (2×3). Each pours along its normal."""
    vertices, triangles = body.at(phase), body.surface
    corners = vertices[triangles]
    triangles = triangles[((corners.max(axis=1) >= window[0]) & (corners.min(axis=1) <= window[1])).all(axis=1)]
    areas, piece = np.linalg.norm(area_vectors(vertices, triangles), axis=1), body.shells.piece[triangles[:, 0]]
    total = float(areas.sum())
    count = min(max(math.ceil(total / _SPACING**2), _FEWEST_NOZZLES * len(np.unique(piece))), _MOST_NOZZLES) * (
        total > 0
    )
    # Each takes its share of the area in turn. Within a triangle they make a Fibonacci lattice.
    reached, order = (np.arange(count) + 0.5) * total / max(count, 1), np.arange(count)
    triangle = np.searchsorted(np.cumsum(areas), reached)
    depth = np.sqrt((1 - (np.cumsum(areas)[triangle] - reached) / areas[triangle]).clip(0, 1))
    across = order * (5**0.5 - 1) / 2 % 1
    weights = np.column_stack([1 - depth, depth * (1 - across), depth * across])
    return Nozzles(
        triangles[triangle, None].repeat(2, axis=1),
        weights[:, None].repeat(2, axis=1),
        np.full(count, total / max(count, 1)),
        order * _STAGGER[0] % 1,
        np.sqrt(np.bincount(piece, areas))[piece[triangle]],
        np.where(fronts(body, phase) < 0, -1.0, 1.0)[piece[triangle]],
    )


def _bundles(body: Body, phase: float, vertices: np.ndarray, direction: np.ndarray, *, along_normals: bool) -> _Bundles:
    """Pieces whose boxes overlap share a bundle, so that what they have in common counts once. One that pours along
    its normals has a bundle for each of its own axes, which turn with it."""
    shells = body.shells
    triangles, number = (
        np.vstack([shells.triangles, shells.sheets]),
        np.arange(len(shells.triangles) + len(shells.sheets)),
    )
    closed, real = number < len(shells.triangles), (number < shells.real) | (number >= len(shells.triangles))
    piece, vectors = shells.piece[triangles[:, 0]], area_vectors(vertices, triangles) * real[:, None]
    areas, group = np.linalg.norm(vectors, axis=1), _overlapping(*shells.boxes(vertices))
    area, normal = np.bincount(piece, areas), sums(piece, vectors, len(group))
    facing = fronts(body, phase) * along_normals
    faces = facing != 0
    faces &= ~np.isin(group, group[~faces])

    across = np.cross(direction, np.eye(3)[np.abs(direction).argmin()])
    frame, front = np.tile(_frames(direction[None], across[None]), (len(group), 1, 1)), np.zeros(len(group))
    if faces.any():
        edges = np.diff(vertices[triangles[:, [0, 1, 2, 0]]], axis=1)
        # The middle edge of half a rectangle is one of its sides.
        one = np.lexsort((areas < 1e-9, piece))[np.searchsorted(np.sort(piece), np.flatnonzero(faces))]
        side = edges[one, np.linalg.norm(edges[one], axis=2).argsort(axis=1)[:, 1]]
        frame[faces] = _frames(normal[faces], side)
        front[faces] = facing[faces]
    axis = np.where(faces[piece], np.abs(np.einsum("nkx,nx->nk", frame[piece], vectors)).argmax(axis=1), 2)
    owner = np.where(faces, np.arange(len(group)), group)
    size = np.sqrt(np.bincount(owner, np.where(faces, area, area / 6)))

    solid = closed & ~faces[piece]
    kept = np.concatenate([number[solid], number[real & ~solid]])
    keys, bundle = np.unique((3 * owner[piece] + axis)[kept], return_inverse=True)
    turned = frame[keys[:, None] // 3, (keys[:, None] + 1 + np.arange(3)) % 3]
    return _Bundles(triangles[kept], int(solid.sum()), bundle, front[piece[kept]], turned, size[keys // 3])


def _frames(along: np.ndarray, roughly_across: np.ndarray) -> np.ndarray:
    second = np.cross(along, roughly_across)
    axes = np.stack([np.cross(second, along), second, along], axis=1)
    return axes / np.maximum(np.linalg.norm(axes, axis=2, keepdims=True), 1e-300)


def _overlapping(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """For each box, the first of those that are linked to it by overlaps."""
    axis = np.ptp(low, axis=0).argmax()
    order = np.argsort(low[:, axis])
    place, step = columns.runs(np.searchsorted(low[order, axis], high[order, axis] + 0.1) - np.arange(len(order)) - 1)
    one, other = order[place], order[place + 1 + step]
    meet = ((low[one] < high[other] + 0.1) & (low[other] < high[one] + 0.1)).all(axis=1)
    return components(len(low), one[meet], other[meet])


def _chords(corners: np.ndarray, bundles: _Bundles, lines: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The triangles and weights of both ends of each stretch of a line inside the body, and the line's place."""
    limits = lines[bundles.bundle]
    found = columns.pierce(corners.reshape(-1, 3), np.arange(corners.size // 3).reshape(-1, 3), limits)
    line, closed = bundles.bundle[found.triangle] << 32 | found.column, found.triangle < bundles.closed
    enter, leave = columns.stretches(found, np.where(closed, line, -1 - np.arange(len(line)))).T
    fresh = enter != np.roll(leave, 1)
    # A sheet in front of or behind a solid part, such as an eye in a head, adds nothing to the cross-section.
    # Nor does one that lies on another, as the faces of a cube scaled flat do.
    order = np.lexsort((found.height, line))
    order = order[~np.isin(line[order], line[closed])]
    alone = order[(np.diff(line[order], prepend=-1) != 0) | (np.diff(found.height[order], prepend=0) > 0.1)]
    ends = np.column_stack([np.append(enter[fresh], alone), np.append(leave[np.roll(fresh, -1)], alone)])
    place = np.divmod(found.column[ends[:, 0]], limits[:, 1].max(initial=1))
    return found.triangle[ends], found.weights[ends], np.column_stack(place)

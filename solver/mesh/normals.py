"""Which way the pieces of a body face, as the artist sees them."""

import numpy as np

from .bodies import Body
from .topology import area_vectors

# A piece faces one way if its faces' mean normal is so long: a sheet, and an open shell. A hemisphere has 0.5.
_FACING_SHEET = 0.01
_FACING_SHELL = 0.6


def sums(owner: np.ndarray, vectors: np.ndarray, count: int) -> np.ndarray:
    return np.column_stack([np.bincount(owner, part, count) for part in vectors.T])


def fronts(body: Body, phase: float) -> np.ndarray:
    """For each piece: 1 if it faces along its triangles' normals, -1 if against them, and 0 if it faces all round."""
    shells, triangles = body.shells, body.surface
    count, piece, vectors = (
        shells.piece.max() + 1,
        shells.piece[triangles[:, 0]],
        area_vectors(body.at(phase), triangles),
    )
    area, normal = np.bincount(piece, np.linalg.norm(vectors, axis=1), count), sums(piece, vectors, count)
    least = np.where(np.bincount(shells.piece[shells.triangles[:, 0]], minlength=count), _FACING_SHELL, _FACING_SHEET)
    sign = np.where((_seen_normals(body, phase) * normal).sum(axis=1) < 0, -1, 1)
    return sign * (np.linalg.norm(normal, axis=1) > least * area)


def vertex_normals(body: Body, phase: float) -> np.ndarray:
    """1 long, and towards the front of a piece that has one. Else outwards."""
    triangles = body.surface
    total = sums(triangles.ravel(), area_vectors(body.at(phase), triangles).repeat(3, axis=0), len(body.kept))
    sign = np.where(fronts(body, phase) < 0, -1, 1)[body.shells.piece, None]
    return sign * total / np.maximum(np.linalg.norm(total, axis=1, keepdims=True), 1e-30)


def _seen_normals(body: Body, phase: float) -> np.ndarray:
    """For each piece, the sum of the normals that the artist sees, whichever way its faces have been turned here."""
    mesh, piece = body.mesh, np.full(len(body.merged), -1)
    piece[body.kept] = body.shells.piece
    total = sums(
        piece[body.merged[mesh.triangles[:, 0]]] + 1, area_vectors(mesh.at(phase), mesh.triangles), piece.max() + 2
    )
    # Mirroring turns the order of a face's vertices round, but not its normal.
    return total[1:] * (np.sign(np.linalg.det(mesh.matrices[0])) or 1.0)

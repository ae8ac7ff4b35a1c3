"""An object's mesh made ready for a solver, and kept for as long as it fits the object."""

from dataclasses import dataclass, replace

import numpy as np

from ..scene.motion import MovingMesh
from ..scene.polygons import proper
from . import columns
from .mending import mended
from .topology import Shells, area_vectors, cluster, distinct, find_shells, weld

# In cells. Finer detail is lost on the grid anyway, and every triangle slows the particles beside it.
_DETAIL = 0.6
_FEW_TRIANGLES = 4000
_SAMPLES_ACROSS, _POINTS_ACROSS = 24, 48


@dataclass(frozen=True)
class Body:
    """Clean triangles that follow a mesh in grid space."""

    mesh: MovingMesh
    shells: Shells
    kept: np.ndarray
    """The mesh's vertices that the triangles here are numbered by."""
    merged: np.ndarray
    """For each vertex of the mesh, the one that stands for it."""
    slack: float
    """How far a vertex may stray from the one that stands for it."""

    def at(self, phase: float) -> np.ndarray:
        return self.mesh.at(phase, self.kept)

    @property
    def born(self) -> np.ndarray:
        """For each vertex, whether its piece was not there in the frame before."""
        return np.zeros(len(self.kept), bool) if self.mesh.born is None else self.mesh.born[self.kept]

    @property
    def surface(self) -> np.ndarray:
        """The triangles without caps."""
        return np.vstack([self.shells.triangles[: self.shells.real], self.shells.sheets])

    def unchanged_from(self, other: "Body | None") -> bool:
        """Whether this body rests throughout where `other` rested."""
        if other is self:
            return self.mesh.still
        return other is not None and self.shells is other.shells and other.mesh.still and self.mesh.rests_as(other.mesh)


def prepare(mesh: MovingMesh, previous: Body | None, *, is_collider: bool, solid: bool = False) -> Body:
    """Clean a mesh, unless what was found for the frame before still holds.

    A collider is simplified to what the grid can tell, and its holes stay open unless it is meant to be `solid`.
    Those of other objects are capped.
    """
    if previous is not None and _still_fits(previous, mesh):
        return replace(previous, mesh=mesh)
    poses = [mesh.at(0.0)] if mesh.still else [mesh.at(0.0), mesh.at(1.0)]
    merged = weld(poses, mesh.triangles)
    vertices = max(poses, key=lambda pose: float(np.ptp(pose, axis=0).max()) if len(pose) else 0.0)
    shells = find_shells(vertices, distinct(merged[mesh.triangles]), cap_holes=not is_collider)
    if solid:
        shells = mended(vertices, shells, up=mesh.matrices[0][:3, 2])
    slack = 0.01
    if is_collider and len(mesh.triangles) > _FEW_TRIANGLES:
        coarse = cluster(vertices, merged[mesh.triangles], _DETAIL)
        if 3 * proper(coarse[merged[mesh.triangles]]).sum() < 2 * len(mesh.triangles):
            merged, shells, slack = coarse[merged], _renumbered(shells, coarse), 4 * _DETAIL
    kept = np.unique(np.concatenate([shells.triangles.ravel(), shells.sheets.ravel()]))
    numbers = np.zeros(len(vertices), np.int32)
    numbers[kept] = np.arange(len(kept))
    return Body(mesh, _renumbered(shells, numbers), kept, merged, slack)


def _still_fits(body: Body, mesh: MovingMesh) -> bool:
    if mesh.triangles is not body.mesh.triangles or len(mesh.vertices[0]) != len(body.merged):
        return False
    before, after = body.mesh.matrices[-1][:3, :3], mesh.matrices[-1][:3, :3]
    if mesh.vertices[-1] is body.mesh.vertices[-1] and np.allclose(before.T @ before, after.T @ after, atol=1e-4):
        return True
    end = mesh.at(1.0)
    mirrored = np.linalg.det(before) * np.linalg.det(after) < 0
    return not mirrored and bool(np.abs(end - end[body.merged]).max(initial=0) <= body.slack)


def _renumbered(shells: Shells, numbers: np.ndarray) -> Shells:
    triangles, sheets = numbers[shells.triangles], numbers[shells.sheets]
    kept = proper(triangles)
    return Shells(triangles[kept], shells.shell[kept], int(kept[: shells.real].sum()), sheets[proper(sheets)])


def volume(body: Body) -> float:
    """What the body's shells enclose at the start of the frame; overlaps count twice."""
    vertices, triangles = body.at(0.0), body.shells.triangles
    return float(np.vdot(area_vectors(vertices, triangles), vertices[triangles[:, 0]]) / 3)


@dataclass(frozen=True)
class Samples:
    """The points of a small lattice that lie in a body."""

    origin: np.ndarray
    spacing: np.ndarray
    marked: np.ndarray


def sample(body: Body, extent: np.ndarray) -> Samples | None:
    """Points spread over the part of a body that is in the domain, or None if no part is."""
    vertices = body.at(0.0)
    if not len(vertices):
        return None
    # A sheet that lies in a wall of the domain is in the domain.
    low, high = np.maximum(vertices.min(axis=0), -0.01), np.minimum(vertices.max(axis=0), extent + 0.01)
    if (low > high).any():
        return None
    spacing = np.maximum(high - low, 1e-4) / _SAMPLES_ACROSS
    origin, shape = (low + high - spacing * (_SAMPLES_ACROSS - 1)) / 2, np.full(3, _SAMPLES_ACROSS)
    local = (vertices - origin) / spacing
    marked = columns.inside(local, body.shells.triangles, shape)
    marked |= columns.near_surface(local, body.shells.sheets if marked.any() else body.surface, shape, 1)
    return Samples(origin, spacing, marked) if marked.any() else None


def enclosed_shares(body: Body, samples: Samples) -> np.ndarray:
    """For each of the body's closed triangles, the share of the samples that its shell encloses."""
    shape = np.array(samples.marked.shape)
    piercings = columns.pierce((body.at(0.0) - samples.origin) / samples.spacing, body.shells.triangles, shape)
    stacks = np.pad(samples.marked.reshape(-1, shape[2]), ((0, 0), (0, 1)))
    above = np.cumsum(stacks[:, ::-1], axis=1)[:, ::-1]
    counted = piercings.entering * above[piercings.column, columns.first_above(piercings, shape[2])]
    shell = body.shells.shell
    return np.bincount(shell[piercings.triangle], counted, shell.max(initial=0) + 1)[shell] / samples.marked.sum()


def points_inside(vertices: np.ndarray, triangles: np.ndarray) -> tuple[np.ndarray, float]:
    """Points that fill a mesh evenly, with its holes closed as those of a boat's hull must be; and its volume."""
    low, spacing = vertices.min(axis=0), np.maximum(np.ptp(vertices, axis=0), 1e-6) / _POINTS_ACROSS
    closed = find_shells(vertices, triangles, cap_holes=True).triangles
    points = np.argwhere(columns.inside((vertices - low) / spacing - 0.5, closed, np.full(3, _POINTS_ACROSS)))
    return np.random.RandomState(0).permutation(low + (points + 0.5) * spacing), len(points) * float(spacing.prod())

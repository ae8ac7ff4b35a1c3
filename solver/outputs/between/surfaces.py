"""Liquid between two frames.

Both meshes are carried to the moment by their velocity, and then part of the way to each other's surface. If they are
alike, the nearer frame's is shown, and drops that only one has grow or shrink. Halfway, where one mesh gives way to the
other, the two lie on each other. A mesh cannot tear or join, though, so a splash gets a new one (implicit.py).
"""

from dataclasses import dataclass, replace

import numpy as np

from ...mesh.normals import sums
from ...scene.frames import Points
from ...scene.motion import transform
from ...scene.pieces import pieces_of
from ...scene.space import Space
from . import implicit
from .gaps import Gaps, Target, normals_of
from .points import joined, some
from .ways import evened, freedom

# A piece with more vertices than this, and than that share of all, is no drop.
_DROP, _DROP_SHARE = 200, 0.02
# Two frames are unlike if over this share of their vertices, drops aside, has nothing in the other.
_UNLIKE, _SAMPLES = 0.005, 20_000
# In cells: how far a new vertex may be moved to the frames' surfaces.
_FIT = 0.25


class Frame:
    """A frame's surface in grid space, of a bake whose frames are so many `seconds` apart."""

    def __init__(self, points: Points, seconds: float, space: Space) -> None:
        assert points.triangles is not None
        self.points, self.triangles = points, points.triangles
        self.positions = transform(space.to_grid, points.positions).astype(np.float32)
        self.ways = evened((seconds * space.vectors_to_grid(points.velocities)).astype(np.float32), self.triangles)
        self.piece = pieces_of(len(self.positions), self.triangles)
        self.is_drop = np.bincount(self.piece) < max(_DROP, _DROP_SHARE * len(self.piece))

    def along(self, ways: np.ndarray | float) -> Target:
        return Target((self.positions + ways).astype(np.float32), self.triangles)


@dataclass(frozen=True)
class _Carried:
    """A frame at a moment."""

    frame: Frame
    share: float
    surface: Target
    gaps: Gaps
    """To the other frame."""

    @property
    def positions(self) -> np.ndarray:
        """On the way to the other frame's surface."""
        return self.surface.positions + (1 - self.share) * self.gaps.lengths[:, None] * self.surface.normals


class Pair:
    """Two frames. Unless they `follow` each other, one fades into the other where they stand."""

    def __init__(self, first: Frame, second: Frame, space: Space, *, follow: bool) -> None:
        self._frames, self._space = (first, second), space
        self._ways = [follow * first.ways, follow * -second.ways]
        self._have_liquid = bool(len(first.triangles) and len(second.triangles))
        if follow and self._have_liquid:
            still = [frame.along(0) for frame in self._frames]
            halfway = [frame.along(ways / 2) for frame, ways in zip(self._frames, self._ways, strict=True)]
            for own, frame in enumerate(self._frames):
                free = freedom(still[own], frame.triangles, self._ways[own], still[1 - own], halfway[1 - own])
                self._ways[own] = free[:, None].astype(np.float32) * self._ways[own]
        self.are_unlike = self._have_liquid and self._unlikeness() > _UNLIKE

    def at(self, share: float, speed: float) -> Points:
        """That share of the way to the second, in world space. Velocities are multiplied by the `speed`."""
        if self.are_unlike:
            found = _remeshed(self._space, *self._carried(share))
        elif self._have_liquid and share:
            found = _morphed(*self._carried(share))
        else:
            frame, ways = self._frames[share >= 0.5], self._ways[share >= 0.5]
            found = replace(frame.points, positions=frame.positions + min(share, 1 - share) * ways)
        positions = transform(self._space.to_world, found.positions)
        return replace(found, positions=positions, velocities=np.float32(speed) * found.velocities)

    def _carried(self, share: float) -> list[_Carried]:
        """The nearer frame first."""
        shares, surfaces = (1 - share, share), self._surfaces(share)
        return [
            _Carried(
                self._frames[own], shares[own], surface, surfaces[1 - own].gaps_from(surface.positions, surface.normals)
            )
            for own, surface in enumerate(surfaces)
        ][:: 1 if share < 0.5 else -1]

    def _surfaces(self, share: float) -> tuple[Target, Target]:
        return self._frames[0].along(share * self._ways[0]), self._frames[1].along((1 - share) * self._ways[1])

    def _unlikeness(self) -> float:
        surfaces, shares = self._surfaces(0.5), []
        for frame, own, other in zip(self._frames, surfaces, surfaces[::-1], strict=True):
            sampled = slice(None, None, 1 + len(frame.piece) // _SAMPLES)
            is_found = other.gaps_from(own.positions[sampled], own.normals[sampled]).is_found
            shares.append(float(np.mean(~is_found & ~frame.is_drop[frame.piece[sampled]])))
        return max(shares)


def _morphed(near: _Carried, far: _Carried) -> Points:
    shown, _ = _with_lone_drops_scaled(near)
    return joined(shown, some(*_with_lone_drops_scaled(far)))


def _with_lone_drops_scaled(one: _Carried) -> tuple[Points, np.ndarray]:
    """To the frame's share of their volume. Also returns which vertices are theirs."""
    piece, positions = one.frame.piece, one.positions
    sizes = np.bincount(piece)
    is_lone = ((np.bincount(piece, one.gaps.is_found) < 0.3 * sizes) & one.frame.is_drop)[piece]
    centres = (sums(piece, positions, len(sizes)) / sizes[:, None])[piece]
    scaled = centres + np.cbrt(one.share) * (positions - centres)
    return replace(one.frame.points, positions=np.where(is_lone[:, None], scaled, positions)), is_lone


def _remeshed(space: Space, near: _Carried, far: _Carried) -> Points:
    """Where both frames have a surface the new one is fitted to theirs, since the lattice would make it shimmer."""
    first, second = ((one.positions.clip(0, space.extent), one.frame.triangles) for one in (near, far))
    positions, triangles = implicit.shell_of(mesh := implicit.blended(first, second, far.share, space))
    normals = normals_of(positions, triangles)
    own, other = (one.surface.gaps_from(positions, normals) for one in (near, far))
    is_fitted = own.is_found & (other.is_found | (far.share == 0))
    lengths = np.where(is_fitted, near.share * own.lengths + far.share * other.lengths, -implicit.SWELLING)
    shifts = lengths.clip(-implicit.SWELLING - _FIT, _FIT)[:, None] * normals
    positions = implicit.finished(mesh, positions, shifts, np.where(is_fitted, 0.15, 0.5), space)

    # A vertex with nothing near it takes the values of the one before, which lies close by.
    has_own, has_other = own.nearest >= 0, other.nearest >= 0
    source = np.maximum.accumulate(np.where(has_own | has_other, np.arange(len(positions)), 0))
    share = np.where(has_own, far.share * has_other, 1).astype(np.float32)[source]
    mine, theirs, one, another = own.nearest[source], other.nearest[source], near.frame.points, far.frame.points
    velocities = (1 - share[:, None]) * one.velocities[mine] + share[:, None] * another.velocities[theirs]
    named = {
        name: (1 - share) * values[mine] + share * another.attributes[name][theirs]
        if name in another.attributes
        else values[mine]
        for name, values in one.attributes.items()
    }
    return Points(positions, velocities, triangles, named)

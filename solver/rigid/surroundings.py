"""The walls round a rigid body's probes, and the contacts that they make. No kernels."""

from typing import NamedTuple

import numpy as np

from ..grid.layout import Grid
from ..scene.tank import Tank
from . import buoyancy, contacts
from .body import RigidBody
from .contacts import WALL, Contacts
from .probe import Findings

# The share of a body's surface that counts as a broad side.
_BROAD = 0.25
# In cells.
_BESIDE = 1.5


class Wall(NamedTuple):
    """Over a body's probes."""

    gap: np.ndarray
    normal: np.ndarray
    velocity: np.ndarray
    owner: np.ndarray


class Others(NamedTuple):
    """The bodies that one may touch."""

    body_of: np.ndarray
    """For each collider its body, or WALL. So is the last, which stands for the domain's sides."""
    centres: np.ndarray


def walls_round(
    body: RigidBody, found: Findings, grid: Grid, gravity: np.ndarray, dt: float, tank: Tank | None
) -> list[Wall]:
    """The nearest collider, and each closed side of the domain. Under a tank's floor that is the sea's bed."""
    points, walls = body.centre + body.arms, [Wall(found.gap, found.normal, found.travel / dt, found.owner)]
    for side in range(6):
        normal = np.eye(3)[side // 2] * (1 - 2 * (side % 2))
        gaps = (points - side % 2 * grid.extent) @ normal
        if tank and tank.is_sea[side]:
            if not normal[2]:
                continue
            gaps += tank.depth - tank.level
        # A body may start partly outside, as one that is dropped in from above does.
        if not grid.open_sides >> side & 1 and (gaps.min() > -0.5 or gravity @ normal < 0):
            walls.append(Wall(gaps, np.broadcast_to(normal, points.shape), 0 * points, np.full(len(points), -1)))
    return walls


def least_gaps(walls: list[Wall]) -> np.ndarray:
    """For each probe."""
    return np.min([wall.gap for wall in walls], axis=0)


def faces_wall(body: RigidBody, walls: list[Wall]) -> np.ndarray:
    """For each probe: whether it looks at a wall across a gap that may have no liquid in it yet."""
    normals = body.normals @ body.turn.T
    near = [(wall.gap < buoyancy.WIDEST_VOID) & (np.sum(wall.normal * normals, axis=1) < -0.3) for wall in walls]
    return np.any(near, axis=0)


def is_walled(walls: list[Wall], directions: np.ndarray) -> np.ndarray:
    """For each direction: whether a wall is so near that the body's column of that side may be behind it."""
    normals = np.vstack([wall.normal[wall.gap < _BESIDE] for wall in walls])
    return np.any(normals @ directions.T < -0.1, axis=0)


def is_seen(body: RigidBody, grid: Grid) -> bool:
    """See `RigidBody.is_seen`."""
    points = body.centre + body.arms
    is_inside = points.min() > -contacts.SKIN and (points < grid.extent + contacts.SKIN).all()
    return bool(body.is_solid and is_inside and buoyancy.smallness(body) < 1)


def exposure(body: RigidBody, walls: list[Wall]) -> float:
    """See `RigidBody.exposure`."""
    hidden = body.areas @ buoyancy.grounding(least_gaps(walls)) / body.areas.sum()
    return float(np.clip(2 - 2 * hidden / _BROAD, 0, 1))


def touches(
    body: RigidBody, walls: list[Wall], others: Others, gravity: np.ndarray, dt: float, cushioned: float
) -> Contacts:
    """The contacts that a body may have within dt. Particles under it bear the impulse `cushioned`."""
    reach = min((buoyancy.CUSHION if cushioned else buoyancy.NARROWEST) + body.top_speed * dt, buoyancy.WIDEST_VOID)
    gap, normal, velocity, owner, arm = (
        np.concatenate([part[wall.gap < reach] for wall, part in zip(walls, column, strict=True)])
        for column in (*zip(*walls, strict=True), [body.arms] * len(walls))
    )
    other = others.body_of[owner]
    bodies = np.column_stack([np.full(len(gap), others.body_of[body.rest.number]), other])
    arms = np.stack([arm, body.centre + arm - others.centres[other]], axis=1)
    wanted = velocity * (other == WALL)[:, None] + contacts.least_speed(gap, dt)[:, None] * normal
    friction, overlap = body.rest.friction * buoyancy.grip(body, normal, gravity), np.maximum(contacts.SKIN - gap, 0)
    bears = (gap < buoyancy.CUSHION) & (normal @ gravity < -buoyancy.STEEP * np.linalg.norm(gravity))
    shares = bears / max(bears.sum(), 1)
    return Contacts(bodies, arms, normal, wanted, friction, overlap, cushioned * shares)

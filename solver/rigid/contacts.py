"""Rigid bodies resting on walls and on each other: impulses with Coulomb friction, by accelerated projected gradients.

A contact is speculative: it lets a point close its gap within the substep, and no more. Nothing bounces. No kernels.
"""

from dataclasses import dataclass, replace

import numpy as np

SKIN = 0.04
"""The gap in cells at which bodies rest."""
_ITERATIONS = 60
# The share of an overlap that a substep undoes, and the most cells.
_RECOVERY, _MOST_RECOVERY = 0.3, 0.1


@dataclass(frozen=True)
class Contacts:
    rows: np.ndarray
    """Contacts × 3 × all twists: the speed along the normal and two tangents."""
    wanted: np.ndarray
    """Contacts × 3: the wall's own speeds, and along the normal what the gap allows."""
    friction: np.ndarray
    overlap: np.ndarray
    """How far each point is short of the SKIN."""


def frames(normals: np.ndarray) -> np.ndarray:
    """Each normal, and two tangents."""
    tangents = np.cross(normals, np.eye(3)[np.abs(normals).argmin(axis=1)])
    tangents /= np.linalg.norm(tangents, axis=1, keepdims=True)
    return np.stack([normals, tangents, np.cross(normals, tangents)], axis=1)


def least_speed(gaps: np.ndarray, dt: float) -> np.ndarray:
    return np.minimum(SKIN - gaps, 0.0) / dt


def recovery(contacts: Contacts, mobility: np.ndarray, twists: np.ndarray, dt: float) -> np.ndarray:
    """What the twists gain for this substep alone, to undo overlaps. If they kept it, bodies would be thrown."""
    wanted = contacts.wanted.copy()
    wanted[:, 0] += np.minimum(_RECOVERY * contacts.overlap, _MOST_RECOVERY) / dt
    return resolve(replace(contacts, wanted=wanted, friction=0 * contacts.friction), mobility, twists)


def resolve(contacts: Contacts, mobility: np.ndarray, twists: np.ndarray) -> np.ndarray:
    """How the twists change. `mobility` is the inverse of all the inertias."""
    # Contacts that the free motion hardly closes would only slow the iteration, until an impulse does close them.
    chosen, change = np.zeros(len(contacts.rows), bool), np.zeros_like(twists)
    for _ in range(3):
        closing = contacts.rows[:, 0] @ (twists + change) - contacts.wanted[:, 0] < -1e-6
        if not (closing & ~chosen).any():
            break
        chosen |= closing
        change = _solve(contacts.rows[chosen], contacts.wanted[chosen], contacts.friction[chosen], mobility, twists)
    return change


def _solve(
    rows: np.ndarray, wanted: np.ndarray, friction: np.ndarray, mobility: np.ndarray, twists: np.ndarray
) -> np.ndarray:
    flat = rows.reshape(-1, len(twists))
    response = flat @ mobility
    scale = np.repeat(1 / np.sum(flat * response, axis=1).reshape(-1, 3).mean(axis=1), 3)
    steps = (scale / np.abs(np.linalg.eigvals(response.T @ (scale[:, None] * flat))).max()).reshape(-1, 3)
    lacking = wanted - rows @ twists
    impulses = ahead = np.zeros(wanted.shape)
    for iteration in range(_ITERATIONS):
        moved = ahead + steps * (lacking - (flat @ (ahead.ravel() @ response)).reshape(-1, 3))
        moved[:, 0] = np.maximum(moved[:, 0], 0)
        moved[:, 1:] *= np.minimum(friction * moved[:, 0] / (np.hypot(moved[:, 1], moved[:, 2]) + 1e-30), 1)[:, None]
        impulses, ahead = moved, moved + iteration / (iteration + 3) * (moved - impulses)
    return impulses.ravel() @ response

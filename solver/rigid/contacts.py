"""Rigid bodies resting on walls and on each other: impulses with Coulomb friction, by accelerated projected gradients.

A contact is speculative: it lets a point close its gap within the substep, and no more. Nothing bounces. No kernels.
"""

from dataclasses import dataclass, replace

import numpy as np

SKIN = 0.04
"""The gap in cells at which bodies rest."""
_ROUNDS, _ITERATIONS = 8, 30
# The share of the fastest closing speed that may be left.
_TOLERANCE = 1e-3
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
    cushioned: np.ndarray
    """The impulse along the normal that particles in the gap bear. It counts for friction."""


def frames(normals: np.ndarray) -> np.ndarray:
    """Each normal, and two tangents."""
    tangents = np.cross(normals, np.eye(3)[np.abs(normals).argmin(axis=1)])
    tangents /= np.linalg.norm(tangents, axis=1, keepdims=True)
    return np.stack([normals, tangents, np.cross(normals, tangents)], axis=1)


def least_speed(gaps: np.ndarray, dt: float) -> np.ndarray:
    return np.minimum(SKIN - gaps, 0.0) / dt


def recovery(contacts: Contacts, mobility: np.ndarray, twists: np.ndarray, dt: float) -> np.ndarray:
    """What the twists gain for this substep alone, to undo overlaps. If they kept it, bodies would be thrown."""
    wanted = np.minimum(contacts.wanted - contacts.rows @ twists, 0.0)
    wanted[:, 0] += np.minimum(_RECOVERY * contacts.overlap, _MOST_RECOVERY) / dt
    return resolve(replace(contacts, wanted=wanted, friction=0 * contacts.friction), mobility, 0 * twists)


def resolve(contacts: Contacts, mobility: np.ndarray, twists: np.ndarray) -> np.ndarray:
    """How the twists change. `mobility` is the inverse of all the inertias."""
    lacking = contacts.wanted - contacts.rows @ twists
    impulses, change = np.zeros(lacking.shape), np.zeros_like(twists)
    tolerance = max(_TOLERANCE * lacking[:, 0].max(initial=0.0), 1e-4)
    rubbing = contacts.cushioned * contacts.friction > 0
    for first in np.arange(_ROUNDS) == 0:
        closing = lacking[:, 0] - contacts.rows[:, 0] @ change
        is_met = np.where(impulses[:, 0] > 0, np.abs(closing), closing).max(initial=0.0) < tolerance
        if is_met and not (first and rubbing.any()):
            break
        # Contacts that bear nothing and hardly close would only slow the iteration. Most of a ball's are such.
        chosen = rubbing | (impulses[:, 0] > 0) | (closing > (0.9 * closing.max() if first else tolerance))
        some = Contacts(*(column[chosen] for column in vars(contacts).values()))
        impulses[chosen], change = _solve(some, lacking[chosen], mobility, impulses[chosen])
    return change


def _solve(
    contacts: Contacts, lacking: np.ndarray, mobility: np.ndarray, impulses: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Better impulses, and the change of the twists that they make."""
    flat = contacts.rows.reshape(-1, len(mobility))
    response = flat @ mobility
    scale = np.repeat(1 / np.sum(flat * response, axis=1).reshape(-1, 3).mean(axis=1), 3)
    steps = (scale / np.abs(np.linalg.eigvals(response.T @ (scale[:, None] * flat))).max()).reshape(-1, 3)
    ahead = impulses
    for iteration in range(_ITERATIONS):
        moved = ahead + steps * (lacking - (flat @ (ahead.ravel() @ response)).reshape(-1, 3))
        moved[:, 0] = np.maximum(moved[:, 0], 0)
        grip = contacts.friction * (moved[:, 0] + contacts.cushioned)
        moved[:, 1:] *= np.minimum(grip / (np.hypot(moved[:, 1], moved[:, 2]) + 1e-30), 1)[:, None]
        impulses, ahead = moved, moved + iteration / (iteration + 3) * (moved - impulses)
    return impulses, impulses.ravel() @ response

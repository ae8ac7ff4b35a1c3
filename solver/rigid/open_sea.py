"""Bodies at and beyond the sides of a sea's tank, where there is no pressure to hold them up. No kernels.

Each wet part is lifted by its own volume, dragged along with the sea, and moves as much water again (Morison 1950).
"""

import numpy as np

from ..scene.tank import Tank
from .body import RigidBody, velocity_rows

_POINTS = 500
# In cells: the distance from a side within which the open sea takes a body over.
_HANDOVER = 1.5
# Over the body's height: the depth within which a point gets wet.
_BLUR = 0.15
# The drag by which waves carry a bob off, over √(g / height); and the form drag.
_RADIATION, _FORM_DRAG = 1.0, 0.5


def share_of(body: RigidBody, tank: Tank) -> float:
    """From 0 for a body that is well inside the tank, to 1 for one that reaches through a side."""
    points = body.centre + body.arms
    gaps = np.column_stack([points.min(axis=0), tank.space.extent - points.max(axis=0)]).ravel()
    return float(np.clip(1 - gaps[tank.is_sea].min(initial=_HANDOVER) / _HANDOVER, 0, 1))


def floating(body: RigidBody, tank: Tank, time: float, dt: float) -> tuple[np.ndarray, np.ndarray]:
    """An inertia and an impulse, whose ratio is the change of the twist. It is implicit, so no body is too light."""
    arms = (body.inside[:_POINTS] - body.inside[:_POINTS].mean(axis=0)) @ body.turn.T
    rows, volume, height = velocity_rows(arms), body.volume / len(arms), float(np.ptp(arms[:, 2])) + 1e-6
    depths, flow = tank.water_at(body.centre + arms, time)
    wet, slip = np.clip(0.5 + depths / (_BLUR * height), 0, 1), flow - rows @ body.twist
    if body.rest.course is not None:
        slip[:, :2] = 0
    rate = _RADIATION * np.sqrt(tank.gravity / height) + _FORM_DRAG * np.linalg.norm(slip, axis=1) / height
    stiffness = dt * tank.gravity * np.outer((wet > 0) & (wet < 1), [0, 0, 1]) / (_BLUR * height)
    grip = (wet * rate)[:, None] + stiffness
    lift = tank.gravity * volume * wet @ rows[:, 2]
    lift[2], lift[3:] = lift[2] - tank.gravity * body.mass, body.leverage @ lift[3:]
    impulse = dt * (lift + volume * np.einsum("nkj,nk->j", rows, grip * slip))
    return body.inertia + volume * np.einsum("nki,nk,nkj->ij", rows, wet[:, None] + dt * grip, rows), impulse

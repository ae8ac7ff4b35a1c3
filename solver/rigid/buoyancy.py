"""Archimedes' lift, where the liquid's pressure cannot give it. No kernels.

That is so for a body so small that it slips between the pressure's unknowns; for one that SPH's particles have jammed,
since under pressure they resist shear a little, as sand does; and for one with a *hidden* patch, which is dry because
it lies close to a wall. Real liquid seeps in there. Particles do not, so the depth would press the body onto the wall.
"""

from dataclasses import dataclass

import numpy as np

from .body import RigidBody
from .probe import Findings

# In cells.
NARROWEST = 0.6
"""No liquid gets into a narrower gap."""
CUSHION = 0.75
"""The thickest that a single layer of SPH's particles is."""
WIDEST_VOID = 2.5
"""Liquid has filled a gap by the time that it is so wide."""
_SMALLEST_VOLUME, _STEP, _MARGIN = 12.0, 0.5, 1.5
_COLUMNS = 16
_SHARES = (np.arange(_COLUMNS) + 0.5) / _COLUMNS
_FORM_DRAG = 1.0
_LITTLE_AIR = 0.1
# The most that a steep wall's normal points up; and, over the full lift, the load at which it has no grip left.
STEEP, _SLIPPERY_LOAD = 0.3, 0.2


@dataclass(frozen=True)
class Level:
    height: float
    """Of the liquid round a body, over the body's centre."""
    rise: float
    """That liquid's speed upwards."""
    lowest: float
    """The height on its shallowest side."""
    flooded: float = 0.0
    """The share of the body's volume that holds liquid, and so displaces none."""


def smallness(body: RigidBody) -> float:
    """From 0 for a body that the pressure solve sees, to 1 for one that it misses."""
    return float(np.clip(2 - 2 * body.volume / _SMALLEST_VOLUME, 0, 1))


def grounding(gaps: np.ndarray) -> np.ndarray:
    """From 0 for a point that liquid surrounds, to 1 for one that lies against a wall."""
    return np.clip(2 - 2 * gaps / NARROWEST, 0, 1)


def hidden_underside(body: RigidBody, hidden: np.ndarray, up: np.ndarray) -> float:
    """From 0 to 1 for a body whose underside is half hidden. `hidden` is each probe's share."""
    underside = body.areas * np.maximum(-body.along(body.normals, up), 0)
    return min(2 * float(underside @ hidden) / max(underside.sum(), 1e-9), 1.0)


def sealing(body: RigidBody, level: Level, up: np.ndarray) -> float:
    """From 0 if air can get under the body from one side, to 1 if liquid stands half a cell over its keel all round."""
    return float(np.clip((level.lowest - body.along(body.probes, up).min()) / _STEP, 0, 1))


def grip(body: RigidBody, normals: np.ndarray, gravity: np.ndarray) -> np.ndarray:
    """The share of its friction that each contact keeps, given the walls' normals.

    Real liquid seeps in behind a body. Here it does not, and so presses the body against the wall with the whole weight
    of its depth. That load must not hold the body, so a steep wall that bears it is slippery.
    """
    if not (strength := float(np.linalg.norm(gravity))):
        return np.ones(len(normals))
    upright = -normals @ gravity / strength
    load = -(normals + np.outer(upright, gravity / strength)) @ body.pushed[:3] / (strength * body.volume)
    return np.where(upright < STEEP, np.clip(1 - load / _SLIPPERY_LOAD, 0, 1), 1.0)


def jamming(body: RigidBody, speed: float, gravity: float, up: np.ndarray) -> float:
    """From 1 for a body at rest, to 0 for one that has half of its terminal speed."""
    terminal = np.sqrt(2 * gravity * abs(body.volume - body.mass) / (_FORM_DRAG * _frontal_area(body, up)))
    return float(np.clip(1 - 2 * speed / terminal, 0, 1)) if terminal else 0.0


def _frontal_area(body: RigidBody, up: np.ndarray) -> float:
    return max(float(body.areas @ np.abs(body.along(body.normals, up))) / 2, 1e-6)


def level_directions(up: np.ndarray, angles: np.ndarray) -> np.ndarray:
    across = np.cross(up, np.eye(3)[np.abs(up).argmin()])
    across /= np.linalg.norm(across)
    return np.outer(np.cos(angles), across) + np.outer(np.sin(angles), np.cross(up, across))


def column_directions(up: np.ndarray) -> np.ndarray:
    return level_directions(up, 2 * np.pi * _SHARES)


def columns(body: RigidBody, up: np.ndarray) -> np.ndarray:
    """Columns × points × 3, from the body's centre: upright lines a cell outside its outline, a little taller than it.

    They are staggered, so that together they see finer than a step.
    """
    arms, directions = body.arms, column_directions(up)
    heights = arms @ up
    outline = (arms - np.outer(heights, up))[(arms @ directions.T).argmax(axis=0)] + directions
    steps = np.arange(heights.min() - _MARGIN, heights.max() + _MARGIN, _STEP) + _STEP * _SHARES[:, None]
    return outline[:, None] + steps[..., None] * up


def level_of(points: np.ndarray, found: Findings, is_walled: np.ndarray, up: np.ndarray) -> Level | None:
    """From what lies along the `columns`. A dry one counts unless it `is_walled` off. The highest and the lowest
    quarter do not, so that a splash up one side lifts nothing."""
    heights, fill = points @ up, found.fill.reshape(points.shape[:2])
    is_wet = fill > 0
    if (wet := is_wet.any(axis=1)).sum() < _COLUMNS / 4:
        return None
    # The top two cells of liquid are summed, and all below them is taken as full.
    summed = is_wet & (heights > np.where(is_wet, heights, -np.inf).max(axis=1, keepdims=True) - 2)
    levels = np.where(summed, heights, np.inf).min(axis=1) + _STEP * ((fill * summed).sum(axis=1) - 0.5)
    # But a column of spray holds less than that.
    held = np.where(is_wet, heights, np.inf).min(axis=1) + _STEP * (found.wetness.reshape(fill.shape).sum(axis=1) - 0.5)
    levels = np.sort(np.where(wet, np.minimum(levels, held), heights.min())[wet | ~is_walled])
    middle = levels[len(levels) // 4 : -(len(levels) // 4)]
    return Level(float(middle.mean()), float(np.average(found.flow @ up, weights=found.fill)), float(levels[1]))


def _displaced(body: RigidBody, level: Level, up: np.ndarray, error: float = 0.0) -> float:
    """The volume under a level that is off by `error`."""
    return max(float(np.mean(body.along(body.inside, up) < level.height + error)) - level.flooded, 0.0) * body.volume


def is_too_deep(body: RigidBody, level: Level, up: np.ndarray) -> bool:
    """Whether it displaces more than its weight, by more than the level's error."""
    return _displaced(body, level, up, -_STEP) > body.mass


def should_sink(body: RigidBody, dry: np.ndarray) -> bool:
    """Whether it is heavier than the liquid, and no air holds it up. `dry` is each probe's share in air."""
    return bool(body.mass > body.volume and body.areas @ dry < _LITTLE_AIR * body.areas.sum())


def cushioned(body: RigidBody, level: Level | None, gravity: np.ndarray) -> float:
    """The share of its weight, as a force, that SPH's pressure bears beyond Archimedes' lift.

    No weight squeezes the last layer of particles out from under a flat body, which would glide on them.
    """
    strength = float(np.linalg.norm(gravity))
    up = -gravity / strength
    lifted = strength * _displaced(body, level, up) if level else 0.0
    return max(min(body.pushed[:3] @ up, strength * body.mass) - lifted, 0.0)


def lift(
    body: RigidBody, level: Level, gravity: np.ndarray, share: float, time: float, deepest: float, *, sinks: bool
) -> None:
    """Make up a share of what the latest pressure lacked of the lift less the form drag. If the body `sinks`, take off
    what it had too much of as well.

    Both are taken at the end of the substep. A light body's bob is far quicker than a substep, and would blow up.
    The force is at most what raises the body under the `deepest` liquid that can lie on it.
    """
    strength = float(np.linalg.norm(gravity))
    up = -gravity / strength
    heights, area = np.sort(body.along(body.inside, up)), _frontal_area(body, up)
    pushed, rise = body.pushed[:3] @ up, body.twist[:3] @ up

    def wanted(force: float) -> float:
        slip = rise + (pushed + force) * time / body.mass - level.rise
        under = max(np.searchsorted(heights, level.height - slip * time) / len(heights) - level.flooded, 0.0)
        drag = _FORM_DRAG / 2 * area * abs(slip) * (slip if sinks else max(slip, 0.0))
        return share * (under * (strength * body.volume - drag) - pushed)

    high = strength * (body.volume + deepest * area)
    low = -high if sinks else 0.0
    for _ in range(20):
        middle = (low + high) / 2
        low, high = (middle, high) if wanted(middle) > middle else (low, middle)
    body.twist[:3] += up * low * time / body.mass

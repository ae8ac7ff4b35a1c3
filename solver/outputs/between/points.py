"""Whitewater, tracers and particles between two frames. They have no ids, so the nearer frame's are shown."""

import math
from dataclasses import replace

import numpy as np

from ...scene.frames import Points


def carried(first: Points, second: Points, share: float, seconds: float, speed: float) -> Points:
    """That share of the `seconds` from the first frame to the second. Those born meanwhile grow all the way."""
    one, other = _moved(first, share * seconds, speed), _moved(second, (share - 1) * seconds, speed)
    if not (share and {"age", "radius"} <= other.attributes.keys()):
        return other if share > 0.5 else one
    is_new = other.attributes["age"] == 0
    return joined(some(other, ~is_new) if share > 0.5 else one, _shrunk(some(other, is_new), share))


def faded(first: Points, second: Points, share: float) -> Points:
    if "radius" in first.attributes:
        return joined(_shrunk(first, 1 - share), _shrunk(second, share))
    return second if share > 0.5 else first


def some(points: Points, is_taken: np.ndarray) -> Points:
    """Of a mesh, only whole pieces can be taken."""
    triangles = points.triangles
    if triangles is not None:
        triangles = (is_taken.cumsum() - 1)[triangles[is_taken[triangles[:, 0]]]]
    named = {name: values[is_taken] for name, values in points.attributes.items()}
    return Points(points.positions[is_taken], points.velocities[is_taken], triangles, named)


def joined(one: Points, other: Points) -> Points:
    triangles = None
    if one.triangles is not None and other.triangles is not None:
        triangles = np.vstack([one.triangles, other.triangles + len(one.positions)])
    absent = np.zeros(len(other.positions), np.float32)
    named = {name: np.append(own, other.attributes.get(name, absent)) for name, own in one.attributes.items()}
    return Points(
        np.vstack([one.positions, other.positions]), np.vstack([one.velocities, other.velocities]), triangles, named
    )


def _moved(points: Points, seconds: float, speed: float) -> Points:
    """Along their velocities, which are then multiplied by the `speed`."""
    positions = points.positions + np.float32(seconds) * points.velocities
    return replace(points, positions=positions, velocities=np.float32(speed) * points.velocities)


def _shrunk(points: Points, share: float) -> Points:
    """To that share of the area that they cover."""
    return replace(points, attributes=points.attributes | {"radius": points.attributes["radius"] * math.sqrt(share)})

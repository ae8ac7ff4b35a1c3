"""Strokes as rows of numbers, in the domain's own frame, so that a recording follows a domain that is moved or resized.

Lengths are shares of the domain's longest side, from its centre and along its axes. Times are those of playback.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...scene.motion import affine, euler_matrix, transform

FRAME, START, END, RADIUS, VELOCITY, DENSITY, TEMPERATURE, COLOR = 0, *np.s_[1:4, 4:7, 7, 8:11, 11, 12, 13:16]
"""A row's columns. The frame counts from 0. A .blend stores rows, so a change here needs a migration."""
WIDTH = 16

_TOP_SPEED = 1000.0


def as_rows(rows: Sequence[Any] = ()) -> np.ndarray:
    return np.array(rows, np.float32).reshape(-1, WIDTH)


def to_world(domain: dict[str, Any]) -> np.ndarray:
    """From the frame of a domain, given as its table, to the world in metres."""
    length = np.subtract(domain["max"], domain["min"]).max()
    return affine(length * euler_matrix(domain.get("rotation", (0, 0, 0))), np.add(domain["min"], domain["max"]) / 2)


def half_sides(domain: dict[str, Any]) -> np.ndarray:
    size = np.subtract(domain["max"], domain["min"])
    return size / size.max() / 2


def as_tables(rows: np.ndarray, domain: dict[str, Any], first_frame: int) -> list[dict[str, Any]]:
    """The scene file's `[[stroke]]`. Live mode and a bake both take this way, and so get the same numbers."""
    if not len(rows):
        return []
    matrix = to_world(domain)
    length, pace = float(np.linalg.norm(matrix[:3, 0])), domain.get("time_scale", 1.0)
    return [
        {
            "frame": first_frame + int(row[FRAME]),
            "start": tuple(transform(matrix, row[START]).tolist()),
            "end": tuple(transform(matrix, row[END]).tolist()),
            "radius": max(length * float(row[RADIUS]), 1e-6),
            "velocity": tuple(np.clip(matrix[:3, :3] @ row[VELOCITY] / pace, -_TOP_SPEED, _TOP_SPEED).tolist()),
            "density": float(row[DENSITY]),
            "temperature": float(row[TEMPERATURE]),
            "color": tuple(row[COLOR].tolist()),
        }
        for row in rows
    ]

"""The strokes that a domain keeps in the .blend."""

import base64
import binascii
from typing import Any

import bpy
import numpy as np

from ...solver.apps.live import strokes
from ...solver.errors import InputError
from .members import fluid, label


def has_strokes(domain: bpy.types.Object) -> bool:
    return domain.spindrift.domain.live.recorded_frames > 0


def paints(domain: bpy.types.Object) -> bool:
    """Whether its strokes make fluid, so that it needs no emitter."""
    return fluid(domain) == "gas" and has_strokes(domain)


def store(domain: bpy.types.Object, rows: np.ndarray, frames: int) -> None:
    live = domain.spindrift.domain.live
    live.strokes = base64.b64encode(rows.astype("<f4").tobytes()).decode()
    live.recorded_frames = frames if len(rows) else 0
    domain.update_tag(refresh={"OBJECT"})


def load(domain: bpy.types.Object) -> np.ndarray:
    try:
        rows = np.frombuffer(base64.b64decode(domain.spindrift.domain.live.strokes), "<f4").reshape(-1, strokes.WIDTH)
        if not np.isfinite(rows).all():
            raise ValueError("not numbers")
    except (binascii.Error, ValueError) as error:
        raise InputError(f"The recorded strokes of {label(domain)} are damaged. Clear them") from error
    return rows


def tables(domain: bpy.types.Object, job: dict[str, Any]) -> list[dict[str, Any]]:
    """The `[[stroke]]` of a job that has its domain and frames."""
    return strokes.as_tables(load(domain), job["domain"], job["frames"][0])

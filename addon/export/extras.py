"""What an object gives the solver besides its faces: weights, points or a curve. For bakes and for live mode."""

import bpy
import numpy as np

from ...solver.errors import InputError
from ..model import members
from .attributes import weights_of
from .clouds import may_have_points, read_cloud
from .lines import read_lines
from .shapes import Shape

Extras = dict[str, dict[str, np.ndarray]]
"""By their kind, as in solver/scene/recording.py."""


def read_extras(obj: bpy.types.Object, depsgraph: bpy.types.Depsgraph, shape: Shape) -> Extras:
    if members.is_curve_guide(obj):
        return {"curve": read_lines(obj, depsgraph)}
    if obj.spindrift.role != "EMITTER":
        return {}
    found = {"points": read_cloud(obj, depsgraph)} if may_have_points(obj) else {}
    if (name := members.role_settings(obj).weight) and len(shape.triangles):
        weights = np.ones(len(shape.vertices), np.float32)
        own = weights_of(obj.evaluated_get(depsgraph), name) if "own" in shape.parts else None
        if own is not None:
            weights[shape.parts["own"].vertices] = own
        elif name not in found.get("points", ()):
            raise InputError(f"{members.label(obj)} has no vertex group or attribute '{name}', which its Weight names")
        found["weight"] = {"weight": weights}
    return found


def places_in(extras: Extras) -> np.ndarray:
    """Of all points and curves, in the world."""
    found = [extras[kind][name] for kind, name in (("points", "position"), ("curve", "points")) if kind in extras]
    return np.vstack([np.empty((0, 3)), *found])


def are_equal(one: dict[str, np.ndarray], other: dict[str, np.ndarray] | None) -> bool:
    return other is not None and one.keys() == other.keys() and all(np.array_equal(one[key], other[key]) for key in one)

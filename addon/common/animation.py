"""What is keyed or driven."""

from typing import Any

import bpy

from . import compat


def strips(owner: Any) -> list[bpy.types.NlaStrip]:
    data = getattr(owner, "animation_data", None)
    return [strip for track in data.nla_tracks if not track.mute for strip in track.strips] if data else []


def curves(owner: Any) -> list[bpy.types.FCurve]:
    """The keyed curves and the drivers of a data-block."""
    data = getattr(owner, "animation_data", None)
    if data is None:
        return []
    users = [user for user in (data, *strips(owner)) if user.action]
    return [*data.drivers, *(curve for user in users for curve in compat.action_curves(user.action, user))]


def curves_of(struct: Any, name: str) -> list[bpy.types.FCurve]:
    """Those of one property."""
    found = [curve for curve in curves(struct.id_data) if curve.data_path.endswith(name)]
    return [curve for curve in found if curve.data_path == struct.path_from_id(name)]


def is_animated(struct: Any, name: str) -> bool:
    return bool(curves_of(struct, name))


def may_move(obj: bpy.types.Object) -> bool:
    """A guess that errs towards yes, for checks that cannot step through the frames."""
    movers = obj.animation_data or obj.constraints or obj.modifiers or obj.rigid_body or obj.is_instancer
    return bool(movers or getattr(obj.data, "shape_keys", None) or (obj.parent and may_move(obj.parent)))

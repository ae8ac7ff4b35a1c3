"""Which properties of a struct can change a bake: all that can be edited, except for those named here."""

from typing import Any

import bpy

NAMED = (bpy.types.Bone, bpy.types.PoseBone, bpy.types.Node, bpy.types.ShapeKey, bpy.types.ParticleSystem)
"""Described where they are listed. Anywhere else their names stand for them."""

_COSMETIC = ("show_", "select", "active", "display", "is_override", "open_", "texspace_", "custom_shape", "use_preview")
_ACTING = {
    *("type", "bl_idname", "is_bound", "is_bind", "vertex_indices", "show_render", "show_viewport"),
    *("show_alive", "show_dead", "show_unborn"),
}
_IDLE = {
    "ID": set(bpy.types.ID.bl_rna.properties.keys()),
    "Node": set(bpy.types.Node.bl_rna.properties.keys()) - {"mute", "bl_idname"},
    "Modifier": {"is_active", "use_pin_to_last", "sculpt_levels", "panels", "bakes"},
    "Bone": {"hide", "hide_select", "children", "head", "tail"},
    "PoseBone": {
        *("matrix", "matrix_basis", "children", "child", "hide", "use_custom_shape_bone_size", "constraints"),
        *("lock_location", "lock_rotation", "lock_rotation_w", "lock_rotations_4d", "lock_scale"),
    },
    "Armature": {"bones", "axes_position", "relation_line_position", "use_mirror_x"},
    "Curve": {"splines", "edit_format", "use_auto_texspace"},
    "MetaBall": {"resolution", "update_method", "use_auto_texspace"},
    "Spline": {"points", "bezier_points", "material_index", "use_smooth", "hide"},
    "Lattice": {"points"},
    "ShapeKey": {"data", "points", "lock_shape"},
    "ParticleSettings": {"child_percent", "material", "material_slot", "trail_count"},
    "ParticleSystem": {"point_cache"},
    "ImageUser": {"frame_current", "use_auto_refresh"},
    "CacheFile": {"object_paths"},
    "NlaStrip": {"action", "action_slot", "action_suitable_slots", "action_slot_handle", "last_slot_identifier"}
    | {"strip_time", "influence", "fcurves"},
}
_ONLY = {"PointCache": ("frame_start", "frame_end", "use_external")}
_IDLE_TYPES = {
    *("AnimData", "AnimViz", "BoneCollection", "BoneColor", "ChildParticle", "ClothSolverResult", "EditBone"),
    *("Material", "MotionPath", "NodesModifierWarning", "PackedFile", "Particle", "VolumeGrid"),
}
_known: dict[str, tuple[str, ...]] = {}


def relevant(struct: Any) -> tuple[str, ...]:
    kind = struct.bl_rna
    if kind.identifier in _known:
        return _known[kind.identifier]
    idle, base = {"rna_type", "name"}, kind
    while base:
        idle, base = idle | _IDLE.get(base.identifier, set()), base.base
    # On a data-block or a bone, a property that Python has made is some add-on's.
    is_extensible = isinstance(struct, bpy.types.ID | bpy.types.Bone | bpy.types.PoseBone)
    names = _ONLY.get(kind.identifier) or tuple(
        item.identifier
        for item in kind.properties
        if item.identifier not in idle and not (is_extensible and item.is_runtime) and _acts(item)
    )
    # The inputs of a node group are a type of their own, which changes under its name.
    if hasattr(bpy.types, kind.identifier):
        _known[kind.identifier] = names
    return names


def _acts(item: Any) -> bool:
    if item.identifier in _ACTING:
        return True
    if item.identifier.startswith(_COSMETIC):
        return False
    if item.type in ("POINTER", "COLLECTION"):
        return bool(item.fixed_type) and item.fixed_type.identifier not in _IDLE_TYPES
    return not item.is_readonly

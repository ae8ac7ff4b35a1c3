"""Keeping the settings of library overrides.

Blender saves what differs between an override and its linked object. From 5.0 on it does not look inside a group of
settings that the linked object has never had, and so would drop them. Reading a group brings it into being.
"""

from typing import Any

import bpy


def prepare(obj: bpy.types.Object) -> None:
    if obj.override_library and obj.override_library.reference:
        _read_groups(obj.override_library.reference.spindrift)


def prepare_all() -> None:
    for obj in bpy.data.objects:
        prepare(obj)


def _read_groups(group: Any) -> None:
    for name, made in type(group).__annotations__.items():
        if "type" in made.keywords and isinstance(inner := getattr(group, name), bpy.types.PropertyGroup):
            _read_groups(inner)

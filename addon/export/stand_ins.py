"""Objects that stand, during an export, for those with a role inside collection instances.

A stand-in is an empty with the role, which instances that one object where the artist's instance shows it. So the
exporter can treat it as any other object.
"""

from collections.abc import Iterable

import bpy

from ..model import members
from .changes import Changes
from .render_settings import instanced_children, renderable


def cast(changes: Changes, paths: list[members.Path]) -> list[bpy.types.Object]:
    """The objects to record, which are the artist's own where no instance is involved."""
    found = []
    for path in paths:
        *instancers, source = path
        if not (obj := _without_roles(changes, source)):
            continue
        for instancer in reversed(instancers):
            obj = _instancing(changes, instancer, [obj, *instanced_children(obj)])
        if obj != source:
            obj.name = members.name_of(path) if instancers else f"Rest of {source.name}"
            obj.spindrift.role, obj[members.SOURCE] = source.spindrift.role, source
            if source.animation_data:
                obj.animation_data_create()
        found.append(obj)
    return found


def _without_roles(changes: Changes, obj: bpy.types.Object) -> bpy.types.Object | None:
    """What is left of a collection instance once the objects with roles of their own are taken out."""
    if not members.roles_in(obj):
        return obj
    plain = [item for item in renderable(obj.instance_collection) if item.spindrift.role == "NONE"]
    left = [part for item in dict.fromkeys(plain) if (part := _without_roles(changes, item))]
    return _instancing(changes, obj, left) if left else None


def _instancing(changes: Changes, instancer: bpy.types.Object, objects: Iterable[bpy.types.Object]) -> bpy.types.Object:
    """An empty that follows an instancer, and shows only these objects of its collection."""
    collection, empty = changes.new_collection(), changes.new_empty("Spindrift Export")
    collection.instance_offset = instancer.instance_collection.instance_offset
    for obj in objects:
        collection.objects.link(obj)
    empty.instance_type, empty.instance_collection = "COLLECTION", collection
    empty.constraints.new("COPY_TRANSFORMS").target = instancer
    return empty

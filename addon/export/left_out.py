"""Naming what has a role and still takes no part in a bake, with the cause."""

from collections import defaultdict
from collections.abc import Collection

import bpy

from ..model import members
from ..model.members import label
from .render_settings import dependencies
from .shapes import may_instance, point_systems

_NO_SURFACE = {
    "POINTCLOUD": "points",
    "CURVES": "curves without thickness",
    "VOLUME": "a volume",
    "GREASEPENCIL": "Grease Pencil strokes",
}


def in_scene(view_layer: bpy.types.ViewLayer, domain: bpy.types.Object, paths: list[members.Path]) -> list[str]:
    """What the scene's setup shows. `paths` lead to the domain's members."""
    present = {*members.everything(view_layer), *(path[-1] for path in paths)}
    with_roles = {obj for scene in members.with_sets(view_layer.id_data) for obj in scene.objects} - present
    excluded = members.allowed(domain, [obj for obj in with_roles if obj.spindrift.role in members.TABLES])
    found = sorted(f"{label(obj)} takes no part: its collection is excluded from the view layer" for obj in excluded)
    for obj in dict.fromkeys(path[-1] for path in paths):
        for system in _particle_systems(obj):
            if cause := _particles_cause(system.settings, obj.spindrift.role):
                found.append(f"{label(obj)} acts without its particles '{system.name}', which {cause}")
    return found


def _particle_systems(obj: bpy.types.Object) -> list[bpy.types.ParticleSystem]:
    return [item.particle_system for item in obj.modifiers if item.type == "PARTICLE_SYSTEM" and item.show_render]


def _copied_by(settings: bpy.types.ParticleSettings) -> list[bpy.types.Object]:
    if settings.render_type == "COLLECTION" and settings.instance_collection:
        return list(settings.instance_collection.all_objects)
    return [settings.instance_object] if settings.render_type == "OBJECT" else []


def _particles_cause(settings: bpy.types.ParticleSettings, role: str) -> str:
    if settings.render_type == "OBJECT":
        return "" if settings.instance_object else "have no Instance Object"
    if settings.render_type == "COLLECTION":
        return "" if settings.instance_collection else "have no Instance Collection"
    if settings.type == "EMITTER" if role == "EMITTER" else settings.render_type == "NONE":
        return ""
    return "have no faces. Set their Render As to Object"


def faceless(obj: bpy.types.Object, kinds: Collection[str] = ()) -> str:
    """`kinds` are the types of what the object is known to hold."""
    source = members.source_of(obj)
    if members.is_curve_guide(obj):
        return f"{label(obj)} has no curve" + ". For a mesh or a text, set its Type to Shape" * (
            obj.type not in members.CURVE_TYPES
        )
    if obj.spindrift.role == "EMITTER" and point_systems(obj):
        return f"{label(obj)} has no particles in these frames"
    if held := _listed({*kinds, source.type}):
        return f"{label(obj)} has no faces, only {held}"
    basis = source.name.rpartition(".")[0]
    if source.type == "META" and basis in bpy.data.objects:
        return f"{label(obj)} has no faces of its own. Give the role to '{basis}', which holds its family's surface"
    return f"{label(obj)} has no faces"


class Contents:
    """What the objects of a bake consist of besides faces, and which roleless objects scatter them."""

    def __init__(self, view_layer: bpy.types.ViewLayer, objects: list[bpy.types.Object]) -> None:
        self._objects, self._sources = set(objects), set(map(members.source_of, objects))
        others = [obj for obj in members.everything(view_layer) if obj.spindrift.role == "NONE" and may_instance(obj)]
        self.has_instances = any(map(may_instance, objects)) or not self._sources.isdisjoint(dependencies(others))
        self._kinds: dict[bpy.types.Object, set[str]] = defaultdict(set)
        # Particles may live only between the frames that are looked at.
        self._scattered = {
            (label(source), obj.name)
            for obj in others
            for system in _particle_systems(obj)
            for source in self._sources.intersection(_copied_by(system.settings))
        }

    def look(self, depsgraph: bpy.types.Depsgraph) -> None:
        """Take note of the present frame."""
        for instance in depsgraph.object_instances if self.has_instances else ():
            if not instance.is_instance:
                continue
            parent, shown = instance.parent.original, instance.object
            if parent in self._objects:
                if shown.type in _NO_SURFACE and _is_filled(shown):
                    self._kinds[parent].add(shown.type)
            elif parent.spindrift.role == "NONE" and parent.instance_type != "COLLECTION":
                source = instance.instance_object.original
                if source in self._sources and source != parent:
                    self._scattered.add((label(source), parent.name))

    def faceless(self, obj: bpy.types.Object) -> str:
        return faceless(obj, self._kinds[obj])

    def partly_faceless(self, obj: bpy.types.Object) -> list[str]:
        # Curves also come with the surface that is made from them.
        kinds = self._kinds[obj] - {"CURVES", *["POINTCLOUD"] * (obj.spindrift.role == "EMITTER")}
        return [f"{label(obj)} acts without {_listed(kinds)} that it holds. Only faces take part"] if kinds else []

    def scattered(self) -> list[str]:
        return [
            f"{name} acts without the copies of it that '{parent}' makes. Give '{parent}' a role"
            for name, parent in sorted(self._scattered)
        ]


def _is_filled(obj: bpy.types.Object) -> bool:
    return obj.type not in ("POINTCLOUD", "CURVES") or len(obj.data.points) > 0


def _listed(kinds: set[str]) -> str:
    return " and ".join(name for kind, name in _NO_SURFACE.items() if kind in kinds)

"""What it takes for the viewport to evaluate some objects as a render does.

Blender has a depsgraph for renders, but lends it to Python only during a render, which cannot pause, evaluates the
whole scene and replaces the artist's Render Result. So each setting that has a twin for renders takes the twin's value.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import bpy

from ..common import animation
from ..playback import wet_maps
from . import simulations
from .changes import Change
from .shapes import point_systems

# For each type of modifier, the viewport's setting and the render's.
_LEVELS = {
    "SUBSURF": ("levels", "render_levels"),
    "MULTIRES": ("levels", "render_levels"),
    "SCREW": ("steps", "render_steps"),
    "OCEAN": ("viewport_resolution", "resolution"),
}


def dependencies(objects: Iterable[bpy.types.Object]) -> set[Any]:
    """The objects, and every data-block that has a part in their shape."""
    users, used = bpy.data.user_map(), defaultdict(list)
    for block, its_users in users.items():
        for user in its_users:
            used[user].append(block)
    found, pending = set(), list[Any](objects)
    while pending:
        block = pending.pop()
        if block in found or isinstance(block, bpy.types.Scene) or wet_maps.is_tree(block):
            continue
        found.add(block)
        pending += used[block]
        if isinstance(block, bpy.types.Action):
            # A change to its curves reaches all who share it.
            pending += users[block]
        elif isinstance(block, bpy.types.Object):
            pending += instanced_children(block)
    return found


def instanced_children(obj: bpy.types.Object) -> tuple[bpy.types.Object, ...]:
    return obj.children if obj.instance_type in ("VERTS", "FACES") else ()


def as_rendered(scene: bpy.types.Scene, blocks: set[Any], shown: set[bpy.types.Object]) -> list[Change]:
    """The changes for these data-blocks. Objects in `shown` take part whether or not they render."""
    objects = [block for block in blocks if isinstance(block, bpy.types.Object)]
    collections = _rendering({block for block in blocks if isinstance(block, bpy.types.Collection)})
    instanced = {obj for collection in collections for obj in collection.objects}
    instanced |= {child for obj in objects for child in instanced_children(obj)}
    modifiers = {modifier.type for obj in objects for modifier in obj.modifiers}
    emitting = {system.settings for obj in shown if obj.spindrift.role == "EMITTER" for system in point_systems(obj)}
    changes = [change for obj in objects for change in _of_object(obj)]
    for block in (*collections, *(instanced - shown)):
        changes += _twin(block, "hide_viewport", "hide_render")
    for block in blocks:
        if isinstance(block, bpy.types.Curve):
            changes += _of_curve(block)
        elif isinstance(block, bpy.types.MetaBall):
            changes += _twin(block, "resolution", "render_resolution")
            changes += fixed(block, "update_method", "UPDATE_ALWAYS")
        elif isinstance(block, bpy.types.GeometryNodeTree):
            # A muted node gives False.
            switches = (node for node in block.nodes if node.bl_idname == "GeometryNodeIsViewport")
            changes += [change for node in switches for change in fixed(node, "mute", True)]
        elif isinstance(block, bpy.types.ParticleSettings) and (
            block.render_type in ("OBJECT", "COLLECTION")
            or block in emitting
            or modifiers & {"PARTICLE_INSTANCE", "EXPLODE"}
        ):
            changes += _of_particles(block)
    if scene.render.use_simplify and modifiers:
        changes += _twin(scene.render, "simplify_subdivision", "simplify_subdivision_render")
        changes += _twin(scene.render, "simplify_child_particles", "simplify_child_particles_render")
        changes += fixed(scene.render, "simplify_volumes", 1.0)
    return changes


def renderable(collection: bpy.types.Collection) -> list[bpy.types.Object]:
    """The objects that are not hidden from renders by a collection."""
    if collection.hide_render:
        return []
    return [*collection.objects, *(obj for child in collection.children for obj in renderable(child))]


def _rendering(collections: set[bpy.types.Collection]) -> set[bpy.types.Collection]:
    """Leaves out those of which nothing renders. They are there for the fluid alone, as a hidden object is."""
    outermost = collections - {child for collection in collections for child in collection.children}
    kept = [
        collection
        for collection in outermost
        if any(not obj.hide_render or animation.is_animated(obj, "hide_render") for obj in renderable(collection))
    ]
    return {item for collection in kept for item in (collection, *collection.children_recursive)}


def _of_object(obj: bpy.types.Object) -> Iterator[Change]:
    if obj.is_instancer or obj.particle_systems:
        yield from _twin(obj, "show_instancer_for_viewport", "show_instancer_for_render")
    for modifier in list(obj.modifiers)[simulations.settled_modifiers(obj) :]:
        if not wet_maps.is_ours(modifier):
            yield from _twin(modifier, "show_viewport", "show_render")
        if modifier.type in _LEVELS:
            yield from _twin(modifier, *_LEVELS[modifier.type])
        if obj.mode == "EDIT":
            yield from fixed(modifier, "show_in_editmode", True)
        elif obj.mode == "SCULPT" and modifier.type == "MULTIRES":
            yield from _twin(modifier, "sculpt_levels", "render_levels")


def _of_curve(curve: Any) -> Iterator[Change]:
    # Setting a curve's own resolution would overwrite that of each spline.
    for owner in [curve] if isinstance(curve, bpy.types.TextCurve) else curve.splines:
        for name in ("resolution_u", "resolution_v"):
            if resolution := getattr(curve, f"render_{name}"):
                yield from fixed(owner, name, resolution)


def _of_particles(settings: bpy.types.ParticleSettings) -> Iterator[Change]:
    yield from fixed(settings, "display_percentage", 100)
    yield from fixed(settings, "display_method", "RENDER")
    if settings.child_type != "NONE":
        yield from _twin(settings, "child_percent", "rendered_child_count")
    if settings.type == "HAIR":
        yield from _twin(settings, "display_step", "render_step")


def fixed(owner: Any, name: str, value: Any) -> list[Change]:
    """The changes that hold a property at a value, even if it is keyed or driven."""
    muted = [Change(curve, "mute", True) for curve in animation.curves_of(owner, name)]
    return [*muted, Change(owner, name, value)] if muted or getattr(owner, name) != value else []


def _twin(owner: Any, name: str, twin: str) -> list[Change]:
    """The changes that make a property follow its twin. The twin's keys and drivers are turned on it."""
    changes = fixed(owner, name, getattr(owner, twin))
    if curves := animation.curves_of(owner, twin):
        changes = changes or [Change(owner, name, getattr(owner, name))]
    return [*changes, *(Change(curve, "data_path", owner.path_from_id(name)) for curve in curves)]

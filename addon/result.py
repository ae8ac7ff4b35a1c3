"""The object that shows a domain's bake.

A duplicated domain points at the original's object and tree. The tree names the domain that it belongs to, so the
duplicate counts as having neither.
"""

import bpy

from . import materials, playback


def own_tree(domain: bpy.types.Object) -> bpy.types.NodeTree | None:
    tree = domain.original.spindrift.domain.playback_tree
    return tree if playback.owner_of(tree) == domain.original else None


def own_object(domain: bpy.types.Object) -> bpy.types.Object | None:
    obj = domain.original.spindrift.domain.result_object
    # Deleting an object in the viewport only unlinks it, as long as the domain points at it.
    return obj if obj and own_tree(domain) and obj.users_collection else None


def playback_modifier(obj: bpy.types.Object) -> bpy.types.NodesModifier | None:
    return next(
        (item for item in obj.modifiers if item.type == "NODES" and playback.is_playback(item.node_group)), None
    )


def domain_of(obj: bpy.types.Object) -> bpy.types.Object | None:
    modifier = playback_modifier(obj)
    domain = playback.owner_of(modifier.node_group) if modifier else None
    return domain if domain and domain.users_collection else None


def ensure(domain: bpy.types.Object) -> bpy.types.NodeTree:
    """Give a domain a playback tree and an object of its own, and return the tree."""
    options, tree = domain.spindrift.domain, own_tree(domain)
    if tree is None:
        original = playback.owner_of(options.playback_tree)
        # An object that was duplicated along with the domain is the duplicate's to keep.
        if original and original.spindrift.domain.result_object == options.result_object:
            options.result_object = None
        tree = options.playback_tree = playback.new_tree(domain)
    obj = options.result_object = options.result_object or _new_object(domain)
    if not obj.users_collection:
        _home(domain).objects.link(obj)
    modifier = playback_modifier(obj)
    if modifier is None:
        modifier = obj.modifiers.new("Spindrift", "NODES")
        obj.modifiers.move(len(obj.modifiers) - 1, 0)
    modifier.node_group = tree
    modifier.show_viewport = True
    # The bake is in world space, and the object may have been dragged along with the domain.
    obj.parent = None
    obj.matrix_basis.identity()
    return tree


def _new_object(domain: bpy.types.Object) -> bpy.types.Object:
    name = f"{domain.name} Result"
    obj = bpy.data.objects.new(name, bpy.data.meshes.new(name))
    obj.lock_location = obj.lock_rotation = obj.lock_scale = (True, True, True)
    obj.data.materials.append(None)
    obj.material_slots[0].link = "OBJECT"
    obj.material_slots[0].material = materials.water()
    for scene in domain.users_scene:
        materials.allow_refraction(scene)
    return obj


def _home(domain: bpy.types.Object) -> bpy.types.Collection:
    """The domain's collection, unless that would hide the result."""
    scene = domain.users_scene[0]
    shown = (item for item in scene.collection.children_recursive if not (item.hide_render or item.hide_viewport))
    return next((item for item in shown if item in domain.users_collection and domain.visible_get()), scene.collection)

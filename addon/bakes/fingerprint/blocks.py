"""What each kind of data-block contributes to a bake, apart from its bulk geometry."""

from typing import Any

import bpy
import numpy as np

from ...common import animation, compat
from ...export import simulations
from ...playback import floating, player, wet_maps
from . import nodes
from .reader import Reader, checksum, last_step

_PLACE = (
    *("location", "rotation_mode", "rotation_euler", "rotation_quaternion", "rotation_axis_angle", "scale"),
    *("delta_location", "delta_rotation_euler", "delta_rotation_quaternion", "delta_scale"),
)
_PARENTING = ("parent_type", "parent_bone", "parent_vertices", "matrix_parent_inverse")
_INSTANCING = (
    *("instance_type", "show_instancer_for_render"),
    *("use_instance_vertices_rotation", "use_instance_faces_scale", "instance_faces_scale"),
)
_SIMULATED = {"CLOTH", "SOFT_BODY", "PARTICLE_SYSTEM", "DYNAMIC_PAINT", "FLUID"}
# A bake takes the render's settings, but Blender's own simulations run on the viewport's.
_VIEWPORT = ("show_viewport", "levels", "viewport_resolution")
_SIMPLIFY = ("simplify_subdivision_render", "simplify_child_particles_render")


def describe(reader: Reader, block: Any, aspect: str) -> None:
    if aspect == "whole":
        describer = next((found for kind, found in _WHOLE.items() if isinstance(block, kind)), _anything)
    else:
        describer = _PARTS[aspect]
    describer(reader, block)


def _anything(reader: Reader, block: Any) -> None:
    reader.add(reader.struct(block, "filepath"))
    if hasattr(block, "filepath"):
        reader.add(reader.context.files.of_block(block))


def _nothing(_reader: Reader, _block: Any) -> None:
    pass


def _place(reader: Reader, obj: bpy.types.Object) -> None:
    """Where an object and its bones are. That is all that a child or a constraint takes from most."""
    reader.add(reader.values(obj, *_PLACE))
    if parent := obj.parent:
        follows_shape = obj.parent_type not in ("OBJECT", "BONE") or parent.type == "CURVE"
        reader.add(reader.values(obj, *_PARENTING), reader.refer(parent, "whole" if follows_shape else "place"))
    bones = list(obj.pose.bones) if obj.pose else []
    if bones:
        reader.add(reader.values(obj.pose, "ik_solver", "ik_param"), reader.refer(obj.data), *map(reader.struct, bones))
    for owner in (obj, *bones):
        reader.add([_constraint(reader, item) for item in owner.constraints if not floating.is_ours(item)])
    if obj.rigid_body:
        reader.add(reader.struct(obj.rigid_body), reader.refer(reader.context.scene, "rigid_bodies"))


def _constraint(reader: Reader, constraint: Any) -> list[Any]:
    target = getattr(constraint, "target", None)
    takes_shape = target and target.type != "ARMATURE" and getattr(constraint, "subtarget", "")
    is_whole = (
        takes_shape or constraint.type in ("SHRINKWRAP", "GEOMETRY_ATTRIBUTE") or getattr(target, "type", "") == "CURVE"
    )
    return [reader.struct(constraint, "target"), reader.refer(target, "whole" if is_whole else "place")]


def _object(reader: Reader, obj: bpy.types.Object) -> None:
    scene, kinds = reader.context.scene, {modifier.type for modifier in obj.modifiers}
    reader.add(obj.type, reader.refer(obj, "place"), reader.refer(obj.data))
    if getattr(obj.data, "shape_keys", None) and obj.show_only_shape_key:
        reader.add(obj.active_shape_key_index)
    is_simulated = bool(kinds & _SIMULATED)
    for modifier in obj.modifiers:
        _modifier(reader, modifier, uses_viewport=is_simulated or "COLLISION" in kinds or bool(obj.rigid_body))
    if is_simulated:
        reader.add([reader.struct(system) for system in obj.particle_systems], reader.refer(scene, "physics"))
    for combed in (system for system in obj.particle_systems if system.is_edited):
        reader.add([checksum(hair.hair_keys, "co_local", 3) for hair in combed.particles])
    if "NODES" in kinds and simulations.simulating(obj):
        # A zone that ends with the scene is extended along with the bake.
        zones = simulations.Simulations(scene.view_layers[0], {obj}).zones.values()
        reader.add(sorted((start, end * (end != scene.frame_end)) for start, end in zones))
    if kinds & {"SUBSURF", "MULTIRES", "PARTICLE_SYSTEM"} and scene.render.use_simplify:
        reader.add(reader.values(scene.render, *_SIMPLIFY))
    if obj.instance_type != "NONE" or obj.particle_systems:
        reader.add(reader.values(obj, *_INSTANCING, "instance_collection"))
    if obj.instance_type in ("VERTS", "FACES"):
        reader.refer(obj, "children")
    if obj.type == "META":
        reader.refer(obj, "family")


def _modifier(reader: Reader, modifier: Any, uses_viewport: bool) -> None:
    if wet_maps.is_ours(modifier) or (reader.values(modifier, "show_render") == [False] and not uses_viewport):
        return
    idle = () if uses_viewport else (*_VIEWPORT, *["steps"] * (modifier.type == "SCREW"))
    reader.add(reader.struct(modifier, *idle))
    if modifier.type == "NODES":
        inputs = sorted(compat.modifier_inputs(modifier).items())
        reader.add([reader.keyed(*last_step(modifier.id_data, path), value) for path, value in inputs])


def _shown(reader: Reader, obj: bpy.types.Object) -> None:
    """An object as an instance of it appears."""
    reader.add(reader.values(obj, "hide_render"), reader.refer(obj))


def _all_of(reader: Reader, blocks: Any, aspect: str) -> None:
    reader.is_ordered = False
    for block in blocks:
        reader.refer(block, aspect)


def _collection(reader: Reader, collection: bpy.types.Collection) -> None:
    reader.add(reader.values(collection, "instance_offset", "hide_render"))
    _all_of(reader, collection.objects, "shown")
    _all_of(reader, collection.children, "whole")


def _children(reader: Reader, obj: bpy.types.Object) -> None:
    _all_of(reader, obj.children, "shown")


def _family(reader: Reader, obj: bpy.types.Object) -> None:
    """Metaballs merge with those whose names differ only in the number."""
    balls = (other for other in reader.context.scene.objects if other.type == "META")
    _all_of(reader, (other for other in balls if other.name.split(".")[0] == obj.name.split(".")[0]), "shown")


def _physics(reader: Reader, scene: bpy.types.Scene) -> None:
    """What acts on Blender's own simulations without being named by them."""
    reader.add(reader.values(scene, "gravity", "use_gravity", "frame_start"))
    _all_of(reader, (obj for obj in scene.objects if obj.field and obj.field.type != "NONE"), "field")
    acting = ("COLLISION", "DYNAMIC_PAINT", "FLUID")
    _all_of(reader, (obj for obj in scene.objects if any(item.type in acting for item in obj.modifiers)), "whole")


def _field(reader: Reader, obj: bpy.types.Object) -> None:
    reader.add(reader.struct(obj.field), reader.refer(obj))


def _rigid_bodies(reader: Reader, scene: bpy.types.Scene) -> None:
    if world := scene.rigidbody_world:
        reader.add(reader.struct(world, "collection", "constraints"), reader.refer(scene, "physics"))
        _all_of(reader, world.collection.all_objects if world.collection else (), "whole")
        _all_of(reader, world.constraints.all_objects if world.constraints else (), "joint")


def _joint(reader: Reader, obj: bpy.types.Object) -> None:
    reader.add(reader.struct(obj.rigid_body_constraint), reader.refer(obj, "place"))


def _mixing(reader: Reader, block: Any) -> None:
    """How a data-block's actions are timed and blended."""
    data = block.animation_data
    reader.add(data.action_blend_type, data.action_extrapolation, data.action_influence, data.use_nla)
    reader.add([number for number, track in enumerate(data.nla_tracks) if track.is_solo])
    for strip in animation.strips(block):
        reader.add(reader.struct(strip), [reader.curve(curve) for curve in strip.fcurves])


def _armature(reader: Reader, armature: bpy.types.Armature) -> None:
    reader.add(reader.struct(armature))
    for bone in armature.bones:
        # Leaving Edit Mode computes the rest pose anew, with other rounding errors.
        rest = np.round([*np.ravel(bone.matrix_local), bone.length], 4) + 0.0
        reader.add(reader.plain(bone.name), reader.struct(bone), rest.tolist())


def _curve(reader: Reader, curve: bpy.types.Curve) -> None:
    reader.add(reader.struct(curve))
    for spline in curve.splines:
        reader.add(reader.struct(spline), reader.arrays(spline.points, co=4, radius=1, tilt=1))
        reader.add(reader.arrays(spline.bezier_points, co=3, handle_left=3, handle_right=3, radius=1, tilt=1))


def _lattice(reader: Reader, lattice: bpy.types.Lattice) -> None:
    reader.add(reader.struct(lattice), reader.arrays(lattice.points, co_deform=3))


def _shape_keys(reader: Reader, keys: bpy.types.Key) -> None:
    reader.add(reader.struct(keys))
    for key in keys.key_blocks:
        if len(key.points):
            reader.add(reader.arrays(key.points, co=3))
        else:
            # A curve's points are of several types, and few.
            reader.add(reader.plain(key.data))


def _mesh(reader: Reader, mesh: bpy.types.Mesh) -> None:
    reader.add(reader.refer(mesh.shape_keys), mesh.animation_data and reader.arrays(mesh.vertices, co=3))


def _image(reader: Reader, image: bpy.types.Image) -> None:
    reader.add(image.alpha_mode, image.colorspace_settings.name, reader.context.files.of_image(image))


def _tree(reader: Reader, tree: bpy.types.NodeTree) -> None:
    """Another domain's result counts by its bake, wherever that lies."""
    if player.is_playback(tree):
        reader.add((bake := player.folder_of(tree)) and bake.name)
    else:
        nodes.describe(reader, tree)


_WHOLE: dict[Any, Any] = {
    bpy.types.Object: _object,
    bpy.types.Mesh: _mesh,
    bpy.types.Collection: _collection,
    bpy.types.Armature: _armature,
    bpy.types.Curve: _curve,
    bpy.types.Lattice: _lattice,
    bpy.types.Key: _shape_keys,
    bpy.types.Image: _image,
    bpy.types.NodeTree: _tree,
    (bpy.types.Curves, bpy.types.PointCloud, bpy.types.Material, bpy.types.Scene, bpy.types.Action): _nothing,
}
_PARTS: dict[str, Any] = {
    "place": _place,
    "shown": _shown,
    "children": _children,
    "family": _family,
    "physics": _physics,
    "field": _field,
    "rigid_bodies": _rigid_bodies,
    "joint": _joint,
    "mixing": _mixing,
}

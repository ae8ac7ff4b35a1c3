"""The panel notices the changes that would change a bake, and no others."""

import json
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import bpy
from studio import bake, cube, falling_block, key, link, module, reopen, save, until


def fingerprint() -> str:
    bpy.context.view_layer.update()
    return module("addon.bakes.fingerprint").fingerprint(
        bpy.context.scene, bpy.context.view_layer, bpy.data.objects["Tank"]
    )


def sets(owner: Any, name: str, value: Any) -> tuple[str, Callable[[], Any]]:
    return f"{owner!r}.{name}", lambda: setattr(owner, name, value)


def judge(folder: Path, matter: list[Any], do_not: list[Any]) -> None:
    """Each edit is a name and a function. Exporting, scrubbing, selecting, renaming and moving never matter."""

    def scrub() -> None:
        for frame in (1, 2, 3, 7):
            bpy.context.scene.frame_set(frame)

    def select_and_rename() -> None:
        for number, obj in enumerate(list(bpy.context.view_layer.objects)[::-1]):
            obj.select_set(True)
            obj.name = obj.name if obj.name == "Tank" or obj.type == "META" else f"Thing {number}"

    def move() -> None:
        save(folder / "shot" / "scene.blend")
        bpy.ops.file.make_paths_relative()
        save(folder / "shot" / "scene.blend")
        reopen(shutil.copytree(folder / "shot", folder / "copy", copy_function=shutil.copy) / "scene.blend")

    def export() -> None:
        bpy.ops.spindrift.export_job(directory=str(folder / "job"))

    do_not = [
        *do_not,
        ("export", export),
        ("scrub", scrub),
        ("select and rename", select_and_rename),
        ("move", move),
        ("scrub", scrub),
    ]
    before, wrong = fingerprint(), []
    for should_change, edits in ((True, matter), (False, do_not)):
        for name, edit in edits:
            edit()
            if ((now := fingerprint()) != before) != should_change:
                wrong.append(f"{'missed' if should_change else 'false alarm'}: {name}")
            before = now
    assert not wrong, wrong


def in_edit_mode(obj: Any, edit: Callable[[], Any], stay: bool = False) -> None:
    bpy.context.view_layer.objects.active = obj
    bpy.ops.object.mode_set(mode="EDIT")
    edit()
    if not stay:
        bpy.ops.object.mode_set(mode="OBJECT")


def test_meshes_rigs_and_animation(folder: Path) -> None:
    falling_block()
    scene, glass, rig = bpy.context.scene, cube("Glass", "COLLIDER"), link("Rig", bpy.data.armatures.new("Rig"))
    in_edit_mode(rig, lambda: setattr(rig.data.edit_bones.new("Hand"), "tail", (0.1, 0.2, 0.3)))
    hand, table, dial = rig.pose.bones["Hand"], cube("Table"), link("Dial")
    glass.modifiers.new("Rig", "ARMATURE").object, rig.parent = rig, table
    smooth, off = glass.modifiers.new("Smooth", "SUBSURF"), glass.modifiers.new("Off", "SOLIDIFY")
    used, unused, off.show_render = glass.vertex_groups.new(name="Hand"), glass.vertex_groups.new(name="Spare"), False
    key(hand, "location", {1: (0, 0, 0), 5: (0.2, 0, 0)})
    key(glass.data.vertices[2], "co", {1: (0, 0, 0), 5: (0.2, 0, 0)})
    curve = module("addon.common.animation").curves(rig)[0]
    noise, dial["tilt"], dial["other"] = curve.modifiers.new("NOISE"), 0.1, 0.0
    key(table, "scale", {1: (1, 1, 1), 9: (2, 1, 1)})
    strip = table.animation_data.nla_tracks.new().strips.new("Grow", 1, table.animation_data.action)
    table.animation_data.action, strip.blend_in = None, 4
    for index, (kind, block, path) in enumerate(
        (("OBJECT", dial, '["tilt"]'), ("SCENE", scene, "frame_current"), ("OBJECT", table, "scale.x"))
    ):
        driver = glass.driver_add("rotation_euler", index).driver
        driver.type, target = "SUM", driver.variables.new().targets[0]
        target.id_type, target.id, target.data_path = kind, block, path
    water = bpy.data.objects["Water"]
    water.shape_key_add()
    bulge = water.shape_key_add()
    key(bulge, "value", {1: 0.0, 5: 1.0})
    matter = [
        ("normals", water.data.flip_normals),
        ("weights", lambda: used.add([0], 0.5, "REPLACE")),
        (
            "crease",
            lambda: glass.data.attributes.new("crease_edge", "FLOAT", "EDGE").data.foreach_set("value", [1] * 12),
        ),
        ("rest pose", lambda: in_edit_mode(rig, lambda: setattr(rig.data.edit_bones[0], "roll", 1))),
        ("driver", lambda: dial.__setitem__("tilt", 0.5)),
        sets(bulge.data[0], "co", (0, 0, 0)),
        sets(noise, "strength", 3),
        sets(curve.keyframe_points[0], "easing", "EASE_OUT"),
        sets(strip, "scale", 2),
        sets(strip, "use_reverse", True),
        sets(smooth, "render_levels", 3),
        sets(rig.data, "pose_position", "REST"),
        sets(scene.render, "frame_map_new", 200),
        sets(scene.render, "use_simplify", True),
    ]
    do_not = [
        ("unused weights", lambda: unused.add([0], 0.5, "REPLACE")),
        ("shading", glass.data.shade_smooth),
        ("UVs", glass.data.uv_layers.new),
        ("material", lambda: glass.data.materials.append(bpy.data.materials.new("Glass"))),
        ("keyed colour", lambda: key(glass, "color", {1: (1, 0, 0, 1), 5: (0, 1, 0, 1)})),
        ("another property", lambda: dial.__setitem__("other", 1.0)),
        sets(smooth, "levels", 3),
        sets(off, "thickness", 0.5),
        sets(table.data.vertices[0], "co", (0, 0, 0)),
        sets(glass, "hide_render", True),
        sets(curve.keyframe_points[0], "select_control_point", False),
        ("the rig's Edit Mode", lambda: in_edit_mode(rig, bpy.ops.armature.select_all)),
        ("Edit Mode", lambda: in_edit_mode(glass, bpy.ops.mesh.select_all, stay=True)),
        ("Object Mode", lambda: bpy.ops.object.mode_set(mode="OBJECT")),
    ]
    judge(folder, matter, do_not)


def test_curves_text_and_instances(folder: Path) -> None:
    falling_block()
    bpy.ops.curve.primitive_bezier_curve_add()
    hose, logo = bpy.context.object, link("Logo", bpy.data.curves.new("Logo", "FONT"), "EMITTER")
    hose.spindrift.role, hose.data.bevel_depth, logo.data.body = "COLLIDER", 0.1, "Hot"
    point, other = hose.data.splines[0].bezier_points
    key(other, "co", {1: (1, 0, 0), 5: (2, 0, 0)})
    blob, second = (link(name, bpy.data.metaballs.new(name)) for name in ("Blob", "Blob.001"))
    blob.spindrift.role, element = "EMITTER", second.data.elements.new()
    asset, instance, tap = bpy.data.collections.new("Asset"), link("Instance"), cube("Tap", "EMITTER")
    bpy.context.scene.collection.objects.unlink(tap)
    asset.objects.link(tap)
    instance.instance_type, instance.instance_collection = "COLLECTION", asset
    cage = link("Cage", bpy.data.lattices.new("Cage"))
    logo.modifiers.new("Cage", "LATTICE").object = cage
    matter = [
        sets(point, "handle_right", (0, 1, 1)),
        sets(point, "radius", 2),
        sets(hose.data.splines[0], "use_cyclic_u", True),
        sets(hose.data, "render_resolution_u", 3),
        sets(logo.data, "space_character", 2),
        sets(logo.data.body_format[0], "kerning", 5),
        sets(element, "radius", 1),
        sets(blob.data, "render_resolution", 0.3),
        sets(tap.spindrift.emitter, "velocity", (1, 0, 0)),
        sets(instance, "location", (0.1, 0, 0)),
        sets(asset, "instance_offset", (0.1, 0, 0)),
        sets(cage.data.points[0], "co_deform", (1, 1, 1)),
    ]
    do_not = [
        sets(point, "select_left_handle", False),
        sets(blob.data, "resolution", 0.5),
        sets(asset, "color_tag", "COLOR_01"),
        ("Edit Mode", lambda: in_edit_mode(hose, bpy.ops.curve.select_all)),
    ]
    judge(folder, matter, do_not)


def test_blenders_own_simulations(folder: Path) -> None:
    falling_block()
    flag, post, crate, floor = cube("Flag", "COLLIDER"), cube("Post", at=(0, 3, 0)), cube("Crate"), cube("Floor")
    cloth, crate.spindrift.role = flag.modifiers.new("Cloth", "CLOTH"), "COLLIDER"
    post.modifiers.new("Collision", "COLLISION")
    for body in (crate, floor):
        bpy.context.view_layer.objects.active = body
        bpy.ops.rigidbody.object_add()
    cloud, drop = cube("Cloud", "EMITTER"), cube("Drop")
    rain = cloud.modifiers.new("Rain", "PARTICLE_SYSTEM").particle_system
    rain.settings.render_type, rain.settings.instance_object, rain.settings.count = "OBJECT", drop, 20
    bpy.ops.object.effector_add(type="HARMONIC")
    matter = [
        sets(cloth.settings, "mass", 2),
        sets(cloth.collision_settings, "use_self_collision", True),
        sets(cloth.point_cache, "frame_start", 2),
        sets(post.collision, "thickness_outer", 0.1),
        sets(post, "location", (0, 2, 0)),
        sets(bpy.context.object.field, "strength", 4),
        sets(floor.rigid_body, "friction", 0.1),
        sets(bpy.context.scene.rigidbody_world, "time_scale", 2),
        sets(rain, "seed", 2),
        sets(rain.settings, "normal_factor", 3),
        sets(drop.data.vertices[0], "co", (0, 0, 0)),
    ]
    do_not = [
        sets(rain.settings, "display_size", 0.5),
        ("scenery", lambda: cube("Scenery")),
    ]
    judge(folder, matter, do_not)


def test_nodes_textures_and_files(folder: Path) -> None:
    falling_block()
    rock, tree, inner = cube("Rock", "COLLIDER"), *(bpy.data.node_groups.new(name, "GeometryNodeTree") for name in "ab")
    for group in (tree, inner):
        for side in ("INPUT", "OUTPUT"):
            group.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    amount = tree.interface.new_socket("Amount", socket_type="NodeSocketFloat").identifier

    def chain(group: Any, kind: str) -> Any:
        start, node, end = (group.nodes.new(name) for name in ("NodeGroupInput", kind, "NodeGroupOutput"))
        if group == tree:
            node.node_tree = inner
        group.links.new(start.outputs[0], node.inputs[0])
        group.links.new(node.outputs[0], end.inputs[0])
        return node

    move, _ = chain(inner, "GeometryNodeSetPosition"), chain(tree, "GeometryNodeGroup")
    named, ramp = (inner.nodes.new(name) for name in ("GeometryNodeInputNamedAttribute", "ShaderNodeValToRGB"))
    inner.links.new(named.outputs[0], ramp.inputs[0])
    inner.links.new(ramp.outputs[0], move.inputs["Offset"])
    named.inputs["Name"].default_value, nodes = "lift", rock.modifiers.new("Nodes", "NODES")
    nodes.node_group, compat = tree, module("addon.common.compat")
    (path,) = (path for path in compat.modifier_inputs(nodes) if path.endswith((f'{amount}"]', f"{amount}.value")))
    for frame in (1, 5):
        compat.set_modifier_input(nodes, amount, float(frame))
        rock.keyframe_insert(path, frame=frame)
    key(move.inputs["Selection"], "default_value", {1: True, 5: False})
    rock.data.attributes.new("lift", "FLOAT", "POINT")
    clouds, picture = bpy.data.textures.new("Clouds", "CLOUDS"), bpy.data.textures.new("Picture", "IMAGE")
    for texture in (clouds, picture):
        rock.modifiers.new("Displace", "DISPLACE").texture = texture
    (folder / "shot").mkdir()

    def paint(shade: float) -> None:
        image = bpy.data.images.new("Paint", 2, 2)
        image.pixels, image.filepath_raw = [shade] * 16, str(folder / "shot" / "height.png")
        image.save()

    paint(0.2)
    picture.image = bpy.data.images.load(str(folder / "shot" / "height.png"))
    cache = folder / "shot" / "motion.mdd"
    cache.write_bytes(bytes(100))
    rock.modifiers.new("Cache", "MESH_CACHE").filepath = str(cache)
    matter = [
        sets(ramp.color_ramp.elements[0], "position", 0.3),
        sets(named, "data_type", "INT"),
        sets(move, "mute", True),
        ("attribute", lambda: setattr(rock.data.attributes["lift"].data[0], "value", 1)),
        sets(clouds, "noise_scale", 2),
        ("reloaded image", lambda: (paint(0.8), picture.image.reload())),
        ("cache file", lambda: cache.write_bytes(bytes(99) + b"1")),
    ]
    do_not = [
        sets(move, "location", (100, 100)),
        sets(move, "name", "Lift"),
        sets(move.inputs["Offset"], "default_value", (1, 1, 1)),
        ("loose node", lambda: inner.nodes.new("ShaderNodeMath")),
        ("another attribute", lambda: rock.data.attributes.new("wet", "FLOAT", "POINT")),
        ("touched file", cache.touch),
        ("packed image", picture.image.pack),
    ]
    judge(folder, matter, do_not)


def test_the_panel_catches_up_and_takes_on_a_bake_of_another_version(folder: Path) -> None:
    def is_outdated(**options: bool) -> bool:
        bpy.context.view_layer.update()
        return module("addon.bakes.status").of_bake(bpy.context, bpy.data.objects["Tank"], **options).is_outdated

    domain, shot = falling_block(frames=1), save(folder / "shot.blend")
    cache = folder / "motion.mdd"
    cache.write_bytes(bytes(8))
    bpy.data.objects["Water"].modifiers.new("Cache", "MESH_CACHE").filepath = str(cache)
    baked = bake(domain)
    assert not is_outdated()
    cache.write_bytes(bytes(9))
    assert not is_outdated(wait=False), "drawing does not wait for the answer"
    until(lambda: module("addon.bakes.staleness")._work() is None, 20)
    assert is_outdated(wait=False)

    save(shot)
    claim = baked.with_name(f"{baked.name}.claim.json")
    released = {"fingerprint": "0123456789abcdef/0123456789abcdef/1", "blender": bpy.app.version_string}
    claim.write_text(json.dumps(json.loads(claim.read_text()) | released))
    reopen(shot)
    assert not is_outdated()
    bpy.data.objects["Water"].data.flip_normals()
    assert is_outdated()
    reopen(save(shot))
    assert is_outdated()

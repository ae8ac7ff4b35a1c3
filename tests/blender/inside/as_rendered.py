"""Exported jobs, held against what Blender hands to a render engine."""

from pathlib import Path
from typing import Any

import bpy
import numpy as np
from exporting import Exported, paddle
from studio import cube, drive, falling_block, key, link, module, near, refused, reopen, save, tank


def corners(depsgraph: Any, name: str) -> np.ndarray:
    """Of the triangles of an object and of all that it instances, in the world."""
    found = [np.empty((0, 3))]
    for instance in depsgraph.object_instances:
        owner, obj = instance.parent or instance.object, instance.object
        if owner.name == name and obj.type == "MESH" and instance.show_self:
            mesh, matrix = obj.to_mesh(), np.array(instance.matrix_world)
            points = [mesh.vertices[number].co[:] for triangle in mesh.loop_triangles for number in triangle.vertices]
            found.append(np.reshape(points, (-1, 3)) @ matrix[:3, :3].T + matrix[:3, 3])
    return np.concatenate(found)


def rendered(names: list[str], frame: int) -> dict[str, np.ndarray]:
    scene, seen = bpy.context.scene, {}

    class Witness(bpy.types.RenderEngine):
        bl_idname = bl_label = "WITNESS"

        def render(self, depsgraph: Any) -> None:
            seen.update({name: corners(depsgraph, name) for name in names})

    bpy.utils.register_class(Witness)
    scene.camera = scene.camera or link("Camera", bpy.data.cameras.new("Camera"))
    before, scene.render.engine, scene.render.resolution_percentage = scene.render.engine, "WITNESS", 1
    scene.frame_set(frame)
    bpy.ops.render.render()
    scene.render.engine = before
    bpy.utils.unregister_class(Witness)
    return seen


def recorded(exported: Exported, name: str, frame: float) -> np.ndarray:
    samples = exported.samples(name)
    return samples[max(time for time in samples if time <= frame)]


def assert_same(actual: np.ndarray, expected: np.ndarray, *context: Any) -> None:
    assert len(actual) == len(expected) > 0, (*context, len(actual), len(expected))
    assert np.abs(np.sort(actual, axis=0) - np.sort(expected, axis=0)).max() < 1e-4, context


def state() -> list[Any]:
    """The plain properties of all that an export might change."""
    objects, scene = list(bpy.data.objects), bpy.context.scene
    blocks = [*objects, *bpy.data.collections, *bpy.data.curves, *bpy.data.metaballs, *bpy.data.particles]
    parts = [
        *(modifier for obj in objects for modifier in obj.modifiers),
        *(spline for curve in bpy.data.curves for spline in curve.splines),
        *(node for tree in bpy.data.node_groups for node in tree.nodes),
        *(curve for block in blocks for curve in module("addon.common.animation").curves(block)),
    ]
    return [
        (repr(struct), item.identifier, str(getattr(struct, item.identifier)))
        for struct in (scene.render, *blocks, *parts)
        for item in struct.bl_rna.properties
        if not (item.is_readonly or item.type in ("POINTER", "COLLECTION") or getattr(item, "is_array", False))
    ]


def assert_exported_as_rendered(domain: Any, folder: Path, frames: tuple[int, ...] = (1,)) -> None:
    """Each collider must also look different in the viewport on one of the frames, or it would prove nothing."""
    bpy.context.scene.frame_set(1)
    before, exported = state(), Exported(domain, folder)
    assert not set(state()) ^ set(before), set(state()) ^ set(before)
    names = [obj.name for obj in bpy.context.scene.objects if obj.spindrift.role == "COLLIDER"]
    alike = set(names)
    for frame in frames:
        for name, expected in rendered(names, frame).items():
            assert_same(recorded(exported, name, frame), expected, name, frame)
            if len(corners(bpy.context.evaluated_depsgraph_get(), name)) != len(expected):
                alike.discard(name)
    assert not alike, alike


def smoothed(obj: Any) -> Any:
    modifier = obj.modifiers.new("Smooth", "SUBSURF")
    modifier.levels, modifier.render_levels = 0, 2
    return obj


def with_nodes(obj: Any) -> tuple[Any, Any]:
    """A builder of the object's new tree, and the tree's input."""
    tree = obj.modifiers.new("Nodes", "NODES").node_group = bpy.data.node_groups.new("Nodes", "GeometryNodeTree")
    for direction in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=direction, socket_type="NodeSocketGeometry")
    nodes = module("addon.common.nodes").Builder(tree)
    return nodes, nodes.output("NodeGroupInput")


def finer_in_renders(nodes: Any, mesh: Any) -> Any:
    finer = nodes.output("GeometryNodeSubdivideMesh", mesh)
    return nodes.output(
        "GeometryNodeSwitch", nodes.output("GeometryNodeIsViewport"), finer, mesh, input_type="GEOMETRY"
    )


def gathered(name: str, *objects: Any) -> Any:
    """A collection outside the scene."""
    collection = bpy.data.collections.new(name)
    for obj in objects:
        bpy.context.scene.collection.objects.unlink(obj)
        collection.objects.link(obj)
    return collection


def instance(name: str, collection: Any, role: str = "NONE", at: Any = (0, 0, 0)) -> Any:
    empty = link(name, role=role, at=at)
    empty.instance_type, empty.instance_collection = "COLLECTION", collection
    return empty


def linked(collection: Any, folder: Path) -> Any:
    path, name = str(folder / f"{collection.name}.blend"), collection.name
    bpy.data.libraries.write(path, {collection})
    bpy.data.batch_remove([*collection.all_objects, collection])
    with bpy.data.libraries.load(path, link=True) as (_, loaded):
        loaded.collections = [name]
    return loaded.collections[0]


def sprinkling(obj: Any, drop: Any = None) -> Any:
    settings = obj.modifiers.new("Drops", "PARTICLE_SYSTEM").particle_system.settings
    settings.count, settings.frame_start, settings.frame_end = 10, 1, 1
    if drop:
        settings.render_type, settings.instance_object = "OBJECT", drop
    return settings


def small(name: str, role: str = "NONE", at: Any = (0, 0, 0.2)) -> Any:
    return cube(name, role, at, (0.1, 0.1, 0.1))


def test_modifiers_have_their_render_levels_and_switches(folder: Path) -> None:
    domain = falling_block()
    smoothed(paddle("Smooth"))
    screw = paddle("Screw").modifiers.new("Screw", "SCREW")
    screw.steps, screw.render_steps = 3, 7
    ocean = paddle("Ocean").modifiers.new("Ocean", "OCEAN")
    ocean.viewport_resolution, ocean.resolution, ocean.spatial_size = 2, 3, 1
    paddle("Render Only").modifiers.new("Array", "ARRAY").show_viewport = False
    paddle("Viewport Only").modifiers.new("Array", "ARRAY").show_render = False
    sculpt = bpy.context.view_layer.objects.active = paddle("Sculpt")
    sculpt.modifiers.new("Multires", "MULTIRES")
    bpy.ops.object.multires_subdivide(modifier="Multires")
    sculpt.modifiers[0].levels = 0
    nodes, mesh = with_nodes(paddle("Nodes"))
    nodes.add("NodeGroupOutput", finer_in_renders(nodes, mesh))
    cutter = smoothed(small("Cutter", at=(0.04, 0.03, 0.23)))
    paddle("Cut").modifiers.new("Cut", "BOOLEAN").operand_type = "COLLECTION"
    bpy.data.objects["Cut"].modifiers[0].collection = gathered("Cutters", cutter)
    cutter.hide_viewport = cutter.hide_render = True
    assert_exported_as_rendered(domain, folder)


def test_keyed_and_driven_render_settings_are_followed(folder: Path) -> None:
    domain = falling_block(frames=4)
    keyed = paddle("Keyed")
    key(keyed.modifiers.new("Array", "ARRAY"), "show_render", {1: False, 3: True})
    twin = keyed.copy()
    twin.spindrift.role = "NONE"
    bpy.context.scene.collection.objects.link(twin)
    key(paddle("Blinking").modifiers.new("Array", "ARRAY"), "show_viewport", {1: True, 2: False})
    drive(smoothed(paddle("Driven")).modifiers[0], "render_levels", -1, "frame / 2")
    late = small("Late", at=(0.2, 0, 0.2))
    key(late, "hide_render", {1: True, 3: False})
    instance("Props", gathered("Props", small("Early"), late), "COLLIDER")
    assert_exported_as_rendered(domain, folder, (1, 2, 3, 4))


def test_curves_text_and_metaballs_have_their_render_resolution(folder: Path) -> None:
    domain = falling_block()
    bpy.ops.curve.primitive_bezier_circle_add(radius=0.3, location=(0, 0, 0.2))
    ring = bpy.context.view_layer.objects.active
    ring.spindrift.role, ring.data.bevel_depth, ring.data.splines[0].resolution_u = "COLLIDER", 0.02, 2
    text = link("Text", bpy.data.curves.new("Text", "FONT"), "COLLIDER", (0, 0, 0.2))
    text.data.body, text.data.resolution_u = "S", 1
    ring.data.render_resolution_u = text.data.render_resolution_u = 3
    link("Blob", bpy.data.metaballs.new("Blob"), "COLLIDER", (0, 0, 0.2)).data.elements.new()
    assert_exported_as_rendered(domain, folder)


def test_simplify_has_its_render_limits(folder: Path) -> None:
    domain, render = falling_block(), bpy.context.scene.render
    smoothed(paddle("Smooth"))
    render.use_simplify, render.simplify_subdivision, render.simplify_subdivision_render = True, 0, 1
    assert_exported_as_rendered(domain, folder)


def test_all_particles_and_their_children_take_part(folder: Path) -> None:
    domain, drop = falling_block(), smoothed(small("Drop", at=(0, 0, -5)))
    sprinkling(paddle("Few"), drop).display_percentage = 30
    sprinkling(paddle("Dots"), drop).display_method = "DOT"
    family = sprinkling(paddle("Family"), drop)
    family.child_type, family.child_percent, family.rendered_child_count = "SIMPLE", 1, 3
    assert_exported_as_rendered(domain, folder)


def test_a_linked_asset_has_its_final_shape_and_not_its_proxy(folder: Path) -> None:
    domain, final, proxy = falling_block(), smoothed(small("Final")), small("Proxy")
    final.hide_viewport = proxy.hide_render = True
    nodes, mesh = with_nodes(final)
    nodes.add("NodeGroupOutput", finer_in_renders(nodes, mesh))
    instance("Asset", linked(gathered("Asset", final, proxy), folder), "COLLIDER")
    assert_exported_as_rendered(domain, folder)


def test_an_instance_of_which_nothing_renders_still_takes_part(folder: Path) -> None:
    domain, proxy = falling_block(), small("Proxy")
    proxy.hide_render = True
    instance("Proxies", gathered("Proxies", proxy), "COLLIDER")
    near(Exported(domain, folder).middle("Proxies", 1), (0, 0, 0.2), 1e-6)


def test_an_override_keeps_its_role_and_settings(folder: Path) -> None:
    scene = bpy.context.scene
    asset = linked(gathered("Asset", smoothed(small("Tap")), tank()), folder)
    asset.override_hierarchy_create(scene, bpy.context.view_layer, do_fully_editable=True)
    tap = scene.objects["Tap"].spindrift
    tap.role, tap.emitter.velocity, scene.objects["Tank"].spindrift.domain.use_scene_frames = "EMITTER", (1, 2, 3), True
    for _ in range(2):
        reopen(save(folder / "shot.blend"))
    domain = bpy.context.scene.objects["Tank"]
    exported = Exported(domain, folder)
    assert exported.tables["Tap"]["velocity"] == [1, 2, 3] and len(exported.samples("Tap")[1]) == 3 * 192
    assert domain.spindrift.domain.use_scene_frames


def test_roles_act_in_every_instance_of_their_collection(folder: Path) -> None:
    domain, tap = tank(), small("Tap", "EMITTER", (1, 0, 0.3))
    key(tap.spindrift.emitter, "enabled", {1: True, 3: False})
    tap.hide_viewport = True
    sink = gathered("Sink", tap, small("Basin", "COLLIDER", (1, 0, 0.1)), small("Soap", at=(1, 0.2, 0.1)))
    sink.instance_offset = (1, 0, 0)
    sink = linked(sink, folder)
    key(instance("Left", sink, "COLLIDER"), "location", {1: (-0.3, 0, 0), 3: (-0.1, 0, 0)})
    instance("Room", gathered("Room", instance("Right", sink, at=(0.3, 0, 0)))).rotation_euler.z = np.pi / 2
    bpy.context.view_layer.update()
    before, exported = state(), Exported(domain, folder)
    assert state() == before and not exported.warnings
    expected = {
        "Tap in Left": (-0.1, 0, 0.3),
        "Basin in Left": (-0.1, 0, 0.1),
        "Rest of Left": (-0.1, 0.2, 0.1),
        "Tap in Right in Room": (0, 0.3, 0.3),
        "Basin in Right in Room": (0, 0.3, 0.1),
    }
    assert set(exported.tables) == set(expected), exported.tables.keys()
    for name, middle in expected.items():
        near(recorded(exported, name, 3).mean(axis=0), middle, 1e-5)
    assert exported.tables["Tap in Right in Room"]["keys"][-1] == {"frame": 3, "enabled": False}
    scene, view_layer = bpy.context.scene, bpy.context.view_layer
    assert not module("addon.export.checks").survey(scene, view_layer, domain).errors
    live = module("addon.live.watcher").Watcher().changes(scene, view_layer, domain).arrays
    places = [matrix[:3, 3] for name, matrix in live.items() if name.startswith("COLLIDER") and "matrix" in name]
    near(np.linalg.norm(np.subtract(places, (0, 0.3, 0.1)), axis=1).min(), 0, 1e-5)


def test_the_background_scene_takes_part(folder: Path) -> None:
    domain, scene, rock = falling_block(), bpy.context.scene, smoothed(paddle("Rock"))
    key(rock, "location", {1: (0, 0, 0.2), 3: (0.2, 0, 0.2)})
    scene.background_set = bpy.data.scenes.new("Set")
    scene.background_set.collection.children.link(gathered("Set", rock))
    exported = Exported(domain, folder)
    assert_same(recorded(exported, "Rock", 3), rendered(["Rock"], 3)["Rock"])


def test_a_job_has_the_scenes_frames_under_time_remapping(folder: Path) -> None:
    domain, scene = falling_block(frames=8), bpy.context.scene
    key(paddle("Slider"), "location", {0: (0, 0, 0.2), 20: (0.4, 0, 0.2)})
    scene.frame_step = 3
    for new in (200, 50):
        scene.render.frame_map_new = new
        exported = Exported(domain, folder)
        near(exported.job["domain"]["time_scale"], 100 / new, 1e-6)
        for frame in (1, 8):
            assert_same(recorded(exported, "Slider", frame), rendered(["Slider"], frame)["Slider"])


def test_playback_has_the_scenes_frames_under_time_remapping(folder: Path) -> None:
    playback, scene, domain = module("addon.playback.player"), bpy.context.scene, tank()
    table = {"solver": "gas", "min": [0, 0, 0], "max": [1, 1, 1], "rotation": [0, 0, 0], "resolution": 16}
    for new in (300, 40, 100):
        scene.render.frame_map_new, shown = new, {"plane": [], "volume": []}
        for kind, size in (("plane", [1, 0, 1]), ("volume", [1, 1, 1])):
            tree = module("addon.playback.result").ensure(domain, table | {"max": size})
            playback.set_folder(tree, folder)
            playback.set_frame_length(tree, 100 / new)
            playback.set_frames(tree, [4, 5, 6, 7])
            for frame in range(1, 11):
                scene.frame_set(frame)
                data = domain.spindrift.domain.result.evaluated_get(bpy.context.evaluated_depsgraph_get()).data
                if kind == "plane":
                    shown[kind] += [frame] * len(data.polygons)
                elif 4 <= frame <= 7:
                    assert 0 <= int(scene.frame_current_final) - data.frame_start < data.frame_duration
                    shown[kind].append(int(scene.frame_current_final) - data.frame_start + 1 + data.frame_offset)
        assert shown == {"plane": [4, 5, 6, 7], "volume": [4, 5, 6, 7]}, (new, shown)


def test_what_cannot_take_part_is_named_with_the_cause(folder: Path) -> None:
    domain, scene = falling_block(), bpy.context.scene
    sprinkling(small("Rock", "COLLIDER"))
    for name in ("Cloud", "Dusty"):
        nodes, mesh = with_nodes(small(name, "COLLIDER"))
        points = nodes.output("GeometryNodeMeshToPoints", mesh)
        joined = nodes.add("GeometryNodeJoinGeometry", points)
        if name == "Dusty":
            nodes.tree.links.new(mesh, joined.inputs[0])
        nodes.add("NodeGroupOutput", joined.outputs[0])
    link("Blob", bpy.data.metaballs.new("Blob")).data.elements.new()
    link("Blob.001", bpy.data.metaballs.new("Blob"), "COLLIDER").data.elements.new()
    sprinkling(small("Ground"), paddle("Pebble"))
    scene.collection.children.link(gathered("Off", paddle("Shelf")))
    bpy.context.view_layer.layer_collection.children["Off"].exclude = True
    causes = {
        "Rock": "particles 'Drops'",
        "Cloud": "only points",
        "Dusty": "without points",
        "Blob.001": "role to 'Blob'",
        "Pebble": "'Ground' makes",
        "Shelf": "excluded",
    }
    warnings = {warning.split("'")[1]: warning for warning in Exported(domain, folder).warnings}
    assert set(warnings) == set(causes) and all(causes[name] in warnings[name] for name in causes), warnings
    domain.spindrift.domain.collection = bpy.data.collections["Off"]
    bpy.data.objects["Shelf"].spindrift.role = "EMITTER"
    with refused("no emitter", "'Shelf' takes no part"):
        bpy.ops.spindrift.export_job(directory=str(folder))

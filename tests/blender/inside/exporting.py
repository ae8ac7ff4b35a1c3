"""What the exporter hands to the solver. No solver runs here."""

import json
import math
import time
from pathlib import Path
from typing import Any

import bmesh
import bpy
import numpy as np
from mathutils import Euler, Matrix
from studio import cube, drive, falling_block, key, link, module, near, refused, reopen, save, tank


class Exported:
    def __init__(self, domain: Any, folder: Path) -> None:
        self.folder, self.warnings = module("solver.cache.folder").BakeFolder(folder / f"bake{time.time_ns()}"), []
        steps = module("addon.export.exporter").export_job(
            bpy.context.scene, bpy.context.view_layer, domain, self.folder, self.warnings
        )
        self.steps = len(list(steps))
        self.job = json.loads(self.folder.job.read_text())
        self.tables = {table["name"]: table for role in ("emitter", "collider", "outflow") for table in self.job[role]}

    def samples(self, name: str) -> dict[float, np.ndarray]:
        """The corners of an object's triangles in the world, at each frame of its recording."""
        recording, folder = module("solver.scene.recording"), self.folder.job.parent / self.tables[name]["recording"]
        samples = {}
        for frame, matrix, number in zip(*recording.read_motion(folder), strict=True):
            vertices, triangles = recording.read_mesh(folder, number)
            samples[float(frame)] = (vertices @ matrix[:3, :3].T + matrix[:3, 3])[triangles.ravel()]
        return samples

    def middle(self, name: str, frame: float) -> np.ndarray:
        points = self.samples(name)[frame]
        return (points.min(axis=0) + points.max(axis=0)) / 2

    def mesh_count(self, name: str) -> int:
        return len(list((self.folder.job.parent / self.tables[name]["recording"]).glob("mesh_*")))

    def domain_corners(self) -> np.ndarray:
        low, high, degrees = (np.array(self.job["domain"][name]) for name in ("min", "max", "rotation"))
        turn = np.array(Euler(np.radians(degrees)).to_matrix())
        return (np.array(list(np.ndindex(2, 2, 2))) - 0.5) * (high - low) @ turn.T + (low + high) / 2


def paddle(name: str) -> Any:
    return cube(name, "COLLIDER", (0, 0, 0.2), (0.1, 0.1, 0.1))


def bend_with_shape_key(obj: Any, offset: tuple[float, ...], values: dict[int, float]) -> None:
    obj.shape_key_add()
    bent = obj.shape_key_add()
    for point in bent.data:
        point.co = np.add(point.co, offset)
    key(bent, "value", values)


def test_a_static_scene_exports_at_once(folder: Path) -> None:
    domain = falling_block(frames=50_000)
    paddle("Rock")
    exported = Exported(domain, folder)
    assert exported.steps <= 3, exported.steps
    assert list(exported.samples("Rock")) == [1]
    assert exported.tables["Water"]["keys"] == []


def test_a_mesh_that_keeps_its_shape_is_read_once(folder: Path) -> None:
    domain = falling_block(frames=6)
    paddle("Rock").modifiers.new("Smooth", "SUBSURF")
    key(paddle("Slider"), "location", {1: (0, 0, 0.2), 6: (0.3, 0, 0.2)})
    tracks, reads = module("addon.export.tracks"), []
    read_shape = tracks.read_shape
    tracks.read_shape = lambda obj, depsgraph: reads.append(obj.name) or read_shape(obj, depsgraph)
    try:
        exported = Exported(domain, folder)
    finally:
        tracks.read_shape = read_shape
    assert sorted(reads) == ["Rock", "Slider", "Water"], reads
    assert list(exported.samples("Slider")) == [1, 2, 3, 4, 5, 6]
    assert list(exported.samples("Rock")) == [1]


def test_every_way_of_moving_a_collider_is_recorded(folder: Path) -> None:
    domain, handle = falling_block(), link("Handle")
    key(handle, "location", {1: (0, 0, 0), 3: (0.2, 0, 0)})
    paddle("Parented").parent = handle
    follow = paddle("Constrained").constraints.new("COPY_LOCATION")
    follow.target, follow.use_offset = handle, True
    drive(paddle("Driven"), "location", 0, "(frame - 1) / 10")
    bend_with_shape_key(paddle("Shaped"), (0.2, 0, 0), {1: 0.0, 3: 1.0})

    rig = bpy.context.view_layer.objects.active = link("Rig", bpy.data.armatures.new("Rig"))
    bpy.ops.object.mode_set(mode="EDIT")
    rig.data.edit_bones.new("Bone").tail = (0, 1, 0)
    bpy.ops.object.mode_set(mode="OBJECT")
    key(rig.pose.bones["Bone"], "location", {1: (0, 0, 0), 3: (0.2, 0, 0)})
    rigged = paddle("Rigged")
    rigged.vertex_groups.new(name="Bone").add(range(8), 1.0, "REPLACE")
    rigged.modifiers.new("Rig", "ARMATURE").object = rig

    props, prop = bpy.data.collections.new("Props"), cube("Prop", at=(0, 0, 0.2), size=(0.1, 0.1, 0.1))
    bpy.context.scene.collection.objects.unlink(prop)
    props.objects.link(prop)
    key(prop, "location", {1: (0, 0, 0.2), 3: (0.2, 0, 0.2)})
    instancer = link("Instanced", role="COLLIDER")
    instancer.instance_type, instancer.instance_collection = "COLLECTION", props

    exported = Exported(domain, folder)
    for name in ("Parented", "Constrained", "Driven", "Shaped", "Rigged", "Instanced"):
        near([exported.middle(name, frame) for frame in (1, 2, 3)], [(x, 0, 0.2) for x in (0, 0.1, 0.2)], 1e-5)


def test_a_collider_moved_by_a_script_is_recorded(folder: Path) -> None:
    domain, obj = falling_block(frames=5), paddle("Scripted")

    def move(scene: Any, *_: Any) -> None:
        obj.location.x = 0.3 * (scene.frame_current >= 4)

    bpy.app.handlers.frame_change_pre.append(move)
    exported = Exported(domain, folder)
    assert list(exported.samples("Scripted")) == [1, 3, 4]
    near(exported.middle("Scripted", 4), (0.3, 0, 0.2), 1e-6)


def test_a_rigid_body_has_fallen_by_a_later_first_frame(folder: Path) -> None:
    domain = falling_block(frames=8)
    domain.spindrift.domain.frame_start = 5
    bpy.context.view_layer.objects.active = cube("Stone", "COLLIDER", (0, 0, 0.9), (0.1, 0.1, 0.1))
    bpy.ops.rigidbody.object_add()
    exported = Exported(domain, folder)
    near([exported.middle("Stone", f)[2] for f in (5, 8)], [0.9 - 9.81 / 2 * ((f - 1) / 24) ** 2 for f in (5, 8)], 0.02)


def test_spinning_gets_subframes_even_at_a_whole_turn_a_frame(folder: Path) -> None:
    domain = falling_block()
    for degrees in (90, 360):
        blade = cube(f"Blade {degrees}", "COLLIDER", (0, 0, 0.2), (0.8, 0.05, 0.05))
        drive(blade, "rotation_euler", 2, f"radians({degrees}) * (frame - 1)")
    exported = Exported(domain, folder)
    for degrees in (90, 360):
        assert np.diff(list(exported.samples(f"Blade {degrees}"))).max() * degrees <= 45
        assert exported.mesh_count(f"Blade {degrees}") == 1


def test_stepped_animation_is_not_sped_up(folder: Path) -> None:
    domain = falling_block()
    key(paddle("Puppet"), "location", {1: (0, 0, 0.2), 2: (0.3, 0, 0.2)}, "CONSTANT")
    assert list(Exported(domain, folder).samples("Puppet")) == [1, 2]


def test_a_bending_quad_keeps_its_triangles(folder: Path) -> None:
    domain, mesh = falling_block(), bpy.data.meshes.new("Quad")
    mesh.from_pydata([(0, 0, 0), (0.3, 0, 0), (0.3, 0.3, 0), (0, 0.3, 0)], [], [(0, 1, 2, 3)])
    quad = link("Quad", mesh, "COLLIDER", (0, 0, 0.2))
    quad.shape_key_add()
    dart = quad.shape_key_add()
    dart.data[1].co = (0.1, 0.2, 0)
    key(dart, "value", {1: 0.0, 3: 1.0})
    exported = Exported(domain, folder)
    recording = exported.folder.job.parent / exported.tables["Quad"]["recording"]
    first, last = (module("solver.scene.recording").read_mesh(recording, number)[1] for number in (0, 2))
    assert np.array_equal(first, last)


def test_text_curves_metaballs_and_node_instances_yield_their_triangles_once(folder: Path) -> None:
    domain = falling_block()
    text = link("Text", bpy.data.curves.new("Text", "FONT"), "COLLIDER", (0, 0, 0.2))
    text.data.body, text.data.extrude = "S", 0.1
    pipe = link("Pipe", bpy.data.curves.new("Pipe", "CURVE"), "COLLIDER", (0, 0, 0.2))
    pipe.data.dimensions, pipe.data.bevel_depth = "3D", 0.05
    line = pipe.data.splines.new("POLY")
    line.points.add(1)
    line.points[1].co = (0.3, 0, 0, 1)
    blob = link("Blob", bpy.data.metaballs.new("Blob"), "COLLIDER", (0, 0, 0.2))
    blob.data.elements.new()
    blob.data.resolution = blob.data.render_resolution

    tree = bpy.data.node_groups.new("Scatter", "GeometryNodeTree")
    for direction in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=direction, socket_type="NodeSocketGeometry")
    nodes = module("addon.common.nodes").Builder(tree)
    pebble = nodes.output("GeometryNodeMeshCube", (0.02, 0.02, 0.02))
    nodes.add(
        "NodeGroupOutput", nodes.output("GeometryNodeInstanceOnPoints", nodes.output("NodeGroupInput"), None, pebble)
    )
    paddle("Pebbles").modifiers.new("Scatter", "NODES").node_group = tree

    exported = Exported(domain, folder)
    for obj in (text, pipe, blob):
        mesh = obj.evaluated_get(bpy.context.evaluated_depsgraph_get()).to_mesh()
        assert len(exported.samples(obj.name)[1]) == 3 * len(mesh.loop_triangles) > 0, obj.name
    assert len(exported.samples("Pebbles")[1]) == 8 * 12 * 3
    near(np.ptp(exported.samples("Pebbles")[1], axis=0), [0.12] * 3, 1e-5)


def test_hidden_colliders_are_evaluated_and_stay_hidden(folder: Path) -> None:
    domain, scene = falling_block(), bpy.context.scene
    colliders = {name: paddle(name) for name in ("Eye", "Monitor", "Keyed", "Backstage", "Excluded")}
    for obj in colliders.values():
        bend_with_shape_key(obj, (0.2, 0, 0), {1: 0.0, 3: 1.0})
    for name in ("Backstage", "Excluded"):
        collection = bpy.data.collections.new(name)
        scene.collection.children.link(collection)
        scene.collection.objects.unlink(colliders[name])
        collection.objects.link(colliders[name])
    bpy.context.view_layer.update()
    colliders["Eye"].hide_set(True)
    colliders["Monitor"].hide_viewport = bpy.data.collections["Backstage"].hide_viewport = True
    key(colliders["Keyed"], "hide_viewport", {1: False, 2: True})
    bpy.context.view_layer.layer_collection.children["Excluded"].exclude = True
    scene.frame_set(7, subframe=0.25)

    exported = Exported(domain, folder)
    assert "Excluded" not in exported.tables
    for name in ("Eye", "Monitor", "Keyed", "Backstage"):
        near(exported.middle(name, 3), (0.2, 0, 0.2), 1e-5)
        assert not colliders[name].visible_get(), name
    assert (scene.frame_current, scene.frame_subframe, len(bpy.data.collections)) == (7, 0.25, 2)


def test_keyed_and_driven_settings_become_keys(folder: Path) -> None:
    domain, emitter = falling_block(frames=6), bpy.data.objects["Water"].spindrift.emitter
    key(emitter, "enabled", {1: False, 3: True, 4: False})
    drive(emitter, "velocity", 2, "-min(frame, 2)")
    exported = Exported(domain, folder)
    assert exported.tables["Water"]["keys"] == [
        {"frame": 1, "enabled": False, "velocity": [0, 0, -1]},
        {"frame": 2, "enabled": False, "velocity": [0, 0, -2]},
        {"frame": 3, "enabled": True},
        {"frame": 4, "enabled": False},
    ]
    assert list(exported.samples("Water")) == [1]


def force_field(name: str, kind: str, at: Any = (0, 0, 0)) -> Any:
    bpy.ops.object.effector_add(type=kind, location=at)
    bpy.context.view_layer.objects.active.name = name
    return bpy.data.objects[name]


def test_force_fields_are_exported_in_metres_with_their_keys(folder: Path) -> None:
    domain = falling_block(frames=5)
    bpy.context.scene.unit_settings.scale_length = 0.5
    wind, drag = force_field("Wind", "WIND", (2, 0, 0)), force_field("Drag", "DRAG")
    wind.rotation_euler.y, wind.scale.z, wind.hide_viewport = math.pi / 2, -3, True
    wind.field.use_max_distance, wind.field.distance_max, wind.field.falloff_power = True, 4, 2
    key(wind.field, "strength", {3: 1.0, 4: 5.0})
    drag.field.linear_drag, drag.field.quadratic_drag, drag.parent = 0.5, 0.25, link("Handle")
    key(drag.parent, "location", {1: (0, 0, 0), 2: (0, 2, 0)})
    force_field("Swirls", "TURBULENCE")
    force_field("Magnet", "MAGNET")
    bpy.context.view_layer.objects.active = skin = cube("Skin")
    bpy.ops.object.forcefield_toggle()
    skin.field.shape = "POINTS"

    exported = Exported(domain, folder)
    forces = {table["name"]: table for table in exported.job["force"]}
    assert [warning.split("'")[1] for warning in exported.warnings] == ["Magnet", "Skin"]
    assert forces["Wind"]["keys"] == [{"frame": frame, "strength": value} for frame, value in ((1, 1), (3, 1), (4, 5))]
    assert [forces["Wind"][name] for name in ("position", "max_distance", "power", "unit")] == [[1, 0, 0], 2, 2, 0.5]
    near(Euler(np.radians(forces["Wind"]["rotation"])).to_matrix().col[2], (-1, 0, 0), 1e-5)
    assert [forces["Drag"][name] for name in ("linear_drag", "quadratic_drag")] == [0.5, 0.25]
    assert forces["Drag"]["keys"][-1] == {"frame": 2, "position": [0, 1, 0]} and forces["Swirls"]["size"] == 0.5

    domain.spindrift.domain.collection = only = bpy.data.collections.new("Only")
    for name in ("Water", "Drag"):
        only.objects.link(bpy.data.objects[name])
    exported = Exported(domain, folder)
    assert [table["name"] for table in exported.job["force"]] == ["Drag"] and not exported.warnings


def test_gravity_and_time_scale_can_be_keyed_and_the_panel_notices(folder: Path) -> None:
    def fingerprint(frame: int) -> str:
        scene.frame_set(frame)
        return module("addon.bakes.fingerprint").fingerprint(scene, bpy.context.view_layer, domain)

    domain, scene, wind = falling_block(frames=4), bpy.context.scene, force_field("Wind", "WIND")
    options, seen = domain.spindrift.domain, [fingerprint(1)]
    for owner, name, values in (
        (scene, "gravity", {3: (0, 0, -8), 4: (0, 0, 2)}),
        (scene, "gravity", {4: (0, 0, 4)}),
        (wind.field, "strength", {1: 1.0, 4: 2.0}),
        (options, "time_scale", {1: 1.0, 2: 0.25}),
    ):
        key(owner, name, values)
        seen.append(fingerprint(1))
        assert fingerprint(4) == seen[-1]
    assert len(set(seen)) == len(seen)
    assert Exported(domain, folder).job["keys"] == [
        {"frame": 1, "gravity": [0, 0, -8], "time_scale": 1},
        {"frame": 2, "time_scale": 0.25},
        {"frame": 3, "gravity": [0, 0, -8]},
        {"frame": 4, "gravity": [0, 0, 4]},
    ]
    options.use_scene_gravity = False
    key(options, "gravity", {1: (1, 0, 0), 2: (2, 0, 0)})
    assert [entry["gravity"] for entry in Exported(domain, folder).job["keys"]] == [[1, 0, 0], [2, 0, 0]]


def test_the_domain_box_fits_however_it_was_placed(folder: Path) -> None:
    cube("Water", "EMITTER", (0, 0, 0.5), (0.2, 0.2, 0.2))
    turn = Euler((0.3, 0.2, math.radians(55)))
    moved, parented, edited, applied, mirrored = (tank(name=f"Tank {number}") for number in range(5))
    moved.rotation_euler, moved.scale, moved.location = turn, (1, 2, 3), (0.1, 0.2, 0.5)
    parented.parent = link("Parent", at=(0.1, 0, 0))
    parented.parent.rotation_euler, parented.parent.scale = turn, (2, 2, 2)
    edited.data.transform(Matrix.LocRotScale((0.3, 0, 0), None, (2, 1, 0.5)))
    applied.data.transform(Matrix.LocRotScale(None, turn, (2, 1, 0.5)))
    mirrored.rotation_euler, mirrored.scale = turn, (1, -2, 1)
    for domain in (moved, parented, edited, applied, mirrored):
        exported = Exported(domain, folder)
        corners = np.array([domain.matrix_world @ vertex.co for vertex in domain.data.vertices])
        near(np.linalg.norm(corners[:, None] - exported.domain_corners(), axis=2).min(axis=1), 0, 1e-4)
        near(exported.job["gravity"], (0, 0, -9.81), 1e-5)


def test_a_domain_that_is_still_in_edit_mode_has_its_new_size(folder: Path) -> None:
    domain = bpy.context.view_layer.objects.active = falling_block()
    bpy.ops.object.mode_set(mode="EDIT")
    shape = bmesh.from_edit_mesh(domain.data)
    bmesh.ops.scale(shape, vec=(3, 1, 1), verts=shape.verts)
    bmesh.update_edit_mesh(domain.data)
    near(np.ptp(Exported(domain, folder).domain_corners(), axis=0), (3, 1, 1), 1e-5)


def test_unusable_domains_are_refused_by_name_and_leave_nothing(folder: Path) -> None:
    domain = falling_block(frames=9)
    options = domain.spindrift.domain
    options.cache_directory = str(folder)

    def is_refused(*words: str) -> None:
        with refused("'Tank'", *words):
            bpy.ops.spindrift.bake()

    options.frame_start = 20
    is_refused("before it starts")
    options.frame_start, options.resolution = 1, 2048
    is_refused("too large", "GB")
    options.resolution, domain.scale = 16, (1, 1, 0)
    is_refused("flat")
    domain.scale, domain.rotation_euler.z, domain.parent = (1, 1, 1), 0.5, link("Parent")
    domain.parent.scale.x = 2
    is_refused("sheared")
    domain.parent.scale.x = 1
    key(domain.parent, "scale", {5: (1, 1, 1), 9: (2, 1, 1)})
    is_refused("sheared")
    assert not list(folder.iterdir())
    assert bpy.context.scene.frame_current == 1


def test_each_domain_takes_only_what_reaches_it(folder: Path) -> None:
    left, right = falling_block(), tank(name="Other", at=(5, 0, 0.5))
    cube("Other Water", "EMITTER", (5, 0, 0.5), (0.3, 0.3, 0.3))
    cube("Lost", "EMITTER", (0, 9, 0))
    link("Nothing", role="COLLIDER")
    key(paddle("Bullet"), "location", {1: (-3, 0, 0.2), 2: (3, 0, 0.2)})
    exported = Exported(left, folder)
    assert set(exported.tables) == {"Water", "Bullet"}
    assert exported.warnings == ["Emitter 'Lost' is outside domain 'Tank'", "Collider 'Nothing' has no faces"]
    assert set(Exported(right, folder).tables) == {"Other Water"}
    left.spindrift.domain.collection = bpy.data.collections.new("Only")
    left.spindrift.domain.collection.objects.link(bpy.data.objects["Water"])
    assert set(Exported(left, folder).tables) == {"Water"}


def test_the_panel_names_problems_before_a_bake(folder: Path) -> None:
    def survey() -> Any:
        bpy.context.view_layer.update()
        return module("addon.bakes.status").survey(bpy.context, domain)

    domain = tank()
    assert "'Tank' has no emitter" in survey().errors[0]
    water = cube("Water", "EMITTER", (3, 0, 0.5), (0.2, 0.2, 0.2))
    assert survey().warnings == ["Emitter 'Water' is outside domain 'Tank'"]
    water.location.x = 0
    assert (survey().errors, survey().warnings, survey().estimate.cell_size) == ([], [], 1 / 16)
    cube("Rock", "COLLIDER", (0, 0, 0.5), (0.6, 0.6, 0.6)).spindrift.collider.interior = "SOLID"
    assert survey().warnings == ["Emitter 'Water' is inside collider 'Rock', whose Interior is Solid"]
    memory, domain.spindrift.domain.resolution = survey().estimate.memory, 256
    assert survey().estimate.memory > 3 * memory
    options = domain.spindrift.domain
    disk, options.output.particles = survey().estimate.disk, True
    with_both, options.output.surface = survey().estimate.disk, False
    assert with_both > max(disk, survey().estimate.disk)
    options.output.surface, options.output.particles = True, False
    options.use_cell_size, domain.scale.x = True, 2 * domain.scale.x
    assert (options.cell_size, survey().estimate.cell_size, survey().estimate.cells[0]) == (1 / 256, 1 / 256, 512)
    options.use_cell_size = False
    assert (options.cell_size, options.resolution) == (0, 512)


def test_the_fingerprint_follows_edits_and_nothing_else(folder: Path) -> None:
    def fingerprint() -> str:
        bpy.context.view_layer.update()
        return module("addon.bakes.fingerprint").fingerprint(
            bpy.context.scene, bpy.context.view_layer, bpy.data.objects["Tank"]
        )

    domain, rock, emitter = falling_block(), paddle("Rock"), bpy.data.objects["Water"].spindrift.emitter
    rock.parent = link("Handle")
    key(rock.parent, "location", {1: (0, 0, 0), 3: (0.2, 0, 0)})
    key(emitter, "enabled", {1: True, 2: False})
    bend_with_shape_key(rock, (0.1, 0, 0), {1: 0.0, 3: 1.0})
    smooth, nodes = rock.modifiers.new("Smooth", "SUBSURF"), rock.modifiers.new("Nodes", "NODES")
    tree = bpy.data.node_groups.new("Nodes", "GeometryNodeTree")
    amount = tree.interface.new_socket("Amount", socket_type="NodeSocketFloat").identifier
    nodes.node_group = tree

    def set_amount() -> None:
        if hasattr(nodes, "properties"):
            getattr(nodes.properties.inputs, amount).value = 2.0
        else:
            nodes[amount] = 2.0

    edits = (
        set_amount,
        lambda: setattr(domain.spindrift.domain, "resolution", 20),
        lambda: setattr(domain.spindrift.domain.walls, "x_max", "OPEN"),
        lambda: setattr(emitter, "velocity", (1, 0, 0)),
        lambda: setattr(smooth, "render_levels", 3),
        lambda: setattr(rock.data.vertices[0], "co", (0, 0, 0)),
        lambda: key(rock.parent, "location", {3: (0.3, 0, 0)}),
        lambda: setattr(bpy.context.scene.render, "fps", 30),
        lambda: paddle("Another"),
    )
    seen = [fingerprint(), *((edit(), fingerprint())[1] for edit in edits)]
    assert len(set(seen)) == len(seen), seen

    bpy.context.scene.frame_set(2)
    rock.name, smooth.show_expanded, domain.spindrift.domain.device = "Boulder", False, "AUTO"
    cube("Scenery")
    reopen(save(folder / "scene.blend"))
    assert fingerprint() == seen[-1]


def test_a_helper_leaves_the_render_and_gets_its_looks_back(folder: Path) -> None:
    obj = cube("Cube")
    obj.display_type, obj.visible_shadow = "SOLID", False
    for role in ("EMITTER", "DOMAIN"):
        obj.spindrift.role = role
        assert (obj.display_type, obj.hide_render, obj.visible_camera) == ("WIRE", True, False)
    obj.spindrift.role = "COLLIDER"
    assert (obj.display_type, obj.hide_render, obj.visible_camera, obj.visible_shadow) == ("SOLID", False, True, False)


def test_frames_follow_the_scene_until_they_are_set(folder: Path) -> None:
    options, scene = cube("Tank", "DOMAIN").spindrift.domain, bpy.context.scene
    scene.frame_start, scene.frame_end = 10, 90
    assert (options.frame_start, options.frame_end) == (10, 90)
    options.frame_end, scene.frame_start = 40, 20
    assert (options.frame_start, options.frame_end) == (10, 40)

"""How exported objects move between frames, as the solver reads them. No solver runs here."""

import math
from itertools import product
from pathlib import Path
from typing import Any

import bmesh
import bpy
import numpy as np
from exporting import Exported, bend_with_shape_key, paddle
from mathutils import Matrix
from studio import cube, drive, falling_block, key, link, module, near, plane


def meshes(exported: Exported, name: str) -> list[Any]:
    """An object's moving mesh for each frame but the last."""
    settings = module("solver.scene.settings").Collider(recording=exported.tables[name]["recording"])
    track = module("solver.scene.track").Track(name, settings, exported.folder.job.parent)
    return [track.mesh(frame) for frame in range(*exported.job["frames"])]


def travel(mesh: Any) -> np.ndarray:
    """The length of each vertex's path."""
    return np.linalg.norm(np.diff([mesh.at(phase) for phase in mesh.phases], axis=0), axis=2).sum(axis=0)


def turns(mesh: Any) -> float:
    """Of the first vertex, about the Z axis."""
    x, y, _ = np.array([mesh.at(phase)[0] for phase in mesh.phases]).T
    angles = np.unwrap(np.arctan2(y, x))
    return (angles[-1] - angles[0]) / (2 * math.pi)


def rig(obj: Any) -> Any:
    """The one bone that carries an object. Its axes are the world's."""
    armature = bpy.context.view_layer.objects.active = link("Rig", bpy.data.armatures.new("Rig"))
    bpy.ops.object.mode_set(mode="EDIT")
    armature.data.edit_bones.new("Bone").tail = (0, 1, 0)
    bpy.ops.object.mode_set(mode="OBJECT")
    obj.vertex_groups.new(name="Bone").add(range(len(obj.data.vertices)), 1.0, "REPLACE")
    obj.modifiers.new("Rig", "ARMATURE").object = armature
    armature.pose.bones["Bone"].rotation_mode = "XYZ"
    return armature.pose.bones["Bone"]


def glass(name: str, at: Any = (0, 0, 0.4), wall: float = 0.015) -> Any:
    shape, mesh = bmesh.new(), bpy.data.meshes.new(name)
    bmesh.ops.create_cone(shape, cap_ends=True, segments=24, radius1=0.2, radius2=0.2, depth=0.4)
    shape.faces.remove(max(shape.faces, key=lambda face: face.calc_center_median().z))
    shape.to_mesh(mesh)
    obj = link(name, mesh, "COLLIDER", at)
    obj.modifiers.new("Wall", "SOLIDIFY").thickness = wall
    return obj


def geometry_nodes(obj: Any) -> Any:
    tree = obj.modifiers.new("Nodes", "NODES").node_group = bpy.data.node_groups.new("Nodes", "GeometryNodeTree")
    for direction in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=direction, socket_type="NodeSocketGeometry")
    return module("addon.common.nodes").Builder(tree)


def test_whatever_makes_an_object_jump_it_sweeps_nothing(folder: Path) -> None:
    domain = falling_block(frames=5)
    key(paddle("Keyed"), "location", {1: (0, 0, 0.2), 3: (0.3, 0, 0.2)}, "CONSTANT")
    drive(paddle("Driven"), "location", 0, "0.3 * (frame > 2.3)")
    key(rig(paddle("Rigged")), "location", {1: (0, 0, 0), 3: (0.3, 0, 0)}, "CONSTANT")
    follow = paddle("Constrained").constraints.new("COPY_LOCATION")
    follow.target = link("Hand", at=(0.3, 0, 0.2))
    key(follow, "influence", {1: 0.0, 3: 1.0}, "CONSTANT")
    key(stepped := paddle("Stepped"), "location", {1: (0, 0, 0.2), 3: (0.3, 0, 0.2)})
    steps = module("addon.common.animation").curves(stepped)[0].modifiers.new("STEPPED")
    steps.frame_step, steps.frame_offset = 2, 1
    exported = Exported(domain, folder)
    for name in ("Keyed", "Driven", "Rigged", "Constrained", "Stepped"):
        ways = meshes(exported, name)
        near([travel(mesh) for mesh in ways], 0, 1e-5)
        near(ways[1].landing.at(0) - ways[1].at(1) - (0.3, 0, 0), 0, 1e-5)
        near(ways[2].at(0).mean(axis=0), (0.3, 0, 0.2), 1e-5)


def test_one_piece_jumps_while_another_moves_on(folder: Path) -> None:
    domain, pair = falling_block(frames=4), paddle("Pair")
    shape = bmesh.new()
    shape.from_mesh(pair.data)
    bmesh.ops.create_cube(shape, size=0.05)
    shape.to_mesh(pair.data)
    bend_with_shape_key(pair, (0, 0.3, 0), {1: 0.0, 4: 1.0})
    leap = pair.shape_key_add(from_mix=False)
    for point in leap.data[8:]:
        point.co.x += 0.4
    key(leap, "value", {1: 0.0, 3: 1.0}, "CONSTANT")
    ways = meshes(Exported(domain, folder), "Pair")
    near([travel(mesh) for mesh in ways], 0.1, 1e-3)
    near(ways[2].at(0) - ways[1].at(1), [(0, 0, 0)] * 8 + [(0.4, 0, 0)] * 8, 1e-3)


def test_what_really_moves_fast_or_is_keyed_on_every_frame_sweeps(folder: Path) -> None:
    domain = falling_block(frames=5)
    key(paddle("Bullet"), "location", {2: (-5, 0, 0.2), 3: (5, 0, 0.2)}, "BEZIER")
    key(paddle("Captured"), "location", {frame: (0.2 * frame - 0.6, 0, 0.2) for frame in range(1, 6)}, "CONSTANT")
    places = (0, 0.4, -0.3, 0.3, -0.4)
    key(paddle("Erratic"), "location", {frame: (x, 0, 0.2) for frame, x in enumerate(places, 1)}, "CONSTANT")
    exported = Exported(domain, folder)
    for name, lengths in (("Bullet", [0, 10, 0, 0]), ("Captured", [0.2] * 4), ("Erratic", [0] * 4)):
        near([travel(mesh).max() for mesh in meshes(exported, name)], lengths, 1e-4)


def test_any_spin_keeps_its_direction_and_rate_or_is_refused(folder: Path) -> None:
    domain, rates = falling_block(frames=2), {"Even": 8, "Odd": -4.444, "Child": 2, "Rigged": -3, "Eased": 5}
    blades = {name: cube(name, "COLLIDER", (0, 0, 0), (0.8, 0.05, 0.05)) for name in rates}
    blades["Child"].parent, blades["Child"].location.x = link("Hub"), 0.1
    for name, owner in (blades | {"Child": blades["Child"].parent, "Rigged": rig(blades["Rigged"])}).items():
        angles = {1: (0, 0, 0), 2: (0, 0, 2 * math.pi * rates[name])}
        key(owner, "rotation_euler", angles, "BEZIER" if name == "Eased" else "LINEAR")
    exported = Exported(domain, folder)
    near([turns(meshes(exported, name)[0]) for name in rates], list(rates.values()), 1e-3)

    drive(paddle("Drill"), "rotation_euler", 2, "frame * 2 * pi * 100")
    try:
        Exported(domain, folder)
    except module("solver.errors").InputError as error:
        assert "'Drill'" in str(error) and "32 turns a frame" in str(error), error
    else:
        raise AssertionError("the drill was exported")


def test_keys_that_wrap_or_flip_their_sign_turn_the_short_way(folder: Path) -> None:
    domain, rates = falling_block(frames=5), {}
    for rate, mode, is_rigged, wrap in product((0.5, 2, 10, -35), ("XYZ", "QUATERNION"), (False, True), (1, 3)):
        blade = cube(f"{rate} {mode} {is_rigged} {wrap}", "COLLIDER", (0, 0, 0), (0.8, 0.05, 0.05))
        owner, rates[blade.name] = rig(blade) if is_rigged else blade, rate
        owner.rotation_mode = mode
        poses = {
            frame: Matrix.Rotation(math.radians(180 + rate * (frame - wrap - 0.5)), 3, "Z") for frame in range(1, 6)
        }
        if mode == "XYZ":
            key(owner, "rotation_euler", {frame: pose.to_euler() for frame, pose in poses.items()})
        else:
            key(owner, "rotation_quaternion", {frame: pose.to_quaternion() for frame, pose in poses.items()})
    for name, angles in (("Flick", (0, 0, 360, 360, 360)), ("Fan", (0, 370, 740, 1110, 1480))):
        blade = cube(name, "COLLIDER", (0, 0, 0), (0.8, 0.05, 0.05))
        key(blade, "rotation_euler", {frame: (0, 0, math.radians(angle)) for frame, angle in enumerate(angles, 1)})
    exported = Exported(domain, folder)
    degrees = {name: [math.degrees(travel(mesh).max() / 0.4) for mesh in meshes(exported, name)] for name in rates}
    wrong = {name: found for name, found in degrees.items() if not np.allclose(found, abs(rates[name]), rtol=0.05)}
    assert not wrong, wrong
    near([turns(mesh) for mesh in meshes(exported, "Flick")], [0, 1, 0, 0], 1e-3)
    near([turns(mesh) for mesh in meshes(exported, "Fan")], 370 / 360, 1e-3)


def test_a_pose_that_is_not_keyed_yet_outlasts_an_export(folder: Path) -> None:
    domain, spoon = falling_block(frames=3), paddle("Spoon")
    owners = spoon, rig(spoon)
    for owner in owners:
        key(owner, "location", {1: (0, 0, 0), 3: (0.2, 0, 0)})
    bpy.context.scene.frame_set(2)
    for owner in owners:
        owner.location.y = 0.25
    exported = Exported(domain, folder)
    bpy.context.view_layer.update()
    near([owner.location for owner in owners], [(0.1, 0.25, 0)] * 2, 1e-6)
    near(meshes(exported, "Spoon")[1].at(0).mean(axis=0)[1], 0, 1e-5)


def test_copies_that_are_born_late_are_named_if_they_take_no_part(folder: Path) -> None:
    domain, rock, gun = falling_block(frames=20), paddle("Rock"), plane("Gun", "NONE")
    gun.modifiers.new("Particles", "PARTICLE_SYSTEM")
    settings = gun.particle_systems[0].settings
    settings.count, settings.frame_start, settings.frame_end, settings.lifetime = 2, 3, 3, 1
    settings.render_type, settings.instance_object = "OBJECT", rock
    nodes = geometry_nodes(plane("Scatter", "NONE"))
    count = nodes.math("GREATER_THAN", nodes.add("GeometryNodeInputSceneTime").outputs["Frame"], 9)
    copy = nodes.add("GeometryNodeObjectInfo", rock, True).outputs["Geometry"]
    points = nodes.output("GeometryNodePoints", count)
    nodes.add("NodeGroupOutput", nodes.output("GeometryNodeInstanceOnPoints", points, None, copy))
    assert Exported(domain, folder).warnings == [
        f"Collider 'Rock' acts without the copies of it that '{name}' makes. Give '{name}' a role"
        for name in ("Gun", "Scatter")
    ]


def test_a_surface_that_is_made_anew_moves_with_its_bone(folder: Path) -> None:
    domain = falling_block(frames=4)
    for kind, settings in (
        ("TRIANGULATE", {}),
        ("DECIMATE", {"ratio": 0.9}),
        ("REMESH", {"mode": "SMOOTH", "octree_depth": 5}),
    ):
        obj = glass(kind, (0, 0, 0), wall=0.03)
        key(bone := rig(obj), "location", {1: (0, 0, 0.4), 4: (0.21, 0.06, 0.5)})
        key(bone, "rotation_euler", {1: (0, 0, 0), 4: (0.06, 0, 0)})
        modifier = obj.modifiers.new(kind, kind)
        for name, value in settings.items():
            setattr(modifier, name, value)
    exported = Exported(domain, folder)
    assert all(mesh.successor for mesh in meshes(exported, "REMESH"))
    for kind in ("TRIANGULATE", "DECIMATE", "REMESH"):
        for mesh in meshes(exported, kind):
            assert not mesh.landing and not np.any(mesh.born), kind
            near(mesh.at(1) - mesh.at(0) - (0.07, 0.02, 0.1 / 3), 0, 0.015)


def test_a_mesh_sequence_moves_by_its_velocity_attribute(folder: Path) -> None:
    domain, sheet = falling_block(frames=4), plane("Belt", "COLLIDER", (0, 0, 0.2))
    nodes = geometry_nodes(sheet)
    frame = nodes.math("ROUND", nodes.add("GeometryNodeInputSceneTime").outputs["Frame"])
    grid = nodes.output("GeometryNodeMeshGrid", 0.8, 0.8, nodes.math("SUBTRACT", 12, frame), 9)
    given = {"Name": "velocity", "Value": (0, 1.2, 0)}
    nodes.add("NodeGroupOutput", nodes.output("GeometryNodeStoreNamedAttribute", grid, given, data_type="FLOAT_VECTOR"))
    for mesh in meshes(Exported(domain, folder), "Belt"):
        near(np.median(mesh.at(1) - mesh.at(0), axis=0), (0, 0.05, 0), 1e-5)


def test_realized_instances_of_a_steady_stream_are_followed_by_their_ids(folder: Path) -> None:
    domain = falling_block(frames=4)
    nodes = geometry_nodes(plane("Stream", "EMITTER"))
    frame = nodes.add("GeometryNodeInputSceneTime").outputs["Frame"]
    born = nodes.math("ADD", nodes.math("FLOOR", frame), nodes.output("GeometryNodeInputIndex"))
    height = nodes.math("MULTIPLY_ADD", nodes.math("SUBTRACT", frame, born), 0.2, 0.8)
    points = nodes.output("GeometryNodePoints", 4, nodes.output("ShaderNodeCombineXYZ", 0, 0, height))
    drops = (
        nodes.output("GeometryNodeSetID", points, {"ID": born}),
        None,
        nodes.output("GeometryNodeMeshCube", [0.1] * 3),
    )
    placed = nodes.output("GeometryNodeInstanceOnPoints", *drops)
    nodes.add("NodeGroupOutput", nodes.output("GeometryNodeRealizeInstances", placed))
    for mesh in meshes(Exported(domain, folder), "Stream")[1:]:
        near(mesh.at(1) - mesh.at(0) - (0, 0, 0.2), 0, 1e-5)
        assert mesh.born.tolist() == [False] * 24 + [True] * 8


def test_particles_are_followed_from_birth_to_death_without_their_hidden_emitter(folder: Path) -> None:
    domain, gun = falling_block(frames=9), plane("Gun", "EMITTER", (0, 0, 0.1), 0.5)
    gun.modifiers.new("Particles", "PARTICLE_SYSTEM")
    gun.show_instancer_for_render = False
    settings = gun.particle_systems[0].settings
    settings.count, settings.frame_start, settings.frame_end, settings.lifetime = 6, 2, 8, 3
    settings.normal_factor, settings.effector_weights.gravity = 2.5, 0
    settings.render_type, settings.particle_size = "OBJECT", 1
    settings.instance_object = cube("Drop", size=(0.05, 0.05, 0.05))
    ways = meshes(Exported(domain, folder), "Gun")
    assert sum(mesh.born.sum() for mesh in ways if mesh.born is not None) == 6 * 8
    assert [len(mesh.at(0)) for mesh in ways] == [0, 8, 16, 24, 24, 24, 24, 16]
    for mesh in ways[1:]:
        near(mesh.at(1) - mesh.at(0) - (0, 0, 0.1), 0, 1e-3)

"""Points, weights, guides, regions, a following domain, keys and retiming, from Blender's side."""

from pathlib import Path
from typing import Any

import bpy
import numpy as np
from exporting import Exported
from studio import Surface, bake, cube, drive, falling_block, key, link, module, near, plane, record, refused, tank


def arrays_of(exported: Exported, name: str, kind: str) -> dict[int, dict[str, np.ndarray]]:
    tables = {table["name"]: table for role in ("emitter", "guide") for table in exported.job[role]}
    recording, folder = module("solver.scene.recording"), exported.folder.job.parent / tables[name]["recording"]
    return {frame: recording.read_all(path) for frame, path in sorted(recording.frame_files(folder, kind).items())}


def raining(count: int = 40) -> Any:
    cloud = plane("Cloud", "EMITTER", (0, 0, 0.9), 0.8)
    cloud.modifiers.new("Rain", "PARTICLE_SYSTEM")
    settings = cloud.particle_systems[0].settings
    settings.count, settings.frame_start, settings.frame_end, settings.lifetime = count, 1, 5, 4
    settings.normal_factor, settings.particle_size, settings.display_percentage = -1, 0.04, 50
    return cloud


def with_points(obj: Any, count: int) -> None:
    """Points in a row along x, with their index as the attribute "number"."""
    tree = bpy.data.node_groups.new("Points", "GeometryNodeTree")
    tree.interface.new_socket("Geometry", in_out="OUTPUT", socket_type="NodeSocketGeometry")
    nodes = module("addon.common.nodes").Builder(tree)
    line = nodes.output("GeometryNodeMeshLine", {"Count": count, "Offset": (0.2, 0, 0)})
    index = nodes.output("GeometryNodeInputIndex")
    line = nodes.output("GeometryNodeStoreNamedAttribute", line, {"Name": "number", "Value": index})
    nodes.add("NodeGroupOutput", nodes.output("GeometryNodeMeshToPoints", line, {"Radius": 0.05}))
    obj.modifiers.new("Points", "NODES").node_group = tree


def curve(name: str, points: list[tuple[float, ...]], kind: str = "POLY", role: str = "GUIDE") -> Any:
    data = bpy.data.curves.new(name, "CURVE")
    data.dimensions, spline = "3D", data.splines.new(kind)
    own = spline.bezier_points if kind == "BEZIER" else spline.points
    own.add(len(points) - 1)
    for point, place in zip(own, points, strict=True):
        point.co = place if kind == "BEZIER" else (*place, 1)
        if kind == "BEZIER":
            point.handle_left_type = point.handle_right_type = "AUTO"
    spline.use_endpoint_u = True
    return link(name, data, role)


def test_halo_particles_are_points_that_move_at_their_velocity_and_the_emitter_gives_nothing(folder: Path) -> None:
    cloud = raining()
    exported = Exported(tank(9), folder)
    clouds = arrays_of(exported, "Cloud", "points")
    assert not exported.warnings and not len(exported.samples("Cloud")[1.0])
    assert len(set(np.concatenate([one["id"] for one in clouds.values() if "id" in one]))) == 40
    assert cloud.particle_systems[0].settings.display_percentage == 50
    _, old, new = np.intersect1d(clouds[3]["id"], clouds[4]["id"], return_indices=True)
    mean = (clouds[3]["velocity"][old] + clouds[4]["velocity"][new]) / 2
    near(24 * (clouds[4]["position"][new] - clouds[3]["position"][old]), mean, 0.05)


def test_rain_from_particles_bakes_to_the_volume_of_its_drops(folder: Path) -> None:
    raining()
    domain = tank(8)
    domain.spindrift.domain.resolution = 32
    bake(domain)
    near(Surface(domain, 8).volume / (40 * 4 / 3 * np.pi * 0.04**3), 1, 0.2)


def test_points_of_geometry_nodes_come_with_their_radius_and_attributes(folder: Path) -> None:
    with_points(row := cube("Row", "EMITTER", (-0.4, 0, 0.5)), 3)
    row.scale, row.spindrift.emitter.weight = (2, 2, 2), "number"
    exported = Exported(tank(3), folder)
    cloud = arrays_of(exported, "Row", "points")[1]
    near(cloud["position"], [(-0.4, 0, 0.5), (0, 0, 0.5), (0.4, 0, 0.5)], 1e-5)
    near([cloud["radius"], cloud["number"]], [[0.1] * 3, [0, 1, 2]], 1e-6)
    assert not exported.warnings


def test_a_weight_comes_from_a_vertex_group_or_any_attribute_and_may_be_animated(folder: Path) -> None:
    head, domain = plane("Head", "EMITTER", (0, 0, 0.8), 0.5), tank(3)
    head.spindrift.emitter.weight = "Holes"
    try:
        Exported(domain, folder)
        raise AssertionError("no error")
    except module("solver.errors").InputError as error:
        assert "no vertex group or attribute 'Holes'" in str(error)
    head.vertex_groups.new(name="Holes").add([0, 1], 0.5, "REPLACE")
    mix = head.modifiers.new("Fade", "VERTEX_WEIGHT_MIX")
    mix.vertex_group_a, mix.mix_set, mix.mix_mode = "Holes", "A", "ADD"
    key(mix, "default_weight_b", {1: 0.0, 3: 0.5})
    weights = arrays_of(Exported(domain, folder), "Head", "weight")
    near([one["weight"] for one in weights.values()], [[value, value, 0, 0] for value in (0.5, 0.75, 1)], 1e-6)
    head.data.attributes.new("Paint", "FLOAT_COLOR", "CORNER").data.foreach_set("color", [0.25] * 16)
    head.spindrift.emitter.weight = "Paint"
    near(arrays_of(Exported(domain, folder), "Head", "weight")[1]["weight"], [0.25] * 4, 1e-6)


def test_the_panel_s_litres_are_those_that_are_poured(folder: Path) -> None:
    tap, _ = cube("Tap", "EMITTER", (0, 0, 0.8), (0.1, 0.2, 0.1)), tank()
    tap.spindrift.emitter.mode, tap.spindrift.emitter.velocity = "INFLOW", (0, 0, -2)
    for rate, expected in ((0, (40, 2)), (10, (10, 0.5))):
        tap.spindrift.emitter.rate = rate
        bpy.context.view_layer.update()
        flow = module("addon.export.flow").flow_of(bpy.context.scene, bpy.context.view_layer, tap)
        near(np.divide((flow.litres, flow.speed), expected), 1, 0.01)


def test_every_kind_of_curve_is_a_guide_with_its_radius_and_tilt_even_with_a_bevel(folder: Path) -> None:
    domain, points = falling_block(), [(-0.4, 0, 0.2), (-0.1, 0.2, 0.4), (0.1, 0, 0.6), (0.4, 0, 0.8)]
    for kind in ("POLY", "BEZIER", "NURBS"):
        for bevel in (0.0, 0.05):
            guide = curve("Way", points, kind)
            spline, guide.data.bevel_depth, guide.location.y = guide.data.splines[0], bevel, 0.1
            last = (spline.bezier_points or spline.points)[3]
            last.radius, last.tilt, count = 2, 1, len(bpy.data.curves)
            lines = arrays_of(exported := Exported(domain, folder), "Way", "curve")[1]
            near(lines["points"][[0, -1]], np.add(points, (0, 0.1, 0))[[0, -1]], 1e-4)
            near([lines["radii"][[0, -1]], lines["tilts"][[0, -1]]], [[1, 2], [0, 1]], 1e-6)
            assert (len(lines["points"]) > 20) == (kind != "POLY") and not exported.warnings
            assert len(bpy.data.curves) == count
            bpy.data.objects.remove(guide)


def test_a_guide_that_is_no_curve_says_so(folder: Path) -> None:
    guide, domain = cube("Blob", "GUIDE", (0, 0, 0.5), (0.3, 0.3, 0.3)), falling_block()
    assert Exported(domain, folder).job["guide"][0]["type"] == "shape"
    guide.spindrift.guide.type = "CURVE"
    assert Exported(domain, folder).warnings == [
        "Guide 'Blob' has no curve. For a mesh or a text, set its Type to Shape"
    ]


def test_the_quick_effect_carries_liquid_up_a_curve(folder: Path) -> None:
    guide = curve("Way", [(0, 0, 0), (0.5, 0, 0.3), (1, 0, 1)], role="NONE")
    guide.select_set(True)
    bpy.context.scene.frame_end = 24
    bpy.ops.spindrift.quick_curve()
    domain = bpy.context.object
    domain.spindrift.domain.cell_size *= 2
    domain.spindrift.domain.device = "CPU"
    bake(domain)
    points = Surface(domain, 24).points
    assert points[:, 2].max() > 0.5 and np.abs(points[:, 1]).max() < 1.3 * guide.spindrift.guide.radius
    assert not domain.spindrift.domain.warnings


def test_the_quick_effect_s_emitter_is_at_the_start_of_a_stock_curve_and_goes_with_it(folder: Path) -> None:
    bpy.ops.curve.primitive_bezier_curve_add(location=(1, 2, 3), rotation=(0, 0, np.pi / 2))
    guide = bpy.context.object
    bpy.ops.spindrift.quick_curve()
    for height in (3, 4):
        guide.location.z = height
        bpy.context.view_layer.update()
        emitter = bpy.data.objects[f"{guide.name} Emitter"].matrix_world
        near(emitter.translation, (1, 1, height), 1e-5)
        near(emitter.to_euler(), 0, 1e-5)


def test_the_quick_effects_enclose_a_guide_s_whole_way(folder: Path) -> None:
    bpy.context.scene.frame_end = 5
    for add, effect in (
        (bpy.ops.curve.primitive_bezier_curve_add, bpy.ops.spindrift.quick_curve),
        (bpy.ops.mesh.primitive_cube_add, bpy.ops.spindrift.quick_shape),
    ):
        add()
        key(bpy.context.object, "location", {1: (0, 0, 0), 5: (0, 0, 9)})
        bpy.context.scene.frame_set(1)
        effect()
        bpy.context.view_layer.update()
        assert bpy.context.object.location.z + bpy.context.object.dimensions.z / 2 > 9.5


def test_the_quick_effect_makes_a_puddle_of_a_text_s_volume(folder: Path) -> None:
    text = link("Word", bpy.data.curves.new("Word", "FONT"))
    text.data.body = "I"
    text.select_set(True)
    with refused("holds no volume"):
        bpy.ops.spindrift.quick_shape()
    text.data.extrude = 0.1
    bpy.ops.spindrift.quick_shape()
    puddle, size = bpy.data.objects["Word Puddle"], text.dimensions
    bpy.context.view_layer.update()
    near(np.prod(puddle.dimensions) * np.pi / 4 / np.prod(size), 1, 0.02)
    assert text.spindrift.guide.type == "SHAPE" and puddle.location.z < -0.1


def test_a_force_field_can_be_limited_to_a_mesh(folder: Path) -> None:
    domain, room = falling_block(), cube("Room", at=(0, 0, 0.5), size=(0.5, 0.5, 0.5))
    bpy.ops.object.effector_add(type="WIND")
    bpy.context.object.spindrift.inside = room
    job = Exported(domain, folder).job
    assert job["force"][0]["inside"] == job["region"][0]["name"] == "Room"
    room.location.x = 9
    exported = Exported(domain, folder)
    assert not exported.job["force"] and "its region 'Room' is not in the domain" in exported.warnings[0]


def test_a_domain_goes_with_its_parent_or_with_what_it_follows_and_meets_what_is_on_its_way(folder: Path) -> None:
    tap, domain = cube("Tap", "EMITTER", (0, 0, 0.7), (0.2, 0.2, 0.2)), tank(9)
    cube("Far", "COLLIDER", (3, 0, 0.1), (0.2, 0.2, 0.2))
    tap.spindrift.emitter.mode = "INFLOW"
    key(tap, "location", {1: (0, 0, 0.7), 9: (3, 0, 0.7)})
    domain.spindrift.domain.follow = tap
    followed = Exported(domain, folder).job
    domain.spindrift.domain.follow, domain.parent, domain.location.z = None, tap, -0.2
    parented = Exported(domain, folder).job
    for job in (followed, parented):
        near(job["region"][0]["keys"][-1]["position"], (3, 0, 0), 1e-5)
        assert [table["name"] for table in job["collider"]] == ["Far"]
    bake(domain)
    near(Surface(domain, 9).points[:, 0].max(), 3.2, 0.35)
    domain.spindrift.domain.frame_end = 10
    bpy.ops.spindrift.extend()
    assert record(Path(domain.spindrift.domain.bake_directory))["frames"][-1] == 10


def test_a_quick_effect_encloses_an_emitter_s_whole_way_with_the_same_detail(folder: Path) -> None:
    sizes = []
    for far in (0, 20):
        torch = cube("Torch", size=(0.14, 0.14, 0.14))
        key(torch, "location", {1: (0, 0, 0), 60: (far, 0, 0)})
        bpy.ops.object.select_all(action="DESELECT")
        torch.select_set(True)
        bpy.ops.spindrift.quick_gas(preset="CAMPFIRE")
        bpy.context.view_layer.update()
        domain = bpy.context.object
        options = domain.spindrift.domain
        sizes.append((domain.dimensions.x - far, options.cell_size or max(domain.dimensions) / options.resolution))
    near(sizes[1], sizes[0], 1e-4)
    assert bpy.context.scene.frame_current == 1


def test_a_carried_fire_s_domain_reaches_the_ground(folder: Path) -> None:
    bpy.context.scene.frame_end = 5
    bpy.ops.mesh.primitive_ico_sphere_add(radius=0.1)
    key(bpy.context.object, "location", {5: (4, 0, 2), 1: (0, 0, 2)})
    bpy.ops.spindrift.quick_gas(preset="CAMPFIRE")
    near(Exported(bpy.context.object, folder).domain_corners()[:, 2].min(), 0, 1e-5)


def test_just_the_settings_that_can_change_take_keys_and_drivers(folder: Path) -> None:
    domain = falling_block(5)
    options = domain.spindrift.domain
    key(options.liquid, "viscosity", {1: 0.0, 5: 8.0})
    drive(options.tracers, "rate", -1, "10 * frame")
    key(cube("Wall", "COLLIDER", size=(0.2, 0.2, 0.2)).spindrift.collider, "friction", {1: 0.0, 5: 1.0})
    job = Exported(domain, folder).job
    near([one["viscosity"] for one in job["liquid"]["keys"]], [0, 2, 4, 6, 8], 1e-5)
    assert job["tracers"]["keys"][-1] == {"frame": 5, "rate": 50} and job["collider"][0]["keys"][-1]["friction"] == 1
    fingerprint = module("addon.bakes.fingerprint").fingerprint
    before = fingerprint(bpy.context.scene, bpy.context.view_layer, domain)
    bpy.context.scene.frame_set(3)
    assert fingerprint(bpy.context.scene, bpy.context.view_layer, domain) == before
    key(options.liquid, "viscosity", {5: 9.0})
    assert fingerprint(bpy.context.scene, bpy.context.view_layer, domain) != before
    for group, name in (
        (options, "resolution"),
        (options, "preroll"),
        (options.liquid, "density"),
        (options.gas, "detail"),
    ):
        assert not group.bl_rna.properties[name].is_animatable


def test_retiming_and_looping_always_go_from_the_simulated_bake_which_is_kept(folder: Path) -> None:
    domain = falling_block(7)
    options, original = domain.spindrift.domain, bake(domain)
    heights = [Surface(domain, frame).centre[2] for frame in (3, 4)]
    options.retime_speed = 0.25
    bpy.ops.spindrift.retime()
    slow = Path(options.bake_directory)
    assert record(slow)["frames"] == list(range(1, 26)) and not options.is_outdated
    assert original.name not in [old.name for old in options.old_bakes]
    assert heights[0] > Surface(domain, 11).centre[2] > heights[1]
    options.retime_speed, options.retime_start, bpy.context.scene.frame_end = 0, 4, 10
    bpy.ops.spindrift.retime()
    near([Surface(domain, frame).centre[2] for frame in (1, 10)], heights[1], 1e-4)
    options.retime_start = 0
    key(options, "retime_speed", {1: 1.0, 5: 0.0})
    bpy.ops.spindrift.retime()
    near([Surface(domain, frame).centre[2] for frame in (5, 7)], heights[0], 1e-4)
    assert not slow.exists() and not np.abs(Surface(domain, 7).velocity).any()
    options.loop_length, options.loop_overlap, bpy.context.scene.frame_end = 4, 2, 12
    bpy.ops.spindrift.loop()
    near(Surface(domain, 4).centre, Surface(domain, 12).centre, 1e-6)
    with refused("Show Original"):
        bpy.ops.spindrift.extend()
    bpy.ops.spindrift.show_original()
    assert Path(options.bake_directory) == original and Surface(domain, 3).centre[2] == heights[0]


def test_a_bake_starts_from_a_frame_of_the_one_that_it_replaces(folder: Path) -> None:
    domain = falling_block(5)
    bake(domain)
    last = Surface(domain, 5).centre
    domain.spindrift.domain.preroll = 0.2
    bpy.ops.spindrift.keep_as_start()
    for _ in range(2):
        bake(domain)
        near(Surface(domain, 1).centre, last, 1e-3)


def test_tracers_show_as_points_with_a_material(folder: Path) -> None:
    domain = falling_block(5)
    options = domain.spindrift.domain
    options.tracers.rate = 240
    for solver, look in (("FLIP", "Flotsam"), ("GAS", "Dust")):
        options.solver, options.tracer_look, bpy.data.objects["Water"].spindrift.emitter.mode = solver, "AUTO", "KEEP"
        bake(domain)
        options.tracer_look = "AUTO"
        bpy.context.scene.frame_set(5)
        cloud = options.tracer_points.evaluated_get(bpy.context.evaluated_depsgraph_get())
        near(len(cloud.data.points), 40, 1)
        assert {"age", "life", "velocity"} <= set(cloud.data.attributes.keys())
        assert options.tracer_points.active_material.name == f"Spindrift {look}"


def test_live_mode_is_told_of_curves_points_weights_and_regions_and_of_changes_to_them(folder: Path) -> None:
    domain, line = falling_block(), curve("Line", [(0, 0, 0.2), (0, 0, 0.9)])
    with_points(cube("Beads", "EMITTER", (-0.4, 0, 0.5)), 3)
    water = bpy.data.objects["Water"]
    water.vertex_groups.new(name="Some").add([0, 1], 0.5, "REPLACE")
    water.spindrift.emitter.weight = "Some"
    bpy.ops.object.effector_add(type="WIND")
    bpy.context.object.spindrift.inside = cube("Room", "NONE", (0, 0, 0.5))
    watcher = module("addon.live.watcher").Watcher()

    def news() -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        bpy.context.view_layer.update()
        watcher.note(bpy.context.view_layer.depsgraph)
        message = watcher.changes(bpy.context.scene, bpy.context.view_layer, domain)
        return message.values, {name.partition(" ")[2]: array for name, array in message.arrays.items()}

    values, arrays = news()
    assert sorted(role for role, _ in values["objects"].values()) == ["emitter", "emitter", "guide", "region"]
    assert values["scene"]["force"][0]["inside"] == "Room" and arrays["weight"].sum() == 1
    near(arrays["points.position"][:, 0], [-0.4, -0.2, 0], 1e-6)
    line.location.x = 0.3
    values, arrays = news()
    assert not values and all(name == "matrix" or name.startswith("curve.") for name in arrays), (values, arrays)
    near(arrays["curve.points"], [(0.3, 0, 0.2), (0.3, 0, 0.9)], 1e-6)

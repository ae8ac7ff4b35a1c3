"""Gas bakes, judged by what Blender then shows."""

import math
import signal
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from exporting import Exported
from mathutils import Euler
from studio import (
    EXTENSION,
    Surface,
    bake,
    cube,
    front_camera,
    height_in_picture,
    key,
    link,
    module,
    near,
    pixels,
    plane,
    record,
    refused,
    render,
    reopen,
    reset,
    save,
    tank,
    until,
)

RISE = 0.1
"""How far the lifted puff moves in a frame, in metres."""


def as_gas(domain: Any) -> Any:
    options = domain.spindrift.domain
    options.solver, options.gas.turbulence, options.gas.detail_turbulence = "GAS", 0, 0
    return domain


def puff(at: Any = (0, 0, 0.3), side: float = 0.25) -> Any:
    """Cold, even smoke, which stays where it is put."""
    obj = cube("Puff", "EMITTER", at, (side, side, side))
    obj.spindrift.emitter.temperature = obj.spindrift.emitter.noise = 0
    return obj


def still_puff(frames: int = 2) -> Any:
    puff()
    return as_gas(tank(frames))


def lifted_puff(first: int) -> Any:
    """Four frames, in each of which a new puff is higher and the one before has dissolved."""
    scene, source = bpy.context.scene, puff()
    scene.frame_start, scene.frame_end = first, first + 3
    domain = as_gas(tank(first + 3))
    source.spindrift.emitter.mode, source.spindrift.emitter.inherit_velocity = "INFLOW", 0
    source.spindrift.emitter.density, domain.spindrift.domain.gas.dissolve = 100, 100
    key(source, "location", {first: (0, 0, 0.3), first + 3: (0, 0, 0.3 + 3 * RISE)})
    return domain


def smoke(obj: Any, frame: int, threshold: float = 0.5) -> np.ndarray:
    """World-space points on the outline of the density that Blender has loaded."""
    probe = link("Probe", bpy.data.meshes.new("Probe"))
    outline = probe.modifiers.new("Outline", "VOLUME_TO_MESH")
    outline.object = obj if obj.type == "VOLUME" else obj.spindrift.domain.result
    outline.threshold = threshold
    bpy.context.scene.frame_set(frame)
    points = np.array(
        [vertex.co for vertex in probe.evaluated_get(bpy.context.evaluated_depsgraph_get()).data.vertices]
    )
    bpy.data.objects.remove(probe)
    return points.reshape(-1, 3)


def middle(points: np.ndarray) -> np.ndarray:
    assert len(points), "no smoke shows"
    return (points.min(axis=0) + points.max(axis=0)) / 2


def shows_smoke_at(domain: Any, x: float = 0.0) -> None:
    near(middle(smoke(domain, 1)), (x, 0, 0.3), 0.02)


def bake_at(domain: Any, x: float) -> Path:
    bpy.data.objects["Puff"].location.x = x
    return bake(domain)


def test_smoke_from_frame_50_scrubs_and_renders_and_a_new_bake_replaces_it(folder: Path) -> None:
    domain = lifted_puff(50)
    assert record(bake(domain))["frames"] == [50, 51, 52, 53]
    for frame in (53, 50, 52, 51):
        near(smoke(domain, frame)[:, 2].max(), 0.425 + RISE * (frame - 50), 0.04)
    assert not len(smoke(domain, 49)) and not len(smoke(domain, 54))

    front_camera(width=24, samples=2)
    scene = bpy.context.scene
    scene.render.use_motion_blur = scene.render.use_persistent_data = True
    scene.render.use_lock_interface, scene.frame_start, scene.render.filepath = False, 51, str(folder / "frame")
    bpy.ops.render.render(animation=True)
    pictures = [pixels(folder / f"frame{frame:04}.png") for frame in (51, 52, 53)]
    tops = [(np.flatnonzero(picture[:, 12, 3] > 0.4).max() + 1) / 24 for picture in pictures]
    near(tops, 0.425 + RISE * np.arange(1, 4), 0.05)

    source = bpy.data.objects["Puff"]
    source.animation_data_clear()
    source.location = (0, 0, 0.25)
    bake(domain)
    near(middle(smoke(domain, 53)), (0, 0, 0.25), 0.02)
    near(height_in_picture(render(folder / "again.png", 53)), 0.25, 0.04)


def bake_and_save(folder: str) -> Path:
    path, domain = reset(folder) / "shot.blend", still_puff()
    emitter = bpy.data.objects["Puff"].spindrift.emitter
    emitter.density, emitter.velocity, emitter.color = 20, (0, 0, 8), (1, 0.1, 0.1)
    front_camera(width=32)
    bake(domain)
    return save(path)


def render_without_the_addon(path: str) -> None:
    result, folder = reopen(path, "Tank Result"), Path(path).parent
    assert EXTENSION not in bpy.context.preferences.addons and result.type == "VOLUME"
    sharp = render(folder / "sharp.png", 1)
    covered = sharp[..., 3] > 0.5
    near(covered.mean(), 0.25**2, 0.025)
    near(height_in_picture(sharp), 0.3, 0.03)
    red, green, _ = sharp[covered][:, :3].mean(axis=0)
    assert red > 1.5 * green, (red, green)

    bpy.context.scene.render.use_motion_blur, bpy.context.scene.render.motion_blur_shutter = True, 1.0
    blurred = render(folder / "blurred.png", 1)
    rows = [int(picture[:, 14:18, 3].any(axis=1).sum()) for picture in (sharp, blurred)]
    # Pressure leaves the puff about two thirds of the 33 cm a frame that it was given, and less at its edges.
    assert 0.08 < (rows[1] - rows[0]) / 32 < 0.36, rows


def test_smoke_in_a_turned_domain_is_at_its_emitter_and_rises_straight_up(folder: Path) -> None:
    domain = as_gas(tank(frames=10, at=(0, 0, 0)))
    domain.parent, domain.scale = link("Parent", at=(2, 1, 3)), (1.5, 1.2, 1.4)
    domain.rotation_euler, domain.spindrift.domain.resolution = (math.radians(55), 0, 0.4), 24
    puff((2, 1, 2.9), 0.3).spindrift.emitter.temperature = 1
    bake(domain)
    first = smoke(domain, 1)
    near([first.min(axis=0), first.max(axis=0)], [(1.85, 0.85, 2.75), (2.15, 1.15, 3.05)], 0.03)
    x, y, z = middle(smoke(domain, 10)) - middle(first)
    assert z > 0.07 and math.hypot(x, y) < 0.3 * z, (x, y, z)


def test_size_and_thickness_follow_the_unit_scale(folder: Path) -> None:
    scene, opacities = bpy.context.scene, []
    source, domain = puff(), as_gas(tank(1))
    source.spindrift.emitter.density = 0.1
    front_camera(width=16, samples=16)
    for units in (1, 100):
        scene.unit_settings.scale_length, scene.render.fps, scene.render.fps_base = 1 / units, 30, 1.001
        for obj in (source, domain, scene.camera):
            obj.location, obj.scale = obj.location * units, (units,) * 3
        scene.camera.data.ortho_scale, scene.camera.data.clip_end = units, 10 * units
        near(record(bake(domain))["settings"]["fps"], 30 / 1.001, 1e-4)
        near(middle(smoke(domain, 1, 0.05)) / units, (0, 0, 0.3), 0.02)
        opacities.append(render(folder / f"{units}.png", 1)[4:6, 7:9, 3].mean())
    # At the foot of its veil the material stops a seventh of 10 parts of the light in a sixth of the domain.
    near(opacities, 1 - math.exp(-0.1 / 7 * 10 * 6 * 0.25), 0.03)


def test_a_gas_bake_follows_its_file_through_saves_and_odd_paths(folder: Path) -> None:
    domain = still_puff()
    domain.spindrift.domain.cache_directory = "//bakes ## {frame} 100%/"
    unsaved = bake(domain)
    shows_smoke_at(domain)
    first = save(folder / "Tom & Jérôme #2 水" / "first.blend")
    shows_smoke_at(domain)
    assert not unsaved.exists()
    shows_smoke_at(domain := reopen(first))
    copy = save(folder / "copies" / "deep" / "copy.blend", copy=True)
    shows_smoke_at(domain)
    second = save(first.parent / "versions" / "second.blend")
    unmapped = save(folder / "unmapped.blend", relative_remap=False)
    for path in (copy, second, unmapped):
        shows_smoke_at(reopen(path))
    moved = first.parent.rename(folder / "moved")
    for path in (moved / "first.blend", moved / "versions" / "second.blend"):
        shows_smoke_at(domain := reopen(path))
    bake_at(domain, 0.2)
    shows_smoke_at(reopen(save(moved / "versions" / "second.blend")), 0.2)
    shows_smoke_at(reopen(moved / "first.blend"))


def test_a_gas_bake_survives_undo_deletion_duplicates_and_a_change_of_solver(folder: Path) -> None:
    domain = still_puff()
    old = bake(domain)
    bpy.ops.ed.undo_push(message="First bake")
    bake_at(domain, 0.2)
    bpy.ops.ed.undo_push(message="Second bake")
    bpy.ops.ed.undo()
    shows_smoke_at(domain := bpy.data.objects["Tank"], 0.2)
    assert not old.exists()
    options = domain.spindrift.domain
    bpy.data.objects.remove(options.result)
    bake_at(domain, -0.2)
    shows_smoke_at(domain, -0.2)

    volume, own_material = options.result, bpy.data.materials.new("Mine")
    volume.active_material = own_material
    for obj in bpy.context.scene.objects:
        obj.select_set(obj in (domain, volume))
    bpy.ops.object.duplicate(linked=True)
    duplicate = bpy.data.objects["Tank.001"]
    assert duplicate.spindrift.domain.bake_directory == ""
    freed = bake_at(duplicate, 0.1)
    shows_smoke_at(duplicate, 0.1)
    bpy.ops.spindrift.free()
    assert not len(smoke(duplicate, 1)) and not freed.exists()
    shows_smoke_at(domain, -0.2)

    options.solver = "FLIP"
    bake(domain)
    near(Surface(domain, 1).centre, (0.1, 0, 0.3), 0.04)
    assert not volume.users_scene
    liquid, options.solver = options.result, "GAS"
    bake_at(domain, 0)
    shows_smoke_at(domain)
    assert options.result.active_material == own_material and not liquid.users_scene


def test_smoke_shows_while_it_bakes_and_after_resuming(folder: Path) -> None:
    domain = still_puff(frames=200)
    baking, bpy.context.view_layer.objects.active = module("addon.bakes.baking"), domain
    list(baking.bake(bpy.context.scene, bpy.context.view_layer, domain))
    run = baking.runs[domain.session_uid]
    until(lambda: (found := run.folder.read_record()) and len(found.frames) > 1)
    # An emulated Blender is so slow that the bake would end meanwhile.
    (solver := run.process._process).send_signal(signal.SIGSTOP)
    try:
        baking.poll()
        shows_smoke_at(domain)
        assert not len(smoke(domain, 200))
    finally:
        run.process.stop()
        solver.send_signal(signal.SIGCONT)
    bpy.ops.spindrift.cancel()
    bpy.ops.spindrift.resume()
    near(middle(smoke(domain, 200)), (0, 0, 0.3), 0.02)


def test_a_plane_shows_its_ink_where_the_emitter_is(folder: Path) -> None:
    def painted(name: str, frame: int) -> np.ndarray:
        picture = render(folder / f"{name}.png", frame)
        rows, columns = np.nonzero(picture[..., 3] > 0.5)
        if len(rows):
            near(picture[rows, columns, :3].mean(axis=0), (1, 0, 0), 0.1)
        return (np.column_stack([columns, rows]) + 0.5) / 32 - (0.5, 0)

    canvas, source = as_gas(plane("Tank", "DOMAIN", (0, 0, 0.5))), puff((0.25, 0, 0.7))
    options, source.spindrift.emitter.color = canvas.spindrift.domain, (1, 0, 0)
    options.resolution, options.frame_start, options.frame_end, options.device = 32, -1, 11, "CPU"
    with refused("'Tank'", "frame 0"):
        bake(canvas)
    options.frame_start, source.location.z = 10, 0.5
    bpy.context.view_layer.update()
    assert "lies level" in module("addon.bakes.status").survey(bpy.context, canvas).warnings[0]

    canvas.rotation_euler.x, canvas.scale.y, source.location.z = math.pi / 2, 0.75, 0.7
    front_camera(width=32, samples=8)
    bake(canvas)
    ink = painted("first", 10)
    near([middle(ink), np.ptp(ink, axis=0)], [(0.25, 0.7), (0.22, 0.22)], 0.04)
    assert not len(painted("before", 9)) and not len(painted("after", 12))

    # The other way to a flat domain: a thin box, whose images lie along X and Z.
    canvas.data, canvas.rotation_euler.x, canvas.scale = cube("Box", at=(9, 9, 9)).data, 0, (1, 0.01, 1)
    source.location = (-0.2, 0, 0.3)
    bake(canvas)
    save(folder / "first" / "canvas.blend")
    reopen(save(folder / "second" / "deep" / "canvas.blend"))
    near(middle(painted("again", 11)), (-0.2, 0.3), 0.04)


def test_a_plane_with_an_applied_rotation_is_still_flat(folder: Path) -> None:
    canvas = as_gas(plane("Tank", "DOMAIN", (0, 0, 0.3)))
    canvas.data.transform(Euler((1.0, 0.2, 0.5)).to_matrix().to_4x4())
    puff()
    box = Exported(canvas, folder).job["domain"]
    near(sorted(np.subtract(box["max"], box["min"])), (0, 1, 1), 1e-4)


def test_only_the_settings_of_the_solver_in_use_count(folder: Path) -> None:
    domain, source, status = still_puff(frames=3), bpy.data.objects["Puff"], module("addon.bakes.status")
    options, emitter = domain.spindrift.domain, source.spindrift.emitter
    key(emitter, "fuel", {1: 1.0, 3: 0.0})
    key(emitter, "color", {1: (1, 0, 0), 3: (0, 0, 1)})
    keys = Exported(domain, folder).tables["Puff"]["keys"]
    assert [(entry["fuel"], entry["color"][2]) for entry in keys] == [(1, 0), (0.5, 0.5), (0, 1)]

    tank(name="Pool", at=(5, 0, 0.5))
    for x, fluids in ((0, {"gas"}), (5, {"liquid"}), (20, {"gas", "liquid"})):
        source.location.x = x
        bpy.context.view_layer.update()
        assert status.fluids(bpy.context, source) == fluids
    source.location.x, options.solver = 0, "FLIP"
    exported = Exported(domain, folder)
    assert not {"gas", "sph"} & set(exported.job) and set(exported.tables["Puff"]["keys"][0]) == {"frame", "color"}
    options.walls.x_min = "WRAP"
    with refused("'Tank'", "only gas"):
        bake(domain)
    options.solver, options.walls.x_max = "GAS", "OPEN"
    with refused("'Tank'", "one side"):
        bake(domain)


def test_every_quick_effect_is_ready_to_bake(folder: Path) -> None:
    for name, preset in module("addon.presets.gas").presets().items():
        reset(str(folder))
        bpy.ops.spindrift.quick_gas(preset=name)
        domain = bpy.context.view_layer.objects.active
        options = domain.spindrift.domain
        options.resolution, options.frame_end, options.device = 24, 3, "CPU"
        options.preroll = 0
        assert record(bake(domain))["warnings"] == [], name
        assert len(smoke(domain, 3, 0.005)) or not options.gas.smoke_from_fire, name
        material, grids = options.result.active_material, options.result.data.grids
        assert material.name == f"Spindrift {preset.label}" and grids.load()
        read = {node.attribute_name for node in material.node_tree.nodes if node.type == "ATTRIBUTE"}
        assert read - {grid.name for grid in grids} == ({"flame", "temperature"} if name == "SMOKE" else set()), name


def test_a_preset_fits_the_emitter_and_leaves_nothing_of_the_one_before(folder: Path) -> None:
    domain = bpy.context.view_layer.objects.active = tank()
    with refused("'Tank'", "no emitter"):
        bpy.ops.spindrift.preset(preset="INK")
    source, options = puff(), domain.spindrift.domain
    tank(name="Other", at=(9, 0, 0))
    stranger = cube("Stranger", "EMITTER", (9, 0, 0))
    bpy.ops.spindrift.preset(preset="INK")
    assert options.solver == "GAS" and options.walls.z_max == "CLOSED" and options.gas.weight > 0
    heights = []
    for scale in (1, 2):
        source.scale = (scale,) * 3
        bpy.ops.spindrift.preset(preset="CAMPFIRE")
        heights.append(options.gas.flame_height)
    near(heights[1] / heights[0], 2, 1e-4)
    assert (options.walls.z_max, options.gas.weight, options.time_scale) == ("AUTO", 0, 1)
    assert source.spindrift.emitter.fuel > 0 and stranger.spindrift.emitter.fuel == 0


def test_geometry_nodes_read_a_liquid_s_velocity_as_the_manual_says(folder: Path) -> None:
    domain = tank(4)
    cube("Water", "EMITTER", (0, 0, 0.6), (0.3, 0.3, 0.3)).spindrift.emitter.velocity = (0.5, 0, 0)
    domain.spindrift.domain.output.velocity_grid = True
    volume = link("Velocity", bpy.data.volumes.new("Velocity"))
    volume.data.filepath, volume.data.is_sequence = str(bake(domain) / "volume_0001.vdb"), True
    volume.data.frame_start, volume.data.frame_duration = 1, 4
    tree = bpy.data.node_groups.new("Probe", "GeometryNodeTree")
    tree.interface.new_socket("Geometry", in_out="OUTPUT", socket_type="NodeSocketGeometry")
    nodes = module("addon.common.nodes").Builder(tree)
    held = nodes.add("GeometryNodeObjectInfo", volume).outputs["Geometry"]
    grid = nodes.add("GeometryNodeGetNamedGrid", held, "velocity", data_type="VECTOR").outputs["Grid"]
    velocity = nodes.output("GeometryNodeSampleGrid", grid, data_type="VECTOR")
    point = nodes.output("GeometryNodeMeshLine", {"Count": 1, "Start Location": (0.05, 0, 0.55)})
    nodes.add("NodeGroupOutput", nodes.output("GeometryNodeSetPosition", point, {"Position": velocity}))
    probe = cube("Probe", "NONE", (0, 0, 0))
    probe.modifiers.new("Probe", "NODES").node_group = tree
    falling = Surface(domain, 4).velocity[:, 2].mean()
    assert falling < -1
    near(probe.evaluated_get(bpy.context.evaluated_depsgraph_get()).data.vertices[0].co, (0.5, 0, falling), 0.02)


def test_a_fire_s_tracers_show_as_embers_beside_its_volume(folder: Path) -> None:
    domain, emitter = as_gas(tank(4)), puff().spindrift.emitter
    options = domain.spindrift.domain
    emitter.mode, emitter.fuel, options.tracers.rate = "INFLOW", 1, 240
    bake(domain)
    bpy.context.scene.frame_set(4)
    near(len(options.tracer_points.evaluated_get(bpy.context.evaluated_depsgraph_get()).data.points), 30, 1)
    assert options.result.type == "VOLUME" and options.tracer_points.active_material.name == "Spindrift Embers"

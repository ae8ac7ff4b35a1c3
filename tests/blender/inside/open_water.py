"""The endless sea, foam and mist, and the Quick Effects that make them."""

import shutil
from pathlib import Path

import bpy
import numpy as np
from studio import bake, cube, module, near, plane, refused


def _baked(domain: bpy.types.Object, frames: int = 3, resolution: int = 32) -> Path:
    options = domain.spindrift.domain
    options.resolution, options.frame_end, options.device, options.preroll = resolution, frames, "CPU", 0
    folder = bake(domain)
    bpy.context.scene.frame_set(frames)
    return folder


def _shown(domain: bpy.types.Object) -> bpy.types.Mesh:
    return domain.spindrift.domain.result.evaluated_get(bpy.context.evaluated_depsgraph_get()).data


def _values(items: object, name: str, width: int, kind: type = np.float32) -> np.ndarray:
    items.foreach_get(name, values := np.empty(len(items) * width, kind))
    return values.reshape(-1, width)


def test_the_sea_is_one_closed_surface_to_the_horizon_with_the_waves_of_the_tank(folder: Path) -> None:
    bpy.context.scene.unit_settings.scale_length = 0.5
    domain = cube("Tank", "DOMAIN", (10, 0, 0), (40, 24, 8))
    options, domain.rotation_euler.z = domain.spindrift.domain, 0.4
    options.use_sea, options.sea.spectrum, options.sea.wave_height, options.sea.wave_length = True, "REGULAR", 0.4, 12
    _baked(domain)
    mesh = _shown(domain)
    assert (np.bincount(_values(mesh.loops, "edge_index", 1, np.int32).ravel()) == 1).sum() == len(
        np.flatnonzero(np.linalg.norm(_values(mesh.vertices, "co", 3)[:, :2] - (10, 0), axis=1) < 1e-2)
    ), "only the floor's middle is open"
    points, normals = _values(mesh.vertices, "co", 3) / 2, _values(mesh.vertex_normals, "vector", 3)
    assert np.abs(points[:, :2]).max() > 10_000
    is_near = (np.linalg.norm(points[:, :2] - (5, 0), axis=1) < 17) & (points[:, 2] > -5)
    phase = 2 * np.pi / 12 * points[is_near, 0] - np.sqrt(9.81 * 2 * np.pi / 12) * 2 / 24
    near(np.percentile(np.abs(points[is_near, 2] - 0.2 * np.cos(phase)), 99), 0, 0.08)
    near(
        np.percentile(
            np.abs(_values(mesh.attributes["velocity"].data, "vector", 3)[is_near, 0] / 2 - 0.453 * np.cos(phase)), 99
        ),
        0,
        0.16,
    )
    assert normals[is_near, 2].min() > 0.9
    assert options.result.active_material.name == "Spindrift Sea"


def test_boat_wake_floats_a_hull_at_its_water_line_and_sends_it_bow_first(folder: Path) -> None:
    vertices, triangles = module("solver.scene.boat").hull(6)
    boat = module("addon.ui.quick_water").add_mesh(bpy.context, "Hull", vertices, triangles, (1, 1, 1))
    boat.rotation_euler.z = -np.pi / 2
    boat.select_set(True)
    bpy.context.view_layer.update()
    bpy.ops.spindrift.quick_boat()
    domain = bpy.context.object
    baked = _baked(domain, 30, 48)
    near(np.array(boat.matrix_world.translation), (0, -6.2, 0), 0.45)
    assert _values(_shown(domain).attributes["foam"].data, "value", 1).max() > 0.3
    assert domain.spindrift.domain.mist_object.data.filepath.endswith("volume_0001.vdb")
    assert not domain.spindrift.domain.is_outdated
    assert bpy.ops.spindrift.continue_from.poll()
    domain.spindrift.domain.sea.wave_height = 0.1
    assert domain.spindrift.domain.is_outdated
    copy = shutil.copytree(baked, folder / "from a farm", ignore=shutil.ignore_patterns("job", "*.lock"))
    bpy.ops.spindrift.attach(directory=str(copy))
    bpy.context.scene.frame_set(30)
    near(np.array(boat.matrix_world.translation), (0, -6.2, 0), 0.45)


def test_beach_river_and_waterfall_bake_as_they_come(folder: Path) -> None:
    for name in ("beach", "river", "waterfall"):
        bpy.data.batch_remove(list(bpy.data.objects))
        getattr(bpy.ops.spindrift, f"quick_{name}")()
        _baked(domain := bpy.context.object, resolution=48)
        assert len(_shown(domain).polygons) > 500, name
        assert not domain.spindrift.domain.warnings, name


def test_a_beach_gets_its_waves_from_the_low_side_and_flat_ground_is_refused(folder: Path) -> None:
    ground = plane("Ground", side=80)
    ground.select_set(True)
    with refused("Ground", "flat"):
        bpy.ops.spindrift.quick_beach()
    ground.rotation_euler = (0.08, 0, 0.5)
    bpy.context.view_layer.update()
    bpy.ops.spindrift.quick_beach()
    near(bpy.context.object.spindrift.domain.sea.direction, 90 + np.degrees(0.5), 1)
    bpy.context.object.spindrift.domain.sea.level = 40
    with refused("Sea Domain", "level is 40 m"):
        bpy.ops.spindrift.bake()


def test_a_river_runs_along_its_channel_whichever_way_that_lies(folder: Path) -> None:
    vertices, faces = module("addon.presets.grounds").river(1.0)
    turned = vertices @ module("solver.scene.motion").euler_matrix((0, 0, 45)).T
    module("addon.ui.quick_water").add_mesh(bpy.context, "Bed", turned, faces, (1, 1, 1)).select_set(True)
    bpy.ops.spindrift.quick_river()
    x, y, _ = bpy.context.object.spindrift.domain.sea.current
    near(np.degrees(np.arctan2(y, x)), 45, 8)

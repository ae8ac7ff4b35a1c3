"""How Blender shows and hands on the parts of a liquid's bake. The files are written here, so no solver runs."""

import runpy
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from exporting import Exported
from mathutils import Matrix
from studio import (
    Surface,
    cube,
    falling_block,
    front_camera,
    key,
    link,
    module,
    near,
    pixels,
    refused,
    reopen,
    reset,
    save,
)

CORNERS = np.array([(1, 0, 0), (0, 1, 0), (0, 0, 1), (-1, 0, 0), (0, -1, 0), (0, 0, -1)])
FACES = np.array([(0, 1, 2), (1, 3, 2), (3, 4, 2), (4, 0, 2), (1, 0, 5), (3, 1, 5), (4, 3, 5), (0, 4, 5)])
SPEED = 4.8
"""In m/s along X: 20 cm a frame."""


def pretend_to_bake(domain: Any, folder: Path, floating: Any = lambda frame: {}) -> Path:
    """A red octahedron, a green particle above it, and from frame 2 on foam below. The light mesh is half as large."""
    exported = Exported(domain, folder)
    baked, points, frames = exported.folder, module("solver.scene.frames").Points, [1, 2, 3]
    for frame in frames:
        red, green = ({f"color_{name}": float(name == own) for name in "rgb"} for own in "rg")
        parts = {
            "surface": (CORNERS * 0.2, FACES, {**red, "speed": SPEED, "age": frame, "vorticity": 3}),
            "viewport": (CORNERS * 0.1, FACES, red),
            "particles": ([(0, 0, 0.35)], None, {**green, "nx": 0, "ny": 0, "nz": 1, "surface": 1, "pressure": 9}),
            "whitewater": ([(0, 0, -0.35)] * (frame > 1), None, {"age": 0.5, "kind": 1, "radius": 0.06}),
            "boundary": ([(0.4, 0, 0.4)], None, {}),
        }
        for kind, (places, faces, values) in parts.items():
            places = np.reshape(places, (-1, 3)) + np.array([0, 0, 0.5])
            attributes = {name: np.full(len(places), value, np.float32) for name, value in values.items()}
            content = points(places, np.tile([SPEED, 0, 0], (len(places), 1)), faces, attributes)
            module("solver.cache.ply").write_ply(baked.frame_file(kind, frame), content)
        baked.append_stats({"frame": frame, "seconds": 1, "floating": floating(frame)})
    baked.write_record(module("solver.cache.folder").BakeRecord(exported.job, "CPU", "", frames, "done"))
    bpy.context.view_layer.objects.active = domain
    bpy.ops.spindrift.attach(directory=str(baked.path))
    return baked.path


def values(obj: Any, name: str, frame: int = 2) -> np.ndarray:
    """Of an attribute of what an object shows."""
    bpy.context.scene.frame_set(frame)
    data = obj.evaluated_get(bpy.context.evaluated_depsgraph_get()).data
    assert not any(modifier.node_warnings[:] for modifier in obj.modifiers if modifier.type == "NODES")
    if not (attribute := data.attributes.get(name)):
        return np.empty(0)
    field = {"FLOAT": "value", "FLOAT_VECTOR": "vector", "FLOAT_COLOR": "color"}[attribute.data_type]
    return np.array([getattr(item, field) for item in attribute.data])


def test_each_part_shows_with_its_attributes_in_the_scenes_units(folder: Path) -> None:
    domain = falling_block()
    bpy.context.scene.unit_settings.scale_length, options = 0.5, domain.spindrift.domain
    pretend_to_bake(domain, folder)
    surface, foam = options.result, options.whitewater
    near(np.ptp(Surface(domain, 2).points, axis=0), 0.4, 1e-5)
    options.use_light_mesh = False
    near(np.ptp(Surface(domain, 2).points, axis=0), 0.8, 1e-5)
    for name, expected in {"Color": (1, 0, 0, 1), "speed": SPEED, "age": 2, "vorticity": 3}.items():
        near(values(surface, name), [expected] * 6, 1e-4)
    for name, expected in {"position": (0, 0, 0.3), "velocity": (2 * SPEED, 0, 0), "radius": 0.12, "kind": 1}.items():
        near(values(foam, name), [expected], 1e-4)
    assert not len(values(foam, "position", 1)) and not len(values(foam, "position", 4))
    assert not len(values(foam, "Color")) and not len(values(surface, "vx")) and not len(values(surface, "color_r"))

    options.display = "PARTICLES"
    assert options.result.type == "POINTCLOUD" and options.output.particles and not len(values(surface, "position"))
    for name, expected in {"radius": 1 / 64, "normal": (0, 0, 1), "pressure": 9, "Color": (0, 1, 0, 1)}.items():
        near(values(options.result, name), [expected], 1e-4)
    bpy.context.view_layer.objects.active, options.display = options.result, "SURFACE"
    assert options.result == surface and bpy.context.view_layer.objects.active == domain

    assert len(values(bpy.data.objects["Tank Boundary"], "position")) == 1
    options.show_boundary = False
    bpy.ops.spindrift.free()
    assert {obj.name for obj in bpy.context.scene.objects} == {"Tank", "Water", "Tank Result"}


def slide_and_turn(frame: int) -> Matrix:
    """About a point far from the origin."""
    pivot = Matrix.Translation((10.3, 0, 0.9))
    return (
        Matrix.Translation((0, 0, -0.1 * (frame - 1))) @ pivot @ Matrix.Rotation(frame - 1, 4, "Y") @ pivot.inverted()
    )


def pose(obj: Any, frame: float) -> np.ndarray:
    bpy.context.scene.frame_set(int(frame), subframe=frame % 1)
    return np.array(obj.evaluated_get(bpy.context.evaluated_depsgraph_get()).matrix_world)


def test_floating_objects_follow_the_bake_and_are_given_back(folder: Path) -> None:
    domain = falling_block()
    domain.location.x = bpy.data.objects["Water"].location.x = 10
    cube("Anchor", "COLLIDER", (10, 0, 0))
    raft, duck = (cube(name, "COLLIDER", (10.3, 0, 0.9), (0.1, 0.1, 0.1)) for name in ("Raft", "Duck"))
    raft.data.transform(raft.matrix_basis)
    raft.location = (0, 0, 0)
    duck.parent, duck.rotation_mode, duck.scale = link("Hand"), "AXIS_ANGLE", (1, -2, 1)
    duck.parent.scale.y = 0.5
    key(duck.parent, "location", {1: (0, 0, 0), 3: (0, 0.3, 0)})
    key(duck, "rotation_axis_angle", {1: (0.5, 0, 0, 1), 3: (2, 0, 0, 1)})
    duck.constraints.new("LIMIT_LOCATION")
    raft.spindrift.collider.floating = duck.spindrift.collider.floating = True

    def state() -> Any:
        poses = [pose(obj, frame).tolist() for obj in (raft, duck) for frame in (3, 1)]
        digest = module("addon.bakes.fingerprint").fingerprint(bpy.context.scene, bpy.context.view_layer, domain)
        return digest, poses, len(raft.constraints), len(duck.constraints), len(bpy.data.actions)

    before, starts = state(), {obj: pose(obj, 1) for obj in (raft, duck)}
    for _ in range(2):
        pretend_to_bake(domain, folder, lambda frame: dict.fromkeys("12", np.array(slide_and_turn(frame)).tolist()))
        for obj, start in starts.items():
            for frame, tolerance in ((3, 1e-4), (1, 1e-4), (2, 1e-4), (2.5, 1e-3)):
                near(pose(obj, frame), np.array(slide_and_turn(frame)) @ start, tolerance)
    assert state()[0] == before[0] and len(raft.constraints) == 1
    bpy.context.scene.frame_set(3)
    exported = Exported(domain, folder)
    assert list(exported.samples("Raft")) == [1]
    assert exported.tables["Raft"]["floating"] and not exported.tables["Raft"]["keys"]
    raft.name = "Plank"
    bpy.ops.spindrift.free()
    assert state() == before and len(bpy.data.objects) == 9


def bake_and_save(folder: str) -> Path:
    folder, domain = reset(folder), falling_block()
    domain.spindrift.domain.resolution = 8
    cube("Duck", "COLLIDER", (-0.4, 0, 0.9), (0.1, 0.1, 0.1)).spindrift.collider.floating = True
    front_camera(width=40, samples=8)
    path = save(folder / "shot.blend")
    pretend_to_bake(
        domain, folder, lambda frame: {"0": np.array(Matrix.Translation((0, 0, 0.4 - 0.4 * frame))).tolist()}
    )
    beside = domain.copy()
    bpy.context.scene.collection.objects.link(beside)
    beside.spindrift.domain.display, bpy.data.objects["Duck"].spindrift.role = "PARTICLES", "NONE"
    pretend_to_bake(beside, folder)
    beside.spindrift.domain.whitewater.hide_render = True
    return save(path)


def render_without_the_addon(path: str) -> None:
    duck, scene = reopen(path, "Duck"), bpy.context.scene
    assert not hasattr(duck, "spindrift")
    scene.render.use_motion_blur, scene.render.motion_blur_shutter = True, 1.0
    scene.frame_start = scene.frame_end = 2
    scene.render.filepath = str(Path(path).with_name("frame"))
    bpy.ops.render.render(animation=True)
    picture = pixels(Path(path).with_name("frame0002.png"))
    foam, liquid, particle = picture[2:10, 8:], picture[10:30, 8:], picture[30:, 8:]
    # Each is smeared over 20 cm. The liquid is the full mesh, and no boundary particle shows.
    widths = [part[..., 3].any(axis=0).sum() / 40 for part in (foam, liquid, particle)]
    near(widths, np.array([0.12, 0.4, 1 / 16]) + 0.2, 0.08)
    white, red, green = (part[part[..., 3] > 0][:, :3].mean(axis=0) for part in (foam, liquid, particle))
    assert white.min() > 0.7 and red[0] > red[1] + 0.3 and green[1] > green[0] + 0.3, (white, red, green)
    heights = np.flatnonzero(picture[:, :7, 3].any(axis=1)) / 40
    near([heights.min(), heights.max()], (0.25, 0.75), 0.08)


def test_alembic_and_usd_get_the_full_mesh_with_its_velocity(folder: Path) -> None:
    domain = falling_block()
    pretend_to_bake(domain, folder)
    bpy.context.scene.frame_end = 3
    for obj in (domain.spindrift.domain.result, domain.spindrift.domain.whitewater):
        obj.select_set(True)
    bpy.ops.wm.alembic_export(filepath=str(folder / "liquid.abc"), selected=True, as_background_job=False)
    bpy.ops.wm.usd_export(filepath=str(folder / "liquid.usdc"), selected_objects_only=True, export_animation=True)
    for suffix, load in (("abc", bpy.ops.wm.alembic_import), ("usdc", bpy.ops.wm.usd_import)):
        reset(str(folder))
        load(
            filepath=str(folder / f"liquid.{suffix}"), **({"always_add_cache_reader": True} if suffix == "abc" else {})
        )
        liquid = next(obj for obj in bpy.data.objects if obj.type == "MESH")
        near(np.ptp(values(liquid, "position"), axis=0), 0.4, 1e-5)
        near(values(liquid, "velocity"), [(SPEED, 0, 0)] * 6, 1e-4)
    foam = next(obj for obj in bpy.data.objects if obj.type == "POINTCLOUD")
    near(values(foam, "velocity"), [(SPEED, 0, 0)], 1e-4)


def test_scrubbing_is_measured_for_both_meshes(folder: Path) -> None:
    script = runpy.run_path(str(Path(__file__).parents[3] / "scripts" / "scrubbing.py"))
    figures = script["measure"](pretend_to_bake(falling_block(), folder))
    assert [figures[name]["triangles"] for name in ("light", "full")] == [8, 8] and figures["full"]["seconds"] > 0


def test_an_attached_bake_is_never_deleted(folder: Path) -> None:
    domain, claims = falling_block(), module("addon.playback.claims")
    path, baked = save(folder / "shot.blend"), pretend_to_bake(domain, folder)
    with refused("no baked frames"):
        bpy.ops.spindrift.attach(directory=str(folder))
    claims.write(baked, claims.Claim(claims.name_for(str(path), baked), "Tank", 0.0, 1.0, "", ""))
    files = sorted(baked.rglob("*"))
    bpy.ops.spindrift.attach(directory=f"//{baked.name}")
    bpy.ops.spindrift.free()
    save(path)
    assert sorted(baked.rglob("*")) == files

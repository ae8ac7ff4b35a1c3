"""Blender's own simulations are, during an export and after it, what plain playback gives."""

from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from as_rendered import (
    assert_same,
    corners,
    finer_in_renders,
    gathered,
    linked,
    recorded,
    rendered,
    small,
    smoothed,
    sprinkling,
    with_nodes,
)
from exporting import Exported
from studio import cube, drive, falling_block, key, module, refused, reopen, save

LAST = 8


def sheet(name: str, role: str) -> Any:
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=4, y_subdivisions=4, size=0.5, location=(0, 0, 0.62))
    obj = bpy.context.view_layer.objects.active
    obj.name, obj.spindrift.role = name, role
    return obj


def ball() -> Any:
    """What a simulation meets is a cube, and what a render shows is round."""
    return smoothed(cube("Ball", "COLLIDER", (0.05, 0, 0.35), (0.3, 0.3, 0.3)))


def cloth(role: str, kind: str = "CLOTH") -> None:
    ball().modifiers.new("Collision", "COLLISION")
    obj = sheet("Simulated", role)
    settings = obj.modifiers.new("Physics", kind).settings
    if kind == "SOFT_BODY":
        settings.use_goal = False
    key(smoothed(obj), "location", {1: (0, 0, 0.62), LAST: (0.1, 0, 0.62)})


def soft_body(role: str) -> None:
    cloth(role, "SOFT_BODY")


def rigid_body(role: str) -> None:
    for obj, kind in ((ball(), "PASSIVE"), (smoothed(small("Simulated", role, (0.21, 0.02, 0.65))), "ACTIVE")):
        bpy.context.view_layer.objects.active = obj
        bpy.ops.rigidbody.object_add(type=kind)


def particles(role: str) -> None:
    ball().modifiers.new("Collision", "COLLISION")
    settings = sprinkling(sheet("Simulated", role), smoothed(small("Drop", at=(0, 0, -5))))
    settings.normal_factor, settings.drag_factor = 0.1, 0.5


def waves(role: str) -> None:
    for obj, kind in ((ball(), "BRUSH"), (sheet("Simulated", role), "CANVAS")):
        bpy.context.view_layer.objects.active = obj
        modifier = obj.modifiers.new("Paint", "DYNAMIC_PAINT")
        modifier.ui_type = kind
        bpy.ops.dpaint.type_toggle(type=kind)
    modifier.canvas_settings.canvas_surfaces[0].surface_type = "WAVE"
    smoothed(obj)
    key(bpy.data.objects["Ball"], "location", {1: (0, 0, 0.35), 5: (0, 0, 0.6)})


def zone(role: str) -> None:
    """Each step moves the sheet by the ball's number of vertices, whatever the step's length."""
    target, (nodes, mesh) = ball(), with_nodes(sheet("Simulated", role))
    start, end = nodes.add("GeometryNodeSimulationInput"), nodes.add("GeometryNodeSimulationOutput")
    start.pair_with_output(end)
    count = nodes.output(
        "GeometryNodeAttributeDomainSize", nodes.add("GeometryNodeObjectInfo", target).outputs["Geometry"]
    )
    step = {"Offset": nodes.math("MULTIPLY", count, -0.002)}
    nodes.tree.links.new(mesh, start.inputs["Geometry"])
    nodes.tree.links.new(
        nodes.output("GeometryNodeSetPosition", start.outputs["Geometry"], step), end.inputs["Geometry"]
    )
    nodes.add("NodeGroupOutput", finer_in_renders(nodes, end.outputs["Geometry"]))


def overridden_cloth(role: str, folder: Path) -> None:
    cloth(role)
    asset = linked(gathered("Asset", bpy.data.objects["Simulated"]), folder)
    asset.override_hierarchy_create(bpy.context.scene, bpy.context.view_layer, do_fully_editable=True)


def shown(frame: int) -> np.ndarray:
    bpy.context.scene.frame_set(frame)
    return corners(bpy.context.evaluated_depsgraph_get(), "Simulated")


def play() -> np.ndarray:
    """Past the end of the bake, and without frame 1, where Blender's particles shift after any edit."""
    return np.array([shown(frame) for frame in range(1, LAST + 5)])[1:]


def assert_unharmed(build: Callable[[str], None], folder: Path) -> None:
    for role in ("COLLIDER", "NONE"):
        bpy.ops.wm.read_homefile(use_empty=True)
        falling_block(frames=LAST)
        drive(cube("Blade", "COLLIDER", (0, 0, 0.1), (0.8, 0.05, 0.05)), "rotation_euler", 2, "frame")
        build(role)
        reopen(path := save(folder / f"{role}.blend"))
        plain = play()
        assert np.abs(plain[-1] - plain[0]).max() > 0.01, "it is simulated"
        in_render = rendered(["Simulated", "Ball"], LAST)

        domain = reopen(path)
        play()
        bpy.context.scene.frame_set(3)
        Exported(domain, folder)
        assert np.array_equal(shown(LAST), plain[LAST - 2]), (role, "a played cache is kept")

        for frame in (40, 1):
            domain = reopen(path)
            bpy.context.scene.frame_set(frame)
            exported = Exported(domain, folder)
            assert np.array_equal(play(), plain), (role, "after an export at frame", frame)
            for name in in_render.keys() & exported.tables.keys():
                assert_same(recorded(exported, name, LAST), in_render[name], name, frame)

        for steps in (3, exported.steps - 3):
            domain, job = reopen(path), module("solver.cache.folder").BakeFolder(folder / f"{role} {steps}")
            export = module("addon.export.exporter").export_job(
                bpy.context.scene, bpy.context.view_layer, domain, job, []
            )
            list(islice(export, steps))
            export.close()
            assert np.array_equal(play(), plain), (role, "after a cancelled export", steps)


def test_cloth_is_unharmed(folder: Path) -> None:
    assert_unharmed(cloth, folder)


def test_a_soft_body_is_unharmed(folder: Path) -> None:
    assert_unharmed(soft_body, folder)


def test_a_rigid_body_is_unharmed(folder: Path) -> None:
    assert_unharmed(rigid_body, folder)


def test_particles_are_unharmed(folder: Path) -> None:
    assert_unharmed(particles, folder)


def test_dynamic_paint_is_unharmed(folder: Path) -> None:
    assert_unharmed(waves, folder)


def test_simulation_nodes_are_unharmed(folder: Path) -> None:
    assert_unharmed(zone, folder)


def test_overridden_cloth_is_unharmed(folder: Path) -> None:
    assert_unharmed(lambda role: overridden_cloth(role, folder), folder)


def test_a_failed_export_leaves_caches_unlocked_and_baked_ones_baked(folder: Path) -> None:
    domain = falling_block(frames=LAST)
    cloth("COLLIDER")
    key(domain, "scale", {4: (1, 1, 1), 6: (1, 1, 0)})
    cache = bpy.data.objects["Simulated"].modifiers[0].point_cache
    cache.frame_end, plain = LAST + 5, play()
    for is_baked in (False, True):
        with refused("flat"):
            bpy.ops.spindrift.export_job(directory=str(folder))
        assert cache.is_baked == is_baked and np.array_equal(play(), plain)
        bpy.ops.ptcache.bake_all()

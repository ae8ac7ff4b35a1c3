"""Whole bakes, judged by what Blender then shows."""

import math
from pathlib import Path

import bpy
import numpy as np
from studio import (
    BLOCK,
    EXTENSION,
    Surface,
    bake,
    cube,
    drive,
    falling_block,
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
)


def fallen(frame: float, fps: float = 24) -> float:
    return 9.81 / 2 * ((frame - 1) / fps) ** 2


def bake_and_save(folder: str) -> Path:
    """The first half of the artist's path. Returns the saved file."""
    path = reset(folder) / "shot.blend"
    domain = falling_block(frames=6)
    front_camera()
    save(path)
    baked = bake(domain)
    assert baked.parent == path.parent / "spindrift_cache"
    assert record(baked)["frames"] == [1, 2, 3, 4, 5, 6]
    for frame in (5, 1, 6, 3):
        surface = Surface(domain, frame)
        near(surface.centre, (0, 0, 0.7 - fallen(frame)), 0.04)
        near(surface.volume / BLOCK**3, 1, 0.15)
        near(np.median(surface.velocity, axis=0), (0, 0, -9.81 * (frame - 1) / 24), 0.25)
        assert surface.is_closed and not surface.warnings
        assert all(face.use_smooth for face in surface.mesh.polygons)
        assert {face.material_index for face in surface.mesh.polygons} == {0}
        assert surface.evaluated.material_slots[0].material.name == "Spindrift Water"
    for frame in (0, 7):
        surface = Surface(domain, frame)
        assert not len(surface.points) and not surface.warnings
    return save(path)


def render_without_the_addon(path: str) -> None:
    """The second half, in a Blender that has never seen Spindrift."""
    result, folder = reopen(path, "Tank Result"), Path(path).parent
    assert EXTENSION not in bpy.context.preferences.addons and not hasattr(result, "spindrift")
    near(Surface(result, 5).centre, (0, 0, 0.7 - fallen(5)), 0.04)
    sharp = render(folder / "sharp.png", 6)
    covered = sharp[..., 3] > 0.9
    # Neither the domain nor the emitter is in the picture, and the water lets the sky through.
    near(covered.mean(), BLOCK**2, 0.04)
    near(height_in_picture(sharp), 0.7 - fallen(6), 0.04)
    red, _, blue = sharp[covered][:, :3].mean(axis=0)
    assert blue > 0.9 and 0.6 < red < blue - 0.02, (red, blue)

    bpy.context.scene.render.use_motion_blur, bpy.context.scene.render.motion_blur_shutter = True, 1.0
    blurred = render(folder / "blurred.png", 6)
    rows = [int(picture[..., 3].any(axis=1).sum()) for picture in (sharp, blurred)]
    near((rows[1] - rows[0]) / len(sharp), 9.81 * 5 / 24 / 24, 0.04)


def test_each_frame_of_a_blurred_animation_with_persistent_data_shows_its_own_liquid(folder: Path) -> None:
    bake(falling_block(frames=7))
    front_camera(width=32, samples=2)
    scene = bpy.context.scene
    scene.render.use_motion_blur = scene.render.use_persistent_data = True
    scene.render.use_lock_interface, scene.frame_start, scene.frame_end = False, 5, 7
    scene.render.filepath = str(folder / "frame")
    bpy.ops.render.render(animation=True)
    heights = [height_in_picture(pixels(folder / f"frame{frame:04}.png")) for frame in (5, 6, 7)]
    near(heights, [0.7 - fallen(frame) for frame in (5, 6, 7)], 0.04)


def test_quick_liquid_is_ready_to_bake(folder: Path) -> None:
    block, sheet = cube("Block"), plane("Sheet", at=(0, 0, 1), side=0.5)
    bpy.context.view_layer.update()
    for obj in (block, sheet):
        obj.select_set(True)
    bpy.ops.spindrift.quick_liquid()
    domain = bpy.context.view_layer.objects.active
    assert (block.spindrift.emitter.mode, sheet.spindrift.emitter.mode) == ("FILL", "INFLOW")
    domain.spindrift.domain.resolution, domain.spindrift.domain.frame_end = 24, 2
    assert record(bake(domain))["warnings"] == []
    near(Surface(domain, 1).volume, 1, 0.15)


def test_a_hidden_deforming_collider_pushes_the_liquid_in_one_of_two_domains(folder: Path) -> None:
    domains = [tank(frames=8, name=f"Tank {x}", at=(x, 0, 0.5)) for x in (0, 3)]
    for x in (0, 3):
        cube(f"Pool {x}", "EMITTER", (x + 0.15, 0, 0.15), (0.7, 1, 0.3))
    piston = cube("Piston", "COLLIDER", (-0.35, 0, 0.5), (0.3, 1.2, 1.2))
    piston.shape_key_add()
    pushed = piston.shape_key_add()
    for point in pushed.data:
        point.co.x += 0.3 * (point.co.x > 0)
    key(pushed, "value", {1: 0.0, 8: 1.0})
    piston.hide_viewport = True
    assert len({bake(domain) for domain in domains}) == 2
    squeezed, free = (Surface(domain, 8) for domain in domains)
    assert squeezed.points[:, 0].min() > 0.1 - 1 / 16, squeezed.points[:, 0].min()
    assert free.points[:, 0].min() < 3 - 0.3
    near([squeezed.volume, free.volume], 0.21, 0.03)


def test_an_inflow_keyed_on_for_one_frame_pours_at_its_driven_speed(folder: Path) -> None:
    domain, emitter = tank(frames=6), plane("Tap", "EMITTER", (0, 0, 0.9), 0.5).spindrift.emitter
    emitter.mode = "INFLOW"
    key(emitter, "enabled", {1: False, 2: True, 3: False})
    drive(emitter, "velocity", 2, "-4 * min(frame - 1, 1)")
    domain.spindrift.domain.resolution = 24
    bake(domain)
    nothing = Surface(domain, 2)
    assert not len(nothing.points) and not nothing.warnings
    near([Surface(domain, frame).volume / (0.25 * 4 / 24) for frame in (3, 4, 5)], 1, 0.2)


def test_an_emitter_that_cannot_emit_is_named(folder: Path) -> None:
    domain = tank()
    domain.spindrift.domain.cache_directory = str(folder)
    with refused("'Tank'", "no emitter"):
        bake(domain)
    water = cube("Water", "EMITTER", (3, 0, 0.5), (0.2, 0.2, 0.2))
    with refused("'Water'", "outside"):
        bake(domain)
    water.location.x = 0
    cube("Rock", "COLLIDER", (0, 0, 0.5), (0.6, 0.6, 0.6)).spindrift.collider.interior = "SOLID"
    with refused("Water", "Rock"):
        bake(domain)
    assert not list(folder.iterdir())


def test_liquid_in_a_turned_domain_falls_straight_down_onto_a_collider(folder: Path) -> None:
    domain = tank(frames=10, at=(0, 0, 0))
    domain.parent, domain.scale = link("Parent", at=(2, 1, 3)), (1.5, 1.2, 1.4)
    domain.rotation_euler = (math.radians(55), 0, 0.4)
    domain.spindrift.domain.resolution = 24
    cube("Water", "EMITTER", (2, 1, 3.25), (0.3, 0.3, 0.3))
    plane("Shelf", "COLLIDER", (2, 1, 2.85), 3)
    bake(domain)
    near(Surface(domain, 5).centre, (2, 1, 3.25 - fallen(5)), 0.04)
    near(Surface(domain, 10).points[:, 2].min(), 2.85, 1.5 / 24)


def test_frames_speed_and_size_follow_the_scene(folder: Path) -> None:
    scene = bpy.context.scene
    scene.unit_settings.scale_length, scene.render.fps, scene.render.fps_base = 0.01, 30, 1.001
    scene.frame_start, scene.frame_end = 50, 56
    domain = cube("Tank", "DOMAIN", (0, 0, 50), (100, 100, 100))
    domain.spindrift.domain.resolution = 16
    cube("Water", "EMITTER", (0, 0, 70), [100 * BLOCK] * 3).spindrift.emitter.velocity = (0.5, 0, 0)
    assert record(bake(domain))["frames"] == list(range(50, 57))
    seconds, first, last = 6 * 1.001 / 30, Surface(domain, 50), Surface(domain, 56)
    near(first.volume / (100 * BLOCK) ** 3, 1, 0.15)
    near(last.centre - first.centre, (50 * seconds, 0, -981 / 2 * seconds**2), 3)
    near(np.median(last.velocity, axis=0), (50, 0, -981 * seconds), 20)
    assert not len(Surface(domain, 49).points)


def test_playback_finds_negative_and_five_digit_frames(folder: Path) -> None:
    domain, frames = tank(), [-12345, -12, 0, 7, 123, 9999, 10000]
    baked, playback = module("solver.cache.folder").BakeFolder(folder), module("addon.playback.player")
    for frame in frames:
        points = np.eye(3) + frame
        surface = module("solver.scene.frames").Points(points, points, np.array([[0, 1, 2]]))
        module("solver.cache.ply").write_ply(baked.frame_file("surface", frame), surface)
    tree = module("addon.playback.result").ensure(domain)
    playback.set_folder(tree, folder)
    playback.set_frames(tree, frames)
    assert [Surface(domain, frame).points.min() for frame in frames] == frames

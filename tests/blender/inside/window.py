"""The panels and Eevee in a real window. These are generators, which yield seconds for Blender to handle events."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import bpy
from studio import EXTENSION, Surface, cube, front_camera, key, module, near, record, render


def _window() -> Any:
    return bpy.context.window_manager.windows[0]


def _area(kind: str) -> Any:
    return max((area for area in _window().screen.areas if area.type == kind), key=lambda area: area.height)


def _in(kind: str) -> Any:
    area = _area(kind)
    return bpy.context.temp_override(window=_window(), area=area, region=area.regions[-1])


def _until(condition: Callable[[], Any], seconds: float = 200) -> Iterator[float]:
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"timed out: {module('addon.bakes.baking').errors}"
        yield 0.1
    yield 0.6


def _press(kind: str) -> None:
    for value in ("PRESS", "RELEASE"):
        _window().event_simulate(kind, value, x=300, y=500)


def _domain() -> Any:
    return bpy.data.objects["Liquid Domain"]


def _run() -> Any:
    return module("addon.bakes.baking").runs.get(_domain().session_uid)


def _invoke(operator: Any) -> set[str]:
    with _in("PROPERTIES"):
        return operator("INVOKE_DEFAULT")


def quick_liquid(folder: str) -> Iterator[float]:
    """On the default cube, with the Physics tab in the Outliner's place too, so that all of it shows."""
    yield 0.5
    with _in("OUTLINER"):
        bpy.ops.screen.area_close()
    yield 0.5
    with _in("VIEW_3D"):
        bpy.ops.spindrift.quick_liquid()
    _area("PROPERTIES").spaces.active.context = "PHYSICS"
    options = _domain().spindrift.domain
    options.resolution, options.frame_end, options.cache_directory = 24, 5000, folder
    yield 1.0


def escape_from_an_export() -> Iterator[float]:
    options, slider = _domain().spindrift.domain, cube("Slider", "COLLIDER")
    key(slider, "location", {1: (0, 0, 0), 90_000: (1, 0, 0)})
    slider.hide_viewport, options.frame_end = True, 90_000
    bpy.context.scene.frame_set(3)
    assert _invoke(bpy.ops.spindrift.bake) == {"RUNNING_MODAL"}
    yield from _until(lambda: _run() and _run().exported)
    _press("ESC")
    yield from _until(lambda: not _run())
    assert bpy.context.scene.frame_current == 3 and slider.hide_viewport
    assert not list(Path(options.cache_directory).iterdir())
    bpy.data.objects.remove(slider)
    options.frame_end = 5000


def bake_and_scrub() -> Iterator[float]:
    assert _invoke(bpy.ops.spindrift.bake) == {"RUNNING_MODAL"}
    yield from _until(lambda: _run() and _run().record and len(_run().record.frames) >= 14)
    near(Surface(_domain(), 1).volume, 8, 1)
    assert Surface(_domain(), 14).centre[2] < -1
    assert _run().seconds_left > 0 and not _window().modal_operators
    yield 0.5


def cancel() -> Iterator[float]:
    _invoke(bpy.ops.spindrift.cancel)
    yield from _until(lambda: not _run())
    assert record(Path(_domain().spindrift.domain.bake_directory))["state"] == "stopped"


def resume() -> Iterator[float]:
    _invoke(bpy.ops.spindrift.resume)
    later = len(_run().record.frames) + 2
    yield from _until(lambda: len(_run().record.frames) >= later)
    assert len(Surface(_domain(), later).points)
    yield from cancel()


def bake_again_and_change_the_scene() -> Iterator[float]:
    _domain().spindrift.domain.frame_end = 18
    _invoke(bpy.ops.spindrift.bake)
    yield from _until(lambda: record(Path(_domain().spindrift.domain.bake_directory))["state"] == "done" and not _run())
    bpy.context.scene.frame_set(18)
    assert not module("addon.bakes.status").of_bake(bpy.context, _domain()).is_outdated
    cube("Stray", "EMITTER", (0, 30, 0))
    yield from _until(lambda: module("addon.bakes.status").of_bake(bpy.context, _domain(), wait=False).is_outdated, 20)


def open_panels(*names: str) -> Iterator[float]:
    panels = module("addon.ui.panels")
    for closed in (getattr(panels, f"SPINDRIFT_PT_{name}") for name in names):
        bpy.utils.unregister_class(closed)
        bpy.utils.register_class(
            type(f"{closed.__name__}_open", (closed,), {"bl_idname": f"{closed.__name__}_open", "bl_options": set()})
        )
    _domain().spindrift.domain.use_scene_gravity = False
    # The result has no role of its own, and shows its domain's panels.
    bpy.context.view_layer.objects.active = _domain().spindrift.domain.result
    yield 1.0


def keep_an_old_bake(folder: str) -> Iterator[float]:
    """Extending a bake that a saved file shows."""
    options = _domain().spindrift.domain
    bpy.ops.wm.save_as_mainfile(filepath=str(Path(folder) / "backup.blend"), copy=True)
    kept, options.frame_end = options.bake_directory, options.frame_end + 1
    _invoke(bpy.ops.spindrift.extend)
    yield from _until(lambda: options.bake_directory != kept and not _run())
    assert kept in (old.directory for old in options.old_bakes)
    yield from open_panels("old_bakes")


def pack_for_farm(folder: str) -> Iterator[float]:
    """The official Blenders of the tests are Python modules, so only this one packs by starting its own program."""
    bpy.data.use_autopack = True
    with _in("PROPERTIES"):
        assert bpy.ops.spindrift.pack_for_farm(directory=folder) == {"FINISHED"}
    assert (Path(folder) / "untitled.blend").exists() and len(list(Path(folder).glob("bakes/*/surface_*.ply"))) == 20
    _area("PROPERTIES").tag_redraw()
    yield 0.7


def choose_sph() -> Iterator[float]:
    options = _domain().spindrift.domain
    options.solver, options.sph.pressure, options.display = "SPH", "WCSPH", "PARTICLES"
    _area("PROPERTIES").tag_redraw()
    yield 0.7
    options.display = "SURFACE"


def extend_and_export_a_job(folder: str) -> Iterator[float]:
    options = _domain().spindrift.domain
    options.frame_end = 20
    assert _invoke(bpy.ops.spindrift.extend) == {"RUNNING_MODAL"}
    yield from _until(lambda: record(Path(options.bake_directory))["frames"][-1] == 20 and not _run())
    with _in("PROPERTIES"):
        assert bpy.ops.spindrift.export_job("INVOKE_DEFAULT", directory=folder) == {"RUNNING_MODAL"}
    yield from _until(lambda: (Path(folder) / "job" / "scene.json").exists() and not _window().modal_operators)


def select(name: str, role: str) -> Iterator[float]:
    obj = bpy.context.view_layer.objects.active = bpy.data.objects[name]
    obj.spindrift.role = role
    yield 0.7


def quick_fire() -> Iterator[float]:
    bpy.context.view_layer.objects.active = None
    for obj in list(bpy.data.objects):
        bpy.data.objects.remove(obj)
    with _in("VIEW_3D"):
        bpy.ops.spindrift.quick_gas(preset="CAMPFIRE")
    yield 1.0


def open_the_presets(kind: str) -> Iterator[float]:
    with _in("PROPERTIES"):
        bpy.ops.wm.call_panel(name=f"SPINDRIFT_PT_{kind}")
    yield 1.5


def close_the_presets() -> Iterator[float]:
    _press("ESC")
    yield 0.5


def flatten_the_fire() -> Iterator[float]:
    bpy.data.objects["Campfire Domain"].scale.y = 0
    # Blender does not redraw the Physics tab for a transform.
    _area("PROPERTIES").tag_redraw()
    yield 1.0


def see_through_the_water_in_eevee(folder: str) -> None:
    """A glowing red wall stands behind the water, under a white sky."""
    front_camera(width=64)
    scene = bpy.context.scene
    scene.camera.location, scene.camera.data.ortho_scale = (0, -8, 0), 4
    scene.render.engine, scene.eevee.taa_render_samples = "BLENDER_EEVEE_NEXT", 4
    wall, glow = cube("Wall", at=(0, 1.5, 0), size=(6, 0.1, 6)), bpy.data.materials.new("Glow")
    shader = module("addon.common.compat").shader_tree(glow).nodes["Principled BSDF"]
    shader.inputs["Base Color"].default_value = (0, 0, 0, 1)
    shader.inputs["Emission Color"].default_value, shader.inputs["Emission Strength"].default_value = (1, 0, 0, 1), 0.8
    wall.data.materials.append(glow)
    picture = render(Path(folder) / "eevee.png", 1)
    through, beside = picture[24:40, 24:40, :3].mean(axis=(0, 1)), picture[24:40, :8, :3].mean(axis=(0, 1))
    assert 0.6 * beside[0] < through[0] < 0.96 * beside[0] and through[1] < 0.5, (through, beside)


def check_devices() -> Iterator[float]:
    """With the preferences in the viewport's place."""
    doctor, area = module("addon.ui.doctor"), _area("VIEW_3D")
    assert _invoke(bpy.ops.spindrift.check_devices) == {"FINISHED"} and not bpy.ops.spindrift.check_devices.poll()
    area.type, bpy.context.preferences.active_section = "PREFERENCES", "ADDONS"
    bpy.context.window_manager.addon_search = "Spindrift"
    yield 0.5
    with _in("PREFERENCES"):
        bpy.ops.preferences.addon_expand(module=EXTENSION)
    yield from _until(lambda: not doctor.running, 600)
    assert _invoke(bpy.ops.spindrift.copy_report) == {"FINISHED"}
    report = bpy.context.window_manager.clipboard
    assert "): right, " in report and "passed over: it is software" in report and "Auto: takes CPU" in report
    yield 1.0

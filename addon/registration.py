"""Adding the add-on to Blender and taking it out again."""

from typing import Any

import bpy
from bpy.app.handlers import persistent

from .bakes import baking, saving, staleness, status, store
from .model import overrides
from .presets import gas
from .ui import (
    apply_preset,
    doctor,
    finishing,
    liquid_panels,
    liquid_presets,
    operators,
    panels,
    preferences,
    properties,
    quick_boat,
    quick_effects,
    quick_guides,
    quick_shores,
    scene_presets,
    timing,
)
from .ui.live import registration as live

_CLASSES = (
    *properties.CLASSES,
    preferences.SpindriftPreferences,
    *doctor.CLASSES,
    *operators.CLASSES,
    *apply_preset.CLASSES,
    *finishing.CLASSES,
    *liquid_presets.CLASSES,
    *quick_effects.CLASSES,
    scene_presets.SPINDRIFT_OT_quick_scene,
    *quick_guides.CLASSES,
    quick_boat.SPINDRIFT_OT_quick_boat,
    *quick_shores.CLASSES,
    *panels.CLASSES,
    *liquid_panels.CLASSES,
    *timing.CLASSES,
)
_MENUS = (quick_effects.draw_menu, quick_shores.draw_menu, quick_guides.draw_menu, scene_presets.draw_menu)

# None runs on a change of frame, where Python can crash a render.
_HANDLERS: list[tuple[str, Any]] = [
    (event, persistent(handler))
    for event, handler in (
        ("load_pre", lambda *_: baking.stop_all()),
        *((event, lambda *_: overrides.prepare_all()) for event in ("load_post", "save_pre")),
        ("load_post", lambda *_: store.after_load()),
        ("save_pre", lambda target, *_: saving.before_save(target)),
        ("save_post", lambda target, *_: saving.after_save(target)),
        ("save_post_fail", lambda *_: saving.restore_paths()),
        ("depsgraph_update_post", lambda _scene, depsgraph: store.after_update(depsgraph)),
        *((event, lambda *_: store.after_undo()) for event in ("undo_post", "redo_post")),
        *((event, lambda *_: status.forget()) for event in ("load_pre", "load_post", "undo_post", "redo_post")),
        ("depsgraph_update_post", lambda _scene, depsgraph: status.forget(depsgraph)),
        ("load_post", lambda *_: staleness.after_load()),
        ("save_post", lambda *_: staleness.after_save()),
    )
]


def register() -> None:
    for cls in _CLASSES:
        bpy.utils.register_class(cls)
    bpy.types.Object.spindrift = bpy.props.PointerProperty(
        type=properties.SpindriftObject, override={"LIBRARY_OVERRIDABLE"}
    )
    for menu in _MENUS:
        bpy.types.VIEW3D_MT_object_quick_effects.append(menu)
    for event, handler in _HANDLERS:
        getattr(bpy.app.handlers, event).append(handler)
    live.register()


def unregister() -> None:
    live.unregister()
    baking.stop_all()
    staleness.stop()
    doctor.stop()
    gas.forget()
    for event, handler in _HANDLERS:
        getattr(bpy.app.handlers, event).remove(handler)
    for menu in _MENUS:
        bpy.types.VIEW3D_MT_object_quick_effects.remove(menu)
    del bpy.types.Object.spindrift
    for cls in reversed(_CLASSES):
        bpy.utils.unregister_class(cls)

"""What live mode adds to Blender for as long as the add-on is enabled."""

import bpy

from ...live import running, tool
from ...live.view import viewport
from . import operators, panel, video

_CLASSES = (*operators.CLASSES, video.SPINDRIFT_OT_export_video, panel.SPINDRIFT_PT_live)


def register() -> None:
    for cls in _CLASSES:
        bpy.utils.register_class(cls)
    bpy.types.VIEW3D_MT_object_quick_effects.append(operators.draw_menu)
    tool.StirTool.draw_settings = staticmethod(panel.draw_tool_settings)
    viewport.register()


def unregister() -> None:
    running.shut_down()
    viewport.unregister()
    bpy.types.VIEW3D_MT_object_quick_effects.remove(operators.draw_menu)
    for cls in reversed(_CLASSES):
        bpy.utils.unregister_class(cls)

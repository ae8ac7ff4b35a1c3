"""The Stir tool, which is in the viewport's toolbar while live mode runs."""

from collections.abc import Iterator
from typing import Any

import bpy

_MODE = "OBJECT"
_USUAL = "builtin.select_box"

_former: dict[str, str] | None = None
"""While the tool is there, the one that each workspace had before."""


class StirTool(bpy.types.WorkSpaceTool):
    """ui/live/registration.py gives it the `draw_settings` of the viewport's header."""

    bl_space_type = "VIEW_3D"
    bl_context_mode = _MODE
    bl_idname = "spindrift.stir_tool"
    bl_label = "Stir"
    bl_description = "Drag to push the live fluid, and to add dye to gas"
    bl_icon = "brush.particle.comb"
    bl_cursor = "PAINT_CROSS"


def _keymap() -> tuple[Any, ...]:
    """A click paints a canvas. Anywhere else it still selects, so that objects can be moved through the fluid."""
    return (
        ("spindrift.stir", {"type": "LEFTMOUSE", "value": "PRESS"}, {"properties": [("canvas_only", True)]}),
        ("spindrift.stir", {"type": "LEFTMOUSE", "value": "CLICK_DRAG"}, {"properties": [("canvas_only", False)]}),
    )


def _viewports() -> Iterator[bpy.types.WorkSpace]:
    """Makes a viewport of each window the context in turn, and yields its workspace."""
    for window in bpy.context.window_manager.windows:
        for area in [area for area in window.screen.areas if area.type == "VIEW_3D"][:1]:
            with bpy.context.temp_override(window=window, area=area):
                if bpy.context.mode == _MODE:
                    yield window.workspace


def _active(workspace: bpy.types.WorkSpace) -> str:
    tool = workspace.tools.from_space_view3d_mode(_MODE)
    return tool.idname if tool else _USUAL


def take_up() -> None:
    global _former
    if bpy.app.background:
        return
    # Registering replaces the class's keymap with its name.
    StirTool.bl_keymap = _keymap()
    bpy.utils.register_tool(StirTool, separator=True)
    _former = {}
    for workspace in _viewports():
        _former.setdefault(workspace.name, _active(workspace))
        bpy.ops.wm.tool_set_by_id(name=StirTool.bl_idname)


def put_down() -> None:
    global _former
    if _former is None:
        return
    for workspace in _viewports():
        if _active(workspace) == StirTool.bl_idname:
            former = _former.get(workspace.name, _USUAL)
            bpy.ops.wm.tool_set_by_id(name=_USUAL if former == StirTool.bl_idname else former)
    _former = None
    bpy.utils.unregister_tool(StirTool)

"""The two draw handlers. With no fluid to draw they hold nothing on the GPU."""

from collections.abc import Hashable
from typing import Any

import bpy
from bpy.app.handlers import persistent

from ....solver.errors import InputError
from ...model import members
from .. import running
from . import overlay, passes, sources
from .gas import CanvasView
from .liquid import LiquidView
from .stage import Stage

_handles: list[Any] = []
_stages: dict[int, Stage] = {}
"""By the region's address."""
_views: dict[Hashable, sources.View | str | None] = {}
"""By the source's key: its view, or why it has none."""
_scene_version = 0


def _draw_fluids() -> None:
    context = bpy.context
    found = sources.in_sight(context)
    for key in _views.keys() - {source.key for source in found}:
        del _views[key]
    if not found:
        _stages.pop(context.region.as_pointer(), None)
        return
    for source in (source for source in found if source.key not in _views):
        try:
            _views[source.key] = source.make()
        except InputError as error:
            _views[source.key] = str(error)
    views, stage = [view for view in _views.values() if view and not isinstance(view, str)], _stage(context)
    scale = members.metres_per_unit(context.scene)
    floating = [view.floating for view in views if isinstance(view, LiquidView) and view.floating]
    for objects in floating:
        objects.draw(scale)
    stage.begin(
        context, (_scene_version, *floating), needs_depth=not all(isinstance(view, CanvasView) for view in views)
    )
    for view in views:
        view.draw(context, stage, scale)


def _stage(context: bpy.types.Context) -> Stage:
    if context.region.as_pointer() not in _stages:
        areas = [area for window in context.window_manager.windows for area in window.screen.areas]
        for closed in _stages.keys() - {region.as_pointer() for area in areas for region in area.regions}:
            del _stages[closed]
    return _stages.setdefault(context.region.as_pointer(), Stage())


def _draw_text() -> None:
    context, found = bpy.context, running.place()
    lines = overlay.warnings([view for view in _views.values() if isinstance(view, str)])
    if running.current and found and found[0] == context.scene:
        lines += overlay.live_lines(running.current, found[2])
    if lines and context.space_data.overlay.show_overlays:
        overlay.draw(context, lines)
    if stage := _stages.get(context.region.as_pointer()):
        stage.end(context)


@persistent
def _note_change(*_: Any) -> None:
    global _scene_version
    _scene_version += 1


_EVENTS = ("depsgraph_update_post", "undo_post", "redo_post", "load_post")


def register() -> None:
    for event in _EVENTS:
        getattr(bpy.app.handlers, event).append(_note_change)
    for draw, moment in ((_draw_fluids, "POST_VIEW"), (_draw_text, "POST_PIXEL")):
        _handles.append(bpy.types.SpaceView3D.draw_handler_add(draw, (), "WINDOW", moment))


def unregister() -> None:
    for event in _EVENTS:
        getattr(bpy.app.handlers, event).remove(_note_change)
    while _handles:
        bpy.types.SpaceView3D.draw_handler_remove(_handles.pop(), "WINDOW")
    _stages.clear()
    _views.clear()
    passes.forget_shaders()

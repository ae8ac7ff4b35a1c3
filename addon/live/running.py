"""Starting and ending live mode. All that it adds to Blender is taken away in `stop`, whatever the cause."""

from typing import Any

import bpy

from ...solver.errors import InputError, SpindriftError
from ..bakes import baking
from ..export import checks
from ..model import members
from . import link, tool
from .properties import is_canvas, shown_objects
from .session import Session

current: Session | None = None
"""Only one domain is live at a time: it takes the whole device."""

_hidden: set[int] = set()
_floating: set[int] = set()

Place = tuple[bpy.types.Scene, bpy.types.ViewLayer, bpy.types.Object]


def of(domain: bpy.types.Object | None) -> Session | None:
    return current if current and domain and current.uid == domain.session_uid else None


def place() -> Place | None:
    """The live domain with its scene and view layer, as long as all three are there and belong together."""
    scene = next((scene for scene in bpy.data.scenes if current and scene.session_uid == current.scene_uid), None)
    if not (current and scene and (view_layer := scene.view_layers.get(current.layer_name))):
        return None
    domain = view_layer.objects.get(current.name)
    if not of(domain):
        domain = next((obj for obj in view_layer.objects if of(obj)), None)
    if not (domain and domain.spindrift.role == "DOMAIN"):
        return None
    current.name = domain.name
    return scene, view_layer, domain


def start(scene: bpy.types.Scene, view_layer: bpy.types.ViewLayer, domain: bpy.types.Object) -> Session:
    global current
    stop()
    if domain.library:
        raise InputError(f"{members.label(domain)} is linked. Make it local to run it live")
    view_layer.update()
    if members.fluid(domain) != "gas" and not members.has_sea(domain):
        checks.require_emitter(domain, [path[-1] for path in members.paths(view_layer, domain)])
    baking.errors.pop(domain.session_uid, None)
    current = Session(scene, view_layer, domain)
    options = domain.spindrift.domain
    is_bare = not (current.watcher.has_emitter or options.gas.dissolve or options.live.is_property_set("look"))
    if is_bare and is_canvas(current.watcher.scene["domain"]):
        # With the default settings ink never fades, and would soon fill the canvas.
        options.live.look = "INK"
    for event, handler in _HANDLERS:
        getattr(bpy.app.handlers, event).append(handler)
    if not bpy.app.timers.is_registered(tick):
        bpy.app.timers.register(tick)
    _hide_doubles()
    tool.take_up()
    redraw(everything=True)
    return current


def stop(*, keeps_take: bool = True) -> None:
    global current
    if current is None:
        return
    if keeps_take:
        end_recording()
    _show_doubles()
    session, current = current, None
    session.link.close()
    for event, handler in _HANDLERS:
        getattr(bpy.app.handlers, event).remove(handler)
    tool.put_down()
    redraw(everything=True)


def shut_down() -> None:
    stop()
    link.end_all()
    if bpy.app.timers.is_registered(tick):
        bpy.app.timers.unregister(tick)


def end_recording() -> None:
    if current and (found := place()) and current.keep_take(found[2]):
        for window in bpy.context.window_manager.windows[:1]:
            with bpy.context.temp_override(window=window):
                bpy.ops.ed.undo_push(message="Record Strokes")
    redraw(everything=True)


def tick() -> float | None:
    """A timer, and not a modal operator, because Blender does not autosave while one of those runs."""
    if not (current and (found := place())) or current.uid in baking.runs:
        stop()
        return None
    # A render reads the scene from another thread, and an export has borrowed it.
    if bpy.app.is_job_running("RENDER") or not all(run.process for run in baking.runs.values()):
        return 0.25
    try:
        return _step(current, found)
    except Exception as error:
        baking.errors[found[2].session_uid] = f"Live mode has ended. {error}"
        stop()
        if not isinstance(error, SpindriftError):
            raise
    return None


def _step(session: Session, found: Place) -> float:
    options = found[2].spindrift.domain
    if options.device != session.device:
        session = start(*found)
    if session.step(*found):
        if session.watcher.floating != _floating:
            _show_doubles()
            _hide_doubles()
        redraw(everything=session.fluid is None or session.fluid.values["frame"] == 0)
    if session.take is not None and len(session.take) >= options.frame_end - options.frame_start:
        end_recording()
    return session.seconds_to_wait


def redraw(*, everything: bool) -> None:
    """The viewports' pictures, or also the panels and headers."""
    for window in bpy.context.window_manager.windows:
        for area in window.screen.areas:
            if everything and area.type in ("VIEW_3D", "PROPERTIES"):
                area.tag_redraw()
            elif area.type == "VIEW_3D":
                for region in area.regions:
                    if region.type == "WINDOW":
                        region.tag_redraw()


def _hide_doubles(*_: Any) -> None:
    """Hide what live mode draws anew: the bake, and floating objects."""
    if current and (found := place()):
        _, view_layer, domain = found
        _floating.update(current.watcher.floating)
        floating = [obj for obj in view_layer.objects if obj and obj.session_uid in _floating]
        for obj in (*shown_objects(domain, view_layer), *floating):
            if not obj.hide_get(view_layer=view_layer):
                obj.hide_set(True, view_layer=view_layer)
                _hidden.add(obj.session_uid)


def _show_doubles(*_: Any) -> None:
    for view_layer in (layer for scene in bpy.data.scenes for layer in scene.view_layers if _hidden):
        if current and (view_layer.id_data.session_uid, view_layer.name) == (current.scene_uid, current.layer_name):
            for obj in [obj for obj in view_layer.objects if obj and obj.session_uid in _hidden]:
                obj.hide_set(False, view_layer=view_layer)
    _hidden.clear()
    _floating.clear()


def _note_update(_scene: bpy.types.Scene, depsgraph: bpy.types.Depsgraph) -> None:
    if current:
        current.watcher.note(depsgraph)


def _abandon(*_: Any) -> None:
    stop(keeps_take=False)


_HANDLERS = (
    ("depsgraph_update_post", _note_update),
    *((event, _abandon) for event in ("undo_post", "redo_post", "load_pre")),
    ("save_pre", _show_doubles),
    *((event, _hide_doubles) for event in ("save_post", "save_post_fail")),
)

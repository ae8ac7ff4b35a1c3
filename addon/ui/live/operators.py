"""Live, Restart, Record, Clear Strokes, Stir, and the Quick Effect that adds a canvas."""

import math
from typing import Any, ClassVar

import bpy
import numpy as np
from bpy_extras import view3d_utils

from ....solver.apps.live import strokes
from ....solver.errors import SpindriftError
from ...live import running
from ...live.pointer import Ray, on_plane
from ...live.properties import LOOK_ITEMS, is_canvas
from ...model import members, recording
from ..operators import DomainOperator, target

_CANVAS_SIZE = (3.2, 1.8)
_CANVAS_RESOLUTION = 640


class _LiveOperator(DomainOperator):
    """Acts on the live domain, whichever object is active, unless that is another domain."""

    bl_options: ClassVar[set[Any]] = set()

    @staticmethod
    def session(context: bpy.types.Context) -> running.Session | None:
        # The tool's buttons name the live domain, and stand for it even while another is active.
        domain = getattr(context, "spindrift_live", None) or members.shown_domain(context.view_layer.objects.active)
        return running.of(domain) if domain else running.current

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return bool(cls.session(context)) or super().poll(context)

    def start(self, context: bpy.types.Context) -> running.Session | None:
        try:
            return running.start(context.scene, context.view_layer, target(context))
        except SpindriftError as error:
            self.fail(target(context), str(error))
        return None


class SPINDRIFT_OT_live(_LiveOperator):
    """Run the fluid in the viewport at a preview resolution, where it answers the mouse and every change. Or stop it"""

    bl_idname = "spindrift.live"
    bl_label = "Live"

    def execute(self, context: bpy.types.Context) -> set[Any]:
        if self.session(context):
            running.stop()
        elif not self.start(context):
            return {"CANCELLED"}
        return {"FINISHED"}


class SPINDRIFT_OT_live_record(_LiveOperator):
    """Restart the fluid and keep the strokes, up to the domain's last frame, for bakes to replay. Or stop recording"""

    bl_idname = "spindrift.live_record"
    bl_label = "Record"

    def execute(self, context: bpy.types.Context) -> set[Any]:
        if not (session := self.session(context) or self.start(context)):
            return {"CANCELLED"}
        if session.take is None:
            session.record()
            running.redraw(everything=True)
        else:
            running.end_recording()
        return {"FINISHED"}


class SPINDRIFT_OT_live_restart(bpy.types.Operator):
    """Start the live fluid again from time zero. Fills fill again, and recorded strokes are replayed"""

    bl_idname = "spindrift.live_restart"
    bl_label = "Restart"

    @classmethod
    def poll(cls, _context: bpy.types.Context) -> bool:
        return running.current is not None

    def execute(self, _context: bpy.types.Context) -> set[Any]:
        if running.current:
            running.current.restart()
        return {"FINISHED"}


class SPINDRIFT_OT_clear_strokes(DomainOperator):
    """Remove the strokes that the domain has recorded"""

    bl_idname = "spindrift.clear_strokes"
    bl_label = "Clear Strokes"

    @classmethod
    def obstacle(cls, domain: bpy.types.Object) -> str:
        return "" if recording.has_strokes(domain) else f"{members.label(domain)} has no recorded strokes"

    def execute(self, context: bpy.types.Context) -> set[Any]:
        recording.store(target(context), strokes.as_rows(), 0)
        if session := running.of(target(context)):
            session.restart()
        return {"FINISHED"}


class SPINDRIFT_OT_stir(bpy.types.Operator):
    """Push the live fluid along with the mouse"""

    bl_idname = "spindrift.stir"
    bl_label = "Stir"
    bl_options: ClassVar[set[Any]] = {"INTERNAL", "BLOCKING"}
    __annotations__ = {"canvas_only": bpy.props.BoolProperty(options={"HIDDEN", "SKIP_SAVE"})}

    _session: running.Session

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        session = running.current
        return bool(session and context.region_data and context.scene.session_uid == session.scene_uid)

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[Any]:
        assert running.current, "poll() has found it"
        self._session, ray = running.current, _ray(context, event)
        if self.properties.canvas_only and not _is_on_canvas(ray, self._session.watcher.scene["domain"]):
            return {"PASS_THROUGH"}
        self._session.pointer.press(ray)
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> set[Any]:
        is_over = event.type in ("LEFTMOUSE", "RIGHTMOUSE", "ESC", "WINDOW_DEACTIVATE")
        if is_over or running.current is not self._session or not context.region_data:
            self.cancel(context)
            return {"FINISHED"}
        if event.type in ("MOUSEMOVE", "INBETWEEN_MOUSEMOVE"):
            self._session.pointer.move(_ray(context, event))
        return {"RUNNING_MODAL"}

    def cancel(self, _context: bpy.types.Context) -> None:
        self._session.pointer.release()


def _ray(context: bpy.types.Context, event: bpy.types.Event) -> Ray:
    region, view, scale = context.region, context.region_data, members.metres_per_unit(context.scene)
    mouse = event.mouse_x - region.x, event.mouse_y - region.y
    origin = np.array(view3d_utils.region_2d_to_origin_3d(region, view, mouse)) * scale
    direction = np.array(view3d_utils.region_2d_to_vector_3d(region, view, mouse))
    return Ray(origin, direction, -np.array(view.view_matrix[2][:3]))


def _is_on_canvas(ray: Ray, domain: dict[str, Any]) -> bool:
    return is_canvas(domain) and bool(len(on_plane([ray], domain, np.zeros(3), 0.0)))


class SPINDRIFT_OT_quick_canvas(bpy.types.Operator):
    """Add an upright canvas, on which the mouse paints swirling ink"""

    bl_idname = "spindrift.quick_canvas"
    bl_label = "Spindrift Ink Canvas"
    bl_options: ClassVar[set[Any]] = {"UNDO"}
    __annotations__ = {"look": bpy.props.EnumProperty(name="Look", items=LOOK_ITEMS)}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return context.mode == "OBJECT"

    def execute(self, context: bpy.types.Context) -> set[Any]:
        bpy.ops.mesh.primitive_plane_add(size=1.0, rotation=(math.pi / 2, 0, 0))
        canvas = context.view_layer.objects.active
        canvas.name, canvas.scale.xy = "Canvas", np.divide(_CANVAS_SIZE, members.metres_per_unit(context.scene))
        canvas.spindrift.role = "DOMAIN"
        context.view_layer.update()
        options = canvas.spindrift.domain
        options.solver, options.resolution, options.live.look = "GAS", _CANVAS_RESOLUTION, self.properties.look
        return {"FINISHED"}

    def invoke(self, context: bpy.types.Context, _event: bpy.types.Event) -> set[Any]:
        self.execute(context)
        bpy.ops.spindrift.live()
        return {"FINISHED"}


def draw_menu(menu: bpy.types.Menu, _context: bpy.types.Context) -> None:
    menu.layout.operator_context = "INVOKE_DEFAULT"
    menu.layout.operator(SPINDRIFT_OT_quick_canvas.bl_idname)


CLASSES = (
    SPINDRIFT_OT_live,
    SPINDRIFT_OT_live_record,
    SPINDRIFT_OT_live_restart,
    SPINDRIFT_OT_clear_strokes,
    SPINDRIFT_OT_stir,
    SPINDRIFT_OT_quick_canvas,
)

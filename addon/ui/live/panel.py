"""The Live panel under a domain, and the Stir tool's settings in the viewport's header."""

from typing import Any, ClassVar

import bpy

from ...bakes import baking, status
from ...live import running
from ...model import members, recording


def _buttons(layout: Any, domain: bpy.types.Object) -> None:
    session = running.of(domain)
    is_recording = bool(session and session.take is not None)
    text, icon = ("Stop", "SNAP_FACE") if session else ("Live", "PLAY")
    layout.operator("spindrift.live", text=text, icon=icon, depress=bool(session))
    layout.operator("spindrift.live_record", icon="RECORD_ON" if is_recording else "REC", depress=is_recording)
    if session:
        layout.operator("spindrift.live_restart", text="", icon="FILE_REFRESH")


def _brush(layout: Any, domain: bpy.types.Object) -> None:
    live = domain.spindrift.domain.live
    layout.prop(live, "radius")
    layout.prop(live, "strength")
    if members.fluid(domain) == "gas":
        row = layout.row(align=True, heading="Own Colour")
        row.prop(live, "use_own_color", text="")
        swatch = row.row(align=True)
        swatch.active = live.use_own_color
        swatch.prop(live, "color", text="")


def draw_tool_settings(_context: bpy.types.Context, layout: Any, _tool: Any) -> None:
    if found := running.place():
        layout.context_pointer_set("spindrift_live", found[2])
        _buttons(layout.row(align=True), found[2])
        _brush(layout, found[2])


class SPINDRIFT_PT_live(bpy.types.Panel):
    bl_label = "Live"
    bl_space_type = "PROPERTIES"
    bl_region_type = "WINDOW"
    bl_context = "physics"
    bl_parent_id = "SPINDRIFT_PT_object"
    bl_options: ClassVar[set[Any]] = set()

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        domain = members.shown_domain(context.object)
        return domain is not None and domain.session_uid not in baking.runs

    def draw(self, context: bpy.types.Context) -> None:
        if not (domain := members.shown_domain(context.object)):
            return
        layout, live = self.layout, domain.spindrift.domain.live
        is_canvas = status.survey(context, domain).flat_axis is not None
        layout.use_property_split, layout.use_property_decorate = True, False
        row = layout.row(align=True)
        row.scale_y = 1.4
        _buttons(row, domain)
        column = layout.column()
        if is_canvas:
            column.prop(live, "look")
            column.prop(live, "use_auto_splats")
        _brush(column, domain)
        column.prop(live, "use_auto_resolution")
        if not live.use_auto_resolution:
            column.prop(live, "resolution", text="Resolution")
        if recording.has_strokes(domain):
            row = layout.row()
            row.label(text=f"Strokes recorded over {live.recorded_frames} frames", icon="GREASEPENCIL", translate=False)
            row.operator("spindrift.clear_strokes", text="", icon="X")
        if is_canvas:
            layout.operator("spindrift.export_video", icon="FILE_MOVIE")
        elif members.fluid(domain) == "liquid" and (domain.spindrift.domain.bake_directory or live.show_baked):
            layout.prop(live, "show_baked")

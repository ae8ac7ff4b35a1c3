"""The Time panel, and its buttons: the start of a shot, retiming and loops."""

from typing import Any

import bpy

from ...solver.errors import SpindriftError
from ..bakes import retiming, revisions, store
from .operators import DomainOperator, Starting, problem, target
from .panels import DomainPanel


class _Retiming(Starting):
    @classmethod
    def obstacle(cls, domain: bpy.types.Object) -> str:
        return super().obstacle(domain) or problem(retiming.source_of, domain)


class SPINDRIFT_OT_retime(_Retiming):
    """Make a new bake that plays the simulated one at this Speed. Nothing is simulated, and the original is kept"""

    bl_idname = "spindrift.retime"
    bl_label = "Retime"

    def start(self, context: bpy.types.Context, domain: bpy.types.Object) -> None:
        retiming.retime(context.scene, context.view_layer, domain)


class SPINDRIFT_OT_loop(_Retiming):
    """Make a new bake that repeats the end of the simulated one with no joint, up to the scene's last frame"""

    bl_idname = "spindrift.loop"
    bl_label = "Make Loop"

    def start(self, context: bpy.types.Context, domain: bpy.types.Object) -> None:
        retiming.loop(context.scene, domain)


class SPINDRIFT_OT_show_original(_Retiming):
    """Go back to the bake as it was simulated"""

    bl_idname = "spindrift.show_original"
    bl_label = "Show Original"

    @classmethod
    def obstacle(cls, domain: bpy.types.Object) -> str:
        if not (original := retiming.original_of(domain, or_coarse=True)):
            return super().obstacle(domain) or "This bake has not been retimed"
        return super().obstacle(domain) or f"The original is missing from {original}" * (
            not store.finished_frames(original)
        )

    def start(self, _context: bpy.types.Context, domain: bpy.types.Object) -> None:
        store.show(domain, retiming.original_of(domain, or_coarse=True))


class SPINDRIFT_OT_keep_as_start(DomainOperator):
    """Let the next bake begin with the fluid as it is at the checkpoint nearest to this frame"""

    bl_idname = "spindrift.keep_as_start"
    bl_label = "Start from Here"

    @classmethod
    def obstacle(cls, domain: bpy.types.Object) -> str:
        return super().obstacle(domain) or problem(revisions.checkpoints, domain)

    def execute(self, context: bpy.types.Context) -> set[Any]:
        try:
            retiming.keep_as_start(context.scene, domain := target(context))
        except SpindriftError as error:
            return self.fail(target(context), str(error))
        self.report({"INFO"}, f"The next bake starts from frame {domain.spindrift.domain.start_at} of this one")
        return {"FINISHED"}


class SPINDRIFT_PT_time(DomainPanel):
    bl_label = "Time"

    def draw_options(self, layout: Any, options: Any) -> None:
        layout.prop(options, "seed")
        layout.prop(options, "preroll")
        layout.prop(options, "start_from")
        if options.start_from:
            layout.prop(options, "start_at")
        if not store.current(options.id_data):
            return
        layout.operator("spindrift.keep_as_start")
        for names, operator in (
            (("retime_speed", "retime_start", "retime_offset"), "retime"),
            (("loop_length", "loop_overlap"), "loop"),
        ):
            layout.separator()
            for name in names:
                layout.prop(options, name)
            layout.operator(f"spindrift.{operator}")
        if retiming.original_of(options.id_data):
            layout.separator()
            layout.operator("spindrift.show_original", icon="LOOP_BACK")


CLASSES = (
    SPINDRIFT_OT_retime,
    SPINDRIFT_OT_loop,
    SPINDRIFT_OT_show_original,
    SPINDRIFT_OT_keep_as_start,
    SPINDRIFT_PT_time,
)

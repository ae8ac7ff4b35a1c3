"""The panels in the Physics tab."""

import time
from collections.abc import Collection
from typing import Any, ClassVar

import bpy

from ...solver.cache.folder import DeviceSpan
from ...solver.errors import InputError
from ...solver.scene import limits, schema, settings
from ...solver.scene.liquids import OF_DRINKS, OF_HEAT
from ..bakes import baking, old_bakes, retiming, revisions, status, store
from ..export.flow import Flow
from ..model import members
from ..model.tables import choices, exposed, is_table
from ..playback import result
from . import idle
from .wording import message


def format_length(metres: float) -> str:
    scale, unit = (1, "m") if metres >= 1 else (100, "cm") if metres >= 0.01 else (1000, "mm")
    return f"{metres * scale:.3g} {unit}"


def format_duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(1, round(seconds))} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min"


def _captioned(layout: Any, name: str, share: float = 0.4) -> Any:
    """The right side of a row that is laid out like a property's."""
    split = layout.split(factor=share)
    caption = split.row()
    caption.alignment = "RIGHT"
    caption.label(text=name)
    return split.row(align=True)


def _fact(layout: Any, name: str, value: str) -> None:
    _captioned(layout, name).label(text=value, translate=False)


def _settings(
    layout: Any, group: Any, table: Any, *kinds: str, advanced: bool = False, idle: Collection[str] = ()
) -> None:
    """`idle` are the settings that would do nothing as things are."""
    for setting in exposed(table, *kinds):
        if schema.about(setting).advanced == advanced and setting.name not in idle and not is_table(setting):
            if setting.name == "weight" and table is settings.Emitter:
                layout.prop_search(group, "weight", group.id_data, "vertex_groups", results_are_suggestions=True)
            else:
                layout.prop(group, setting.name)


def _flat_axis(context: bpy.types.Context, domain: bpy.types.Object) -> int | None:
    """The scene is not looked at while an export has borrowed it."""
    return None if _is_exporting(domain) else status.survey(context, domain).flat_axis


def _is_exporting(domain: bpy.types.Object) -> bool:
    run = baking.runs.get(domain.session_uid)
    return bool(run and not run.process)


class Panel(bpy.types.Panel):
    bl_space_type = "PROPERTIES"
    bl_region_type = "WINDOW"
    bl_context = "physics"


class SPINDRIFT_PT_object(Panel):
    bl_label = "Spindrift"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return bool(
            context.object
            and context.object.type not in ("CAMERA", "LIGHT", "LIGHT_PROBE", "SPEAKER", "ARMATURE", "LATTICE")
        )

    def draw(self, context: bpy.types.Context) -> None:
        layout, obj = self.layout, context.object
        layout.use_property_split = True
        domain = members.shown_domain(obj)
        if domain and domain != obj:
            message(context, layout, f"The result of domain '{domain.name}'", "MOD_FLUID")
        else:
            layout.prop(obj.spindrift, "role")
        if domain:
            _draw_domain(context, layout, domain)
        elif obj.spindrift.role in members.TABLES:
            table, fluids = members.TABLES[obj.spindrift.role], status.fluids(context, obj)
            _settings(layout.column(), members.role_settings(obj), table, *fluids, idle=idle.of_role(obj))
            if obj.spindrift.role == "EMITTER" and obj.spindrift.emitter.mode == "INFLOW" and "liquid" in fluids:
                _draw_flow(layout, status.flow(context, obj))
        if obj.field and obj.field.type != "NONE":
            layout.prop(obj.spindrift, "inside")


def _draw_flow(layout: Any, flow: Flow) -> None:
    if flow.litres:
        litres = f"{flow.litres:,.0f}" if flow.litres >= 100 else f"{flow.litres:.3g}"
        _fact(layout, "Pours", f"{litres} L/s at {flow.speed:.2g} m/s")


class SPINDRIFT_PT_emitter(Panel):
    bl_label = "Advanced"
    bl_parent_id = "SPINDRIFT_PT_object"
    bl_options: ClassVar[set[Any]] = {"DEFAULT_CLOSED"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        obj = context.object
        if obj.spindrift.role != "EMITTER":
            return False
        return "gas" in status.fluids(context, obj) or not {"hue_range", "color_attribute"} <= idle.of_role(obj)

    def draw(self, context: bpy.types.Context) -> None:
        self.layout.use_property_split = True
        obj, column = context.object, self.layout.column()
        fluids = status.fluids(context, obj)
        _settings(column, obj.spindrift.emitter, settings.Emitter, *fluids, advanced=True, idle=idle.of_role(obj))


def _draw_domain(context: bpy.types.Context, layout: Any, domain: bpy.types.Object) -> None:
    options, run = domain.spindrift.domain, baking.runs.get(domain.session_uid)
    survey = None if _is_exporting(domain) else status.survey(context, domain)
    column = layout.column()
    column.enabled = not run
    column.prop(options, "solver")
    menu = _captioned(column, "Preset")
    if members.fluid(domain) == "gas":
        menu.popover("SPINDRIFT_PT_presets", text=options.preset_label or "Choose", translate=False)
    else:
        menu.popover("SPINDRIFT_PT_liquids", text=options.liquid_label or "Choose")
    row = column.row(align=True)
    row.prop(options, "cell_size" if options.cell_size else "resolution")
    row.prop(options, "use_cell_size", text="", icon="FIXED_SIZE")
    if survey and (estimate := survey.estimate):
        facts = column.column(align=True)
        if options.cell_size:
            _fact(facts, "Resolution", f"{max(estimate.cells):,}")
        else:
            _fact(facts, "Cell Size", format_length(estimate.cell_size))
        if survey.flat_axis is not None:
            sides = (count for axis, count in enumerate(estimate.cells) if axis != survey.flat_axis)
            _fact(
                facts,
                "Image",
                " × ".join(str(count * limits.gas_detail(options.gas.detail, flat=True)) for count in sides),
            )
        _fact(facts, "Memory", f"about {limits.format_bytes(estimate.memory)}")
        _fact(facts, "Disk", f"about {limits.format_bytes(estimate.disk)}")
    column.prop(options, "use_scene_frames")
    frames = column.column(align=True)
    frames.prop(options, "frame_start")
    frames.prop(options, "frame_end")
    column.prop(options, "time_scale")
    column.prop(options, "cache_directory")
    layout.separator()
    if run:
        _draw_run(context, layout, run)
    else:
        _draw_bake(context, layout, domain)


def _draw_run(context: bpy.types.Context, layout: Any, run: baking.Run) -> None:
    done = len(run.record.frames) if run.record else 0
    if not run.process:
        layout.progress(factor=run.exported, text="Reading the scene (Esc cancels)")
        return
    text = f"{done} of {run.frame_count} frames" if done else "Starting the solver"
    if run.process.is_stopping:
        text = "Stopping"
    elif run.seconds_left is not None:
        text += f", {format_duration(run.seconds_left)} left"
    column = layout.column()
    column.scale_y = 1.4
    column.progress(factor=done / run.frame_count, text=text)
    column.operator("spindrift.cancel", icon="CANCEL")
    if trial := run.process.trial():
        message(context, layout, trial, "TIME")
    if run.record:
        _draw_devices(context, layout, status.device_spans(run.folder.path), run.record.device)
        for warning in run.record.warnings:
            message(context, layout, warning, "ERROR")


def _draw_devices(context: bpy.types.Context, layout: Any, spans: list[DeviceSpan], running: str) -> None:
    for span in spans:
        if span.reason:
            message(context, layout, span.reason, "ERROR")
        if span is not spans[-1] or span.device != running:
            message(context, layout, f"Baked frames {span.first} to {span.last} on {span.device}", "CHECKMARK")
    if running:
        message(context, layout, f"Running on {running}", "MEMORY")


class SPINDRIFT_MT_checkpoints(bpy.types.Menu):
    """Keep the bake up to a checkpoint, and simulate the frames after it again, with the scene as it is now"""

    bl_label = "Continue"

    def draw(self, context: bpy.types.Context) -> None:
        self.layout.operator_context = "INVOKE_DEFAULT"
        domain = members.active_domain(context)
        for frame in _checkpoints(domain) if domain else ():
            self.layout.operator("spindrift.continue_from", text=f"From Frame {frame}").frame = frame


def _checkpoints(domain: bpy.types.Object) -> list[int]:
    """Those that leave something to simulate."""
    try:
        return [frame for frame in revisions.checkpoints(domain) if frame < domain.spindrift.domain.frame_end]
    except InputError:
        return []


def _draw_revisions(layout: Any, domain: bpy.types.Object) -> None:
    """A button that cannot act says why in its tooltip."""
    row = layout.row(align=True)
    if members.fluid(domain) == "liquid":
        row.operator("spindrift.rebuild")
    else:
        row.operator("spindrift.upres")
    row.operator("spindrift.extend")
    menu = row.row(align=True)
    menu.enabled = bool(_checkpoints(domain))
    menu.menu("SPINDRIFT_MT_checkpoints")
    if retiming.original_of(domain, or_coarse=True) and not retiming.original_of(domain):
        layout.operator("spindrift.show_original", icon="LOOP_BACK")


def _what_changed(domain: bpy.types.Object, bake: status.BakeStatus) -> str:
    if bake.changes == {"finish"} and bpy.ops.spindrift.rebuild.poll():
        return "The surface or whitewater settings have changed. Rebuild applies them"
    if bake.changes == {"last_frame"} and bpy.ops.spindrift.extend.poll():
        return f"Extend bakes on to frame {domain.spindrift.domain.frame_end}"
    return "The scene has changed since the bake"


def _draw_bake(context: bpy.types.Context, layout: Any, domain: bpy.types.Object) -> None:
    survey, bake = status.survey(context, domain), status.of_bake(context, domain, wait=False)
    row = layout.row(align=True)
    row.scale_y = 1.4
    row.operator("spindrift.bake", icon="PHYSICS")
    if baking.resumable(domain):
        row.operator("spindrift.resume", icon="PLAY")
    if store.current(domain):
        row.operator("spindrift.free", text="Free" if baking.resumable(domain) else "Free Bake", icon="TRASH")
    if bake.record:
        _draw_revisions(layout, domain)

    if bake.record and (frames := bake.record.frames):
        if bake.record.state != "done":
            message(context, layout, "Unfinished", "PAUSE")
        _draw_devices(context, layout, bake.spans or [DeviceSpan(frames[0], frames[-1], bake.record.device, "")], "")
    if bake.is_outdated:
        message(context, layout, _what_changed(domain, bake), "FILE_REFRESH")
    errors = dict.fromkeys(filter(None, (*survey.errors, status.error(domain, bake))))
    for error in errors:
        message(context, layout, error, "CANCEL", alert=True)
    for warning in dict.fromkeys((*survey.warnings, *bake.warnings)):
        if warning not in errors:
            message(context, layout, warning, "ERROR")
    if bake.record and bpy.data.use_autopack:
        message(context, layout, "Blender cannot pack a bake into the file. Use Output > Pack for Farm", "INFO")
    if lost := store.out_of_sight(domain):
        is_current = lost == store.current(domain)
        cause = "The result object was deleted" if is_current else "A bake was made after this file was last saved"
        message(context, layout, cause, "INFO")
        layout.operator("spindrift.recover", icon="RECOVER_LAST")
    if not bpy.data.filepath and store.is_relative(domain):
        message(context, layout, "Bakes move to the cache folder when you save this file", "INFO")


class DomainPanel(Panel):
    bl_order = 1  # after Live
    bl_parent_id = "SPINDRIFT_PT_object"
    bl_options: ClassVar[set[Any]] = {"DEFAULT_CLOSED"}
    fluids: ClassVar[tuple[str, ...]] = ("liquid", "gas")

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        domain = members.shown_domain(context.object)
        return domain is not None and members.fluid(domain) in cls.fluids

    def draw(self, context: bpy.types.Context) -> None:
        if domain := members.shown_domain(context.object):
            self.layout.use_property_split = True
            self.layout.enabled = domain.session_uid not in baking.runs
            self.draw_options(self.layout.column(), domain.spindrift.domain)

    def draw_options(self, layout: Any, options: Any) -> None:
        raise NotImplementedError


class SPINDRIFT_PT_liquid(DomainPanel):
    bl_label = "Liquid"
    bl_options: ClassVar[set[Any]] = set()
    fluids = ("liquid",)

    def draw_options(self, layout: Any, options: Any) -> None:
        _liquid_settings(layout, options.id_data, advanced=False)


def _liquid_settings(layout: Any, domain: bpy.types.Object, advanced: bool) -> None:
    unused = idle.of_liquid(domain, None if _is_exporting(domain) else status.survey(bpy.context, domain))
    liquid = domain.spindrift.domain.liquid
    _settings(
        layout, liquid, settings.Liquid, *members.kinds(domain), advanced=advanced, idle={*unused, *OF_HEAT, *OF_DRINKS}
    )


class SPINDRIFT_PT_sea(DomainPanel):
    bl_label = "Sea"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        domain = members.shown_domain(context.object)
        return domain is not None and domain.spindrift.domain.solver == "FLIP"

    def draw_header(self, context: bpy.types.Context) -> None:
        if domain := members.shown_domain(context.object):
            self.layout.enabled = domain.session_uid not in baking.runs
            self.layout.prop(domain.spindrift.domain, "use_sea", text="")

    def draw_options(self, layout: Any, options: Any) -> None:
        layout.active = options.use_sea
        for advanced in (False, True):
            _settings(layout, options.sea, settings.Sea, advanced=advanced, idle=idle.of_sea(options.id_data))
            layout.separator()


class SPINDRIFT_PT_output(DomainPanel):
    bl_label = "Output"

    def draw(self, context: bpy.types.Context) -> None:
        """What is shown can be changed during a bake, and what is saved cannot."""
        if not (domain := members.shown_domain(context.object)):
            return
        options, self.layout.use_property_split = domain.spindrift.domain, True
        if members.fluid(domain) == "liquid":
            _draw_display(context, self.layout.column(), domain)
        column = self.layout.column()
        column.enabled = domain.session_uid not in baking.runs
        unused = idle.of_output(domain, is_flat=_flat_axis(context, domain) is not None)
        _settings(column, options.output, settings.Output, *members.kinds(domain), idle=unused)
        column.separator()
        row = column.row(align=True)
        row.operator("spindrift.export_job", icon="EXPORT")
        row.operator("spindrift.attach", icon="IMPORT")
        if folder := options.bake_directory:
            if members.fluid(domain) == "gas":
                column.operator("spindrift.flipbook", icon="RENDERLAYERS")
            column.operator("spindrift.pack_for_farm", icon="PACKAGE")
            self.layout.operator("wm.path_open", text="Open Bake Folder", icon="FILE_FOLDER").filepath = folder


def _draw_display(context: bpy.types.Context, layout: Any, domain: bpy.types.Object) -> None:
    """With a bake the choice is among what it holds, and before that among what it will."""
    options, bake = domain.spindrift.domain, store.current(domain)
    if bake and (record := store.read_record(bake)):
        saved = result.saved_parts(bake, record)
    else:
        saved = {name for name, is_on in members.domain_tables(domain)["output"].items() if is_on}
    if "surface" in saved:
        layout.row().prop(options, "display", expand=True)
        if options.display == "PARTICLES" and "particles" not in saved:
            message(context, layout, "To show particles, bake with Save Particles", "INFO")
        if options.display == "SURFACE" and "viewport" in saved:
            layout.prop(options, "use_light_mesh")
    if "boundary" in saved:
        layout.prop(options, "show_boundary")
    layout.separator()


class SPINDRIFT_PT_gas(DomainPanel):
    bl_label = "Gas"
    bl_options: ClassVar[set[Any]] = set()
    fluids = ("gas",)

    def draw_options(self, layout: Any, options: Any) -> None:
        _settings(layout, options.gas, settings.Gas, idle=idle.of_gas(options.id_data))


class SPINDRIFT_PT_tracers(DomainPanel):
    bl_label = "Tracers"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        domain = members.shown_domain(context.object)
        return domain is not None and _flat_axis(context, domain) is None

    def draw_options(self, layout: Any, options: Any) -> None:
        unused = idle.of_tracers(options.id_data)
        _settings(layout, options.tracers, settings.Tracers, *members.kinds(options.id_data), idle=unused)
        if not unused:
            layout.prop(options, "tracer_look")


class SPINDRIFT_PT_walls(DomainPanel):
    bl_label = "Walls"

    def draw_options(self, layout: Any, options: Any) -> None:
        fluid, flat = members.fluid(options.id_data), _flat_axis(bpy.context, options.id_data)
        layout.use_property_split = False
        for wall in exposed(settings.Walls):
            if "xyz".index(wall.name[0]) != flat:
                row = _captioned(layout, schema.about(wall).label, share=0.12)
                for choice in choices(wall):
                    if choice.only in ("", fluid):
                        row.prop_enum(options.walls, wall.name, choice.value.upper())


class SPINDRIFT_PT_advanced(DomainPanel):
    bl_label = "Advanced"

    def draw_options(self, layout: Any, options: Any) -> None:
        if options.solver == "GAS":
            _settings(layout, options.gas, settings.Gas, advanced=True, idle=idle.of_gas(options.id_data))
        else:
            _liquid_settings(layout, options.id_data, advanced=True)
        if options.solver == "SPH":
            layout.separator()
            _settings(layout, options.sph, settings.Sph, advanced=True, idle=idle.of_sph(options.id_data))
        layout.separator()
        layout.prop(options, "device")
        layout.prop(options, "collection")
        layout.prop(options, "follow")
        layout.prop(options, "use_scene_gravity")
        if not options.use_scene_gravity:
            layout.prop(options, "gravity")


class SPINDRIFT_PT_old_bakes(DomainPanel):
    bl_label = "Old Bakes"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return super().poll(context) and bool(old_bakes.lately())

    def draw_header_preset(self, _context: bpy.types.Context) -> None:
        self.layout.label(text=limits.format_bytes(sum(bake.size for bake in old_bakes.lately())), translate=False)

    def draw(self, context: bpy.types.Context) -> None:
        for bake in old_bakes.lately():
            column = self.layout.box().column(align=True)
            row = column.row()
            row.label(text=bake.name, translate=False)
            row.operator("spindrift.delete_bake", text="", icon="TRASH", emboss=False).name = bake.directory
            made = time.strftime("%d %b %Y, %H:%M", time.localtime(bake.created))
            column.label(text=f"{limits.format_bytes(bake.size)}, {made}", icon="DISK_DRIVE", translate=False)
            if bake.shown_by:
                message(context, column, f"May be shown by {', '.join(bake.shown_by)}", "ERROR")
            else:
                message(context, column, "A copy of a file may still show it", "FILE_BLEND")


CLASSES = (
    SPINDRIFT_MT_checkpoints,
    SPINDRIFT_PT_object,
    SPINDRIFT_PT_emitter,
    SPINDRIFT_PT_liquid,
    SPINDRIFT_PT_sea,
    SPINDRIFT_PT_gas,
    SPINDRIFT_PT_tracers,
    SPINDRIFT_PT_walls,
    SPINDRIFT_PT_output,
    SPINDRIFT_PT_advanced,
    SPINDRIFT_PT_old_bakes,
)

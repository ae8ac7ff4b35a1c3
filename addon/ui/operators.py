"""The buttons that bake, and that handle bakes. From a script they return when they are done, and raise errors."""

import time
from collections.abc import Callable, Generator
from pathlib import Path
from typing import Any, ClassVar

import bpy

from ...solver.cache.files import is_litter
from ...solver.errors import InputError, SpindriftError
from ..bakes import baking, old_bakes, revisions, status, store
from ..bakes.farm import packing
from ..common import compat
from ..live import running
from ..model import members

_SLICE_SECONDS = 0.1
# Other input waits during an export, since an edit would change the scene halfway through it.
_LOOKING_AROUND = ("MOUSEMOVE", "MIDDLEMOUSE", "WHEEL", "TRACKPAD", "NDOF", "TIMER", "WINDOW")


def target(context: bpy.types.Context) -> bpy.types.Object:
    domain = members.active_domain(context)
    assert domain, "poll() has found one"
    return domain


class DomainOperator(bpy.types.Operator):
    bl_options: ClassVar[set[Any]] = {"UNDO"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        domain = members.active_domain(context)
        obstacle = cls.obstacle(domain) if domain else "Make a Spindrift domain the active object"
        if obstacle:
            cls.poll_message_set(obstacle)
        return not obstacle

    @classmethod
    def obstacle(cls, domain: bpy.types.Object) -> str:
        """Why the operator cannot run on this domain, if it cannot."""
        return f"{members.label(domain)} is baking" if domain.session_uid in baking.runs else ""

    def fail(self, domain: bpy.types.Object, message: str) -> set[Any]:
        baking.errors[domain.session_uid] = message
        baking.redraw()
        self.report({"ERROR"}, message)
        return {"CANCELLED"}

    def wait(self, context: bpy.types.Context, domain: bpy.types.Object) -> set[Any]:
        # Live mode's own timer does not run meanwhile.
        if running.of(domain):
            running.stop()
        baking.wait(domain.session_uid)
        if error := baking.errors.get(domain.session_uid):
            return self.fail(domain, error)
        bake = status.of_bake(context, domain, wait=False)
        changes = [
            f"{span.reason}. {span.device} took over at frame {span.first}" for span in bake.spans if span.reason
        ]
        for warning in (*changes, *bake.warnings):
            self.report({"WARNING"}, warning)
        return {"FINISHED"}


def problem(check: Callable[..., Any], *arguments: Any) -> str:
    try:
        check(*arguments)
    except InputError as error:
        return str(error)
    return ""


class Starting(DomainOperator):
    """Starts a solver on a job that has been exported before."""

    def start(self, context: bpy.types.Context, domain: bpy.types.Object) -> None:
        raise NotImplementedError

    def invoke(self, context: bpy.types.Context, _event: bpy.types.Event | None) -> set[Any]:
        domain = target(context)
        try:
            self.start(context, domain)
        except SpindriftError as error:
            return self.fail(domain, str(error))
        return {"FINISHED"}

    def execute(self, context: bpy.types.Context) -> set[Any]:
        outcome = self.invoke(context, None)
        return self.wait(context, target(context)) if outcome == {"FINISHED"} else outcome


class _Exporting(DomainOperator):
    """Reads the scene: from a button in slices, so that Blender stays alive, and from a script at once."""

    _domain: bpy.types.Object
    _export: Generator[None, None, None]
    _timer: bpy.types.Timer

    def steps(self, context: bpy.types.Context, domain: bpy.types.Object) -> Generator[None, None, None]:
        raise NotImplementedError

    def execute(self, context: bpy.types.Context) -> set[Any]:
        domain = target(context)
        try:
            for _ in self.steps(context, domain):
                pass
        except SpindriftError as error:
            return self.fail(domain, str(error))
        return self.wait(context, domain) if domain.session_uid in baking.runs else {"FINISHED"}

    def invoke(self, context: bpy.types.Context, _event: bpy.types.Event) -> set[Any]:
        if context.screen.is_animation_playing:
            bpy.ops.screen.animation_cancel(restore_frame=False)
        self._domain = target(context)
        self._export = self.steps(context, self._domain)
        self._timer = context.window_manager.event_timer_add(0.01, window=context.window)
        context.window_manager.modal_handler_add(self)
        context.workspace.status_text_set("Spindrift is reading the scene. Esc cancels")
        return {"RUNNING_MODAL"}

    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> set[Any]:
        if event.type not in ("TIMER", "ESC"):
            return {"PASS_THROUGH"} if event.type.startswith(_LOOKING_AROUND) else {"RUNNING_MODAL"}
        outcome = {"CANCELLED"}
        try:
            if event.type == "TIMER":
                outcome = self._export_a_slice()
        except SpindriftError as error:
            self.fail(self._domain, str(error))
        finally:
            if outcome != {"RUNNING_MODAL"}:
                self.cancel(context)
            baking.redraw()
        return outcome

    def _export_a_slice(self) -> set[Any]:
        deadline = time.monotonic() + _SLICE_SECONDS
        for _ in self._export:
            if time.monotonic() > deadline:
                return {"RUNNING_MODAL"}
        return {"FINISHED"}

    def cancel(self, context: bpy.types.Context) -> None:
        if not hasattr(self, "_export"):
            # Only a file browser was open.
            return
        self._export.close()
        context.window_manager.event_timer_remove(self._timer)
        if context.workspace:
            context.workspace.status_text_set(None)


class SPINDRIFT_OT_bake(_Exporting):
    """Simulate the domain in the background. Finished frames can be played while the rest bakes"""

    bl_idname = "spindrift.bake"
    bl_label = "Bake"

    def steps(self, context: bpy.types.Context, domain: bpy.types.Object) -> Generator[None, None, None]:
        return baking.bake(context.scene, context.view_layer, domain)


class SPINDRIFT_OT_extend(_Exporting):
    """Keep the baked frames, and go on from the last to the domain's End, with the scene as it is now"""

    bl_idname = "spindrift.extend"
    bl_label = "Extend"

    @classmethod
    def obstacle(cls, domain: bpy.types.Object) -> str:
        return super().obstacle(domain) or problem(
            lambda: revisions.to_continue(domain, revisions.checkpoints(domain)[-1])
        )

    def steps(self, context: bpy.types.Context, domain: bpy.types.Object) -> Generator[None, None, None]:
        return baking.bake(context.scene, context.view_layer, domain, revisions.checkpoints(domain)[-1])


class SPINDRIFT_OT_continue_from(_Exporting):
    """Keep the bake up to a checkpoint, and simulate the frames after it again, with the scene as it is now"""

    bl_idname = "spindrift.continue_from"
    bl_label = "Continue From"
    __annotations__ = {"frame": bpy.props.IntProperty(name="Frame", description="The frame of a checkpoint")}

    @classmethod
    def obstacle(cls, domain: bpy.types.Object) -> str:
        return super().obstacle(domain) or problem(revisions.checkpoints, domain)

    def steps(self, context: bpy.types.Context, domain: bpy.types.Object) -> Generator[None, None, None]:
        return baking.bake(context.scene, context.view_layer, domain, self.properties.frame)


class SPINDRIFT_OT_rebuild(Starting):
    """Make the surface and the whitewater anew from the saved particles, without simulating"""

    bl_idname = "spindrift.rebuild"
    bl_label = "Rebuild"

    @classmethod
    def obstacle(cls, domain: bpy.types.Object) -> str:
        return super().obstacle(domain) or problem(revisions.to_rebuild, domain)

    def start(self, context: bpy.types.Context, domain: bpy.types.Object) -> None:
        baking.rebuild(context.scene, context.view_layer, domain)


def _folder_properties() -> dict[str, Any]:
    return {
        "directory": bpy.props.StringProperty(
            name="Folder", subtype="DIR_PATH", options={"SKIP_SAVE", *compat.PATH_OPTIONS}
        ),
        "filter_folder": bpy.props.BoolProperty(default=True, options={"HIDDEN"}),
    }


def _chosen_folder(operator: bpy.types.Operator) -> Path:
    directory = operator.properties.directory
    if not directory:
        raise InputError("Give a folder as `directory`")
    if directory.startswith("//") and not bpy.data.filepath:
        raise InputError(f"{directory} means nothing until this file is saved")
    return Path(bpy.path.abspath(directory)).expanduser().resolve()


class SPINDRIFT_OT_export_job(_Exporting):
    """Write the scene into a folder that any machine can bake with `spindrift bake`, without Blender"""

    bl_idname = "spindrift.export_job"
    bl_label = "Export Job"
    bl_options: ClassVar[set[Any]] = set()
    __annotations__ = _folder_properties()

    _is_browsing = False

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[Any]:
        if self.properties.directory:
            return super().invoke(context, event)
        self._is_browsing = True
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def execute(self, context: bpy.types.Context) -> set[Any]:
        if not self._is_browsing:
            return super().execute(context)
        bpy.ops.spindrift.export_job("INVOKE_DEFAULT", directory=self.properties.directory)
        return {"FINISHED"}

    def steps(self, context: bpy.types.Context, domain: bpy.types.Object) -> Generator[None, None, None]:
        return self._export_job(context.scene, context.view_layer, domain)

    def _export_job(
        self, scene: bpy.types.Scene, view_layer: bpy.types.ViewLayer, domain: bpy.types.Object
    ) -> Generator[None, None, None]:
        """A folder that holds anything gets a new one inside it."""
        folder = _chosen_folder(self)
        folder = folder / store.new_name(domain) if not all(map(is_litter, folder.glob("*"))) else folder
        warnings: list[str] = []
        yield from baking.export_only(scene, view_layer, domain, folder, warnings)
        for warning in warnings:
            self.report({"WARNING"}, warning)
        self.report({"INFO"}, f"In {folder}, run: spindrift bake job/scene.json -o .")


class _Browsing(bpy.types.Operator):
    """From a button, asks for a folder first."""

    def invoke(self, context: bpy.types.Context, _event: bpy.types.Event) -> set[Any]:
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}


class SPINDRIFT_OT_attach(_Browsing, DomainOperator):
    """Show a bake that was made elsewhere. Its folder stays where it is, and is never deleted"""

    bl_idname = "spindrift.attach"
    bl_label = "Attach Bake"
    __annotations__ = _folder_properties()

    def execute(self, context: bpy.types.Context) -> set[Any]:
        domain = target(context)
        try:
            store.attach(domain, _chosen_folder(self))
        except SpindriftError as error:
            return self.fail(domain, str(error))
        baking.errors.pop(domain.session_uid, None)
        return self.wait(context, domain)


class SPINDRIFT_OT_pack_for_farm(_Browsing):
    """Copy this file, its bakes, textures and libraries into one folder, which renders without the add-on"""

    bl_idname = "spindrift.pack_for_farm"
    bl_label = "Pack for Farm"
    __annotations__ = _folder_properties()

    def execute(self, _context: bpy.types.Context) -> set[Any]:
        try:
            packed, warnings = packing.pack(_chosen_folder(self))
        except SpindriftError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        self.report({"INFO"}, f"Packed {packed}")
        for warning in warnings:
            self.report({"WARNING"}, warning)
        return {"FINISHED"}


class SPINDRIFT_OT_cancel(DomainOperator):
    """Stop baking. The finished frames are kept, and Resume goes on from them"""

    bl_idname = "spindrift.cancel"
    bl_label = "Cancel"
    bl_options: ClassVar[set[Any]] = set()

    @classmethod
    def obstacle(cls, domain: bpy.types.Object) -> str:
        return "" if domain.session_uid in baking.runs else f"{members.label(domain)} is not baking"

    def invoke(self, context: bpy.types.Context, _event: bpy.types.Event) -> set[Any]:
        baking.cancel(target(context).session_uid)
        return {"FINISHED"}

    def execute(self, context: bpy.types.Context) -> set[Any]:
        uid = target(context).session_uid
        baking.cancel(uid)
        if baking.runs[uid].process:
            baking.wait(uid)
        return {"FINISHED"}


class SPINDRIFT_OT_resume(Starting):
    """Go on with an unfinished bake, using the scene as it was when that bake began"""

    bl_idname = "spindrift.resume"
    bl_label = "Resume"

    @classmethod
    def obstacle(cls, domain: bpy.types.Object) -> str:
        return super().obstacle(domain) or (
            "" if baking.resumable(domain) else f"{members.label(domain)} has no unfinished bake"
        )

    def start(self, _context: bpy.types.Context, domain: bpy.types.Object) -> None:
        baking.resume(domain)


class SPINDRIFT_OT_recover(DomainOperator):
    """Show a bake that was made after this file was last saved, or whose result object was deleted"""

    bl_idname = "spindrift.recover"
    bl_label = "Recover Bake"

    @classmethod
    def obstacle(cls, domain: bpy.types.Object) -> str:
        is_found = store.out_of_sight(domain)
        return super().obstacle(domain) or ("" if is_found else f"{members.label(domain)} has no bake to recover")

    def execute(self, context: bpy.types.Context) -> set[Any]:
        domain = target(context)
        store.show(domain, store.out_of_sight(domain))
        return {"FINISHED"}


class SPINDRIFT_OT_free(DomainOperator):
    """Remove the bake. If a saved file has shown it, it stays under Old Bakes. Otherwise its files are deleted"""

    bl_idname = "spindrift.free"
    bl_label = "Free Bake"

    @classmethod
    def obstacle(cls, domain: bpy.types.Object) -> str:
        return super().obstacle(domain) or ("" if store.current(domain) else f"{members.label(domain)} has no bake")

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[Any]:
        bake = store.current(target(context))
        is_lost = bake and store.is_disposable(bake)
        outcome = "Its files are deleted. This cannot be undone." if is_lost else "Its files stay on disk."
        return context.window_manager.invoke_confirm(self, event, message=outcome, confirm_text="Free Bake")

    def execute(self, context: bpy.types.Context) -> set[Any]:
        domain = target(context)
        baking.errors.pop(domain.session_uid, None)
        store.show(domain, None)
        return {"FINISHED"}


class SPINDRIFT_OT_delete_bake(bpy.types.Operator):
    """Delete this old bake from the disk. Any copy, backup or farm job that shows it loses it"""

    bl_idname = "spindrift.delete_bake"
    bl_label = "Delete Old Bake"
    __annotations__ = {
        "name": bpy.props.StringProperty(name="Name", description="The bake's name or directory", options={"SKIP_SAVE"})
    }

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[Any]:
        if problem(old_bakes.named, self.properties.name):
            return self.execute(context)
        bake = old_bakes.named(self.properties.name)
        name, shown_by = bake.name, bake.shown_by
        loser = f"It may be shown by {', '.join(shown_by)}" if shown_by else "A copy of a file may still show it"
        return context.window_manager.invoke_confirm(
            self, event, title=f"Delete {name}?", message=f"{loser}. This cannot be undone.", confirm_text="Delete"
        )

    def execute(self, _context: bpy.types.Context) -> set[Any]:
        try:
            old_bakes.delete(old_bakes.named(self.properties.name))
        except SpindriftError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        baking.redraw()
        return {"FINISHED"}


CLASSES = (
    SPINDRIFT_OT_bake,
    SPINDRIFT_OT_extend,
    SPINDRIFT_OT_continue_from,
    SPINDRIFT_OT_rebuild,
    SPINDRIFT_OT_export_job,
    SPINDRIFT_OT_attach,
    SPINDRIFT_OT_pack_for_farm,
    SPINDRIFT_OT_cancel,
    SPINDRIFT_OT_resume,
    SPINDRIFT_OT_recover,
    SPINDRIFT_OT_free,
    SPINDRIFT_OT_delete_bake,
)

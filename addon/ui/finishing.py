"""The buttons that make something of a finished bake of gas: an up-res and a flipbook."""

import tempfile
from pathlib import Path
from typing import Any, ClassVar

import bpy

from ...solver.errors import SpindriftError
from ...solver.runtime import endings
from ..bakes import process, upres
from ..presets import gas_materials
from .operators import DomainOperator, Starting, problem, target

_POLL_SECONDS = 0.25


class SPINDRIFT_OT_upres(Starting):
    """Bake again at twice the resolution, with the shape and timing of this bake. The original is kept"""

    bl_idname = "spindrift.upres"
    bl_label = "Up-Res"

    @classmethod
    def obstacle(cls, domain: bpy.types.Object) -> str:
        return super().obstacle(domain) or problem(upres.to_upres, domain)

    def start(self, context: bpy.types.Context, domain: bpy.types.Object) -> None:
        upres.upres(context.scene, domain)


def _choices(label: str, *names: str) -> Any:
    return bpy.props.EnumProperty(name=label, items=[(name.upper(), name, "") for name in names])


class SPINDRIFT_OT_flipbook(DomainOperator):
    """Draw the bake as a game's texture sheet, with two more for its light and its motion"""

    bl_idname = "spindrift.flipbook"
    bl_label = "Flipbook"
    bl_options: ClassVar[set[Any]] = set()
    __annotations__ = {
        "filepath": bpy.props.StringProperty(subtype="FILE_PATH"),
        "check_existing": bpy.props.BoolProperty(default=True, options={"HIDDEN"}),
        "filter_glob": bpy.props.StringProperty(default="*.png", options={"HIDDEN"}),
        "grid": bpy.props.IntVectorProperty(
            name="Grid", description="Columns and rows. 0 takes as many as the frames fill, up to 8", size=2, min=0
        ),
        "size": bpy.props.IntProperty(name="Size", description="Pixels along each picture's side", default=256, min=16),
        "camera": _choices("Camera", "Front", "Side", "Top", "Corner"),
        "timing": _choices("Timing", "Auto", "Loop", "Once"),
    }

    @classmethod
    def obstacle(cls, domain: bpy.types.Object) -> str:
        return super().obstacle(domain) or problem(upres.volumes_of, domain)

    def invoke(self, context: bpy.types.Context, _event: bpy.types.Event) -> set[Any]:
        self.properties.filepath = self.properties.filepath or "flipbook.png"
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def execute(self, context: bpy.types.Context) -> set[Any]:
        """From a button it goes on in the background."""
        self._kills, self._log = endings.memory_kills(), tempfile.TemporaryFile()  # noqa: SIM115
        self._sheet = Path(bpy.path.ensure_ext(bpy.path.abspath(self.properties.filepath), ".png")).absolute()
        try:
            self._child = process.start_command(self._arguments(target(context)), self._log)
        except SpindriftError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        if not self.options.is_invoke:
            self._child.wait()
            return self._finish()
        self._timer = context.window_manager.event_timer_add(_POLL_SECONDS, window=context.window)
        context.window_manager.modal_handler_add(self)
        context.workspace.status_text_set("Spindrift is drawing the flipbook. Esc cancels")
        return {"RUNNING_MODAL"}

    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> set[Any]:
        if event.type != "ESC" and self._child.poll() is None:
            return {"PASS_THROUGH"}
        outcome = {"CANCELLED"} if event.type == "ESC" else self._finish()
        self.cancel(context)
        return outcome

    def cancel(self, context: bpy.types.Context) -> None:
        if hasattr(self, "_timer"):
            self._child.kill()
            self._child.communicate()
            context.window_manager.event_timer_remove(self._timer)
            context.workspace.status_text_set(None)

    def _arguments(self, domain: bpy.types.Object) -> list[str]:
        own, look = self.properties, gas_materials.look_of(domain.spindrift.domain.gas_material)
        words = ["flipbook", str(upres.volumes_of(domain)[0]), "-o", str(self._sheet), f"--size={own.size}"]
        words += [f"--camera={own.camera}", *(f"--set=look.{name}={value}" for name, value in look.items())]
        words += ["--grid={}x{}".format(*own.grid)] * all(own.grid)
        return words + {"LOOP": ["--loop"], "ONCE": ["--no-loop"]}.get(own.timing, [])

    def _finish(self) -> set[Any]:
        with self._log as log:
            log.seek(0)
            output = log.read().decode(errors="replace")
        if status := self._child.returncode:
            self.report({"ERROR"}, process.cause_of(status, output, self._kills))
            return {"CANCELLED"}
        self.report({"INFO"}, f"Saved {self._sheet}")
        return {"FINISHED"}


CLASSES = (SPINDRIFT_OT_upres, SPINDRIFT_OT_flipbook)

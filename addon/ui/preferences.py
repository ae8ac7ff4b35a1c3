"""The add-on's preferences. They belong to the user, so that no .blend ever names a program or a GPU."""

import json
from functools import cache
from typing import Any

import bpy

from .. import EXTENSION
from . import doctor
from .wording import message

_ICONS = {True: "CHECKMARK", False: "ERROR", None: "INFO"}


@cache
def _items(known: str, chosen: str) -> list[tuple[str, str, str]]:
    """Blender needs these strings to stay alive. A chosen GPU that has gone stays in sight, so that it can be left."""
    names = dict.fromkeys([*json.loads(known), *filter(None, [chosen])])
    best = ("BEST", "Best", "The best GPU that works: a discrete card before one that is part of the processor")
    return [best, *((name, name, "Use no other GPU") for name in names)]


def _gpus(preferences: Any, _context: Any = None) -> list[tuple[str, str, str]]:
    return _items(preferences.known_gpus, preferences.gpu_name)


def _chosen_gpu(preferences: Any) -> int:
    return [item[0] for item in _gpus(preferences)].index(preferences.gpu_name or "BEST")


def _choose_gpu(preferences: Any, number: int) -> None:
    preferences.gpu_name = _gpus(preferences)[number][0] if number else ""


class SpindriftPreferences(bpy.types.AddonPreferences):
    bl_idname = EXTENSION
    __annotations__ = {
        "solver_python": bpy.props.StringProperty(
            name="Solver Python",
            description="A Python that has the solver's requirements installed. Leave empty to use Blender's own",
            subtype="FILE_PATH",
        ),
        "gpu": bpy.props.EnumProperty(
            name="GPU",
            description="Which GPU bakes and live mode use. Check Devices fills this list",
            items=_gpus,
            get=_chosen_gpu,
            set=_choose_gpu,
        ),
        "gpu_name": bpy.props.StringProperty(options={"HIDDEN"}),
        "known_gpus": bpy.props.StringProperty(default="[]", options={"HIDDEN"}),
    }

    def draw(self, context: bpy.types.Context) -> None:
        layout = self.layout
        layout.use_property_split = True
        if len(_gpus(self)) > 1:
            layout.prop(self, "gpu")
        layout.prop(self, "solver_python", placeholder="Blender's own")
        row = layout.row()
        row.operator("spindrift.check_devices", icon="SYSTEM")
        row.operator("spindrift.copy_report", icon="COPYDOWN")
        if doctor.findings or doctor.running:
            box = layout.box()
            for finding in doctor.findings:
                text = f"{finding['subject']}: {finding['verdict']}"
                message(context, box, text, _ICONS[finding["is_right"]], margin=130)
            if doctor.running:
                message(context, box, "Checking. The first time, each device takes a minute or two", "TIME", margin=130)

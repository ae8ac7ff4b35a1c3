"""Check Devices: `spindrift doctor` in the background, and what it has found."""

import json
import subprocess
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import bpy

from ...solver.errors import SpindriftError
from ...solver.runtime import endings
from .. import EXTENSION
from ..bakes import process

_POLL_SECONDS = 0.5


@dataclass
class Examination:
    child: subprocess.Popen[bytes]
    log: Path
    kills_at_start: int = field(default_factory=endings.memory_kills)


running: Examination | None = None
findings: list[dict[str, Any]] = []
"""Of the latest examination, as `spindrift doctor --json` prints them."""


def _start() -> None:
    global running
    findings.clear()
    with tempfile.NamedTemporaryFile(dir=bpy.app.tempdir, prefix="spindrift_doctor", delete=False) as log:
        running = Examination(process.start_command(["doctor", "--json"], log), Path(log.name))
    bpy.app.timers.register(_poll, first_interval=_POLL_SECONDS, persistent=True)


def _poll() -> float | None:
    if running is None:
        return None
    status, output = running.child.poll(), running.log.read_text("utf-8", errors="replace")
    findings[:] = [json.loads(line) for line in output.split("\n")[:-1] if line.startswith('{"subject"')]
    if status is not None:
        if not findings or findings[-1]["subject"] != "Auto":
            cause = process.cause_of(status, output, running.kills_at_start)
            findings.append({"subject": "Failed", "verdict": cause, "is_right": False, "text": f"Failed: {cause}"})
        else:
            preferences = bpy.context.preferences.addons[EXTENSION].preferences
            preferences.known_gpus = json.dumps(list(dict.fromkeys(one["gpu"] for one in findings if one["gpu"])))
            bpy.context.preferences.is_dirty = True
        stop()
    for window in bpy.context.window_manager.windows:
        for area in window.screen.areas:
            if area.type == "PREFERENCES":
                area.tag_redraw()
    return _POLL_SECONDS if running else None


def stop() -> None:
    global running
    if running:
        running.child.kill()
        running.child.communicate()
        with suppress(OSError):
            running.log.unlink()
    running = None
    if bpy.app.timers.is_registered(_poll):
        bpy.app.timers.unregister(_poll)


def report() -> str:
    return "\n".join([f"Blender {bpy.app.version_string}", *(finding["text"] for finding in findings)])


class SPINDRIFT_OT_check_devices(bpy.types.Operator):
    """Try every device on small bakes with known answers, and time it. The first time, each takes a minute or two"""

    bl_idname = "spindrift.check_devices"
    bl_label = "Check Devices"

    @classmethod
    def poll(cls, _context: bpy.types.Context) -> bool:
        cls.poll_message_set("The devices are being checked")
        return running is None

    def invoke(self, _context: bpy.types.Context, _event: bpy.types.Event | None) -> set[Any]:
        try:
            _start()
        except SpindriftError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        return {"FINISHED"}

    def execute(self, context: bpy.types.Context) -> set[Any]:
        """From a script it waits, and prints the report."""
        outcome = self.invoke(context, None)
        try:
            while _poll():
                time.sleep(0.1)
        finally:
            stop()
        print(report())
        return outcome


class SPINDRIFT_OT_copy_report(bpy.types.Operator):
    """Copy what Check Devices has found, to paste into a bug report"""

    bl_idname = "spindrift.copy_report"
    bl_label = "Copy Report"

    @classmethod
    def poll(cls, _context: bpy.types.Context) -> bool:
        cls.poll_message_set("Check the devices first")
        return bool(findings)

    def execute(self, context: bpy.types.Context) -> set[Any]:
        context.window_manager.clipboard = report()
        self.report({"INFO"}, "The report is on the clipboard")
        return {"FINISHED"}


CLASSES = (SPINDRIFT_OT_check_devices, SPINDRIFT_OT_copy_report)

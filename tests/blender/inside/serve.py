"""Runs in Blender: answers each line of input, which names a function and its arguments, with a line of output."""

import importlib
import inspect
import json
import select
import sys
import traceback
from collections.abc import Iterator
from pathlib import Path

import bpy


def serve() -> Iterator[float]:
    """Yields seconds to wait. So may the functions, to let a window handle its events."""
    while True:
        while not (bpy.app.background or select.select([sys.stdin], [], [], 0)[0]):
            yield 0.05
        if not (line := sys.stdin.readline()):
            return
        name, arguments = json.loads(line)
        module, function = name.split(".")
        value = error = None
        try:
            if function.startswith("test_"):
                arguments = [importlib.import_module("studio").reset(*arguments)]
            value = getattr(importlib.import_module(module), function)(*arguments)
            if inspect.isgenerator(value):
                value = yield from value
        except Exception:
            error = traceback.format_exc()
        sys.stderr.flush()
        print("@reply", json.dumps([value, error], default=str), flush=True)


def step() -> float | None:
    if (seconds := next(steps, None)) is None:
        bpy.ops.wm.quit_blender()
    return seconds


sys.path.insert(0, str(Path(__file__).parent))
steps = serve()
if bpy.app.background:
    list(steps)
else:
    bpy.app.timers.register(step, persistent=True)

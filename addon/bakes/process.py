"""The solver's process."""

import importlib.util
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import bpy

from ...solver.cache.folder import BakeFolder
from ...solver.errors import SpindriftError
from ...solver.runtime import endings
from .. import EXTENSION

_EXTENSION_FOLDER = Path(__file__).resolve().parents[2]
_MESSAGE_PREFIX = "spindrift: "
_STOPPED = 130
_SECONDS_TO_STOP = 20.0
_FULL_DISK_BYTES = 1e6


class SolverProcess:
    """Fills a bake folder. It stops when its input closes, and so never outlives Blender."""

    def __init__(self, folder: BakeFolder, arguments: Sequence[str]) -> None:
        """`arguments` are those of `spindrift`, but for the output."""
        self._folder, self._kills = folder, endings.memory_kills()
        self._deadline: float | None = None
        with folder.log.open("ab") as log:
            self._log_start = log.tell()
            self._process = start_command([*arguments, "-o", str(folder.path)], log)

    @property
    def is_stopping(self) -> bool:
        return self._deadline is not None

    def stop(self) -> None:
        """Ask for a checkpoint and an end. `is_running` kills a solver that takes too long over it."""
        if self._deadline is None:
            self._deadline = time.monotonic() + _SECONDS_TO_STOP
            self._close_input()

    def _close_input(self) -> None:
        if self._process.stdin:
            self._process.stdin.close()

    def is_running(self) -> bool:
        if self._deadline is not None and time.monotonic() > self._deadline:
            self._process.kill()
        if self._process.poll() is None:
            return True
        self._close_input()
        return False

    def output(self) -> str:
        try:
            return self._folder.log.read_bytes()[self._log_start :].decode(errors="replace").strip()
        except OSError:
            return ""

    def trial(self) -> str:
        """What the solver says while it checks a device."""
        latest = self.output().rpartition("\n")[2]
        return latest if latest.startswith("Checking ") else ""

    def failure(self) -> str:
        """Once it has ended: the cause in one line, or nothing if it finished or was stopped."""
        status = self._process.returncode
        if status in (0, _STOPPED) or self.is_stopping:
            return ""
        if not self._folder.path.is_dir():
            return f"The bake's folder {self._folder.path} has disappeared"
        # On a full disk the solver cannot write down what is wrong.
        if shutil.disk_usage(self._folder.path).free < _FULL_DISK_BYTES:
            return f"The disk that holds {self._folder.path.parent} is full"
        return cause_of(status, self.output(), self._kills)


def cause_of(status: int, output: str, kills_at_start: int) -> str:
    """Why a solver has failed, in one line."""
    lines = [line for line in output.splitlines() if not line.startswith((f"{_MESSAGE_PREFIX}warning", "Baking on "))]
    if status in (1, 2) and (messages := [line for line in lines if line.startswith(_MESSAGE_PREFIX)]):
        return messages[-1].removeprefix(_MESSAGE_PREFIX)
    return "The solver " + endings.ending(status, "\n".join(lines), kills_at_start)


def kernel_cache() -> str:
    return bpy.utils.extension_path_user(EXTENSION, path="kernels", create=True)


def start_command(arguments: list[str], log: Any) -> subprocess.Popen[bytes]:
    """A command of `spindrift` that stops when its input closes."""
    command, options = solver_launch("solver", *arguments, "--stop-on-eof", "--kernel-cache", kernel_cache())
    try:
        return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=log, stderr=log, **options)
    except OSError as error:
        raise SpindriftError(f"Cannot start the solver: {error.strerror}") from error


def solver_launch(module: str, *arguments: str) -> tuple[list[str], dict[str, Any]]:
    """The command and the options of Popen that run a module, in the Python and on the GPU of the preferences."""
    preferences = bpy.context.preferences.addons[EXTENSION].preferences
    python, gpu = preferences.solver_python, preferences.gpu_name
    if python and not shutil.which(python):
        raise SpindriftError(f"{python} is not a program. Check Solver Python in the add-on's preferences")
    environment = solver_environment(python) | ({"SPINDRIFT_GPU": gpu} if gpu else {})
    options = {"env": environment, "creationflags": getattr(subprocess, "CREATE_NO_WINDOW", 0)}
    return [python or sys.executable, "-s", "-P", "-m", module, *arguments], options


def solver_environment(python: str) -> dict[str, str]:
    """An empty `python` means Blender's own, with the bundled wheels.

    Variables such as PYTHONHOME are meant for some other Python, and would stop this one from starting.
    """
    environment = {name: value for name, value in os.environ.items() if not name.upper().startswith("PYTHON")}
    paths = [_EXTENSION_FOLDER]
    if not python:
        if not ((quadrants := importlib.util.find_spec("quadrants")) and quadrants.origin):
            raise SpindriftError(
                "The solver's libraries are missing. Install the Spindrift zip for this platform again"
            )
        paths.append(Path(quadrants.origin).parent.parent)
    return environment | {"PYTHONPATH": os.pathsep.join(map(str, paths)), "PYTHONUTF8": "1"}

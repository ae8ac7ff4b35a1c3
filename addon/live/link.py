"""The live solver's process, and the two pipes to it. Pipes leave nothing behind, however either side ends."""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress

import bpy

from ...solver.apps.live import wire
from ...solver.errors import SpindriftError
from ...solver.runtime import endings
from ..bakes import process
from .pipes import Pipes

# A solver that ends by itself saves the kernels that it has compiled.
_SECONDS_TO_END = 20.0

_ending: dict["Link", float] = {}


class Link:
    """Live mode's timer looks in on it, so that Blender never waits for the solver."""

    def __init__(self) -> None:
        command, options = process.solver_launch("solver.apps.live", process.kernel_cache())
        self._kills = endings.memory_kills()
        try:
            self._log = tempfile.TemporaryFile()  # noqa: SIM115
            self._pipes = Pipes(command, stderr=self._log, **options)
        except OSError as error:
            raise SpindriftError(f"Cannot start the solver: {error.strerror}") from error
        self.process = self._pipes.process

    def send(self, request: wire.Message) -> None:
        self._pipes.send(request)

    def receive(self) -> wire.Message | None:
        """The next message, if one has come. Raises the cause if the solver has ended."""
        try:
            answer = self._pipes.receive()
        # A Solver Python that prints as it starts sends what is no message.
        except (EOFError, OSError, ValueError, MemoryError) as error:
            raise SpindriftError(self._cause()) from error
        if answer and "error" in answer.values:
            raise SpindriftError(answer.values["error"])
        return answer

    def _cause(self) -> str:
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(1)
        if (status := self.process.returncode) is None:
            return "The solver's answer cannot be read"
        self._log.seek(0)
        output = self._log.read().decode(errors="replace")
        print(output, file=sys.stderr)
        return process.cause_of(status, output, self._kills)

    def close(self) -> None:
        """Ask the solver to end, and return at once."""
        self._pipes.close()
        _ending[self] = time.monotonic() + _SECONDS_TO_END
        if not bpy.app.timers.is_registered(reap):
            bpy.app.timers.register(reap, first_interval=0.2, persistent=True)

    def end_within(self, seconds: float) -> None:
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(seconds)
        self.process.kill()
        self.process.wait()
        self._log.close()
        del _ending[self]


def reap() -> float | None:
    for link, deadline in list(_ending.items()):
        if link.process.poll() is not None or time.monotonic() > deadline:
            link.end_within(0)
    return 0.2 if _ending else None


def end_all() -> None:
    """For when no timer will run again."""
    for link in list(_ending):
        link.end_within(5)
    if bpy.app.timers.is_registered(reap):
        bpy.app.timers.unregister(reap)

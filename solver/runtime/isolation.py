"""Calling a function in a process of its own, because a driver can hang or crash rather than fail.

The call and its outcome go as pickles through pipes that only the two processes hold.
"""

import os
import pickle
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from queue import Empty, SimpleQueue
from threading import Event, Lock, Thread
from typing import IO, Any

from ..errors import DeviceError, Mishap, SpindriftError, Stopped
from . import endings, pipes

# Blender gives the solver 20 s to stop.
_SECONDS_TO_END = 15
_TICK = 0.1
_KILLED = (-9, -15)


@dataclass(frozen=True)
class Caller:
    """What a piece of work knows of whoever asked for it, in this process or another."""

    stop: Event = field(default_factory=Event)
    report: Callable[[Any], None] = lambda news: None
    pulse: Callable[[], None] = lambda: None

    def check(self) -> None:
        """Call it often: it shows that the work is alive, and raises `Stopped` once that is wanted."""
        self.pulse()
        if self.stop.is_set():
            raise Stopped


def isolated(work: Callable[[Caller], Any], caller: Caller, patience: float, variables: dict[str, str]) -> Any:
    """Return what the work returns, or raise what it raises. A crash, or `patience` seconds with no sign of life, is a
    `DeviceError`. `variables` are added to its environment."""
    command = [sys.executable, "-P", *["-s"] * sys.flags.no_user_site, "-m", str(__package__)]
    environment = os.environ | variables | {"PYTHONPATH": os.pathsep.join(sys.path), "PYTHONUTF8": "1"}
    kills = endings.memory_kills()
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            env=environment,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        assert process.stdin
        try:
            kind, content = _follow(process, work, caller, patience)
            with suppress(subprocess.TimeoutExpired):
                # It saves its compiled kernels as it ends.
                process.wait(_SECONDS_TO_END)
        finally:
            process.kill()
            with suppress(OSError):
                process.stdin.close()
            # A process that is stuck in a driver may outlast even that.
            with suppress(subprocess.TimeoutExpired):
                process.wait(1)
        log.seek(0)
        output = log.read().decode(errors="replace")
    if kind == "returned":
        return content
    if kind == "raised":
        raise content
    caller.check()
    sys.stderr.write(output)
    status = process.returncode or 0
    raise (Mishap if status in _KILLED else DeviceError)(endings.ending(status, output, kills))


def _follow(process: Any, work: Callable[[Caller], Any], caller: Caller, patience: float) -> tuple[str, Any]:
    """Hand the work over, and pass reports on until the last message. Time counts in ticks, which pause in sleep."""
    messages: SimpleQueue[tuple[str, Any]] = SimpleQueue()
    Thread(target=_listen, args=(process.stdout, messages), daemon=True).start()
    _send(process.stdin, work)
    silence, is_stopping = 0.0, False
    while silence < patience:
        if caller.stop.is_set() and not is_stopping:
            _send(process.stdin, None)
            silence, patience, is_stopping = 0.0, _SECONDS_TO_END, True
        try:
            kind, content = messages.get(timeout=_TICK)
        except Empty:
            silence += _TICK
            continue
        silence = 0.0
        if kind == "report":
            caller.report(content)
        elif kind != "pulse":
            return kind, content
    caller.check()
    raise DeviceError(f"did not answer for {patience:g} s")


def _listen(pipe: IO[bytes], messages: SimpleQueue[tuple[str, Any]]) -> None:
    with pipe, suppress(EOFError, pickle.UnpicklingError):
        while True:
            messages.put(pickle.load(pipe))
    messages.put(("ended", None))


def _send(pipe: IO[bytes], content: Any) -> None:
    """That the other end has gone shows when its own pipe closes."""
    with suppress(OSError):
        pickle.dump(content, pipe, pickle.HIGHEST_PROTOCOL)
        pipe.flush()


def serve() -> None:
    """The child's side."""
    requests, answers, stop, lock = pipes.take_input(), pipes.take_output(), Event(), Lock()
    # Ctrl+C reaches both processes, and the parent decides.
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def answer(kind: str, content: Any = None) -> None:
        with lock:
            _send(answers, (kind, content))

    def watch() -> None:
        while requests.read(1):
            stop.set()
        os._exit(130)

    work = pickle.load(requests)
    Thread(target=watch, daemon=True).start()
    try:
        answer("returned", work(Caller(stop, lambda news: answer("report", news), lambda: answer("pulse"))))
    except (SpindriftError, Stopped, OSError) as error:
        answer("raised", error)

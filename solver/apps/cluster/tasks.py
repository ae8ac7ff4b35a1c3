"""Running commands on Dask's workers.

Each task is a child process, since kernels hold the GIL and a device belongs to a whole process. The child stops when
its worker dies, and Dask then gives the task to another.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from threading import Event
from typing import Any

from ... import __version__
from ...cache.lock import BUSY
from ...errors import InputError, SpindriftError, Stopped
from ...runtime import endings

WARNING = "spindrift: warning: "
_CONNECT_SECONDS = 15
_LOCK_SECONDS = 120


@dataclass(frozen=True)
class Cluster:
    scheduler: str | None
    """The address of one that is running. Without it, tasks run on this machine."""
    local_workers: int
    stop: Event
    finished_task: Callable[[int, int], None] = lambda done, total: None
    warned: Callable[[str], None] = lambda warning: None
    """Hears each of the tasks' warnings once."""

    def run(self, commands: list[list[str]], folder: Path) -> None:
        """Run each as the arguments of `python -m`. They write into the folder, which must exist."""
        with self._client(len(commands)) as client, tempfile.NamedTemporaryFile(dir=folder, prefix=".shared") as mark:
            pending = [client.submit(_run, command, mark.name, __version__, pure=False) for command in commands]
            heard: set[str] = set()
            while pending:
                if self.stop.wait(0.1):
                    raise Stopped
                for future in [future for future in pending if future.done()]:
                    pending.remove(future)
                    for warning in [warning for warning in _warnings_of(future) if warning not in heard]:
                        heard.add(warning)
                        self.warned(warning)
                    self.finished_task(len(commands) - len(pending), len(commands))

    @contextmanager
    def _client(self, tasks: int) -> Iterator[Any]:
        try:
            import distributed
        except ImportError as error:
            raise InputError("This needs Dask: pip install 'spindrift[cluster]'") from error
        with ExitStack() as stack:
            address: Any = self.scheduler
            if not address:
                # It opens no port that takes tasks.
                private = {
                    "dashboard_address": "127.0.0.1:0",
                    "worker_dashboard_address": "127.0.0.1:0",
                    "scheduler_kwargs": {"dashboard": False},
                }
                threads = min(self.local_workers, tasks)
                address = stack.enter_context(
                    distributed.LocalCluster(
                        n_workers=1,
                        threads_per_worker=threads,
                        processes=False,
                        **private,
                    )
                )
            try:
                client = stack.enter_context(distributed.Client(address, timeout=_CONNECT_SECONDS))
            except (OSError, ValueError) as error:
                raise InputError(f"Cannot reach a Dask scheduler at '{self.scheduler}'") from error
            yield client


def _warnings_of(future: Any) -> list[str]:
    """Raises the cause if the task has failed."""
    try:
        return future.result()
    except SpindriftError:
        raise
    except Exception as error:
        raise SpindriftError(f"The cluster failed: {type(error).__name__}: {error}") from error


def _run(command: list[str], mark: str, version: str) -> list[str]:
    if version != __version__:
        raise InputError(f"A worker has Spindrift {__version__}, and this machine {version}")
    if not Path(mark).exists():
        raise InputError(f"A worker cannot see {Path(mark).parent}: all machines need it at that path")
    deadline = time.monotonic() + _LOCK_SECONDS
    while True:
        status, message, warnings = _child(command, Path(mark))
        # The child of a worker that has died may still be finishing its substep.
        if BUSY not in message or time.monotonic() > deadline:
            break
        time.sleep(1)
    if status:
        raise (InputError if status == 2 else SpindriftError)(message)
    return warnings


def _child(command: list[str], mark: Path) -> tuple[int, str, list[str]]:
    """Its exit status, the cause if it failed, and its warnings. It stops when the mark goes, with its job."""
    kills = endings.memory_kills()
    with tempfile.TemporaryFile() as log:
        arguments = [sys.executable, "-P", "-X", "utf8", "-m", *command]
        with subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=log) as process:
            while process.poll() is None and mark.exists():
                time.sleep(0.1)
        log.seek(0)
        output = log.read().decode(errors="replace").strip()
    status, lines = process.returncode, output.splitlines()
    warnings = [line.removeprefix(WARNING) for line in lines if line.startswith(WARNING)]
    if status in (1, 2) and lines:
        return status, lines[-1].removeprefix("spindrift: "), warnings
    return status, f"A solver {endings.ending(status, output, kills)}", warnings

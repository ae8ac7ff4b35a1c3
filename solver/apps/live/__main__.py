"""The live solver's process: `python -m spindrift.apps.live [KERNEL_CACHE]`. It ends when its standard input closes."""

import os
import sys
from pathlib import Path
from queue import SimpleQueue
from threading import Event, Thread
from typing import IO, Any

from ...devices import local
from ...errors import SpindriftError
from ...runtime import pipes
from ...runtime.drivers import BACKENDS, threads
from ...runtime.startup import needs
from .wire import Message, receive, send


def _listen(pipe: IO[bytes], requests: SimpleQueue[Message | None], gone: Event) -> None:
    while request := receive(pipe):
        requests.put(request)
    gone.set()
    requests.put(None)


def _serve(requests: SimpleQueue[Message | None], gone: Event, answers: IO[bytes], kernel_cache: Path | None) -> None:
    if (request := requests.get()) is None:
        return

    def tell(status: str) -> None:
        send(answers, Message({"status": status}))

    domain = request.values["scene"]["domain"]
    name = local.start(domain.get("device", "auto"), kernel_cache, solver=domain.get("solver", "flip"), checking=tell)
    from . import warm_up
    from .session import Session

    session = Session(threads() if name.startswith("CPU") else None)
    rehearsed: set[tuple[Any, ...]] = set()
    tell(f"Compiling for {name}")
    with local.working_on(name):
        while request:
            answer = session.answer(request)
            send(answers, Message(answer.values | {"device": name}, answer.arrays))
            assert session.scene
            if (program := warm_up.program(session.scene)) not in rehearsed:
                rehearsed.add(program)
                for share in warm_up.compile_all(session.scene):
                    if gone.is_set():
                        return
                    tell(f"Preparing kernels: {share:.0%}. Only the first time takes long")
            request = requests.get()


def main() -> int:
    kernel_cache = Path(sys.argv[1]) if sys.argv[1:] else None
    for backend in BACKENDS if sys.platform == "linux" else ():
        if variables := needs(backend, kernel_cache):
            os.execve(sys.executable, sys.orig_argv, os.environ | variables)
    pipe, answers = pipes.take_input(), pipes.take_output()
    requests: SimpleQueue[Message | None] = SimpleQueue()
    gone = Event()
    Thread(target=_listen, args=(pipe, requests, gone), daemon=True).start()
    try:
        _serve(requests, gone, answers, kernel_cache)
    except SpindriftError as error:
        send(answers, Message({"error": str(error)}))
        return 1
    except OSError:
        # Blender has closed its end in the middle of an answer.
        if not gone.wait(1):
            raise
    return 0


sys.exit(main())

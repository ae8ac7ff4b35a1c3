"""A child process's side of the pipes to its parent."""

import os
from collections.abc import Callable
from threading import Thread
from typing import IO


def take_input() -> IO[bytes]:
    """The standard input, under another number. On Windows a library hangs as it loads while that one is being read."""
    pipe = os.fdopen(os.dup(0), "rb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    return pipe


def take_output() -> IO[bytes]:
    """The standard output, for this caller alone. What libraries print goes to the standard error."""
    pipe = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    return pipe


def when_input_closes(act: Callable[[], object]) -> None:
    """It closes when the parent quits, however that happens."""
    pipe = take_input()

    def wait() -> None:
        while os.read(pipe.fileno(), 1024):
            pass
        act()

    Thread(target=wait, daemon=True).start()

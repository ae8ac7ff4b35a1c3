"""Messages to and from a child process, with no thread and with no wait for a child that is busy.

A frame is megabytes and a pipe may hold 64 kB, so one portion for each call would take a hundred calls. Instead a
message that has begun is moved for as long as the other side keeps up.
"""

import os
import select
import subprocess
import sys
import time
from collections import deque
from contextlib import suppress
from io import FileIO
from typing import Any

from ...solver.apps.live import wire

_PATIENCE_SECONDS = 0.004
_LONGEST_CALL_SECONDS = 0.05

if sys.platform == "win32":
    # Python 3.11 has no os.set_blocking here, and select takes no pipes.
    import _winapi
    import msvcrt

    _PIPE_BYTES = 16 << 20
    _PORTION_BYTES = 1 << 20
    _PIPE_NOWAIT = 1

    def _pipe() -> tuple[int, int]:
        reading, writing = _winapi.CreatePipe(None, _PIPE_BYTES)
        return msvcrt.open_osfhandle(reading, os.O_RDONLY), msvcrt.open_osfhandle(writing, 0)

    def _unblock(_reading: FileIO, writing: FileIO) -> None:
        _winapi.SetNamedPipeHandleState(msvcrt.get_osfhandle(writing.fileno()), _PIPE_NOWAIT, None, None)

    def _read(pipe: FileIO, room: memoryview) -> int | None:
        waiting = _winapi.PeekNamedPipe(msvcrt.get_osfhandle(pipe.fileno()))[0]
        return pipe.readinto(room[: int(waiting)]) if waiting else None

    def _write(pipe: FileIO, piece: memoryview) -> int | None:
        # A portion that does not fit may be refused whole.
        return _winapi.WriteFile(msvcrt.get_osfhandle(pipe.fileno()), piece[:_PORTION_BYTES])[0]

    def _wait(_reading: list[FileIO], _writing: list[FileIO]) -> None:
        time.sleep(0.0002)

else:
    import fcntl

    _PIPE_BYTES = 1 << 20

    def _pipe() -> tuple[int, int]:
        reading, writing = os.pipe()
        # Only Linux can, and only up to a limit for each user.
        with suppress(AttributeError, OSError):
            fcntl.fcntl(writing, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
        return reading, writing

    def _unblock(reading: FileIO, writing: FileIO) -> None:
        for pipe in (reading, writing):
            os.set_blocking(pipe.fileno(), False)

    def _read(pipe: FileIO, room: memoryview) -> int | None:
        return pipe.readinto(room)

    def _write(pipe: FileIO, piece: memoryview) -> int | None:
        return pipe.write(piece)

    def _wait(reading: list[FileIO], writing: list[FileIO]) -> None:
        select.select(reading, writing, [], _PATIENCE_SECONDS)


class Pipes:
    def __init__(self, command: list[str], **options: Any) -> None:
        """Start a process, with the options of Popen. Its own ends of the pipes block as usual."""
        (their_input, requests), (answers, their_output) = _pipe(), _pipe()
        self._requests, self._answers = FileIO(requests, "w"), FileIO(answers)
        self._unsent: deque[memoryview] = deque()
        self._reader, self._last_moved = wire.Reader(), 0.0
        try:
            _unblock(self._answers, self._requests)
            self.process = subprocess.Popen(command, stdin=their_input, stdout=their_output, **options)
        except OSError:
            self.close()
            raise
        finally:
            os.close(their_input)
            os.close(their_output)

    def send(self, message: wire.Message) -> None:
        """What the pipe does not take now goes with the next calls of `receive`."""
        self._unsent.extend(filter(len, wire.pieces(message)))
        self._last_moved = time.monotonic()
        self._flush()

    def receive(self) -> wire.Message | None:
        """The next message, if all of it has come. Raises EOFError or OSError once the child has gone."""
        self._flush()
        start = time.monotonic()
        while not (message := self._reader.read(self._read_into)) and self._reader.has_begun and self._goes_on(start):
            _wait([self._answers], [])
        return message

    def close(self) -> None:
        self._requests.close()
        self._answers.close()

    def _goes_on(self, start: float) -> bool:
        return time.monotonic() < min(self._last_moved + _PATIENCE_SECONDS, start + _LONGEST_CALL_SECONDS)

    def _read_into(self, room: memoryview) -> int | None:
        if count := _read(self._answers, room):
            self._last_moved = time.monotonic()
        return count

    def _flush(self) -> None:
        start = time.monotonic()
        while self._unsent:
            try:
                count = _write(self._requests, self._unsent[0])
            except OSError:
                # The child has gone, and its last message may say why.
                self._unsent.clear()
                return
            if count:
                self._last_moved = time.monotonic()
                if len(rest := self._unsent.popleft()[count:]):
                    self._unsent.appendleft(rest)
            elif self._goes_on(start):
                _wait([], [self._requests])
            else:
                return

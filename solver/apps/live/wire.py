"""Messages between Blender and the live solver: JSON, and then the bytes of plain arrays. Never a pickle.

Blender sends one request for each frame, and the next only after the answer. A request says what has changed:

    "scene"            a scene file's content, without emitters, colliders, outflows and strokes
    "objects"          {key: [role, table]}, of all the objects, without their shapes
    "resolution"       the preview's; 0 leaves it to the solver
    "restart"          begin again at time zero
    "steady"           the solver may not restart by itself, for a resolution that suits it better
    "KEY matrix", "KEY vertices", "KEY triangles"    arrays: where an object is now, and its mesh
    "KEY weight", "KEY points.NAME"                  arrays: an emitter's weights, and its cloud (scene/points.py)
    "KEY curve.NAME"                                 arrays: a guide's `Lines` (scene/frames.py)
    "strokes"          an array of rows, as in `strokes`

An answer has "frame", counted from 0, the statistics, and the arrays of `readout`. A message that has "status"
or "error" instead tells what the solver is busy with, or why it ends.
"""

import json
import struct
from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from typing import IO, Any

import numpy as np

_LENGTH = struct.Struct("<I")
# Any four letters of text, read as a length, are more.
_LONGEST_HEADER = 1 << 27


@dataclass(frozen=True, eq=False)
class Message:
    values: dict[str, Any] = field(default_factory=dict)
    arrays: dict[str, np.ndarray] = field(default_factory=dict)


def pieces(message: Message) -> list[memoryview]:
    """A message's bytes, in order. Arrays are not copied."""
    arrays = {name: np.ascontiguousarray(array) for name, array in message.arrays.items()}
    layout = {name: (array.dtype.str, array.shape) for name, array in arrays.items()}
    header = json.dumps([message.values, layout]).encode()
    return [memoryview(_LENGTH.pack(len(header)) + header), *map(_bytes_of, arrays.values())]


def send(pipe: IO[bytes], message: Message) -> None:
    pipe.writelines(pieces(message))
    pipe.flush()


class Reader:
    """Puts messages together from bytes that come in any portions, straight into their arrays."""

    def __init__(self) -> None:
        self._start()

    def _start(self) -> None:
        self.has_begun = False
        self._buffers = _buffers()
        self._room = next(self._buffers)

    def read(self, read_into: Callable[[memoryview], int | None]) -> Message | None:
        """The next message, or None if `read_into` has no more for now. Raises EOFError once it returns 0."""
        while count := read_into(self._room):
            self.has_begun, self._room = True, self._room[count:]
            try:
                while not len(self._room):
                    self._room = next(self._buffers)
            except StopIteration as whole:
                self._start()
                return whole.value
        if count == 0:
            raise EOFError
        return None


def receive(pipe: Any) -> Message | None:
    """Wait for the next message. None once the other side has gone."""
    try:
        return Reader().read(pipe.readinto)
    except EOFError:
        return None


def _buffers() -> Generator[memoryview, None, Message]:
    """Yields each buffer that is to be filled next."""
    yield memoryview(start := bytearray(_LENGTH.size))
    if (length := _LENGTH.unpack(start)[0]) > _LONGEST_HEADER:
        raise ValueError("not a message")
    yield memoryview(header := bytearray(length))
    values, layout = json.loads(header)
    arrays = {name: np.empty(shape, kind) for name, (kind, shape) in layout.items()}
    yield from map(_bytes_of, arrays.values())
    return Message(values, arrays)


def _bytes_of(array: np.ndarray) -> memoryview:
    return array.reshape(-1).view(np.uint8).data

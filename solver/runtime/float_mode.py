"""The processor's floating-point mode, which belongs to a thread.

Starting Quadrants makes it flush denormal numbers to zero. Kernels are faster so, but a script's own libraries can
fail by it.
"""

import ctypes
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_C = ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None)
# More than any system's `fenv_t`.
_BYTES = 128

_solvers: bytes | None = None


def present() -> bytes:
    _C.fegetenv(mode := ctypes.create_string_buffer(_BYTES))
    return mode.raw


@contextmanager
def using(mode: bytes) -> Iterator[None]:
    before = present()
    _C.fesetenv(mode)
    try:
        yield
    finally:
        _C.fesetenv(before)


@contextmanager
def of_solver() -> Iterator[None]:
    """The mode that the solver was last left in, and afterwards the caller's own again."""
    global _solvers
    with using(_solvers or present()):
        try:
            yield
        finally:
            _solvers = present()

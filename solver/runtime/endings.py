"""Why a child process has ended."""

import re
import signal
from contextlib import suppress
from pathlib import Path

_WINDOWS_STATUS = {
    0xC0000005: "crashed (access violation)",
    0xC0000006: "crashed (a file of its program could not be read)",
    0xC0000017: "ran out of memory",
    0xC000001D: "crashed (this processor lacks an instruction)",
    0xC00000FD: "crashed (stack overflow)",
    0xC000012D: "ran out of memory",
    0xC0000135: "could not start (a DLL is missing)",
    0xC0000139: "could not start (a DLL is too old)",
    0xC000013A: "was closed",
    0xC0000142: "could not start (a DLL failed to load)",
    0xC0000374: "crashed (heap corruption)",
    0xC0000409: "crashed (aborted)",
}


def memory_kills() -> int:
    """How many processes Linux has killed for lack of memory since it started."""
    with suppress(OSError):
        if count := re.search(rb"oom_kill (\d+)", Path("/proc/vmstat").read_bytes()):
            return int(count[1])
    return 0


def ending(status: int, output: str, kills_at_start: int) -> str:
    """What befell a process that failed without a message, to follow its name: "crashed (SIGSEGV)"."""
    if status == -9:
        return "was killed by the system for lack of memory" if memory_kills() > kills_at_start else "was killed"
    if status < 0:
        cause = f"crashed ({signal.strsignal(-status)})"
    elif status >= 1 << 31:
        cause = _WINDOWS_STATUS.get(status, f"crashed (Windows status 0x{status:08X})")
    else:
        cause = f"ended with status {status}"
    return ": ".join([cause, *output.strip().splitlines()[-1:]])

"""Running a piece of work on one device."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from .drivers import Device
from .isolation import Caller, isolated
from .startup import diagnosed, needs, start_on

Work = Callable[[Caller], Any]

PATIENCE = 600
"""The seconds that a substep, or a frame's surface, may take before its device counts as hung."""


def run_on(
    device: Device,
    work: Work,
    caller: Caller,
    kernel_cache: Path | None,
    *,
    memory: int = 0,
    patience: float = PATIENCE,
    is_last: bool = False,
) -> Any:
    """In a process of its own, unless the device `is_last`: then nothing would be gained by outliving it."""
    started, variables = partial(_started, device, kernel_cache, memory, work), needs(device.backend, kernel_cache)
    if is_last and not variables:
        return started(caller)
    return isolated(started, caller, float("inf") if is_last else patience, variables)


def _started(device: Device, kernel_cache: Path | None, memory: int, work: Work, caller: Caller) -> Any:
    with diagnosed():
        start_on(device, kernel_cache, memory=memory)
        return work(caller)

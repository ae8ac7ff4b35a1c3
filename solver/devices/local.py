"""Starting a device in this process, for callers that run a solver themselves. A bake outlives its GPU instead."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import DeviceError, SpindriftError
from ..runtime.startup import diagnosed, needs, start_on
from ..scene.estimates import Estimate
from .choice import Succession


def start(
    wanted: str,
    kernel_cache: Path | None = None,
    *,
    solver: str = "flip",
    checking: Callable[[str], None] = lambda news: None,
    size: Estimate | None = None,
    passed_over: Callable[[str], None] = lambda reason: None,
    check_bounds: bool = False,
) -> str:
    """Start Quadrants on a choice of `domain.device` that passes a solver's trial, and return what to call it."""
    devices = Succession(wanted, solver, size, kernel_cache, checking=checking)
    device = devices.device
    for reason in devices.reasons:
        passed_over(reason)
    if variables := needs(device.backend, kernel_cache):
        listed = " and ".join(f"{name}={value}" for name, value in variables.items())
        raise SpindriftError(f"To simulate on {device.label} in this process, start Python with {listed}")
    with working_on(device.label):
        start_on(device, kernel_cache, memory=size.gpu_memory if size else 0, check_bounds=check_bounds)
    return device.label


@contextmanager
def working_on(label: str) -> Iterator[None]:
    """A failure of the device becomes a message with its name and the cause."""
    try:
        with diagnosed():
            yield
    except DeviceError as error:
        raise SpindriftError(f"{label} {error}") from error

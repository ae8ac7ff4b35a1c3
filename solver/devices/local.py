"""Starting a device in this process, for callers that run a solver themselves. A bake outlives its GPU instead."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import DeviceError, SpindriftError
from ..runtime.startup import diagnosed, start_on
from .choice import Succession


def start(
    wanted: str,
    kernel_cache: Path | None = None,
    *,
    solver: str = "flip",
    checking: Callable[[str], None] = lambda news: None,
    check_bounds: bool = False,
) -> str:
    """Start Quadrants on a choice of `domain.device` that passes a solver's trial, and return what to call it."""
    device = Succession(wanted, solver, kernel_cache=kernel_cache, checking=checking).device
    with working_on(device.label):
        start_on(device, kernel_cache, check_bounds=check_bounds)
    return device.label


@contextmanager
def working_on(label: str) -> Iterator[None]:
    """A failure of the device becomes a message with its name and the cause."""
    try:
        with diagnosed():
            yield
    except DeviceError as error:
        raise SpindriftError(f"{label} {error}") from error

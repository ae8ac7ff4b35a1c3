"""Launching further work on a GPU before it is known that a stage has finished.

A solve usually needs about as many iterations as the last time, and lists usually fit their arrays. So the host only
*hopes* for that, and goes on. If the hope was vain, the stage is finished when the host next needs the device, and what
was launched in between is launched again. The result is the same as if it had waited.

Only `repeatable` kernels are launched in between. Any other kernel, and any copy, first makes the host catch up.
"""

from collections.abc import Callable
from dataclasses import dataclass, field


@dataclass(frozen=True)
class _Hope:
    is_vain: Callable[[], bool]
    finish: Callable[[], None]
    launches: list[Callable[[], None]] = field(default_factory=list)
    """Those up to the next hope."""


pending: list[_Hope] = []
is_on = False
"""A CPU gains nothing by it, and a stage that is being timed must end first."""


def hope(is_vain: Callable[[], bool], finish: Callable[[], None]) -> None:
    """`finish` may hope again."""
    pending.append(_Hope(is_vain, finish))
    if not is_on:
        catch_up()


def catch_up() -> None:
    """Finish all stages."""
    while pending:
        hopes = pending.copy()
        pending.clear()
        if (vain := next((number for number, one in enumerate(hopes) if one.is_vain()), None)) is None:
            return
        hopes[vain].finish()
        catch_up()
        for one in hopes[vain:]:
            if one is not hopes[vain]:
                hope(one.is_vain, one.finish)
            for launch in one.launches:
                launch()

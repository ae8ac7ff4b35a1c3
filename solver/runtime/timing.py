"""Seconds by stage, for the statistics. A GPU runs ahead of the host, so there a wait may count to a later stage."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager

EXACT_VARIABLE = "SPINDRIFT_EXACT_STAGES"
"""While it is set, each stage waits for the device before it ends."""

end_of_stage: Callable[[], None] | None = None
_seconds: dict[str, float] = defaultdict(float)
_is_timing = False


@contextmanager
def timed(stage: str) -> Iterator[None]:
    """Decorates a function, whose time then counts to a stage. Within another stage it counts to that one."""
    global _is_timing
    if _is_timing:
        yield
        return
    start, _is_timing = time.perf_counter(), True
    try:
        yield
        if end_of_stage:
            end_of_stage()
    finally:
        _is_timing = False
        _seconds[stage] += time.perf_counter() - start


def collect() -> dict[str, float]:
    """The times since the last call."""
    return {stage: round(_seconds.pop(stage), 4) for stage in list(_seconds)}

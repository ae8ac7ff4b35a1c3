"""Counting the kernel launches and the read-backs of a substep, for scripts/benchmark.py."""

from collections import Counter
from typing import Any
from unittest import mock

import numpy as np
from spindrift.devices import local
from validation.running import Run, Table


def count(scene: Table, device_name: str) -> str:
    """Over all frames but the first two."""
    local.start(device_name)
    from quadrants.lang.kernel import Kernel

    run, counts, launch = Run(scene), Counter[str](), Kernel.__call__

    def counted(kernel: Any, *arguments: Any) -> Any:
        result = launch(kernel, *arguments)
        arrays = [array for array in arguments if isinstance(array, np.ndarray) and array.size > 4]
        counts.update(
            launches=1, scalars=result is not None, arrays=len(arrays), size=sum(one.nbytes for one in arrays)
        )
        return result

    for frame in run.frames[:2]:
        run.solver.simulate(run.job.inputs(frame))
    with mock.patch.object(Kernel, "__call__", counted):
        substeps = sum(len(run.solver.simulate(run.job.inputs(frame))) for frame in run.frames[2:])
    launches, scalars, arrays, size = (counts[name] / substeps for name in ("launches", "scalars", "arrays", "size"))
    return (
        f"{launches:.0f} launches, {scalars:.0f} scalars read back, {arrays:.1f} arrays of {size / 1e3:.0f} kB copied"
    )

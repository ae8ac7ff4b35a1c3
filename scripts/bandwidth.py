"""How near the heaviest kernels come to the memory's bandwidth, for scripts/benchmark.py."""

import time
from collections import Counter
from collections.abc import Callable
from typing import Any
from unittest import mock

from spindrift.devices import local
from validation.running import Run, Table

_COPIED = 1 << 24
# Bytes a cell in an iteration: four stencils and a prolongation on each level, a product, and PCG's step.
_CYCLE = 8 / 7 * (4 * 32 + 12) + 24 + 56


def _particles(solver: Any) -> int:
    return solver.liquid.particles.count


# The bytes that a substep's launches must at least read and write. A cell of liquid has eight particles.
_TRAFFIC: dict[str, Callable[[Any], float]] = {
    "solvers.flip.g2p._advance": lambda solver: _particles(solver) * (2 * 24 + 3 * 16 / 8),
    "solvers.projection.p2g._scatter": lambda solver: _particles(solver) * (24 + 2 * 28 / 8),
    "solvers.projection.p2g._gather": lambda solver: _particles(solver) * (24 + 28 / 8),
    "linear.pcg.step": lambda solver: _particles(solver) / 8 * 56 if hasattr(solver, "liquid") else 0,
    "linear.multigrid._whole_cycle": lambda solver: _particles(solver) / 8 * _CYCLE if hasattr(solver, "liquid") else 0,
    "solvers.gas.sweep._sweep": lambda solver: len(solver.voxels.find_live()[0]) * solver.voxels.tile_size * 3 * 16,
    "solvers.sph.push._push": lambda solver: _particles(solver) * (8 * 27 + 60),
}
# It takes several launches to visit all particles once.
_ONCE_A_SUBSTEP = "solvers.projection.p2g._scatter"


def of_copy(device_name: str) -> float:
    """Bytes a second, read and written, in a kernel that only copies."""
    local.start(device_name)
    import quadrants as qd
    from spindrift.runtime import kernels

    source, target, seconds = *(kernels.zeros(kernels.Vec4, _COPIED) for _ in range(2)), []
    kernels.fill(source, _COPIED, 1)
    for _ in range(5):
        start = time.perf_counter()
        kernels.copy(source, target, _COPIED)
        qd.sync()
        seconds.append(time.perf_counter() - start)
    return 2 * 16 * _COPIED / min(seconds)


def of_kernels(scene: Table) -> dict[str, float]:
    """Bytes a second over the scene's last frame. Start a device first."""
    import quadrants as qd
    from quadrants.lang.kernel import Kernel

    run, launch, seconds, launches = Run(scene), Kernel.__call__, dict.fromkeys(_TRAFFIC, 0.0), Counter[str]()

    def timed(kernel: Any, *arguments: Any) -> Any:
        name, start = f"{kernel.func.__module__.removeprefix('spindrift.')}.{kernel.func.__name__}", time.perf_counter()
        result = launch(kernel, *arguments)
        qd.sync()
        if name in seconds:
            seconds[name] += time.perf_counter() - start
            launches[name] += 1
        return result

    for _ in run.frames[:-1]:
        run.simulate()
    with mock.patch.object(Kernel, "__call__", timed):
        substeps = run.simulate()["substeps"]
    moved = {
        name: _TRAFFIC[name](run.solver) * (substeps if name == _ONCE_A_SUBSTEP else count)
        for name, count in launches.items()
    }
    return {name: size / seconds[name] for name, size in moved.items() if size}

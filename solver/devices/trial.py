"""Tiny bakes with known answers. A faulty driver may report nothing, and only its results give it away.

They use what real bakes use: reductions, the scan, the sort, a collider and the pressure solve. Each tries one solver
with its default settings, so the kernels that it compiles are those that the real bake needs next.
"""

import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import DeviceError, Stopped, Unstable
from ..runtime.isolation import Caller
from ..scene.frames import FrameOutputs
from ..scene.job import Job
from ..scene.load import parse_scene
from ..solvers.loop import FrameLoop

_GRAVITY, _FPS, _FRAMES, _RESOLUTION = 9.81, 24, 4, 16
_TIMED_RESOLUTION, _TIMED_SECONDS = 96, 2.0


def _box(low: list[float], high: list[float], **settings: Any) -> dict[str, Any]:
    return {"box": {"min": low, "max": high}, **settings}


# Fluid overlaps a solid wall, which must take its part away and then hold it back.
_WALL = _box([0.5, -1, -1], [0.625, 2, 2], interior="solid")
_POOL = _box([0, 0, 0], [0.625, 0.5, 0.5])
_BLOCK = _box([0.75, 0.125, 0.625], [0.9375, 0.375, 0.875])
_POOL_VOLUME, _BLOCK_VOLUME = 0.5**3, 0.1875 * 0.25**2
_PUFF = _box([0.25, 0.125, 0.125], [0.625, 0.375, 0.375], noise=0)
_PUFF_VOLUME = 0.25**3


def _set_up(solver: str, resolution: int, frames: int, check: Callable[[], None], **tables: Any) -> FrameLoop:
    domain = {"solver": solver, "min": [0, 0, 0], "max": [1, 0.5, 1], "resolution": resolution}
    domain["walls"] = {f"{axis}_{end}": "closed" for axis in "xyz" for end in ("min", "max")}
    job = Job(parse_scene({"fps": _FPS, "frames": [1, frames], "domain": domain, **tables}), Path())
    return FrameLoop(job, between_substeps=check)


def _expect(what: str, found: Any, right: float, tolerance: float) -> None:
    if not abs(found - right) <= tolerance:
        raise DeviceError(f"gives wrong results: in a test, {what} was {found:.3g} and not {right:.3g}")


def verify(solver_name: str, caller: Caller) -> None:
    """Raise a `DeviceError` unless the started device gets a solver's answers right."""
    emitters = [_PUFF] if solver_name == "gas" else [_POOL, _BLOCK]
    loop = _set_up(solver_name, _RESOLUTION, _FRAMES, caller.check, emitter=emitters, collider=[_WALL])
    try:
        *_, outputs = [loop.advance() for _ in range(_FRAMES)]
    except Unstable as error:
        raise DeviceError("gives wrong results: in a test, numbers were not finite") from error
    (_check_gas if solver_name == "gas" else _check_liquid)(loop.solver, outputs)


def _check_liquid(solver: Any, outputs: FrameOutputs) -> None:
    """A pool stays at rest behind the wall, and on the other side a block falls freely."""
    points, seconds = solver.liquid.points(), (_FRAMES - 1) / _FPS
    in_pool, each = points.positions[:, 0] < 0.51, 1 / (2 * _RESOLUTION) ** 3
    _expect("the pool's volume", in_pool.sum() * each, _POOL_VOLUME, each / 2)
    _expect("the block's volume", (~in_pool).sum() * each, _BLOCK_VOLUME, each / 2)
    _expect("the pool's depth", 2 * points.positions[in_pool, 2].mean(), 0.5, 0.02)
    _expect("the block's fall", 0.75 - points.positions[~in_pool, 2].mean(), _GRAVITY * seconds**2 / 2, 0.004)
    speeds = np.linalg.norm(points.velocities, axis=1)
    _expect("the pool's speed", speeds[in_pool].mean(), 0.0, 0.1)
    _expect("the top speed", solver.history.top_speed / _RESOLUTION, speeds.max(), 0.1 * speeds.max())
    cells = solver.liquid.tiling.indices((points.positions * _RESOLUTION).astype(int))
    _expect("the count of unsorted particles", (np.diff(cells) < 0).sum(), 0, 0)
    assert outputs.surface
    enclosed = np.linalg.det(outputs.surface.positions[outputs.surface.triangles]).sum() / 6
    _expect("the surface's volume", enclosed, _POOL_VOLUME + _BLOCK_VOLUME, 0.1 * _POOL_VOLUME)


def _check_gas(solver: Any, outputs: FrameOutputs) -> None:
    """A warm puff rises beside the wall, in a closed box."""
    centres, density = next(volume for volume in outputs.volumes or () if volume.name == "density").voxels()
    each = 1 / (solver.voxels.tiles.detail * _RESOLUTION) ** 3
    _expect("the smoke's volume", density.sum() * each, _PUFF_VOLUME, 0.02 * _PUFF_VOLUME)
    _expect("the smoke beyond a wall", density[centres[:, 0] > 0.52].sum() * each, 0.0, 1e-3 * _PUFF_VOLUME)
    # It must push air aside, which takes about a third of the acceleration, as it does for a ball.
    free_rise = _GRAVITY * solver.scene.gas.buoyancy * ((_FRAMES - 1) / _FPS) ** 2 / 2
    share = (density @ centres[:, 2] / density.sum() - 0.25) / free_rise
    _expect("the smoke's rise over that in a vacuum", share, 2 / 3, 0.25)
    _expect("the pressure's residual", outputs.stats["pressure_residual"], 0.0, 0.01)


def pace(caller: Caller) -> float:
    """Particle steps a second, with FLIP on a dam break of a third of a million particles."""
    times: list[float] = []

    def between_substeps() -> None:
        caller.check()
        times.append(time.perf_counter())
        # The first substep loads the kernels.
        if len(times) > 2 and times[-1] > times[1] + _TIMED_SECONDS:
            raise Stopped

    loop = _set_up("flip", _TIMED_RESOLUTION, 1000, between_substeps, emitter=[_box([0, 0, 0], [0.25, 0.5, 0.375])])
    with suppress(Stopped):
        for _ in range(24):
            loop.simulate()
    caller.check()
    return loop.solver.liquid.particles.count * (len(times) - 2) / (times[-1] - times[1])

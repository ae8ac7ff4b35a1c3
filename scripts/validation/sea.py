"""The sea's cases: waves that cross the tank, its sides, wakes and beaches. Lengths are in m."""

from typing import Any

import numpy as np

from .running import Run, Table, box

GRAVITY = 9.81


def sea_scene(size: list[float], resolution: int, seconds: float, air: float, sea: Table, **tables: Any) -> Table:
    """A tank round the origin, whose water is as deep as the last of its `size`, with that much `air` over it."""
    x, y, z = size
    domain = {"min": [-x / 2, -y / 2, -z], "max": [x / 2, y / 2, air], "resolution": resolution}
    return {"frames": [1, 1 + round(24 * seconds)], "sea": sea, **tables, "domain": domain | tables.get("domain", {})}


def heights(run: Run) -> np.ndarray:
    """Frames × y × x: the surface over the sea's level, at the middle of each column, as the pressure has it."""
    sea = run.solver.sea
    return np.array([sea.disturbance() + sea.heights for _ in run.steps()][1:]) * run.cell_size - _level(run)


def _level(run: Run) -> float:
    return run.job.scene.sea.level - run.job.scene.domain.min[2]


def _inner(run: Run) -> tuple[slice, slice]:
    """The columns that are in no rim."""
    west, east, south, north = np.ceil(run.solver.sea.tank.rims).astype(int)
    return slice(south, run.solver.grid.ny - north), slice(west, run.solver.grid.nx - east)


def regular_waves(cells: int, depth: float, direction: float = 0.0, periods: int = 6) -> dict[str, float]:
    """Waves 10 m and that many cells long cross a tank of three lengths. One that goes along x does so in a flume."""
    length, height = 10.0, min(0.6, 0.2 * depth)
    number = 2 * np.pi / length
    period = 2 * np.pi / np.sqrt(GRAVITY * number * np.tanh(number * depth))
    sea = {"spectrum": "regular", "wave_height": height, "wave_length": length, "depth": depth, "direction": direction}
    walls = {} if direction else {"y_min": "closed", "y_max": "closed"}
    size = [3 * length, 3 * length if direction else 6 * length / cells, min(depth, 4.0)]
    run = Run(sea_scene(size, 3 * cells, periods * period, 1.2, sea, domain={"walls": walls}))
    found = heights(run)[(slice(None), *_inner(run))]
    times, last = np.arange(len(found)) / 24, slice(-round(2 * period * 24), None)
    swing = 2 * np.tensordot(np.exp(2j * np.pi * times[last] / period), found[last], 1) / len(times[last])
    sizes = np.abs(swing)
    # The sides set the period, so an error of the waves' speed shows as one of their length.
    steps = [np.angle(np.sum(one[1:] * one[:-1].conj())) for one in (swing.T, swing)]
    return {
        "height": float(2 * sizes.mean() / height - 1),
        "period": float(np.sqrt(np.hypot(*steps) / run.cell_size / number) - 1),
        "unevenness": float(sizes.std() / sizes.mean()),
        "drift": float((found[last].mean() - found[: len(times[last])].mean()) / run.cell_size),
    }


def echo(resolution: int) -> dict[str, float]:
    """A paddle makes waves 6 m long in a calm flume of 36 m, which the far side knows nothing of. Their part that
    comes back is told from the part that goes by its wavenumber's sign."""
    length, depth = 6.0, 2.0
    period = 2 * np.pi / np.sqrt(GRAVITY * 2 * np.pi / length * np.tanh(2 * np.pi * depth / length))
    frames = range(1, round(24 * 20 * period))
    keys = [{"frame": n, "position": [0.08 * np.sin(2 * np.pi * (n - 1) / 24 / period), 0, 0]} for n in frames]
    tables: Table = {"collider": [box([-19, -5, -3], [-17, 5, 2], keys=keys)]}
    tables["domain"] = {"walls": dict.fromkeys(("x_min", "y_min", "y_max"), "closed")}
    run = Run(
        sea_scene([36, 6 * 36 / resolution, depth], resolution, len(frames) / 24, 1.0, {"depth": depth}, **tables)
    )
    x = (np.arange(resolution) + 0.5) * run.cell_size - 18
    found = heights(run)[-round(4 * period * 24) :, :, np.abs(x - 5) < 6].mean(axis=1)
    swing = np.exp(2j * np.pi * np.arange(len(found)) / 24 / period) @ (found - found.mean(axis=0))
    spectrum = np.abs(np.fft.fft(swing * np.hanning(len(swing)), 1024))
    peak = spectrum.argmax()
    return {"reflection": float(spectrum[-peak] / spectrum[peak])}


def wind_sea(resolution: int, seconds: float = 30) -> dict[str, float]:
    """The significant height of a wind sea in the middle of a tank, against the one that was asked for."""
    run = Run(
        sea_scene([30, 20, 3], resolution, seconds, 1.5, {"wave_height": 0.6, "wave_length": 12, "direction": 20})
    )
    found = heights(run)[(slice(None), *_inner(run))]
    return {"height": float(4 * found.std() / 0.6 - 1), "level": float(found.mean() / run.cell_size)}

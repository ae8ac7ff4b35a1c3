"""Gas against the laws of moving air: wind, jets, plumes and vortex rings."""

from typing import Any

import numpy as np

from .gas import SIDES, gas_tank, grid_of
from .running import Run, box, last_of, smoke

OPEN = dict.fromkeys(SIDES, "open")


def _ball(centre: Any, radius: float, **settings: Any) -> dict[str, Any]:
    return {"sphere": {"center": list(centre), "radius": radius}, **settings}


def puff_in_wind(resolution: int, wind: Any = (3.0, -2.0, 1.5), **tables: Any) -> dict[str, float]:
    """A cold puff after 4 m: the error in its velocity, and by how much it is longer than it is wide."""
    speed = float(np.linalg.norm(wind))
    puff = _ball(4 - 2 * np.array(wind) / speed, 0.5, temperature=0, noise=0)
    run = Run(gas_tank([8] * 3, resolution, 1 + round(96 / speed), emitter=[puff], **tables or {"gas": {"wind": wind}}))
    places, amounts = smoke(last_of(run.outputs()))
    velocity = (np.average(places, axis=0, weights=amounts) - puff["sphere"]["center"]) * 24 / (len(run.frames) - 1)
    widths = np.sqrt(np.linalg.eigvalsh(np.cov(places.T, aweights=amounts)))
    return {"velocity": float(np.linalg.norm(velocity - wind)) / speed, "stretch": float(widths[2] / widths[0] - 1)}


def jet(resolution: int, speed: float, frames: int = 12) -> dict[str, float]:
    """Of a nozzle 1 m wide, at the worst frame: the smoke's width up to the first voxels past the mouth, how far it is
    behind the nozzle, and the top speed as a share of that asked for."""
    nozzle = box([3.5, 3.5, 6.7], [4.5, 4.5, 7.3], mode="inflow", velocity=[0, 0, -speed], temperature=0)
    run, rows = Run(gas_tank([8, 8, 12], resolution, frames, OPEN, emitter=[nozzle])), []
    for outputs in run.outputs():
        places, amounts = smoke(outputs)
        seen = places[amounts > 0.05]
        width = np.ptp(seen[seen[:, 2] > 6.7 - run.cell_size / 2, :2], axis=0).max() + run.cell_size / 2
        rows.append([width, max(seen[:, 2].max() - 7.3, 0), run.solver.history.top_speed * run.cell_size / speed])
    # A jet begins with a ring, which has left once the gas has gone a few widths.
    return dict(
        zip(("width", "behind", "speed"), np.max(rows[1 + int(6 * 24 / speed) :], axis=0).tolist(), strict=True)
    )


def plume_growth(resolution: int, seconds: float = 16, **gas: Any) -> dict[str, float]:
    """How fast the mean plume widens with height, by the radius at which its smoke falls to 1/e of the middle's."""
    vent = _ball([2, 2, 0.3], 0.2, mode="inflow")
    run = Run(gas_tank([4, 4, 5], resolution, round(24 * seconds), emitter=[vent], gas=gas))
    total = np.zeros(run.solver.voxels.counts)
    for frame, outputs in enumerate(run.outputs()):
        if frame > 24 * 6 and frame % 3 == 0:
            total = total + grid_of(run, outputs)
    x, _, z = ((np.arange(count) + 0.5) * 5 / total.shape[2] for count in total.shape)
    layers = np.moveaxis(total, 2, 0)[(used := (z > 0.8) & (z < 4.2))]
    # For a Gaussian, that radius squared is the sum of the variances along both axes.
    radii = [np.sqrt(sum(np.cov(x, aweights=layer.sum(axis), ddof=0) for axis in (0, 1))) for layer in layers]
    growth = float(np.polyfit(z[used], radii, 1)[0])
    return {"growth": growth, "off_0.125": growth - 0.125}


def vortex_ring(resolution: int, seconds: int = 30, **gas: Any) -> dict[str, float]:
    """How far the ring of a puff 0.4 m wide goes before it has lost half the speed of its second second, by when it
    has formed. That is in the puff's widths, and it `lasts` so many seconds."""
    puff = _ball([0.8, 1.5, 1.5], 0.2, velocity=[3, 0, 0], temperature=0, noise=0)
    run = Run(gas_tank([16, 3, 3], resolution, 24 * seconds + 1, OPEN, emitter=[puff], gas=gas))
    places: list[float] = []
    for solver in (run.solver for frame in run.steps() if frame % 24 == 1):
        speeds = solver.fields.velocity.to_numpy()[: solver.grid.size][solver.tiling.box()].clip(0) ** 4
        places.append(np.average(np.arange(len(speeds)), weights=speeds.sum(axis=(1, 2))) * run.cell_size)
        if len(places) > 3 and places[-1] - places[-2] < (places[2] - places[1]) / 2:
            break
    return {"widths": float(places[-1] - places[0]) / 0.4, "lasts": len(places) - 1}

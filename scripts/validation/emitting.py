"""How well emitters give what is asked of them: trails, weights and rates."""

from typing import Any

import numpy as np

from .running import Run, Table, last_of, matter, tank

WEIGHTLESS = [0, 0, 0]


def sheet(weights: Any = None, *, side: float = 0.4, height: float = 0.8, across: int = 8) -> Table:
    """A level square that faces down. `weights` is a function of x, from 0 to 1 across it."""
    x, y = np.indices((across + 1, across + 1)).reshape(2, -1) / across
    corners = np.flatnonzero((x < 1) & (y < 1))[:, None] + [0, 1, across + 2, across + 1]
    vertices = np.column_stack([0.5 + side * (x - 0.5), 0.5 + side * (y - 0.5), np.full(len(x), height)])
    if weights is None:
        return {"mesh": (vertices, corners)}
    return {"mesh": {"vertices": vertices, "triangles": corners, "weight": weights(x)}, "weight": "weight"}


def trail(solver: str, resolution: int, direction: Any = (3, 2, 1), radius: float = 1.5) -> float:
    """The thinnest slice over the thickest, behind a point of so many cells' radius that moves four cells a frame."""
    along, frames = np.divide(direction, np.linalg.norm(direction)), round(resolution * 0.7 / 4)
    places = 0.15 + np.outer(np.arange(frames + 1), along) * 4 / resolution
    emitter: Table = {
        "points": [{"position": [place], "radius": radius / resolution} for place in places],
        "mode": "inflow",
    }
    emitter |= {"temperature": 0, "noise": 0, "inherit_velocity": 0} if solver == "gas" else {}
    run = Run(tank([1, 1, 1], resolution, frames + 1, domain={"solver": solver}, emitter=[emitter], gravity=WEIGHTLESS))
    points, amounts = last_of(matter(run))
    slices = np.histogram((points - 0.15) @ along * resolution, np.arange(2, 4 * frames - 1.9, 2), weights=amounts)[0]
    return float(slices.min() / slices.max())


def weighting(solver: str, resolution: int) -> float:
    """The largest error in the share of each half of an inflow whose weight rises from 0 to 1 across it."""
    plain: Table = {"mode": "inflow", "velocity": [0, 0, -1]}
    plain |= {"temperature": 0, "noise": 0} if solver == "gas" else {}
    halves = []
    for shape in (sheet(), sheet(lambda x: x)):
        frames = 1 if solver == "gas" else 8
        scene = tank(
            [1, 1, 1], resolution, frames, domain={"solver": solver}, emitter=[shape | plain], gravity=WEIGHTLESS
        )
        points, amounts = last_of(matter(Run(scene)))
        halves.append(np.bincount(points[:, 0] > 0.5, amounts))
    return float(np.abs(halves[1] / halves[0] / [0.25, 0.75] - 1).max())


def rate(solver: str, resolution: int, shape: Table, litres: float = 30.0) -> float:
    """The error in what an inflow has poured after half a second."""
    run = Run(
        tank([1, 1, 1], resolution, 13, domain={"solver": solver}, emitter=[shape | {"mode": "inflow", "rate": litres}])
    )
    return run.volume(last_of(run.particles())) / (litres / 2000) - 1


def errors(solver: str, resolution: int) -> dict[str, float]:
    found = {"thinning": 1 - trail(solver, resolution), "weight": weighting(solver, resolution)}
    return found if solver == "gas" else found | {"rate": rate(solver, resolution, sheet(side=0.15))}

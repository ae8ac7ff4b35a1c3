"""Cases of fizz, a head and wet maps. Each returns its measurements by name."""

import numpy as np

from .running import Run, Table, box, last_of, tank


def poured_beer(resolution: int, frames: int, **liquid: float) -> Table:
    """48 ml are poured into a tank 4 cm wide within a second, and land at about 1.2 m/s."""
    tap = box([0.015, 0.015, 0.085], [0.025, 0.025, 0.09], mode="inflow", velocity=[0, 0, -0.48])
    tap["keys"] = [{"frame": 1, "enabled": True}, {"frame": 25, "enabled": False}]
    return tank([0.04, 0.04, 0.1], resolution, frames, emitter=[tap], liquid={"preset": "beer", **liquid})


def head(resolution: int) -> dict[str, float]:
    """The foam's share of the beer after the pour. Then, a second later: the share of foam that is not on top, the
    errors in how far it has settled, in the beer's volume, and in the height of the whole."""
    run = Run(poured_beer(resolution, 60, head_life=2.0, fizz=0.0))
    stats = [outputs.stats for outputs in run.outputs()]
    points, (before, after) = run.solver.liquid.points(), (stats[35], stats[59])
    is_foam, heights = points.attributes["liquid"] == 1, points.positions[:, 2]
    return {
        "share": before["head"] / before["volume"],
        "below": float(np.mean(heights[is_foam] < after["volume"] / 0.04**2 - 1.5 * run.cell_size)),
        "settling": after["head"] / before["head"] / np.exp(-0.5) - 1,
        "volume": after["volume"] / after["emitted"] - 1,
        "height": float(2 * heights.mean() * 0.04**2 / (after["volume"] + after["head"]) - 1),
    }


def fizz(resolution: int) -> dict[str, float]:
    """In a still glass 8 cm wide: the bubbles, and how much larger and faster the upper ones are than the lower."""
    run = Run(tank([0.08] * 3, resolution, 30, emitter=[box([0, 0, 0], [0.08, 0.08, 0.06])], liquid={"fizz": 1}))
    points = last_of(run.outputs()).whitewater
    heights, radii = points.positions[:, 2], points.attributes["radius"]
    low, high = heights < 0.015, (heights > 0.035) & (heights < 0.05)
    return {
        "bubbles": len(heights),
        "highest": float(heights.max()),
        "growth": float(radii[high].mean() / radii[low].mean()),
        "speeding": float(points.velocities[high, 2].mean() / points.velocities[low, 2].mean()),
    }

"""Cases of viscosity and floating, for either liquid solver. Each returns its measurements by name."""

import numpy as np

from .liquid import GRAVITY
from .running import Run, Table, box, last_of, tank


def poiseuille(cells: int, solver: str, offset: float = 0.3) -> dict[str, float]:
    """The error in the top speed of syrup that falls between two plates, `cells` apart and `offset` off the grid.

    The syrup is 23 times as long as the gap is wide, so that its two ends add little drag.
    """
    cell, gap, viscosity = 0.1 / cells, 0.1, 0.05
    left, width, depth, height = (1 + offset) * cell, (cells + 3) * cell, 6 * cell, 24 * gap
    plates = [box([-1, -1, -1], [left, 1, 9]), box([left + gap, -1, -1], [1, 1, 9])]
    # Closed sides would hold the syrup too.
    walls = dict.fromkeys(("y_min", "y_max", "z_min", "z_max"), "open")
    tables: Table = {"domain": {"solver": solver, "walls": walls}, "collider": plates}
    syrup = box([0, 0, 0.05], [width, depth, height - 0.01])
    run = Run(
        tank(
            [width, depth, height],
            24 * cells,
            13,
            fps=100,
            emitter=[syrup],
            liquid={"viscosity": 1000 * viscosity},
            **tables,
        )
    )
    points = last_of(run.particles())
    across, up = (points.positions[:, 0] - left) / gap - 0.5, points.positions[:, 2]
    middle = np.abs(up - up.mean()) < gap / 2
    top_speed = -np.polyfit(across[middle] ** 2, points.velocities[middle, 2], 1)[1]
    return {"speed": float(top_speed / (GRAVITY * gap**2 / (8 * viscosity)) - 1)}


def coiling(resolution: int, solver: str, seconds: float = 1.5) -> dict[str, float]:
    """A stream of honey 6 mm wide falls 7 cm. How far it swings off its axis 12 mm above the floor, in its own radii,
    and how many times it changes sides there."""
    tap = {"sphere": {"center": [0.0253, 0.0248, 0.072], "radius": 0.003}, "mode": "inflow", "velocity": [0, 0, -0.25]}
    tables: Table = {"liquid": {"viscosity": 30, "density": 1400}, "domain": {"solver": solver}}
    run = Run(tank([0.05, 0.05, 0.08], resolution, round(48 * seconds), fps=48, emitter=[tap], **tables))
    offsets = []
    for points in run.particles():
        falling = (np.abs(points.positions[:, 2] - 0.018) < 0.002) & (points.velocities[:, 2] < -0.05)
        if falling.any():
            offsets.append(points.positions[falling, :2].mean(axis=0) - [0.0253, 0.0248])
    widest = np.array(offsets)[:, np.var(offsets, axis=0).argmax()]
    return {"swing": float(np.abs(widest).max() / 0.003), "reversals": float((np.diff(widest > 0)).sum())}


def floating_slab(
    resolution: int, solver: str, density: float, seconds: float = 4, draught: float = 0.045
) -> dict[str, float]:
    """A slab 0.5 × 0.5 × 0.2 m is let go that deep in a pool. Over the last second: the share of it that is under, the
    error in that, its height over the floor, its tilt in degrees, and its RMS speed, also over that of the first."""
    slab = box([0.25, 0.25, 0.375 - draught], [0.75, 0.75, 0.575 - draught], floating=True, density=density)
    tables: Table = {"emitter": [box([0, 0, 0], [1, 1, 0.375])], "collider": [slab], "domain": {"solver": solver}}
    run, rows = Run(tank([1, 1, 0.75], resolution, round(24 * seconds), **tables)), []
    for points in run.particles():
        pose = np.array(run.solver.liquid.floaters.poses(run.solver.space, run.solver.space)["0"])
        centre = (pose @ [0.5, 0.5, 0.475 - draught, 1])[:3]
        # The level comes from the mean height of the liquid that is clear of the slab.
        clear = np.abs(points.positions[:, :2] - centre[:2]).max(axis=1) > 0.33
        rows.append([2 * points.positions[clear, 2].mean(), centre[2] - 0.1, np.degrees(np.arccos(min(pose[2, 2], 1)))])
    level, bottom, tilt = np.array(rows)[-24:].T
    first, last = (24 * float(np.sqrt(np.mean(np.diff(heights) ** 2))) for heights in (np.array(rows)[:24, 1], bottom))
    under = float(np.minimum((level - bottom) / 0.2, 1).mean())
    return {
        "under": under,
        "error": under / min(density / 1000, 1) - 1,
        "height": float(bottom.mean()),
        "tilt": float(tilt.max()),
        "speed": last,
        "growth": last / first,
    }

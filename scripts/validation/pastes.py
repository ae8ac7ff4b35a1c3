"""Cases of yield stress, sand, several liquids and melting. Each returns its measurements by name."""

from dataclasses import replace

import numpy as np

from .liquid import GRAVITY
from .running import Run, Table, box, enclosed_volume, last_of, tank


def layer_on_slope(cells: int, seconds: float = 6.0) -> dict[str, float]:
    """Paste that is 1.6 times too deep for a slope of 25° runs down it. The error in the depth that stays behind, which
    is that many cells, and how much that still changes over the last second."""
    depth, slope = 0.01, np.radians(25)
    cell = depth / cells
    liquid = {"yield_stress": 1000 * GRAVITY * depth * np.sin(slope), "viscosity": 0.5}
    # Gravity is tilted. The sides slip, and the paste falls off the floor's end.
    size = [34 * depth, 6 * cell, 3 * depth]
    sides = [box([-1, y, -1], [1, y + 1, 1], friction=0) for y in (cell - 1, 5 * cell)]
    tables: Table = {"collider": [box([-1, -1, -1], [32 * depth, 1, 0.6 * depth]), *sides], "liquid": liquid}
    tables |= {"gravity": [GRAVITY * np.sin(slope), 0, -GRAVITY * np.cos(slope)]}
    tables |= {"domain": {"walls": {"x_max": "open", "z_min": "open"}}}
    paste = box([depth, 0, 0.6 * depth], [31 * depth, size[1], 2.2 * depth])
    run = Run(tank(size, 34 * cells, round(24 * seconds), emitter=[paste], **tables))
    counts = [np.sum(np.abs(points.positions[:, 0] - 15 * depth) < 2 * depth) for points in run.particles()]
    depths = np.array(counts) * cell**3 / 8 / (4 * depth * 4 * cell) / depth
    return {"depth": float(depths[-1] - 1), "creep": float(depths[-25] - depths[-1])}


def standing_block(resolution: int, seconds: float = 10.0) -> dict[str, float]:
    """A cube 4 cm high, whose weight on its base is half its yield stress. The share of its height that it loses."""
    liquid = {"yield_stress": 2 * 1000 * GRAVITY * 0.04, "viscosity": 1.0}
    block = box([0.02, 0.02, 0], [0.06, 0.06, 0.04])
    run = Run(tank([0.08] * 3, resolution, round(24 * seconds), emitter=[block], liquid=liquid))
    tops = [np.quantile(points.positions[:, 2], 0.98) for points in run.particles()]
    return {"lost": float(1 - tops[-1] / tops[0])}


def sand_pile(resolution: int, angle: float, seconds: float = 4.0) -> dict[str, float]:
    """Sand is poured onto one spot. How much steeper than its friction angle the pile is, in degrees."""
    stop = [{"frame": round(24 * (seconds - 0.7)), "enabled": False}]
    tap = {"sphere": {"center": [0.2, 0.2, 0.1], "radius": 0.016}, "mode": "inflow", "velocity": [0, 0, -0.25]}
    liquid = {"friction_angle": angle, "density": 1500}
    run = Run(tank([0.4, 0.4, 0.16], resolution, round(24 * seconds), emitter=[tap | {"keys": stop}], liquid=liquid))
    positions = last_of(run.particles()).positions
    # A cone's radius at each height follows from the particles in that layer.
    counts, edges = np.histogram(positions[:, 2], np.arange(0, 0.16, run.cell_size))
    radii = np.sqrt(counts * run.cell_size**2 / 8 / np.pi)
    flank = radii > 0.5 * radii[0]  # the stream flattens the top
    steepness = -1 / np.polyfit(edges[:-1][flank], radii[flank], 1)[0]
    return {"angle": float(np.degrees(np.arctan(steepness)) - angle)}


def oil_and_water(resolution: int, seconds: float = 4.0, solver: str = "flip") -> dict[str, float]:
    """A ball of oil starts at the bottom of a tank 10 cm wide. The share of it that is not in the top layer at the
    end, and the most by which either liquid's surface encloses another volume than it was given."""
    oil = {"sphere": {"center": [0.047, 0.052, 0.032], "radius": 0.03}, "liquid": {"density": 910, "viscosity": 0.08}}
    tables: Table = {"emitter": [oil, box([0, 0, 0], [0.1, 0.1, 0.08])], "domain": {"solver": solver}}
    run = Run(tank([0.1] * 3, resolution, round(24 * seconds), liquid={"viscosity": 0.001}, **tables))
    points = last_of(run.particles())
    is_oil, heights = points.attributes["liquid"] == 1, points.positions[:, 2]
    water_level = np.quantile(heights, 1 - is_oil.mean())
    surface = run.surface()
    assert surface.triangles is not None
    of_oil = surface.attributes["liquid"][surface.triangles[:, 0]] == 1
    volumes = np.array(
        [enclosed_volume(replace(surface, triangles=surface.triangles[own])) for own in (of_oil, ~of_oil)]
    )
    ball = 4 / 3 * np.pi * 0.03**3
    return {
        "below": float(np.mean(heights[is_oil] < water_level - run.cell_size)),
        "volume": float(np.abs(volumes / [ball, 8e-4 - ball] - 1).max()),
    }


def stone_on(liquid: Table, resolution: int = 24) -> dict[str, float]:
    """A cube of stone 3 cm high is laid on a bed, and presses on it with 740 Pa. How far it sinks in a second, over its
    height."""
    stone = box([0.035, 0.035, 0.05], [0.065, 0.065, 0.08], floating=True, density=2500)
    run = Run(
        tank([0.1] * 3, resolution, 25, emitter=[box([0, 0, 0], [0.1, 0.1, 0.05])], collider=[stone], liquid=liquid)
    )
    pose = np.array(last_of(run.outputs()).stats["floating"]["0"])
    return {"sunk": float(0.065 - pose[2] @ [0.05, 0.05, 0.065, 1]) / 0.03}


def stefan(resolution: int, seconds: float = 2.0) -> dict[str, float]:
    """A solid at its melting point lies under a plate that is half its latent heat warmer. The error in the depth that
    has melted, which is 2 λ √(conduction × t) with λ exp(λ²) erf(λ) = ½ / √π."""
    liquid = {"temperature": -0.1, "melting_range": 0.1, "conduction": 60.0, "air_exchange": 0}
    plate = box([-1, -1, 0.0311], [1, 1, 1], temperature=40)
    tables: Table = {"emitter": [box([0, 0, 0], [0.01, 0.01, 0.0311])], "collider": [plate], "gravity": [0, 0, 0]}
    run = Run(tank([0.01, 0.01, 0.04], resolution, round(24 * seconds) + 1, liquid=liquid, **tables))
    molten = np.clip(last_of(run.particles()).attributes["enthalpy"] / 80, 0, 1).mean()
    return {"front": float(0.0311 * molten / (2 * 0.46479 * np.sqrt(60e-6 * seconds)) - 1)}


def stiff_scene(resolution: int, frames: int) -> Table:
    """A ball and a bar of 10,000 Pa·s fall on a step and sag."""
    ball = {"sphere": {"center": [0.3, 0.3, 0.35], "radius": 0.2}}
    emitters, step = [ball, box([0.3, 0.6, 0.25], [0.9, 0.8, 0.4])], box([0.5, 0, 0], [1, 1, 0.2])
    return tank([1, 1, 0.75], resolution, frames, emitter=emitters, collider=[step], liquid={"viscosity": 1e4})


def stiff_solve(resolution: int) -> dict[str, float]:
    """The highest residual of `stiff_scene`, and the iterations of a substep."""
    stats = [outputs.stats for outputs in Run(stiff_scene(resolution, 9)).outputs()]
    iterations, substeps = (sum(entry[name] for entry in stats) for name in ("viscosity_iterations", "substeps"))
    return {"residual": max(entry["viscosity_residual"] for entry in stats), "iterations": iterations / substeps}

"""The gas's cases. Each returns its measurements by name, in SI units or as fractions."""

from typing import Any

import numpy as np
from spindrift.scene.frames import FrameOutputs

from .running import Run, Table, box, last_of, reference, tank

SIDES = [f"{axis}_{end}" for axis in "xyz" for end in ("min", "max")]
CLOSED = dict.fromkeys(SIDES, "closed")


def gas_tank(size: Any, resolution: int, frames: int, walls: Table | None = None, **tables: Any) -> Table:
    return tank(
        size, resolution, frames, domain={"solver": "gas", "walls": walls or {}, **tables.pop("domain", {})}, **tables
    )


def grid_of(run: Run, outputs: FrameOutputs, name: str = "density") -> np.ndarray:
    """One of a frame's volumes as an array [x, y, z]."""
    shape = run.solver.voxels.counts
    return next(volume for volume in outputs.volumes if volume.name == name).dense(shape)


def faces(run: Run, values: Any = None) -> list[np.ndarray]:
    """An array over faces, by default the velocity in cells a second, as [x, y, z] with one of the border."""
    whole = (values or run.solver.fields.velocity).to_numpy().reshape(3, -1)
    return [part[run.solver.tiling.box(border=1)] for part in whole]


def set_velocity(run: Run, components: list[np.ndarray]) -> None:
    run.solver.tiling.add_all()
    whole = np.zeros((3, run.solver.grid.size), np.float32)
    for part, values in zip(whole, components, strict=False):
        part[run.solver.tiling.box()] = values
    run.solver.fields.velocity.from_numpy(whole.ravel())
    run.solver.history.top_speed = float(np.abs(whole).max())


def largest_divergence(run: Run) -> float:
    flows = [
        speed * area for speed, area in zip(faces(run), faces(run, run.solver.solids.fractions.aperture), strict=True)
    ]
    divergence = np.sum([np.roll(flow, -1, axis) - flow for axis, flow in enumerate(flows)], axis=0)
    return float(np.abs(divergence[1:-1, 1:-1, 1:-1]).max())


def projection(resolution: int) -> dict[str, float]:
    """The largest divergence of a random velocity in a closed box with obstacles, after projection over before."""
    obstacles = [
        {"sphere": {"center": [0.4, 0.5, 0.5], "radius": 0.2}},
        box([0.7, 0.1, 0], [0.7, 0.9, 0.8], rotation=[0, 20, 10]),
    ]
    run = Run(gas_tank([1, 1, 1], resolution, 1, CLOSED, emitter=[box([0, 0, 0], [1, 1, 1])], collider=obstacles))
    next(run.steps())
    set_velocity(run, list(np.random.default_rng(0).normal(size=(3, *run.solver.space.cells))))
    before = largest_divergence(run)
    run.solver.flow.project(np.inf)
    return {"divergence": largest_divergence(run) / before}


def cavity(resolution: int, reynolds: int) -> dict[str, float]:
    """The largest difference from Ghia's table along both centre lines of a lid-driven cavity, in steady flow."""
    seconds = 12 if reynolds <= 100 else 40
    walls = dict.fromkeys(SIDES[:4], "no_slip")
    gas = {"viscosity": 1 / reynolds, "turbulence": 0, "detail": 1, "detail_turbulence": 0}
    run = Run(gas_tank([1, 1, 0], resolution, 24 * seconds, walls, gas=gas, domain={"sliding": {"y_max": [1, 0, 0]}}))
    last_of(run.steps())
    u, v, _ = (part[:, :, 1] * run.cell_size for part in faces(run))
    centres, middle, table = (
        (np.arange(-1, resolution + 1) + 0.5) / resolution,
        resolution // 2 + 1,
        reference("ghia_1982_cavity.csv"),
    )
    column = 1 if reynolds == 100 else 2
    errors = (
        np.interp(table[:, 0], centres, u[middle]) - table[:, column],
        np.interp(table[:, 3], centres, v[:, middle]) - table[:, 3 + column],
    )
    return {"velocity": float(np.abs(errors).max())}


def taylor_green(resolution: int, viscosity: float = 0.01, **gas: Any) -> dict[str, float]:
    """The error in a vortex array's speed, from 1 m/s, after 1 s in a box 1 m wide that wraps."""
    gas = {"viscosity": viscosity, "turbulence": 0, **gas}
    run = Run(gas_tank([1, 1, 0], resolution, 25, dict.fromkeys(SIDES[:4], "wrap"), gas=gas))
    next(steps := run.steps())
    edge, centre = (2 * np.pi * (np.arange(resolution) + offset) / resolution for offset in (0, 0.5))
    u, v = np.outer(np.sin(edge), np.cos(centre)), -np.outer(np.cos(centre), np.sin(edge))
    set_velocity(run, [resolution * u[..., None], resolution * v[..., None]])
    last_of(steps)
    speed = np.vdot(faces(run)[0][1:-1, 1:-1, 1], u) / np.vdot(u, u) / resolution
    return {"decay": float(speed / np.exp(-2 * viscosity * (2 * np.pi) ** 2) - 1)}


def vortex_pair(resolution: int) -> dict[str, float]:
    """A blob pushed with no noise, after 1 s: the flow's difference from its mirror image, and how far it went."""
    blob = {"sphere": {"center": [0.5, 0.25, 0], "radius": 0.1}, "velocity": [0, 1, 0], "temperature": 0, "noise": 0}
    run = Run(gas_tank([1, 1, 0], resolution, 25, CLOSED, emitter=[blob], gas={"detail_turbulence": 0}))
    last_of(run.steps())
    v = faces(run)[1][1:-1, 1:-1, 1]
    ahead = v[resolution // 2].argmax()
    return {
        "asymmetry": float(np.abs(v - v[::-1]).max() / v.max()),
        "travelled": float(ahead / resolution - 0.25),
        "backflow": float(-v[:, ahead].min() / v.max()),
    }


def chambers(resolution: int) -> dict[str, float]:
    """The worst change in the smoke of two sealed chambers over 100 frames, with a slanted sheet between them."""
    wall = box([0.51, -1, -1], [0.51, 2, 2], rotation=[0, 0, 8])
    puffs = [
        {"sphere": {"center": [x, 0.25, 0.2], "radius": 0.12}, "density": density}
        for x, density in ((0.25, 1), (0.76, 3))
    ]
    run = Run(gas_tank([1, 0.5, 0.75], resolution, 101, CLOSED, emitter=puffs, collider=[wall]))
    x, y, _ = (np.indices(run.solver.voxels.counts) + 0.5) / run.solver.voxels.counts[0]
    left = x < 0.51 - (y - 0.5) * np.tan(np.radians(8))
    masses = np.array(
        [[grid[left].sum(), grid[~left].sum()] for grid in (grid_of(run, outputs) for outputs in run.outputs())]
    )
    return {"mass": float(np.abs(masses / masses[0] - 1).max())}


def plume_height(resolution: int) -> dict[str, float]:
    """How high the smoke of examples/plume.toml is at frame 48."""
    vent = {"sphere": {"center": [1, 1, 0.4], "radius": 0.25}, "mode": "inflow"}
    run = Run(
        gas_tank(
            [2, 2, 4], resolution, 48, emitter=[vent], collider=[{"sphere": {"center": [1, 1, 1.6], "radius": 0.3}}]
        )
    )
    layers = grid_of(run, last_of(run.outputs())).max(axis=(0, 1))
    return {"height": float(4 * (np.flatnonzero(layers > 0.05)[-1] + 1) / len(layers))}

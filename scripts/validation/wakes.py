"""Boats and beaches in a sea. Lengths are in m."""

import numpy as np
from spindrift.scene.boat import hull
from spindrift.scene.frames import FrameOutputs

from .running import Run, Table, box, last_of
from .sea import GRAVITY, heights, sea_scene


def boat(length: float, speed: float, seconds: float, **settings: object) -> Table:
    """It starts at the origin."""
    keys = [{"frame": 1 + round(24 * time), "position": [speed * time, 0, 0]} for time in (0, seconds)]
    return {"name": "Boat", "mesh": hull(length), "keys": keys, **settings}


def boat_scene(resolution: int, speed: float, seconds: float, sea: Table | None = None, **settings: object) -> Table:
    """A boat of 5 m in a tank of 24 by 12 m that follows it."""
    scene = sea_scene([24, 12, 2], resolution, seconds, 2.5, sea or {}, collider=[boat(5, speed, seconds, **settings)])
    scene["domain"] |= {"follow": "Boat", "min": [-17, -6, -2], "max": [7, 6, 2.5]}
    return scene


def wake_heights(outputs: FrameOutputs) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The x, the y and the heights as [y, x] of the grid that holds the wake, in the tank and beyond."""
    assert outputs.wake
    x, y, z = outputs.wake.positions.reshape(-1, int(outputs.wake.attributes["column"].max()) + 1, 3).transpose(2, 0, 1)
    return x[0], y[:, 0], z


def kelvin(resolution: int, seconds: float = 16) -> dict[str, float]:
    """A hull of 3 m at 2.4 m/s, which is a Froude number of 0.44. The half-angle's error is in degrees.

    The highest waves lie inside Kelvin's line, by a distance that grows as the cube root. So the wake's edge is taken
    where they have fallen to two thirds, as an Airy function has at the line itself."""
    speed = 2.4
    length = 2 * np.pi * speed**2 / GRAVITY
    scene = sea_scene([20, 14, 2], resolution, seconds, 1.0, {}, collider=[boat(3, speed, seconds, position=[0, 0, 0])])
    scene["domain"] |= {"follow": "Boat", "min": [-15, -7, -2], "max": [5, 7, 1]}
    run = Run(scene)
    last_of(run.steps())
    x, y, z = wake_heights(run.solver.outputs({}))
    behind, z = speed * seconds - x, z - np.median(z)
    is_used = (behind > 1.2 * length) & (behind < 0.4 * speed * seconds)
    line = z[np.abs(y) < 0.15 * length].mean(axis=0)[is_used]
    spectrum = np.abs(np.fft.rfft((line - line.mean()) * np.hanning(len(line)), 4096))
    window = np.ones(round(length / (x[1] - x[0])))
    sizes = np.sqrt([np.convolve(row, window, "same") for row in z**2])[:, is_used]
    edges = [np.abs(y[column > 0.66 * column.max()]).max() for column in sizes.T]
    return {
        "angle": float(np.degrees(np.arctan(np.polyfit(behind[is_used], edges, 1)[0])) - 19.47),
        "length": float(4096 * (x[1] - x[0]) / spectrum.argmax() / length - 1),
    }


def beach_scene(
    resolution: int, seconds: float, slope: float = 1 / 12, height: float = 0.7, width: float = 0.0
) -> Table:
    """Waves 16 m long come from water 2 m deep. The shore is at x = 0. With no `width` it is a narrow flume."""
    far, near = -2 / slope - 10, 0.6 / slope
    ground = np.array([[x, y, slope * x] for x in (2 * far, 2 * near) for y in (-200, 200)])
    sea = {"spectrum": "regular", "wave_height": height, "wave_length": 16, "depth": 2}
    side = width / 2 or 3 * (near - far) / resolution
    domain = {"min": [far, -side, -2], "max": [near, side, 1.6], "resolution": resolution}
    domain["walls"] = {} if width else {"y_min": "closed", "y_max": "closed"}
    collider = {"mesh": (ground, np.array([[0, 2, 1], [1, 2, 3]]))}
    return {"frames": [1, 1 + round(24 * seconds)], "sea": sea, "domain": domain, "collider": [collider]}


def breaking(resolution: int, slope: float = 1 / 12, height: float = 0.7) -> dict[str, float]:
    """Waves break where they are highest. How far their height over the depth there is from 0.8."""
    run = Run(beach_scene(resolution, 24, slope, height))
    found = heights(run)[-16 * 24 :].mean(axis=1)
    x = run.job.scene.domain.min[0] + (np.arange(found.shape[1]) + 0.5) * run.cell_size
    sizes = np.ptp(found.reshape(4, -1, len(x)), axis=1).mean(axis=0)
    sizes = np.convolve(np.nan_to_num(sizes), np.ones(resolution // 40) / (resolution // 40), "same")
    place = sizes.argmax()
    return {"off_0.8": float(sizes[place] / (-slope * x[place]) - 0.8), "growth": float(sizes[place] / height)}


def waterfall_scene(resolution: int, seconds: float) -> Table:
    """A stream 2 m wide falls 3 m into a pool."""
    stream = box([-4, -1, 3], [-3.6, 1, 3.4], mode="inflow", velocity=[2, 0, 0])
    scene = sea_scene([10, 8, 1.2], resolution, seconds, 4.0, {}, emitter=[stream])
    return scene | {"collider": [box([-6, -5, -2], [-2.5, 5, 3])], "liquid": {"whitewater": 1}}


def whitewater_area(scene: Table) -> tuple[float, float]:
    """In m² and seen from above, at the last frame: what the surface's foam covers, and the squares of a quarter
    metre that hold points."""
    run = Run(scene | {"liquid": {"whitewater": 1}})
    last_of(run.steps())
    outputs = run.solver.outputs({})
    a, b, c = outputs.surface.positions[outputs.surface.triangles].transpose(1, 0, 2)
    foam = outputs.surface.attributes["foam"][outputs.surface.triangles].mean(axis=1)
    squares = np.unique(np.floor(4 * outputs.whitewater.positions[:, :2]), axis=0)
    return float(foam @ np.maximum(np.cross(b - a, c - a)[:, 2], 0) / 2), len(squares) / 16


def whitewater_areas(name: str, resolutions: tuple[int, ...] = (64, 128, 192)) -> dict[str, float]:
    """The largest over the smallest."""
    scenes = (boat_scene(n, 10, 2) if name == "boat" else waterfall_scene(n, 3) for n in resolutions)
    areas = np.array([whitewater_area(scene) for scene in scenes])
    ratios = areas.max(axis=0) / areas.min(axis=0)
    return {"foam": ratios[0], "points": ratios[1]} | {
        f"m2_at_{n}": own for n, own in zip(resolutions, areas[:, 0], strict=True)
    }

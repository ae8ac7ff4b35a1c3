"""How well guides steer: along curves, and into shapes."""

from typing import Any

import numpy as np

from .running import Run, Table, box, last_of, matter, tank

LETTERS = [
    # An H, an I and a T, which do not touch: each stroke's left, bottom, right and top.
    *((0.10, 0.45, 0.18, 0.85), (0.18, 0.61, 0.30, 0.69), (0.30, 0.45, 0.38, 0.85), (0.46, 0.45, 0.54, 0.85)),
    *((0.62, 0.77, 0.90, 0.85), (0.72, 0.45, 0.80, 0.77)),
]


def helix(scale: float = 1.0) -> np.ndarray:
    """It climbs in a turn and a half."""
    turn = np.linspace(0, 3 * np.pi, 90)
    return scale * np.column_stack([0.5 + 0.28 * np.cos(turn), 0.5 + 0.28 * np.sin(turn), 0.15 + 0.07 * turn])


def wave(scale: float = 1.0) -> np.ndarray:
    """It rises, dips and swerves."""
    t = np.linspace(0, 1, 90)
    return scale * np.column_stack([0.1 + 0.8 * t, 0.5 + 0.2 * np.sin(7 * t), 0.25 + 0.4 * t + 0.15 * np.sin(9 * t)])


def curve_scene(solver: str, resolution: int, points: np.ndarray, scale: float, **guide: Any) -> Table:
    """It ends before the fluid has come to the curve's end."""
    radius, speed, start = 0.07 * scale, 1.5 * scale**0.5, points[1] - points[0]
    emitter = {"sphere": {"center": points[0].tolist(), "radius": 0.75 * radius}, "mode": "inflow"}
    emitter["velocity"] = (speed * start / np.linalg.norm(start)).tolist()
    frames = round(0.8 * np.linalg.norm(np.diff(points, axis=0), axis=1).sum() / speed * 24) + 1
    guide = {"type": "curve", "points": points, "radius": radius, "speed": speed, **guide}
    return tank([scale] * 3, resolution, frames, domain={"solver": solver}, emitter=[emitter], guide=[guide])


def along_curve(solver: str, resolution: int, shape: str, scale: float) -> dict[str, float]:
    """The share of the fluid that is outside the radius, and the error in its median speed."""
    points = {"helix": helix, "wave": wave}[shape](scale)
    run = Run(curve_scene(solver, resolution, points, scale))
    guide = run.job.scene.guide[0]
    if solver == "gas":
        volumes = {volume.name: volume for volume in last_of(run.outputs()).volumes}
        places, amounts = volumes["density"].voxels()
        cells, velocities = volumes["velocity"].voxels()
        speeds = np.linalg.norm(velocities[_apart(cells, points) < guide.radius], axis=1)
        speeds = speeds[_apart(cells[_apart(cells, points) < guide.radius], places[amounts > 0.3][::7]) < guide.radius]
    else:
        found = last_of(run.particles())
        places, amounts, speeds = found.positions, None, np.linalg.norm(found.velocities, axis=1)
    within = np.average(_apart(places, points) < guide.radius, weights=amounts)
    return {"outside": float(1 - within), "speed": float(np.median(speeds) / guide.speed - 1)}


def _apart(places: np.ndarray, line: np.ndarray) -> np.ndarray:
    parts = np.array_split(places, len(places) // 2000 + 1)
    return np.concatenate([np.linalg.norm(part[:, None] - line, axis=2).min(axis=1) for part in parts])


def word() -> tuple[np.ndarray, np.ndarray]:
    """The mesh of the LETTERS, which stand across y."""
    from spindrift.scene.shapes import box_mesh

    parts = [box_mesh(np.array([right - left, 0.12, top - bottom])) for left, bottom, right, top in LETTERS]
    middles = [[(left + right) / 2, 0.25, (bottom + top) / 2] for left, bottom, right, top in LETTERS]
    vertices = np.vstack([own + middle for (own, _), middle in zip(parts, middles, strict=True)])
    return vertices, np.vstack([faces + len(own) * number for number, (own, faces) in enumerate(parts)])


def in_word(places: np.ndarray) -> np.ndarray:
    """For each place and each stroke."""
    (x, y, z), (left, bottom, right, top) = places.T[:, :, None], np.transpose(LETTERS)
    return (x > left) & (x < right) & (z > bottom) & (z < top) & (np.abs(y - 0.25) < 0.06)


def shape_scene(solver: str, resolution: int, shape: str, frames: int = 73, **guide: Any) -> Table:
    """A pool of the shape's own volume, in a corner of the floor."""
    own: Table
    if shape == "word":
        volume, own = (
            sum(0.12 * (right - left) * (top - bottom) for left, bottom, right, top in LETTERS),
            {"mesh": word()},
        )
    else:
        volume, own = 4 / 3 * np.pi * 0.17**3, {"sphere": {"center": [0.6, 0.25, 0.6], "radius": 0.17}}
    # In whole layers of particles.
    layers = max(round(volume / 0.25 * 2 * resolution), 1)
    pool = box([0, 0, 0], [volume * 2 * resolution / layers / 0.5, 0.5, layers / 2 / resolution], temperature=0)
    walls = dict.fromkeys(("x_min", "x_max", "y_min", "y_max"), "closed")
    guides = [{"type": "shape", **own, **guide}]
    return tank(
        [1, 0.5, 1], resolution, frames, domain={"solver": solver, "walls": walls}, emitter=[pool], guide=guides
    )


def into_shape(solver: str, resolution: int, shape: str) -> dict[str, float]:
    """After three seconds: the share of the fluid that is outside, the share that was lost, and the share that would
    have to move for an even filling, among boxes 1/16 m wide."""

    def is_inside(places: np.ndarray) -> np.ndarray:
        if shape == "word":
            return in_word(places).sum(axis=1) > 0
        return np.linalg.norm(places - [0.6, 0.25, 0.6], axis=1) < 0.17

    def shares(places: np.ndarray, amounts: np.ndarray | None) -> np.ndarray:
        boxes = np.histogramdd(places, 16, [(0, 1)] * 3, weights=amounts)[0]
        return boxes / boxes.sum()

    frames = matter(Run(shape_scene(solver, resolution, shape)))
    before, (places, amounts) = next(frames)[1].sum(), last_of(frames)
    anywhere = (np.indices((128, 64, 128)).reshape(3, -1).T + 0.5) / 128
    return {
        "outside": float(np.average(~is_inside(places), weights=amounts)),
        "lost": float(1 - amounts.sum() / before),
        "uneven": float(np.abs(shares(places, amounts) - shares(anywhere[is_inside(anywhere)], None)).sum() / 2),
    }

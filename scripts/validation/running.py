"""Running a scene in this process, with default settings, and measuring the result. Start a device first."""

import os
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from spindrift.scene.frames import FrameOutputs, Points
from spindrift.scene.scripted import job_of, parse_scene
from spindrift.solvers.loop import FrameLoop

Table = dict[str, Any]
Frame = TypeVar("Frame")


class Run(FrameLoop):
    def __init__(self, scene: Table, folder: Path = Path()) -> None:
        super().__init__(job_of(replace(parse_scene(scene), folder=folder)))
        first, last = self.job.scene.frames
        self.frames = range(first, last + 1)
        self.cell_size = self.solver.space.cell_size

    def outputs(self) -> Iterator[FrameOutputs]:
        return (self.advance() for _ in self.frames)

    def particles(self) -> Iterator[Points]:
        """Each frame's particles, without the cost of a surface."""
        return (self.solver.liquid.points() for _ in self.steps())

    def steps(self) -> Iterator[int]:
        """Simulates frame by frame, with no output."""
        for frame in self.frames:
            self.simulate()
            yield frame

    def surface(self) -> Points:
        """The surface of the particles as they are now."""
        return self.solver.liquid.surface(1.0)

    def volume(self, particles: Points) -> float:
        return len(particles.positions) * self.cell_size**3 / 8


def last_of(frames: Iterator[Frame]) -> Frame:
    return deque(frames, maxlen=1)[0]


def box(low: Any, high: Any, **settings: Any) -> Table:
    return {"box": {"min": list(low), "max": list(high)}, **settings}


def tank(size: Any, resolution: int, frames: int, *, fps: float = 24, **tables: Any) -> Table:
    """A scene whose domain reaches from the origin to `size`."""
    domain = {"min": [0, 0, 0], "max": list(size), "resolution": resolution, **tables.pop("domain", {})}
    return {"fps": fps, "frames": [1, frames], "domain": domain, **tables}


def enclosed_volume(surface: Points) -> float:
    assert surface.triangles is not None
    a, b, c = surface.positions.astype(float)[surface.triangles].transpose(1, 0, 2)
    return float(np.vdot(a, np.cross(b, c)) / 6)


def smoke(outputs: FrameOutputs) -> tuple[np.ndarray, np.ndarray]:
    """The centres and the densities of the voxels."""
    return next(volume for volume in outputs.volumes if volume.name == "density").voxels()


def matter(run: Run) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each frame, the places and the amounts of its smoke or its liquid."""
    if run.job.scene.domain.solver == "gas":
        return map(smoke, run.outputs())
    return ((points.positions, np.ones(len(points.positions))) for points in run.particles())


def reference(name: str) -> np.ndarray:
    """A table of published measurements, from the folder that SPINDRIFT_REFERENCE names."""
    lines = (Path(os.environ["SPINDRIFT_REFERENCE"]) / name).read_text().splitlines()
    return np.loadtxt([line for line in lines if not line.startswith("#")][1:], delimiter=",")

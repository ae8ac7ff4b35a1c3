"""The solvers, and the interface that they share."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from ..objects import Objects
from ..scene.frames import FrameInputs, FrameOutputs
from ..scene.settings import Scene


class Advancing(Protocol):
    def advance(self, inputs: FrameInputs, between_substeps: Callable[[], None] = ...) -> FrameOutputs: ...

    def save(self) -> dict[str, np.ndarray]: ...


class Solver(Advancing, Protocol):
    def load(self, state: dict[str, np.ndarray]) -> None:
        """The state may be from a scene with other settings and objects, but the same grid and kind of particle."""


def make_solver(scene: Scene, objects: Objects) -> Solver:
    """Start a device first. Only the chosen solver's kernels are loaded."""
    if scene.domain.solver == "gas":
        from .gas.solver import GasSolver

        return GasSolver(scene, objects)
    if scene.domain.solver == "sph":
        from .sph.solver import SphSolver

        return SphSolver(scene, objects)
    from .flip.solver import FlipSolver

    return FlipSolver(scene, objects)

"""The solvers, and the interface that they share."""

from collections.abc import Callable
from typing import Any, Protocol

from ..cache.checkpoint import State
from ..linear.convergence import Convergence
from ..objects import Objects
from ..scene.frames import FrameInputs, FrameOutputs
from ..scene.settings import Scene


class Advancing(Protocol):
    def simulate(self, inputs: FrameInputs, between_substeps: Callable[[], None]) -> list[Convergence]:
        """Move the fluid to the next frame, and return how each substep's pressure solve went."""

    def outputs(self, stats: dict[str, Any]) -> FrameOutputs:
        """The frame that has just been simulated, with more statistics. It moves nothing."""

    def save(self) -> State: ...


class Solver(Advancing, Protocol):
    def load(self, state: State) -> None:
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

"""The air's motion on one grid: it carries itself, is pushed by forces, and is made free of divergence."""

import math

from ...colliders.solids import Solids
from ...grid.tiling import Tiling
from ...linear.convergence import Convergence
from ...linear.poisson import PressureSolver
from ...runtime.timing import timed
from ...scene.keys import ever
from ...scene.settings import Gas
from .advect import advect, trace
from .fields import make_fields
from .forces import accelerate, drive
from .project import project
from .viscosity import diffuse_velocity
from .walls import Walls


class Flow:
    def __init__(self, tiling: Tiling, walls: Walls, settings: Gas, cell_size: float) -> None:
        self.tiling, self.grid, self.walls, self._settings = tiling, tiling.grid, walls, settings
        self._cell_size = cell_size
        self.solids = Solids(tiling, finds_holes=False)
        self.fields, self.pressure = make_fields(tiling, is_viscous=ever(settings, "viscosity")), PressureSolver(tiling)
        self.pressure_time = math.inf
        """The time in which the latest pressure acted."""
        self._top_speed = tiling.tallies.take()

    @property
    def traced_share(self) -> float:
        """Of a substep: how far the fields' `back` and `forth` reach after `predict`."""
        return 0.5 if self._settings.advection == "reflection" else 1.0

    @property
    def top_speed(self) -> float:
        """Of the latest projection, in cells a second."""
        return self._top_speed.real()

    def predict(self, dt: float, viscosity: float, *, jolted: bool) -> Convergence:
        """Advection, forces, viscosity and the emitters' velocity: all of a substep but its last half of pressure,
        which `project(dt / 2)` adds. The viscosity is in m²/s.

        The pressure of a moving wall or a fast jet comes in jolts. One that was `jolted` must not act twice.
        """
        convergence = Convergence(0, 0.0)
        if self._settings.advection == "reflection":
            convergence = self._reflect(dt)
        else:
            self._leapfrog(dt, 0.0 if jolted else dt / 2 / self.pressure_time)
        if viscosity:
            # Viscosity must see the velocity that pressure will leave, or the gas would slip along walls.
            share = dt / 2 / self.pressure_time
            self._accelerate(0.0, share)
            diffuse_velocity(self.solids, self.fields, self.walls, viscosity * dt / self._cell_size**2)
            self._accelerate(0.0, -share)
        self.drive()
        return convergence

    def drive(self) -> None:
        drive(self.grid, self.fields, self.solids.fractions.aperture, *self.grid.form)

    def project(self, pressure_time: float) -> Convergence:
        """Take the divergence out of the velocity. A pressure that acts for an infinite time is not used again."""
        guess = pressure_time / self.pressure_time if math.isfinite(pressure_time) else 0.0
        self.pressure_time = pressure_time
        return project(self.solids, self.fields, self.walls, self.pressure, guess, self._top_speed)

    def _leapfrog(self, dt: float, pressure_share: float) -> None:
        """Half of the forces and of the latest pressure act before advection, which is then of second order in time.

        Without that every substep would take a slice off each vortex.
        """
        trace(self.solids, self.fields, self.walls, dt)
        self._accelerate(dt / 2, pressure_share)
        self._advect()
        self._accelerate(dt / 2, 0.0)

    def _reflect(self, dt: float) -> Convergence:
        """Advection-reflection (Zehnder, Narain and Thomaszewski 2018): the pressure at half time acts twice."""
        trace(self.solids, self.fields, self.walls, dt / 2)
        self._advect()
        self._accelerate(dt / 2, 0.0)
        convergence = self.project(dt / 2)
        trace(self.solids, self.fields, self.walls, dt / 2)
        self._accelerate(dt / 2, 1.0)
        self._advect()
        return convergence

    @timed("forces")
    def _accelerate(self, dt: float, pressure_share: float) -> None:
        aperture, rhs = self.solids.fractions.aperture, self.pressure.rhs
        accelerate(self.grid, self.fields, aperture, rhs, dt, pressure_share, *self.grid.form)

    def _advect(self) -> None:
        corrected, cubic = self._settings.advection != "semi_lagrangian", self._settings.sampling == "cubic"
        advect(
            self.grid,
            self.fields,
            self.walls,
            self.solids.fractions.aperture,
            self.traced_share,
            corrected=corrected,
            cubic=cubic,
        )

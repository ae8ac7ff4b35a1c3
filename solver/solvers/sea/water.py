"""The sea's part in a frame and a substep."""

from collections.abc import Callable

import numpy as np
import quadrants as qd

from ...runtime import kernels
from ...runtime.kernels import Array, zeros
from ...runtime.timing import timed
from ...scene.tank import Tank, centres
from ...sources.emission import Sites
from ...sources.hulls import outside_hulls
from ..liquid.body import Liquid
from ..projection.fields import Fields
from . import rim, sides
from .filling import ground_under, sites_of_sea
from .flow import SeaFlow

# The rate at the tank's side, over that at which waves and the tank's own motion cross the rim.
_STRENGTH = 5.0
_AT_ONCE = 1e6


class SeaWater:
    def __init__(self, tank: Tank, liquid: Liquid, fields: Fields) -> None:
        self.tank, self._liquid, self._fields, self._grid = tank, liquid, fields, liquid.grid
        self._flow, self._shape = SeaFlow(tank, liquid.tiling), (self._grid.ny, self._grid.nx)
        self._sides, self._faces = sides.make_sides(tank)
        self._levels = rim.Levels(*(zeros(kind, self._grid.nx * self._grid.ny) for kind in (qd.f32, qd.f32, qd.i32)))
        self._nothing_deep = liquid.tiling.array(qd.i32)
        self._walls: list[object] | None = None
        self.heights = np.zeros(self._shape)
        self.top_speed = float(
            np.linalg.norm(tank.current) + np.linalg.norm(tank.simulated.speeds) / tank.space.cell_size
        )

    @timed("sea")
    def begin_frame(self, lay: Callable[[Sites], None], *, is_empty: bool) -> None:
        """Fill the tank if it `is_empty`, or else the columns that it has moved on to."""
        liquid, flow, (x, y) = self._liquid, self._flow.arrays, self._liquid.objects.scrolled.tolist()
        obstacles = [obstacle for obstacle, _ in liquid.solids.placed]
        if (walls := [id(one.body) for one in obstacles if one.body.mesh.still]) != self._walls or x or y:
            self._walls, (self._ground, bed) = list(walls), ground_under(self.tank, obstacles)
            self.tank.set_bed(bed)
            kernels.write_all(flow, ground=self._ground.ravel(), openness=self.tank.openness.ravel())
        is_new = np.ones(self._shape, bool)
        if not is_empty:
            is_new[max(-y, 0) : max(self._grid.ny - y, 0), max(-x, 0) : max(self._grid.nx - x, 0)] = False
        if is_new.any():
            sites = sites_of_sea(self.tank, liquid.inputs.time, self._ground, is_new)
            # Hulls are in new water only at the start, and after a cut.
            has_hulls = is_new.mean() > 0.2
            lay(outside_hulls(sites, obstacles, self._grid.extent, floating_only=False) if has_hulls else sites)
            kernels.write_all(flow, rate=_AT_ONCE * is_new.ravel())
            self._flow.set_surface(liquid.inputs.time)
            self._flow.set_velocity(liquid.inputs.time)
            self._relax(liquid.particles.now, 1.0)
        kernels.write_all(flow, rate=self._rates().ravel())

    def _rates(self) -> np.ndarray:
        tank, inputs = self.tank, self._liquid.inputs
        drift = np.abs(inputs.tank_velocity - tank.current[:2]).repeat(2)
        waves = np.sqrt(tank.gravity * np.minimum(tank.rims, tank.depth))
        strongest = _STRENGTH * (waves + drift) / np.maximum(tank.rims, 1e-6)
        shares = np.broadcast_arrays(*tank.into_rims(centres(self._grid.nx), centres(self._grid.ny)[:, None]))
        rates = np.max([rate * share**2 for rate, share in zip(strongest, shares, strict=True)], axis=0)
        # The current comes in through the shallows too, and the sea's velocity is only known where there is a rate.
        return rates * np.maximum(tank.openness, 1.0 if tank.current.any() else 1e-3)

    @timed("sea")
    def begin_substep(self, time: float, dt: float) -> None:
        """Once the face fractions are known."""
        self.heights = self._flow.set_surface(time)
        self._flow.set_velocity(time + dt / 2)
        sides.set_speeds(self._grid, self._sides, self._faces, self._flow.arrays, self._liquid.solids.fractions, dt)

    def add_inflow(self, rhs: Array) -> None:
        sides.add_inflow(self._grid, self._sides, self._faces, self._fields, rhs)

    def clear(self, rhs: Array) -> None:
        sides.clear(self._grid, self._sides, self._faces, rhs)

    def set_faces(self, delta_v: np.ndarray) -> None:
        sides.set_faces(self._grid, self._sides, self._faces, self._fields, delta_v)

    @timed("sea")
    def exchange(self, number: int, dt: float) -> int:
        """Relax the particles' `next`, and trade particles with the sea. Returns how many were dropped."""
        grid, flow, particles, solids = self._grid, self._flow.arrays, self._liquid.particles, self._liquid.solids
        self._relax(particles.next, dt)
        ways, before = (particles.now.position, particles.next.position), particles.count
        dropped = rim.lower_levels(
            grid, flow, self._levels, self._fields.fill, solids.cut_cells, particles.start, *ways, dt
        )
        dropped += sides.let_out(grid, flow, ways[1], particles.count, int(self.tank.is_sea @ (1 << np.arange(6))))
        deep, seed = particles.deep.inside if particles.deep else self._nothing_deep, number * 7919 % 1_000_003
        inlets = grid, self._sides, self._faces, flow, solids.triangles, solids.cut_cells, particles.start, deep
        particles.add(lambda *room: sides.let_in(*inlets, *room, seed, particles.extras))
        particles.add(lambda *room: rim.raise_levels(grid, flow, self._levels, *room, seed, dt, particles.extras))
        self._liquid.paint_as_own(particles.count - before)
        return dropped

    def _relax(self, moved: object, dt: float) -> None:
        particles = self._liquid.particles
        rim.relax_particles(self._grid, self._flow.arrays, particles.now.position, moved, particles.count, dt)
        if particles.deep:
            rim.relax_deep(self._grid, self._flow.arrays, particles.deep, dt)

    def disturbance(self) -> np.ndarray:
        """As [y, x]: how far the tank's surface lay over the sea's in the latest substep, or NaN where unknown."""
        found = kernels.read(self._levels.found).reshape(self._shape)
        return np.where(found == rim.UNKNOWN, np.nan, found - self.heights)

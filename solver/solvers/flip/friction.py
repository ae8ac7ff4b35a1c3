"""Rough colliders slow the particles beside them."""

import quadrants as qd

from ...colliders.cut_cells import CutCells, nearest_wall, wall_foot, wall_friction, wall_normal, wall_velocity
from ...colliders.solids import Solids
from ...grid.layout import Grid, cell_at, index_of
from ...particles.friction import gripped, wall_drag
from ...particles.storage import ParticleArrays, Particles
from ...runtime.kernels import kernel, ramp
from ...runtime.timing import timed
from ...scene.object_settings import NATURAL_FRICTION


@timed("collide")
def apply_wall_friction(particles: Particles, solids: Solids, dt: float) -> None:
    """Change the velocities `now`."""
    if any(obstacle.friction > NATURAL_FRICTION for obstacle, _ in solids.placed):
        _apply_wall_friction(particles.grid, solids.cut_cells, particles.now, particles.count, dt)


@kernel
def _apply_wall_friction(grid: Grid, cut_cells: CutCells, particles: ParticleArrays, count: int, dt: float) -> None:
    for i in range(count):
        point, velocity = particles.position[i], particles.velocity[i]
        if cut_cells.near[index_of(grid, cell_at(grid, point))]:
            wall = nearest_wall(grid, cut_cells, point)
            if wall >= 0:
                closeness = 1.0 - ramp(
                    qd.abs(wall_normal(cut_cells, wall).dot(point - wall_foot(cut_cells, wall))), 0.4, 0.8
                )
                drag = wall_drag(
                    wall_friction(cut_cells, wall),
                    (velocity - wall_velocity(cut_cells, wall)).norm(),
                    dt * closeness / 0.6,
                )
                particles.velocity[i] = gripped(
                    velocity, wall_normal(cut_cells, wall), wall_velocity(cut_cells, wall), drag
                )

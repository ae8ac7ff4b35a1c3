"""Joining the particles that floating bodies push on to those bodies."""

import quadrants as qd

from ...grid.layout import Grid
from ...particles.neighbours import row_near
from ...particles.storage import Particles
from ...rigid.coupling import Coupling, Entries, join
from ...runtime.kernels import Static, Vec3, Vec3s, kernel
from .boundary import OWNER, REACH, SURFACE, Boundary, Ghosts, rows_to_search
from .smoothing_kernels import layer_share
from .walls import from_sample


def join_particles(coupling: Coupling, particles: Particles, boundary: Boundary, shape: int) -> None:
    position, entries = particles.now.position, coupling.make_room(2 * particles.count)
    _join(particles.grid, position, particles.count, boundary.ghosts, entries, layer_share(shape), boundary.layered)


@kernel
def _join(
    grid: Grid, position: Vec3s, count: int, ghosts: Ghosts, entries: Entries, strength: float, layered: Static
) -> None:
    """A particle between two bodies pushes both."""
    for i in range(count):
        point, gradient, body, other_gradient, other = position[i], Vec3(0.0), -1, Vec3(0.0), -1
        for row in range(rows_to_search(grid, ghosts, point)):
            first, last = row_near(grid, ghosts.start, point, row, 1.0 if layered else REACH)
            for sample in range(first, last):
                own = entries.body_of[qd.cast(ghosts.extra[2 * sample + SURFACE][OWNER], qd.i32)]
                added = from_sample(ghosts, sample, point, layered)
                if own >= 0 and added.w > 0.0:
                    if body < 0 or body == own:
                        gradient, body = gradient + added.xyz, own
                    elif other < 0 or other == own:
                        other_gradient, other = other_gradient + added.xyz, own
        if body >= 0:
            join(entries, i, body, -strength * gradient, point)
        if other >= 0:
            join(entries, i, other, -strength * other_gradient, point)

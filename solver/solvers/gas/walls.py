"""What the domain's walls mean for the gas's velocity, written into the border so that stencils need no cases."""

from dataclasses import dataclass

import numpy as np
import quadrants as qd

from ...grid.layout import Grid, counts, index_of, is_open, strides, wraps
from ...runtime import kernels
from ...runtime.kernels import Floats, Int3, Static, Vec4, Vec4s, func, kernel, zeros
from ...scene.settings import Domain
from ...scene.space import Space
from ...scene.walls import resolve_walls


@dataclass(frozen=True)
class Walls:
    grip: Vec4s
    """For each side of the grid: the wall's velocity, and 1 if gas sticks to it."""


def make_walls(domain: Domain, space: Space) -> Walls:
    kinds, rows = resolve_walls(domain), np.zeros((6, 4))
    for side, name in enumerate(space.side_names):
        if kinds[name] == "no_slip":
            rows[side] = [*space.vectors_to_grid(np.array(getattr(domain.sliding, name))), 1]
    grip = zeros(Vec4, 6)
    kernels.write(grip, rows)
    return Walls(grip)


@func
def _on_side(axis: Static, along: int, u: int, v: int) -> Int3:
    cell = Int3(0)
    cell[axis], cell[(axis + 1) % 3], cell[(axis + 2) % 3] = along, u, v
    return cell


@kernel
def fill_border(grid: Grid, walls: Walls, velocity: Floats, axes: Static) -> None:
    """Mirror the velocity in closed walls, repeat it across those that wrap, and leave still air beyond open ones."""
    for axis in qd.static(range(axes)):
        # A flat grid has no border in z.
        rim = Int3(2, 2, 2 * (axes - 2))
        u_rim, v_rim = rim[(axis + 1) % 3], rim[(axis + 2) % 3]
        for v, u in qd.ndrange(
            (-v_rim, counts(grid)[(axis + 2) % 3] + v_rim), (-u_rim, counts(grid)[(axis + 1) % 3] + u_rim)
        ):
            count, stride = counts(grid)[axis], strides(grid)[axis]
            for component in range(axes):
                first = component * grid.size + index_of(grid, _on_side(axis, 0, u, v))
                for layer in range(4):
                    high = layer >> 1
                    place = qd.select(high, count + (layer & 1), -1 - (layer & 1))
                    wall, value = walls.grip[2 * axis + high], 0.0
                    if wraps(grid, axis):
                        value = velocity[first + (place % count) * stride]
                    elif component == axis:
                        value = qd.select(place == count, velocity[first + count * stride], 0.0)
                    elif not is_open(grid, axis, high):
                        mirrored = velocity[first + qd.select(high, 2 * count - 1 - place, -1 - place) * stride]
                        own = qd.select(component == 0, wall.x, qd.select(component == 1, wall.y, wall.z))
                        value = qd.math.mix(mirrored, 2.0 * own - mirrored, wall.w)
                    velocity[first + place * stride] = value


@kernel
def join_wrapped_faces(grid: Grid, aperture: Floats) -> None:
    """The first and last face along an axis that wraps are one, which a collider may narrow from either side."""
    for axis in qd.static(range(3)):
        for v, u in qd.ndrange(counts(grid)[(axis + 2) % 3] * wraps(grid, axis), counts(grid)[(axis + 1) % 3]):
            first = axis * grid.size + index_of(grid, _on_side(axis, 0, u, v))
            last = first + counts(grid)[axis] * strides(grid)[axis]
            narrower = qd.min(aperture[first], aperture[last])
            aperture[first], aperture[last] = narrower, narrower

"""What the domain's walls mean for the gas's velocity, written into the border so that stencils need no cases."""

from dataclasses import dataclass

import numpy as np
import quadrants as qd

from ...grid.layout import BORDER, FIRST_CELL, Grid, counts, index_of, is_open, wraps
from ...runtime import kernels
from ...runtime.kernels import Floats, Int2, Int3, Static, Vec4, Vec4s, func, kernel, zeros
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


@func
def _reach(grid: Grid, axis: Static, axes: Static) -> tuple[int, int]:
    """The range of the tiles along an axis, with the domain's border. A flat grid has none in z."""
    rim = qd.static(BORDER if axis < axes else 0)
    return qd.max(grid.bounds[0][axis], -rim), qd.min(grid.bounds[1][axis], counts(grid)[axis] + rim)


@kernel
def fill_border(grid: Grid, walls: Walls, velocity: Floats, axes: Static) -> None:
    """Mirror the velocity in closed walls, and repeat it across those that wrap. Beyond open ones air stays still."""
    for axis in qd.static(range(axes)):
        u_range, v_range = _reach(grid, (axis + 1) % 3, axes), _reach(grid, (axis + 2) % 3, axes)
        for v, u in qd.ndrange((v_range[0], v_range[1]), (u_range[0], u_range[1])):
            count, is_still = (
                counts(grid)[axis],
                Int2(is_open(grid, axis, 0), is_open(grid, axis, 1)) * (1 - wraps(grid, axis)),
            )
            for layer in range(2 * is_still[0], 4 - 2 * is_still[1]):
                high = layer >> 1
                place = qd.select(high, count + (layer & 1), -1 - (layer & 1))
                target = index_of(grid, _on_side(axis, place, u, v))
                if target >= FIRST_CELL:
                    image = qd.select(wraps(grid, axis), place % count, qd.select(high, 2 * count, 0) - 1 - place)
                    source, wall = index_of(grid, _on_side(axis, image, u, v)), walls.grip[2 * axis + high]
                    for component in qd.static(range(axes)):
                        value = velocity[component * grid.size + source]
                        if not wraps(grid, axis):
                            if qd.static(component == axis):
                                value = qd.select(place == count, velocity[axis * grid.size + target], 0.0)
                            else:
                                value = qd.math.mix(value, 2.0 * wall[component] - value, wall.w)
                        velocity[component * grid.size + target] = value


@kernel
def join_wrapped_faces(grid: Grid, aperture: Floats) -> None:
    """The first and last face along an axis that wraps are one, which a collider may narrow from either side."""
    for axis in qd.static(range(3)):
        for v, u in qd.ndrange(counts(grid)[(axis + 2) % 3] * wraps(grid, axis), counts(grid)[(axis + 1) % 3]):
            first = axis * grid.size + index_of(grid, _on_side(axis, 0, u, v))
            last = axis * grid.size + index_of(grid, _on_side(axis, counts(grid)[axis], u, v))
            narrower = qd.min(aperture[first], aperture[last])
            aperture[first], aperture[last] = narrower, narrower

"""A closed surface for each of the liquids that do not mix.

Each is the whole liquid's, cut off where another takes over. They overlap a little, so that a ray goes into the next
before it leaves the last, and is bent as by the one surface between them.
"""

from dataclasses import replace

import numpy as np
import quadrants as qd

from ...grid.layout import Grid, cell_of, corner_offset, corner_weight, counts, shifted
from ...runtime.kernels import Floats, Ints, Vec3, kernel
from ...scene.frames import Points
from .field import Field, off_contour
from .lattice import POINTS

# By how much of the volume a liquid may be behind the strongest, and still be drawn.
OVERLAP = 0.05


@kernel
def cut_to_phase(grid: Grid, shares: Floats, phases: Ints, phase: int, field: Field) -> None:
    """`shares` are each liquid's volume over the cells, and `phases` say which is the first that it mixes with."""
    for i in range(field.cells.count[0]):
        cell = field.cells.cells[i]
        for member in range(POINTS):
            place, own, mixed, other = cell_of(grid, cell), 0.0, 0.0, 0.0
            towards = qd.math.clamp(place + 2 * corner_offset(member) - 1, 0, counts(grid) - 1) - place
            for number in range(phases.shape[0]):
                share = 0.0
                for corner in qd.static(range(8)):
                    beside = shifted(grid, cell, towards * corner_offset(corner))
                    share += corner_weight(Vec3(0.25), corner) * shares[number * grid.size + beside]
                own += qd.select(phases[number] == phase, share, 0.0)
                mixed += qd.select(phases[number] == 0 and phase != 0, share, 0.0)
                other = qd.max(other, mixed, qd.select(phases[number] == phase, 0.0, share))
            point, lead = POINTS * cell + member, (own - other) / (own + other + 1e-9) + OVERLAP
            field.value[point] = off_contour(qd.min(field.value[point], qd.select(own > 0.0, 0.5 * lead, -1.0)))
            if own <= other:
                # No drop is drawn here either.
                field.peak[point] = 1.0


def joined(parts: dict[int, Points]) -> Points:
    """The surfaces of the phases as one, with the attribute `liquid`."""
    meshes = [
        replace(part, attributes=part.attributes | {"liquid": np.full(len(part.positions), phase, np.float32)})
        for phase, part in parts.items()
    ]
    starts = np.cumsum([0, *(len(mesh.positions) for mesh in meshes)], dtype=np.int32)
    return Points(
        np.vstack([mesh.positions for mesh in meshes]),
        np.vstack([mesh.velocities for mesh in meshes]),
        np.vstack([mesh.triangles + start for mesh, start in zip(meshes, starts, strict=False)]),
        {name: np.concatenate([mesh.attributes[name] for mesh in meshes]) for name in meshes[0].attributes},
    )

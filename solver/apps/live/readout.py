"""A solver's fluid as arrays that Blender can hand to the GPU as they are."""

from typing import Any

import numpy as np
import quadrants as qd

from ...runtime import kernels
from ...runtime.kernels import Int3, Vec4s, kernel
from ...scene.motion import affine, transform
from ...solvers.gas.voxels import Tiles, locate
from ...solvers.liquid.attributes import COLOUR_NAMES
from .wire import Message


def read_out(solver: Any) -> Message:
    return _gas(solver) if solver.scene.domain.solver == "gas" else _liquid(solver)


def _liquid(solver: Any) -> Message:
    """In the world: the particles' "positions", with any "colors", and the "floating" objects' triangles' corners."""
    liquid = solver.liquid
    points = liquid.points()
    arrays = {"positions": points.positions}
    if "colour" in liquid.attributes.places:
        arrays["colors"] = np.column_stack([points.attributes[name] for name in COLOUR_NAMES])
    if bodies := liquid.floaters.bodies:
        corners = [(body.pose(), body.rest.body.at(0.0)[body.rest.body.surface.ravel()]) for body in bodies]
        placed = [transform(solver.space.to_world @ pose, rest) for pose, rest in corners]
        arrays["floating"] = np.concatenate(placed, dtype=np.float32)
    return Message({"kind": "liquid", "count": len(arrays["positions"])}, arrays)


def _gas(solver: Any) -> Message:
    """The voxels' "content", and their "colour" if they have any, as [z, y, x, 4].

    A volume is cut down to the box round its tiles. "to_world" places the unit cube on what is given.
    """
    voxels, flat = solver.voxels, solver.grid.axes == 2
    low, high = np.zeros(3, int), voxels.counts
    if not flat:
        places = kernels.read(voxels.tiles.place)[1 : max(voxels.count, 2)]
        low = np.minimum(places.min(axis=0), high - 1)
        high = np.minimum(places.max(axis=0) + voxels.tile_shape, high)
    arrays = {}
    for layer in voxels.layers():
        arrays[layer] = np.empty((*(high - low)[::-1], 4), np.float32)
        _gather(voxels.tiles, getattr(voxels, layer), low, high - low, arrays[layer].reshape(-1))
    voxel = np.array(solver.space.cells) / voxels.counts
    to_world = solver.space.to_world @ affine(np.diag((high - low) * voxel), low * voxel)
    return Message({"kind": "canvas" if flat else "volume", "to_world": to_world.tolist()}, arrays)


@kernel
def _gather(tiles: Tiles, layer: Vec4s, first: Int3, size: Int3, dense: qd.types.NDArray) -> None:
    for index in range(size.x * size.y * size.z):
        row = index // size.x
        values = layer[locate(tiles, first + Int3(index - row * size.x, row % size.y, row // size.y))]
        for k in qd.static(range(4)):
            dense[4 * index + k] = qd.max(values[k], 0.0)

"""Eddies too small for the velocity's grid, which stir the voxels alone (after Kim et al. 2008).

They are the curl of noise, so they neither make nor lose anything (Bridson et al. 2007). The noise drifts with the
gas, and is as strong as the swirl that the grid does show.
"""

import numpy as np
import quadrants as qd

from ...grid.layout import Grid, cell_at, cell_of, corner_offset, counts, index_of
from ...grid.noise import PERIOD, WAVELENGTH, noise_at
from ...grid.runs import count, span
from ...grid.tiling import Tiling
from ...runtime import kernels
from ...runtime.kernels import Array, Floats, Int3, Ints, Static, Vec3, Vec3s, Vec4, Vec4s, both, curl_of, func, kernel
from ...runtime.timing import timed
from .advect import vector_at
from .blur import between_cells
from .fields import Fields
from .flow import Flow
from .sampling import across, stencil
from .transport import Transport
from .voxels import SIDE, Tiles, Voxels, in_voxels, locate, on_axis, stored, voxel_counts, voxel_of, voxels_per_cell

# The noise starts afresh after this many substeps, before the flow has smeared it out.
LIFETIME = 6
_WAVELENGTH_IN_CELLS = 4.0
_SPEED = 0.9
# The most cells that an eddy typically moves the gas in a substep.
STRONGEST = 0.35


class UpresTurbulence:
    def __init__(self, tiling: Tiling, noise: Array) -> None:
        self._noise = noise
        self._drift, self._next = (tiling.array(Vec4, kept=True) for _ in range(2))
        """Over cells: where the gas was when the noise began, as an offset, and how far eddies move it."""

    @timed("eddies")
    def stir(self, voxels: Voxels, transport: Transport, flow: Flow, strength: float, substep: int) -> None:
        """Add the eddies to the travel that the transport has planned. `strength` is the setting times the substep's
        length. The flow's `curl` and `back` must be this substep's."""
        grid, near, continues = flow.grid, flow.solids.cut_cells.near, substep % LIFETIME > 0
        stretch = continues / flow.traced_share
        _carry(grid, flow.fields, near, self._drift, self._next, stretch, _SPEED * strength, *grid.form)
        self._drift, self._next = self._next, self._drift
        shift = np.random.RandomState(substep // LIFETIME).uniform(0, PERIOD, 3)
        scale = WAVELENGTH / max(_WAVELENGTH_IN_CELLS, WAVELENGTH / voxels.tiles.detail * 0.75)
        noise = self._drift, self._noise, shift, scale
        _stir(grid, voxels.tiles, voxels.live, *noise, voxels.spare, transport.travel, *grid.form)

    def save(self, cells: np.ndarray) -> dict[str, np.ndarray]:
        return {"drift": kernels.pick(self._drift, cells)}

    def load(self, cells: np.ndarray, state: dict[str, np.ndarray]) -> None:
        if "drift" in state:
            kernels.put(self._drift, cells, state["drift"])


@kernel
def _carry(
    grid: Grid,
    fields: Fields,
    near: Ints,
    before: Vec4s,
    after: Vec4s,
    stretch: float,
    strength: float,
    axes: Static,
    wrapped: Static,
) -> None:
    """`stretch` takes the way `back` to that of a whole substep. With 0 the noise starts afresh."""
    for run in range(count(fields.active)):
        first, last = span(fields.active, run)
        for cell in range(first, last):
            offset, place = Vec3(0.0), cell_of(grid, cell)
            if stretch > 0.0 and fields.fill[cell] > 0.0:
                back = stretch * vector_at(grid, fields.back, cell, axes)
                offset = back + between_cells(grid, before, place + back, axes, wrapped).xyz
            rim = qd.min(place, counts(grid) - 1 - place) + corner_offset(grid.wrapped) + Int3(0, 0, 3 - axes)
            in_the_open = both(rim.min() > 0, near[cell] == 0)
            after[cell] = Vec4(
                offset, qd.select(in_the_open, qd.min(strength * fields.curl[cell].xyz.norm(), STRONGEST), 0.0)
            )


@kernel
def _stir(
    grid: Grid,
    tiles: Tiles,
    live: Ints,
    drift: Vec4s,
    noise: Vec3s,
    shift: Vec3,
    scale: float,
    potential: Vec4s,
    travel: Floats,
    axes: Static,
    wrapped: Static,
) -> None:
    """Add the curl of a vector potential on the voxels' edges. That is zero by walls, so nothing flows through one."""
    first, last = stored(tiles)
    for row in range(first // SIDE, last // SIDE):
        voxel, size = voxel_of(tiles, SIDE * row), 1.0 / voxels_per_cell(tiles)
        wanted = live[SIDE * row >> (6 + tiles.depth_bits)] and in_voxels(tiles, voxel)
        held, left, right = -2, Vec4(0.0), Vec4(0.0)
        for k in range(SIDE):
            potential[SIDE * row + k] = Vec4(0.0)
        for k in range(qd.select(wanted, qd.min(tiles.nx - voxel.x, SIDE), 0)):
            place = (voxel + Vec3(k + 0.5, 0.5, 0.5)) * size
            if drift[index_of(grid, cell_at(grid, place))].w > 0.004:
                # Voxels that follow each other lie between the same cells, or between the next two.
                base, fraction = stencil(grid, place - 0.5, axes, wrapped)
                lowest = index_of(grid, base)
                if lowest != held:
                    if lowest != held + 1:
                        right = across(grid, drift, 0, lowest, fraction, axes)
                    left, held = right, lowest
                    right = across(grid, drift, 0, lowest + 1, fraction, axes)
                own = qd.math.mix(left, right, fraction.x)
                # The slope of the noise is about one for each entry of its table.
                value = own.w * tiles.detail**2 / scale * noise_at(noise, shift + scale * (place + own.xyz))
                potential[SIDE * row + k] = Vec4(value, 0.0)
    _add_curl(tiles, live, potential, travel, axes)


@func
def _add_curl(tiles: Tiles, live: Ints, potential: Vec4s, travel: Floats, axes: Static) -> None:
    first, last = stored(tiles)
    for row in range(first // SIDE, last // SIDE):
        voxel, bits = voxel_of(tiles, SIDE * row), 6 + tiles.depth_bits
        length = qd.min(voxel_counts(tiles).x - voxel.x, SIDE)
        # The voxel after the row's last, and the first of the next rows in y and z.
        ahead = Int3(0)
        for axis in qd.static(range(axes)):
            ahead[axis] = locate(tiles, voxel + corner_offset(1 << axis) * qd.select(axis == 0, length, 1))
        if live[SIDE * row >> bits] | live[ahead.x >> bits] | live[ahead.y >> bits] | live[ahead.z >> bits]:
            for k in range(length):
                index, slopes = SIDE * row + k, qd.Matrix.zero(qd.f32, 3, 3)
                for axis in qd.static(range(axes)):
                    following = (
                        qd.select(k + 1 < length, index + 1, ahead.x) if qd.static(axis == 0) else ahead[axis] + k
                    )
                    slopes[axis, :] = (potential[following] - potential[index]).xyz
                curl = curl_of(slopes)
                for axis in qd.static(range(axes)):
                    face = on_axis(travel, axis) + index
                    travel[face] = travel[face] + curl[axis]

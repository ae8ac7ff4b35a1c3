"""The gas's velocity and its scratch, on the grid."""

from dataclasses import dataclass

import quadrants as qd

from ..grid.layout import Grid
from ..grid.scan import CellList, make_list
from ..kernels import Floats, Vec2, Vec2s, Vec3, Vec3s, Vec4, Vec4s, zeros


@dataclass(frozen=True)
class Fields:
    active: CellList
    """The cells that own a face of a simulated cell."""
    fill: Floats
    """1 in the cells that are simulated. Elsewhere the air is still, and open to the sky."""
    pressure: Floats
    added: Floats
    """The volume that burning and moving walls add to a cell each second."""
    trust: Floats
    """1 where the way back and the way forth both stay in simulated cells."""
    velocity: Floats
    advected: Floats
    """Over faces. Both hold in their border what the domain's walls imply."""
    bounds: Vec2s
    """Over faces: the range of the values that `advected` was interpolated from."""
    back: Vec3s
    forth: Vec3s
    """Where the gas at a cell's centre came from and where it goes, as offsets."""
    curl: Vec4s
    """The vorticity and its size."""
    force: Vec3s
    drive: Vec4s
    """The velocity that emitters ask for, times its weight, and that weight."""


def make_fields(grid: Grid) -> Fields:
    size = grid.size
    return Fields(
        active=make_list(size),
        fill=zeros(qd.f32, size),
        pressure=zeros(qd.f32, size),
        added=zeros(qd.f32, size),
        trust=zeros(qd.f32, size),
        velocity=zeros(qd.f32, 3 * size),
        advected=zeros(qd.f32, 3 * size),
        bounds=zeros(Vec2, grid.axes * size),
        back=zeros(Vec3, size),
        forth=zeros(Vec3, size),
        curl=zeros(Vec4, size),
        force=zeros(Vec3, size),
        drive=zeros(Vec4, size),
    )

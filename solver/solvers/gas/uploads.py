"""Stamps on the device. That of an object which stands still goes there once."""

import quadrants as qd

from ...runtime import kernels
from ...runtime.kernels import Int3, grown, zeros
from .stamps import Stamp

ROW = 7


class UploadedStamp:
    def __init__(self) -> None:
        self.rows, self.corners = zeros(qd.f32, 1), zeros(Int3, 1)
        """The stamp's rows, one after another; and the first and last voxel of each of its boxes."""
        self._held: Stamp | None = None

    @property
    def stamp(self) -> Stamp:
        assert self._held
        return self._held

    def holding(self, stamp: Stamp) -> "UploadedStamp":
        if stamp is not self._held:
            self._held, self.rows = stamp, grown(self.rows, stamp.rows.size)
            self.corners = grown(self.corners, 2 * len(stamp.boxes))
            kernels.write(self.rows, stamp.rows.ravel())
            kernels.write(self.corners, stamp.boxes.reshape(-1, 3))
        return self

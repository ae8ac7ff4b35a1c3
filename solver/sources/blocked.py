"""Where there is no room for more liquid."""

import quadrants as qd

from ..grid.tiling import Tiling
from ..runtime.kernels import Array, Ints, kernel, update

_SEALED_SUBSTEPS = 24


class BlockedCells:
    """Which cells are in a sealed region, where an inflow must stop. That is remembered for a while: a passing gap in
    a full tank would otherwise let in more liquid, whose crowding opens the next gap."""

    def __init__(self, tiling: Tiling) -> None:
        self.full = tiling.array(qd.i32, kept=True)
        self._remaining = 0

    def update(self, sealed: Array | None = None) -> None:
        """`sealed` is not zero in the cells that have no room in this substep."""
        self._remaining -= 1
        if sealed is not None:
            _remember(sealed, self.full, 1)
            self._remaining = _SEALED_SUBSTEPS
        elif self._remaining == 0:
            _remember(self.full, self.full, 0)


@kernel
def _remember(sealed: Ints, full: Ints, still: int) -> None:
    for cell in range(full.shape[0]):
        update(full, cell, still * sealed[cell])

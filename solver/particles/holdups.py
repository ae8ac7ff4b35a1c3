"""What keeps the rest of a substep from its particles, until the host has seen to it.

Both are rare, so a GPU is not asked about them first. Later kernels go over the particles that are `ready`, and are
launched again if that was none.
"""

import quadrants as qd

from ..runtime.kernels import func
from ..runtime.tally import Tally, noted

STRAYS, UNFINISHED = range(2)
"""How many particles may leave the tiles (`Particles.land`); whether a stage has work left (runtime/lookahead.py)."""


@func
def ready(holdups: Tally, count: int) -> int:
    """The count, or zero while anything holds the substep up."""
    return qd.select(noted(holdups, STRAYS) | noted(holdups, UNFINISHED), 0, count)

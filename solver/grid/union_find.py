"""Connected sets of cells, by a union-find that needs only an atomic minimum (Komura 2015).

`root` leads from each member to a lower one of its set, and from the lowest to itself.
"""

import quadrants as qd

from ..runtime.kernels import Static, func

# A cell of the void, and the lowest index: it stands for the open air.
AIR = 0


@func
def find(root: Static, member: int) -> int:
    found = member
    while root[found] != found:
        found = root[found]
    return found


@func
def unite(root: Static, first: int, second: int) -> None:
    one, other = find(root, first), find(root, second)
    while one != other:
        high, low = qd.max(one, other), qd.min(one, other)
        previous = qd.atomic_min(root[high], low)
        one, other = qd.select(previous == high, low, previous), low

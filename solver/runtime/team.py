"""A *team* takes many small passes in one loop, where each would cost more to launch than to run.

It is a block of a GPU's threads, which meet after each pass, or one thread of a CPU.
"""

import quadrants as qd

from .kernels import Floats, Int2, Int3, func, on_cpu

_BLOCK = 256


def size() -> int:
    return 1 if on_cpu() else _BLOCK


@func
def share(whole: Int2, member: int, members: int) -> Int3:
    """A member's share of a range: the first, how many, and the step between them. As the whole of a kernel's
    outermost loop, it is that of a team of one."""
    return Int3(whole.x + member, qd.raw_div(whole.y - whole.x - member + members - 1, members), members)


@func
def meet() -> None:
    if qd.static(not on_cpu()):
        # On Vulkan and Metal the barrier alone does not order what is stored to arrays.
        qd.simt.grid.mem_fence()
        qd.simt.block.sync()


@func
def largest(offers: Floats, thread: int, value: float) -> float:
    """Of the values of a thread's team, whose members meet. `offers` has room for those of all threads."""
    offers[thread], first = value, thread - thread % qd.static(size())
    meet()
    result = value
    for other in range(first, first + qd.static(size())):
        result = qd.max(result, offers[other])
    meet()
    return result

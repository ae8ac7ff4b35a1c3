"""Declaring kernels, and launching them with little work on the host.

Quadrants unpacks all arguments again whenever one is a float, a vector or a large integer, which takes longer than many
kernels run. Here a kernel keeps its arguments (runtime/arguments.py), and only those that change are set.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from itertools import compress
from typing import Any

import numpy as np
import quadrants as qd
from quadrants.lang import _wrap_inspect, kernel_impl
from quadrants.lang._fast_caching import function_hasher

from . import lookahead
from .arguments import Arguments, kind_of

# Quadrants would search a function's file again each time that it inlines the function, or checks its cache.
_wrap_inspect.getsourcelines = cache(_wrap_inspect.getsourcelines)
function_hasher._hash_function = cache(function_hasher._hash_function)

launches = 0
"""How many there have been. While it stays the same, so do all arrays."""


class _Launcher(kernel_impl.Kernel):
    is_repeatable = False

    def reset(self) -> None:
        super().reset()
        # Quadrants would also remember every call's types, and forget none that has a new number.
        self.mapper._mapping_cache_disabled = True
        self._variants: dict[tuple[Any, ...], tuple[Any, Arguments, bool]] = {}
        """By what each is compiled for: its key, its arguments, and whether a launch spoils their context."""
        hints = self.func.__annotations__
        self._is_static = [isinstance(hints[meta.name], qd.Template) for meta in self.arg_metas]
        self._takes_any = [hints[meta.name] is qd.types.NDArray for meta in self.arg_metas]

    def fuse_args(self, py_args: tuple[Any, ...], kwargs: dict[str, Any], **options: Any) -> tuple[Any, ...]:
        is_plain = not kwargs and len(py_args) == len(self._is_static) and self._variants
        return py_args if is_plain else super().fuse_args(py_args=py_args, kwargs=kwargs, **options)

    def ensure_compiled(self, *call: Any) -> Any:
        if lookahead.pending and self.is_repeatable:
            lookahead.pending[-1].launches.append(partial(self.__call__, *call))
        elif lookahead.pending:
            lookahead.catch_up()
        name = *compress(call, self._is_static), *map(kind_of, compress(call, self._takes_any))
        if name not in self._variants:
            # Quadrants cannot hash a tuple, and would translate the kernel anew in every process.
            key = super().ensure_compiled(*(np.array(one) if isinstance(one, tuple) else one for one in call))
            context = self.materialized_kernels[key].make_launch_context()
            used = self.used_py_dataclass_parameters_by_key_enforcing[key]
            context.use_graph = self.use_graph
            is_spoilt = not self.use_graph or qd.cfg.arch not in (qd.cpu, qd.cuda)
            self._variants[name] = key, Arguments(context, self.arg_metas, used, call), is_spoilt
        self._present = self._variants[name]
        return self._present[0]

    def launch_kernel(self, key: Any, kernel: Any, compiled: Any, *call: Any, **options: Any) -> Any:
        global launches
        launches += 1
        if compiled is None:
            return super().launch_kernel(key, kernel, compiled, *call, **options)
        _, arguments, is_spoilt = self._present
        arguments.put(call)
        context = arguments.context
        if is_spoilt:
            context = kernel.make_launch_context()
            context.copy(arguments.context)
            context.use_graph = self.use_graph
        self.runtime.prog.launch_kernel(compiled, context)
        if self.return_type:
            qd.sync()
            return self.construct_kernel_ret(context, self.return_type[0], (0,))
        return None


@contextmanager
def _declaring() -> Iterator[None]:
    """No kernel is a method, and Quadrants would search the source to find that out."""
    theirs = kernel_impl.Kernel, kernel_impl._inside_class
    kernel_impl.Kernel, kernel_impl._inside_class = _Launcher, lambda *_, **__: False
    try:
        yield
    finally:
        kernel_impl.Kernel, kernel_impl._inside_class = theirs


def kernel(function: Any) -> Any:
    """On a GPU it is one launch, as a graph, unless it returns a value or may take an array of the host's."""
    hints = function.__annotations__
    is_graph = hints["return"] is None and not any(hint is qd.types.NDArray for hint in hints.values())
    with _declaring():
        return qd.kernel(fastcache=True, graph=is_graph)(function)._primal


def repeatable(function: Any) -> Any:
    """A kernel that may be launched after an unfinished stage, and then again (runtime/lookahead.py). The first time it
    must change nothing that the stage or any such launch goes on from."""
    declared = kernel(function)
    declared.is_repeatable = True
    return declared


def func(function: Any) -> Any:
    """A function that kernels inline. Quadrants fails on a tuple as return type, and needs none."""
    function.__annotations__.pop("return", None)
    with _declaring():
        return qd.func(function)

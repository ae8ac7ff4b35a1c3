"""Launching a kernel with little work on the host.

Quadrants unpacks all arguments again whenever one is a float, a vector or a large integer, which takes longer than many
kernels run. Here the arrays and dataclasses of a call are unpacked once, and only the rest on every launch.
"""

import weakref
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import quadrants as qd
from quadrants.lang import _func_base, _wrap_inspect, kernel_impl
from quadrants.lang._fast_caching import function_hasher

_Gathered = defaultdict[Any, list[tuple[int, Any]]]
_SETTERS = {
    _func_base._FLOAT: "set_args_float",
    _func_base._INT: "set_args_int",
    _func_base._QD_ARRAY: "set_args_ndarray",
}

# Quadrants would search a function's file again each time that it inlines the function, or checks its cache.
_wrap_inspect.getsourcelines = cache(_wrap_inspect.getsourcelines)
function_hasher._hash_function = cache(function_hasher._hash_function)

launches = 0
"""How many there have been. While it stays the same, so do all arrays."""


class _Unpacked(NamedTuple):
    key: Any
    context: Any
    """With the arrays and dataclasses in place."""
    loose: list[tuple[int, int]]
    """For each other argument: its position in the call, and in the context."""
    watchers: list[weakref.ref[Any]]


class _Launcher(kernel_impl.Kernel):
    _unpacked: dict[tuple[Any, ...], _Unpacked]
    _present: _Unpacked

    def reset(self) -> None:
        super().reset()
        # Quadrants would also remember every call's types, and forget none that has a new number.
        self._unpacked, self.mapper._mapping_cache_disabled = {}, True
        self._numbers = [_is_number(meta.annotation) for meta in self.arg_metas]

    def ensure_compiled(self, *arguments: Any) -> Any:
        name = tuple([_name_of(one) for one, is_number in zip(arguments, self._numbers, strict=True) if not is_number])
        self._present = self._unpacked.get(name) or self._unpack(name, arguments)
        return self._present.key

    def launch_kernel(self, key: Any, kernel: Any, compiled: Any, *arguments: Any, **options: Any) -> Any:
        global launches
        launches += 1
        if compiled is None:
            return super().launch_kernel(key, kernel, compiled, *arguments, **options)
        context, gathered = kernel.make_launch_context(), _Gathered(list)
        context.copy(self._present.context)
        for position, slot in self._present.loose:
            self._place(key, position, arguments[position], slot, context, gathered)
        _hand_over(context, gathered)
        context.use_graph = self.use_graph
        self.runtime.prog.launch_kernel(compiled, context)
        if self.return_type:
            qd.sync()
            return self.construct_kernel_ret(context, self.return_type[0], (0,))
        return None

    def _unpack(self, name: tuple[Any, ...], arguments: tuple[Any, ...]) -> _Unpacked:
        key = super().ensure_compiled(*arguments)
        context, gathered, slot = self.materialized_kernels[key].make_launch_context(), _Gathered(list), 0
        unpacked, known = _Unpacked(key, context, [], []), self._unpacked
        for position, argument in enumerate(arguments):
            if self._numbers[position] or isinstance(argument, np.ndarray):
                unpacked.loose.append((position, slot))
                slot += 1
            elif position not in self.template_slot_locations:
                slot += self._place(key, position, argument, slot, context, gathered)
                unpacked.watchers.append(weakref.ref(argument, lambda _: known.pop(name, None)))
        _hand_over(context, gathered)
        known[name] = unpacked
        return unpacked

    def _place(self, key: Any, position: int, argument: Any, slot: int, context: Any, gathered: Any) -> int:
        """Returns how many slots the argument takes."""
        meta, used = self.arg_metas[position], self.used_py_dataclass_parameters_by_key_enforcing[key]
        placing = context, gathered, meta.annotation, type(argument), argument, slot
        return self._recursive_set_args(used, meta.name, *placing, 0, [])[0]


def _is_number(annotation: Any) -> bool:
    """Or a vector of them."""
    return annotation is int or annotation is float or isinstance(annotation, qd.lang.matrix.MatrixType)


def _name_of(argument: Any) -> Any:
    """What a compiled kernel and its unpacked arguments depend on."""
    if isinstance(argument, np.ndarray):
        if not argument.flags.c_contiguous:
            raise ValueError("a kernel takes only contiguous arrays")
        return argument.dtype, argument.ndim
    return (argument,) if isinstance(argument, int) else id(argument)


def _hand_over(context: Any, gathered: Any) -> None:
    for kind, pairs in gathered.items():
        getattr(context, _SETTERS[kind])(*zip(*pairs, strict=True))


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
        return qd.kernel(fastcache=True, graph=is_graph)(function)


def func(function: Any) -> Any:
    """A function that kernels inline. Quadrants fails on a tuple as return type, and needs none."""
    function.__annotations__.pop("return", None)
    with _declaring():
        return qd.func(function)


def forget_arguments() -> None:
    """Call it when an array or a dataclass has been changed in place."""
    for own in qd.lang.impl.get_runtime().kernels:
        if isinstance(own, _Launcher):
            own._unpacked.clear()

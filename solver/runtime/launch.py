"""Launching a kernel with little work on the host.

Quadrants unpacks all arguments again whenever one is a float, a vector or a large integer, which takes longer than many
kernels run. Here the arrays and dataclasses of a call are unpacked once, and only the rest on every launch.
"""

import weakref
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import quadrants as qd
from quadrants.lang import _func_base, _wrap_inspect, kernel_impl
from quadrants.lang._fast_caching import function_hasher

_Context = qd._lib.core.KernelLaunchContext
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
    is_lasting: bool
    """Whether a launch leaves that context fit for the next. Otherwise each launch gets a copy."""
    numbers: list[tuple[int, int, Callable[..., None]]]
    host_arrays: list[tuple[int, int]]
    """For each other argument: its position in the call and its slot in the context, and what sets a number there."""
    watchers: list[weakref.ref[Any]]


class _Launcher(kernel_impl.Kernel):
    _unpacked: dict[tuple[Any, ...], _Unpacked]
    _present: _Unpacked

    def reset(self) -> None:
        super().reset()
        # Quadrants would also remember every call's types, and forget none that has a new number.
        self._unpacked, self.mapper._mapping_cache_disabled = {}, True
        self._setters = [_setter_of(meta.annotation) for meta in self.arg_metas]
        self._is_static = [position in self.template_slot_locations for position in range(len(self.arg_metas))]
        self._is_named = [not any(both) for both in zip(self._setters, self._is_static, strict=True)]

    def fuse_args(self, py_args: tuple[Any, ...], kwargs: dict[str, Any], **options: Any) -> tuple[Any, ...]:
        is_plain = not kwargs and len(py_args) == len(self._setters) and self._unpacked
        return py_args if is_plain else super().fuse_args(py_args=py_args, kwargs=kwargs, **options)

    def ensure_compiled(self, *arguments: Any) -> Any:
        names = map(id if self.use_graph else _name_of, compress(arguments, self._is_named))
        name = *names, *compress(arguments, self._is_static)
        self._present = self._unpacked.get(name) or self._unpack(name, arguments)
        return self._present.key

    def launch_kernel(self, key: Any, kernel: Any, compiled: Any, *arguments: Any, **options: Any) -> Any:
        global launches
        launches += 1
        if compiled is None:
            return super().launch_kernel(key, kernel, compiled, *arguments, **options)
        _, context, is_lasting, numbers, host_arrays, _ = self._present
        if not is_lasting:
            context = kernel.make_launch_context()
            context.copy(self._present.context)
            context.use_graph = self.use_graph
        for position, slot, setter in numbers:
            setter(context, slot, arguments[position])
        for position, slot in host_arrays:
            self._place(key, position, arguments[position], slot, context, None)
        self.runtime.prog.launch_kernel(compiled, context)
        if self.return_type:
            qd.sync()
            return self.construct_kernel_ret(context, self.return_type[0], (0,))
        return None

    def _unpack(self, name: tuple[Any, ...], arguments: tuple[Any, ...]) -> _Unpacked:
        key = super().ensure_compiled(*arguments)
        context, gathered, slot = self.materialized_kernels[key].make_launch_context(), _Gathered(list), 0
        context.use_graph, known = self.use_graph, self._unpacked
        unpacked = _Unpacked(key, context, self.use_graph and qd.cfg.arch in (qd.cpu, qd.cuda), [], [], [])
        for position, (argument, setter) in enumerate(zip(arguments, self._setters, strict=True)):
            if setter:
                unpacked.numbers.append((position, slot, setter))
                slot += 1
            elif isinstance(argument, np.ndarray):
                unpacked.host_arrays.append((position, slot))
                slot += 1
            elif not self._is_static[position]:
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


def _setter_of(annotation: Any) -> Callable[..., None] | None:
    """What puts a number, or a vector of them, into a context's slot."""
    if isinstance(annotation, qd.lang.matrix.MatrixType):
        set_part = _Context.set_struct_arg_float if annotation.dtype == qd.f32 else _Context.set_struct_arg_int
        return partial(_set_vector, set_part, range(annotation.n))
    return _Context.set_arg_int if annotation is int else _Context.set_arg_float if annotation is float else None


def _set_vector(set_part: Callable[..., None], parts: range, context: Any, slot: int, vector: Any) -> None:
    for part in parts:
        set_part(context, (slot, part), vector[part])


def _name_of(argument: Any) -> Any:
    """What a compiled kernel and its unpacked arguments depend on."""
    if isinstance(argument, np.ndarray):
        if not argument.flags.c_contiguous:
            raise ValueError("a kernel takes only contiguous arrays")
        return argument.dtype, argument.ndim
    return id(argument)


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
        return qd.kernel(fastcache=True, graph=is_graph)(function)._primal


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

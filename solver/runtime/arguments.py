"""Putting a call's arguments into the context with which Quadrants launches a kernel.

Each array or number has a slot there, and a dataclass has one for each member that the kernel uses. The context is kept
from launch to launch, so arrays and dataclasses are only put there when they are not those of the latest call.
"""

import weakref
from collections.abc import Callable, Iterator, Sequence
from dataclasses import fields, is_dataclass
from functools import partial
from operator import attrgetter
from typing import Any

import numpy as np
import quadrants as qd
from quadrants.lang._dataclass_util import create_flat_name

_Context = qd._lib.core.KernelLaunchContext
_Setter = Callable[[Any, int, Any], None]

_changes = 0


def note_change() -> None:
    """Call it when an array or a dataclass has been changed in place."""
    global _changes
    _changes += 1


class _Binding:
    """An argument that is an array on the device, or a dataclass."""

    def __init__(self, position: int) -> None:
        self.position = position
        self.held: Callable[[], Any] = lambda: None
        self.numbers: list[tuple[int, Callable[[Any], Any], _Setter]] = []
        self.slots: list[int] = []
        self.arrays: list[Callable[[Any], Any]] = []

    def bind(self, context: Any, argument: Any) -> None:
        self.held = weakref.ref(argument)
        context.set_args_ndarray(self.slots, [get(argument) for get in self.arrays])
        for slot, get, setter in self.numbers:
            setter(context, slot, get(argument))


class Arguments:
    """Those of one compiled kernel."""

    def __init__(self, context: Any, parameters: Sequence[Any], used: set[str], first_call: Sequence[Any]) -> None:
        """`used` are the flat names of the dataclasses' members that have a slot."""
        self.context, self._changes = context, -1
        self._bindings: list[_Binding] = []
        self._loose: list[tuple[int, int, _Setter]] = []
        slot = 0
        for position, (parameter, argument) in enumerate(zip(parameters, first_call, strict=True)):
            if (setter := _setter_of(parameter.annotation)) or isinstance(argument, np.ndarray):
                self._loose.append((position, slot, setter or _set_host_array))
                slot += 1
            elif not isinstance(parameter.annotation, qd.Template):
                self._bindings.append(binding := _Binding(position))
                for path, annotation in _members(parameter.name, parameter.annotation, used):
                    if setter := _setter_of(annotation):
                        binding.numbers.append((slot, attrgetter(".".join(path)), setter))
                    else:
                        binding.slots.append(slot)
                        binding.arrays.append(attrgetter(".".join([*path, "arr"])))
                    slot += 1

    def put(self, call: Sequence[Any]) -> None:
        context, is_stale, self._changes = self.context, self._changes != _changes, _changes
        for binding in self._bindings:
            if is_stale or binding.held() is not call[binding.position]:
                binding.bind(context, call[binding.position])
        for position, slot, setter in self._loose:
            setter(context, slot, call[position])


def _members(name: str, annotation: Any, used: set[str], *path: str) -> Iterator[tuple[tuple[str, ...], Any]]:
    """The way to each array or number that has a slot, and its type."""
    if not is_dataclass(annotation):
        yield path, annotation
        return
    for member in fields(annotation):
        if (flat := create_flat_name(name, member.name)) in used:
            yield from _members(flat, member.type, used, *path, member.name)


def _setter_of(annotation: Any) -> _Setter | None:
    """For a number, or a vector of them."""
    if isinstance(annotation, qd.lang.matrix.MatrixType):
        set_part = _Context.set_struct_arg_float if annotation.dtype == qd.f32 else _Context.set_struct_arg_int
        return partial(_set_vector, set_part, range(annotation.n))
    return _Context.set_arg_int if annotation is int else _Context.set_arg_float if annotation is float else None


def _set_vector(set_part: Callable[..., None], parts: range, context: Any, slot: int, vector: Any) -> None:
    for part in parts:
        set_part(context, (slot, part), vector[part])


def _set_host_array(context: Any, slot: int, values: np.ndarray) -> None:
    context.set_arg_external_array_with_shape(slot, values.ctypes.data, values.nbytes, values.shape, 0)


def kind_of(array: Any) -> tuple[Any, ...]:
    """What a kernel that takes any array is compiled for."""
    if not isinstance(array, np.ndarray):
        return array.dtype == qd.i32, array.element_shape
    if not array.flags.c_contiguous:
        raise ValueError("a kernel takes only contiguous arrays")
    return array.dtype, array.ndim

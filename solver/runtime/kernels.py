"""What all kernels share: their types, and moving arrays to and from the device.

Arrays are flat, in f32 and i32. Constants that kernels read are compiled in, which is safe because the kernel cache's
folder is named by a digest of the source (runtime/startup.py).
"""

import math
import warnings
import weakref
from contextlib import suppress
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

import numpy as np
import quadrants as qd
from quadrants.types.enums import Layout

from ..errors import DeviceError
from ..scene.limits import GROWTH, MAX_ARRAY_BYTES, format_bytes
from .arguments import note_change
from .cuda import Copier
from .launch import func as func
from .launch import kernel as kernel
from .launch import repeatable as repeatable
from .lookahead import catch_up
from .memory import physical_memory

warnings.filterwarnings("ignore", message=r".*PURE\.VIOLATION.*")

Record = TypeVar("Record")

_SMALL_ARRAY = 1 << 20
# About this share of the arrays' pages is written to, and so takes memory on the CPU.
_TOUCHED = 0.8

largest_array = MAX_ARRAY_BYTES
"""In bytes, on the device that has been started. Past it an index would overflow, without a word."""
copier: Copier | None = None
"""If that device is a CUDA one."""
_sizes: weakref.WeakKeyDictionary[Any, int] = weakref.WeakKeyDictionary()


# `and` and `or` without a branch. On booleans `&` and `|` make SPIR-V that is invalid.
both, either = qd.lang.ops.logical_and, qd.lang.ops.logical_or

if TYPE_CHECKING:
    Array: TypeAlias = Any
    Static: TypeAlias = Any
    Int2: TypeAlias = Any
    Int3: TypeAlias = Any
    Int4: TypeAlias = Any
    Vec2: TypeAlias = Any
    Vec3: TypeAlias = Any
    Vec4: TypeAlias = Any
    Ints: TypeAlias = Any
    Int2s: TypeAlias = Any
    Int3s: TypeAlias = Any
    Int4s: TypeAlias = Any
    Floats: TypeAlias = Any
    Vec2s: TypeAlias = Any
    Vec3s: TypeAlias = Any
    Vec4s: TypeAlias = Any
else:
    Array = qd.Ndarray
    Static = qd.Template()
    Int2, Int3, Int4 = (qd.types.vector(length, qd.i32) for length in (2, 3, 4))
    Vec2, Vec3, Vec4 = (qd.types.vector(length, qd.f32) for length in (2, 3, 4))
    Ints, Int2s, Int3s, Int4s, Floats, Vec2s, Vec3s, Vec4s = (
        qd.types.NDArray[element, 1] for element in (qd.i32, Int2, Int3, Int4, qd.f32, Vec2, Vec3, Vec4)
    )


def on_cpu() -> bool:
    return qd.cfg.arch == qd.cpu


def in_a_launch(repeats: int) -> int:
    """How often a kernel repeats a pass. On a CPU compiling the copies would cost more than their launches."""
    return 1 if on_cpu() else repeats


def _free_when_idle(array: Array, free: Any = qd.Ndarray.__del__, quietly: Any = suppress) -> None:
    """On Vulkan and Metal, Quadrants never frees an array that is dropped while a launch may still use it."""
    with quietly(Exception):  # the device is lost, or Python is ending
        if array.arr is not None and qd.cfg.arch in (qd.vulkan, qd.metal):
            qd.sync()
    free(array)


qd.Ndarray.__del__ = _free_when_idle
# Formatting the stack for every new array would take longer than making it.
qd.lang._ndarray.get_traceback = qd.lang.matrix.get_traceback = lambda stacklevel=1: ""


def _element_bytes(element: Any) -> int:
    return 4 * math.prod(element.get_shape()) if hasattr(element, "get_shape") else 4


def zeros(element: Any, length: int) -> Array:
    """On the CPU a page of it takes no memory until it is written to."""
    if (size := max(int(length), 1) * _element_bytes(element)) > largest_array:
        most, needed = format_bytes(largest_array), format_bytes(size)
        raise DeviceError(f"takes no array over {most}, and the bake has come to need one of {needed}")
    if on_cpu() and size > _SMALL_ARRAY and _TOUCHED * (memory() + size) > physical_memory():
        # The system would grant it, and later end the process without a word.
        raise MemoryError
    array = (_untouched if on_cpu() else qd.ndarray)(element, max(int(length), 1))
    _sizes[array.arr] = size
    return array


def _untouched(element: Any, length: int) -> Array:
    """Quadrants gives each array fresh pages from the system, which are zero, but `qd.ndarray` writes to them all."""
    array, program = qd.ndarray(element, 1), qd.lang.impl.get_runtime().prog
    kind, layout = qd.lang.util.cook_dtype(array.element_type), Layout.AOS if array.element_shape else Layout.NULL
    whole = program.create_ndarray(kind, (length,), layout, zero_fill=False)
    program.delete_ndarray(array.arr)
    array.arr, array._physical_shape = whole, (length,)
    return array


def memory() -> int:
    """The bytes of all arrays on the device."""
    return sum(_sizes.values())


def exchange(one: Array, other: Array) -> None:
    """Swap two arrays' contents and lengths, wherever they are held."""
    catch_up()
    one.__dict__, other.__dict__ = other.__dict__, one.__dict__
    note_change()


def amend(record: object, **numbers: int) -> None:
    """Change a frozen dataclass that kernels take, wherever it is held."""
    catch_up()
    vars(record).update(numbers)
    vars(record).pop("_qd_dc_unwrapped", None)
    note_change()


def _address(array: Array) -> int:
    return qd.lang.impl.get_runtime().prog.get_ndarray_data_ptr_as_int(array.arr)


def _view(array: Array) -> np.ndarray:
    """On the CPU, where no kernel need be loaded to move data. It is valid while the array is."""
    address = _address(array)
    kind, shape = "<i4" if array.dtype == qd.i32 else "<f4", (*array.shape, *array.element_shape)
    return np.asarray(SimpleNamespace(__array_interface__={"data": (address, False), "typestr": kind, "shape": shape}))


def fill(array: Array, count: int, value: int) -> None:
    if on_cpu():
        catch_up()
        _view(array)[:count] = value
    else:
        _fill(array, count, value)


@kernel
def _fill(array: qd.types.NDArray, count: int, value: int) -> None:
    for i in range(count):
        array[i] = value


def room_for(count: int) -> int:
    """A length that leaves an array room to grow."""
    return int(count * GROWTH) + 1024


def _kind(array: Array) -> type:
    return np.int32 if array.dtype == qd.i32 else np.float32


def _flat(values: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(values, np.float32 if values.dtype.kind == "f" else np.int32)


@kernel
def copy(source: qd.types.NDArray, target: qd.types.NDArray, count: int) -> None:
    for i in range(count):
        target[i] = source[i]


@kernel
def _write_rows(rows: qd.types.NDArray, target: qd.types.NDArray, offset: int, width: Static) -> None:
    for i in range(rows.shape[0]):
        if qd.static(width == 0):
            target[offset + i] = rows[i]
        for k in qd.static(range(width)):
            target[offset + i][k] = rows[i, k]


@kernel
def _read_rows(source: qd.types.NDArray, rows: qd.types.NDArray, width: Static) -> None:
    for i in range(rows.shape[0]):
        if qd.static(width == 0):
            rows[i] = source[i]
        for k in qd.static(range(width)):
            rows[i, k] = source[i][k]


def _element(array: Array) -> Any:
    return qd.types.vector(*array.element_shape, array.dtype) if array.element_shape else array.dtype


def grown(array: Array, length: int, keep: int = 0) -> Array:
    """The array if it is long enough, or else a longer one with the same first `keep` elements."""
    if array.shape[0] >= length:
        return array
    element = _element(array)
    longer = zeros(element, max(length, min(room_for(length), largest_array // _element_bytes(element))))
    if keep:
        copy(array, longer, keep)
    return longer


def make_room(array: Array, length: int, *, keeps: bool = False) -> None:
    """Lengthen an array in place, wherever it is held, if it is too short. Its values are lost unless it `keeps`."""
    if array.shape[0] < length:
        if not keeps:
            exchange(array, zeros(_element(array), 1))
        exchange(array, grown(array, length, array.shape[0] * keeps))


def blank(record: type[Record], /, **given: Any) -> Record:
    """A dataclass whose arrays, except those that are given, have the declared type and one element so far."""
    hints = {name: hint for name, hint in record.__annotations__.items() if name not in given}
    return record(**{name: zeros(hint.dtype, 1) for name, hint in hints.items()}, **given)


def write_all(record: object, **rows: np.ndarray) -> None:
    """Write to a dataclass's arrays by name, and lengthen those that are too short."""
    for name, values in rows.items():
        make_room(getattr(record, name), len(values))
        write(getattr(record, name), values)


def write(target: Array, rows: np.ndarray, offset: int = 0) -> None:
    """Copy numbers into an array, or the rows of a matrix into an array of vectors."""
    if offset + len(rows) > target.shape[0] or (len(rows) and rows.shape[1:] != target.element_shape):
        raise ValueError("the rows do not fit the array")
    catch_up()
    if on_cpu():
        _view(target)[offset : offset + len(rows)] = rows
    elif len(rows):
        rows = np.ascontiguousarray(rows, _kind(target))
        if copier:
            copier.upload(rows, _address(target) + offset * rows[0].nbytes)
        else:
            _write_rows(rows, target, offset, sum(rows.shape[1:]))


def uploaded(element: Any, rows: np.ndarray) -> Array:
    write(array := zeros(element, len(rows)), rows)
    return array


def read(source: Array, count: int | None = None) -> np.ndarray:
    """The first elements of an array, or all. Vectors are rows."""
    catch_up()
    shape = source.shape[0] if count is None else count, *source.element_shape
    if shape[0] > source.shape[0]:
        raise ValueError("the array has fewer elements")
    rows = np.empty(shape, _kind(source))
    if on_cpu():
        rows[:] = _view(source)[: len(rows)]
    elif len(rows) and copier:
        copier.download(_address(source), rows)
    elif len(rows):
        _read_rows(source, rows, sum(rows.shape[1:]))
    return rows


def clear(array: Array) -> None:
    fill(array, array.shape[0], 0)


@kernel
def _pick_rows(source: qd.types.NDArray, indices: qd.types.NDArray, rows: qd.types.NDArray, width: Static) -> None:
    for i in range(rows.shape[0]):
        for k in qd.static(range(width)):
            rows[i, k] = source[indices[i]][k]


@kernel
def _put_rows(rows: qd.types.NDArray, indices: qd.types.NDArray, target: qd.types.NDArray, width: Static) -> None:
    for i in range(rows.shape[0]):
        for k in qd.static(range(width)):
            target[indices[i]][k] = rows[i, k]


def pick(source: Array, indices: np.ndarray) -> np.ndarray:
    """Some elements of an array of float vectors, as rows."""
    rows = np.empty((len(indices), source.element_shape[0]), np.float32)
    if len(rows):
        _pick_rows(source, _flat(indices), rows, rows.shape[1])
    return rows


def put(target: Array, indices: np.ndarray, rows: np.ndarray) -> None:
    if rows.shape != (len(indices), target.element_shape[0]):
        raise ValueError("the rows and their indices differ in number")
    if len(rows):
        _put_rows(_flat(rows), _flat(indices), target, rows.shape[1])


@func
def accumulate(array: Static, index: int, value: Static, exclusive: Static) -> None:
    """Add to an element; atomically unless no other thread can touch it."""
    if qd.static(exclusive):
        array[index] = array[index] + value
    else:
        qd.atomic_add(array[index], value)


@func
def update(array: Static, index: int, value: Static) -> None:
    """Store a value unless it is there already, so that pages of `zeros` which stay zero take no memory."""
    differs = array[index] != value
    if qd.static(differs.is_tensor()):
        if differs.any():
            array[index] = value
    elif differs:
        array[index] = value


@func
def ramp(value: float, low: float, high: float) -> float:
    return qd.math.clamp((value - low) / (high - low), 0.0, 1.0)


@func
def curl_of(slopes: Static) -> Vec3:
    """Each row of `slopes` is a vector field's derivative along one axis."""
    return Vec3(slopes[1, 2] - slopes[2, 1], slopes[2, 0] - slopes[0, 2], slopes[0, 1] - slopes[1, 0])


@func
def hash3(seed: int) -> Vec3:
    """Three numbers from -1 to 1 that look random, and are the same on every device."""
    state, numbers = seed, Vec3(0.0)
    for k in qd.static(range(4)):
        # The largest prime whose square fits in 31 bits.
        state = ((state % 46337) * (state % 46337) + seed % 1009 + 12345) % 46337
        numbers[k % 3] = state / 23168.0 - 1.0
    return numbers
